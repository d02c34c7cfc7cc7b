/* What the lowering of one job works with. It runs twice: to measure, then to build. */
#pragma once

#include "daemon/lower/program.h"

struct builder {
	const struct work *work;
	const struct backend *backend;
	struct program *program; /* NULL while measuring */
	struct mailbox *mailbox;
	char *workspace;
	uint64_t taken_bytes, peak_bytes;
	struct plan_keys *missing_plans; /* while measuring */
	uint64_t inline_in_bytes;

	struct stage stage; /* the one being filled */
	bool stage_is_open;

	/* The job being lowered. */
	unsigned job_index;
	const struct job *job;
	const struct job_spec *spec;
	char *operands[ROLE_COUNT]; /* where each is on the device */
};

static inline const struct layout *builder_layout(const struct builder *builder, enum role role)
{
	return &builder->spec->operands[role].layout;
}

/* Has no items if the job has no such operand. */
struct column builder_column(const struct builder *builder, enum role role);

/* A region's memory, or while it has none a stand-in that is never read or written. */
char *region_memory(const struct region *region);

/* Takes memory until the job ends, or until it is given back to an earlier mark. Steps run in
 * order, so later ones can reuse it. */
char *builder_take(struct builder *builder, uint64_t bytes);
uint64_t builder_mark(const struct builder *builder);
void builder_give_back(struct builder *builder, uint64_t mark);

/* Appends a step that has its scratch, if it needs any. */
void builder_emit(struct builder *builder, struct step step);

/* Gives the step scratch first. */
void builder_emit_with_scratch(struct builder *builder, struct step step);

/* Appends a step that reports a fault in the operand in this role, and ends the stage after it. */
void builder_emit_checking(struct builder *builder, struct step step, enum role role,
			   enum check_kind kind, uint64_t bound);

void builder_end_stage(struct builder *builder);

/* The plan for `key`; or, while measuring, an empty one if the work does not hold it yet. */
struct backend_plan builder_plan(struct builder *builder, struct plan_key key);

/* Each of these does nothing if there is nothing to do. */
void emit_copy(struct builder *builder, const char *in, char *out, uint64_t bytes);
void emit_zero(struct builder *builder, char *out, uint64_t bytes);
void emit_check(struct builder *builder, enum role role, enum check_kind kind, uint64_t bound);

/* For steps that work on rows. Lines that are rows already are used where they lie. */
char *lines_as_rows(struct builder *builder, char *in, struct lines lines, enum dtype dtype);
char *rows_for_lines(struct builder *builder, char *out, struct lines lines, enum dtype dtype);
void rows_to_lines(struct builder *builder, const char *rows, char *out, struct lines lines,
		   enum dtype dtype);

/* The batch sizes, plans and scratch that transform some rows. Length 1 needs no plan. */
struct ladder {
	uint64_t body, tail; /* the tail is 0 if the body divides the rows */
	struct backend_plan body_plan, tail_plan;
	char *scratch;
};
struct ladder ladder_for(struct builder *builder, struct plan_key key, uint64_t rows);
void emit_transform(struct builder *builder, const struct ladder *ladder, struct fft_step fft,
		    const char *in, char *out);

bool scan_runs_in_place(const struct job_spec *spec);

void lower_scan(struct builder *builder);
void lower_sort(struct builder *builder);
void lower_searchsorted(struct builder *builder);
void lower_gather(struct builder *builder);
void lower_interval(struct builder *builder);
void lower_fft(struct builder *builder);
void lower_spectrum(struct builder *builder);
