/* Writing the header of NumPy's .npy format. */
#pragma once

#include "proto/job/dtype.h"

#define NPY_MAGIC "\x93NUMPY"

/* Enough for a header with MAX_DIMS lengths of 20 digits. */
#define NPY_WRITTEN_HEADER_BYTES 1024

/* Writes the header that numpy.save would, and returns its length, a multiple of 64. */
size_t npy_header_write(enum dtype dtype, uint32_t ndim, const uint64_t *shape,
			char ret_text[NPY_WRITTEN_HEADER_BYTES]);
