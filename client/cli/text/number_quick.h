/* Reads the plain decimals that make up most text, in one pass. Whatever these functions decline
 * goes to number_parse.h, so they need be right only where they succeed. */
#pragma once

#include <string.h>

#include "format/power.h"
#include "proto/base.h"

#define QUICK_DIGITS 19

/* Both parts of a complex number then fit the copy in which cell_scan replaces commas. */
#define QUICK_COMMA_PLACES 48

struct quick_number {
	uint64_t digits; /* the value is digits * 10^exponent */
	int64_t exponent;
	bool negative;
	bool integer; /* spelled without a mark or an exponent */
};

static inline const char *quick_digits(const char *at, uint64_t *value)
{
	uint64_t sum = *value;
	for (unsigned digit; (digit = (unsigned char)*at - (unsigned)'0') < 10; at++)
		sum = sum * 10 + digit;
	*value = sum;
	return at;
}

/* Each byte holds a digit's value, and each multiplication joins neighbouring groups. */
static inline uint32_t quick_join(uint64_t word)
{
	word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
	word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
	return (uint32_t)(word * 10000 + (word >> 32));
}

/* Takes up to eight digits a step, so that no branch depends on the length of a short number. */
static inline const char *quick_long_digits(const char *at, const char *end, uint64_t *value)
{
	static const uint32_t tens[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};
	const uint64_t ones = 0x0101010101010101;
	for (uint64_t word; end - at >= 8; at += 8) {
		memcpy(&word, at, sizeof word);
		word ^= '0' * ones;
		uint64_t others = (word | (word + 6 * ones)) & 0xf0 * ones;
		if (others) {
			int count = __builtin_ctzll(others) / 8;
			*value = *value * tens[count] + quick_join(word << 8 << (56 - 8 * count));
			return at + count;
		}
		*value = *value * 100000000 + quick_join(word);
	}
	return quick_digits(at, value);
}

static inline const char *quick_exponent(const char *at, struct quick_number *number)
{
	const char *first = at + (*at == '-' || *at == '+');
	uint64_t magnitude = 0;
	const char *stop = quick_digits(first, &magnitude);
	if (stop == first || stop - first > 4)
		return NULL;
	number->exponent += *at == '-' ? -(int64_t)magnitude : (int64_t)magnitude;
	number->integer = false;
	return stop;
}

/* Returns the end of the number, or NULL. *end is NUL. A mark of 0 allows none. */
static inline const char *quick_scan(const char *at, const char *end, char mark,
				     struct quick_number *ret_number)
{
	*ret_number = (struct quick_number){.negative = *at == '-', .integer = true};
	const char *first = at + ret_number->negative;
	at = quick_long_digits(first, end, &ret_number->digits);
	int64_t count = at - first;
	if (count == 0)
		return NULL;

	if (*at == mark && mark) {
		const char *fraction = ++at;
		if (count == 1 && ret_number->digits == 0)
			for (count = 0; *at == '0'; at++)
				count--;
		at = quick_long_digits(at, end, &ret_number->digits);
		/* Whether "3," or a very long one is a number must not depend on its row. */
		if (mark == ',' && (at == fraction || at - fraction > QUICK_COMMA_PLACES))
			return NULL;
		count += at - fraction;
		ret_number->exponent = fraction - at;
		ret_number->integer = false;
	}
	if (count > QUICK_DIGITS)
		return NULL;
	return (*at | 0x20) == 'e' ? quick_exponent(at + 1, ret_number) : at;
}

/* The bits of the nearest float with such fields. The product of the digits and a 128-bit power is
 * off by less than two in its last place, so it decides the rounding unless it lies at a tie. */
static inline bool quick_float(const struct quick_number *number, int fraction_bits,
			       int exponent_bits, uint64_t *ret_bits)
{
	*ret_bits = (uint64_t)number->negative << (fraction_bits + exponent_bits);
	if (number->digits == 0)
		return true;
	if (number->exponent < MIN_POWER || number->exponent > MAX_POWER)
		return false;

	int power = (int)number->exponent;
	int zeros = __builtin_clzll(number->digits);
	uint64_t digits = number->digits << zeros;
	uint128 factor = power_of_ten(power);
	uint64_t high =
		(uint64_t)(((factor >> 64) * digits + ((uint128)(uint64_t)factor * digits >> 64)) >>
			   64);

	int top = (int)(high >> 63);
	int dropped = 62 + top - fraction_bits;
	uint64_t half = UINT64_C(1) << (dropped - 1);
	uint64_t rest = high & (2 * half - 1);
	/* The constant is log2(10) in fixed point. */
	int bias = (1 << (exponent_bits - 1)) - 1;
	int biased = ((power * 1741647) >> 19) + 63 - zeros + top + bias;
	if (half - rest <= 1 || biased < 1 || biased >= 2 * bias)
		return false;

	/* The significand's leading bit, and any carry out of it, add to the exponent. */
	*ret_bits |= ((uint64_t)(biased - 1) << fraction_bits) + (high >> dropped) + (rest > half);
	return true;
}
