/* Decodes characters, and compares words. */
#include "characters.h"

#include <locale.h>
#include <wctype.h>

#include "proto/base/printable.h"

#define WINDOWS_EURO 0x80
#define EURO 0x20ac
#define LONGEST_WORD_BYTES 24

uint32_t take_character(struct span *rest)
{
	unsigned char byte = (unsigned char)*rest->start;
	uint32_t bytes = 1, code = byte == WINDOWS_EURO ? EURO : byte;
	if (byte > WINDOWS_EURO) {
		struct character character = character_at(rest->start, rest->end);
		bytes = character.bytes;
		code = bytes > 1 ? character.code : byte;
	}
	rest->start += bytes;
	return code;
}

bool is_blank(uint32_t character)
{
	return character == ' ' || character == '\t' || character == 0xa0 || character == 0x2009 ||
	       character == 0x202f;
}

struct span without_blanks(struct span text)
{
	if (text.start<text.end && * text.start> ' ' && text.end[-1] > ' ' &&
	    !((*text.start | text.end[-1]) & 0x80))
		return text;
	struct span kept = {text.end, text.end};
	while (text.start < text.end) {
		const char *start = text.start;
		if (!is_blank(take_character(&text)))
			kept = (struct span){kept.start < start ? kept.start : start, text.start};
	}
	return kept;
}

uint32_t character_in_lower_case(uint32_t character)
{
	static locale_t unicode;
	if (character < 0x80)
		return character >= 'A' && character <= 'Z' ? character | ' ' : character;
	if (!unicode)
		unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	return unicode ? towlower_l(character, unicode) : character;
}

static bool is_word(struct span text, struct span word)
{
	while (text.start < text.end && word.start < word.end)
		if (character_in_lower_case(take_character(&text)) != take_character(&word))
			return false;
	return text.start == text.end && word.start == word.end;
}

bool is_among(struct span text, const char *words)
{
	char lower[LONGEST_WORD_BYTES + sizeof "|"];
	size_t bytes = span_bytes(text);
	if (!bytes || bytes > LONGEST_WORD_BYTES)
		return false;
	bool is_ascii = true;
	for (size_t i = 0; i < bytes; i++) {
		is_ascii &= text.start[i] > 0 && text.start[i] != '|' && !(text.start[i] & 0x80);
		lower[i] = is_letter(text.start[i]) ? (char)(text.start[i] | ' ') : text.start[i];
	}
	memcpy(lower + bytes, "|", sizeof "|");
	for (const char *at = words; is_ascii && (at = strstr(at, lower)); at++)
		if (at == words || at[-1] == '|')
			return true;
	for (const char *end; !is_ascii && (end = strchr(words, '|')); words = end + 1)
		if (is_word(text, (struct span){words, end}))
			return true;
	return false;
}
