/* Errors in the form that callers see. Every layer gets the public header from here, which is
 * what makes the public functions, and no others, visible outside the library. */
#pragma once

#pragma GCC visibility push(default)
#include <griddle.h>
#pragma GCC visibility pop

#include "proto/base/error.h"

/* Both return the status, so that they can end a public call. `error` may be NULL. */
int error_export(struct griddle_error *error, const struct error *err);
int error_copy(struct griddle_error *error, const struct griddle_error *from);

static inline bool error_is(const struct griddle_error *error, enum error_code code)
{
	return error->status == error_code_status(code);
}
