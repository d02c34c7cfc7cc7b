/* Finds where each of a block's pairs goes in a stable order by one digit. */
#pragma once

#include "cuda/sort/stable/pairs.cuh"

struct alignas(16) WarpCounts {
	uint16_t of[BLOCK_WARPS][DIGITS];
};

/* Votes on each bit are quicker than __match_any_sync: 423 us against 565 for a move of 2^26 bytes
 * with their columns (H200). */
__device__ __forceinline__ unsigned lanes_with_digit(unsigned digit)
{
	unsigned others = 0;
#pragma unroll
	for (unsigned bit = 1; bit < DIGITS; bit *= 2) {
#ifdef __CUDA_ARCH__
		/* From C++, the compiler tests each bit twice. */
		unsigned differing;
		asm volatile("{ .reg .pred is_set; .reg .b32 masked;\n"
			     "and.b32 masked, %1, %2;\n"
			     "setp.ne.u32 is_set, masked, 0;\n"
			     "vote.sync.ballot.b32 %0, is_set, 0xffffffff;\n"
			     "@is_set not.b32 %0, %0; }"
			     : "=r"(differing)
			     : "r"(digit), "r"(bit));
		others |= differing;
#else
		unsigned set = __ballot_sync(WHOLE_WARP, digit & bit);
		others |= digit & bit ? ~set : set;
#endif
	}
	return ~others;
}

/* Replaces each round's digit by its place. Slots that have no pair get places after all that
 * do. Returns the first place of the digit that has the thread's number. There are barriers inside,
 * and must be one before the next call. */
template <typename AnyShare>
__device__ __forceinline__ uint32_t digits_to_places(uint32_t (&places)[AnyShare::ROUNDS],
						     AnyShare share, WarpCounts &counts)
{
	uint16_t *own_counts = counts.of[own_warp()];
	static_assert(sizeof counts.of[0] == WARP_THREADS * sizeof(uint4));
	reinterpret_cast<uint4 *>(own_counts)[own_lane()] = {};
	__syncwarp();
	share.for_each_round([&](unsigned k) {
		unsigned digit = share.has(k) ? places[k] : DIGITS - 1;
		unsigned alike = lanes_with_digit(digit);
		unsigned place = own_counts[digit] + rank_among(alike);
		__syncwarp();
		if (alike >> own_lane() == 1)
			own_counts[digit] = place + 1;
		__syncwarp();
		places[k] = place << DIGIT_BITS | digit;
	});
	__syncthreads();

	uint32_t before[BLOCK_WARPS], total = 0;
#pragma unroll
	for (unsigned warp = 0; warp < BLOCK_WARPS; warp++) {
		before[warp] = total;
		total += counts.of[warp][threadIdx.x];
	}
	uint32_t start = block_sum_before(total);
#pragma unroll
	for (unsigned warp = 0; warp < BLOCK_WARPS; warp++)
		counts.of[warp][threadIdx.x] = start + before[warp];
	__syncthreads();
	share.for_each_round([&](unsigned k) {
		places[k] = (places[k] >> DIGIT_BITS) + own_counts[places[k] % DIGITS];
	});
	return start;
}
