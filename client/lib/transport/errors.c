/* Turning the errors of proto/ into public ones. */
#include "client/lib/transport/errors.h"

#include <stdio.h>

int error_export(struct griddle_error *error, const struct error *err)
{
	if (error) {
		*error = (struct griddle_error){
			.status = error_code_status(err->code),
			.flags = error_code_retryable(err->code) ? GRIDDLE_ERROR_RETRYABLE : 0};
		snprintf(error->code, sizeof error->code, "%s", error_code_name(err->code));
		snprintf(error->message, sizeof error->message, "%s", err->message);
	}
	return error_code_status(err->code);
}

int error_copy(struct griddle_error *error, const struct griddle_error *from)
{
	if (error && from->status)
		*error = *from;
	return from->status;
}
