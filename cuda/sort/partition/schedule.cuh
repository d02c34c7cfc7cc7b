/* What the host settles before a partition sort: its levels, its grids and room for its lists. */
#pragma once

#include "cuda/sort/partition/segments.cuh"
#include "cuda/sort/partition/spread.cuh"

/* Positions have 32 bits, with room to add a tile. */
constexpr uint64_t MAX_PARTITION_ITEMS = INT32_MAX;

/* Short digits need a spare level, and for fewer keys only just pay for it (H100). */
constexpr uint64_t LEAST_KEYS_FOR_SHORT_DIGITS = 1 << 23;

/* More would keep a small job waiting for room, and fewer would make the empty levels slow: 8 us a
 * launch at 2^28 keys, and 23 with one (H100). */
constexpr unsigned TILES_PER_BLOCK = 4;
constexpr unsigned LEAST_BLOCKS = 1024;

/* Uneven keys and large counts fill three levels. Those move one tile a block, which keeps the
 * tiles in order: 910 us for the second level of 2^28 keys, against 1,080 (H100). */
constexpr unsigned USUAL_LEVELS = 3;

inline unsigned blocks_for_tiles(uint64_t likely_tiles, uint64_t most_tiles,
				 unsigned per_block = TILES_PER_BLOCK)
{
	return min_u64(most_tiles, max_u64(likely_tiles / per_block, LEAST_BLOCKS));
}

/* Until the pieces fill the GPU, a sort waits for its slowest. That is one that joins many digits
 * of uneven counts, as floats have around zero, so few keys are joined in smaller windows. */
template <typename Key>
uint32_t window_for(uint64_t count)
{
	constexpr unsigned LEAST_WINDOW = 512, ENOUGH_PIECES = 512;
	uint32_t window = TILE_KEYS<Key> / 2;
	while (window > LEAST_WINDOW && count / window < ENOUGH_PIECES)
		window /= 2;
	return window;
}

inline bool partition_can_run(const sort_step &sort)
{
	return sort.rows * sort.columns <= MAX_PARTITION_ITEMS && Offsets::can_hold(sort.segments);
}

template <typename Key>
struct Schedule {
	Segments segments;
	bool has_spare_level, has_spread;
	/* The most work that any keys could make. */
	uint64_t most_parts = 0, most_tiles = 0, most_pieces = 0;
	unsigned levels = 0, key_bits, unsplit_bits;
	Tally *tally;
	Spread *spread;
	Pieces pieces;
	Level<Key> lists[2];

	Schedule(const sort_step &sort, unsigned key_bits, unsigned unsplit_bits, Carver &carver)
	    : segments(Segments::of(sort)), key_bits(key_bits), unsplit_bits(unsplit_bits)
	{
		uint64_t count = sort.rows * sort.columns;
		uint32_t window = window_for<Key>(count);
		has_spare_level = key_bits > 2 * DIGIT_BITS &&
				  own_kernel_pays(count >= LEAST_KEYS_FOR_SHORT_DIGITS);
		if (sort.columns > MAX_SHORT_SEGMENT)
			most_pieces = min_u64(segments.count, count / MAX_SHORT_SEGMENT);
		if (sort.columns > TILE_KEYS<Key>) {
			levels = divide_up(key_bits - unsplit_bits, DIGIT_BITS) + has_spare_level;
			most_parts = count / TILE_KEYS<Key>;
			most_tiles = 2 * most_parts + 1;
			/* In each level, one begins at most in each window of a part, and at each
			 * digit of more than that. */
			most_pieces += levels * (most_parts + 2 * (count / window));
		}
		/* A spread may part no keys at all, which the spare level makes up for. Shorter
		 * rows do better without: 775 us against 1,034 for 2^25 float64 in rows of 8,192
		 * (H200). */
		has_spread = has_spare_level && dtype_is_float(sort.dtype) &&
			     sort.columns > 2 * TILE_KEYS<Key>;
		spread = has_spread ? carver.take<Spread>(1) : nullptr;
		tally = carver.take<Tally>(1);
		pieces = {tally ? &tally->pieces : nullptr, carver.take<Stretch>(most_pieces),
			  window};
		for (Level<Key> &level : lists)
			level = {nullptr, carver.take<Part<Key>>(most_parts),
				 carver.take<uint32_t>(most_parts * DIGITS),
				 carver.take<uint32_t>(most_tiles)};
	}

	Level<Key> level(unsigned depth) const
	{
		Level<Key> level = lists[depth % 2];
		level.tally = &tally->levels[depth];
		level.spread = depth == 0 ? spread : nullptr;
		level.may_recount = depth == 0 && has_spare_level && !has_spread;
		level.spread_shift = key_bits - 32;
		/* The first level knows nothing of how the keys are spread. */
		if (has_spare_level && depth > 0 && depth < levels)
			level.max_short_shift = (levels - 1 - depth) * DIGIT_BITS + unsplit_bits;
		return level;
	}

	unsigned count_blocks() const
	{
		return blocks_for_tiles(most_parts, most_tiles);
	}
	unsigned move_blocks(unsigned depth) const
	{
		return blocks_for_tiles(most_parts, most_tiles,
					depth < USUAL_LEVELS ? 1 : TILES_PER_BLOCK);
	}
	unsigned finish_blocks(uint64_t count) const
	{
		return blocks_for_tiles(count / pieces.window, most_pieces);
	}

	cudaError_t clear(cudaStream_t stream) const
	{
		return cudaMemsetAsync(tally, 0, sizeof *tally, stream);
	}

	/* Sorts the short segments, and lists the others. */
	template <typename Keys, typename Bits>
	void begin(const step &step, const Keys &keys, KeyCode<Bits> code, const Watch *watch,
		   cudaStream_t stream) const
	{
		take_segments<<<segments.blocks(), BLOCK_THREADS, 0, stream>>>(
			keys, segments, level(0), ~Key{} >> (8 * sizeof(Key) - key_bits), pieces,
			watch);
		if (has_spread)
			launch_early(sample_spread<Bits>, 1, stream,
				     static_cast<const Bits *>(step.in),
				     step.sort.rows * step.sort.columns, code, spread);
	}
};
