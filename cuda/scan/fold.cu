/* Any scan, as one scan of its terms. The operator and the dtypes are chosen at run time, so three
 * kernels are compiled and not hundreds. */
#include "cuda/scan/fold.cuh"
#include "cuda/scan/look_back.cuh"

namespace
{

/* An odd number keeps threads to different banks. */
template <value_kind KIND>
constexpr unsigned THREAD_TERMS = KIND == VALUE_COMPLEX ? 5 : 7;

/* A batch's largest scan has a term for each item, and one for a stream's total. */
constexpr uint64_t MAX_BLOCK_TERMS = BATCH_ITEMS + 1;

/* Left to itself the compiler takes 32 registers, so that seven blocks fit. A reverse sum of 2^26
 * int32 then takes 2,020 us, against 1,170 with this bound (H200). */
constexpr unsigned FOLD_BLOCKS = 4;

/* Neighbouring threads load and store neighbouring terms, and each combines a run of them. */
template <value_kind KIND>
__global__ __launch_bounds__(BLOCK_THREADS,
			     FOLD_BLOCKS) void fold_tiles(const __grid_constant__ step step,
							  TileStatus<Term<KIND>> tile_status)
{
	constexpr unsigned TILE_TERMS = THREAD_TERMS<KIND> * BLOCK_THREADS;
	__shared__ Term<KIND> terms[TILE_TERMS];
	const fold_step &fold = step.fold;
	uint64_t first = (uint64_t)blockIdx.x * TILE_TERMS, left = fold_count(&fold) - first;
	for (unsigned i = threadIdx.x; i < TILE_TERMS; i += BLOCK_THREADS)
		terms[i] = i < left ? term_load<KIND>(fold, step.in, first + i) : Term<KIND>{};
	__syncthreads();

	Combine<KIND> combine{fold.op, fold.out_dtype};
	Term<KIND> *own = &terms[threadIdx.x * THREAD_TERMS<KIND>], total = own[0];
	for (unsigned k = 1; k < THREAD_TERMS<KIND>; k++)
		own[k] = total = combine(total, own[k]);
	/* The very first term begins a segment, so nothing is ever combined with that empty one. */
	Term<KIND> before = threads_before(total, Term<KIND>{}, tile_status, combine);
	for (unsigned k = 0; k < THREAD_TERMS<KIND>; k++)
		own[k] = combine(before, own[k]);
	__syncthreads();

	for (unsigned i = threadIdx.x; i < TILE_TERMS && i < left; i += BLOCK_THREADS)
		fold_store(&fold, step.out, KIND, first + i, terms[i].whole());
}

template <value_kind KIND>
cudaError_t fold_as(const step &step, LaneTileStatus *lane_tile_status, size_t *scratch_bytes,
		    cudaStream_t stream)
{
	uint64_t count = fold_count(&step.fold);
	uint64_t tiles = divide_up(count, THREAD_TERMS<KIND> * BLOCK_THREADS);
	Carver carver{static_cast<char *>(step.scratch)};
	auto tile_status = TileStatus<Term<KIND>>::carve(carver, tiles);
	*scratch_bytes = carver.used_bytes;
	if (!step.scratch)
		return cudaSuccess;
	if (count <= MAX_BLOCK_TERMS)
		return block_step_launch(step, stream);

	cudaError_t status = tile_status_begin(&tile_status, tiles, lane_tile_status, stream);
	if (status != cudaSuccess)
		return status;
	fold_tiles<KIND><<<tiles, BLOCK_THREADS, 0, stream>>>(step, tile_status);
	return cudaGetLastError();
}

} // namespace

cudaError_t fold_launch(const step &step, LaneTileStatus *lane_tile_status, size_t *scratch_bytes,
			cudaStream_t stream)
{
	switch (value_kind_of(step.fold.out_dtype)) {
	case VALUE_INTEGER:
		return fold_as<VALUE_INTEGER>(step, lane_tile_status, scratch_bytes, stream);
	case VALUE_REAL:
		return fold_as<VALUE_REAL>(step, lane_tile_status, scratch_bytes, stream);
	default:
		return fold_as<VALUE_COMPLEX>(step, lane_tile_status, scratch_bytes, stream);
	}
}
