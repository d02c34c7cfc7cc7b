/* A random job on ordinary memory, with its right answer worked out in plain C. */
#pragma once

#include <griddle.h>

#include "proto/base/base.h"
#include "tests/check.h"

enum problem_size {
	SIZE_SMALL,  /* travels inline, and shares a launch */
	SIZE_MEDIUM, /* passes through the staging window, and runs whole */
	SIZE_LARGE   /* runs in pieces */
};

#define PROBLEM_OUTPUTS 2
#define PROBLEM_MAX_BLOCKS 24

/* It points into itself, so it must not move. */
struct problem {
	enum problem_size size;
	struct griddle_job job; /* its outputs have a layout, and no memory */
	struct griddle_key second_key;
	uint64_t shape[2];
	bool is_counted; /* such a result cannot replace a name */

	const char *refusal;                   /* the code that it must fail with, or NULL */
	const void *expected[PROBLEM_OUTPUTS]; /* for out and values_out */
	double tolerance; /* if not 0, expected[0] has doubles; relative, in the Euclidean norm */

	/* If frame_length is not 0, the input may be cut anywhere into the jobs of a stream. Every
	 * `hop` items, a frame of that many is complete, and gives bin_count results. */
	uint64_t frame_length, hop, bin_count;

	void *blocks[PROBLEM_MAX_BLOCKS];
	unsigned block_count;
};

void problem_init(struct problem *problem, enum problem_size size);
void problem_done(struct problem *problem);

/* Whether this is the right answer for that output. */
bool problem_accepts(const struct problem *problem, unsigned output, const void *items);

/* Zeroed, and freed with the problem. */
void *problem_alloc(struct problem *problem, uint64_t count, size_t item_bytes);

uint64_t operand_count(const struct griddle_operand *operand);
uint64_t operand_bytes(const struct griddle_operand *operand);

/* Each completes a problem whose job has its op. `count` is roughly how many items to use. */
void pose_copy(struct problem *problem, uint64_t count);
void pose_scan(struct problem *problem, uint64_t count);
void pose_sort(struct problem *problem, uint64_t count);
void pose_searchsorted(struct problem *problem, uint64_t count);
void pose_gather(struct problem *problem, uint64_t count);
void pose_interval(struct problem *problem, uint64_t count);
void pose_transform(struct problem *problem, uint64_t count);
void pose_spectrum(struct problem *problem, uint64_t count);
void pose_selection(struct problem *problem, uint64_t count);
void pose_map(struct problem *problem, uint64_t count);
void pose_reduce(struct problem *problem, uint64_t count);
void pose_scatter(struct problem *problem, uint64_t count);
void pose_histogram(struct problem *problem, uint64_t count);
void pose_top(struct problem *problem, uint64_t count);
void pose_quantile(struct problem *problem, uint64_t count);
void pose_group(struct problem *problem, uint64_t count);
