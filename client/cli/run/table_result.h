/* A result that is complete only with the table that its job came from. */
#pragma once

#include "text/text.h"
#include "text/write.h"

enum table_result_kind {
	TABLE_RESULT_NONE,
	TABLE_RESULT_ROWS,       /* the order in which the table's rows are written */
	TABLE_RESULT_SOME_ROWS,  /* the same, but the totals below them would no longer hold */
	TABLE_RESULT_GROUPS,     /* a value for each group of rows */
	TABLE_RESULT_FIRST_ROWS, /* of those groups, kept for the result with their values */
	TABLE_RESULT_CELLS,      /* codes for the cells of a column */
	TABLE_RESULT_NEW_COLUMN, /* a value for each row, to be written after it */
	TABLE_RESULT_TOTALS      /* a value for each row, in the order of their groups */
};

struct table_result {
	enum table_result_kind kind;
	struct text *text; /* borrowed from the job's input */
	struct spool items;
	const double *codes; /* of each row, for cells; borrowed too */

	/* For groups: */
	struct groups groups;
	const struct spool *first_rows;

	/* For totals: */
	uint64_t *places; /* of each row among the items */
	bool *blank;      /* the rows that have no total */

	/* For totals, and for a new column: */
	const char *append; /* the name of the column that they become, or NULL */
	size_t row_count;
};

/* Takes all the items, which the layout describes, and writes them unless `output` is NULL. Totals
 * are left in `items`, in the order of the rows. */
int table_result_finish(struct table_result *result, const struct griddle_layout *layout,
			struct output *output);

/* Accepts a zeroed one. */
void table_result_done(struct table_result *result);
