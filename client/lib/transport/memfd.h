/* Memory that can be shared with the daemon. */
#pragma once

#include "proto/base/base.h"

/* Returns a memfd that is sealed at this size; or -1, with errno set. */
int memfd_new(const char *name, uint64_t bytes);

/* The daemon is told this number, to check that the descriptor it received is the one meant. */
uint64_t memfd_inode(int fd);
