/* How the blocks of a one-pass scan learn what comes before their tiles.
 *
 * CUB's blocks add up whatever their predecessors have published so far, which varies. Here the
 * order of association is fixed, and with it a float's bits: a tree within a tile, a tree over each
 * group of 32 tiles, and then the groups one after another. */
#pragma once

#include "cuda/scan/tile_status.cuh"

/* A tile waits only for earlier ones, which are running, and this many polls take about a minute.
 */
constexpr unsigned MAX_POLLS = 1 << 27;

template <typename Term>
__device__ Term term_of_lane(const Term &term, unsigned lane)
{
	auto split = Words<Term>::of(term);
#pragma unroll
	for (uint32_t &word : split.words)
		word = __shfl_sync(WHOLE_WARP, word, lane);
	return split.term();
}

template <typename Term, typename Combine>
__device__ Term warp_scan(Term term, Combine combine, unsigned lanes = WARP_THREADS)
{
#pragma unroll
	for (unsigned distance = 1; distance < lanes; distance *= 2) {
		Term before = term_of_lane(term, own_lane() - distance);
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

/* Starts from the nearest prefix that is known. Any earlier one would lead to the same bits. */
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
		unsigned with_prefix = __ballot_sync(WHOLE_WARP, has_prefix);
		unsigned nearest = __ffs(with_prefix) - 1;
		if (!with_prefix || __any_sync(WHOLE_WARP, lane < nearest && !has_total))
			continue;
		prefix = term_of_lane(prefix, nearest);
		while (nearest--)
			prefix = combine(prefix, term_of_lane(total, nearest));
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
	for (unsigned polls = 0;
	     !__all_sync(WHOLE_WARP, lane >= place || peer->read(&total, tile_status.stamp));)
		poll_again(polls);

	Term through = warp_scan(total, combine);
	if (place == GROUP_TILES - 1 && lane == place)
		tile_status.groups[group].publish(through, tile_status.stamp);
	return through;
}

/* Takes the total of this thread's terms, and returns that of all earlier threads in the grid.
 * `nothing` stands before the very first. A whole block of BLOCK_THREADS must call it, once. */
template <typename Term, typename Combine>
__device__ Term threads_before(Term own, Term nothing, const TileStatus<Term> &tile_status,
			       Combine combine)
{
	__shared__ Term warp_totals[BLOCK_WARPS], through_warp[BLOCK_WARPS],
		through_tile[GROUP_TILES];
	__shared__ Term before_group;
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
			through_tile[lane] = group_scan(term_of_lane(warps, BLOCK_WARPS - 1),
							tile_status, combine);
	} else if (warp == 1) {
		Term groups = groups_before(group, nothing, tile_status, combine);
		if (lane == 0)
			before_group = groups;
	}
	__syncthreads();

	Term before = before_group, before_lane = term_of_lane(through_lane, lane - 1);
	if (place == GROUP_TILES - 1 && threadIdx.x == 0)
		tile_status.prefixes[group].publish(combine(before, through_tile[place]),
						    tile_status.stamp);
	if (place)
		before = combine(before, through_tile[place - 1]);
	if (warp)
		before = combine(before, through_warp[warp - 1]);
	return lane ? combine(before, before_lane) : before;
}
