/* Checking an operand's strides, and that it lies within its buffer or array. */
#include "proto/job/operand.h"

#include <inttypes.h>

struct strided_copy operand_strided_copy(const struct operand *in, const struct operand *out)
{
	bool reads_strided = in && in->is_strided;
	const struct layout *layout = reads_strided ? &in->layout : &out->layout;
	return (struct strided_copy){layout->shape, reads_strided ? in->strides : NULL,
				     out && out->is_strided ? out->strides : NULL, layout->ndim,
				     dtype_bytes(layout->dtype)};
}

int operand_set_strides(struct operand *operand, const int64_t *strides, bool is_output,
			struct error *err)
{
	const struct layout *layout = &operand->layout;
	int64_t item_bytes = dtype_bytes(layout->dtype);
	operand->is_strided = layout->count > 0;
	operand->bytes_before = 0;
	operand->extent_bytes = item_bytes;
	for (uint32_t axis = 0; axis < layout->ndim && operand->is_strided; axis++) {
		/* As in NumPy, the stride of an axis with one item may be anything. */
		int64_t stride = operand->strides[axis] =
			layout->shape[axis] > 1 ? strides[axis] : 0;
		if (stride % item_bytes)
			return error_set(err, ERROR_INVALID,
					 "the stride %" PRId64 " is not a multiple of %" PRId64
					 ", the item size of %s; strides are in bytes",
					 stride, item_bytes, dtype_name(layout->dtype));
		uint64_t reach;
		if (__builtin_mul_overflow(stride < 0 ? -(uint64_t)stride : (uint64_t)stride,
					   layout->shape[axis] - 1, &reach) ||
		    reach > MAX_OPERAND_BYTES - operand->extent_bytes)
			return error_set(err, ERROR_INVALID,
					 "the strides reach over %" PRIu64 " bytes",
					 MAX_OPERAND_BYTES);
		operand->extent_bytes += reach;
		operand->bytes_before += stride < 0 ? reach : 0;
	}
	if (!is_output || !operand->is_strided)
		return 0;
	struct strided_copy copy = operand_strided_copy(NULL, operand);
	struct walk walk;
	walk_init(&walk, &copy);
	if (!walk_writes_apart(walk))
		return error_set(
			err, ERROR_INVALID,
			"with these strides two items of an output might meet; each stride "
			"must pass all that the smaller ones reach");
	return 0;
}

HOT_INLINE int alignment_check(const struct operand *operand, enum role role, enum dtype dtype,
			       struct error *err)
{
	if (operand->offset & (dtype_bytes(dtype) - 1))
		return error_set(
			err, ERROR_INVALID,
			"%s: offset %" PRIu64 " is not a multiple of %u, the item size of %s",
			role_name(role), operand->offset, dtype_bytes(dtype), dtype_name(dtype));
	return 0;
}

int operand_place_in_array(struct operand *operand, enum role role, const struct layout *array,
			   struct error *err)
{
	if (operand->layout.dtype && operand->layout.dtype != array->dtype)
		return error_set(err, ERROR_INVALID, "%s is given as %s, but its array holds %s",
				 role_name(role), dtype_name(operand->layout.dtype),
				 dtype_name(array->dtype));
	if (alignment_check(operand, role, array->dtype, err) < 0)
		return -EINVAL;
	if (!operand->has_shape) {
		if (operand->offset)
			return error_set(err, ERROR_INVALID,
					 "%s: an offset into an array needs a dtype and a shape",
					 role_name(role));
		layout_copy(&operand->layout, array);
		operand->has_shape = true;
		return 0;
	}
	return operand_check_bounds(operand, role, array->bytes, err);
}

int operand_check_bounds(const struct operand *operand, enum role role, uint64_t bytes,
			 struct error *err)
{
	const char *place = operand->place == PLACE_BUFFER ? "buffer" : "array";
	uint64_t before = operand_bytes_before(operand),
		 after = operand_extent_bytes(operand) - before;
	if (before > operand->offset)
		return error_set(err, ERROR_INVALID,
				 "%s: its strides reach %" PRIu64 " bytes back from offset %" PRIu64
				 ", before the start of its %s",
				 role_name(role), before, operand->offset, place);
	if (operand->offset > bytes || after > bytes - operand->offset)
		return error_set(err, ERROR_INVALID,
				 "%s: %" PRIu64 " bytes at offset %" PRIu64
				 " pass the end of its %s, which has %" PRIu64,
				 role_name(role), after, operand->offset, place, bytes);
	return operand->is_strided ? alignment_check(operand, role, operand->layout.dtype, err) : 0;
}
