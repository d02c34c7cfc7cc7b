/* What top and quantile do with one item or one result. Their selections work on keys:
 * unsigned numbers of the items' width, of which the least is the first wanted. */
#pragma once

#include "daemon/items/values.h"

/* Unlike a sort's, these keys have NaN as the largest item in either direction. */
ITEM_RULE uint64_t rank_key_of(uint64_t bits, const struct key_rule *ascending, bool largest)
{
	return key_of(bits, ascending) ^ (largest ? ascending->all_bits : 0);
}

/* How many items of a sorted row come before its NaNs. `order` is NULL, or else the
 * argsort of items that have not been moved. */
ITEM_RULE uint64_t sorted_numbers_count(const void *items, enum dtype dtype, const int64_t *order,
					uint64_t row, uint64_t columns)
{
	if (!dtype_is_float(dtype))
		return columns;
	uint64_t first = row * columns, low = 0, high = columns;
	/* Most rows have none, so the first look is at the last item. */
	for (uint64_t middle = high - 1; low < high; middle = low + (high - low) / 2) {
		uint64_t column = order ? (uint64_t)order[first + middle] : middle;
		if (isnan(number_load(items, dtype, first + column).real))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* How many results each row has. */
ITEM_RULE uint64_t top_width(const struct top_step *top)
{
	return top->kth ? 1 : top->k;
}

/* Makes the item in this column of a row its result number `place`. */
ITEM_RULE void top_store(const struct top_step *top, const void *in, void *out, uint64_t row,
			 uint64_t column, uint64_t place)
{
	unsigned bytes = dtype_bytes(top->dtype);
	uint64_t from = row * top->columns + column, to = row * top_width(top) + place;
	bits_store(out, bytes, to, bits_load(in, bytes, from));
	if (top->indices_out)
		top->indices_out[to] = top->indices ? top->indices[from] : (int64_t)column;
}

ITEM_RULE void top_pick_item(const struct top_step *top, const void *in, void *out, uint64_t i)
{
	uint64_t row = i / top_width(top), place = i % top_width(top);
	uint64_t rank = top->kth ? top->k - 1 : place, columns = top->columns;
	/* A sort leaves NaNs last in either direction, but here they are the largest. */
	if (top->largest)
		rank += sorted_numbers_count(in, top->dtype, top->order, row, columns);
	if (rank >= columns)
		rank -= columns;
	top_store(top, in, out, row, top->order ? (uint64_t)top->order[row * columns + rank] : rank,
		  place);
}

/* Where a quantile lies: this far from the item of rank `lower` to that of rank `upper`. */
struct quantile_place {
	uint64_t lower, upper;
	double fraction;
};

/* A GPU's compiler would otherwise fuse it with a sum, which rounds once where NumPy does twice. */
/* Among `count` items, which must be some. */
ITEM_RULE struct quantile_place quantile_place_of(double q, uint64_t count)
{
	double index = rounded_product((double)(count - 1), q);
	struct quantile_place place;
	place.lower = (uint64_t)index;
	place.fraction = index - (double)place.lower;
	place.upper = place.lower + (place.fraction > 0);
	return place;
}

/* Whether a row with this many items that are not NaN has any quantile but NaN. */
ITEM_RULE bool quantile_is_number(const struct quantile_step *quantile, uint64_t numbers)
{
	return quantile->skip_nan ? numbers > 0 : numbers == quantile->columns;
}

/* The item that has this ascending key, which is not that of NaN. */
ITEM_RULE double key_value(uint64_t key, enum dtype dtype)
{
	uint64_t sign_bit = key_rule_for(dtype, false).sign_bit;
	if (!dtype_is_float(dtype))
		return dtype_is_signed(dtype) ? (double)(int64_t)(key - sign_bit) : (double)key;
	uint64_t bits = key < sign_bit ? (sign_bit - key) | sign_bit : key - sign_bit;
	if (dtype_is_half(dtype))
		return half_value(bits, dtype);
	uint32_t single_bits = bits;
	float single;
	double wide;
	memcpy(&single, &single_bits, sizeof single);
	memcpy(&wide, &bits, sizeof wide);
	return dtype == DTYPE_FLOAT32 ? single : wide;
}

ITEM_RULE double rounded_if(bool is_single, double value)
{
	return is_single ? (float)value : value;
}

/* Rounds wherever NumPy does, which begins at the nearer item. Where NumPy has infinity minus
 * itself or times 0, or an overflow, this gives the true answer. */
ITEM_RULE double quantile_between(const struct quantile_step *quantile, uint64_t lower_key,
				  uint64_t upper_key, double fraction)
{
	enum dtype dtype = quantile->dtype;
	double lower = key_value(lower_key, dtype), upper = key_value(upper_key, dtype);
	if (lower_key == upper_key)
		return lower;
	bool is_narrow = dtype_is_float(dtype) && dtype != DTYPE_FLOAT64;
	bool is_single = is_narrow && quantile->has_scalar_q, is_nearer_upper = fraction >= 0.5;
	double distance = dtype_is_float(dtype) ? rounded_if(is_narrow, upper - lower)
						: (double)(upper_key - lower_key);
	if (isinf(distance))
		return rounded_product(lower, 1 - fraction) + rounded_product(upper, fraction);
	double weight = rounded_if(is_single, is_nearer_upper ? 1 - fraction : fraction);
	double part = rounded_if(is_single, rounded_product(distance, weight));
	return is_nearer_upper ? upper - part : lower + part;
}

/* Writes a row's result for q number `which`. */
ITEM_RULE void quantile_store(const struct quantile_step *quantile, void *out, uint64_t row,
			      uint64_t which, double value)
{
	struct number number = {isnan(value) ? NAN : value, 0};
	enum dtype dtype = quantile->dtype;
	if (!dtype_is_float(dtype))
		dtype = DTYPE_FLOAT64;
	number_store(out, dtype, which * quantile->rows + row, number);
}

ITEM_RULE void quantile_pick_item(const struct quantile_step *quantile, const void *sorted,
				  void *out, uint64_t i)
{
	uint64_t row = i / quantile->q_count, which = i % quantile->q_count;
	uint64_t numbers =
		sorted_numbers_count(sorted, quantile->dtype, NULL, row, quantile->columns);
	double value = NAN;
	if (quantile_is_number(quantile, numbers)) {
		struct key_rule rule = key_rule_for(quantile->dtype, false);
		unsigned bytes = dtype_bytes(quantile->dtype);
		uint64_t first = row * quantile->columns;
		struct quantile_place place = quantile_place_of(quantile->q[which], numbers);
		value = quantile_between(
			quantile, key_of(bits_load(sorted, bytes, first + place.lower), &rule),
			key_of(bits_load(sorted, bytes, first + place.upper), &rule),
			place.fraction);
	}
	quantile_store(quantile, out, row, which, value);
}
