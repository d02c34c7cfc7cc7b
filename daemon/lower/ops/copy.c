/* The step of a copy. Bringing its operands to the device and back often does all of the work. */
#include "daemon/lower/family.h"

static void lower_copy(struct builder *builder)
{
	const struct operand *in = job_operand(builder->spec, ROLE_IN),
			     *out = job_operand(builder->spec, ROLE_OUT);
	char *from = builder->operands[ROLE_IN], *to = builder->operands[ROLE_OUT];
	if (builder->unpacked_roles)
		emit_strided(builder, from, to, operand_strided_copy(in, out), out->layout.count);
	else
		emit_copy(builder, from, to, out->layout.bytes);
}

static bool copy_runs_in_place(const struct builder *builder)
{
	(void)builder;
	return true;
}

static role_set copy_unpacked_roles(const struct job *job)
{
	const struct operand *in = job_operand(&job->spec, ROLE_IN),
			     *out = job_operand(&job->spec, ROLE_OUT);
	bool is_direct = job_is_strided(&job->spec) && operand_is_resident(in) &&
			 operand_is_resident(out) && layout_same_shape(&in->layout, &out->layout) &&
			 !output_is_an_input(job, ROLE_OUT);
	return is_direct ? IN_OUT : 0;
}

/* Copies a view of up to three axes, whose strides are given in items. */
static void view_warm(struct warmer *warmer, struct operand in, const int64_t *steps)
{
	int64_t strides[3] = {0};
	for (unsigned axis = 0; axis < in.layout.ndim; axis++)
		strides[axis] = steps[axis] * dtype_bytes(in.layout.dtype);
	struct error cannot_happen;
	operand_set_strides(&in, strides, false, &cannot_happen);
	WARM(warmer, .op = OP_COPY, .operands = {in});
}

/* A transpose whose rows are whole words has a kernel of its own. */
static void strided_warm(struct warmer *warmer, enum dtype dtype, uint64_t side)
{
	view_warm(warmer, zero_rows(dtype, side, side), (int64_t[]){1, (int64_t)side});
	view_warm(warmer, zero_rows(dtype, side, side), (int64_t[]){1, 0});
}

/* Repeats one small transpose, which no other kernel suits and which is quick to upload. */
static void large_warm(struct warmer *warmer, uint64_t bytes)
{
	const uint64_t rows = 2, columns = 8;
	const enum dtype each_size[] = {DTYPE_INT8, DTYPE_INT16, DTYPE_INT32, DTYPE_INT64,
					DTYPE_COMPLEX128};
	for (size_t i = 0; i < COUNT_OF(each_size); i++) {
		uint64_t copies = bytes / dtype_bytes(each_size[i]) / (rows * columns);
		struct operand in = zero_rows(each_size[i], copies, rows * columns);
		in.layout.ndim = 3;
		in.layout.shape[1] = rows;
		in.layout.shape[2] = columns;
		view_warm(warmer, in, (int64_t[]){0, 1, (int64_t)rows});
	}
}

static void warm_copy(struct warmer *warmer)
{
	WARM(warmer, .op = OP_COPY, .operands = {zero_rows(DTYPE_UINT8, 1, FEW_ITEMS)});
	for (enum dtype dtype = DTYPE_BOOL; dtype < DTYPE_COUNT; dtype++) {
		strided_warm(warmer, dtype, FEW_ITEMS);
		strided_warm(warmer, dtype, FEW_ITEMS + 1);
	}
	if (warmer->backend->large_copy_bytes)
		large_warm(warmer, warmer->backend->large_copy_bytes);
}

DEFINE_FAMILY(copy, .runs_in_place = copy_runs_in_place, .unpacked_roles = copy_unpacked_roles);
