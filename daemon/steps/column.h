/* A list of items, as steps take them. */
#pragma once

#include "proto/job/dtype.h"

/* An input beside a step's `in`. */
struct column {
	const void *items; /* NULL if there is none */
	enum dtype dtype;
	uint64_t count;
};
