/* Clearing a tile status. CUDA does not promise that a memset keeps off the copy engines, where it
 * would wait for other jobs' transfers. */
#include "cuda/scan/tile_status.cuh"

namespace
{

__global__ void clear_words(uint64_t *words, uint64_t count)
{
	for (uint64_t i = grid_first(); i < count; i += grid_stride())
		words[i] = 0;
}

} // namespace

cudaError_t tile_status_clear(void *begin, void *end, cudaStream_t stream)
{
	auto words = static_cast<uint64_t *>(begin);
	uint64_t count = static_cast<uint64_t *>(end) - words;
	clear_words<<<blocks_for(count), BLOCK_THREADS, 0, stream>>>(words, count);
	return cudaGetLastError();
}
