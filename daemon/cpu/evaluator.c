/* Evaluating runs of items: finding them through their views, and keeping each value's run. */
#include "daemon/cpu/evaluator.h"

#include "daemon/cpu/arithmetic.h"
#include "daemon/items/functions_casts.h"

#define SLOT_BYTES (RUN_ITEMS * sizeof(struct number))

struct run {
	const struct evaluation *evaluation;
	uint64_t first;
	unsigned count;
};

static void *address_of(int64_t place)
{
	return (void *)(intptr_t)place; // NOLINT(performance-no-int-to-ptr)
}

/* The run's items if they lie one after another, or else NULL. */
static void *run_find_packed(const struct run *run, unsigned view_number, unsigned item_bytes)
{
	const struct evaluation *evaluation = run->evaluation;
	uint64_t row_length = evaluation_lengths(evaluation)[evaluation->ndim - 1];
	if (evaluation_view(evaluation, view_number)[evaluation->ndim] != item_bytes ||
	    run->first % row_length + run->count > row_length)
		return NULL;
	return address_of(evaluation_locate(evaluation, view_number, run->first));
}

/* What a view gives for each item of the run. */
static void run_locate(const struct run *run, unsigned view_number, int64_t *ret_places)
{
	const uint64_t *lengths = evaluation_lengths(run->evaluation);
	const int64_t *strides = evaluation_view(run->evaluation, view_number) + 1;
	unsigned last = run->evaluation->ndim - 1;
	uint64_t index[MAX_DIMS], rest = run->first;
	for (unsigned axis = last + 1; axis-- > 0; rest /= lengths[axis])
		index[axis] = rest % lengths[axis];
	int64_t place = evaluation_locate(run->evaluation, view_number, run->first);
	for (unsigned done = 0; done < run->count;) {
		unsigned in_row = min_u64(lengths[last] - index[last], run->count - done);
		for (unsigned i = 0; i < in_row; i++, place += strides[last])
			ret_places[done++] = place;
		index[last] += in_row;
		for (unsigned axis = last; axis > 0 && index[axis] == lengths[axis]; axis--) {
			place += strides[axis - 1] - (int64_t)lengths[axis] * strides[axis];
			index[axis] = 0;
			index[axis - 1]++;
		}
	}
}

/* With a constant size, each memcpy in `function` becomes a move. */
#define CALL_WITH_SIZE(function, item_bytes, ...)                                                  \
	((item_bytes) == 1   ? function(1, __VA_ARGS__)                                            \
	 : (item_bytes) == 2 ? function(2, __VA_ARGS__)                                            \
	 : (item_bytes) == 4 ? function(4, __VA_ARGS__)                                            \
	 : (item_bytes) == 8 ? function(8, __VA_ARGS__)                                            \
			     : function(16, __VA_ARGS__))

HOT_INLINE void items_collect(size_t bytes, const int64_t *places, char *out, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		memcpy(out + i * bytes, address_of(places[i]), bytes);
}

HOT_INLINE void items_spread(size_t bytes, const char *in, const int64_t *places, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		memcpy(address_of(places[i]), in + i * bytes, bytes);
}

HOT_INLINE void items_fill(size_t bytes, const void *restrict item, char *restrict out,
			   unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		memcpy(out + i * bytes, item, bytes);
}

HOT_INLINE void items_choose(size_t bytes, const uint8_t *conditions, const char *if_true,
			     const char *if_false, char *out, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		memcpy(out + i * bytes, (conditions[i] ? if_true : if_false) + i * bytes, bytes);
}

/* Returns where the items are, which is `slot` unless they can be used where they lie. */
static const void *input_read(const struct run *run, const struct node *node, char *slot)
{
	unsigned item_bytes = dtype_bytes(node->dtype), count = run->count;
	const char *items = run_find_packed(run, node->source, item_bytes);
	if (!items) {
		int64_t places[RUN_ITEMS];
		run_locate(run, node->source, places);
		CALL_WITH_SIZE(items_collect, item_bytes, places, slot, count);
		items = slot;
	}
	if (node->dtype != DTYPE_BOOL)
		return items;
	/* A client's bool may be any byte. */
	for (unsigned i = 0; i < count; i++)
		slot[i] = (char)(items[i] != 0);
	return slot;
}

/* `values` has those of the earlier instructions. Returns where this one's are. */
static const void *node_evaluate(const struct run *run, const struct node *node,
				 const void *const *values, char *slot)
{
	const uint8_t *arguments = node->arguments;
	enum dtype taken = evaluation_nodes(run->evaluation)[arguments[0]].dtype;
	unsigned item_bytes = dtype_bytes(node->dtype), count = run->count;
	switch (node->function) {
	case FUNCTION_INPUT:
		return input_read(run, node, slot);
	case FUNCTION_CONSTANT:
		value_write(slot, node->dtype, 0, value_of_constant(node));
		CALL_WITH_SIZE(items_fill, item_bytes, slot, slot + item_bytes, count - 1);
		break;
	case FUNCTION_INDEX:
	case FUNCTION_POSITION:
		run_locate(run, node->source, (int64_t *)slot);
		break;
	case FUNCTION_CAST:
		values_cast(taken, node->dtype, values[arguments[0]], slot, count);
		break;
	case FUNCTION_WHERE:
		CALL_WITH_SIZE(items_choose, item_bytes, values[arguments[0]], values[arguments[1]],
			       values[arguments[2]], slot, count);
		break;
	default:
		values_apply(node->function, taken, values[arguments[0]],
			     values[arguments[signatures[node->function].argument_count - 1]], slot,
			     count);
	}
	return slot;
}

void evaluator_run(const struct evaluation *evaluation, void *scratch, uint64_t first,
		   unsigned count, const void *ret_results[MAX_RESULTS])
{
	const struct run run = {evaluation, first, count};
	const struct node *nodes = evaluation_nodes(evaluation);
	const void *values[MAX_INSTRUCTIONS];
	for (unsigned i = 0; i < evaluation->instruction_count; i++)
		values[i] = node_evaluate(&run, &nodes[i], values,
					  (char *)scratch + nodes[i].slot * SLOT_BYTES);
	/* A result is not left in an input, which a target may be about to overwrite. */
	for (unsigned i = 0; i < evaluation->result_count; i++) {
		const struct node *node = evaluation_result(evaluation, i);
		char *slot = (char *)scratch + node->slot * SLOT_BYTES;
		if (values[evaluation->results[i]] != slot)
			memcpy(slot, values[evaluation->results[i]],
			       (size_t)count * dtype_bytes(node->dtype));
		ret_results[i] = slot;
	}
}

void evaluator_deliver(const struct evaluation *evaluation, uint64_t first, unsigned count,
		       const void *const results[MAX_RESULTS])
{
	const struct run run = {evaluation, first, count};
	for (unsigned i = 0; i < evaluation->target_count; i++) {
		unsigned view_number = evaluation->source_count + i;
		unsigned item_bytes = dtype_bytes(evaluation_result(evaluation, i)->dtype);
		void *packed = run_find_packed(&run, view_number, item_bytes);
		if (packed) {
			memcpy(packed, results[i], (size_t)count * item_bytes);
			continue;
		}
		int64_t places[RUN_ITEMS];
		run_locate(&run, view_number, places);
		CALL_WITH_SIZE(items_spread, item_bytes, results[i], places, count);
	}
}
