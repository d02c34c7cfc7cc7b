/* A text table: its bytes, how they are written, and where its header and rows lie. */
#pragma once

#include "format/input_options.h"
#include "record.h"

/* A table's form is judged by so many of its columns, one bit each. */
#define JUDGED_COLUMNS 64

struct dialect {
	struct syntax syntax;
	size_t width;
	uint64_t number_columns, moment_columns;
	char decimal;                  /* as given or as the first rows show it; else 0 */
	bool has_long_numbers;         /* in its first rows */
	bool has_remarks;              /* there are comments above the first row */
	bool point_is_doubtful;        /* 1.200 may be a thousand and more */
	const char *one_column_option; /* with this, each line could be a single number; or NULL */
};

struct header {
	struct span rows;          /* empty if there is none */
	struct span first;         /* the first of them */
	bool is_doubtful;          /* it may as well be the first row, unless a name confirms it */
	struct span units;         /* the second, if it has only names */
	struct span doubtful_next; /* a row under it that may as well be part of it */
	bool fits;                 /* its names can be matched with the columns */
	bool skips_row_names;      /* its first name is the second column's */
};

struct table {
	const char *name;
	struct input_options options;
	const char *encoding; /* the file's own, if it had to be converted */
	bool has_mark;        /* it began with a byte order mark */
	struct spool held;

	/* All of it; but of a live pipe, only what has arrived and has not been consumed. */
	struct span text;
	bool is_live, is_complete;
	uint64_t lines_before;               /* those that have been consumed */
	struct span kept_header, kept_units; /* copies of those lines */
	size_t seen_bytes;                   /* of the source's buffer, which did not suffice */

	struct dialect dialect;
	struct header header;
	const char *given_header_end; /* of the lines that --header-rows counts */
	struct span body;             /* the rows, with any comments and gaps among them */
	const char *first_row;        /* in the body, until the text moves */
	bool is_single_row;
	bool first_row_has_label; /* in its first cell; only of a live table */
	bool gaps_reported;
	struct record record; /* the last that was split */
};

/* Reads the source to its end, unless it is live. Call table_done whether or not this succeeds. */
int table_open(struct table *table, struct source *source, const struct input_options *options);

/* A table that is not UTF-8, and was not converted, is taken to be as Windows saves it in western
 * Europe. Its first character beyond ASCII tells. */
bool table_is_in_windows_encoding(const struct table *table);

/* Gives the source back to a live table's reader, without the text before `kept`. The table then
 * has no text, and of its header only the copies. */
void table_consume(struct table *table, struct source *source, const char *kept);

/* Makes the body what was kept, and whatever arrives within a moment. */
int table_resume(struct table *table, struct source *source);

/* Accepts a zeroed table. */
void table_done(struct table *table);

/* The number, from 1, of the line that holds this byte. */
uint64_t table_line(const struct table *table, const char *at);

/* Reports a message about the line that holds this byte. */
void table_report(const struct table *table, const char *at, const char *format, ...)
	PRINTF_LIKE(3, 4);
#define FAIL_AT(...) (table_report(__VA_ARGS__), EXIT_FAILED)

/* Splits the first record of some of its text into table->record, and refuses one past the limits.
 */
int table_split(struct table *table, struct span text);

static inline uint64_t table_value_columns(const struct table *table)
{
	return table->dialect.number_columns | table->dialect.moment_columns;
}

static inline uint64_t column_bit(size_t index)
{
	return index < JUDGED_COLUMNS ? (uint64_t)1 << index : 0;
}
