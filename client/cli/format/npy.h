/* The header of NumPy's .npy format. */
#pragma once

#include "dates.h"
#include "griddle.h"
#include "proto/job/npy_header.h"
#include "source.h"

struct npy_header {
	struct griddle_layout layout;
	struct date_type date_type;
	bool big_endian;
	bool fortran_order;
};

/* Leaves the source at the first item. */
int npy_read_header(struct source *source, struct npy_header *ret_header);

/* Writes the header that numpy.save would, and returns its length. */
size_t npy_format_header(const struct griddle_layout *layout, const struct date_type *date_type,
			 char text[NPY_WRITTEN_HEADER_BYTES]);
