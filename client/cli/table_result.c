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

int table_result_finish(struct table_result *result, const struct griddle_layout *layout,
			struct output *output)
{
	struct text *text = result->text;
	if (result->kind == TABLE_RESULT_ROWS)
		return write_rows_in_order(&text->table, (const int64_t *)result->items.data,
					   layout->count, &output->sink);
	if (result->kind == TABLE_RESULT_LABELS)
		return write_labels(&text->labels, text->column.type < COLUMN_MOMENTS ? "nan" : "",
				    (const double *)result->items.data, layout, output);
	return finish_totals(result, layout, output);
}

void table_result_done(struct table_result *result)
{
	spool_done(&result->items);
	free(result->places);
	free(result->blank);
}
