/* The sweeps that make up one transform of many lines. */
#pragma once

#include "cuda/fft/sweep.cuh"

constexpr unsigned MAX_SWEEPS = 3;

using SweepKernel = void (*)(Sweep, const void *, void *, const Watch *);

struct SweepLaunch {
	Sweep sweep;
	uint64_t slabs, blocks;
	unsigned threads, shared_bytes;
	bool is_adapted, convolves;
};

struct Sweeps {
	SweepLaunch items[MAX_SWEEPS];
	unsigned count; /* 0 if the kernel cannot do the step */
	fft_kind kind;
	bool single;
};

inline unsigned number_bytes_of(const line_fft_step &fft)
{
	return dtype_bytes(complex_dtype_of(dtype_is_single(fft.in_dtype)));
}

/* What is left of a length without the primes that have a butterfly. */
inline uint32_t rough_part_of(uint32_t length)
{
	for (uint32_t prime : {2, 3, 5, 7, 11, 13})
		while (length % prime == 0)
			length /= prime;
	return length;
}

/* The items of a line that count, and its results. */
inline uint32_t used_items_of(const line_fft_step &fft)
{
	return min_u64(fft.lines.length, fft.kind == FFT_TO_REAL ? fft.length / 2 + 1 : fft.length);
}

inline uint32_t results_of(const line_fft_step &fft)
{
	return fft.kind == FFT_FROM_REAL ? fft.length / 2 + 1 : fft.length;
}

Sweeps sweeps_of(const line_fft_step &fft);

/* One sweep that transforms complex lines, multiplies them by its adapter's filter, and transforms
 * them back. The length is a multiple of MAX_RADIX, and has no prime factor above 7. */
Sweeps convolving_sweeps_of(const line_fft_step &fft);
SweepKernel convolving_kernel_of(bool single);

/* These make complex sweeps read the items of `fft`, or write its results. Each is multiplied by
 * the factor for its place in the line, unless `factors` is null. */
void input_adapt(Sweeps &sweeps, const line_fft_step &fft, const void *factors);
void output_adapt(Sweeps &sweeps, const line_fft_step &fft, const void *factors);

/* Makes two or more inverse sweeps of half the length of `fft`, which is from rows to reals, find
 * those reals in pairs. */
void input_fold(Sweeps &sweeps, const line_fft_step &fft);

/* Where the sweeps write; fewer sweeps use only the last of these. Only a last sweep can run in
 * place, and only if its output is not adapted. */
using SweepOutputs = void *const[MAX_SWEEPS];
void sweeps_launch(const Sweeps &sweeps, const void *in, const SweepOutputs &outputs,
		   const Watch *watch, cudaStream_t stream);
