/* Each quick function has a loop of its own for the common dtypes, which the compiler can turn into
 * vector instructions. The others choose their case for each item, which costs little beside them.
 */
#include "daemon/cpu/arithmetic.h"

#include "daemon/items/functions.h"

/* These expect `a`, `b`, `out` and `count`. A rule gets the macro's last arguments, and then an
 * item of `a` and of `b`. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define LOOP(In, Out, rule, ...)                                                                   \
	for (unsigned i = 0; i < count; i++)                                                       \
	((Out *)out)[i] = (Out)rule(__VA_ARGS__, ((const In *)a)[i], ((const In *)b)[i])

#define OWN_LOOP(id, In, Out, rule, ...)                                                           \
	case FUNCTION_##id:                                                                        \
		LOOP(In, Out, rule, FUNCTION_##id, ##__VA_ARGS__);                                 \
		return;

#define COMMON_LOOPS(Item, type, ...)                                                              \
	OWN_LOOP(ADD, Item, Item, type##_apply, ##__VA_ARGS__)                                     \
	OWN_LOOP(SUBTRACT, Item, Item, type##_apply, ##__VA_ARGS__)                                \
	OWN_LOOP(MULTIPLY, Item, Item, type##_apply, ##__VA_ARGS__)                                \
	OWN_LOOP(MINIMUM, Item, Item, type##_apply, ##__VA_ARGS__)                                 \
	OWN_LOOP(MAXIMUM, Item, Item, type##_apply, ##__VA_ARGS__)                                 \
	OWN_LOOP(EQUAL, Item, bool, type##_test, ##__VA_ARGS__)                                    \
	OWN_LOOP(NOT_EQUAL, Item, bool, type##_test, ##__VA_ARGS__)                                \
	OWN_LOOP(LESS, Item, bool, type##_test, ##__VA_ARGS__)                                     \
	OWN_LOOP(LESS_EQUAL, Item, bool, type##_test, ##__VA_ARGS__)

#define DEFINE_INTEGER_LOOPS(name, Item, type, dtype)                                              \
	static void name(enum function function, const void *restrict a, const void *restrict b,   \
			 void *restrict out, unsigned count)                                       \
	{                                                                                          \
		switch (function) {                                                                \
			COMMON_LOOPS(Item, type, dtype)                                            \
			OWN_LOOP(BITWISE_AND, Item, Item, type##_apply, dtype)                     \
			OWN_LOOP(BITWISE_OR, Item, Item, type##_apply, dtype)                      \
			OWN_LOOP(BITWISE_XOR, Item, Item, type##_apply, dtype)                     \
		default:                                                                           \
			LOOP(Item, Item, type##_apply, function, dtype);                           \
		}                                                                                  \
	}

#define DEFINE_FLOAT_LOOPS(name, type)                                                             \
	static void name(enum function function, const void *restrict a, const void *restrict b,   \
			 void *restrict out, unsigned count)                                       \
	{                                                                                          \
		switch (function) {                                                                \
			COMMON_LOOPS(type, type)                                                   \
			OWN_LOOP(DIVIDE, type, type, type##_apply)                                 \
			OWN_LOOP(NEGATIVE, type, type, type##_apply)                               \
			OWN_LOOP(ABS, type, type, type##_apply)                                    \
		default:                                                                           \
			if (function_is_test(function))                                            \
				LOOP(type, bool, type##_test, function);                           \
			else                                                                       \
				LOOP(type, type, type##_apply, function);                          \
		}                                                                                  \
	}
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_INTEGER_LOOPS(bools_apply, uint8_t, integer32, DTYPE_BOOL)
DEFINE_INTEGER_LOOPS(int32s_apply, uint32_t, integer32, DTYPE_INT32)
DEFINE_INTEGER_LOOPS(int64s_apply, uint64_t, integer64, DTYPE_INT64)
DEFINE_FLOAT_LOOPS(floats_apply, float)
DEFINE_FLOAT_LOOPS(doubles_apply, double)

void values_apply(enum function function, enum dtype dtype, const void *a, const void *b, void *out,
		  unsigned count)
{
	static void (*const loops[DTYPE_COUNT])(enum function, const void *, const void *, void *,
						unsigned) = {[DTYPE_BOOL] = bools_apply,
							     [DTYPE_INT32] = int32s_apply,
							     [DTYPE_INT64] = int64s_apply,
							     [DTYPE_FLOAT32] = floats_apply,
							     [DTYPE_FLOAT64] = doubles_apply};
	if (loops[dtype]) {
		loops[dtype](function, a, b, out, count);
		return;
	}
	enum dtype given = function_gives(function, dtype);
	for (unsigned i = 0; i < count; i++)
		value_write(out, given, i,
			    value_apply(function, dtype, value_read(a, dtype, i),
					value_read(b, dtype, i)));
}

HOT_INLINE void cast_loop(enum dtype from, enum dtype to, const void *restrict in,
			  void *restrict out, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		value_write(out, to, i, value_cast(value_read(in, from, i), from, to));
}

void values_cast(enum dtype from, enum dtype to, const void *in, void *out, unsigned count)
{
#define OWN_CAST(from_id, to_id)                                                                   \
	case DTYPE_##from_id *DTYPE_COUNT + DTYPE_##to_id:                                         \
		cast_loop(DTYPE_##from_id, DTYPE_##to_id, in, out, count);                         \
		break;
	switch (from * DTYPE_COUNT + to) {
		OWN_CAST(BOOL, INT64)
		OWN_CAST(INT32, INT64)
		OWN_CAST(INT32, FLOAT64)
		OWN_CAST(INT64, FLOAT32)
		OWN_CAST(INT64, FLOAT64)
		OWN_CAST(FLOAT32, FLOAT64)
		OWN_CAST(FLOAT64, FLOAT32)
	default:
		cast_loop(from, to, in, out, count);
	}
}
