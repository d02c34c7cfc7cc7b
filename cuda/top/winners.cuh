/* Going through the k best candidates in the order of their positions, once the last one's key is
 * known. Of those that have that key, the earliest win. */
#pragma once

#include "cuda/top/block_select.cuh"

/* How many keys are less than the last winner's, and how many are equal. One sum serves both. */
struct Standing {
	uint64_t bits;

	__device__ static Standing of(uint32_t lesser, uint32_t equal)
	{
		return {(uint64_t)lesser << 32 | equal};
	}

	__device__ uint32_t lesser() const
	{
		return bits >> 32;
	}

	__device__ uint32_t equal() const
	{
		return bits;
	}
};

/* A thread's run of neighbouring keys, with a bit for each. */
struct RunBits {
	unsigned first, lesser, equal;
};

/* Divides some of the `end` staged keys among the threads, from `first` on. */
template <typename Key>
__device__ __forceinline__ RunBits run_compare(const Candidates<Key> &candidates, unsigned first,
					       unsigned end, unsigned chunks, Key last_key)
{
	constexpr unsigned KEYS = KeyChunk<Key>::KEYS;
	RunBits run = {first + threadIdx.x * chunks * KEYS};
	/* Neighbouring lanes begin at different chunks, so that they use different banks. */
	unsigned turn = own_lane() * chunks / MOST_THREAD_CHUNKS & (chunks - 1);
#pragma unroll 1
	for (unsigned i = 0; i < chunks; i++) {
		unsigned in_run = (i ^ turn) * KEYS, lesser = 0, equal = 0;
		if (run.first + in_run >= end)
			continue;
		KeyChunk<Key> chunk = candidates.chunk((run.first + in_run) / KEYS);
#pragma unroll
		for (unsigned k = 0; k < KEYS; k++) {
			lesser |= (chunk.keys[k] < last_key) << k;
			equal |= (chunk.keys[k] == last_key) << k;
		}
		run.lesser |= lesser << in_run;
		run.equal |= equal << in_run;
	}
	unsigned present = end - run.first < 32 ? (1U << (end - run.first)) - 1 : UINT32_MAX;
	return {run.first, run.lesser & present, run.equal & present};
}

/* Calls use(i, key, place, is_last) for each winner, where `place` counts the winners before it and
 * `is_last` marks the worst. `before` is of the row's keys before the candidates. It ends with a
 * barrier. */
template <typename Key, typename Use>
__device__ __forceinline__ void winners_visit(Candidates<Key> &candidates, Key last_key,
					      uint32_t winning_ties, Standing before, Use use)
{
	unsigned chunks = 1, block_keys = blockDim.x * KeyChunk<Key>::KEYS;
	while (chunks < MOST_THREAD_CHUNKS && block_keys < candidates.count)
		chunks *= 2, block_keys *= 2;
	for (uint32_t part = 0; part < candidates.count; part += candidates.shape.staged_keys) {
		unsigned staged = candidates.stage_from(part);
		for (unsigned first = 0; first < staged; first += block_keys) {
			RunBits run = run_compare(candidates, first, staged, chunks, last_key);
			auto sum = block_running_sum<uint32_t>(__popc(run.lesser) << 16 |
							       __popc(run.equal));
			uint32_t ties = before.equal() + (uint16_t)sum.before;
			uint32_t place =
				before.lesser() + (sum.before >> 16) + min(ties, winning_ties);
			unsigned left = run.lesser | (ties < winning_ties ? run.equal : 0);
			while (left) {
				unsigned bit = __ffs(left) - 1, i = run.first + bit;
				bool is_last = run.equal >> bit & 1 && ++ties == winning_ties;
				use(part + i, candidates.staging()[i], place++, is_last);
				left &= (left - 1) & (is_last ? run.lesser : UINT32_MAX);
			}
			before.bits += Standing::of(sum.total >> 16, (uint16_t)sum.total).bits;
			__syncthreads();
		}
	}
}

/* What the kernels of a STEP_TOP share. */
template <typename Key>
struct Top {
	top_step step;
	Keys<Key> keys;
	void *out;
	const Watch *watch;

	__device__ Keys<Key> row(uint64_t number) const
	{
		return keys.from(number * step.columns);
	}

	__device__ void store(uint64_t row, uint32_t column, uint32_t place) const
	{
		top_store(&step, keys.items, out, row, column, place);
	}

	/* For results that need no ordering. */
	__device__ void winner_store(uint64_t row, uint32_t column, uint32_t place,
				     bool is_last) const
	{
		if (!step.kth || is_last)
			store(row, column, step.kth ? 0 : place);
	}
};
