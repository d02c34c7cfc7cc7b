/* A number's value: in a dtype, and against another's. */
#include <math.h>

#include "format/number_kind.h"
#include "number.h"
#include "util/charconv.h"

/* Past the length of any line, and far from overflowing. */
#define EXPONENT_LIMIT 1000000000000

/* The number is 0.DIGITS times ten to the exponent. */
struct digits {
	struct span text; /* from the first that is not 0; a point may lie among them */
	int64_t exponent;
	int sign;
};

static struct digits digits_of(struct span plain)
{
	struct digits digits = {.sign = take_prefix(&plain, "-") ? -1 : 1};
	const char *end = plain.start, *point = NULL, *first = NULL;
	for (; end < plain.end && (is_digit(*end) || *end == '.'); end++) {
		point = *end == '.' ? end : point;
		first = !first && *end > '0' ? end : first;
	}
	if (!first)
		return (struct digits){.text = {end, end}};

	struct span power = {end + (end < plain.end), plain.end};
	bool is_negative = !take_prefix(&power, "+") && take_prefix(&power, "-");
	for (; power.start < power.end && digits.exponent < EXPONENT_LIMIT; power.start++)
		digits.exponent = digits.exponent * 10 + (*power.start - '0');
	point = point ? point : end;
	digits.exponent = (is_negative ? -digits.exponent : digits.exponent) + (point - first) +
			  (point < first);
	digits.text = (struct span){first, end};
	return digits;
}

/* Gives zeros after the last. */
static int take_digit(struct digits *digits)
{
	take_prefix(&digits->text, ".");
	return digits->text.start < digits->text.end ? *digits->text.start++ - '0' : 0;
}

static bool is_named(struct span plain)
{
	return !is_digit(plain.end[-1]) && plain.end[-1] != '.';
}

int number_compare(const struct number *a, const struct number *b)
{
	if (a->value != b->value)
		return a->value < b->value ? -1 : 1;
	if (is_named(a->real) || is_named(b->real))
		return (is_named(a->real) - is_named(b->real)) * (a->value < 0 ? -1 : 1);

	struct digits x = digits_of(a->real), y = digits_of(b->real);
	if (x.sign != y.sign)
		return x.sign - y.sign;
	if (x.exponent != y.exponent)
		return x.exponent < y.exponent ? -x.sign : x.sign;
	int difference = 0;
	while (!difference && (span_bytes(x.text) || span_bytes(y.text)))
		difference = take_digit(&x) - take_digit(&y);
	return difference * x.sign;
}

bool number_has_fraction(const struct number *number)
{
	if (is_named(number->real))
		return true;
	struct digits digits = digits_of(number->real);
	for (int64_t place = 0; span_bytes(digits.text); place++)
		if (take_digit(&digits) && place >= digits.exponent)
			return true;
	return false;
}

static enum number_fit store_integer(const struct number *number, uint32_t dtype, void *ret_item)
{
	if (number->form != FORM_WHOLE && number_has_fraction(number))
		return NUMBER_NOT_INTEGER;
	struct digits digits = digits_of(number->real);
	uint64_t magnitude = 0;
	for (int64_t i = 0; i < digits.exponent; i++)
		if (__builtin_mul_overflow(magnitude, 10, &magnitude) ||
		    __builtin_add_overflow(magnitude, take_digit(&digits), &magnitude))
			return NUMBER_OUT_OF_RANGE;

	size_t bytes = griddle_dtype_bytes(dtype);
	uint64_t limit = dtype == GRIDDLE_BOOL ? 1 : UINT64_MAX >> (64 - 8 * bytes);
	if (dtype_kind_of(dtype) == KIND_SIGNED)
		limit = limit / 2 + (digits.sign < 0);
	else if (digits.sign < 0)
		limit = 0;
	if (magnitude > limit)
		return NUMBER_OUT_OF_RANGE;
	uint64_t value = digits.sign < 0 ? -magnitude : magnitude;
	memcpy(ret_item, &value, bytes);
	return NUMBER_FITS;
}

static enum number_fit store_float(struct span plain, size_t bytes, void *ret_item)
{
	double wide = 0;
	float narrow = 0;
	/* Going to a float by way of a double would round twice. */
	if (bytes == sizeof narrow)
		chars_to_float(plain.start, plain.end, &narrow);
	else
		chars_to_double(plain.start, plain.end, &wide);
	memcpy(ret_item, bytes == sizeof narrow ? (void *)&narrow : &wide, bytes);
	return (isinf(wide) || isinf(narrow)) && !is_named(plain) ? NUMBER_OUT_OF_RANGE
								  : NUMBER_FITS;
}

/* It goes by way of a double, as in NumPy. */
static enum number_fit store_half(struct span plain, uint32_t dtype, void *ret_item)
{
	double wide = 0;
	chars_to_double(plain.start, plain.end, &wide);
	uint16_t bits = half_bits(wide, dtype);
	memcpy(ret_item, &bits, sizeof bits);
	return isinf(half_value(bits, dtype)) && !is_named(plain) ? NUMBER_OUT_OF_RANGE
								  : NUMBER_FITS;
}

enum number_fit number_store(const struct number *number, uint32_t dtype, void *ret_item)
{
	enum dtype_kind kind = dtype_kind_of(dtype);
	if (kind != KIND_COMPLEX && number->form == FORM_COMPLEX)
		return NUMBER_NOT_REAL;
	if (kind != KIND_COMPLEX && kind != KIND_FLOAT)
		return store_integer(number, dtype, ret_item);
	if (dtype_is_half(dtype))
		return store_half(number->real, dtype, ret_item);

	size_t bytes = number_part_bytes(dtype);
	enum number_fit fit = store_float(number->real, bytes, ret_item);
	if (fit == NUMBER_FITS && kind == KIND_COMPLEX)
		return store_float(number->imaginary, bytes, (char *)ret_item + bytes);
	return fit;
}
