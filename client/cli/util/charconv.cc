/* Gives <charconv> to C. */
#include "charconv.h"

#include <algorithm>
#include <cfenv>
#include <charconv>
#include <cmath>
#include <cstdlib>

/* The C++ library mentions these, and the linker would then add libm to every start, which takes
 * 0.1 ms. The command never changes the rounding mode. */
extern "C" int fegetround() noexcept
{
	return FE_TONEAREST;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's name is reserved.
extern "C" int fesetround(int mode) noexcept
{
	return mode != FE_TONEAREST;
}

namespace
{

template <typename T>
const char *read_float(const char *start, const char *end, T *ret_value,
		       T (*saturate)(const char *, char **))
{
	auto [stop, error] = std::from_chars(start, end, *ret_value);
	/* from_chars does not say on which side the range was left. */
	if (error == std::errc::result_out_of_range)
		*ret_value = saturate(start, nullptr);
	return error == std::errc::invalid_argument ? nullptr : stop;
}

template <typename T>
char *write_float(char *text, T value)
{
	if (std::isnan(value))
		return std::copy_n("nan", 3, text);
	T size = std::fabs(value);
	if (size >= T(1e16) || (size < T(1e-4) && size != 0))
		return std::to_chars(text, text + CHARS_BYTES, value, std::chars_format::scientific)
			.ptr;
	char *end = std::to_chars(text, text + CHARS_BYTES, value, std::chars_format::fixed).ptr;
	return std::find(text, end, '.') == end ? std::copy_n(".0", 2, end) : end;
}

} // namespace

const char *chars_to_int64(const char *start, const char *end, int64_t *ret_value)
{
	auto [stop, error] = std::from_chars(start, end, *ret_value);
	return error == std::errc() ? stop : nullptr;
}

const char *chars_to_double(const char *start, const char *end, double *ret_value)
{
	return read_float(start, end, ret_value, std::strtod);
}

const char *chars_to_float(const char *start, const char *end, float *ret_value)
{
	return read_float(start, end, ret_value, std::strtof);
}

/* Both the digits and the power are exact doubles, so their quotient is rounded correctly. */
const char *chars_to_short_decimal(const char *start, const char *end, char mark, double *ret_value)
{
	static const int64_t powers[] = {1,
					 10,
					 100,
					 1'000,
					 10'000,
					 100'000,
					 1'000'000,
					 10'000'000,
					 100'000'000,
					 1'000'000'000,
					 10'000'000'000,
					 100'000'000'000,
					 1'000'000'000'000,
					 10'000'000'000'000,
					 100'000'000'000'000};
	static const double signs[] = {1, -1};
	bool negative = start < end && *start == '-';
	uint32_t whole = 0, fraction = 0;
	auto [point, error] = std::from_chars(start + negative, end, whole);
	if (error != std::errc() || point == end || *point != mark)
		return nullptr;
	auto [stop, fraction_error] = std::from_chars(point + 1, end, fraction);
	if (fraction_error != std::errc() || stop - start - negative > 16 ||
	    (stop < end && (*stop | ' ') == 'e'))
		return nullptr;
	int64_t power = powers[stop - point - 1];
	*ret_value = signs[negative] * (double(whole * power + fraction) / double(power));
	return stop;
}

char *chars_from_int64(char *text, int64_t value)
{
	return std::to_chars(text, text + CHARS_BYTES, value).ptr;
}

char *chars_from_uint64(char *text, uint64_t value)
{
	return std::to_chars(text, text + CHARS_BYTES, value).ptr;
}

char *chars_from_double(char *text, double value)
{
	return write_float(text, value);
}

char *chars_from_float(char *text, float value)
{
	if (!(std::fabs(value) > 0x1p24F && std::fabs(value) < 1e16F))
		return write_float(text, value);
	/* The fixed form would have all the digits of so large a float, and not its shortest. */
	double shortest = 0;
	std::from_chars(
		text,
		std::to_chars(text, text + CHARS_BYTES, value, std::chars_format::scientific).ptr,
		shortest);
	return write_float(text, shortest);
}
