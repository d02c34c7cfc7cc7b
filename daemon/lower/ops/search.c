/* The step of searchsorted. */
#include "daemon/lower/family.h"

static void lower_search(struct builder *builder)
{
	struct search_step search = {builder_column(builder, ROLE_IN),
				     builder_column(builder, ROLE_VALUES),
				     builder->spec->options.side, sizeof(int64_t)};
	if (search.values.count)
		builder_emit(builder, (struct step){.kind = STEP_SEARCH,
						    .out = builder->operands[ROLE_OUT],
						    .search = search});
}

static void warm_search(struct warmer *warmer)
{
	struct operand few = zero_items(DTYPE_FLOAT32, FEW_ITEMS);
	WARM(warmer, .op = OP_SEARCHSORTED, .operands = {few, [ROLE_VALUES] = few});
}

DEFINE_FAMILY(search, );
