/* Choosing the route of work, and lowering it for that: to measure, and to build each section. */
#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "daemon/lower/builder.h"
#include "daemon/prefetch.h"
#include "proto/job/counted.h"

static struct builder builder_for(struct work *work, const struct lowering *lowering,
				  struct program *program)
{
	char *stand_in = region_memory(NULL);
	struct builder builder = {
		.work = work,
		.lowering = lowering,
		.program = program,
		.placement = {stand_in, stand_in, stand_in, (uint64_t *)stand_in}};
	if (program)
		builder.placement = work->placement;
	if (!builder.placement.workspace)
		builder.placement.workspace = stand_in;
	return builder;
}

/* Only a job that has been fitted to a count since the work was measured can do this. */
static bool outgrows_workspace(const struct builder *builder)
{
	const struct sizing *sizing = &builder->work->sizing;
	return builder->program && sizing->route == ROUTE_WHOLE &&
	       builder->peak_bytes > sizing->lowered_bytes;
}

static void jobs_lower(struct builder *builder)
{
	const struct work *work = builder->work;
	for (size_t i = 0; i < work->temporaries.count; i++)
		work->temporaries.items[i]->memory =
			builder_take(builder, work->temporaries.items[i]->bytes);
	for (unsigned job = builder->at.job;
	     job < work->job_count && !builder_section_ends(builder); job++) {
		if (job + 1 < work->job_count)
			job_prefetch(work->jobs[job + 1], false);
		lower_job(builder, work->jobs[job]);
		if (outgrows_workspace(builder))
			return;
		builder->at = (struct bookmark){.job = job + 1,
						.inline_in_bytes = builder->inline_in_bytes,
						.inline_out_bytes = builder->inline_out_bytes};
		builder->first_chunk = 0;
	}
}

static void sizing_begin(struct sizing *sizing, enum route route)
{
	sizing->route = route;
	sizing->missing_count = 0;
	sizing->lacks_plan = sizing->has_optional_scratch = false;
}

static void jobs_measure(struct work *work, const struct lowering *lowering, enum route route)
{
	sizing_begin(&work->sizing, route);
	struct builder builder = builder_for(work, lowering, NULL);
	jobs_lower(&builder);
	work->sizing.workspace_bytes = work->sizing.lowered_bytes = builder.peak_bytes;
	work->sizing.steps = builder.steps;
	work->sizing.evaluation_bytes = builder.evaluation_bytes;
}

/* Every other piece is like one of these, which include those that are cut short. */
static void pieces_measure(struct work *work, const struct lowering *lowering)
{
	struct cut *cut = &work->sizing.cut;
	const uint64_t samples[] = {1,
				    2,
				    cut->split.stretches,
				    cut->split.parts,
				    cut->pieces - cut->split.parts,
				    cut->pieces - 2,
				    cut->pieces - 1};
	sizing_begin(&work->sizing, ROUTE_PIECES);
	for (size_t i = 0; i < COUNT_OF(samples); i++) {
		bool is_new = samples[i] > 0;
		for (size_t earlier = 0; earlier < i; earlier++)
			is_new &= samples[earlier] != samples[i];
		if (!is_new)
			continue;
		struct builder builder = builder_for(work, lowering, NULL);
		cut->shared_bytes = lower_piece(&builder, samples[i]);
		cut->slot_bytes = max_u64(cut->slot_bytes, builder.peak_bytes - cut->shared_bytes);
	}
	cut->slot_bytes += piece_slack_bytes(&work->jobs[0]->spec);
	/* The larger the parts of a group are, the more distinct keys it may have. */
	cut->slots = work->jobs[0]->spec.op == OP_GROUP ? 1 : min_u64(cut->pieces - 1, MAX_SLOTS);
}

/* Half of the device that the job's arrays and shared inputs leave. The rest is for others. */
static uint64_t room_for_slots(const struct work *work)
{
	uint64_t limit = work->sizing.device_limit_bytes, taken = work->sizing.cut.shared_bytes;
	for (size_t i = 0; i < work->used.count; i++)
		taken += work->used.items[i]->bytes;
	for (size_t i = 0; i < work->made.count; i++)
		taken += work->made.items[i]->bytes;
	return (limit - min_u64(taken, limit)) / 2;
}

/* Pieces shrink, and then fewer run at once, until they fit that room. */
static bool pieces_try(struct work *work, const struct lowering *lowering)
{
	struct cut *cut = &work->sizing.cut;
	uint64_t piece_bytes = cut_piece_bytes(work, lowering);
	if (!piece_bytes || !cut_choose(work, piece_bytes, cut))
		return false;
	pieces_measure(work, lowering);
	uint64_t room = room_for_slots(work);
	for (uint64_t pieces = 0;
	     room && cut->slots * cut->slot_bytes > room && cut->pieces > pieces;) {
		pieces = cut->pieces;
		piece_bytes /= 2;
		if (cut_choose(work, piece_bytes, cut))
			pieces_measure(work, lowering);
	}
	cut->slots = max_u64(min_u64(cut->slots, room / max_u64(cut->slot_bytes, 1)), 1);
	work->sizing.workspace_bytes = cut->shared_bytes + cut->slots * cut->slot_bytes;
	return true;
}

void program_measure(struct work *work, const struct lowering *lowering)
{
	bool runs_whole = work->hints.runs_whole || work->profile || work->step_timing;
	if (!runs_whole && work_fits_batch(work, lowering)) {
		jobs_measure(work, lowering, ROUTE_BATCH);
		if (work->sizing.steps && work->sizing.steps <= MAX_BATCH_STEPS &&
		    work->sizing.evaluation_bytes <= MAX_BATCH_EVALUATION_BYTES)
			return;
	}
	uint64_t whole_bytes = UINT64_MAX;
	if (work->is_short_of_memory) {
		jobs_measure(work, lowering, ROUTE_WHOLE);
		whole_bytes = work->sizing.workspace_bytes;
	}
	if (runs_whole || !pieces_try(work, lowering) ||
	    work->sizing.workspace_bytes >= whole_bytes)
		jobs_measure(work, lowering, ROUTE_WHOLE);
}

void program_clear(struct program *program)
{
	while (program->count)
		free((void *)program->items[--program->count].step.evaluation);
}

void program_rebuild(struct program *program, struct work *work, const struct lowering *lowering,
		     struct program_place place)
{
	struct bookmark from = place.from;
	program->place = place;
	program_clear(program);
	program->has_more = program->ends_at_count = false;
	struct builder builder = builder_for(work, lowering, program);
	/* A job is lowered from its beginning, so that its memory lies as before. */
	builder.at = from;
	builder.at.chunk = 0;
	builder.first_chunk = from.chunk;
	builder.inline_in_bytes = from.inline_in_bytes;
	builder.inline_out_bytes = from.inline_out_bytes;
	if (work->sizing.route == ROUTE_PIECES)
		lower_piece(&builder, from.piece);
	else
		jobs_lower(&builder);
	if (outgrows_workspace(&builder)) {
		error_set(&work->error, ERROR_INVALID,
			  "this needs more memory for its counted input than for that input's "
			  "capacity; run it in a request of its own");
		work_blame_step(work, builder.at.job);
		program_clear(program);
		return;
	}
	assert(builder.peak_bytes <= work->sizing.workspace_bytes);
	assert(work->sizing.route != ROUTE_BATCH || program->count <= work->sizing.steps);
}

static bool section_is_long(const struct program *program, const struct lowering *lowering)
{
	uint64_t weight = 0;
	for (size_t i = 0; i < program->count; i++)
		weight += step_queue_weight(&program->items[i].step);
	return weight > burst_weight(lowering->backend);
}

void program_build(struct program *program, struct work *work, const struct lowering *lowering,
		   uint64_t piece)
{
	program_rebuild(program, work, lowering, (struct program_place){.from.piece = piece});
	if (work->sizing.route != ROUTE_BATCH)
		program->place.is_long = section_is_long(program, lowering);
}

/* A part of a group counts the groups so far, which must fit its stream. */
static bool kept_groups_take(struct work *work, unsigned number, uint64_t groups)
{
	struct job *job = work->jobs[number];
	uint64_t most = work->sizing.route == ROUTE_PIECES ? work->sizing.cut.split.part_length
							   : job->spec.options.out_length;
	if (groups <= most) {
		job->kept_groups = groups;
		return true;
	}
	error_set(&work->error, ERROR_TOO_LARGE,
		  "there are too many distinct keys: a group that is too large for device_bytes "
		  "runs in parts, and those have room for %" PRIu64,
		  most);
	work_blame_step(work, number);
	return false;
}

/* Gives a job its count, and fits the jobs after it as far as the next that counts. */
static bool count_apply(struct work *work, struct bookmark at)
{
	unsigned number = at.job;
	struct job *job = work->jobs[number];
	uint64_t rows = *work->placement.count;
	if (rows == NO_COUNT) {
		job->failed_tries++;
		return true;
	}
	bool is_cut = work->sizing.route == ROUTE_PIECES;
	if (job->spec.op == OP_GROUP && (is_cut || job_is_part(&job->spec))) {
		if (!kept_groups_take(work, number, rows))
			return false;
		if (is_cut ? at.piece + 1 < work->sizing.cut.pieces : job_has_next_part(&job->spec))
			rows = 0;
	}
	if (is_cut) {
		struct cut *cut = &work->sizing.cut;
		cut->earlier_rows += cut->piece_rows;
		cut->piece_rows = rows;
		if (at.piece + 1 < cut->pieces)
			return true;
		rows += cut->earlier_rows;
	}
	job->has_count = true;
	if (job_take_count(&job->spec, rows, &work->error) < 0)
		work->lacked_capacity = job_counted_items(&job->spec, rows);
	while (!work->error.code && ++number < work->job_count) {
		struct job_spec *spec = &work->jobs[number]->spec;
		if (job_follows_count(spec))
			job_follow_counts(spec, &work->error);
		if (op_has_trait(spec->op, COUNTS))
			break;
	}
	if (work->error.code)
		work_blame_step(work, number);
	return !work->error.code;
}

void program_continue(struct program *program, struct work *work, const struct lowering *lowering)
{
	struct program_place place = program->place;
	place.from = program->next;
	bool others_touched_output = place.follows_output;
	for (const struct instruction *ran = program->items; ran < program->items + program->count;
	     ran++) {
		place.follows_output |= ran->touches_output;
		others_touched_output |= ran->touches_output && ran->job != place.from.job;
	}
	if (program->ends_at_count && !count_apply(work, place.from)) {
		/* A job's steps leave its outputs alone if its result does not fit them. */
		if (work->lacked_capacity && work->sizing.route != ROUTE_PIECES)
			work->output_undefined = others_touched_output;
		return;
	}
	program_rebuild(program, work, lowering, place);
	program->place.is_long |= section_is_long(program, lowering);
}

/* The batch has left each inline output at a place for its capacity. */
static void inline_outputs_close_up(const struct work *work)
{
	char *from = work->placement.inline_out, *to = from;
	for (unsigned job = 0; job < work->job_count; job++) {
		const struct job_spec *spec = &work->jobs[job]->spec;
		FOR_EACH_ROLE(role, spec->roles & ROLES_OUTPUTS) {
			const struct operand *out = job_operand(spec, role);
			if (out->place != PLACE_INLINE)
				continue;
			memmove(to, from, out->layout.bytes);
			from += operand_capacity_bytes(out);
			to += out->layout.bytes;
		}
	}
}

void program_take_batched_count(struct program *program, struct work *work,
				const struct lowering *lowering)
{
	unsigned last = work->job_count - 1;
	if (count_apply(work, (struct bookmark){.job = last})) {
		inline_outputs_close_up(work);
		return;
	}
	program_build(program, work, lowering, 0);
	work->output_undefined = false;
	for (size_t i = 0; i < program->count; i++)
		work->output_undefined |=
			program->items[i].touches_output && program->items[i].job != last;
}
