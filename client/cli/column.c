/* Collects numbers into an array, widening those it has when a cell needs a wider dtype. */
#include "column.h"

#include <inttypes.h>

void column_init(struct column *column, const struct source *source, uint32_t dtype)
{
	*column = (struct column){
		.source = source,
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
	int status = spool_reserve(&column->items, column->items.used, column->source->name);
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
	struct spool *zeros = &column->negative_zeros;
	int status = spool_reserve(zeros, sizeof column->count, column->source->name);
	if (status)
		return status;
	memcpy(zeros->data + zeros->used, &column->count, sizeof column->count);
	zeros->used += sizeof column->count;
	return 0;
}

static int infer_dtype(struct column *column, const struct number *number, struct span cell)
{
	if (number->form == FORM_INTEGER) {
		int64_t value;
		if (number_store(number, GRIDDLE_INT64, &value) != NUMBER_FITS)
			return FAIL("%s: line %" PRIu64
				    ": %s does not fit in int64; use --dtype uint64, "
				    "or --dtype float64 to round it",
				    column->source->name, column->source->line_number,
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
	return FAIL("%s: line %" PRIu64 ": %s %s %s", column->source->name,
		    column->source->line_number, excerpt_of(cell.start, cell.end).text, causes[fit],
		    griddle_dtype_name(column->dtype));
}

int column_append(struct column *column, const struct number *number, struct span cell)
{
	int status = column->inferred ? infer_dtype(column, number, cell) : 0;
	if (status)
		return status;

	size_t item_bytes = griddle_dtype_bytes(column->dtype);
	status = spool_reserve(&column->items, item_bytes, column->source->name);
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
