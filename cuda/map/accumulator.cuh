/* The instructions that work on a lane's accumulator. Every index here is a constant once the loops
 * are unrolled, which keeps it in registers. */
#pragma once

#include <type_traits>

#include "cuda/map/code.cuh"
#include "cuda/map/float_chunks.cuh"

/* How a value of each dtype that has opcodes is held. */
template <dtype TYPE>
using Held = std::conditional_t<
	TYPE == DTYPE_INT32 || TYPE == DTYPE_UINT32, uint32_t,
	std::conditional_t<
		TYPE == DTYPE_FLOAT32, float,
		std::conditional_t<TYPE == DTYPE_FLOAT64, double,
				   std::conditional_t<TYPE == DTYPE_COMPLEX64, single_number,
						      std::conditional_t<TYPE == DTYPE_COMPLEX128,
									 number, uint64_t>>>>>;

template <typename Item>
constexpr bool IS_COMPLEX = std::is_same_v<Item, single_number> || std::is_same_v<Item, number>;

template <unsigned BYTES>
using Bits = std::conditional_t<
	BYTES == 1, uint8_t,
	std::conditional_t<BYTES == 2, uint16_t,
			   std::conditional_t<BYTES == 4, uint32_t,
					      std::conditional_t<BYTES == 8, uint64_t, uint4>>>>;

template <typename Item>
__device__ __forceinline__ Item held_apply(function which, dtype type, Item a, Item b)
{
	if constexpr (std::is_same_v<Item, uint32_t>)
		return integer32_apply(which, type, a, b);
	else if constexpr (std::is_same_v<Item, uint64_t>)
		return integer64_apply(which, type, a, b);
	else if constexpr (std::is_same_v<Item, float>)
		return float_apply(which, a, b);
	else if constexpr (std::is_same_v<Item, double>)
		return double_apply(which, a, b);
	else if constexpr (std::is_same_v<Item, single_number>)
		return complex64_apply(which, a, b);
	else
		return complex128_apply(which, a, b);
}

template <typename Item>
__device__ __forceinline__ uint32_t held_test(function which, dtype type, Item a, Item b)
{
	if constexpr (std::is_same_v<Item, uint32_t>)
		return integer32_test(which, type, a, b);
	else if constexpr (std::is_same_v<Item, uint64_t>)
		return integer64_test(which, type, a, b);
	else if constexpr (std::is_same_v<Item, float>)
		return float_test(which, a, b);
	else if constexpr (std::is_same_v<Item, double>)
		return double_test(which, a, b);
	else if constexpr (std::is_same_v<Item, single_number>)
		return complex64_test(which, a, b);
	else
		return complex128_test(which, a, b);
}

#define FUNCTION_RESULT(id, name, argument_count, kinds, result) FUNCTION == FUNCTION_##id ? result:
template <function FUNCTION>
constexpr function_result RESULT_OF = FUNCTIONS(FUNCTION_RESULT) GIVES_SAME;
#undef FUNCTION_RESULT

template <function FUNCTION>
constexpr bool IS_UNARY = argument_count_of(FUNCTION) == 1;

template <dtype TYPE, function FUNCTION>
__device__ __forceinline__ auto held_function(Held<TYPE> a, Held<TYPE> b)
{
	if constexpr (RESULT_OF<FUNCTION> == GIVES_BOOL)
		return held_test(FUNCTION, TYPE, a, b);
	else if constexpr (RESULT_OF<FUNCTION> == GIVES_REAL && IS_COMPLEX<Held<TYPE>>)
		return held_apply(FUNCTION, TYPE, a, b).real;
	else
		return held_apply(FUNCTION, TYPE, a, b);
}

template <dtype FROM, dtype TO>
__device__ __forceinline__ Held<TO> held_cast(Held<FROM> a, bool to_signed)
{
	if constexpr (FROM == DTYPE_INT32)
		return (Held<TO>)(int32_t)a;
	else if constexpr (FROM == DTYPE_INT64)
		return (Held<TO>)(int64_t)a;
	else if constexpr (FROM == DTYPE_FLOAT32 && TO == DTYPE_INT32)
		return (uint32_t)integer_of_float(a, to_signed);
	else if constexpr (FROM == DTYPE_FLOAT64 && TO == DTYPE_INT64)
		return integer_of_real(a, to_signed);
	else if constexpr (FROM == DTYPE_COMPLEX64)
		return number_of_single(a);
	else if constexpr (FROM == DTYPE_COMPLEX128)
		return single_number_of(a);
	else if constexpr (IS_COMPLEX<Held<TO>>)
		return {a, 0};
	else
		return (Held<TO>)a;
}

/* Exact, as half_value is, in one given. */
__device__ __forceinline__ float float16_widen(uint16_t bits)
{
#ifdef __CUDA_ARCH__
	float value;
	asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
	/* That drops a NaN's sign, which signbit and copysign would show. */
	return copysignf(value, __uint_as_float((uint32_t)bits << 16));
#else
	return half_value(bits, DTYPE_FLOAT16);
#endif
}

/* The lane's part of a slot. */
struct LaneSlot {
	char *chunk; /* in the first row */
	unsigned rows;

	/* `column` is the lane's chunk in the area's first row. */
	__device__ __forceinline__ LaneSlot(char *column, unsigned code)
	    : chunk(column + (code & SLOT_AT_BITS)), rows(code & SLOT_ROWS_BITS)
	{
	}
};

/* An Instruction in four registers, whose fields are taken out only where they are used. */
struct Fetched {
	uint4 bits;

	__device__ __forceinline__ static Fetched at(const Instruction *instruction)
	{
		return {*reinterpret_cast<const uint4 *>(instruction)};
	}
	/* Keeps the compiler from taking a field out early because several instructions use it. */
	__device__ __forceinline__ void conceal()
	{
#ifdef __CUDA_ARCH__
		asm volatile("" : "+r"(bits.x), "+r"(bits.y));
#endif
	}
	__device__ __forceinline__ unsigned opcode() const
	{
		return bits.x & UINT8_MAX;
	}
	/* The field that has several names. */
	__device__ __forceinline__ unsigned detail() const
	{
		return bits.x >> 8 & UINT8_MAX;
	}
	__device__ __forceinline__ unsigned operand() const
	{
		return bits.x >> 16;
	}
	__device__ __forceinline__ unsigned first() const
	{
		return bits.y & UINT16_MAX;
	}
	__device__ __forceinline__ unsigned saved() const
	{
		return bits.y >> 16;
	}
	template <typename Item>
	__device__ __forceinline__ Item constant() const
	{
		uint64_t whole = (uint64_t)bits.w << 32 | bits.z;
		Item item;
		memcpy(&item, &whole, sizeof item);
		return item;
	}
};

struct Accumulator {
	static constexpr unsigned BYTES = MAX_RUNS * CHUNK_BYTES;
	uint32_t words[BYTES / sizeof(uint32_t)];

	template <typename Item>
	__device__ __forceinline__ Item get(unsigned i) const
	{
		if constexpr (IS_COMPLEX<Item>) {
			return {get<decltype(Item::real)>(2 * i),
				get<decltype(Item::real)>(2 * i + 1)};
		} else {
			Item item;
			uint32_t parts[sizeof item / sizeof words[0]];
#pragma unroll
			for (unsigned k = 0; k < COUNT_OF(parts); k++)
				parts[k] = words[i * COUNT_OF(parts) + k];
			memcpy(&item, parts, sizeof item);
			return item;
		}
	}

	template <typename Item>
	__device__ __forceinline__ void set(unsigned i, Item item)
	{
		if constexpr (IS_COMPLEX<Item>) {
			set(2 * i, item.real);
			set(2 * i + 1, item.imaginary);
		} else {
			uint32_t parts[sizeof item / sizeof words[0]];
			memcpy(parts, &item, sizeof item);
#pragma unroll
			for (unsigned k = 0; k < COUNT_OF(parts); k++)
				words[i * COUNT_OF(parts) + k] = parts[k];
		}
	}

	/* `change` takes an item and its number. Going down, a wider result overwrites only items
	 * that are done; going up, a narrower one does. */
	template <typename Item, typename Change>
	__device__ __forceinline__ void each(Change change)
	{
		using Result = decltype(change(Item{}, 0U));
		constexpr bool WIDENS = sizeof(Result) > sizeof(Item);
		constexpr unsigned COUNT = BYTES / (WIDENS ? sizeof(Result) : sizeof(Item));
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++) {
			unsigned i = WIDENS ? COUNT - 1 - k : k;
			set(i, change(get<Item>(i), i));
		}
	}

	/* A slot has 1, 2 or 4 rows. One with fewer has some read twice. */
	__device__ __forceinline__ void load(LaneSlot slot)
	{
		const char *second_half = slot.chunk + (slot.rows & 4) * (ROW_BYTES / 2);
		unsigned pitch = slot.rows & 1 ? 0 : ROW_BYTES;
		set(0, *reinterpret_cast<const uint4 *>(slot.chunk));
		set(1, *reinterpret_cast<const uint4 *>(slot.chunk + pitch));
		set(2, *reinterpret_cast<const uint4 *>(second_half));
		set(3, *reinterpret_cast<const uint4 *>(second_half + pitch));
	}

	__device__ __forceinline__ void save(LaneSlot slot) const
	{
#pragma unroll
		for (unsigned row = 0; row < MAX_RUNS; row++)
			if (row == 0 || row < slot.rows)
				*reinterpret_cast<uint4 *>(slot.chunk + row * ROW_BYTES) =
					get<uint4>(row);
	}

	__device__ __forceinline__ void fill(uint64_t constant)
	{
		each<uint64_t>([&](uint64_t, unsigned) { return constant; });
	}

	__device__ __forceinline__ void fill_imaginary(uint64_t constant)
	{
		each<uint64_t>([&](uint64_t part, unsigned i) { return i % 2 ? constant : part; });
	}

	template <dtype TYPE, function FUNCTION, bool IS_REVERSED>
	__device__ __forceinline__ void apply(Fetched given, char *column)
	{
		using Item = Held<TYPE>;
		auto combine = [](Item own, Item other) {
			return IS_REVERSED ? held_function<TYPE, FUNCTION>(other, own)
					   : held_function<TYPE, FUNCTION>(own, other);
		};
		if constexpr (IS_UNARY<FUNCTION>) {
			each<Item>([&](Item own, unsigned) { return combine(own, own); });
		} else {
			if constexpr (sizeof(Item) <= sizeof(uint64_t))
				if (!given.operand()) {
					Item constant = given.constant<Item>();
					return each<Item>([&](Item own, unsigned) {
						return combine(own, constant);
					});
				}
			Accumulator operand;
			operand.load({column, given.operand()});
			each<Item>([&](Item own, unsigned i) {
				return combine(own, operand.get<Item>(i));
			});
		}
	}

	/* Registers cannot be indexed, so the rows move down in a ring, and each comes first in
	 * turn. */
	template <function FUNCTION>
	__device__ __forceinline__ void apply_by_rows(Fetched given, char *column)
	{
		constexpr unsigned ROWS = ROWS_AT_ONCE<FUNCTION>, ROW_ITEMS = 4,
				   COUNT = ROWS * ROW_ITEMS;
		LaneSlot operand(column, given.operand());
#pragma unroll 1
		for (unsigned first = 0; first < MAX_RUNS; first += ROWS) {
			float own[COUNT], others[COUNT];
#pragma unroll
			for (unsigned k = 0; k < COUNT; k++) {
				own[k] = get<float>(k);
				others[k] = given.constant<float>();
			}
			if (ROWS == MAX_RUNS || first < given.detail()) {
#pragma unroll
				for (unsigned row = 0; row < ROWS; row++)
					if (!IS_UNARY<FUNCTION> && first + row < operand.rows) {
						float4 chunk = *reinterpret_cast<const float4 *>(
							operand.chunk + (first + row) * ROW_BYTES);
						memcpy(others + row * ROW_ITEMS, &chunk,
						       sizeof chunk);
					}
				floats_apply<FUNCTION>(own, others);
			}
			each<float>([&](float, unsigned i) {
				return i + COUNT < COUNT_OF(words)
					       ? get<float>(i + COUNT)
					       : own[(i + COUNT) % COUNT_OF(words)];
			});
		}
	}

	/* A whole polynomial keeps its variable in registers. `advance` moves to the next
	 * instruction. */
	template <typename Item, typename Advance>
	__device__ __forceinline__ void horner(const Fetched &given, char *column, Advance advance)
	{
		Accumulator variable;
		variable.load({column, given.operand()});
#pragma unroll 1
		for (;; advance()) {
			each<Item>([&](Item own, unsigned i) {
				Item product = held_apply(FUNCTION_MULTIPLY, DTYPE_NONE, own,
							  variable.get<Item>(i));
				return held_apply(FUNCTION_ADD, DTYPE_NONE, product,
						  given.constant<Item>());
			});
			if (!given.detail())
				break;
		}
	}

	template <dtype FROM, dtype TO>
	__device__ __forceinline__ void cast(dtype to)
	{
		if constexpr (FROM == DTYPE_FLOAT32 && TO == DTYPE_INT32) {
			/* One test for all the items spares a branch for each. */
			bool all_fit = true;
#pragma unroll
			for (unsigned i = 0; i < COUNT_OF(words); i++)
				all_fit &= fabsf(get<float>(i)) < 0x1p31F;
			if (all_fit)
				return each<float>(
					[](float own, unsigned) { return (int32_t)own; });
		}
		each<Held<FROM>>([&](Held<FROM> own, unsigned) {
			return held_cast<FROM, TO>(own, dtype_is_signed(to));
		});
	}

	template <unsigned ITEM_BYTES>
	__device__ __forceinline__ void choose(Fetched given, char *column)
	{
		constexpr unsigned ITEM_WORDS = ITEM_BYTES / sizeof(uint32_t), ROW_WORDS = 4;
		uint32_t keeps_if = given.detail();
		LaneSlot operand(column, given.operand());
		Accumulator conditions;
		conditions.load({column, given.first()});
		/* A row at a time, since there are no registers for a third whole value. */
#pragma unroll
		for (unsigned row = 0; row < MAX_RUNS; row++) {
			uint4 chunk = {given.bits.z, given.bits.w, given.bits.z, given.bits.w};
			if (row < operand.rows)
				chunk = *reinterpret_cast<const uint4 *>(operand.chunk +
									 row * ROW_BYTES);
			const uint32_t others[ROW_WORDS] = {chunk.x, chunk.y, chunk.z, chunk.w};
#pragma unroll
			for (unsigned k = 0, i = row * ROW_WORDS; k < ROW_WORDS; k++, i++)
				words[i] = conditions.words[i / ITEM_WORDS] == keeps_if ? words[i]
											: others[k];
		}
	}

	__device__ __forceinline__ void extend_sign(dtype type)
	{
		unsigned unused_bits = type == DTYPE_INT8 ? 24 : 16;
		each<int32_t>([&](int32_t own, unsigned) {
			return (int32_t)((uint32_t)own << unused_bits) >> unused_bits;
		});
	}

	__device__ __forceinline__ void widen_half(dtype type)
	{
		if (type == DTYPE_FLOAT16)
			each<uint32_t>([](uint32_t own, unsigned) { return float16_widen(own); });
		else
			each<uint32_t>([](uint32_t own, unsigned) {
				return half_value(own, DTYPE_BFLOAT16);
			});
	}

	__device__ __forceinline__ void narrow_half(dtype type)
	{
		if (type == DTYPE_FLOAT16)
			each<float>([](float own, unsigned) -> uint32_t {
				return half_bits_of_float(own, DTYPE_FLOAT16);
			});
		else
			each<float>([](float own, unsigned) -> uint32_t {
				return half_bits_of_float(own, DTYPE_BFLOAT16);
			});
	}

	template <unsigned RUN_ITEMS, unsigned ITEM_BYTES>
	__device__ __forceinline__ void unpack(LaneSlot slot)
	{
		using Wide = std::conditional_t<ITEM_BYTES == 8, uint64_t, uint32_t>;
		using Run = Bits<RUN_ITEMS * ITEM_BYTES>;
		auto packed = reinterpret_cast<const Run *>(
			slot.chunk - own_lane() * (CHUNK_BYTES - sizeof(Run)));
#pragma unroll
		for (unsigned run = 0; run < MAX_RUNS; run++) {
			auto bits = packed[(run & (slot.rows - 1)) * WARP_THREADS];
#pragma unroll
			for (unsigned k = 0; k < RUN_ITEMS; k++)
				set<Wide>(run * RUN_ITEMS + k,
					  (Bits<ITEM_BYTES>)(bits >> 8 * ITEM_BYTES * k));
		}
	}

	template <unsigned RUN_ITEMS, unsigned ITEM_BYTES>
	__device__ __forceinline__ void pack(LaneSlot slot) const
	{
		using Wide = std::conditional_t<ITEM_BYTES == 8, uint64_t, uint32_t>;
		using Run = Bits<RUN_ITEMS * ITEM_BYTES>;
		auto packed = reinterpret_cast<Run *>(slot.chunk -
						      own_lane() * (CHUNK_BYTES - sizeof(Run)));
#pragma unroll
		for (unsigned run = 0; run < MAX_RUNS; run++) {
			Run bits = 0;
#pragma unroll
			for (unsigned k = 0; k < RUN_ITEMS; k++)
				bits |= (Run)(Bits<ITEM_BYTES>)get<Wide>(run * RUN_ITEMS + k)
					<< 8 * ITEM_BYTES * k;
			if (run < slot.rows)
				packed[run * WARP_THREADS] = bits;
		}
	}
};

/* The accumulator between two instructions. Were it an ordinary variable, the compiler would copy
 * all of it before and after each of them, so it lies in PTX registers with names of their own. A
 * function can have only one. */
struct KeptAccumulator {
#ifdef __CUDA_ARCH__
#define EACH_WORD(WORD)                                                                            \
	WORD(0)                                                                                    \
	WORD(1)                                                                                    \
	WORD(2)                                                                                    \
	WORD(3)                                                                                    \
	WORD(4)                                                                                    \
	WORD(5)                                                                                    \
	WORD(6) WORD(7) WORD(8) WORD(9) WORD(10) WORD(11) WORD(12) WORD(13) WORD(14) WORD(15)
#define WORD_READ(i) asm volatile("mov.b32 %0, kept" #i ";" : "=r"(own.words[i]));
#define WORD_WRITE(i) asm volatile("mov.b32 kept" #i ", %0;" ::"r"(own.words[i]));
	__device__ __forceinline__ KeptAccumulator()
	{
		asm volatile(".reg .b32 kept<16>;");
		/* Left unset, they would be taken as in use from the kernel's start. */
		write({});
	}
#else
#define EACH_WORD(WORD) WORD
#define WORD_READ own = last;
#define WORD_WRITE last = own;
	Accumulator last = {};
#endif

	__device__ __forceinline__ Accumulator read() const
	{
		Accumulator own;
		EACH_WORD(WORD_READ)
		return own;
	}

	__device__ __forceinline__ void write(const Accumulator &own)
	{
		EACH_WORD(WORD_WRITE)
	}
#undef EACH_WORD
#undef WORD_READ
#undef WORD_WRITE
};
