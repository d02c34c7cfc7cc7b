/* Brings a job's result back together with its table. */
#include "table_result.h"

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

static int finish_new_column(struct table_result *result, const struct griddle_layout *layout,
			     struct output *output)
{
	struct table *table = &result->text->table;
	if (layout->count != result->row_count)
		return FAIL("%s: --append needs one value for each row, but the other inputs "
			    "broadcast to another shape",
			    table->name);
	bool has_comma =
		table->dialect.decimal == ',' || result->text->column.notation.decimal == ',';
	return write_with_column(table, result->append,
				 (struct values){result->items.data, layout->dtype, NULL},
				 has_comma ? ',' : '.', output);
}

static size_t index_of_code(double code, size_t count)
{
	return code >= 0 && code < (double)count ? (size_t)code : count;
}

/* A stable sort, of segments too, and a top leave the cells of one rank in the order of their rows.
 */
static int turn_ranks_into_rows(struct table_result *result, size_t count, size_t item_count)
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
	     item_count && code < (double *)result->items.data + item_count; code++) {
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
	/* A select gives the rows as positions. */
	for (size_t i = 0; layout->dtype == GRIDDLE_INT64 && i < layout->count; i++) {
		char *item = result->items.data + i * sizeof(double);
		memcpy(item, &(double){(double)*(int64_t *)item}, sizeof(double));
	}
	int status = text->table.options.text_use == TEXT_SORTED
			     ? turn_ranks_into_rows(result, text->column.count, layout->count)
			     : 0;
	return status ? status
		      : write_cells(&text->column, (const double *)result->items.data, layout,
				    output);
}

int table_result_finish(struct table_result *result, const struct griddle_layout *layout,
			struct output *output)
{
	struct text *text = result->text;
	if (result->kind == TABLE_RESULT_ROWS || result->kind == TABLE_RESULT_SOME_ROWS)
		return write_rows_in_order(&text->table, (const int64_t *)result->items.data,
					   layout->count, result->kind == TABLE_RESULT_ROWS,
					   &output->sink);
	if (result->kind == TABLE_RESULT_FIRST_ROWS)
		return 0;
	if (result->kind == TABLE_RESULT_GROUPS)
		return write_groups(&text->table, &result->groups,
				    (const int64_t *)result->first_rows->data,
				    (struct values){result->items.data, layout->dtype, NULL},
				    layout->count, &output->sink);
	if (result->kind == TABLE_RESULT_CELLS)
		return finish_cells(result, layout, output);
	if (result->kind == TABLE_RESULT_NEW_COLUMN)
		return finish_new_column(result, layout, output);
	return finish_totals(result, layout, output);
}

void table_result_done(struct table_result *result)
{
	spool_done(&result->items);
	for (size_t key = 0; key < MOST_KEYS; key++)
		spool_done(&result->groups.key_cells[key]);
	free(result->places);
	free(result->blank);
}
