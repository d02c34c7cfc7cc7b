/* The commands of griddle. */
#pragma once

#include "args/command.h"

/* Ends with a command that has no name. */
extern const struct command commands[];

int run_list(const struct arguments *arguments);
int run_remove(const struct arguments *arguments);
int run_warm(const struct arguments *arguments);
int run_status(const struct arguments *arguments);
int run_stop(const struct arguments *arguments);
