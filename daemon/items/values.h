/* What both backends do with a single item: reading, converting, ordering, indexing. */
#pragma once

#include <math.h>

#include "daemon/backend.h"
#include "proto/job/halves.h"

#define ITEM_RULE ALSO_ON_DEVICE static inline

/* An integer or bool item, sign-extended. */
ITEM_RULE uint64_t integer_load(const void *items, enum dtype dtype, uint64_t i)
{
	switch (dtype) {
	case DTYPE_BOOL:
		return ((const uint8_t *)items)[i] != 0;
	case DTYPE_INT8:
		return (uint64_t)(int64_t)((const int8_t *)items)[i];
	case DTYPE_INT16:
		return (uint64_t)(int64_t)((const int16_t *)items)[i];
	case DTYPE_INT32:
		return (uint64_t)(int64_t)((const int32_t *)items)[i];
	case DTYPE_UINT8:
		return ((const uint8_t *)items)[i];
	case DTYPE_UINT16:
	case DTYPE_FLOAT16:
	case DTYPE_BFLOAT16:
		return ((const uint16_t *)items)[i];
	case DTYPE_UINT32:
	case DTYPE_FLOAT32:
		return ((const uint32_t *)items)[i];
	case DTYPE_INT64:
	case DTYPE_UINT64:
	case DTYPE_FLOAT64:
	case DTYPE_COMPLEX64:
	case DTYPE_COMPLEX128:
	case DTYPE_NONE:
	case DTYPE_COUNT:
		break;
	}
	return ((const uint64_t *)items)[i];
}

/* The bits of an item of 1, 2, 4 or 8 bytes. */
ITEM_RULE uint64_t bits_load(const void *items, unsigned item_bytes, uint64_t i)
{
	switch (item_bytes) {
	case 1:
		return ((const uint8_t *)items)[i];
	case 2:
		return ((const uint16_t *)items)[i];
	case 4:
		return ((const uint32_t *)items)[i];
	default:
		return ((const uint64_t *)items)[i];
	}
}

ITEM_RULE void bits_store(void *items, unsigned item_bytes, uint64_t i, uint64_t bits)
{
	switch (item_bytes) {
	case 1:
		((uint8_t *)items)[i] = bits;
		break;
	case 2:
		((uint16_t *)items)[i] = bits;
		break;
	case 4:
		((uint32_t *)items)[i] = bits;
		break;
	default:
		((uint64_t *)items)[i] = bits;
	}
}

ITEM_RULE uint64_t column_load(const struct column *column, uint64_t i)
{
	return integer_load(column->items, column->dtype, i);
}

/* A GPU stores this at once, so two threads that write one place cannot each leave a half. */
struct __attribute__((aligned(16))) wide_item {
	uint64_t halves[2];
};

ITEM_RULE void item_copy(void *out, uint64_t to, const void *in, uint64_t from, unsigned item_bytes)
{
	if (item_bytes <= 8)
		bits_store(out, item_bytes, to, bits_load(in, item_bytes, from));
	else
		((struct wide_item *)out)[to] = ((const struct wide_item *)in)[from];
}

/* Where item `k` of a line is. */
ITEM_RULE uint64_t line_position(const struct lines *lines, uint64_t line, uint64_t k)
{
	if (lines->inner == 1)
		return line * lines->length + k;
	return (line / lines->inner * lines->length + k) * lines->inner + line % lines->inner;
}

ITEM_RULE uint64_t bits_of_real(double real)
{
	uint64_t bits;
	memcpy(&bits, &real, sizeof bits);
	return bits;
}

ITEM_RULE double real_of_bits(uint64_t bits)
{
	double real;
	memcpy(&real, &bits, sizeof real);
	return real;
}

/* The GPU's compiler would fuse a product with the sum after it, and not alike in each place. */
ITEM_RULE double rounded_product(double a, double b)
{
#ifdef __CUDA_ARCH__
	return __dmul_rn(a, b);
#else
	return a * b;
#endif
}

struct number {
	double real, imaginary;
};

ITEM_RULE struct number number_load(const void *items, enum dtype dtype, uint64_t i)
{
	const float *singles = (const float *)items;
	const double *doubles = (const double *)items;
	struct number number = {0, 0};
	switch (dtype) {
	case DTYPE_FLOAT32:
		number.real = singles[i];
		break;
	case DTYPE_FLOAT64:
		number.real = doubles[i];
		break;
	case DTYPE_COMPLEX64:
		number.real = singles[2 * i];
		number.imaginary = singles[2 * i + 1];
		break;
	case DTYPE_COMPLEX128:
		number.real = doubles[2 * i];
		number.imaginary = doubles[2 * i + 1];
		break;
	case DTYPE_FLOAT16:
	case DTYPE_BFLOAT16:
		number.real = half_value(((const uint16_t *)items)[i], dtype);
		break;
	case DTYPE_UINT64:
		number.real = (double)integer_load(items, dtype, i);
		break;
	case DTYPE_BOOL:
	case DTYPE_INT8:
	case DTYPE_INT16:
	case DTYPE_INT32:
	case DTYPE_INT64:
	case DTYPE_UINT8:
	case DTYPE_UINT16:
	case DTYPE_UINT32:
	case DTYPE_NONE:
	case DTYPE_COUNT:
		number.real = (double)(int64_t)integer_load(items, dtype, i);
	}
	return number;
}

ITEM_RULE void number_store(void *items, enum dtype dtype, uint64_t i, struct number number)
{
	float *singles = (float *)items;
	double *doubles = (double *)items;
	switch (dtype) {
	case DTYPE_FLOAT32:
		singles[i] = (float)number.real;
		break;
	case DTYPE_FLOAT64:
		doubles[i] = number.real;
		break;
	case DTYPE_FLOAT16:
	case DTYPE_BFLOAT16:
		((uint16_t *)items)[i] = half_bits(number.real, dtype);
		break;
	case DTYPE_COMPLEX64:
		singles[2 * i] = (float)number.real;
		singles[2 * i + 1] = (float)number.imaginary;
		break;
	default:
		doubles[2 * i] = number.real;
		doubles[2 * i + 1] = number.imaginary;
	}
}

/* Writes one item of a STEP_CONVERT's output. */
ITEM_RULE void convert_item(const struct convert_step *c, const void *in, void *out, uint64_t row,
			    uint64_t column)
{
	struct number number = {0, 0};
	if (column < c->in_columns)
		number = number_load(in, c->in_dtype, row * c->in_pitch + column);
	if (c->hermitian_length && (column == 0 || 2 * column == c->hermitian_length))
		number.imaginary = 0;
	number.real *= c->scale;
	number.imaginary *= c->scale;
	number_store(out, c->out_dtype, row * c->out_columns + column, number);
}

/* How to turn an item's bits into an unsigned key that ascends in the order asked for. */
struct key_rule {
	uint64_t all_bits, sign_bit;
	uint64_t infinity; /* its bits if the items are floats, else 0 */
	bool is_signed, descending;
};

ITEM_RULE struct key_rule key_rule_for(enum dtype dtype, bool descending)
{
	struct key_rule rule;
	rule.sign_bit = (uint64_t)1 << (8 * min_u64(dtype_bytes(dtype), 8) - 1);
	rule.all_bits = rule.sign_bit | (rule.sign_bit - 1);
	rule.infinity = dtype == DTYPE_FLOAT32   ? 0x7f800000
			: dtype == DTYPE_FLOAT64 ? 0x7ff0000000000000
			: dtype_is_half(dtype)   ? half_infinity(dtype)
						 : 0;
	rule.is_signed = dtype_is_signed(dtype);
	rule.descending = descending;
	return rule;
}

/* The two zeros get one key, and so do all NaNs: the last, in either direction. */
ITEM_RULE uint64_t key_of(uint64_t bits, const struct key_rule *rule)
{
	uint64_t key = rule->is_signed ? bits ^ rule->sign_bit : bits;
	if (rule->infinity) {
		uint64_t magnitude = bits & ~rule->sign_bit;
		if (magnitude > rule->infinity)
			return rule->all_bits;
		key = bits & rule->sign_bit ? rule->sign_bit - magnitude
					    : rule->sign_bit + magnitude;
	}
	return rule->descending ? key ^ rule->all_bits : key;
}

/* Where a sign-extended index points among `count` items. The result is `count` or more only for
 * an index that GATHER_RAISE refuses. */
ITEM_RULE uint64_t index_resolve(uint64_t index, bool is_signed, uint64_t count,
				 enum gather_mode mode)
{
	if (index < count || count == 0)
		return index;
	bool negative = is_signed && (int64_t)index < 0;
	if (mode == GATHER_CLIP)
		return negative ? 0 : count - 1;
	if (mode == GATHER_RAISE)
		return negative ? index + count : index;
	/* Most are less than one lap away, and need no division. */
	uint64_t distance = negative ? ~index : index - count;
	if (distance >= count)
		distance %= count;
	return negative ? count - 1 - distance : distance;
}
