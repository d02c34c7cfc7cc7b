/* Reads the columns that an expression names. Those of text and dates become numbers that compare
 * as their cells do, and so do the quoted words that they are compared with. */
#pragma once

#include "text/text.h"
#include "wording.h"

/* What a name in an expression stands for, if that is a column. */
struct variable {
	struct text *text; /* NULL if it is no column */
	struct choice choice;
	/* From comparisons_read: */
	struct spool items;
	uint32_t dtype;
	struct spool cells;   /* only of text and dates */
	struct column column; /* likewise; for numbers it is zeroed */
};

/* Takes a variable for each name of the wording, and sets the codes of its quoted words. Free the
 * variables' spools whether or not this succeeds. */
int comparisons_read(struct wording *wording, struct variable *variables);
