/* Collects numbers into an array, widening those it has when a cell needs a wider dtype. */
#include "column.h"

#include <inttypes.h>

#include "cell.h"
#include "format/number_kind.h"

void column_init(struct column *column, const struct rows *rows, uint32_t dtype)
{
	*column = (struct column){
		.rows = rows,
		.decimal = rows->dialect.decimal,
		.dtype = dtype ? dtype : GRIDDLE_INT64,
		.inferred = !dtype,
		.form = FORM_INTEGER,
	};
}

void column_done(struct column *column)
{
	spool_done(&column->items);
	spool_done(&column->negative_zeros);
}

static void widen_to_real(struct column *column)
{
	for (size_t offset = 0; offset < column->items.used; offset += sizeof(double)) {
		int64_t integer;
		memcpy(&integer, column->items.data + offset, sizeof integer);
		double real = (double)integer;
		memcpy(column->items.data + offset, &real, sizeof real);
	}

	const uint64_t *positions = (const uint64_t *)column->negative_zeros.data;
	for (size_t i = 0; i < column->negative_zeros.used / sizeof *positions; i++)
		((double *)column->items.data)[positions[i]] = -0.0;

	column->dtype = GRIDDLE_FLOAT64;
	column->form = FORM_REAL;
}

static int widen_to_complex(struct column *column)
{
	int status = spool_reserve(&column->items, column->items.used, column->rows->name);
	if (status)
		return status;

	double *parts = (double *)column->items.data;
	for (uint64_t i = column->count; i-- > 0;) {
		parts[2 * i] = parts[i];
		parts[2 * i + 1] = 0;
	}
	column->items.used *= 2;
	column->dtype = GRIDDLE_COMPLEX128;
	column->form = FORM_COMPLEX;
	return 0;
}

/* printf's %g spells the float -0.0 so, and a later cell may show that the column is of floats. */
static int remember_negative_zero(struct column *column)
{
	return spool_append(&column->negative_zeros, &column->count, sizeof column->count,
			    column->rows->name);
}

static int infer_dtype(struct column *column, const struct number *number, struct span cell)
{
	if (number->form == FORM_INTEGER) {
		int64_t value;
		if (number_store(number, GRIDDLE_INT64, &value) != NUMBER_FITS)
			return FAIL("%s: line %" PRIu64
				    ": %s does not fit in int64; use --dtype uint64, "
				    "or --dtype float64 to round it",
				    column->rows->name, column->rows->line,
				    excerpt_of(cell.start, cell.end).text);
		if (value == 0 && number->real.negative && column->form == FORM_INTEGER)
			return remember_negative_zero(column);
		return 0;
	}

	if (column->form == FORM_INTEGER)
		widen_to_real(column);
	return number->form > column->form ? widen_to_complex(column) : 0;
}

static int refuse_misfit(const struct column *column, enum number_fit fit, struct span cell)
{
	static const char *const causes[] = {
		[NUMBER_OUT_OF_RANGE] = "is out of range for",
		[NUMBER_NOT_INTEGER] = "is not an integer, so it cannot be read as",
		[NUMBER_NOT_REAL] = "is complex, so it cannot be read as",
	};
	return FAIL("%s: line %" PRIu64 ": %s %s %s", column->rows->name, column->rows->line,
		    excerpt_of(cell.start, cell.end).text, causes[fit],
		    griddle_dtype_name(column->dtype));
}

static int append_number(struct column *column, const struct number *number, struct span cell)
{
	int status = column->inferred ? infer_dtype(column, number, cell) : 0;
	if (status)
		return status;

	size_t item_bytes = griddle_dtype_bytes(column->dtype);
	status = spool_reserve(&column->items, item_bytes, column->rows->name);
	if (status)
		return status;

	enum number_fit fit =
		number_store(number, column->dtype, column->items.data + column->items.used);
	if (fit != NUMBER_FITS)
		return refuse_misfit(column, fit, cell);
	column->items.used += item_bytes;
	column->count++;
	return 0;
}

static int refuse_cell(const struct column *column, struct span text, const char *cause)
{
	return FAIL("%s: line %" PRIu64 ": '%s' %s", column->rows->name, column->rows->line,
		    excerpt_of(text.start, text.end).text, cause);
}

static const char *diagnose(const struct column *column, struct span text)
{
	if (cell_is_binary(text))
		return "is not text; for binary numbers, give --format raw and --dtype";
	if (cell_is_placeholder(text))
		return "is not a number; write nan for a missing value, and 1 or 0 for true or "
		       "false";
	if (column->count == 0 && !column->rows->dialect.names.used)
		return "is not a number; if it is a header, give --header";
	if (cell_is_amount(text))
		return "is not a number; save numbers without thousands separators, units or signs "
		       "of currency";
	return "is not a number";
}

int column_check(const struct column *column)
{
	if (!column->doubt.line || column->decimal == column->doubt.mark)
		return 0;
	return FAIL("%s: line %" PRIu64
		    ": '%s' may have a decimal mark or a thousands separator; give --decimal %s if "
		    "it is the first, or else save the numbers without separators",
		    column->rows->name, column->doubt.line, column->doubt.text.text,
		    column->doubt.mark == ',' ? "comma" : "point");
}

static int settle_decimal(struct column *column, const struct cell *cell, char mark)
{
	const struct dialect *dialect = &column->rows->dialect;
	if (column->decimal)
		return refuse_cell(column, cell->text,
				   mark == ','
					   ? "has a comma, but the decimal mark is a point; remove "
					     "thousands separators, or give --decimal comma"
					   : "has a point, but the decimal mark is a comma; remove "
					     "thousands separators, or give --decimal point");
	if (mark == ',' && !dialect->delimiter && !cell->quoted)
		return refuse_cell(
			column, cell->text,
			"has a comma; if that is the decimal mark, give --decimal comma");

	if (!cell_may_be_grouped(cell->text) || (mark == '.' && !dialect->point_in_doubt)) {
		column->decimal = mark;
		return column_check(column);
	}
	if (column->doubt.line)
		return column->doubt.mark == mark ? 0 : column_check(column);
	column->doubt.line = column->rows->line;
	column->doubt.mark = mark;
	column->doubt.text = excerpt_of(cell->text.start, cell->text.end);
	return 0;
}

static int append_missing(struct column *column)
{
	static const char missing[] = "nan";
	const struct span text = {missing, missing + strlen(missing)};
	enum number_kind kind = number_kind_of(column->dtype);
	if (!column->inferred && kind != KIND_FLOAT && kind != KIND_COMPLEX)
		return FAIL("%s: line %" PRIu64 ": an empty cell cannot be read as %s",
			    column->rows->name, column->rows->line,
			    griddle_dtype_name(column->dtype));

	struct number number;
	number_scan(text, &number);
	return append_number(column, &number, text);
}

int column_append(struct column *column, const struct cell *cell)
{
	if (span_bytes(cell->text) == 0)
		return append_missing(column);

	struct cell_number found;
	if (!cell_scan(cell->text, &found))
		return refuse_cell(column, cell->text, diagnose(column, cell->text));
	int status = found.mark && found.mark != column->decimal
			     ? settle_decimal(column, cell, found.mark)
			     : 0;
	return status ? status : append_number(column, &found.number, cell->text);
}
