/* Splits a record as RFC 4180 does, but with any line end, blanks around cells, and comments. */
#include "record.h"

#include "cell.h"

struct splitter {
	struct record *record;
	const char *at, *end;
	char delimiter;
	bool open_quote;
};

static bool is_line_end(char character)
{
	return character == '\n' || character == '\r';
}

static bool is_padding(const struct splitter *splitter, char character)
{
	return character == ' ' || (character == '\t' && splitter->delimiter != '\t');
}

static bool at_line_end(const struct splitter *splitter)
{
	return splitter->at == splitter->end || is_line_end(*splitter->at);
}

static void skip_padding(struct splitter *splitter)
{
	while (is_padding(splitter, *splitter->at))
		splitter->at++;
}

static struct span trim(const struct splitter *splitter, struct span text)
{
	while (text.start < text.end && is_padding(splitter, *text.start))
		text.start++;
	while (text.start < text.end && is_padding(splitter, text.end[-1]))
		text.end--;
	return text;
}

static const char *find_cell_end(const struct splitter *splitter, const char *at)
{
	char delimiter = splitter->delimiter ? splitter->delimiter : (char)'\n';
	char other = delimiter == ' ' ? (char)'\t' : delimiter;
	while (at < splitter->end && *at != delimiter && *at != other && !is_line_end(*at))
		at++;
	return at;
}

/* A placeholder such as #N/A looks like a comment, and skipping it would shift every later row. */
static bool at_comment(const struct splitter *splitter)
{
	const char *at = splitter->at;
	return *at == '#' &&
	       !cell_is_placeholder(trim(splitter, (struct span){at, find_cell_end(splitter, at)}));
}

static const char *find_closing_quote(struct splitter *splitter)
{
	for (const char *at = splitter->at + 1; at < splitter->end; at++) {
		if (*at == '"' && at[1] != '"')
			return at;
		at += *at == '"';
		splitter->record->line_count += *at == '\n' || (*at == '\r' && at[1] != '\n');
	}
	splitter->open_quote = true;
	return NULL;
}

static struct cell take_cell(struct splitter *splitter)
{
	const char *start = splitter->at;
	uint64_t line_count = splitter->record->line_count;
	bool quoted = *start == '"' && splitter->record->kind != RECORD_COMMENT;
	const char *closing = quoted ? find_closing_quote(splitter) : NULL;
	splitter->at = splitter->open_quote ? splitter->end
					    : find_cell_end(splitter, closing ? closing : start);

	struct span text = trim(splitter, (struct span){start, splitter->at});
	if (closing && closing + 1 == text.end)
		return (struct cell){trim(splitter, (struct span){start + 1, closing}), true};
	if (splitter->open_quote || splitter->record->line_count > line_count)
		splitter->record->kind = RECORD_BAD_QUOTE;
	return (struct cell){text, false};
}

/* Returns whether another cell follows. */
static bool take_delimiter(struct splitter *splitter)
{
	if (at_line_end(splitter))
		return false;
	splitter->at++;
	skip_padding(splitter);
	if (splitter->delimiter != ' ')
		return true;
	if (at_comment(splitter))
		while (!at_line_end(splitter))
			splitter->at++;
	return !at_line_end(splitter);
}

static int take_cells(struct splitter *splitter, const char *name)
{
	struct record *record = splitter->record;
	do {
		struct cell cell = take_cell(splitter);
		int status = spool_append(&record->cells, &cell, sizeof cell, name);
		if (status)
			return status;
		record->width++;
		record->filled += span_bytes(cell.text) > 0;
	} while (take_delimiter(splitter));
	return 0;
}

int record_split(struct record *record, const struct source *source, const char *start,
		 char delimiter)
{
	record->kind = RECORD_CELLS;
	record->width = record->filled = record->cells.used = 0;
	record->line_count = 1;
	struct splitter splitter = {
		.record = record, .at = start, .end = source->end, .delimiter = delimiter};

	skip_padding(&splitter);
	if (at_line_end(&splitter)) {
		record->kind = start == source->end ? RECORD_END : RECORD_BLANK;
	} else if (at_comment(&splitter)) {
		record->kind = RECORD_COMMENT;
		while (*splitter.at == '#')
			splitter.at++;
		skip_padding(&splitter);
	}
	bool has_cells = record->kind == RECORD_CELLS || record->kind == RECORD_COMMENT;
	int status = has_cells ? take_cells(&splitter, source->name) : 0;

	const char *at = splitter.at;
	at += *at == '\r';
	if (at == source->end && !source->ended)
		record->kind = RECORD_PARTIAL;
	record->text = (struct span){start, at + (*at == '\n')};
	return status;
}
