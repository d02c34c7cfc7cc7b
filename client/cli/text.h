/* Text input: a column of numbers, one a line. */
#pragma once

#include "source.h"
#include "spool.h"

/* Reads to the end of the source. A dtype of 0 is inferred. The caller frees *ret_items. */
int text_read(struct source *source, uint32_t dtype, struct griddle_layout *ret_layout,
	      struct spool *ret_items);
