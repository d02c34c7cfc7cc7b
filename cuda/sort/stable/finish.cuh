/* The last kernel of a stable partition sort: a block finishes a piece in shared memory.
 *
 * It finds the order of the piece's slots, by bins if the keys are spread well enough, and else by
 * a radix sort over the bits that vary. Then it reads the keys and the values in that order. */
#pragma once

#include "cuda/runtime/early_launch.cuh"
#include "cuda/sort/stable/bin_order.cuh"
#include "cuda/sort/stable/digit_order.cuh"

/* Counting through this many keys of a bin costs about as much as a pass of the radix sort. */
constexpr unsigned BIN_KEYS_PER_PASS = 16;

__device__ inline unsigned passes_for(unsigned bits)
{
	return (bits + DIGIT_BITS - 1) / DIGIT_BITS;
}

template <typename Key>
struct PairFinishSpace {
	union {
		Bins bins;
		Key keys[TILE_PAIRS]; /* by slot, less the least of them */
		uint32_t values[TILE_PAIRS];
	};
	uint16_t order[TILE_PAIRS];
	WarpCounts counts;
};

template <typename Key>
__device__ __forceinline__ bool order_is_right(const PairFinishSpace<Key> &space, Share share,
					       RowGroup group)
{
	bool is_wrong = false;
	share.for_each_round([&](unsigned k) {
		unsigned place = share.slot(k);
		if (share.has(k) && group.column_of(place))
			is_wrong |=
				space.keys[space.order[place]] < space.keys[space.order[place - 1]];
	});
	return !__syncthreads_or(is_wrong);
}

/* The last passes are by row. There must be a barrier before it, and there is one at its end. */
template <typename Key>
__device__ __forceinline__ void order_by_digits(PairFinishSpace<Key> &space, Share share,
						RowGroup group, unsigned key_passes)
{
	for (unsigned pass = 0; pass < key_passes + passes_for(group.row_bits()); pass++) {
		uint32_t slots[THREAD_PAIRS] = {}, places[THREAD_PAIRS] = {};
		const uint8_t *key_bytes = reinterpret_cast<const uint8_t *>(space.keys);
		share.for_each_round([&](unsigned k) {
			slots[k] = pass ? space.order[share.slot(k)] : share.slot(k);
			if (pass < key_passes)
				places[k] = key_bytes[slots[k] * sizeof(Key) + pass];
			else
				places[k] = (uint8_t)(group.row_of(slots[k]) >>
						      (pass - key_passes) * DIGIT_BITS);
		});
		digits_to_places(places, share, space.counts);
		share.for_each_round([&](unsigned k) { space.order[places[k]] = slots[k]; });
		__syncthreads();
	}
}

/* Leaves the piece's order in the space, and its keys too if they are wanted. Returns what was
 * subtracted from them. */
template <typename Key>
__device__ __forceinline__ Key piece_order(const Pairs<Key> &pairs, Stretch piece, Share share,
					   RowGroup group, PairFinishSpace<Key> &space)
{
	Key keys[THREAD_PAIRS];
	pairs.keys_load(keys, piece.home, share);
	pairs.values.at(piece.home).prefetch(piece);
	space.bins.clear();
	auto bounds = Bounds<Key>::none();
	share.for_each_round([&](unsigned k) {
		if (share.has(k))
			bounds.include({keys[k], keys[k]});
	});
	const Grading<Key> grading(bounds.of_block(), pairs.code);
	unsigned key_passes = passes_for(grading.range_bits);
	unsigned passes = key_passes + passes_for(group.row_bits());

	bool is_ordered = false;
	if (passes > 1) {
		uint32_t grades[THREAD_PAIRS] = {};
		grading.grade(grades, keys, share, pairs.code);
		grades_separate(grades, share, group);
		is_ordered = space.bins.order_find(space.order, grades, share,
						   passes * BIN_KEYS_PER_PASS);
		__syncthreads();
		if (is_ordered && grading.is_exact(group) && !pairs.keys.out.bytes)
			return 0;
	}
	share.for_each_round(
		[&](unsigned k) { space.keys[share.slot(k)] = keys[k] - grading.bounds.least; });
	__syncthreads();
	if (!is_ordered || !(grading.is_exact(group) || order_is_right(space, share, group)))
		order_by_digits(space, share, group, key_passes);
	return grading.bounds.least;
}

template <typename Key>
__device__ __forceinline__ void piece_finish(const Pairs<Key> &pairs, Stretch piece, RowGroup group,
					     PairFinishSpace<Key> &space)
{
	const Share share(piece);
	Key least = piece_order(pairs, piece, share, group, space);
	bool has_values = pairs.values.at(piece.home).bytes;
	uint32_t values[THREAD_PAIRS] = {};
	if (has_values)
		pairs.values_load(values, piece.home, share);
	auto slot_of = [&](unsigned k) { return space.order[share.slot(k)] % TILE_PAIRS; };
	auto position_of = [&](unsigned k) { return share.position(k); };
	pairs.keys_store(
		pairs.keys.out, true, share,
		[&](unsigned k) { return space.keys[slot_of(k)] + least; }, position_of);
	if (has_values) {
		__syncthreads();
		share.for_each_round([&](unsigned k) { space.values[share.slot(k)] = values[k]; });
		__syncthreads();
		pairs.values.out.typed([&](auto *to) {
			share_store(
				to, share, [&](unsigned k) { return space.values[slot_of(k)]; },
				position_of);
		});
	} else if (pairs.values.out.bytes) {
		uint32_t first_column = piece.begin % pairs.columns;
		share_store(
			pairs.values.out.template as<uint64_t>(), share,
			[&](unsigned k) { return first_column + group.column_of(slot_of(k)); },
			position_of);
	}
}

/* With a group it takes `count` pairs from the input, and else the listed pieces. */
template <typename Key>
__global__ __launch_bounds__(BLOCK_THREADS,
			     PAIR_FINISH_BLOCKS) void finish_pairs(Pairs<Key> pairs, Pieces pieces,
								   RowGroup group, uint32_t count,
								   const Watch *watch)
{
	__shared__ PairFinishSpace<Key> space;
	earlier_kernel_await();
	if (watch->halted)
		return;
	uint32_t group_pairs = group.rows * group.columns.value;
	uint32_t end = group_pairs ? (count - 1) / group_pairs + 1 : *pieces.count;
	for (uint32_t number = blockIdx.x; number < end; number += gridDim.x) {
		uint32_t begin = number * group_pairs;
		const Stretch piece =
			group_pairs ? Stretch{begin, min(count - begin, group_pairs), HOME_IN}
				    : pieces.items[number];
		piece_finish(pairs, piece, group, space);
		__syncthreads();
	}
}
