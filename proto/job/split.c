/* Applies the split rules that the table of operations names. */
#include "proto/job/split.h"

#include "proto/job/geometry.h"
#include "proto/job/split_domain.h"

/* Whether each line of `in` has its own indices or values to look up. */
static bool seeks_by_line(const struct job_spec *spec)
{
	return job_layout(spec, ROLE_IN)->ndim > 1 &&
	       (spec->op == OP_SEARCHSORTED ||
		(spec->options.per_line && spec->options.axis.count));
}

static enum split_rule rule_of(const struct job_spec *spec)
{
	if (job_has(spec, ROLE_Q) && job_layout(spec, ROLE_Q)->count == 0)
		return SPLIT_NEVER;
	return seeks_by_line(spec) ? SPLIT_ROWS : operations[spec->op].split;
}

static uint64_t bytes_of_roles(const struct job_spec *spec, role_set roles)
{
	uint64_t bytes = 0;
	FOR_EACH_ROLE(role, spec->roles & roles) {
		bytes += job_layout(spec, role)->bytes;
	}
	return bytes;
}

/* The operand whose items a job of SPLIT_LOOKUPS looks up in `in`. */
static enum role sought_role(const struct job_spec *spec)
{
	return job_has(spec, ROLE_INDICES) ? ROLE_INDICES : ROLE_VALUES;
}

/* ---- Slabs ---- */

/* How many axes of `in` come before those that the job works along. */
static uint32_t leading_axes(const struct job_spec *spec)
{
	const struct layout *in = job_layout(spec, ROLE_IN);
	if (in->ndim < 2 || rule_of(spec) == SPLIT_ITEMS || rule_of(spec) == SPLIT_TALLIES)
		return 0;
	if (op_has_option(spec->op, OPTION_AXES)) {
		struct fft_pass passes[MAX_FFT_AXES];
		uint32_t first = in->ndim;
		for (unsigned i = job_fft_passes(spec, passes); i-- > 0;)
			first = min_u64(first, passes[i].axis);
		return first;
	}
	if (spec->options.axis.count)
		return axis_position(spec->options.axis.items[0], in->ndim);
	return op_has_trait(spec->op, FLATTENS) ? 0 : in->ndim - 1;
}

/* 0 for a job that cannot be cut at all. */
static uint64_t slab_count(const struct job_spec *spec)
{
	if (rule_of(spec) == SPLIT_NEVER || job_is_strided(spec))
		return 0;
	if (rule_of(spec) == SPLIT_ITEMS)
		return job_layout(spec, ROLE_OUT)->count;
	if (rule_of(spec) == SPLIT_TALLIES)
		return job_lines(spec).outer == 1 && job_layout(spec, ROLE_OUT)->count;
	bool seeks_items = rule_of(spec) == SPLIT_LOOKUPS && job_layout(spec, ROLE_OUT)->count;
	if (!job_layout(spec, ROLE_IN)->count && !seeks_items)
		return 0;
	uint64_t count = 1;
	for (uint32_t axis = leading_axes(spec); axis-- > 0;)
		count *= job_layout(spec, ROLE_IN)->shape[axis];
	return count;
}

/* The operands of which each slab has its own share. */
static role_set slab_roles(const struct job_spec *spec)
{
	role_set whole = HAS(INITIAL) | HAS(SEGMENTS) | HAS(Q);
	if (rule_of(spec) == SPLIT_LOOKUPS)
		whole |= ROLES_OF(sought_role(spec));
	return spec->roles & ~whole;
}

void operand_narrow(struct operand *operand, uint64_t first, uint64_t count)
{
	unsigned item_bytes = dtype_bytes(operand->layout.dtype);
	if (operand->data)
		operand->data = (const char *)operand->data + first * item_bytes;
	else
		operand->offset += first * item_bytes;
	operand->is_whole = false;
	operand->layout.count = count;
	operand->layout.bytes = operand->capacity_bytes = count * item_bytes;
}

void operand_take_items(struct operand *operand, uint64_t first, uint64_t count)
{
	operand_narrow(operand, first, count);
	operand->layout.ndim = 1;
	operand->layout.shape[0] = count;
}

static void slabs_take(struct job_spec *spec, uint64_t slabs, uint64_t first, uint64_t count)
{
	uint32_t axes = leading_axes(spec);
	/* A bad index is named by its position among all. */
	if (spec->options.per_line) {
		uint64_t indices = job_layout(spec, ROLE_INDICES)->count;
		spec->options.part_of = max_u64(spec->options.part_of, indices);
		spec->options.part_start += first * (indices / slabs);
	}
	FOR_EACH_ROLE(role, slab_roles(spec)) {
		struct operand *operand = job_operand(spec, role);
		uint64_t items = operand->layout.count / slabs;
		if (role_is_output(role) || !axes) {
			operand_take_items(operand, first * items, count * items);
			continue;
		}
		/* The axes stay, so that the job's options still name the right ones. */
		operand_narrow(operand, first * items, count * items);
		for (uint32_t axis = 0; axis < axes; axis++)
			operand->layout.shape[axis] = axis ? 1 : count;
	}
}

/* ---- Parts ---- */

/* The operands of which each part of a slab has its own share. */
static role_set part_roles(const struct job_spec *spec)
{
	if (rule_of(spec) == SPLIT_TALLIES) {
		bool has_one_value = job_layout(spec, ROLE_IN)->count == 1;
		return spec->roles & (HAS(INDICES) | HAS(VALUES) | (has_one_value ? 0 : HAS(IN)));
	}
	if (rule_of(spec) == SPLIT_BEST)
		return HAS(IN);
	return rule_of(spec) == SPLIT_LOOKUPS ? spec->roles & ~HAS(IN) : slab_roles(spec);
}

/* The length that a slab's parts divide among them. */
static uint64_t slab_length(const struct job_spec *spec)
{
	return rule_of(spec) == SPLIT_LOOKUPS ? job_layout(spec, sought_role(spec))->count
					      : job_part_length(spec);
}

/* A scan's part begins with the last result of the part before it, which serves every option. A
 * scan that is in a stream already has few options, and its parts are simply jobs of that stream.
 */
static bool parts_overlap(const struct job_spec *spec)
{
	return rule_of(spec) == SPLIT_SCAN && !spec->stream.present;
}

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

/* Returns 0 if the slabs must stay whole. */
static uint64_t part_length_choose(const struct job_spec *spec, bool is_in_place, uint64_t slabs,
				   uint64_t slab_bytes, uint64_t piece_bytes)
{
	uint64_t length = slab_length(spec);
	switch (rule_of(spec)) {
	case SPLIT_NEVER:
	case SPLIT_ITEMS:
	case SPLIT_ROWS:
	case SPLIT_DOMAIN:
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

/* ---- Passes ---- */

/* A slab's results for several q lie in many runs of the output. So there is a pass over all the
 * slabs for each q, and each pass is cut as a job of its own. */
static uint64_t pass_count(const struct job_spec *spec)
{
	return job_layout(spec, ROLE_Q)->count;
}

static struct job_spec *pass_take(struct job_spec *spec, uint64_t pass)
{
	uint64_t results = job_layout(spec, ROLE_OUT)->count / pass_count(spec);
	operand_take_items(job_operand(spec, ROLE_OUT), pass * results, results);
	operand_take_items(job_operand(spec, ROLE_Q), pass, 1);
	return spec;
}

/* ---- Pieces ---- */

/* The larger of a slab's input and its output. A table that every piece shares does not count. */
static uint64_t slab_bytes_of(const struct job_spec *spec, uint64_t slabs)
{
	role_set roles = slabs > 1 ? slab_roles(spec) : part_roles(spec);
	uint64_t bytes = max_u64(bytes_of_roles(spec, roles & ROLES_INPUTS),
				 bytes_of_roles(spec, ROLES_OUTPUTS)) /
			 slabs;
	if (rule_of(spec) == SPLIT_LOOKUPS)
		bytes = max_u64(bytes, job_layout(spec, sought_role(spec))->bytes);
	return max_u64(bytes, 1);
}

static bool slabs_choose(const struct job_spec *spec, role_set replaced_roles, uint64_t piece_bytes,
			 struct split *ret_split)
{
	struct split split = {.slabs = slab_count(spec), .parts = 1};
	/* A bad index in a late piece would leave half of an input that is being replaced. */
	if (!split.slabs || (replaced_roles && job_checks_indices(spec)))
		return false;
	uint64_t slab_bytes = slab_bytes_of(spec, split.slabs);
	/* A power of two is one or two of a transform's batch sizes. */
	split.slabs_per_piece = power_of_two_within(piece_bytes / slab_bytes);
	if (slab_bytes > piece_bytes)
		split.part_length = part_length_choose(spec, replaced_roles, split.slabs,
						       slab_bytes, piece_bytes);
	if (split.part_length) {
		bool shares_items = parts_overlap(spec) && !spec->options.include_initial;
		split.parts =
			max_u64(divide_up(slab_length(spec) - shares_items, split.part_length), 1);
	}
	/* A scatter ends with a part that has no indices, so a bad one is found before any result
	 * is delivered. */
	split.parts += spec->op == OP_SCATTER && split.parts > 1;
	split.pieces = divide_up(split.slabs, split.slabs_per_piece) * split.parts;
	split.shared_roles = spec->roles & ROLES_INPUTS &
			     ~(split.slabs > 1 ? slab_roles(spec) : 0) &
			     ~(split.parts > 1 ? part_roles(spec) : 0);
	/* An input that several pieces read must not be overwritten by the first of them. */
	role_set reread_roles = split.shared_roles;
	if (split.slabs > 1 && split.parts > 1)
		reread_roles |= slab_roles(spec) ^ part_roles(spec);
	if (split.pieces < 2 || replaced_roles & reread_roles)
		return false;
	*ret_split = split;
	return true;
}

bool split_choose(const struct job_spec *spec, role_set replaced_roles, uint64_t piece_bytes,
		  struct split *ret_split)
{
	if (rule_of(spec) == SPLIT_DOMAIN)
		return domain_split_choose(spec, replaced_roles, piece_bytes, ret_split);
	if (pass_count(spec) < 2)
		return slabs_choose(spec, replaced_roles & ~HAS(BASE), piece_bytes, ret_split);
	struct roomy_job room;
	if (replaced_roles || job_is_strided(spec) ||
	    !slabs_choose(pass_take(job_copy(&room, spec), 0), 0, piece_bytes, ret_split))
		return false;
	ret_split->pieces *= pass_count(spec);
	ret_split->shared_roles &= ~HAS(Q);
	return true;
}

uint64_t split_most_bytes(const struct split *split, const struct job_spec *spec, enum role role)
{
	if (rule_of(spec) == SPLIT_DOMAIN)
		return domain_split_most_bytes(split, spec, role);
	struct roomy_job room;
	if (pass_count(spec) > 1)
		spec = pass_take(job_copy(&room, spec), 0);
	const struct layout *layout = job_layout(spec, role);
	uint64_t bytes = layout->bytes;
	if (slab_roles(spec) & ROLES_OF(role))
		bytes = bytes / split->slabs * min_u64(split->slabs_per_piece, split->slabs);
	if (split->parts == 1 || !(part_roles(spec) & ROLES_OF(role)))
		return bytes;
	if (rule_of(spec) == SPLIT_FRAMES && role == ROLE_OUT) {
		/* A part of n hops finishes at most n frames, whatever came before it. */
		struct framing framing = job_framing(spec);
		uint64_t samples = split->part_length / (spec->options.iq ? 2 : 1);
		uint64_t rows = (samples - 1) / framing.hop / max_u64(spec->options.average, 1) + 1;
		return min_u64(rows * framing.bins * dtype_bytes(layout->dtype), bytes);
	}
	uint64_t length = slab_length(spec) + (role == ROLE_OUT && spec->options.include_initial);
	return bytes / length * (split->part_length + parts_overlap(spec));
}

uint64_t split_step_back_bytes(const struct split *split, const struct job_spec *spec,
			       enum role role)
{
	if (split->shared_roles & ROLES_OF(role))
		return 0;
	if (rule_of(spec) == SPLIT_DOMAIN)
		return domain_split_keeps_order(split, spec, role) ? 0 : UINT64_MAX;
	if (pass_count(spec) > 1 && !role_is_output(role))
		return UINT64_MAX;
	if (split->parts == 1)
		return 0;
	if (spec->options.reverse ||
	    (rule_of(spec) == SPLIT_LOOKUPS && split->slabs > 1 && !role_is_output(role)))
		return UINT64_MAX;
	if (!parts_overlap(spec) || role_is_output(role))
		return 0;
	return job_lines(spec).inner * dtype_bytes(job_layout(spec, role)->dtype);
}

void split_narrow(const struct split *split, uint64_t piece, struct job_spec *spec)
{
	if (rule_of(spec) == SPLIT_DOMAIN) {
		domain_split_narrow(split, piece, spec);
		return;
	}
	if (pass_count(spec) > 1) {
		uint64_t pieces = split->pieces / pass_count(spec);
		pass_take(spec, piece / pieces);
		piece %= pieces;
	}
	uint64_t first_slab = piece / split->parts * split->slabs_per_piece;
	if (split->slabs > 1)
		slabs_take(spec, split->slabs, first_slab,
			   min_u64(split->slabs - first_slab, split->slabs_per_piece));
	if (split->parts == 1)
		return;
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
