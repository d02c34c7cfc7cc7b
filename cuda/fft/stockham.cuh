/* Transforms of short rows in shared memory, by Stockham's method. The length is known only at run
 * time, so nothing is planned or compiled for it. */
#pragma once

#include "cuda/fft/butterflies.cuh"
#include "cuda/runtime/steps.cuh"

/* A block has two tiles, and each pass reads one and writes the other. */
constexpr unsigned FFT_TILE_ITEMS = 4096;
constexpr unsigned FFT_BLOCKS = 3;
constexpr unsigned LEAST_FFT_LENGTH = 64;
constexpr unsigned MAX_PASSES = 4;

/* Divides numbers of up to a tile by multiplying. A divisor of 1 gives 0. */
struct Divisor {
	uint32_t value, inverse;

	static Divisor of(uint32_t value)
	{
		return {value, UINT32_MAX / value + 1};
	}
	__device__ unsigned into(unsigned number) const
	{
		return __umulhi(number, inverse);
	}
};

/* Merges `radix` transforms of `span` items into one.
 *
 * The first pass writes each butterfly's items side by side. If they are even in number it leaves a
 * gap after them, or a warp would keep to a few banks. */
struct Pass {
	unsigned radix;
	Divisor span, row_butterflies;
	float half_turns;         /* of the twiddle that follows 1 */
	unsigned in_gap, out_gap; /* 0 or 1, after each transform that it reads, and writes */
	unsigned in_stride;       /* between a butterfly's items, with the gaps */
};

struct Passes {
	Pass items[MAX_PASSES];
	unsigned count; /* 0 if the length does not suit */
	Divisor length;
	unsigned tile_rows;
	unsigned tiles_bytes;

	static Passes of(uint64_t length)
	{
		if (length < LEAST_FFT_LENGTH || length > FFT_TILE_ITEMS)
			return {};
		Passes passes = {{}, 0, Divisor::of(length), (unsigned)(FFT_TILE_ITEMS / length)};
		unsigned span = 1, gap = 0;
		for (unsigned radix : {16, 10, 8, 6, 5, 4, 3, 2}) {
			for (; length % (span * radix) == 0 && passes.count < MAX_PASSES;
			     span *= radix) {
				unsigned stride = length / radix, in_gap = gap;
				gap = span == 1 && radix % 2 == 0;
				passes.items[passes.count++] = {radix,
								Divisor::of(span),
								Divisor::of(stride),
								-2.0F / (float)(span * radix),
								in_gap,
								gap,
								stride + stride / span * in_gap};
			}
		}
		if (span != length)
			return {};
		const Pass &first = passes.items[0];
		passes.tiles_bytes =
			(2 * FFT_TILE_ITEMS + first.out_gap * FFT_TILE_ITEMS / first.radix) *
			sizeof(float2);
		return passes;
	}
};

/* A first pass with a gap has a radix of 6 or more. */
constexpr unsigned MAX_FFT_TILES_BYTES = (2 * FFT_TILE_ITEMS + FFT_TILE_ITEMS / 6) * sizeof(float2);

/* The result of the last pass, if that goes straight to device memory. */
struct ScaledRows {
	float2 *items;
	float scale;

	__device__ ScaledRows operator+(unsigned skipped) const
	{
		return {items + skipped, scale};
	}
};

__device__ inline void result_store(float2 *tile, unsigned i, float2 number)
{
	tile[i] = number;
}

__device__ inline void result_store(ScaledRows rows, unsigned i, float2 number)
{
	rows.items[i] = rows.scale * number;
}

/* An inverse transform is a forward one with the real and imaginary parts swapped. */
template <bool INVERSE>
__device__ float2 swapped_if(float2 number)
{
	return INVERSE ? float2{number.y, number.x} : number;
}

/* Each power is the product of two of about half its size, which keeps the rounding small. */
template <unsigned RADIX>
__device__ __forceinline__ void twiddle(float2 (&x)[RADIX], float2 factor)
{
	float2 powers[RADIX];
	powers[1] = factor;
#pragma unroll
	for (unsigned r = 1; r < RADIX; r++) {
		if (r > 1)
			powers[r] = powers[r / 2] * powers[r - r / 2];
		x[r] = x[r] * powers[r];
	}
}

template <unsigned RADIX, bool INVERSE, typename Result>
__device__ __forceinline__ void pass_run_as(const Pass &pass, unsigned rows, const float2 *in,
					    Result out)
{
	const unsigned stride = pass.row_butterflies.value, span = pass.span.value;
	/* Where the span divides the block, a thread's butterflies all have one factor. */
	float2 factor = {1, 0};
	unsigned factors_k = 0;
#pragma unroll 1
	for (unsigned number = threadIdx.x; number < rows * stride; number += BLOCK_THREADS) {
		unsigned first = number + pass.row_butterflies.into(number) * (RADIX - 1) * stride;
		const float2 *from = in + first + pass.in_gap * pass.span.into(first);
		float2 x[RADIX];
#pragma unroll
		for (unsigned r = 0; r < RADIX; r++)
			x[r] = swapped_if<INVERSE>(from[r * pass.in_stride]);
		unsigned k = 0;
		if (span > 1) {
			k = number - pass.span.into(number) * span;
			if (k != factors_k)
				sincospif((float)k * pass.half_turns, &factor.y, &factor.x);
			factors_k = k;
			twiddle(x, factor);
		}
		butterfly(x);
		Result to = out + ((number - k) * (RADIX + pass.out_gap) + k);
#pragma unroll
		for (unsigned r = 0; r < RADIX; r++)
			result_store(to, r * span, swapped_if<INVERSE>(x[r]));
	}
}

/* Begins with a barrier, after which `in` must be whole. */
template <bool INVERSE, typename Result>
__device__ __forceinline__ void pass_run(const Pass &pass, unsigned rows, const float2 *in,
					 Result out)
{
	__syncthreads();
	switch (pass.radix) {
	case 16:
		return pass_run_as<16, INVERSE>(pass, rows, in, out);
	case 10:
		return pass_run_as<10, INVERSE>(pass, rows, in, out);
	case 8:
		return pass_run_as<8, INVERSE>(pass, rows, in, out);
	case 6:
		return pass_run_as<6, INVERSE>(pass, rows, in, out);
	case 5:
		return pass_run_as<5, INVERSE>(pass, rows, in, out);
	case 4:
		return pass_run_as<4, INVERSE>(pass, rows, in, out);
	case 3:
		return pass_run_as<3, INVERSE>(pass, rows, in, out);
	default:
		return pass_run_as<2, INVERSE>(pass, rows, in, out);
	}
}

/* The tile that pass `number` reads, and the one before it writes. */
__device__ inline float2 *tile_of_pass(float2 *tiles, unsigned number)
{
	return tiles + number % 2 * FFT_TILE_ITEMS;
}

/* Runs the first `count` passes. */
template <bool INVERSE>
__device__ __forceinline__ void passes_run(const Passes &passes, unsigned count, unsigned rows,
					   float2 *tiles)
{
#pragma unroll 1
	for (unsigned i = 0; i < count; i++)
		pass_run<INVERSE>(passes.items[i], rows, tile_of_pass(tiles, i),
				  tile_of_pass(tiles, i + 1));
}

template <typename Kernel>
bool shared_memory_ask(Kernel kernel, unsigned bytes)
{
	cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
	return cudaGetLastError() == cudaSuccess;
}
