/* The header of a .npy file, in version 1.0 of the format. */
#include "proto/job/npy_header.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* NumPy leaves room for the first length to grow in place, then aligns the items. */
#define FIRST_LENGTH_ROOM 21
#define ITEMS_ALIGNMENT 64

size_t npy_header_write(enum dtype dtype, uint32_t ndim, const uint64_t *shape,
			char ret_text[NPY_WRITTEN_HEADER_BYTES])
{
	static const char magic[] = NPY_MAGIC "\x01\x00";
	const size_t magic_bytes = sizeof magic - 1,
		     preamble_bytes = magic_bytes + sizeof(uint16_t);

	/* NumPy has no bfloat16, and ml_dtypes saves one as two raw bytes. */
	int letter = dtype == DTYPE_BFLOAT16 ? 'V' : (int)dtype_kind_of(dtype);
	size_t used = preamble_bytes, spare = 0;
	used += snprintf(ret_text + used, NPY_WRITTEN_HEADER_BYTES - used,
			 "{'descr': '%c%c%u', 'fortran_order': False, 'shape': (",
			 dtype_bytes(dtype) == 1 ? '|' : '<', letter, dtype_bytes(dtype));
	for (uint32_t axis = 0; axis < ndim; axis++) {
		size_t bytes = snprintf(ret_text + used, NPY_WRITTEN_HEADER_BYTES - used,
					"%s%" PRIu64, axis ? ", " : "", shape[axis]);
		used += bytes;
		if (axis == 0)
			spare = FIRST_LENGTH_ROOM - bytes;
	}
	used += snprintf(ret_text + used, NPY_WRITTEN_HEADER_BYTES - used, "%s), }",
			 ndim == 1 ? "," : "");

	size_t total = round_up(used + spare + sizeof "\n", ITEMS_ALIGNMENT);
	memset(ret_text + used, ' ', total - used);
	ret_text[total - 1] = '\n';

	uint16_t dict_bytes = total - preamble_bytes;
	memcpy(ret_text, magic, magic_bytes);
	memcpy(ret_text + magic_bytes, &dict_bytes, sizeof dict_bytes);
	return total;
}
