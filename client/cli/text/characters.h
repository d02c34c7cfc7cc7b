/* Stretches of text, and their characters. Text is UTF-8, or else as Windows saves it in western
 * Europe, and stays in its own bytes either way. */
#pragma once

#include <string.h>

#include "format/source.h"

static inline struct span span_of(const char *string)
{
	return (struct span){string, string + strlen(string)};
}

static inline bool span_has(struct span text, char byte)
{
	return span_bytes(text) && memchr(text.start, byte, span_bytes(text));
}

/* Unlike strchr, finds no NUL. */
static inline bool is_one_of(char byte, const char *bytes)
{
	while (*bytes && *bytes != byte)
		bytes++;
	return *bytes;
}

static inline bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

static inline bool is_letter(char byte)
{
	return (byte | ' ') >= 'a' && (byte | ' ') <= 'z';
}

static inline bool is_white_space(char byte)
{
	return is_one_of(byte, " \t\r\n");
}

/* Takes the first character of text that is not empty. */
uint32_t take_character(struct span *rest);

/* Steps past `prefix` if the text begins with it. */
static inline bool take_prefix(struct span *rest, const char *prefix)
{
	size_t bytes = strlen(prefix);
	if (span_bytes(*rest) < bytes || memcmp(rest->start, prefix, bytes) != 0)
		return false;
	rest->start += bytes;
	return true;
}

/* Spaces that do not break and thin ones count too. */
bool is_blank(uint32_t character);
struct span without_blanks(struct span text);

uint32_t character_in_lower_case(uint32_t character);

/* Whether the text is one of `words`, whatever its case. They are in lower case, and each has a |
 * after it. */
bool is_among(struct span text, const char *words);
