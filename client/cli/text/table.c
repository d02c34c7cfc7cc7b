/* Takes in a table's text within the limits, and has its parts found. */
#include "table.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "dialect.h"
#include "encoding.h"
#include "footer.h"
#include "proto/base/printable.h"

#define BINARY_CHECK_BYTES (4 * KIB)
#define BLOCK_BYTES SMALL_IF_FUZZING(MIB, 32)

/* An unfinished row of a live pipe up to this size is split again whenever more arrives. */
#define SHORT_ROW_BYTES SMALL_IF_FUZZING(64 * KIB, 16)

static uint64_t count_lines(const char *start, const char *end)
{
	uint64_t count = 0;
	for (; start < end; start++)
		count += (*start == '\n') | ((*start == '\r') & (start[1] != '\n'));
	return count;
}

uint64_t table_line(const struct table *table, const char *at)
{
	return table->lines_before + count_lines(table->text.start, at) + 1;
}

void table_report(const struct table *table, const char *at, const char *format, ...)
{
	char message[1024];
	va_list values;
	va_start(values, format);
	vsnprintf(message, sizeof message, format, values);
	va_end(values);
	report("%s: line %" PRIu64 ": %s", table->name, table_line(table, at), message);
}

static int refuse_long_row(const struct table *table, const char *at)
{
	return FAIL_AT(table, at,
		       "is longer than %" PRIu64
		       " MiB, the limit for a row; put each number on a line of its own",
		       MOST_RECORD_BYTES / MIB);
}

int table_split(struct table *table, struct span text)
{
	struct record *record = &table->record;
	bool complete = table->is_complete || text.end != table->text.end;
	int status = record_split(record, text, complete, table->dialect.syntax);
	if (!status && record->kind == RECORD_TOO_WIDE)
		return FAIL_AT(table, text.start,
			       "has more than %" PRIu64
			       " columns, which is the limit; put each number on a line of its own",
			       MOST_CELLS);
	if (status || record->kind == RECORD_BAD_QUOTE ||
	    span_bytes(without_line_end(record->text)) <= MOST_RECORD_BYTES)
		return status;
	if (record->spans_lines)
		return FAIL_AT(
			table, text.start,
			"opens a quote that is not closed within %" PRIu64
			" MiB, the limit for a row; give --quotes none if it is part of the cell",
			MOST_RECORD_BYTES / MIB);
	return refuse_long_row(table, text.start);
}

/* Text may have a stray NUL, but not in its first line, nor many. */
static int refuse_binary(const struct table *table)
{
	struct span start = {table->text.start, table->text.start + min_u64(span_bytes(table->text),
									    BINARY_CHECK_BYTES)};
	size_t controls = 0;
	for (const char *at = start.start; at < start.end; at++)
		controls += (unsigned char)*at < '\t' || (*at > '\r' && *at < '\x1a');
	if (!span_has(first_line_of(start), '\0') && controls <= span_bytes(start) / 32 + 1)
		return 0;
	return FAIL_AT(
		table, start.start,
		"this is not text or any known format; for binary numbers, give --format raw "
		"and --dtype; for UTF-16 without a byte order mark, --encoding UTF-16LE");
}

static const char *after_last_line_end(struct span text)
{
	const char *feed = memrchr(text.start, '\n', span_bytes(text));
	text.start = feed ? feed + 1 : text.start;
	const char *carriage = memrchr(text.start, '\r', span_bytes(text));
	return carriage ? carriage + 1 : text.start;
}

static void take_held(struct table *table)
{
	struct spool *held = &table->held;
	held->data[held->used] = '\0';
	table->text = (struct span){held->data, held->data + held->used};
}

/* Watches the lines' lengths as it goes, so that a text without line ends is refused early. */
static int read_all(struct table *table, struct source *source)
{
	struct spool *held = &table->held;
	size_t line_offset = 0, most_line_bytes = MOST_RECORD_BYTES * (table->encoding ? 2 : 1);
	/* Memory that is there from the start gets huge pages throughout. */
	if (source->seekable && spool_reserve(held,
					      min_u64(source->file_bytes, MOST_RECORD_BYTES) +
						      min_u64(source->file_bytes, BLOCK_BYTES) + 1,
					      table->name))
		return EXIT_FAILED;
	/* A short pipe should not pay for a large block. */
	for (size_t wanted = min_u64(BINARY_CHECK_BYTES, BLOCK_BYTES), got = wanted; got;
	     wanted = min_u64(held->used, BLOCK_BYTES)) {
		int status = spool_reserve(held, wanted + 1, table->name);
		if (!status)
			status = source_read(source, held->data + held->used, wanted, &got);
		if (status)
			return status;
		struct span block = {held->data + held->used, held->data + held->used + got};
		held->used += got;
		take_held(table);
		if (block.start == held->data && !table->encoding && refuse_binary(table))
			return EXIT_FAILED;
		const char *line = after_last_line_end(block);
		line_offset = line > block.start ? (size_t)(line - held->data) : line_offset;
		if (held->used - line_offset > most_line_bytes)
			return refuse_long_row(table, held->data + line_offset);
	}
	table->is_complete = true;
	return 0;
}

static int decode(struct table *table)
{
	struct converter converter = {0};
	struct spool decoded = {0};
	int status = converter_open(&converter, table->encoding, true);
	if (!status)
		status = converter_run(&converter, table->text, &decoded, table->name);
	if (!status)
		status = spool_reserve(&decoded, 1, table->name);
	converter_done(&converter);
	spool_done(&table->held);
	table->held = decoded;
	if (status)
		return status;
	take_held(table);
	return refuse_binary(table);
}

/* Programs from the days of DOS end a file with Ctrl-Z. */
static void drop_end_marks(struct table *table)
{
	while (table->is_complete && span_bytes(table->text) && table->text.end[-1] == '\x1a')
		table->text.end--;
}

static int open_whole(struct table *table, struct source *source)
{
	int status = read_all(table, source);
	if (!status && table->encoding)
		status = decode(table);
	if (status)
		return status;
	drop_end_marks(table);
	table->has_mark = take_prefix(&table->text, BYTE_ORDER_MARK);
	bool is_settled;
	status = dialect_detect(table, &is_settled);
	return status ? status : footer_find(table);
}

/* Waiting for twice as much keeps a long row from being split again after every read. A pause or a
 * signal ends the wait. */
static int gather(struct table *table, struct source *source)
{
	size_t bytes = table->seen_bytes;
	size_t wanted =
		bytes < SHORT_ROW_BYTES ? bytes + 1 : min_u64(2 * bytes, MOST_RECORD_BYTES + 3);
	wanted = max_u64(wanted, bytes + 1);
	int status = 0;
	while (!status && source_buffered(source) < wanted && !source->ended &&
	       source_ready(source, true))
		status = source_fill(source);
	table->text = (struct span){source->next, source->end};
	table->is_complete = source->ended;
	drop_end_marks(table);
	return status;
}

/* The source's buffer will move on, and the header may come again. */
static int keep_header(struct table *table)
{
	struct span *lines[] = {&table->kept_header, &table->kept_units};
	const struct span sources[] = {table->header.first, table->header.units};
	int status = spool_reserve(
		&table->held, span_bytes(sources[0]) + span_bytes(sources[1]) + 1, table->name);
	for (size_t i = 0; !status && i < COUNT_OF(lines) && sources[i].start; i++) {
		char *start = table->held.data + table->held.used;
		*(char *)mempcpy(start, sources[i].start, span_bytes(sources[i])) = '\0';
		table->held.used += span_bytes(sources[i]);
		*lines[i] = (struct span){start, start + span_bytes(sources[i])};
	}
	return status;
}

static int open_live(struct table *table, struct source *source)
{
	if (source_starts_with(source, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		source->next += strlen(BYTE_ORDER_MARK);
	table->text = (struct span){source->next, source->end};
	table->is_complete = source->ended;
	drop_end_marks(table);
	for (;;) {
		bool is_settled = false;
		int status = refuse_binary(table);
		if (!status)
			status = dialect_detect(table, &is_settled);
		if (!status && is_settled)
			status = footer_note_first_row(table);
		if (status || is_settled)
			return status ? status : keep_header(table);
		table->seen_bytes = source_buffered(source);
		status = gather(table, source);
		if (status)
			return status;
	}
}

int table_open(struct table *table, struct source *source, const struct input_options *options)
{
	*table = (struct table){
		.name = source->name,
		.options = *options,
		.encoding = encoding_of(source, options->encoding),
	};
	table->is_live = options->streaming && !source->seekable && !table->encoding &&
			 !options->footer_is_given;
	return table->is_live ? open_live(table, source) : open_whole(table, source);
}

bool table_is_in_windows_encoding(const struct table *table)
{
	for (const char *at = table->text.start; !table->encoding && at < table->text.end; at++)
		if (*at & 0x80)
			return character_at(at, table->text.end).bytes == 1;
	return false;
}

void table_consume(struct table *table, struct source *source, const char *kept)
{
	table->lines_before += count_lines(table->text.start, kept);
	source->next += kept - table->text.start;
	table->seen_bytes = source_buffered(source);
	table->text = table->body = (struct span){0};
	table->header = (struct header){.first = table->kept_header, .units = table->kept_units};
}

int table_resume(struct table *table, struct source *source)
{
	int status = gather(table, source);
	table->body = table->text;
	table->first_row = table->text.start;
	return status;
}

void table_done(struct table *table)
{
	spool_done(&table->held);
	spool_done(&table->record.cells);
}
