/* The CPU backend's device memory: blocks of the heap, whose free pages go back to the system. */
#pragma once

#include "daemon/backend.h"

int heap_sweeper_start(struct error *err);
void heap_sweeper_stop(void);

int heap_block_new(struct lane *lane, uint64_t bytes, void **ret_memory, struct error *err);
void heap_block_free(void *memory);

/* Tells of memory that a library has freed, so that it goes back too. */
void heap_note_freed(uint64_t bytes);
