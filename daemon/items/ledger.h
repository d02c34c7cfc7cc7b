/* The terms that items add to a ledger, and the results that its cells stand for.
 *
 * Floats are summed as integers, which give the same bits in any order. A first pass finds each
 * cell's greatest exponent, its scale. A second adds each value as an integer of 128 bits, in a
 * unit so small that the cell could just hold all the terms if each were that large. So even for
 * 2^37 terms, all that is dropped from a cell is less than the last bit of its greatest double.
 *
 * Mostly the exponents of all values lie so close that one scale holds every value exactly. A
 * glance at the values shows that, and then the first pass is left out. */
#pragma once

#include <float.h>

#include "daemon/items/moves.h"

#define DOUBLE_FRACTION_BITS 52
#define DOUBLE_BIAS 1023
/* The scale of a cell that has an infinity or a NaN. Its high word then counts the terms that are
 * NaN or infinity, and its low word those that are NaN or minus infinity. */
#define NOT_FINITE 2047

ITEM_RULE bool term_is_summed(enum term_kind kind)
{
	return kind <= TERM_REAL;
}

ITEM_RULE bool ledger_is_real(const struct ledger *ledger)
{
	return ledger->kind >= TERM_REAL && ledger->kind <= TERM_SCALE;
}

/* The words of a ledger of real sums are their high halves. The low ones and the scales follow. */
ITEM_RULE unsigned ledger_cell_bytes(const struct ledger *ledger)
{
	return ledger_is_real(ledger) ? 2 * sizeof(uint64_t) + sizeof(uint32_t) : ledger->bytes;
}

ITEM_RULE uint64_t *ledger_lows(const struct ledger *ledger)
{
	return (uint64_t *)ledger->words + ledger->count;
}

ITEM_RULE uint32_t *ledger_scales(const struct ledger *ledger)
{
	return (uint32_t *)(ledger_lows(ledger) + ledger->count);
}

/* After the scales come the greatest of any value, and NOT_FINITE less the least of any but 0. */
ITEM_RULE uint32_t *ledger_span(const struct ledger *ledger)
{
	return ledger_scales(ledger) + ledger->count;
}

ITEM_RULE uint64_t ledger_bytes(const struct ledger *ledger)
{
	return (uint64_t)ledger->count * ledger_cell_bytes(ledger) + 2 * sizeof(uint32_t);
}

/* The bits of a bool or an integer are sign-extended, here and below. */
ITEM_RULE double term_value(uint64_t bits, enum dtype dtype)
{
	uint32_t narrow = (uint32_t)bits;
	float single;
	double real;
	memcpy(&single, &narrow, sizeof single);
	memcpy(&real, &bits, sizeof real);
	if (dtype == DTYPE_FLOAT32)
		return single;
	if (dtype == DTYPE_FLOAT64)
		return real;
	if (dtype_is_half(dtype))
		return half_value((uint16_t)bits, dtype);
	return dtype == DTYPE_UINT64 ? (double)bits : (double)(int64_t)bits;
}

/* Subnormal numbers have the least normal one's. */
ITEM_RULE unsigned scale_of(double real)
{
	unsigned exponent = bits_of_real(real) >> DOUBLE_FRACTION_BITS & NOT_FINITE;
	return exponent ? exponent : 1;
}

/* How far above the unit the last bit of a double lies, if its exponent is the cell's scale. */
ITEM_RULE int unit_shift(const struct ledger *ledger)
{
	return 127 - ledger->term_log2 - (DOUBLE_FRACTION_BITS + 1);
}

/* The scale that all cells share, or 0 if each needs its own. */
ITEM_RULE unsigned ledger_common_scale(const struct ledger *ledger)
{
	int greatest = (int)ledger_span(ledger)[0],
	    least = NOT_FINITE - (int)ledger_span(ledger)[1];
	/* As a double, a narrower float ends in zeros. */
	int zeros = dtype_bytes((enum dtype)ledger->dtype) <= sizeof(float) &&
				    dtype_is_float((enum dtype)ledger->dtype)
			    ? DBL_MANT_DIG - FLT_MANT_DIG
			    : 0;
	if (greatest == NOT_FINITE || greatest - least > unit_shift(ledger) + zeros)
		return 0;
	return greatest ? greatest : 1;
}

/* How many of a deposit's items show all its values. */
ITEM_RULE uint64_t span_items(const struct deposit_step *deposit)
{
	return deposit->period ? min_u64(deposit->period, deposit->count) : deposit->count;
}

ITEM_RULE void span_take(const struct deposit_step *deposit, double real, uint32_t span[2])
{
	if (real == 0 || (deposit->skips_nan && isnan(real)))
		return;
	uint32_t scale = scale_of(real);
	span[0] = scale > span[0] ? scale : span[0];
	span[1] = NOT_FINITE - scale > span[1] ? NOT_FINITE - scale : span[1];
}

ITEM_RULE unsigned ledger_scale(const struct ledger *ledger, uint64_t cell)
{
	unsigned common = ledger_common_scale(ledger);
	return common ? common : ledger_scales(ledger)[cell];
}

ITEM_RULE unsigned __int128 real_term(const struct ledger *ledger, double real, unsigned scale)
{
	if (scale == NOT_FINITE)
		return (unsigned __int128)!(real < INFINITY) << 64 | !(real > -INFINITY);
	const uint64_t leading = (uint64_t)1 << DOUBLE_FRACTION_BITS;
	uint64_t bits = bits_of_real(real), significand = bits & (leading - 1);
	if (bits >> DOUBLE_FRACTION_BITS & NOT_FINITE)
		significand |= leading;
	int shift = unit_shift(ledger) - (int)(scale - scale_of(real));
	unsigned __int128 magnitude = shift >= 0    ? (unsigned __int128)significand << shift
				      : shift > -64 ? significand >> -shift
						    : 0;
	return bits >> 63 ? -magnitude : magnitude;
}

ITEM_RULE double ledger_real(const struct ledger *ledger, uint64_t cell)
{
	uint64_t high = ((const uint64_t *)ledger->words)[cell], low = ledger_lows(ledger)[cell];
	int scale = (int)ledger_scale(ledger, cell);
	if (scale == NOT_FINITE)
		return high && low ? NAN : high ? INFINITY : -INFINITY;
	unsigned __int128 sum = (unsigned __int128)high << 64 | low;
	bool is_negative = high >> 63;
	if (is_negative)
		sum = -sum;
	/* The bits that are shifted out leave a trace in the last, so that this rounds only once.
	 */
	int dropped = 0;
	for (; sum >> 64; dropped += 8)
		sum = sum >> 8 | ((uint8_t)sum != 0);
	double magnitude =
		ldexp((double)(uint64_t)sum,
		      dropped + scale - DOUBLE_BIAS - DOUBLE_FRACTION_BITS - unit_shift(ledger));
	return is_negative ? -magnitude : magnitude;
}

ITEM_RULE struct key_rule ledger_rule(const struct ledger *ledger)
{
	bool seeks_least = ledger->kind == TERM_LEAST || ledger->kind == TERM_FIRST_LEAST;
	struct key_rule rule = key_rule_for((enum dtype)ledger->dtype, seeks_least);
	if (ledger->dtype == DTYPE_BOOL)
		rule.all_bits = 1;
	return rule;
}

ITEM_RULE bool bits_are_nan(uint64_t bits, const struct key_rule *rule)
{
	return rule->infinity && (bits & ~rule->sign_bit) > rule->infinity;
}

/* NaN is the greatest term, in either direction. Unlike a key, this keeps the sign of a zero. No
 * float's term is 0, and the integer whose term is 0 is the identity. */
ITEM_RULE uint64_t extreme_term(uint64_t bits, const struct key_rule *rule)
{
	if (bits_are_nan(bits, rule))
		return rule->all_bits;
	if (rule->infinity && bits & rule->sign_bit)
		bits = ~bits;
	else if (rule->infinity || rule->is_signed)
		bits ^= rule->sign_bit;
	return (rule->descending ? ~bits : bits) & rule->all_bits;
}

ITEM_RULE uint64_t extreme_bits(uint64_t term, const struct key_rule *rule)
{
	uint64_t bits = rule->descending ? term ^ rule->all_bits : term;
	if (!rule->infinity)
		return rule->is_signed ? bits ^ rule->sign_bit : bits;
	if (term == rule->all_bits)
		return rule->infinity | rule->infinity >> 1;
	if (term == 0)
		return rule->infinity | (rule->descending ? 0 : rule->sign_bit);
	return bits & rule->sign_bit ? bits ^ rule->sign_bit : ~bits;
}

ITEM_RULE uint64_t word_mask(const struct ledger *ledger)
{
	return ledger->bytes == 4 ? UINT32_MAX : UINT64_MAX;
}

ITEM_RULE bool bits_are_zero(uint64_t bits, const struct key_rule *rule)
{
	return (rule->infinity ? bits & ~rule->sign_bit : bits) == 0;
}

/* For every kind but TERM_REAL. */
ITEM_RULE uint64_t term_of(const struct ledger *ledger, const struct key_rule *rule, uint64_t bits,
			   uint64_t position)
{
	switch ((enum term_kind)ledger->kind) {
	case TERM_ONE:
		return 1;
	case TERM_INTEGER:
	case TERM_REAL:
		break;
	case TERM_SPAN:
	case TERM_SCALE:
		return scale_of(term_value(bits, (enum dtype)ledger->dtype));
	case TERM_LEAST:
	case TERM_GREATEST:
		return extreme_term(bits, rule);
	case TERM_FIRST:
		return ~position & word_mask(ledger);
	case TERM_LAST:
		return position + 1;
	case TERM_NONZERO:
	case TERM_ZERO:
		return bits_are_zero(bits, rule) == (ledger->kind == TERM_ZERO);
	case TERM_FIRST_LEAST:
	case TERM_FIRST_GREATEST:
		return extreme_term(bits_are_zero(bits, rule) ? 0 : bits, rule) << 32 |
		       (uint32_t)~position;
	}
	return bits;
}

/* The bin of item i, or `bins` if it is in none. The last bin has both its edges. */
ITEM_RULE uint64_t bin_of(const struct column *items, uint64_t i, const void *edge_items,
			  enum dtype edge_dtype, uint64_t bins)
{
	struct column edges = {edge_items, edge_dtype, bins + 1};
	if (item_is_less(items, i, &edges, 0) || item_is_less(&edges, bins, items, i))
		return bins;
	uint64_t bin = 0, past = bins;
	while (past - bin > 1) {
		uint64_t middle = bin + (past - bin) / 2;
		if (item_is_less(items, i, &edges, middle))
			past = middle;
		else
			bin = middle;
	}
	return bin;
}

/* A position among lines, by its three axes. */
struct line_spot {
	uint64_t outer, along, inner;
};

ITEM_RULE struct line_spot spot_of(uint64_t position, uint64_t length, uint64_t inner)
{
	struct line_spot spot = {0, position, 0};
	if (inner > 1) {
		spot.along = position / inner;
		spot.inner = position - spot.along * inner;
	}
	if (spot.along >= length) {
		spot.outer = spot.along / length;
		spot.along -= spot.outer * length;
	}
	return spot;
}

ITEM_RULE uint64_t spot_position(struct line_spot spot, uint64_t length, uint64_t inner)
{
	return (spot.outer * length + spot.along) * inner + spot.inner;
}

/* Item i's cell, which may lie past the ledger's last, and the position of its index. */
ITEM_RULE uint64_t deposit_cell(const struct deposit_step *deposit, uint64_t i,
				uint64_t *ret_position)
{
	const struct column *indices = &deposit->indices;
	uint64_t length = deposit->lines.length, inner = deposit->lines.inner;
	struct line_spot spot = spot_of(i, indices->count, inner);
	*ret_position = spot.along;
	spot.along = deposit->edges ? bin_of(indices, spot.along, deposit->edges,
					     (enum dtype)deposit->edge_dtype, length)
				    : index_resolve(column_load(indices, spot.along),
						    dtype_is_signed(indices->dtype), length,
						    (enum gather_mode)deposit->mode);
	return spot.along < length ? spot_position(spot, length, inner) - deposit->ledger.first
				   : UINT64_MAX;
}

ITEM_RULE uint64_t deposit_value_bits(const struct deposit_step *deposit, const void *values,
				      uint64_t i)
{
	uint64_t own = deposit->period ? i & (deposit->period - 1U) : i;
	return values ? integer_load(values, (enum dtype)deposit->ledger.dtype, own) : 0;
}

ITEM_RULE uint64_t settle_count(const struct settle_step *settle)
{
	const struct lines *lines = &settle->lines;
	if (settle->gathers)
		return settle->places.count * lines->inner;
	return settle->ledger.count *
	       (settle->ledger.kind == TERM_LAST ? lines->outer * lines->inner : 1);
}

/* Turns a place of the ledger into the output's. Returns false if it stands for none. */
ITEM_RULE bool settle_place(const struct settle_step *settle, uint64_t *place)
{
	if (!settle->places.count)
		return true;
	uint64_t own = *place;
	*place = column_load(&settle->places, own);
	return own == 0 || column_load(&settle->places, own - 1) != *place;
}

ITEM_RULE void last_value_settle(const struct settle_step *settle, const void *in, void *out,
				 uint64_t i)
{
	const struct ledger *ledger = &settle->ledger;
	const struct lines *lines = &settle->lines;
	unsigned item_bytes = dtype_bytes((enum dtype)settle->out_dtype);
	struct line_spot spot = spot_of(i, ledger->count, lines->inner), from = spot;
	uint64_t term = bits_load(ledger->words, ledger->bytes, spot.along);
	spot.along += ledger->first;
	if ((!term && settle->merges) || !settle_place(settle, &spot.along))
		return;
	from.along = term - 1;
	uint64_t to = spot_position(spot, lines->length, lines->inner);
	const struct wide_item zero = {{0, 0}};
	if (term)
		item_copy(out, to, in,
			  settle->period ? 0
					 : spot_position(from, settle->index_count, lines->inner),
			  item_bytes);
	else if (item_bytes == sizeof zero)
		((struct wide_item *)out)[to] = zero;
	else
		bits_store(out, item_bytes, to, 0);
}

ITEM_RULE void real_settle(const struct settle_step *settle, uint64_t cell, uint64_t place,
			   void *out, uint64_t to)
{
	enum dtype dtype = (enum dtype)settle->out_dtype;
	struct number sum = {ledger_real(&settle->ledger, cell), 0};
	if (settle->merges && sum.real == 0)
		return;
	if (settle->divisors)
		sum.real /= (double)bits_load(settle->divisors,
					      settle->ledger.term_log2 > 32 ? 8 : 4, place);
	if (settle->merges)
		sum.real += number_load(out, dtype, to).real;
	number_store(out, dtype, to, sum);
}

ITEM_RULE void word_settle(const struct settle_step *settle, uint64_t cell, const void *in,
			   void *out, uint64_t to)
{
	const struct ledger *ledger = &settle->ledger;
	enum dtype dtype = (enum dtype)settle->out_dtype;
	uint64_t word = ledger->words ? bits_load(ledger->words, ledger->bytes, cell) : 0;
	if (settle->merges && !word)
		return;
	uint64_t held = settle->merges ? integer_load(out, dtype, to) : 0;
	if (term_is_summed((enum term_kind)ledger->kind)) {
		word = held + word * (in ? integer_load(in, (enum dtype)ledger->dtype, 0) : 1);
	} else if (ledger->kind == TERM_LEAST || ledger->kind == TERM_GREATEST) {
		struct key_rule rule = ledger_rule(ledger);
		if (settle->merges && extreme_term(held, &rule) >= word)
			return;
		/* A group has no term only if all its values were NaN, and skipped. */
		bool is_nan = settle->gathers && rule.infinity && !word;
		word = extreme_bits(is_nan ? rule.all_bits : word, &rule);
	} else if (ledger->kind == TERM_FIRST) {
		word = ~word & word_mask(ledger);
	} else if (ledger->kind == TERM_ZERO) {
		word = !word;
	} else if (ledger->kind >= TERM_FIRST_LEAST) {
		word = word ? (uint32_t)~word : UINT64_MAX;
	}
	bits_store(out, dtype_bytes(dtype), to, word);
}

ITEM_RULE void settle_item(const struct settle_step *settle, const void *in, void *out, uint64_t i)
{
	const struct lines *lines = &settle->lines;
	if (settle->ledger.kind == TERM_LAST) {
		last_value_settle(settle, in, out, i);
		return;
	}
	uint64_t cell = i, to = settle->ledger.first + i, place = 0;
	if (settle->places.count) {
		struct line_spot spot = spot_of(to, settle->places.count, lines->inner);
		if (settle->gathers) {
			place = column_load(&settle->places, spot.along);
			cell = place * lines->inner + spot.inner;
		} else if (settle_place(settle, &spot.along)) {
			to = spot_position(spot, lines->length, lines->inner);
		} else {
			return;
		}
	}
	if (settle->ledger.kind == TERM_REAL)
		real_settle(settle, cell, place, out, to);
	else
		word_settle(settle, cell, in, out, to);
}
