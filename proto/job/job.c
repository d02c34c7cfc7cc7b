/* The operations, the operands that each takes, and where an operand lies. */
#include "proto/job/job.h"

#include <inttypes.h>

#include "proto/wire/job.h"

_Static_assert(ROLE_OUT - ROLE_THEN_BY == MAX_MORE_KEYS, "each further key has a role");

static const char *const op_names[OP_COUNT] = {"zeros",
					       "copy",
					       "scan",
					       "sort",
					       "argsort",
					       "gather",
					       "fft",
					       "ifft",
					       "rfft",
					       "irfft",
					       "searchsorted",
					       "interval_gather",
					       "interval_expand",
					       "interval_scatter",
					       "interval_move",
					       "spectrum"};

const char *op_name(enum op op)
{
	return op_names[op];
}

enum op op_from_method(const msgpack_object *method)
{
	return method ? wire_position(method, op_names, OP_COUNT) : OP_COUNT;
}

static const char *const role_names[ROLE_COUNT] = {
	"in",      "indices", "segments", "by",      "initial", "values",
	"from",    "to",      "base",     "then_by", "then_by", "then_by",
	"then_by", "then_by", "then_by",  "then_by", "out",     "values_out"};

const char *role_name(enum role role)
{
	return role_names[role];
}

enum role role_from_key(const msgpack_object *key)
{
	return wire_position(key, role_names, ROLE_COUNT);
}

#define HAS(role) ROLES_OF(ROLE_##role)
#define IN_OUT (HAS(IN) | HAS(OUT))
#define INTERVAL (IN_OUT | HAS(SEGMENTS))

const struct op_roles op_roles[OP_COUNT] = {
	[OP_ZEROS] = {HAS(OUT), 0},
	[OP_COPY] = {IN_OUT, 0},
	[OP_SCAN] = {IN_OUT, HAS(SEGMENTS) | HAS(BY) | HAS(INITIAL)},
	[OP_SORT] = {IN_OUT, HAS(SEGMENTS) | ROLES_THEN_BY | HAS(VALUES) | HAS(VALUES_OUT)},
	[OP_ARGSORT] = {IN_OUT, HAS(SEGMENTS) | ROLES_THEN_BY},
	[OP_GATHER] = {IN_OUT | HAS(INDICES), 0},
	[OP_FFT] = {IN_OUT, 0},
	[OP_IFFT] = {IN_OUT, 0},
	[OP_RFFT] = {IN_OUT, 0},
	[OP_IRFFT] = {IN_OUT, 0},
	[OP_SEARCHSORTED] = {IN_OUT | HAS(VALUES), 0},
	[OP_INTERVAL_GATHER] = {INTERVAL | HAS(FROM), 0},
	[OP_INTERVAL_EXPAND] = {INTERVAL, 0},
	[OP_INTERVAL_SCATTER] = {INTERVAL | HAS(TO), HAS(BASE)},
	[OP_INTERVAL_MOVE] = {INTERVAL | HAS(FROM) | HAS(TO), HAS(BASE)},
	[OP_SPECTRUM] = {IN_OUT, 0},
};

void job_reset(struct job_spec *spec, enum op op)
{
	static const struct job_spec empty;
	for (enum role role = 0; roles_seek(roles_of_op(spec->op), &role); role++)
		operand_copy(&spec->operands[role], &empty.operands[0]);
	memcpy(spec, &empty, offsetof(struct job_spec, operands));
	spec->op = op;
}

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
