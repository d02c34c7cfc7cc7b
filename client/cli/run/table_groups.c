/* Prepares the reduction of a table's column by keys, which is a group job. The job tells the first
 * row of each group, from which the keys are written as the table spells them. */
#include "run.h"
#include "text/keys.h"

static const char *reduction_name(uint32_t reduction)
{
#define OPTION_WORDS(id, name, type, ...) [OPTION_##id] = (const char *const[]){__VA_ARGS__},
	const char *const *words[OPTION_COUNT] = {JOB_OPTIONS(OPTION_WORDS)};
#undef OPTION_WORDS
	return words[OPTION_REDUCTION][reduction];
}

static int add_key(struct run *run, struct text *text, size_t key)
{
	struct groups *groups = &run->results[0].table.groups;
	const struct choice *choice = &text->choices.keys[key];
	AUTO_SPOOL keys = {0};
	struct column column;
	uint32_t dtype;
	int status = names_heading(&text->table, choice, &groups->headings[key]);
	if (!status)
		status =
			text_read_column(text, choice, USE_ORDER, &groups->key_cells[key], &column);
	if (!status)
		status = keys_check_spellings(&column);
	if (!status)
		status = keys_for_order(&column, &keys, &dtype);
	if (status)
		return status;
	if (choice->direction == DIRECTION_DESCENDING)
		keys_reverse(&keys, dtype);
	struct griddle_operand *operand = job_key_operand(run, key, false);
	job_input_take_items(key ? job_input_add(run, run->inputs[0].name, operand) : run->inputs,
			     dtype, &keys);
	return 0;
}

/* The rows that have a value are counted as the sum of a flag for each, so the column may be text.
 */
static int flag_present_cells(struct text *text, struct spool *flags)
{
	AUTO_SPOOL cells = {0};
	struct column column;
	int status = text_read_column(text, &text->choices.column, USE_GROUPS, &cells, &column);
	if (!status)
		status = spool_reserve(flags, column.count, text->table.name);
	/* A column with no values at all is typed as text, in which NA would count. */
	bool is_text = !status && column_has_words(&column);
	for (size_t row = 0; !status && row < column.count; row++)
		flags->data[flags->used++] = (char)(!column_cell(&column, row)->missing &&
						    (is_text || column.type != COLUMN_TEXT));
	return status;
}

/* Leaves *ret_dtype 0 unless the column is of dates or text. Those have no values to fold, so the
 * job finds the row of each group's least or greatest, whose cell is then written. */
static int order_cells(struct run *run, struct text *text, struct spool *keys, uint32_t *ret_dtype)
{
	const struct choice *choice = &text->choices.column;
	const struct column *column = &text->column;
	if (choice->type != TYPE_TEXT &&
	    text->table.dialect.number_columns & column_bit(choice->index))
		return 0;
	int status = text_read_column(text, choice, USE_ORDER, &text->cells, &text->column);
	if (status || (column->type != COLUMN_MOMENTS && !column_has_words(column)))
		return status;
	text_report_missing_key(text);
	if (!job_finds_position(&run->job)) {
		run->results[0].table.groups.picked = column;
		run->job.reduction = run->job.reduction == GRIDDLE_REDUCE_MIN
					     ? GRIDDLE_REDUCE_ARGMIN
					     : GRIDDLE_REDUCE_ARGMAX;
	}
	return keys_for_order(column, keys, ret_dtype);
}

static int read_values(struct run *run, struct text *text, struct spool *values,
		       uint32_t *ret_dtype)
{
	*ret_dtype = 0;
	int status =
		text->table.options.finds_extreme ? order_cells(run, text, values, ret_dtype) : 0;
	run->results[0].table.groups.values_are_rows = job_finds_position(&run->job);
	return status || *ret_dtype
		       ? status
		       : text_read_numbers(text, &text->choices.column, values, ret_dtype);
}

static int add_values(struct run *run, struct text *text)
{
	struct griddle_job *job = &run->job;
	AUTO_SPOOL values = {0};
	uint32_t dtype = GRIDDLE_BOOL;
	bool counts = job->reduction == GRIDDLE_REDUCE_COUNT;
	if (counts) {
		job->reduction = GRIDDLE_REDUCE_SUM;
		job->flags &= ~(uint64_t)GRIDDLE_SKIP_NAN;
	}
	if (run->results[0].role == ROLE_COUNTS_OUT)
		return 0;

	struct groups *groups = &run->results[0].table.groups;
	int status = names_heading(&text->table, &text->choices.column,
				   &groups->headings[groups->key_count]);
	if (!status)
		status = counts ? flag_present_cells(text, &values)
				: read_values(run, text, &values, &dtype);
	if (!status)
		job_input_take_items(job_input_add(run, run->inputs[0].name, &job->values), dtype,
				     &values);
	return status;
}

/* The table's own, unless the output asks for another. A .csv file may have semicolons. */
static char choose_delimiter(const struct run *run, const struct table *table)
{
	char own = table->dialect.syntax.delimiter, asked = run->results[0].output.separator;
	if (asked == ' ' ||
	    (asked == ',' && own == ';' && run->arguments->output_format != OUTPUT_CSV))
		return own ? own : (char)',';
	return asked;
}

int table_groups_open(struct run *run, struct text *text)
{
	if (!result_is_text(&run->results[0]))
		return FAIL_USAGE("reduce --by gives a table, which needs a text file to go to");
	int status = names_choose(&text->table, &text->choices);
	if (status)
		return status;

	struct table_result *result = &run->results[0].table, *first_rows = &run->results[1].table;
	struct groups *groups = &result->groups;
	run->job.op = GRIDDLE_GROUP;
	first_rows->kind = TABLE_RESULT_FIRST_ROWS;
	result->kind = TABLE_RESULT_GROUPS;
	result->text = text;
	result->first_rows = &first_rows->items;
	groups->key_count = text->choices.key_count;
	groups->reduction = reduction_name(run->job.reduction);
	groups->delimiter = choose_delimiter(run, &text->table);
	for (size_t key = 0; !status && key < groups->key_count; key++)
		status = add_key(run, text, key);
	if (!status)
		status = add_values(run, text);
	bool has_comma = text->table.dialect.decimal == ',' || text->column.notation.decimal == ',';
	groups->decimal = has_comma && groups->delimiter != ',' ? ',' : '.';
	return status;
}
