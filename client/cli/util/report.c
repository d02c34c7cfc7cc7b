/* Prints messages on standard error, each in one write so that a pipeline's do not interleave. */
#include "report.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

static void (*clear_line)(void);
static bool daemon_was_lost;

void report_clears_line_with(void (*clear)(void))
{
	clear_line = clear;
}

PRINTF_LIKE(2, 0) static void print_message(const char *cause, const char *format, va_list values)
{
	char message[PATH_MAX + 512];
	vsnprintf(message, sizeof message, format, values);
	if (clear_line)
		clear_line();
	fprintf(stderr, "griddle: %s%s%s\n", message, cause ? ": " : "", cause ? cause : "");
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
	struct excerpt excerpt = {0};
	const size_t room = sizeof excerpt.text - sizeof "\\xff...";
	size_t used = 0;

	for (; start < end && used < room; start++) {
		unsigned char byte = (unsigned char)*start;
		if (byte >= ' ' && byte <= '~')
			excerpt.text[used++] = *start;
		else if (byte == '\t')
			used += (size_t)snprintf(excerpt.text + used, sizeof "\\t", "\\t");
		else
			used += (size_t)snprintf(excerpt.text + used, sizeof "\\xff", "\\x%02x",
						 byte);
	}
	if (start < end)
		memcpy(excerpt.text + used, "...", sizeof "...");
	return excerpt;
}

int finish_stdout(void)
{
	if (fflush(stdout) != 0 || ferror(stdout))
		return FAIL_ERRNO("cannot write to standard output");
	return 0;
}
