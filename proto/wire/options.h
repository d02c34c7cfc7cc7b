/* A job's options on the wire. */
#pragma once

#include "proto/job/job.h"
#include "proto/wire/wire.h"

void options_put(struct wire_map *params, const struct job_options *options);

/* Appends the keys that `op` takes, and returns how many. */
size_t options_list_keys(enum op op, const char **ret_keys);

/* The option that `op` takes under this key, or OPTION_COUNT. */
enum option_id option_from_key(enum op op, const msgpack_object *key);

int option_read(enum option_id id, const msgpack_object *value, struct job_options *options,
		struct error *err);

/* Refuses an option that is out of range or foreign to the operation, as reading does. */
int options_check(enum op op, const struct job_options *options, struct error *err);

/* The key of an option that bears on the result and differs, or NULL. */
const char *options_difference(const struct job_options *a, const struct job_options *b);
