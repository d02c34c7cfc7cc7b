/* A column of numbers, built cell by cell in a given dtype or in the one that its cells need. */
#pragma once

#include "number_parse.h"
#include "rows.h"

struct column {
	const struct rows *rows; /* for the dialect, and the name and line in messages */
	uint32_t dtype;
	bool inferred;         /* the dtype widens from int64 to float64 to complex128 */
	enum number_form form; /* the widest so far, if inferred */
	uint64_t count;
	struct spool items;
	struct spool negative_zeros; /* the uint64_t positions of cells "-0", while it is int64 */
	char decimal;                /* 0 until the dialect or a cell has settled it */
	/* The first cell like 1,234 that came before then, if its line is not 0. */
	struct {
		uint64_t line;
		char mark;
		struct excerpt text;
	} doubt;
};

/* A dtype of 0 is inferred. */
void column_init(struct column *column, const struct rows *rows, uint32_t dtype);
void column_done(struct column *column);

/* Takes a cell of the current row. */
int column_append(struct column *column, const struct cell *cell);

/* Fails if the meaning of some cell is still in doubt. */
int column_check(const struct column *column);
