/* Slabs. */
#include "proto/job/slabs.h"

#include "proto/job/geometry.h"

static uint32_t leading_axes(const struct job_spec *spec)
{
	const struct layout *in = job_layout(spec, ROLE_IN);
	if (in->count == 0 || in->ndim < 2)
		return 0;
	if (op_has_option(spec->op, OPTION_AXES)) {
		struct fft_pass passes[MAX_FFT_AXES];
		uint32_t first = in->ndim;
		for (unsigned i = job_fft_passes(spec, passes); i-- > 0;)
			first = min_u64(first, passes[i].axis);
		return first;
	}
	if (operations[spec->op].split < SPLIT_ROWS || operations[spec->op].split == SPLIT_LOOKUPS)
		return 0;
	if (spec->options.axis.count)
		return axis_position(spec->options.axis.items[0], in->ndim);
	return op_has_trait(spec->op, FLATTENS) ? 0 : in->ndim - 1;
}

uint64_t job_slab_count(const struct job_spec *spec)
{
	uint64_t count = 1;
	for (uint32_t axis = leading_axes(spec); axis-- > 0;)
		count *= job_layout(spec, ROLE_IN)->shape[axis];
	return count;
}

bool job_slabs_share_out(const struct job_spec *spec, enum role role)
{
	return job_has(spec, role) && role != ROLE_INITIAL;
}

static void operand_narrow(struct operand *operand, uint64_t first, uint64_t count)
{
	unsigned item_bytes = dtype_bytes(operand->layout.dtype);
	if (operand->data)
		operand->data = (const char *)operand->data + first * item_bytes;
	else
		operand->offset += first * item_bytes;
	operand->is_whole = false;
	operand->layout.count = count;
	operand->layout.bytes = count * item_bytes;
}

void job_take_slabs(struct job_spec *spec, uint64_t first, uint64_t count)
{
	uint64_t slabs = job_slab_count(spec);
	uint32_t axes = leading_axes(spec);
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		if (!job_slabs_share_out(spec, role))
			continue;
		struct operand *operand = job_operand(spec, role);
		uint64_t items = operand->layout.count / slabs;
		if (role_is_output(role)) {
			operand_take_items(operand, first * items, count * items);
			continue;
		}
		/* The axes stay, so that the job's options still name the right ones. */
		operand_narrow(operand, first * items, count * items);
		for (uint32_t axis = 0; axis < axes; axis++)
			operand->layout.shape[axis] = axis ? 1 : count;
	}
}
