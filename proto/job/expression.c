/* The table of functions, and checking an expression against it. */
#include "proto/job/expression.h"

#define SIGNATURE(id, name, argument_count, kinds, result) {#name, argument_count, kinds, result},
const struct signature signatures[FUNCTION_COUNT] = {FUNCTIONS(SIGNATURE)};

_Static_assert(MAX_INSTRUCTIONS <= UINT8_MAX + 1, "an argument is one byte");

struct expression *expression_new(unsigned instruction_count, struct node **ret_nodes)
{
	struct expression *expression = calloc(1, expression_bytes(instruction_count));
	if (!expression)
		return NULL;
	expression->instruction_count = instruction_count;
	expression->nodes = *ret_nodes = (struct node *)(expression + 1);
	return expression;
}

bool function_takes(enum function function, enum dtype dtype)
{
	unsigned kind = dtype_is_complex(dtype)   ? ON_COMPLEX
			: dtype_is_float(dtype)   ? ON_FLOATS
			: dtype_is_integer(dtype) ? ON_INTEGERS
						  : ON_BOOL;
	return signatures[function].kinds & kind;
}

enum dtype function_gives(enum function function, enum dtype argument)
{
	switch (signatures[function].result) {
	case GIVES_BOOL:
		return DTYPE_BOOL;
	case GIVES_REAL:
		return real_dtype_of(argument);
	case GIVES_INT64:
		return DTYPE_INT64;
	case GIVES_SAME:
	case GIVES_STATED:
		break;
	}
	return argument;
}

static int node_check(const struct node *nodes, unsigned number, struct error *err)
{
	const struct node *node = &nodes[number];
	const struct signature *signature = &signatures[node->function];
	enum dtype taken = DTYPE_NONE;
	for (unsigned i = 0; i < signature->argument_count; i++) {
		if (node->arguments[i] >= number)
			return error_set(err, ERROR_INVALID,
					 "uses instruction %u, which does not come before it",
					 node->arguments[i]);
		enum dtype dtype = nodes[node->arguments[i]].dtype;
		if (node->function == FUNCTION_WHERE && i == 0 && dtype != DTYPE_BOOL)
			return error_set(err, ERROR_INVALID, "needs a bool condition, not %s",
					 dtype_name(dtype));
		if (!function_takes(node->function, dtype))
			return error_set(err, ERROR_INVALID, "does not take %s", dtype_name(dtype));
		if (i > (node->function == FUNCTION_WHERE) && dtype != taken)
			return error_set(err, ERROR_INVALID, "mixes %s and %s; cast one of them",
					 dtype_name(taken), dtype_name(dtype));
		taken = dtype;
	}
	if (node->function == FUNCTION_CAST && dtype_is_complex(taken) &&
	    !dtype_is_complex(node->dtype) && node->dtype != DTYPE_BOOL)
		return error_set(err, ERROR_INVALID, "would drop the imaginary part; use real");
	enum dtype given = function_gives(node->function, taken);
	if (signature->result != GIVES_STATED && node->dtype != given)
		return error_set(err, ERROR_INVALID, "gives %s, not %s", dtype_name(given),
				 dtype_name(node->dtype));
	return 0;
}

int expression_check(const struct expression *expression, struct error *err)
{
	struct error cause;
	for (unsigned i = 0; i < expression->instruction_count; i++)
		if (node_check(expression->nodes, i, &cause) < 0)
			return error_set(err, ERROR_INVALID, "instruction %u: %s %s", i,
					 signatures[expression->nodes[i].function].name,
					 cause.message);
	for (unsigned i = 0; i < expression->result_count; i++)
		if (expression->results[i] >= expression->instruction_count)
			return error_set(err, ERROR_INVALID,
					 "results names instruction %u, but there are only %u",
					 expression->results[i], expression->instruction_count);
	return 0;
}
