/* Sorting keys with values by stable partitions, from the most significant bits down.
 *
 * The levels and their lists are those of partition.cu. But here each move keeps the order of equal
 * digits, so that a value needs no position beside it, and equal keys need no further work. An
 * argsort's values are the keys' columns. Short rows and narrow keys come here even without values,
 * and then a last level only counts them. */
#include "cuda/sort/partition/schedule.cuh"
#include "cuda/sort/stable/finish.cuh"
#include "cuda/sort/stable/move.cuh"
#include "cuda/sort/ties.cuh"

namespace
{

/* The merge sort takes as long for this many bytes: 26 us (H200). */
constexpr uint64_t LEAST_BYTE_KEYS = 1 << 13;

Homes homes_take(Words in, Words out, unsigned spare_bytes, unsigned spares, uint64_t count,
		 void *lent, Carver &carver)
{
	auto take = [&](bool is_used) {
		return Words{carver.take<char>(is_used ? count * spare_bytes : 0), spare_bytes};
	};
	return {in, lent ? Words{lent, spare_bytes} : take(spares > 0), take(spares > 1), out};
}

template <typename Key>
cudaError_t sort_as(const step &step, const Watch *watch, size_t *scratch_bytes,
		    cudaStream_t stream)
{
	const sort_step &sort = step.sort;
	uint64_t count = sort.rows * sort.columns;
	unsigned key_bytes = dtype_bytes(sort.dtype);
	unsigned in_value_bytes = sort.values.count ? dtype_bytes(sort.values.dtype) : 0;
	unsigned out_value_bytes = sort.indices ? sizeof(int64_t) : in_value_bytes;
	void *keys_out = out_value_bytes ? sort.keys_out : step.out;
	bool may_have_ties =
		dtype_is_float(sort.dtype) && (step.kind == STEP_PAIR_SORT || !sort.indices);

	Carver carver{static_cast<char *>(step.scratch)};
	const Schedule<ListKey> schedule(sort, 8 * key_bytes, 0, carver);
	/* The last level writes to the output. */
	unsigned spares = schedule.levels ? schedule.levels - 1 : 0;
	Pairs<Key> pairs = {homes_take({const_cast<void *>(step.in), key_bytes},
				       {keys_out, keys_out ? key_bytes : 0}, key_bytes,
				       spares + may_have_ties, count, sort.spare_keys, carver),
			    homes_take({const_cast<void *>(sort.values.items), in_value_bytes},
				       {step.out, out_value_bytes},
				       min_u64(out_value_bytes, MAX_CARRIED_BYTES), spares, count,
				       nullptr, carver),
			    KeyCode<Key>::of(sort), (uint32_t)sort.columns};
	TileSums sums = {carver.take<uint32_t>(schedule.most_tiles * DIGITS),
			 carver.take<uint32_t>(schedule.count_blocks() * DIGITS),
			 schedule.count_blocks()};
	TieCounts *ties = carver.take<TieCounts>(may_have_ties ? tie_chunks(count) : 0);
	*scratch_bytes = carver.used_bytes;
	if (!step.scratch)
		return cudaSuccess;

	pairs.hides_bits = &schedule.tally->hides_bits;
	cudaError_t status = schedule.clear(stream);
	if (status != cudaSuccess)
		return status;
	bool has_groups = !sort.segments.count && sort.columns <= TILE_PAIRS;
	RowGroup group = has_groups ? RowGroup::of(sort.columns) : RowGroup{};
	if (!has_groups)
		schedule.begin(step, ShortPairs<Key>{pairs}, pairs.code, watch, stream);
	for (unsigned depth = 0; depth < schedule.levels; depth++) {
		Level<ListKey> level = schedule.level(depth);
		launch_early(count_pairs<Key>, sums.most_runs, stream, pairs, level,
			     schedule.level(depth + 1), schedule.pieces, sums);
		launch_early(sum_runs, SUM_BLOCKS, stream,
			     static_cast<const LevelTally *>(level.tally), sums);
		launch_early(move_pairs<Key>,
			     divide_up(schedule.move_blocks(depth), MOVED_TILES<Key>), stream,
			     pairs, level, sums);
	}
	uint64_t groups = has_groups ? divide_up(sort.rows, group.rows) : 0;
	if (unsigned blocks =
		    has_groups ? blocks_for_tiles(groups, groups) : schedule.finish_blocks(count))
		launch_early(finish_pairs<Key>, blocks, stream, pairs, schedule.pieces, group,
			     (uint32_t)count, watch);
	if (!may_have_ties || !keys_out)
		return cudaGetLastError();
	struct step of_keys = step;
	of_keys.out = keys_out;
	return sort_ties_launch(of_keys, pairs.keys.spare.items, ties, pairs.hides_bits, stream);
}

/* For keys that partition.cu could sort too. Each pair of times is for that sort and then this, in
 * microseconds, and for rows with 2^25 items in all (H200). */
bool beats_unstable(const sort_step &sort)
{
	if (sort.segments.count) {
		/* For 2^26 items in segments of about 1,000: 1,595 and 1,014 for an argsort of
		 * float32, and 3,094 and 1,559 for a sort of float64. In segments of about 8, 845
		 * and 983 for that argsort. */
		bool are_long = sort.columns / sort.segments.count > MAX_SHORT_SEGMENT;
		return are_long && (sort.indices || sort.dtype == DTYPE_FLOAT64);
	}
	if (sort.rows == 1)
		return false;
	/* 575 and 567 for rows of 16,384 int32, and 561 and 630 for rows of 40,000. */
	if (sort.indices)
		return sort.columns <= 4 * TILE_PAIRS;
	/* Its warps are quick for short rows that fill them, and its bins for long rows of
	 * integers. For int32: 344 and 207 in rows of 2, 134 and 216 in rows of 64, 1,032 and 245
	 * in rows of 300, and 220 and 242 in rows of 2,100. */
	bool suits_warps = sort.columns >= 4 && sort.columns * dtype_bytes(sort.dtype) <= 512;
	return !suits_warps &&
	       sort.columns <= (dtype_is_float(sort.dtype) ? TILE_PAIRS : TILE_PAIRS / 2);
}

} // namespace

bool stable_sort_pays(const sort_step &sort)
{
	if (!partition_can_run(sort))
		return false;
	if (partition_sort_takes_keys(sort))
		return beats_unstable(sort) && own_kernel_pays(true);
	/* For one row of 2^26 int16, CUB takes 741 us, and we 870 (H200). */
	bool is_one_row = sort.rows == 1 && !sort.segments.count;
	return own_kernel_pays(sort.indices || !is_one_row ||
			       (dtype_bytes(sort.dtype) == 1 && sort.columns >= LEAST_BYTE_KEYS));
}

bool pair_sort_pays(const sort_step &sort)
{
	return partition_can_run(sort) && own_kernel_pays(!rank_sort_pays(sort));
}

cudaError_t sort_stably(const step &step, const Watch *watch, size_t *scratch_bytes,
			cudaStream_t stream)
{
	return dtype_bytes(step.sort.dtype) == 8
		       ? sort_as<uint64_t>(step, watch, scratch_bytes, stream)
		       : sort_as<uint32_t>(step, watch, scratch_bytes, stream);
}
