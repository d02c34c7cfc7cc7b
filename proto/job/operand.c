/* Checking that an operand lies within its buffer or array. */
#include "proto/job/operand.h"

#include <inttypes.h>

int operand_place_in_array(struct operand *operand, enum role role, const struct layout *array,
			   struct error *err)
{
	if (operand->layout.dtype && operand->layout.dtype != array->dtype)
		return error_set(err, ERROR_INVALID, "%s is given as %s, but its array holds %s",
				 role_name(role), dtype_name(operand->layout.dtype),
				 dtype_name(array->dtype));
	if (operand->offset & (dtype_bytes(array->dtype) - 1))
		return error_set(err, ERROR_INVALID,
				 "%s: offset %" PRIu64 " is not a multiple of %u, the size of a %s",
				 role_name(role), operand->offset, dtype_bytes(array->dtype),
				 dtype_name(array->dtype));
	if (!operand->has_shape) {
		if (operand->offset)
			return error_set(err, ERROR_INVALID,
					 "%s: an offset into an array needs a dtype and a shape",
					 role_name(role));
		layout_copy(&operand->layout, array);
		operand->has_shape = true;
	}
	return operand_check_bounds(operand, role, array->bytes, err);
}

int operand_check_bounds(const struct operand *operand, enum role role, uint64_t bytes,
			 struct error *err)
{
	if (operand->offset <= bytes && operand->layout.bytes <= bytes - operand->offset)
		return 0;
	return error_set(err, ERROR_INVALID,
			 "%s: %" PRIu64 " bytes at offset %" PRIu64
			 " pass the end of its %s, which has %" PRIu64,
			 role_name(role), operand->layout.bytes, operand->offset,
			 operand->place == PLACE_BUFFER ? "buffer" : "array", bytes);
}
