/* The work that a case times: a job's size, its random input and its right answer. Griddle and the
 * baselines run in different processes, and get the same input from the same seed. */
#pragma once

#include <stdint.h>

#define CHAIN_STEPS 400

enum work_kind {
	WORK_SCAN,     /* int32 to int32, each row */
	WORK_SORT,     /* float32 */
	WORK_SORT_U32, /* uint32 */
	WORK_GATHER,   /* uint32, by as many int32 indices */
	WORK_FFT,      /* complex64, each row */
	WORK_CHAIN,    /* CHAIN_STEPS scans of int32, each of the last one's result */
	WORK_MAP,      /* two rows of float32, for the expressions of unseen_maps.h */
};

struct work_spec {
	enum work_kind kind;
	uint64_t rows; /* 1 for sorts and chains */
	uint64_t length;
};

struct work {
	struct work_spec spec;
	uint64_t seed;
	uint64_t shape[2]; /* the rows and their length */
	uint64_t count;
	uint64_t bytes;       /* of the input, and of the result */
	uint64_t index_bytes; /* 0 unless it is a gather */
	void *in;
	int32_t *indices;
	void *expected; /* NULL for a map, and for a sort, which is checked by order and keys_hash
			 */
	uint64_t keys_hash; /* does not depend on their order */
};

/* For the jobs that the CLI runs, their name there. */
const char *work_kind_name(enum work_kind kind);

/* Exits if there is no such kind. */
enum work_kind work_kind_from_name(const char *name);

/* The same job at a size that a CPU soon finishes. */
struct work_spec work_spec_shrunk(struct work_spec spec);

void work_init(struct work *work, struct work_spec spec, uint64_t seed);
void work_done(struct work *work);

/* Some rows of a scan or a transform, as work that borrows its memory from the whole. */
struct work work_rows(const struct work *work, uint64_t first, uint64_t rows);

/* Overwrites a result, so that a job that writes nothing cannot pass on the last one's answer. */
void work_spoil(const struct work *work, void *result);

/* Exits if the result is wrong, naming its author and the first bad place that it finds. */
void work_check(const struct work *work, const void *result, const char *author);
