/* The table of functions, and the lowering of each. */
#include "proto/text/builtins.h"

#include <math.h>
#include <string.h>

#include "proto/base/nearest.h"

struct builtin_call {
	struct graph *graph;
	const struct builtin *builtin;
	struct value arguments[MAX_ARGUMENTS];
};

static enum dtype common_of(const struct builtin_call *call)
{
	return common_dtype(call->graph, call->arguments, call->builtin->least_arguments);
}

static enum dtype inexact_of(const struct builtin_call *call)
{
	return inexact_dtype(call->graph, call->arguments, call->builtin->least_arguments);
}

/* NumPy takes bools as int8 where it has no rule for them. */
static enum dtype numeric_of(const struct builtin_call *call)
{
	return common_of(call) == DTYPE_BOOL ? DTYPE_INT8 : common_of(call);
}

static unsigned argument_as(const struct builtin_call *call, unsigned number, enum dtype dtype)
{
	return value_convert(call->graph, &call->arguments[number], dtype);
}

static unsigned whole_constant(const struct builtin_call *call, int number, enum dtype dtype)
{
	return graph_constant(call->graph, scalar_of_integer(SCALAR_INT, number), dtype);
}

static unsigned dtype_refuse(const struct builtin_call *call, enum dtype dtype)
{
	bool comes_of_signs = dtype_is_float(dtype) &&
			      dtype_is_integer(value_dtype(call->graph, &call->arguments[0])) &&
			      dtype_is_integer(value_dtype(call->graph, &call->arguments[1]));
	const char *advice =
		dtype == DTYPE_BOOL ? "; use ^ or ~, or cast to a number"
		: comes_of_signs ? ", which uint64 and a signed dtype promote to; cast one of them"
		: signatures[call->builtin->function].kinds == ON_BITS
			? "; to join comparisons, put each in parentheses"
			: "";
	return GRAPH_REFUSE(call->graph, "%s does not take %s%s", call->builtin->name,
			    dtype_name(dtype), advice);
}

static unsigned apply_in(const struct builtin_call *call, enum function function, enum dtype dtype)
{
	if (!function_takes(function, dtype))
		return dtype_refuse(call, dtype);
	unsigned a = argument_as(call, 0, dtype);
	return signatures[function].argument_count == 1
		       ? graph_unary(call->graph, function, a)
		       : graph_binary(call->graph, function, a, argument_as(call, 1, dtype));
}

static unsigned in_common(const struct builtin_call *call)
{
	return apply_in(call, call->builtin->function, common_of(call));
}

static unsigned in_numbers(const struct builtin_call *call)
{
	return apply_in(call, call->builtin->function, numeric_of(call));
}

static unsigned in_floats(const struct builtin_call *call)
{
	return apply_in(call, call->builtin->function, inexact_of(call));
}

static unsigned in_bools(const struct builtin_call *call)
{
	return apply_in(call, call->builtin->function, DTYPE_BOOL);
}

static unsigned in_doubles(const struct builtin_call *call)
{
	return apply_in(call, call->builtin->function,
			dtypes_promote(common_of(call), DTYPE_FLOAT64));
}

/* For division, and SciPy's functions. */
static unsigned integers_in_doubles(const struct builtin_call *call)
{
	return dtype_is_inexact(common_of(call)) ? in_common(call) : in_doubles(call);
}

/* The wire lacks some functions for the integers or bools that they would leave unchanged. */
static unsigned or_unchanged(const struct builtin_call *call)
{
	enum dtype dtype = common_of(call);
	return function_takes(call->builtin->function, dtype) || dtype_is_complex(dtype)
		       ? in_common(call)
		       : argument_as(call, 0, dtype);
}

/* It lacks others where their answer is always the same. */
static unsigned or_constant(const struct builtin_call *call)
{
	enum function function = call->builtin->function;
	enum dtype dtype = common_of(call);
	return function_takes(function, dtype) ? in_common(call)
					       : whole_constant(call, function == FUNCTION_ISFINITE,
								function_gives(function, dtype));
}

static unsigned lower_add(const struct builtin_call *call)
{
	return common_of(call) == DTYPE_BOOL ? apply_in(call, FUNCTION_BITWISE_OR, DTYPE_BOOL)
					     : in_common(call);
}

static unsigned lower_multiply(const struct builtin_call *call)
{
	return common_of(call) == DTYPE_BOOL ? apply_in(call, FUNCTION_BITWISE_AND, DTYPE_BOOL)
					     : in_common(call);
}

static unsigned lower_positive(const struct builtin_call *call)
{
	enum dtype dtype = common_of(call);
	return dtype == DTYPE_BOOL ? dtype_refuse(call, dtype) : argument_as(call, 0, dtype);
}

static unsigned lower_conj(const struct builtin_call *call)
{
	enum dtype dtype = numeric_of(call);
	return dtype_is_complex(dtype) ? in_common(call) : argument_as(call, 0, dtype);
}

static unsigned lower_fabs(const struct builtin_call *call)
{
	enum dtype dtype = common_of(call);
	return dtype_is_complex(dtype) ? dtype_refuse(call, dtype) : in_floats(call);
}

static unsigned lower_square(const struct builtin_call *call)
{
	unsigned x = argument_as(call, 0, numeric_of(call));
	return graph_binary(call->graph, FUNCTION_MULTIPLY, x, x);
}

/* As in NumPy, that of an integer is an integer: 0, unless it is 1 or -1. */
static unsigned lower_reciprocal(const struct builtin_call *call)
{
	enum dtype dtype = numeric_of(call);
	unsigned x = argument_as(call, 0, dtype);
	if (dtype_is_signed(dtype))
		return graph_binary(call->graph, FUNCTION_POW, x, whole_constant(call, -1, dtype));
	return graph_binary(call->graph,
			    dtype_is_integer(dtype) ? FUNCTION_FLOOR_DIVIDE : FUNCTION_DIVIDE,
			    whole_constant(call, 1, dtype), x);
}

/* NumPy's own loops for float32 and float64 take these exponents apart. */
static unsigned lower_pow(const struct builtin_call *call)
{
	struct graph *graph = call->graph;
	enum dtype dtype = numeric_of(call);
	unsigned base = argument_as(call, 0, dtype), exponent = argument_as(call, 1, dtype);
	struct scalar constant;
	bool is_constant = graph_find_constant(graph, exponent, &constant);
	if (is_constant && constant.integer < 0)
		return GRAPH_REFUSE(graph,
				    "an integer cannot be raised to a negative integer power; "
				    "make one of them a float");
	if (is_constant && (dtype == DTYPE_FLOAT32 || dtype == DTYPE_FLOAT64)) {
		if (constant.parts[0] == 2)
			return graph_binary(graph, FUNCTION_MULTIPLY, base, base);
		if (constant.parts[0] == 1)
			return base;
		if (constant.parts[0] == 0.5)
			return graph_unary(graph, FUNCTION_SQRT, base);
		if (constant.parts[0] == -1)
			return graph_binary(graph, FUNCTION_DIVIDE, whole_constant(call, 1, dtype),
					    base);
	}
	return graph_binary(graph, FUNCTION_POW, base, exponent);
}

static unsigned lower_exp2(const struct builtin_call *call)
{
	enum dtype dtype = inexact_of(call);
	unsigned two = whole_constant(call, 2, dtype);
	return graph_binary(call->graph, FUNCTION_POW, two, argument_as(call, 0, dtype));
}

/* Compares a signed integer with a uint64, which no dtype holds both of. */
static unsigned compare_across_signs(const struct builtin_call *call, unsigned with_sign)
{
	struct graph *graph = call->graph;
	enum function function = call->builtin->function;
	unsigned x = call->arguments[with_sign].term,
		 zero = whole_constant(call, 0, graph_dtype(graph, x));
	bool if_negative =
		function == FUNCTION_NOT_EQUAL || (function != FUNCTION_EQUAL && with_sign == 0);
	unsigned otherwise = apply_in(call, function, DTYPE_UINT64);
	if (if_negative)
		return graph_binary(graph, FUNCTION_BITWISE_OR, otherwise,
				    graph_binary(graph, FUNCTION_LESS, x, zero));
	return graph_binary(graph, FUNCTION_BITWISE_AND, otherwise,
			    graph_binary(graph, FUNCTION_LESS_EQUAL, zero, x));
}

static unsigned lower_comparison(const struct builtin_call *call)
{
	const struct value *a = &call->arguments[0], *b = &call->arguments[1];
	enum dtype dtype = common_of(call), of_a = value_dtype(call->graph, a),
		   of_b = value_dtype(call->graph, b);
	if (dtype_is_float(dtype) && dtype_is_integer(of_a) && dtype_is_integer(of_b))
		return compare_across_signs(call, dtype_is_signed(of_b));
	if (!dtype_is_integer(dtype) ||
	    (scalar_fits(&a->scalar, dtype) && scalar_fits(&b->scalar, dtype)))
		return in_common(call);
	/* An int that is beyond the dtype compares with every item as it does with 0. */
	struct scalar x = scalar_of_integer(SCALAR_INT, a->scalar.integer),
		      y = scalar_of_integer(SCALAR_INT, b->scalar.integer), answer;
	struct error cannot_happen;
	scalar_operate(call->builtin->function, &x, &y, &answer, &cannot_happen);
	return graph_constant(call->graph, answer, DTYPE_BOOL);
}

static unsigned lower_where(const struct builtin_call *call)
{
	enum dtype dtype = common_dtype(call->graph, call->arguments + 1, 2);
	unsigned condition = argument_as(call, 0, DTYPE_BOOL), a = argument_as(call, 1, dtype);
	return graph_where(call->graph, condition, a, argument_as(call, 2, dtype));
}

/* fmin and fmax, which give NaN only if both are. */
static unsigned lower_ignoring_nan(const struct builtin_call *call)
{
	struct graph *graph = call->graph;
	enum dtype dtype = common_of(call);
	unsigned result = in_common(call);
	for (unsigned i = 0; i < 2 && dtype_is_inexact(dtype); i++) {
		unsigned is_nan = graph_unary(graph, FUNCTION_ISNAN, argument_as(call, i, dtype));
		result = graph_where(graph, is_nan, argument_as(call, 1 - i, dtype), result);
	}
	return result;
}

/* A bound counts for nothing if it is None, or an int beyond that end of an integer's range. */
static unsigned lower_clip(const struct builtin_call *call)
{
	struct graph *graph = call->graph;
	enum dtype own = value_dtype(graph, call->arguments);
	struct value values[MAX_ARGUMENTS] = {value_of_term(argument_as(call, 0, own))};
	enum function functions[MAX_ARGUMENTS];
	unsigned count = 1;
	for (unsigned i = 1; i < MAX_ARGUMENTS; i++) {
		const struct value *bound = &call->arguments[i];
		bool is_beyond = dtype_is_integer(own) && !scalar_fits(&bound->scalar, own) &&
				 (bound->scalar.integer < 0) == (i == 1);
		if (value_is_none(bound) || is_beyond)
			continue;
		functions[count] = i == 1 ? FUNCTION_MAXIMUM : FUNCTION_MINIMUM;
		values[count++] = *bound;
	}
	enum dtype dtype = common_dtype(graph, values, count);
	unsigned result = value_convert(graph, values, dtype);
	for (unsigned i = 1; i < count; i++)
		result = graph_binary(graph, functions[i], result,
				      value_convert(graph, &values[i], dtype));
	return result;
}

/* As NumPy, this scales by a power of ten, rounds to a whole number, and scales back. */
static unsigned lower_round(const struct builtin_call *call)
{
	const int most_decimals = 308;
	struct graph *graph = call->graph;
	const struct value *second = &call->arguments[1];
	wide_integer decimals = second->scalar.integer;
	if ((!value_is_none(second) && !value_is_int(second)) || decimals > most_decimals ||
	    decimals < -most_decimals)
		return GRAPH_REFUSE(graph,
				    "the decimals must be an integer constant from -%d to %d",
				    most_decimals, most_decimals);
	enum dtype dtype = common_of(call);
	if (dtype_is_integer(dtype) && decimals >= 0)
		return argument_as(call, 0, dtype);
	if (decimals == 0)
		return in_floats(call);
	if (dtype == DTYPE_BOOL || dtype_is_complex(dtype))
		return GRAPH_REFUSE(graph, "round takes no decimals for %s", dtype_name(dtype));

	double power = 1;
	for (int i = abs((int)decimals); i > 0; i--)
		power *= 10;
	enum dtype real = dtype;
	if (dtype_is_integer(dtype))
		real = DTYPE_FLOAT64;
	enum function there = decimals > 0 ? FUNCTION_MULTIPLY : FUNCTION_DIVIDE,
		      back = decimals > 0 ? FUNCTION_DIVIDE : FUNCTION_MULTIPLY;
	unsigned scale = graph_constant(graph, scalar_of_real(power), real);
	unsigned scaled = graph_binary(graph, there, argument_as(call, 0, real), scale);
	unsigned rounded = graph_unary(graph, FUNCTION_ROUND, scaled);
	return graph_cast(graph, graph_binary(graph, back, rounded, scale), dtype);
}

/* The factor is a quotient in the precision of the product, which is at least single. */
static unsigned angle_convert(const struct builtin_call *call, double numerator, double denominator)
{
	struct graph *graph = call->graph;
	enum dtype dtype = inexact_of(call), wide = float_dtype_of(dtype != DTYPE_FLOAT64);
	if (dtype_is_complex(dtype))
		return dtype_refuse(call, dtype);
	double factor = wide == DTYPE_FLOAT32 ? (float)numerator / (float)denominator
					      : numerator / denominator;
	unsigned x = argument_as(call, 0, wide),
		 by = graph_constant(graph, scalar_of_real(factor), wide);
	return graph_cast(graph, graph_binary(graph, FUNCTION_MULTIPLY, x, by), dtype);
}

static unsigned lower_radians(const struct builtin_call *call)
{
	return angle_convert(call, M_PI, 180);
}

static unsigned lower_degrees(const struct builtin_call *call)
{
	return angle_convert(call, 180, M_PI);
}

static unsigned lower_real(const struct builtin_call *call)
{
	enum dtype dtype = common_of(call);
	return dtype_is_complex(dtype) ? in_common(call) : argument_as(call, 0, dtype);
}

static unsigned lower_angle(const struct builtin_call *call)
{
	struct graph *graph = call->graph;
	enum dtype dtype = common_of(call) == DTYPE_BOOL ? DTYPE_FLOAT64 : inexact_of(call);
	unsigned z = argument_as(call, 0, dtype);
	if (!dtype_is_complex(dtype))
		return graph_binary(graph, FUNCTION_ATAN2, whole_constant(call, 0, dtype), z);
	unsigned imaginary = graph_unary(graph, FUNCTION_IMAG, z);
	return graph_binary(graph, FUNCTION_ATAN2, imaginary, graph_unary(graph, FUNCTION_REAL, z));
}

static unsigned lower_index(const struct builtin_call *call)
{
	wide_integer axis = call->arguments->scalar.integer;
	if (!value_is_int(call->arguments) || axis < -MAX_DIMS || axis >= MAX_DIMS)
		return GRAPH_REFUSE(call->graph,
				    "the axis must be an integer constant from %d to %d", -MAX_DIMS,
				    MAX_DIMS - 1);
	return graph_place(call->graph, FUNCTION_INDEX, (int)axis);
}

static unsigned lower_position(const struct builtin_call *call)
{
	return graph_place(call->graph, FUNCTION_POSITION, 0);
}

#define ROW(name, count, lower, function)                                                          \
	{                                                                                          \
		name, count, count, lower, FUNCTION_##function, 0                                  \
	}

/* In the order of strcmp. */
static const struct builtin builtins[] = {
	ROW("abs", 1, or_unchanged, ABS),
	ROW("absolute", 1, or_unchanged, ABS),
	ROW("acos", 1, in_floats, ACOS),
	ROW("acosh", 1, in_floats, ACOSH),
	ROW("add", 2, lower_add, ADD),
	ROW("angle", 1, lower_angle, ATAN2),
	ROW("arccos", 1, in_floats, ACOS),
	ROW("arccosh", 1, in_floats, ACOSH),
	ROW("arcsin", 1, in_floats, ASIN),
	ROW("arcsinh", 1, in_floats, ASINH),
	ROW("arctan", 1, in_floats, ATAN),
	ROW("arctan2", 2, in_floats, ATAN2),
	ROW("arctanh", 1, in_floats, ATANH),
	{"around", 1, 2, lower_round, FUNCTION_ROUND, 0},
	ROW("asin", 1, in_floats, ASIN),
	ROW("asinh", 1, in_floats, ASINH),
	ROW("atan", 1, in_floats, ATAN),
	ROW("atan2", 2, in_floats, ATAN2),
	ROW("atanh", 1, in_floats, ATANH),
	ROW("bitwise_and", 2, in_common, BITWISE_AND),
	ROW("bitwise_invert", 1, in_common, BITWISE_INVERT),
	ROW("bitwise_left_shift", 2, in_numbers, BITWISE_LEFT_SHIFT),
	ROW("bitwise_not", 1, in_common, BITWISE_INVERT),
	ROW("bitwise_or", 2, in_common, BITWISE_OR),
	ROW("bitwise_right_shift", 2, in_numbers, BITWISE_RIGHT_SHIFT),
	ROW("bitwise_xor", 2, in_common, BITWISE_XOR),
	ROW("ceil", 1, or_unchanged, CEIL),
	{"clip", 1, 3, lower_clip, FUNCTION_MAXIMUM, TAKES_NONE},
	ROW("conj", 1, lower_conj, CONJ),
	ROW("conjugate", 1, lower_conj, CONJ),
	ROW("copysign", 2, in_floats, COPYSIGN),
	ROW("cos", 1, in_floats, COS),
	ROW("cosh", 1, in_floats, COSH),
	ROW("deg2rad", 1, lower_radians, MULTIPLY),
	ROW("degrees", 1, lower_degrees, MULTIPLY),
	ROW("divide", 2, integers_in_doubles, DIVIDE),
	ROW("equal", 2, lower_comparison, EQUAL),
	ROW("erf", 1, integers_in_doubles, ERF),
	ROW("erfc", 1, integers_in_doubles, ERFC),
	ROW("exp", 1, in_floats, EXP),
	ROW("exp2", 1, lower_exp2, POW),
	ROW("expit", 1, integers_in_doubles, EXPIT),
	ROW("expm1", 1, in_floats, EXPM1),
	ROW("fabs", 1, lower_fabs, ABS),
	ROW("fix", 1, or_unchanged, TRUNC),
	ROW("float_power", 2, in_doubles, POW),
	ROW("floor", 1, or_unchanged, FLOOR),
	ROW("floor_divide", 2, in_numbers, FLOOR_DIVIDE),
	ROW("fmax", 2, lower_ignoring_nan, MAXIMUM),
	ROW("fmin", 2, lower_ignoring_nan, MINIMUM),
	ROW("fmod", 2, in_numbers, FMOD),
	ROW("gammaln", 1, integers_in_doubles, GAMMALN),
	{"greater", 2, 2, lower_comparison, FUNCTION_LESS, SWAPS},
	{"greater_equal", 2, 2, lower_comparison, FUNCTION_LESS_EQUAL, SWAPS},
	ROW("hypot", 2, in_floats, HYPOT),
	ROW("imag", 1, or_constant, IMAG),
	ROW("index", 1, lower_index, INDEX),
	ROW("invert", 1, in_common, BITWISE_INVERT),
	ROW("isfinite", 1, or_constant, ISFINITE),
	ROW("isinf", 1, or_constant, ISINF),
	ROW("isnan", 1, or_constant, ISNAN),
	ROW("left_shift", 2, in_numbers, BITWISE_LEFT_SHIFT),
	ROW("less", 2, lower_comparison, LESS),
	ROW("less_equal", 2, lower_comparison, LESS_EQUAL),
	ROW("log", 1, in_floats, LOG),
	ROW("log10", 1, in_floats, LOG10),
	ROW("log1p", 1, in_floats, LOG1P),
	ROW("log2", 1, in_floats, LOG2),
	ROW("logaddexp", 2, in_floats, LOGADDEXP),
	ROW("logical_and", 2, in_bools, BITWISE_AND),
	ROW("logical_not", 1, in_bools, BITWISE_INVERT),
	ROW("logical_or", 2, in_bools, BITWISE_OR),
	ROW("logical_xor", 2, in_bools, BITWISE_XOR),
	ROW("maximum", 2, in_common, MAXIMUM),
	ROW("minimum", 2, in_common, MINIMUM),
	ROW("mod", 2, in_numbers, REMAINDER),
	ROW("multiply", 2, lower_multiply, MULTIPLY),
	ROW("negative", 1, in_common, NEGATIVE),
	ROW("nextafter", 2, in_floats, NEXTAFTER),
	ROW("not_equal", 2, lower_comparison, NOT_EQUAL),
	ROW("position", 0, lower_position, POSITION),
	ROW("positive", 1, lower_positive, CAST),
	ROW("pow", 2, lower_pow, POW),
	ROW("power", 2, lower_pow, POW),
	ROW("rad2deg", 1, lower_degrees, MULTIPLY),
	ROW("radians", 1, lower_radians, MULTIPLY),
	ROW("real", 1, lower_real, REAL),
	ROW("reciprocal", 1, lower_reciprocal, DIVIDE),
	ROW("remainder", 2, in_numbers, REMAINDER),
	ROW("right_shift", 2, in_numbers, BITWISE_RIGHT_SHIFT),
	ROW("rint", 1, in_floats, ROUND),
	{"round", 1, 2, lower_round, FUNCTION_ROUND, 0},
	ROW("sign", 1, in_common, SIGN),
	ROW("signbit", 1, in_floats, SIGNBIT),
	ROW("sin", 1, in_floats, SIN),
	ROW("sinh", 1, in_floats, SINH),
	ROW("sqrt", 1, in_floats, SQRT),
	ROW("square", 1, lower_square, MULTIPLY),
	ROW("subtract", 2, in_common, SUBTRACT),
	ROW("tan", 1, in_floats, TAN),
	ROW("tanh", 1, in_floats, TANH),
	ROW("true_divide", 2, integers_in_doubles, DIVIDE),
	ROW("trunc", 1, or_unchanged, TRUNC),
	ROW("where", 3, lower_where, WHERE),
};

static int builtin_compare(const void *name, const void *row)
{
	return token_compare(*(const struct token *)name, ((const struct builtin *)row)->name);
}

const struct builtin *builtin_find(struct token name)
{
	return bsearch(&name, builtins, COUNT_OF(builtins), sizeof *builtins, builtin_compare);
}

const struct builtin *builtin_named(const char *name)
{
	return builtin_find((struct token){TOKEN_WORD, name, name + strlen(name)});
}

const char *builtin_nearest(const char *word)
{
	const char *names[COUNT_OF(builtins)];
	for (size_t i = 0; i < COUNT_OF(builtins); i++)
		names[i] = builtins[i].name;
	return nearest(word, names, COUNT_OF(names));
}

static struct builtin_call call_make(struct graph *graph, const struct builtin *builtin,
				     const struct value *arguments)
{
	struct builtin_call call = {.graph = graph, .builtin = builtin};
	for (unsigned i = 0; i < builtin->most_arguments; i++)
		call.arguments[i] = arguments[builtin->traits & SWAPS ? 1 - i : i];
	return call;
}

/* np.real and np.imag hand on a scalar's own attributes, so those stay scalars. */
struct value builtin_apply(struct graph *graph, const struct builtin *builtin,
			   const struct value *arguments)
{
	struct builtin_call call = call_make(graph, builtin, arguments);
	const struct scalar *scalar = &call.arguments->scalar;
	bool is_imag = builtin->function == FUNCTION_IMAG;
	if ((!is_imag && builtin->function != FUNCTION_REAL) || scalar->kind == NOT_SCALAR)
		return value_of_term(builtin->lower(&call));
	if (scalar->kind <= SCALAR_INT)
		return (struct value){
			.scalar = scalar_of_integer(SCALAR_INT, is_imag ? 0 : scalar->integer)};
	struct value part = arguments->has_term ? value_of_term(builtin->lower(&call)) : *arguments;
	part.scalar = scalar_of_real(scalar->parts[is_imag]);
	return part;
}

/* The function that NumPy's ** calls in place of power for this exponent, or NULL. */
static const char *power_shortcut(const struct builtin_call *call)
{
	const struct value *exponent = &call->arguments[1];
	if (exponent->scalar.integer == 2)
		return "square";
	if (!dtype_is_inexact(value_dtype(call->graph, call->arguments)))
		return NULL;
	if (exponent->scalar.kind == SCALAR_FLOAT && exponent->scalar.parts[0] == 0.5)
		return "sqrt";
	return exponent->scalar.integer == -1 ? "reciprocal" : NULL;
}

static struct value scalars_operate(struct builtin_call *call)
{
	struct graph *graph = call->graph;
	struct value *a = &call->arguments[0], *b = &call->arguments[1], result = *a;
	enum scalar_kind kind = a->scalar.kind > b->scalar.kind ? a->scalar.kind : b->scalar.kind;
	if (call->builtin->lower == lower_positive) {
		result.scalar.kind = kind == SCALAR_BOOL ? SCALAR_INT : kind;
		return result;
	}
	if (!a->has_term && !b->has_term) {
		int status = scalar_operate(call->builtin->function, &a->scalar, &b->scalar,
					    &result.scalar, graph->err);
		graph->has_failed |= status < 0;
		if (status != 0)
			return result;
		kind = result.scalar.kind;
	}
	*a = value_of_term(
		value_convert(graph, a, kind == SCALAR_COMPLEX ? DTYPE_COMPLEX128 : DTYPE_FLOAT64));
	result = value_of_term(call->builtin->lower(call));
	result.scalar.kind = graph_dtype(graph, result.term) == DTYPE_BOOL ? NOT_SCALAR : kind;
	return result;
}

struct value operator_apply(struct graph *graph, const struct builtin *builtin,
			    const struct value *operands)
{
	struct builtin_call call = call_make(graph, builtin, operands);
	if (operands[0].scalar.kind && operands[builtin->most_arguments - 1].scalar.kind)
		return scalars_operate(&call);
	const char *shortcut = builtin->function == FUNCTION_POW ? power_shortcut(&call) : NULL;
	return builtin_apply(graph, shortcut ? builtin_named(shortcut) : builtin, operands);
}

struct value cast_apply(struct graph *graph, const struct value *value, enum dtype dtype)
{
	struct value kept = *value;
	if (dtype_is_complex(value_dtype(graph, value)) && !dtype_is_complex(dtype) &&
	    dtype != DTYPE_BOOL)
		kept = builtin_apply(graph, builtin_named("real"), value);
	return value_of_term(value_convert(graph, &kept, dtype));
}
