/* The seam between the daemon and a backend module: memory, lanes, steps and FFT plans.
 *
 * Policy stays above it. A job's steps write every byte of its output. They see only device memory,
 * except that strided copies, and a batch's sums and sorts, may be given memory that a client can
 * change meanwhile. */
#pragma once

#include "daemon/evaluation.h"
#include "proto/job/options.h"
#include "proto/job/strides.h"

enum step_trait {
	IN_BATCHES = 1 << 0,
	/* A lane skips it from a fault until that is taken, so it can trust what was checked
	 * before. */
	HEEDS_FAULTS = 1 << 1
};

/* The table of steps. The columns are the constant after STEP_, the traits, and the weight: most
 * steps make no more than three launches, but a sort makes a few for each digit, and cuFFT for
 * each factor. Backends switch on the kind with no default, so one that lacks a step fails to
 * build. */
// clang-format off
#define BACKEND_STEPS(STEP) \
	STEP(UPLOAD, IN_BATCHES, 1) /* from pinned memory */ \
	STEP(DOWNLOAD, IN_BATCHES, 1) /* to it */ \
	STEP(COPY, IN_BATCHES, 1) \
	STEP(ZERO, IN_BATCHES, 1) \
	STEP(STRIDED, HEEDS_FAULTS, 1) \
	STEP(SCAN, IN_BATCHES, 1) \
	STEP(FOLD, IN_BATCHES, 2) \
	STEP(SORT, IN_BATCHES, 16) \
	STEP(GATHER, HEEDS_FAULTS, 2) \
	STEP(TOP, HEEDS_FAULTS, 8) \
	STEP(QUANTILE, HEEDS_FAULTS, 8) \
	STEP(SELECT, HEEDS_FAULTS, 1) \
	STEP(NONZERO, HEEDS_FAULTS, 1) \
	STEP(MAP, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(REDUCE, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(DEPOSIT, HEEDS_FAULTS, 1) \
	STEP(HASH, HEEDS_FAULTS, 2) \
	STEP(MARK_RUNS, HEEDS_FAULTS, 1) \
	STEP(FFT, 0, 4)

/* Each of these does the work of several other steps. A backend may decline them. */
#define SHORTCUT_STEPS(STEP) \
	STEP(SEGMENT_SCAN, HEEDS_FAULTS, 1) \
	STEP(SEGMENT_SORT, HEEDS_FAULTS, 16) \
	STEP(PAIR_SORT, HEEDS_FAULTS, 16) \
	STEP(LINE_FFT, HEEDS_FAULTS, 1) \
	STEP(SHORT_SPECTRUM, HEEDS_FAULTS, 1)

/* These treat each item alone, and daemon/items/ defines them once for every backend. */
#define ITEM_STEPS(STEP) \
	STEP(CONVERT, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(TRANSPOSE, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(TAKE, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(SEARCH, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(TOP_PICK, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(QUANTILE_PICK, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(CHECK, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(HEADS, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(INTERVAL, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(SETTLE, HEEDS_FAULTS, 1) \
	STEP(PICK, HEEDS_FAULTS, 1) \
	STEP(MERGE, HEEDS_FAULTS, 2) \
	STEP(NUMBER_RUNS, HEEDS_FAULTS, 1) \
	STEP(WINDOW, HEEDS_FAULTS, 1) \
	STEP(FRAMES, HEEDS_FAULTS, 1) \
	STEP(POWER, HEEDS_FAULTS, 1) \
	STEP(MEANS, HEEDS_FAULTS, 1) \
	STEP(CHIRP, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(BUTTERFLY, IN_BATCHES | HEEDS_FAULTS, 1)
// clang-format on

#define STEPS(STEP)                                                                                \
	BACKEND_STEPS(STEP)                                                                        \
	SHORTCUT_STEPS(STEP)                                                                       \
	ITEM_STEPS(STEP)

#define STEP_CONSTANT(id, ...) STEP_##id,
enum step_kind {
	STEPS(STEP_CONSTANT)
};

/* The labels of a group in a switch, as in ITEM_STEPS(STEP_CASE). */
#define STEP_CASE(id, ...) case STEP_##id:

static inline bool step_has_trait(enum step_kind kind, enum step_trait trait)
{
#define STEP_TRAITS(id, traits, weight) traits,
	static const uint8_t all_traits[] = {STEPS(STEP_TRAITS)};
	return all_traits[kind] & trait;
}

/* Where one job, or one batch of small ones, runs: CUDA streams, or a thread. */
struct lane;

/* A lane's queues. Each runs in order, and waits for another only where it is told to. Urgent lanes
 * have only the main one. A backend may move part of an upload to the main track, so a download of
 * those bytes, or over their source, must wait for a later mark there. */
enum track {
	TRACK_MAIN,
	TRACK_UP,
	TRACK_DOWN,
	TRACK_COUNT
};

#define DEVICE_ALIGNMENT 256

/* Pinning or unpinning stalls every launch, so a buffer is pinned this much at a time. Pieces
 * begin at addresses that are multiples of it. */
#define PIN_PIECE_BYTES (2 * MIB)

/* Points in a lane's queues whose times it records. */
#define MAX_MARKS 32

enum fft_kind {
	FFT_COMPLEX,
	FFT_FROM_REAL,
	FFT_TO_REAL
};

/* `batch` transforms of one length, out of place. A half spectrum has length / 2 + 1 bins, and
 * real rows lie fft_real_pitch apart. */
struct plan_key {
	enum fft_kind kind;
	bool single;
	uint64_t length;
	uint64_t batch;
};

/* cuFFT wants real rows aligned like complex numbers. */
ALSO_ON_DEVICE static inline uint64_t fft_real_pitch(uint64_t length)
{
	return length + length % 2;
}

struct backend_plan {
	void *handle;
	uint64_t held_bytes;    /* what the plan keeps for as long as it lives */
	uint64_t scratch_bytes; /* what each run needs */
};

/* An input beside a step's `in`. */
struct column {
	const void *items; /* NULL if there is none */
	enum dtype dtype;
	uint64_t count;
};

/* Converts rows to a float or complex type, cropping or padding them with zeros, and scales them.
 * May run in place if only the scale changes anything. */
struct convert_step {
	enum dtype in_dtype, out_dtype;
	uint64_t rows;
	uint64_t in_pitch;    /* items from one input row to the next */
	uint64_t in_columns;  /* items taken from each row */
	uint64_t out_columns; /* at least in_columns */
	/* If not 0, the rows are half spectra of real signals of this length, and the bins that are
	 * their own conjugates lose their imaginary parts. */
	uint64_t hermitian_length;
	double scale;
};

/* Copies `count` items from number `first` on. The shape and strides are the job's own, in the
 * host's memory. If the backend reaches the host, either side may be pinned memory. */
struct strided_step {
	struct strided_copy copy;
	uint64_t first, count;
};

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

#define NO_FAULT UINT64_MAX

/* The first item that failed a check. */
struct index_fault {
	uint64_t step;     /* its number */
	uint64_t position; /* or NO_FAULT */
	uint64_t index;    /* sign-extended */
};

struct gather_step {
	struct column indices;
	enum gather_mode mode;
	unsigned item_bytes;
	uint64_t in_count;
};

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

/* What an item adds to its cell of a ledger. A cell holds the sum of its terms for the first three
 * kinds, and the greatest of them for the others. */
enum term_kind {
	TERM_ONE,
	TERM_INTEGER,
	TERM_REAL, /* the value as an integer of 128 bits, in the unit that the cell's scale sets */
	/* Before the first TERM_REAL come all of these two, which are the value's exponent: for the
	 * ledger as a whole, and for the cell. */
	TERM_SPAN,
	TERM_SCALE,
	TERM_LEAST,
	TERM_GREATEST,
	TERM_FIRST, /* the position of its index, inverted */
	TERM_LAST,  /* that position plus one */
	TERM_NONZERO,
	TERM_ZERO,
	/* For values and positions of up to 32 bits: the extreme's term, and then TERM_FIRST. */
	TERM_FIRST_LEAST,
	TERM_FIRST_GREATEST
};

/* Cells in which terms meet. They begin as zeros, and hold integers, so that the order in which the
 * terms come does not matter. daemon/items/ledger.h has the rules. */
struct ledger {
	void *words;
	uint64_t first; /* terms for cells before this one, or past the last, are dropped */
	uint32_t count;
	uint8_t kind;      /* enum term_kind */
	uint8_t dtype;     /* of the values, which are real */
	uint8_t bytes;     /* of a word: 4 or 8 */
	uint8_t term_log2; /* a cell gets fewer than 2 to this power of terms */
};

/* Adds the terms of some items to a ledger. `in` has their values, if the terms need any. The cells
 * have the shape of `lines`, and so have the items, but for an index in place of each place. */
struct deposit_step {
	struct ledger ledger;
	struct lines lines;
	struct column indices; /* they have been checked */
	/* NULL, or lines.length + 1 checked edges. Then `indices` are numbers to put in the bins.
	 */
	const void *edges;
	uint64_t first, count;
	uint8_t edge_dtype;
	uint8_t mode;   /* enum gather_mode */
	uint8_t period; /* 0, or the 1 or 2 values that all items share */
	bool skips_nan;
};

/* Writes what a ledger's cells hold to `out`, which has the shape of `lines`. `in` has the values
 * for TERM_LAST, whose ledger has a cell for each place along a line, or for TERM_ONE a factor. */
struct settle_step {
	struct ledger ledger;
	struct lines lines;
	/* None, or the sorted places that the ledger has cells for, each at its first occurrence.
	 */
	struct column places;
	uint64_t index_count;
	const void *divisors; /* NULL, or the words of a ledger of TERM_ONE, to give means */
	uint8_t out_dtype, period;
	/* `places` has instead the ledger's place for each of the output's. */
	bool gathers;
	bool merges; /* with what `out` holds */
};

enum pick_kind {
	PICK_ITEMS,     /* those of `in` at the positions */
	PICK_POSITIONS, /* the positions themselves, plus `bound` */
	PICK_PLACES,    /* the places among `bound` that they point at, as indices */
	PICK_LENGTHS,   /* from each to the next, which the last has too */
	/* `in` has an int64 for each, a distance to add to at[i] first, or -1, which stays. */
	PICK_CHOSEN,
	PICK_RANKS /* writes i at position i */
};

/* Position i is at[i], or through[at[i]] if there is such a column. They need no check. */
struct pick_step {
	enum pick_kind kind;
	enum gather_mode mode;
	struct column at, through;
	uint64_t bound;
	unsigned out_bytes;
};

/* Columns of equally many keys, the most significant first. */
struct key_columns {
	const void *items[1 + MAX_MORE_KEYS];
	uint8_t dtypes[1 + MAX_MORE_KEYS]; /* DTYPE_NONE after the last */
	uint64_t count;
};

/* `in` has stretches of positions, each in the order of their keys. Merges them in pairs. */
struct merge_step {
	struct key_columns keys;
	uint64_t stretch_items;
	unsigned position_bytes;
};

#define MARKS_PER_WORD 32

/* Finds the runs of equal keys, which are sorted, or in the order of the positions in `in`.
 * STEP_MARK_RUNS marks each run's first key by a bit, and tallies each word of those. Once the
 * tallies are scanned, STEP_NUMBER_RUNS writes the offsets, and to `out`, unless that is NULL, the
 * int64 number of each key's run. */
struct runs_step {
	struct key_columns keys;
	uint64_t *tallies; /* a 0 follows them, and then the words */
	void *offsets;
	unsigned position_bytes;
};

/* The count of a try that gave up. */
#define NO_COUNT UINT64_MAX

/* Gives each distinct key a slot, and writes each key's slot to `out`, unless that is NULL. It
 * gives up if the keys are too many for hash_most_keys, or collide too much. */
struct hash_step {
	struct key_columns keys;
	uint32_t *slots; /* those of the distinct keys, in any order */
	/* In that order, the position of some key in each. After room for hash_most_keys of them
	 * comes their count, or NO_COUNT. */
	int64_t *members;
	uint32_t *sizes; /* NULL, or a zero for each slot, which counts its keys */
	unsigned slots_log2;
};

/* Writes a window's weights. */
struct window_step {
	enum window_kind kind;
	enum dtype dtype;
	uint64_t size;
};

/* Some of a spectrum's frames, counted through all its lines. */
struct frame_range {
	uint64_t first, count, per_line;
};

/* Cuts frames from lines of samples and weights them. Rows past the range are zero. */
struct frames_step {
	struct frame_range range;
	struct lines lines;
	enum dtype in_dtype, out_dtype;
	bool iq;
	uint64_t first_sample, hop, size;
	uint64_t out_rows, out_pitch;
	const double *window;
};

/* How powers are written to a spectrum's result. */
struct bins {
	enum dtype dtype;
	uint64_t count;
	bool shift, db;
};

/* Writes the power of transformed frames; or, if `average` is not 0, adds it to sums of doubles. */
struct power_step {
	struct frame_range range;
	struct bins bins;
	uint64_t average;
	uint64_t frames_summed; /* into each line's first sum already */
	uint64_t sums_per_line;
};

/* Writes the first `rows` sums of each line, divided. */
struct means_step {
	struct bins bins;
	uint64_t lines, rows, sums_per_line;
	double divisor;
};

/* FFT_TO_REAL overwrites its input. */
struct fft_step {
	struct plan_key key;
	void *plan;
	bool inverse;
};

/* Crops or pads lines along any axis, transforms them and scales them, with no plan. The input is
 * real for FFT_FROM_REAL, complex for FFT_TO_REAL, and either for FFT_COMPLEX. The output has its
 * precision, and lies apart from it. */
struct line_fft_step {
	enum fft_kind kind;
	enum dtype in_dtype;
	struct lines lines; /* the input's */
	uint64_t length;    /* of the transform; 2 or more */
	bool inverse;
	bool may_use_buffers; /* which are scratch of up to three times the operands' size */
	bool out_is_aligned;  /* as complex numbers are, even if it holds reals */
	/* What plans would take instead: whether also passes that move, convert or scale the lines,
	 * and how many runs. */
	bool spares_passes;
	uint64_t plan_runs;
	double scale;
};

/* What STEP_FRAMES, STEP_FFT and STEP_POWER would do to all frames of contiguous lines, in single
 * precision. */
struct short_spectrum_step {
	struct power_step power;
	enum dtype in_dtype;
	bool iq;
	uint16_t size;
	uint64_t line_items, first_sample, hop;
	const float *window;
};

enum chirp_kind {
	CHIRP_PACK,   /* from rows as a plan takes them, with the chirp's own row after them */
	CHIRP_FILTER, /* multiplies the transformed rows by that last one */
	CHIRP_UNPACK  /* to rows as a plan gives them */
};

/* Turns transforms of any length into convolutions of a padded one, a power of two, and back:
 * Bluestein's method. If the two lengths are the same, there is no chirp, and it only repacks. */
struct chirp_step {
	enum chirp_kind kind;
	struct plan_key key;
	bool inverse;
	unsigned padded_log2;
};

/* One pass of Stockham's transform of complex rows: merges 2 or 4 transforms of `span` items. */
struct butterfly_step {
	uint64_t rows;
	unsigned length_log2, span_log2, radix_log2;
	bool single, inverse;
};

/* No step is empty. Pointers are aligned to their item size, and scratch to DEVICE_ALIGNMENT. */
struct step {
	enum step_kind kind;
	uint32_t number; /* in its section of a program */
	const void *in;
	void *out;
	void *scratch;
	uint64_t scratch_bytes;
	/* NULL, or the expression that the step evaluates. It is in the host's memory and lasts
	 * only until the step is enqueued, except that a batch holds its own. */
	const struct evaluation *evaluation;
	union {
		uint64_t bytes; /* STEP_UPLOAD to STEP_ZERO */
		struct strided_step strided;
		struct convert_step convert;
		struct scan_step scan;
		struct sort_step sort;
		struct top_step top;
		struct quantile_step quantile;
		struct gather_step gather;
		struct select_step select;
		struct map_step map;
		struct reduce_step reduce;
		struct fft_step fft;
		struct line_fft_step line_fft;
		struct short_spectrum_step short_spectrum;
		struct fold_step fold;
		struct take_step take;
		struct transpose_step transpose;
		struct search_step search;
		struct check_step check;
		struct heads_step heads;
		struct interval_step interval;
		struct deposit_step deposit;
		struct settle_step settle;
		struct pick_step pick;
		struct merge_step merge;
		struct runs_step runs;
		struct hash_step hash;
		struct window_step window;
		struct frames_step frames;
		struct power_step power;
		struct means_step means;
		struct chirp_step chirp;
		struct butterfly_step butterfly;
	};
};

/* Queueing a piece takes 0.9 us, and a usual step about eight times that (H100). */
#define TRANSFER_BYTES_PER_WEIGHT (8 * PIN_PIECE_BYTES)

/* The costliest steps of a map weigh half a burst, so that a long map takes turns. */
#define COST_PER_WEIGHT (MAX_STEP_COST / 32)

/* How much of a backend's `queue_steps` a step takes. */
static inline uint64_t step_queue_weight(const struct step *step)
{
#define STEP_WEIGHT(id, traits, weight) weight,
	static const uint8_t weights[] = {STEPS(STEP_WEIGHT)};
	if (step->kind == STEP_MAP)
		return divide_up(step->map.count * step->evaluation->item_cost, COST_PER_WEIGHT);
	if (step->kind == STEP_REDUCE) {
		const struct lines *lines = &step->reduce.lines;
		uint64_t cost = lines->outer * lines->length * lines->inner *
				(step->evaluation ? step->evaluation->item_cost : 4);
		return 1 + min_u64(cost, MAX_STEP_COST) / COST_PER_WEIGHT;
	}
	bool is_transfer = step->kind == STEP_UPLOAD || step->kind == STEP_DOWNLOAD;
	return is_transfer ? divide_up(step->bytes, TRANSFER_BYTES_PER_WEIGHT)
			   : weights[step->kind];
}

/* A batch's sums have at most this many items, and so has each row of its sorts. */
#define BATCH_ITEMS 4096

#define MAX_BATCH_PROGRAMS 256
#define MAX_BATCH_STEPS 4096
#define MAX_BATCH_EVALUATION_BYTES (512 * KIB)

/* A batch leaves an evaluation this much, so that a backend can put a form of its own there. */
static inline uint64_t batch_room_bytes(const struct evaluation *evaluation)
{
	return 4 * (uint64_t)evaluation->bytes;
}

/* Small programs that share one launch, in pinned memory. Each runs in order and stops at its first
 * fault. All their steps are IN_BATCHES. */
struct batch {
	unsigned count;
	uint16_t ends[MAX_BATCH_PROGRAMS];             /* of each program, in `steps` */
	struct index_fault faults[MAX_BATCH_PROGRAMS]; /* written only where there is one */
	struct step steps[MAX_BATCH_STEPS];
	char evaluations[MAX_BATCH_EVALUATION_BYTES]
		__attribute__((aligned(16))); /* of those steps */
};

/* Where a backend uses a kernel of ours though it has a library's, or a more general one. */
enum own_kernels {
	OWN_KERNELS_NEVER,
	OWN_KERNELS_WHERE_MEASURED,
	OWN_KERNELS_ALWAYS
};

struct backend_options {
	uint32_t device;
	enum own_kernels own_kernels;
	uint64_t pool_floor_bytes;
};

struct backend_info {
	char device_name[256];
	/* The device's memory at the start. Both are 0 if it uses the host's. */
	uint64_t free_bytes, total_bytes;
	uint64_t context_bytes; /* the most of it that a further process takes by opening it */
	bool reaches_host;      /* its kernels can use pinned memory, as a batch's must */
};

/* A call that fails with ERROR_DEVICE_LOST ends the process; any other error ends only the job. */
struct backend {
	const char *version; /* a module must come from the daemon's own release */
	const char *name;
	bool cuda_events;
	/* Making a plan may compile it, and any process can do that into a cache that all share. */
	bool compiles_plans;
	/* Making a plan gets in the way of no job and of no pinning. */
	bool plans_aside;
	/* The weight of the steps that a lane may have under way. Launching blocks once a driver's
	 * queue is full, and the engine has other jobs to serve. */
	unsigned queue_steps;
	/* Far longer than those steps can take. */
	unsigned stall_seconds;
	/* From this many keys on, sorts use kernels that warm-up must run too. 0 if they never do.
	 */
	unsigned large_sort_items;
	unsigned large_copy_bytes; /* the same for strided copies */

	int (*open)(const struct backend_options *options, struct backend_info *ret_info,
		    struct error *err);
	void (*close)(void);
	/* Each further thread calls this before anything else. */
	void (*bind_thread)(void);

	/* Slow calls, kept off the engine thread. All but `pin` may wait for running steps. */
	int (*pin)(void *memory, uint64_t bytes, struct error *err);
	void (*unpin)(void *memory);
	int (*plan_new)(const struct plan_key *key, struct backend_plan *ret_plan,
			struct error *err);
	void (*plan_free)(const struct plan_key *key, void *handle);

	/* Urgent lanes get the device first, and are for steps of a few MiB at most. */
	int (*lane_new)(bool urgent, struct lane **ret_lane, struct error *err);
	void (*lane_free)(struct lane *lane);

	/* The memory is aligned to DEVICE_ALIGNMENT and not cleared. The main track of `lane` may
	 * use it at once, and others after one of its later marks is reached. No step may use it
	 * when it is freed. */
	int (*memory_new)(struct lane *lane, uint64_t bytes, void **ret_memory, struct error *err);
	void (*memory_free)(void *memory);
	/* What the pool holds, used or not; 0 if the backend keeps no pool. */
	uint64_t (*pool_reserved_bytes)(void);
	/* Slow, and may be NULL without a pool. The first has it take from the driver what a block
	 * of this size needs. The second has it give back what is unused beyond that many bytes in
	 * all. */
	void (*pool_grow)(uint64_t bytes);
	void (*pool_trim)(uint64_t kept_bytes);

	/* Whether to use this shortcut, outside a batch. NULL if it has none. Reads no pointer. */
	bool (*takes_shortcut)(const struct step *step);
	/* For every kind but STEP_FFT, whose plan tells. Reads no pointer in the step. */
	uint64_t (*scratch_bytes)(const struct step *step, bool in_batch);
	int (*enqueue)(struct lane *lane, enum track track, const struct step *step,
		       struct error *err);
	/* On the main track. The batch is the lane's until a later mark is reached. */
	int (*enqueue_batch)(struct lane *lane, struct batch *batch, struct error *err);
	int (*mark)(struct lane *lane, enum track track, unsigned mark, struct error *err);
	/* The track's later steps wait for the place where `mark` was last put. */
	int (*await)(struct lane *lane, enum track track, unsigned mark, struct error *err);
	/* Returns 1 if the lane has reached `mark`, and 0 if not yet. */
	int (*poll)(struct lane *lane, unsigned mark, struct error *err);
	/* Cuts short what the lane has been given, but for its marks. Returns false if all has run.
	 * NULL where no burst of steps is long enough to need it. */
	bool (*drop_steps)(struct lane *lane);
	/* The first fault of the steps that have run. Call when the main track is empty. */
	struct index_fault (*take_fault)(struct lane *lane);
	uint64_t (*elapsed_ns)(struct lane *lane, unsigned from_mark, unsigned to_mark);
};

/* The one symbol that a module exports. */
#define BACKEND_SYMBOL "griddle_backend_module"
extern const struct backend griddle_backend_module __attribute__((visibility("default")));
