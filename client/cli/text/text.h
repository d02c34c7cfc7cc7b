/* Text input as an array: one column of a table, or all of them. */
#pragma once

#include "column.h"
#include "format/input.h"

struct text {
	struct table table;
	struct choices choices;
	size_t first, count; /* the columns that are read */
	bool is_list;        /* its only row is taken as a column */
	struct spool cells;
	struct column column; /* the last that was typed */
	/* The items are float64 that stand for cells: their ranks for TEXT_SORTED, and else their
	 * rows. */
	bool has_codes;
	/* Of a live pipe: */
	struct spool parsed;
	size_t given_bytes;
	bool gap_reported;
};

/* Takes an input whose source is open. */
int text_open_input(struct input *input, const struct input_options *options);

/* The text that an input has kept, or NULL. It keeps one whose items are codes, and one that it has
 * left without items: for TEXT_ROWS, for options->needs_rows, and for TEXT_SUMMED if a cell of its
 * only column is missing. text->column is then typed, except for TEXT_ROWS. */
struct text *text_kept_by(const struct input *input);

/* Types a column of --by. Free `cells` whether or not this succeeds. */
int text_read_key(struct text *text, size_t key, enum column_use use, struct spool *cells,
		  struct column *ret_column);

/* Says on which line the first gap is, and what becomes of it. */
void text_report_gap(struct text *text, const char *at);
