/* Messages on standard error, and the exit statuses that go with them.
 *
 * A function of the CLI that can fail prints the cause itself and returns the exit status, so its
 * callers only pass a non-zero result on. */
#pragma once

#include <string.h>

#include "griddle.h"
#include "proto/base/base.h"

enum {
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
	EXIT_NO_DAEMON = 3
};

/* A message is one line. Whatever is not printable in it is escaped, a newline too, so callers
 * pass paths, names and other people's text as they are. */
void report(const char *format, ...) PRINTF_LIKE(1, 2);

/* Appends the text of errno. */
void report_errno(const char *format, ...) PRINTF_LIKE(1, 2);

/* Has `clear` called before each message, to take something else off the terminal's line. */
void report_clears_line_with(void (*clear)(void));

/* Macros, so that static analysis sees that a failure is never 0. */
#define FAIL(...) (report(__VA_ARGS__), EXIT_FAILED)
#define FAIL_ERRNO(...) (report_errno(__VA_ARGS__), EXIT_FAILED)
#define FAIL_USAGE(...) (report(__VA_ARGS__), EXIT_USAGE)
#define FAIL_NO_DAEMON(...) (report(__VA_ARGS__), EXIT_NO_DAEMON)

/* What to append to the message of a limit that others' work or arrays have filled, or "". */
const char *retry_advice(const struct griddle_error *error);

bool error_is_of_lost_daemon(const struct griddle_error *error);

/* Prints the error, and remembers whether it came of losing the daemon. */
void report_library(const struct griddle_error *error);
bool reported_a_lost_daemon(void);

static inline int fail_library(const struct griddle_error *error)
{
	report_library(error);
	return strcmp(error->code, "no_daemon") == 0 ? EXIT_NO_DAEMON : EXIT_FAILED;
}

struct excerpt {
	char text[64];
};

/* The start of some bytes from a file, which may hold NULs, as a short string for a message. */
struct excerpt excerpt_of(const char *start, const char *end);

/* Ends a command that printed through stdio, failing if the text did not arrive. */
int finish_stdout(void);
