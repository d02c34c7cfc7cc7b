/* The quick way to order a piece. Its keys are dealt into as many bins as a tile has pairs, and
 * each then counts the few in its bin that come before it. */
#pragma once

#include "cuda/sort/stable/row_group.cuh"

constexpr unsigned SLOT_BITS = 12;
static_assert(TILE_PAIRS == 1 << SLOT_BITS);

/* Spreads a piece's keys over 32 bits, and never gives a greater key a lesser grade. */
template <typename Key>
struct Grading {
	static constexpr unsigned KEY_BITS = 8 * sizeof(Key);
	Bounds<Key> bounds;
	unsigned range_bits;
	double scale = 0; /* not 0 if floats are graded by their values */

	/* Floats of many exponents would crowd into a few bins by their bits. */
	__device__ Grading(Bounds<Key> bounds, const KeyCode<Key> &code)
	    : bounds(bounds), range_bits(bit_length((bounds.most - bounds.least) | 1))
	{
		constexpr Key FOUR_EXPONENTS =
			4 * (KeyCode<Key>::INFINITE & -KeyCode<Key>::INFINITE);
		if (!code.is_float || bounds.most - bounds.least < FOUR_EXPONENTS)
			return;
		double by_value =
			UINT32_MAX / (value_of(bounds.most, code) - value_of(bounds.least, code));
		if (fabs(by_value) < INFINITY)
			scale = by_value;
	}

	__device__ static double value_of(Key key, const KeyCode<Key> &code)
	{
		if constexpr (sizeof(Key) == 4)
			return __uint_as_float(code.decode(key));
		else
			return __longlong_as_double(code.decode(key));
	}

	/* Whether different keys are sure to have different grades. */
	__device__ bool is_exact(RowGroup group) const
	{
		return scale == 0 && range_bits + group.row_bits() <= 32;
	}

	__device__ __forceinline__ void grade(uint32_t (&grades)[THREAD_PAIRS],
					      const Key (&keys)[THREAD_PAIRS], Share share,
					      const KeyCode<Key> &code) const
	{
		if (scale == 0) {
			share.for_each_round([&](unsigned k) {
				grades[k] = (keys[k] - bounds.least) << (KEY_BITS - range_bits) >>
					    (KEY_BITS - 32);
			});
			return;
		}
		double first = value_of(bounds.least, code);
		share.for_each_round([&](unsigned k) {
			grades[k] = __double2uint_rz((value_of(keys[k], code) - first) * scale);
		});
	}
};

/* Gives each row its own range of grades. */
__device__ __forceinline__ void grades_separate(uint32_t (&grades)[THREAD_PAIRS], Share share,
						RowGroup group)
{
	if (group.rows < 2)
		return;
	uint32_t per_row = TILE_PAIRS / group.rows << (32 - SLOT_BITS);
	share.for_each_round([&](unsigned k) {
		grades[k] = group.row_of(share.slot(k)) * per_row + __umulhi(grades[k], per_row);
	});
}

/* A grade's high bits are its bin. A tag is its other bits, followed by the pair's slot. */
struct alignas(16) Bins {
	static constexpr unsigned THREAD_VECTORS = THREAD_PAIRS / 4, COUNT_SHIFT = 16;
	Counters<TILE_PAIRS> bins; /* each one's count, and then its start with that above it */
	uint32_t tags[TILE_PAIRS];

	/* A thread sums consecutive bins, and this keeps its neighbours to other banks. */
	__device__ static unsigned spread(unsigned bin)
	{
		return bin ^ (bin >> 3 & 12);
	}
	__device__ uint4 &own_vector(unsigned k)
	{
		return reinterpret_cast<uint4 &>(
			bins.items[spread(threadIdx.x * THREAD_PAIRS + 4 * k)]);
	}

	__device__ void clear()
	{
#pragma unroll
		for (unsigned k = 0; k < THREAD_VECTORS; k++)
			own_vector(k) = {};
	}

	/* Returns whether all bins have at most that many keys. */
	__device__ __forceinline__ bool place(unsigned max_count)
	{
		uint32_t total = 0, fullest = 0;
#pragma unroll
		for (unsigned k = 0; k < THREAD_VECTORS; k++) {
			uint4 counts = own_vector(k);
			total += counts.x + counts.y + counts.z + counts.w;
			fullest =
				max(max(fullest, max(counts.x, counts.y)), max(counts.z, counts.w));
		}
		uint32_t start = block_sum_before(total);
		auto next = [&](uint32_t count) {
			start += count;
			return (count << COUNT_SHIFT) + start - count;
		};
#pragma unroll
		for (unsigned k = 0; k < THREAD_VECTORS; k++) {
			uint4 counts = own_vector(k);
			own_vector(k) = {next(counts.x), next(counts.y), next(counts.z),
					 next(counts.w)};
		}
		return !__syncthreads_or(fullest > max_count);
	}

	/* Writes the slots in the order of their grades, unless a bin has too many. The bins must
	 * be clear. There must be a barrier before and after. */
	__device__ __forceinline__ bool order_find(uint16_t *order,
						   uint32_t (&grades)[THREAD_PAIRS], Share share,
						   unsigned max_count)
	{
		uint32_t entries[THREAD_PAIRS] = {};
		auto bin_of = [&](unsigned k) { return spread(grades[k] >> (32 - SLOT_BITS)); };
		share.for_each_round(
			[&](unsigned k) { entries[k] = bins.add(bin_of(k), share.has(k)); });
		__syncthreads();
		if (!place(max_count))
			return false;
		share.for_each_round([&](unsigned k) {
			uint32_t arrival = entries[k];
			entries[k] = share.has(k) ? bins.items[bin_of(k)] : 0;
			grades[k] = grades[k] << SLOT_BITS | share.slot(k);
			if (entries[k] >> COUNT_SHIFT > 1)
				tags[(uint16_t)entries[k] + arrival] = grades[k];
		});
		__syncthreads();
		share.for_each_round([&](unsigned k) {
			constexpr unsigned USUAL_COUNT = 4;
			unsigned place = (uint16_t)entries[k], count = entries[k] >> COUNT_SHIFT;
			const uint32_t *others = &tags[place];
#pragma unroll
			for (unsigned other = 0; other < USUAL_COUNT; other++)
				place += (count > max(other, 1U) ? others[other] : UINT32_MAX) <
					 grades[k];
#pragma unroll 1
			for (unsigned other = USUAL_COUNT; other < count; other++)
				place += others[other] < grades[k];
			if (count)
				order[place] = share.slot(k);
		});
		return true;
	}
};
