/* Errors as they travel: a stable code and a message that names the cause. */
#pragma once

#include "proto/base/base.h"

enum error_code {
	ERROR_NONE,
	ERROR_BAD_MESSAGE,
	ERROR_UNKNOWN_METHOD,
	ERROR_INVALID,
	ERROR_UNKNOWN_ID,
	ERROR_UNKNOWN_NAME,
	ERROR_STALE_HANDLE,
	ERROR_BAD_SEGMENTS,
	ERROR_BAD_BUFFER,
	ERROR_INDEX_OUT_OF_RANGE,
	ERROR_TOO_LARGE,
	ERROR_OUT_OF_MEMORY,
	ERROR_LIMIT,
	ERROR_DEPENDENCY_FAILED,
	ERROR_CANCELLED,
	ERROR_TIMED_OUT,
	ERROR_DENIED,
	ERROR_STOPPING,
	ERROR_CANNOT_SAVE,
	ERROR_DEVICE_ERROR,
	ERROR_DEVICE_LOST,
	ERROR_SYSTEM,
	/* The library raises the rest itself. */
	ERROR_NO_DAEMON,
	ERROR_DAEMON_LOST,
	ERROR_FORKED,
	ERROR_WOULD_BLOCK,
	ERROR_CODE_COUNT
};

struct error {
	enum error_code code;
	char message[400];
};

/* Both return the code's negative errno, for `return error_set(...)`. */
int error_set(struct error *err, enum error_code code, const char *format, ...) PRINTF_LIKE(3, 4);

/* Appends the text of errno to the message. */
int error_set_errno(struct error *err, enum error_code code, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Puts "step N: " before the message. Returns the code's negative errno. */
int error_name_step(struct error *err, unsigned step);

const char *error_code_name(enum error_code code);
int error_code_status(enum error_code code);
bool error_code_retryable(enum error_code code);

/* ERROR_NONE if the name is not one of ours. */
enum error_code error_code_from_name(const char *name);
