/* Encoding and decoding of expressions. An instruction is a list: its function, the dtype of its
 * value, and then the numbers of earlier instructions, an input's number, an axis or a constant. */
#include "proto/wire/expression.h"

#include <inttypes.h>

#define HEAD_ENTRIES 2

static bool has_source(const struct node *node)
{
	return node->function == FUNCTION_INPUT || node->function == FUNCTION_INDEX;
}

static unsigned tail_entries(const struct node *node)
{
	if (node->function == FUNCTION_CONSTANT)
		return dtype_is_complex(node->dtype) ? 2 : 1;
	return has_source(node) ? 1 : signatures[node->function].argument_count;
}

static void text_pack(msgpack_packer *packer, const char *text)
{
	msgpack_pack_str_with_body(packer, text, strlen(text));
}

static void tail_entry_pack(msgpack_packer *packer, const struct node *node, unsigned i)
{
	if (node->function != FUNCTION_CONSTANT)
		msgpack_pack_int(packer, has_source(node) ? node->source : node->arguments[i]);
	else if (node->dtype == DTYPE_BOOL)
		(node->constant.integer ? msgpack_pack_true : msgpack_pack_false)(packer);
	else if (dtype_is_signed(node->dtype))
		msgpack_pack_int64(packer, (int64_t)node->constant.integer);
	else if (dtype_is_integer(node->dtype))
		msgpack_pack_uint64(packer, node->constant.integer);
	else
		msgpack_pack_double(packer, node->constant.parts[i]);
}

void expression_put(struct wire_map *params, const struct expression *expression)
{
	msgpack_packer packer = wire_put_packed(params, "expression");
	msgpack_pack_array(&packer, expression->instruction_count);
	for (unsigned number = 0; number < expression->instruction_count; number++) {
		const struct node *node = &expression->nodes[number];
		msgpack_pack_array(&packer, HEAD_ENTRIES + tail_entries(node));
		text_pack(&packer, signatures[node->function].name);
		text_pack(&packer, dtype_name(node->dtype));
		for (unsigned i = 0; i < tail_entries(node); i++)
			tail_entry_pack(&packer, node, i);
	}
	uint64_t results[MAX_RESULTS];
	for (unsigned i = 0; i < expression->result_count; i++)
		results[i] = expression->results[i];
	wire_put_u64s(params, "results", results, expression->result_count);
}

static int bounded_read(const msgpack_object *value, const char *what, int64_t least, int64_t most,
			int64_t *ret_number, struct error *err)
{
	if (wire_read_i64(value, what, ret_number, err) < 0)
		return -EINVAL;
	if (*ret_number < least || *ret_number > most)
		return error_set(err, ERROR_INVALID,
				 "%s must be from %" PRId64 " to %" PRId64 ", not %" PRId64, what,
				 least, most, *ret_number);
	return 0;
}

static int constant_read(struct node *node, const msgpack_object *value, unsigned part,
			 struct error *err)
{
	const char *what = "the constant";
	bool truth = false;
	int64_t integer = 0;
	int status;
	if (node->dtype == DTYPE_BOOL) {
		status = wire_read_bool(value, what, &truth, err);
		node->constant.integer = truth;
	} else if (node->dtype == DTYPE_UINT64) {
		status = wire_read_u64(value, what, &node->constant.integer, err);
	} else if (dtype_is_integer(node->dtype)) {
		// NOLINTBEGIN(*EnumCastOutOfRange): the analyzer cannot see through the set of
		// dtypes
		bool is_signed = dtype_is_signed(node->dtype);
		int64_t most =
			(int64_t)(UINT64_MAX >> (64 - 8 * dtype_bytes(node->dtype) + is_signed));
		// NOLINTEND(*EnumCastOutOfRange)
		status = bounded_read(value, what, is_signed ? -most - 1 : 0, most, &integer, err);
		node->constant.integer = integer;
	} else {
		status = wire_read_real(value, what, &node->constant.parts[part], err);
	}
	return status;
}

static int tail_entry_read(struct node *node, const msgpack_object *value, unsigned i,
			   struct error *err)
{
	if (node->function == FUNCTION_CONSTANT)
		return constant_read(node, value, i, err);
	int64_t number = 0;
	int status;
	if (node->function == FUNCTION_INPUT)
		status = bounded_read(value, "an input's number", 0, MAX_INPUTS - 1, &number, err);
	else if (node->function == FUNCTION_INDEX)
		status = bounded_read(value, "an axis", -MAX_DIMS, MAX_DIMS - 1, &number, err);
	else
		status = bounded_read(value, "an argument", 0, MAX_INSTRUCTIONS - 1, &number, err);
	if (has_source(node))
		node->source = (int8_t)number;
	else
		node->arguments[i] = number;
	return status;
}

static int node_read(struct node *node, const msgpack_object *instruction, struct error *err)
{
#define FUNCTION_NAME(id, name, ...) #name,
	static const char *const functions[] = {FUNCTIONS(FUNCTION_NAME)};
	if (instruction->type != MSGPACK_OBJECT_ARRAY || instruction->via.array.size < HEAD_ENTRIES)
		return error_set(
			err, ERROR_INVALID,
			"it must be a list that begins with a function and a dtype, not %s",
			wire_quote(instruction).text);
	const msgpack_object *entries = instruction->via.array.ptr;
	node->function = wire_position(&entries[0], functions, FUNCTION_COUNT);
	if (node->function == FUNCTION_COUNT)
		return error_set(err, ERROR_INVALID, "there is no function %s",
				 wire_quote(&entries[0]).text);
	uint32_t dtype = 0;
	int status = wire_read_choice(&entries[1], "its dtype", dtype_names, &dtype, err);
	node->dtype = DTYPE_BOOL + dtype;
	unsigned given = instruction->via.array.size - HEAD_ENTRIES;
	if (status == 0 && given != tail_entries(node))
		return error_set(err, ERROR_INVALID,
				 "%s has %u entries after its dtype, and takes %u",
				 functions[node->function], given, tail_entries(node));
	for (unsigned i = 0; i < given && status == 0; i++)
		status = tail_entry_read(node, &entries[HEAD_ENTRIES + i], i, err);
	return status;
}

static int results_read(struct expression *expression, const msgpack_object *results,
			struct error *err)
{
	expression->result_count = 1;
	expression->results[0] = expression->instruction_count - 1;
	if (!results)
		return 0;
	msgpack_object_array list = {0};
	int status = wire_read_list(results, "results", MAX_RESULTS, &list, err);
	expression->result_count = list.size;
	for (uint32_t i = 0; i < list.size && status == 0; i++) {
		int64_t number = 0;
		status = bounded_read(&list.ptr[i], "a result", 0, MAX_INSTRUCTIONS - 1, &number,
				      err);
		expression->results[i] = number;
	}
	return status;
}

int expression_read(const msgpack_object *instructions, const msgpack_object *results,
		    const struct expression **ret_expression, struct error *err)
{
	if (!instructions || instructions->type != MSGPACK_OBJECT_ARRAY ||
	    instructions->via.array.size == 0)
		return error_set(err, ERROR_INVALID,
				 "expression must be a list of instructions, not %s",
				 wire_quote(instructions).text);
	msgpack_object_array list = instructions->via.array;
	if (list.size > MAX_INSTRUCTIONS)
		return error_set(
			err, ERROR_TOO_LARGE,
			"instruction %d: expression has %u instructions and the limit is %d",
			MAX_INSTRUCTIONS, list.size, MAX_INSTRUCTIONS);
	struct node *nodes;
	AUTO_FREE struct expression *expression = expression_new(list.size, &nodes);
	if (!expression)
		return error_set(err, ERROR_OUT_OF_MEMORY, "no memory for an expression");
	struct error cause;
	for (uint32_t i = 0; i < list.size; i++)
		if (node_read(&nodes[i], &list.ptr[i], &cause) < 0)
			return error_set(err, ERROR_INVALID, "instruction %u: %s", i,
					 cause.message);
	if (results_read(expression, results, err) < 0)
		return -EINVAL;
	*ret_expression = expression;
	expression = NULL;
	return 0;
}
