/* Tells which characters of any bytes may be shown, and spells out the others. Text is taken as
 * UTF-8 whatever the locale is, as loading a locale would slow every start. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* The most that one byte becomes when it is escaped, and one character with a NUL after it. */
#define ESCAPE_BYTES (sizeof "\\xff" - 1)
#define ESCAPED_CHARACTER_BYTES (4 * ESCAPE_BYTES + 1)

struct character {
	uint32_t code; /* U+FFFD for a byte that is not part of valid UTF-8 */
	uint32_t bytes;
	/* False if it is invalid, or could move the cursor, break a line or reorder its text. */
	bool is_printable;
};

/* The first character from `start`, which must be before `end`. */
struct character character_at(const char *start, const char *end);

/* Copies as many whole characters as fit in `bytes` with a NUL, and writes those that are not
 * printable as \t or \xNN. A backslash stays as it is, so escaping twice changes nothing more.
 * Returns where it stopped. */
const char *escape_into(char *ret_text, size_t bytes, const char *start, const char *end);

/* Prints all of `text`, escaped in the same way. Returns how many bytes that took. */
int print_escaped(FILE *file, const char *text);
