/* The quick way to read columns whose cells are all plain numbers or missing. It keeps no cells,
 * and gives what typing the columns would. */
#pragma once

#include "table.h"

struct plain {
	size_t first, count; /* the columns */
	uint32_t dtype;      /* 0 lets the cells decide, and is then set */
	bool takes_missing;
	bool takes_codes;       /* with leading zeros */
	bool takes_fine_values; /* which may share their double with another */
	/* Results: */
	bool is_done;          /* else some cell needs its column to be typed */
	const char *first_gap; /* a missing cell that does not spell nan, or NULL */
};

/* Reads the rows from *at on into `items`, which is empty, and moves *at past them if it is done.
 */
int plain_read(struct table *table, const char **at, struct plain *plain, struct spool *items);
