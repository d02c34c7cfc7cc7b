/* Keeping named arrays as they were when work that writes them in place fails or is cancelled.
 *
 * A job checks its inputs before it writes, so the last job of a request needs only to run to its
 * end once it has begun to write: it commits. What earlier jobs overwrite is copied aside first,
 * and copied back if the work fails. */
#include "daemon/engine/internal.h"
#include "daemon/log.h"
#include "proto/job/access.h"
#include "proto/job/cost.h"
#include "proto/job/counted.h"

/* Of a chain that has no room for the copies. */
#define MAX_COMMITTED_JOBS 16
/* Of an expression that is evaluated for more items than it gives results. */
#define MAX_COMMITTED_COST (8 * MAX_STEP_COST)

static bool writes_old_name(const struct work *work, const struct job *job, enum role out)
{
	return job_writes_name_in_place(job, out) &&
	       !region_list_has(&work->made, job_operand(&job->spec, out)->region);
}

static bool job_writes_old_name(const struct work *work, const struct job *job)
{
	FOR_EACH_ROLE(role, job->spec.roles & ROLES_OUTPUTS) {
		if (writes_old_name(work, job, role))
			return true;
	}
	return false;
}

/* In pieces, such a job finds out only after it has written earlier results. */
static bool job_may_fail_at_any_item(const struct job_spec *spec)
{
	return op_has_trait(spec->op, COUNTS) || job_checks_indices(spec) ||
	       (spec->options.skip_nan && reduction_gives_position(spec->options.reduction));
}

static bool job_may_fail_on_device(const struct job_spec *spec)
{
	return spec->roles & (HAS(SEGMENTS) | HAS(EDGES) | HAS(Q)) || job_follows_count(spec) ||
	       job_may_fail_at_any_item(spec);
}

/* With broadcasting, the operands of a reduce or a select do not bound its time. */
static bool job_evaluates_for_long(const struct job_spec *spec)
{
	return op_has_trait(spec->op, EVALUATES) && spec->op != OP_MAP &&
	       job_cost(spec) > MAX_COMMITTED_COST;
}

/* Work that cannot stop once it has begun must be short. The size of a mean does not bound the
 * time of its pieces. */
static bool last_job_may_commit(const struct work *work)
{
	const struct job_spec *spec = &work->jobs[work->job_count - 1]->spec;
	if (job_evaluates_for_long(spec))
		return false;
	return work->sizing.route != ROUTE_PIECES ||
	       !(spec->options.average || job_may_fail_at_any_item(spec));
}

/* A batch cannot be cancelled anyway, and work that is short of memory would rather not be. */
static bool may_commit_before(const struct work *work, unsigned job)
{
	const struct job_spec *spec = &work->jobs[job]->spec;
	if (job_may_fail_on_device(spec) || job_evaluates_for_long(spec))
		return false;
	return work->sizing.route == ROUTE_BATCH ||
	       (work->is_short_of_memory && work->job_count - job < MAX_COMMITTED_JOBS &&
		!spec->options.average);
}

static unsigned first_committing_job(const struct work *work)
{
	if (!last_job_may_commit(work))
		return work->job_count;
	unsigned first = work->job_count - 1;
	while (first && may_commit_before(work, first))
		first--;
	return first;
}

static int range_compare(const void *left, const void *right)
{
	const struct undo_range *a = left, *b = right;
	if (a->array != b->array)
		return (uintptr_t)a->array < (uintptr_t)b->array ? -1 : 1;
	return (a->begin > b->begin) - (a->begin < b->begin);
}

static void ranges_merge(struct undo *undo)
{
	qsort(undo->ranges, undo->count, sizeof *undo->ranges, range_compare);
	struct undo_range *last = undo->ranges;
	for (const struct undo_range *next = last + 1; next < undo->ranges + undo->count; next++) {
		if (next->array == last->array && next->begin <= last->end)
			last->end = max_u64(last->end, next->end);
		else
			*++last = *next;
	}
	undo->count = last + 1 - undo->ranges;
}

static void job_ranges_add(struct work *work, const struct job *job)
{
	struct undo *undo = &work->undo;
	FOR_EACH_ROLE(role, job->spec.roles & ROLES_OUTPUTS) {
		const struct operand *out = job_operand(&job->spec, role);
		if (!writes_old_name(work, job, role) || !out->layout.bytes)
			continue;
		undo->ranges = must_have(array_make_room(undo->ranges, undo->count, &undo->capacity,
							 sizeof *undo->ranges));
		struct span span = span_of_operand(0, out->offset, out);
		undo->ranges[undo->count++] =
			(struct undo_range){out->region, span.begin, span.end, 0};
	}
}

void undo_measure(struct work *work)
{
	struct undo *undo = &work->undo;
	undo->count = 0;
	if (!work->writes_names_in_place)
		return;
	undo->first_committing_job = first_committing_job(work);
	for (unsigned job = 0; job < undo->first_committing_job; job++)
		job_ranges_add(work, work->jobs[job]);
	if (!undo->count)
		return;
	ranges_merge(undo);
	uint64_t *bytes = &work->sizing.workspace_bytes;
	for (struct undo_range *range = undo->ranges; range < undo->ranges + undo->count; range++) {
		range->copy_offset = round_up(*bytes, DEVICE_ALIGNMENT);
		*bytes = min_u64(range->copy_offset + range->end - range->begin, MAX_DEMAND_BYTES);
	}
}

bool job_commits(const struct work *work, unsigned number)
{
	const struct job *job = work->jobs[number];
	if (job_writes_old_name(work, job))
		return number >= work->undo.first_committing_job;
	return number + 1 == work->job_count && inputs_replaced(job) &&
	       !job_evaluates_for_long(&job->spec);
}

bool work_writes_unnamed_memory(const struct work *work)
{
	for (unsigned i = 0; i < work->job_count; i++) {
		const struct job *job = work->jobs[i];
		FOR_EACH_ROLE(role, job->spec.roles & ROLES_OUTPUTS) {
			enum place place = job_operand(&job->spec, role)->place;
			if (place == PLACE_BUFFER ||
			    (place == PLACE_ARRAY && !job_operand(&job->spec, role)->region->name))
				return true;
		}
	}
	return false;
}

static void copies_launch(struct engine *engine, struct lane_state *lane)
{
	struct work *work = lane_work(lane);
	struct undo *undo = &work->undo;
	bool restores = undo->phase == UNDO_RESTORING;
	size_t end = min_u64(undo->copied + burst_weight(engine->backend), undo->count);
	lane_mark(engine, lane, TRACK_MAIN, 0);
	for (; undo->copied < end; undo->copied++) {
		const struct undo_range *range = &undo->ranges[undo->copied];
		char *address = range->array->memory + range->begin;
		char *copy = work->placement.workspace + range->copy_offset;
		struct step step = {.kind = STEP_COPY,
				    .in = restores ? copy : address,
				    .out = restores ? address : copy,
				    .bytes = range->end - range->begin};
		struct error err;
		if (engine->backend->enqueue(lane->backend_lane, TRACK_MAIN, &step, &err) == 0)
			continue;
		engine_note_error(engine, &err);
		work->error = err;
		work->spoils_names |= restores;
	}
	lane->awaited_mark = 1;
	lane_mark(engine, lane, TRACK_MAIN, lane->awaited_mark);
}

void undo_begin(struct engine *engine, struct lane_state *lane, enum undo_phase phase)
{
	struct undo *undo = &lane_work(lane)->undo;
	undo->phase = phase;
	undo->copied = 0;
	copies_launch(engine, lane);
}

bool undo_advance(struct engine *engine, struct lane_state *lane)
{
	struct work *work = lane_work(lane);
	struct undo *undo = &work->undo;
	uint64_t ns = engine->backend->elapsed_ns(lane->backend_lane, 0, lane->awaited_mark);
	work_add_time(work, 0, TRACK_MAIN, ns);
	work->earlier_device_ns = work->timing.device_ns += ns;
	if (undo->copied < undo->count) {
		copies_launch(engine, lane);
		return false;
	}
	undo->phase = undo->phase == UNDO_KEEPING && !work->error.code ? UNDO_KEPT : UNDO_NONE;
	return true;
}
