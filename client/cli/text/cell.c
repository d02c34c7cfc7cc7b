/* Compares cells, and knows the words that people put in them. */
#include "cell.h"

#include "moment.h"
#include "number.h"
#include "util/charconv.h"

static uint32_t take_unquoted(struct span *rest, const struct cell *cell, bool ignore_case)
{
	uint32_t character = (unsigned char)*rest->start;
	if (character < 0x80)
		rest->start += 1 + (character == '"' && cell->quoted);
	else
		character = take_character(rest);
	/* A name that a sheet has wrapped can be asked for with a space. */
	if (ignore_case && character == '\r')
		take_prefix(rest, "\n");
	if (ignore_case && (character == '\r' || character == '\n'))
		return ' ';
	return ignore_case ? character_in_lower_case(character) : character;
}

int cell_compare(const struct cell *a, const struct cell *b, bool ignore_case)
{
	if (a->bytes == b->bytes && a->quoted == b->quoted &&
	    memcmp(a->start, b->start, a->bytes) == 0)
		return 0;
	struct span x = cell_text(a), y = cell_text(b);
	while (x.start < x.end && y.start < y.end) {
		uint32_t first = take_unquoted(&x, a, ignore_case);
		uint32_t second = take_unquoted(&y, b, ignore_case);
		if (first != second)
			return first < second ? -1 : 1;
	}
	return (x.start < x.end) - (y.start < y.end);
}

uint64_t cell_hash(const struct cell *cell, bool ignore_case, uint64_t seed)
{
	for (struct span rest = cell_text(cell); rest.start < rest.end; seed ^= seed >> 29)
		seed = (seed ^ take_unquoted(&rest, cell, ignore_case)) * 0x9e3779b97f4a7c15;
	return seed;
}

bool cell_says_missing(const struct cell *cell)
{
	/* Most cells are told by their first byte. */
	return !cell->bytes ||
	       (cell->bytes <= strlen("#N/A") && is_one_of(*cell->start, "nN#\\-?<\xe2\xc2\xa0") &&
		(is_among(cell_text(cell), "na|n/a|#n/a|null|none|\\n|-|?|<na>|nat|–|—|") ||
		 !span_bytes(without_blanks(cell_text(cell)))));
}

static bool is_listed_word(const struct cell *cell, const struct number *number, struct span word)
{
	struct number listed;
	const struct cell other = {word.start, (uint32_t)span_bytes(word), false, false};
	return cell_compare(cell, &other, true) == 0 ||
	       (number && is_one_of(*word.start, "-0123456789") &&
		number_scan(word, '.', &listed) && listed.real.start == word.start &&
		listed.value == number->value && number_compare(&listed, number) == 0);
}

bool cell_is_listed(const struct cell *cell, const char *words, char decimal)
{
	struct number number;
	bool is_number = words && decimal &&
			 (number_scan(cell_text(cell), decimal, &number) ||
			  number_scan(cell_text(cell), decimal == '.' ? ',' : '.', &number)) &&
			 number.form != FORM_COMPLEX;
	for (const char *word = words, *end; word; word = *end ? end + 1 : NULL) {
		end = strchrnul(word, ',');
		if (is_listed_word(cell, is_number ? &number : NULL,
				   without_blanks((struct span){word, end})))
			return true;
	}
	return words && strchr(words, ',') && is_listed_word(cell, NULL, span_of(words));
}

bool cell_is_whole(const struct cell *cell, int64_t *ret_value)
{
	return chars_to_int64(cell->start, cell_text(cell).end, ret_value) == cell_text(cell).end;
}

bool cell_is_boolean(const struct cell *cell, bool *ret_value)
{
	if (!cell->bytes || !is_one_of(*cell->start, "tTwWvVfFoO"))
		return false;
	/* Spreadsheets save them in the user's language. */
	*ret_value = is_among(cell_text(cell), "true|wahr|waar|vrai|vero|verdadero|verdadeiro|");
	return *ret_value || is_among(cell_text(cell), "false|falsch|onwaar|faux|falso|");
}

bool cell_is_spreadsheet_error(const struct cell *cell)
{
	if (cell->bytes < strlen("###") || *cell->start != '#')
		return false;
	size_t signs = 0;
	while (signs < cell->bytes && cell->start[signs] == '#')
		signs++;
	/* Each language has its own, in capitals. */
	struct span text = cell_text(cell);
	bool is_shout = signs == 1 && cell->bytes <= 24 && !is_digit(text.start[1]) &&
			(is_one_of(text.end[-1], "!?") || span_has(text, '/'));
	for (const char *at = text.start; is_shout && at < text.end; at++)
		is_shout = *at != ' ' && !(*at >= 'a' && *at <= 'z');
	return signs == cell->bytes || is_shout || is_among(text, "#na|#nv|#error|");
}

static bool is_bracketed(struct span text)
{
	char first = *text.start, last = text.end[-1];
	return (first == '(' && last == ')') || (first == '[' && last == ']');
}

/* Statistical offices mark a withheld value with a letter in brackets. */
static bool is_placeholder(const struct cell *cell)
{
	struct span text = cell_text(cell);
	if (is_bracketed(text))
		text = (struct span){text.start + 1, text.end - 1};
	return cell_is_spreadsheet_error(cell) ||
	       (text.start > cell->start && is_among(text, "d|x|z|na|n/a|none|null|")) ||
	       is_among(text,
			".|..|...|--|.nan|n.a.|n.a|n.d.|n/"
			"d|nd|k.a.|nil|missing|unknown|undefined|error|"
			"err|invalid|absent|sick|ill|excused|exempt|pending|tbd|tba|tbc|dnf|dns|"
			"dnq|dq|"
			"dsq|withdrew|withdrawn|cancelled|canceled|closed|refused|skipped|"
			"incomplete|"
			"timeout|unavailable|not available|not applicable|no data|no show|n/v|void|"
			"blank|empty|withheld|");
}

static bool is_near_number(struct span text)
{
	const char *digit = text.start;
	while (digit < text.end && !is_digit(*digit))
		digit++;
	struct span rest = text;
	uint32_t first = take_character(&rest);
	bool is_wide_digit = first >= 0xff10 && first <= 0xff19;
	bool begins_a_name = is_letter(*text.start) || first == '_' ||
			     (first >= 0xc0 && (first < 0x2000 || first > 0x2bff));
	return is_wide_digit ||
	       (digit < text.end &&
		(!begins_a_name || is_among(without_blanks((struct span){text.start, digit}),
					    "about|around|approx|approx.|approximately|ca|ca.|c.|"
					    "circa|roughly|nearly|over|under|")));
}

static bool is_unit(struct span text)
{
	if (is_bracketed(text))
		return true;
	/* A rate, such as km/h, begins with a unit. */
	const char *slash = memchr(text.start, '/', span_bytes(text));
	text.end = slash ? slash : text.end;
	take_prefix(&text, "in ");
	return is_among(text,
			"%|$|€|£|¥|usd|eur|gbp|chf|s|sec|ms|us|µs|ns|min|h|hr|m|mm|cm|km|µm|um|nm|"
			"m2|m3|m²|m³|ft|g|kg|mg|t|lb|lbs|l|ml|v|mv|kv|ma|w|kw|mw|kwh|mwh|hz|khz|"
			"mhz|ghz|db|dbm|pa|hpa|kpa|mpa|bar|mbar|psi|°|°c|°f|degc|deg|rad|rpm|ppm|"
			"ppb|mph|pcs|kb|mb|gb|volt|volts|seconds|minutes|hours|days|years|");
}

enum cell_look cell_look_of_text(const struct cell *cell)
{
	static const char headings[] =
		"unit|units|einheit|text|string|name|label|id|type|description|category|item|"
		"product|place|location|site|station|city|region|country|shop|";
	if (is_placeholder(cell))
		return LOOK_PLACEHOLDER;
	if (is_unit(cell_text(cell)) || is_among(cell_text(cell), headings))
		return LOOK_UNIT;
	return is_near_number(cell_text(cell)) ? LOOK_NEAR_NUMBER : LOOK_WORD;
}

enum cell_look cell_look(const struct cell *cell, const char *missing_words)
{
	struct number number;
	bool value;
	if (cell_says_missing(cell) || cell_is_listed(cell, missing_words, '.'))
		return LOOK_MISSING;
	if (number_scan(cell_text(cell), '.', &number) ||
	    number_scan(cell_text(cell), ',', &number) || cell_is_boolean(cell, &value))
		return LOOK_NUMBER;
	return moment_is_possible(cell_text(cell)) ? LOOK_MOMENT : cell_look_of_text(cell);
}
