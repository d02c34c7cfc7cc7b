/* Moving a strip's items between a program's views and a warp's area. The whole warp calls each of
 * the strip functions. */
#pragma once

#include <cuda_pipeline_primitives.h>

#include "cuda/map/program.cuh"

/* The interpreter needs most of a thread's registers. Were these inlined, the compiler would work
 * out their addresses once for all strips, and then spill them around every run. */
#define STRIP_FUNCTION [[maybe_unused]] static __device__ __noinline__

/* Lets a function that is not inlined use the instructions for shared memory. */
__device__ __forceinline__ void shared_assume([[maybe_unused]] const void *memory)
{
#ifdef __CUDA_ARCH__
	__builtin_assume(__isShared(memory));
#endif
}

/* The same for an address that was a number. */
__device__ __forceinline__ void global_assume([[maybe_unused]] const void *memory)
{
#ifdef __CUDA_ARCH__
	__builtin_assume(__isGlobal(memory));
#endif
}

/* The whole block calls this once. It takes MAX_PASSED_BYTES of static shared memory. */
__device__ inline const Program &program_open(const ProgramParameter &parameter)
{
	__shared__ uint4 program_chunks[MAX_PASSED_BYTES / CHUNK_BYTES];
	if (parameter.in_scratch)
		return *parameter.in_scratch;
#pragma unroll 1
	for (unsigned i = threadIdx.x; i < parameter.chunk_count; i += blockDim.x)
		program_chunks[i] = parameter.chunks[i];
	__syncthreads();
	return *reinterpret_cast<const Program *>(program_chunks);
}

/* A lane finds this many places at a time, and has as many loads of single items under way. */
constexpr unsigned PLACES_AT_ONCE = 4;

/* For items that lie `apart`, from this one on. */
__device__ __forceinline__ void places_find(const View &view, const PlaceTerm *terms,
					    bool has_long_count, uint64_t item, unsigned apart,
					    uint64_t *ret_places)
{
	ret_places[0] = view.origin + item * view.stride;
#pragma unroll
	for (unsigned k = 1; k < PLACES_AT_ONCE; k++)
		ret_places[k] = ret_places[k - 1] + apart * view.stride;
#pragma unroll 1
	for (unsigned i = 0; i < view.term_count; i++) {
		const PlaceTerm term = terms[i];
		uint64_t rest;
		if (has_long_count) {
#pragma unroll
			for (unsigned k = 0; k < PLACES_AT_ONCE; k++)
				ret_places[k] +=
					term.items.divide(item + k * apart, &rest) * term.stride;
			continue;
		}
		/* With the inverse rounded up, this quotient is exact for numbers of 32 bits. */
		uint64_t inverse = term.items.inverse + 1;
#pragma unroll
		for (unsigned k = 0; k < PLACES_AT_ONCE; k++) {
			uint32_t number = (uint32_t)item + k * apart;
			uint32_t quotient =
				((inverse >> 32) * number + __umulhi((uint32_t)inverse, number)) >>
				32;
			ret_places[k] += (uint64_t)quotient * term.stride;
		}
	}
}

/* Calls `move` with the places of a few units, and with a function that goes through those that the
 * strip has, giving each one's number among the places and its offset in the packed items. */
template <unsigned UNIT_BYTES, typename Move>
__device__ __forceinline__ void units_visit(const Program &program, const View &view,
					    uint64_t first, unsigned count, Move move)
{
	constexpr unsigned PITCH = WARP_THREADS * UNIT_BYTES;
	const PlaceTerm *terms = program.part<PlaceTerm>(view.terms_at);
	bool has_long_count = program.has_long_count;
	unsigned bytes = count << view.item_log2;
#pragma unroll 1
	for (unsigned at = own_lane() * UNIT_BYTES; at < bytes; at += PLACES_AT_ONCE * PITCH) {
		uint64_t places[PLACES_AT_ONCE];
		places_find(view, terms, has_long_count, first + (at >> view.item_log2),
			    PITCH >> view.item_log2, places);
		move(places, [&](auto use) {
#pragma unroll
			for (unsigned k = 0; k < PLACES_AT_ONCE; k++)
				if (k == 0 || at + k * PITCH < bytes)
					use(k, at + k * PITCH);
		});
	}
}

/* Through the L1 cache, since a broadcast input's few items would have every warp queue at one part
 * of the L2. */
template <unsigned BYTES>
__device__ __forceinline__ void unit_fetch(char *to, uint64_t place)
{
#if __CUDA_ARCH__ >= 800
	asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(
			     (uint32_t)__cvta_generic_to_shared(to)),
		     "l"(place), "n"(BYTES)
		     : "memory");
#else
	__pipeline_memcpy_async(to, reinterpret_cast<const void *>(place), BYTES);
#endif
}

template <unsigned BYTES>
__device__ __forceinline__ void units_fetch(const Program &program, const View &view, char *items,
					    uint64_t first, unsigned count)
{
	units_visit<BYTES>(program, view, first, count, [&](const uint64_t *places, auto each) {
		each([&](unsigned k, unsigned at) { unit_fetch<BYTES>(items + at, places[k]); });
	});
}

/* Loads an Item from each place, and stores the unit that `spread` makes of it. */
template <typename Item, typename Spread>
__device__ __forceinline__ void units_load(const Program &program, const View &view, char *items,
					   uint64_t first, unsigned count, Spread spread)
{
	using Unit = decltype(spread(Item{}));
	units_visit<sizeof(Unit)>(
		program, view, first, count, [&](const uint64_t *places, auto each) {
			Item loaded[PLACES_AT_ONCE] = {};
			each([&](unsigned k, unsigned) {
				loaded[k] = *reinterpret_cast<const Item *>(places[k]);
			});
			each([&](unsigned k, unsigned at) {
				*reinterpret_cast<Unit *>(items + at) = spread(loaded[k]);
			});
		});
}

template <typename Item>
__device__ __forceinline__ uint4 chunk_repeating(Item item)
{
	uint64_t half = item * (UINT64_MAX / (Item)UINT64_MAX);
	return {(uint32_t)half, (uint32_t)(half >> 32), (uint32_t)half, (uint32_t)(half >> 32)};
}

constexpr unsigned CHUNK_LOG2 = log2_up(CHUNK_BYTES);

/* The largest units that a view's items can be moved in, in a strip that begins and ends so. */
__device__ inline unsigned unit_log2_for(const View &view, uint64_t first, unsigned count)
{
	return min((unsigned)view.unit_log2, __ffs((unsigned)first | count) - 1 + view.item_log2);
}

__device__ __forceinline__ void view_fetch(const Program &program, const View &view, char *items,
					   uint64_t first, unsigned count)
{
	unsigned unit_log2 = unit_log2_for(view, first, count);
	bool repeats = view.kind == View::REPEATING && unit_log2 == CHUNK_LOG2;
	if (view.kind == View::REPEATING && !repeats)
		unit_log2 = view.item_log2;
	auto same = [](auto unit) { return unit; };
	auto repeat = [](auto item) { return chunk_repeating(item); };
	if (view.kind == View::INDEX)
		units_visit<sizeof(uint64_t)>(
			program, view, first, count, [&](const uint64_t *places, auto each) {
				each([&](unsigned k, unsigned at) {
					*reinterpret_cast<uint64_t *>(items + at) = places[k];
				});
			});
	else if (repeats && view.item_log2 == 0)
		units_load<uint8_t>(program, view, items, first, count, repeat);
	else if (repeats && view.item_log2 == 1)
		units_load<uint16_t>(program, view, items, first, count, repeat);
	else if (repeats && view.item_log2 == 2)
		units_load<uint32_t>(program, view, items, first, count, repeat);
	else if (repeats)
		units_load<uint64_t>(program, view, items, first, count, repeat);
	else if (unit_log2 == 4)
		units_fetch<16>(program, view, items, first, count);
	else if (unit_log2 == 3)
		units_fetch<8>(program, view, items, first, count);
	else if (unit_log2 == 2)
		units_fetch<4>(program, view, items, first, count);
	else if (unit_log2 == 1)
		units_load<uint16_t>(program, view, items, first, count, same);
	else
		units_load<uint8_t>(program, view, items, first, count, same);
}

/* Calls `use` with a value of an unsigned type, or a chunk, that has 2^log2 bytes. */
template <typename Use>
__device__ __forceinline__ void with_unit(unsigned log2, Use use)
{
	if (log2 == 4)
		use(uint4{});
	else if (log2 == 3)
		use(uint64_t{});
	else if (log2 == 2)
		use(uint32_t{});
	else if (log2 == 1)
		use(uint16_t{});
	else
		use(uint8_t{});
}

__device__ __forceinline__ void view_store(const Program &program, const View &view,
					   const char *items, uint64_t first, unsigned count)
{
	with_unit(unit_log2_for(view, first, count), [&](auto unit) {
		using Unit = decltype(unit);
		units_visit<sizeof unit>(
			program, view, first, count, [&](const uint64_t *places, auto each) {
				each([&](unsigned k, unsigned at) {
					*reinterpret_cast<Unit *>(places[k]) =
						*reinterpret_cast<const Unit *>(items + at);
				});
			});
	});
}

/* Calls `move_chunk` with the address of each of the lane's chunks and its place in the areas, if
 * the items are whole chunks in a row. Otherwise calls `move_strip` for each strip, with the place
 * of its packed items, the number of the first, and their count. */
template <typename MoveChunk, typename MoveStrip>
__device__ __forceinline__ void view_visit(const Program &program, const View &view, char *areas,
					   uint64_t first, unsigned count, MoveChunk move_chunk,
					   MoveStrip move_strip)
{
	unsigned strip_items = program.strip_items, area_bytes = program.area_bytes;
	char *items = areas + view.at;
	if (!view.is_packed ||
	    ((unsigned)first | count | strip_items) << view.item_log2 & (CHUNK_BYTES - 1)) {
#pragma unroll 1
		for (unsigned done = 0; done < count; done += strip_items, items += area_bytes)
			move_strip(items, first + done, min(count - done, strip_items));
		return;
	}
	constexpr int PITCH = WARP_THREADS * CHUNK_BYTES;
	int own_at = own_lane() * CHUNK_BYTES, strip_bytes = strip_items << view.item_log2;
	auto memory = reinterpret_cast<char *>(view.origin + (first << view.item_log2) + own_at);
	items += own_at;
#pragma unroll 1
	for (int left = count << view.item_log2; left > 0;
	     left -= strip_bytes, memory += strip_bytes, items += area_bytes) {
		global_assume(memory);
		int own_bytes = min(left, strip_bytes) - own_at;
		if (own_bytes > 3 * PITCH) {
#pragma unroll
			for (int at = 0; at < 4 * PITCH; at += PITCH)
				move_chunk(memory + at, items + at);
			continue;
		}
#pragma unroll 1
		for (int at = 0; at < own_bytes; at += PITCH)
			move_chunk(memory + at, items + at);
	}
}

/* Starts to load the sources of `count` items, from number `first` on. Those beyond one strip go to
 * the areas that follow. It is quickest if `first` and `count` are multiples of the items in 16
 * bytes. */
STRIP_FUNCTION void strip_fetch(const Program &program, char *area, uint64_t first, unsigned count)
{
	shared_assume(area);
	/* Other lanes may still be reading the area's last results. */
	__syncwarp();
#pragma unroll 1
	for (unsigned i = 0, sources = program.source_count; i < sources; i++) {
		const View view = program.views()[i];
		view_visit(
			program, view, area, first, count,
			[](const char *memory, char *chunk) {
				__pipeline_memcpy_async(chunk, memory, CHUNK_BYTES);
			},
			[&](char *items, uint64_t strip_first, unsigned strip_count) {
				view_fetch(program, view, items, strip_first, strip_count);
			});
	}
	__pipeline_commit();
}

/* Waits for all of the warp's fetches but the last LATER_FETCHES. */
template <unsigned LATER_FETCHES = 0>
__device__ void strip_await()
{
	__pipeline_wait_prior(LATER_FETCHES);
	__syncwarp();
}

/* Writes the results to the targets. It takes its items as strip_fetch does. */
STRIP_FUNCTION void strip_store(const Program &program, char *area, uint64_t first, unsigned count)
{
	shared_assume(area);
	const View *targets = program.views() + program.source_count;
#pragma unroll 1
	for (unsigned i = 0, target_count = program.target_count; i < target_count; i++) {
		const View view = targets[i];
		view_visit(
			program, view, area, first, count,
			[](char *memory, const char *chunk) {
				*reinterpret_cast<uint4 *>(memory) =
					*reinterpret_cast<const uint4 *>(chunk);
			},
			[&](const char *items, uint64_t strip_first, unsigned strip_count) {
				view_store(program, view, items, strip_first, strip_count);
			});
	}
}

/* Consecutive strips of one warp, each with an area of its own, whose loads are under way at once.
 */
struct Span {
	char *area; /* of the first */
	uint64_t first;
	unsigned count; /* of items, which may be 0 */

	/* The warp's part of the items from `first` to `end`, where each warp of the grid has
	 * `strips` of them. The areas are the kernel's dynamic shared memory. */
	__device__ static Span of_warp(const Program &program, unsigned strips, uint64_t first,
				       uint64_t end)
	{
		extern __shared__ uint4 block_areas[];
		unsigned items = strips * program.strip_items;
		unsigned thread = threadIdx.x, block = blockIdx.x;
#ifdef __CUDA_ARCH__
		/* A kernel finds its span again after a run, so as to leave the interpreter those
		 * registers. These reads keep the compiler from holding on to the first answer. */
		asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
		asm volatile("mov.u32 %0, %%ctaid.x;" : "=r"(block));
#endif
		unsigned warp = thread / WARP_THREADS;
		first += ((uint64_t)block * (blockDim.x / WARP_THREADS) + warp) * items;
		return {reinterpret_cast<char *>(block_areas) + warp * strips * program.area_bytes,
			first, first < end ? (unsigned)min_u64(end - first, items) : 0};
	}

	/* Has the L2 cache read what a later block will want: as many items as this span has, from
	 * `ahead` further on, if they lie before `end`. */
	__device__ __forceinline__ void prefetch(const Program &program, unsigned ahead,
						 uint64_t end) const
	{
		if (own_lane() >= program.source_count || !ahead || first + ahead + count > end)
			return;
		const View &view = program.views()[own_lane()];
		unsigned bytes = (count << view.item_log2) / CHUNK_BYTES * CHUNK_BYTES;
		if (view.is_packed && bytes)
			prefetch_to_l2(reinterpret_cast<const char *>(view.origin) +
					       ((first + ahead) << view.item_log2),
				       bytes);
	}
};

/* Prefetching this far ahead takes up to 6% off maps and selects, and three times as far no more
 * (H200). */
constexpr unsigned PREFETCH_BYTES = 4 * MIB;

/* The `ahead` of Span::prefetch, which is 0 if no source is packed. */
inline unsigned prefetch_items(const Program &program)
{
	unsigned item_bytes = 0;
	for (unsigned i = 0; i < program.source_count; i++)
		item_bytes += program.views()[i].is_packed << program.views()[i].item_log2;
	return item_bytes ? round_up(PREFETCH_BYTES / item_bytes, MAX_STRIP_ITEMS) : 0;
}
