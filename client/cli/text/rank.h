/* Turns a table's cells into keys that the daemon can sort. */
#pragma once

#include "record.h"

enum rank_order {
	RANK_BYTES,
	RANK_INTEGERS /* of any length */
};

/* Equal cells get equal ranks, and empty ones NaN. */
int rank_cells(const struct cell *cells, size_t count, enum rank_order order, double *ret_ranks);
