/* The steps that may evaluate an expression: map, reduce and select. */
#pragma once

#include "daemon/steps/column.h"
#include "proto/job/options.h"

/* Writes these items of its evaluation's results to the targets. One target may be the very items
 * of a source. The step's `out` is the first target, and it has no `in`. */
struct map_step {
	uint64_t first, count;
};

/* What a partial result holds. daemon/items/reduction.h has the arithmetic of each kind. */
enum partial_kind {
	PARTIAL_INTEGER_SUM, /* also counts items, for count, any and all */
	PARTIAL_INTEGER_PRODUCT,
	PARTIAL_SHORT_SUM, /* a double, for a result of lower precision */
	PARTIAL_LONG_SUM,  /* a double, and what its roundings have lost */
	PARTIAL_PRODUCT,
	PARTIAL_EXTREME,
	PARTIAL_MOMENTS
};

/* A reduction with its dtypes and options. reducer_for makes one. */
struct reducer {
	enum reduction reduction;
	enum partial_kind kind;
	enum dtype in_dtype, out_dtype;
	bool skip_nan, is_complex;
	double correction;
};

/* Folds each line, or each of its segments, to one result. The items are numbered from `in`, or are
 * those of the evaluation's result. The lines may have none. */
struct reduce_step {
	struct reducer reducer;
	struct lines lines;
	uint64_t first_item;
	/* From one item of a line to the next. It is lines.inner, unless these are some of the many
	 * lines of one slab. */
	uint64_t pitch;
	struct column segments; /* checked; they go with nothing below, and no other pitch */
	/* Item k of a line has the first plus k times the stride, and a partial adds its own. */
	uint64_t first_position, position_stride;
	const void *earlier; /* NULL, or a partial for each line to begin with; may be `out` */
	uint32_t most_scratch_bytes;
	bool takes_partials;  /* as its items */
	bool leaves_partials; /* in `out`, and not results */
};

ALSO_ON_DEVICE static inline uint64_t reduce_result_count(const struct reduce_step *reduce)
{
	uint64_t line_count = reduce->lines.outer * reduce->lines.inner;
	return reduce->segments.count ? line_count * (reduce->segments.count - 1) : line_count;
}

#define MAX_SELECT_ITEMS ((uint64_t)1 << 31)

/* `found` has the bits of a whole number of runs of this many items. */
#define FOUND_RUN_ITEMS 1024

/* Counts the items that it keeps, and writes a row for each, in order, as far as there is room.
 *
 * STEP_SELECT keeps those whose first result is true, and writes each other result to a target,
 * which is packed from its view's origin. STEP_NONZERO keeps the items of `in` that are not zero,
 * and writes their indices to `out`, as an int64 for each axis. */
struct select_step {
	uint64_t first, count; /* the step's own, among `all_count` items */
	uint64_t all_count;
	uint64_t capacity;       /* in rows */
	const uint64_t *earlier; /* NULL, or how many are kept before `first` */
	uint64_t *total;         /* gets that and the step's own; may be pinned memory */
	/* NULL, or how many are kept in all. Nothing is written if they do not fit. */
	const uint64_t *needed;
	/* A bit for each target that gets a row of zeros for each item that is dropped. Those of
	 * all the steps fill what lies between the kept rows and row `all_count`. */
	uint8_t cleared_targets;

	/* The rest are for STEP_NONZERO. */
	uint8_t ndim;
	enum dtype dtype;
	const uint64_t *shape; /* the job's own, in the host's memory; not read for one axis */
	/* NULL, or where a step without `needed` may leave a bit for each item, so that one with it
	 * need not read them again. */
	uint32_t *found;
};
