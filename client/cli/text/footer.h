/* What stands below a table's rows: a row of totals, and notes. */
#pragma once

#include "table.h"

/* Ends the body of a complete table above them. */
int footer_find(struct table *table);
