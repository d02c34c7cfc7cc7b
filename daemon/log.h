/* The daemon's log, and allocations that it cannot go on without. */
#pragma once

#include <sys/socket.h>
#include <syslog.h>

#include "proto/base/error.h"

/* What the journal gets as fields of their own. griddled(8) lists the events. */
struct log_fields {
	const char *event;
	enum error_code code;
	const struct ucred *client;
};

/* Writes one entry: to the journal if standard error leads there, and else as a line. No text can
 * become a second line, a field or a terminal's command. */
void log_entry(int priority, struct log_fields fields, const char *format, ...) PRINTF_LIKE(3, 4);

#define log_line(priority, ...) log_entry(priority, (struct log_fields){0}, __VA_ARGS__)

/* Aborts if `memory` is NULL. For bookkeeping whose size the daemon's limits bound. */
void *must_have(void *memory) __attribute__((returns_nonnull));

/* Likewise for a text from malloc. */
char *must_format(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
