/* Opens an input's bytes, and finds out what format they have. */
#pragma once

#include "input.h"

/* Sets up input->source, at the first byte of that format. Call input_done whether or not this
 * succeeds. */
int recognize_path(struct input *input, const char *path, const struct input_options *options,
		   enum input_format *ret_format);
