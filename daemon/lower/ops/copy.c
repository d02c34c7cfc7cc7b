/* The step of a copy. Bringing its operands to the device and back often does all of the work. */
#include "daemon/lower/family.h"

static void lower_copy(struct builder *builder)
{
	const struct operand *in = job_operand(builder->spec, ROLE_IN),
			     *out = job_operand(builder->spec, ROLE_OUT);
	char *from = builder->operands[ROLE_IN], *to = builder->operands[ROLE_OUT];
	if (builder->keeps_strides && job_is_strided(builder->spec))
		emit_strided(builder, from, to, operand_strided_copy(in, out), out->layout.count);
	else
		emit_copy(builder, from, to, out->layout.bytes);
}

static bool copy_runs_in_place(const struct builder *builder)
{
	(void)builder;
	return true;
}

/* A transpose whose rows are whole words has a kernel of its own. */
static void strided_warm(struct warmer *warmer, enum dtype dtype, uint64_t side)
{
	int64_t item = dtype_bytes(dtype), row = item * (int64_t)side;
	const int64_t strides[][2] = {{item, row}, {item, 0}};
	for (size_t i = 0; i < COUNT_OF(strides); i++) {
		struct operand in = zero_rows(dtype, side, side);
		struct error cannot_happen;
		operand_set_strides(&in, strides[i], false, &cannot_happen);
		WARM(warmer, .op = OP_COPY, .operands = {in});
	}
}

static void warm_copy(struct warmer *warmer)
{
	WARM(warmer, .op = OP_COPY, .operands = {zero_rows(DTYPE_UINT8, 1, FEW_ITEMS)});
	for (enum dtype dtype = DTYPE_BOOL; dtype < DTYPE_COUNT; dtype++) {
		strided_warm(warmer, dtype, FEW_ITEMS);
		strided_warm(warmer, dtype, FEW_ITEMS + 1);
	}
}

DEFINE_FAMILY(copy, .runs_in_place = copy_runs_in_place);
