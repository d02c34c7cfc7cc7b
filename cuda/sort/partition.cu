/* Sorting by partitions, from the most significant bits down.
 *
 * Each level splits every part that is larger than a tile into up to 256, and what fits a tile is
 * finished in shared memory. Evenly spread keys take two levels up to 1 GiB, however wide they are.
 * The host launches as many levels as any keys could need, and never waits: those that find no work
 * return at once. */
#include "cuda/sort/partition/count.cuh"
#include "cuda/sort/partition/finish.cuh"
#include "cuda/sort/partition/move.cuh"
#include "cuda/sort/partition/schedule.cuh"
#include "cuda/sort/ties.cuh"

namespace
{

/* 30 us for up to 2^19 uint32, where merging 2^15 takes 43. Floats take a level more and three
 * launches for their ties. 44 us for an argsort of 2^14, where CUB takes 53 (H100). */
constexpr uint64_t LEAST_INTEGERS = 1 << 15;
constexpr uint64_t LEAST_FLOATS = MAX_MERGE_SORT_ITEMS + 1;
constexpr uint64_t LEAST_INDICES = 1 << 14;

template <typename Bits, typename Key>
cudaError_t sort_as(const step &step, const Watch *watch, size_t *scratch_bytes,
		    cudaStream_t stream)
{
	const sort_step &sort = step.sort;
	uint64_t count = sort.rows * sort.columns;
	unsigned position_bits = sort.indices ? 64 - __builtin_clzll((count - 1) | 1) : 0;
	unsigned key_bits = 8 * sizeof(Bits) + position_bits;
	/* Keys with positions all differ, so those that share all but these low bits fit a tile. */
	unsigned unsplit_bits = sort.indices ? __builtin_ctz(TILE_KEYS<Key>) : 0;
	bool has_ties = dtype_is_float(sort.dtype) && !sort.indices;

	Carver carver{static_cast<char *>(step.scratch)};
	const Schedule<Key> schedule(sort, key_bits, unsplit_bits, carver);
	Key *spare = carver.take<Key>(schedule.levels || has_ties ? count : 0);
	TieCounts *ties = carver.take<TieCounts>(has_ties ? tie_chunks(count) : 0);
	*scratch_bytes = carver.used_bytes;
	if (!step.scratch)
		return cudaSuccess;

	Keys<Bits, Key> keys = {static_cast<const Bits *>(step.in),
				static_cast<Key *>(step.out),
				spare,
				KeyCode<Bits>::of(sort),
				position_bits,
				(uint32_t)sort.columns,
				&schedule.tally->hides_bits};
	cudaError_t status = schedule.clear(stream);
	if (status != cudaSuccess)
		return status;
	schedule.begin(step, keys, keys.code, watch, stream);
	for (unsigned depth = 0; depth < schedule.levels; depth++) {
		launch_early(count_digits<decltype(keys)>, schedule.count_blocks(), stream, keys,
			     schedule.level(depth), schedule.level(depth + 1), schedule.pieces);
		launch_early(move_keys<decltype(keys)>, schedule.move_blocks(depth), stream, keys,
			     schedule.level(depth));
	}
	if (schedule.most_pieces)
		launch_early(finish_pieces<decltype(keys)>, schedule.finish_blocks(count), stream,
			     keys, schedule.pieces);
	return has_ties ? sort_ties_launch(step, spare, ties, keys.hides_bits, stream)
			: cudaGetLastError();
}

} // namespace

bool partition_sort_takes_keys(const sort_step &sort)
{
	unsigned key_bytes = dtype_bytes(sort.dtype);
	return key_bytes == 4 || (key_bytes == 8 && !sort.indices);
}

/* For several rows or segments it wins from the start: 16 us against 82 for 64 rows of 256 (H200).
 */
bool partition_sort_pays(const sort_step &sort)
{
	uint64_t count = sort.rows * sort.columns;
	bool can_run = partition_sort_takes_keys(sort) && partition_can_run(sort);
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
