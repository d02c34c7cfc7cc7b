/* Converting, cropping, padding and scaling rows. */
#include "cuda/steps.cuh"

namespace
{

__global__ void convert_rows(convert_step convert, const void *in, void *out, uint64_t count)
{
	for (uint64_t i = grid_first(); i < count; i += grid_stride())
		convert_item(&convert, in, out, i / convert.out_columns, i % convert.out_columns);
}

} // namespace

cudaError_t convert_launch(const step &step, cudaStream_t stream)
{
	uint64_t count = step.convert.rows * step.convert.out_columns;
	convert_rows<<<blocks_for(count), BLOCK_THREADS, 0, stream>>>(step.convert, step.in,
								      step.out, count);
	return cudaGetLastError();
}
