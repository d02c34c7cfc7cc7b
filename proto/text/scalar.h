/* Python's numbers: the literals of a formula, and what operators make of them alone. They have a
 * kind but no dtype, and so take that of the array which they meet. */
#pragma once

#include "proto/job/expression.h"

/* In the order in which they promote. */
enum scalar_kind {
	NOT_SCALAR,
	SCALAR_BOOL,
	SCALAR_INT,
	SCALAR_FLOAT,
	SCALAR_COMPLEX
};

/* Python's integers have no limit. Ours are much wider than any dtype, and never wrap. */
__extension__ typedef __int128 wide_integer;
#define WIDE_INTEGER_REFUSAL "this integer needs over 128 bits; write it as a float"

struct scalar {
	enum scalar_kind kind;
	wide_integer integer; /* of a bool or an int */
	double parts[2];      /* real and imaginary, of every kind */
};

static inline struct scalar scalar_of_integer(enum scalar_kind kind, wide_integer integer)
{
	return (struct scalar){kind, integer, {(double)integer, 0}};
}

static inline struct scalar scalar_of_real(double real)
{
	return (struct scalar){SCALAR_FLOAT, 0, {real, 0}};
}

/* Whether a bool or an int is within an integer dtype. */
bool scalar_fits(const struct scalar *scalar, enum dtype dtype);

/* Applies the operator that stands for `function`, as Python would. `b` is ignored by one that has
 * one operand. Returns 1, or fails where Python raises.
 *
 * Returns 0, with only the result's kind set, for the few operations that would take libm. That
 * library would slow every start of the command, so the device computes those. */
int scalar_operate(enum function function, const struct scalar *a, const struct scalar *b,
		   struct scalar *ret_result, struct error *err);
