/* What the CUDA backend's files share: each step's launcher, and helpers for writing one. */
#pragma once

#include <cuda_runtime.h>
#include <math.h>
#include <string.h>

extern "C" {
#include "daemon/items/values.h"
}

/* A lane's faults, in device memory. */
struct Watch {
	index_fault *fault; /* in pinned memory */
	/* These three are set from a fault until it is taken. */
	unsigned long long first_bad = NO_FAULT;
	uint32_t faulty_step = UINT32_MAX;
	bool halted = false;
};

struct LaneTileStatus;

/* Launchers that need scratch follow CUB: with null scratch they only set *scratch_bytes. */
cudaError_t scan_launch(const step &step, const Watch *watch, LaneTileStatus *lane_tile_status,
			size_t *scratch_bytes, cudaStream_t stream);
cudaError_t row_scan_launch(const step &step, const Watch *watch, LaneTileStatus *lane_tile_status,
			    size_t *scratch_bytes, cudaStream_t stream);
cudaError_t column_scan_launch(const step &step, size_t *scratch_bytes, cudaStream_t stream);
cudaError_t column_walk_launch(const step &step, size_t *scratch_bytes, cudaStream_t stream);
cudaError_t heads_launch(const step &step, Watch *watch, cudaStream_t stream);
cudaError_t select_launch(const step &step, const Watch *watch, LaneTileStatus *lane_tile_status,
			  size_t *scratch_bytes, cudaStream_t stream);
cudaError_t nonzero_launch(const step &step, const Watch *watch, LaneTileStatus *lane_tile_status,
			   size_t *scratch_bytes, cudaStream_t stream);
cudaError_t sort_launch(const step &step, const Watch *watch, size_t *scratch_bytes,
			cudaStream_t stream);
cudaError_t sort_by_partition(const step &step, const Watch *watch, size_t *scratch_bytes,
			      cudaStream_t stream);
cudaError_t sort_stably(const step &step, const Watch *watch, size_t *scratch_bytes,
			cudaStream_t stream);
cudaError_t sort_as_keys_suit(const step &step, const Watch *watch, size_t *scratch_bytes,
			      cudaStream_t stream);
cudaError_t sort_halves(const step &step, const Watch *watch, size_t *scratch_bytes,
			cudaStream_t stream);
cudaError_t top_launch(const step &step, const Watch *watch, size_t *scratch_bytes,
		       cudaStream_t stream);
cudaError_t quantile_launch(const step &step, const Watch *watch, size_t *scratch_bytes,
			    cudaStream_t stream);
cudaError_t sort_by_ranks(const step &step, cudaStream_t stream);
/* A kernel on `sliver_stream` copies a few bytes at either end. NULL leaves them with the rest. */
cudaError_t transfer_launch(const step &step, cudaStream_t stream, cudaStream_t sliver_stream);

cudaError_t kernel_copy_launch(const step &step, cudaStream_t stream);
cudaError_t batch_kernel_launch(batch *batch, cudaStream_t stream);
/* Runs a step that checks nothing as a batch would, and so with the same float bits. */
cudaError_t block_step_launch(const step &step, cudaStream_t stream);

cudaError_t strided_launch(const step &step, const Watch *watch, cudaStream_t stream);
cudaError_t transpose_launch(const step &step, const Watch *watch, cudaStream_t stream);
/* The watch may be NULL. */
cudaError_t map_launch(const step &step, const Watch *watch, cudaStream_t stream);
cudaError_t gather_launch(const step &step, Watch *watch, cudaStream_t stream);
cudaError_t take_launch(const step &step, Watch *watch, cudaStream_t stream);
cudaError_t search_launch(const step &step, Watch *watch, cudaStream_t stream);
cudaError_t interval_launch(const step &step, Watch *watch, cudaStream_t stream);
cudaError_t deposit_launch(const step &step, const Watch *watch, cudaStream_t stream);
cudaError_t hash_launch(const step &step, const Watch *watch, cudaStream_t stream);
cudaError_t mark_runs_launch(const step &step, const Watch *watch, cudaStream_t stream);
cudaError_t reduce_launch(const step &step, const Watch *watch, cudaStream_t stream);
uint64_t reduce_scratch_bytes(const step &step);
/* Asks for the shared memory of the kernel that reduces expressions. */
void reduce_open();
cudaError_t check_launch(const step &step, Watch *watch, cudaStream_t stream);
cudaError_t items_launch(const step &step, Watch *watch, cudaStream_t stream);

/* These steps have a quicker way if they are given this much scratch. 0 where it would not pay. */
uint64_t gather_by_parts_scratch_bytes(const gather_step &gather);
uint64_t search_scratch_bytes(const search_step &search);
/* Asks for the shared memory that takes from long lines can use, if the GPU has it. */
void take_open();
/* The same for a select with several inputs, which otherwise takes shorter strips. */
void select_open();

/* Whether the GPU finds pinned memory at the address that the host has for it. Under WSL2 it does
 * not, and only cudaMemcpyAsync, which translates that address, may be given one. */
bool kernels_reach_host();

/* Whether to use a kernel of ours that could run, given whether it won such a case on Hopper. */
bool own_kernel_pays(bool where_measured);
bool segment_scan_pays(const step &step);
bool column_walk_pays(const fold_step &fold);
bool partition_sort_takes_keys(const sort_step &sort);
bool partition_sort_pays(const sort_step &sort);
bool stable_sort_pays(const sort_step &sort);
bool sort_choice_pays(const sort_step &sort);
bool pair_sort_pays(const sort_step &sort);
bool rank_sort_pays(const sort_step &sort);
bool line_fft_pays(const line_fft_step &fft);
bool short_spectrum_pays(const short_spectrum_step &spectrum);

/* These ask for more shared memory than some GPUs have. There the first makes do with smaller
 * tiles, and the kernel of the second never pays. */
void line_fft_open();
void short_spectrum_open();
uint64_t line_fft_scratch_bytes(const line_fft_step &fft);
cudaError_t line_fft_launch(const step &step, const Watch *watch, cudaStream_t stream);
cudaError_t short_spectrum_launch(const step &step, const Watch *watch, cudaStream_t stream);
cudaError_t convert_launch(const step &step, const Watch *watch, cudaStream_t stream);
cudaError_t frames_launch(const step &step, Watch *watch, cudaStream_t stream);
cudaError_t power_launch(const step &step, Watch *watch, cudaStream_t stream);

int fft_plan_new(const plan_key *key, backend_plan *ret_plan, error *err);
void fft_plan_free(const plan_key *key, void *handle);
int fft_launch(const step &step, cudaStream_t stream, error *err);

/* Turns a CUDA status into our own: 0, or a negative errno with `err` set. */
int cuda_check(cudaError_t status, const char *action, error *err);

constexpr unsigned BLOCK_THREADS = 256;
constexpr unsigned WARP_THREADS = 32;
constexpr unsigned BLOCK_WARPS = BLOCK_THREADS / WARP_THREADS;
constexpr unsigned WHOLE_WARP = 0xffffffff;
/* Global memory is read and written in sectors, and a thread moves up to a chunk at once. */
constexpr unsigned SECTOR_BYTES = 32, CHUNK_BYTES = sizeof(uint4);

/* 55 us for this many float32 and 92 for twice as many, of which CUB takes 75 (H100). Where the
 * partition sort runs, it takes wide integers sooner. */
constexpr uint64_t MAX_MERGE_SORT_ITEMS = 1 << 16;

/* Smaller strided copies go to kernels that start 1 to 3 us sooner (H200). */
constexpr uint64_t LEAST_BOXED_BYTES = 2 * MIB;

constexpr unsigned log2_up(uint64_t value)
{
	return value > 1 ? 64 - __builtin_clzll(value - 1) : 0;
}

/* Kernels loop over their grid, so that no count is too large for one. */
inline unsigned blocks_for(uint64_t count, uint64_t items_per_block = BLOCK_THREADS)
{
	constexpr uint64_t max_blocks = 1 << 20;
	return (unsigned)min_u64((count + items_per_block - 1) / items_per_block, max_blocks);
}

__device__ inline uint64_t grid_first()
{
	return (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ inline uint64_t grid_stride()
{
	return (uint64_t)gridDim.x * blockDim.x;
}

__device__ inline unsigned own_lane()
{
	return threadIdx.x % WARP_THREADS;
}

__device__ inline unsigned own_warp()
{
	return threadIdx.x / WARP_THREADS;
}

/* How many of the lanes in this mask come before the caller's. */
__device__ inline unsigned rank_among(unsigned lanes)
{
	return __popc(lanes & ((1U << own_lane()) - 1));
}

template <typename Sum>
__device__ Sum warp_running_sum(Sum sum)
{
#pragma unroll
	for (unsigned distance = 1; distance < WARP_THREADS; distance *= 2) {
		Sum before = __shfl_up_sync(WHOLE_WARP, sum, distance);
		if (own_lane() >= distance)
			sum += before;
	}
	return sum;
}

/* Only a hint, which older GPUs go without. `bytes` is a multiple of 16. */
__device__ inline void prefetch_to_l2(const void *memory, unsigned bytes)
{
#if __CUDA_ARCH__ >= 900
	asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(
			     __cvta_generic_to_global(memory) & ~(size_t)15),
		     "r"(bytes));
#endif
}

/* Returns whether the GPU lets the kernel have this much dynamic shared memory. */
template <typename Kernel>
bool shared_memory_ask(Kernel kernel, unsigned bytes)
{
	cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
	return cudaGetLastError() == cudaSuccess;
}

/* Hands out aligned parts of a step's scratch, or with none only adds up their sizes. */
struct Carver {
	char *scratch;
	size_t used_bytes = 0;

	template <typename T>
	T *take(uint64_t count)
	{
		T *part = scratch ? reinterpret_cast<T *>(scratch + used_bytes) : nullptr;
		used_bytes += round_up(count * sizeof(T), DEVICE_ALIGNMENT);
		return part;
	}
};

/* Calls `use` with a value of the unsigned type that has this many bytes, up to 8. */
template <typename Use>
cudaError_t with_unsigned(unsigned bytes, Use use)
{
	switch (bytes) {
	case 1:
		return use(uint8_t{});
	case 2:
		return use(uint16_t{});
	case 4:
		return use(uint32_t{});
	default:
		return use(uint64_t{});
	}
}

/* The same for items of up to 16 bytes. */
template <typename Use>
cudaError_t with_item(unsigned bytes, Use use)
{
	return bytes == sizeof(uint4) ? use(uint4{}) : with_unsigned(bytes, use);
}
