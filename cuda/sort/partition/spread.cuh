/* The first level's digits for floats, which a sample of the keys chooses.
 *
 * A float's top bits are its exponent, which varies little, so equal ranges of keys would leave
 * most of them in two or three digits and waste a level. */
#pragma once

#include "cuda/runtime/early_launch.cuh"
#include "cuda/sort/partition/work.cuh"

/* A key's top bits are its cell. Each cell gets a share of the digits in proportion to the samples
 * in it, and divides that evenly. A greater key never has a lesser digit. */
struct Spread {
	static constexpr unsigned CELL_BITS = 12, CELLS = 1 << CELL_BITS, FRACTION_BITS = 16;
	static constexpr unsigned SAMPLE_BITS = 13, SAMPLES = (1 << SAMPLE_BITS) - 1;
	uint32_t cells[CELLS]; /* the samples in each, with those before it above FRACTION_BITS */
	uint64_t first_tops[DIGITS + 1]; /* the least top that has each digit or a later one */

	__device__ static unsigned digit_by(const uint32_t *cells, uint32_t top)
	{
		uint32_t cell = cells[top >> (32 - CELL_BITS)];
		uint16_t fraction = top >> (32 - CELL_BITS - FRACTION_BITS), samples = cell;
		return (cell + (uint32_t)fraction * samples) >>
		       (SAMPLE_BITS + FRACTION_BITS - DIGIT_BITS);
	}
};

/* Only the top 32 bits of a key decide its digit. */
template <typename Key>
struct SpreadDigits {
	const Spread *spread;
	unsigned shift;

	__device__ unsigned operator()(Key key) const
	{
		return Spread::digit_by(spread->cells, key >> shift);
	}
	__device__ bool are_close(Key least, Key most) const
	{
		return (*this)(least) == (*this)(most);
	}
	/* For a digit that some key has. */
	__device__ Bounds<Key> bounds_of(unsigned digit, Key most) const
	{
		return {(Key)(spread->first_tops[digit] << shift),
			min((Key)((spread->first_tops[digit + 1] << shift) - 1), most)};
	}
};

/* Digits that divide the keys from `low` on into equal ranges. */
template <typename Key>
struct EvenDigits {
	Key low;
	unsigned shift;

	__device__ unsigned operator()(Key key) const
	{
		return (key - low) >> shift;
	}
	__device__ bool are_close(Key least, Key most) const
	{
		return (most - least) >> shift == 0;
	}
	__device__ Bounds<Key> bounds_of(unsigned digit, Key most) const
	{
		Key first = low + ((Key)digit << shift), span = ((Key)1 << shift) - 1;
		return {first, first + min(span, most - first)};
	}
};

/* Calls `use` with a part's digits. Its list may hold keys in a wider type than Key. */
template <typename Key, typename Listed, typename Use>
__device__ __forceinline__ void with_digits(const Level<Listed> &level, const Part<Listed> &part,
					    Use use)
{
	if (level.spread)
		use(SpreadDigits<Key>{level.spread, sizeof(Key) == 4 ? 0 : level.spread_shift});
	else
		use(EvenDigits<Key>{(Key)part.low, part.shift});
}

/* Runs as one block. */
template <typename Bits>
static __global__
__launch_bounds__(BLOCK_THREADS) void sample_spread(const Bits *in, uint64_t count,
						    KeyCode<Bits> code, Spread *spread)
{
	constexpr unsigned THREAD_CELLS = Spread::CELLS / BLOCK_THREADS;
	constexpr unsigned THREAD_SAMPLES = (Spread::SAMPLES + 1) / BLOCK_THREADS;
	__shared__ uint32_t cells[Spread::CELLS];
	earlier_kernel_await();
	for (unsigned cell = threadIdx.x; cell < Spread::CELLS; cell += BLOCK_THREADS)
		cells[cell] = 0;
	/* Samples come in fours, since a block's scattered loads take turns. */
	Bits samples[THREAD_SAMPLES];
#pragma unroll
	for (unsigned k = 0; k < THREAD_SAMPLES; k++) {
		unsigned number = k * BLOCK_THREADS + threadIdx.x;
		samples[k] =
			in[min((number & ~3U) * count / Spread::SAMPLES + number % 4, count - 1)];
	}
	code.encode(samples);
	__syncthreads();
#pragma unroll
	for (unsigned k = 0; k < THREAD_SAMPLES; k++)
		if (k || threadIdx.x)
			atomicAdd(&cells[samples[k] >> (8 * sizeof(Bits) - Spread::CELL_BITS)], 1);
	__syncthreads();

	uint32_t *own = &cells[threadIdx.x * THREAD_CELLS], total = 0;
	for (unsigned k = 0; k < THREAD_CELLS; k++)
		total += own[k];
	uint32_t before = block_sum_before(total);
	for (unsigned k = 0; k < THREAD_CELLS; k++) {
		uint32_t in_cell = own[k];
		own[k] = before << Spread::FRACTION_BITS | in_cell;
		before += in_cell;
	}
	__syncthreads();
	for (unsigned cell = threadIdx.x; cell < Spread::CELLS; cell += BLOCK_THREADS)
		spread->cells[cell] = cells[cell];

	uint32_t last_earlier = 0;
	for (uint32_t bit = 1U << 31; bit; bit /= 2)
		if (Spread::digit_by(cells, last_earlier | bit) <= threadIdx.x)
			last_earlier |= bit;
	bool has_earlier = Spread::digit_by(cells, last_earlier) <= threadIdx.x;
	spread->first_tops[threadIdx.x + 1] = (uint64_t)last_earlier + has_earlier;
	if (threadIdx.x == 0)
		spread->first_tops[0] = 0;
}
