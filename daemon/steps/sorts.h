/* The steps that order items, or find them by their rank. */
#pragma once

#include "daemon/steps/column.h"

#define MAX_CARRIED_BYTES 4

/* Sorts each row stably, NaN last. STEP_PAIR_SORT may have segments too, and its `out` gets the
 * values in the order of their keys. With `indices` the values are int64 columns: those of an
 * earlier order, or if there are none each key's own. Others have up to MAX_CARRIED_BYTES. */
struct sort_step {
	enum dtype dtype;
	uint64_t rows, columns;
	bool descending;
	bool indices;           /* write each item's int64 column instead of the item */
	bool may_reach_host;    /* in a batch, `in` or `out` may be the host's memory */
	struct column segments; /* of a STEP_SEGMENT_SORT's one row; they have been checked */
	struct column values;   /* of a STEP_PAIR_SORT */
	void *keys_out;         /* NULL, or where that step writes the sorted keys */
	void *spare_keys; /* NULL, or room for all its keys, which then takes that much less scratch
			   */
};

/* The limits of STEP_TOP and STEP_QUANTILE, which select items without sorting them all. */
#define MAX_SELECTION_COLUMNS INT32_MAX
#define MAX_ORDERED_TOP 256
#define MAX_SELECTED_QUANTILES 12

/* STEP_TOP writes the `k` best items of each row, or with `kth` the last of those. Up to
 * MAX_ORDERED_TOP come in order, and more in the order of their columns. STEP_TOP_PICK finds them
 * in rows that have been sorted, or through their argsort. */
struct top_step {
	enum dtype dtype;
	bool largest, kth;
	uint64_t rows, columns, k;
	int64_t *indices_out;   /* NULL, or where each result's column goes */
	const int64_t *indices; /* NULL, or for each item what goes there instead */
	const int64_t *order;   /* NULL, or that argsort */
};

/* Writes a result for each q and row, in that order. The rows of STEP_QUANTILE_PICK have been
 * sorted. The q have been checked. */
struct quantile_step {
	enum dtype dtype;
	bool skip_nan;
	bool has_scalar_q; /* then NumPy interpolates float32 in single precision */
	uint64_t rows, columns;
	const double *q;
	uint64_t q_count;
};
