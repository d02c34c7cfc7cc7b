/* Transforms of a spectrum's frames in shared memory, by Stockham's method. The length is known
 * only at run time, so nothing is planned or compiled for it. */
#pragma once

#include "cuda/fft/butterflies.cuh"
#include "cuda/runtime/divisor.cuh"

/* A block has two tiles, and each pass reads one and writes the other. */
constexpr unsigned FFT_TILE_ITEMS = 4096;
constexpr unsigned FFT_BLOCKS = 3;
constexpr unsigned LEAST_FFT_LENGTH = 64;
constexpr unsigned MAX_PASSES = 4;

/* Merges `radix` transforms of `span` items into one.
 *
 * The first pass writes each butterfly's items side by side. If they are even in number it leaves a
 * gap after them, or a warp would keep to a few banks. */
struct Pass {
	unsigned radix;
	SmallDivisor span, row_butterflies;
	float half_turns;         /* of the twiddle that follows 1 */
	unsigned in_gap, out_gap; /* 0 or 1, after each transform that it reads, and writes */
	unsigned in_stride;       /* between a butterfly's items, with the gaps */
};

struct Passes {
	Pass items[MAX_PASSES];
	unsigned count; /* 0 if the length does not suit */
	SmallDivisor length;
	unsigned tile_rows;
	unsigned tiles_bytes;

	static Passes of(uint64_t length)
	{
		if (length < LEAST_FFT_LENGTH || length > FFT_TILE_ITEMS)
			return {};
		Passes passes = {
			{}, 0, SmallDivisor::of(length), (unsigned)(FFT_TILE_ITEMS / length)};
		unsigned span = 1, gap = 0;
		for (unsigned radix : {16, 10, 8, 6, 5, 4, 3, 2}) {
			for (; length % (span * radix) == 0 && passes.count < MAX_PASSES;
			     span *= radix) {
				unsigned stride = length / radix, in_gap = gap;
				gap = span == 1 && radix % 2 == 0;
				passes.items[passes.count++] = {radix,
								SmallDivisor::of(span),
								SmallDivisor::of(stride),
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
			sizeof(Complex<float>);
		return passes;
	}
};

/* A first pass with a gap has a radix of 6 or more. */
constexpr unsigned MAX_FFT_TILES_BYTES =
	(2 * FFT_TILE_ITEMS + FFT_TILE_ITEMS / 6) * sizeof(Complex<float>);

template <unsigned RADIX>
__device__ __forceinline__ void pass_run_as(const Pass &pass, unsigned rows,
					    const Complex<float> *in, Complex<float> *out)
{
	const unsigned stride = pass.row_butterflies.value, span = pass.span.value;
	/* Where the span divides the block, a thread's butterflies all have one factor. */
	Complex<float> factor = {1, 0};
	unsigned factors_k = 0;
#pragma unroll 1
	for (unsigned number = threadIdx.x; number < rows * stride; number += BLOCK_THREADS) {
		unsigned first = number + pass.row_butterflies.into(number) * (RADIX - 1) * stride;
		const Complex<float> *from = in + first + pass.in_gap * pass.span.into(first);
		Complex<float> x[RADIX];
#pragma unroll
		for (unsigned r = 0; r < RADIX; r++)
			x[r] = from[r * pass.in_stride];
		unsigned k = 0;
		if (span > 1) {
			k = number - pass.span.into(number) * span;
			if (k != factors_k)
				sincospif((float)k * pass.half_turns, &factor.y, &factor.x);
			factors_k = k;
			twiddle(x, factor);
		}
		butterfly(x);
		Complex<float> *to = out + ((number - k) * (RADIX + pass.out_gap) + k);
#pragma unroll
		for (unsigned r = 0; r < RADIX; r++)
			to[r * span] = x[r];
	}
}

/* Begins with a barrier, after which `in` must be whole. */
__device__ __forceinline__ void pass_run(const Pass &pass, unsigned rows, const Complex<float> *in,
					 Complex<float> *out)
{
	__syncthreads();
	switch (pass.radix) {
	case 16:
		return pass_run_as<16>(pass, rows, in, out);
	case 10:
		return pass_run_as<10>(pass, rows, in, out);
	case 8:
		return pass_run_as<8>(pass, rows, in, out);
	case 6:
		return pass_run_as<6>(pass, rows, in, out);
	case 5:
		return pass_run_as<5>(pass, rows, in, out);
	case 4:
		return pass_run_as<4>(pass, rows, in, out);
	case 3:
		return pass_run_as<3>(pass, rows, in, out);
	default:
		return pass_run_as<2>(pass, rows, in, out);
	}
}

/* The tile that pass `number` reads, and the one before it writes. */
__device__ inline Complex<float> *tile_of_pass(Complex<float> *tiles, unsigned number)
{
	return tiles + number % 2 * FFT_TILE_ITEMS;
}

__device__ __forceinline__ void passes_run(const Passes &passes, unsigned rows,
					   Complex<float> *tiles)
{
#pragma unroll 1
	for (unsigned i = 0; i < passes.count; i++)
		pass_run(passes.items[i], rows, tile_of_pass(tiles, i), tile_of_pass(tiles, i + 1));
}
