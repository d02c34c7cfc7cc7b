/* How a large job is cut into jobs on consecutive pieces of its input, whose results follow one
 * another in its output. */
#pragma once

#include "window.h"

enum cut_kind {
	CUT_NONE,
	CUT_STREAM,   /* one line, whose pieces go from slot to slot through a stream */
	CUT_ROWS,     /* rows that do not depend on each other, from slot to slot */
	CUT_LONG_ROWS /* rows that are too long for a slot, through device arrays */
};

/* A piece is a run of units: rows, or the samples of a stream. */
struct cut {
	enum cut_kind kind;
	struct griddle_job job;     /* of every piece, but for its operands and stream */
	struct griddle_layout unit; /* its first length is 1 if it is a row */
	uint64_t unit_count;
	uint64_t piece_units; /* in each piece but the last */
	uint64_t piece_count;
	struct window_shape window;
	uint64_t out_offset; /* of a piece's result in its slot; 0 if it replaces its input */
};

/* Whether cut_choose may find a cut. `job` has been described, and `result` is its layout. */
bool cut_is_possible(const struct griddle_job *job, const struct griddle_layout *result);

/* `device_bytes` is the daemon's limit. */
struct cut cut_choose(const struct griddle_job *job, const struct griddle_layout *result,
		      uint64_t device_bytes);

/* The layout of a piece's input. */
struct griddle_layout cut_piece_layout(const struct cut *cut, uint64_t index);
