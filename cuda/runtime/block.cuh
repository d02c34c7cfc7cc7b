/* Steps that one thread block runs from start to end. All its threads must call them. */
#pragma once

#include "cuda/runtime/steps.cuh"

/* Small enough that a block soon finds room on a multiprocessor that a bulk job keeps busy. */
constexpr unsigned BATCH_THREADS = 512;
constexpr unsigned BATCH_WARPS = BATCH_THREADS / WARP_THREADS;
constexpr unsigned ITEMS_PER_BATCH_THREAD = BATCH_ITEMS / BATCH_THREADS;

/* A load from the host takes over 1 us, so a thread starts several before it waits for one. */
template <typename Word>
__device__ void block_copy_as(const void *in, void *out, uint32_t bytes)
{
	constexpr unsigned AT_ONCE = 4;
	uint32_t count = bytes / sizeof(Word);
	for (uint32_t first = threadIdx.x; first < count; first += AT_ONCE * BATCH_THREADS) {
		Word words[AT_ONCE];
#pragma unroll
		for (unsigned k = 0; k < AT_ONCE; k++)
			if (first + k * BATCH_THREADS < count)
				words[k] = static_cast<const Word *>(in)[first + k * BATCH_THREADS];
#pragma unroll
		for (unsigned k = 0; k < AT_ONCE; k++)
			if (first + k * BATCH_THREADS < count)
				static_cast<Word *>(out)[first + k * BATCH_THREADS] = words[k];
	}
}

__device__ inline void block_copy(const void *in, void *out, uint32_t bytes)
{
	uintptr_t low_bits = (uintptr_t)in | (uintptr_t)out | bytes;
	if (low_bits % sizeof(uint4) == 0)
		block_copy_as<uint4>(in, out, bytes);
	else if (low_bits % sizeof(uint32_t) == 0)
		block_copy_as<uint32_t>(in, out, bytes);
	else
		block_copy_as<uint8_t>(in, out, bytes);
}
