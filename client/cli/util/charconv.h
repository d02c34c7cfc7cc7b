/* C++'s from_chars and to_chars, which round correctly and consult no locale. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each reads the number that begins at `start`, and returns its end or NULL. An integer that is out
 * of range is none. A float that is becomes 0 or infinity, and then needs a NUL somewhere after it.
 */
const char *chars_to_int64(const char *start, const char *end, int64_t *ret_value);
const char *chars_to_double(const char *start, const char *end, double *ret_value);
const char *chars_to_float(const char *start, const char *end, float *ret_value);

/* As chars_to_double, in half the time, but only for up to 15 digits around this mark. */
const char *chars_to_short_decimal(const char *start, const char *end, char mark,
				   double *ret_value);

/* The most that one number takes, as -1.2345678901234567e-308 nearly does. */
#define CHARS_BYTES 28

/* Each writes no NUL, and returns the end of its text. Floats are spelled as Python's repr does. */
char *chars_from_int64(char *text, int64_t value);
char *chars_from_uint64(char *text, uint64_t value);
char *chars_from_double(char *text, double value);
char *chars_from_float(char *text, float value);

#ifdef __cplusplus
}
#endif
