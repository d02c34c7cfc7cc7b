/* Splits text into records and their cells. A record is a line, or several if quotes span them. */
#pragma once

#include "format/source.h"
#include "util/spool.h"

struct cell {
	struct span text; /* without its quotes and outer blanks; a quote inside is still doubled */
	bool quoted;
};

enum record_kind {
	RECORD_CELLS,
	RECORD_BLANK,
	RECORD_COMMENT,   /* it has cells too, which ignore quotes */
	RECORD_BAD_QUOTE, /* a quote is never closed, or lines later in the middle of a cell */
	RECORD_PARTIAL,   /* more text must arrive first */
	RECORD_END
};

struct record {
	enum record_kind kind;
	struct span text; /* with its line end */
	uint64_t line_count;
	size_t width;
	size_t filled; /* cells that are not empty */
	struct spool cells;
};

static inline const struct cell *record_cell(const struct record *record, size_t index)
{
	return (const struct cell *)record->cells.data + index;
}

/* Splits the record at `start`, in the source's buffer. A delimiter of ' ' is any run of blanks,
 * and with 0 a line is one cell. Free record->cells after the last use. */
int record_split(struct record *record, const struct source *source, const char *start,
		 char delimiter);
