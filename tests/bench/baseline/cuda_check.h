/* Checks of CUDA's calls, for programs that have no figure to report after an error. */
#pragma once

#include <cuda_runtime_api.h>
#include <err.h>
#include <stdlib.h>

static inline void cuda_check(cudaError_t status, const char *action)
{
	if (status != cudaSuccess)
		errx(EXIT_FAILURE, "cannot %s: %s", action, cudaGetErrorString(status));
}

static inline void *device_alloc(size_t bytes)
{
	void *memory;
	cuda_check(cudaMalloc(&memory, bytes), "allocate device memory");
	return memory;
}
