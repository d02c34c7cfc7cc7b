/* Lets a command that is told to end put its output in order first. */
#pragma once

#include <stdbool.h>

/* From now on SIGINT, SIGTERM and SIGHUP only break a wait for input and are noted. A second later
 * they are fatal again, so that a command that is stuck can still be ended. */
void interrupt_defer(void);

bool interrupt_pending(void);

/* Makes the signals fatal again, and ends the process by the one that was noted, if any. */
void interrupt_deliver(void);
