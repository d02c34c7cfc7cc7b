/* Text input as an array: one column of a table, or all of them. */
#pragma once

#include "column.h"

struct text {
	struct rows rows;
	struct column column;
	size_t first, count; /* the columns that are read */
	size_t given_bytes;  /* of column.items, by text_read_some */
};

/* Call text_free whether or not this succeeds. */
int text_open(struct source *source, const struct input_options *options, struct text **ret_text);

/* Accepts NULL. */
void text_free(struct text *text);

/* Of the rows that have been parsed. */
struct griddle_layout text_layout(const struct text *text);

/* Parses the rest of the source into text->column.items. */
int text_read_all(struct text *text);

/* As input_read_some. */
int text_read_some(struct text *text, void *items, size_t capacity_bytes, size_t *ret_bytes,
		   bool *ret_ended);
