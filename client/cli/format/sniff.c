/* Tells binary numbers from text, and JSON from a table. */
#include "sniff.h"

#include <ctype.h>
#include <string.h>

#define SAMPLE_BYTES (4 * KIB)

/* Fewer bytes of UTF-16 text look like binary. */
#define LEAST_BINARY_BYTES 8

/* Tables have the control characters from here on: DOS's end of file, escape, and four separators.
 */
#define FIRST_TEXT_CONTROL 0x1a

#define JSON_BLANKS " \t\r\n"
#define UTF8_MARK "\xef\xbb\xbf"

struct census {
	size_t count, zeros, controls, ascii;
	bool has_line_end;
};

/* Counts the characters of a text that has one in every `width` bytes. */
static struct census census_of(const struct source *source, size_t width, bool big_endian)
{
	struct census census = {.count = min_u64(source_buffered(source), SAMPLE_BYTES) / width};
	const unsigned char *unit = (const unsigned char *)source->next;
	for (size_t i = 0; i < census.count; i++, unit += width) {
		unsigned code = width == 1 ? *unit : unit[!big_endian] << 8 | unit[big_endian];
		if (code == 0)
			census.zeros++;
		else if (code < 0x80 && (isprint((int)code) || isspace((int)code)))
			census.ascii++;
		else if (code < FIRST_TEXT_CONTROL || code == 0x7f)
			census.controls++;
		census.has_line_end |= code == '\n' || code == '\r';
	}
	return census;
}

/* Noise may begin with a byte order mark too. UTF-32 passes as UTF-16 with zeros between. */
static bool is_wide_text(const struct source *source)
{
	bool big_endian = source_starts_with(source, "\xfe\xff", 2) ||
			  source_starts_with(source, "\0\0\xfe\xff", 4);
	if (!big_endian && !source_starts_with(source, "\xff\xfe", 2))
		return false;
	struct census census = census_of(source, 2, big_endian);
	return !census.controls && census.ascii >= census.count / 64 + 1;
}

/* As many stray control characters as the text reader takes do not make text binary, nor do the
 * zeros of unmarked UTF-16. */
static bool is_binary(const struct source *source, struct census census)
{
	size_t odd = census.zeros + census.controls;
	bool is_damaged_text =
		census.has_line_end && (odd <= census.count / 32 + 1 ||
					10 * census.ascii >= 9 * (census.count - census.zeros));
	return odd && !is_damaged_text && !is_wide_text(source);
}

int sniff_binary(struct source *source, bool *ret_is_binary)
{
	for (;;) {
		struct census census = census_of(source, 1, false);
		*ret_is_binary = is_binary(source, census);
		bool is_clear = *ret_is_binary ? census.count >= LEAST_BINARY_BYTES
					       : census.has_line_end &&
							 4 * census.ascii >= 3 * census.count;
		if (is_clear || source->ended || census.count == SAMPLE_BYTES)
			return 0;
		int status = source_peek(source, census.count + 1);
		if (status)
			return status;
	}
}

/* The functions from here to sniff_json stop at the NUL that ends the source's buffer. */

static const char *skip_string(const char *next)
{
	for (next++; *next && *next != '"' && *next != '\n'; next++)
		next += *next == '\\' && next[1];
	return *next == '\n' ? NULL : next + (*next == '"');
}

/* Returns NULL for a word that is no JSON value. Python writes NaN and Infinity too. */
static const char *skip_word(const char *next, const char *end)
{
	static const char *const words[] = {"true", "false", "null"};
	const char *word_end = next + strcspn(next, JSON_BLANKS ",:[]{}\"");
	char *number_end;
	strtod(next, &number_end);
	bool is_value = word_end == end || (word_end > next && number_end == word_end);
	for (size_t i = 0; i < COUNT_OF(words); i++)
		is_value |= (size_t)(word_end - next) == strlen(words[i]) &&
			    strncmp(next, words[i], strlen(words[i])) == 0;
	return is_value ? word_end : NULL;
}

/* Returns the end of an array or object, or of the buffer. NULL means that it is not JSON. */
static const char *skip_json(const char *next, const char *end)
{
	size_t depth = 0;
	bool after_value = false;
	do {
		next += strspn(next, JSON_BLANKS);
		if (next == end)
			break;
		bool closes = *next == ']' || *next == '}';
		if (closes || *next == ',' || *next == ':') {
			depth -= closes;
			after_value = closes;
			next++;
		} else if (after_value) {
			return NULL;
		} else if (*next == '[' || *next == '{') {
			depth++;
			next++;
		} else {
			next = *next == '"' ? skip_string(next) : skip_word(next, end);
			after_value = true;
		}
	} while (next && depth);
	return next;
}

/* A table's first cell may be JSON too, but then something else follows it. */
static enum foreign judge_json(const struct source *source, bool *ret_is_open)
{
	const char *next = source->next;
	next += source_starts_with(source, UTF8_MARK, strlen(UTF8_MARK)) ? strlen(UTF8_MARK) : 0;
	next += strspn(next, JSON_BLANKS);
	*ret_is_open = false;
	if (*next != '[' && *next != '{')
		return FOREIGN_NONE;
	const char *value_end = skip_json(next, source->end);
	if (!value_end)
		return FOREIGN_NONE;
	next = value_end + strspn(value_end, JSON_BLANKS);
	*ret_is_open = next == source->end;
	if (*ret_is_open)
		return FOREIGN_JSON;
	bool has_line_end = memchr(value_end, '\n', (size_t)(next - value_end));
	return has_line_end && (*next == '[' || *next == '{') && skip_json(next, source->end)
		       ? FOREIGN_JSON_LINES
		       : FOREIGN_NONE;
}

int sniff_json(struct source *source, enum foreign *ret_foreign)
{
	bool is_open;
	*ret_foreign = judge_json(source, &is_open);
	/* A record may be long, and only its end shows whether others follow. */
	int status = is_open ? source_peek(source, MIB) : 0;
	if (is_open)
		*ret_foreign = judge_json(source, &is_open);
	return status;
}
