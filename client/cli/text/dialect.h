/* How a text is written: what separates its cells, where its rows begin, and what names them. */
#pragma once

#include "format/input_options.h"
#include "sample.h"

struct dialect {
	char delimiter;      /* as record_split takes it */
	char decimal;        /* 0 if the cells that are read must settle it */
	bool point_in_doubt; /* 1.234 may be a thousand and more */
	bool empty;          /* it has nothing but comments and blank lines */
	size_t width;
	uint64_t first_line; /* no row stands above it */
	uint64_t header_line;
	size_t name_count;  /* need not be `width` */
	struct spool names; /* each ends with NUL */
	enum {
		HEADER_SURE,
		HEADER_CROWDED, /* what was skipped might have been meant as data */
		HEADER_DOUBTFUL /* it may as well be the first row */
	} confidence;
	bool may_be_one_column; /* of numbers with decimal commas, though split into two */
};

/* Looks ahead in the source, and consumes nothing. Free ret_dialect->names in any case. */
int dialect_detect(struct source *source, const struct input_options *options,
		   struct dialect *ret_dialect);

/* The part of dialect_detect that finds the width, the header and the first row. */
int dialect_find_header(struct dialect *dialect, const struct sample *sample,
			enum header_choice choice, struct record *scratch);
