/* The steps that scatter, histogram and group share. */
#pragma once

#include "daemon/lower/builder.h"

/* A ledger with no cells yet, for this many terms of values of this dtype. */
struct ledger ledger_for(enum term_kind kind, enum dtype dtype, uint64_t terms);

/* Takes memory for the deposit's ledger, which has its count, and adds the terms of all items. */
void emit_deposits(struct builder *builder, struct deposit_step *deposit, const void *values);

void emit_settle(struct builder *builder, struct settle_step settle, const void *values, void *out);

/* Does nothing if there are no positions. */
void emit_pick(struct builder *builder, struct pick_step pick, const void *in, void *out);

/* The narrowest dtype for sorting or storing numbers of up to this. */
static inline enum dtype position_dtype_for(uint64_t most)
{
	return most <= UINT32_MAX ? DTYPE_UINT32 : DTYPE_UINT64;
}

static inline struct column column_take(struct builder *builder, enum dtype dtype, uint64_t count)
{
	return (struct column){builder_take(builder, count * dtype_bytes(dtype)), dtype, count};
}
