/* An input array, whatever its format: a layout, then items in C order and native byte order. */
#pragma once

#include "source.h"
#include "spool.h"

struct input_options {
	uint32_t dtype;       /* what the user says the items are; 0 if nothing was said */
	uint32_t text_dtype;  /* for text, if nothing was said; 0 lets the cells decide */
	bool read_repeatedly; /* input_rewind will be called */
};

struct input {
	struct source source;
	struct griddle_layout layout;
	bool big_endian;
	bool fortran_order;
	uint64_t data_offset; /* of the first item in the source */
	uint64_t done_bytes;  /* given out by input_read */
	/* Items pass straight from the source to the reader, unless they had to be parsed, are
	 * out of order, or cannot be fetched again. Then all of them are held here. */
	bool holds_items;
	struct spool items;
};

/* Reads as much as it takes to know the layout. Call input_done whether or not this succeeds. */
int input_open(struct input *input, const char *path, const struct input_options *options);

/* Accepts a zeroed input. */
void input_done(struct input *input);

/* Fetches the next `bytes` bytes, which are whole items, into aligned memory. */
int input_read(struct input *input, void *items, size_t bytes);

/* Goes back to the first item. */
int input_rewind(struct input *input);
