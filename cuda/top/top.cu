/* Chooses how to find the k best items of each row. */
#include "cuda/top/many_winners.cuh"
#include "cuda/top/short_rows.cuh"
#include "cuda/top/tree.cuh"

namespace
{

/* Taking winners out one by one pays for this many, or in rows that would leave a warp idle. For
 * 2^26 float32 in rows of 256, it takes 276 us for 8 and 879 for 32, where a block for each row
 * takes 385 and 459 (H200). */
constexpr unsigned MOST_TAKEN_WINNERS = 16;
constexpr unsigned MOST_TINY_COLUMNS = 64;
/* A block goes through 32 keys for each winner on each level of a tree. The best 1,000 of 2^26
 * float32 take 204 us that way, and 225 by narrowing (H200). */
constexpr unsigned MOST_TREE_WINNERS = 1024;
constexpr unsigned LEAST_TREE_KEYS_PER_WINNER = 128;
constexpr unsigned MOST_BLOCK_COLUMNS = 8192;

bool suits_one_block(uint64_t columns, uint64_t k)
{
	return k <= MAX_ORDERED_TOP || columns <= MOST_BLOCK_COLUMNS ||
	       (k <= MOST_TREE_WINNERS && columns >= LEAST_TREE_KEYS_PER_WINNER * k);
}

template <typename Key>
void top_launch_as(const step &step, Carver &carver, const Watch *watch, cudaStream_t stream)
{
	Top<Key> top = {step.top, Keys<Key>::of(step.in, step.top.dtype, step.top.largest),
			step.out, watch};
	uint64_t columns = step.top.columns, k = step.top.k;
	if (columns <= (k <= MOST_TAKEN_WINNERS ? MOST_SHORT_ROW_KEYS : MOST_TINY_COLUMNS)) {
		if (step.scratch)
			short_rows_launch(top, stream);
	} else if (suits_one_block(columns, k)) {
		tree_launch(top, carver, stream);
	} else {
		many_winners_launch(top, carver, stream);
	}
}

} // namespace

cudaError_t top_launch(const step &step, const Watch *watch, size_t *scratch_bytes,
		       cudaStream_t stream)
{
	/* A launcher is told from a query by its scratch, so it must have some. */
	Carver carver{static_cast<char *>(step.scratch), DEVICE_ALIGNMENT};
	if (dtype_bytes(step.top.dtype) == sizeof(uint64_t))
		top_launch_as<uint64_t>(step, carver, watch, stream);
	else
		top_launch_as<uint32_t>(step, carver, watch, stream);
	*scratch_bytes = carver.used_bytes;
	return step.scratch ? cudaGetLastError() : cudaSuccess;
}
