/* Reading items as the keys of daemon/items/ranks.h. Key is uint64_t for items of 8 bytes, and else
 * uint32_t. Narrower items lie in its top bits, so that one kernel serves them all. Each load is of
 * one item, so rows may begin anywhere. */
#pragma once

#include <type_traits>

#include "cuda/runtime/early_launch.cuh"

extern "C" {
#include "daemon/items/ranks.h"
}

template <typename Key>
constexpr Key GREATEST_KEY = ~Key{};

template <typename Key>
struct Keys {
	const char *items;
	unsigned bytes;
	Key infinity; /* its bits if the items are floats, else 0 */
	Key flip;

	static Keys of(const void *items, dtype dtype, bool largest)
	{
		key_rule rule = key_rule_for(dtype, false);
		Keys keys = stored(items, dtype_bytes(dtype));
		keys.infinity = rule.infinity << keys.shift();
		keys.flip = ((rule.is_signed ? rule.sign_bit : 0) ^ (largest ? rule.all_bits : 0))
			    << keys.shift();
		return keys;
	}

	/* For items that are keys already. */
	__host__ __device__ static Keys stored(const void *items, unsigned bytes)
	{
		return {static_cast<const char *>(items), bytes, 0, 0};
	}

	__host__ __device__ unsigned shift() const
	{
		return sizeof(Key) == 8 ? 0 : 8 * (sizeof(Key) - bytes);
	}

	/* The greatest key that an item can have. In ascending order it is that of NaN. */
	__device__ Key last() const
	{
		return GREATEST_KEY<Key> << shift();
	}

	__device__ Keys from(uint64_t first) const
	{
		return {items + first * bytes, bytes, infinity, flip};
	}

	/* Writes key(0), key(1) and so on, in the width of these items. */
	template <typename KeyOf>
	__device__ __forceinline__ void store_each(void *out, unsigned count, KeyOf key) const
	{
		with_item_type([&](auto item) {
#pragma unroll 1
			for (unsigned i = 0; i < count; i++)
				static_cast<decltype(item) *>(out)[i] =
					key(i) >> 8 * (sizeof(Key) - sizeof item);
		});
	}

	template <typename Use>
	__device__ __forceinline__ void with_item_type(Use use) const
	{
		if (sizeof(Key) == 8 || bytes == sizeof(Key))
			use(Key{});
		else if (bytes == 2)
			use(uint16_t{});
		else
			use(uint8_t{});
	}

	/* Key k is that of the item at position(k). Returns whether any is NaN. */
	template <unsigned COUNT, typename Position>
	__device__ __forceinline__ bool load(Position position, Key (&ret_keys)[COUNT]) const
	{
		load_bits(
			position, [](unsigned) { return true; }, ret_keys);
		return encode(ret_keys);
	}

	/* A team of STRIDE threads reads `count` items, up to COUNT each. The rest are `padding`.
	 */
	template <unsigned STRIDE, unsigned COUNT>
	__device__ __forceinline__ bool load_tile(unsigned member, unsigned count, Key padding,
						  Key (&ret_keys)[COUNT]) const
	{
		auto position = [](unsigned k) { return k * STRIDE; };
		if (count >= STRIDE * COUNT)
			return from(member).load(position, ret_keys);
		auto exists = [left = (int)(count - member)](unsigned k) {
			return (int)(k * STRIDE) < left;
		};
		from(member).load_bits(position, exists, ret_keys);
		bool has_nan = encode(ret_keys);
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++)
			if (!exists(k))
				ret_keys[k] = padding;
		return has_nan;
	}

	template <unsigned COUNT, typename Position, typename Exists>
	__device__ __forceinline__ void load_bits(Position position, Exists exists,
						  Key (&ret_bits)[COUNT]) const
	{
		with_item_type([&](auto item) {
			auto *typed = reinterpret_cast<const decltype(item) *>(items);
#pragma unroll
			for (unsigned k = 0; k < COUNT; k++)
				ret_bits[k] = exists(k) ? typed[position(k)] : 0;
#pragma unroll
			for (unsigned k = 0; k < COUNT; k++)
				ret_bits[k] <<= 8 * (sizeof(Key) - sizeof item);
		});
	}

	/* Returns whether any is NaN. That is rare, so those get their key in a loop apart. */
	template <unsigned COUNT>
	__device__ __forceinline__ bool encode(Key (&keys)[COUNT]) const
	{
		if (!infinity) {
#pragma unroll
			for (unsigned k = 0; k < COUNT; k++)
				keys[k] ^= flip;
			return false;
		}
		using Signed = std::make_signed_t<Key>;
		constexpr unsigned SIGN_SHIFT = 8 * sizeof(Key) - 1;
		constexpr Key SIGN = (Key)1 << SIGN_SHIFT;
		Key zero = SIGN ^ flip, reverses = (Signed)flip >> SIGN_SHIFT, most = 0;
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++) {
			Key direction = (((Signed)keys[k] >> SIGN_SHIFT) ^ reverses) | 1;
			Key magnitude = keys[k] & ~SIGN;
			most = max(most, magnitude);
			keys[k] = zero + direction * magnitude;
		}
		if (most <= infinity)
			return false;
		Key nan = last() ^ flip;
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++)
			keys[k] = keys[k] < zero - infinity || keys[k] > zero + infinity ? nan
											 : keys[k];
		return true;
	}
};

/* What a thread, and a block, of a kernel that passes over whole rows holds at once. */
template <typename Key>
constexpr unsigned THREAD_KEYS = 128 / sizeof(Key);
template <typename Key>
constexpr unsigned TILE_KEYS = THREAD_KEYS<Key> *BLOCK_THREADS;
