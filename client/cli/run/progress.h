/* A line on a terminal that says what a command is doing, once it has taken a second. Every call
 * does nothing unless progress_start found a terminal. */
#pragma once

#include <stdint.h>

void progress_start(void);

/* `verb` is a string constant. `total_bytes` is 0 if it is not known. */
void progress_phase(const char *verb, uint64_t total_bytes);

void progress_advance(uint64_t bytes);

/* Clears the line for other text. It comes back below that. */
void progress_erase(void);

/* Ends progress if output to this descriptor may reach the terminal, directly or through a pipe. */
void progress_yield_to(int fd);

void progress_end(void);
