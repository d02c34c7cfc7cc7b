/* The table of operations. Their numbers, wire names, checks, lowerings and warm-up jobs all follow
 * from it, and so do the clients' tables. */
#pragma once

#include "proto/job/options.h"
#include "proto/job/roles.h"

/* How a result's dtype follows from the operands. result.c applies these rules and the next. */
enum dtype_rule {
	AS_IN,
	AS_OUT,
	AS_INDICES,     /* int64 */
	AS_ACCUMULATED, /* that of `out` if it has one, or else as NumPy widens sums and products */
	AS_COMPLEX,     /* in the precision of `in`, which for integers is double */
	AS_REAL,        /* likewise, but that IQ samples are single */
	AS_EVALUATED,   /* that of the expression's result */
	AS_REDUCED,     /* as the reduction gives */
	AS_FLOAT,       /* that of `in`, but float64 for integers */
	AS_TALLIED      /* that of the sum of `values`, or int64 if there are none */
};

/* How a result's shape follows. Each rule also refuses the operands that it has no answer for. */
enum shape_rule {
	SHAPE_OF_IN,
	SHAPE_OF_OUT,
	SHAPE_SCANNED,
	SHAPE_SORTED,
	SHAPE_ARGSORTED,
	SHAPE_SEARCHED,
	SHAPE_GATHERED,
	SHAPE_OF_INTERVALS,
	SHAPE_EXPANDED,
	SHAPE_TRANSFORMED,
	SHAPE_FRAMED,
	SHAPE_OF_POSITIONS,
	SHAPE_MAPPED,
	SHAPE_REDUCED,
	SHAPE_SELECTED,
	SHAPE_SCATTERED,
	SHAPE_OF_BINS,
	SHAPE_OF_TOP,
	SHAPE_OF_QUANTILES,
	SHAPE_GROUPED
};

/* Where a job can be cut into pieces. split.c applies these rules. */
enum split_rule {
	SPLIT_NEVER,
	SPLIT_ITEMS,   /* between any two items */
	SPLIT_ROWS,    /* between the lines or planes that it works on */
	SPLIT_SCAN,    /* also within a line, by handing a total on */
	SPLIT_FRAMES,  /* also within a line, between frames */
	SPLIT_LOOKUPS, /* also between the indices or values that it looks up in `in` */
	SPLIT_DOMAIN,  /* along any axis of its domain */
	SPLIT_TALLIES, /* between the items that it brings together in `out` */
	SPLIT_BEST,    /* between lines, and within one by handing the best items on */
	SPLIT_GROUPS   /* between any two items, by handing the groups so far on */
};

enum op_trait {
	BATCHES = 1 << 0,  /* small jobs may share a launch */
	STREAMS = 1 << 1,  /* a job may continue an earlier one */
	FLATTENS = 1 << 2, /* with no axis it takes all items as one line, and not the last axis */
	PICKS = 1 << 3,    /* it reads only as many items of `in` as it has results */
	OUT_IS_STATED = 1 << 4, /* the result's length cannot be derived, so `out` must give it */
	STRIDED = 1 << 5,       /* its steps take strides; other operations get packed copies */
	COUNTS = 1 << 6, /* the device decides how many rows its result has; `out` is a capacity */
	TAKES_COUNTED = 1 << 7, /* it can be lowered again for shorter inputs, with no new plan */
	PIPELINES = 1 << 8,     /* a large job is quicker in pieces than whole, even if it fits */
	EVALUATES = 1 << 9,     /* it takes an expression */
};

/* The columns are:
 *   - the constant after OP_ and GRIDDLE_, and the method on the wire;
 *   - the family, whose file in daemon/lower/ops/ lowers the operation and warms it up;
 *   - the operands that it needs, and those that it may have;
 *   - its options;
 *   - the rules for its result's dtype and shape;
 *   - how it is split, and its traits.
 *
 * The position of a row is public, as enum griddle_op, so new rows go last. */
// clang-format off
#define OPERATIONS(OP) \
	OP(ZEROS, zeros, zeros, HAS(OUT), 0, 0, \
	   AS_OUT, SHAPE_OF_OUT, SPLIT_ITEMS, BATCHES | OUT_IS_STATED) \
	OP(COPY, copy, copy, IN_OUT, 0, 0, \
	   AS_IN, SHAPE_OF_IN, SPLIT_ITEMS, BATCHES | STRIDED | TAKES_COUNTED) \
	OP(SCAN, scan, scan, IN_OUT, HAS(SEGMENTS) | HAS(BY) | HAS(INITIAL), SCAN_OPTIONS, \
	   AS_ACCUMULATED, SHAPE_SCANNED, SPLIT_SCAN, BATCHES | STREAMS | FLATTENS | PIPELINES | TAKES_COUNTED) \
	OP(SORT, sort, sort, IN_OUT, SORT_KEYS | HAS(VALUES) | HAS(VALUES_OUT), SORT_OPTIONS, \
	   AS_IN, SHAPE_SORTED, SPLIT_ROWS, BATCHES | TAKES_COUNTED) \
	OP(ARGSORT, argsort, sort, IN_OUT, SORT_KEYS, SORT_OPTIONS, \
	   AS_INDICES, SHAPE_ARGSORTED, SPLIT_ROWS, BATCHES | TAKES_COUNTED) \
	OP(GATHER, gather, gather, IN_OUT | HAS(INDICES), 0, GATHER_OPTIONS, \
	   AS_IN, SHAPE_GATHERED, SPLIT_LOOKUPS, BATCHES | FLATTENS | PICKS | TAKES_COUNTED) \
	OP(FFT, fft, fft, IN_OUT, 0, FFT_OPTIONS, \
	   AS_COMPLEX, SHAPE_TRANSFORMED, SPLIT_ROWS, BATCHES | PIPELINES) \
	OP(IFFT, ifft, fft, IN_OUT, 0, FFT_OPTIONS, \
	   AS_COMPLEX, SHAPE_TRANSFORMED, SPLIT_ROWS, BATCHES | PIPELINES) \
	OP(RFFT, rfft, fft, IN_OUT, 0, FFT_OPTIONS, \
	   AS_COMPLEX, SHAPE_TRANSFORMED, SPLIT_ROWS, BATCHES | PIPELINES) \
	OP(IRFFT, irfft, fft, IN_OUT, 0, FFT_OPTIONS, \
	   AS_REAL, SHAPE_TRANSFORMED, SPLIT_ROWS, BATCHES | PIPELINES) \
	OP(SEARCHSORTED, searchsorted, search, IN_OUT | HAS(VALUES), 0, TAKES(SIDE), \
	   AS_INDICES, SHAPE_SEARCHED, SPLIT_LOOKUPS, BATCHES | PICKS | TAKES_COUNTED) \
	OP(INTERVAL_GATHER, interval_gather, interval, INTERVALS | HAS(FROM), 0, 0, \
	   AS_IN, SHAPE_OF_INTERVALS, SPLIT_NEVER, BATCHES | OUT_IS_STATED | PICKS) \
	OP(INTERVAL_EXPAND, interval_expand, interval, INTERVALS, 0, 0, \
	   AS_IN, SHAPE_EXPANDED, SPLIT_NEVER, BATCHES | OUT_IS_STATED) \
	OP(INTERVAL_SCATTER, interval_scatter, interval, INTERVALS | HAS(TO), HAS(BASE), 0, \
	   AS_IN, SHAPE_OF_INTERVALS, SPLIT_NEVER, BATCHES | OUT_IS_STATED) \
	OP(INTERVAL_MOVE, interval_move, interval, INTERVALS | HAS(FROM) | HAS(TO), HAS(BASE), 0, \
	   AS_IN, SHAPE_OF_INTERVALS, SPLIT_NEVER, BATCHES | OUT_IS_STATED | PICKS) \
	OP(SPECTRUM, spectrum, spectrum, IN_OUT, 0, SPECTRUM_OPTIONS, \
	   AS_REAL, SHAPE_FRAMED, SPLIT_FRAMES, STREAMS | PIPELINES) \
	OP(NONZERO, nonzero, nonzero, IN_OUT, 0, TAKES(COORDINATES) | TAKES(FIRST_POSITION), \
	   AS_INDICES, SHAPE_OF_POSITIONS, SPLIT_DOMAIN, BATCHES | COUNTS | TAKES_COUNTED) \
	OP(MAP, map, map, HAS(OUT), HAS(IN) | ROLES_MORE_IN | ROLES_MORE_OUT, ORIGIN_OPTIONS, \
	   AS_EVALUATED, SHAPE_MAPPED, SPLIT_DOMAIN, BATCHES | PIPELINES | EVALUATES | STRIDED | TAKES_COUNTED) \
	OP(REDUCE, reduce, reduce, IN_OUT, ROLES_MORE_IN | HAS(SEGMENTS), REDUCE_OPTIONS, \
	   AS_REDUCED, SHAPE_REDUCED, SPLIT_DOMAIN, BATCHES | STREAMS | EVALUATES | STRIDED | TAKES_COUNTED) \
	OP(SELECT, select, select, IN_OUT, ROLES_MORE_IN | ROLES_MORE_OUT, ORIGIN_OPTIONS, \
	   AS_EVALUATED, SHAPE_SELECTED, SPLIT_DOMAIN, BATCHES | EVALUATES | STRIDED | COUNTS | TAKES_COUNTED) \
	OP(SCATTER, scatter, scatter, IN_OUT | HAS(INDICES), HAS(BASE), SCATTER_OPTIONS, \
	   AS_OUT, SHAPE_SCATTERED, SPLIT_TALLIES, BATCHES | STREAMS | FLATTENS | OUT_IS_STATED | TAKES_COUNTED) \
	OP(HISTOGRAM, histogram, scatter, IN_OUT | HAS(EDGES), HAS(VALUES), PART_OPTIONS, \
	   AS_TALLIED, SHAPE_OF_BINS, SPLIT_TALLIES, BATCHES | STREAMS | FLATTENS | TAKES_COUNTED) \
	OP(TOP, top, top, IN_OUT, HAS(INDICES_OUT), TOP_OPTIONS, \
	   AS_IN, SHAPE_OF_TOP, SPLIT_BEST, BATCHES | STREAMS | FLATTENS | TAKES_COUNTED) \
	OP(QUANTILE, quantile, top, IN_OUT | HAS(Q), 0, TAKES(AXIS) | TAKES(SKIP_NAN), \
	   AS_FLOAT, SHAPE_OF_QUANTILES, SPLIT_ROWS, BATCHES | FLATTENS | TAKES_COUNTED) \
	OP(GROUP, group, group, IN_OUT, GROUP_OPERANDS, GROUP_OPTIONS, \
	   AS_IN, SHAPE_GROUPED, SPLIT_GROUPS, BATCHES | STREAMS | FLATTENS | COUNTS | TAKES_COUNTED)
// clang-format on

/* Short forms for the table. */
#define HAS(role) ROLES_OF(ROLE_##role)
#define IN_OUT (HAS(IN) | HAS(OUT))
#define INTERVALS (IN_OUT | HAS(SEGMENTS))
#define SORT_KEYS (HAS(SEGMENTS) | ROLES_THEN_BY)
#define GROUP_OPERANDS (ROLES_THEN_BY | HAS(VALUES) | ROLES_OUTPUTS)

#define TAKES(option) OPTIONS_OF(OPTION_##option)
#define PART_OPTIONS (TAKES(PART_START) | TAKES(PART_OF))
#define ORIGIN_OPTIONS (TAKES(FIRST_POSITION) | TAKES(FIRST_INDEX))
#define GATHER_OPTIONS (TAKES(AXIS) | TAKES(MODE) | TAKES(PER_LINE) | PART_OPTIONS)
#define SCAN_OPTIONS                                                                               \
	(TAKES(AXIS) | TAKES(OP) | TAKES(EXCLUSIVE) | TAKES(REVERSE) | TAKES(INCLUDE_INITIAL) |    \
	 PART_OPTIONS)
#define SORT_OPTIONS (TAKES(AXIS) | TAKES(DESCENDING))
#define FFT_OPTIONS (TAKES(AXES) | TAKES(NORM) | TAKES(SIZE) | TAKES(WAIT_FOR_PLAN))
#define SPECTRUM_OPTIONS                                                                           \
	(TAKES(AXIS) | TAKES(SIZE) | TAKES(HOP) | TAKES(WINDOW) | TAKES(AVERAGE) | TAKES(IQ) |     \
	 TAKES(SHIFT) | TAKES(DB) | TAKES(WAIT_FOR_PLAN) | PART_OPTIONS)
#define FOLD_OPTIONS (TAKES(REDUCTION) | TAKES(SKIP_NAN) | TAKES(CORRECTION))
#define REDUCE_OPTIONS (FOLD_OPTIONS | TAKES(OVER) | PART_OPTIONS | ORIGIN_OPTIONS)
#define SCATTER_OPTIONS                                                                            \
	(TAKES(AXIS) | TAKES(MODE) | TAKES(COMBINE) | TAKES(CLEAR) | TAKES(OUT_LENGTH) |           \
	 PART_OPTIONS)
#define GROUP_OPTIONS (FOLD_OPTIONS | TAKES(OUT_LENGTH) | PART_OPTIONS)
#define TOP_OPTIONS (TAKES(AXIS) | TAKES(K) | TAKES(SMALLEST) | TAKES(KTH) | PART_OPTIONS)

#define OP_CONSTANT(id, ...) OP_##id,
enum op {
	OPERATIONS(OP_CONSTANT) OP_COUNT
};
#undef OP_CONSTANT

/* A row of the table, but for its family. */
struct operation {
	const char *name;
	role_set needed_roles, optional_roles;
	uint64_t options; /* with those that every operation takes */
	enum dtype_rule dtype;
	enum shape_rule shape;
	enum split_rule split;
	unsigned traits;
};
extern const struct operation operations[OP_COUNT];

static inline const char *op_name(enum op op)
{
	return operations[op].name;
}

static inline role_set roles_of_op(enum op op)
{
	return operations[op].needed_roles | operations[op].optional_roles;
}

static inline bool op_has_role(enum op op, enum role role)
{
	return roles_of_op(op) & ROLES_OF(role);
}

static inline bool op_has_option(enum op op, enum option_id option)
{
	return operations[op].options & OPTIONS_OF(option);
}

static inline bool op_has_trait(enum op op, enum op_trait trait)
{
	return operations[op].traits & trait;
}
