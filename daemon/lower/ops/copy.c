/* The step of a copy. Bringing its operands to the device and back often does all of the work. */
#include "daemon/lower/family.h"

static void lower_copy(struct builder *builder)
{
	emit_copy(builder, builder->operands[ROLE_IN], builder->operands[ROLE_OUT],
		  builder_layout(builder, ROLE_OUT)->bytes);
}

static bool copy_runs_in_place(const struct builder *builder)
{
	(void)builder;
	return true;
}

static void warm_copy(struct warmer *warmer)
{
	WARM(warmer, .op = OP_COPY, .operands = {zero_rows(DTYPE_UINT8, 1, FEW_ITEMS)});
}

DEFINE_FAMILY(copy, .runs_in_place = copy_runs_in_place);
