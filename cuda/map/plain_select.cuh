/* Selects that need no interpreter. The condition is a packed input, or a comparison of one with a
 * constant, and the kept results are packed inputs or positions. */
#pragma once

#include <type_traits>

#include "cuda/scan/tile_status.cuh"

/* An item passes if its key lies from `least` to `width` above that, in unsigned arithmetic of the
 * item's size, which wraps. The key is its bits in `mask`, with those in `flips` inverted if the
 * top one is set. That puts floats in order, with NaNs at both ends. */
struct ItemTest {
	uint64_t mask, flips, least, width;
	unsigned item_bytes;
	bool is_for_nonzero;

	static ItemTest for_nonzero(dtype type);

	template <typename Item>
	__device__ bool passes(Item item) const
	{
		if constexpr (sizeof item > sizeof mask) {
			return (item.x | item.z) | ((item.y | item.w) & mask >> 32);
		} else {
			Item sign = (std::make_signed_t<Item>)item >> (8 * sizeof item - 1);
			Item key = (item & (Item)mask) ^ (sign & (Item)flips);
			return (Item)(key - (Item)least) <= (Item)width;
		}
	}
};

/* To test and keep wider items, the interpreter's kernel is quicker: 630 us against 715 for 2^27
 * float64 (H200). */
constexpr unsigned MOST_STAGED_ITEM_BYTES = 4;

struct PlainSelect {
	const char *tested;
	ItemTest test;
	bool keeps_tested;
	unsigned copy_count;
	struct Copy {
		/* An item's place is `origin` plus `stride` times its number. */
		uint64_t origin, stride, target;
		uint8_t item_log2;
		bool is_index; /* the results are the places themselves */
		bool is_tested;
	} copies[MAX_OUTPUTS];

	/* Returns false for any other select. No address has a part in that. */
	static bool find(const evaluation &evaluation, PlainSelect *ret_plain);
};

cudaError_t plain_select_launch(const step &step, const PlainSelect &plain, const Watch *watch,
				LaneTileStatus *lane_tile_status, size_t *scratch_bytes,
				cudaStream_t stream);
