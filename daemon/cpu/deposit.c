/* Adding terms to a ledger. */
#include "daemon/cpu/cpu.h"
#include "daemon/items/ledger.h"

static void term_add(const struct ledger *ledger, const struct key_rule *rule, uint64_t cell,
		     uint64_t bits, uint64_t position)
{
	if (ledger->kind == TERM_REAL) {
		uint64_t *high = (uint64_t *)ledger->words + cell,
			 *low = ledger_lows(ledger) + cell;
		unsigned __int128 sum = (unsigned __int128)*high << 64 | *low;
		sum += real_term(ledger, term_value(bits, ledger->dtype),
				 ledger_scale(ledger, cell));
		*high = sum >> 64;
		*low = sum;
		return;
	}
	void *words = ledger->kind == TERM_SCALE ? ledger_scales(ledger) : ledger->words;
	uint64_t word = bits_load(words, ledger->bytes, cell);
	uint64_t term = term_of(ledger, rule, bits, position);
	bits_store(words, ledger->bytes, cell,
		   term_is_summed(ledger->kind) ? word + term : max_u64(word, term));
}

static uint64_t value_bits_load(const struct step *step, uint64_t i)
{
	const struct deposit_step *deposit = &step->deposit;
	uint64_t value = deposit->period ? i % deposit->period : i;
	return step->in ? integer_load(step->in, deposit->ledger.dtype, value) : 0;
}

static void span_widen(const struct step *step, const atomic_bool *is_dropped)
{
	const struct deposit_step *deposit = &step->deposit;
	uint32_t *span = ledger_span(&deposit->ledger);
	for (uint64_t i = 0; i < span_items(deposit) && !*is_dropped; i++)
		span_take(deposit,
			  term_value(value_bits_load(step, deposit->first + i),
				     deposit->ledger.dtype),
			  span);
}

void cpu_deposit(const struct step *step, const atomic_bool *is_dropped)
{
	const struct deposit_step *deposit = &step->deposit;
	const struct ledger *ledger = &deposit->ledger;
	const struct column *indices = &deposit->indices;
	if (ledger->kind == TERM_SPAN)
		span_widen(step, is_dropped);
	if (ledger->kind == TERM_SPAN ||
	    (ledger->kind == TERM_SCALE && ledger_common_scale(ledger)))
		return;
	struct lines lines = deposit->lines;
	struct key_rule rule = ledger_rule(ledger);
	for (uint64_t i = deposit->first; i < deposit->first + deposit->count && !*is_dropped;
	     i++) {
		struct line_spot spot = spot_of(i, indices->count, lines.inner);
		uint64_t position = spot.along;
		spot.along = deposit->edges ? bin_of(indices, position, deposit->edges,
						     deposit->edge_dtype, lines.length)
					    : index_resolve(column_load(indices, position),
							    dtype_is_signed(indices->dtype),
							    lines.length, deposit->mode);
		uint64_t cell = spot_position(spot, lines.length, lines.inner) - ledger->first;
		if (spot.along >= lines.length || cell >= ledger->count)
			continue;
		uint64_t bits = value_bits_load(step, i);
		if (!deposit->skips_nan || !bits_are_nan(bits, &rule))
			term_add(ledger, &rule, cell, bits, position);
	}
}
