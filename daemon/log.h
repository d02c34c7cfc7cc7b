/* The daemon's log, and allocations that it cannot go on without. */
#pragma once

#include <syslog.h>

#include "proto/base.h"

/* Writes one line to standard error, with a syslog priority that the journal understands. */
void log_line(int priority, const char *format, ...) PRINTF_LIKE(2, 3);

/* Aborts if `memory` is NULL. For bookkeeping whose size the daemon's limits bound. */
void *must_have(void *memory) __attribute__((returns_nonnull));
