/* Finds the name that a mistyped word was probably meant to be. */
#pragma once

#include <stddef.h>

/* Returns the one of `names` that is nearest to `word`, the first if several are, or NULL if none
 * is near. Capitals count as small letters, and spaces and underscores as hyphens. A name is near
 * if it begins with the word, differs by a slip or two of typing, or is the word's beginning.
 * Entries that are NULL are skipped. The time is linear in the names' bytes. */
const char *nearest(const char *word, const char *const names[], size_t count);
