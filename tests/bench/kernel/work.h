/* The work that a kernel case times. Each input is a function of the seed and its position, so one
 * host buffer serves every operand and every result in turn. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A thread's share is then about half a millisecond, which is worth starting it for. */
#define LEAST_ITEMS_PER_THREAD (1 << 18)

enum kernel_op {
	KERNEL_SORT_U32,
	KERNEL_SORT_F32,
	KERNEL_SORT_U64,
	KERNEL_ARGSORT, /* float32 to int64 */
	KERNEL_ARGSORT_F64,
	KERNEL_ARGSORT_I64,
	KERNEL_SORT_PAIRS, /* uint32 keys and float32 values; the result has the keys first */
	KERNEL_SCAN_I32,
	KERNEL_SCAN_F32,
	KERNEL_SCAN_ANY, /* int32, with a layout and an option */
	KERNEL_SEGSCAN,  /* int32 */
	KERNEL_SEGSORT,  /* float32 */
	KERNEL_GATHER,   /* uint32 */
	KERNEL_INTERVAL, /* an interval gather of uint32 */
	KERNEL_SEARCH,   /* the int64 places of float32 values among sorted items */
	KERNEL_FFT,      /* complex64 */
	KERNEL_IFFT,     /* complex64, divided by the length */
	KERNEL_FFTN,     /* complex64, with a layout */
	KERNEL_RFFTN,    /* float32, with a layout */
	KERNEL_SPECTRUM, /* int16 I, Q pairs to the mean power in float32, with a Hann window */
	/* kernel/formulas.h defines these maps, which are of float32 but for one. */
	KERNEL_AXPY_F32,
	KERNEL_AXPY_F64,
	KERNEL_HAVERSINE,
	KERNEL_POLYNOMIAL,
	KERNEL_ROW_SUM,    /* float32; with no length, of all the items */
	KERNEL_COLUMN_SUM, /* float32; the length is that of a row */
	KERNEL_SEGSUM,     /* float32 */
	KERNEL_SELECT,     /* the positive float32 items, into room for them all */
};

/* kernel/random_items.h defines them. */
enum distribution {
	RANDOM_BITS,
	ASCENDING,
	DESCENDING,
	CONSTANT,
	SIXTEEN_VALUES,
	ZIPF,
	NORMAL_FLOATS,
	NORMAL_DOUBLES,
	RISING_NORMAL_FLOATS,
	WHOLE_FLOATS,
	UNIFORM_FLOATS,
	UNIFORM_COMPLEX,
};

/* The axes that a job works along. Except in rows, the axes are about equally long. */
enum layout {
	ROWS, /* with no length, there is one */
	FIRST_OF_TWO,
	MIDDLE_OF_THREE,
	BOTH_OF_TWO,
	ALL_OF_THREE,
};

enum scan_option {
	SCAN_PLAIN,
	SCAN_REVERSE,
	SCAN_MAXIMUM,
	SCAN_INITIAL, /* starts from SCAN_START */
	SCAN_STREAM,  /* continues a stream whose total is SCAN_START */
};

#define SCAN_START 12345

/* In place of a length: segments whose lengths have a Pareto tail. */
#define POWER_LAW UINT64_MAX

struct kernel_spec {
	const char *name;
	enum kernel_op op;
	enum distribution distribution;
	unsigned log2_count;
	uint64_t length; /* of a segment, a row, a frame or a search's items; else 0 */
	enum layout layout;
	enum scan_option scan;
	uint64_t padding; /* the zeros that a transform adds to fill each row */
};

/* Offsets, gather indices and interval starts are int32. */
enum kernel_input {
	INPUT_ITEMS,
	INPUT_OFFSETS,
	INPUT_POSITIONS, /* a gather's indices or the intervals' starts */
	INPUT_VALUES, /* the floats that follow a sort's keys, that a search seeks, or a map's y */
	INPUT_COUNT,
};

#define MAX_KERNEL_DIMS 3

/* The shapes that a layout gives. Each length that a job works with is a power of two. */
struct kernel_shapes {
	unsigned ndim; /* 0 if the operation has no layout */
	unsigned first_axis, axis_count;
	uint64_t whole[MAX_KERNEL_DIMS]; /* with the padding, and all of a real transform's bins */
	uint64_t in[MAX_KERNEL_DIMS], out[MAX_KERNEL_DIMS];
};

struct kernel_work {
	struct kernel_spec spec;
	uint64_t seed;
	uint64_t count; /* items or samples; transforms leave out what fills no row */
	uint64_t rows;  /* or frames; 0 if there are none */
	struct kernel_shapes shapes;
	uint64_t segment_count;
	int32_t *offsets;                  /* work with no segments has one of all its items */
	uint64_t input_bytes[INPUT_COUNT]; /* 0 for one that the job lacks */
	uint64_t result_bytes;
};

static inline bool kernel_op_is_argsort(enum kernel_op op)
{
	return op == KERNEL_ARGSORT || op == KERNEL_ARGSORT_F64 || op == KERNEL_ARGSORT_I64;
}

static inline bool kernel_op_is_fftn(enum kernel_op op)
{
	return op == KERNEL_FFTN || op == KERNEL_RFFTN;
}

static inline bool kernel_op_is_map(enum kernel_op op)
{
	return op == KERNEL_AXPY_F32 || op == KERNEL_AXPY_F64 || op == KERNEL_HAVERSINE ||
	       op == KERNEL_POLYNOMIAL;
}

/* The baseline of these is the sum of all the items. */
static inline bool kernel_op_is_sum(enum kernel_op op)
{
	return op == KERNEL_ROW_SUM || op == KERNEL_COLUMN_SUM || op == KERNEL_SEGSUM;
}

/* The baseline of these is a copy of as many bytes, and so has no answer to check. */
static inline bool kernel_op_faces_copy(enum kernel_op op)
{
	return op == KERNEL_INTERVAL || op == KERNEL_SCAN_ANY;
}

/* How many sorted items a search looks among. */
static inline uint64_t kernel_work_sorted_count(const struct kernel_work *work)
{
	return work->spec.length ? work->spec.length : work->count;
}

/* The most that one input or the result takes. */
uint64_t kernel_spec_host_bytes(const struct kernel_spec *spec);

void kernel_work_init(struct kernel_work *work, struct kernel_spec spec, uint64_t seed);
void kernel_work_done(struct kernel_work *work);

void kernel_work_fill(const struct kernel_work *work, enum kernel_input input, void *ret_data);

/* The index of one item of a gather, or the start of one interval. */
uint32_t kernel_work_position(const struct kernel_work *work, uint64_t i);

/* One of the values that a search looks for. */
float kernel_work_sought(const struct kernel_work *work, uint64_t i);

/* Each input read once and the result written once. */
uint64_t kernel_work_least_traffic_bytes(const struct kernel_work *work);
