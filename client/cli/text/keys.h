/* Turns a typed column into keys that the daemon can sort, or that tell groups of rows apart. */
#pragma once

#include "column.h"

/* Gives int64 or float64 keys that are ordered exactly as the cells are, with NaN for the missing.
 */
int keys_for_order(const struct column *column, struct spool *ret_keys, uint32_t *ret_dtype);

/* Gives float64 keys that count the distinct values in order from 0, with NaN for the missing. */
int keys_as_ranks(const struct column *column, struct spool *ret_keys);

/* Refuses decimals that may be one key or two, as 3.1 and 3.10. */
int keys_check_spellings(const struct column *column);

/* Each row's group is known by the number of its first row. Splits the groups, which may all be 0
 * at first, wherever the column differs. Missing cells equal each other. */
int keys_split_groups(const struct column *column, uint64_t *groups);
