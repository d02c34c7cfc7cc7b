/* Sorting by partitions, from the most significant bits down.
 *
 * Each level splits every part that is larger than a tile into up to 256, and what fits a tile is
 * finished in shared memory. Evenly spread keys take two levels up to 1 GiB, however wide they are.
 * The host launches as many levels as any keys could need, and never waits: those that find no work
 * return at once. */
#include "cuda/sort/partition/count.cuh"
#include "cuda/sort/partition/finish.cuh"
#include "cuda/sort/partition/move.cuh"
#include "cuda/sort/partition/segments.cuh"
#include "cuda/sort/ties.cuh"

namespace
{

/* Positions have 32 bits, with room to add a tile. */
constexpr uint64_t MAX_ITEMS = INT32_MAX;

/* 30 us for up to 2^19 uint32, where merging 2^15 takes 43. Floats take a level more and three
 * launches for their ties. 44 us for an argsort of 2^14, where CUB takes 53 (H100). */
constexpr uint64_t LEAST_INTEGERS = 1 << 15;
constexpr uint64_t LEAST_FLOATS = MAX_MERGE_SORT_ITEMS + 1;
constexpr uint64_t LEAST_INDICES = 1 << 14;

/* Short digits need a spare level, and for fewer keys only just pay for it (H100). */
constexpr uint64_t LEAST_KEYS_FOR_SHORT_DIGITS = 1 << 23;

/* More would keep a small job waiting for room, and fewer would make the empty levels slow: 8 us a
 * launch at 2^28 keys, and 23 with one (H100). */
constexpr unsigned TILES_PER_BLOCK = 4;
constexpr unsigned LEAST_BLOCKS = 1024;

/* Floats and large counts fill three levels. Those move one tile a block, which keeps the tiles in
 * order: 910 us for the second level of 2^28 keys, against 1,080 (H100). */
constexpr unsigned USUAL_LEVELS = 3;

unsigned blocks_for_tiles(uint64_t likely_tiles, uint64_t most_tiles,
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

/* The most work that any keys could make. */
template <typename Key>
struct Limits {
	uint64_t parts = 0, tiles = 0, pieces = 0;
	unsigned levels = 0;
	uint32_t window;

	Limits(uint64_t count, const Segments &segments, unsigned split_bits, bool has_spare_level)
	    : window(window_for<Key>(count))
	{
		uint64_t longest = segments.offsets.count ? count : segments.row_length;
		if (longest > MAX_SHORT_SEGMENT)
			pieces = min_u64(segments.count, count / MAX_SHORT_SEGMENT);
		if (longest <= TILE_KEYS<Key>)
			return;
		levels = divide_up(split_bits, DIGIT_BITS) + has_spare_level;
		parts = count / TILE_KEYS<Key>;
		tiles = 2 * parts + 1;
		/* In each level, one begins at most in each window of a part, and at each digit of
		 * more than that. */
		pieces += levels * (parts + 2 * (count / window));
	}
};

template <typename Bits, typename Key>
cudaError_t sort_as(const step &step, const Watch *watch, size_t *scratch_bytes,
		    cudaStream_t stream)
{
	const sort_step &sort = step.sort;
	uint64_t count = sort.rows * sort.columns;
	Segments segments = {Offsets::of(sort.segments),
			     (uint32_t)(sort.segments.count ? sort.segments.count - 1 : sort.rows),
			     (uint32_t)sort.columns};
	unsigned position_bits = sort.indices ? 64 - __builtin_clzll((count - 1) | 1) : 0;
	unsigned key_bits = 8 * sizeof(Bits) + position_bits;
	/* Keys with positions all differ, so those that share all but these low bits fit a tile. */
	unsigned unsplit_bits = sort.indices ? __builtin_ctz(TILE_KEYS<Key>) : 0;
	bool has_short_digits = own_kernel_pays(count >= LEAST_KEYS_FOR_SHORT_DIGITS);
	Limits<Key> most(count, segments, key_bits - unsplit_bits, has_short_digits);
	bool has_ties = dtype_is_float(sort.dtype) && !sort.indices;

	Carver carver{static_cast<char *>(step.scratch)};
	Tally *tally = carver.take<Tally>(1);
	Key *spare = carver.take<Key>(most.levels || has_ties ? count : 0);
	TieCounts *ties = carver.take<TieCounts>(has_ties ? tie_chunks(count) : 0);
	Stretch *piece_list = carver.take<Stretch>(most.pieces);
	Level<Key> levels[2];
	for (Level<Key> &level : levels)
		level = {nullptr, carver.take<Part<Key>>(most.parts),
			 carver.take<uint32_t>(most.parts * DIGITS),
			 carver.take<uint32_t>(most.tiles)};
	*scratch_bytes = carver.used_bytes;
	if (!step.scratch)
		return cudaSuccess;

	Keys<Bits, Key> keys = {static_cast<const Bits *>(step.in),
				static_cast<Key *>(step.out),
				spare,
				KeyCode<Bits>::of(sort),
				position_bits,
				(uint32_t)sort.columns,
				&tally->hides_bits};
	Pieces pieces = {&tally->pieces, piece_list, most.window};
	auto level_at = [&](unsigned depth) {
		Level<Key> level = levels[depth % 2];
		level.tally = &tally->levels[depth];
		/* The first level knows nothing of how the keys are spread. */
		if (has_short_digits && depth > 0 && depth < most.levels)
			level.max_short_shift =
				(most.levels - 1 - depth) * DIGIT_BITS + unsplit_bits;
		return level;
	};
	cudaError_t status = cudaMemsetAsync(tally, 0, sizeof *tally, stream);
	if (status != cudaSuccess)
		return status;
	take_segments<<<segments.blocks(), BLOCK_THREADS, 0, stream>>>(
		keys, segments, level_at(0), ~Key{} >> (8 * sizeof(Key) - key_bits), pieces, watch);
	for (unsigned depth = 0; depth < most.levels; depth++) {
		launch_early(count_digits<decltype(keys)>, blocks_for_tiles(most.parts, most.tiles),
			     stream, keys, level_at(depth), level_at(depth + 1), pieces);
		launch_early(move_keys<decltype(keys)>,
			     blocks_for_tiles(most.parts, most.tiles,
					      depth < USUAL_LEVELS ? 1 : TILES_PER_BLOCK),
			     stream, keys, level_at(depth));
	}
	if (most.pieces)
		launch_early(finish_pieces<decltype(keys)>,
			     blocks_for_tiles(count / pieces.window, most.pieces), stream, keys,
			     pieces);
	return has_ties ? sort_ties_launch(step, spare, ties, keys.hides_bits, stream)
			: cudaGetLastError();
}

} // namespace

/* For several rows or segments it wins from the start: 16 us against 82 for 64 rows of 256 (H200).
 */
bool partition_sort_pays(const sort_step &sort)
{
	unsigned item_bytes = dtype_bytes(sort.dtype);
	uint64_t count = sort.rows * sort.columns;
	bool can_run = (item_bytes == 4 || (item_bytes == 8 && !sort.indices)) &&
		       count <= MAX_ITEMS && Offsets::can_hold(sort.segments);
	bool is_one_row = sort.rows == 1 && !sort.segments.count;
	uint64_t least = sort.indices                 ? LEAST_INDICES
			 : dtype_is_float(sort.dtype) ? LEAST_FLOATS
						      : LEAST_INTEGERS;
	return can_run && own_kernel_pays(!is_one_row || count >= least);
}

cudaError_t sort_by_partition(const step &step, const Watch *watch, size_t *scratch_bytes,
			      cudaStream_t stream)
{
	if (step.sort.indices)
		return sort_as<uint32_t, uint64_t>(step, watch, scratch_bytes, stream);
	return dtype_bytes(step.sort.dtype) == 4
		       ? sort_as<uint32_t, uint32_t>(step, watch, scratch_bytes, stream)
		       : sort_as<uint64_t, uint64_t>(step, watch, scratch_bytes, stream);
}
