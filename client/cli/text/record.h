/* Splits text into records and their cells. A record is a line, or several if quotes span them. */
#pragma once

#include "cell.h"
#include "util/spool.h"

#define MOST_RECORD_BYTES (64 * MIB)
#define MOST_CELLS SMALL_IF_FUZZING(4 * MIB, 256)

struct syntax {
	char delimiter; /* ' ' is any run of blanks, and with 0 a line is one cell */
	bool quotes;
	bool comments; /* where blanks separate cells, a # and a blank end them */
};

enum record_kind {
	RECORD_CELLS,     /* a blank line has none */
	RECORD_BAD_QUOTE, /* a quote is never closed, or lines later in the middle of a cell */
	RECORD_TOO_WIDE,
	RECORD_PARTIAL, /* more text must arrive first */
	RECORD_END
};

struct record {
	enum record_kind kind;
	struct span text; /* with its line end */
	size_t width;
	size_t used;   /* cells up to the last that is not empty */
	size_t filled; /* cells that are not empty */
	bool spans_lines;
	struct spool cells;
};

static inline const struct cell *record_cell(const struct record *record, size_t index)
{
	return (const struct cell *)record->cells.data + index;
}

/* Empty cells at the end of a record do not count against it. */
static inline bool record_fits(const struct record *record, size_t width)
{
	return record->width >= width && record->used <= width;
}

static inline bool is_line_end(char byte)
{
	return byte == '\n' || byte == '\r';
}

/* The first line of some text, with its line end. */
struct span first_line_of(struct span text);
struct span without_line_end(struct span line);

/* As in Markdown, and in what database shells print. */
bool line_is_rule(struct span line);

/* Whether the record has the same text as a line, which may be none. */
bool record_is_line(const struct record *record, struct span line);

/* Splits the first record of `text`, which ends at a line's end or a NUL. Unless it is `complete`,
 * more may follow. Free record->cells after the last use. */
int record_split(struct record *record, struct span text, bool complete, struct syntax syntax);
