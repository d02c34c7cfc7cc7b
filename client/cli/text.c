/* Finds the cells of a text file among its comments, blank lines and header. Whatever is skipped
 * must be something that no one would have meant as data; all else is a number or an error. */
#include "text.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "column.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct reader {
	struct source *source;
	struct column column;
	uint64_t header_line; /* 0 if there is none */
	struct excerpt header;
};

static size_t span_bytes(struct span span)
{
	return (size_t)(span.end - span.start);
}

static bool is_blank(char character)
{
	return character == ' ' || character == '\t';
}

static struct span trim(struct span span)
{
	while (span.start < span.end && is_blank(*span.start))
		span.start++;
	while (span.start < span.end && is_blank(span.end[-1]))
		span.end--;
	return span;
}

static bool contains(struct span span, char character)
{
	return memchr(span.start, character, span_bytes(span)) != NULL;
}

/* What programs and spreadsheets write in place of a number. These look like a header or a
 * comment, and skipping one would shift every later row. */
static bool is_placeholder(struct span cell)
{
	static const char *const words[] = {
		"na",     "n/a",     "n.a.",    "<na>",      "nat",   "null",  "none",
		"nil",    "missing", "unknown", "undefined", "error", "true",  "false",
		"#n/a",   "#na",     "#div/0!", "#value!",   "#ref!", "#num!", "#name?",
		"#null!", "#spill!", "#calc!",  "#error!",
	};
	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (strlen(words[i]) == span_bytes(cell) &&
		    strncasecmp(cell.start, words[i], span_bytes(cell)) == 0)
			return true;
	return false;
}

/* A comment begins a line or follows a blank, so that 1.#INF is not taken for 1. */
static struct span without_comment(struct span line)
{
	for (const char *at = line.start; at < line.end; at++) {
		if (*at != '#' || (at > line.start && !is_blank(at[-1])))
			continue;
		if (!is_placeholder((struct span){at, line.end}))
			return trim((struct span){line.start, at});
	}
	return line;
}

static struct span without_quotes(struct span cell)
{
	if (span_bytes(cell) < 2 || *cell.start != '"' || cell.end[-1] != '"')
		return cell;
	struct span inside = {cell.start + 1, cell.end - 1};
	return contains(inside, '"') ? cell : trim(inside);
}

static bool is_binary(struct span cell)
{
	for (const char *at = cell.start; at < cell.end; at++)
		if ((unsigned char)*at < ' ' && !isspace((unsigned char)*at))
			return true;
	return false;
}

/* In UTF-8, the blocks of signs, currencies, spaces and full-width digits begin with a byte below
 * 0xc3, with 0xe2 or with 0xef; a line that starts there is more likely a number than a name. */
static bool starts_with_letter(struct span cell)
{
	unsigned char first = (unsigned char)*cell.start;
	return isalpha(first) || first == '_' || (first >= 0xc3 && first != 0xe2 && first != 0xef);
}

static bool is_separator(char character)
{
	return is_blank(character) || character == ',' || character == ';' || character == '|';
}

static bool has_several_fields(struct span cell)
{
	for (const char *at = cell.start; at < cell.end; at++)
		if (is_separator(*at))
			return true;
	return false;
}

static bool may_be_header(const struct reader *reader, struct span cell)
{
	return reader->column.count == 0 && !reader->header_line && starts_with_letter(cell) &&
	       !is_placeholder(cell) && !is_binary(cell);
}

static const char *diagnose(const struct reader *reader, struct span cell)
{
	if (is_binary(cell))
		return "is not text; the input must be a .npy file or a column of numbers";
	if (is_placeholder(cell))
		return "is not a number; write nan for a missing value, and 1 or 0 for true or "
		       "false";
	if (contains(cell, ','))
		return "has a comma; the input must be one column of numbers, with decimal points "
		       "and no thousands separators";
	if (reader->header_line && reader->column.count == 0 && starts_with_letter(cell))
		return "is not a number, and only one line may be a header; start the others with "
		       "#";
	if (has_several_fields(cell))
		return "is not one number; the input must be one column, with a number a line";
	if (reader->source->line_number == 1)
		return "is not a number; if it is a header, start the line with #";
	return "is not a number";
}

static int refuse_cell(const struct reader *reader, struct span cell, const char *cause)
{
	return FAIL("%s: line %" PRIu64 ": '%s' %s", reader->source->name,
		    reader->source->line_number, excerpt_of(cell.start, cell.end).text, cause);
}

/* As in "Channel 1", but also in "about 12". The digit of "x1" is part of a name. */
static bool mentions_number(struct span cell)
{
	for (const char *at = cell.start + 1; at < cell.end; at++)
		if (isdigit((unsigned char)*at) && !isalnum((unsigned char)at[-1]) && at[-1] != '_')
			return true;
	return false;
}

static void take_header(struct reader *reader, struct span cell)
{
	reader->header_line = reader->source->line_number;
	reader->header = excerpt_of(cell.start, cell.end);
	if (mentions_number(cell))
		report("%s: line %" PRIu64 ": taking '%s' for a header, not a number",
		       reader->source->name, reader->header_line, reader->header.text);
}

/* A CSV of one column has "" for an empty cell, to tell it from a blank line. */
static int read_empty_cell(struct reader *reader, struct span quotes)
{
	static const char missing[] = "nan";

	if (reader->column.count == 0)
		return refuse_cell(reader, quotes,
				   "may be a missing value or a gap above the numbers; write nan "
				   "or remove the line");
	struct number number;
	number_scan((struct span){missing, missing + strlen(missing)}, &number);
	return column_append(&reader->column, &number, quotes);
}

static int read_line(struct reader *reader, struct span line)
{
	struct number number;
	if (number_scan(line, &number))
		return column_append(&reader->column, &number, line);

	line = without_comment(line);
	if (span_bytes(line) == 0)
		return 0;
	struct span cell = without_quotes(line);
	if (span_bytes(cell) == 0)
		return read_empty_cell(reader, line);
	if (number_scan(cell, &number))
		return column_append(&reader->column, &number, cell);

	if (!may_be_header(reader, cell))
		return refuse_cell(reader, cell, diagnose(reader, cell));
	take_header(reader, cell);
	return 0;
}

static int read_lines(struct reader *reader)
{
	struct source *source = reader->source;
	if (source_starts_with(source, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		source->next += strlen(BYTE_ORDER_MARK);

	struct span line;
	int status;
	while (!(status = source_read_line(source, &line)) && line.start) {
		status = read_line(reader, trim(line));
		if (status)
			return status;
	}
	if (!status && reader->header_line && reader->column.count == 0)
		return FAIL("%s: line %" PRIu64 ": '%s' is not a number, and no numbers follow it",
			    source->name, reader->header_line, reader->header.text);
	return status;
}

int text_read(struct source *source, uint32_t dtype, struct griddle_layout *ret_layout,
	      struct spool *ret_items)
{
	struct reader reader = {.source = source};
	struct column *column = &reader.column;
	column_init(column, source, dtype);

	int status = read_lines(&reader);
	if (!status) {
		*ret_layout = (struct griddle_layout){
			.dtype = column->dtype,
			.ndim = 1,
			.count = column->count,
			.bytes = column->items.used,
			.shape = {column->count},
		};
		*ret_items = column->items;
		column->items = (struct spool){0};
	}
	column_done(column);
	return status;
}
