/* Classifies the text of a cell. */
#include "cell.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* A comment follows a blank, so that 1.#INF is not taken for 1. */
static struct span without_comment(struct span text)
{
	const char *sign = memchr(text.start, '#', span_bytes(text));
	if (!sign || sign == text.start || !isblank((unsigned char)sign[-1]))
		return text;
	while (sign > text.start && isblank((unsigned char)sign[-1]))
		sign--;
	return (struct span){text.start, sign};
}

bool cell_scan(struct span text, struct cell_number *ret_found)
{
	text = without_comment(text);
	size_t bytes = span_bytes(text);
	bool has_point = memchr(text.start, '.', bytes) != NULL;
	const char *comma = memchr(text.start, ',', bytes);
	ret_found->mark = has_point ? '.' : '\0';
	if (!comma)
		return number_scan(text, &ret_found->number);

	if (has_point || comma == text.start || comma + 1 == text.end ||
	    bytes >= sizeof ret_found->copy)
		return false;
	char *copy = ret_found->copy;
	memcpy(copy, text.start, bytes);
	copy[bytes] = '\0';
	for (char *at = copy; (at = strchr(at, ','));)
		*at = '.';
	ret_found->mark = ',';
	return number_scan((struct span){copy, copy + bytes}, &ret_found->number);
}

bool cell_may_be_grouped(struct span text)
{
	text = without_comment(text);
	text.start += *text.start == '-' || *text.start == '+';
	size_t bytes = span_bytes(text);
	if (bytes < strlen("1,234") || bytes > strlen("123,456") || *text.start == '0')
		return false;
	for (const char *at = text.start; at < text.end; at++)
		if ((isdigit((unsigned char)*at) != 0) == (at == text.end - strlen(",234")))
			return false;
	return true;
}

bool cell_is_placeholder(struct span text)
{
	static const char *const words[] = {
		"na",     "n/a",     "n.a.",    "<na>",      "nat",   "null",  "none",
		"nil",    "missing", "unknown", "undefined", "error", "true",  "false",
		"#n/a",   "#na",     "#div/0!", "#value!",   "#ref!", "#num!", "#name?",
		"#null!", "#spill!", "#calc!",  "#error!",
	};
	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (strlen(words[i]) == span_bytes(text) &&
		    strncasecmp(text.start, words[i], span_bytes(text)) == 0)
			return true;
	return false;
}

/* In UTF-8, the blocks of signs, currencies, spaces and full-width digits begin with a byte below
 * 0xc3, with 0xe2 or with 0xef; a cell that starts there is more likely a number than a name. */
bool cell_is_word(struct span text)
{
	if (span_bytes(text) == 0)
		return false;
	unsigned char first = (unsigned char)*text.start;
	bool letter =
		isalpha(first) || first == '_' || (first >= 0xc3 && first != 0xe2 && first != 0xef);
	struct cell_number found;
	return letter && !cell_is_placeholder(text) && !cell_is_binary(text) &&
	       !cell_scan(text, &found);
}

bool cell_is_amount(struct span text)
{
	bool has_digit = false;
	for (const char *at = text.start; at < text.end; at++) {
		if (isalpha((unsigned char)*at))
			return false;
		has_digit |= isdigit((unsigned char)*at) != 0;
	}
	return has_digit;
}

bool cell_is_binary(struct span text)
{
	for (const char *at = text.start; at < text.end; at++)
		if ((unsigned char)*at < ' ' && !isspace((unsigned char)*at))
			return true;
	return false;
}
