/* Giving each distinct key a slot of a hash table.
 *
 * A search reads two slots at a time, from its code's home onward. A slot never changes once it is
 * taken, so plain loads serve, and the cache of each multiprocessor holds a small table. Only a
 * slot that seems empty needs an atomic. */
#include "cuda/group/key_loads.cuh"
#include "cuda/runtime/block_sum.cuh"

namespace
{

using Wide = unsigned long long;

/* 2^26 int64 of 100 kinds take 310 us with this many for each thread, 361 with two and 386 with
 * eight (H200). */
constexpr unsigned COUNT = 4, TILE_KEYS = COUNT * BLOCK_THREADS;
constexpr unsigned MAX_BLOCK_TILES = 16, ENOUGH_BLOCKS = 1024;

/* Long searches are rare, so they can afford to look whether the table has been given up. */
constexpr unsigned ROUNDS_BETWEEN_LOOKS = 16;
constexpr uint32_t GIVEN_UP = 1U << 31;

/* A first launch takes up to this many keys. It shows a table that is far too small before the
 * whole GPU searches it, and takes the slots of common keys before all threads race for them. */
constexpr uint64_t MAX_OPENING_KEYS = 1 << 17;

constexpr unsigned LISTED_AT_ONCE = 8; /* slots, by each thread */

/* Such a table stays in the cache of a multiprocessor. */
constexpr uint32_t SMALL_TABLE_SLOTS = 2048;

struct Table {
	hash_step hash;
	Wide *inverted_codes, *members;
	Wide *count;
	uint32_t *taken; /* how many slots are, and maybe GIVEN_UP */
	void *key_slots;
	uint32_t slot_count, most_keys;
	bool is_direct, is_digest, has_narrow_slots;

	__device__ bool is_small() const
	{
		return slot_count <= SMALL_TABLE_SLOTS + 1;
	}
	__device__ bool is_given_up() const
	{
		return *static_cast<volatile uint32_t *>(taken) > most_keys;
	}
	__device__ void give_up() const
	{
		if (!is_given_up())
			atomicOr(taken, GIVEN_UP);
	}
};

/* A thread's keys in one tile. Those past the end are the last key again. */
struct Searches {
	uint64_t first;
	unsigned count;
	Wide wanted[COUNT]; /* inverted codes */
	uint32_t slots[COUNT];
	bool is_pending[COUNT];
	unsigned taken = 0;

	__device__ unsigned offset(unsigned k) const
	{
		return min(k * BLOCK_THREADS + threadIdx.x, count - 1);
	}
	__device__ bool has_pending() const
	{
		bool has = false;
#pragma unroll
		for (bool is : is_pending)
			has |= is;
		return has;
	}

	__device__ __forceinline__ void codes_load(const KeyColumns &keys, bool is_digest)
	{
		uint64_t codes[COUNT], loaded[COUNT];
		auto own = [&](unsigned k) { return offset(k); };
		keys.load(0, first, own, codes);
		for (unsigned number = 1; number < keys.columns; number++) {
			keys.load(number, first, own, loaded);
#pragma unroll
			for (unsigned k = 0; k < COUNT; k++)
				codes[k] = code_extend(codes[k], loaded[k],
						       key_dtype(&keys, number), is_digest);
		}
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++)
			wanted[k] = ~codes[k];
	}

	/* Some codes need no search: all of a direct table, and the one that stands for empty. */
	__device__ __forceinline__ void begin(const Table &table)
	{
		bool all_search = !table.is_direct;
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++) {
			is_pending[k] = wanted[k] && !table.is_direct;
			all_search &= is_pending[k];
			slots[k] =
				table.is_direct ? ~wanted[k] : hash_home(&table.hash, ~wanted[k]);
		}
		if (__all_sync(WHOLE_WARP, all_search))
			return;
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++) {
			if (!wanted[k])
				slots[k] = table.slot_count - 1;
			Wide *member = &table.members[slots[k]];
			if (leads(k, !is_pending[k] && !*member))
				taken +=
					atomicCAS(member, Wide{}, Wide{first + offset(k) + 1}) == 0;
		}
	}

	/* Of neighbouring lanes that ask with one code, only the first gets true. So a new key that
	 * is in every lane costs one atomic. The whole warp must call this. */
	__device__ __forceinline__ bool leads(unsigned k, bool asks) const
	{
		bool before_asks = __ballot_sync(WHOLE_WARP, asks) << 1 >> own_lane() & 1;
		Wide before = __shfl_up_sync(WHOLE_WARP, wanted[k], 1);
		return asks && !(before_asks && before == wanted[k]);
	}

	/* Returns whether the slot has key k's code, if need be by taking it. */
	__device__ __forceinline__ bool slot_try(const Table &table, unsigned k, uint32_t slot)
	{
		Wide seen = atomicCAS(&table.inverted_codes[slot], Wide{}, wanted[k]);
		if (!seen) {
			table.members[slot] = first + offset(k) + 1;
			taken++;
		}
		return !seen || seen == wanted[k];
	}

	__device__ __forceinline__ void move_on(const Table &table, unsigned k, bool is_first,
						bool is_second)
	{
		is_pending[k] = !is_first && !is_second;
		slots[k] = (slots[k] + (is_pending[k] ? 2 : is_second)) & (table.slot_count - 2);
	}

	/* Only at first do lanes wait for the one that leads them, so that every round gets on. */
	__device__ __forceinline__ void round(const Table &table, bool is_opening)
	{
		ulonglong2 pairs[COUNT];
		bool has_room[COUNT] = {}, any_has_room = false;
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++)
			if (is_pending[k])
				pairs[k] = *reinterpret_cast<ulonglong2 *>(table.inverted_codes +
									   slots[k]);
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++) {
			if (!is_pending[k])
				continue;
			bool is_first = pairs[k].x == wanted[k],
			     is_second = pairs[k].y == wanted[k];
			has_room[k] = !is_first && !is_second && !(pairs[k].x && pairs[k].y);
			any_has_room |= has_room[k];
			if (!has_room[k])
				move_on(table, k, is_first, is_second);
		}
		if (!__any_sync(WHOLE_WARP, any_has_room))
			return;
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++) {
			if (!(is_opening ? leads(k, has_room[k]) : has_room[k]))
				continue;
			bool is_first = slot_try(table, k, slots[k]);
			move_on(table, k, is_first, !is_first && slot_try(table, k, slots[k] + 1));
		}
		__syncwarp();
	}
};

/* As in a deposit, a block counts in shared memory the keys of some slots: all those of a small
 * table, and otherwise those that its first keys claim. */
struct NearSizes {
	static constexpr uint32_t CELLS = SMALL_TABLE_SLOTS, NO_SLOT = UINT32_MAX;
	uint32_t tags[CELLS], sizes[CELLS];

	__device__ void clear(const Table &table)
	{
		for (uint32_t cell = threadIdx.x; cell < CELLS; cell += BLOCK_THREADS) {
			tags[cell] = table.is_small() ? cell : NO_SLOT;
			sizes[cell] = 0;
		}
	}
	__device__ void claim(uint32_t slot)
	{
		atomicCAS(&tags[slot % CELLS], NO_SLOT, slot);
	}
	__device__ void count(const Table &table, uint32_t slot)
	{
		if (tags[slot % CELLS] == slot)
			atomicAdd(&sizes[slot % CELLS], 1U);
		else
			atomicAdd(&table.hash.sizes[slot], 1U);
	}
	__device__ void flush(const Table &table) const
	{
		for (uint32_t cell = threadIdx.x; cell < CELLS; cell += BLOCK_THREADS)
			if (sizes[cell])
				atomicAdd(&table.hash.sizes[tags[cell]], sizes[cell]);
	}
};

/* Returns false, to the whole warp, if the table is given up. Slots are then arbitrary ones. */
__device__ __forceinline__ bool slots_find(const Table &table, Searches &own)
{
	own.begin(table);
	for (unsigned round = 1; __any_sync(WHOLE_WARP, own.has_pending()); round++) {
		if (round % ROUNDS_BETWEEN_LOOKS == 0 &&
		    (round >= MAX_PROBED_SLOTS / 2 ||
		     __any_sync(WHOLE_WARP, table.is_given_up()))) {
			if (own_lane() == 0)
				table.give_up();
			return false;
		}
		own.round(table, round == 1);
	}
	if (!__any_sync(WHOLE_WARP, own.taken))
		return true;
	unsigned taken = warp_running_sum(own.taken);
	return !__any_sync(WHOLE_WARP,
			   own_lane() == WARP_THREADS - 1 &&
				   atomicAdd(table.taken, taken) + taken > table.most_keys);
}

__global__ __launch_bounds__(BLOCK_THREADS,
			     4) void hash_keys(const __grid_constant__ KeyColumns keys,
					       const __grid_constant__ Table table, uint64_t begin,
					       uint64_t end, unsigned block_keys,
					       const Watch *watch)
{
	extern __shared__ NearSizes near_sizes[];
	if (grid_first() == 0)
		*table.count = 0;
	if (table.hash.sizes)
		near_sizes->clear(table);
	if (__syncthreads_or(threadIdx.x == 0 && (watch->halted || table.is_given_up())))
		return;
	begin += (uint64_t)blockIdx.x * block_keys;
	end = min_u64(end, begin + block_keys);
	bool goes_on = true;
	for (uint64_t first = begin; first < end && goes_on; first += TILE_KEYS) {
		Searches own = {first, (unsigned)min_u64(end - first, TILE_KEYS)};
		/* With a large table, prefetching would add 40 us to a count of 2^26 keys (H200).
		 */
		if (table.is_small() && threadIdx.x < keys.columns && end - first >= 2 * TILE_KEYS)
			column_prefetch(keys.items[threadIdx.x], key_dtype(&keys, threadIdx.x),
					first + TILE_KEYS, TILE_KEYS);
		own.codes_load(keys, table.is_digest);
		goes_on = slots_find(table, own);
		if (table.hash.sizes && first == begin && !table.is_small()) {
#pragma unroll
			for (uint32_t slot : own.slots)
				near_sizes->claim(slot);
			__syncthreads();
		}
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++) {
			uint64_t position = first + k * BLOCK_THREADS + threadIdx.x;
			if (k * BLOCK_THREADS + threadIdx.x >= own.count)
				break;
			if (table.hash.sizes)
				near_sizes->count(table, own.slots[k]);
			if (table.key_slots && table.has_narrow_slots)
				static_cast<uint16_t *>(table.key_slots)[position] = own.slots[k];
			else if (table.key_slots)
				static_cast<uint32_t *>(table.key_slots)[position] = own.slots[k];
		}
	}
	if (!table.hash.sizes)
		return;
	__syncthreads();
	near_sizes->flush(table);
}

/* Two keys may share a digest. */
__global__ void verify_digests(const __grid_constant__ KeyColumns keys,
			       const __grid_constant__ Table table, const Watch *watch)
{
	if (__syncthreads_or(threadIdx.x == 0 && (watch->halted || table.is_given_up())))
		return;
	column key_slots = {table.key_slots, table.has_narrow_slots ? DTYPE_UINT16 : DTYPE_UINT32};
	for (uint64_t first = (uint64_t)blockIdx.x * TILE_KEYS + threadIdx.x; first < keys.count;
	     first += (uint64_t)gridDim.x * TILE_KEYS) {
		auto position = [&](unsigned k) {
			return min_u64(first + k * BLOCK_THREADS, keys.count - 1);
		};
		uint64_t members[COUNT], own[COUNT], theirs[COUNT];
		column_load_each(key_slots, position, members);
#pragma unroll
		for (uint64_t &member : members)
			member = table.members[member] - 1;
		for (unsigned number = 0; number < keys.columns; number++) {
			keys.load(number, 0, position, own);
			keys.load(
				number, 0, [&](unsigned k) { return members[k]; }, theirs);
#pragma unroll
			for (unsigned k = 0; k < COUNT; k++)
				if (own[k] != theirs[k])
					table.give_up();
		}
	}
}

/* A block takes its places in the list by one atomic, since all of those queue at one address. */
__global__ __launch_bounds__(BLOCK_THREADS) void list_slots(const __grid_constant__ Table table)
{
	__shared__ uint32_t block_place;
	if (*table.taken > table.most_keys) {
		if (grid_first() == 0)
			*table.count = NO_COUNT;
		return;
	}
	uint32_t first = (blockIdx.x * BLOCK_WARPS + own_warp()) * LISTED_AT_ONCE * WARP_THREADS +
			 own_lane();
	Wide members[LISTED_AT_ONCE];
	uint32_t count = 0;
#pragma unroll
	for (unsigned k = 0; k < LISTED_AT_ONCE; k++) {
		uint32_t slot = first + k * WARP_THREADS;
		members[k] = slot < table.slot_count ? table.members[slot] : 0;
		count += members[k] != 0;
	}
	uint32_t before = block_sum_before(count);
	if (threadIdx.x == BLOCK_THREADS - 1)
		block_place = atomicAdd(table.count, Wide{before + count});
	__syncthreads();
	uint32_t warp_place = block_place + __shfl_sync(WHOLE_WARP, before, 0);
#pragma unroll
	for (unsigned k = 0; k < LISTED_AT_ONCE; k++) {
		unsigned listed = __ballot_sync(WHOLE_WARP, members[k] != 0);
		uint32_t place = warp_place + rank_among(listed);
		if (members[k]) {
			table.hash.slots[place] = first + k * WARP_THREADS;
			table.hash.members[place] = members[k] - 1;
		}
		warp_place += __popc(listed);
	}
}

} // namespace

cudaError_t hash_launch(const step &step, const Watch *watch, cudaStream_t stream)
{
	const hash_step &hash = step.hash;
	const KeyColumns keys(hash.keys);
	uint32_t slot_count = hash_slot_count(&hash);
	Wide *words = static_cast<Wide *>(step.scratch);
	const Table table = {hash,
			     words,
			     words + slot_count,
			     reinterpret_cast<Wide *>(hash_count(&hash)),
			     reinterpret_cast<uint32_t *>(words + 2 * slot_count),
			     step.out,
			     slot_count,
			     hash_most_keys(&hash),
			     hash_is_direct(&hash),
			     keys_bits(&keys) > 64,
			     hash_slot_dtype(&hash) == DTYPE_UINT16};
	cudaError_t status = cudaMemsetAsync(words, 0, hash_scratch_bytes(&hash), stream);
	if (status != cudaSuccess)
		return status;
	auto launch = [&](uint64_t begin, uint64_t end) {
		unsigned block_keys =
			TILE_KEYS *
			min_u64(divide_up(end - begin, ENOUGH_BLOCKS * TILE_KEYS), MAX_BLOCK_TILES);
		if (begin < end)
			hash_keys<<<divide_up(end - begin, block_keys), BLOCK_THREADS,
				    hash.sizes ? sizeof(NearSizes) : 0, stream>>>(
				keys, table, begin, end, block_keys, watch);
	};
	uint64_t opening = min_u64(min_u64(table.most_keys + table.most_keys / 8, MAX_OPENING_KEYS),
				   keys.count);
	launch(0, opening);
	launch(opening, keys.count);
	if (table.is_digest)
		verify_digests<<<blocks_for(keys.count, TILE_KEYS), BLOCK_THREADS, 0, stream>>>(
			keys, table, watch);
	list_slots<<<divide_up(slot_count, LISTED_AT_ONCE * BLOCK_THREADS), BLOCK_THREADS, 0,
		     stream>>>(table);
	return cudaGetLastError();
}
