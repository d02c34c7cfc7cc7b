/* What the command line and the job say about how to read an input. Zero leaves it to the file. */
#pragma once

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>

#include "griddle.h"

enum input_format {
	INPUT_BY_CONTENT,
	INPUT_NPY,
	INPUT_WAV,
	INPUT_RAW,
	INPUT_TEXT,
	INPUT_AUDIO /* any other that libsndfile reads; only the content chooses it */
};

enum header_choice {
	HEADER_BY_CONTENT,
	HEADER_PRESENT,
	HEADER_ABSENT
};

/* Of comments and of quotes. */
enum text_choice {
	CHOICE_BY_CONTENT,
	CHOICE_ALWAYS,
	CHOICE_NEVER
};

enum date_order {
	DATES_BY_CONTENT,
	DATES_DMY,
	DATES_MDY,
	DATES_YMD
};

/* What the job does with the cells of a text. */
enum text_use {
	TEXT_EXACT,       /* takes numbers, and no whole number may be rounded */
	TEXT_TRANSFORMED, /* takes floats, and a missing one spreads */
	TEXT_SUMMED,      /* takes numbers, and a missing one spreads */
	TEXT_ORDERED,     /* needs only their order */
	/* These two may take codes for the cells, as they can write cells in their place. */
	TEXT_SORTED,
	TEXT_PICKED,
	TEXT_ROWS /* takes no column, but moves whole rows */
};

struct input_options {
	/* From the command line: */
	enum input_format format;
	uint32_t dtype;
	bool iq; /* the items are I, Q pairs of `dtype` */
	uint32_t ndim;
	uint64_t shape[GRIDDLE_MAX_DIMS]; /* of raw input */
	const char *column;               /* a name, or a number from 1 */
	char delimiter;                   /* ' ' stands for any run of blanks */
	char decimal;
	enum header_choice header;
	uint64_t header_rows; /* 0 if the content must tell */
	bool footer_is_given;
	uint64_t footer_lines;
	const char *missing; /* words with commas between */
	enum text_choice comments, quotes;
	enum date_order date_order;
	const char *encoding;

	/* From the job: */
	enum text_use text_use;
	const char *const *by; /* lists of the columns that are keys */
	size_t by_count;
	const char *const *names; /* that an expression uses, and that may be those of columns */
	size_t name_count;
	bool leaves_table; /* a text is only opened, and the job reads what it needs of it */
	bool takes_words; /* its cells are keys that are told apart, even in a list with no --column
			   */
	bool folds_gaps;  /* a missing cell spreads as NaN, which --skip-missing would prevent */
	bool finds_extreme; /* the least or the greatest cell, or its position */
	bool ignore_case;   /* in keys */
	bool needs_rows;    /* the job's result is matched with the table's rows */
	bool sorts;         /* so --by would serve for a table */
	bool appends;
	bool could_take_axis; /* an axis would make a table the job's 2-D input */
	bool could_skip;      /* --skip-missing would go with the other options */
	uint32_t text_dtype;  /* for text, if `dtype` is 0; 0 lets the cells decide */
	bool table_allowed;   /* an axis was given, so text with several columns is a 2-D array */
	bool read_repeatedly; /* input_rewind will be called */
	bool streaming;       /* do not wait for the end of a pipe; read it with input_read_some */
	bool recording;       /* the same, but not for text; binary_take_in may read it too */
};

/* Whether `column` is a number, as opposed to a name. */
static inline bool column_position(const char *column, uint64_t *ret_position)
{
	char *end;
	*ret_position = strtoull(column, &end, 10);
	return isdigit((unsigned char)*column) && !*end;
}
