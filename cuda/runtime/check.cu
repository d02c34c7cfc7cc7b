/* Checking many indices, offsets or starts. The general kernel, with one load under way for each
 * thread, would take a good part of the time of the work that they direct. */
#include "cuda/runtime/checker.cuh"
#include "cuda/runtime/columns.cuh"

extern "C" {
#include "daemon/items/moves.h"
}

namespace
{

constexpr unsigned ITEMS_PER_THREAD = 4;
constexpr unsigned TILE_ITEMS = ITEMS_PER_THREAD * BLOCK_THREADS;

/* CHECK_SEGMENTS stands for every kind that offset_is_bad tests. */
template <check_kind KIND>
__global__ void check_items(check_step check, Checker checker)
{
	for (uint64_t first = (uint64_t)blockIdx.x * TILE_ITEMS; first < check.checked.count;
	     first += (uint64_t)gridDim.x * TILE_ITEMS) {
		column tile = column_part(check.checked, first, TILE_ITEMS);
		/* Threads past the end check the last item again. */
		auto own = [&](unsigned k) {
			return (int)min(k * BLOCK_THREADS + threadIdx.x, (unsigned)tile.count - 1);
		};
		auto previous = [&](unsigned k) { return max(own(k) - 1, first ? -1 : 0); };
		auto next = [&](unsigned k) { return own(k) + 1; };
		uint64_t items[ITEMS_PER_THREAD], begins[ITEMS_PER_THREAD], ends[ITEMS_PER_THREAD];
		column_load_each(tile, own, items);
		if constexpr (KIND == CHECK_SEGMENTS)
			column_load_each(tile, previous, begins);
		if constexpr (KIND == CHECK_STARTS) {
			column offsets = column_part(check.segments, first, TILE_ITEMS + 1);
			column_load_each(offsets, own, begins);
			column_load_each(offsets, next, ends);
		}
#pragma unroll
		for (unsigned k = 0; k < ITEMS_PER_THREAD; k++) {
			bool is_bad;
			if constexpr (KIND == CHECK_INDICES)
				is_bad = index_is_bad(&check, items[k]);
			else if constexpr (KIND == CHECK_STARTS)
				is_bad = start_is_bad(&check, items[k], ends[k] - begins[k]);
			else
				is_bad = offset_is_bad(&check, first + own(k), items[k], begins[k]);
			if (is_bad)
				checker.note_bad_item(check.checked, first + own(k));
		}
	}
}

} // namespace

cudaError_t check_launch(const step &step, Watch *watch, cudaStream_t stream)
{
	const check_step &check = step.check;
	if (check.kind == CHECK_FRACTIONS || check.kind == CHECK_EDGES || !own_kernel_pays(true))
		return items_launch(step, watch, stream);
	auto kernel = check.kind == CHECK_INDICES  ? check_items<CHECK_INDICES>
		      : check.kind == CHECK_STARTS ? check_items<CHECK_STARTS>
						   : check_items<CHECK_SEGMENTS>;
	kernel<<<blocks_for(check.checked.count, TILE_ITEMS), BLOCK_THREADS, 0, stream>>>(
		check, Checker{watch, step.number});
	return cudaGetLastError();
}
