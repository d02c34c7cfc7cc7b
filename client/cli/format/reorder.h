/* Turns items as a file stores them into items as jobs take them. */
#pragma once

#include "griddle.h"

/* Reverses the byte order of each number, in place. */
void reorder_bytes(void *items, size_t bytes, uint32_t dtype);

/* Copies `count` items, from position `first` in C order, out of a whole array in Fortran order
 * that has at least one dimension. */
void reorder_from_fortran(void *ret_items, const void *array, const struct griddle_layout *layout,
			  uint64_t first, uint64_t count);
