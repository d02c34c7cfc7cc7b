/* Launches that the GPU prepares while the kernel before them ends. That takes 14 us off the 73 of
 * a sort of 2^19 floats, whose 13 kernels are short (H100). */
#pragma once

#include "cuda/runtime/steps.cuh"

/* Whether the code that this GPU runs was built with the wait below. */
bool kernels_await_earlier();

/* A kernel that may be launched early calls this first, in every thread. */
__device__ inline void earlier_kernel_await()
{
#if __CUDA_ARCH__ >= 900
	cudaGridDependencySynchronize();
#endif
}

struct LaunchShape {
	unsigned blocks, threads, shared_bytes;
};

/* As with any launch, an error is left for cudaGetLastError. */
template <typename... Parameters>
void launch_early(void (*kernel)(Parameters...), LaunchShape shape, cudaStream_t stream,
		  Parameters... arguments)
{
	cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
	early.val.programmaticStreamSerializationAllowed = 1;
	cudaLaunchConfig_t config = {shape.blocks, shape.threads, shape.shared_bytes, stream,
				     &early};
	config.numAttrs = kernels_await_earlier() ? 1 : 0;
	cudaLaunchKernelEx(&config, kernel, arguments...);
}

template <typename... Parameters>
void launch_early(void (*kernel)(Parameters...), unsigned blocks, cudaStream_t stream,
		  Parameters... arguments)
{
	launch_early(kernel, {blocks, BLOCK_THREADS, 0}, stream, arguments...);
}
