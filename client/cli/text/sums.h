/* The sums of a table's columns, against which a row is checked that may hold its totals. Each call
 * takes table->record as the row. */
#pragma once

#include "table.h"

/* Of the rows so far. Which decimal mark a column has is not known yet, so both are tried. */
struct sums {
	uint64_t row_count;
	uint64_t always_filled;
	uint64_t counting; /* the columns that go up by one, as ids do */
	int64_t lasts[JUDGED_COLUMNS];
	struct {
		double sum, size;
		uint64_t count, nonzero_count;
	} columns[JUDGED_COLUMNS][2];
};

/* In rising order. */
enum agreement {
	AGREES_NOT,
	AGREES_NEARLY, /* in some column */
	AGREES_PARTLY, /* exactly, in some column */
	AGREES_WHOLLY
};

#define SUMS_OF_NO_ROWS                                                                            \
	{                                                                                          \
		.always_filled = UINT64_MAX, .counting = UINT64_MAX                                \
	}

void sums_add(struct sums *sums, const struct table *table);

/* Of the rows that were added after `earlier` was copied. */
struct sums sums_since(const struct sums *sums, const struct sums *earlier);

enum comparison {
	AS_SUMS,
	AS_SUMS_OF_SEVERAL, /* numbers that are not 0, since 0, 1, 1 add up by chance */
	AS_MEANS
};

enum agreement sums_compare(const struct sums *sums, const struct table *table,
			    enum comparison comparison);

/* Whether the row goes on with a count, since the ids 1, 2, 3 add up too. */
bool sums_expect_id(const struct sums *sums, const struct table *table);
