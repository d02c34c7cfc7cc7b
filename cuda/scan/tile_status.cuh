/* Where the tiles of a one-pass scan publish their totals for later ones. */
#pragma once

#include "cuda/scan/partial_sum.cuh"

constexpr unsigned GROUP_TILES = WARP_THREADS;

constexpr uint64_t groups_for(uint64_t tiles)
{
	return tiles / GROUP_TILES + 1;
}

/* A place for one PartialSum. Each 32-bit word of it has its scan's stamp beside it, and whether it
 * has a head, so readers need no fence. */
template <typename Term>
struct Slot {
	volatile uint64_t stamped[Term::WORDS];

	__device__ void clear()
	{
		for (volatile uint64_t &word : stamped)
			word = 0;
	}
	__device__ void publish(const Term &term, uint32_t stamp)
	{
		uint32_t words[Term::WORDS];
		memcpy(words, &term.sum, sizeof words);
#pragma unroll
		for (unsigned i = 0; i < Term::WORDS; i++)
			stamped[i] = (uint64_t)(stamp << 1 | term.begins_anew()) << 32 | words[i];
	}
	/* Returns whether the term is there yet. */
	__device__ bool read(Term *ret_term, uint32_t stamp) const
	{
		uint32_t words[Term::WORDS];
		bool is_whole = true;
#pragma unroll
		for (unsigned i = 0; i < Term::WORDS; i++) {
			uint64_t word = stamped[i];
			words[i] = (uint32_t)word;
			ret_term->has_head = word >> 32 & 1;
			is_whole &= word >> 33 == stamp;
		}
		memcpy(&ret_term->sum, words, sizeof words);
		return is_whole;
	}
};

/* What the tiles of a scan publish. A scan of one tile does not touch it. */
template <typename Term>
struct TileStatus {
	Slot<Term> *tiles, *groups;
	Slot<Term> *prefixes; /* of everything up to the end of each group */
	uint32_t stamp;       /* which no slot bears when the scan begins; from 1 to 2^31 - 1 */

	static TileStatus carve(Carver &carver, uint64_t tiles, uint32_t stamp = 1)
	{
		uint64_t groups = groups_for(tiles);
		return {carver.take<Slot<Term>>(tiles), carver.take<Slot<Term>>(groups),
			carver.take<Slot<Term>>(groups), stamp};
	}

	__device__ void clear(uint64_t tile) const
	{
		tiles[tile].clear();
		if (tile % GROUP_TILES == 0) {
			groups[tile / GROUP_TILES].clear();
			prefixes[tile / GROUP_TILES].clear();
		}
	}
};

/* Memory for the tile statuses of a lane's shorter scans, which run one after another. Each has a
 * stamp of its own, so it needs no launch to clear what the last one left. */
struct LaneTileStatus {
	/* With that launch, sums of up to 32 tiles are only level with CUB's, but those of 512 are
	 * ahead by a fifth (H200). */
	static constexpr uint64_t MAX_TILES = 1024;
	static constexpr size_t BYTES = 64 * KIB;
	/* So few that running out is routine, and not first met after hours. */
	static constexpr uint32_t STAMPS = 255;

	char *memory;
	uint32_t stamps_left;
};

cudaError_t tile_status_clear(void *begin, void *end, cudaStream_t stream);

/* Takes a tile status carved from scratch, and leaves one in which the stream's next kernel finds
 * nothing published. */
template <typename Term>
cudaError_t tile_status_begin(TileStatus<Term> *tile_status, uint64_t tiles, LaneTileStatus *lane,
			      cudaStream_t stream)
{
	constexpr uint64_t max_slots =
		LaneTileStatus::MAX_TILES + 2 * groups_for(LaneTileStatus::MAX_TILES);
	static_assert(max_slots * sizeof(Slot<Term>) + 3 * DEVICE_ALIGNMENT <=
		      LaneTileStatus::BYTES);

	if (tiles > LaneTileStatus::MAX_TILES)
		return tile_status_clear(tile_status->tiles,
					 tile_status->prefixes + groups_for(tiles), stream);
	if (!lane->stamps_left) {
		cudaError_t status = tile_status_clear(
			lane->memory, lane->memory + LaneTileStatus::BYTES, stream);
		if (status != cudaSuccess)
			return status;
		lane->stamps_left = LaneTileStatus::STAMPS;
	}
	Carver carver{lane->memory};
	*tile_status = TileStatus<Term>::carve(carver, tiles, lane->stamps_left--);
	return cudaSuccess;
}
