/* The ways to lower a group. Outside a batch, each has a part that counts the groups, and a part
 * that writes the outputs once the count has reached the host. */
#pragma once

#include "daemon/lower/ledger.h"

struct grouping {
	struct builder *builder;
	struct key_columns keys;
	unsigned key_count; /* of columns */
	struct column values;
	uint64_t budget_bytes; /* for all scratch */
	/* The job only tries whether its keys hash, since it is known to have failed. */
	bool stops_at_count;
	/* It is lowered only for its memory, and for as many groups as it could have. */
	bool is_trial;
};

static inline struct column key_column(const struct key_columns *keys, unsigned number)
{
	return (struct column){keys->items[number], keys->dtypes[number], keys->count};
}

static inline char *grouping_output(const struct grouping *grouping, enum role role)
{
	return grouping->builder->operands[role];
}

static inline bool grouping_has(const struct grouping *grouping, enum role role)
{
	return job_has(grouping->builder->spec, role);
}

/* Awaits the count, of which the way can give this much at most, and returns it. */
uint64_t groups_await(const struct grouping *grouping, const void *count, uint64_t most);

/* The scratch that a way takes with this setting. */
uint64_t grouping_trial_bytes(const struct grouping *grouping,
			      void (*way)(const struct grouping *grouping, unsigned setting),
			      unsigned setting);

/* Writes the int64 positions that sort the keys stably. */
void emit_keys_order(struct builder *builder, const struct key_columns *keys, char *order);

/* group_batched.c */
bool group_fits_batch(const struct job_spec *spec, const struct lowering *lowering);
void group_in_batch(const struct grouping *grouping);

/* group_hashed.c */
/* Whether a ledger can fold the job's values, if it has any. */
bool hashing_serves(const struct grouping *grouping);
void group_by_hashing(const struct grouping *grouping, unsigned slots_log2);

/* group_sorted.c */
void group_by_sorting(const struct grouping *grouping);
/* Copies int64 positions to the dtype that the next two functions take. */
struct column positions_narrow(struct builder *builder, struct column wide);
/* Marks the runs of keys that are sorted, or in this order, and returns where their count is. */
const char *runs_count(struct builder *builder, const struct key_columns *keys, struct column order,
		       struct step *ret_step);
/* Takes that step, and returns where each run starts. The end of the last follows those. */
struct column runs_number(struct builder *builder, struct step step, uint64_t runs, char *inverse);

/* group_parts.c */
void group_part_lower(struct builder *builder);
uint64_t group_stream_bytes(const struct job_spec *spec);
