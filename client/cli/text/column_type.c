/* Settles a column's type from its census, or says which two readings are left and what chooses. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "census.h"
#include "proto/base/printable.h"
#include "rows.h"

#define LONGEST_ADVISED_BYTES 128

struct verdict {
	struct column *column;
	enum column_use use;
	bool may_be_text;
	struct census census;
	bool is_text;
};

/* A word as a shell takes it, or "" if a message would not show it whole. */
PRINTF_LIKE(1, 2) static struct advice shell_word(const char *format, ...)
{
	char text[LONGEST_ADVISED_BYTES], shown[LONGEST_ADVISED_BYTES];
	va_list values;
	va_start(values, format);
	int bytes = vsnprintf(text, sizeof text, format, values);
	va_end(values);
	escape_into(shown, sizeof shown, text, text + strlen(text));
	char quote = strchr(text, '\'') ? '"' : '\'';
	struct advice word = {0};
	if (strlen(text) == (size_t)bytes && strcmp(shown, text) == 0 &&
	    !(quote == '"' && strpbrk(text, "\"$`\\!")))
		snprintf(word.text, sizeof word.text, "%c%s%c", quote, text, quote);
	return word;
}

struct advice column_option_for(const struct column *column, const char *suffix)
{
	const struct choice *choice = &column->choice;
	struct advice advice, word = {0};
	if (choice->is_variable) {
		snprintf(advice.text, sizeof advice.text, "`%s%s` in its place",
			 excerpt_of(choice->spelling.start, choice->spelling.end).text, suffix);
		return advice;
	}
	if (choice->value)
		word = shell_word("%.*s%s%s", (int)(choice->spelling.end - choice->value),
				  choice->value, suffix, choice->spelling.end);
	if (!*word.text)
		word = shell_word("%zu%s", choice->index + 1, suffix);
	snprintf(advice.text, sizeof advice.text, "%s %.*s", choice->is_key ? "--by" : "--column",
		 LONGEST_ADVISED_BYTES + 2, word.text);
	return advice;
}

/* Keys that are only compared for equality are right as text. Otherwise this refuses the column. */
PRINTF_LIKE(3, 4)
static int doubt(struct verdict *verdict, const struct cell *cell, const char *format, ...)
{
	const struct column *column = verdict->column;
	verdict->is_text = verdict->may_be_text && verdict->use == USE_GROUPS;
	if (verdict->is_text)
		return 0;
	char cause[640];
	va_list values;
	va_start(values, format);
	vsnprintf(cause, sizeof cause, format, values);
	va_end(values);
	return FAIL_AT(column->table, cell->start, "'%s' %s%s%s", cell_excerpt(cell).text, cause,
		       verdict->may_be_text ? "; to order the column as text, give " : "",
		       verdict->may_be_text ? column_option_for(column, ":text").text : "");
}

static uint64_t line_of(const struct verdict *verdict, const struct cell *cell)
{
	return table_line(verdict->column->table, cell->start);
}

/* What the row may be instead, if it is the first or among the last. */
static struct advice advise_on_row(const struct column *column, const struct cell *cell)
{
	const struct table *table = column->table;
	struct advice advice = {0};
	if (table->is_live && table->lines_before)
		return advice;
	uint64_t lines = table->is_live ? UINT64_MAX : rows_lines_from(table, cell->start);
	if (cell == column->cells && !table->header.first.start)
		snprintf(advice.text, sizeof advice.text,
			 "; if its line is a header, give --header");
	else if (cell == column->cells)
		snprintf(advice.text, sizeof advice.text,
			 "; if its line is part of the header, give --header-rows %" PRIu64,
			 table_line(table, cell->start));
	else if (lines <= MOST_NOTE_LINES)
		snprintf(advice.text, sizeof advice.text,
			 "; if the table ends above it, give --footer %" PRIu64, lines);
	return advice;
}

static int doubt_stray(struct verdict *verdict, enum cell_kind kind)
{
	static const char *const nouns[] = {"a number", "a date or a time", "true or false"};
	const struct census *census = &verdict->census;
	const struct cell *stray = NULL;
	for (enum cell_kind other = 0; other < CELL_KINDS; other++)
		if (other != kind && census->firsts[other] &&
		    (!stray || census->firsts[other] < stray))
			stray = census->firsts[other];
	if (!stray)
		return 0;
	const struct cell *unreadable = census->firsts[CELL_UNREADABLE_DATE];
	if (unreadable && (kind == CELL_MOMENT || stray == unreadable) &&
	    verdict->use != USE_VALUES)
		return doubt(
			verdict, unreadable,
			"may be a date, but its month, time or zone cannot be read; write it as "
			"2024-03-05");
	if (stray == census->firsts[CELL_MOMENT] && census->counts[CELL_MOMENT] == census->present)
		return doubt(verdict, stray,
			     "is not a number; dates and times can only be keys, or be compared, "
			     "sorted or picked into text");
	const char *listed = verdict->column->table->options.missing;
	struct advice word = shell_word("%s%s%.*s", listed ? listed : "", listed ? "," : "",
					(int)stray->bytes, stray->start);
	if (span_has(cell_text(stray), '"') || (listed && span_has(cell_text(stray), ',')))
		*word.text = '\0';
	return doubt(verdict, stray, "is not %s; if it stands for a missing value, %s%s%s",
		     nouns[kind], *word.text ? "give --missing " : "write NA", word.text,
		     advise_on_row(verdict->column, stray).text);
}

/* For a cell such as 1.200 in a column that does not show its mark. Returns 0 if it is open. */

static char usual_mark(const struct verdict *verdict, const struct cell *cell)
{
	const struct dialect *dialect = &verdict->column->table->dialect;
	const char *currency = verdict->column->notation.currency.text;
	struct number number;
	number_scan(cell_text(cell), '.', &number);
	if (dialect->decimal)
		return dialect->decimal;
	if (*currency)
		return is_among(span_of(currency), "$|us$|usd|£|gbp|¥|₹|") &&
				       dialect->syntax.delimiter != ';'
			       ? '.'
			       : 0;
	return number.has_mark && !dialect->point_is_doubtful ? '.' : 0;
}

static int settle_decimal(struct verdict *verdict)
{
	struct column *column = verdict->column;
	const struct census *census = &verdict->census;
	const struct cell *point = census->needs_point, *comma = census->needs_comma;
	char known = column->table->options.decimal ? column->table->options.decimal
						    : column->notation.decimal;
	const struct cell *misfit = known == '.' ? comma : known ? point : NULL;
	if (misfit)
		return doubt(verdict, misfit, "is not a number if the decimal mark is a %s",
			     known == '.' ? "point" : "comma");
	if (point && comma)
		return doubt(verdict, point < comma ? comma : point,
			     "needs a %s as the decimal mark, but '%s' on line %" PRIu64
			     " needs a %s",
			     point < comma ? "comma" : "point",
			     cell_excerpt(point < comma ? point : comma).text,
			     line_of(verdict, point < comma ? point : comma),
			     point < comma ? "point" : "comma");
	if (!known && (point || comma))
		known = point ? '.' : ',';
	if (!known && census->either_mark) {
		const struct cell *cell = census->either_mark;
		bool has_comma = span_has(cell_text(cell), ',');
		known = usual_mark(verdict, cell);
		if (!known)
			return doubt(verdict, cell,
				     "may have a thousands separator or a decimal mark; give "
				     "--decimal %s for the first, or --decimal %s for the second",
				     has_comma ? "point" : "comma", has_comma ? "comma" : "point");
	}
	column->notation.decimal = known;
	return 0;
}

/* Of a number with a unit and one without, the first is the likelier slip. */
static int doubt_units(struct verdict *verdict)
{
	const struct column *column = verdict->column;
	const struct cell *cell = verdict->census.other_unit;
	struct excerpt other = column->notation.first;
	if (*column->notation.unit.text && is_digit(cell_text(cell).end[-1]) &&
	    !column->table->is_live) {
		other = cell_excerpt(cell);
		cell = verdict->census.firsts[CELL_NUMBER];
	}
	return doubt(
		verdict, cell,
		"and '%s' do not have the same unit or currency, and a column can have only one%s",
		other.text, cell == column->cells ? advise_on_row(column, cell).text : "");
}

static int settle_numbers(struct verdict *verdict)
{
	struct column *column = verdict->column;
	const struct census *census = &verdict->census;
	verdict->is_text = verdict->may_be_text && census->other_unit &&
			   census->units_are_letters && census->has_plain_letter;
	if (verdict->is_text)
		return 0;
	if (census->other_unit)
		return doubt_units(verdict);
	if (census->form == FORM_COMPLEX && verdict->use != USE_VALUES)
		return doubt(verdict, census->firsts[CELL_NUMBER],
			     "is in a column of complex numbers, which have no order");
	int status = settle_decimal(verdict);
	if (status || verdict->is_text)
		return status;

	/* 1,200 was counted as one reading had it. */
	char decimal = column->notation.decimal;
	if (decimal && decimal != column->decimal) {
		*column = (struct column){.table = column->table,
					  .choice = column->choice,
					  .cells = column->cells,
					  .count = column->count,
					  .stride = column->stride,
					  .notation = column->notation,
					  .decimal = decimal};
		census_take(&verdict->census, column, verdict->use);
	}
	bool is_whole =
		census->form == FORM_WHOLE || (column->first_long_whole && !census->has_fraction);
	column->type = is_whole                       ? COLUMN_WHOLE
		       : census->form == FORM_DECIMAL ? COLUMN_DECIMAL
						      : COLUMN_COMPLEX;
	return 0;
}

static int settle_date_order(struct verdict *verdict)
{
	static const char *const names[] = {NULL, "dmy", "mdy", "ymd"};
	const struct census *census = &verdict->census;
	const struct cell *const *rules_out = census->rules_out;
	enum date_order *order = &verdict->column->moment_style.order;
	*order = verdict->column->table->options.date_order;
	if (*order)
		return rules_out[*order] ? doubt(verdict, rules_out[*order],
						 "is not a date in the order %s", names[*order])
					 : 0;

	enum date_order possible[DATES_YMD];
	size_t count = 0;
	for (enum date_order each = DATES_DMY; each <= DATES_YMD; each++)
		if (!rules_out[each] && (each != DATES_YMD || census->year_may_lead || !count))
			possible[count++] = each;
	if (!count)
		return doubt(verdict, rules_out[DATES_DMY],
			     "is not a date with the day first, and '%s' on line %" PRIu64
			     " is not one with the month first",
			     cell_excerpt(rules_out[DATES_MDY]).text,
			     line_of(verdict, rules_out[DATES_MDY]));
	*order = possible[0];
	if (count == 1 || !census->needs_order || verdict->use == USE_GROUPS)
		return 0;
	return doubt(verdict, census->needs_order,
		     "may begin with the %s or the %s; give --date-order %s for the first, or "
		     "--date-order %s for the second",
		     possible[0] == DATES_DMY ? "day" : "month",
		     possible[1] == DATES_MDY ? "month" : "year", names[possible[0]],
		     names[possible[1]]);
}

static int settle_moments(struct verdict *verdict)
{
	const struct census *census = &verdict->census;
	verdict->column->type = COLUMN_MOMENTS;
	verdict->column->moment_style.minutes_first = census->shows_minutes_first;
	if (census->clock && census->date)
		return doubt(verdict, census->clock, "has no date, but line %" PRIu64 " has one",
			     line_of(verdict, census->date));
	if (census->with_offset && census->without_offset)
		return doubt(verdict, census->without_offset,
			     "has no time zone, but line %" PRIu64 " has one",
			     line_of(verdict, census->with_offset));
	return settle_date_order(verdict);
}

/* A --column is numbers where that gives another order than its text does. */
static bool are_equally_long(const struct column *column)
{
	uint32_t bytes = 0;
	for (size_t row = 0; row < column->count; row++) {
		const struct cell *cell = column_cell(column, row);
		if (cell->bytes && bytes && cell->bytes != bytes)
			return false;
		bytes = cell->bytes ? cell->bytes : bytes;
	}
	return true;
}

/* A few numbers among titles are titles too, but a few words among numbers are slips. */
static bool keys_are_text(const struct column *column, const struct census *census,
			  enum cell_kind kind)
{
	bool has_codes = census->code && !census->has_quantity &&
			 (column->choice.is_key || column->table->options.takes_words ||
			  are_equally_long(column));
	size_t typed = census->counts[kind];
	/* Stamps are in order as text, unless some like them are not. */
	if (kind == CELL_MOMENT && census->counts[CELL_UNREADABLE_DATE])
		typed += census->counts[CELL_UNREADABLE_DATE] + census->counts[CELL_STAMPED];
	size_t strays = census->present - typed;
	if (!typed || has_codes)
		return true;
	return typed == strays ? !census->placeholders && !census->near_numbers
			       : typed < strays && census->placeholders < strays;
}

static int settle(struct verdict *verdict)
{
	struct column *column = verdict->column;
	struct census *census = &verdict->census;
	census_take(census, column, verdict->use);
	const size_t *counts = census->counts;

	enum cell_kind kind =
		counts[CELL_BOOLEAN] > counts[CELL_NUMBER] ? CELL_BOOLEAN : CELL_NUMBER;
	if (verdict->may_be_text &&
	    counts[CELL_MOMENT] + counts[CELL_UNREADABLE_DATE] > counts[kind])
		kind = CELL_MOMENT;
	if (verdict->may_be_text && census->present && counts[CELL_MONTH] == census->present)
		return settle_moments(verdict);
	verdict->is_text = verdict->may_be_text && keys_are_text(column, census, kind);
	int status = verdict->is_text ? 0 : doubt_stray(verdict, kind);
	if (status || verdict->is_text)
		return status;
	column->type = COLUMN_BOOLEAN;
	return kind == CELL_BOOLEAN  ? 0
	       : kind == CELL_MOMENT ? settle_moments(verdict)
				     : settle_numbers(verdict);
}

int column_settle_type(struct column *column, enum column_use use)
{
	const struct table *table = column->table;
	struct verdict verdict = {.column = column,
				  .use = use,
				  .may_be_text =
					  use != USE_VALUES && column->choice.type != TYPE_NUMBER,
				  .is_text = column->choice.type == TYPE_TEXT};
	if (verdict.is_text && use == USE_VALUES)
		return FAIL_USAGE("%s: this job needs numbers, so its column cannot be :text",
				  table->name);
	column->decimal = column->notation.decimal;
	if (!column->decimal)
		column->decimal = table->dialect.decimal == ',' ? ',' : '.';
	int status = verdict.is_text ? 0 : settle(&verdict);
	if (status || !verdict.is_text)
		return status;

	column->type = COLUMN_TEXT;
	column->missing_count = 0;
	for (size_t row = 0; row < column->count; row++) {
		struct cell *cell = column_cell(column, row);
		cell->missing = !cell->bytes || cell_is_listed(cell, table->options.missing, 0);
		column->missing_count += cell->missing;
	}
	return 0;
}
