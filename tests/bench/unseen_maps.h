/* The random expressions that neither Griddle nor a baseline has met before. Their inputs x and y
 * are the two rows of a WORK_MAP. */
#pragma once

#include "tests/bench/unseen.h"
#include "tests/bench/work.h"

/* The expressions are numbered from 0, and that one warms a side up. */
#define UNSEEN_MAPS (1 + UNSEEN_JOBS)

struct map_text {
	char text[512];
};

/* With the suffix "" after each number it is Griddle's text, and with "f" it is CUDA C++, given
 * the functions minimum and maximum. */
struct map_text unseen_map_text(const struct work *work, size_t number, const char *suffix);

/* Exits if the result is wrong, naming its author and the expression. */
void unseen_map_check(const struct work *work, size_t number, const float *result,
		      const char *author);
