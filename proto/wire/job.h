/* Job descriptions on the wire. */
#pragma once

#include "proto/wire/operand.h"
#include "proto/wire/options.h"

/* Writes the operands and options into the map of a request or of a chain's step. */
/* Begins the map for one of these roles, in a request or a reply. The members of a list must follow
 * each other. */
struct wire_map wire_put_role(struct wire_map *map, role_set roles, enum role role);
/* NULL if it is not there. */
const msgpack_object *wire_find_role(const msgpack_object *map, enum role role);

void job_put(struct wire_map *params, const struct job_spec *spec);

/* Reads such a map into a job that has been reset; a step's has "method" too. The job's list of
 * operands must be NULL or come from malloc, and grows as needed. Inline data and names point into
 * the message. */
int job_read(struct job_spec *spec, const msgpack_object *params, bool is_step, struct error *err);

/* Returns OP_COUNT if the value names no operation. */
enum op op_from_method(const msgpack_object *method);
