/* The arithmetic of any scan. A backend supplies only the order in which it is associated. */
#pragma once

#include "daemon/items/functions_casts.h"

/* An item, cast to `to` as NumPy's astype would. */
ITEM_RULE struct value value_load(const void *items, enum dtype dtype, uint64_t i, enum dtype to,
				  enum value_kind kind)
{
	struct value value = {0, {0, 0}};
	if (kind != VALUE_INTEGER) {
		value.number = number_load(items, dtype, i);
		if (dtype_is_single(to)) {
			value.number.real = (float)value.number.real;
			value.number.imaginary = (float)value.number.imaginary;
		}
	} else if (dtype_is_float(dtype)) {
		double real = number_load(items, dtype, i).real;
		value.integer = integer_cast(
			to == DTYPE_BOOL ? real != 0 : integer_of_real(real, dtype_is_signed(to)),
			to);
	} else {
		value.integer = integer_cast(integer_load(items, dtype, i), to);
	}
	return value;
}

ITEM_RULE struct value value_identity(enum scan_op op, enum dtype dtype)
{
	// NOLINTNEXTLINE(*EnumCastOutOfRange): the analyzer cannot see through the set of dtypes
	struct key_rule rule = key_rule_for(dtype_is_integer(dtype) ? dtype : DTYPE_UINT8, false);
	uint64_t least = rule.is_signed ? rule.sign_bit : 0;
	struct value value = {0, {0, 0}};
	if (op == SCAN_PROD) {
		value.integer = 1;
		value.number.real = 1;
	} else if (op == SCAN_MIN || op == SCAN_MAX) {
		value.integer = integer_cast(op == SCAN_MIN ? ~least : least, dtype);
		value.number.real = value.number.imaginary = op == SCAN_MIN ? INFINITY : -INFINITY;
	} else if (op == SCAN_AND) {
		value.integer = integer_cast(UINT64_MAX, dtype);
	}
	return value;
}

ITEM_RULE uint64_t integer_combine(enum scan_op op, enum dtype dtype, uint64_t a, uint64_t b)
{
	bool less = dtype_is_signed(dtype) ? (int64_t)a < (int64_t)b : a < b;
	switch (op) {
	case SCAN_SUM:
		return dtype == DTYPE_BOOL ? a | b : a + b;
	case SCAN_PROD:
		return a * b;
	case SCAN_MIN:
		return less ? a : b;
	case SCAN_MAX:
		return less ? b : a;
	case SCAN_AND:
		return a & b;
	case SCAN_OR:
		return a | b;
	default:
		return a ^ b;
	}
}

/* The first NaN wins. Complex numbers order by their real parts, then their imaginary ones. */
ITEM_RULE struct number number_extreme(bool least, bool is_complex, struct number a,
				       struct number b)
{
	if (isnan(a.real) || (is_complex && isnan(a.imaginary)))
		return a;
	if (isnan(b.real) || (is_complex && isnan(b.imaginary)))
		return b;
	bool less =
		a.real < b.real || (is_complex && a.real == b.real && a.imaginary < b.imaginary);
	return less == least ? a : b;
}

ITEM_RULE struct value value_combine(enum scan_op op, enum dtype dtype, enum value_kind kind,
				     struct value a, struct value b)
{
	struct number x = a.number, y = b.number;
	if (kind == VALUE_INTEGER) {
		a.integer = integer_combine(op, dtype, a.integer, b.integer);
	} else if (op == SCAN_SUM) {
		a.number.real = x.real + y.real;
		a.number.imaginary = x.imaginary + y.imaginary;
	} else if (op != SCAN_PROD) {
		a.number = number_extreme(op == SCAN_MIN, kind == VALUE_COMPLEX, x, y);
	} else if (kind == VALUE_REAL) {
		a.number.real = x.real * y.real;
	} else {
		a.number.real =
			rounded_product(x.real, y.real) - rounded_product(x.imaginary, y.imaginary);
		a.number.imaginary =
			rounded_product(x.real, y.imaginary) + rounded_product(x.imaginary, y.real);
	}
	return a;
}

ITEM_RULE uint64_t fold_out_length(const struct fold_step *fold)
{
	return fold->lines.length + fold->include_initial;
}

ITEM_RULE uint64_t fold_count(const struct fold_step *fold)
{
	return fold->lines.outer * fold->lines.inner * fold_out_length(fold);
}

/* Whether each result leaves out the item in its own place. */
ITEM_RULE bool fold_is_shifted(const struct fold_step *fold)
{
	return fold->exclusive || fold->include_initial;
}

ITEM_RULE bool fold_carry_holds_first_item(const struct fold_step *fold)
{
	return fold->carry && !fold_is_shifted(fold);
}

/* Term `j` of the one inclusive scan, begun anew at each head, that gives all the results. An
 * exclusive scan is an inclusive one of the items before. */
ITEM_RULE struct value fold_term(const struct fold_step *fold, const void *in, enum value_kind kind,
				 uint64_t j, bool *ret_head)
{
	uint64_t length = fold->lines.length, out_length = fold_out_length(fold);
	uint64_t line = j < out_length ? 0 : j / out_length, k = j - line * out_length;
	bool shifted = fold_is_shifted(fold);
	*ret_head = k == 0 || (fold->heads && fold->heads[fold->reverse ? length - k : k]);

	if (k == 0 && fold->carry)
		return value_load(fold->carry, fold->out_dtype, line, fold->out_dtype, kind);
	struct value initial = {0, {0, 0}};
	if (*ret_head && fold->initial.items)
		initial = value_load(fold->initial.items, fold->initial.dtype, 0, fold->out_dtype,
				     kind);
	if (*ret_head && shifted)
		return fold->initial.items ? initial : value_identity(fold->op, fold->out_dtype);

	k -= shifted;
	uint64_t position = line_position(&fold->lines, line, fold->reverse ? length - 1 - k : k);
	struct value item = value_load(in, fold->in_dtype, position, fold->out_dtype, kind);
	return *ret_head && fold->initial.items
		       ? value_combine(fold->op, fold->out_dtype, kind, initial, item)
		       : item;
}

ITEM_RULE void fold_store(const struct fold_step *fold, void *out, enum value_kind kind, uint64_t j,
			  struct value value)
{
	struct lines lines = fold->lines;
	lines.length = fold_out_length(fold);
	uint64_t line = j < lines.length ? 0 : j / lines.length, k = j - line * lines.length;
	uint64_t position = line_position(&lines, line, fold->reverse ? lines.length - 1 - k : k);
	if (fold->total && k == lines.length - 1) {
		out = fold->total;
		position = 0;
	}
	if (kind == VALUE_INTEGER)
		bits_store(out, dtype_bytes(fold->out_dtype), position, value.integer);
	else
		number_store(out, fold->out_dtype, position, value.number);
}
