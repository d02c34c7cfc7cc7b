/* Names of item types, and the arithmetic of shapes. */
#include "proto/job/dtype.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const char *const dtype_names[] = {DTYPE_NAMES};

int layout_measure(struct layout *layout, const char *what, struct error *err)
{
	/* Empty axes are left out of the bound, so that any subset of the lengths multiplies
	 * safely. */
	uint64_t bytes = dtype_bytes(layout->dtype), count = 1;
	for (uint32_t axis = 0; axis < layout->ndim; axis++) {
		count *= layout->shape[axis];
		if (layout->shape[axis] &&
		    (__builtin_mul_overflow(bytes, layout->shape[axis], &bytes) ||
		     bytes > MAX_OPERAND_BYTES))
			return error_set(err, ERROR_TOO_LARGE,
					 "%s: %s is over the limit of %" PRIu64 " bytes", what,
					 layout_describe(layout).text, MAX_OPERAND_BYTES);
	}
	layout->bytes = count ? bytes : 0;
	layout->count = count;
	return 0;
}

struct layout_text layout_describe(const struct layout *layout)
{
	static const size_t room_for_one_more = sizeof ", 18446744073709551615, ...)";
	struct layout_text out;
	size_t used = snprintf(out.text, sizeof out.text, "%s (", dtype_name(layout->dtype));
	uint32_t axis = 0;
	for (; axis < layout->ndim && used + room_for_one_more <= sizeof out.text; axis++)
		used += snprintf(out.text + used, sizeof out.text - used, "%s%" PRIu64,
				 axis ? ", " : "", layout->shape[axis]);
	const char *end = axis < layout->ndim ? ", ...)" : axis == 1 ? ",)" : ")";
	snprintf(out.text + used, sizeof out.text - used, "%s", end);
	return out;
}

bool layout_same_shape(const struct layout *a, const struct layout *b)
{
	return a->ndim == b->ndim && memcmp(a->shape, b->shape, a->ndim * sizeof a->shape[0]) == 0;
}
