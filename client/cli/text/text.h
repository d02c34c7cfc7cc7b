/* Text input as an array: one column of a table, or all of them. */
#pragma once

#include "column.h"
#include "format/input.h"

struct text {
	struct rows rows;
	struct column column;
	size_t first, count; /* the columns that are read */
	size_t given_bytes;  /* of column.items, by text_read_some */
};

/* Takes an input whose source is open. */
int text_open_input(struct input *input, const struct input_options *options);
