/* Splits a record as RFC 4180 does, but with any line end and with blanks around cells. */
#include "record.h"

#include "encoding.h"

struct splitter {
	struct record *record;
	const char *at, *end;
	struct syntax syntax;
};

struct span first_line_of(struct span text)
{
	const char *at = text.start;
	while (at < text.end && !is_line_end(*at))
		at++;
	at += at < text.end && *at == '\r';
	return (struct span){text.start, at + (at < text.end && *at == '\n')};
}

struct span without_line_end(struct span line)
{
	if (line.end > line.start && line.end[-1] == '\n')
		line.end--;
	if (line.end > line.start && line.end[-1] == '\r')
		line.end--;
	return line;
}

bool line_is_rule(struct span line)
{
	line = without_line_end(line);
	return span_bytes(line) >= strlen("---") &&
	       strspn(line.start, "-=+|: ") >= span_bytes(line) &&
	       (memmem(line.start, span_bytes(line), "---", 3) ||
		memmem(line.start, span_bytes(line), ":-", 2) ||
		memmem(line.start, span_bytes(line), "-:", 2) ||
		memmem(line.start, span_bytes(line), "===", 3));
}

bool record_is_line(const struct record *record, struct span line)
{
	struct span own = without_line_end(record->text);
	take_prefix(&own, BYTE_ORDER_MARK);
	line = without_line_end(line);
	return line.start && span_bytes(own) == span_bytes(line) &&
	       memcmp(own.start, line.start, span_bytes(own)) == 0;
}

static bool is_padding(const struct splitter *splitter, char byte)
{
	return byte == ' ' || (byte == '\t' && splitter->syntax.delimiter != '\t');
}

static bool at_line_end(const struct splitter *splitter)
{
	return splitter->at == splitter->end || is_line_end(*splitter->at);
}

static void skip_padding(struct splitter *splitter)
{
	while (splitter->at < splitter->end && is_padding(splitter, *splitter->at))
		splitter->at++;
}

/* Exports of fixed width pad their text with NULs. */
static struct cell trimmed(const struct splitter *splitter, const char *start, const char *end,
			   bool quoted)
{
	while (start < end && is_padding(splitter, *start))
		start++;
	while (start < end && (is_padding(splitter, end[-1]) || (!end[-1] && end - 1 > start)))
		end--;
	return (struct cell){start, (uint32_t)(end - start), quoted, false};
}

static const char *find_cell_end(const struct splitter *splitter, const char *at)
{
	char delimiter = splitter->syntax.delimiter ? splitter->syntax.delimiter : (char)'\n';
	char other = delimiter == ' ' ? (char)'\t' : delimiter;
	while (at < splitter->end && *at != delimiter && *at != other && !is_line_end(*at))
		at++;
	return at;
}

static struct cell take_quoted_cell(struct splitter *splitter)
{
	const char *start = splitter->at, *closing = start + 1;
	bool spans_lines = false;
	for (; closing < splitter->end && (*closing != '"' || closing[1] == '"'); closing++) {
		closing += *closing == '"';
		spans_lines |= is_line_end(*closing);
	}
	splitter->record->spans_lines |= spans_lines;
	splitter->at = closing < splitter->end ? find_cell_end(splitter, closing) : splitter->end;
	struct cell cell = trimmed(splitter, start, splitter->at, false);
	if (closing + 1 == cell_text(&cell).end)
		return trimmed(splitter, start + 1, closing, true);
	if (closing >= splitter->end || spans_lines)
		splitter->record->kind = RECORD_BAD_QUOTE;
	return cell;
}

static struct cell take_cell(struct splitter *splitter)
{
	const char *start = splitter->at;
	if (start < splitter->end && *start == '"' && splitter->syntax.quotes)
		return take_quoted_cell(splitter);
	splitter->at = find_cell_end(splitter, start);
	return trimmed(splitter, start, splitter->at, false);
}

/* Returns whether another cell follows. */
static bool take_delimiter(struct splitter *splitter)
{
	if (at_line_end(splitter))
		return false;
	splitter->at++;
	skip_padding(splitter);
	if (splitter->syntax.delimiter != ' ')
		return true;
	if (splitter->syntax.comments && !at_line_end(splitter) && *splitter->at == '#' &&
	    (unsigned char)splitter->at[1] <= ' ')
		while (!at_line_end(splitter))
			splitter->at++;
	return !at_line_end(splitter);
}

static int take_cells(struct splitter *splitter)
{
	struct record *record = splitter->record;
	do {
		if (record->width == MOST_CELLS) {
			record->kind = RECORD_TOO_WIDE;
			return 0;
		}
		struct cell cell = take_cell(splitter);
		int status = spool_append(&record->cells, &cell, sizeof cell, "a row");
		if (status)
			return status;
		record->width++;
		record->filled += cell.bytes > 0;
		record->used = cell.bytes ? record->width : record->used;
	} while (take_delimiter(splitter));
	return 0;
}

int record_split(struct record *record, struct span text, bool complete, struct syntax syntax)
{
	record->kind = text.start == text.end ? RECORD_END : RECORD_CELLS;
	record->width = record->used = record->filled = record->cells.used = 0;
	record->spans_lines = false;
	struct splitter splitter = {record, text.start, text.end, syntax};
	skip_padding(&splitter);
	int status = at_line_end(&splitter) ? 0 : take_cells(&splitter);

	const char *at = splitter.at;
	at += at < text.end && *at == '\r';
	if (at == text.end && !complete && record->kind != RECORD_TOO_WIDE)
		record->kind = RECORD_PARTIAL;
	record->text = (struct span){text.start, at + (at < text.end && *at == '\n')};
	return status;
}
