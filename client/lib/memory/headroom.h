/* How much more of the host's memory this process can fill. mmap succeeds for more than that, and
 * the kernel would then kill the program. */
#pragma once

#include "proto/base/base.h"

uint64_t host_headroom_bytes(void);
