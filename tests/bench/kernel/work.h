/* The work that a kernel case times. Each input is a function of the seed and its position, so one
 * host buffer serves every operand and every result in turn. */
#pragma once

#include <stdint.h>

/* A thread's share is then about half a millisecond, which is worth starting it for. */
#define LEAST_ITEMS_PER_THREAD (1 << 18)

enum kernel_op {
	KERNEL_SORT_U32,
	KERNEL_SORT_F32,
	KERNEL_SORT_U64,
	KERNEL_ARGSORT, /* float32 to int64 */
	KERNEL_SCAN_I32,
	KERNEL_SCAN_F32,
	KERNEL_SEGSCAN,  /* int32 */
	KERNEL_SEGSORT,  /* float32 */
	KERNEL_GATHER,   /* uint32 */
	KERNEL_INTERVAL, /* an interval gather of uint32 */
	KERNEL_FFT,      /* complex64 */
	KERNEL_IFFT,     /* complex64, divided by the length */
	KERNEL_SPECTRUM, /* int16 I, Q pairs to the mean power in float32, with a Hann window */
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
	WHOLE_FLOATS,
	UNIFORM_COMPLEX,
};

/* In place of a length: segments whose lengths have a Pareto tail. */
#define POWER_LAW UINT64_MAX

struct kernel_spec {
	const char *name;
	enum kernel_op op;
	enum distribution distribution;
	unsigned log2_count;
	uint64_t length; /* of a segment, a row or a frame; 0 if there are none */
};

/* Offsets, gather indices and interval starts are int32. */
enum kernel_input {
	INPUT_ITEMS,
	INPUT_OFFSETS,
	INPUT_POSITIONS, /* a gather's indices or the intervals' starts */
	INPUT_COUNT,
};

struct kernel_work {
	struct kernel_spec spec;
	uint64_t seed;
	uint64_t count; /* items or samples; transforms leave out what fills no row */
	uint64_t rows;  /* or frames; 0 if there are none */
	uint64_t segment_count;
	int32_t *offsets;                  /* work with no segments has one of all its items */
	uint64_t input_bytes[INPUT_COUNT]; /* 0 for one that the job lacks */
	uint64_t result_bytes;
};

/* The most that one input or the result takes. */
uint64_t kernel_spec_host_bytes(const struct kernel_spec *spec);

void kernel_work_init(struct kernel_work *work, struct kernel_spec spec, uint64_t seed);
void kernel_work_done(struct kernel_work *work);

void kernel_work_fill(const struct kernel_work *work, enum kernel_input input, void *ret_data);

/* The index of one item of a gather, or the start of one interval. */
uint32_t kernel_work_position(const struct kernel_work *work, uint64_t i);

/* Each input read once and the result written once. */
uint64_t kernel_work_least_traffic_bytes(const struct kernel_work *work);
