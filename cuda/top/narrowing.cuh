/* Finding the items of given ranks in rows that are too long for one block. */
#pragma once

#include "cuda/top/block_select.cuh"

/* A row's quantiles. With no `quantile.q`, it is the key of one rank instead, written as a Key. */
template <typename Key>
struct Sought {
	Keys<Key> keys;
	quantile_step quantile;
	uint32_t rank;
	void *out;

	/* For a row with this many items that are not NaN. A result that is NaN has none. */
	__device__ Pair<uint32_t> ranks(unsigned which, uint32_t numbers) const
	{
		if (!quantile.q)
			return {rank, rank};
		if (!quantile_is_number(&quantile, numbers))
			return {NO_RANK, NO_RANK};
		quantile_place place = quantile_place_of(quantile.q[which], numbers);
		return {(uint32_t)place.lower, (uint32_t)place.upper};
	}

	/* Takes the keys of those ranks. */
	__device__ void store(uint64_t row, unsigned which, uint32_t numbers, Pair<Key> found) const
	{
		if (!quantile.q) {
			static_cast<Key *>(out)[row] = found.lower;
			return;
		}
		double value = NAN;
		if (quantile_is_number(&quantile, numbers))
			value = quantile_between(
				&quantile, found.lower >> keys.shift(), found.upper >> keys.shift(),
				quantile_place_of(quantile.q[which], numbers).fraction);
		quantile_store(&quantile, out, row, which, value);
	}
};

/* A block selects from up to this many keys, which it can stage at once. Longer rows are narrowed
 * down first. For the medians of 2^26 float32 in rows of 10,000 that takes 292 us, and one block
 * for each 547 (H200). */
template <typename Key>
constexpr unsigned MOST_UNNARROWED_KEYS = 32 * KIB / sizeof(Key);

/* Takes its scratch from the carver, and if that has none launches nothing. */
template <typename Key>
void narrowing_launch(const Sought<Key> &sought, Carver &carver, const Watch *watch,
		      cudaStream_t stream);
