/* A column of numbers, built cell by cell in a given dtype or in the one that its cells need. */
#pragma once

#include "number_parse.h"
#include "spool.h"

struct column {
	const struct source *source; /* for the name and line in messages */
	uint32_t dtype;
	bool inferred;         /* the dtype widens from int64 to float64 to complex128 */
	enum number_form form; /* the widest so far, if inferred */
	uint64_t count;
	struct spool items;
	struct spool negative_zeros; /* the uint64_t positions of cells "-0", while it is int64 */
};

/* A dtype of 0 is inferred. */
void column_init(struct column *column, const struct source *source, uint32_t dtype);
void column_done(struct column *column);

/* `cell` is the number's text, for messages. */
int column_append(struct column *column, const struct number *number, struct span cell);
