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

static void span_widen(const struct step *step, const atomic_bool *is_dropped)
{
	const struct deposit_step *deposit = &step->deposit;
	uint32_t *span = ledger_span(&deposit->ledger);
	for (uint64_t i = 0; i < span_items(deposit) && !*is_dropped; i++)
		span_take(deposit,
			  term_value(deposit_value_bits(deposit, step->in, deposit->first + i),
				     deposit->ledger.dtype),
			  span);
}

void cpu_deposit(const struct step *step, const atomic_bool *is_dropped)
{
	const struct deposit_step *deposit = &step->deposit;
	const struct ledger *ledger = &deposit->ledger;
	if (ledger->kind == TERM_SPAN)
		span_widen(step, is_dropped);
	if (ledger->kind == TERM_SPAN ||
	    (ledger->kind == TERM_SCALE && ledger_common_scale(ledger)))
		return;
	struct key_rule rule = ledger_rule(ledger);
	for (uint64_t i = deposit->first; i < deposit->first + deposit->count && !*is_dropped;
	     i++) {
		uint64_t position, cell = deposit_cell(deposit, i, &position);
		if (cell >= ledger->count)
			continue;
		uint64_t bits = deposit_value_bits(deposit, step->in, i);
		if (!deposit->skips_nan || !bits_are_nan(bits, &rule))
			term_add(ledger, &rule, cell, bits, position);
	}
}
