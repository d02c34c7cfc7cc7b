/* The table of error codes, and building messages. */
#include "proto/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct {
	const char *name;
	int errnum;
	bool retryable;
} codes[ERROR_CODE_COUNT] = {
	[ERROR_NONE] = {"", 0, false},
	[ERROR_BAD_MESSAGE] = {"bad_message", EPROTO, false},
	[ERROR_UNKNOWN_METHOD] = {"unknown_method", ENOSYS, false},
	[ERROR_INVALID] = {"invalid", EINVAL, false},
	[ERROR_UNKNOWN_ID] = {"unknown_id", EBADF, false},
	[ERROR_UNKNOWN_NAME] = {"unknown_name", ENOENT, false},
	[ERROR_BAD_SEGMENTS] = {"bad_segments", EDOM, false},
	[ERROR_BAD_BUFFER] = {"bad_buffer", EBADF, false},
	[ERROR_INDEX_OUT_OF_RANGE] = {"index_out_of_range", ERANGE, false},
	[ERROR_TOO_LARGE] = {"too_large", E2BIG, false},
	[ERROR_OUT_OF_MEMORY] = {"out_of_memory", ENOMEM, true},
	[ERROR_LIMIT] = {"limit", EDQUOT, true},
	[ERROR_DEPENDENCY_FAILED] = {"dependency_failed", ENODATA, false},
	[ERROR_CANCELLED] = {"cancelled", ECANCELED, false},
	[ERROR_TIMED_OUT] = {"timed_out", ETIMEDOUT, true},
	[ERROR_DENIED] = {"denied", EPERM, false},
	[ERROR_STOPPING] = {"stopping", ESHUTDOWN, true},
	[ERROR_CANNOT_SAVE] = {"cannot_save", ENOSPC, true},
	[ERROR_DEVICE_ERROR] = {"device_error", EIO, false},
	[ERROR_DEVICE_LOST] = {"device_lost", ENODEV, true},
	[ERROR_SYSTEM] = {"system", EIO, false},
	[ERROR_NO_DAEMON] = {"no_daemon", ECONNREFUSED, true},
	[ERROR_DAEMON_LOST] = {"daemon_lost", ECONNRESET, true},
	[ERROR_STALE_HANDLE] = {"stale_handle", ESTALE, false},
	[ERROR_FORKED] = {"forked", ESTALE, false},
	[ERROR_WOULD_BLOCK] = {"would_block", EAGAIN, true},
};

int error_set(struct error *err, enum error_code code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(err->message, sizeof err->message, format, arguments);
	va_end(arguments);
	err->code = code;
	return error_code_status(code);
}

int error_set_errno(struct error *err, enum error_code code, const char *format, ...)
{
	char text[128], action[sizeof err->message];
	const char *cause = strerror_r(errno, text, sizeof text);

	va_list arguments;
	va_start(arguments, format);
	vsnprintf(action, sizeof action, format, arguments);
	va_end(arguments);
	return error_set(err, code, "%s: %s", action, cause);
}

int error_name_step(struct error *err, unsigned step)
{
	struct error cause = *err;
	return error_set(err, cause.code, "step %u: %s", step, cause.message);
}

const char *error_code_name(enum error_code code)
{
	return codes[code].name;
}

int error_code_status(enum error_code code)
{
	return -codes[code].errnum;
}

bool error_code_retryable(enum error_code code)
{
	return codes[code].retryable;
}

enum error_code error_code_from_name(const char *name)
{
	for (enum error_code code = ERROR_NONE; code < ERROR_CODE_COUNT; code++)
		if (strcmp(name, codes[code].name) == 0)
			return code;
	return ERROR_NONE;
}
