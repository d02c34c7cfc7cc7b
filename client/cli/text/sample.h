/* The first rows of a text as its present dialect splits them, and what their cells look like. */
#pragma once

#include "table.h"

#define SAMPLE_ROWS 128
#define NO_ROW SIZE_MAX

struct sampled_row {
	struct span text;
	size_t width, used, filled; /* as in a record */
	/* Bits of its columns. Units are among the words. */
	uint64_t present, missing, numbers, moments, words, units;
	uint64_t years, suffixed; /* among the numbers, as 2024 and 24h */
	bool is_numbered;         /* its first cell is a number after a # */
	bool after_gap;           /* a blank line or an empty row stands above it */
	bool holds_names;         /* those that the command line asks for */
	bool begins_quoted;
};

/* Gaps and comments are left out. */
struct sample {
	struct table *table;
	struct syntax syntax;
	size_t count;
	struct sampled_row rows[SAMPLE_ROWS];
	bool has_remarks;
	bool reached_end;
	size_t stray_commas;             /* rows with a comma outside a value */
	bool proves_point, proves_comma; /* some fraction can have no other decimal mark */
	bool has_currency, has_unit, has_comma_in_number, has_long_numbers;
	size_t named; /* the header, if names have found one; else NO_ROW */

	/* Of the rows from `first` on: */
	size_t first;
	size_t width;      /* the commonest, among rows with values if there are any */
	size_t fitting;    /* rows of that width */
	size_t valued;     /* those of them with a number or a date */
	size_t all_valued; /* those with nothing else */
	uint64_t number_columns, moment_columns;
	uint64_t bare_columns; /* of numbers that have no unit in the last row */
};

/* Looks at the table's text from `start` on. */
int sample_take(struct sample *sample, struct table *table, const char *start, char delimiter);

/* Judges again, taking the rows above `first` for titles. */
void sample_summarize(struct sample *sample, size_t first);

static inline bool sample_fits(const struct sample *sample, size_t index)
{
	return sample->rows[index].width >= sample->width &&
	       sample->rows[index].used <= sample->width;
}

/* The columns of numbers or dates in which a row has such a value, and those in which it has a
 * name for one. */
uint64_t sample_values(const struct sample *sample, size_t index);
uint64_t sample_names(const struct sample *sample, size_t index);
