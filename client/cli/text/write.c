/* Copies stretches of a table's text to an output, in the table's encoding. */
#include "write.h"

#include <inttypes.h>
#include <stdio.h>

#include "encoding.h"
#include "format/number_format.h"
#include "rows.h"

#define BLOCK_BYTES SMALL_IF_FUZZING(256 * KIB, 64)

static const struct cell nan_cell = {.start = "nan", .bytes = sizeof "nan" - 1};

/* After a failure it takes nothing more, so its callers need look only at the end. */
struct writer {
	struct sink *sink;
	struct converter converter;
	struct spool block, encoded;
	int status;
};

static void flush(struct writer *writer)
{
	struct spool *block = &writer->block;
	if (!writer->status && writer->converter.state && block->used) {
		writer->status = converter_run(
			&writer->converter, (struct span){block->data, block->data + block->used},
			&writer->encoded, writer->sink->name);
		block = &writer->encoded;
	}
	if (!writer->status)
		writer->status = sink_write(writer->sink, block->data, block->used);
	writer->block.used = writer->encoded.used = 0;
}

/* The text is of whole characters. */
static void put(struct writer *writer, const char *start, const char *end)
{
	if (!writer->status && start < end)
		writer->status = spool_append(&writer->block, start, (size_t)(end - start),
					      writer->sink->name);
	if (writer->block.used >= BLOCK_BYTES)
		flush(writer);
}

static void put_byte(struct writer *writer, char byte)
{
	put(writer, &byte, &byte + 1);
}

static void begin_table(struct writer *writer, const struct table *table)
{
	static const char mark[] = BYTE_ORDER_MARK;
	if (table->encoding)
		writer->status = converter_open(&writer->converter, table->encoding, false);
	put(writer, mark, mark + (table->has_mark ? strlen(mark) : 0));
}

static int finish(struct writer *writer)
{
	flush(writer);
	converter_done(&writer->converter);
	spool_done(&writer->block);
	spool_done(&writer->encoded);
	return writer->status;
}

/* Quotes a cell that would otherwise be split, trimmed or taken for a comment. */
static void put_cell(struct writer *writer, const struct cell *cell, char delimiter)
{
	struct span text = cell_text(cell);
	bool needs_quotes =
		!cell->bytes || *text.start == '#' || (delimiter == ' ' && span_has(text, '\t'));
	for (const char *at = text.start; at < text.end; at++)
		needs_quotes |= *at == delimiter || *at == '"' || is_line_end(*at);
	if (needs_quotes)
		put_byte(writer, '"');
	for (const char *quote;
	     !cell->quoted && (quote = memchr(text.start, '"', span_bytes(text)));
	     text.start = quote + 1) {
		put(writer, text.start, quote + 1);
		put_byte(writer, '"');
	}
	put(writer, text.start, text.end);
	if (needs_quotes)
		put_byte(writer, '"');
}

static void put_value(struct writer *writer, struct values values, size_t index, char decimal,
		      char delimiter)
{
	char text[NUMBER_TEXT_BYTES] = "nan", *end = text + strlen(text);
	if (!values.blank || !values.blank[index])
		end = number_format(text, values.dtype,
				    values.items + index * griddle_dtype_bytes(values.dtype));
	for (char *at = text; decimal == ',' && at < end; at++)
		*at = *at == '.' ? decimal : *at;
	put_cell(writer, &(struct cell){.start = text, .bytes = (uint32_t)(end - text)}, delimiter);
}

/* What lies between rows is kept only if it has a comment, which then moves with the row below. */
static const char *lead_of(const char *gap, const char *row)
{
	return span_has((struct span){gap, row}, '#') ? gap : row;
}

/* Makes a struct span of each row, and one of all the rows. */
static int index_rows(struct table *table, struct spool *index, struct span *ret_rows)
{
	const struct record *record = &table->record;
	const char *at = table->body.start;
	*ret_rows = (struct span){table->text.end, table->text.end};
	int status;
	while (!(status = rows_next(table, &at)) && record->kind == RECORD_CELLS) {
		if (!index->used)
			ret_rows->start = ret_rows->end = record->text.start;
		struct span row = {lead_of(ret_rows->end, record->text.start), record->text.end};
		ret_rows->end = row.end;
		status = spool_append(index, &row, sizeof row, table->name);
		if (status)
			break;
	}
	return status;
}

int write_rows_in_order(struct table *table, const int64_t *order, size_t count, bool has_footer,
			struct sink *sink)
{
	AUTO_SPOOL index = {0};
	struct span all;
	struct writer writer = {sink, .status = index_rows(table, &index, &all)};
	const struct span *rows = (const struct span *)index.data;
	if (writer.status)
		return writer.status;
	begin_table(&writer, table);
	put(&writer, table->text.start, all.start);
	for (size_t i = 0; i < count && !writer.status; i++) {
		if ((uint64_t)order[i] >= index.used / sizeof *rows) {
			writer.status = FAIL("%s: has no row %" PRId64, table->name, order[i]);
			break;
		}
		struct span row = rows[order[i]],
			    line = index.used > sizeof *rows ? rows[0] : first_line_of(table->text);
		put(&writer, row.start, row.end);
		/* The file's last row may lack a line end, and then borrows one. */
		if (!is_line_end(row.end[-1]))
			put(&writer, without_line_end(line).end, line.end);
	}
	struct span tail = {all.end, table->text.end};
	if (has_footer &&
	    (table->body.end < tail.end || strspn(tail.start, ",;|\"\t \r\n") < span_bytes(tail)))
		put(&writer, tail.start, tail.end);
	return finish(&writer);
}

/* The values' heading is such as amount_sum, or only count. */
static void put_headings(struct writer *writer, const struct groups *groups)
{
	for (size_t key = 0; key < groups->key_count; key++) {
		put_cell(writer, &groups->headings[key], groups->delimiter);
		put_byte(writer, groups->delimiter);
	}
	struct cell last = groups->headings[groups->key_count];
	AUTO_FREE char *text = NULL;
	int bytes = asprintf(&text, "%.*s%s%s", (int)last.bytes, last.bytes ? last.start : "",
			     last.bytes ? "_" : "", groups->reduction);
	if (bytes < 0) {
		text = NULL;
		writer->status = FAIL("out of memory");
		return;
	}
	last.start = text;
	last.bytes = (uint32_t)bytes;
	put_cell(writer, &last, groups->delimiter);
	put_byte(writer, '\n');
}

static void put_group_value(struct writer *writer, const struct groups *groups,
			    struct values values, size_t index)
{
	uint64_t row = groups->values_are_rows ? ((const uint64_t *)values.items)[index] : 0;
	const struct column *picked = groups->picked;
	if (picked && row < picked->count && !column_cell(picked, row)->missing)
		put_cell(writer, column_cell(picked, row), groups->delimiter);
	else if (!picked && row != UINT64_MAX)
		put_value(writer, values, index, groups->decimal, groups->delimiter);
	else if (!picked || groups->delimiter == ' ')
		put_cell(writer, &nan_cell, groups->delimiter);
}

int write_groups(const struct table *table, const struct groups *groups, const int64_t *first_rows,
		 struct values values, size_t count, struct sink *sink)
{
	struct writer writer = {.sink = sink};
	begin_table(&writer, table);
	if (groups->headings[0].start)
		put_headings(&writer, groups);
	for (size_t i = 0; i < count && !writer.status; i++) {
		if ((uint64_t)first_rows[i] >= groups->key_cells[0].used / sizeof(struct cell)) {
			writer.status = FAIL("%s: has no row %" PRId64, table->name, first_rows[i]);
			break;
		}
		for (size_t key = 0; key < groups->key_count; key++) {
			const struct cell *cell =
				(const struct cell *)groups->key_cells[key].data + first_rows[i];
			if (cell->bytes || groups->delimiter == ' ')
				put_cell(&writer, cell, groups->delimiter);
			put_byte(&writer, groups->delimiter);
		}
		put_group_value(&writer, groups, values, i);
		put_byte(&writer, '\n');
	}
	return finish(&writer);
}

struct appender {
	struct writer writer;
	struct table *table;
	struct cell name;
	char delimiter;
	const char *copied; /* the end of what has been written */
};

/* Copies up to the end of table->record's first `width` cells, and begins another. */
static void begin_cell(struct appender *appender, size_t width)
{
	const struct cell *last = record_cell(&appender->table->record, width - 1);
	const char *end = cell_text(last).end;
	if (last->quoted)
		end = (const char *)rawmemchr(end, '"') + 1;
	put(&appender->writer, appender->copied, end);
	appender->copied = end;
	put_byte(&appender->writer, appender->delimiter);
}

/* A spreadsheet would run a name that begins as a formula does. */
static int spell_name(const struct table *table, const char *name, struct spool *ret_name)
{
	struct converter converter = {0};
	int status = spool_append(ret_name, "'", is_one_of(*name, "=+-@\t\r"), table->name);
	if (status || !table_is_in_windows_encoding(table))
		return status ? status : spool_append(ret_name, name, strlen(name), table->name);
	status = converter_open(&converter, "CP1252", false);
	if (!status)
		status = converter_run(&converter, span_of(name), ret_name, table->name);
	converter_done(&converter);
	return status;
}

/* Gives a cell to each line of the table's width that is no row: the name to the header and its
 * repeats, and nothing much to units, rules and totals. */
static void extend_other_lines(struct appender *appender, struct span rest)
{
	struct table *table = appender->table;
	const struct record *record = &table->record;
	const struct header *header = &table->header;
	for (; !appender->writer.status && rest.start < rest.end; rest.start = record->text.end) {
		bool is_comment =
			rest.start != header->first.start && comment_sign_of(table, rest, false);
		appender->writer.status =
			table_split(table, is_comment ? first_line_of(rest) : rest);
		bool is_header =
			rest.start == header->first.start ||
			(table->dialect.width > 1 && record_is_line(record, header->first));
		bool is_in_header =
			rest.start >= header->rows.start && rest.start < header->rows.end;
		size_t width =
			is_header && !header->fits
				? record->used
				: table->dialect.width - (is_header && header->skips_row_names);
		bool fits = is_header || (record->width >= width &&
					  (is_in_header || record->used <= width) && width > 1);
		const char *filler = line_is_rule(record->text)   ? "---"
				     : appender->delimiter == ' ' ? "-"
								  : "";
		if (is_comment || record->kind != RECORD_CELLS || !fits)
			continue;
		begin_cell(appender, width);
		if (is_header)
			put_cell(&appender->writer, &appender->name, appender->delimiter);
		else
			put(&appender->writer, filler, filler + strlen(filler));
	}
}

/* A single column has no delimiter yet, and its cells need not have quoted any. */
static char choose_delimiter(const struct table *table, const struct output *output)
{
	if (table->dialect.syntax.delimiter)
		return table->dialect.syntax.delimiter;
	struct span text = {table->header.first.start ? table->header.first.start
						      : table->body.start,
			    table->body.end};
	const char *choices = output->separator == '\t' ? "\t,;" : ",;\t";
	while (choices[1] && span_has(text, *choices))
		choices++;
	return *choices;
}

int write_with_column(struct table *table, const char *name, struct values values, char decimal,
		      struct output *output)
{
	AUTO_SPOOL spelled = {0};
	int status = spell_name(table, name, &spelled);
	if (status)
		return status;
	struct appender appender = {
		.writer.sink = &output->sink,
		.table = table,
		.name = {.start = spelled.data, .bytes = (uint32_t)spelled.used},
		.delimiter = choose_delimiter(table, output),
		.copied = table->text.start,
	};
	struct writer *writer = &appender.writer;
	begin_table(writer, table);
	const char *at = table->body.start,
		   *passed = table->header.first.start ? table->header.first.start : at;
	for (size_t row = 0; !writer->status; row++, passed = at) {
		writer->status = rows_next(table, &at);
		struct span text = table->record.text;
		if (writer->status || table->record.kind != RECORD_CELLS)
			break;
		if (passed < text.start) {
			extend_other_lines(&appender, (struct span){passed, text.start});
			writer->status = writer->status ? writer->status : table_split(table, text);
		}
		if (writer->status)
			break;
		begin_cell(&appender, table->dialect.width);
		put_value(writer, values, row, decimal, appender.delimiter);
	}
	extend_other_lines(&appender, (struct span){passed, table->text.end});
	put(writer, appender.copied, table->text.end);
	return finish(writer);
}

int write_cells(const struct column *column, const double *rows,
		const struct griddle_layout *layout, struct output *output)
{
	struct writer writer = {.sink = &output->sink};
	uint64_t width = layout->ndim > 1 ? layout->shape[layout->ndim - 1] : 1;
	/* Blanks in a cell that has a line to itself part nothing. */
	char delimiter = width == 1 && output->separator == ' ' ? (char)'\n' : output->separator;
	for (size_t i = 0; i < layout->count && !writer.status; i++) {
		const struct cell *cell = rows[i] >= 0 && rows[i] < (double)column->count
						  ? column_cell(column, (size_t)rows[i])
						  : &nan_cell;
		put_cell(&writer, cell->missing && column->type < COLUMN_MOMENTS ? &nan_cell : cell,
			 delimiter);
		put_byte(&writer, (i + 1) % width ? delimiter : (char)'\n');
	}
	return finish(&writer);
}

int write_values(struct values values, size_t count, struct output *output)
{
	struct writer writer = {.sink = &output->sink};
	for (size_t i = 0; i < count && !writer.status; i++) {
		put_value(&writer, values, i, '.', '\n');
		put_byte(&writer, '\n');
	}
	return finish(&writer);
}
