/* Gathers from a source that is much larger than L2, where each scattered index would cost an
 * access to memory. The source is divided into parts that L2 can hold, and the indices into tiles.
 *
 * 1. Each tile's indices are grouped by the part that they point into, and written to the tile's
 *    slots. Those of one part are a run. The place to which each index went is noted.
 * 2. A part at a time, its run in every tile is replaced by the items.
 * 3. Each tile is put back in order.
 *
 * A tile whose indices the caches would serve anyway is gathered in the first pass, and left with
 * empty runs. */
#include <type_traits>

#include "cuda/move/gather.cuh"
#include "cuda/runtime/block_sum.cuh"

namespace
{

constexpr unsigned TILE_THREADS = 512;
constexpr unsigned TILE_BYTES = 32 * KIB;
constexpr unsigned TILE_BLOCKS = 2;
constexpr unsigned LOADS_AT_ONCE = 8;
/* How many of a thread's indices help to judge whether its tile needs the later passes. */
constexpr unsigned SAMPLES = 4;
/* A thread of the first pass adds up one run, and one more marks the end of the last. */
constexpr unsigned MAX_PARTS = TILE_THREADS - 1;

/* For 2^28 uint32 the passes take 1.0, 2.2 and 0.7 ms, and a direct gather 6.8 to 7.6. The second
 * is bound by how many sectors L2 delivers. Parts of half this size add 0.25 ms (H200). */
constexpr uint64_t PART_BYTES = 8 * MIB;
/* Parts are twice as large where runs would be shorter than this. */
constexpr unsigned LEAST_RUN_ITEMS = 64;
/* With 2^26 indices, a source of 48 MiB takes 0.93 ms directly and 0.98 by parts, and one of 64 MiB
 * takes 1.16 and 0.93. Items of 8 bytes need twice that source to gain. With an index for every 32
 * bytes of the source, the two ways are about even (H200). */
constexpr uint64_t LEAST_SOURCE_BYTES = 64 * MIB, MOST_SOURCE_BYTES_PER_INDEX = 24;
/* Fewer are gathered directly even where our kernels are forced. */
constexpr uint64_t LEAST_INDICES = 1 << 15;
/* What a lane of the second pass has of a run, on average. */
constexpr unsigned RUN_LOADS = 4;

/* A slot holds an index and then its item. The result serves for the slots if it is wide enough. */
template <typename Item>
using SlotFor = std::conditional_t<sizeof(Item) < sizeof(uint32_t), uint32_t, Item>;

template <typename Item>
constexpr unsigned ITEMS_PER_THREAD = TILE_BYTES / TILE_THREADS / sizeof(SlotFor<Item>);

/* Where one thread's indices went among their tile's slots, in 16 bits each. */
template <typename Item>
struct alignas(16) Places {
	uint32_t pairs[ITEMS_PER_THREAD<Item> / 2];

	__device__ unsigned operator[](unsigned k) const
	{
		return pairs[k / 2] >> k % 2 * 16 & 0xffff;
	}
	__device__ void add(unsigned k, unsigned distance)
	{
		pairs[k / 2] += distance << k % 2 * 16;
	}
};

struct Parts {
	unsigned count, items_log2;
	unsigned tiles, tile_items;
	bool heeds_repeats;
	uint16_t *run_starts; /* by part and then by tile, with a last row for the ends */
	void *places, *slots;
	uint64_t scratch_bytes;

	__device__ uint16_t &run_start(unsigned part, unsigned tile) const
	{
		return run_starts[(uint64_t)part * tiles + tile];
	}
};

Parts parts_of(const gather_step &gather, void *scratch, void *out)
{
	Parts parts = {};
	parts.tile_items = TILE_BYTES / max_u64(gather.item_bytes, sizeof(uint32_t));
	parts.tiles = divide_up(gather.indices.count, parts.tile_items);

	/* A smaller source comes here only where our kernels are forced. It is divided all the
	 * same, and its indices are bound to repeat. */
	uint64_t source_bytes = gather.in_count * gather.item_bytes;
	parts.heeds_repeats = source_bytes >= LEAST_SOURCE_BYTES;
	bool runs_are_short = source_bytes / PART_BYTES > parts.tile_items / LEAST_RUN_ITEMS;
	uint64_t part_bytes =
		runs_are_short ? 2 * PART_BYTES : min_u64(PART_BYTES, source_bytes / 8);
	while ((uint64_t)gather.item_bytes << (parts.items_log2 + 1) <= part_bytes ||
	       (gather.in_count - 1) >> parts.items_log2 >= MAX_PARTS)
		parts.items_log2++;
	parts.count = ((gather.in_count - 1) >> parts.items_log2) + 1;

	Carver carver = {static_cast<char *>(scratch)};
	parts.run_starts = carver.take<uint16_t>((uint64_t)(parts.count + 1) * parts.tiles);
	parts.places = carver.take<uint16_t>((uint64_t)parts.tiles * parts.tile_items);
	parts.slots = gather.item_bytes < sizeof(uint32_t)
			      ? carver.take<uint32_t>(gather.indices.count)
			      : out;
	parts.scratch_bytes = carver.used_bytes;
	return parts;
}

/* Where the thread's item k lies in its tile. */
__device__ unsigned position(unsigned k)
{
	return k * TILE_THREADS + threadIdx.x;
}

/* Resolving all of a thread's indices at once would take too many registers. So if any needs it,
 * they are read again one by one, and pass through `spare`. */
template <unsigned COUNT>
__device__ __forceinline__ void tile_sources_find(const gather_step &gather, const column &tile,
						  uint64_t first, Checker checker, uint32_t *spare,
						  uint32_t (&ret_sources)[COUNT])
{
	unsigned last = tile.count - 1;
	bool are_inside = true;
#pragma unroll
	for (unsigned done = 0; done < COUNT; done += LOADS_AT_ONCE) {
		uint64_t indices[LOADS_AT_ONCE];
		column_load_each(
			tile, [&](unsigned k) { return min(position(done + k), last); }, indices);
#pragma unroll
		for (unsigned k = 0; k < LOADS_AT_ONCE; k++) {
			are_inside &= indices[k] < gather.in_count;
			ret_sources[done + k] = indices[k];
		}
	}
	if (are_inside)
		return;
#pragma unroll 1
	for (unsigned k = 0; k < COUNT; k++) {
		uint64_t source[1];
		sources_find(
			gather, tile, first, [&](unsigned) { return min(position(k), last); },
			checker, source);
		spare[position(k)] = source[0];
	}
#pragma unroll
	for (unsigned k = 0; k < COUNT; k++)
		ret_sources[k] = spare[position(k)];
}

/* Whether most of a tile's indices point into the same part as their neighbours do. */
template <unsigned COUNT>
__device__ bool sources_are_close(const uint32_t (&sources)[COUNT], const Parts &parts)
{
	unsigned close = 0;
#pragma unroll
	for (unsigned k = 0; k < COUNT; k += COUNT / SAMPLES)
		close += !((sources[k] ^ __shfl_xor_sync(WHOLE_WARP, sources[k], 1)) >>
			   parts.items_log2);
	return __syncthreads_count(close >= SAMPLES / 2) > TILE_THREADS / 2;
}

/* Whether they seem to keep to a few MiB of sectors, wherever those lie. Among 2^21 sectors about
 * one sample meets its like in the hash table, and among 2^17 about twelve do. */
template <unsigned COUNT>
__device__ bool sources_repeat(const uint32_t (&sources)[COUNT], unsigned item_bytes,
			       uint32_t *table)
{
	constexpr unsigned LEAST_REPEATS = 10;
	bool repeats = false;
#pragma unroll
	for (unsigned k = 0; k < COUNT; k += COUNT / SAMPLES) {
		uint32_t sector = sources[k] / (SECTOR_BYTES / item_bytes);
		unsigned hash = __umulhi(sector * 0x9e3779b1, SAMPLES * TILE_THREADS);
		repeats |= atomicExch(&table[hash], sector) == sector;
	}
	return __syncthreads_count(repeats) >= LEAST_REPEATS;
}

template <typename Item>
__global__ __launch_bounds__(TILE_THREADS,
			     TILE_BLOCKS) void group_indices(gather_step gather, Parts parts,
							     const Item *__restrict__ in, Item *out,
							     Checker checker)
{
	constexpr unsigned COUNT = ITEMS_PER_THREAD<Item>, TILE_ITEMS = COUNT * TILE_THREADS;
	__shared__ uint32_t grouped[TILE_ITEMS];
	__shared__ unsigned runs[TILE_THREADS]; /* their lengths, and then their starts */
	__shared__ uint32_t sectors[SAMPLES * TILE_THREADS];
	if (checker.is_halted())
		return;
	uint64_t first = (uint64_t)blockIdx.x * TILE_ITEMS;
	column tile = column_part(gather.indices, first, TILE_ITEMS);
	runs[threadIdx.x] = 0;
#pragma unroll
	for (unsigned k = 0; k < SAMPLES; k++)
		sectors[position(k)] = UINT32_MAX;

	uint32_t sources[COUNT];
	tile_sources_find(gather, tile, first, checker, grouped, sources);

	/* The later passes are given only whole tiles. */
	if (tile.count < TILE_ITEMS || sources_are_close(sources, parts) ||
	    (parts.heeds_repeats && sources_repeat(sources, sizeof(Item), sectors))) {
		Item items[COUNT];
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++)
			items[k] = in[sources[k]];
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++)
			if (position(k) < tile.count)
				(out + first)[position(k)] = items[k];
		if (threadIdx.x <= parts.count)
			parts.run_start(threadIdx.x, blockIdx.x) = 0;
		return;
	}

	Places<Item> places = {};
#pragma unroll
	for (unsigned k = 0; k < COUNT; k++)
		places.add(k, atomicAdd(&runs[sources[k] >> parts.items_log2], 1));
	__syncthreads();
	unsigned start = block_sum_before<TILE_THREADS>(runs[threadIdx.x]);
	runs[threadIdx.x] = start;
	if (threadIdx.x <= parts.count)
		parts.run_start(threadIdx.x, blockIdx.x) = start;
	__syncthreads();
#pragma unroll
	for (unsigned k = 0; k < COUNT; k++) {
		places.add(k, runs[sources[k] >> parts.items_log2]);
		grouped[places[k]] = sources[k];
	}
	static_cast<Places<Item> *>(parts.places)[grid_first()] = places;
	__syncthreads();
	auto slots = static_cast<SlotFor<Item> *>(parts.slots) + first;
#pragma unroll
	for (unsigned k = 0; k < COUNT; k++)
		slots[position(k)] = grouped[position(k)];
}

/* blockIdx.y is the part, and a few lanes share each of its runs. */
template <typename Item>
__global__ void fetch_runs(Parts parts, unsigned lanes_log2, const Item *__restrict__ in,
			   const Watch *watch)
{
	using Slot = SlotFor<Item>;
	unsigned tile = grid_first() >> lanes_log2, lanes = 1 << lanes_log2;
	if (tile >= parts.tiles)
		return;
	unsigned start = parts.run_start(blockIdx.y, tile);
	unsigned end = parts.run_start(blockIdx.y + 1, tile);
	if (watch->halted)
		return;
	Slot *slots = static_cast<Slot *>(parts.slots) + (uint64_t)tile * parts.tile_items;
	for (unsigned at = start + (grid_first() & (lanes - 1)); at < end;
	     at += RUN_LOADS * lanes) {
		Slot held[RUN_LOADS];
#pragma unroll
		for (unsigned k = 0; k < RUN_LOADS; k++)
			if (at + k * lanes < end)
				held[k] = slots[at + k * lanes];
#pragma unroll
		for (unsigned k = 0; k < RUN_LOADS; k++)
			if (at + k * lanes < end)
				held[k] = in[held[k]];
#pragma unroll
		for (unsigned k = 0; k < RUN_LOADS; k++)
			if (at + k * lanes < end)
				slots[at + k * lanes] = held[k];
	}
}

template <typename Item>
__global__ __launch_bounds__(TILE_THREADS, TILE_BLOCKS) void restore_order(Parts parts, Item *out,
									   const Watch *watch)
{
	constexpr unsigned COUNT = ITEMS_PER_THREAD<Item>, TILE_ITEMS = COUNT * TILE_THREADS;
	__shared__ SlotFor<Item> grouped[TILE_ITEMS];
	unsigned end = parts.run_start(parts.count, blockIdx.x);
	if (watch->halted || !end)
		return;
	uint64_t first = (uint64_t)blockIdx.x * TILE_ITEMS + threadIdx.x;
	auto slots = static_cast<const SlotFor<Item> *>(parts.slots) + first;
	Places<Item> places = static_cast<const Places<Item> *>(parts.places)[grid_first()];
#pragma unroll
	for (unsigned k = 0; k < COUNT; k++)
		grouped[k * TILE_THREADS + threadIdx.x] = slots[k * TILE_THREADS];
	__syncthreads();
#pragma unroll
	for (unsigned k = 0; k < COUNT; k++)
		out[first + k * TILE_THREADS] = grouped[places[k]];
}

unsigned run_lanes_log2(const Parts &parts)
{
	unsigned lanes_log2 = 2;
	while ((RUN_LOADS * parts.count << lanes_log2) < parts.tile_items)
		lanes_log2++;
	return lanes_log2;
}

} // namespace

uint64_t gather_by_parts_scratch_bytes(const gather_step &gather)
{
	uint64_t source_bytes = gather.in_count * gather.item_bytes, count = gather.indices.count;
	/* Slots of 16 bytes would move about as much as the scattered accesses that they save. */
	bool is_possible = gather.item_bytes <= sizeof(uint64_t) && gather.in_count > 0 &&
			   gather.in_count <= UINT32_MAX && count >= LEAST_INDICES &&
			   count <= UINT32_MAX && dtype_bytes(gather.indices.dtype) >= 4;
	bool pays = source_bytes >= LEAST_SOURCE_BYTES * divide_up(gather.item_bytes, 4) &&
		    source_bytes <= count * MOST_SOURCE_BYTES_PER_INDEX &&
		    source_bytes <= 2 * PART_BYTES * MAX_PARTS;
	return is_possible && own_kernel_pays(pays)
		       ? parts_of(gather, nullptr, nullptr).scratch_bytes
		       : 0;
}

cudaError_t gather_by_parts(const step &step, Checker checker, cudaStream_t stream)
{
	const gather_step &gather = step.gather;
	Parts parts = parts_of(gather, step.scratch, step.out);
	unsigned lanes_log2 = run_lanes_log2(parts);
	dim3 run_blocks(divide_up((uint64_t)parts.tiles << lanes_log2, BLOCK_THREADS), parts.count);
	return with_unsigned(gather.item_bytes, [&](auto item) {
		using Item = decltype(item);
		auto in = static_cast<const Item *>(step.in);
		auto out = static_cast<Item *>(step.out);
		group_indices<<<parts.tiles, TILE_THREADS, 0, stream>>>(gather, parts, in, out,
									checker);
		fetch_runs<<<run_blocks, BLOCK_THREADS, 0, stream>>>(parts, lanes_log2, in,
								     checker.watch);
		restore_order<<<parts.tiles, TILE_THREADS, 0, stream>>>(parts, out, checker.watch);
		return cudaGetLastError();
	});
}
