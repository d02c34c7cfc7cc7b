/* How items become the unsigned keys that are partitioned, and how those become the result. */
#pragma once

#include "cuda/runtime/key_code.cuh"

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
		if (code.encode(items) && !ARE_INDEXED && !*hides_bits)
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
