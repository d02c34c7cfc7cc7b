/* Walks the records of a text, refusing those that do not fit its table, and finds its columns. */
#include "rows.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "cell.h"
#include "encoding.h"

/* How far to look for a NUL, which no text has. */
#define BINARY_CHECK_BYTES (4 * KIB)

static int refuse_binary(const struct source *source)
{
	const char *zero =
		memchr(source->next, 0, min_u64(source_buffered(source), BINARY_CHECK_BYTES));
	if (!zero)
		return 0;
	uint64_t line = 1;
	for (const char *at = source->next; at < zero; at++)
		line += *at == '\n';
	return FAIL("%s: line %" PRIu64 ": this is not text, .npy or WAV; for binary numbers, give "
		    "--format raw and --dtype; UTF-16 needs a byte order mark",
		    source->name, line);
}

int rows_open(struct rows *rows, struct source *source, const struct input_options *options)
{
	*rows = (struct rows){.source = source,
			      .name = source->name,
			      .encoding = encoding_of(source),
			      .next_line = 1};
	int status = rows->encoding ? encoding_decode(source, rows->encoding) : 0;
	if (!status)
		status = refuse_binary(source);
	if (status)
		return status;
	if (source_starts_with(source, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		source->next += strlen(BYTE_ORDER_MARK);
	return dialect_detect(source, options, &rows->dialect);
}

void rows_done(struct rows *rows)
{
	spool_done(&rows->dialect.names);
	spool_done(&rows->record.cells);
}

static int refuse_row(const struct rows *rows, const char *cause)
{
	struct span text = rows->record.text;
	while (text.end > text.start && (text.end[-1] == '\n' || text.end[-1] == '\r'))
		text.end--;
	return FAIL("%s: line %" PRIu64 ": '%s' %s", rows->name, rows->line,
		    excerpt_of(text.start, text.end).text, cause);
}

/* As in "#ff0000,12". */
static bool comment_may_be_row(const struct rows *rows)
{
	const struct record *record = &rows->record;
	if (record->width < 2 || record->width != rows->dialect.width ||
	    isblank((unsigned char)record_cell(record, 0)->text.start[-1]))
		return false;
	bool has_number = false;
	for (size_t i = 0; i < record->width; i++) {
		struct cell_number found;
		has_number |= cell_scan(record_cell(record, i)->text, &found);
	}
	return has_number ||
	       (rows->dialect.delimiter != ' ' && rows->line > rows->dialect.header_line);
}

static int check_width(const struct rows *rows)
{
	const struct record *record = &rows->record;
	size_t width = record->width;
	while (width > rows->dialect.width && span_bytes(record_cell(record, width - 1)->text) == 0)
		width--;
	if (width == rows->dialect.width)
		return 0;

	char cause[256];
	snprintf(cause, sizeof cause, "has %zu cell%s where other rows have %zu; %s", width,
		 width == 1 ? "" : "s", rows->dialect.width,
		 rows->dialect.may_be_one_column
			 ? "if the comma is a decimal mark, give --decimal comma"
			 : "start the line with # if it is no row, or give --delimiter");
	return refuse_row(rows, cause);
}

void rows_note_latest(struct rows *rows, const char *start, uint64_t line)
{
	static const char *const labels[] = {"total", "totals", "grand total", "sum"};
	rows->total_line = 0;
	start += *start == '"';
	for (size_t i = 0; *start > '9' && i < COUNT_OF(labels); i++)
		if (strncasecmp(start, labels[i], strlen(labels[i])) == 0 &&
		    !isalnum((unsigned char)start[strlen(labels[i])]))
			rows->total_line = line;
}

static void mention_total(struct rows *rows)
{
	if (rows->total_line)
		report("%s: line %" PRIu64 ": the last row looks like a total, and is read like "
		       "the others; start it with '# ' to leave it out",
		       rows->name, rows->total_line);
	rows->total_line = 0;
}

static int accept_row(struct rows *rows)
{
	if (!rows->started && !rows->record.filled)
		return refuse_row(rows, "may be a missing value or a gap above the numbers; write "
					"nan or remove the line");
	if (rows->empty_line && !rows->empty_reported) {
		report("%s: line %" PRIu64
		       ": skipping rows whose cells are all empty; write nan to keep one",
		       rows->name, rows->empty_line);
		rows->empty_reported = true;
	}
	rows->started = true;
	rows_note_latest(rows, rows->record.text.start, rows->line);
	return check_width(rows);
}

int rows_next(struct rows *rows)
{
	struct source *source = rows->source;
	struct record *record = &rows->record;
	for (;;) {
		int status = record_split(record, source, source->next, rows->dialect.delimiter);
		if (record->kind == RECORD_END)
			mention_total(rows);
		if (status || record->kind == RECORD_PARTIAL || record->kind == RECORD_END)
			return status;
		rows->line = rows->next_line;
		rows->next_line += record->line_count;
		source->next += span_bytes(record->text);

		if (record->kind == RECORD_BAD_QUOTE)
			return refuse_row(rows,
					  "opens a quote that is not closed at the end of a cell");
		if (rows->line < rows->dialect.first_line || record->kind == RECORD_BLANK)
			continue;
		if (record->kind == RECORD_COMMENT) {
			if (comment_may_be_row(rows))
				return refuse_row(rows, "may be a comment or a row; put a blank "
							"after the #, or quotes around the cell");
		} else if (record->filled || record->width == 1) {
			return accept_row(rows);
		} else if (rows->started && !rows->empty_line) {
			rows->empty_line = rows->line;
		}
	}
}

struct name_list {
	char text[400];
};

static struct name_list list_names(const struct dialect *dialect)
{
	struct name_list list = {0};
	const char *name = dialect->names.data;
	size_t used = 0;
	for (size_t i = 0; i < dialect->name_count; i++, name += strlen(name) + 1) {
		if (used + sizeof(struct excerpt) + sizeof ", '', ..." > sizeof list.text) {
			snprintf(list.text + used, sizeof list.text - used, ", ...");
			break;
		}
		used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s'%s'",
					 i ? ", " : "", excerpt_of(name, name + strlen(name)).text);
	}
	return list;
}

int rows_check_header(const struct rows *rows)
{
	const struct dialect *dialect = &rows->dialect;
	if (dialect->may_be_one_column && dialect->name_count == 1)
		return FAIL("%s: line %" PRIu64
			    ": one name stands over what may be two columns or one with decimal "
			    "commas; give --delimiter , or --decimal comma",
			    rows->name, dialect->header_line);
	if (dialect->confidence == HEADER_DOUBTFUL)
		return FAIL("%s: line %" PRIu64
			    ": %s may be a header or the first row; give --header or --no-header",
			    rows->name, dialect->header_line, list_names(dialect).text);
	if (dialect->confidence == HEADER_CROWDED)
		report("%s: line %" PRIu64 ": taking %s for a header, and reading what follows it",
		       rows->name, dialect->header_line, list_names(dialect).text);
	return 0;
}

/* Windows saves a name such as "Höhe" in Latin-1, while the command line has it in UTF-8. */
static bool same_name(const char *stored, const char *wanted)
{
	if (strcmp(stored, wanted) == 0)
		return true;
	const unsigned char *next = (const unsigned char *)wanted;
	for (const unsigned char *at = (const unsigned char *)stored; *at; at++) {
		bool wide = *at >= 0x80;
		if (wide && *next++ != (0xc0 | *at >> 6))
			return false;
		if (*next++ != (wide ? *at & 0xbf : *at))
			return false;
	}
	return !*next;
}

static bool same_but_for_case(const char *stored, const char *wanted)
{
	return strcasecmp(stored, wanted) == 0;
}

static size_t count_matches(const struct dialect *dialect, const char *column,
			    bool (*same)(const char *, const char *), size_t *ret_index)
{
	size_t matches = 0;
	const char *name = dialect->names.data;
	for (size_t i = 0; i < dialect->name_count; i++, name += strlen(name) + 1)
		if (same(name, column) && matches++ == 0)
			*ret_index = i;
	return matches;
}

static size_t count_names(const struct dialect *dialect, const char *column, size_t *ret_index)
{
	size_t matches = count_matches(dialect, column, same_name, ret_index);
	return matches ? matches : count_matches(dialect, column, same_but_for_case, ret_index);
}

static int find_by_name(const struct rows *rows, const char *column, size_t *ret_index)
{
	const struct dialect *dialect = &rows->dialect;
	if (!dialect->name_count)
		return FAIL("%s: has no header, so no column '%s'; give a number from 1 to %zu, or "
			    "--header if the first row has names",
			    rows->name, column, dialect->width);
	if (dialect->name_count != dialect->width)
		return FAIL("%s: line %" PRIu64 ": the header does not fit: it has %zu name%s over "
			    "%zu fields; choose the column by its number%s",
			    rows->name, dialect->header_line, dialect->name_count,
			    dialect->name_count == 1 ? "" : "s", dialect->width,
			    dialect->may_be_one_column ? ", or give --decimal comma" : "");

	size_t matches = count_names(dialect, column, ret_index);
	if (matches == 1)
		return 0;
	return FAIL("%s: line %" PRIu64 ": %s named '%s' among %s%s", rows->name,
		    dialect->header_line, matches ? "several columns are" : "no column is", column,
		    list_names(dialect).text,
		    dialect->confidence == HEADER_CROWDED
			    ? "; --header takes the first full row instead"
			    : "");
}

static int refuse_table(const struct rows *rows)
{
	const struct dialect *dialect = &rows->dialect;
	return FAIL("%s: line %" PRIu64
		    ": is a table of %zu columns%s%s; choose one with --column, or give an axis%s",
		    rows->name, dialect->first_line, dialect->width,
		    dialect->name_count ? ", under " : "", list_names(dialect).text,
		    dialect->may_be_one_column
			    ? ", or --decimal comma if that is what the commas are"
			    : "");
}

int rows_find_column(const struct rows *rows, const char *column, size_t *ret_index)
{
	const struct dialect *dialect = &rows->dialect;
	uint64_t position = 1;
	if (column && dialect->empty && !(column_position(column, &position) && position == 1))
		return FAIL("%s: is empty, so it has no column '%s'", rows->name, column);
	if (!column && dialect->width > 1)
		return refuse_table(rows);
	if (column && !column_position(column, &position))
		return find_by_name(rows, column, ret_index);

	if (position >= 1 && position <= dialect->width) {
		*ret_index = position - 1;
		return rows_check_header(rows);
	}
	if (column && count_names(dialect, column, ret_index))
		return find_by_name(rows, column, ret_index);
	return FAIL("%s: has no column %" PRIu64 "; its columns count from 1 to %zu", rows->name,
		    position, dialect->width);
}
