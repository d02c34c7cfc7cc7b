/* Expressions: short lists of typed instructions, each of which uses the values of earlier ones.
 *
 * They have no loops and no addresses, so a valid one ends, and reads only its inputs' own items.
 * Nothing is promoted here: clients put in the casts that NumPy's rules call for. */
#pragma once

#include "proto/job/dtype.h"

/* The dtypes that a function's arguments may have. All of them have the same one. */
enum argument_kinds {
	ON_BOOL = 1 << 0,
	ON_INTEGERS = 1 << 1,
	ON_FLOATS = 1 << 2,
	ON_COMPLEX = 1 << 3,
	ON_BITS = ON_BOOL | ON_INTEGERS,
	ON_REALS = ON_INTEGERS | ON_FLOATS,
	ON_INEXACT = ON_FLOATS | ON_COMPLEX,
	ON_NUMBERS = ON_REALS | ON_COMPLEX,
	ON_ANY = ON_NUMBERS | ON_BOOL
};

enum function_result {
	GIVES_SAME,
	GIVES_BOOL,
	GIVES_REAL, /* the dtype of a complex number's parts */
	GIVES_INT64,
	GIVES_STATED
};

/* The columns are the constant after FUNCTION_, the name on the wire, how many earlier values it
 * takes, their kinds, and its result. Those that the Array API has are named as there.
 *
 * `input` is an item of an input, `index` is the item's index along an axis, and `position` is its
 * number in C order. The first argument of `where` is a bool.
 *
 * The rows from `divide` to `pow`, and from `sqrt` on, count as costly when work is parted. */
// clang-format off
#define FUNCTIONS(FUNCTION) \
	FUNCTION(INPUT, input, 0, 0, GIVES_STATED) \
	FUNCTION(CONSTANT, constant, 0, 0, GIVES_STATED) \
	FUNCTION(INDEX, index, 0, 0, GIVES_INT64) \
	FUNCTION(POSITION, position, 0, 0, GIVES_INT64) \
	FUNCTION(CAST, cast, 1, ON_ANY, GIVES_STATED) \
	FUNCTION(WHERE, where, 3, ON_ANY, GIVES_SAME) \
	FUNCTION(ADD, add, 2, ON_NUMBERS, GIVES_SAME) \
	FUNCTION(SUBTRACT, subtract, 2, ON_NUMBERS, GIVES_SAME) \
	FUNCTION(MULTIPLY, multiply, 2, ON_NUMBERS, GIVES_SAME) \
	FUNCTION(DIVIDE, divide, 2, ON_INEXACT, GIVES_SAME) \
	FUNCTION(FLOOR_DIVIDE, floor_divide, 2, ON_REALS, GIVES_SAME) \
	FUNCTION(REMAINDER, remainder, 2, ON_REALS, GIVES_SAME) \
	FUNCTION(FMOD, fmod, 2, ON_REALS, GIVES_SAME) \
	FUNCTION(POW, pow, 2, ON_NUMBERS, GIVES_SAME) \
	FUNCTION(NEGATIVE, negative, 1, ON_NUMBERS, GIVES_SAME) \
	FUNCTION(ABS, abs, 1, ON_NUMBERS, GIVES_REAL) \
	FUNCTION(SIGN, sign, 1, ON_NUMBERS, GIVES_SAME) \
	FUNCTION(MINIMUM, minimum, 2, ON_ANY, GIVES_SAME) \
	FUNCTION(MAXIMUM, maximum, 2, ON_ANY, GIVES_SAME) \
	FUNCTION(EQUAL, equal, 2, ON_ANY, GIVES_BOOL) \
	FUNCTION(NOT_EQUAL, not_equal, 2, ON_ANY, GIVES_BOOL) \
	FUNCTION(LESS, less, 2, ON_ANY, GIVES_BOOL) \
	FUNCTION(LESS_EQUAL, less_equal, 2, ON_ANY, GIVES_BOOL) \
	FUNCTION(BITWISE_AND, bitwise_and, 2, ON_BITS, GIVES_SAME) \
	FUNCTION(BITWISE_OR, bitwise_or, 2, ON_BITS, GIVES_SAME) \
	FUNCTION(BITWISE_XOR, bitwise_xor, 2, ON_BITS, GIVES_SAME) \
	FUNCTION(BITWISE_INVERT, bitwise_invert, 1, ON_BITS, GIVES_SAME) \
	FUNCTION(BITWISE_LEFT_SHIFT, bitwise_left_shift, 2, ON_INTEGERS, GIVES_SAME) \
	FUNCTION(BITWISE_RIGHT_SHIFT, bitwise_right_shift, 2, ON_INTEGERS, GIVES_SAME) \
	FUNCTION(ISNAN, isnan, 1, ON_INEXACT, GIVES_BOOL) \
	FUNCTION(ISINF, isinf, 1, ON_INEXACT, GIVES_BOOL) \
	FUNCTION(ISFINITE, isfinite, 1, ON_INEXACT, GIVES_BOOL) \
	FUNCTION(SIGNBIT, signbit, 1, ON_FLOATS, GIVES_BOOL) \
	FUNCTION(COPYSIGN, copysign, 2, ON_FLOATS, GIVES_SAME) \
	FUNCTION(NEXTAFTER, nextafter, 2, ON_FLOATS, GIVES_SAME) \
	FUNCTION(CEIL, ceil, 1, ON_FLOATS, GIVES_SAME) \
	FUNCTION(FLOOR, floor, 1, ON_FLOATS, GIVES_SAME) \
	FUNCTION(TRUNC, trunc, 1, ON_FLOATS, GIVES_SAME) \
	FUNCTION(ROUND, round, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(REAL, real, 1, ON_COMPLEX, GIVES_REAL) \
	FUNCTION(IMAG, imag, 1, ON_COMPLEX, GIVES_REAL) \
	FUNCTION(CONJ, conj, 1, ON_COMPLEX, GIVES_SAME) \
	FUNCTION(SQRT, sqrt, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(HYPOT, hypot, 2, ON_FLOATS, GIVES_SAME) \
	FUNCTION(EXP, exp, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(EXPM1, expm1, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(LOG, log, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(LOG1P, log1p, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(LOG2, log2, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(LOG10, log10, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(LOGADDEXP, logaddexp, 2, ON_FLOATS, GIVES_SAME) \
	FUNCTION(SIN, sin, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(COS, cos, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(TAN, tan, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(ASIN, asin, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(ACOS, acos, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(ATAN, atan, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(ATAN2, atan2, 2, ON_FLOATS, GIVES_SAME) \
	FUNCTION(SINH, sinh, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(COSH, cosh, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(TANH, tanh, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(ASINH, asinh, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(ACOSH, acosh, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(ATANH, atanh, 1, ON_INEXACT, GIVES_SAME) \
	FUNCTION(ERF, erf, 1, ON_FLOATS, GIVES_SAME) \
	FUNCTION(ERFC, erfc, 1, ON_FLOATS, GIVES_SAME) \
	FUNCTION(EXPIT, expit, 1, ON_FLOATS, GIVES_SAME) \
	FUNCTION(GAMMALN, gammaln, 1, ON_FLOATS, GIVES_SAME)
// clang-format on

#define FUNCTION_ID(id, ...) FUNCTION_##id,
enum function {
	FUNCTIONS(FUNCTION_ID) FUNCTION_COUNT
};
#undef FUNCTION_ID

struct signature {
	const char *name;
	unsigned argument_count, kinds;
	enum function_result result;
};
extern const struct signature signatures[FUNCTION_COUNT];

#define MAX_ARGUMENTS 3

/* One for each output, and a select's condition. */
#define MAX_RESULTS (MAX_OUTPUTS + 1)

/* An instruction of an expression. */
struct node {
	uint8_t function;                 /* enum function */
	uint8_t dtype;                    /* of its value */
	uint8_t arguments[MAX_ARGUMENTS]; /* the numbers of earlier instructions */
	int8_t source; /* the number of an input, or an index's axis, which may count from the end
			*/
	uint8_t slot;  /* only in a struct evaluation, which explains it */
	union {
		uint64_t integer; /* sign-extended, and within its dtype; 0 or 1 for a bool */
		double parts[2];  /* real and imaginary, yet to be rounded to the dtype */
	} constant;
};

struct expression {
	unsigned instruction_count, result_count;
	uint8_t results[MAX_RESULTS]; /* the numbers of instructions */
	const struct node *nodes;
};

static inline size_t expression_bytes(unsigned instruction_count)
{
	return sizeof(struct expression) + instruction_count * sizeof(struct node);
}

/* Returns one block for free(), or NULL. Its nodes are zeroed, and it has no results. */
struct expression *expression_new(unsigned instruction_count, struct node **ret_nodes);

bool function_takes(enum function function, enum dtype dtype);

/* For a function whose result is not GIVES_STATED. */
enum dtype function_gives(enum function function, enum dtype argument);

/* Checks all that does not depend on a job's operands, and names the instruction that is wrong. */
int expression_check(const struct expression *expression, struct error *err);
