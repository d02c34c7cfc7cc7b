/* The work that a case times: a job's size, its random input and its right answer. Griddle and the
 * baselines run in different processes, and get the same input from the same seed. */
#pragma once

#include <stdint.h>

enum work_kind {
	WORK_SCAN,   /* int32 to int32 */
	WORK_SORT,   /* float32 */
	WORK_GATHER, /* uint32, by as many int32 indices */
	WORK_FFT,    /* complex64, each row */
};

struct work_spec {
	enum work_kind kind;
	uint64_t rows; /* 1, except for transforms */
	uint64_t length;
};

struct work {
	struct work_spec spec;
	uint64_t seed;
	uint64_t count;
	uint64_t bytes;       /* of the input, and of the result */
	uint64_t index_bytes; /* 0 unless it is a gather */
	void *in;
	int32_t *indices;
	void *expected;
};

/* The job's name in the CLI. */
const char *work_kind_name(enum work_kind kind);

/* Exits if there is no such kind. */
enum work_kind work_kind_from_name(const char *name);

void work_init(struct work *work, struct work_spec spec, uint64_t seed);
void work_done(struct work *work);

/* Overwrites a result, so that a job that writes nothing cannot pass on the last one's answer. */
void work_spoil(const struct work *work, void *result);

/* Exits if the result is wrong, naming its author and the first bad place. */
void work_check(const struct work *work, const void *result, const char *author);
