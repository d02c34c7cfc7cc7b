/* A column of a table, typed as a whole by all its cells. */
#pragma once

#include "moment.h"
#include "names.h"
#include "number.h"

/* Those before COLUMN_MOMENTS have numbers. */
enum column_type {
	COLUMN_WHOLE,
	COLUMN_DECIMAL,
	COLUMN_COMPLEX,
	COLUMN_BOOLEAN,
	COLUMN_MOMENTS,
	COLUMN_TEXT
};

enum column_use {
	USE_VALUES, /* it must be of numbers or booleans */
	USE_ORDER,  /* it may be of any type but complex, and a doubt about the order is refused */
	USE_GROUPS  /* only equality counts, so in any doubt it is text */
};

/* What a column's numbers have in common. A live pipe carries it from one part to the next. */
struct notation {
	char decimal; /* 0 until a cell has shown it */
	bool has_first;
	struct excerpt first, currency, unit; /* the first number, and the signs of any */
};

struct column {
	struct table *table;
	struct choice choice;
	struct cell *cells; /* borrowed; a row's cell is `stride` after the last row's */
	size_t count, stride;

	/* From column_settle_type: */
	enum column_type type;
	struct notation notation;
	char decimal;
	struct moment_style moment_style;
	size_t missing_count;
	const struct cell *first_gap;        /* a missing cell that does not spell nan, or NULL */
	const struct cell *first_long_whole; /* one that a double may round, or NULL */
	bool has_fine_values;                /* two of them may have the same double */
};

static inline struct cell *column_cell(const struct column *column, size_t row)
{
	return &column->cells[row * column->stride];
}

/* Appends the cells of `count` columns from `first` on, row by row, and moves *at past the rows. */
int column_collect(struct table *table, const char **at, size_t first, size_t count,
		   struct spool *cells);

/* Finds the type, and marks the missing cells. */
int column_settle_type(struct column *column, enum column_use use);

/* For a cell that is not missing, in a column of numbers or booleans. */
void column_number(const struct column *column, const struct cell *cell, struct number *ret_number);

/* The dtype that its numbers have if none is given. */
uint32_t column_dtype(const struct column *column);

/* Whether it is of text, and not only of words for a missing value. */
bool column_has_words(const struct column *column);

/* Whether it is of whole numbers that all fit. */
bool column_fits_int64(const struct column *column);

/* Refuses a column of whole numbers that this dtype would round. */
int column_check_exact(const struct column *column, uint32_t dtype);

struct advice {
	char text[256];
};

/* The option that asks for the column with a suffix, such as --by 'code:text'. */
struct advice column_option_for(const struct column *column, const char *suffix);

/* Writes its numbers `stride` items apart. A missing one is NaN, or in an integer dtype 0 if
 * `zero_for_missing` and else refused. */
int column_store(const struct column *column, uint32_t dtype, bool zero_for_missing,
		 char *ret_items);
