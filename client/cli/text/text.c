/* Chooses a table's columns, and reads them in the way that the job's use of them needs. */
#include "text.h"

#include <math.h>

#include "footer.h"
#include "format/number_format.h"
#include "format/number_kind.h"
#include "keys.h"
#include "plain.h"

void text_report_gap(struct text *text, const char *at)
{
	const struct input_options *options = &text->table.options;
	bool is_summed = options->text_use == TEXT_SUMMED;
	bool is_folded = options->folds_gaps;
	if (!at || text->gap_reported ||
	    !(is_summed || is_folded || options->text_use == TEXT_TRANSFORMED))
		return;
	text->gap_reported = true;
	table_report(&text->table, at, "a value is missing, so %s NaN%s",
		     is_folded ? "it is taken as" : "each result that takes it in is",
		     is_folded || (is_summed && options->could_skip)
			     ? "; --skip-missing steps over such cells"
			     : "");
}

static struct column column_among(struct text *text, const struct spool *cells, size_t index,
				  size_t stride)
{
	return (struct column){
		.table = &text->table,
		.cells = cells->data ? (struct cell *)cells->data + index : NULL,
		.count = cells->used / sizeof(struct cell) / stride,
		.stride = stride,
	};
}

int text_read_column(struct text *text, const struct choice *choice, enum column_use use,
		     struct spool *cells, struct column *ret_column)
{
	const char *at = text->table.body.start;
	cells->used = 0;
	int status = column_collect(&text->table, &at, choice->index, 1, cells);
	*ret_column = column_among(text, cells, 0, 1);
	ret_column->choice = *choice;
	return status ? status : column_settle_type(ret_column, use);
}

static size_t array_width(const struct text *text)
{
	return text->is_list ? 1 : text->count;
}

/* Types one of the collected columns as text->column. */
static int type_column(struct text *text, size_t index, enum column_use use)
{
	struct notation notation =
		text->table.is_live ? text->column.notation : (struct notation){0};
	text->column = column_among(text, &text->cells, index, array_width(text));
	text->column.choice = text->choices.column;
	text->column.notation = notation;
	return column_settle_type(&text->column, use);
}

static uint32_t given_dtype(const struct table *table)
{
	const struct input_options *options = &table->options;
	if (options->dtype || options->text_dtype)
		return options->dtype ? options->dtype : options->text_dtype;
	/* A stream cannot go back to widen what it has given. */
	return table->is_live ? GRIDDLE_FLOAT64 : 0;
}

static uint32_t wider_dtype(uint32_t a, uint32_t b)
{
	_Static_assert(GRIDDLE_BOOL < GRIDDLE_INT64 && GRIDDLE_INT64 < GRIDDLE_FLOAT64 &&
			       GRIDDLE_FLOAT64 < GRIDDLE_COMPLEX128,
		       "they widen in order");
	return a > b ? a : b;
}

/* With several columns, each is typed once to find the dtype, and again to be stored. */
static int store_values(struct text *text, struct spool *items, uint32_t *ret_dtype)
{
	const struct column *column = &text->column;
	size_t width = array_width(text);
	uint32_t dtype = given_dtype(&text->table);
	int status = 0;
	for (size_t i = 0; !status && !given_dtype(&text->table) && i < width; i++) {
		status = width > 1 ? type_column(text, i, USE_VALUES) : 0;
		dtype = wider_dtype(dtype, column_dtype(column));
	}
	*ret_dtype = dtype;
	size_t bytes = text->cells.used / sizeof(struct cell) * griddle_dtype_bytes(dtype);
	if (!status)
		status = spool_reserve(items, bytes, text->table.name);
	for (size_t i = 0; !status && i < width; i++) {
		status = width > 1 ? type_column(text, i, USE_VALUES) : 0;
		if (!status && !given_dtype(&text->table) &&
		    text->table.options.text_use != TEXT_TRANSFORMED)
			status = column_check_exact(column, dtype);
		if (!status)
			status = column_store(column, dtype, false,
					      items->data + i * griddle_dtype_bytes(dtype));
		if (!status && column->first_gap)
			text_report_gap(text, column->first_gap->start);
	}
	items->used = status ? 0 : bytes;
	return status;
}

static int number_rows(const struct column *column, struct spool *items)
{
	int status = spool_reserve(items, 0, column->table->name);
	for (size_t row = 0; !status && row < column->count; row++)
		status = spool_append(items, &(double){(double)row}, sizeof(double),
				      column->table->name);
	return status;
}

void text_report_missing_key(struct text *text)
{
	const struct column *column = &text->column;
	for (size_t row = 0; column->type >= COLUMN_MOMENTS && row < column->count; row++)
		if (column_cell(column, row)->missing)
			return text_report_gap(text, column_cell(column, row)->start);
	text_report_gap(text, column->first_gap ? column->first_gap->start : NULL);
}

static int store_keys(struct text *text, struct spool *items, uint32_t *ret_dtype)
{
	const struct column *column = &text->column;
	const struct input_options *options = &text->table.options;
	bool is_moved = options->text_use != TEXT_ORDERED;
	/* In a bare list, a word among the numbers is a slip, and a leading zero is padding. */
	bool takes_any_type =
		options->column || options->takes_words || text->table.dialect.moment_columns;
	int status = type_column(text, 0, takes_any_type ? USE_ORDER : USE_VALUES);
	/* A column of nothing but NA is typed as text, in which NA would be the greatest. */
	if (!status && options->finds_extreme && column->type == COLUMN_TEXT &&
	    !column_has_words(column) && column->choice.type != TYPE_TEXT)
		status = type_column(text, 0, USE_VALUES);
	if (status)
		return status;
	text_report_missing_key(text);
	bool are_numbers =
		column->type < COLUMN_MOMENTS &&
		(column->first_long_whole ? column_fits_int64(column) && !column->missing_count
					  : !(options->takes_words && column->has_fine_values));
	if (column->type == COLUMN_COMPLEX || (is_moved && are_numbers))
		return store_values(text, items, ret_dtype);
	spool_done(items);
	text->has_codes = is_moved;
	*ret_dtype = GRIDDLE_FLOAT64;
	if (options->text_use == TEXT_PICKED)
		return number_rows(column, items);
	return is_moved ? keys_as_ranks(column, items) : keys_for_order(column, items, ret_dtype);
}

/* So that a later part of a live pipe cannot have another unit or decimal mark. */
static void note_plain_notation(struct text *text, const struct spool *items, uint32_t dtype)
{
	struct notation *notation = &text->column.notation;
	size_t item_bytes = griddle_dtype_bytes(dtype);
	for (size_t at = 0; at < items->used && !notation->decimal; at += item_bytes) {
		double value = dtype == GRIDDLE_FLOAT64   ? *(const double *)(items->data + at)
			       : dtype == GRIDDLE_FLOAT32 ? *(const float *)(items->data + at)
							  : 0;
		if (!notation->has_first && value != 0)
			*number_format(notation->first.text, dtype, items->data + at) = '\0';
		notation->has_first |= value != 0;
		if (fabs(value) < DOUBLE_EXACT_BELOW && value != (double)(int64_t)value)
			notation->decimal = text->table.dialect.decimal == ',' ? ',' : '.';
	}
}

/* Reads the rows from *at on, and moves it past them. Leaves *ret_dtype 0 if the job must first
 * see the typed column. */
static int read_rows(struct text *text, const char **at, struct spool *items, uint32_t *ret_dtype)
{
	struct table *table = &text->table;
	const struct input_options *options = &table->options;
	enum text_use use = options->text_use;
	bool are_keys = (use == TEXT_ORDERED || use == TEXT_SORTED || use == TEXT_PICKED) &&
			array_width(text) == 1 && !given_dtype(table);
	bool may_be_kept = use == TEXT_SUMMED && array_width(text) == 1;
	struct plain plain = {
		.first = text->first,
		.count = text->count,
		.dtype = given_dtype(table),
		.takes_missing = !may_be_kept,
		.takes_codes = !are_keys || !(options->column || options->takes_words),
		.takes_fine_values = !are_keys || (use != TEXT_ORDERED && !options->takes_words),
	};
	const struct notation *notation = &text->column.notation;
	bool needs_typing = options->needs_rows || text->choices.column.type == TYPE_TEXT ||
			    *notation->unit.text || dtype_is_half(plain.dtype) ||
			    (notation->decimal == ',' && table->dialect.decimal != ',');
	int status = needs_typing ? 0 : plain_read(table, at, &plain, items);
	*ret_dtype = plain.is_done ? plain.dtype : 0;
	if (plain.is_done)
		text_report_gap(text, plain.first_gap);
	if (plain.is_done && table->is_live)
		note_plain_notation(text, items, plain.dtype);
	if (status || plain.is_done)
		return status;

	text->cells.used = 0;
	status = column_collect(table, at, text->first, text->count, &text->cells);
	if (!status && are_keys)
		return store_keys(text, items, ret_dtype);
	if (!status && array_width(text) == 1)
		status = type_column(text, 0, USE_VALUES);
	if (status || options->needs_rows || (may_be_kept && text->column.missing_count))
		return status;
	return store_values(text, items, ret_dtype);
}

int text_read_numbers(struct text *text, const struct choice *choice, struct spool *items,
		      uint32_t *ret_dtype)
{
	const char *at = text->table.body.start;
	text->choices.column = *choice;
	text->first = choice->index;
	text->count = 1;
	text->column = (struct column){0};
	return read_rows(text, &at, items, ret_dtype);
}

static int refuse_table(struct table *table)
{
	const struct dialect *dialect = &table->dialect;
	struct name_list names = names_list(table);
	const char *option = dialect->one_column_option;
	return FAIL_AT(table, table->first_row,
		       "is a table of %zu columns%s%s; %schoose one with --column%s%s%s",
		       dialect->width, *names.text ? ", under " : "", names.text,
		       table->options.sorts ? "order its rows with --by, " : "",
		       table->options.could_take_axis ? ", or give an axis" : "",
		       option ? "; if each line is one number, give " : "", option ? option : "");
}

static int choose_columns(struct text *text)
{
	struct table *table = &text->table;
	const struct input_options *options = &table->options;
	const struct dialect *dialect = &table->dialect;
	bool is_whole = !options->column && options->text_use != TEXT_ROWS;
	text->is_list = is_whole && !options->table_allowed && !options->appends &&
			table->is_single_row && !table->header.first.start &&
			!dialect->one_column_option;
	if (is_whole && dialect->width > 1 && !options->table_allowed && !text->is_list)
		return refuse_table(table);
	if (is_whole && dialect->width == 1 && table->header.is_doubtful &&
	    !table_value_columns(table) && !options->takes_words)
		return FAIL_AT(table, table->header.first.start,
			       "%s is not a number, and no numbers follow it%s",
			       names_list(table).text,
			       options->sorts ? "; --by 1 orders lines of text" : "");
	int status = names_choose(table, &text->choices);
	text->first = text->choices.column.index;
	text->count = is_whole ? dialect->width : 1;
	return status;
}

static int parse_arrived(struct text *text, struct input *input)
{
	const char *at = text->table.body.start;
	uint32_t dtype;
	text->given_bytes = text->parsed.used = 0;
	int status = footer_hold_back(&text->table);
	if (!status)
		status = read_rows(text, &at, &text->parsed, &dtype);
	table_consume(&text->table, &input->source, at);
	return status;
}

static int read_some(struct input *input, void *items, size_t capacity_bytes, size_t *ret_bytes)
{
	struct text *text = input->parser.context;
	struct table *table = &text->table;
	struct spool *parsed = &text->parsed;
	int status = 0;
	for (bool has_grown = true;
	     !status && has_grown && text->given_bytes == parsed->used && !table->is_complete;) {
		size_t seen_bytes = table->seen_bytes;
		status = table_resume(table, &input->source);
		has_grown = span_bytes(table->text) > seen_bytes || table->is_complete;
		if (!status && has_grown)
			status = parse_arrived(text, input);
	}
	if (status)
		return status;

	size_t row_bytes = array_width(text) * griddle_dtype_bytes(input->layout.dtype);
	*ret_bytes =
		min_u64(parsed->used - text->given_bytes, capacity_bytes / row_bytes * row_bytes);
	if (*ret_bytes)
		memcpy(items, parsed->data + text->given_bytes, *ret_bytes);
	text->given_bytes += *ret_bytes;
	input->ended = text->given_bytes == parsed->used && table->is_complete;
	return 0;
}

static void text_free(void *context)
{
	struct text *text = context;
	table_done(&text->table);
	spool_done(&text->cells);

	spool_done(&text->parsed);
	free(text);
}

static void set_width(struct griddle_layout *layout, size_t width)
{
	if (width <= 1)
		return;
	layout->ndim = 2;
	layout->shape[0] /= width;
	layout->shape[1] = width;
}

static int read_whole(struct text *text, struct input *input)
{
	const char *at = text->table.body.start;
	uint32_t dtype;
	int status = read_rows(text, &at, &text->parsed, &dtype);
	if (status || !dtype)
		return status;
	input_take_items(input, dtype, &text->parsed);
	set_width(&input->layout, array_width(text));
	if (!text->has_codes) {
		text_free(text);
		input->parser.context = NULL;
	}
	return 0;
}

int text_open_input(struct input *input, const struct input_options *options)
{
	struct text *text = input->parser.context = calloc(1, sizeof *text);
	if (!text)
		return FAIL("out of memory");
	input->parser.read_some = read_some;
	input->parser.free = text_free;
	int status = table_open(&text->table, &input->source, options);
	input->has_other_columns = text->table.dialect.width > 1;
	return status || options->leaves_table ? status : text_read_array(input);
}

int text_read_array(struct input *input)
{
	struct text *text = input->parser.context;
	int status = choose_columns(text);
	input->has_other_columns = text->count < text->table.dialect.width;
	if (status || text->table.options.text_use == TEXT_ROWS)
		return status;
	if (!text->table.is_live)
		return read_whole(text, input);

	input->length_unknown = true;
	input->layout = (struct griddle_layout){.dtype = given_dtype(&text->table), .ndim = 1};
	set_width(&input->layout, array_width(text));
	return parse_arrived(text, input);
}

struct text *text_kept_by(const struct input *input)
{
	return input->length_unknown ? NULL : input->parser.context;
}
