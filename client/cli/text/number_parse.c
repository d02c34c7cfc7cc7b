/* Parses decimal numbers. The CLI never calls setlocale, so strtod here always expects a point. */
#include "number_parse.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "format/number_kind.h"

/* Past any float's range even after a whole line of leading zeros, and far from overflowing. */
#define EXPONENT_LIMIT 100000000

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static bool take_character(struct span *rest, char character)
{
	bool found = rest->start < rest->end && *rest->start == character;
	rest->start += found;
	return found;
}

static bool take_word(struct span *rest, const char *word)
{
	size_t bytes = strlen(word);
	if ((size_t)(rest->end - rest->start) < bytes || strncasecmp(rest->start, word, bytes) != 0)
		return false;
	rest->start += bytes;
	return true;
}

/* Returns whether the sign is a minus. */
static bool take_sign(struct span *rest)
{
	return !take_character(rest, '+') && take_character(rest, '-');
}

static bool multiply_by_power_of_ten(uint64_t *value, int64_t exponent)
{
	for (; exponent > 0 && *value; exponent--)
		if (__builtin_mul_overflow(*value, 10, value))
			return false;
	return true;
}

/* Zeros wait in the exponent until another digit follows, so 1.500000000000000000000 stays exact.
 * Returns how many digits there were. */
static int64_t take_digits(struct span *rest, struct real_number *real)
{
	const char *first = rest->start;
	for (; rest->start < rest->end && is_digit(*rest->start); rest->start++) {
		real->exponent++;
		if (*rest->start == '0')
			continue;
		if (!multiply_by_power_of_ten(&real->digits, real->exponent) ||
		    __builtin_add_overflow(real->digits, *rest->start - '0', &real->digits))
			real->too_precise = true;
		real->exponent = 0;
	}
	return rest->start - first;
}

static bool take_exponent(struct span *rest, struct real_number *real)
{
	bool negative = take_sign(rest);
	const char *first = rest->start;
	int64_t exponent = 0;
	for (; rest->start < rest->end && is_digit(*rest->start); rest->start++)
		if (exponent < EXPONENT_LIMIT)
			exponent = exponent * 10 + (*rest->start - '0');
	real->exponent += negative ? -exponent : exponent;
	return rest->start > first;
}

static bool take_real(struct span *rest, struct real_number *ret_real, enum number_form *ret_form)
{
	*ret_real = (struct real_number){.text = rest->start};
	ret_real->negative = take_sign(rest);

	int64_t whole_count = take_digits(rest, ret_real);
	bool has_point = take_character(rest, '.');
	int64_t fraction_count = has_point ? take_digits(rest, ret_real) : 0;
	ret_real->exponent -= fraction_count;

	*ret_form = FORM_REAL;
	if (whole_count + fraction_count == 0) {
		ret_real->named = true;
		return !has_point && (take_word(rest, "nan") || take_word(rest, "infinity") ||
				      take_word(rest, "inf"));
	}
	if (take_character(rest, 'e') || take_character(rest, 'E'))
		return take_exponent(rest, ret_real);
	if (!has_point)
		*ret_form = FORM_INTEGER;
	return true;
}

bool number_scan(struct span cell, struct number *ret_number)
{
	static const struct real_number zero = {.text = "0"};

	/* Only complex numbers may stand in parentheses: (12) is an accountant's -12. */
	bool enclosed = take_character(&cell, '(');
	if (!take_real(&cell, &ret_number->real, &ret_number->form))
		return false;
	ret_number->imaginary = zero;
	if (cell.start == cell.end)
		return !enclosed;

	if (*cell.start == '+' || *cell.start == '-') {
		if (!take_real(&cell, &ret_number->imaginary, &ret_number->form))
			return false;
	} else {
		ret_number->imaginary = ret_number->real;
		ret_number->real = zero;
	}
	ret_number->form = FORM_COMPLEX;
	return take_word(&cell, enclosed ? "j)" : "j") && cell.start == cell.end;
}

static enum number_fit store_integer(const struct real_number *real, uint32_t dtype, void *ret_item)
{
	if (real->named || (real->exponent < 0 && real->digits))
		return NUMBER_NOT_INTEGER;
	uint64_t magnitude = real->digits;
	if (real->too_precise || !multiply_by_power_of_ten(&magnitude, real->exponent))
		return NUMBER_OUT_OF_RANGE;

	size_t bytes = griddle_dtype_bytes(dtype);
	uint64_t limit = dtype == GRIDDLE_BOOL ? 1 : UINT64_MAX >> (64 - 8 * bytes);
	if (number_kind_of(dtype) == KIND_SIGNED)
		limit = limit / 2 + real->negative;
	else if (real->negative)
		limit = 0;
	if (magnitude > limit)
		return NUMBER_OUT_OF_RANGE;

	uint64_t value = real->negative ? -magnitude : magnitude;
	memcpy(ret_item, &value, bytes);
	return NUMBER_FITS;
}

static double to_float64(const struct real_number *real)
{
	static const double exact_powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
					      1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
					      1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

	/* Where both factors are exact doubles, one operation rounds as strtod would, sooner. */
	size_t power = (size_t)llabs(real->exponent);
	if (real->named || real->too_precise || real->digits >> 53 ||
	    power >= COUNT_OF(exact_powers))
		return strtod(real->text, NULL);

	double digits = (double)real->digits;
	double value =
		real->exponent < 0 ? digits / exact_powers[power] : digits * exact_powers[power];
	return real->negative ? -value : value;
}

static enum number_fit store_float(const struct real_number *real, size_t bytes, void *ret_item)
{
	bool infinite;
	if (bytes == sizeof(float)) {
		/* Going by way of a double would round twice. */
		float value = strtof(real->text, NULL);
		memcpy(ret_item, &value, sizeof value);
		infinite = isinf(value);
	} else {
		double value = to_float64(real);
		memcpy(ret_item, &value, sizeof value);
		infinite = isinf(value);
	}
	return infinite && !real->named ? NUMBER_OUT_OF_RANGE : NUMBER_FITS;
}

enum number_fit number_store(const struct number *number, uint32_t dtype, void *ret_item)
{
	enum number_kind kind = number_kind_of(dtype);
	if (kind != KIND_COMPLEX && number->form == FORM_COMPLEX)
		return NUMBER_NOT_REAL;
	if (kind != KIND_COMPLEX && kind != KIND_FLOAT)
		return store_integer(&number->real, dtype, ret_item);

	size_t bytes = number_part_bytes(dtype);
	enum number_fit fit = store_float(&number->real, bytes, ret_item);
	if (fit == NUMBER_FITS && kind == KIND_COMPLEX)
		return store_float(&number->imaginary, bytes, (char *)ret_item + bytes);
	return fit;
}
