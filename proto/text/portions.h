/* Turning a formula into expressions that a job can have.
 *
 * One with too many instructions or inputs is cut into portions, which run in order. Each but the
 * last is a map that leaves the values which are still needed in temporaries. The last gives the
 * formula's results, and reads at least one temporary. So if the temporaries have the shape to
 * which all the inputs broadcast, every portion has it. */
#pragma once

#include "proto/text/formula.h"

/* For a formula within MAX_INSTRUCTIONS and MAX_INPUTS. Returns one block for free(), or NULL. */
struct expression *formula_expression(const struct formula *formula);

/* What a portion reads: an input of the formula, or a temporary. */
struct portion_input {
	bool is_temporary;
	uint16_t number;
};

struct portion {
	struct expression *expression; /* whoever takes it sets this to NULL */
	unsigned input_count;
	struct portion_input inputs[MAX_INPUTS];
	uint16_t temporaries[MAX_OUTPUTS]; /* where its results go, unless it is the last */
};

struct portions {
	struct portion *items;
	size_t count, capacity;
	enum dtype *temporary_dtypes;
	unsigned temporary_count;
};

/* `portions` must be zeroed, and be ended with portions_done even after a failure. */
int formula_cut(const struct formula *formula, struct portions *portions, struct error *err);
void portions_done(struct portions *portions);
