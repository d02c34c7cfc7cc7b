/* Brings a job's result back together with its table. */
#include "table_result.h"

#include "text/write.h"

/* Sets *ret_has_blanks if some row has no total, and the dtype has no NaN to say so. */
static int put_in_row_order(struct table_result *result, const struct griddle_layout *layout,
			    bool *ret_has_blanks)
{
	size_t item_bytes = griddle_dtype_bytes(layout->dtype);
	struct number nan;
	double blank[2];
	number_scan(span_of("nan"), '.', &nan);
	bool has_nan = number_store(&nan, layout->dtype, blank) == NUMBER_FITS;

	struct spool ordered = {0};
	int status = spool_reserve(&ordered, layout->bytes, "the totals");
	for (size_t row = 0; !status && row < layout->count; row++) {
		const char *item = result->items.data + result->places[row] * item_bytes;
		memcpy(ordered.data + row * item_bytes,
		       result->blank[row] && has_nan ? (char *)blank : item, item_bytes);
		*ret_has_blanks |= result->blank[row] && !has_nan;
	}
	spool_done(&result->items);
	result->items = ordered;
	return status;
}

static int finish_totals(struct table_result *result, const struct griddle_layout *layout,
			 struct output *output)
{
	bool has_blanks = false;
	int status = put_in_row_order(result, layout, &has_blanks);
	if (status || !output)
		return status;
	const struct values values = {result->items.data, layout->dtype, result->blank};
	if (result->append)
		return write_with_column(&result->text->table, result->append, values,
					 result->text->column.decimal, output);
	if (has_blanks)
		return write_values(values, layout->count, output);
	status = output_begin(output, layout);
	return status ? status : output_write(output, values.items, layout->bytes);
}

static size_t index_of_code(double code, size_t count)
{
	return code >= 0 && code < (double)count ? (size_t)code : count;
}

/* A stable sort, of segments too, leaves the cells of one rank in the order of their rows. */
static int turn_ranks_into_rows(struct table_result *result, size_t count)
{
	AUTO_FREE size_t *next_rows = calloc(2 * count + 2, sizeof *next_rows);
	if (!next_rows)
		return FAIL("out of memory");
	size_t *first_rows = next_rows + count + 1;
	for (size_t row = count; row-- > 0;) {
		size_t rank = index_of_code(result->codes[row], count);
		next_rows[row] = first_rows[rank];
		first_rows[rank] = row;
	}
	for (double *code = (double *)result->items.data;
	     count && code < (double *)result->items.data + count; code++) {
		size_t *first_row = &first_rows[index_of_code(*code, count)];
		*code = (double)*first_row;
		*first_row = next_rows[*first_row];
	}
	return 0;
}

static int finish_cells(struct table_result *result, const struct griddle_layout *layout,
			struct output *output)
{
	const struct text *text = result->text;
	int status = text->table.options.text_use == TEXT_SORTED
			     ? turn_ranks_into_rows(result, text->column.count)
			     : 0;
	return status ? status
		      : write_cells(&text->column, (const double *)result->items.data, layout,
				    output);
}

int table_result_finish(struct table_result *result, const struct griddle_layout *layout,
			struct output *output)
{
	struct text *text = result->text;
	if (result->kind == TABLE_RESULT_ROWS)
		return write_rows_in_order(&text->table, (const int64_t *)result->items.data,
					   layout->count, &output->sink);
	if (result->kind == TABLE_RESULT_CELLS)
		return finish_cells(result, layout, output);
	return finish_totals(result, layout, output);
}

void table_result_done(struct table_result *result)
{
	spool_done(&result->items);
	free(result->places);
	free(result->blank);
}
