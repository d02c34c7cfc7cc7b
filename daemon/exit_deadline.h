/* A bound on the clean-up after the loop has ended, which joins threads that may be inside a
 * planner or a driver that nothing can interrupt. */
#pragma once

#include <stdint.h>

/* Ends the process with success at this time of now_ns, unless it is cancelled first. */
void exit_deadline_set(uint64_t deadline_ns);

/* Accepts that none was set. */
void exit_deadline_cancel(void);
