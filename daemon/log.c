/* Logging to standard error. */
#include "daemon/log.h"

#include <stdarg.h>
#include <stdio.h>

void log_line(int priority, const char *format, ...)
{
	char text[1024];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);

	if (getenv("JOURNAL_STREAM") && !isatty(STDERR_FILENO))
		fprintf(stderr, "<%d>%s\n", priority, text);
	else
		fprintf(stderr, "griddled: %s\n", text);
}

void *must_have(void *memory)
{
	if (!memory) {
		log_line(LOG_CRIT, "out of memory");
		abort();
	}
	return memory;
}
