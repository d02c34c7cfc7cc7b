/* The rows of a text, one after another, past its titles, header, comments and blank lines. */
#pragma once

#include "dialect.h"

struct rows {
	struct source *source;
	const char *name;
	const char *encoding; /* the file's own, if it had to be converted */
	struct dialect dialect;
	struct record record; /* the current row */
	uint64_t line;        /* where that begins */
	uint64_t next_line;
	uint64_t empty_line; /* of the first row of empty cells that was skipped */
	uint64_t total_line; /* of the latest row, if it is labelled as a total */
	bool empty_reported;
	bool started; /* a row has been given */
};

/* Leaves the source past a byte order mark. Call rows_done whether or not this succeeds. */
int rows_open(struct rows *rows, struct source *source, const struct input_options *options);

/* Accepts zeroed rows. */
void rows_done(struct rows *rows);

/* Takes a row from what the source has buffered. Then record.kind is RECORD_CELLS, RECORD_END, or
 * RECORD_PARTIAL if the source must be filled first. */
int rows_next(struct rows *rows);

/* For whoever takes rows from the source without rows_next. */
void rows_note_latest(struct rows *rows, const char *start, uint64_t line);

/* Finds a column by name or by number from 1. NULL stands for the only one. */
int rows_find_column(const struct rows *rows, const char *column, size_t *ret_index);

/* Needed before columns are taken by position, as nothing then confirms the header. */
int rows_check_header(const struct rows *rows);
