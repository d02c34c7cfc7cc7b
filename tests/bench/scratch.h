/* A private folder on tmpfs, so that no disk is timed. */
#pragma once

#include "tests/bench/process.h"

/* Exits on an error. */
struct path scratch_create(void);

void scratch_remove(const struct path *scratch);
