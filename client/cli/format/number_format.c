/* Spells an item of any dtype, and a complex one as 1.0-2.5j. */
#include "number_format.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "number_kind.h"
#include "util/charconv.h"

static char *put_integer(char *text, const void *item, size_t bytes, bool is_signed)
{
	bool negative = is_signed && ((const signed char *)item)[bytes - 1] < 0;
	uint64_t value = negative ? UINT64_MAX : 0;
	memcpy(&value, item, bytes);
	return negative ? chars_from_int64(text, (int64_t)value) : chars_from_uint64(text, value);
}

static char *put_float(char *text, const void *item, size_t bytes, bool always_signed)
{
	double value = bytes == sizeof(float) ? *(const float *)item : *(const double *)item;
	if (always_signed && (isnan(value) || !signbit(value)))
		*text++ = '+';
	return bytes == sizeof(float) ? chars_from_float(text, (float)value)
				      : chars_from_double(text, value);
}

/* Takes the fewest digits that read back as these bits, and five always do. */
static char *put_half(char *text, uint16_t bits, uint32_t dtype)
{
	double value = half_value(bits, dtype), rounded = value;
	for (int decimals = 0; isfinite(value) && decimals < 5; decimals++) {
		int bytes = snprintf(text, CHARS_BYTES, "%.*e", decimals, value);
		chars_to_double(text, text + bytes, &rounded);
		if (half_bits(rounded, dtype) == bits)
			break;
	}
	return chars_from_double(text, rounded);
}

char *number_format(char *text, uint32_t dtype, const void *item)
{
	if (dtype_is_half(dtype))
		return put_half(text, *(const uint16_t *)item, dtype);
	enum dtype_kind kind = dtype_kind_of(dtype);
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
