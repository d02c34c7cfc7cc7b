/* The terms of a formula as they are made. A term that is asked for twice is made once.
 *
 * The first failure is kept, and the calls after it do nothing and return 0. So a caller may make
 * several terms, and check once. */
#pragma once

#include "proto/text/formula.h"
#include "proto/text/scalar.h"

#define GRAPH_BUCKETS 256

struct graph {
	struct term *terms;
	size_t count, capacity;
	struct error *err;
	bool has_failed;
	/* A hash table with chains. Each entry is a term's number plus one, or 0. */
	uint16_t buckets[GRAPH_BUCKETS], next_in_bucket[MAX_FORMULA_TERMS];
};

void graph_init(struct graph *graph, struct error *err);
void graph_done(struct graph *graph);

/* Returns 0, to stand for a term. */
#define GRAPH_REFUSE(graph, ...)                                                                   \
	((graph)->has_failed ? 0U                                                                  \
			     : (error_set((graph)->err, ERROR_INVALID, __VA_ARGS__),               \
				(graph)->has_failed = true, 0U))

enum dtype graph_dtype(const struct graph *graph, unsigned term);

/* Returns false if the term is not a constant. */
bool graph_find_constant(const struct graph *graph, unsigned term, struct scalar *ret_constant);

/* These return the number of a term. */
unsigned graph_input(struct graph *graph, unsigned input, enum dtype dtype);
unsigned graph_place(struct graph *graph, enum function index_or_position, int axis);

/* The dtype is of the scalar's kind or a later one, or is bool. An integer must fit it. */
unsigned graph_constant(struct graph *graph, struct scalar scalar, enum dtype dtype);
unsigned graph_cast(struct graph *graph, unsigned term, enum dtype dtype);

/* The arguments must have the dtypes that the function takes. */
unsigned graph_unary(struct graph *graph, enum function function, unsigned a);
unsigned graph_binary(struct graph *graph, enum function function, unsigned a, unsigned b);
unsigned graph_where(struct graph *graph, unsigned condition, unsigned a, unsigned b);

/* Hands the terms that the formula's results need over to it, numbered anew. */
void graph_finish(struct graph *graph, struct formula *formula);
