/* Binding an expression to memory, for the steps that evaluate one. */
#pragma once

#include "daemon/lower/builder.h"

/* Items on the device, in a shape that broadcasts to the domain. */
struct view {
	const char *items;
	enum dtype dtype;
	const struct layout *shape; /* whose dtype is not read */
	const int64_t *strides;     /* in bytes, or NULL for C order */
};

struct binding {
	const struct expression *expression; /* NULL stands for the first input as it is */
	const struct layout *domain;
	const uint8_t *axis_order; /* the domain's axes from the slowest, or NULL for C order */
	struct view inputs[MAX_INPUTS], targets[MAX_OUTPUTS];
	unsigned target_count;
	/* What the position and the indices count from. */
	uint64_t first_position;
	struct axis_list first_index;
};

/* A step may point here until it is emitted, when the program takes a copy. */
union evaluation_room {
	struct evaluation evaluation;
	char bytes[MAX_EVALUATION_BYTES];
};

const struct evaluation *evaluation_make(union evaluation_room *room,
					 const struct binding *binding);

/* The expression and inputs of the builder's job, with no targets. */
void job_bind(const struct builder *builder, const struct layout *domain,
	      struct binding *ret_binding);

/* For `unpacked_roles`: the inputs of a job's expression that are resident, or whose extent is no
 * larger than their packed copy would be. */
role_set inputs_read_with_strides(const struct job *job);

/* ops/map.c */
/* Writes the results to the targets. */
void emit_map(struct builder *builder, const struct binding *binding);
/* As NumPy's astype, for packed items. */
void emit_cast(struct builder *builder, struct column in, char *out, enum dtype dtype);
