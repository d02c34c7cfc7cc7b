/* The steps of nonzero: count each run of items, scan the counts, and then write the positions. */
#include "daemon/lower/family.h"

static void lower_nonzero(struct builder *builder)
{
	const struct layout *in = builder_layout(builder, ROLE_IN);
	bool coordinates = builder->spec->options.coordinates;
	uint64_t count = tally_count(in->count);
	char *tallies = builder_take(builder, count * sizeof(uint64_t));
	char *found = builder_take(builder, (count - 1) * (TALLY_ITEMS / 8));
	struct step step = {.kind = STEP_TALLY,
			    .in = builder->operands[ROLE_IN],
			    .out = tallies,
			    .nonzero = {in->dtype, coordinates ? in->ndim : 1, in->count, in->shape,
					(const uint64_t *)tallies, (uint32_t *)found}};
	builder_emit(builder, step);
	builder_emit_with_scratch(builder, (struct step){.kind = STEP_SCAN,
							 .in = tallies,
							 .out = tallies,
							 .scan = {DTYPE_UINT64, DTYPE_UINT64, count,
								  .exclusive = true}});
	builder_await_count(builder, tallies + (count - 1) * sizeof(uint64_t));

	step.kind = STEP_POSITIONS;
	step.out = builder->operands[ROLE_OUT];
	if (builder_layout(builder, ROLE_OUT)->count)
		builder_emit(builder, step);
}

/* The offsets of a segment are the only items at hand that are not all zero. */
static void warm_nonzero(struct warmer *warmer)
{
	for (enum dtype dtype = DTYPE_BOOL; dtype < DTYPE_COUNT; dtype++) {
		struct operand in = zero_items(dtype, FEW_ITEMS);
		in.offset = one_segment(warmer, 1).offset;
		WARM(warmer, .op = OP_NONZERO, .operands = {in});
	}
}

DEFINE_FAMILY(nonzero, );
