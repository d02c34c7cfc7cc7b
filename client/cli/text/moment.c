/* Finds the pattern of a date's words and numbers, and has strptime read it. */
#include "moment.h"

#include <time.h>

#include "util/charconv.h"

#define LONGEST_TEXT_BYTES 96
#define MOST_PARTS 3

/* A date without its separators. In the pattern, Y has four digits, N has one or two, and A is a
 * word. */
struct date {
	char pattern[MOST_PARTS + 1];
	char text[LONGEST_TEXT_BYTES * 2];
	char separator; /* the first */
	bool has_signs; /* for year and month, as in Japan */
	bool has_foreign_month;
	size_t last_digits;
};

static size_t count_digits(const char *at)
{
	return strspn(at, "0123456789");
}

static struct span take_word(const char **at)
{
	const char *start = *at;
	while (is_letter(**at) || **at & 0x80)
		++*at;
	return (struct span){start, *at};
}

static bool take_zone(const char **at, struct moment *moment)
{
	static const struct {
		const char *names;
		int hours;
	} zones[] = {
		{"z|ut|utc|gmt|wet|", 0}, {"cet|mez|bst|west|", 1},
		{"cest|mesz|eet|", 2},    {"eest|msk|", 3},
		{"jst|kst|", 9},          {"edt|", -4},
		{"est|cdt|", -5},         {"cst|mdt|", -6},
		{"mst|pdt|", -7},         {"pst|", -8},
	};
	*at += **at == ' ';
	struct span name = take_word(at);
	for (size_t i = 0; i < COUNT_OF(zones); i++) {
		if (is_among(name, zones[i].names)) {
			moment->seconds -= (int64_t)zones[i].hours * 3600;
			moment->has_offset = true;
		}
	}
	if (span_bytes(name) && !moment->has_offset && !is_among(name, "uhr|uur|h|hrs|"))
		return false;
	if (**at != '+' && **at != '-')
		return true;
	struct tm zone = {0};
	*at = strptime(*at, "%z", &zone);
	moment->seconds -= zone.tm_gmtoff;
	moment->has_offset = true;
	/* Go's times end in "+0100 CET", and JavaScript's in a name in brackets. */
	if (*at && **at == ' ' && !is_digit((*at)[1]))
		*at += strlen(*at);
	return *at;
}

/* strptime knows neither fractions nor durations such as 25:30. */
static bool take_clock(const char **at, bool minutes_first, struct moment *moment)
{
	int64_t parts[3] = {0};
	size_t count = 0;
	do {
		*at += count > 0;
		size_t digits = count_digits(*at);
		if (count ? digits != 2 || **at > '5' : digits < 1 || digits > 4)
			return false;
		parts[count++] = strtol(*at, NULL, 10);
		*at += digits;
	} while (count < COUNT_OF(parts) && **at == ':');

	bool has_fraction = is_one_of(**at, count == 3 ? ".,:" : ".") && is_digit((*at)[1]);
	*at += has_fraction;
	for (uint32_t scale = NS_PER_S / 10; has_fraction && is_digit(**at); scale /= 10)
		moment->nanoseconds += (uint32_t)(*(*at)++ - '0') * scale;

	static const char *const halves[] = {"am|a.m.|", "pm|p.m.|"};
	struct span rest = without_blanks(span_of(*at));
	rest.end = rest.start + strspn(rest.start, "AaPpMm.");
	for (int64_t half = 0; half < 2; half++) {
		if (is_among(rest, halves[half]) && parts[0] <= 12) {
			parts[0] = parts[0] % 12 + 12 * half;
			*at = rest.end;
		}
	}
	moment->has_clock = true;
	moment->shows_minutes_first = count == 2 && (has_fraction || parts[0] > 24);
	moment->seconds = count == 2 && minutes_first ? parts[0] * 60 + parts[1]
						      : parts[0] * 3600 + parts[1] * 60 + parts[2];
	return true;
}

/* In German, French, Spanish, Portuguese, Italian and Dutch, where English has another word. */
static bool is_foreign_month(struct span word)
{
	return is_among(
		word,
		"januar|jänner|janv|janvier|ene|enero|janeiro|gennaio|januari|februar|févr|"
		"février|febrero|fev|fevereiro|febbraio|februari|mär|märz|mrz|mars|marzo|março|"
		"mrt|maart|avr|avril|abr|abril|aprile|mai|mayo|maio|maggio|mei|juni|juin|junio|"
		"junho|giu|giugno|juli|juil|juillet|julio|julho|lug|luglio|août|ago|agosto|"
		"augustus|septembre|septiembre|setembro|settembre|okt|oktober|octobre|octubre|"
		"outubro|ott|ottobre|novembre|noviembre|novembro|dez|dezember|déc|décembre|dic|"
		"diciembre|dezembro|dicembre|");
}

/* Adds the parts of some text to the date. */
static bool split_date(const char *at, struct date *date)
{
	static const char fillers[] =
		"mo|di|mi|do|fr|sa|so|st|nd|rd|th|of|at|t|mon|tue|tues|wed|thu|thur|thurs|fri|sat|"
		"sun|"
		"monday|tuesday|wednesday|thursday|friday|saturday|sunday|年|月|日|년|월|일|de|"
		"del|";
	for (size_t count = strlen(date->pattern); *at;) {
		/* A comma without a blank is more likely between cells. */
		if (*at == ',' && at[1] != ' ' && strcmp(date->pattern, "AN") != 0)
			return false;
		if (is_one_of(*at, " ,./-")) {
			if (count && !date->separator)
				date->separator = *at;
			if (!count && *at != ' ' && *at != ',' && *at != '.')
				return false;
			at++;
			continue;
		}
		size_t digits = count_digits(at);
		struct span part = digits ? (struct span){at, at + digits} : take_word(&at);
		at += digits;
		date->has_signs |= !digits && span_bytes(part) && *part.start & 0x80;
		if (!digits && is_among(part, fillers))
			continue;

		if (count == MOST_PARTS || digits == 3 || digits > 4 ||
		    (!digits && span_bytes(part) < 3))
			return false;
		date->has_foreign_month |= !digits && is_foreign_month(part);
		part.end -= is_among(part, "sept|");
		date->pattern[count++] = "ANN?Y"[digits];
		date->last_digits = digits;
		*(char *)mempcpy(date->text + strlen(date->text), part.start, span_bytes(part)) =
			' ';
	}
	return true;
}

static const char *format_of(const struct date *date, enum date_order order, struct moment *moment)
{
	static const struct {
		const char *pattern, *separators;
		const char *formats[3]; /* in each order, if that matters */
	} known[] = {
		{"YNN", "", {"%Y %m %d "}},
		{"NNY", "/.-", {"%d %m %Y ", "%m %d %Y "}},
		{"NNN", "/-", {"%d %m %y ", "%m %d %y ", "%y %m %d "}},
		{"NNN", ".", {"%d %m %y ", NULL, "%y %m %d "}},
		{"NN", "/", {"%d %m ", "%m %d "}},
		{"YN", "/-", {"%Y %m "}},
		{"NY", "/-", {"%m %Y "}},
		{"NAY", "", {"%d %b %Y "}},
		{"NAN", "", {"%d %b %y "}},
		{"ANY", "", {"%b %d %Y "}},
		{"ANN", "", {"%b %d %y "}},
		{"YAN", "", {"%Y %b %d "}},
		{"AY", "", {"%b %Y "}},
		{"YA", "", {"%Y %b "}},
		{"AN", "-", {"%b %y "}},
		{"AN", "", {"%b %d "}},
		{"NA", "", {"%d %b "}},
		{"A", "", {"%b "}},
	};
	/* 1.2.3 is a version, and 2020 1 5 are three numbers. */
	if ((strcmp(date->pattern, "NNN") == 0 && date->last_digits != 2) ||
	    (strcmp(date->pattern, "YNN") == 0 && is_one_of(date->separator, " ,") &&
	     !date->has_signs))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(known); i++) {
		if (strcmp(known[i].pattern, date->pattern) != 0 ||
		    (*known[i].separators && !is_one_of(date->separator, known[i].separators)))
			continue;
		moment->needs_order = known[i].formats[1] || known[i].formats[2];
		moment->year_may_lead = known[i].formats[2] && date->separator == '-';
		return known[i].formats[moment->needs_order && order ? order - DATES_DMY : 0];
	}
	return NULL;
}

static enum moment_kind read_date(const struct date *date, enum date_order order,
				  struct moment *moment)
{
	const char *format = format_of(date, order, moment);
	/* A leap year, for dates without one. */
	struct tm time = {.tm_year = 100, .tm_mday = 1};
	const char *end = format ? strptime(date->text, format, &time) : NULL;
	if (!end || *end) {
		bool is_foreign = strcmp(date->pattern, "NAY") == 0 ||
				  (date->has_foreign_month && format && date->pattern[1]);
		return is_foreign ? MOMENT_UNREADABLE : MOMENT_NONE;
	}
	int day = time.tm_mday;
	moment->seconds += timegm(&time);
	if (time.tm_mday != day)
		return MOMENT_NONE;
	return strcmp(date->pattern, "A") == 0 ? MOMENT_MONTH : MOMENT_DATE;
}

/* As in -0:15, and pandas's 2 days 01:00:00. `before` is what stands before the clock. */
static bool read_duration(struct span before, struct moment *moment)
{
	int64_t days = 0;
	const char *end = chars_to_int64(before.start, before.end, &days);
	if (end && labs(days) < INT32_MAX &&
	    is_among(without_blanks((struct span){end, before.end}), "day|days|day,|days,|days +|"))
		moment->seconds += days * 24 * 3600;
	else if (is_among(before, "-|") && !moment->nanoseconds)
		moment->seconds = -moment->seconds;
	else
		return !span_bytes(before);
	return true;
}

/* For text that has a clock, after its date if it has one. Only hours of two digits that go up to
 * 24 are in order as text, and only after a date such as 2024-03-05. */
static enum moment_kind judge_stamp(const char *text, const char *clock)
{
	struct moment moment = {0};
	const char *rest = clock;
	if (!take_clock(&rest, false, &moment))
		return MOMENT_NONE;
	bool is_padded = count_digits(clock) == 2 && is_digit(rest[-1]) &&
			 (clock == text || (clock == text + strlen("2024-03-05 ") &&
					    count_digits(text + strlen("2024-")) == 2 &&
					    count_digits(text + strlen("2024-03-")) == 2));
	return is_padded ? MOMENT_STAMPED : MOMENT_UNREADABLE;
}

/* For text that is no date or time as a whole, but may begin with one. */
static enum moment_kind look_for_date(const char *text)
{
	const char *clock = strchr(text, ':');
	while (clock && clock > text && is_digit(clock[-1]))
		clock--;
	if (clock == text)
		return judge_stamp(text, clock);
	struct date date = {0};
	struct moment moment = {0};
	split_date(text, &date);
	bool has_date =
		strlen(date.pattern) == MOST_PARTS &&
		(strpbrk(date.pattern, "YA") || date.separator == '/') &&
		(read_date(&date, DATES_DMY, &moment) || read_date(&date, DATES_MDY, &moment));
	if (has_date && *date.pattern == 'Y')
		return clock ? judge_stamp(text, clock) : MOMENT_NONE;
	return has_date ? MOMENT_UNREADABLE : MOMENT_NONE;
}

/* Cuts the clock off the text. */
static bool read_moment(char *text, struct moment_style style, struct moment *moment)
{
	char *colon = strchr(text, ':'), *clock = colon;
	while (clock && clock > text && is_digit(clock[-1]))
		clock--;
	/* Web servers log 10/Oct/2000:13:55:36. */
	if (colon && clock > text && colon - clock == 4) {
		*colon = ' ';
		clock = colon + 1;
	}
	const char *rest = clock ? clock : text + strlen(text);
	if (clock && !take_clock(&rest, style.minutes_first && clock <= text + 1, moment))
		return false;
	/* git puts the year between the time and its zone, and date(1) after both. */
	char year[sizeof "2024"] = "";
	if (*rest == ' ' && count_digits(rest + 1) == strlen("2024"))
		rest += 1 + (stpncpy(year, rest + 1, strlen("2024")) - year);
	if (clock && !take_zone(&rest, moment))
		return false;
	if (clock && read_duration((struct span){text, clock}, moment)) {
		moment->kind = MOMENT_CLOCK;
		return !*rest && !*year;
	}
	if (clock)
		*clock = '\0';
	struct date date = {0};
	if (!split_date(text, &date) || !split_date(year, &date) || !split_date(rest, &date))
		return false;
	moment->kind = read_date(&date, style.order, moment);
	return true;
}

/* Makes 9:00pm of 9 pm. There is room for that. */
static void spell_out_hour(char *text)
{
	struct span rest = span_of(text);
	while (span_bytes(rest) && !is_digit(rest.end[-1]))
		rest.end--;
	char *half = text + span_bytes(rest);
	if (!span_bytes(rest) || span_has(rest, ':') ||
	    !is_among(without_blanks(span_of(half)), "am|pm|a.m.|p.m.|"))
		return;
	memmove(half + strlen(":00"), half, strlen(half) + 1);
	memcpy(half, ":00", sizeof ":00" - 1);
}

struct moment moment_scan(struct span text, struct moment_style style)
{
	struct moment moment = {0};
	char copy[LONGEST_TEXT_BYTES];
	if (span_bytes(text) < strlen("1/2") || span_bytes(text) + sizeof ":00" > sizeof copy ||
	    span_has(text, '\0'))
		return moment;
	if (*text.start == '[' && text.end[-1] == ']')
		text = (struct span){text.start + 1, text.end - 1};
	*(char *)mempcpy(copy, text.start, span_bytes(text)) = '\0';
	spell_out_hour(copy);
	/* A quarter is its first month. */
	if (*copy == 'Q' && is_one_of(copy[1], "1234") && is_one_of(copy[2], " -/") &&
	    count_digits(copy + 3) == 4 && !copy[7])
		memcpy(copy, &"01/04/07/10/"[3 * (copy[1] - '1')], strlen("01/"));
	char uncut[sizeof copy];
	memcpy(uncut, copy, strlen(copy) + 1);
	return read_moment(copy, style, &moment) ? moment
						 : (struct moment){.kind = look_for_date(uncut)};
}

bool moment_is_possible(struct span text)
{
	for (enum date_order order = DATES_DMY; order <= DATES_YMD; order++) {
		struct moment moment = moment_scan(text, (struct moment_style){.order = order});
		if (moment.kind >= MOMENT_CLOCK || !moment.needs_order)
			return moment.kind >= MOMENT_CLOCK;
	}
	return false;
}
