/* Cutting a slab that is too large for a piece into parts. */
#include "proto/job/split_parts.h"

/* A part is whole hops, and a frame at least, so that all but the first and last have as many
 * frames. Where one hop is too large, it need only be long enough for the first frame. */
static uint64_t frames_part_length(const struct job_spec *spec, uint64_t piece_bytes)
{
	struct framing framing = job_framing(spec);
	uint64_t items_per_sample = spec->options.iq ? 2 : 1;
	uint64_t most_samples = max_u64(piece_bytes / framing.sample_bytes, framing.size);
	if (framing.hop > most_samples && !framing.samples_before)
		return most_samples * items_per_sample;

	uint64_t hop = min_u64(framing.hop, framing.samples);
	uint64_t out_bytes =
		spec->options.average
			? 0
			: framing.bins * dtype_bytes(job_layout(spec, ROLE_OUT)->dtype);
	uint64_t frame_bytes =
		max_u64(max_u64(hop * framing.sample_bytes, out_bytes), framing.size);
	uint64_t hops = max_u64(power_of_two_within(piece_bytes / frame_bytes),
				divide_up(framing.size, hop));
	return hops * hop * items_per_sample;
}

uint64_t part_length_choose(const struct job_spec *spec, bool is_in_place, uint64_t slabs,
			    uint64_t slab_bytes, uint64_t piece_bytes)
{
	uint64_t length = slab_length(spec);
	switch (rule_of(spec)) {
	case SPLIT_NEVER:
	case SPLIT_ITEMS:
	case SPLIT_ROWS:
	case SPLIT_DOMAIN:
	case SPLIT_GROUPS:
		break;
	case SPLIT_TALLIES:
		/* Each part goes over all of `out`, and should outweigh it. */
		piece_bytes = max_u64(piece_bytes, job_layout(spec, ROLE_OUT)->bytes);
		if (job_is_part(spec) || is_in_place || slab_bytes <= piece_bytes || !length)
			break;
		return max_u64(piece_bytes / (slab_bytes / length), 1);
	case SPLIT_BEST:
		if (job_is_part(spec) || is_in_place || job_lines(spec).inner > 1 ||
		    !spec->options.k || spec->options.k > length / 2)
			break;
		return max_u64(piece_bytes / (slab_bytes / length), spec->options.k);
	case SPLIT_SCAN:
		/* The results of a part could not be cut again without their first. */
		return job_is_part(spec) ? 0 : max_u64(piece_bytes / (slab_bytes / length), 1);
	case SPLIT_FRAMES:
		/* In place, frames could overwrite samples that have not been read yet. The frames
		 * of lines that lie side by side would be in many runs of the result. */
		return is_in_place || job_lines(spec).inner > 1
			       ? 0
			       : frames_part_length(spec, piece_bytes);
	case SPLIT_LOOKUPS:
		/* With several slabs each part brings its slab's table, and should outweigh it. */
		if (slabs > 1)
			piece_bytes =
				max_u64(piece_bytes, job_layout(spec, ROLE_IN)->bytes / slabs);
		return length ? max_u64(piece_bytes / (slab_bytes / length), 1) : 0;
	}
	return 0;
}

/* Narrows the inputs of one slab to some of their axis. */
static void lines_take(struct job_spec *spec, uint64_t first, uint64_t length)
{
	uint64_t inner = job_lines(spec).inner;
	if (job_layout(spec, ROLE_IN)->ndim > 1)
		spec->options.axis = (struct axis_list){.count = inner > 1};
	FOR_EACH_ROLE(role, part_roles(spec) & ROLES_INPUTS) {
		struct operand *operand = job_operand(spec, role);
		operand_take_items(operand, first * inner, length * inner);
		operand->layout.ndim = inner > 1 ? 2 : 1;
		operand->layout.shape[0] = length;
		operand->layout.shape[1] = inner;
	}
}

/* A job that is a part already keeps counting in the whole that it came from. */
static void part_mark(struct job_spec *spec, uint64_t first)
{
	if (!job_is_part(spec))
		spec->options.part_of = slab_length(spec);
	spec->options.part_start += first;
}

static void stream_follow(struct job_spec *spec, uint64_t first_item)
{
	spec->stream.is_new = !first_item && (spec->stream.is_new || !spec->stream.present);
	spec->stream.present = true;
	spec->stream.position += first_item;
}

/* A part leaves its last results for the next one to deliver. So a scan in place overwrites nothing
 * that a later part has yet to read. */
static void overlapping_part_take(struct job_spec *spec, uint64_t done, uint64_t part_length)
{
	struct lines lines = job_lines(spec);
	bool reverse = spec->options.reverse, include_initial = spec->options.include_initial;
	uint64_t items = min_u64(lines.length - done, part_length + !include_initial);
	uint64_t first = reverse ? lines.length - done - items : done;
	bool holds_back = done + items < lines.length;

	part_mark(spec, first);
	stream_follow(spec, done);
	lines_take(spec, first, items);
	operand_take_items(job_operand(spec, ROLE_OUT),
			   (first + (reverse && holds_back)) * lines.inner,
			   (items + include_initial - holds_back) * lines.inner);
}

static void streamed_scan_part_take(struct job_spec *spec, uint64_t first, uint64_t count)
{
	stream_follow(spec, first);
	lines_take(spec, first, count);
	operand_take_items(job_operand(spec, ROLE_OUT), first, count);
	if (first)
		job_remove(spec, ROLE_INITIAL);
}

static void frames_part_take(struct job_spec *spec, uint64_t first, uint64_t count)
{
	uint64_t frames_a_row = max_u64(spec->options.average, 1);
	uint64_t earlier_rows = job_framing(spec).frames_before / frames_a_row;
	part_mark(spec, first);
	stream_follow(spec, first);
	lines_take(spec, first, count);

	struct framing framing = job_framing(spec);
	operand_take_items(job_operand(spec, ROLE_OUT),
			   (framing.frames_before / frames_a_row - earlier_rows) * framing.bins,
			   framing.rows * framing.bins);
}

static void lookups_part_take(struct job_spec *spec, uint64_t first, uint64_t count)
{
	uint64_t inner = job_lines(spec).inner;
	if (op_has_option(spec->op, OPTION_PART_OF))
		part_mark(spec, first);
	operand_take_items(job_operand(spec, sought_role(spec)), first, count);
	operand_take_items(job_operand(spec, ROLE_OUT), first * inner, count * inner);
}

/* For the jobs of which only the last part has results. */
static void outputs_withhold(struct job_spec *spec)
{
	FOR_EACH_ROLE(role, spec->roles & ROLES_OUTPUTS) {
		operand_take_items(job_operand(spec, role), 0, 0);
	}
}

static void best_part_take(struct job_spec *spec, uint64_t first, uint64_t count, bool is_last)
{
	part_mark(spec, first);
	stream_follow(spec, first);
	lines_take(spec, first, count);
	if (!is_last)
		outputs_withhold(spec);
}

static void tallies_part_take(struct job_spec *spec, uint64_t first, uint64_t count, bool is_last)
{
	struct lines lines = job_lines(spec);
	uint64_t length = slab_length(spec);
	role_set roles = part_roles(spec);
	part_mark(spec, first);
	stream_follow(spec, first);
	FOR_EACH_ROLE(role, roles) {
		uint64_t items = job_layout(spec, role)->count / length;
		operand_take_items(job_operand(spec, role), first * items, count * items);
	}
	if (first)
		job_remove(spec, ROLE_BASE);
	if (!is_last)
		outputs_withhold(spec);
	if (spec->op != OP_SCATTER)
		return;
	struct operand *out = job_operand(spec, ROLE_OUT);
	out->is_whole = false;
	out->layout.ndim = 2;
	out->layout.shape[0] = is_last ? lines.length : 0;
	out->layout.shape[1] = lines.inner;
	spec->options.out_length = lines.length;
	spec->options.axis.count = 0;
}

void part_take(const struct split *split, uint64_t piece, struct job_spec *spec)
{
	uint64_t first = min_u64(piece % split->parts * split->part_length, slab_length(spec));
	bool is_last = (piece + 1) % split->parts == 0;
	uint64_t count = min_u64(slab_length(spec) - first, split->part_length);
	if (parts_overlap(spec))
		overlapping_part_take(spec, first, split->part_length);
	else if (rule_of(spec) == SPLIT_SCAN)
		streamed_scan_part_take(spec, first, count);
	else if (rule_of(spec) == SPLIT_FRAMES)
		frames_part_take(spec, first, count);
	else if (rule_of(spec) == SPLIT_TALLIES)
		tallies_part_take(spec, first, count, is_last);
	else if (rule_of(spec) == SPLIT_BEST)
		best_part_take(spec, first, count, is_last);
	else
		lookups_part_take(spec, first, count);
}
