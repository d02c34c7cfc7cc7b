/* The lists in device memory through which a partition sort's kernels hand each other work. */
#pragma once

#include "cuda/runtime/block_sum.cuh"
#include "cuda/sort/partition/keys.cuh"

constexpr unsigned DIGIT_BITS = 8;
constexpr unsigned DIGITS = 1 << DIGIT_BITS;
static_assert(DIGITS == BLOCK_THREADS, "each thread looks after a digit");
constexpr unsigned LEAST_DIGIT_BITS = 4;
/* With a spare one, which makes up for short digits. */
constexpr unsigned MAX_LEVELS = 64 / DIGIT_BITS + 1;

/* The blocks for which the compiler must leave registers. Moving 2^28 keys takes 830 us with three,
 * and 890 with four (H200). */
#if __CUDA_ARCH__ == 900
constexpr unsigned SORT_BLOCKS = 4, MOVE_BLOCKS = 3;
#else
constexpr unsigned SORT_BLOCKS = 1, MOVE_BLOCKS = 1;
#endif

template <typename Key>
constexpr unsigned THREAD_KEYS = 128 / sizeof(Key);

/* What a block holds at once. */
template <typename Key>
constexpr unsigned TILE_KEYS = THREAD_KEYS<Key> *BLOCK_THREADS;

/* Keys that belong in just the positions that they have, in some order. */
struct Stretch {
	uint32_t begin, count;
	Home home;

	/* If it fits a tile, a block's threads take neighbouring keys. In these forms a constant
	 * `k` costs no instruction. */
	__device__ bool has(unsigned k) const
	{
		return (int)(count - threadIdx.x) > (int)(k * BLOCK_THREADS);
	}
	__device__ uint64_t position(unsigned k) const
	{
		return (uint64_t)(begin + threadIdx.x) + k * BLOCK_THREADS;
	}

	/* Calls `use` with each k that any lane of the warp has, and maybe a few more. */
	template <unsigned COUNT, typename Use>
	__device__ __forceinline__ void for_each_round(Use use) const
	{
		constexpr unsigned AT_ONCE = 4;
#pragma unroll
		for (unsigned first = 0; first < COUNT; first += AT_ONCE) {
			if ((int)(count - own_warp() * WARP_THREADS) <=
			    (int)(first * BLOCK_THREADS))
				return;
#pragma unroll
			for (unsigned k = first; k < first + AT_ONCE; k++)
				use(k);
		}
	}
};

/* Counters in shared memory. An atomic behind a branch would wait for the one before it, so a lane
 * that has no key counts too, in a spare counter of its own. */
template <unsigned COUNT>
struct Counters {
	uint32_t items[COUNT + WARP_THREADS];

	__device__ uint32_t add(unsigned number, bool has_key, uint32_t amount = 1)
	{
		return atomicAdd(&items[has_key ? number : COUNT + own_lane()], amount);
	}
};

/* What becomes of a part once its digits are counted. */
enum Verdict : uint8_t {
	VERDICT_MOVE,  /* to its other home, in the order of its digits */
	VERDICT_STAY,  /* they span few digits, so the next level looks closer */
	VERDICT_FILL,  /* each digit is one key, so the counts tell the result */
	VERDICT_REPEAT /* all keys are the same */
};

/* A stretch of more than a tile. Its digits divide the keys from `low` on into equal ranges,
 * unless its level has a spread. */
template <typename Key>
struct Part {
	Key low;
	Key least, most; /* of the keys counted so far */
	Stretch stretch;
	uint32_t first_tile, tiles_counted;
	uint8_t shift;
	Verdict verdict;

	__device__ unsigned tiles() const
	{
		return (stretch.count + TILE_KEYS<Key> - 1) / TILE_KEYS<Key>;
	}
	__device__ Stretch tile(uint32_t number) const
	{
		uint32_t before = (number - first_tile) * TILE_KEYS<Key>;
		return {stretch.begin + before, min(stretch.count - before, TILE_KEYS<Key>),
			stretch.home};
	}
};

struct LevelTally {
	uint32_t parts, tiles;
};

/* Begins as zeros. */
struct Tally {
	LevelTally levels[MAX_LEVELS + 1];
	uint32_t pieces;
	bool hides_bits;
};

template <typename Key>
__device__ unsigned bit_length(Key key)
{
	return sizeof(Key) == 4 ? 32 - __clz(key) : 64 - __clzll(key);
}

struct Spread;

/* The parts that one pass works on. Their tiles are numbered through. */
template <typename Key>
struct Level {
	LevelTally *tally;
	Part<Key> *parts;
	uint32_t *counts; /* DIGITS for each part; once counted, where each digit's keys go next */
	uint32_t *part_of_tile;
	/* The bits that a digit shorter than DIGIT_BITS may leave to the later levels. */
	unsigned max_short_shift;
	bool may_recount; /* a later level is spare, so a part may stay though its digits differ */
	const Spread *spread;  /* or NULL */
	unsigned spread_shift; /* the bits of a key below its top 32 */

	/* Fewer digits are written in longer runs, so a part gets only as many as give each about
	 * half a tile. A third level takes 3.1 ms for 2^30 keys that way, and else 5.3 (H100). */
	__device__ unsigned shift_for(uint32_t count, Key range) const
	{
		unsigned range_bits = bit_length(range);
		if (range_bits <= DIGIT_BITS)
			return 0;
		/* Only the digits within the range get keys. And a part that is only just over a
		 * power of two needs no more digits. */
		unsigned used_digits = (range >> (range_bits - DIGIT_BITS)) + 1;
		uint32_t halves = (count - count / 8) / used_digits / (TILE_KEYS<Key> / 2 / DIGITS);
		unsigned enough_bits = bit_length(halves);
		unsigned bits = min(max(enough_bits, LEAST_DIGIT_BITS), DIGIT_BITS);
		return max(range_bits - DIGIT_BITS, min(range_bits - bits, max_short_shift));
	}

	/* A whole warp calls this. Each lane whose stretch is over a tile adds it, with the bounds
	 * of its keys. */
	__device__ void add(Stretch stretch, Key low, Key high) const
	{
		bool adds = stretch.count > TILE_KEYS<Key>;
		Part<Key> part = {low, ~Key{}, 0, stretch};
		uint32_t number = 0;
		if (adds) {
			part.shift = shift_for(stretch.count, high - low);
			part.first_tile = atomicAdd(&tally->tiles, part.tiles());
			number = atomicAdd(&tally->parts, 1);
			parts[number] = part;
		}
		for (unsigned lanes = __ballot_sync(WHOLE_WARP, adds); lanes; lanes &= lanes - 1) {
			unsigned lane = __ffs(lanes) - 1;
			uint32_t its_number = __shfl_sync(WHOLE_WARP, number, lane);
			uint32_t first_tile = __shfl_sync(WHOLE_WARP, part.first_tile, lane);
			unsigned tiles = __shfl_sync(WHOLE_WARP, part.tiles(), lane);
			for (unsigned digit = own_lane(); digit < DIGITS; digit += WARP_THREADS)
				counts[its_number * DIGITS + digit] = 0;
			for (unsigned tile = own_lane(); tile < tiles; tile += WARP_THREADS)
				part_of_tile[first_tile + tile] = its_number;
		}
	}
};

/* Stretches that fit a tile, which the last kernel finishes. */
struct Pieces {
	uint32_t *count;
	Stretch *items;
	uint32_t window; /* a power of two, up to half a tile */

	__device__ void add(Stretch stretch) const
	{
		items[atomicAdd(count, 1)] = stretch;
	}
};

template <typename Key>
struct Bounds {
	Key least, most;

	__device__ static Bounds none()
	{
		return {~Key{}, 0};
	}
	__device__ void include(Bounds other)
	{
		least = min(least, other.least);
		most = max(most, other.most);
	}

	__device__ Bounds of_warp() const
	{
#if __CUDA_ARCH__ >= 800
		if constexpr (sizeof(Key) == 4)
			return {__reduce_min_sync(WHOLE_WARP, least),
				__reduce_max_sync(WHOLE_WARP, most)};
#endif
		Bounds all = *this;
#pragma unroll
		for (unsigned mask = 1; mask < WARP_THREADS; mask *= 2)
			all.include({__shfl_xor_sync(WHOLE_WARP, all.least, mask),
				     __shfl_xor_sync(WHOLE_WARP, all.most, mask)});
		return all;
	}

	/* There is a barrier inside, and must be one before the next call. */
	__device__ Bounds of_block() const
	{
		__shared__ Bounds warps[BLOCK_WARPS];
		Bounds own = of_warp();
		if (own_lane() == 0)
			warps[own_warp()] = own;
		__syncthreads();
		return warps[own_lane() % BLOCK_WARPS].of_warp();
	}
};
