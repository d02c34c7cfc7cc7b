/* A value of any dtype, and casts between dtypes as NumPy's astype makes them. Each rounds once. */
#pragma once

#include "daemon/items/values.h"

/* For a switch that is meant to compile down to one case where it is used. */
#define FOLDING_RULE ITEM_RULE __attribute__((always_inline))

/* Integers are held sign-extended and floats as doubles, so three kinds serve every dtype. */
enum value_kind {
	VALUE_INTEGER,
	VALUE_REAL,
	VALUE_COMPLEX
};

struct value {
	uint64_t integer;
	struct number number;
};

ITEM_RULE enum value_kind value_kind_of(enum dtype dtype)
{
	return dtype_is_complex(dtype) ? VALUE_COMPLEX
	       : dtype_is_float(dtype) ? VALUE_REAL
				       : VALUE_INTEGER;
}

/* Drops the fraction. C leaves the rest undefined; here NaN gives 0 and the ends saturate. */
ITEM_RULE uint64_t integer_of_real(double real, bool is_signed)
{
	if (isnan(real))
		return 0;
	if (real < 0)
		return real <= -0x1p63 ? (uint64_t)1 << 63 : (uint64_t)(int64_t)real;
	if (is_signed && real >= 0x1p63)
		return INT64_MAX;
	return real >= 0x1p64 ? UINT64_MAX : (uint64_t)real;
}

ITEM_RULE uint64_t integer_cast(uint64_t integer, enum dtype dtype)
{
	if (dtype == DTYPE_BOOL)
		return integer != 0;
	unsigned unused_bits = (64 - 8 * dtype_bytes(dtype)) % 64;
	integer <<= unused_bits;
	return dtype_is_signed(dtype) ? (uint64_t)((int64_t)integer >> unused_bits)
				      : integer >> unused_bits;
}

/* The same as integer_of_real, but usually without the doubles that most GPUs are slow at. */
ITEM_RULE uint64_t integer_of_float(float real, bool is_signed)
{
	if (fabsf(real) < 0x1p31F)
		return (uint64_t)(int64_t)(int32_t)real;
	return integer_of_real(real, is_signed);
}

ITEM_RULE float float_of_integer(uint64_t integer, bool is_signed)
{
	return is_signed ? (float)(int64_t)integer : (float)integer;
}

ITEM_RULE double double_of_integer(uint64_t integer, bool is_signed)
{
	return is_signed ? (double)(int64_t)integer : (double)integer;
}

/* The same as half_bits, but quicker. */
ITEM_RULE uint16_t half_bits_of_float(float real, enum dtype dtype)
{
	uint32_t wide;
	memcpy(&wide, &real, sizeof wide);
	if (dtype == DTYPE_BFLOAT16)
		return (isnan(real) ? wide | 0x400000 : wide + 0x7fff + (wide >> 16 & 1)) >> 16;
#ifdef __CUDA_ARCH__
	uint16_t bits;
	asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(real));
	return (bits & ~HALF_SIGN_BIT) | (wide >> 16 & HALF_SIGN_BIT);
#else
	return half_bits(real, dtype);
#endif
}

/* These three give the nearest 16-bit float, as a float. */
ITEM_RULE float half_round(float real, enum dtype dtype)
{
	return half_value(half_bits_of_float(real, dtype), dtype);
}

ITEM_RULE float half_of_double(double real, enum dtype dtype)
{
	return half_value(half_bits(real, dtype), dtype);
}

ITEM_RULE float half_of_integer(uint64_t integer, bool is_signed, enum dtype dtype)
{
	/* The bits that a double may lack matter only in breaking a tie, so one stands for all. */
	const uint64_t low_bits = 0xfff;
	uint64_t magnitude = is_signed && (int64_t)integer < 0 ? -integer : integer;
	if (magnitude >> 53 && integer & low_bits)
		integer = (integer & ~low_bits) | (low_bits + 1) / 2;
	return half_of_double(double_of_integer(integer, is_signed), dtype);
}

/* The dtype is float32 or a 16-bit float. */
ITEM_RULE float float_round(float real, enum dtype dtype)
{
	return dtype_is_half(dtype) ? half_round(real, dtype) : real;
}

struct single_number {
	float real, imaginary;
};

ITEM_RULE struct number number_of(double real, double imaginary)
{
	struct number number = {real, imaginary};
	return number;
}

ITEM_RULE struct number number_of_single(struct single_number single)
{
	return number_of(single.real, single.imaginary);
}

ITEM_RULE struct single_number single_number_of(struct number number)
{
	struct single_number single = {(float)number.real, (float)number.imaginary};
	return single;
}

/* To a float or complex dtype. */
FOLDING_RULE struct number number_cast(struct number number, enum dtype dtype)
{
	if (dtype_is_half(dtype))
		number.real = half_of_double(number.real, dtype);
	return dtype_is_single(dtype) ? number_of_single(single_number_of(number)) : number;
}

/* A complex value may be cast only to a complex dtype or to bool. */
FOLDING_RULE struct value value_cast(struct value value, enum dtype from, enum dtype to)
{
	struct value cast = {0, {0, 0}};
	bool from_integer = value_kind_of(from) == VALUE_INTEGER, is_signed = dtype_is_signed(from);
	if (value_kind_of(to) == VALUE_INTEGER) {
		if (!from_integer && to == DTYPE_BOOL)
			value.integer = value.number.real != 0 || value.number.imaginary != 0;
		else if (!from_integer)
			value.integer = integer_of_real(value.number.real, dtype_is_signed(to));
		cast.integer = integer_cast(value.integer, to);
	} else if (!from_integer) {
		cast.number = number_cast(value.number, to);
	} else if (dtype_is_half(to)) {
		cast.number.real = half_of_integer(value.integer, is_signed, to);
	} else if (dtype_is_single(to)) {
		cast.number.real = float_of_integer(value.integer, is_signed);
	} else {
		cast.number.real = double_of_integer(value.integer, is_signed);
	}
	return cast;
}

/* The value of a FUNCTION_CONSTANT. */
ITEM_RULE struct value value_of_constant(const struct node *node)
{
	enum dtype dtype = (enum dtype)node->dtype;
	const double *parts = node->constant.parts;
	struct value value = {0, {0, 0}};
	if (value_kind_of(dtype) == VALUE_INTEGER)
		value.integer = node->constant.integer;
	else
		value.number = number_cast(
			number_of(parts[0], dtype_is_complex(dtype) ? parts[1] : 0), dtype);
	return value;
}

FOLDING_RULE struct value value_read(const void *items, enum dtype dtype, uint64_t i)
{
	struct value value = {0, {0, 0}};
	if (value_kind_of(dtype) == VALUE_INTEGER)
		value.integer = integer_load(items, dtype, i);
	else
		value.number = number_load(items, dtype, i);
	return value;
}

FOLDING_RULE void value_write(void *items, enum dtype dtype, uint64_t i, struct value value)
{
	if (value_kind_of(dtype) == VALUE_INTEGER)
		bits_store(items, dtype_bytes(dtype), i, value.integer);
	else
		number_store(items, dtype, i, value.number);
}
