/* A job's expression on the wire: the keys `expression` and `results`. */
#pragma once

#include "proto/job/expression.h"
#include "proto/wire/wire.h"

void expression_put(struct wire_map *params, const struct expression *expression);

/* Leaves the types to expression_check. With no `results` the last instruction is the only one.
 * The caller frees what this returns. */
int expression_read(const msgpack_object *instructions, const msgpack_object *results,
		    const struct expression **ret_expression, struct error *err);
