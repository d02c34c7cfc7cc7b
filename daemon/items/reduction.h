/* The arithmetic of the reductions. A partial is the state of one after some of its items: it
 * begins empty, takes items, merges with others, and at last gives the result.
 *
 * Sums keep more precision than their results have, so their error is below that of pairwise sums
 * in whatever order a backend adds and merges. Only the last bits depend on that order. Where a
 * reducer's `kind` and `is_complex` are constants, each function compiles down to its one case. */
#pragma once

#include "daemon/items/fold.h"

struct partial {
	union {
		uint64_t integer; /* for a real extreme its key, which is greatest for the best */
		double real;      /* for moments an item, to which the mean is relative */
	};
	union {
		uint64_t count;
		uint64_t position; /* of an extreme, or NO_POSITION */
	};
	double real_rest; /* what the sum or the mean has beyond `real` */
	double squares;   /* the sum of squared distances from the mean */
	double imaginary, imaginary_rest;
};

#define NO_POSITION UINT64_MAX
#define MAX_PARTIAL_WORDS 6
#define KEY_SIGN_BIT ((uint64_t)1 << 63)

ITEM_RULE bool reduction_seeks_least(enum reduction reduction)
{
	return reduction == REDUCE_MIN || reduction == REDUCE_ARGMIN;
}

/* Whether it asks of each item only whether it is zero. */
ITEM_RULE bool reduction_tests_items(enum reduction reduction)
{
	return reduction == REDUCE_ANY || reduction == REDUCE_ALL || reduction == REDUCE_COUNT;
}

ITEM_RULE enum partial_kind partial_kind_of(enum reduction reduction, enum dtype out_dtype)
{
	bool is_exact = value_kind_of(out_dtype) == VALUE_INTEGER;
	if (reduction_picks_item(reduction))
		return PARTIAL_EXTREME;
	if (reduction == REDUCE_VAR || reduction == REDUCE_STD)
		return PARTIAL_MOMENTS;
	if (reduction == REDUCE_PROD)
		return is_exact ? PARTIAL_INTEGER_PRODUCT : PARTIAL_PRODUCT;
	if (is_exact)
		return PARTIAL_INTEGER_SUM;
	return real_dtype_of(out_dtype) == DTYPE_FLOAT64 ? PARTIAL_LONG_SUM : PARTIAL_SHORT_SUM;
}

/* The dtypes are those of the items and of the result, which the job's rules have checked. */
ITEM_RULE struct reducer reducer_for(const struct job_options *options, enum dtype in_dtype,
				     enum dtype out_dtype)
{
	enum reduction reduction = (enum reduction)options->reduction;
	if (out_dtype == DTYPE_BOOL && (reduction == REDUCE_SUM || reduction == REDUCE_PROD))
		reduction = reduction == REDUCE_SUM ? REDUCE_ANY : REDUCE_ALL;
	struct reducer reducer = {reduction,
				  partial_kind_of(reduction, out_dtype),
				  in_dtype,
				  out_dtype,
				  options->skip_nan && value_kind_of(in_dtype) != VALUE_INTEGER,
				  (dtype_is_complex(in_dtype) || dtype_is_complex(out_dtype)) &&
					  !reduction_tests_items(reduction),
				  options->correction};
	return reducer;
}

/* How many of a partial's first 8-byte words matter. Only those are stored. */
ITEM_RULE unsigned partial_words(const struct reducer *reducer)
{
	if (reducer->is_complex)
		return MAX_PARTIAL_WORDS;
	switch (reducer->kind) {
	case PARTIAL_INTEGER_SUM:
	case PARTIAL_INTEGER_PRODUCT:
	case PARTIAL_PRODUCT:
		return 1;
	case PARTIAL_SHORT_SUM:
	case PARTIAL_EXTREME:
		return 2;
	case PARTIAL_LONG_SUM:
		return 3;
	case PARTIAL_MOMENTS:
		break;
	}
	return 4;
}

ITEM_RULE unsigned partial_bytes(const struct reducer *reducer)
{
	return partial_words(reducer) * (unsigned)sizeof(uint64_t);
}

/* These two go by name and not by a loop, which would keep a kernel's partial out of registers. */
ITEM_RULE struct partial partial_load(const struct reducer *reducer, const void *stored, uint64_t i)
{
	unsigned count = partial_words(reducer);
	const uint64_t *words = (const uint64_t *)stored + i * count;
	struct partial partial = {{words[0]},
				  {count > 1 ? words[1] : 0},
				  real_of_bits(count > 2 ? words[2] : 0),
				  real_of_bits(count > 3 ? words[3] : 0),
				  real_of_bits(count > 4 ? words[4] : 0),
				  real_of_bits(count > 4 ? words[5] : 0)};
	return partial;
}

ITEM_RULE void partial_store(const struct reducer *reducer, void *stored, uint64_t i,
			     struct partial partial)
{
	unsigned count = partial_words(reducer);
	uint64_t *words = (uint64_t *)stored + i * count;
	words[0] = partial.integer;
	if (count > 1)
		words[1] = partial.count;
	if (count > 2)
		words[2] = bits_of_real(partial.real_rest);
	if (count > 3)
		words[3] = bits_of_real(partial.squares);
	if (count > 4) {
		words[4] = bits_of_real(partial.imaginary);
		words[5] = bits_of_real(partial.imaginary_rest);
	}
}

ITEM_RULE struct partial partial_begin(const struct reducer *reducer)
{
	struct partial partial = {{0}, {0}, 0, 0, 0, 0};
	if (reducer->kind == PARTIAL_INTEGER_PRODUCT)
		partial.integer = 1;
	if (reducer->kind == PARTIAL_PRODUCT)
		partial.real = 1;
	if (reducer->kind == PARTIAL_EXTREME)
		partial.position = NO_POSITION;
	return partial;
}

/* ---- Merging ---- */

/* Knuth's exact addition. Once the sum is not finite, the rest means nothing. */
ITEM_RULE void long_sum_add(double *sum, double *rest, double term)
{
	double rounded = *sum + term, taken = rounded - *sum;
	*rest += (*sum - (rounded - taken)) + (term - taken);
	*sum = rounded;
}

/* A complex product counts its factors, since multiplying an infinity by 1 + 0i would give NaN. */
ITEM_RULE struct partial complex_products_merge(struct partial a, struct partial b)
{
	if (!a.count || !b.count)
		return a.count ? a : b;
	double real = rounded_product(a.real, b.real) - rounded_product(a.imaginary, b.imaginary);
	a.imaginary = rounded_product(a.real, b.imaginary) + rounded_product(a.imaginary, b.real);
	a.real = real;
	return a;
}

/* Chan's formula. The two items cancel exactly where they are close, so a mean that is far from
 * zero costs no precision. */
ITEM_RULE struct partial moments_merge(bool is_complex, struct partial a, struct partial b)
{
	if (!a.count || !b.count)
		return a.count ? a : b;
	double share = (double)b.count / (double)(a.count + b.count);
	double gap = (b.real - a.real) + (b.real_rest - a.real_rest);
	double squared_gap = rounded_product(gap, gap);
	a.real_rest = fma(gap, share, a.real_rest);
	if (is_complex) {
		gap = (b.imaginary - a.imaginary) + (b.imaginary_rest - a.imaginary_rest);
		squared_gap = fma(gap, gap, squared_gap);
		a.imaginary_rest = fma(gap, share, a.imaginary_rest);
	}
	a.squares = fma(squared_gap, share * (double)a.count, a.squares + b.squares);
	a.count += b.count;
	return a;
}

/* A NaN beats every number, and of two that tie the earlier wins. */
ITEM_RULE bool extreme_beats(const struct reducer *reducer, struct partial a, struct partial b)
{
	bool is_earlier = a.position < b.position;
	if (!reducer->is_complex)
		return a.integer > b.integer || (a.integer == b.integer && is_earlier);
	if (a.position == NO_POSITION || b.position == NO_POSITION)
		return is_earlier;
	bool a_is_nan = isnan(a.real) || isnan(a.imaginary);
	if (isnan(b.real) || isnan(b.imaginary))
		return a_is_nan && is_earlier;
	if (a_is_nan || (a.real == b.real && a.imaginary == b.imaginary))
		return a_is_nan || is_earlier;
	bool is_less = a.real < b.real || (a.real == b.real && a.imaginary < b.imaginary);
	return is_less == reduction_seeks_least(reducer->reduction);
}

/* Either may have the earlier items. */
ITEM_RULE struct partial partial_merge(const struct reducer *reducer, struct partial a,
				       struct partial b)
{
	switch (reducer->kind) {
	case PARTIAL_INTEGER_SUM:
		a.integer += b.integer;
		break;
	case PARTIAL_INTEGER_PRODUCT:
		a.integer *= b.integer;
		break;
	case PARTIAL_SHORT_SUM:
		a.count += b.count;
		a.real += b.real;
		if (reducer->is_complex)
			a.imaginary += b.imaginary;
		break;
	case PARTIAL_LONG_SUM:
		a.count += b.count;
		a.real_rest += b.real_rest;
		long_sum_add(&a.real, &a.real_rest, b.real);
		if (reducer->is_complex) {
			a.imaginary_rest += b.imaginary_rest;
			long_sum_add(&a.imaginary, &a.imaginary_rest, b.imaginary);
		}
		break;
	case PARTIAL_PRODUCT:
		if (reducer->is_complex)
			return complex_products_merge(a, b);
		a.real *= b.real;
		break;
	case PARTIAL_EXTREME:
		return extreme_beats(reducer, b, a) ? b : a;
	case PARTIAL_MOMENTS:
		return moments_merge(reducer->is_complex, a, b);
	}
	return a;
}

/* ---- Items ---- */

/* What turns the ascending key of an integer, or of a float, into that of an extreme and back. */
ITEM_RULE uint64_t extreme_key_flip(const struct reducer *reducer)
{
	return (reduction_seeks_least(reducer->reduction) ? UINT64_MAX : 0) ^
	       (dtype_is_signed(reducer->in_dtype) ? KEY_SIGN_BIT : 0);
}

/* The zeros tie where a position is sought. Otherwise the key must give the item back. */
ITEM_RULE uint64_t extreme_key_of_real(const struct reducer *reducer, double real)
{
	uint64_t bits = bits_of_real(real);
	if (real == 0 && reduction_gives_position(reducer->reduction))
		bits = 0;
	bits = bits & KEY_SIGN_BIT ? ~bits : bits | KEY_SIGN_BIT;
	return isnan(real) ? UINT64_MAX : bits ^ extreme_key_flip(reducer);
}

/* Sums and products cast each item to the result's dtype first. */
ITEM_RULE double real_rounded_to(double real, enum dtype dtype)
{
	if (dtype_is_half(dtype))
		return half_value(half_bits(real, dtype), dtype);
	return dtype_is_single(dtype) ? (float)real : real;
}

/* The partial of item `i` alone, which is at this position in its line. */
ITEM_RULE struct partial partial_of_item(const struct reducer *reducer, const void *items,
					 uint64_t i, uint64_t position)
{
	enum dtype dtype = reducer->in_dtype, out_dtype = reducer->out_dtype;
	struct partial partial = partial_begin(reducer);
	struct number number = number_load(items, dtype, i);
	if (reducer->skip_nan && (isnan(number.real) || isnan(number.imaginary)))
		return partial;
	partial.count = 1;
	partial.real = number.real;
	partial.imaginary = number.imaginary;
	switch (reducer->kind) {
	case PARTIAL_INTEGER_SUM:
	case PARTIAL_INTEGER_PRODUCT:
		/* `all` counts the zeros. */
		if (reduction_tests_items(reducer->reduction))
			partial.integer = (number.real == 0 && number.imaginary == 0) ==
					  (reducer->reduction == REDUCE_ALL);
		else if (dtype_is_float(dtype))
			partial.integer = integer_of_real(number.real, dtype_is_signed(out_dtype));
		else
			partial.integer = integer_load(items, dtype, i);
		break;
	case PARTIAL_SHORT_SUM:
	case PARTIAL_PRODUCT:
		if (dtype != out_dtype) {
			partial.real = real_rounded_to(number.real, out_dtype);
			partial.imaginary = dtype_is_single(out_dtype) ? (float)number.imaginary
								       : number.imaginary;
		}
		break;
	case PARTIAL_LONG_SUM:
		break;
	case PARTIAL_EXTREME:
		partial.position = position;
		if (dtype_is_float(dtype))
			partial.integer = extreme_key_of_real(reducer, number.real);
		else if (!reducer->is_complex)
			partial.integer = integer_load(items, dtype, i) ^ extreme_key_flip(reducer);
		break;
	case PARTIAL_MOMENTS:
		partial.squares = isfinite(number.real) && isfinite(number.imaginary) ? 0 : NAN;
		break;
	}
	return partial;
}

ITEM_RULE struct partial partial_add(const struct reducer *reducer, struct partial partial,
				     const void *items, uint64_t i, uint64_t position)
{
	return partial_merge(reducer, partial, partial_of_item(reducer, items, i, position));
}

/* ---- Results ---- */

ITEM_RULE struct number sum_result(const struct reducer *reducer, struct partial partial)
{
	struct number sum = {partial.real, reducer->is_complex ? partial.imaginary : 0};
	if (reducer->kind == PARTIAL_LONG_SUM && isfinite(partial.real_rest))
		sum.real += partial.real_rest;
	if (reducer->kind == PARTIAL_LONG_SUM && reducer->is_complex &&
	    isfinite(partial.imaginary_rest))
		sum.imaginary += partial.imaginary_rest;
	if (reducer->reduction == REDUCE_MEAN) {
		sum.real /= (double)partial.count;
		if (reducer->is_complex)
			sum.imaginary /= (double)partial.count;
	}
	return sum;
}

/* With no degrees of freedom NumPy's var divides by zero, and its nanvar gives NaN. */
ITEM_RULE double spread_result(const struct reducer *reducer, struct partial partial)
{
	double freedom = (double)partial.count - reducer->correction;
	if (!partial.count || (freedom <= 0 && reducer->skip_nan))
		return NAN;
	double variance = partial.squares / (freedom > 0 ? freedom : 0);
	return reducer->reduction == REDUCE_STD ? sqrt(variance) : variance;
}

/* Writes result `i`. If an extreme had no items but skipped NaNs, it is NaN and its position -1. */
ITEM_RULE void partial_finish(const struct reducer *reducer, struct partial partial, void *out,
			      uint64_t i)
{
	enum dtype dtype = reducer->out_dtype;
	struct number number = {partial.real, reducer->is_complex ? partial.imaginary : 0};
	uint64_t bits = partial.integer;
	bool is_integer = false;
	switch (reducer->kind) {
	case PARTIAL_INTEGER_SUM:
	case PARTIAL_INTEGER_PRODUCT:
		is_integer = true;
		if (dtype == DTYPE_BOOL)
			bits = (bits == 0) == (reducer->reduction == REDUCE_ALL);
		break;
	case PARTIAL_SHORT_SUM:
	case PARTIAL_LONG_SUM:
		number = sum_result(reducer, partial);
		break;
	case PARTIAL_PRODUCT:
		break;
	case PARTIAL_EXTREME:
		is_integer = value_kind_of(dtype) == VALUE_INTEGER;
		bits = reduction_gives_position(reducer->reduction)
			       ? partial.position
			       : bits ^ extreme_key_flip(reducer);
		if (!reducer->is_complex)
			number.real =
				real_of_bits(bits & KEY_SIGN_BIT ? bits ^ KEY_SIGN_BIT : ~bits);
		if (partial.position == NO_POSITION ||
		    (!reducer->is_complex && partial.integer == UINT64_MAX))
			number.real = NAN;
		break;
	case PARTIAL_MOMENTS:
		number.real = spread_result(reducer, partial);
		break;
	}
	if (is_integer)
		bits_store(out, dtype_bytes(dtype), i, bits);
	else
		number_store(out, dtype, i, number);
}

/* ---- The lines of a STEP_REDUCE ---- */

/* The items that give one result. */
struct stretch {
	uint64_t first_item, count;
};

ITEM_RULE struct stretch stretch_of_result(const struct reduce_step *reduce, uint64_t result)
{
	const struct lines *lines = &reduce->lines;
	uint64_t slab = result / lines->inner, column = result - slab * lines->inner;
	uint64_t begin = 0, end = lines->length;
	if (reduce->segments.count) {
		uint64_t segment = slab % (reduce->segments.count - 1);
		slab /= reduce->segments.count - 1;
		begin = column_load(&reduce->segments, segment);
		end = column_load(&reduce->segments, segment + 1);
	}
	struct stretch stretch = {reduce->first_item +
					  (slab * lines->length + begin) * reduce->pitch + column,
				  end - begin};
	return stretch;
}

/* A stored partial as an item at this position. */
ITEM_RULE struct partial partial_as_item(const struct reducer *reducer, const void *stored,
					 uint64_t i, uint64_t position)
{
	struct partial partial = partial_load(reducer, stored, i);
	if (reducer->kind == PARTIAL_EXTREME && partial.position != NO_POSITION)
		partial.position += position;
	return partial;
}

/* The reducer is the step's, or a copy whose kind is a constant. */
ITEM_RULE void reduce_deliver(const struct reduce_step *reduce, const struct reducer *reducer,
			      struct partial partial, void *out, uint64_t result)
{
	if (reduce->earlier)
		partial = partial_merge(reducer, partial_load(reducer, reduce->earlier, result),
					partial);
	if (reduce->leaves_partials)
		partial_store(reducer, out, result, partial);
	else
		partial_finish(reducer, partial, out, result);
}
