/* Operands on the wire. */
#pragma once

#include "proto/job/job.h"
#include "proto/wire/wire.h"

/* Fills the map that stands for one operand. */
void operand_put(struct wire_map map, enum role role, const struct operand *operand);

/* Adds that map to a job's parameters, under the name of its role. */
void operand_put_as_entry(struct wire_map *params, enum role role, const struct operand *operand);

/* Adds the operand that such a map describes to a job that has room for it. The map is NULL for an
 * operand that is not given, which an output need not be. */
int operand_read(struct job_spec *spec, enum role role, const msgpack_object *map,
		 struct error *err);

/* Both work on "dtype" and "shape". */
void layout_put(struct wire_map *map, const struct layout *layout);
int layout_find(const msgpack_object *map, struct layout *ret_layout, struct error *err);

/* Both work on "signal", which is left out if there is nothing to remember. */
void signal_put(struct wire_map *map, const struct signal *signal);
int signal_find(const msgpack_object *map, struct signal *ret_signal, struct error *err);
