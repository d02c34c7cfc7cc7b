/* The steps that move, find or check items by their positions. */
#pragma once

#include "daemon/steps/column.h"
#include "proto/job/options.h"
#include "proto/job/strides.h"

/* Copies `count` items from number `first` on. The shape and strides are the job's own, in the
 * host's memory. If the backend reaches the host, either side may be pinned memory. */
struct strided_step {
	struct strided_copy copy;
	uint64_t first, count;
};

struct gather_step {
	struct column indices;
	enum gather_mode mode;
	unsigned item_bytes;
	uint64_t in_count;
};

/* Gathers along the input's lines, and checks the indices as it uses them. */
struct take_step {
	struct lines lines;
	struct column indices; /* `count` for each line */
	bool indices_per_line; /* they lie as the results do; or else every line has the same */
	enum gather_mode mode;
	unsigned item_bytes;
};

/* Turns the input's lines into rows. */
struct transpose_step {
	struct lines lines;
	unsigned item_bytes;
};

struct search_step {
	struct column sorted, values;
	bool right;
	unsigned out_bytes;
	/* If not 0, each run of this many values has its own row of `sorted.count` items. */
	uint64_t row_values;
};

enum check_kind {
	CHECK_INDICES,         /* each points among `bound` items */
	CHECK_SEGMENTS,        /* they rise from 0 to `bound` */
	CHECK_OPEN_SEGMENTS,   /* they rise from 0, to `bound` at most */
	CHECK_FILLED_SEGMENTS, /* none is empty */
	CHECK_FOUND_POSITIONS, /* none is -1 */
	CHECK_STARTS,          /* each segment fits in `bound` items from its start */
	CHECK_FRACTIONS,       /* each is a float64 from 0 to 1 */
	CHECK_EDGES,           /* they are not NaN, and never fall */
};

/* Writes nothing, but may raise a fault. */
struct check_step {
	enum check_kind kind;
	struct column checked, segments;
	uint64_t bound;
};

enum heads_kind {
	HEADS_AT_OFFSETS,    /* each offset marks its item in a zeroed output */
	HEADS_AMONG_OFFSETS, /* each item, counted from `first`, looks for itself */
	HEADS_AT_NEW_KEYS
};

/* Marks where segments begin. */
struct heads_step {
	enum heads_kind kind;
	struct column source;
	uint64_t first, count;
};

/* Its segments and starts have been checked. */
struct interval_step {
	struct column segments, from, to;
	bool expand;
	bool has_wide_starts; /* `from` or `to` points among 2^32 items or more */
	unsigned item_bytes;
	uint64_t likely_count; /* the last offset is the true one */
};

/* Copies the rows of `in` that are kept to `out`, in order, unless they are over the capacity.
 * `out` may be pinned memory. */
struct compact_step {
	const uint64_t *tallies; /* for each row, how many are kept up to and with it */
	uint32_t rows, capacity;
	uint32_t row_words, word_bytes;
};
