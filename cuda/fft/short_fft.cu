/* Transforms of short rows that are scaled on their way out, where cuFFT would need a second pass.
 */
#include <cuda_pipeline_primitives.h>

#include "cuda/fft/stockham.cuh"

namespace
{

bool is_open;

template <bool INVERSE>
__global__ __launch_bounds__(BLOCK_THREADS, FFT_BLOCKS) void transform_short_rows(
	const __grid_constant__ Passes passes, const float2 *in, float2 *out, uint64_t all_rows,
	float scale, const Watch *watch)
{
	extern __shared__ float2 tiles[];
	uint64_t first_row = (uint64_t)blockIdx.x * passes.tile_rows;
	unsigned rows = min(all_rows - first_row, (uint64_t)passes.tile_rows);
	in += first_row * passes.length.value + threadIdx.x;
	out += first_row * passes.length.value;
#pragma unroll
	for (unsigned k = 0; k < FFT_TILE_ITEMS / BLOCK_THREADS; k++)
		if ((int)(k * BLOCK_THREADS) < (int)(rows * passes.length.value - threadIdx.x))
			__pipeline_memcpy_async(&tiles[threadIdx.x + k * BLOCK_THREADS],
						&in[k * BLOCK_THREADS], sizeof(float2));
	__pipeline_commit();
	bool is_halted = watch->halted;
	__pipeline_wait_prior(0);
	if (is_halted)
		return;

	unsigned last = passes.count - 1;
	passes_run<INVERSE>(passes, last, rows, tiles);
	pass_run<INVERSE>(passes.items[last], rows, tile_of_pass(tiles, last),
			  ScaledRows{out, scale});
}

} // namespace

void short_fft_open()
{
	is_open = shared_memory_ask(transform_short_rows<false>, MAX_FFT_TILES_BYTES) &&
		  shared_memory_ask(transform_short_rows<true>, MAX_FFT_TILES_BYTES);
}

/* With a scale it wins from one row on: 8 us against 12 for 1,024 items. Without, cuFFT is up to
 * 20% faster (H200). */
bool short_fft_pays(const short_fft_step &fft)
{
	return is_open && Passes::of(fft.length).count && own_kernel_pays(fft.scale != 1);
}

cudaError_t short_fft_launch(const step &step, const Watch *watch, cudaStream_t stream)
{
	const short_fft_step &fft = step.short_fft;
	Passes passes = Passes::of(fft.length);
	auto kernel = fft.inverse ? transform_short_rows<true> : transform_short_rows<false>;
	kernel<<<divide_up(fft.rows, passes.tile_rows), BLOCK_THREADS, passes.tiles_bytes,
		 stream>>>(passes, static_cast<const float2 *>(step.in),
			   static_cast<float2 *>(step.out), fft.rows, fft.scale, watch);
	return cudaGetLastError();
}
