/* Cutting a domain. A piece has one index of each axis before the cut axis, a stretch of that axis,
 * and all of the later ones. So it has one run of each operand, however that is broadcast.
 *
 * The pieces that differ only along folded axes are the parts of a slab. They run in order as the
 * jobs of a stream, and the last has the slab's results. Only a reduce folds any axis. */
#include "proto/job/split_domain.h"

#include <assert.h>

#include "proto/job/domain.h"
#include "proto/job/geometry.h"

/* About what a stream keeps for each line. */
#define LINE_STATE_BYTES 16

struct domain {
	struct layout layout;
	uint32_t folded; /* a bit for each axis */
};

static void domain_init(struct domain *domain, const struct job_spec *spec)
{
	job_domain(spec, &domain->layout);
	domain->folded = spec->op == OP_REDUCE ? job_reduced_axes(spec, domain->layout.ndim) : 0;
}

static bool is_folded(const struct domain *domain, uint32_t axis)
{
	return domain->folded >> axis & 1;
}

/* The product of the lengths of the folded axes, or of the kept ones, from `begin` to `end`. */
static uint64_t items_between(const struct domain *domain, bool folded, uint32_t begin,
			      uint32_t end)
{
	uint64_t items = 1;
	for (uint32_t axis = begin; axis < end; axis++)
		items *= is_folded(domain, axis) == folded ? domain->layout.shape[axis] : 1;
	return items;
}

/* Segments lie beside the domain, and so have no length along its axes. */
static uint64_t input_length(const struct job_spec *spec, const struct domain *domain,
			     enum role role, uint32_t axis)
{
	const struct layout *input = job_layout(spec, role);
	uint32_t missing = domain->layout.ndim - input->ndim;
	return role == ROLE_SEGMENTS || axis < missing ? 1 : input->shape[axis - missing];
}

/* Into how many runs the axes up to this one divide an operand. */
static uint64_t run_count(const struct job_spec *spec, const struct domain *domain, enum role role,
			  uint32_t cut_axis)
{
	if (role_is_output(role))
		return items_between(domain, false, 0, cut_axis + 1);
	uint64_t runs = 1;
	for (uint32_t axis = 0; axis <= cut_axis; axis++)
		runs *= input_length(spec, domain, role, axis);
	return runs;
}

/* A counted output is cut as if it had room for every item. */
static uint64_t whole_bytes(const struct job_spec *spec, const struct domain *domain,
			    enum role role)
{
	const struct layout *layout = job_layout(spec, role);
	return role_is_output(role) && op_has_trait(spec->op, COUNTS)
		       ? domain->layout.count * dtype_bytes(layout->dtype)
		       : layout->bytes;
}

static bool grows_with_stretch(const struct job_spec *spec, const struct domain *domain,
			       enum role role, uint32_t cut_axis)
{
	return role_is_output(role) ? !is_folded(domain, cut_axis)
				    : input_length(spec, domain, role, cut_axis) > 1;
}

/* What a piece takes for one index of the cut axis. */
struct axis_cost {
	uint64_t bytes;
	uint64_t further_bytes; /* for each index after the first */
	role_set shared_roles;
	uint64_t shared_bytes, divided_bytes; /* of the whole job */
};

static struct axis_cost axis_cost_of(const struct job_spec *spec, const struct domain *domain,
				     uint32_t axis)
{
	struct axis_cost cost = {0};
	uint64_t in_bytes = 0, out_bytes = 0;
	FOR_EACH_ROLE(role, spec->roles) {
		uint64_t bytes = whole_bytes(spec, domain, role);
		uint64_t runs = run_count(spec, domain, role, axis);
		if (runs == 1 && !role_is_output(role)) {
			cost.shared_roles |= ROLES_OF(role);
			cost.shared_bytes += bytes;
		} else {
			cost.divided_bytes += bytes;
			*(role_is_output(role) ? &out_bytes : &in_bytes) += bytes / runs;
		}
	}
	if (items_between(domain, true, 0, axis + 1) > 1) {
		uint64_t lines = items_between(domain, false, axis + 1, domain->layout.ndim);
		out_bytes = max_u64(out_bytes, lines * LINE_STATE_BYTES);
	}
	cost.bytes = max_u64(max_u64(in_bytes, out_bytes), 1);
	cost.further_bytes = is_folded(domain, axis) ? in_bytes : cost.bytes;
	return cost;
}

static bool reads_an_index(const struct expression *expression)
{
	for (unsigned i = 0; expression && i < expression->instruction_count; i++)
		if (expression->nodes[i].function == FUNCTION_INDEX)
			return true;
	return false;
}

/* How many of the leading axes may be cut. */
static uint32_t cuttable_axes(const struct job_spec *spec, const struct domain *domain)
{
	uint32_t axes = domain->layout.ndim;
	if (job_has(spec, ROLE_SEGMENTS) && domain->folded)
		axes = __builtin_ctz(domain->folded);
	/* The option first_index is no longer than this. */
	return reads_an_index(spec->expression) ? min_u64(axes, MAX_FFT_AXES) : axes;
}

/* Only then does each piece overwrite just what it has read. */
static bool replaces_item_by_item(const struct job_spec *spec, const struct domain *domain,
				  role_set replaced_roles)
{
	FOR_EACH_ROLE(role, replaced_roles) {
		if (spec->op != OP_MAP || job_layout(spec, role)->count != domain->layout.count)
			return false;
	}
	return true;
}

bool domain_split_choose(const struct job_spec *spec, role_set replaced_roles, uint64_t piece_bytes,
			 struct split *ret_split)
{
	struct domain domain;
	domain_init(&domain, spec);
	if (!domain.layout.count || job_is_strided(spec) || job_is_part(spec) ||
	    (domain.folded && !job_layout(spec, ROLE_OUT)->count) ||
	    (spec->options.coordinates && domain.layout.ndim > 1) ||
	    !replaces_item_by_item(spec, &domain, replaced_roles))
		return false;
	struct split split = {0};
	struct axis_cost cost = {0};
	for (uint32_t axis = 0, end = cuttable_axes(spec, &domain); axis < end; axis++) {
		if (domain.layout.shape[axis] == 1)
			continue;
		split.axis = axis;
		cost = axis_cost_of(spec, &domain, axis);
		/* To cut a shared input is to send it again and again, so it must be the bulk. */
		if (cost.bytes <= piece_bytes &&
		    cost.shared_bytes <= max_u64(piece_bytes, cost.divided_bytes))
			break;
	}
	uint64_t length = domain.layout.shape[split.axis];
	if (!cost.bytes || length < 2)
		return false;
	split.stretch = min_u64(power_of_two_within(piece_bytes / cost.further_bytes), length);
	split.slabs = items_between(&domain, false, 0, split.axis);
	split.parts = items_between(&domain, true, 0, split.axis);
	split.stretches = divide_up(length, split.stretch);
	*(is_folded(&domain, split.axis) ? &split.parts : &split.slabs) *= split.stretches;
	split.slabs_per_piece = 1;
	split.pieces = split.slabs * split.parts;
	split.shared_roles = cost.shared_roles;
	if (split.pieces < 2)
		return false;
	*ret_split = split;
	return true;
}

uint64_t domain_split_most_bytes(const struct split *split, const struct job_spec *spec,
				 enum role role)
{
	struct domain domain;
	domain_init(&domain, spec);
	return whole_bytes(spec, &domain, role) / run_count(spec, &domain, role, split->axis) *
	       (grows_with_stretch(spec, &domain, role, split->axis) ? split->stretch : 1);
}

bool domain_split_keeps_order(const struct split *split, const struct job_spec *spec,
			      enum role role)
{
	struct domain domain;
	domain_init(&domain, spec);
	bool follows_fold = false;
	for (uint32_t axis = 0; !role_is_output(role) && axis <= split->axis; axis++) {
		if (domain.layout.shape[axis] == 1)
			continue;
		if (input_length(spec, &domain, role, axis) == 1 ||
		    (follows_fold && !is_folded(&domain, axis)))
			return false;
		follows_fold |= is_folded(&domain, axis);
	}
	return true;
}

/* Where a piece lies along each axis up to the cut one. */
struct box {
	uint32_t ndim;
	uint64_t first[MAX_DIMS], lengths[MAX_DIMS];
};

static void box_find(const struct split *split, const struct domain *domain, uint64_t piece,
		     struct box *ret_box)
{
	uint64_t slab = piece / split->parts, part = piece % split->parts;
	assert(split->axis < MAX_DIMS);
	ret_box->ndim = split->axis + 1;
	for (uint32_t axis = ret_box->ndim; axis-- > 0;) {
		uint64_t *rest = is_folded(domain, axis) ? &part : &slab;
		uint64_t length = domain->layout.shape[axis];
		uint64_t stretch = axis == split->axis ? split->stretch : 1;
		uint64_t choices = divide_up(length, stretch);
		ret_box->first[axis] = *rest % choices * stretch;
		ret_box->lengths[axis] = min_u64(stretch, length - ret_box->first[axis]);
		*rest /= choices;
	}
}

/* The position of the box's first corner among its own axes that are in this set. */
static uint64_t box_position(const struct box *box, const struct domain *domain, uint32_t axes)
{
	uint64_t position = 0;
	for (uint32_t axis = 0; axis < box->ndim; axis++)
		if (axes >> axis & 1)
			position = position * domain->layout.shape[axis] + box->first[axis];
	return position;
}

/* For a layout that broadcasts to the domain. */
static void box_take(const struct box *box, const struct domain *domain, struct operand *operand)
{
	struct layout *layout = &operand->layout;
	uint32_t missing = domain->layout.ndim - layout->ndim;
	uint64_t first = 0, count = 1;
	for (uint32_t axis = missing; axis < domain->layout.ndim; axis++) {
		uint64_t *length = &layout->shape[axis - missing];
		first *= *length;
		if (axis<box->ndim && * length> 1) {
			first += box->first[axis];
			*length = box->lengths[axis];
		}
		count *= *length;
	}
	operand_narrow(operand, first, count);
}

/* A job that is a piece already keeps counting in the whole that it came from. */
static void origin_move(struct job_spec *spec, const struct box *box, const struct domain *domain)
{
	struct job_options *options = &spec->options;
	uint32_t ndim = domain->layout.ndim;
	options->first_position += box_position(box, domain, UINT32_MAX) *
				   items_between(domain, false, box->ndim, ndim) *
				   items_between(domain, true, box->ndim, ndim);
	if (!reads_an_index(spec->expression))
		return;
	struct axis_list *index = &options->first_index;
	for (uint32_t axis = 0; axis < box->ndim; axis++)
		index->items[axis] = (int64_t)(box->first[axis] +
					       (axis < index->count ? index->items[axis] : 0));
	index->count = max_u64(index->count, box->ndim);
}

static void folded_output_take(const struct split *split, const struct box *box,
			       const struct domain *domain, bool has_results, struct operand *out)
{
	uint64_t items = out->layout.count / items_between(domain, false, 0, box->ndim);
	uint64_t runs = is_folded(domain, split->axis) ? 1 : box->lengths[split->axis];
	operand_take_items(out, box_position(box, domain, ~domain->folded) * items,
			   has_results ? runs * items : 0);
}

void domain_split_narrow(const struct split *split, uint64_t piece, struct job_spec *spec)
{
	struct domain domain;
	struct box box;
	domain_init(&domain, spec);
	box_find(split, &domain, piece, &box);
	origin_move(spec, &box, &domain);
	uint64_t part = piece % split->parts;
	FOR_EACH_ROLE(role, spec->roles & ~split->shared_roles) {
		struct operand *operand = job_operand(spec, role);
		if (role_is_output(role) && domain.folded) {
			folded_output_take(split, &box, &domain, part + 1 == split->parts, operand);
			continue;
		}
		if (role_is_output(role) && op_has_trait(spec->op, COUNTS)) {
			operand_take_items(operand, 0,
					   box.lengths[split->axis] *
						   items_between(&domain, false, box.ndim,
								 domain.layout.ndim));
			continue;
		}
		if (role_is_output(role)) {
			enum dtype dtype = operand->layout.dtype;
			layout_copy(&operand->layout, &domain.layout);
			operand->layout.dtype = dtype;
		}
		box_take(&box, &domain, operand);
	}
	if (split->parts == 1)
		return;
	uint32_t ndim = domain.layout.ndim;
	spec->options.part_of = items_between(&domain, true, 0, ndim);
	spec->options.part_start = box_position(&box, &domain, domain.folded) *
				   items_between(&domain, true, box.ndim, ndim);
	spec->stream = (struct job_stream){.present = true, .is_new = part == 0};
}
