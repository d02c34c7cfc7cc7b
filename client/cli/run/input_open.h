/* Opens a path as an array, with the reader that its format needs. */
#pragma once

#include "format/input.h"

/* Reads as much as it takes to know the layout. Call input_done whether or not this succeeds. */
int input_open(struct input *input, const char *path, const struct input_options *options);
