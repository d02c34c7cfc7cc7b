/* Finds how a table is written, from its first rows. */
#pragma once

#include "table.h"

/* Sets the table's dialect, header and body. For a live table, *ret_is_settled may be false: more
 * text must then arrive first. */
int dialect_detect(struct table *table, bool *ret_is_settled);
