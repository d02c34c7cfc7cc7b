/* The steps of scans. */
#pragma once

#include "daemon/steps/column.h"
#include "proto/job/options.h"

/* The commonest scan: a running sum of real numbers, in the input's dtype or in 64-bit integers.
 * May run in place if the dtypes have one size. */
struct scan_step {
	enum dtype in_dtype, out_dtype;
	uint64_t count;
	bool exclusive;
};

/* Any scan. `lines` is the input's; the output's lines are one longer with include_initial. May run
 * in place if the dtypes have one size, unless it is exclusive or includes the initial value. */
struct fold_step {
	enum dtype in_dtype, out_dtype;
	enum scan_op op;
	bool reverse, exclusive, include_initial;
	struct lines lines;
	struct column initial;
	/* NULL, or for one line: 1 where a segment begins and else 0, aligned to 8 bytes. */
	const uint8_t *heads;
	struct column segments; /* of a STEP_SEGMENT_SCAN's one line; they have been checked */
	/* NULL, or if lines.outer is 1: each line's first result, which an earlier step found. */
	const void *carry;
	/* NULL, or for one forward line: where its last result goes instead. */
	void *total;
};
