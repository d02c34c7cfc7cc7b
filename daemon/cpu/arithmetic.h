/* One instruction of an expression, for a run of packed values. No result overlaps an argument. */
#pragma once

#include "proto/job/expression.h"

/* For a function that daemon/items/functions.h has. `dtype` is that of the arguments. */
void values_apply(enum function function, enum dtype dtype, const void *a, const void *b, void *out,
		  unsigned count);

void values_cast(enum dtype from, enum dtype to, const void *in, void *out, unsigned count);
