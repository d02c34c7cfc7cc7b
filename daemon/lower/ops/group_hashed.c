/* Grouping by a hash table. Each key gets a slot, and counts and values meet in ledgers with a cell
 * for each slot. Only the distinct keys are sorted. */
#include "daemon/items/keys.h"
#include "daemon/lower/ops/group.h"
#include "proto/job/result.h"

struct hasher {
	const struct grouping *grouping;
	struct builder *builder;
	uint32_t slot_count;
	uint32_t *sizes;         /* NULL, or how many keys each slot has */
	struct column key_slots; /* one for each key of the input */
	struct column slots;     /* one for each group */
};

bool hashing_serves(const struct grouping *grouping)
{
	const struct job_options *options = &grouping->builder->spec->options;
	enum dtype in = grouping->values.dtype,
		   out = builder_layout(grouping->builder, ROLE_VALUES_OUT)->dtype;
	if (!in)
		return true;
	if (dtype_is_complex(in) && options->skip_nan)
		return false;
	switch ((enum reduction)options->reduction) {
	case REDUCE_SUM:
		/* Values that the output's dtype would round must be cast first. */
		return out == sum_dtype_of(in) || (dtype_is_integer(in) && dtype_is_integer(out)) ||
		       (out == DTYPE_FLOAT64 && !dtype_is_complex(in));
	case REDUCE_MEAN:
	case REDUCE_COUNT:
		return true;
	case REDUCE_MIN:
	case REDUCE_MAX:
	case REDUCE_ANY:
	case REDUCE_ALL:
		return !dtype_is_complex(in);
	case REDUCE_ARGMIN:
	case REDUCE_ARGMAX:
		return dtype_bytes(in) <= sizeof(uint32_t) && grouping->keys.count <= UINT32_MAX;
	case REDUCE_PROD:
	case REDUCE_VAR:
	case REDUCE_STD:
		break;
	}
	return false;
}

/* Without values, terms come from every key. */
static struct settle_step ledger_fill(const struct hasher *hasher, enum term_kind kind,
				      struct column values)
{
	struct lines lines = {1, hasher->slot_count, dtype_is_complex(values.dtype) ? 2 : 1};
	struct deposit_step deposit = {
		ledger_for(kind, values.dtype ? real_dtype_of(values.dtype) : DTYPE_INT64,
			   hasher->grouping->keys.count),
		lines, hasher->key_slots,
		.skips_nan = values.dtype && hasher->builder->spec->options.skip_nan};
	deposit.ledger.count = lines.length * lines.inner;
	if (kind == TERM_ONE && !values.dtype && hasher->sizes)
		deposit.ledger.words = hasher->sizes;
	else
		emit_deposits(hasher->builder, &deposit, values.items);
	return (struct settle_step){deposit.ledger, lines, hasher->slots, .out_dtype = DTYPE_INT64,
				    .gathers = true};
}

/* Writes an int64 for each group. */
static void keys_fold(const struct hasher *hasher, enum term_kind kind, void *out)
{
	uint64_t mark = builder_mark(hasher->builder);
	emit_settle(hasher->builder, ledger_fill(hasher, kind, (struct column){0}), NULL, out);
	builder_give_back(hasher->builder, mark);
}

static enum term_kind term_kind_for(enum reduction reduction, enum dtype out)
{
	if (reduction == REDUCE_MIN || reduction == REDUCE_MAX)
		return reduction == REDUCE_MIN ? TERM_LEAST : TERM_GREATEST;
	if (reduction == REDUCE_ARGMIN || reduction == REDUCE_ARGMAX)
		return reduction == REDUCE_ARGMIN ? TERM_FIRST_LEAST : TERM_FIRST_GREATEST;
	if (reduction == REDUCE_ANY || reduction == REDUCE_ALL)
		return reduction == REDUCE_ANY ? TERM_NONZERO : TERM_ZERO;
	return dtype_is_integer(out) ? TERM_INTEGER : TERM_REAL;
}

static void values_fold(const struct hasher *hasher)
{
	struct builder *builder = hasher->builder;
	const struct job_options *options = &builder->spec->options;
	struct column values = hasher->grouping->values;
	enum dtype out = builder_layout(builder, ROLE_VALUES_OUT)->dtype;
	struct settle_step settle = {0};
	if (options->reduction == REDUCE_COUNT || options->reduction == REDUCE_MEAN)
		settle = ledger_fill(hasher, TERM_ONE,
				     options->skip_nan ? values : (struct column){0});
	if (options->reduction != REDUCE_COUNT) {
		const void *divisors = settle.ledger.words;
		settle = ledger_fill(hasher, term_kind_for(options->reduction, out), values);
		settle.divisors = divisors;
	}
	settle.out_dtype = real_dtype_of(out);
	emit_settle(builder, settle, NULL, builder->operands[ROLE_VALUES_OUT]);
}

static void emit_items_at(struct builder *builder, struct column items, struct column at, void *out)
{
	emit_pick(builder,
		  (struct pick_step){PICK_ITEMS, .at = at, .out_bytes = dtype_bytes(items.dtype)},
		  items.items, out);
}

/* Writes the keys and their positions, and puts the groups' slots in that order. */
static void groups_sort(struct hasher *hasher, struct column members)
{
	const struct grouping *grouping = hasher->grouping;
	struct builder *builder = hasher->builder;
	struct column slots = column_take(builder, DTYPE_UINT32, members.count);
	uint64_t mark = builder_mark(builder);
	struct key_columns distinct = grouping->keys;
	distinct.count = members.count;
	for (unsigned i = 0; i < grouping->key_count; i++) {
		distinct.items[i] = column_take(builder, distinct.dtypes[i], members.count).items;
		emit_items_at(builder, key_column(&grouping->keys, i), members,
			      (void *)distinct.items[i]);
	}
	struct column order = column_take(builder, DTYPE_INT64, members.count);
	emit_keys_order(builder, &distinct, (char *)order.items);
	for (unsigned i = 0; i < job_output_count(builder->spec); i++)
		emit_items_at(builder, key_column(&distinct, i), order,
			      builder->operands[output_role(i)]);
	if (grouping_has(grouping, ROLE_INDICES_OUT))
		emit_items_at(builder, members, order, builder->operands[ROLE_INDICES_OUT]);
	emit_items_at(builder, hasher->slots, order, (void *)slots.items);
	hasher->slots = slots;
	builder_give_back(builder, mark);
}

static void inverse_write(const struct hasher *hasher)
{
	struct builder *builder = hasher->builder;
	uint64_t mark = builder_mark(builder);
	struct column ranks = column_take(builder, DTYPE_UINT32, hasher->slot_count);
	emit_pick(
		builder,
		(struct pick_step){PICK_RANKS, .at = hasher->slots, .out_bytes = sizeof(uint32_t)},
		NULL, (void *)ranks.items);
	emit_pick(builder,
		  (struct pick_step){PICK_POSITIONS, .at = hasher->key_slots, .through = ranks,
				     .out_bytes = sizeof(int64_t)},
		  NULL, builder->operands[ROLE_INVERSE_OUT]);
	builder_give_back(builder, mark);
}

/* Equal floats may differ in their bits, and a group shows those of its first key. */
static bool needs_first_members(const struct grouping *grouping)
{
	bool needs = grouping_has(grouping, ROLE_INDICES_OUT);
	for (unsigned i = 0; i < job_output_count(grouping->builder->spec); i++)
		needs |= dtype_is_float(grouping->keys.dtypes[i]);
	return needs;
}

static bool needs_sizes(const struct grouping *grouping)
{
	const struct job_options *options = &grouping->builder->spec->options;
	bool counts_values =
		options->reduction == REDUCE_COUNT || options->reduction == REDUCE_MEAN;
	return grouping_has(grouping, ROLE_COUNTS_OUT) || (counts_values && !options->skip_nan);
}

void group_by_hashing(const struct grouping *grouping, unsigned slots_log2)
{
	struct builder *builder = grouping->builder;
	struct hash_step hash = {grouping->keys, .slots_log2 = slots_log2};
	uint32_t most = hash_most_keys(&hash);
	hash.slots = (uint32_t *)builder_take(builder, most * sizeof *hash.slots);
	hash.members = (int64_t *)builder_take(builder, (most + 1) * sizeof *hash.members);
	struct hasher hasher = {grouping, builder, .slot_count = hash_slot_count(&hash)};
	if (needs_sizes(grouping) && hash.keys.count <= UINT32_MAX) {
		uint64_t bytes = hasher.slot_count * sizeof *hash.sizes;
		hasher.sizes = hash.sizes = (uint32_t *)builder_take(builder, bytes);
		emit_zero(builder, (char *)hash.sizes, bytes);
	}
	/* A backend may check digests against their keys in a later pass. */
	if (builder->spec->roles & (HAS(VALUES) | HAS(INVERSE_OUT)) ||
	    (needs_sizes(grouping) && !hash.sizes) || needs_first_members(grouping) ||
	    keys_bits(&hash.keys) > 64)
		hasher.key_slots = column_take(builder, hash_slot_dtype(&hash), hash.keys.count);

	uint64_t mark = builder_mark(builder), table_bytes = hash_scratch_bytes(&hash);
	builder_emit(builder, (struct step){.kind = STEP_HASH,
					    .out = (void *)hasher.key_slots.items,
					    .scratch = builder_take(builder, table_bytes),
					    .scratch_bytes = table_bytes,
					    .hash = hash});
	builder_give_back(builder, mark);
	uint64_t groups = groups_await(grouping, hash_count(&hash), most);
	if (grouping->stops_at_count || !groups)
		return;

	hasher.slots = (struct column){hash.slots, DTYPE_UINT32, groups};
	if (needs_first_members(grouping))
		keys_fold(&hasher, TERM_FIRST, hash.members);
	groups_sort(&hasher, (struct column){hash.members, DTYPE_INT64, groups});
	if (grouping_has(grouping, ROLE_COUNTS_OUT))
		keys_fold(&hasher, TERM_ONE, builder->operands[ROLE_COUNTS_OUT]);
	if (grouping_has(grouping, ROLE_INVERSE_OUT))
		inverse_write(&hasher);
	if (grouping->values.dtype)
		values_fold(&hasher);
}
