/* What stands below a table's rows: a row of totals, and notes. */
#pragma once

#include "table.h"

/* Ends the body of a complete table above them. */
int footer_find(struct table *table);

/* Has a live table remember what footer_hold_back needs of its first row. */
int footer_note_first_row(struct table *table);

/* A live table keeps no sums, so this ends its body above a last row that may be a total, until
 * more rows have shown that it is none. It refuses one that the pipe ends with. */
int footer_hold_back(struct table *table);
