/* Prepares the scan of a table's column: by keys, around missing cells, or into a new column.
 *
 * The rows of each group are brought together, so that one scan by key serves them all. Missing
 * cells that are to be skipped form a group of their own, whose totals are thrown away. */
#include <math.h>

#include "format/number_kind.h"
#include "run.h"
#include "text/keys.h"

static bool skips_missing(const struct run *run)
{
	return arguments_have(run->arguments, CLI_SKIP_MISSING);
}

static bool has_nan(uint32_t dtype)
{
	return number_kind_has_nan(dtype_kind_of(dtype));
}

static bool float64_holds_totals(const struct run *run, const struct column *column)
{
	double size = run->arguments->initial ? fabs(strtod(run->arguments->initial, NULL)) : 0;
	for (size_t row = 0; row < column->count; row++) {
		struct number number;
		if (column_cell(column, row)->missing)
			continue;
		column_number(column, column_cell(column, row), &number);
		size += fabs(number.value);
	}
	return size < DOUBLE_EXACT_BELOW;
}

/* Whole numbers beside missing cells are floats, as in NumPy, unless that could round them or would
 * put 3.0 in a table. A product outgrows int64 long before a float. */
static uint32_t choose_dtype(const struct run *run, const struct column *column)
{
	const struct arguments *arguments = run->arguments;
	uint32_t op = run->job.scan_op;
	if (arguments->input.dtype)
		return arguments->input.dtype;
	bool are_whole = column->type == COLUMN_WHOLE || column->type == COLUMN_BOOLEAN;
	if (!are_whole || !column->missing_count || op == GRIDDLE_PROD)
		return column_dtype(column);
	bool needs_integers = op >= GRIDDLE_AND || !float64_holds_totals(run, column);
	return needs_integers || (arguments->append && !arguments->initial) ? GRIDDLE_INT64
									    : GRIDDLE_FLOAT64;
}

static int find_groups(const struct run *run, struct text *text, uint64_t *groups)
{
	int status = 0;
	for (size_t key = 0; !status && key < text->choices.key_count; key++) {
		AUTO_SPOOL cells = {0};
		struct column column;
		status = text_read_column(text, &text->choices.keys[key], USE_GROUPS, &cells,
					  &column);
		if (!status)
			status = keys_split_groups(&column, groups);
	}
	for (uint64_t row = 0, last = 0;
	     arguments_have(run->arguments, CLI_RUNS) && row < text->column.count; row++) {
		uint64_t group = groups[row];
		groups[row] = row && group == last ? groups[row - 1] : row;
		last = group;
	}
	for (size_t row = 0; skips_missing(run) && row < text->column.count; row++)
		groups[row] =
			column_cell(&text->column, row)->missing ? text->column.count : groups[row];
	return status;
}

/* As a NaN would, a missing cell takes away the totals that follow it in its group. */
static void find_blanks(const struct run *run, const struct column *column, const uint64_t *groups,
			uint64_t *met_missing, bool *ret_blank)
{
	bool is_exclusive = run->job.flags & GRIDDLE_EXCLUSIVE && !skips_missing(run);
	for (size_t i = 0; i < column->count; i++) {
		size_t row = run->job.flags & GRIDDLE_REVERSE ? column->count - 1 - i : i;
		bool is_missing = column_cell(column, row)->missing;
		ret_blank[row] = met_missing[groups[row]] || (is_missing && !is_exclusive);
		met_missing[groups[row]] |= is_missing;
	}
}

/* A counting sort, which keeps the order within a group. */
static void find_places(const uint64_t *groups, size_t count, uint64_t *starts,
			uint64_t *ret_places)
{
	for (size_t row = 0; row < count; row++)
		starts[groups[row] + 1]++;
	for (size_t group = 0; group <= count; group++)
		starts[group + 1] += starts[group];
	for (size_t row = 0; row < count; row++)
		ret_places[row] = starts[groups[row]]++;
}

static int input_in_places(struct job_input *in, uint32_t dtype, const void *items,
			   const uint64_t *places, size_t count)
{
	size_t item_bytes = griddle_dtype_bytes(dtype);
	struct spool placed = {0};
	int status = spool_reserve(&placed, count * item_bytes, in->name);
	for (size_t row = 0; !status && row < count; row++, placed.used += item_bytes)
		memcpy(placed.data + places[row] * item_bytes,
		       (const char *)items + row * item_bytes, item_bytes);
	job_input_take_items(in, dtype, &placed);
	return status;
}

static int add_groups(struct run *run, struct text *text, uint32_t dtype, const char *values)
{
	struct table_result *result = &run->results[0].table;
	size_t count = text->column.count;
	result->kind = TABLE_RESULT_TOTALS;
	result->text = text;
	result->append = run->arguments->append;
	result->places = calloc(count + 1, sizeof *result->places);
	result->blank = calloc(count + 1, sizeof *result->blank);
	AUTO_FREE uint64_t *groups = calloc(count + 1, sizeof *groups);
	AUTO_FREE uint64_t *scratch = calloc(count + 2, sizeof *scratch);
	if (!result->places || !result->blank || !groups || !scratch)
		return FAIL("out of memory");
	int status = find_groups(run, text, groups);
	if (status)
		return status;

	find_blanks(run, &text->column, groups, scratch, result->blank);
	memset(scratch, 0, (count + 2) * sizeof *scratch);
	find_places(groups, count, scratch, result->places);
	status = input_in_places(&run->inputs[0], dtype, values, result->places, count);
	if (status || !(text->choices.key_count || skips_missing(run)))
		return status;
	return input_in_places(job_input_add(run, run->inputs[0].name, &run->job.by), GRIDDLE_INT64,
			       groups, result->places, count);
}

/* No integer stands for a missing total, so only text can show one. */
static int refuse_blanks(const struct run *run, const struct column *column)
{
	size_t row = 0;
	while (!column_cell(column, row)->missing)
		row++;
	if (run->job.scan_op >= GRIDDLE_AND)
		return FAIL_AT(column->table, column_cell(column, row)->start,
			       "a value is missing, which bit patterns can show only in text that "
			       "has one for each row");
	return FAIL_AT(column->table, column_cell(column, row)->start,
		       "a value is missing, which whole totals can show only in text that has one "
		       "for each row; give --dtype float64%s to compute in floats",
		       run->job.out.dtype ? " and no --out-dtype" : "");
}

int job_check_append(const struct run *run, struct table *table)
{
	const char *name = run->arguments->append;
	bool is_taken = false;
	int status = name ? names_include(table, name, &is_taken) : 0;
	return is_taken ? FAIL("%s: has a column '%s' already; give --append another name",
			       table->name, name)
			: status;
}

int table_scan_open(struct run *run, struct text *text)
{
	const struct column *column = &text->column;
	uint32_t dtype = choose_dtype(run, column);
	bool result_has_nan = has_nan(run->job.out.dtype ? run->job.out.dtype : dtype);
	bool needs_blanks = column->missing_count && !(has_nan(dtype) && result_has_nan);
	bool can_show_blanks = (result_has_nan || result_is_text(&run->results[0])) &&
			       !run->arguments->segments_path &&
			       !(run->job.flags & GRIDDLE_INCLUDE_INITIAL);
	AUTO_SPOOL values = {0};
	int status = job_check_append(run, &text->table);
	if (!status)
		status = spool_reserve(&values, column->count * griddle_dtype_bytes(dtype),
				       text->table.name);
	/* A dtype that was given is a promise about every cell. */
	if (!status)
		status = column_store(column, dtype,
				      skips_missing(run) || !run->arguments->input.dtype,
				      values.data);
	if (status || (needs_blanks && !can_show_blanks))
		return status ? status : refuse_blanks(run, column);
	if (column->first_gap && !skips_missing(run))
		text_report_gap(text, column->first_gap->start);

	if (text->table.options.needs_rows || needs_blanks)
		return add_groups(run, text, dtype, values.data);
	values.used = column->count * griddle_dtype_bytes(dtype);
	job_input_take_items(&run->inputs[0], dtype, &values);
	return 0;
}
