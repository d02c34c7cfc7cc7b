/* The costs of instructions, and their sums. */
#include "proto/job/cost.h"

#include "proto/job/domain.h"

uint64_t node_cost(const struct node *nodes, const struct node *node)
{
	enum function function = node->function;
	bool has_arguments = signatures[function].argument_count;
	enum dtype dtype = has_arguments ? nodes[node->arguments[0]].dtype : node->dtype;
	bool divides = function >= FUNCTION_DIVIDE && function <= FUNCTION_POW;
	bool is_elementary = function >= FUNCTION_SQRT;
	uint64_t cost = divide_up(dtype_bytes(dtype), sizeof(float));
	if (divides || is_elementary)
		cost *= dtype_is_complex(dtype) ? 32 : 8;
	return cost;
}

uint64_t job_item_cost(const struct job_spec *spec)
{
	const struct expression *expression = spec->expression;
	if (!expression)
		return 1;
	uint64_t cost = 0;
	for (unsigned i = 0; i < expression->instruction_count; i++)
		cost += node_cost(expression->nodes, &expression->nodes[i]);
	return cost;
}

double job_cost(const struct job_spec *spec)
{
	struct layout domain;
	job_domain(spec, &domain);
	return (double)domain.count * (double)job_item_cost(spec);
}
