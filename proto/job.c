/* The operations, the operands that each takes, and where an operand lies. */
#include "proto/job.h"

#include <inttypes.h>

_Static_assert(ROLE_OUT - ROLE_THEN_BY == MAX_MORE_KEYS, "each further key has a role");

const char *op_name(enum op op)
{
	static const char *const names[OP_COUNT] = {"zeros",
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
	return names[op];
}

struct role_rule {
	const char *name;
	unsigned needed_by, optional_for;
};

static const struct role_rule *rule_of(enum role role)
{
	static const struct role_rule rules[ROLE_COUNT] = {
		[ROLE_IN] = {"in", OPS_ALL & ~OPS_OF(OP_ZEROS), 0},
		[ROLE_INDICES] = {"indices", OPS_OF(OP_GATHER), 0},
		[ROLE_SEGMENTS] = {"segments", OPS_INTERVALS, OPS_OF(OP_SCAN) | OPS_SORTS},
		[ROLE_BY] = {"by", 0, OPS_OF(OP_SCAN)},
		[ROLE_INITIAL] = {"initial", 0, OPS_OF(OP_SCAN)},
		[ROLE_VALUES] = {"values", OPS_OF(OP_SEARCHSORTED), OPS_OF(OP_SORT)},
		[ROLE_FROM] = {"from", OPS_OF(OP_INTERVAL_GATHER) | OPS_OF(OP_INTERVAL_MOVE), 0},
		[ROLE_TO] = {"to", OPS_PLACING, 0},
		[ROLE_BASE] = {"base", 0, OPS_PLACING},
		[ROLE_THEN_BY] = {"then_by", 0, OPS_SORTS},
		[ROLE_OUT] = {"out", OPS_ALL, 0},
		[ROLE_VALUES_OUT] = {"values_out", 0, OPS_OF(OP_SORT)},
	};
	return &rules[role > ROLE_THEN_BY && role < ROLE_OUT ? ROLE_THEN_BY : role];
}

const char *role_name(enum role role)
{
	return rule_of(role)->name;
}

bool op_needs_role(enum op op, enum role role)
{
	return rule_of(role)->needed_by & OPS_OF(op);
}

bool op_has_role(enum op op, enum role role)
{
	return op_needs_role(op, role) || (rule_of(role)->optional_for & OPS_OF(op));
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
