/* The columns that the command line asks for: by name or by number from 1, and in lists. */
#pragma once

#include "table.h"

#define MOST_KEYS (1 + GRIDDLE_MAX_MORE_KEYS)

enum type_choice {
	TYPE_BY_CONTENT,
	TYPE_TEXT,
	TYPE_NUMBER
};

enum direction {
	DIRECTION_UNSTATED,
	DIRECTION_ASCENDING,
	DIRECTION_DESCENDING
};

/* A column, with what followed it in NAME:text or NAME:desc. */
struct choice {
	size_t index;
	const char *value;    /* of its option, or NULL if no column was asked for */
	struct span spelling; /* within that, and without the suffixes */
	enum type_choice type;
	enum direction direction;
	bool is_key;      /* of --by */
	bool is_variable; /* of an expression */
};

struct choices {
	struct choice column;
	struct choice keys[MOST_KEYS];
	size_t key_count;
};

/* Whether some column is asked for by a name that is not a number. */
bool names_are_asked(const struct input_options *options);

/* Whether such names are asked for, and the record holds all of them. */
bool names_are_in(const struct record *record, const struct input_options *options);

/* The highest number that a column is asked for by, or 0. */
uint64_t names_least_width(const struct input_options *options);

/* Finds the columns of --column and --by. Unless a name is among them, refuses a header that may as
 * well be a row. */
int names_choose(struct table *table, struct choices *ret_choices);

/* Looks for the column that a name in an expression stands for. A header that has it is not in
 * doubt any more. */
int names_find(struct table *table, const char *name, struct choice *ret_choice, bool *ret_found);

/* Says why the table has no such column. */
int names_refuse(struct table *table, const char *name);

/* The header's cell over a chosen column. Its start is NULL if there is none. */
int names_heading(struct table *table, const struct choice *choice, struct cell *ret_heading);

/* Whether the header has this very name. */
int names_include(struct table *table, const char *name, bool *ret_included);

/* The header's names for a message, or "". */
struct name_list {
	char text[400];
};

struct name_list names_list(struct table *table);
