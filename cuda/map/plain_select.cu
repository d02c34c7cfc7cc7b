/* Telling whether a select needs no interpreter, and making a range of keys of its condition. */
#include "cuda/map/plain_select.cuh"

extern "C" {
#include "daemon/items/functions_casts.h"
#include "daemon/items/nonzero.h"
}

namespace
{

bool is_packed_input(const evaluation &evaluation, const node &node)
{
	return node.function == FUNCTION_INPUT &&
	       evaluation_view(&evaluation, node.source)[1] == dtype_bytes((dtype)node.dtype);
}

/* The keys of the items that equal one value. Only a float's zero has two. */
struct Keys {
	uint64_t least, most;
};

/* A negative key is extended with its sign. */
Keys keys_of(value item, dtype type)
{
	if (dtype_is_integer(type))
		return {item.integer, item.integer};
	if (item.number.real == 0)
		return {UINT64_MAX, 0};
	alignas(CHUNK_BYTES) char bytes[CHUNK_BYTES] = {};
	value_write(bytes, type, 0, {0, {fabs(item.number.real), 0}});
	uint64_t size;
	memcpy(&size, bytes, sizeof size);
	uint64_t key = item.number.real < 0 ? ~size : size;
	return {key, key};
}

/* From a dtype's least value to its greatest. */
Keys all_keys_of(dtype type, uint64_t all_bits)
{
	if (!dtype_is_integer(type)) {
		uint64_t infinity = keys_of({0, {INFINITY, 0}}, type).most;
		return {~infinity, infinity};
	}
	return dtype_is_signed(type) ? Keys{~(all_bits / 2), all_bits / 2} : Keys{0, all_bits};
}

/* Returns false for what is no such comparison, and for one that no range can stand for. */
bool comparison_find(function which, const node &constant, bool is_constant_first,
		     ItemTest *ret_test)
{
	auto type = (dtype)constant.dtype;
	if (constant.function != FUNCTION_CONSTANT || type == DTYPE_BOOL || dtype_is_complex(type))
		return false;
	value bound = value_of_constant(&constant);
	if (isnan(bound.number.real))
		return false;
	uint64_t all_bits = UINT64_MAX >> (64 - 8 * dtype_bytes(type));
	Keys equal = keys_of(bound, type), all = all_keys_of(type, all_bits), passing = equal;
	bool is_strict = which == FUNCTION_LESS;
	if (is_strict && (is_constant_first ? equal.most == all.most : equal.least == all.least))
		return false;
	if (which == FUNCTION_NOT_EQUAL)
		passing = {equal.most + 1, equal.least - 1};
	else if (which != FUNCTION_EQUAL && is_constant_first)
		passing = {is_strict ? equal.most + 1 : equal.least, all.most};
	else if (which != FUNCTION_EQUAL)
		passing = {all.least, is_strict ? equal.least - 1 : equal.most};
	*ret_test = {all_bits, dtype_is_integer(type) ? 0 : all_bits / 2, passing.least,
		     passing.most - passing.least, (unsigned)dtype_bytes(type)};
	return true;
}

/* Returns the node that the condition tests, or NULL. */
const node *test_find(const node *nodes, const node &condition, ItemTest *ret_test)
{
	auto which = (function)condition.function;
	if (which == FUNCTION_INPUT || which == FUNCTION_CAST) {
		const node &tested =
			which == FUNCTION_CAST ? nodes[condition.arguments[0]] : condition;
		*ret_test = ItemTest::for_nonzero((dtype)tested.dtype);
		return &tested;
	}
	if (which < FUNCTION_EQUAL || which > FUNCTION_LESS_EQUAL)
		return nullptr;
	const node &a = nodes[condition.arguments[0]], &b = nodes[condition.arguments[1]];
	if (comparison_find(which, b, false, ret_test))
		return &a;
	return comparison_find(which, a, true, ret_test) ? &b : nullptr;
}

} // namespace

ItemTest ItemTest::for_nonzero(dtype type)
{
	return {value_bits(type), 0, 1, UINT64_MAX - 1, (unsigned)dtype_bytes(type), true};
}

bool PlainSelect::find(const evaluation &evaluation, PlainSelect *ret_plain)
{
	const node *tested = test_find(evaluation_nodes(&evaluation),
				       *evaluation_result(&evaluation, 0), &ret_plain->test);
	if (evaluation.ndim > 1 || !tested || !is_packed_input(evaluation, *tested))
		return false;
	ret_plain->tested =
		reinterpret_cast<const char *>(evaluation_view(&evaluation, tested->source)[0]);
	ret_plain->keeps_tested = false;
	ret_plain->copy_count = evaluation.target_count;
	for (unsigned i = 0; i < evaluation.target_count; i++) {
		const node &result = *evaluation_result(&evaluation, i + 1);
		bool is_index =
			result.function == FUNCTION_POSITION || result.function == FUNCTION_INDEX;
		if (!is_index && !is_packed_input(evaluation, result))
			return false;
		const int64_t *source = evaluation_view(&evaluation, result.source);
		const int64_t *target = evaluation_view(&evaluation, evaluation.source_count + i);
		ret_plain->copies[i] = {(uint64_t)source[0],
					(uint64_t)source[1],
					(uint64_t)target[0],
					(uint8_t)log2_up(dtype_bytes((dtype)result.dtype)),
					is_index,
					result.source == tested->source};
		ret_plain->keeps_tested |= ret_plain->copies[i].is_tested;
	}
	return !ret_plain->keeps_tested || ret_plain->test.item_bytes <= MOST_STAGED_ITEM_BYTES;
}
