/* The steps of group: choosing among its ways.
 *
 * Hashing is quickest while its table is small, but nothing tells ahead how many keys are distinct.
 * So a job tries a small table, then a large one, and at last sorts. A table that is too small
 * mostly shows that within the first few keys. */
#include "daemon/lower/ops/group.h"

#include "daemon/items/keys.h"
#include "daemon/lower/family.h"
#include "proto/job/counted.h"

/* A sixteenth of the inputs is left for what rounds allocations up. */
#define SCRATCH_PER_INPUT_BYTE 3
#define FREE_SCRATCH_BYTES MIB

/* Fewer keys are sorted in fewer launches. */
#define LEAST_HASHED_KEYS 8192

/* A block's shared memory holds the ledgers of the first table, and a GPU's cache the second. */
static const unsigned table_slots_log2[] = {11, 21};

uint64_t groups_await(const struct grouping *grouping, const void *count, uint64_t most)
{
	builder_await_count(grouping->builder, count);
	most = min_u64(most, grouping->keys.count);
	if (grouping->is_trial)
		return most;
	return min_u64(most, builder_layout(grouping->builder, ROLE_OUT)->count);
}

uint64_t grouping_trial_bytes(const struct grouping *grouping,
			      void (*way)(const struct grouping *grouping, unsigned setting),
			      unsigned setting)
{
	struct builder builder = builder_for_trial(grouping->builder);
	struct grouping trial = *grouping;
	trial.builder = &builder;
	trial.is_trial = true;
	trial.stops_at_count = false;
	way(&trial, setting);
	return builder.peak_bytes;
}

void emit_keys_order(struct builder *builder, const struct key_columns *keys, char *order)
{
	struct inner_job argsort = {OP_ARGSORT,
				    .operands[ROLE_OUT] = {order, DTYPE_INT64, keys->count}};
	for (unsigned i = 0; keys_have_column(keys, i); i++)
		argsort.operands[key_role(i)] = key_column(keys, i);
	builder_lower_inner(builder, &argsort);
}

static struct grouping grouping_for(struct builder *builder)
{
	struct grouping grouping = {builder, .keys.count = builder_layout(builder, ROLE_IN)->count,
				    .values = builder_column(builder, ROLE_VALUES)};
	uint64_t input_bytes = 0;
	FOR_EACH_ROLE(role, builder->spec->roles & ROLES_INPUTS) {
		input_bytes += builder_layout(builder, role)->bytes;
		if (role == ROLE_VALUES)
			continue;
		grouping.keys.items[grouping.key_count] = builder->operands[role];
		grouping.keys.dtypes[grouping.key_count++] = builder_layout(builder, role)->dtype;
	}
	grouping.budget_bytes = max_u64(SCRATCH_PER_INPUT_BYTE * input_bytes - input_bytes / 16,
					FREE_SCRATCH_BYTES);
	return grouping;
}

/* The largest table up to this size that the budget allows and the keys could mostly fill. Returns
 * 0 if that would be little larger than the one tried before. */
static unsigned table_fit(const struct grouping *grouping, unsigned slots_log2, unsigned before)
{
	slots_log2 = min_u64(slots_log2, keys_bits(&grouping->keys));
	for (; slots_log2 >= max_u64(before + 2, 8); slots_log2--)
		if ((uint64_t)1 << slots_log2 <= grouping->keys.count &&
		    grouping_trial_bytes(grouping, group_by_hashing, slots_log2) <=
			    grouping->budget_bytes)
			return slots_log2;
	return 0;
}

/* Returns whether the job needs no further way. While it is measured, it takes every way. */
static bool hashing_try(struct grouping *grouping)
{
	struct builder *builder = grouping->builder;
	if (grouping->keys.count < LEAST_HASHED_KEYS || !hashing_serves(grouping))
		return false;
	for (unsigned i = 0, tries = 0, before = 0; i < COUNT_OF(table_slots_log2); i++) {
		unsigned slots_log2 = table_fit(grouping, table_slots_log2[i], before);
		if (!slots_log2)
			continue;
		before = slots_log2;
		grouping->stops_at_count = tries++ < builder->job->failed_tries;
		uint64_t mark = builder_mark(builder);
		group_by_hashing(grouping, slots_log2);
		builder_give_back(builder, mark);
		if ((builder->program && !grouping->stops_at_count) ||
		    slots_log2 == keys_bits(&grouping->keys))
			return true;
	}
	return false;
}

static void lower_group(struct builder *builder)
{
	if (job_is_part(builder->spec)) {
		group_part_lower(builder);
		return;
	}
	struct grouping grouping = grouping_for(builder);
	uint64_t mark = builder_mark(builder);
	if (!grouping.keys.count) {
		char *count = builder_take(builder, sizeof(uint64_t));
		emit_zero(builder, count, sizeof(uint64_t));
		builder_await_count(builder, count);
	} else if (builder_is_batched(builder)) {
		group_in_batch(&grouping);
	} else if (!hashing_try(&grouping)) {
		group_by_sorting(&grouping);
	}
	/* With fewer keys the job may take another way, but that too keeps within this. */
	builder_give_back(builder, mark);
	if (job_follows_count(builder->spec))
		builder_take(builder, grouping.budget_bytes);
}

static void warm_group(struct warmer *warmer)
{
	struct operand few = zero_items(DTYPE_INT64, FEW_ITEMS),
		       many = zero_items(DTYPE_INT64, LEAST_HASHED_KEYS), result = few;
	result.has_shape = false;
	result.offset = DEVICE_ALIGNMENT;
	WARM(warmer, .op = OP_GROUP, .operands = {few});
	/* A backend with no kernels of its own has nothing to load. */
	if (!warmer->backend->large_sort_items)
		return;
	WARM(warmer, .op = OP_GROUP, .operands = {many, [ROLE_THEN_BY] = many});
	/* These are too narrow for their order to be found at once, and so are merged. */
	struct operand narrow = zero_items(DTYPE_INT8, FREE_SCRATCH_BYTES / sizeof(int64_t));
	WARM(warmer, .op = OP_GROUP, .options.reduction = REDUCE_PROD,
	     .operands = {narrow, [ROLE_THEN_BY] = narrow, [ROLE_VALUES] = narrow,
			  [ROLE_VALUES_OUT] = result});
}

DEFINE_FAMILY(group, .fits_batch = group_fits_batch, .stream_bytes = group_stream_bytes);
