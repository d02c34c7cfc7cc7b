/* The interval family, for many items. A warp takes rows of 32 items. Each lane searches all the
 * offsets for the segment in which one row begins, so an item need only search between two of
 * those, which mostly takes one step or none. */
#include "cuda/runtime/offsets.cuh"

namespace
{

constexpr unsigned ROWS_AT_ONCE = 4;
/* Fewer than a warp has lanes, since the last row needs the start of the next. */
constexpr unsigned WARP_ROWS = 28;
constexpr unsigned WARP_ITEMS = WARP_ROWS * WARP_THREADS;

/* 11.5 us for this many, where the item step takes 13.3; for half as many, 11.1 and 10.1 (H200). */
constexpr uint64_t LEAST_ITEMS = 1 << 18;

struct Intervals {
	Offsets segments, from, to;
	bool expand;
};

/* Some of a lane's items, one from each row. */
struct LaneItems {
	uint64_t first;               /* of the warp */
	uint32_t steps[ROWS_AT_ONCE]; /* from there */
	uint32_t segments[ROWS_AT_ONCE];

	/* Raises each of `segments` to its item's, which is `high` at most. The searches go in
	 * step, so that their loads overlap; one that has ended stays where it is, whatever it
	 * finds. */
	__device__ __forceinline__ void search(const Offsets &offsets,
					       uint32_t (&high)[ROWS_AT_ONCE])
	{
		uint32_t widest = 0;
#pragma unroll
		for (unsigned k = 0; k < ROWS_AT_ONCE; k++)
			widest |= high[k] - segments[k];
		for (; widest; widest /= 2) {
#pragma unroll
			for (unsigned k = 0; k < ROWS_AT_ONCE; k++) {
				uint32_t middle = (segments[k] + high[k] + 1) / 2;
				if (offsets.low_bits(middle) - (uint32_t)first <= steps[k])
					segments[k] = middle;
				else
					high[k] = middle - 1;
			}
		}
	}

	/* Where they lie if their segments begin at `starts`, or without those where they are. */
	__device__ __forceinline__ void place(const Offsets &offsets, const Offsets &starts,
					      uint64_t (&positions)[ROWS_AT_ONCE]) const
	{
#pragma unroll
		for (unsigned k = 0; k < ROWS_AT_ONCE; k++)
			positions[k] = first + steps[k];
		if (starts.count) {
#pragma unroll
			for (unsigned k = 0; k < ROWS_AT_ONCE; k++)
				positions[k] += starts[segments[k]] - offsets[segments[k]];
		}
	}
};

template <typename Item>
__global__ void move_intervals(Intervals intervals, const Item *in, Item *out, const Watch *watch)
{
	if (watch->halted)
		return;
	const Offsets &offsets = intervals.segments;
	uint64_t count = offsets[offsets.count - 1];
	LaneItems own = {grid_first() / WARP_THREADS * WARP_ITEMS};
	for (; own.first < count; own.first += grid_stride() / WARP_THREADS * WARP_ITEMS) {
		/* Lanes past the end move the last item again. */
		unsigned last = min(count - 1 - own.first, (uint64_t)WARP_ITEMS);
		uint64_t row_start = own.first + min(own_lane() * WARP_THREADS, last);
		uint32_t row_segment = offsets.first_from(row_start + 1, 1, offsets.count - 1) - 1;

		for (unsigned row = 0; row < WARP_ROWS && row * WARP_THREADS <= last;
		     row += ROWS_AT_ONCE) {
			uint32_t high[ROWS_AT_ONCE];
#pragma unroll
			for (unsigned k = 0; k < ROWS_AT_ONCE; k++) {
				own.steps[k] = min((row + k) * WARP_THREADS + own_lane(), last);
				own.segments[k] = __shfl_sync(WHOLE_WARP, row_segment, row + k);
				high[k] = __shfl_sync(WHOLE_WARP, row_segment, row + k + 1);
			}
			own.search(offsets, high);

			uint64_t positions[ROWS_AT_ONCE];
			Item items[ROWS_AT_ONCE];
			own.place(offsets, intervals.from, positions);
#pragma unroll
			for (unsigned k = 0; k < ROWS_AT_ONCE; k++)
				items[k] = in[intervals.expand ? own.segments[k] : positions[k]];
			own.place(offsets, intervals.to, positions);
#pragma unroll
			for (unsigned k = 0; k < ROWS_AT_ONCE; k++)
				out[positions[k]] = items[k];
		}
	}
}

} // namespace

cudaError_t interval_launch(const step &step, Watch *watch, cudaStream_t stream)
{
	const interval_step &interval = step.interval;
	if (!Offsets::can_hold(interval.segments) || !Offsets::can_hold(interval.from) ||
	    !Offsets::can_hold(interval.to) ||
	    !own_kernel_pays(interval.likely_count >= LEAST_ITEMS))
		return items_launch(step, watch, stream);

	Intervals intervals = {Offsets::of(interval.segments), Offsets::of(interval.from),
			       Offsets::of(interval.to), interval.expand};
	unsigned blocks = blocks_for(interval.likely_count, BLOCK_WARPS * WARP_ITEMS);
	auto launch = [&](auto item) {
		using Item = decltype(item);
		move_intervals<<<blocks, BLOCK_THREADS, 0, stream>>>(
			intervals, static_cast<const Item *>(step.in),
			static_cast<Item *>(step.out), watch);
		return cudaGetLastError();
	};
	return interval.item_bytes == sizeof(uint4) ? launch(uint4{})
						    : with_unsigned(interval.item_bytes, launch);
}
