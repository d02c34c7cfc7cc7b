/* Checks every item of a map's result against its formula, in double precision. */
#pragma once

#include "tests/bench/kernel/work.h"

bool formula_matches(const struct kernel_work *work, const void *result);
