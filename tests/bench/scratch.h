/* A private folder on tmpfs, so that no disk is timed. */
#pragma once

#include "tests/bench/process.h"

/* Exits on an error. */
struct path scratch_create(void);

/* An empty folder inside it. Exits on an error. */
struct path scratch_new_folder(const struct path *scratch);

void scratch_remove(const struct path *scratch);
