/* Running sums of one line or of its segments, in one pass. A tile waits for those before it in
 * shared memory and not in registers, so that more of them can be on their way meanwhile. */
#pragma once

#include <cuda_pipeline_primitives.h>
#include <type_traits>

#include "cuda/runtime/offsets.cuh"
#include "cuda/scan/look_back.cuh"

/* A tile is moved in chunks of 16 bytes. Each thread sums consecutive ones. */
constexpr unsigned THREAD_CHUNKS = 8;
constexpr unsigned TILE_CHUNKS = THREAD_CHUNKS * BLOCK_THREADS;

template <typename Out>
struct alignas(16) Chunk {
	static constexpr unsigned ITEMS = 16 / sizeof(Out);
	Out items[ITEMS];
};

template <typename Out>
constexpr unsigned SUM_TILE_ITEMS = TILE_CHUNKS *Chunk<Out>::ITEMS;

template <typename Real>
struct alignas(2 * sizeof(Real)) Complex {
	Real real, imaginary;

	__device__ Complex operator+(Complex other) const
	{
		return {real + other.real, imaginary + other.imaginary};
	}
	__device__ Complex operator-() const
	{
		return {-real, -imaginary};
	}
};

template <typename Sum>
struct LineSum {
	static constexpr bool HAS_HEADS = false;
	Sum sum;

	static constexpr size_t FIELD_BYTES = sizeof sum;

	__device__ static LineSum of(Sum sum, bool)
	{
		return {sum};
	}
	__device__ LineSum then(LineSum next) const
	{
		return {sum + next.sum};
	}
};

/* The sum of some items, from the last that begins a segment if one does. */
template <typename Sum>
struct SegmentSum {
	static constexpr bool HAS_HEADS = true;
	Sum sum;
	std::conditional_t<sizeof(Sum) == 8, uint64_t, uint32_t> has_head;

	static constexpr size_t FIELD_BYTES = sizeof sum + sizeof has_head;

	__device__ static SegmentSum of(Sum sum, bool is_head)
	{
		return {sum, is_head};
	}
	__device__ SegmentSum then(SegmentSum next) const
	{
		return {next.has_head ? next.sum : sum + next.sum, has_head | next.has_head};
	}
};

struct Then {
	template <typename Term>
	__device__ Term operator()(Term a, Term b) const
	{
		return a.then(b);
	}
};

struct TileSegments {
	Offsets offsets;
	uint32_t *firsts; /* for each tile, and one more: the first offset that is not before it */
	const Watch *watch;
};

template <typename Term>
__global__ void prepare_segment_tiles(TileStatus<Term> tile_status, TileSegments segments,
				      unsigned tiles, unsigned tile_items)
{
	uint64_t tile = grid_first();
	if (tile < tiles)
		tile_status.clear(tile);
	if (tile <= tiles)
		segments.firsts[tile] =
			segments.offsets.first_from(tile * tile_items, 0, segments.offsets.count);
}

/* A bit for each of this thread's items, set if a segment begins there. The offsets may be bad if
 * the lane is halted, and then only the result is. */
template <unsigned THREAD_ITEMS>
__device__ uint32_t heads_find(const TileSegments &segments)
{
	constexpr unsigned TILE_ITEMS = THREAD_ITEMS * BLOCK_THREADS;
	__shared__ uint32_t heads[BLOCK_THREADS];
	const Offsets &offsets = segments.offsets;
	uint64_t first = (uint64_t)blockIdx.x * TILE_ITEMS;
	uint32_t low = segments.firsts[blockIdx.x], high = segments.firsts[blockIdx.x + 1];
	/* Empty segments could keep one block reading offsets for long, while all others wait. */
	if (high > low + 4 * TILE_ITEMS) {
		uint32_t own = 0;
		first += threadIdx.x * THREAD_ITEMS;
		for (unsigned k = 0; k < THREAD_ITEMS; k++) {
			low = offsets.first_from(first + k, low, high);
			own |= (uint32_t)(low < high && offsets[low] == first + k) << k;
		}
		return own;
	}

	heads[threadIdx.x] = 0;
	__syncthreads();
	constexpr unsigned AT_ONCE = 4;
	for (uint32_t next = low + threadIdx.x; next < high; next += AT_ONCE * BLOCK_THREADS) {
		uint32_t items[AT_ONCE];
#pragma unroll
		for (unsigned k = 0; k < AT_ONCE; k++)
			items[k] = offsets.low_bits(min(next + k * BLOCK_THREADS, high - 1)) %
				   TILE_ITEMS;
#pragma unroll
		for (unsigned k = 0; k < AT_ONCE; k++)
			if (next + k * BLOCK_THREADS < high)
				atomicOr(&heads[items[k] / THREAD_ITEMS],
					 1U << items[k] % THREAD_ITEMS);
	}
	__syncthreads();
	return heads[threadIdx.x];
}

/* The part of a tile that one warp loads, sums and stores, so that it need wait for no other. */
template <typename Out>
struct WarpTile {
	static constexpr unsigned CHUNKS = THREAD_CHUNKS * WARP_THREADS;
	static constexpr unsigned ITEMS = CHUNKS * Chunk<Out>::ITEMS;
	Chunk<Out> *chunks;
	unsigned count;

	/* Neither consecutive chunks nor the first of each thread share a bank. */
	__device__ Chunk<Out> &chunk(unsigned number) const
	{
		return chunks[number ^ (number / THREAD_CHUNKS % THREAD_CHUNKS)];
	}
	__device__ Out &item(unsigned i) const
	{
		return chunk(i / Chunk<Out>::ITEMS).items[i % Chunk<Out>::ITEMS];
	}
	__device__ bool moves_in_chunks(const void *items) const
	{
		return count == ITEMS &&
		       reinterpret_cast<uintptr_t>(items) % sizeof(Chunk<Out>) == 0;
	}

	template <typename In>
	__device__ void start_loading(const In *in) const
	{
		if (sizeof(In) == sizeof(Out) && moves_in_chunks(in)) {
#pragma unroll
			for (unsigned k = 0, i = own_lane(); k < THREAD_CHUNKS;
			     k++, i += WARP_THREADS)
				__pipeline_memcpy_async(&chunk(i), in + i * Chunk<Out>::ITEMS,
							sizeof(Chunk<Out>));
		} else {
#pragma unroll 8
			for (unsigned k = 0; k < ITEMS / WARP_THREADS; k++) {
				unsigned i = k * WARP_THREADS + own_lane();
				item(i) = i < count ? in[i] : In{};
			}
		}
		__pipeline_commit();
	}

	__device__ void store(Out *out) const
	{
		if (moves_in_chunks(out)) {
#pragma unroll
			for (unsigned k = 0, i = own_lane(); k < THREAD_CHUNKS;
			     k++, i += WARP_THREADS)
				reinterpret_cast<Chunk<Out> *>(out)[i] = chunk(i);
		} else {
			for (unsigned i = own_lane(); i < count; i += WARP_THREADS)
				out[i] = item(i);
		}
	}
};

/* As many as Hopper's shared memory holds; the compiler must leave registers for them. */
#if __CUDA_ARCH__ == 900
constexpr unsigned SUM_BLOCKS = 6;
#else
constexpr unsigned SUM_BLOCKS = 1;
#endif

/* A tile holds up all later ones until it is loaded, so an earlier block fetches it into L2. For
 * 2^28 int32: 663 us without, about 610 from 96 to 256 tiles ahead, 755 at 512 (H200). */
constexpr unsigned PREFETCH_TILES = 128;

/* May run in place if In and Out have one size. */
template <typename In, typename Out, typename Term>
__global__ __launch_bounds__(BLOCK_THREADS,
			     SUM_BLOCKS) void sum_tiles(const In *in, Out *out, uint64_t count,
							bool exclusive, TileSegments segments,
							TileStatus<Term> tile_status)
{
	using Sum = decltype(Term::sum);
	using Tile = WarpTile<Out>;
	constexpr unsigned CHUNK_ITEMS = Chunk<Out>::ITEMS;
	__shared__ Chunk<Out> chunks[TILE_CHUNKS];
	uint64_t first = min(grid_first() / WARP_THREADS * Tile::ITEMS, count);
	Tile tile = {chunks + own_warp() * Tile::CHUNKS,
		     (unsigned)min(count - first, (uint64_t)Tile::ITEMS)};
	tile.start_loading(in + first);
	uint64_t ahead = first + PREFETCH_TILES * SUM_TILE_ITEMS<Out>;
	if (own_lane() == 0 && ahead + Tile::ITEMS <= count)
		prefetch_to_l2(in + ahead, Tile::ITEMS * sizeof(In));

	uint32_t heads = 0;
	bool is_halted = false;
	if constexpr (Term::HAS_HEADS) {
		is_halted = segments.watch->halted;
		heads = heads_find<THREAD_CHUNKS * CHUNK_ITEMS>(segments);
	}
	__pipeline_wait_prior(0);
	if (is_halted)
		return;
	__syncwarp();

	/* For floats, -0.0 adds nothing even to -0.0. */
	const Sum nothing = -Sum{}, start = exclusive ? Sum{} : nothing;
	Term own = Term::of(nothing, false);
#pragma unroll
	for (unsigned k = 0; k < THREAD_CHUNKS; k++) {
		Chunk<Out> chunk = tile.chunk(own_lane() * THREAD_CHUNKS + k);
#pragma unroll
		for (unsigned i = 0; i < CHUNK_ITEMS; i++)
			own = own.then(
				Term::of(chunk.items[i], heads >> (k * CHUNK_ITEMS + i) & 1));
	}

	/* The two stay apart, as a large float would swallow small ones added to it one by one. */
	Sum before = threads_before(own, Term::of(start, false), tile_status, Then{}).sum,
	    since = nothing;
#pragma unroll
	for (unsigned k = 0; k < THREAD_CHUNKS; k++) {
		Chunk<Out> chunk = tile.chunk(own_lane() * THREAD_CHUNKS + k);
#pragma unroll
		for (unsigned i = 0; i < CHUNK_ITEMS; i++) {
			if (heads >> (k * CHUNK_ITEMS + i) & 1) {
				before = start;
				since = nothing;
			}
			Sum through = since + chunk.items[i];
			chunk.items[i] = before + (exclusive ? since : through);
			since = through;
		}
		tile.chunk(own_lane() * THREAD_CHUNKS + k) = chunk;
	}
	__syncwarp();
	tile.store(out + first);
}
