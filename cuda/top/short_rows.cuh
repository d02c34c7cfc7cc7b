/* The few best of short rows. Some lanes hold a row in registers, and take out its least key k
 * times. */
#pragma once

#include "cuda/runtime/divisor.cuh"
#include "cuda/top/winners.cuh"

constexpr unsigned SHORT_ROW_LANE_KEYS = 8;
constexpr unsigned MOST_SHORT_ROW_KEYS = SHORT_ROW_LANE_KEYS * WARP_THREADS;

template <typename Value>
__device__ Value team_least(Value value, unsigned lanes)
{
	if (lanes == WARP_THREADS)
		return warp_least(value);
	for (unsigned gap = 1; gap < lanes; gap *= 2)
		value = min(value, __shfl_xor_sync(WHOLE_WARP, value, gap));
	return value;
}

template <typename Key>
__global__
__launch_bounds__(BLOCK_THREADS) void top_of_short_rows(const __grid_constant__ Top<Key> top,
							unsigned lanes_log2, SmallDivisor width)
{
	constexpr unsigned COUNT = SHORT_ROW_LANE_KEYS;
	__shared__ uint8_t picked[BLOCK_THREADS * COUNT];
	earlier_kernel_await();
	bool is_halted = top.watch->halted;
	unsigned lanes = 1U << lanes_log2, columns = top.step.columns;
	unsigned team = threadIdx.x >> lanes_log2, member = threadIdx.x & (lanes - 1);
	uint64_t first_row = (uint64_t)blockIdx.x * (BLOCK_THREADS >> lanes_log2);
	unsigned rows = min_u64(top.step.rows - first_row, BLOCK_THREADS >> lanes_log2);
	/* Padding ties with the greatest key, but comes after it, and so is never picked. */
	auto column = [&](unsigned k) { return k << lanes_log2 | member; };
	Key keys[COUNT];
	top.row(first_row + min(team, rows - 1))
		.load([&](unsigned k) { return min(column(k), columns - 1); }, keys);
#pragma unroll
	for (unsigned k = 0; k < COUNT; k++)
		if (column(k) >= columns)
			keys[k] = GREATEST_KEY<Key>;

	unsigned left = (1U << COUNT) - 1;
	for (unsigned place = 0; place < top.step.k; place++) {
		Key least = keys[0];
#pragma unroll
		for (Key key : keys)
			least = min(least, key);
		least = team_least(least, lanes);
		unsigned ties = 0;
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++)
			ties |= (keys[k] == least) << k;
		unsigned own = __ffs((ties & left) | 1U << COUNT) - 1;
		unsigned winner = team_least(column(own), lanes);
		unsigned taken = winner == column(own) ? 1U << own : 0;
		left &= ~taken;
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++)
			if (taken >> k & 1)
				keys[k] = GREATEST_KEY<Key>;
		if (member == 0)
			picked[top.step.kth ? team : team * width.value + place] = winner;
	}
	__syncthreads();
	for (unsigned i = threadIdx.x; i < rows * width.value && !is_halted; i += BLOCK_THREADS) {
		unsigned row = i, place = width.peel(row);
		top_store(&top.step, top.keys.items, top.out, first_row + row, picked[i], place);
	}
}

template <typename Key>
void short_rows_launch(const Top<Key> &top, cudaStream_t stream)
{
	unsigned lanes_log2 = log2_up(divide_up(top.step.columns, SHORT_ROW_LANE_KEYS));
	launch_early(top_of_short_rows<Key>, divide_up(top.step.rows, BLOCK_THREADS >> lanes_log2),
		     stream, top, lanes_log2, SmallDivisor::of(top_width(&top.step)));
}
