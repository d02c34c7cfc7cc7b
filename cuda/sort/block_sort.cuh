/* Sorting short rows in one block, by a bitonic network over keys in registers. CUB's block sorts
 * cost as much for a few keys as for the most that they are compiled for. */
#pragma once

#include "cuda/runtime/block.cuh"
#include "cuda/runtime/key_code.cuh"

struct SortSpace {
	uint64_t words[BATCH_ITEMS];
	uint16_t columns[BATCH_ITEMS];
};

constexpr unsigned COLUMN_BITS = 16;

/* What the network orders, from the cheapest up. A key needs its column only to tell which item it
 * was, and that also makes the order stable. */
template <typename Word>
struct BareKey {
	Word key;

	__device__ static BareKey of(uint64_t key, unsigned)
	{
		return {(Word)key};
	}
	__device__ uint64_t whole_key() const
	{
		return key;
	}
	__device__ unsigned column() const
	{
		return 0;
	}
	__device__ bool operator<(BareKey other) const
	{
		return key < other.key;
	}
	__device__ BareKey of_lane(unsigned mask) const
	{
		return {__shfl_xor_sync(WHOLE_WARP, key, mask)};
	}
	__device__ void put(SortSpace &space, unsigned slot) const
	{
		reinterpret_cast<Word *>(space.words)[slot] = key;
	}
	__device__ static BareKey get(const SortSpace &space, unsigned slot)
	{
		return {reinterpret_cast<const Word *>(space.words)[slot]};
	}
};

/* A key of up to 4 bytes, with its column in the low bits. */
struct PackedKey : BareKey<uint64_t> {
	PackedKey() = default;
	__device__ PackedKey(BareKey<uint64_t> bare) : BareKey<uint64_t>(bare)
	{
	}
	__device__ static PackedKey of(uint64_t key, unsigned column)
	{
		return BareKey<uint64_t>{key << COLUMN_BITS | column};
	}
	__device__ uint64_t whole_key() const
	{
		return key >> COLUMN_BITS;
	}
	__device__ unsigned column() const
	{
		return (uint16_t)key;
	}
};

struct WideKey {
	uint64_t key;
	unsigned its_column;

	__device__ static WideKey of(uint64_t key, unsigned column)
	{
		return {key, column};
	}
	__device__ uint64_t whole_key() const
	{
		return key;
	}
	__device__ unsigned column() const
	{
		return its_column;
	}
	__device__ bool operator<(WideKey other) const
	{
		return key < other.key || (key == other.key && its_column < other.its_column);
	}
	__device__ WideKey of_lane(unsigned mask) const
	{
		return {__shfl_xor_sync(WHOLE_WARP, key, mask),
			__shfl_xor_sync(WHOLE_WARP, its_column, mask)};
	}
	__device__ void put(SortSpace &space, unsigned slot) const
	{
		space.words[slot] = key;
		space.columns[slot] = its_column;
	}
	__device__ static WideKey get(const SortSpace &space, unsigned slot)
	{
		return {space.words[slot], space.columns[slot]};
	}
};

/* Rows lie side by side in slots, each padded to `width`, a power of two, with keys that sort last.
 * A thread has one slot in each round. */
struct Tile {
	const void *in;
	void *out;
	unsigned rows, columns, width, item_bytes;
	bool indices;
	key_rule rule;

	__device__ unsigned column_at(unsigned slot) const
	{
		return slot & (width - 1);
	}
	__device__ unsigned row_start(unsigned slot) const
	{
		return (slot >> (__ffs(width) - 1)) * columns;
	}
	__device__ bool has_item(unsigned slot) const
	{
		return slot < rows * width && column_at(slot) < columns;
	}
};

__device__ inline unsigned slot_in_round(unsigned round)
{
	return round * BATCH_THREADS + threadIdx.x;
}

template <typename Key>
__device__ void keep_one(Key &mine, Key other, unsigned slot, unsigned gap)
{
	if ((other < mine) == !(slot & gap))
		mine = other;
}

template <typename Key, unsigned ROUNDS>
__device__ __forceinline__ void network_run(Key (&keys)[ROUNDS], unsigned width, SortSpace &space)
{
	for (unsigned half = 1; half < width; half *= 2) {
		unsigned gap = half, mask = 2 * half - 1;
		for (; gap >= WARP_THREADS; mask = gap /= 2) {
#pragma unroll
			for (unsigned k = 0; k < ROUNDS; k++)
				keys[k].put(space, slot_in_round(k));
			__syncthreads();
#pragma unroll
			for (unsigned k = 0; k < ROUNDS; k++)
				keep_one<Key>(keys[k], Key::get(space, slot_in_round(k) ^ mask),
					      slot_in_round(k), gap);
			__syncthreads();
		}
		for (; gap; mask = gap /= 2)
#pragma unroll
			for (unsigned k = 0; k < ROUNDS; k++)
				keep_one<Key>(keys[k], keys[k].of_lane(mask), threadIdx.x, gap);
	}
}

template <typename Key, unsigned ROUNDS>
__device__ __forceinline__ void tile_sort_as(const Tile &tile, const uint64_t (&items)[ROUNDS],
					     bool hides_bits, SortSpace &space)
{
	Key keys[ROUNDS];
#pragma unroll
	for (unsigned k = 0; k < ROUNDS; k++) {
		unsigned slot = slot_in_round(k);
		keys[k] = Key::of(tile.has_item(slot) ? key_of(items[k], &tile.rule)
						      : tile.rule.all_bits,
				  tile.column_at(slot));
	}
	network_run(keys, tile.width, space);

#pragma unroll
	for (unsigned k = 0; k < ROUNDS; k++) {
		unsigned slot = slot_in_round(k), row_start = tile.row_start(slot);
		if (!tile.has_item(slot))
			continue;
		uint64_t key = keys[k].whole_key(), bits = bits_of_key(key, tile.rule);
		if (tile.indices)
			bits = keys[k].column();
		else if (hides_bits && (key == tile.rule.all_bits || bits == 0))
			bits = bits_load(tile.in, tile.item_bytes, row_start + keys[k].column());
		bits_store(tile.out, tile.indices ? sizeof(int64_t) : tile.item_bytes,
			   row_start + tile.column_at(slot), bits);
	}
}

template <typename Bits, unsigned ROUNDS>
__device__ __forceinline__ void tile_load(const Tile &tile, uint64_t (&items)[ROUNDS])
{
#pragma unroll
	for (unsigned k = 0; k < ROUNDS; k++) {
		unsigned slot = slot_in_round(k);
		items[k] = tile.has_item(slot)
				   ? static_cast<const Bits *>(
					     tile.in)[tile.row_start(slot) + tile.column_at(slot)]
				   : 0;
	}
}

template <unsigned ROUNDS>
__device__ __forceinline__ void tile_sort(const Tile &tile, SortSpace &space)
{
	uint64_t items[ROUNDS];
	if (tile.item_bytes == 4)
		tile_load<uint32_t>(tile, items);
	else if (tile.item_bytes == 8)
		tile_load<uint64_t>(tile, items);
	else if (tile.item_bytes == 2)
		tile_load<uint16_t>(tile, items);
	else
		tile_load<uint8_t>(tile, items);

	bool hides_bits = false;
#pragma unroll
	for (unsigned k = 0; k < ROUNDS; k++)
		hides_bits |= key_hides_bits(items[k], tile.rule);
	hides_bits = __syncthreads_or(hides_bits);

	bool needs_columns = tile.indices || hides_bits, is_wide = tile.item_bytes == 8;
	if (!needs_columns && !is_wide)
		tile_sort_as<BareKey<uint32_t>>(tile, items, false, space);
	else if (!needs_columns)
		tile_sort_as<BareKey<uint64_t>>(tile, items, false, space);
	else if (!is_wide)
		tile_sort_as<PackedKey>(tile, items, hides_bits, space);
	else
		tile_sort_as<WideKey>(tile, items, hides_bits, space);
}

__device__ __forceinline__ void block_sort(const step &step, SortSpace &space)
{
	constexpr unsigned FEW_ROUNDS = 2;
	const sort_step sort = step.sort;
	Tile tile = {step.in,
		     step.out,
		     0,
		     (unsigned)sort.columns,
		     1,
		     dtype_bytes(sort.dtype),
		     sort.indices,
		     key_rule_for(sort.dtype, sort.descending)};
	tile.width = 1U << (32 - __clz(tile.columns - 1));
	for (unsigned rows_left = sort.rows; rows_left; rows_left -= tile.rows) {
		tile.rows = min(rows_left, BATCH_ITEMS / tile.width);
		if (tile.rows * tile.width <= FEW_ROUNDS * BATCH_THREADS)
			tile_sort<FEW_ROUNDS>(tile, space);
		else
			tile_sort<ITEMS_PER_BATCH_THREAD>(tile, space);
		unsigned count = tile.rows * tile.columns;
		tile.in = static_cast<const char *>(tile.in) + count * tile.item_bytes;
		tile.out = static_cast<char *>(tile.out) +
			   count * (tile.indices ? sizeof(int64_t) : tile.item_bytes);
	}
}
