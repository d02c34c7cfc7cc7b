/* A family is the operations that one file in ops/ lowers, such as the four transforms. */
#pragma once

#include "daemon/lower/builder.h"
#include "daemon/lower/warmer.h"

struct family {
	/* Emits the steps of the builder's job, whose operands are on the device by now. */
	void (*lower)(struct builder *builder);
	/* Runs jobs that reach every kernel of the family, so that no client's job is the first. */
	void (*warm)(struct warmer *warmer);

	/* The rest may be NULL. */

	/* Whether `out` may share the memory of `in`. Otherwise they are kept apart. */
	bool (*runs_in_place)(const struct builder *builder);
	/* Whether the job is one step that reads each item once, with no item deciding an address.
	 * In a batch, such a step is given the host's memory itself, which saves two passes. */
	bool (*can_reach_host)(const struct builder *builder);
	/* For a job whose operands are small enough for a batch, whether its work is too. */
	bool (*fits_batch)(const struct job_spec *spec, const struct lowering *lowering);
	/* The operands that its steps use where they lie, strides and all. An output among them is
	 * resident and meets no input. An input in a buffer is uploaded with its gaps. An operation
	 * that is STRIDED needs this. */
	role_set (*unpacked_roles)(const struct job *job);
	/* Its steps lack the 16-bit floats, so it is given float32 for such an `in` or `out`. */
	bool widens_halves;
	/* The memory that the job's stream keeps. An operation that STREAMS needs this. */
	uint64_t (*stream_bytes)(const struct job_spec *spec);
};

/* Defines a family from lower_NAME, warm_NAME, and any of the other functions by their fields. */
#define DEFINE_FAMILY(name, ...)                                                                   \
	const struct family name##_family = {                                                      \
		.lower = lower_##name, .warm = warm_##name, __VA_ARGS__}

const struct family *family_of(enum op op);
