/* Sorting one row of floats.
 *
 * CUB orders NaNs by their bits, so that some come first. Two more kernels put them all last, in
 * their input order. Without NaNs both return at once, so the usual sort makes no extra pass. */
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "cuda/sort/sort.cuh"

namespace
{

constexpr unsigned MAX_CHUNKS = 1024;
constexpr unsigned LEAST_CHUNK_ITEMS = 16 * BLOCK_THREADS;

struct Survey {
	bool any_nan;
	uint64_t leading_nans;
	uint64_t nans_in_chunk[MAX_CHUNKS]; /* of the input; a block has one chunk */
};

struct Chunk {
	uint64_t begin, end;

	__device__ explicit Chunk(uint64_t count)
	{
		uint64_t items = (count + gridDim.x - 1) / gridDim.x;
		begin = min(blockIdx.x * items, count);
		end = min(begin + items, count);
	}
};

/* Every thread gets the sum. */
__device__ uint64_t block_sum(uint64_t value)
{
	using Reduce = cub::BlockReduce<uint64_t, BLOCK_THREADS>;
	__shared__ typename Reduce::TempStorage storage;
	__shared__ uint64_t shared_sum;
	__syncthreads();
	uint64_t sum = Reduce(storage).Sum(value);
	if (threadIdx.x == 0)
		shared_sum = sum;
	__syncthreads();
	return shared_sum;
}

template <typename Float>
__device__ uint64_t count_leading_nans(const Float *sorted, uint64_t count, bool descending)
{
	/* The sign is read as a bit, since arithmetic on a NaN need not keep it. */
	using Bits = std::conditional_t<sizeof(Float) == 4, int32_t, int64_t>;
	uint64_t low = 0, high = count;
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		bool negative = reinterpret_cast<const Bits *>(sorted)[middle] < 0;
		if (isnan(sorted[middle]) && negative != descending)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

template <typename Float>
__global__ void survey_nans(const Float *in, const Float *sorted, Float *shifted, uint64_t count,
			    bool descending, Survey *survey)
{
	bool any_nan = isnan(sorted[0]) || isnan(sorted[count - 1]);
	uint64_t leading = any_nan ? count_leading_nans(sorted, count, descending) : 0;
	if (grid_first() == 0) {
		survey->any_nan = any_nan;
		survey->leading_nans = leading;
	}
	if (!any_nan)
		return;

	Chunk chunk(count);
	uint64_t nans = 0;
	for (uint64_t i = chunk.begin + threadIdx.x; i < chunk.end; i += BLOCK_THREADS) {
		nans += isnan(in[i]);
		if (leading && i >= leading)
			shifted[i - leading] = sorted[i];
	}
	nans = block_sum(nans);
	if (threadIdx.x == 0)
		survey->nans_in_chunk[blockIdx.x] = nans;
}

template <typename Float>
__global__ void put_nans_last(const Float *in, Float *sorted, const Float *shifted, uint64_t count,
			      const Survey *survey)
{
	if (!survey->any_nan)
		return;
	uint64_t all = 0, before = 0;
	for (unsigned chunk = threadIdx.x; chunk < gridDim.x; chunk += BLOCK_THREADS) {
		all += survey->nans_in_chunk[chunk];
		before += chunk < blockIdx.x ? survey->nans_in_chunk[chunk] : 0;
	}
	uint64_t numbers = count - block_sum(all);
	uint64_t next = numbers + block_sum(before);

	using Scan = cub::BlockScan<unsigned, BLOCK_THREADS>;
	__shared__ typename Scan::TempStorage storage;
	Chunk chunk(count);
	for (uint64_t tile = chunk.begin; tile < chunk.end; tile += BLOCK_THREADS) {
		uint64_t i = tile + threadIdx.x;
		bool inside = i < chunk.end;
		if (inside && i < numbers && survey->leading_nans)
			sorted[i] = shifted[i];
		unsigned is_nan = inside && isnan(in[i]), rank, nans;
		if (!__syncthreads_or(is_nan))
			continue;
		Scan(storage).ExclusiveSum(is_nan, rank, nans);
		if (is_nan)
			sorted[next + rank] = in[i];
		next += nans;
	}
}

template <typename Float>
cudaError_t sort_with_nans_last(const step &step, size_t *scratch_bytes, cudaStream_t stream)
{
	uint64_t count = step.sort.columns;
	size_t cub_bytes = 0;
	cudaError_t status = radix_sort_keys<Float>(step, nullptr, &cub_bytes, stream);
	Carver carver{static_cast<char *>(step.scratch)};
	Survey *survey = carver.take<Survey>(1);
	/* CUB has finished with its scratch by the time that the keys are shifted through it. */
	char *shared = carver.take<char>(max_u64(cub_bytes, count * sizeof(Float)));
	*scratch_bytes = carver.used_bytes;
	if (status != cudaSuccess || !step.scratch)
		return status;

	status = radix_sort_keys<Float>(step, shared, &cub_bytes, stream);
	if (status != cudaSuccess)
		return status;
	auto in = static_cast<const Float *>(step.in);
	auto out = static_cast<Float *>(step.out), shifted = reinterpret_cast<Float *>(shared);
	unsigned chunks = min(blocks_for(count, LEAST_CHUNK_ITEMS), MAX_CHUNKS);
	survey_nans<<<chunks, BLOCK_THREADS, 0, stream>>>(in, out, shifted, count,
							  step.sort.descending, survey);
	put_nans_last<<<chunks, BLOCK_THREADS, 0, stream>>>(in, out, shifted, count, survey);
	return cudaGetLastError();
}

} // namespace

cudaError_t sort_floats(const step &step, size_t *scratch_bytes, cudaStream_t stream)
{
	return step.sort.dtype == DTYPE_FLOAT32
		       ? sort_with_nans_last<float>(step, scratch_bytes, stream)
		       : sort_with_nans_last<double>(step, scratch_bytes, stream);
}
