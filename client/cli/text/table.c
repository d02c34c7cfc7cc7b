/* Holds a text table as it was written, and splits its rows again for each column that is used. */
#include "table.h"

#include <inttypes.h>
#include <math.h>

#include "cell.h"
#include "column.h"
#include "encoding.h"
#include "format/recognize.h"
#include "rank.h"

#define WRITE_BLOCK_BYTES SMALL_IF_FUZZING(256 * KIB, 64)

/* Shorter integers are exact in float64, or in int64. */
#define FLOAT_EXACT_DIGITS 15
#define INT_EXACT_DIGITS 18

struct row {
	const char *lead; /* of the comments above it, which move with it; else text.start */
	struct span text;
	uint64_t line;
};

struct table {
	struct input file;
	struct rows rows;
	uint32_t dtype;
	bool has_mark; /* the text began with a byte order mark */
	struct span head, tail;
	struct spool index; /* of struct row */
};

static const struct row *row_at(const struct table *table, size_t index)
{
	return (const struct row *)table->index.data + index;
}

uint64_t table_row_count(const struct table *table)
{
	return table->index.used / sizeof(struct row);
}

/* What lies between rows is kept only if it has a comment. */
static const char *lead_of(const char *gap, const char *row)
{
	return memchr(gap, '#', (size_t)(row - gap)) ? gap : row;
}

static int index_rows(struct table *table)
{
	struct rows *rows = &table->rows;
	const char *gap = table->file.source.end;
	table->head = (struct span){table->file.source.next, gap};
	int status;
	while (!(status = rows_next(rows)) && rows->record.kind == RECORD_CELLS) {
		struct span text = rows->record.text;
		if (!table->index.used)
			table->head.end = gap = text.start;
		struct row row = {lead_of(gap, text.start), text, rows->line};
		status = spool_append(&table->index, &row, sizeof row, rows->name);
		if (status)
			return status;
		gap = text.end;
	}
	table->tail = (struct span){lead_of(gap, table->file.source.end), table->file.source.end};
	return status;
}

static int load(struct table *table, const char *path, const struct input_options *options)
{
	struct source *source = &table->file.source;
	enum input_format format = INPUT_BY_CONTENT;
	int status = recognize_path(&table->file, path, options, &format);
	if (status)
		return status;
	if (format != INPUT_TEXT)
		return FAIL("%s: is binary, and --by needs a text table", source->name);

	table->dtype = options->dtype;
	table->has_mark = encoding_of(source) ||
			  source_starts_with(source, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK));
	status = rows_open(&table->rows, source, options);
	if (!status)
		status = source_peek(source, SIZE_MAX);
	return status ? status : index_rows(table);
}

int table_load(const char *path, const struct input_options *options, struct table **ret_table)
{
	struct table *table = calloc(1, sizeof *table);
	if (!table)
		return FAIL("out of memory");
	int status = load(table, path, options);
	if (status)
		table_free(table);
	else
		*ret_table = table;
	return status;
}

void table_free(struct table *table)
{
	if (!table)
		return;
	spool_done(&table->index);
	rows_done(&table->rows);
	input_done(&table->file);
	free(table);
}

static int collect_cells(struct table *table, size_t column, struct cell *ret_cells)
{
	struct record *record = &table->rows.record;
	for (size_t i = 0; i < table_row_count(table); i++) {
		int status = record_split(record, &table->file.source, row_at(table, i)->text.start,
					  table->rows.dialect.delimiter);
		if (status)
			return status;
		ret_cells[i] = *record_cell(record, column);
	}
	return 0;
}

static int read_numbers(struct table *table, const struct cell *cells, uint32_t dtype,
			struct input *input)
{
	struct column column;
	column_init(&column, &table->rows, dtype);
	int status = 0;
	for (size_t i = 0; !status && i < table_row_count(table); i++) {
		table->rows.line = row_at(table, i)->line;
		status = column_append(&column, &cells[i]);
	}
	if (!status)
		status = column_check(&column);
	input->layout.dtype = column.dtype;
	input->items = column.items;
	column.items = (struct spool){0};
	column_done(&column);
	return status;
}

/* What a column of keys holds. */
struct census {
	size_t numbers, integers, empty, placeholders, texts;
	size_t longest_bytes;
	size_t first_text, first_amount; /* rows, or SIZE_MAX */
};

/* 2024-01-31 and 09:30 are in order as text. */
static bool is_timestamp(struct span text)
{
	size_t digits = strspn(text.start, "0123456789");
	return digits < span_bytes(text) &&
	       ((digits == 4 && text.start[4] == '-') || (digits == 2 && text.start[2] == ':'));
}

static struct census take_census(const struct cell *cells, size_t count)
{
	struct census census = {.first_text = SIZE_MAX, .first_amount = SIZE_MAX};
	for (size_t i = 0; i < count; i++) {
		struct span text = cells[i].text;
		struct cell_number found;
		census.longest_bytes = max_u64(census.longest_bytes, span_bytes(text));
		if (span_bytes(text) == 0) {
			census.empty++;
		} else if (cell_scan(text, &found)) {
			/* Nan and Inf are also names. */
			census.numbers += !found.number.real.named;
			census.integers += found.number.form == FORM_INTEGER &&
					   !memchr(text.start, '#', span_bytes(text));
		} else {
			census.placeholders +=
				census.placeholders == census.texts && cell_is_placeholder(text);
			census.texts++;
			census.first_text = min_u64(census.first_text, i);
			if (census.first_amount > i && cell_is_amount(text) && !is_timestamp(text))
				census.first_amount = i;
		}
	}
	return census;
}

static int read_ranks(const struct table *table, const struct cell *cells, enum rank_order order,
		      struct input *input)
{
	size_t count = table_row_count(table);
	int status = spool_reserve(&input->items, count * sizeof(double), table->rows.name);
	if (status)
		return status;
	input->layout.dtype = GRIDDLE_FLOAT64;
	input->items.used = count * sizeof(double);
	return rank_cells(cells, count, order, (double *)input->items.data);
}

static int read_keys(struct table *table, const struct cell *cells, enum column_use use,
		     struct input *input)
{
	size_t count = table_row_count(table);
	struct census census = take_census(cells, count);
	if (census.integers + census.empty == count &&
	    census.longest_bytes > (census.empty ? FLOAT_EXACT_DIGITS : INT_EXACT_DIGITS))
		return read_ranks(table, cells, RANK_INTEGERS, input);

	/* Numbers with an NA among them are refused, as in order of their text they would mislead.
	 */
	bool sorting = use == COLUMN_SORT_KEYS;
	if (!census.texts || (sorting && census.numbers && census.placeholders == census.texts))
		return read_numbers(table, cells, 0, input);

	size_t odd = census.numbers ? census.first_text : census.first_amount;
	if (sorting && odd != SIZE_MAX)
		report("%s: line %" PRIu64
		       ": '%s' is not a number, so its column is sorted as text",
		       table->rows.name, row_at(table, odd)->line,
		       excerpt_of(cells[odd].text.start, cells[odd].text.end).text);
	return read_ranks(table, cells, RANK_BYTES, input);
}

/* Floats are equal where their bits are, once there is one zero and one NaN. */
static int make_group_keys(struct input *input)
{
	if (input->layout.dtype == GRIDDLE_COMPLEX128)
		return FAIL("%s: complex numbers cannot be keys", input->source.name);
	double *keys = (double *)input->items.data;
	for (size_t i = 0; input->layout.dtype == GRIDDLE_FLOAT64 && i < input->layout.count; i++)
		keys[i] = isnan(keys[i]) ? NAN : keys[i] + 0.0;
	input->layout.dtype = GRIDDLE_INT64;
	return 0;
}

int table_column(struct table *table, const char *column, enum column_use use,
		 struct input *ret_input)
{
	uint64_t count = table_row_count(table);
	*ret_input = (struct input){
		.source.name = table->rows.name,
		.layout = {.ndim = 1, .count = count, .shape = {count}},
		.holds_items = true,
	};
	size_t index = 0;
	int status = rows_find_column(&table->rows, column, &index);
	if (status)
		return status;
	/* A name has confirmed the header, or the user has been told of it. */
	table->rows.dialect.confidence = HEADER_SURE;

	struct cell *cells = calloc(count + 1, sizeof *cells);
	if (!cells)
		return FAIL("out of memory");
	status = collect_cells(table, index, cells);
	if (!status)
		status = use == COLUMN_VALUES ? read_numbers(table, cells, table->dtype, ret_input)
					      : read_keys(table, cells, use, ret_input);
	free(cells);
	ret_input->layout.bytes = ret_input->items.used;
	return !status && use == COLUMN_GROUP_KEYS ? make_group_keys(ret_input) : status;
}

struct writer {
	const struct table *table;
	struct sink *sink;
	struct spool block, encoded;
};

static int flush(struct writer *writer)
{
	const struct rows *rows = &writer->table->rows;
	struct spool *block = &writer->block;
	int status = 0;
	if (rows->encoding) {
		status = encoding_convert("UTF-8", rows->encoding,
					  (struct span){block->data, block->data + block->used},
					  &writer->encoded, rows->name);
		block = &writer->encoded;
	}
	if (!status)
		status = sink_write(writer->sink, block->data, block->used);
	writer->block.used = writer->encoded.used = 0;
	return status;
}

static int put(struct writer *writer, const char *start, const char *end)
{
	int status = spool_append(&writer->block, start, (size_t)(end - start), writer->sink->name);
	return !status && writer->block.used >= WRITE_BLOCK_BYTES ? flush(writer) : status;
}

static struct span line_end_of(struct span text)
{
	const char *start = text.end;
	start -= start > text.start && start[-1] == '\n';
	start -= start > text.start && start[-1] == '\r';
	return (struct span){start, text.end};
}

/* The file's last row may lack a line end, and then borrows the first row's. */
static int put_row(struct writer *writer, const struct row *row)
{
	int status = put(writer, row->lead, row->text.end);
	if (status || span_bytes(line_end_of(row->text)))
		return status;
	struct span end = line_end_of(row_at(writer->table, 0)->text);
	return put(writer, end.start, end.end);
}

static int put_table(struct writer *writer, const int64_t *order)
{
	static const char mark[] = BYTE_ORDER_MARK;
	const struct table *table = writer->table;
	int status = put(writer, mark, mark + (table->has_mark ? strlen(mark) : 0));
	if (!status)
		status = put(writer, table->head.start, table->head.end);
	for (size_t i = 0; !status && i < table_row_count(table); i++) {
		if ((uint64_t)order[i] >= table_row_count(table))
			return FAIL("%s: has no row %" PRId64, table->rows.name, order[i]);
		status = put_row(writer, row_at(table, (size_t)order[i]));
	}
	if (!status)
		status = put(writer, table->tail.start, table->tail.end);
	return status ? status : flush(writer);
}

int table_write(const struct table *table, const int64_t *order, struct output *output)
{
	if (output->format != OUTPUT_TEXT)
		return FAIL_USAGE("a table's rows are text, so %s cannot be .npy or raw",
				  output->sink.name);
	struct writer writer = {.table = table, .sink = &output->sink};
	int status = put_table(&writer, order);
	spool_done(&writer.block);
	spool_done(&writer.encoded);
	return status;
}
