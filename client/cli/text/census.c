/* Looks at each cell of a column once. */
#include "census.h"

#include <math.h>

/* What kind of text a column has matters only while there is little, or only placeholders. */
#define JUDGED_TEXTS 64

static void note(const struct cell **first, const struct cell *cell, bool applies)
{
	if (applies && !*first)
		*first = cell;
}

/* Units are short. */
static struct excerpt copy_of(struct span text)
{
	struct excerpt copy = {0};
	if (span_bytes(text))
		memcpy(copy.text, text.start, span_bytes(text));
	return copy;
}

static bool is_same(struct span text, const struct excerpt *kept)
{
	size_t bytes = span_bytes(text);
	return (!bytes || strncmp(text.start, kept->text, bytes) == 0) && !kept->text[bytes];
}

/* A sheet may show the currency in only some cells. Any other unit scales its number, so that 5K
 * and 300 cannot be compared. */
static void count_unit(struct census *census, struct notation *notation, const struct cell *cell,
		       const struct number *number)
{
	struct span unit = number->unit.start ? number->unit : span_of(""),
		    currency = number->currency;
	/* As in 1 day and 2 days. */
	if (span_bytes(unit) > strlen("day") && unit.end[-1] == 's' && is_letter(unit.end[-2]))
		unit.end--;
	bool is_letter_code = span_bytes(unit) == 1 && *unit.start >= 'A' && *unit.start <= 'Z' &&
			      is_digit(unit.start[-1]);
	census->units_are_letters &= is_letter_code;
	census->has_plain_letter |= is_letter_code && !is_one_of(*unit.start, "KMBGT");
	if (number->value == 0 && !span_bytes(unit) && !currency.start)
		return;
	if (currency.start && !*notation->currency.text) {
		notation->currency = copy_of(currency);
		notation->first = census->other_unit ? notation->first : cell_excerpt(cell);
	}
	if (!notation->has_first) {
		notation->has_first = true;
		notation->first = cell_excerpt(cell);
		notation->unit = copy_of(unit);
	}
	note(&census->other_unit, cell,
	     !is_same(unit, &notation->unit) ||
		     (currency.start && !is_same(currency, &notation->currency)));
}

static void count_number(struct census *census, struct column *column, const struct cell *cell,
			 const struct number *number)
{
	bool is_whole = number->form == FORM_WHOLE;
	if (number->form > census->form)
		census->form = number->form;
	census->has_fraction = census->has_fraction || number->form == FORM_COMPLEX ||
			       (!is_whole && number_has_fraction(number));
	note(&column->first_long_whole, cell,
	     is_whole && fabs(number->value) >= DOUBLE_EXACT_BELOW);
	census->has_quantity |= !is_whole || *number->real.start == '-' || number->is_grouped;
	note(&census->code, cell,
	     is_whole && *cell->start == '0' && cell->bytes > 1 && is_digit(cell->start[1]));
	column->has_fine_values |=
		span_bytes(number->real) > DOUBLE_EXACT_DIGITS + (size_t)number->has_mark;
	count_unit(census, &column->notation, cell, number);
}

/* Tries the likelier decimal mark first, and the other only if it could make a difference. */
static bool read_number(struct census *census, const struct column *column, const struct cell *cell,
			struct number *ret_number)
{
	struct span text = cell_text(cell);
	bool is_comma = census->needs_comma || column->decimal == ',';
	const struct cell **needs_first = is_comma ? &census->needs_comma : &census->needs_point;
	const struct cell **needs_second = is_comma ? &census->needs_point : &census->needs_comma;
	char first = is_comma ? ',' : '.', second = is_comma ? '.' : ',';
	if (!number_scan(text, first, ret_number)) {
		bool is_number = (span_has(text, '.') || span_has(text, ',')) &&
				 number_scan(text, second, ret_number);
		note(needs_second, cell, is_number);
		return is_number;
	}
	if (*needs_first || !(ret_number->has_mark || ret_number->is_grouped))
		return true;
	struct number other;
	if (!number_scan(text, second, &other))
		*needs_first = cell;
	else
		note(&census->either_mark, cell, other.has_mark != ret_number->has_mark);
	return true;
}

static enum cell_kind count_moment(struct census *census, struct column *column,
				   const struct cell *cell)
{
	enum date_order given = column->table->options.date_order;
	struct moment found =
		moment_scan(cell_text(cell), (struct moment_style){.order = DATES_DMY});
	if (found.needs_order) {
		struct moment readings[DATES_YMD + 1] = {[DATES_DMY] = found};
		/* An order that is out of the question need not be tried, unless all others fail.
		 */
		for (enum date_order order = DATES_MDY; order <= DATES_YMD; order++) {
			if (!census->rules_out[order] || !found.kind)
				readings[order] = moment_scan(
					cell_text(cell), (struct moment_style){.order = order});
			found = found.kind ? found : readings[order];
		}
		for (enum date_order order = DATES_DMY; found.kind && order <= DATES_YMD; order++)
			note(&census->rules_out[order], cell, !readings[order].kind);
		note(&census->needs_order, cell,
		     found.kind &&
			     (given || readings[DATES_DMY].seconds != readings[DATES_MDY].seconds ||
			      found.year_may_lead));
		census->year_may_lead |= found.year_may_lead;
	}
	static const enum cell_kind lesser_kinds[] = {[MOMENT_NONE] = CELL_TEXT,
						      [MOMENT_STAMPED] = CELL_STAMPED,
						      [MOMENT_UNREADABLE] = CELL_UNREADABLE_DATE,
						      [MOMENT_MONTH] = CELL_MONTH};
	if (found.kind < MOMENT_CLOCK)
		return lesser_kinds[found.kind];
	note(found.kind == MOMENT_CLOCK ? &census->clock : &census->date, cell, true);
	note(found.has_offset ? &census->with_offset : &census->without_offset, cell,
	     found.has_clock);
	census->shows_minutes_first |= found.shows_minutes_first;
	column->has_fine_values |= found.nanoseconds > 0;
	return CELL_MOMENT;
}

/* Returns CELL_KINDS for a missing cell. */
static enum cell_kind count_cell(struct census *census, struct column *column,
				 const struct cell *cell)
{
	struct number number;
	bool value;
	if (cell_says_missing(cell) ||
	    cell_is_listed(cell, column->table->options.missing, column->decimal)) {
		note(&column->first_gap, cell, true);
		return CELL_KINDS;
	}
	if (read_number(census, column, cell, &number)) {
		if (isnan(number.value) && number.form != FORM_COMPLEX)
			return CELL_KINDS;
		count_number(census, column, cell, &number);
		return CELL_NUMBER;
	}
	if (cell_is_boolean(cell, &value))
		return CELL_BOOLEAN;
	enum cell_kind kind = count_moment(census, column, cell);
	size_t texts = census->counts[CELL_TEXT];
	if (kind == CELL_TEXT && (texts < JUDGED_TEXTS || census->placeholders == texts)) {
		enum cell_look look = cell_look_of_text(cell);
		census->placeholders += look == LOOK_PLACEHOLDER;
		census->near_numbers += look == LOOK_NEAR_NUMBER;
	}
	return kind;
}

static bool is_decided(const struct census *census, const struct column *column,
		       enum column_use use)
{
	size_t texts = census->counts[CELL_TEXT];
	if (use != USE_ORDER || column->choice.type == TYPE_NUMBER)
		return texts;
	return texts > census->placeholders && texts > column->count / 2;
}

void census_take(struct census *census, struct column *column, enum column_use use)
{
	*census = (struct census){.units_are_letters = true};
	for (size_t row = 0; row < column->count && !is_decided(census, column, use); row++) {
		struct cell *cell = column_cell(column, row);
		enum cell_kind kind = count_cell(census, column, cell);
		cell->missing = kind == CELL_KINDS;
		column->missing_count += cell->missing;
		if (cell->missing)
			continue;
		census->present++;
		census->counts[kind]++;
		note(&census->firsts[kind], cell, true);
	}
}
