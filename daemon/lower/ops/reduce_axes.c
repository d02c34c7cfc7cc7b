/* Ordering a reduction's axes so that memory is read well, and finding which to fold together. */
#include "daemon/lower/ops/reduce_axes.h"

#include "proto/job/domain.h"

void axes_list(const struct job_spec *spec, const struct layout *domain, struct axes *ret_axes)
{
	uint32_t folded = job_reduced_axes(spec, domain->ndim);
	ret_axes->count = 0;
	for (uint32_t number = 0; number < domain->ndim; number++) {
		struct axis axis = {number, folded >> number & 1, domain->shape[number], 0};
		if (axis.length != 1 || (axis.is_folded && job_has(spec, ROLE_SEGMENTS)))
			ret_axes->at[ret_axes->count++] = axis;
	}
	uint64_t stride = 1;
	for (unsigned i = ret_axes->count; i-- > 0;) {
		ret_axes->at[i].position_stride = stride;
		stride *= ret_axes->at[i].is_folded ? ret_axes->at[i].length : 1;
	}
}

/* Grows with the distance between neighbours along the axis. 0 where the input is repeated. */
static uint64_t input_spacing(const struct view *input, uint32_t ndim, unsigned number)
{
	uint32_t missing = ndim - input->shape->ndim;
	if (number < missing || input->shape->shape[number - missing] == 1)
		return 0;
	return input->strides ? (uint64_t)llabs(input->strides[number - missing]) : ndim - number;
}

/* Positive if the largest input that moves along both axes has `a` as the slower, negative if `b`,
 * and 0 if there is no such input. */
static int slowness_compare(const struct binding *binding, unsigned input_count, unsigned a,
			    unsigned b)
{
	uint64_t largest = 0;
	int verdict = 0;
	for (const struct view *input = binding->inputs; input < binding->inputs + input_count;
	     input++) {
		uint64_t along_a = input_spacing(input, binding->domain->ndim, a),
			 along_b = input_spacing(input, binding->domain->ndim, b);
		if (!along_a || !along_b || input->shape->bytes <= largest)
			continue;
		largest = input->shape->bytes;
		verdict = along_a >= along_b ? 1 : -1;
	}
	return verdict;
}

static void axis_move_back(struct axes *axes, unsigned from, unsigned to)
{
	struct axis moved = axes->at[from];
	memmove(&axes->at[to + 1], &axes->at[to], (from - to) * sizeof moved);
	axes->at[to] = moved;
}

void axes_follow_memory(struct axes *axes, const struct binding *binding, unsigned input_count)
{
	for (unsigned i = 1; i < axes->count; i++) {
		unsigned place = i;
		int verdict = 0;
		for (unsigned before = i; before-- > 0 && verdict <= 0;) {
			verdict = slowness_compare(binding, input_count, axes->at[before].number,
						   axes->at[i].number);
			place = verdict < 0 ? before : place;
		}
		axis_move_back(axes, i, place);
	}
}

void axes_gather_folded(struct axes *axes, bool keeps_positions)
{
	unsigned end = axes->count, begin = 0;
	while (end && !axes->at[end - 1].is_folded)
		end--;
	for (unsigned i = 0; i < end; i++)
		if (!axes->at[i].is_folded)
			axis_move_back(axes, i, begin++);
	for (unsigned i = begin + 1; keeps_positions && i < end; i++) {
		unsigned place = i;
		while (place > begin && axes->at[place - 1].number > axes->at[i].number)
			place--;
		axis_move_back(axes, i, place);
	}
}

static bool run_goes_on(const struct axis *last, const struct axis *next, bool keeps_positions)
{
	return next->is_folded &&
	       (!keeps_positions || last->position_stride == next->position_stride * next->length);
}

struct axis_run axes_longest_run(const struct axes *axes, bool keeps_positions)
{
	struct axis_run longest = {axes->count, axes->count};
	uint64_t most = 0;
	for (struct axis_run run = {0, 1}; run.begin < axes->count; run.begin = run.end++) {
		if (!axes->at[run.begin].is_folded)
			continue;
		while (run.end < axes->count &&
		       run_goes_on(&axes->at[run.end - 1], &axes->at[run.end], keeps_positions))
			run.end++;
		uint64_t length = axes_lines(axes, run).length;
		if (length >= most) {
			most = length;
			longest = run;
		}
	}
	return longest;
}

struct lines axes_lines(const struct axes *axes, struct axis_run run)
{
	struct lines lines = {1, 1, 1};
	for (unsigned i = 0; i < axes->count; i++)
		*(i < run.begin ? &lines.outer
		  : i < run.end ? &lines.length
				: &lines.inner) *= axes->at[i].length;
	return lines;
}

void axes_fold(struct axes *axes, struct axis_run run, const struct column *segments)
{
	if (segments->count) {
		uint8_t number = run.begin < run.end ? axes->at[run.begin].number : 0;
		axes->at[run.begin++] = (struct axis){number, false, segments->count - 1, 0};
	}
	memmove(&axes->at[run.begin], &axes->at[run.end],
		(axes->count - run.end) * sizeof(struct axis));
	axes->count = axes->count - run.end + run.begin;
}

bool axes_have_folded(const struct axes *axes)
{
	struct axis_run run = axes_longest_run(axes, false);
	return run.begin < run.end;
}

bool axes_are_in_c_order(const struct axes *axes)
{
	for (unsigned i = 1; i < axes->count; i++)
		if (axes->at[i - 1].number > axes->at[i].number)
			return false;
	return true;
}

void axes_order(const struct axes *axes, uint32_t ndim, uint8_t ret_order[MAX_DIMS])
{
	uint32_t listed = 0;
	for (unsigned i = 0; i < axes->count; i++) {
		ret_order[ndim - axes->count + i] = axes->at[i].number;
		listed |= 1U << axes->at[i].number;
	}
	for (uint32_t number = 0; number < ndim; number++)
		if (!(listed >> number & 1))
			*ret_order++ = number;
}

void axes_view(const struct axes *axes, enum dtype dtype, struct layout *ret_shape,
	       int64_t ret_strides[MAX_DIMS])
{
	*ret_shape = (struct layout){dtype, axes->count, .count = 1};
	for (unsigned i = axes->count; i-- > 0;) {
		unsigned place = 0;
		for (unsigned other = 0; other < axes->count; other++)
			place += axes->at[other].number < axes->at[i].number;
		ret_shape->shape[place] = axes->at[i].length;
		ret_strides[place] = (int64_t)(ret_shape->count * dtype_bytes(dtype));
		ret_shape->count *= axes->at[i].length;
	}
	ret_shape->bytes = ret_shape->count * dtype_bytes(dtype);
}
