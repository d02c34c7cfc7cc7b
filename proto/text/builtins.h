/* The functions and operators of a formula. Each finds the dtypes that NumPy would compute in, and
 * makes its terms of the functions that the wire has. */
#pragma once

#include "proto/text/promotion.h"
#include "proto/text/tokens.h"

struct builtin_call;

struct builtin {
	const char *name;
	unsigned least_arguments, most_arguments;
	unsigned (*lower)(const struct builtin_call *call); /* returns the result's term */
	enum function function; /* what it is made of, if `lower` serves several */
	unsigned traits;        /* enum builtin_trait */
};

enum builtin_trait {
	SWAPS = 1 << 0,      /* its arguments, as greater does for less */
	TAKES_NONE = 1 << 1, /* but not as its first argument */
};

/* By any of its names. Returns NULL if there is none. */
const struct builtin *builtin_find(struct token name);
const struct builtin *builtin_named(const char *name);

/* The name of a function that is near to this word, or NULL. */
const char *builtin_nearest(const char *word);

/* `arguments` has most_arguments values, of which those that were left out are None. */
struct value builtin_apply(struct graph *graph, const struct builtin *builtin,
			   const struct value *arguments);

/* The same for the operator that stands for it. Between scalars, that is Python's own. */
struct value operator_apply(struct graph *graph, const struct builtin *builtin,
			    const struct value *operands);

/* As astype, which drops an imaginary part. */
struct value cast_apply(struct graph *graph, const struct value *value, enum dtype dtype);
