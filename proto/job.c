/* What each operation accepts, and the dtype and shape of its result: NumPy's rules. */
#include "proto/job.h"

#include <inttypes.h>

const char *op_name(enum op op)
{
	static const char *const names[OP_COUNT] = {"zeros",  "copy", "scan", "sort", "argsort",
						    "gather", "fft",  "ifft", "rfft", "irfft"};
	return names[op];
}

static const struct {
	const char *name;
	unsigned ops;
} roles[ROLE_COUNT] = {
	[ROLE_IN] = {"in", OPS_ALL & ~OPS_OF(OP_ZEROS)},
	[ROLE_INDICES] = {"indices", OPS_OF(OP_GATHER)},
	[ROLE_OUT] = {"out", OPS_ALL},
};

const char *role_name(enum role role)
{
	return roles[role].name;
}

bool op_has_role(enum op op, enum role role)
{
	return roles[role].ops & OPS_OF(op);
}

static enum dtype sum_dtype(enum dtype in)
{
	if (in == DTYPE_BOOL || dtype_is_signed(in))
		return DTYPE_INT64;
	return dtype_is_integer(in) ? DTYPE_UINT64 : in;
}

static int derive_scan(const struct job_spec *spec, struct layout *result, struct error *err)
{
	enum dtype in = result->dtype, asked = spec->operands[ROLE_OUT].layout.dtype;
	if (asked && asked != in && asked != sum_dtype(in))
		return error_set(err, ERROR_INVALID,
				 "a scan of %s can give %s or the input's dtype, not %s",
				 dtype_name(in), dtype_name(sum_dtype(in)), dtype_name(asked));
	result->dtype = asked ? asked : sum_dtype(in);
	result->ndim = 1;
	result->shape[0] = result->count;
	return 0;
}

static int needs_an_axis(const struct job_spec *spec, struct error *err)
{
	return error_set(err, ERROR_INVALID,
			 "%s runs along the last axis, and the shape () has none",
			 op_name(spec->op));
}

static int derive_sort(const struct job_spec *spec, struct layout *result, struct error *err)
{
	if (dtype_is_complex(result->dtype))
		return error_set(err, ERROR_INVALID,
				 "%s cannot order %s: complex keys have no order",
				 op_name(spec->op), dtype_name(result->dtype));
	if (spec->op == OP_SORT)
		return result->ndim ? 0 : needs_an_axis(spec, err);

	result->dtype = DTYPE_INT64;
	/* Unlike its sort, NumPy's argsort takes a scalar as one item. */
	if (result->ndim == 0) {
		result->ndim = 1;
		result->shape[0] = 1;
	}
	return 0;
}

static int derive_gather(const struct job_spec *spec, struct layout *result, struct error *err)
{
	const struct layout *in = &spec->operands[ROLE_IN].layout;
	const struct layout *indices = &spec->operands[ROLE_INDICES].layout;
	if (!dtype_is_integer(indices->dtype))
		return error_set(err, ERROR_INVALID, "indices must be integers, not %s",
				 dtype_name(indices->dtype));
	if (in->count == 0 && indices->count > 0)
		return error_set(err, ERROR_INDEX_OUT_OF_RANGE,
				 "the index at position 0 is out of range: the input is empty");
	*result = *indices;
	result->dtype = in->dtype;
	return 0;
}

uint64_t job_fft_length(const struct job_spec *spec)
{
	if (spec->options.size.count)
		return spec->options.size.items[0];
	const struct layout *in = &spec->operands[ROLE_IN].layout;
	uint64_t last = in->shape[in->ndim - 1];
	return spec->op == OP_IRFFT && last ? 2 * (last - 1) : last;
}

static int derive_fft(const struct job_spec *spec, struct layout *result, struct error *err)
{
	if (result->ndim == 0)
		return needs_an_axis(spec, err);
	if (spec->op == OP_RFFT && dtype_is_complex(result->dtype))
		return error_set(err, ERROR_INVALID, "rfft needs real input, not %s; use fft",
				 dtype_name(result->dtype));
	if (spec->options.size.count > 1)
		return error_set(err, ERROR_INVALID, "size has %u lengths for one axis",
				 spec->options.size.count);
	uint64_t length = job_fft_length(spec);
	if (length == 0)
		return error_set(err, ERROR_INVALID,
				 "%s of %s would have length 0; give a size of 1 or more",
				 op_name(spec->op), layout_describe(result).text);

	bool single = dtype_is_single(result->dtype);
	if (spec->op == OP_IRFFT)
		result->dtype = single ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
	else
		result->dtype = single ? DTYPE_COMPLEX64 : DTYPE_COMPLEX128;
	result->shape[result->ndim - 1] = spec->op == OP_RFFT ? length / 2 + 1 : length;
	return 0;
}

/* `result` starts as the input's layout. */
static int derive(const struct job_spec *spec, struct layout *result, struct error *err)
{
	switch (spec->op) {
	case OP_ZEROS:
		*result = spec->operands[ROLE_OUT].layout;
		return 0;
	case OP_COPY:
		return 0;
	case OP_SCAN:
		return derive_scan(spec, result, err);
	case OP_SORT:
	case OP_ARGSORT:
		return derive_sort(spec, result, err);
	case OP_GATHER:
		return derive_gather(spec, result, err);
	default:
		return derive_fft(spec, result, err);
	}
}

int job_derive_result(const struct job_spec *spec, struct layout *ret_result, struct error *err)
{
	*ret_result = spec->operands[ROLE_IN].layout;
	int status = derive(spec, ret_result, err);
	return status < 0 ? status : layout_measure(ret_result, "the result", err);
}

int job_fit_output(struct job_spec *spec, struct error *err)
{
	struct layout result;
	int status = job_derive_result(spec, &result, err);
	if (status < 0)
		return status;

	struct operand *out = &spec->operands[ROLE_OUT];
	if (out->layout.dtype && out->layout.dtype != result.dtype)
		return error_set(err, ERROR_INVALID, "out is %s, but the result of %s is %s",
				 dtype_name(out->layout.dtype), op_name(spec->op),
				 layout_describe(&result).text);
	if (out->has_shape && out->layout.count != result.count)
		return error_set(err, ERROR_INVALID,
				 "out has %" PRIu64 " items, but the result of %s has %" PRIu64
				 ": %s",
				 out->layout.count, op_name(spec->op), result.count,
				 layout_describe(&result).text);
	if (!out->has_shape)
		out->layout = result;
	out->has_shape = true;
	return 0;
}

int operand_place_in_array(struct operand *operand, enum role role, const struct layout *array,
			   struct error *err)
{
	if (operand->layout.dtype && operand->layout.dtype != array->dtype)
		return error_set(err, ERROR_INVALID, "%s is given as %s, but its array holds %s",
				 role_name(role), dtype_name(operand->layout.dtype),
				 dtype_name(array->dtype));
	if (operand->offset % dtype_bytes(array->dtype))
		return error_set(err, ERROR_INVALID,
				 "%s: offset %" PRIu64 " is not a multiple of %u, the size of a %s",
				 role_name(role), operand->offset, dtype_bytes(array->dtype),
				 dtype_name(array->dtype));
	if (!operand->has_shape) {
		if (operand->offset)
			return error_set(err, ERROR_INVALID,
					 "%s: an offset into an array needs a dtype and a shape",
					 role_name(role));
		operand->layout = *array;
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
