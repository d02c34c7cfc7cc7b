/* Spells numbers as Python's repr does, and complex ones as 1.0-2.5j. No locale is consulted. */
#include "number_format.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "number_kind.h"
#include "shortest.h"

#define UINT64_DIGITS 20

static char *put_text(char *text, const char *from, int count)
{
	return mempcpy(text, from, (size_t)count);
}

static char *put_zeros(char *text, int count)
{
	memset(text, '0', (size_t)count);
	return text + count;
}

/* Fills `digits` from its end, and returns how many there are. */
static int spell_digits(char digits[UINT64_DIGITS], uint64_t value)
{
	int count = 0;
	do {
		digits[UINT64_DIGITS - ++count] = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	return count;
}

static char *put_unsigned(char *text, uint64_t value)
{
	char digits[UINT64_DIGITS];
	int count = spell_digits(digits, value);
	return put_text(text, digits + UINT64_DIGITS - count, count);
}

static char *put_integer(char *text, const void *item, size_t bytes, bool is_signed)
{
	bool negative = is_signed && ((const signed char *)item)[bytes - 1] < 0;
	uint64_t value = negative ? UINT64_MAX : 0;
	memcpy(&value, item, bytes);
	if (negative)
		*text++ = '-';
	return put_unsigned(text, negative ? -value : value);
}

static char *put_scientific(char *text, const char *digits, int count, int exponent)
{
	*text++ = digits[0];
	if (count > 1) {
		*text++ = '.';
		text = put_text(text, digits + 1, count - 1);
	}
	text = put_text(text, exponent < 0 ? "e-" : "e+", 2);
	int magnitude = exponent < 0 ? -exponent : exponent;
	return put_unsigned(put_zeros(text, magnitude < 10), (uint64_t)magnitude);
}

static char *put_decimal(char *text, struct shortest decimal)
{
	char room[UINT64_DIGITS];
	int count = spell_digits(room, decimal.digits);
	const char *digits = room + UINT64_DIGITS - count;
	int before_point = count + decimal.exponent;

	if (before_point > 16 || before_point < -3)
		return put_scientific(text, digits, count, before_point - 1);
	if (before_point <= 0)
		return put_text(put_zeros(put_text(text, "0.", 2), -before_point), digits, count);
	if (decimal.exponent >= 0)
		return put_text(put_zeros(put_text(text, digits, count), decimal.exponent), ".0",
				2);

	text = put_text(text, digits, before_point);
	*text++ = '.';
	return put_text(text, digits + before_point, count - before_point);
}

static char *put_float(char *text, const void *item, size_t bytes, bool always_signed)
{
	bool single = bytes == sizeof(float);
	double value = single ? *(const float *)item : *(const double *)item;

	if (signbit(value) && !isnan(value))
		*text++ = '-';
	else if (always_signed)
		*text++ = '+';

	if (!isfinite(value))
		return put_text(text, isnan(value) ? "nan" : "inf", 3);
	if (value == 0)
		return put_text(text, "0.0", 3);
	return put_decimal(text,
			   single ? shortest_of_float32((float)value) : shortest_of_float64(value));
}

char *number_format(char *text, uint32_t dtype, const void *item)
{
	enum number_kind kind = number_kind_of(dtype);
	size_t bytes = number_part_bytes(dtype);
	if (kind != KIND_FLOAT && kind != KIND_COMPLEX)
		return put_integer(text, item, bytes, kind == KIND_SIGNED);

	text = put_float(text, item, bytes, false);
	if (kind == KIND_COMPLEX) {
		text = put_float(text, (const char *)item + bytes, bytes, true);
		*text++ = 'j';
	}
	return text;
}
