/* The first kernel of a partition sort: warps sort the short segments, and list the others. */
#pragma once

#include "cuda/runtime/offsets.cuh"
#include "cuda/sort/partition/network.cuh"
#include "cuda/sort/partition/work.cuh"

constexpr unsigned LANE_KEYS = 8;
constexpr unsigned MAX_SHORT_SEGMENT = LANE_KEYS * WARP_THREADS;

/* By offsets, or without any the rows. */
struct Segments {
	Offsets offsets;
	uint32_t count, row_length;

	static Segments of(const sort_step &sort)
	{
		return {Offsets::of(sort.segments),
			(uint32_t)(sort.segments.count ? sort.segments.count - 1 : sort.rows),
			(uint32_t)sort.columns};
	}

	/* A warp takes its segments in turn, so a few are spread over more warps. */
	__host__ __device__ unsigned per_warp() const
	{
		constexpr unsigned ENOUGH_WARPS = 4096;
		return min_u64(count / ENOUGH_WARPS + 1, WARP_THREADS);
	}

	/* One at least, since bad offsets may make no segment. */
	unsigned blocks() const
	{
		return count / (per_warp() * BLOCK_WARPS) + 1;
	}

	__device__ Stretch of_own_lane() const
	{
		uint64_t number = grid_first() / WARP_THREADS * per_warp() + own_lane();
		if (number >= count || own_lane() >= per_warp())
			return {0, 0, HOME_IN};
		if (!offsets.count)
			return {(uint32_t)number * row_length, row_length, HOME_IN};
		uint32_t begin = offsets[number];
		return {begin, (uint32_t)offsets[number + 1] - begin, HOME_IN};
	}
};

template <typename Key>
struct ShortRows {
	Key slots[MAX_SHORT_SEGMENT];
	uint2 rows[WARP_THREADS]; /* each one's begin and count */
};

/* Where the keys of a lane's slots lie. */
struct SlotSources {
	static constexpr uint32_t PADDING = UINT32_MAX;
	uint32_t positions[LANE_KEYS];

	__device__ bool has(unsigned k) const
	{
		return positions[k] != PADDING;
	}
	__device__ uint32_t position(unsigned k) const
	{
		return positions[k];
	}
};

/* Each row is padded to the width with keys that sort last. */
template <typename Keys>
__device__ void short_rows_sort(const Keys &keys, ShortRows<typename Keys::Key> &space,
				unsigned rows, unsigned width_log2)
{
	using Key = typename Keys::Key;
	SlotSources sources;
#pragma unroll
	for (unsigned k = 0; k < LANE_KEYS; k++) {
		unsigned slot = k * WARP_THREADS + own_lane();
		unsigned number = slot >> width_log2, column = slot - (number << width_log2);
		uint2 row = number < rows ? space.rows[number] : uint2{};
		sources.positions[k] = column < row.y ? row.x + column : sources.PADDING;
	}
	Key own[LANE_KEYS];
	keys.load(own, HOME_IN, sources);
	Slots<Key> slots = {space.slots};
#pragma unroll
	for (unsigned k = 0; k < LANE_KEYS; k++)
		slots[k * WARP_THREADS + own_lane()] = sources.has(k) ? own[k] : ~Key{};
	network_sort<LANE_KEYS, Team::WARP>(slots, rows, 1 << width_log2);
#pragma unroll
	for (unsigned k = 0; k < LANE_KEYS; k++)
		if (sources.has(k))
			keys.finish(sources.position(k), slots[k * WARP_THREADS + own_lane()]);
}

/* Each lane has a segment. A warp sorts together as many short ones of one width as fit. In a
 * halted lane nothing is listed, so the later kernels write nothing either. */
template <typename Keys, typename Key>
__global__ __launch_bounds__(BLOCK_THREADS) void take_segments(Keys keys, Segments segments,
							       Level<Key> level, Key highest_key,
							       Pieces pieces, const Watch *watch)
{
	__shared__ ShortRows<typename Keys::Key> spaces[BLOCK_WARPS];
	Stretch segment = segments.of_own_lane();
	if (watch->halted)
		return;
	level.add(segment, 0, highest_key);
	if (segment.count > MAX_SHORT_SEGMENT && segment.count <= TILE_KEYS<Key>)
		pieces.add(segment);

	auto &space = spaces[own_warp()];
	bool waits = segment.count && segment.count <= MAX_SHORT_SEGMENT;
	unsigned own_width_log2 = bit_length(max(segment.count, LANE_KEYS) - 1);
	while (unsigned waiting = __ballot_sync(WHOLE_WARP, waits)) {
		unsigned width_log2 = __shfl_sync(WHOLE_WARP, own_width_log2, __ffs(waiting) - 1);
		bool is_alike = waits && own_width_log2 == width_log2;
		unsigned alike = __ballot_sync(WHOLE_WARP, is_alike);
		unsigned rows = min((unsigned)__popc(alike), MAX_SHORT_SEGMENT >> width_log2);
		if (is_alike && rank_among(alike) < rows) {
			space.rows[rank_among(alike)] = {segment.begin, segment.count};
			waits = false;
		}
		__syncwarp();
		short_rows_sort(keys, space, rows, width_log2);
		__syncwarp();
	}
}
