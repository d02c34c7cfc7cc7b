/* Argsort, and sorts of many rows: positions are sorted by key, and then stably by row. */
#include "cuda/sort/sort.cuh"
#include "cuda/sort/ties.cuh"

namespace
{

/* With more, narrow positions save more than the launch that widens them costs. For this many the
 * two are even (H200). */
constexpr uint64_t MAX_WIDE_POSITIONS = 1 << 21;

template <typename Word, typename Position>
__global__ void make_keys(const void *in, unsigned item_bytes, key_rule rule, Word *keys,
			  Position *positions, uint64_t count)
{
	for (uint64_t i = grid_first(); i < count; i += grid_stride()) {
		keys[i] = (Word)key_of(bits_load(in, item_bytes, i), &rule);
		positions[i] = (Position)i;
	}
}

template <typename Word>
__global__ void make_row_keys(const Word *positions, Word columns, Word *keys, uint64_t count)
{
	for (uint64_t i = grid_first(); i < count; i += grid_stride())
		keys[i] = positions[i] / columns;
}

template <typename Word>
__global__ void write_columns(const Word *positions, Word columns, int64_t *out, uint64_t count)
{
	for (uint64_t i = grid_first(); i < count; i += grid_stride())
		out[i] = positions[i] < columns ? positions[i] : positions[i] % columns;
}

template <typename Word>
__global__ void write_items(const Word *positions, const void *in, unsigned item_bytes, void *out,
			    uint64_t count)
{
	for (uint64_t i = grid_first(); i < count; i += grid_stride())
		bits_store(out, item_bytes, i, bits_load(in, item_bytes, positions[i]));
}

/* Keys and positions have one width, which halves the sorts that must be compiled. */
template <typename Word>
cudaError_t sort_positions(const step &step, size_t *scratch_bytes, cudaStream_t stream)
{
	const sort_step &sort = step.sort;
	uint64_t count = sort.rows * sort.columns;
	unsigned item_bytes = dtype_bytes(sort.dtype), blocks = blocks_for(count);
	Carver carver{static_cast<char *>(step.scratch)};
	cub::DoubleBuffer<Word> keys{carver.take<Word>(count), carver.take<Word>(count)};
	cub::DoubleBuffer<Word> positions{carver.take<Word>(count), carver.take<Word>(count)};

	size_t cub_bytes = 0;
	auto sort_pairs = [&](void *cub_scratch, int key_bits) {
		return cub::DeviceRadixSort::SortPairs(cub_scratch, cub_bytes, keys, positions,
						       count, 0, key_bits, stream);
	};
	cudaError_t status = sort_pairs(nullptr, 8 * sizeof(Word));
	char *cub_scratch = carver.take<char>(cub_bytes);
	*scratch_bytes = carver.used_bytes;
	if (status != cudaSuccess || !step.scratch)
		return status;

	make_keys<<<blocks, BLOCK_THREADS, 0, stream>>>(step.in, item_bytes,
							key_rule_for(sort.dtype, sort.descending),
							keys.Current(), positions.Current(), count);
	status = sort_pairs(cub_scratch, 8 * item_bytes);
	if (status == cudaSuccess && sort.rows > 1) {
		make_row_keys<<<blocks, BLOCK_THREADS, 0, stream>>>(
			positions.Current(), (Word)sort.columns, keys.Current(), count);
		status = sort_pairs(cub_scratch, 64 - __builtin_clzll(sort.rows - 1));
	}
	if (status != cudaSuccess)
		return status;

	if (sort.indices)
		write_columns<<<blocks, BLOCK_THREADS, 0, stream>>>(
			positions.Current(), (Word)sort.columns, static_cast<int64_t *>(step.out),
			count);
	else
		write_items<<<blocks, BLOCK_THREADS, 0, stream>>>(positions.Current(), step.in,
								  item_bytes, step.out, count);
	return cudaGetLastError();
}

/* One row of keys of up to 4 bytes, whose positions are sorted straight into the result. */
cudaError_t sort_wide_positions(const step &step, size_t *scratch_bytes, cudaStream_t stream)
{
	const sort_step &sort = step.sort;
	int count = (int)sort.columns;
	unsigned item_bytes = dtype_bytes(sort.dtype);
	Carver carver{static_cast<char *>(step.scratch)};
	uint32_t *keys = carver.take<uint32_t>(count), *sorted_keys = carver.take<uint32_t>(count);
	int64_t *positions = carver.take<int64_t>(count);

	size_t cub_bytes = 0;
	auto sort_pairs = [&](void *cub_scratch) {
		return cub::DeviceRadixSort::SortPairs(cub_scratch, cub_bytes, keys, sorted_keys,
						       positions, static_cast<int64_t *>(step.out),
						       count, 0, 8 * item_bytes, stream);
	};
	cudaError_t status = sort_pairs(nullptr);
	char *cub_scratch = carver.take<char>(cub_bytes);
	*scratch_bytes = carver.used_bytes;
	if (status != cudaSuccess || !step.scratch)
		return status;
	make_keys<<<blocks_for(count), BLOCK_THREADS, 0, stream>>>(
		step.in, item_bytes, key_rule_for(sort.dtype, sort.descending), keys, positions,
		count);
	return sort_pairs(cub_scratch);
}

} // namespace

static cudaError_t sort_by_order(const step &step, size_t *scratch_bytes, cudaStream_t stream)
{
	bool narrow = dtype_bytes(step.sort.dtype) <= 4 &&
		      step.sort.rows * step.sort.columns <= UINT32_MAX;
	if (narrow && step.sort.rows == 1 && step.sort.columns <= MAX_WIDE_POSITIONS)
		return sort_wide_positions(step, scratch_bytes, stream);
	return narrow ? sort_positions<uint32_t>(step, scratch_bytes, stream)
		      : sort_positions<uint64_t>(step, scratch_bytes, stream);
}

cudaError_t sort_launch(const step &step, const Watch *watch, size_t *scratch_bytes,
			cudaStream_t stream)
{
	/* The zeros and NaNs of a longer sort could not be given their bits back. */
	if (dtype_is_half(step.sort.dtype))
		return step.sort.rows * step.sort.columns <= MAX_TIED_ITEMS
			       ? sort_halves(step, watch, scratch_bytes, stream)
			       : sort_by_order(step, scratch_bytes, stream);
	if (step.kind == STEP_PAIR_SORT)
		return sort_stably(step, watch, scratch_bytes, stream);
	if (rank_sort_pays(step.sort)) {
		/* A launcher is told from a query by its scratch, so it must have some. */
		*scratch_bytes = DEVICE_ALIGNMENT;
		return step.scratch ? sort_by_ranks(step, stream) : cudaSuccess;
	}
	if (sort_choice_pays(step.sort))
		return sort_as_keys_suit(step, watch, scratch_bytes, stream);
	if (stable_sort_pays(step.sort))
		return sort_stably(step, watch, scratch_bytes, stream);
	if (partition_sort_pays(step.sort))
		return sort_by_partition(step, watch, scratch_bytes, stream);
	if (step.sort.indices || step.sort.rows > 1)
		return sort_by_order(step, scratch_bytes, stream);
	if (step.sort.columns <= MAX_MERGE_SORT_ITEMS)
		return sort_by_merging(step, scratch_bytes, stream);
	return dtype_is_float(step.sort.dtype) ? sort_floats(step, scratch_bytes, stream)
					       : sort_integers(step, scratch_bytes, stream);
}
