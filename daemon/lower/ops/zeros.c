/* The step of an array of zeros. */
#include "daemon/lower/family.h"

static void lower_zeros(struct builder *builder)
{
	emit_zero(builder, builder->operands[ROLE_OUT], builder_layout(builder, ROLE_OUT)->bytes);
}

static void warm_zeros(struct warmer *warmer)
{
	WARM(warmer, .op = OP_ZEROS, .operands[ROLE_OUT] = zero_rows(DTYPE_UINT8, 1, FEW_ITEMS));
}

DEFINE_FAMILY(zeros, );
