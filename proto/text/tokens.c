/* The characters of words and numbers. Nothing here depends on the locale. */
#include "proto/text/tokens.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "proto/base/printable.h"

#define INVALID(...) error_set(err, ERROR_INVALID, __VA_ARGS__)
#define NOT_A_DIGIT 36

static unsigned digit_value(char character)
{
	int letter = character | 0x20;
	return character >= '0' && character <= '9' ? character - '0'
	       : letter >= 'a' && letter <= 'z'     ? letter - 'a' + 10
						    : NOT_A_DIGIT;
}

/* With those that come with text which is pasted from a page or saved on Windows. */
static bool is_space(uint32_t code)
{
	return code == ' ' || (code >= '\t' && code <= '\r') || code == 0xa0 ||
	       (code >= 0x2000 && code <= 0x200b) || code == 0x202f || code == 0x3000 ||
	       code == 0xfeff;
}

/* Beyond ASCII, all is a letter but the blocks of dashes, quotes and mathematical signs. */
static bool is_in_words(uint32_t code)
{
	if (code < 0x80)
		return code == '_' || digit_value((char)code) != NOT_A_DIGIT;
	return !is_space(code) && code != 0xd7 && code != 0xf7 &&
	       !(code >= 0x2000 && code < 0x2070) && !(code >= 0x2190 && code < 0x2300);
}

static const char *skip(const char *at, const char *end, bool spaces)
{
	while (at < end) {
		struct character next = character_at(at, end);
		if (!(spaces ? is_space(next.code) : next.is_printable && is_in_words(next.code)))
			break;
		at += next.bytes;
	}
	return at;
}

/* Takes all that could belong to the number, so that "2x" or "1.2.3" is refused as a whole. */
static const char *number_end(const char *start)
{
	bool is_hexadecimal = start[0] == '0' && (start[1] | 0x20) == 'x';
	const char *at = start + 1;
	while (digit_value(*at) != NOT_A_DIGIT || *at == '_' || *at == '.' ||
	       ((*at == '+' || *at == '-') && (at[-1] | 0x20) == 'e' && !is_hexadecimal))
		at++;
	return at;
}

/* NULL if it has none. */
static const char *quoted_end(const char *start)
{
	const char *closing = strchr(start + 1, *start);
	while (*start == '`' && closing && closing[1] == '`')
		closing = strchr(closing + 2, '`');
	return closing ? closing + 1 : NULL;
}

static const char *symbol_end(const char *start, const char *text_end)
{
	bool is_pair = (start[1] == '=' && strchr("<>=!", *start)) ||
		       (start[1] == *start && strchr("*/<>&|", *start));
	return start + (is_pair ? 2 : character_at(start, text_end).bytes);
}

int token_read(const char *from, const char *text_end, struct token *ret_token, struct error *err)
{
	const char *start = skip(from, text_end, true), *end = skip(start, text_end, false);
	enum token_kind kind = start == text_end ? TOKEN_END : TOKEN_WORD;
	if (digit_value(start[*start == '.']) < 10) {
		kind = TOKEN_NUMBER;
		end = number_end(start);
	} else if (*start == '`' || *start == '\'' || *start == '"') {
		kind = *start == '`' ? TOKEN_QUOTED_NAME : TOKEN_STRING;
		end = quoted_end(start);
	} else if (kind == TOKEN_WORD && end == start) {
		kind = TOKEN_SYMBOL;
		end = symbol_end(start, text_end);
	}
	*ret_token = (struct token){kind, start, end ? end : text_end};
	return end ? 0 : INVALID("this quote is never closed");
}

bool token_is(struct token token, const char *spelling)
{
	size_t bytes = token.end - token.start;
	return *token.start == *spelling && strncmp(token.start, spelling, bytes) == 0 &&
	       !spelling[bytes];
}

int token_compare(struct token token, const char *name)
{
	bool is_quoted = token.kind != TOKEN_WORD;
	for (const char *at = token.start + is_quoted; at < token.end - is_quoted; name++) {
		if (*at != *name)
			return (unsigned char)*at - (unsigned char)*name;
		at += token.kind == TOKEN_QUOTED_NAME && *at == '`' ? 2 : 1;
	}
	return *name ? -1 : 0;
}

static unsigned number_base(const char *start)
{
	int letter = start[0] == '0' ? start[1] | 0x20 : 0;
	return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
}

/* Returns false for an underscore that is not where Python allows it: between two digits, or after
 * the prefix of a base. */
static bool underscores_drop(struct token token, unsigned base, char *ret_text)
{
	for (const char *at = token.start; at < token.end; at++) {
		bool follows_prefix = base != 10 && at == token.start + 2;
		if (*at != '_')
			*ret_text++ = *at;
		else if ((digit_value(at[-1]) >= base && !follows_prefix) ||
			 digit_value(at[1]) >= base)
			return false;
	}
	*ret_text = '\0';
	return true;
}

/* These two return 1, or 0 for text that is not a number. */
static int integer_read(const char *digits, unsigned base, struct scalar *ret_number,
			struct error *err)
{
	wide_integer integer = 0;
	for (const char *at = digits; *at; at++) {
		if (digit_value(*at) >= base)
			return 0;
		if (__builtin_mul_overflow(integer, base, &integer) ||
		    __builtin_add_overflow(integer, digit_value(*at), &integer))
			return INVALID(WIDE_INTEGER_REFUSAL);
	}
	if (base == 10 && *digits == '0' && integer)
		return INVALID("an integer cannot begin with 0; for octal, begin it with 0o");
	*ret_number = scalar_of_integer(SCALAR_INT, integer);
	return *digits != '\0';
}

static int float_read(const char *text, struct scalar *ret_number, struct error *err)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
	if (!plain)
		return error_set(err, ERROR_OUT_OF_MEMORY, "no memory for a number");
	char *end;
	double real = strtod_l(text, &end, plain);
	freelocale(plain);
	bool is_imaginary = *end == 'j' || *end == 'J';
	*ret_number =
		is_imaginary ? (struct scalar){SCALAR_COMPLEX, 0, {0, real}} : scalar_of_real(real);
	return !end[is_imaginary];
}

int token_number(struct token token, struct scalar *ret_number, struct error *err)
{
	AUTO_FREE char *text = calloc(token.end - token.start + 1, 1);
	if (!text)
		return error_set(err, ERROR_OUT_OF_MEMORY, "no memory for a number");
	unsigned base = number_base(token.start);
	int status = 0;
	if (underscores_drop(token, base, text))
		status =
			base == 10 && strpbrk(text, ".eEjJ")
				? float_read(text, ret_number, err)
				: integer_read(base == 10 ? text : text + 2, base, ret_number, err);
	if (status == 0)
		return INVALID(
			"this is not a number; a product needs *, and a name that begins with "
			"a digit needs backquotes");
	return status < 0 ? status : 0;
}

struct shown_word word_show(const char *start, const char *end)
{
	struct shown_word shown;
	if (escape_into(shown.text, sizeof shown.text - strlen("..."), start, end) < end)
		memcpy(shown.text + strlen(shown.text), "...", sizeof "...");
	return shown;
}

int error_name_token(struct error *err, const char *text, struct token token)
{
	unsigned line = 1, column = 1;
	for (const char *at = text; at < token.start; at += character_at(at, token.start).bytes) {
		line += *at == '\n';
		column = *at == '\n' ? 1 : column + 1;
	}
	char on_line[32] = "";
	if (line > 1)
		snprintf(on_line, sizeof on_line, "line %u, ", line);
	const struct error cause = *err;
	if (token.kind == TOKEN_END)
		return error_set(err, cause.code, "expression, %scolumn %u, at its end: %s",
				 on_line, column, cause.message);
	return error_set(err, cause.code, "expression, %scolumn %u, at '%s': %s", on_line, column,
			 word_show(token.start, token.end).text, cause.message);
}
