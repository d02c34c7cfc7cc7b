/* How the blocks of a one-pass scan learn what comes before their tiles.
 *
 * CUB's blocks add up whatever their predecessors have published so far, which varies. Here the
 * order of association is fixed, and with it a float's bits: a tree within a tile, a tree over each
 * group of 32 tiles, and then the groups one after another. */
#pragma once

#include "cuda/scan/tile_status.cuh"

/* The blocks of a scan that share a multiprocessor; the compiler must leave registers for them. Six
 * fill Hopper's shared memory, but wider sums would then spill. */
template <typename Sum>
constexpr unsigned SCAN_BLOCKS =
#if __CUDA_ARCH__ == 900
	sizeof(Sum) <= 4   ? 6
	: sizeof(Sum) == 8 ? 5
			   : 4;
#else
	1;
#endif

/* A tile waits only for earlier ones, which are running, and this many polls take about a minute.
 */
constexpr unsigned MAX_POLLS = 1 << 27;

template <typename Term, typename Combine>
__device__ Term warp_scan(Term term, Combine combine, unsigned lanes = WARP_THREADS)
{
#pragma unroll
	for (unsigned distance = 1; distance < lanes; distance *= 2) {
		Term before = term.of_lane(own_lane() - distance);
		if (own_lane() >= distance)
			term = combine(before, term);
	}
	return term;
}

__device__ inline void poll_again(unsigned &polls)
{
	if (++polls == MAX_POLLS)
		__trap();
}

/* Starts from the nearest prefix that is known, or group that has a head. Any earlier one would
 * lead to the same bits. */
template <typename Term, typename Combine>
__device__ Term groups_before(unsigned group, Term nothing, const TileStatus<Term> &tile_status,
			      Combine combine)
{
	unsigned lane = own_lane();
	for (unsigned polls = 0;; poll_again(polls)) {
		Term prefix = nothing, total = nothing;
		bool has_prefix = lane == group, has_total = false;
		if (lane < group) {
			has_prefix = tile_status.prefixes[group - 1 - lane].read(&prefix,
										 tile_status.stamp);
			has_total = tile_status.groups[group - 1 - lane].read(&total,
									      tile_status.stamp);
		}
		if (has_total && total.begins_anew()) {
			prefix = total;
			has_prefix = true;
		}
		unsigned with_prefix = __ballot_sync(WHOLE_WARP, has_prefix);
		unsigned nearest = __ffs(with_prefix) - 1;
		if (!with_prefix || __any_sync(WHOLE_WARP, lane < nearest && !has_total))
			continue;
		prefix = prefix.of_lane(nearest);
		while (nearest--)
			prefix = combine(prefix, total.of_lane(nearest));
		return prefix;
	}
}

/* One warp publishes its tile's total. Each lane up to the tile's place in its group gets the total
 * of the group's tiles through that place. */
template <typename Term, typename Combine>
__device__ Term group_scan(Term total, const TileStatus<Term> &tile_status, Combine combine)
{
	unsigned group = blockIdx.x / GROUP_TILES, place = blockIdx.x % GROUP_TILES;
	unsigned lane = own_lane();
	if (lane == 0)
		tile_status.tiles[blockIdx.x].publish(total, tile_status.stamp);
	const Slot<Term> *peer = &tile_status.tiles[group * GROUP_TILES + min(lane, place)];
	/* No tile matters that lies before one with a head. */
	for (unsigned polls = 0;; poll_again(polls)) {
		bool is_known = lane >= place || peer->read(&total, tile_status.stamp);
		unsigned unknown = __ballot_sync(WHOLE_WARP, !is_known);
		if (!unknown || unknown < __ballot_sync(WHOLE_WARP, is_known && lane < place &&
									    total.begins_anew()))
			break;
	}

	Term through = warp_scan(total, combine);
	if (place == GROUP_TILES - 1 && lane == place)
		tile_status.groups[group].publish(through, tile_status.stamp);
	return through;
}

/* In shared memory. */
template <typename Term>
struct LookBackSpace {
	Term warp_totals[BLOCK_WARPS], through_warp[BLOCK_WARPS], through_tile[GROUP_TILES];
	Term before_group;
};

/* Takes the total of this thread's terms, and returns that of all earlier threads in the grid.
 * `nothing` stands before the very first. A whole block of BLOCK_THREADS must call it, once. */
template <typename Term, typename Combine>
__device__ Term threads_before(Term own, Term nothing, const TileStatus<Term> &tile_status,
			       Combine combine, LookBackSpace<Term> &space)
{
	auto &[warp_totals, through_warp, through_tile, before_group] = space;
	unsigned group = blockIdx.x / GROUP_TILES, place = blockIdx.x % GROUP_TILES;
	unsigned lane = own_lane(), warp = own_warp();
	Term through_lane = warp_scan(own, combine);
	if (lane == WARP_THREADS - 1)
		warp_totals[warp] = through_lane;
	__syncthreads();

	/* Two warps look back at once, since each look is a long wait while memory is busy. */
	if (warp == 0) {
		Term warps = warp_scan(warp_totals[lane % BLOCK_WARPS], combine, BLOCK_WARPS);
		if (lane < BLOCK_WARPS)
			through_warp[lane] = warps;
		if (gridDim.x > 1)
			through_tile[lane] =
				group_scan(warps.of_lane(BLOCK_WARPS - 1), tile_status, combine);
	} else if (warp == 1) {
		Term groups = groups_before(group, nothing, tile_status, combine);
		if (lane == 0)
			before_group = groups;
	}
	__syncthreads();

	Term before = before_group, before_lane = through_lane.of_lane(lane - 1);
	if (place == GROUP_TILES - 1 && threadIdx.x == 0)
		tile_status.prefixes[group].publish(combine(before, through_tile[place]),
						    tile_status.stamp);
	if (place)
		before = combine(before, through_tile[place - 1]);
	if (warp)
		before = combine(before, through_warp[warp - 1]);
	return lane ? combine(before, before_lane) : before;
}
