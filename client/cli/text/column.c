/* Gathers a column's cells, and turns them into numbers once its type is known. */
#include "column.h"

#include "format/number_kind.h"
#include "rows.h"

int column_collect(struct table *table, const char **at, size_t first, size_t count,
		   struct spool *cells)
{
	const struct record *record = &table->record;
	int status;
	while (!(status = rows_next(table, at)) && record->kind == RECORD_CELLS) {
		status = spool_append(cells, record_cell(record, first),
				      count * sizeof(struct cell), table->name);
		if (status)
			break;
	}
	return status;
}

void column_number(const struct column *column, const struct cell *cell, struct number *ret_number)
{
	struct span text = cell_text(cell);
	bool is_true;
	if (column->type == COLUMN_BOOLEAN && cell_is_boolean(cell, &is_true))
		text = span_of(is_true ? "1" : "0");
	number_scan(text, column->decimal, ret_number);
}

uint32_t column_dtype(const struct column *column)
{
	if (column->type == COLUMN_COMPLEX)
		return GRIDDLE_COMPLEX128;
	if (column->type == COLUMN_DECIMAL || column->missing_count)
		return GRIDDLE_FLOAT64;
	return column->type == COLUMN_BOOLEAN ? GRIDDLE_BOOL : GRIDDLE_INT64;
}

bool column_has_words(const struct column *column)
{
	for (size_t row = 0; column->type == COLUMN_TEXT && row < column->count; row++) {
		const struct cell *cell = column_cell(column, row);
		if (!cell->missing && !cell_says_missing(cell) &&
		    !is_among(cell_text(cell), "nan|"))
			return true;
	}
	return false;
}

bool column_fits_int64(const struct column *column)
{
	for (size_t row = 0;
	     column->type == COLUMN_WHOLE && column->first_long_whole && row < column->count;
	     row++) {
		struct number number;
		int64_t value;
		if (column_cell(column, row)->missing)
			continue;
		column_number(column, column_cell(column, row), &number);
		if (number_store(&number, GRIDDLE_INT64, &value) != NUMBER_FITS)
			return false;
	}
	return column->type == COLUMN_WHOLE;
}

int column_check_exact(const struct column *column, uint32_t dtype)
{
	const struct cell *cell = column->first_long_whole;
	if (!cell || column->type != COLUMN_WHOLE || dtype == GRIDDLE_INT64)
		return 0;
	return FAIL_AT(column->table, cell->start,
		       "%s may be rounded by %s, which %s; give --dtype %s to allow that",
		       cell_excerpt(cell).text, griddle_dtype_name(dtype),
		       column->missing_count ? "alone can hold the missing values"
					     : "another column needs",
		       griddle_dtype_name(dtype));
}

static int refuse_misfit(const struct column *column, const struct cell *cell, uint32_t dtype,
			 enum number_fit fit)
{
	static const char *const causes[] = {
		[NUMBER_OUT_OF_RANGE] = "is out of range for",
		[NUMBER_NOT_INTEGER] = "is not an integer, so it cannot be read as",
		[NUMBER_NOT_REAL] = "is complex, so it cannot be read as",
	};
	const struct input_options *options = &column->table->options;
	if (cell->missing)
		return FAIL_AT(
			column->table, cell->start,
			"a missing value, '%s', is not an integer, so it cannot be read as %s",
			cell_excerpt(cell).text, griddle_dtype_name(dtype));
	if (fit == NUMBER_OUT_OF_RANGE && dtype == GRIDDLE_INT64 && !options->dtype &&
	    !options->text_dtype)
		return FAIL_AT(column->table, cell->start,
			       "%s does not fit in int64; use --dtype uint64, or --dtype float64 "
			       "to round it",
			       cell_excerpt(cell).text);
	return FAIL_AT(column->table, cell->start, "%s %s %s", cell_excerpt(cell).text, causes[fit],
		       griddle_dtype_name(dtype));
}

int column_store(const struct column *column, uint32_t dtype, bool zero_for_missing,
		 char *ret_items)
{
	size_t step = griddle_dtype_bytes(dtype) * column->stride;
	bool has_nan = number_kind_has_nan(dtype_kind_of(dtype));
	struct number number, missing;
	number_scan(span_of(zero_for_missing && !has_nan ? "0" : "nan"), '.', &missing);
	for (size_t row = 0; row < column->count; row++, ret_items += step) {
		const struct cell *cell = column_cell(column, row);
		if (!cell->missing)
			column_number(column, cell, &number);
		enum number_fit fit =
			number_store(cell->missing ? &missing : &number, dtype, ret_items);
		if (fit != NUMBER_FITS)
			return refuse_misfit(column, cell, dtype, fit);
	}
	return 0;
}
