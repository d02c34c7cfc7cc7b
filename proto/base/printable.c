/* Decodes UTF-8, and escapes what a terminal or a parser would not take for text. */
#include "proto/base/printable.h"

#include <string.h>

#include "proto/base/base.h"

static bool code_is_printable(uint32_t code)
{
	static const struct {
		uint32_t first, last;
	} unprintable[] = {
		{0x0000, 0x001f}, /* C0 controls */
		{0x007f, 0x009f}, /* DEL and C1 controls */
		{0x061c, 0x061c}, /* the Arabic mark of direction */
		{0x200e, 0x200f}, /* the other marks of direction */
		{0x2028, 0x202e}, /* line and paragraph separators, embeddings and overrides */
		{0x2066, 0x2069}, /* isolates of direction */
		{0xfdd0, 0xfdef}, /* noncharacters */
	};
	for (size_t i = 0; i < COUNT_OF(unprintable); i++)
		if (code >= unprintable[i].first && code <= unprintable[i].last)
			return false;
	/* Each plane ends with two more noncharacters, which XML and cairo refuse. */
	return (code & 0xfffe) != 0xfffe;
}

struct character character_at(const char *start, const char *end)
{
	static const uint32_t least_code[] = {0, 0, 0x80, 0x800, 0x10000};
	static const struct character invalid = {0xfffd, 1, false};
	const unsigned char *text = (const unsigned char *)start;
	if (text[0] < 0x80)
		return (struct character){text[0], 1, code_is_printable(text[0])};

	uint32_t bytes = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
	if (text[0] < 0xc0 || text[0] >= 0xf8 || bytes > (size_t)(end - start))
		return invalid;
	uint32_t code = text[0] & 0x7fU >> bytes;
	for (uint32_t i = 1; i < bytes; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return invalid;
		code = code << 6 | (text[i] & 0x3f);
	}
	bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
	if (code < least_code[bytes] || code > 0x10ffff || is_surrogate)
		return invalid;
	return (struct character){code, bytes, code_is_printable(code)};
}

const char *escape_into(char *ret_text, size_t bytes, const char *start, const char *end)
{
	size_t used = 0;
	while (start < end) {
		struct character character = character_at(start, end);
		char shown[ESCAPED_CHARACTER_BYTES] = "";
		if (character.is_printable)
			memcpy(shown, start, character.bytes);
		else if (*start == '\t')
			memcpy(shown, "\\t", sizeof "\\t");
		else
			for (size_t i = 0; i < character.bytes; i++)
				snprintf(shown + i * ESCAPE_BYTES, ESCAPE_BYTES + 1, "\\x%02x",
					 (unsigned char)start[i]);
		if (used + strlen(shown) >= bytes)
			break;
		used = (size_t)(stpcpy(ret_text + used, shown) - ret_text);
		start += character.bytes;
	}
	ret_text[used] = '\0';
	return start;
}

int print_escaped(FILE *file, const char *text)
{
	int bytes = 0;
	for (const char *end = text + strlen(text); text < end;) {
		char part[256];
		text = escape_into(part, sizeof part, text, end);
		bytes += fprintf(file, "%s", part);
	}
	return bytes;
}
