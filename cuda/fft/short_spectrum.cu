/* A spectrum of short frames in one kernel, so that only its samples and its result touch device
 * memory. Real samples are transformed as complex ones. */
#include "cuda/fft/stockham.cuh"

extern "C" {
#include "daemon/items/spectrum.h"
}

namespace
{

/* A tile holds the frames of only one line. Lines whose frames have this many samples take 22 us
 * for 2^20 in all, against 33 by the general steps; with a quarter as many, 44 (H200). */
constexpr uint64_t LEAST_LINE_SAMPLES = 1024;

/* A block takes several tiles of one line, and so adds to the shared sums less often. */
constexpr unsigned MAX_BLOCK_TILES = 16;
constexpr unsigned LEAST_BLOCKS = 2048;

bool is_open;

struct Frames {
	short_spectrum_step spectrum;
	Passes passes;
	SmallDivisor bins;
	unsigned per_block;
	uint64_t blocks_per_line;
};

template <typename Item, unsigned SAMPLE_ITEMS>
__device__ __forceinline__ void frames_cut_as(const Frames &frames, const void *in,
					      uint64_t line_start, uint64_t frame, unsigned rows,
					      Complex<float> *tile)
{
	constexpr unsigned ROUNDS = FFT_TILE_ITEMS / BLOCK_THREADS;
	constexpr float CENTRE = std::is_same_v<Item, uint8_t> ? UNSIGNED_IQ_CENTRE : 0;
	const short_spectrum_step &spectrum = frames.spectrum;
	const Item *first = static_cast<const Item *>(in) + line_start +
			    (spectrum.first_sample + frame * spectrum.hop) * SAMPLE_ITEMS;
	unsigned count = rows * spectrum.size;
	Item real[ROUNDS], imaginary[ROUNDS];
	float weights[ROUNDS];
#pragma unroll
	for (unsigned k = 0; k < ROUNDS; k++) {
		unsigned i = min(k * BLOCK_THREADS + threadIdx.x, count - 1);
		unsigned row = frames.passes.length.into(i), column = i - row * spectrum.size;
		const Item *sample = first + (row * (uint32_t)spectrum.hop + column) * SAMPLE_ITEMS;
		real[k] = sample[0];
		imaginary[k] = SAMPLE_ITEMS == 2 ? sample[1] : 0;
		weights[k] = spectrum.window[column];
	}
#pragma unroll
	for (unsigned k = 0; k < ROUNDS; k++)
		tile[k * BLOCK_THREADS + threadIdx.x] =
			weights[k] * Complex<float>{real[k] - CENTRE, imaginary[k] - CENTRE};
}

__device__ __forceinline__ void frames_cut(const Frames &frames, const void *in, uint64_t line,
					   uint64_t frame, unsigned rows, Complex<float> *tile)
{
	uint64_t start = line * frames.spectrum.line_items;
	switch (frames.spectrum.in_dtype) {
	case DTYPE_UINT8:
		return frames_cut_as<uint8_t, 2>(frames, in, start, frame, rows, tile);
	case DTYPE_INT8:
		return frames_cut_as<int8_t, 2>(frames, in, start, frame, rows, tile);
	case DTYPE_INT16:
		return frames_cut_as<int16_t, 2>(frames, in, start, frame, rows, tile);
	case DTYPE_COMPLEX64:
		return frames_cut_as<float, 2>(frames, in, 2 * start, frame, rows, tile);
	default:
		return frames_cut_as<float, 1>(frames, in, start, frame, rows, tile);
	}
}

__device__ void powers_store(const Frames &frames, Complex<float> *tile, unsigned rows,
			     uint64_t first_row, void *out)
{
	for (unsigned i = threadIdx.x; i < rows * frames.bins.value; i += BLOCK_THREADS) {
		unsigned row = frames.bins.into(i), bin = i - row * frames.bins.value;
		bin_store(&frames.spectrum.power.bins, out, first_row + row, bin,
			  power_of(tile[row * frames.spectrum.size + bin]));
	}
}

/* A block's share of the sum that it has reached. Each bin belongs to one thread. */
struct PartialSum {
	double *own, *shared;
	uint64_t frames_left;

	__device__ void add(const Frames &frames, Complex<float> *tile, unsigned rows,
			    bool is_last_tile)
	{
		for (unsigned row = 0; row < rows;) {
			unsigned end = row + min(frames_left, (uint64_t)(rows - row));
			frames_left -= end - row;
			bool hands_over = !frames_left || is_last_tile;
			for (unsigned bin = threadIdx.x; bin < frames.bins.value;
			     bin += BLOCK_THREADS) {
				double sum = own[bin];
				const Complex<float> *number =
					&tile[row * frames.spectrum.size + bin];
#pragma unroll 2
				for (unsigned r = row; r < end; r++, number += frames.spectrum.size)
					sum += power_of(*number);
				if (hands_over)
					atomicAdd(&shared[bin], sum);
				own[bin] = hands_over ? 0 : sum;
			}
			if (!frames_left) {
				frames_left = frames.spectrum.power.average;
				shared += frames.bins.value;
			}
			row = end;
		}
	}
};

__global__ __launch_bounds__(BLOCK_THREADS, FFT_BLOCKS) void spectrum_of_short_frames(
	const __grid_constant__ Frames frames, const void *in, void *out, const Watch *watch)
{
	extern __shared__ Complex<float> tiles[];
	if (watch->halted)
		return;
	const power_step &power = frames.spectrum.power;
	const Passes &passes = frames.passes;
	uint64_t line = blockIdx.x / frames.blocks_per_line;
	uint64_t frame = blockIdx.x % frames.blocks_per_line * frames.per_block;
	unsigned left = min(power.range.per_line - frame, (uint64_t)frames.per_block);

	PartialSum sum = {};
	if (power.average) {
		uint64_t before = power.frames_summed + frame;
		sum = {reinterpret_cast<double *>(tiles +
						  passes.tiles_bytes / sizeof(Complex<float>)),
		       static_cast<double *>(out) +
			       (line * power.sums_per_line + before / power.average) *
				       power.bins.count,
		       power.average - before % power.average};
		for (unsigned bin = threadIdx.x; bin < frames.bins.value; bin += BLOCK_THREADS)
			sum.own[bin] = 0;
	}
	while (left) {
		unsigned rows = min(left, passes.tile_rows);
		left -= rows;
		frames_cut(frames, in, line, frame, rows, tile_of_pass(tiles, 0));
		passes_run(passes, rows, tiles);
		__syncthreads();
		Complex<float> *bins = tile_of_pass(tiles, passes.count);
		if (power.average)
			sum.add(frames, bins, rows, !left);
		else
			powers_store(frames, bins, rows, line * power.range.per_line + frame, out);
		frame += rows;
		/* The next frames are cut into the tile that was just read. */
		if (passes.count % 2 == 0)
			__syncthreads();
	}
}

} // namespace

void short_spectrum_open()
{
	is_open = shared_memory_ask(spectrum_of_short_frames,
				    MAX_FFT_TILES_BYTES + FFT_TILE_ITEMS * sizeof(double));
}

/* A tile's samples are found by 32-bit offsets. */
bool short_spectrum_pays(const short_spectrum_step &spectrum)
{
	return is_open && Passes::of(spectrum.size).count &&
	       spectrum.hop <= UINT32_MAX / FFT_TILE_ITEMS &&
	       own_kernel_pays(spectrum.power.range.per_line * spectrum.size >= LEAST_LINE_SAMPLES);
}

cudaError_t short_spectrum_launch(const step &step, const Watch *watch, cudaStream_t stream)
{
	const power_step &power = step.short_spectrum.power;
	Frames frames = {step.short_spectrum, Passes::of(step.short_spectrum.size),
			 SmallDivisor::of(power.bins.count)};
	uint64_t tiles = divide_up(power.range.count, frames.passes.tile_rows);
	frames.per_block =
		frames.passes.tile_rows * min_u64(divide_up(tiles, LEAST_BLOCKS), MAX_BLOCK_TILES);
	frames.blocks_per_line = divide_up(power.range.per_line, frames.per_block);
	unsigned blocks = power.range.count / power.range.per_line * frames.blocks_per_line;
	unsigned shared_bytes =
		frames.passes.tiles_bytes + (power.average ? power.bins.count * sizeof(double) : 0);
	spectrum_of_short_frames<<<blocks, BLOCK_THREADS, shared_bytes, stream>>>(frames, step.in,
										  step.out, watch);
	return cudaGetLastError();
}
