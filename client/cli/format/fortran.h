/* Reads a file in Fortran order as if it were in C order, holding one band of it at a time. */
#pragma once

#include "source.h"
#include "util/spool.h"

struct fortran {
	struct griddle_layout band; /* its `count` items are a range of the array in C order */
	uint64_t first;             /* of that range */
	struct spool items;         /* the band, in Fortran order */
	struct spool cache;         /* bytes of the file */
	uint64_t cache_offset;
};

/* The array lies at `offset` in a seekable source, which is left at no particular place. */
struct fortran_array {
	struct source *source;
	uint64_t offset;
	const struct griddle_layout *layout;
};

/* Copies `count` items from position `first` in C order. Reads go forwards, or start again at 0. */
int fortran_read(struct fortran *fortran, const struct fortran_array *array, uint64_t first,
		 uint64_t count, void *ret_items);

void fortran_done(struct fortran *fortran);
