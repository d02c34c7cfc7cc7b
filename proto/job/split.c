/* Applies the split rules that the table of operations names. */
#include "proto/job/split.h"

#include "proto/job/geometry.h"
#include "proto/job/split_domain.h"
#include "proto/job/split_groups.h"
#include "proto/job/split_parts.h"

static uint64_t bytes_of_roles(const struct job_spec *spec, role_set roles)
{
	uint64_t bytes = 0;
	FOR_EACH_ROLE(role, spec->roles & roles) {
		bytes += job_layout(spec, role)->bytes;
	}
	return bytes;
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
	if (rule_of(spec) == SPLIT_GROUPS)
		return groups_split_choose(spec, replaced_roles, piece_bytes, ret_split);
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
	if (rule_of(spec) == SPLIT_GROUPS)
		return groups_split_most_bytes(split, spec, role);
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
	if (rule_of(spec) == SPLIT_GROUPS) {
		groups_split_narrow(split, piece, spec);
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
	if (split->parts > 1)
		part_take(split, piece, spec);
}
