/* A text table held whole, for jobs that use several of its columns or move its rows. */
#pragma once

#include "format/input.h"
#include "format/output.h"

struct table;

enum column_use {
	/* As input_open reads it: text is an error, and options->dtype applies. */
	COLUMN_VALUES,
	/* Numbers, or if the column holds text, float64 ranks in bytewise order. An empty cell is
	 * NaN either way, so it sorts last in both directions. */
	COLUMN_SORT_KEYS,
	/* int64 that are equal where the cells are; empty cells equal each other. */
	COLUMN_GROUP_KEYS
};

/* Refuses what is not text. options->column is ignored. */
int table_load(const char *path, const struct input_options *options, struct table **ret_table);

/* Accepts NULL. */
void table_free(struct table *table);

/* Without the header. */
uint64_t table_row_count(const struct table *table);

/* Gives a column, by name or by number from 1, as a 1-D input that does not depend on the table.
 * NULL stands for the only column. Call input_done whether or not this succeeds. */
int table_column(struct table *table, const char *column, enum column_use use,
		 struct input *ret_input);

/* Writes all that stood above the first row, then the rows order[0], order[1] and so on, each as it
 * was. `order` has table_row_count items. This replaces output_begin and output_write, and refuses
 * an output that is not text. */
int table_write(const struct table *table, const int64_t *order, struct output *output);
