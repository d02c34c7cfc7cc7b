/* Filling ledgers and reading them. daemon/items/ledger.h explains what they hold. */
#include "daemon/lower/ledger.h"

#include "daemon/items/ledger.h"

/* A job can be stopped only between two steps. */
#define DEPOSIT_ITEMS ((uint64_t)1 << 28)

struct ledger ledger_for(enum term_kind kind, enum dtype dtype, uint64_t terms)
{
	bool is_wide = terms > UINT32_MAX;
	if (kind == TERM_LEAST || kind == TERM_GREATEST)
		is_wide = dtype_bytes(dtype) == 8;
	else if (kind == TERM_INTEGER || kind == TERM_REAL || kind >= TERM_FIRST_LEAST)
		is_wide = true;
	return (struct ledger){.kind = kind,
			       .dtype = dtype,
			       .bytes = is_wide ? 8 : 4,
			       .term_log2 = 64 - __builtin_clzll(terms | 1)};
}

static void emit_pass(struct builder *builder, struct deposit_step deposit, const void *values)
{
	uint64_t items = deposit.lines.outer * deposit.indices.count * deposit.lines.inner;
	for (deposit.first = 0; deposit.first < items; deposit.first += DEPOSIT_ITEMS) {
		deposit.count = min_u64(items - deposit.first, DEPOSIT_ITEMS);
		builder_begin_chunk(builder);
		builder_emit(builder, (struct step){.kind = STEP_DEPOSIT,
						    .in = values,
						    .out = deposit.ledger.words,
						    .deposit = deposit});
		if (builder_needs_only_sizes(builder))
			break;
	}
}

void emit_deposits(struct builder *builder, struct deposit_step *deposit, const void *values)
{
	uint64_t bytes = ledger_bytes(&deposit->ledger);
	deposit->ledger.words = builder_take(builder, bytes);
	emit_zero(builder, deposit->ledger.words, bytes);
	if (deposit->ledger.kind == TERM_REAL) {
		struct deposit_step scales = *deposit;
		scales.ledger.bytes = sizeof(uint32_t);
		scales.ledger.kind = TERM_SPAN;
		emit_pass(builder, scales, values);
		scales.ledger.kind = TERM_SCALE;
		emit_pass(builder, scales, values);
	}
	emit_pass(builder, *deposit, values);
}

void emit_settle(struct builder *builder, struct settle_step settle, const void *values, void *out)
{
	if (settle_count(&settle))
		builder_emit(builder, (struct step){.kind = STEP_SETTLE,
						    .in = values,
						    .out = out,
						    .settle = settle});
}

void emit_pick(struct builder *builder, struct pick_step pick, const void *in, void *out)
{
	if (pick.at.count)
		builder_emit(builder,
			     (struct step){.kind = STEP_PICK, .in = in, .out = out, .pick = pick});
}
