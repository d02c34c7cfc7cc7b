/* Sorting short rows in one block, by a bitonic network in shared memory. Each key is paired with
 * its column, which makes the order stable. CUB's block sorts cost as much for a few keys as for
 * the most that they are compiled for. */
#pragma once

#include "cuda/block.cuh"

struct SortSpace {
	uint64_t keys[BATCH_ITEMS];
	uint16_t columns[BATCH_ITEMS]; /* only for keys of 8 bytes; others have theirs in the low
					  bits */
};

constexpr unsigned COLUMN_BITS = 16;

/* The bits that have this key, unless it is a float's zero or NaN, which several have. */
__device__ inline bool bits_of_key(uint64_t key, const key_rule &rule, uint64_t *ret_bits)
{
	if (rule.infinity && key == rule.all_bits)
		return false;
	key ^= rule.descending ? rule.all_bits : 0;
	if (!rule.infinity)
		*ret_bits = rule.is_signed ? key ^ rule.sign_bit : key;
	else
		*ret_bits = key > rule.sign_bit ? key - rule.sign_bit
						: (rule.sign_bit - key) | rule.sign_bit;
	return !rule.infinity || key != rule.sign_bit;
}

template <bool WIDE>
__device__ void pair_order(SortSpace &space, unsigned low, unsigned high)
{
	uint64_t a = space.keys[low], b = space.keys[high];
	if (a < b || (a == b && (!WIDE || space.columns[low] < space.columns[high])))
		return;
	space.keys[low] = b;
	space.keys[high] = a;
	if constexpr (WIDE)
		cuda::std::swap(space.columns[low], space.columns[high]);
}

/* Sorts each run of `width` slots, a power of two. A warp's pairs lie within 64 slots of its own
 * while they are at most 32 apart, so those passes need not wait for other warps. */
template <bool WIDE>
__device__ void network_run(SortSpace &space, unsigned slots, unsigned width)
{
	for (unsigned half = 1; half < width; half *= 2) {
		for (unsigned gap = half; gap; gap /= 2) {
			if (gap > WARP_THREADS)
				__syncthreads();
			for (unsigned pair = threadIdx.x; pair < slots / 2; pair += BATCH_THREADS) {
				unsigned low = 2 * pair - (pair & (gap - 1));
				pair_order<WIDE>(space, low,
						 gap == half ? low ^ (2 * gap - 1) : low + gap);
			}
			if (gap == 2 * WARP_THREADS)
				__syncthreads();
			else
				__syncwarp();
		}
	}
}

/* Rows are padded to a power of two with slots that sort last. */
template <typename Bits>
__device__ void rows_sort(const sort_step &sort, const Bits *in, void *out, unsigned rows,
			  unsigned width, SortSpace &space)
{
	constexpr bool WIDE = sizeof(Bits) == 8;
	const key_rule rule = key_rule_for(sort.dtype, sort.descending);
	unsigned columns = sort.columns, slots = rows * width, width_log2 = __ffs(width) - 1;
	Bits items[ITEMS_PER_BATCH_THREAD];
#pragma unroll
	for (unsigned k = 0; k < ITEMS_PER_BATCH_THREAD; k++) {
		unsigned slot = threadIdx.x + k * BATCH_THREADS, column = slot & (width - 1);
		items[k] = slot < slots && column < columns
				   ? in[(slot >> width_log2) * columns + column]
				   : 0;
	}
#pragma unroll
	for (unsigned k = 0; k < ITEMS_PER_BATCH_THREAD && k * BATCH_THREADS < slots; k++) {
		unsigned slot = threadIdx.x + k * BATCH_THREADS, column = slot & (width - 1);
		uint64_t key = column < columns ? key_of(items[k], &rule) : rule.all_bits;
		space.keys[slot] = WIDE ? key : key << COLUMN_BITS | column;
		if constexpr (WIDE)
			space.columns[slot] = column;
	}
	__syncthreads();
	network_run<WIDE>(space, slots, width);
	__syncthreads();

	for (unsigned slot = threadIdx.x; slot < slots; slot += BATCH_THREADS) {
		unsigned row_start = (slot >> width_log2) * columns, rank = slot & (width - 1);
		uint64_t key = space.keys[slot], bits;
		uint16_t column = WIDE ? space.columns[slot] : key;
		if (rank >= columns)
			continue;
		if (sort.indices)
			static_cast<int64_t *>(out)[row_start + rank] = column;
		else
			static_cast<Bits *>(out)[row_start + rank] =
				bits_of_key(WIDE ? key : key >> COLUMN_BITS, rule, &bits)
					? bits
					: in[row_start + column];
	}
}

template <typename Bits>
__device__ __noinline__ void block_sort_as(const step &step, SortSpace &space)
{
	const sort_step sort = step.sort;
	unsigned columns = sort.columns, width = columns == 1 ? 1 : 1U << (32 - __clz(columns - 1));
	unsigned out_bytes = sort.indices ? sizeof(int64_t) : sizeof(Bits);
	for (unsigned row = 0; row < sort.rows; row += BATCH_ITEMS / width) {
		if (row)
			__syncthreads();
		rows_sort(sort, static_cast<const Bits *>(step.in) + row * columns,
			  static_cast<char *>(step.out) + row * columns * out_bytes,
			  min_u64(sort.rows - row, BATCH_ITEMS / width), width, space);
	}
}

__device__ inline void block_sort(const step &step, SortSpace &space)
{
	switch (dtype_bytes(step.sort.dtype)) {
	case 1:
		return block_sort_as<uint8_t>(step, space);
	case 2:
		return block_sort_as<uint16_t>(step, space);
	case 4:
		return block_sort_as<uint32_t>(step, space);
	default:
		return block_sort_as<uint64_t>(step, space);
	}
}
