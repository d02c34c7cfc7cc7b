/* Tells a table's titles and header from its rows. */
#pragma once

#include "sample.h"

/* Sets sample->named if a row that holds the names asked for can be the header, and then judges the
 * sample from there on. */
void header_find_by_names(struct sample *sample);

/* Sets the table's header, body and first row. Its dialect is the sample's, which was taken from
 * `start` on. */
int header_find(struct table *table, const struct sample *sample, const char *start);
