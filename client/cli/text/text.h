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

/* Goes on to read it as an array, if options->leaves_table kept text_open_input from that. */
int text_read_array(struct input *input);

/* The text that an input has kept, or NULL. It keeps one whose items are codes, and one that it has
 * left without items: for TEXT_ROWS, for options->needs_rows and ->leaves_table, and for
 * TEXT_SUMMED if a cell of its only column is missing. text->column is then typed, if the job has
 * one. */
struct text *text_kept_by(const struct input *input);

/* Types a column, such as one of --by. Free `cells` whether or not this succeeds. */
int text_read_column(struct text *text, const struct choice *choice, enum column_use use,
		     struct spool *cells, struct column *ret_column);

/* Reads a column of a table that was left to the job, as --column would. `items` is empty. */
int text_read_numbers(struct text *text, const struct choice *choice, struct spool *items,
		      uint32_t *ret_dtype);

/* Reports the first gap of text->column, which was typed for its order. */
void text_report_missing_key(struct text *text);

/* Says on which line the first gap is, and what becomes of it. */
void text_report_gap(struct text *text, const char *at);
