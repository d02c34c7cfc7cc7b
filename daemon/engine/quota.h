/* Accounting for one kind of memory, and the rule for when work may wait for it. */
#pragma once

#include <stdatomic.h>

#include "proto/error.h"

struct quota {
	const char *setting; /* the limit's name in the configuration */
	const char *memory;  /* what people call it */
	uint64_t limit;
	uint64_t held;
	uint64_t transient; /* of `held`: comes free when running jobs end */
	_Atomic uint64_t
		leaving; /* of `held`: its release has been accepted; the loop adds to it */
};

struct demand {
	uint64_t bytes;
	uint64_t own_bytes;   /* of `held`: the work's own operands, without which it cannot run */
	uint64_t stuck_bytes; /* of `leaving`: will not come free before the work has run */
};

/* Returns 0 if the demand fits now. Otherwise sets the error to fail with, and returns 1 if it will
 * fit with no client's help, or else a negative errno. */
int quota_check(const struct quota *quota, struct demand demand, struct error *err);
