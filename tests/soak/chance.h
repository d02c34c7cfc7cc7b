/* One sequence of random choices for each process. */
#pragma once

#include "proto/base/base.h"
#include "tests/bench/random.h"

extern uint64_t chance_state;

static inline uint64_t chance_below(uint64_t bound)
{
	return random_mix(chance_state += 0x9e3779b97f4a7c15u) % bound;
}

static inline bool chance_one_in(uint64_t count)
{
	return chance_below(count) == 0;
}

#define CHANCE_AMONG(array) ((array)[chance_below(COUNT_OF(array))])
