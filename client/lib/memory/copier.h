/* Threads that help the calling thread with one large memcpy at a time.
 *
 * They touch memory only between copier_start and copier_finish, which one library call makes, so
 * nothing else in the library knows of them. */
#pragma once

#include "proto/base/base.h"

struct copier;

/* Starts as many of the threads as the system allows. They spin for `spin_ns` at most between two
 * copies, and then sleep. Returns NULL if there is no memory. */
struct copier *copier_new(unsigned thread_count, uint64_t spin_ns);

/* Joins the threads. Accepts NULL. */
void copier_free(struct copier *copier);

/* For a forked child, which has the memory but not the threads. Accepts NULL. */
void copier_forget(struct copier *copier);

void copier_start(struct copier *copier, void *to, const void *from, size_t bytes);

/* Takes a share of the copy, and returns when all of it is done. */
void copier_finish(struct copier *copier);
