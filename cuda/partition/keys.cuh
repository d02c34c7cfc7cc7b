/* How items become the unsigned keys that are partitioned, and how those become the result. */
#pragma once

#include "cuda/steps.cuh"

/* key_of, in the width of the items, and its inverse. */
template <typename Bits>
struct KeyCode {
	static constexpr Bits ALL = ~Bits{}, SIGN = ALL ^ (ALL >> 1);
	static constexpr Bits INFINITE = sizeof(Bits) == 4 ? 0x7f800000 : 0x7ff0000000000000;
	static constexpr Bits USUAL_NAN = (INFINITE | INFINITE >> 1);
	Bits flip;
	bool is_float;

	static KeyCode of(const sort_step &sort)
	{
		return {(dtype_is_signed(sort.dtype) ? SIGN : 0) ^ (sort.descending ? ALL : 0),
			dtype_is_float(sort.dtype)};
	}

	__device__ static bool is_nan(Bits bits)
	{
		return (bits & ~SIGN) > INFINITE;
	}

	/* Returns whether a key hides its item's bits, as those of -0.0 and unusual NaNs do. */
	template <unsigned COUNT>
	__device__ __forceinline__ bool encode(Bits (&items)[COUNT]) const
	{
		bool hides_bits = false;
		if (is_float) {
#pragma unroll
			for (Bits &bits : items) {
				hides_bits |= bits == SIGN || (is_nan(bits) && bits != USUAL_NAN);
				bits = is_nan(bits) ? ALL
						    : (bits & SIGN ? -bits : bits | SIGN) ^ flip;
			}
		} else {
#pragma unroll
			for (Bits &bits : items)
				bits ^= flip;
		}
		return hides_bits;
	}

	__device__ Bits decode(Bits key) const
	{
		Bits bits = key ^ flip;
		if (!is_float)
			return bits;
		return key == ALL ? USUAL_NAN : bits & SIGN ? bits ^ SIGN : -bits;
	}
};

/* Where some keys lie. In the input they are still items; in the output, until they are finished,
 * they are keys. */
enum Home : uint8_t {
	HOME_IN,
	HOME_OUT,
	HOME_SPARE
};

__device__ inline Home home_after(Home home)
{
	return home == HOME_SPARE ? HOME_OUT : HOME_SPARE;
}

/* If Key is wider than Bits, its low bits are the item's position. No two keys are then equal,
 * which makes the order stable, and the result is those positions. */
template <typename Bits, typename KeyType>
struct Keys {
	using Key = KeyType;
	static constexpr bool ARE_INDEXED = sizeof(Key) > sizeof(Bits);
	const Bits *in;
	Key *out, *spare;
	KeyCode<Bits> code;
	unsigned position_bits;
	uint32_t columns; /* positions are wanted within rows of this many */
	bool *hides_bits; /* set if sort_ties_launch has work to do */

	__device__ Key *at(Home home) const
	{
		return home == HOME_OUT ? out : spare;
	}

	/* `source` tells whether the thread has each key, and its position. The others are
	 * arbitrary. */
	template <unsigned COUNT, typename Source>
	__device__ __forceinline__ void load(Key (&keys)[COUNT], Home home,
					     const Source &source) const
	{
		if (home != HOME_IN) {
			const Key *from = at(home);
#pragma unroll
			for (unsigned k = 0; k < COUNT; k++)
				keys[k] = source.has(k) ? from[source.position(k)] : 0;
			return;
		}
		Bits items[COUNT];
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++)
			items[k] = source.has(k) ? in[source.position(k)] : 0;
		if (code.encode(items) && !ARE_INDEXED)
			*hides_bits = true;
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++)
			keys[k] = ARE_INDEXED ? (Key)items[k] << position_bits |
							(uint32_t)source.position(k)
					      : items[k];
	}

	__device__ void finish(uint32_t position, Key key) const
	{
		if constexpr (ARE_INDEXED) {
			uint32_t index = (uint32_t)key & ((1U << position_bits) - 1);
			out[position] = index < columns ? index : index % columns;
		} else {
			out[position] = code.decode(key);
		}
	}
};
