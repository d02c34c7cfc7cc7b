/* The keys that a block chooses among. It reads them from shared memory, a chunk at a time. Those
 * that do not fit there at once are staged anew, part by part, for each pass over them. */
#pragma once

#include "cuda/top/collectives.cuh"
#include "cuda/top/keys.cuh"

constexpr unsigned THREAD_BINS = 8, MOST_BINS = 2048;
/* A thread has a bit for each of its keys in a word. */
constexpr unsigned MOST_THREAD_CHUNKS = 8;
/* Every GPU gives a block 48 KiB, of which the static arrays take under 1. */
constexpr unsigned MOST_SELECT_BYTES = 47 * KIB;
/* Neighbouring keys for which their least can stand in; see tree.cuh. */
constexpr unsigned GROUP_KEYS = WARP_THREADS;

template <typename Key>
struct alignas(CHUNK_BYTES) KeyChunk {
	static constexpr unsigned KEYS = CHUNK_BYTES / sizeof(Key);
	Key keys[KEYS];
};

/* How many chunks a thread gets. Few blocks are soonest done with many threads, but many blocks
 * with fewer, since each thread repeats some of the work. The medians of 2^14 rows of 4,096 float32
 * take 200 us, and 272 with half as many chunks (H200). */
constexpr unsigned MANY_BLOCKS = 1024;
constexpr unsigned CHUNKS_AMONG_MANY = 8;
constexpr unsigned CHUNKS_AMONG_FEW = 2;

/* A block's threads and its dynamic shared memory. That holds the bins of block_select.cuh, the
 * staged keys, and then whatever else its kernel needs. */
struct SelectShape {
	unsigned threads, bins, staged_keys, bytes;

	template <typename Key>
	static SelectShape of(uint64_t blocks, uint64_t keys, unsigned other_bytes = 0)
	{
		uint64_t chunks = divide_up(keys, KeyChunk<Key>::KEYS);
		uint64_t wanted = divide_up(chunks, blocks >= MANY_BLOCKS ? CHUNKS_AMONG_MANY
									  : CHUNKS_AMONG_FEW);
		unsigned threads =
			1U << log2_up(min_u64(max_u64(wanted, WARP_THREADS), MOST_SELECT_THREADS));
		unsigned bins = min_u64(threads * THREAD_BINS, MOST_BINS);
		unsigned fixed_bytes = bins * sizeof(uint32_t) + other_bytes;
		unsigned staged = min_u64(chunks, (MOST_SELECT_BYTES - fixed_bytes) / CHUNK_BYTES);
		return {threads, bins, staged * KeyChunk<Key>::KEYS,
			fixed_bytes + staged * CHUNK_BYTES};
	}

	LaunchShape launch(uint64_t blocks) const
	{
		return {(unsigned)blocks, threads, bytes};
	}
};

template <typename Item>
__device__ Item *select_memory(unsigned skipped_bytes)
{
	extern __shared__ uint4 select_chunks[];
	return reinterpret_cast<Item *>(reinterpret_cast<char *>(select_chunks) + skipped_bytes);
}

/* Where in its row candidate i is. */
__device__ inline uint32_t candidate_position(const uint32_t *groups, uint32_t i)
{
	return groups ? groups[i / GROUP_KEYS] * GROUP_KEYS + i % GROUP_KEYS : i;
}

template <typename Key>
__device__ __forceinline__ void keys_stage(Keys<Key> row, const uint32_t *groups, uint32_t first,
					   unsigned count, unsigned skipped_bytes)
{
	constexpr unsigned AT_ONCE = 8;
	Key *staged = select_memory<Key>(skipped_bytes);
	__syncthreads();
#pragma unroll 1
	for (unsigned i = threadIdx.x; i < count; i += AT_ONCE * blockDim.x) {
		uint32_t positions[AT_ONCE];
#pragma unroll
		for (unsigned k = 0; k < AT_ONCE; k++)
			positions[k] = candidate_position(
				groups, first + min(i + k * blockDim.x, count - 1));
		Key keys[AT_ONCE];
		row.load([&](unsigned k) { return positions[k]; }, keys);
#pragma unroll
		for (unsigned k = 0; k < AT_ONCE; k++)
			if (i + k * blockDim.x < count)
				staged[i + k * blockDim.x] = keys[k];
	}
	__syncthreads();
}

/* The first `count` keys of a row, or of some of its groups. */
template <typename Key>
struct Candidates {
	using Chunk = KeyChunk<Key>;
	SelectShape shape;
	Keys<Key> row;
	uint32_t count;
	const uint32_t *groups = nullptr;
	bool are_staged = false; /* all of them */

	__device__ Key *staging() const
	{
		return select_memory<Key>(shape.bins * sizeof(uint32_t));
	}

	__device__ Chunk chunk(unsigned number) const
	{
		return reinterpret_cast<const Chunk *>(staging())[number];
	}

	/* Returns how many are staged from `first` on. */
	__device__ __forceinline__ unsigned stage_from(uint32_t first)
	{
		unsigned staged = min(count - first, shape.staged_keys);
		if (!are_staged) {
			keys_stage(row, groups, first, staged, shape.bins * sizeof(uint32_t));
			are_staged = staged == count;
		}
		return staged;
	}

	/* Each key goes to one thread, and chunk i of them to thread i if there are as many. */
	template <typename Use>
	__device__ __forceinline__ void visit(Use use)
	{
#pragma unroll 1
		for (uint32_t first = 0; first < count; first += shape.staged_keys) {
			unsigned staged = stage_from(first), chunks = staged / Chunk::KEYS;
#pragma unroll 1
			for (unsigned i = threadIdx.x; i < chunks; i += blockDim.x) {
				Chunk own = chunk(i);
#pragma unroll
				for (unsigned k = 0; k < Chunk::KEYS; k++)
					use(own.keys[k]);
			}
			if (threadIdx.x < staged % Chunk::KEYS)
				use(staging()[chunks * Chunk::KEYS + threadIdx.x]);
		}
	}

	/* How many are not NaN, if the keys ascend. A barrier must follow. */
	__device__ __forceinline__ uint32_t numbers_count()
	{
		if (!row.infinity)
			return count;
		uint32_t own = 0;
		Key nan = row.last();
		visit([&](Key key) { own += key != nan; });
		return block_running_sum(own).total;
	}
};
