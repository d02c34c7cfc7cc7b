/* key_of and its inverse. */
#pragma once

#include "cuda/runtime/steps.cuh"

/* Only a float's -0.0 and NaNs cannot be told from their keys. */
__device__ inline bool key_hides_bits(uint64_t bits, const key_rule &rule)
{
	return rule.infinity && (bits == rule.sign_bit || (bits & ~rule.sign_bit) > rule.infinity);
}

__device__ inline uint64_t bits_of_key(uint64_t key, const key_rule &rule)
{
	key ^= rule.descending ? rule.all_bits : 0;
	if (!rule.infinity)
		return rule.is_signed ? key ^ rule.sign_bit : key;
	return key >= rule.sign_bit ? key - rule.sign_bit : (rule.sign_bit - key) | rule.sign_bit;
}

/* The same in the width of the items, which are not 16-bit floats. Integers may be narrower than
 * Bits. */
template <typename Bits>
struct KeyCode {
	static constexpr Bits ALL = ~Bits{}, SIGN = ALL ^ (ALL >> 1);
	static constexpr Bits INFINITE = sizeof(Bits) == 4 ? 0x7f800000 : 0x7ff0000000000000;
	static constexpr Bits USUAL_NAN = (INFINITE | INFINITE >> 1);
	Bits flip;
	bool is_float;

	static KeyCode of(const sort_step &sort)
	{
		Bits flip = (dtype_is_signed(sort.dtype) ? SIGN : 0) ^ (sort.descending ? ALL : 0);
		return {flip >> 8 * (sizeof(Bits) - dtype_bytes(sort.dtype)),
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
