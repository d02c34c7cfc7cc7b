/* Runs a command that is a job, from its inputs to its outputs. */
#pragma once

#include "arguments.h"

int run_job(const struct arguments *arguments);
