/* Splits the first rows of a text, and counts what they hold. */
#include "sample.h"

#include "names.h"
#include "number.h"
#include "rows.h"

/* Past this, a few long rows must do. */
#define SAMPLE_BYTES SMALL_IF_FUZZING(MIB, 512)
#define FEW_ROWS 3

/* A column of values begins within this many rows of full width. */
#define MOST_TITLES 16

#define FIRST_YEAR 1700
#define LAST_YEAR 2100

static void examine_number(struct sample *sample, const struct cell *cell, uint64_t bit,
			   struct sampled_row *row)
{
	struct number with_point, with_comma;
	bool point = number_scan(cell_text(cell), '.', &with_point);
	bool comma = number_scan(cell_text(cell), ',', &with_comma);
	sample->proves_point |= point && !comma && with_point.has_mark;
	sample->proves_comma |= comma && !point && with_comma.has_mark;
	const struct number *number = point ? &with_point : &with_comma;
	sample->has_currency |= (point || comma) && number->currency.start;
	sample->has_comma_in_number |= span_has(cell_text(cell), ',');
	sample->has_long_numbers |= cell->bytes > DOUBLE_EXACT_DIGITS + 2;
	sample->has_unit |= (point || comma) && number->unit.start;
	row->suffixed |= (point || comma) && number->unit.start ? bit : 0;
	int64_t whole;
	row->years |=
		cell_is_whole(cell, &whole) && whole >= FIRST_YEAR && whole <= LAST_YEAR ? bit : 0;
}

static struct sampled_row examine(struct sample *sample, const struct record *record)
{
	struct sampled_row row = {
		.text = record->text,
		.width = record->width,
		.used = record->used,
		.filled = record->filled,
		.holds_names = names_are_in(record, &sample->table->options),
		.is_numbered = *record_cell(record, 0)->start == '#' &&
			       is_digit(record_cell(record, 0)->start[1]),
		.begins_quoted = record_cell(record, 0)->quoted,
	};
	bool has_stray_comma = false;
	for (size_t i = 0; i < min_u64(record->width, JUDGED_COLUMNS); i++) {
		const struct cell *cell = record_cell(record, i);
		enum cell_look look = cell_look(cell, sample->table->options.missing);
		row.present |= cell->bytes ? column_bit(i) : 0;
		row.missing |= look == LOOK_MISSING ? column_bit(i) : 0;
		row.numbers |= look == LOOK_NUMBER ? column_bit(i) : 0;
		row.moments |= look == LOOK_MOMENT ? column_bit(i) : 0;
		row.units |= look == LOOK_UNIT ? column_bit(i) : 0;
		row.words |= look >= LOOK_UNIT ? column_bit(i) : 0;
		if (look == LOOK_NUMBER)
			examine_number(sample, cell, column_bit(i), &row);
		has_stray_comma |= look > LOOK_MOMENT && span_has(cell_text(cell), ',');
	}
	sample->stray_commas += has_stray_comma;
	return row;
}

static bool has_value(const struct sampled_row *row)
{
	return row->numbers || row->moments;
}

static size_t count_alike(const struct sample *sample, size_t width, bool valued)
{
	size_t count = 0;
	for (size_t i = sample->first; i < sample->count; i++)
		count += sample->rows[i].width == width && (!valued || has_value(&sample->rows[i]));
	return count;
}

/* A tie goes to the later row, as titles come first; but a width that a header shares wins. */
static size_t commonest_width(const struct sample *sample, bool valued)
{
	size_t width = 0, best = 0;
	for (size_t i = sample->first; i < sample->count; i++) {
		const struct sampled_row *row = &sample->rows[i];
		if ((valued && !has_value(row)) || row->width == width)
			continue;
		size_t score = count_alike(sample, row->width, valued) * (SAMPLE_ROWS + 1) +
			       count_alike(sample, row->width, false);
		if (score >= best) {
			best = score;
			width = row->width;
		}
	}
	return width;
}

/* Below the rows that have no value at all, most of a column's cells must be of that kind. */
static bool column_holds(const struct sample *sample, uint64_t bit, bool moments)
{
	size_t before = 0, values = 0, others = 0;
	for (size_t i = sample->first; i < sample->count; i++) {
		const struct sampled_row *row = &sample->rows[i];
		if (!sample_fits(sample, i) || row->missing & bit || (row->is_numbered && bit == 1))
			continue;
		if ((moments ? row->moments : row->numbers) & bit)
			values++;
		else
			++*(values || has_value(row) ? &others : &before);
	}
	return values && values >= others && (before < MOST_TITLES || values > before);
}

void sample_summarize(struct sample *sample, size_t first)
{
	sample->first = first;
	size_t width = commonest_width(sample, true);
	width = width ? width : commonest_width(sample, false);
	/* Some programs end every row with a delimiter. */
	sample->width = 1;
	for (size_t i = first; i < sample->count; i++)
		if (sample->rows[i].width <= width)
			sample->width = max_u64(sample->width, sample->rows[i].used);

	sample->fitting = sample->valued = sample->all_valued = sample->bare_columns = 0;
	for (size_t i = first; i < sample->count; i++) {
		const struct sampled_row *row = &sample->rows[i];
		if (!sample_fits(sample, i))
			continue;
		sample->fitting++;
		sample->bare_columns = sample->width > 1 && has_value(row)
					       ? row->numbers & ~row->suffixed
					       : sample->bare_columns;
		sample->valued += has_value(row);
		sample->all_valued +=
			has_value(row) && (row->numbers | row->moments) == row->present;
	}
	sample->number_columns = sample->moment_columns = 0;
	for (size_t i = 0; i < min_u64(sample->width, JUDGED_COLUMNS); i++) {
		if (column_holds(sample, column_bit(i), false))
			sample->number_columns |= column_bit(i);
		else if (column_holds(sample, column_bit(i), true))
			sample->moment_columns |= column_bit(i);
	}
}

uint64_t sample_values(const struct sample *sample, size_t index)
{
	const struct sampled_row *row = &sample->rows[index];
	/* Over plain numbers, 24h may be a name. */
	uint64_t numbers = row->numbers & ~(row->suffixed & sample->bare_columns);
	return (numbers & sample->number_columns) | (row->moments & sample->moment_columns);
}

/* A table may have a column of numbers for each day. */
uint64_t sample_names(const struct sample *sample, size_t index)
{
	const struct sampled_row *row = &sample->rows[index];
	return (row->words & (sample->number_columns | sample->moment_columns)) |
	       (sample->width > 1 ? row->moments & sample->number_columns : 0);
}

static bool continues_rows(const struct sample *sample, const struct record *record)
{
	return sample->count && record->width > 1 &&
	       record->width == sample->rows[sample->count - 1].width;
}

/* A line that begins as #1003 does counts as a row if it has a value, and is as wide as the row
 * above it. With `hashes`, it needs no row above it. */
static int take_rows(struct sample *sample, struct span rest, bool hashes, bool *ret_met_hash)
{
	struct table *table = sample->table;
	const struct record *record = &table->record;
	const char *start = NULL;
	for (bool after_gap = false; sample->count < SAMPLE_ROWS; rest.start = record->text.end) {
		enum comment_sign sign = comment_sign_of(table, rest, !sample->count);
		int status = table_split(table, sign ? first_line_of(rest) : rest);
		sample->reached_end = record->kind == RECORD_END;
		if (status || record->kind >= RECORD_PARTIAL ||
		    (!sign && record->kind == RECORD_BAD_QUOTE))
			return status;
		*ret_met_hash |= sign == COMMENT_GLUED && record->width > 1;
		sample->has_remarks |= sign == COMMENT_SPACED && !sample->count;
		if (!record->filled) {
			after_gap = true;
		} else if (!sign || (sign == COMMENT_GLUED && record->kind == RECORD_CELLS &&
				     (hashes || continues_rows(sample, record)))) {
			struct sampled_row *row = &sample->rows[sample->count];
			*row = examine(sample, record);
			row->after_gap = after_gap;
			sample->count += !sign || has_value(row);
			after_gap = false;
			start = start ? start : rest.start;
			if (sample->count >= FEW_ROWS &&
			    (size_t)(record->text.end - start) > SAMPLE_BYTES)
				break;
		}
	}
	return 0;
}

int sample_take(struct sample *sample, struct table *table, const char *start, char delimiter)
{
	table->dialect.syntax.delimiter = delimiter;
	bool met_hash = false;
	for (bool hashes = false;; hashes = true) {
		*sample = (struct sample){
			.table = table, .syntax = table->dialect.syntax, .named = NO_ROW};
		int status =
			take_rows(sample, (struct span){start, table->text.end}, hashes, &met_hash);
		sample_summarize(sample, 0);
		if (status || hashes || !met_hash || sample->valued)
			return status;
	}
}
