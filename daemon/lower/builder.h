/* What the lowering of one operation works with. It runs twice: to measure, then to build. */
#pragma once

#include "daemon/lower/program.h"

struct builder {
	const struct work *work;
	const struct job_spec *spec;
	const struct backend *backend;
	struct program *program; /* NULL while measuring */
	struct mailbox *mailbox;
	char *workspace;
	struct program_needs needs;
	/* Where each operand is on the device. */
	char *operands[ROLE_COUNT];
};

static inline const struct layout *builder_layout(const struct builder *builder, enum role role)
{
	return &builder->spec->operands[role].layout;
}

/* Takes memory that lasts until the job ends. */
char *builder_take(struct builder *builder, uint64_t bytes);

/* Appends a step that has its scratch, if it needs any. */
void builder_emit(struct builder *builder, struct step step);

/* The plan for `key`; or, while measuring, an empty one if the work does not hold it yet. */
struct backend_plan builder_plan(struct builder *builder, struct plan_key key);

void lower_operation(struct builder *builder);
void lower_fft(struct builder *builder);
