/* Transforms of short rows in shared memory, by Stockham's method. The length is known only at run
 * time, so nothing is planned or compiled for it. */
#pragma once

#include "cuda/butterflies.cuh"
#include "cuda/steps.cuh"

/* A block has two tiles, and each pass reads one and writes the other. */
constexpr unsigned FFT_TILE_ITEMS = 4096;
constexpr unsigned FFT_TILES_BYTES = 2 * FFT_TILE_ITEMS * sizeof(float2);
constexpr unsigned FFT_BLOCKS = 3;
constexpr unsigned LEAST_FFT_LENGTH = 64;
constexpr unsigned MAX_PASSES = 4;

/* Divides numbers of up to a tile by multiplying. The divisor is 2 or more. */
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

/* Merges `radix` transforms of `span` items into one. */
struct Pass {
	unsigned radix;
	Divisor span, row_butterflies;
	float half_turns; /* of the twiddle that follows 1 */
};

struct Passes {
	Pass items[MAX_PASSES];
	unsigned count; /* 0 if the length does not suit */
	Divisor length;
	unsigned tile_rows;

	static Passes of(uint64_t length)
	{
		if (length < LEAST_FFT_LENGTH || length > FFT_TILE_ITEMS)
			return {};
		Passes passes = {{}, 0, Divisor::of(length), (unsigned)(FFT_TILE_ITEMS / length)};
		unsigned radixes[MAX_PASSES], left = length;
		for (unsigned radix : {16, 10, 8, 6, 5, 4, 3, 2})
			for (; left % radix == 0 && passes.count < MAX_PASSES; left /= radix)
				radixes[passes.count++] = radix;
		if (left > 1)
			return {};
		/* The least radix has the most butterflies, and goes first, where none has
		 * twiddles. */
		for (unsigned i = 0, span = 1; i < passes.count; i++) {
			unsigned radix = radixes[passes.count - 1 - i];
			passes.items[i] = {radix, Divisor::of(span), Divisor::of(length / radix),
					   -2.0F / (float)(span * radix)};
			span *= radix;
		}
		return passes;
	}
};

/* Its items are shuffled within each 16, so that a pass's strides do not keep to one bank. */
struct FftTile {
	char *memory;

	__device__ float2 &at_byte(unsigned byte) const
	{
		return *reinterpret_cast<float2 *>(memory + (byte ^ (byte >> 4 & 0x78)));
	}
	__device__ float2 &operator[](unsigned i) const
	{
		return at_byte(i * sizeof(float2));
	}
	/* The shuffle repeats every 256 items, so a constant `k` costs no instruction. */
	__device__ float2 &in_round(unsigned k) const
	{
		static_assert(BLOCK_THREADS == 256);
		return (&(*this)[threadIdx.x])[k * BLOCK_THREADS];
	}
};

/* The result of the last pass, if that goes straight to device memory. */
struct ScaledRows {
	char *memory;
	float scale;
};

__device__ inline void result_store(const FftTile &tile, unsigned byte, float2 number)
{
	tile.at_byte(byte) = number;
}

__device__ inline void result_store(const ScaledRows &rows, unsigned byte, float2 number)
{
	*reinterpret_cast<float2 *>(rows.memory + byte) = rows.scale * number;
}

/* An inverse transform is a forward one with the real and imaginary parts swapped. */
template <bool INVERSE>
__device__ float2 swapped_if(float2 number)
{
	return INVERSE ? float2{number.y, number.x} : number;
}

/* Each power is the product of two of about half its size, which keeps the rounding small. */
template <unsigned RADIX>
__device__ __forceinline__ void twiddle(float2 (&x)[RADIX], float half_turns)
{
	float2 powers[RADIX];
	sincospif(half_turns, &powers[1].y, &powers[1].x);
#pragma unroll
	for (unsigned r = 1; r < RADIX; r++) {
		if (r > 1)
			powers[r] = powers[r / 2] * powers[r - r / 2];
		x[r] = x[r] * powers[r];
	}
}

template <unsigned RADIX, bool INVERSE, typename Result>
__device__ __forceinline__ void pass_run_as(const Pass &pass, unsigned rows, FftTile in, Result out)
{
	constexpr unsigned ITEM_BYTES = sizeof(float2);
	const unsigned stride = pass.row_butterflies.value, span = pass.span.value;
#pragma unroll 1
	for (unsigned number = threadIdx.x; number < rows * stride; number += BLOCK_THREADS) {
		unsigned row = pass.row_butterflies.into(number);
		unsigned from = (number + row * (RADIX - 1) * stride) * ITEM_BYTES;
		float2 x[RADIX];
#pragma unroll
		for (unsigned r = 0; r < RADIX; r++)
			x[r] = swapped_if<INVERSE>(in.at_byte(from + r * stride * ITEM_BYTES));
		unsigned k = 0;
		if (span > 1) {
			k = number - pass.span.into(number) * span;
			twiddle(x, (float)k * pass.half_turns);
		}
		butterfly(x);
		unsigned to = ((number - k) * RADIX + k) * ITEM_BYTES;
#pragma unroll
		for (unsigned r = 0; r < RADIX; r++)
			result_store(out, to + r * span * ITEM_BYTES, swapped_if<INVERSE>(x[r]));
	}
}

/* Begins with a barrier, after which `in` must be whole. */
template <bool INVERSE, typename Result>
__device__ __forceinline__ void pass_run(const Pass &pass, unsigned rows, FftTile in, Result out)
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
__device__ inline FftTile tile_of_pass(char *tiles, unsigned number)
{
	return {tiles + number % 2 * FFT_TILE_ITEMS * sizeof(float2)};
}

/* Runs the first `count` passes. */
template <bool INVERSE>
__device__ __forceinline__ void passes_run(const Passes &passes, unsigned count, unsigned rows,
					   char *tiles)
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
