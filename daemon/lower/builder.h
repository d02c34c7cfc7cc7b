/* What the lowering of one job works with. It runs to measure, and then to build each section. */
#pragma once

#include "daemon/lower/program.h"

struct builder {
	struct work *work;
	const struct lowering *lowering;
	struct program *program; /* NULL while measuring */
	struct placement placement;
	uint64_t taken_bytes, peak_bytes;
	uint64_t inline_in_bytes, inline_out_bytes;
	size_t steps;
	uint64_t evaluation_bytes; /* of those */

	/* The job being lowered. */
	struct bookmark at;
	uint64_t first_chunk; /* the steps before it were in earlier sections */
	const struct job *job;
	const struct job_spec *spec;
	char *operands[ROLE_COUNT]; /* where each is on the device */
	bool is_inner;              /* see builder_lower_inner */
	role_set unpacked_roles;    /* these keep any strides that the job gave them */
	role_set cleared_roles;     /* the family has zeroed what lies past these counted results */
	struct column tallies;      /* see builder_keep_rows */
};

static inline bool builder_is_batched(const struct builder *builder)
{
	return builder->work->sizing.route == ROUTE_BATCH;
}

/* Whether the job is a piece that the daemon has cut, and so runs beside others. */
static inline bool builder_is_in_pieces(const struct builder *builder)
{
	return builder->work->sizing.route == ROUTE_PIECES;
}

/* Whether steps may be left out. A job that is only being measured may be absurdly large. */
static inline bool builder_needs_only_sizes(const struct builder *builder)
{
	return !builder->program && !builder_is_batched(builder);
}

static inline const struct layout *builder_layout(const struct builder *builder, enum role role)
{
	return job_layout(builder->spec, role);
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

/* Call where a section may end. Returns whether it has, after which no step is kept. */
bool builder_section_ends(struct builder *builder);

/* Call before each chunk. Returns false if its steps belong to another section. */
bool builder_begin_chunk(struct builder *builder);

/* Where the part after the one at `at` begins, in a loop over parts of `stride` items. It leaves
 * out those past the section's end, and for sizes all but the first and the last. */
uint64_t builder_next_part(const struct builder *builder, uint64_t at, uint64_t stride,
			   uint64_t end);

/* For a job that COUNTS. Brings this uint64, the rows of its result, to the host, unless it is the
 * placement's `count` already, and ends the section. The job is then lowered again with that
 * length, and only its later steps are kept. So it must take the same memory up to here whatever
 * its length. A count of NO_COUNT adds one to the job's `failed_tries` instead, and the job must
 * then go on to await another. */
void builder_await_count(struct builder *builder, const char *count);

/* What a job that COUNTS does instead in a batch, which cannot wait for the host. It points its
 * counted outputs at scratch with a row for each of these bools. The rows whose bool is true are
 * delivered, and their count reaches the host as the batch ends. */
void builder_keep_rows(struct builder *builder, struct column is_kept);

/* A job that is a part of another's work. Its operands are lists on the device, by role. */
struct inner_job {
	enum op op;
	struct job_options options;
	const struct expression *expression;
	struct column operands[ROLE_COUNT];
};
void builder_lower_inner(struct builder *builder, const struct inner_job *inner);

/* A copy that keeps no steps and has taken nothing, to find the memory of a way to lower a job. */
struct builder builder_for_trial(const struct builder *builder);

/* Appends a step that has its scratch, if it needs any. */
void builder_emit(struct builder *builder, struct step step);

/* Gives the step scratch first. */
void builder_emit_with_scratch(struct builder *builder, struct step step);

/* Whether a quicker way may take more scratch. One that does must set has_optional_scratch. */
bool builder_allows_optional_scratch(const struct builder *builder);

/* Gives scratch to the next step, which is quicker with it but can do without, if there is room. */
void builder_offer_scratch(struct builder *builder, struct step *step);

/* Whether the backend would rather run this step than the general ones that it stands for. */
bool builder_takes_shortcut(const struct builder *builder, const struct step *step);

/* Appends a step that reports a fault in the operand in this role. */
void builder_emit_checking(struct builder *builder, struct step step, enum role role,
			   enum check_kind kind, uint64_t bound);

/* The plan for `key`, or one with no handle where the general path must serve. */
struct backend_plan builder_plan(struct builder *builder, struct plan_key key);

/* A plan that only makes a job quicker, so that no job waits for it. It is made for later jobs if
 * this one is the second to miss it. Until then it has no handle. A job with wait_for_plan wants
 * the same bits on every run, and so is allowed none. */
bool builder_allows_optional_plan(const struct builder *builder);
struct backend_plan builder_optional_plan(struct builder *builder, struct plan_key key);

/* Each of these does nothing if there is nothing to do. */
void emit_copy(struct builder *builder, const char *in, char *out, uint64_t bytes);
void emit_transfer(struct builder *builder, enum step_kind kind, const char *in, char *out,
		   uint64_t bytes);
void emit_zero(struct builder *builder, char *out, uint64_t bytes);
void emit_check(struct builder *builder, enum role role, enum check_kind kind, uint64_t bound);

/* For steps that work on rows. Lines that are rows already are used where they lie. */
char *lines_as_rows(struct builder *builder, char *in, struct lines lines, enum dtype dtype);
char *rows_for_lines(struct builder *builder, char *out, struct lines lines, enum dtype dtype);
void rows_to_lines(struct builder *builder, const char *rows, char *out, struct lines lines,
		   enum dtype dtype);

/* Bounds a chunk of a transform, and with it the scratch and the number of plans for one length. A
 * quarter of this still fills a large GPU many times over. */
#define MAX_CHUNK_ITEMS ((uint64_t)1 << 24)

/* The batch sizes, plans and scratch that transform some rows. Length 1 needs none of them. */
struct batch_sizes {
	uint64_t body, tail; /* the tail is 0 if the body divides the rows */
	struct backend_plan body_plan, tail_plan;
	char *scratch;
};
struct batch_sizes batch_sizes_for(struct builder *builder, struct plan_key key, uint64_t rows,
				   bool repacks);
/* How many of these rows to give to one pair of batch sizes, so that the tail redoes few. */
uint64_t rows_for_batch_sizes(const struct builder *builder, const struct plan_key *key,
			      uint64_t rows, bool repacks);
void emit_transform(struct builder *builder, const struct batch_sizes *batch_sizes,
		    struct fft_step fft, const char *in, char *out);
/* Whether the backend would rather run this STEP_LINE_FFT than plans. Fills in what it compares,
 * and the runs of plans unless they are set. */
bool builder_takes_line_fft(struct builder *builder, struct step *step);
/* Appends a shortcut that transforms. */
void emit_planless_transform(struct builder *builder, struct step step);

/* fft_general.c: the transforms of a key, with no plan */
uint64_t general_scratch_bytes(const struct plan_key *key);
size_t general_usual_steps(const struct plan_key *key);
void emit_general_transform(struct builder *builder, struct fft_step fft, const char *in, char *out,
			    char *scratch);

/* strided.c */
void emit_strided(struct builder *builder, const char *in, char *out, struct strided_copy copy,
		  uint64_t count);
/* Uploads a strided operand with its gaps, and returns where its first item then is. */
char *extent_upload(struct builder *builder, const struct operand *operand, const char *address);
/* These copy between a strided operand whose first item is at `address` and its packed form on the
 * device. */
void emit_packing(struct builder *builder, const struct operand *operand, const char *address,
		  char *packed);
void emit_unpacking(struct builder *builder, const struct operand *operand, const char *packed,
		    char *address);

/* operands.c */
/* Whether its step may be given the host's memory and not a copy. */
bool job_may_reach_host(const struct builder *builder);
/* Brings the job's operands to the device, runs it, and delivers its results. */
void lower_job(struct builder *builder, const struct job *job);
/* Only the first of those, and for these roles alone. */
void inputs_place(struct builder *builder, const struct job *job, role_set roles);

/* widen.c */
/* The operands that the job's family must be given as float32. */
role_set job_widened_roles(const struct job_spec *spec);
/* The job as its family sees it: a copy in the room, or else the job itself. */
const struct job_spec *job_widen(struct roomy_job *room, const struct job_spec *spec);
void lower_widened(struct builder *builder);

/* batchable.c */
bool work_fits_batch(const struct work *work, const struct lowering *lowering);

/* cut.c */
/* The size of piece that suits the work, or 0 if it is better left whole. */
uint64_t cut_piece_bytes(const struct work *work, const struct lowering *lowering);
/* Cuts work into pieces of about this size, or returns false if it cannot be. */
bool cut_choose(const struct work *work, uint64_t piece_bytes, struct cut *ret_cut);

/* piece.c */
/* Returns the memory that the pieces share, beyond which the builder has taken the piece's own. */
uint64_t lower_piece(struct builder *builder, uint64_t number);
/* What a piece may need beyond the most that the first two and the last of its slab do. */
uint64_t piece_slack_bytes(const struct job_spec *spec);
