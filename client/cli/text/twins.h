/* Finds the rows that are equal, in linear time whatever they hold. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Replaces each row's fingerprint by the number of the first row that has the same one and, unless
 * `are_equal` is NULL, is equal. */
int twins_find(uint64_t *rows, size_t count,
	       bool (*are_equal)(const void *context, size_t a, size_t b), const void *context);
