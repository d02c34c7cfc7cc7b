/* What the families describe their warm-up jobs with. Those take the path of a client's job, from
 * a pinned buffer of zeros and back. daemon/warm.c runs them. */
#pragma once

#include "daemon/config.h"
#include "daemon/work.h"

/* A batch runs the first. Outside one, it and the second each have kernels of their own. */
#define FEW_ITEMS 64
#define MANY_ITEMS 16384

/* Enough to go to the lanes for bulk jobs. */
#define BULK_ITEMS (256 * KIB)

/* The buffer has a slot of zeros to read, and then slots to write. With this offset, bulk copies
 * span two pinned pieces, which the driver does in another way. */
#define WARM_SLOT_BYTES (2 * MIB)
#define WARM_ZEROS_OFFSET (3 * MIB / 2)

/* The operands are by role. `out` needs only what the operation cannot derive. */
struct warm_job {
	enum op op;
	struct job_options options;
	const struct expression *expression;
	struct operand operands[ROLE_COUNT];
};

struct warmer {
	const struct backend *backend;
	const struct config *config;
	char *buffer;
	struct work_hints hints; /* for the jobs to come; at first they run whole */
	/* Skips a job that is not valid, such as a sort of complex numbers. */
	void (*run)(struct warmer *warmer, const struct warm_job *job);
};

#define WARM(warmer, ...) (warmer)->run(warmer, &(struct warm_job){__VA_ARGS__})

struct operand zero_rows(enum dtype dtype, uint64_t rows, uint64_t columns);
struct operand zero_items(enum dtype dtype, uint64_t count);

/* The offsets of one segment of this many items. They hold until the next call. */
struct operand one_segment(struct warmer *warmer, int32_t count);

/* Calls `jobs` with inputs of each dtype and of several sizes, and on each route. */
void warm_each_dtype(struct warmer *warmer, void (*jobs)(struct warmer *warmer, struct operand in));

void families_warm(struct warmer *warmer);
