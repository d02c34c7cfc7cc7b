/* The options of jobs. The table of operations says which of them each operation takes. */
#pragma once

#include "proto/job/caps.h"

/* The columns are the constant after OPTION_, the key on the wire and field in struct job_options,
 * the type that proto/wire/options.c reads it as, and the words of a choice. */
// clang-format off
#define JOB_OPTIONS(OPTION) \
	OPTION(TIMEOUT_NS, timeout_ns, NUMBER, NULL) \
	OPTION(PROFILE, profile, FLAG, NULL) \
	OPTION(AXIS, axis, LIST, NULL) \
	OPTION(OP, op, CHOICE, "sum", "prod", "min", "max", "and", "or", "xor") \
	OPTION(EXCLUSIVE, exclusive, FLAG, NULL) \
	OPTION(REVERSE, reverse, FLAG, NULL) \
	OPTION(INCLUDE_INITIAL, include_initial, FLAG, NULL) \
	OPTION(DESCENDING, descending, BITS, NULL) \
	OPTION(SIDE, side, CHOICE, "left", "right") \
	OPTION(MODE, mode, CHOICE, "raise", "wrap", "clip") \
	OPTION(AXES, axes, LIST, NULL) \
	OPTION(NORM, norm, CHOICE, "backward", "ortho", "forward") \
	OPTION(SIZE, size, LIST, NULL) \
	OPTION(HOP, hop, NUMBER, NULL) \
	OPTION(WINDOW, window, CHOICE, "hann", "hamming", "blackman", "none") \
	OPTION(AVERAGE, average, NUMBER_OR_ALL, NULL) \
	OPTION(IQ, iq, FLAG, NULL) \
	OPTION(SHIFT, shift, FLAG, NULL) \
	OPTION(DB, db, FLAG, NULL) \
	OPTION(WAIT_FOR_PLAN, wait_for_plan, FLAG, NULL) \
	OPTION(PART_START, part_start, NUMBER, NULL) \
	OPTION(PART_OF, part_of, NUMBER, NULL) \
	OPTION(COORDINATES, coordinates, FLAG, NULL) \
	OPTION(REDUCTION, reduction, CHOICE, "sum", "prod", "min", "max", "mean", "var", "std", \
	       "any", "all", "count", "argmin", "argmax") \
	OPTION(OVER, over, AXIS_SET, NULL) \
	OPTION(SKIP_NAN, skip_nan, FLAG, NULL) \
	OPTION(CORRECTION, correction, REAL, NULL) \
	OPTION(COMBINE, combine, CHOICE, "set", "sum", "min", "max") \
	OPTION(CLEAR, clear, FLAG, NULL) \
	OPTION(PER_LINE, per_line, FLAG, NULL) \
	OPTION(K, k, NUMBER, NULL) \
	OPTION(SMALLEST, smallest, FLAG, NULL) \
	OPTION(KTH, kth, FLAG, NULL) \
	OPTION(FIRST_POSITION, first_position, NUMBER, NULL) \
	OPTION(FIRST_INDEX, first_index, LIST, NULL) \
	OPTION(OUT_LENGTH, out_length, NUMBER, NULL)
// clang-format on

#define OPTION_CONSTANT(id, ...) OPTION_##id,
enum option_id {
	JOB_OPTIONS(OPTION_CONSTANT) OPTION_COUNT
};
#undef OPTION_CONSTANT

/* Sets of options. */
#define OPTIONS_OF(option) ((uint64_t)1 << (option))

enum gather_mode {
	GATHER_RAISE,
	GATHER_WRAP,
	GATHER_CLIP
};

enum fft_norm {
	NORM_BACKWARD,
	NORM_ORTHO,
	NORM_FORWARD
};

enum scan_op {
	SCAN_SUM,
	SCAN_PROD,
	SCAN_MIN,
	SCAN_MAX,
	SCAN_AND,
	SCAN_OR,
	SCAN_XOR
};

enum reduction {
	REDUCE_SUM,
	REDUCE_PROD,
	REDUCE_MIN,
	REDUCE_MAX,
	REDUCE_MEAN,
	REDUCE_VAR,
	REDUCE_STD,
	REDUCE_ANY,
	REDUCE_ALL,
	REDUCE_COUNT,
	REDUCE_ARGMIN,
	REDUCE_ARGMAX
};

ALSO_ON_DEVICE static inline bool reduction_gives_position(enum reduction reduction)
{
	return reduction == REDUCE_ARGMIN || reduction == REDUCE_ARGMAX;
}

/* These have no answer for no items. */
ALSO_ON_DEVICE static inline bool reduction_picks_item(enum reduction reduction)
{
	return reduction == REDUCE_MIN || reduction == REDUCE_MAX || reduction == REDUCE_ARGMIN ||
	       reduction == REDUCE_ARGMAX;
}

enum combine {
	COMBINE_SET,
	COMBINE_SUM,
	COMBINE_MIN,
	COMBINE_MAX
};

enum window_kind {
	WINDOW_HANN,
	WINDOW_HAMMING,
	WINDOW_BLACKMAN,
	WINDOW_NONE
};

/* In `size`, the length that the axis would have had with no size given. */
#define DEFAULT_SIZE (-1)

#define AVERAGE_ALL UINT64_MAX

struct axis_list {
	uint64_t count;
	int64_t items[MAX_FFT_AXES];
};

/* Any number of axes. Bit i is axis i in the first, and axis -1 - i in the second. */
struct axis_set {
	uint32_t from_start, from_end;
};

/* Zero is each option's default, and the value of all those that an operation does not take. */
struct job_options {
	/* How a job runs. These come first. */
	uint64_t timeout_ns;
	uint64_t part_start, part_of; /* where it lies in a job that has been cut; see geometry.h */
	/* What an expression's `position`, and its `index` along the first axes, count from. */
	uint64_t first_position;
	struct axis_list first_index;
	bool profile, wait_for_plan;

	/* What it computes. */
	bool exclusive, reverse, include_initial;
	bool iq, shift, db;
	bool coordinates, skip_nan, clear, per_line, smallest, kth;
	uint32_t descending; /* a bit for each key, `in` first */
	uint32_t op;         /* enum scan_op */
	uint32_t side;       /* 1 for right */
	uint32_t mode;       /* enum gather_mode */
	uint32_t norm;       /* enum fft_norm */
	uint32_t window;     /* enum window_kind */
	uint32_t reduction;  /* enum reduction */
	uint32_t combine;    /* enum combine */
	uint64_t hop, average, k;
	uint64_t out_length; /* for a part of a scatter, that of the whole's `out` along its axis */
	double correction;
	struct axis_set over;
	struct axis_list axis, axes, size;
};
