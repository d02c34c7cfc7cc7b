/* Job descriptions on the wire. */
#pragma once

#include "proto/job.h"
#include "proto/wire.h"

/* Writes the operands and options into a request's map. */
void job_put(struct wire_map *params, const struct job_spec *spec);

/* Puts "dtype" and "shape". */
void layout_put(struct wire_map *map, const struct layout *layout);

/* Reads a request's map into a zeroed spec whose op is set. Inline data points into the message. */
int job_read(struct job_spec *spec, const msgpack_object *params, struct error *err);

/* Refuses an option that is out of range or foreign to the operation, as job_read does. */
int job_check_options(const struct job_spec *spec, struct error *err);
