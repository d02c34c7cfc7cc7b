/* One cell of a table, and what its text looks like before its column has been typed. */
#pragma once

#include "characters.h"
#include "util/report.h"

struct cell {
	const char *start; /* past its quote and outer blanks; a quote inside is still doubled */
	uint32_t bytes;
	bool quoted;
	bool missing; /* set when its column is typed */
};

static inline struct span cell_text(const struct cell *cell)
{
	return (struct span){cell->start, cell->start + cell->bytes};
}

static inline struct excerpt cell_excerpt(const struct cell *cell)
{
	return excerpt_of(cell->start, cell->start + cell->bytes);
}

/* By their characters, without quotes. */
int cell_compare(const struct cell *a, const struct cell *b, bool ignore_case);

/* The same for cells that compare equal. */
uint64_t cell_hash(const struct cell *cell, bool ignore_case, uint64_t seed);

/* Whether it is a usual word for a missing value, such as NA. */
bool cell_says_missing(const struct cell *cell);

/* Whether it is one of the words of --missing, which may be NULL. Given the likelier decimal mark,
 * -999 also stands for -999.00. */
bool cell_is_listed(const struct cell *cell, const char *words, char decimal);

/* Whether it is only the digits of an int64, perhaps with a minus. */
bool cell_is_whole(const struct cell *cell, int64_t *ret_value);

/* Whether it is true or false, and which. */
bool cell_is_boolean(const struct cell *cell, bool *ret_value);

/* As #DIV/0!, or the ######## of a column that was too narrow. */
bool cell_is_spreadsheet_error(const struct cell *cell);

/* Those after LOOK_MOMENT are text, and those from LOOK_UNIT on can be names. */
enum cell_look {
	LOOK_MISSING,
	LOOK_NUMBER, /* with either decimal mark; or true or false */
	LOOK_MOMENT,
	LOOK_PLACEHOLDER, /* written in place of a number, as "absent" or #DIV/0! is */
	LOOK_NEAR_NUMBER, /* meant as a number, as 1.2.3 or "about 12" is */
	LOOK_UNIT,        /* a word that a second header has, as (mV), kg or "name" */
	LOOK_WORD         /* no one would have meant it as a value */
};

enum cell_look cell_look(const struct cell *cell, const char *missing_words);

/* The same, for a cell that is known to be no value and not missing. */
enum cell_look cell_look_of_text(const struct cell *cell);
