/* Takes a number's signs, separators, currency and unit apart from its digits. */
#include "number.h"
#include "util/charconv.h"

#define LONGEST_UNIT_BYTES 16

struct scanner {
	struct span rest;
	char decimal;
	struct number *number;
	char *next; /* in number->plain */
	bool overflowed;
};

static void put(struct scanner *scanner, char byte)
{
	scanner->overflowed |=
		scanner->next + 1 >= scanner->number->plain + sizeof scanner->number->plain;
	if (!scanner->overflowed)
		*scanner->next++ = byte;
}

static char peek(const struct scanner *scanner, size_t offset)
{
	return offset < span_bytes(scanner->rest) ? scanner->rest.start[offset] : (char)'\0';
}

static void skip_blanks(struct scanner *scanner)
{
	for (struct span after = scanner->rest;
	     after.start < after.end && is_blank(take_character(&after));)
		scanner->rest = after;
}

static bool take_minus(struct scanner *scanner)
{
	return take_prefix(&scanner->rest, "-") || take_prefix(&scanner->rest, "−") ||
	       take_prefix(&scanner->rest, "–");
}

static size_t take_digits(struct scanner *scanner)
{
	size_t count = 0;
	for (; is_digit(peek(scanner, 0)); count++)
		put(scanner, *scanner->rest.start++);
	return count;
}

/* Takes a thousands separator that a digit follows, and returns it or 0. */
static uint32_t take_separator(struct scanner *scanner)
{
	struct span after = scanner->rest;
	uint32_t character = after.start < after.end ? take_character(&after) : 0;
	bool separates = character == (scanner->decimal == '.' ? ',' : '.') || character == '\'' ||
			 character == 0x2019 || (is_blank(character) && character != '\t');
	if (!separates || after.start == after.end || !is_digit(*after.start))
		return 0;
	scanner->rest = after;
	return character;
}

/* In India, all groups but the last have two digits. */
static bool take_groups(struct scanner *scanner, size_t first_digits, char first)
{
	uint32_t separator = take_separator(scanner), next = separator;
	if (!separator)
		return true;
	scanner->number->is_grouped = true;
	size_t digits = 0, inner = 0;
	for (; next; next = take_separator(scanner)) {
		if (next != separator || (inner && digits != inner))
			return false;
		inner = digits;
		digits = take_digits(scanner);
	}
	return first != '0' && digits == 3 &&
	       (inner == 2 ? separator == ',' && first_digits <= 2
			   : (inner == 0 || inner == 3) && first_digits <= 3);
}

/* Fortran writes D for E. */
static bool take_exponent(struct scanner *scanner)
{
	struct scanner after = *scanner;
	char letter = (char)(peek(scanner, 0) | ' ');
	if (letter != 'e' && letter != 'd')
		return false;
	after.rest.start++;
	bool is_positive = take_prefix(&after.rest, "+"),
	     is_negative = !is_positive && take_minus(&after);
	if (letter == 'd' && !is_positive && !is_negative && !scanner->number->has_mark)
		return false;
	put(&after, 'e');
	put(&after, is_negative ? '-' : '+');
	if (!take_digits(&after))
		return false;
	*scanner = after;
	return true;
}

static bool take_name(struct scanner *scanner)
{
	double ignored;
	const char *end = is_letter(peek(scanner, 0)) ? chars_to_double(scanner->rest.start,
									scanner->rest.end, &ignored)
						      : NULL;
	while (end && scanner->rest.start < end)
		put(scanner, *scanner->rest.start++);
	return end;
}

/* The text begins with a minus, for the caller to keep or drop. */
static bool take_magnitude(struct scanner *scanner, struct span *ret_text)
{
	struct number *number = scanner->number;
	ret_text->start = scanner->next;
	put(scanner, '-');
	char first = peek(scanner, 0);
	size_t digits = take_digits(scanner);
	if (digits && !take_groups(scanner, digits, first))
		return false;
	if (peek(scanner, 0) == scanner->decimal &&
	    (scanner->decimal == '.' || is_digit(peek(scanner, 1)))) {
		scanner->rest.start++;
		put(scanner, '.');
		number->has_mark = true;
		digits += take_digits(scanner);
	}
	bool named = !digits && !number->has_mark && take_name(scanner);
	if ((digits && take_exponent(scanner)) || named || number->has_mark)
		number->form = FORM_DECIMAL;
	ret_text->end = scanner->next;
	put(scanner, '\0');
	return (digits || named) && !scanner->overflowed;
}

static bool take_signed(struct scanner *scanner, struct span *ret_text)
{
	bool negative = !take_prefix(&scanner->rest, "+") && take_minus(scanner);
	skip_blanks(scanner);
	if (!take_magnitude(scanner, ret_text))
		return false;
	ret_text->start += !negative;
	return true;
}

/* A capital J alone is a joule or a seat. */
static bool scan_complex(struct scanner scanner)
{
	struct number *number = scanner.number;
	bool enclosed = take_prefix(&scanner.rest, "(");
	if (!take_signed(&scanner, &number->imaginary))
		return false;
	number->real = span_of("0");
	const char *letters = "ij";
	if (!is_letter(peek(&scanner, 0))) {
		skip_blanks(&scanner);
		number->real = number->imaginary;
		letters = "ijIJ";
		if (is_digit(peek(&scanner, 0)) || peek(&scanner, 0) == scanner.decimal ||
		    is_letter(peek(&scanner, 0)) || !take_signed(&scanner, &number->imaginary))
			return false;
	}
	number->form = FORM_COMPLEX;
	return span_bytes(scanner.rest) == 1U + enclosed && is_one_of(peek(&scanner, 0), letters) &&
	       (!enclosed || peek(&scanner, 1) == ')') && !number->is_grouped;
}

/* Some of the rarer codes of ISO 4217 are words too, as Pen and Top are, so they need capitals. */
static bool is_rare_currency_code(struct span text)
{
	static const char codes[] =
		"afn|all|amd|ang|aoa|ars|awg|azn|bam|bbd|bdt|bgn|bhd|bif|bmd|bnd|bob|bsd|btn|bwp|"
		"byn|bzd|cdf|crc|cup|cve|djf|dop|dzd|egp|ern|etb|fjd|fkp|gel|ghs|gip|gmd|gnf|gtq|"
		"gyd|hnl|hrk|htg|iqd|irr|isk|jmd|jod|kes|kgs|khr|kmf|kpw|kwd|kyd|kzt|lak|lbp|lkr|"
		"lrd|lsl|lyd|mad|mdl|mga|mkd|mmk|mnt|mop|mru|mur|mvr|mwk|mzn|nad|nio|npr|omr|pab|"
		"pen|pgk|pkr|pyg|qar|rsd|rwf|sbd|scr|sdg|shp|sle|sll|sos|srd|ssp|stn|svc|syp|szl|"
		"tjs|tmt|tnd|top|ttd|tzs|ugx|uyu|uzs|ves|vnd|vuv|wst|xaf|xcd|xof|xpf|yer|zmw|zwl|";
	bool is_in_capitals = span_bytes(text) == strlen("ARS");
	for (const char *at = text.start; is_in_capitals && at < text.end; at++)
		is_in_capitals = *at >= 'A' && *at <= 'Z';
	return is_in_capitals && is_among(text, codes);
}

static bool is_currency(struct span text)
{
	static const char names[] =
		"usd|eur|gbp|jpy|cny|chf|cad|aud|nzd|inr|brl|mxn|rub|sek|nok|dkk|pln|czk|huf|ron|"
		"try|zar|krw|sgd|hkd|twd|thb|idr|myr|php|ils|aed|sar|clp|cop|uah|ngn|rmb|btc|"
		"kr|kr.|fr.|ksh|rm|rs|rs.|rp|s/|s/.|zł|kč|руб|руб.|円|元|원|";
	size_t letters = 0;
	while (letters < span_bytes(text) && is_letter(text.start[letters]))
		letters++;
	/* As in R$ and US$. */
	struct span sign = {text.start + letters, text.end};
	uint32_t code = letters <= 3 && sign.start < sign.end ? take_character(&sign) : 0;
	bool is_sign = code == '$' || (code >= 0xa2 && code <= 0xa5) || code == 0xe3f ||
		       (code >= 0x20a0 && code <= 0x20cf) || code == 0xffe5;
	return (is_sign && sign.start == sign.end) ||
	       (span_bytes(text) > 1 && is_among(text, names));
}

/* Turkish puts the percent sign first. R10 is a resistor, not rand, and SVC01 is an id. */
static bool is_prefix_of_amount(struct span word, struct span cell)
{
	bool has_cents = span_bytes(cell) > strlen("R.00") && is_one_of(cell.end[-3], ".,");
	if (span_bytes(word) == 1 && (*word.start == '%' || *word.start == 'R'))
		return *word.start == '%' || has_cents;
	bool stands_apart = word.end < cell.end && !is_digit(*word.end);
	return is_currency(word) || ((has_cents || stands_apart) && is_rare_currency_code(word));
}

static void take_currency(struct scanner *scanner)
{
	struct scanner after = *scanner;
	struct span word = {after.rest.start, after.rest.start};
	while (span_bytes(word) < LONGEST_UNIT_BYTES && after.rest.start < after.rest.end &&
	       !is_digit(peek(&after, 0)) && !is_one_of(peek(&after, 0), "(+") &&
	       !take_minus(&after) && !is_blank(take_character(&after.rest))) {
		word.end = after.rest.start;
		/* The point of $.50 is not the currency's. */
		if (peek(&after, 0) == '.' && !is_letter(word.end[-1]))
			break;
	}
	/* CAD-100 is a ticket. */
	if (word.start == word.end || !is_prefix_of_amount(word, scanner->rest) ||
	    (is_letter(word.end[-1]) && *word.end == '-'))
		return;
	scanner->number->currency = word;
	scanner->rest.start = word.end;
	skip_blanks(scanner);
}

/* Most are one word. Only after a blank may it have digits, as m2 does, since 3f2a is no number. */
static bool take_unit(struct scanner *scanner)
{
	struct number *number = scanner->number;
	const char *digits_end = scanner->rest.start;
	skip_blanks(scanner);
	struct span unit = scanner->rest;
	if (unit.start == unit.end)
		return true;
	char first = *unit.start;
	if (span_bytes(unit) > LONGEST_UNIT_BYTES ||
	    !(is_letter(first) || first == '%' || first == '$' || first & 0x80 ||
	      (first == '/' && number->currency.start)) ||
	    take_minus(scanner))
		return false;
	const char *blank = memchr(unit.start, ' ', span_bytes(unit));
	bool has_two_words = blank && is_among((struct span){unit.start, blank},
					       "sq|cu|fl|deg|°|tsd.|mio|mio.|mrd|mrd.|");
	for (struct span rest = {has_two_words ? blank + 1 : unit.start, unit.end};
	     rest.start < rest.end;) {
		bool is_glued_digit = is_digit(*rest.start) && unit.start == digits_end;
		if (is_glued_digit || is_one_of(*rest.start, ",;|:+-") ||
		    is_blank(take_character(&rest)))
			return false;
	}
	if (is_among(unit, "am|a.m.|p.m.|") ||
	    (is_among(unit, "pm|") && span_bytes(number->real) <= 2))
		return false;
	*(!number->currency.start && is_currency(unit) ? &number->currency : &number->unit) = unit;
	return true;
}

enum sign {
	SIGN_NONE,
	SIGN_PLUS,
	SIGN_MINUS,
	SIGN_BRACKET /* an accountant's minus */
};

static enum sign take_sign(struct scanner *scanner)
{
	if (take_prefix(&scanner->rest, "("))
		return SIGN_BRACKET;
	if (take_minus(scanner))
		return SIGN_MINUS;
	return take_prefix(&scanner->rest, "+") ? SIGN_PLUS : SIGN_NONE;
}

/* As in 20.– and 12,--. */
static void take_dash_for_cents(struct scanner *scanner)
{
	struct scanner after = *scanner;
	bool has_mark = scanner->number->has_mark
				? scanner->rest.start[-1] == '.'
				: scanner->decimal == ',' && take_prefix(&after.rest, ",");
	while (has_mark && take_minus(&after))
		*scanner = after;
}

static bool scan_amount(struct scanner scanner)
{
	struct number *number = scanner.number;
	enum sign sign = take_sign(&scanner);
	if (sign && !is_digit(peek(&scanner, 0)))
		skip_blanks(&scanner);
	take_currency(&scanner);
	sign = sign ? sign : take_sign(&scanner);
	/* A spreadsheet's accounting format writes 0 as "$ -". */
	if (number->currency.start && sign == SIGN_MINUS && !span_bytes(scanner.rest))
		scanner.rest = span_of("0");
	bool named = is_letter(peek(&scanner, 0));
	if (!take_magnitude(&scanner, &number->real) || (named && span_bytes(scanner.rest)))
		return false;

	take_dash_for_cents(&scanner);
	if (sign == SIGN_BRACKET && !take_prefix(&scanner.rest, ")")) {
		if (!span_bytes(scanner.rest) || *--scanner.rest.end != ')')
			return false;
	} else if (!sign && take_minus(&scanner)) {
		sign = SIGN_MINUS;
		if (span_bytes(scanner.rest) && peek(&scanner, 0) != ' ')
			return false;
	}
	number->real.start += sign < SIGN_MINUS;
	return take_unit(&scanner);
}

static struct scanner scanner_new(struct span text, char decimal, struct number *number)
{
	number->form = FORM_WHOLE;
	number->imaginary = span_of("0");
	number->currency = number->unit = (struct span){0};
	number->has_mark = number->is_grouped = false;
	return (struct scanner){text, decimal, number, number->plain, false};
}

/* Needs no copy, and so may be of any length. */
static bool scan_plain(struct scanner scanner)
{
	struct number *number = scanner.number;
	struct span text = scanner.rest;
	if (chars_to_double(text.start, text.end, &number->value) != text.end)
		return false;
	number->real = text;
	for (const char *at = text.start + (*text.start == '-'); at < text.end; at++) {
		if (!is_digit(*at)) {
			number->form = FORM_DECIMAL;
			number->has_mark = *at == '.';
			break;
		}
	}
	return !number->has_mark || scanner.decimal == '.';
}

bool number_scan(struct span text, char decimal, struct number *ret_number)
{
	if (scan_plain(scanner_new(text, decimal, ret_number)))
		return true;
	/* A comment follows a blank, so that 1.#INF is not taken for 1. In 12 #3 it is a flat. */
	const char *comment = memmem(text.start, span_bytes(text), " #", 2);
	bool has_comment = comment && !is_digit(comment[2]);
	text = without_blanks((struct span){text.start, has_comment ? comment : text.end});
	if (text.start == text.end)
		return false;
	bool may_be_complex = is_one_of(text.end[-1], "ijIJ)");
	return ((may_be_complex && scan_complex(scanner_new(text, decimal, ret_number))) ||
		scan_amount(scanner_new(text, decimal, ret_number))) &&
	       chars_to_double(ret_number->real.start, ret_number->real.end, &ret_number->value);
}
