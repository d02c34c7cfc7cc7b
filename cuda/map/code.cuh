/* The interpreter's instructions.
 *
 * Each lane of a warp has an accumulator of four chunks in registers, and most instructions combine
 * it with a constant or with a slot, which is a part of the strip's area. So one dispatch serves 16
 * items of 4 bytes, 8 of 8 bytes, or 4 of 16.
 *
 * A run is as many consecutive items as fill a chunk, in the program's widest dtype. The lanes take
 * a strip's runs in turn, up to four each. Values narrower than 4 bytes are held wider: integers
 * extended, bools as 0 or 1, and 16-bit floats as floats. A slot holds the accumulator's chunks in
 * rows, with a chunk for each lane. For the widest dtype that is the order of the items, so only
 * narrower sources and results need to be unpacked or packed. */
#pragma once

#include "cuda/map/program.cuh"

constexpr unsigned MAX_RUNS = 4, ROW_BYTES = WARP_THREADS * CHUNK_BYTES;
static_assert(MAX_STRIP_ITEMS * sizeof(uint32_t) == MAX_RUNS * ROW_BYTES);

/* The functions that work in registers. The columns are the dtype, the function, and whether the
 * accumulator is its second argument. Signed integers serve for unsigned ones that have no row. */
// clang-format off
#define ORDER_OPCODES(OPCODE, dtype) \
	OPCODE(dtype, LESS, 0) OPCODE(dtype, LESS, 1) \
	OPCODE(dtype, LESS_EQUAL, 0) OPCODE(dtype, LESS_EQUAL, 1) \
	OPCODE(dtype, MINIMUM, 0) OPCODE(dtype, MAXIMUM, 0)
#define RING_OPCODES(OPCODE, dtype) \
	OPCODE(dtype, ADD, 0) OPCODE(dtype, SUBTRACT, 0) OPCODE(dtype, MULTIPLY, 0)
#define REAL_OPCODES(OPCODE, dtype) \
	RING_OPCODES(OPCODE, dtype) ORDER_OPCODES(OPCODE, dtype) \
	OPCODE(dtype, SUBTRACT, 1) OPCODE(dtype, NEGATIVE, 0) OPCODE(dtype, ABS, 0) \
	OPCODE(dtype, EQUAL, 0) OPCODE(dtype, NOT_EQUAL, 0)
#define UNSIGNED_OPCODES(OPCODE, dtype) \
	ORDER_OPCODES(OPCODE, dtype) OPCODE(dtype, BITWISE_RIGHT_SHIFT, 0)
#define SIGNED_OPCODES(OPCODE, dtype) \
	REAL_OPCODES(OPCODE, dtype) \
	OPCODE(dtype, BITWISE_AND, 0) OPCODE(dtype, BITWISE_OR, 0) OPCODE(dtype, BITWISE_XOR, 0) \
	OPCODE(dtype, BITWISE_LEFT_SHIFT, 0) OPCODE(dtype, BITWISE_RIGHT_SHIFT, 0)
#define FLOAT_OPCODES(OPCODE, dtype) \
	REAL_OPCODES(OPCODE, dtype) \
	OPCODE(dtype, ISNAN, 0) OPCODE(dtype, ISINF, 0) OPCODE(dtype, ISFINITE, 0) \
	OPCODE(dtype, SIGNBIT, 0)
#define COMPLEX_OPCODES(OPCODE, dtype) \
	RING_OPCODES(OPCODE, dtype) \
	OPCODE(dtype, CONJ, 0) OPCODE(dtype, REAL, 0) OPCODE(dtype, IMAG, 0)
/* These are longer, and go through the accumulator a row or a few at a time. */
#define ROW_OPCODES(OPCODE, dtype) \
	OPCODE(dtype, DIVIDE, 0) OPCODE(dtype, POW, 0) OPCODE(dtype, SIGN, 0) \
	OPCODE(dtype, COPYSIGN, 0) OPCODE(dtype, CEIL, 0) OPCODE(dtype, FLOOR, 0) \
	OPCODE(dtype, TRUNC, 0) OPCODE(dtype, ROUND, 0) OPCODE(dtype, SQRT, 0) \
	OPCODE(dtype, HYPOT, 0) OPCODE(dtype, EXP, 0) OPCODE(dtype, EXPM1, 0) \
	OPCODE(dtype, LOG, 0) OPCODE(dtype, LOG1P, 0) OPCODE(dtype, LOG2, 0) \
	OPCODE(dtype, LOG10, 0) OPCODE(dtype, LOGADDEXP, 0) OPCODE(dtype, SIN, 0) \
	OPCODE(dtype, COS, 0) OPCODE(dtype, ASIN, 0) OPCODE(dtype, ACOS, 0) \
	OPCODE(dtype, ATAN, 0) OPCODE(dtype, ATAN2, 0) OPCODE(dtype, SINH, 0) \
	OPCODE(dtype, COSH, 0) OPCODE(dtype, TANH, 0) OPCODE(dtype, ASINH, 0) \
	OPCODE(dtype, ACOSH, 0) OPCODE(dtype, ATANH, 0) OPCODE(dtype, ERF, 0) \
	OPCODE(dtype, ERFC, 0) OPCODE(dtype, EXPIT, 0)
#define UNROLLED_OPCODES(OPCODE) \
	FLOAT_OPCODES(OPCODE, FLOAT32) FLOAT_OPCODES(OPCODE, FLOAT64) \
	SIGNED_OPCODES(OPCODE, INT32) UNSIGNED_OPCODES(OPCODE, UINT32) \
	SIGNED_OPCODES(OPCODE, INT64) UNSIGNED_OPCODES(OPCODE, UINT64) \
	COMPLEX_OPCODES(OPCODE, COMPLEX64) COMPLEX_OPCODES(OPCODE, COMPLEX128)
#define FUNCTION_OPCODES(OPCODE) UNROLLED_OPCODES(OPCODE) ROW_OPCODES(OPCODE, FLOAT32)

/* The casts that work in registers, from and to. Most others are a few of these in a row. */
#define CAST_OPCODES(OPCODE) \
	OPCODE(INT32, FLOAT32) OPCODE(UINT32, FLOAT32) OPCODE(INT64, FLOAT32) \
	OPCODE(INT32, INT64) OPCODE(UINT32, INT64) OPCODE(INT64, INT32) OPCODE(INT64, FLOAT64) \
	OPCODE(FLOAT32, INT32) OPCODE(FLOAT64, INT64) \
	OPCODE(FLOAT32, FLOAT64) OPCODE(FLOAT64, FLOAT32) \
	OPCODE(FLOAT32, COMPLEX64) OPCODE(FLOAT64, COMPLEX128) \
	OPCODE(COMPLEX64, COMPLEX128) OPCODE(COMPLEX128, COMPLEX64)

/* The items in a run, and the bytes of each. */
#define PACKING_OPCODES(OPCODE) \
	OPCODE(4, 1) OPCODE(4, 2) \
	OPCODE(2, 1) OPCODE(2, 2) OPCODE(2, 4) \
	OPCODE(1, 1) OPCODE(1, 2) OPCODE(1, 4) OPCODE(1, 8)

#define FUNCTION_OPCODE(dtype, function, is_reversed) DO_##dtype##_##function##_##is_reversed,
#define CAST_OPCODE(from, to) DO_##from##_TO_##to,
#define PACKING_OPCODE(items, bytes) DO_UNPACK_##items##_OF_##bytes, DO_PACK_##items##_OF_##bytes,
enum Opcode : uint8_t {
	DO_END,
	/* A function or cast that has no opcode, from slots to a slot. The accumulator is lost. */
	DO_LOOP,
	DO_NOTHING, /* but load or save */
	DO_FILL,
	DO_FILL_IMAGINARY, /* of complex128 */
	/* Keep the accumulator's items where the bool in `first` is `keeps_if`. */
	DO_CHOOSE_4, DO_CHOOSE_8, DO_CHOOSE_16,
	DO_EXTEND_SIGN, /* of an integer of `item_dtype` */
	/* Between the bits of a 16-bit float of `item_dtype`, and a float. */
	DO_WIDEN_HALF, DO_NARROW_HALF,
	/* Multiply by the slot, and add the constant. Each rounds. */
	DO_HORNER_4, DO_HORNER_8,
	FUNCTION_OPCODES(FUNCTION_OPCODE)
	CAST_OPCODES(CAST_OPCODE)
	PACKING_OPCODES(PACKING_OPCODE)
};
// clang-format on
#undef FUNCTION_OPCODE
#undef CAST_OPCODE
#undef PACKING_OPCODE

/* A slot's bytes from the area's start, which leave the low bits for its rows. 0 is no slot. */
using SlotCode = uint16_t;
constexpr unsigned SLOT_ROWS_BITS = CHUNK_BYTES - 1, SLOT_AT_BITS = MOST_AREA_BYTES - CHUNK_BYTES;
constexpr unsigned SLOT_IS_LOADED = MOST_AREA_BYTES;

/* What a DO_LOOP has in place of a constant. */
struct Loop {
	SlotCode out;
	uint8_t out_dtype;
	uint8_t function;
	uint8_t items; /* of each lane */
};

struct alignas(CHUNK_BYTES) Instruction {
	Opcode opcode;
	union {
		uint8_t item_dtype; /* the arguments', but for a cast in registers the result's */
		uint8_t keeps_if;
		uint8_t rows; /* of the accumulator, that a function's arguments fill */
		bool goes_on; /* the next instruction is a DO_HORNER with the same operand */
	};
	SlotCode operand; /* or 0 for the constant */
	/* With SLOT_IS_LOADED, this is loaded into the accumulator beforehand. Otherwise it is the
	 * first argument of a loop or a choice. */
	SlotCode first;
	SlotCode saved; /* where the accumulator goes afterwards */
	union {
		uint64_t constant; /* one of 4 bytes is there twice */
		Loop loop;
	};
};

/* The dtype whose items are as this one's values are held. */
__host__ __device__ inline dtype held_dtype_of(dtype type)
{
	if (dtype_bytes(type) >= sizeof(uint32_t))
		return type;
	return dtype_is_half(type) ? DTYPE_FLOAT32 : DTYPE_INT32;
}

constexpr unsigned argument_count_of(function wanted)
{
#define FUNCTION_ARGUMENTS(id, name, argument_count, ...) argument_count,
	constexpr uint8_t counts[] = {FUNCTIONS(FUNCTION_ARGUMENTS)};
#undef FUNCTION_ARGUMENTS
	return counts[wanted];
}

/* The opcode for these columns of the table, or DO_LOOP if it has no such row. */
constexpr Opcode function_opcode(dtype type, function wanted, bool is_reversed)
{
#define KEY(type, function, is_reversed) (((type)*FUNCTION_COUNT + (function)) * 2 + (is_reversed))
#define ROW(type, function, is_reversed)                                                           \
	case KEY(int{DTYPE_##type}, FUNCTION_##function, is_reversed):                             \
		return DO_##type##_##function##_##is_reversed;
	switch (KEY(int{type}, wanted, is_reversed)) {
		FUNCTION_OPCODES(ROW)
	}
#undef ROW
#undef KEY
	return DO_LOOP;
}
