/* Lets a command that is told to end put its outputs in order first. An interrupt is any of the
 * signals by which a user, a limit or a closed pipe ends a program. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* From now on an interrupt only breaks a wait and is noted. One that comes over a second after the
 * first is fatal, so that a command that is stuck can still be ended. */
void interrupt_defer(void);

/* Like interrupt_defer, but no interrupt is fatal. */
void interrupt_hold(void);

/* The first signal that was noted, or 0. */
int interrupt_pending(void);

/* Whether an interrupt has come over a second after the first. */
bool interrupt_is_repeated(void);

/* Makes interrupts fatal again, and ends the process by the one that was noted, if any. */
void interrupt_deliver(void);

/* Has `clean_up` called, in a signal handler, before an interrupt ends the process. */
void interrupt_cleans_up_with(void (*clean_up)(void));

/* Blocks every signal in this thread, and returns the mask to restore. */
sigset_t block_signals(void);
void restore_signals(const sigset_t *mask);
