/* Writes a table's own text again: in another order, with another column, by groups, or cell by
 * cell. */
#pragma once

#include "column.h"
#include "format/output.h"

/* The items of a result. Those whose `blank` is set, if that is not NULL, are written as nan. */
struct values {
	const char *items;
	uint32_t dtype;
	const bool *blank;
};

/* Writes all that stood above the first row, the `count` rows in this order, each as it was, and
 * with `has_footer` all that stood below the last. */
int write_rows_in_order(struct table *table, const int64_t *order, size_t count, bool has_footer,
			struct sink *sink);

/* The groups of a table's rows, each of which has a value. */
struct groups {
	size_t key_count;
	struct spool key_cells[MOST_KEYS]; /* of every row */
	/* Of the keys and then of the values' column. The first's start is NULL without a header.
	 */
	struct cell headings[MOST_KEYS + 1];
	const char *reduction; /* its name, which ends the last heading */
	char delimiter, decimal;
	bool values_are_rows;        /* int64 positions, with -1 for a group that has no value */
	const struct column *picked; /* if not NULL, its cells are written for those rows */
};

/* Writes a row for each group: its keys as the first of its rows has them, and then its value. */
int write_groups(const struct table *table, const struct groups *groups, const int64_t *first_rows,
		 struct values values, size_t count, struct sink *sink);

/* Writes the table as it was, but with a value after each row, and `name` after the header. */
int write_with_column(struct table *table, const char *name, struct values values, char decimal,
		      struct output *output);

/* Each writes an array as text: the cells of these rows, or values. */
int write_cells(const struct column *column, const double *rows,
		const struct griddle_layout *layout, struct output *output);
int write_values(struct values values, size_t count, struct output *output);
