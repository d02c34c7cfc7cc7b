/* Where a stable partition sort's keys and values lie, and how a block's threads share them.
 *
 * Widths are settled at run time, so that two builds of each kernel serve every dtype. */
#pragma once

#include "cuda/sort/partition/work.cuh"

/* The lists hold keys of every width as the widest, and so all have tiles of one size. */
using ListKey = uint64_t;
constexpr unsigned THREAD_PAIRS = THREAD_KEYS<ListKey>;
constexpr unsigned TILE_PAIRS = TILE_KEYS<ListKey>;

/* The blocks for which the compiler must leave registers. Moving 2^26 keys of 8 bytes takes 610 us
 * with two and 710 with three, and finishing 4-byte ones 560 with three and 605 with four (H200).
 */
#if __CUDA_ARCH__ == 900
constexpr unsigned PAIR_MOVE_BLOCKS = 2, PAIR_FINISH_BLOCKS = 3;
#else
constexpr unsigned PAIR_MOVE_BLOCKS = 1, PAIR_FINISH_BLOCKS = 1;
#endif

/* A thread's pairs in a stretch of up to a tile. A warp has consecutive ones, and takes them in
 * rounds of one for each lane. A slot is a pair's position in the stretch. */
struct Share {
	static constexpr unsigned ROUNDS = THREAD_PAIRS, ROUNDS_AT_ONCE = 4;
	uint32_t begin, first_slot;
	int left; /* from the first slot to the end of the warp's pairs */

	__device__ explicit Share(Stretch stretch) : begin(stretch.begin)
	{
		constexpr unsigned GRAIN = ROUNDS_AT_ONCE * BLOCK_THREADS;
		unsigned per_warp = (stretch.count + GRAIN - 1) / GRAIN * (GRAIN / BLOCK_WARPS);
		first_slot = own_warp() * per_warp + own_lane();
		left = min(stretch.count, (own_warp() + 1) * per_warp) - first_slot;
	}
	__device__ bool has(unsigned k) const
	{
		/* Else the compiler keeps the answers, which costs more than comparing again. */
		int opaque = left;
		asm volatile("" : "+r"(opaque));
		return opaque > (int)(k * WARP_THREADS);
	}
	__device__ unsigned slot(unsigned k) const
	{
		return first_slot + k * WARP_THREADS;
	}
	__device__ uint64_t position(unsigned k) const
	{
		return (uint64_t)(begin + first_slot) + k * WARP_THREADS;
	}

	/* Calls `use` with each k that any lane of the warp has, and maybe a few more, whose slots
	 * follow the stretch's last. */
	template <typename Use>
	__device__ __forceinline__ void for_each_round(Use use) const
	{
#pragma unroll
		for (unsigned first = 0; first < THREAD_PAIRS; first += ROUNDS_AT_ONCE) {
			if (left + (int)own_lane() <= (int)(first * WARP_THREADS))
				return;
#pragma unroll
			for (unsigned k = first; k < first + ROUNDS_AT_ONCE; k++)
				use(k);
		}
	}
};

/* The same for some full tiles, which need no checks. */
template <unsigned TILES>
struct FullShare : Share {
	static constexpr unsigned ROUNDS = TILES * THREAD_PAIRS;

	__device__ explicit FullShare(uint32_t begin) : Share({begin, TILES * TILE_PAIRS})
	{
	}
	__device__ bool has(unsigned) const
	{
		return true;
	}
	template <typename Use>
	__device__ __forceinline__ void for_each_round(Use use) const
	{
#pragma unroll
		for (unsigned k = 0; k < ROUNDS; k++)
			use(k);
	}
};

/* Unsigned items, of which the low bytes count where they are wider than their use. */
struct Words {
	void *items;
	unsigned bytes; /* 0 if there are none */

	template <typename Word>
	__device__ Word *as() const
	{
#ifdef __CUDA_ARCH__
		__builtin_assume(__isGlobal(items));
#endif
		return static_cast<Word *>(items);
	}

	template <typename Use>
	__device__ __forceinline__ void typed(Use use) const
	{
		if (bytes == 4)
			use(as<uint32_t>());
		else if (bytes == 8)
			use(as<uint64_t>());
		else if (bytes == 2)
			use(as<uint16_t>());
		else
			use(as<uint8_t>());
	}

	/* The same for words that are known to be keys of this type. */
	template <typename Key, typename Use>
	__device__ __forceinline__ void typed_as_keys(Use use) const
	{
		if (sizeof(Key) == 8 || bytes == 4)
			use(as<Key>());
		else if (bytes == 2)
			use(as<uint16_t>());
		else
			use(as<uint8_t>());
	}

	/* A prefetch begins on a boundary of 16 bytes, and must stay within the items. */
	__device__ void prefetch(Stretch stretch) const
	{
		unsigned whole_bytes = stretch.count * bytes & ~15U;
		if (threadIdx.x == 0 && whole_bytes > 16)
			prefetch_to_l2(static_cast<char *>(items) +
					       (uint64_t)stretch.begin * bytes + 15,
				       whole_bytes - 16);
	}
};

template <typename Word, typename AnyShare, typename ItemOf, typename PositionOf>
__device__ __forceinline__ void share_store(Word *to, AnyShare share, ItemOf item_of,
					    PositionOf position_of)
{
	share.for_each_round([&](unsigned k) {
		Word item = item_of(k), *address = &to[position_of(k)];
		if (share.has(k))
			*address = item;
	});
}

/* An operand's way through the sort. No level writes to the output but a pair's last, so HOME_OUT
 * is a second spare here. */
struct Homes {
	Words in, spare, second_spare, out;

	__device__ Words at(Home home) const
	{
		return home == HOME_IN ? in : home == HOME_SPARE ? spare : second_spare;
	}
};

template <typename Key>
struct Pairs {
	Homes keys, values; /* without an input, each value is its key's column */
	KeyCode<Key> code;
	uint32_t columns;
	bool *hides_bits; /* set if sort_ties_launch has work to do */

	/* `source` tells whether the thread has each key, and its position. The others are
	 * arbitrary. */
	template <unsigned COUNT, typename Source>
	__device__ __forceinline__ void keys_load(Key (&own)[COUNT], Home home,
						  const Source &source) const
	{
		keys.at(home).template typed_as_keys<Key>([&](auto *from) {
#pragma unroll
			for (unsigned k = 0; k < COUNT; k++)
				own[k] = source.has(k) ? from[source.position(k)] : 0;
		});
		if (home == HOME_IN && code.encode(own) && keys.out.bytes && !*hides_bits)
			*hides_bits = true;
	}

	/* `key_of` and `position_of` take a round. Keys that are final become items again. */
	template <typename AnyShare, typename KeyOf, typename PositionOf>
	__device__ __forceinline__ void keys_store(Words words, bool are_final, AnyShare share,
						   KeyOf key_of, PositionOf position_of) const
	{
		if (!words.bytes)
			return;
		Key flip = are_final ? code.flip : 0;
		if (are_final && code.is_float)
			share_store(
				words.as<Key>(), share,
				[&](unsigned k) {
					return KeyCode<Key>{flip, true}.decode(key_of(k));
				},
				position_of);
		else
			words.typed_as_keys<Key>([&](auto *to) {
				share_store(
					to, share, [&](unsigned k) { return key_of(k) ^ flip; },
					position_of);
			});
	}

	template <typename AnyShare>
	__device__ __forceinline__ void values_load(uint32_t (&own)[AnyShare::ROUNDS], Home home,
						    AnyShare share) const
	{
		Words words = values.at(home);
		if (!words.bytes) {
			uint32_t first_column = share.begin % columns;
#pragma unroll
			for (unsigned k = 0; k < AnyShare::ROUNDS; k++)
				own[k] = first_column + share.slot(k);
			return;
		}
		words.typed([&](auto *from) {
#pragma unroll
			for (unsigned k = 0; k < AnyShare::ROUNDS; k++)
				own[k] = share.has(k) ? from[share.position(k)] : 0;
		});
	}

	/* Writes a key that is in its final position. */
	__device__ void finish(uint32_t position, Key key) const
	{
		keys.out.template typed_as_keys<Key>(
			[&](auto *to) { to[position] = code.decode(key); });
	}
};

/* A key of 8 bytes, and the position that breaks its ties. */
struct PlacedKey {
	uint64_t key;
	uint32_t position;

	__device__ PlacedKey operator~() const
	{
		return {~key, ~position};
	}
	__device__ bool operator<(PlacedKey other) const
	{
		return ((unsigned __int128)key << 32 | position) <
		       ((unsigned __int128)other.key << 32 | other.position);
	}
	__device__ PlacedKey of_lane(unsigned mask) const
	{
		return {__shfl_xor_sync(WHOLE_WARP, key, mask),
			__shfl_xor_sync(WHOLE_WARP, position, mask)};
	}
};

/* Pairs as take_segments sees them: keys with their positions, by which the values are fetched. */
template <typename Bare>
struct ShortPairs {
	static constexpr bool ARE_PACKED = sizeof(Bare) == 4;
	using Key = std::conditional_t<ARE_PACKED, uint64_t, PlacedKey>;
	Pairs<Bare> pairs;

	template <unsigned COUNT, typename Source>
	__device__ __forceinline__ void load(Key (&own)[COUNT], Home home,
					     const Source &source) const
	{
		Bare bare[COUNT];
		pairs.keys_load(bare, home, source);
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++) {
			if constexpr (ARE_PACKED)
				own[k] = (uint64_t)bare[k] << 32 | source.position(k);
			else
				own[k] = {bare[k], source.position(k)};
		}
	}

	__device__ void finish(uint32_t position, Key placed) const
	{
		if constexpr (ARE_PACKED)
			pair_write(position, placed >> 32, placed);
		else
			pair_write(position, placed.key, placed.position);
	}

	__device__ void pair_write(uint32_t position, Bare key, uint32_t origin) const
	{
		if (pairs.keys.out.bytes)
			pairs.finish(position, key);
		if (!pairs.values.out.bytes)
			return;
		uint32_t value;
		if (pairs.values.in.bytes)
			pairs.values.in.typed([&](auto *from) { value = from[origin]; });
		else
			value = origin % pairs.columns;
		pairs.values.out.typed([&](auto *to) { to[position] = value; });
	}
};
