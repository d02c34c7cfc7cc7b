/* The rows of a table's body, one after another, past its comments and gaps. */
#pragma once

#include "table.h"

/* How a line begins that may be a comment. */
enum comment_sign {
	COMMENT_NONE,
	COMMENT_SPACED, /* as "# note" does */
	COMMENT_GLUED   /* as "#note" and "#1003" do */
};

/* Of the first line of `text`. Above the rows, some programs use other signs than #. */
enum comment_sign comment_sign_of(const struct table *table, struct span text, bool is_above_rows);

struct span without_comment_sign(struct span line);

/* Whether table->record has the table's width, and no word where the rows have a value. Its first
 * cell does not count. */
bool comment_may_be_row(const struct table *table);

/* Splits the next row from *at on into table->record, and moves *at past it. The record's kind is
 * then RECORD_CELLS, RECORD_END, or RECORD_PARTIAL if more text must arrive first. */
int rows_next(struct table *table, const char **at);

/* What is no row may be a note if it is among so many last lines. */
#define MOST_NOTE_LINES 4

/* What --footer takes to leave out this line and all below it. */
uint64_t rows_lines_from(const struct table *table, const char *at);
