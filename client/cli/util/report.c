/* Prints messages on standard error, each in one write so that a pipeline's do not interleave. */
#include "report.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "proto/base/printable.h"

static void (*clear_line)(void);
static bool daemon_was_lost;

void report_clears_line_with(void (*clear)(void))
{
	clear_line = clear;
}

/* The ellipsis marks where text that does not fit was cut. */
static void escape_or_cut(char *ret_text, size_t bytes, const char *start, const char *end)
{
	if (escape_into(ret_text, bytes - strlen("..."), start, end) < end)
		memcpy(ret_text + strlen(ret_text), "...", sizeof "...");
}

PRINTF_LIKE(2, 0) static void print_message(const char *cause, const char *format, va_list values)
{
	/* `message` is the longer, so that the cut is made by characters and is marked. */
	char shown[PATH_MAX + 512], message[sizeof shown + 8];
	int bytes = vsnprintf(message, sizeof message, format, values);
	escape_or_cut(shown, sizeof shown, message,
		      message + (bytes < 0 ? 0 : min_u64((uint64_t)bytes, sizeof message - 1)));
	if (clear_line)
		clear_line();
	fprintf(stderr, "griddle: %s%s%s\n", shown, cause ? ": " : "", cause ? cause : "");
}

void report(const char *format, ...)
{
	va_list values;
	va_start(values, format);
	print_message(NULL, format, values);
	va_end(values);
}

void report_errno(const char *format, ...)
{
	va_list values;
	va_start(values, format);
	print_message(strerror(errno), format, values);
	va_end(values);
}

const char *retry_advice(const struct griddle_error *error)
{
	bool is_busy =
		strcmp(error->code, "limit") == 0 || strcmp(error->code, "out_of_memory") == 0;
	return is_busy && (error->flags & GRIDDLE_ERROR_RETRYABLE)
		       ? "; try again when less is in use"
		       : "";
}

bool error_is_of_lost_daemon(const struct griddle_error *error)
{
	/* A loss between two calls shows only in the arrays that went with it. */
	static const char *const codes[] = {"daemon_lost", "device_lost", "stopping",
					    "stale_handle"};
	for (size_t i = 0; i < COUNT_OF(codes); i++)
		if (strcmp(error->code, codes[i]) == 0)
			return true;
	return false;
}

void report_library(const struct griddle_error *error)
{
	daemon_was_lost |= error_is_of_lost_daemon(error);
	report("%s%s", error->message, retry_advice(error));
}

bool reported_a_lost_daemon(void)
{
	return daemon_was_lost;
}

struct excerpt excerpt_of(const char *start, const char *end)
{
	struct excerpt excerpt;
	escape_or_cut(excerpt.text, sizeof excerpt.text, start, end);
	return excerpt;
}

int finish_stdout(void)
{
	if (fflush(stdout) != 0 || ferror(stdout))
		return FAIL_ERRNO("cannot write to standard output");
	return 0;
}
