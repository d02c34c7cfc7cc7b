/* The functions and casts that are too long or too rare to work on the accumulator. Each
 * is a loop over a lane's items, from slots to a slot. */
#pragma once

#include "cuda/map/accumulator.cuh"
#include "cuda/map/strips.cuh"

struct LoopOperands {
	const char *a, *b;
	char *out;
	unsigned items;
};

/* Bytes from the lane's chunk in a slot's first row. */
__device__ inline unsigned held_offset(unsigned item, unsigned item_bytes)
{
	unsigned offset = item * item_bytes;
	return offset / CHUNK_BYTES * ROW_BYTES + offset % CHUNK_BYTES;
}

template <typename Item, typename Apply>
__device__ __forceinline__ void loop_items(const LoopOperands &operands, Apply apply)
{
	using Result = decltype(apply(Item{}, Item{}));
	/* Lanes that are 8 apart share their banks, and so begin with different items. */
	unsigned skew = own_lane() / 8 & (operands.items - 1);
#pragma unroll 1
	for (unsigned k = 0; k < operands.items; k++) {
		unsigned from = held_offset(k ^ skew, sizeof(Item));
		*reinterpret_cast<Result *>(operands.out + held_offset(k ^ skew, sizeof(Result))) =
			apply(*reinterpret_cast<const Item *>(operands.a + from),
			      *reinterpret_cast<const Item *>(operands.b + from));
	}
}

template <dtype TYPE, function FUNCTION, unsigned KINDS>
constexpr bool NEEDS_FLOAT_LOOP =
	(KINDS & ON_FLOATS) && FUNCTION != FUNCTION_CAST &&FUNCTION !=
				       FUNCTION_WHERE &&function_opcode(TYPE, FUNCTION,
									false) == DO_LOOP;

template <dtype TYPE>
__device__ __forceinline__ void loop_floats(function which, const LoopOperands &operands)
{
#define FLOAT_LOOP(id, name, argument_count, kinds, result)                                        \
	case FUNCTION_##id:                                                                        \
		if constexpr (!NEEDS_FLOAT_LOOP<TYPE, FUNCTION_##id, kinds>)                       \
			break;                                                                     \
		else                                                                               \
			loop_items<Held<TYPE>>(operands, [](Held<TYPE> a, Held<TYPE> b) {          \
				return held_apply(FUNCTION_##id, TYPE, a, b);                      \
			});                                                                        \
		break;
	switch (which) {
		FUNCTIONS(FLOAT_LOOP)
	case FUNCTION_COUNT:
		break;
	}
#undef FLOAT_LOOP
}

template <typename Item>
__device__ __forceinline__ void loop_integers(function which, dtype type,
					      const LoopOperands &operands)
{
	loop_items<Item>(operands, [&](Item a, Item b) { return held_apply(which, type, a, b); });
}

template <typename Item>
__device__ __forceinline__ void loop_complex(function which, const LoopOperands &operands)
{
	if (which == FUNCTION_ABS)
		loop_items<Item>(operands, [](Item a, Item b) {
			return held_apply(FUNCTION_ABS, DTYPE_NONE, a, b).real;
		});
	else if (function_is_test(which))
		loop_items<Item>(operands, [&](Item a, Item b) {
			return held_test(which, DTYPE_NONE, a, b);
		});
	else
		loop_items<Item>(operands, [&](Item a, Item b) {
			return held_apply(which, DTYPE_NONE, a, b);
		});
}

__device__ __forceinline__ void loop_casts(dtype from, dtype to, const LoopOperands &operands)
{
	dtype held_from = held_dtype_of(from), held_to = held_dtype_of(to);
#pragma unroll 1
	for (unsigned k = 0; k < operands.items; k++) {
		value item = value_read(operands.a + held_offset(k, dtype_bytes(held_from)),
					held_from, 0);
		value_write(operands.out + held_offset(k, dtype_bytes(held_to)), held_to, 0,
			    value_cast(item, from, to));
	}
}

/* A function of 16-bit floats leaves its result to be rounded. */
STRIP_FUNCTION void loop_run(Fetched given, char *column)
{
	shared_assume(column);
	const Loop loop = given.constant<Loop>();
	const LoopOperands operands = {LaneSlot(column, given.first()).chunk,
				       LaneSlot(column, given.operand()).chunk,
				       LaneSlot(column, loop.out).chunk, loop.items};
	auto which = (function)loop.function;
	auto type = (dtype)given.detail();
	if (which == FUNCTION_CAST) {
		loop_casts(type, (dtype)loop.out_dtype, operands);
	} else if (which == FUNCTION_NEXTAFTER && dtype_is_half(type)) {
		loop_items<float>(operands,
				  [&](float a, float b) { return half_next_after(type, a, b); });
	} else if (type == DTYPE_FLOAT32 || dtype_is_half(type)) {
		loop_floats<DTYPE_FLOAT32>(which, operands);
	} else if (type == DTYPE_FLOAT64) {
		loop_floats<DTYPE_FLOAT64>(which, operands);
	} else if (type == DTYPE_COMPLEX64) {
		loop_complex<single_number>(which, operands);
	} else if (type == DTYPE_COMPLEX128) {
		loop_complex<number>(which, operands);
	} else if (dtype_bytes(type) == sizeof(uint64_t)) {
		loop_integers<uint64_t>(which, type, operands);
	} else {
		loop_integers<uint32_t>(which, type, operands);
	}
}
