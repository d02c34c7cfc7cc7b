/* Making terms, finding those that are made already, and dropping those that are not needed. */
#include "proto/text/graph.h"

#include "proto/job/halves.h"

_Static_assert(MAX_FORMULA_TERMS < UINT16_MAX, "a term's number is 16 bits");

void graph_init(struct graph *graph, struct error *err)
{
	memset(graph, 0, offsetof(struct graph, next_in_bucket));
	graph->err = err;
}

void graph_done(struct graph *graph)
{
	free(graph->terms);
}

enum dtype graph_dtype(const struct graph *graph, unsigned term)
{
	return graph->has_failed ? DTYPE_BOOL : graph->terms[term].node.dtype;
}

/* All that a term is, with no padding. Constants count by their bits, so that -0.0 is not 0.0. */
struct term_key {
	uint64_t words[4];
};

static struct term_key term_key(const struct term *term)
{
	const struct node *node = &term->node;
	struct term_key key = {{node->function | node->dtype << 8 | (uint8_t)node->source << 16 |
				(uint64_t)term->input << 24}};
	memcpy(&key.words[1], term->arguments, sizeof term->arguments);
	if (node->function == FUNCTION_CONSTANT)
		memcpy(&key.words[2], &node->constant, sizeof node->constant);
	return key;
}

static uint16_t *bucket_of(struct graph *graph, const struct term_key *key)
{
	uint64_t hash = 0;
	for (size_t i = 0; i < COUNT_OF(key->words); i++)
		hash = (hash ^ hash >> 32 ^ key->words[i]) * 0x9e3779b97f4a7c15;
	return &graph->buckets[hash / (UINT64_MAX / GRAPH_BUCKETS + 1)];
}

static unsigned term_append(struct graph *graph, const struct term *term, uint16_t *bucket)
{
	bool is_full = graph->count == MAX_FORMULA_TERMS;
	struct term *terms = is_full ? NULL
				     : array_make_room(graph->terms, graph->count, &graph->capacity,
						       sizeof *terms);
	if (is_full)
		error_set(graph->err, ERROR_TOO_LARGE, "this passes the limit of %d instructions",
			  MAX_FORMULA_TERMS);
	else if (!terms)
		error_set(graph->err, ERROR_OUT_OF_MEMORY, "no memory for an expression");
	graph->has_failed = !terms;
	if (!terms)
		return 0;
	graph->terms = terms;
	terms[graph->count] = *term;
	graph->next_in_bucket[graph->count] = *bucket;
	*bucket = ++graph->count;
	return graph->count - 1;
}

static unsigned term_add(struct graph *graph, struct term term)
{
	if (graph->has_failed)
		return 0;
	struct term_key key = term_key(&term);
	uint16_t *bucket = bucket_of(graph, &key);
	for (unsigned entry = *bucket; entry; entry = graph->next_in_bucket[entry - 1]) {
		struct term_key other = term_key(&graph->terms[entry - 1]);
		if (memcmp(&key, &other, sizeof key) == 0)
			return entry - 1;
	}
	return term_append(graph, &term, bucket);
}

unsigned graph_input(struct graph *graph, unsigned input, enum dtype dtype)
{
	return term_add(graph, (struct term){{FUNCTION_INPUT, .dtype = dtype}, .input = input});
}

unsigned graph_place(struct graph *graph, enum function index_or_position, int axis)
{
	return term_add(graph, (struct term){.node = {index_or_position, DTYPE_INT64,
						      .source = (int8_t)axis}});
}

static double part_round(double part, enum dtype dtype)
{
	if (dtype_is_half(dtype))
		return half_value(half_bits(part, dtype), dtype);
	return dtype_is_single(dtype) ? (float)part : part;
}

unsigned graph_constant(struct graph *graph, struct scalar scalar, enum dtype dtype)
{
	struct term term = {.node = {FUNCTION_CONSTANT, dtype, .constant.parts = {0, 0}}};
	if (dtype == DTYPE_BOOL)
		term.node.constant.integer = scalar.parts[0] != 0 || scalar.parts[1] != 0;
	else if (dtype_is_integer(dtype))
		term.node.constant.integer = (uint64_t)scalar.integer;
	else
		for (int i = 0; i <= dtype_is_complex(dtype); i++)
			term.node.constant.parts[i] = part_round(scalar.parts[i], dtype);
	return term_add(graph, term);
}

bool graph_find_constant(const struct graph *graph, unsigned term, struct scalar *ret_constant)
{
	if (graph->has_failed || graph->terms[term].node.function != FUNCTION_CONSTANT)
		return false;
	const struct node *node = &graph->terms[term].node;
	const double *parts = node->constant.parts;
	if (dtype_is_complex(node->dtype))
		*ret_constant = (struct scalar){SCALAR_COMPLEX, 0, {parts[0], parts[1]}};
	else if (dtype_is_float(node->dtype))
		*ret_constant = scalar_of_real(parts[0]);
	else if (dtype_is_signed(node->dtype))
		*ret_constant = scalar_of_integer(SCALAR_INT, (int64_t)node->constant.integer);
	else
		*ret_constant = scalar_of_integer(SCALAR_INT, node->constant.integer);
	return true;
}

/* Whether graph_constant gives what a cast on the device would: nothing wraps, and no integer is
 * rounded on its way through a double. */
static bool cast_folds(const struct scalar *constant, enum dtype dtype)
{
	if (constant->kind > SCALAR_INT)
		return !dtype_is_integer(dtype);
	return dtype_is_integer(dtype) ? scalar_fits(constant, dtype)
				       : (wide_integer)constant->parts[0] == constant->integer;
}

unsigned graph_cast(struct graph *graph, unsigned term, enum dtype dtype)
{
	struct scalar constant;
	if (graph_dtype(graph, term) == dtype)
		return term;
	if (graph_find_constant(graph, term, &constant) && cast_folds(&constant, dtype))
		return graph_constant(graph, constant, dtype);
	return term_add(graph, (struct term){{FUNCTION_CAST, .dtype = dtype}, .arguments = {term}});
}

unsigned graph_binary(struct graph *graph, enum function function, unsigned a, unsigned b)
{
	enum dtype dtype = function_gives(function, graph_dtype(graph, a));
	return term_add(graph, (struct term){{function, .dtype = dtype}, .arguments = {a, b}});
}

unsigned graph_unary(struct graph *graph, enum function function, unsigned a)
{
	return graph_binary(graph, function, a, 0);
}

unsigned graph_where(struct graph *graph, unsigned condition, unsigned a, unsigned b)
{
	return term_add(graph, (struct term){{FUNCTION_WHERE, .dtype = graph_dtype(graph, a)},
					     .arguments = {condition, a, b}});
}

void graph_finish(struct graph *graph, struct formula *formula)
{
	/* The table has served, so its memory takes the marks, and then the new numbers. */
	uint16_t *numbers = graph->next_in_bucket;
	struct term *terms = formula->terms = graph->terms;
	memset(numbers, 0, graph->count * sizeof *numbers);
	for (unsigned i = 0; i < formula->result_count; i++)
		numbers[formula->results[i]] = true;
	for (size_t old = graph->count; old-- > 0;)
		for (unsigned i = 0; numbers[old] && i < term_argument_count(&terms[old]); i++)
			numbers[terms[old].arguments[i]] = true;

	formula->term_count = 0;
	for (size_t old = 0; old < graph->count; old++) {
		if (!numbers[old])
			continue;
		for (unsigned i = 0; i < term_argument_count(&terms[old]); i++)
			terms[old].arguments[i] = numbers[terms[old].arguments[i]];
		numbers[old] = formula->term_count++;
		terms[numbers[old]] = terms[old];
	}
	for (unsigned i = 0; i < formula->result_count; i++)
		formula->results[i] = numbers[formula->results[i]];
	graph->terms = NULL;
}
