/* searchsorted, for many values. Both sides become unsigned keys of one width, and a first kernel
 * builds a tree from the sorted ones.
 *
 * A level of the tree holds the last key of every so many items. The top level lies in shared
 * memory, in the order of a binary heap, which spreads each step's keys over the banks. Lower
 * levels are divided into nodes, and a few lanes read a node together, in one access. Where the
 * values are too few to pay for a level of all the keys, the last steps bisect the items
 * themselves.
 *
 * Values that rise share their paths through the items, so the cache does a tree's work for them.
 * Before a large tree of wide keys is built, a sample of the values tells whether it is needed. */
#include "cuda/runtime/columns.cuh"
#include "cuda/runtime/divisor.cuh"
#include "cuda/runtime/key_code.cuh"

namespace
{

constexpr unsigned VALUES_AT_ONCE = 8;
constexpr unsigned ROUND_VALUES = VALUES_AT_ONCE * BLOCK_THREADS;
/* Nodes of 64 bytes take 2.8 ms for 2^26 float32 among as many, and those of 32 take 3.7 (H200). */
constexpr unsigned NODE_LANES = 4;
/* Enough for 2^31 keys of 8 bytes. */
constexpr unsigned MAX_LEVELS = 7;
/* The top may be twice as large if that saves all other levels. */
constexpr unsigned USUAL_TOP_BYTES = 16 * KIB;
/* Where the top is all, a block takes several rounds of values for the price of loading it. */
constexpr unsigned MOST_ROUNDS = 4, LEAST_BLOCKS = 1024;
/* Among 2^20 float32, 24 us for this many where the item step takes 42; for half as many, both
 * take 24 (H200). */
constexpr uint64_t LEAST_VALUES = 1 << 18;
/* The lowest level has all the keys if they are no more than the first of these for each value,
 * and otherwise up to the second. */
constexpr uint64_t MOST_KEYS_PER_VALUE = 8, SAMPLES_PER_VALUE = 2;
/* A smaller tree is too quickly built to pay for a look at the values. */
constexpr uint64_t LEAST_OPTIONAL_KEYS = 1 << 22;
/* For 2^23 rising int64 among 2^25, it takes 186 us with no tree and 453 with one. Narrower keys
 * gain less, and the choice slows their other searches by up to a fifteenth (H200). */
constexpr unsigned OPTIONAL_KEY_BYTES = sizeof(uint64_t);

template <typename Key>
constexpr Key LAST_KEY = ~(Key)0;

/* How items become keys. */
struct Coding {
	unsigned key_bytes; /* 0 if no key holds both sides */
	bool as_floats, is_signed;

	static Coding of(dtype a, dtype b)
	{
		bool as_floats = dtype_is_float(a) || dtype_is_float(b);
		bool is_signed = dtype_is_signed(a) || dtype_is_signed(b);
		auto bytes_for = [&](dtype dtype) {
			bool keeps_kind = as_floats ? dtype_is_float(dtype)
						    : dtype_is_signed(dtype) == is_signed;
			return dtype_bytes(dtype) * (keeps_kind ? 1 : 2);
		};
		unsigned bytes = max_u64(max_u64(bytes_for(a), bytes_for(b)), sizeof(uint32_t));
		if (bytes > sizeof(uint64_t))
			bytes = as_floats ? sizeof(uint64_t) : 0;
		return {bytes, as_floats, is_signed};
	}
};

/* Turns an item that is no float of the key's width into one. */
__device__ uint32_t float_bits(uint32_t item, dtype dtype)
{
	return __float_as_uint(dtype_is_half(dtype) ? half_value(item, dtype)
						    : (float)(int32_t)item);
}

__device__ uint64_t float_bits(uint64_t item, dtype dtype)
{
	return __double_as_longlong(dtype == DTYPE_FLOAT32  ? (double)__uint_as_float(item)
				    : dtype_is_half(dtype)  ? (double)half_value(item, dtype)
				    : dtype == DTYPE_UINT64 ? (double)item
							    : (double)(int64_t)item);
}

template <typename Key, unsigned COUNT, typename Position>
__device__ __forceinline__ void keys_load(const column &column, const Coding &coding,
					  Position position, Key (&ret_keys)[COUNT])
{
	auto change_each = [&](auto change) {
#pragma unroll
		for (unsigned k = 0; k < COUNT; k++)
			ret_keys[k] = change(ret_keys[k]);
	};
	column_load_each(column, position, ret_keys);
	if (column.dtype == DTYPE_BOOL)
		change_each([](Key item) { return item != 0; });
	if (coding.as_floats && column.dtype != float_dtype_of(sizeof(Key) == sizeof(float)))
		change_each([&](Key item) { return float_bits(item, column.dtype); });
	bool flips_sign = coding.is_signed && !coding.as_floats;
	KeyCode<Key>{flips_sign ? KeyCode<Key>::SIGN : 0, coding.as_floats}.encode(ret_keys);
}

/* The levels lie one after another, from the top down. Each is filled up with the last key. */
struct Tree {
	Coding coding;
	unsigned top_steps;
	unsigned levels;               /* below the top */
	unsigned node_log2, leaf_log2; /* keys in a node, and items for each of the lowest keys */
	uint32_t ends[MAX_LEVELS + 1]; /* of the top, and of each level below it */
	/* If so, place 0, which no search reads, is 0 where the tree is left unbuilt. */
	bool is_optional;

	static Tree of(const search_step &search)
	{
		Tree tree = {Coding::of(search.sorted.dtype, search.values.dtype)};
		unsigned key_bytes = tree.coding.key_bytes;
		uint64_t count = search.sorted.count, top_keys = USUAL_TOP_BYTES / key_bytes;
		if (count < 2 * top_keys)
			top_keys *= 2;
		uint64_t values = search.values.count;
		uint64_t most_keys = min_u64(
			count <= values * MOST_KEYS_PER_VALUE ? count : values * SAMPLES_PER_VALUE,
			/* Narrow items must not make a tree many times their size. */
			2 * count * dtype_bytes(search.sorted.dtype) / key_bytes);
		while (count >> tree.leaf_log2 > max_u64(most_keys, top_keys - 1))
			tree.leaf_log2++;
		tree.node_log2 = log2_up(NODE_LANES * sizeof(uint4) / key_bytes);
		while (count >> tree.spacing_log2(0) >= top_keys)
			tree.levels++;
		while (count >> tree.spacing_log2(0) >> tree.top_steps)
			tree.top_steps++;

		uint64_t node_keys = 1 << tree.node_log2;
		tree.ends[0] = round_up(1 << tree.top_steps, node_keys);
		for (unsigned level = 1; level <= tree.levels; level++)
			tree.ends[level] =
				tree.ends[level - 1] +
				round_up((count >> tree.spacing_log2(level)) + 1, node_keys);
		tree.is_optional = key_bytes == OPTIONAL_KEY_BYTES &&
				   tree.ends[tree.levels] >= max_u64(values, LEAST_OPTIONAL_KEYS);
		return tree;
	}

	template <typename Key>
	__device__ bool is_skipped(const Key *places) const
	{
		return sizeof(Key) == OPTIONAL_KEY_BYTES && is_optional && !places[0];
	}

	/* Of the items for each key of a level. The top is level 0. */
	__host__ __device__ unsigned spacing_log2(unsigned level) const
	{
		return leaf_log2 + (levels - level) * node_log2;
	}

	/* The item whose key belongs at this place, or one past the end for a filler. */
	__device__ uint64_t item_at(uint32_t place) const
	{
		unsigned level = levels;
		while (level && place < ends[level - 1])
			level--;
		if (level)
			return ((uint64_t)(place - ends[level - 1] + 1) << spacing_log2(level)) - 1;
		if (place == 0 || place >> top_steps)
			return UINT64_MAX;
		unsigned depth = 31 - __clz(place);
		uint64_t rank = (2 * (place - (1 << depth)) + 1) << (top_steps - 1 - depth);
		return (rank << spacing_log2(0)) - 1;
	}
};

/* One block looks at evenly spaced pairs of neighbours. A wrong guess costs only time. */
template <typename Key>
__global__ void choose_tree(column values, Coding coding, Key *places, const Watch *watch)
{
	if (watch->halted)
		return;
	constexpr unsigned OWN_GAPS = VALUES_AT_ONCE / 2 - 1;
	auto position = [&](unsigned k) {
		uint64_t pair = threadIdx.x * OWN_GAPS + k / 2;
		return pair * (values.count - 1) / (BLOCK_THREADS * OWN_GAPS + 1) + k % 2;
	};
	Key keys[VALUES_AT_ONCE];
	keys_load(
		values, coding, [&](unsigned k) { return min_u64(position(k), values.count - 1); },
		keys);
	bool falls = false;
#pragma unroll
	for (unsigned k = 1; k < VALUES_AT_ONCE; k++)
		falls |= keys[k] < keys[k - 1];
	bool any_falls = __syncthreads_or(falls);
	if (!threadIdx.x)
		places[0] = any_falls ? LAST_KEY<Key> : 0;
}

template <typename Key>
__global__ void build_tree(const __grid_constant__ Tree tree, column sorted, Key *places,
			   const Watch *watch)
{
	if (watch->halted || tree.is_skipped(places))
		return;
	uint32_t first = blockIdx.x * ROUND_VALUES + threadIdx.x;
	uint64_t items[VALUES_AT_ONCE];
#pragma unroll
	for (unsigned k = 0; k < VALUES_AT_ONCE; k++)
		items[k] = tree.item_at(first + k * BLOCK_THREADS);
	Key keys[VALUES_AT_ONCE];
	keys_load(
		sorted, tree.coding,
		[&](unsigned k) { return min_u64(items[k], sorted.count - 1); }, keys);
#pragma unroll
	for (unsigned k = 0; k < VALUES_AT_ONCE; k++)
		if (first + k * BLOCK_THREADS < tree.ends[tree.levels])
			places[first + k * BLOCK_THREADS] =
				items[k] < sorted.count ? keys[k] : LAST_KEY<Key>;
}

/* Some of a thread's values, and how many keys of the level that they have reached are less. */
template <typename Key>
struct Searches {
	Key keys[VALUES_AT_ONCE];
	uint32_t ranks[VALUES_AT_ONCE];

	__device__ __forceinline__ void descend_top(const Key *top, unsigned steps)
	{
		/* Counting in bytes saves a multiplication in each step. */
		uint32_t offsets[VALUES_AT_ONCE];
#pragma unroll
		for (unsigned k = 0; k < VALUES_AT_ONCE; k++)
			offsets[k] = sizeof(Key);
#pragma unroll 2
		for (unsigned step = 0; step < steps; step++) {
#pragma unroll
			for (unsigned k = 0; k < VALUES_AT_ONCE; k++) {
				Key key = *reinterpret_cast<const Key *>(
					reinterpret_cast<const char *>(top) + offsets[k]);
				offsets[k] *= 2;
				if (key < keys[k])
					offsets[k] += sizeof(Key);
			}
		}
#pragma unroll
		for (unsigned k = 0; k < VALUES_AT_ONCE; k++)
			ranks[k] = offsets[k] / sizeof(Key) - (1 << steps);
	}

	/* The lanes of a group take one value from each of them through the levels. Their counts
	 * for each value are added up in one byte of a word. */
	static __device__ __forceinline__ uint32_t descend_levels(const Tree &tree,
								  const Key *places, Key key,
								  uint32_t rank)
	{
		constexpr unsigned LANE_KEYS = sizeof(uint4) / sizeof(Key);
		struct alignas(uint4) Share {
			Key keys[LANE_KEYS];
		};
		unsigned member = threadIdx.x % NODE_LANES;
		Key group_keys[NODE_LANES];
		uint32_t group_ranks[NODE_LANES];
#pragma unroll
		for (unsigned m = 0; m < NODE_LANES; m++) {
			group_keys[m] = __shfl_sync(WHOLE_WARP, key, m, NODE_LANES);
			group_ranks[m] = __shfl_sync(WHOLE_WARP, rank, m, NODE_LANES);
		}
#pragma unroll 1
		for (unsigned level = 0; level < tree.levels; level++) {
			auto nodes = reinterpret_cast<const Share *>(places + tree.ends[level]);
			Share shares[NODE_LANES];
#pragma unroll
			for (unsigned m = 0; m < NODE_LANES; m++)
				shares[m] = nodes[group_ranks[m] * NODE_LANES + member];
			uint32_t counts = 0;
#pragma unroll
			for (unsigned m = 0; m < NODE_LANES; m++)
#pragma unroll
				for (unsigned i = 0; i < LANE_KEYS; i++)
					counts +=
						shares[m].keys[i] < group_keys[m] ? 1 << 8 * m : 0;
#pragma unroll
			for (unsigned distance = 1; distance < NODE_LANES; distance *= 2)
				counts += __shfl_xor_sync(WHOLE_WARP, counts, distance);
#pragma unroll
			for (unsigned m = 0; m < NODE_LANES; m++)
				group_ranks[m] = group_ranks[m] * NODE_LANES * LANE_KEYS +
						 (counts >> 8 * m & 0xff);
			rank = rank * NODE_LANES * LANE_KEYS + (counts >> 8 * member & 0xff);
		}
		return rank;
	}

	/* The ranks count runs of 2^steps items so far. Search k is in the row from start(k) on. */
	template <typename Start>
	__device__ __forceinline__ void bisect(const column &sorted, const Coding &coding,
					       unsigned steps, Start start)
	{
		uint32_t count = sorted.count;
#pragma unroll
		for (unsigned k = 0; k < VALUES_AT_ONCE; k++)
			ranks[k] <<= steps;
		for (uint32_t step = (1U << steps) / 2; step; step /= 2) {
			Key found[VALUES_AT_ONCE];
			keys_load(
				sorted, coding,
				[&](unsigned k) {
					return start(k) + min(ranks[k] + step, count) - 1;
				},
				found);
#pragma unroll
			for (unsigned k = 0; k < VALUES_AT_ONCE; k++)
				if (found[k] < keys[k])
					ranks[k] = min(ranks[k] + step, count);
		}
	}

	/* Takes a round of the values, from number `first` on. */
	__device__ __forceinline__ void begin(const column &values, const Coding &coding,
					      bool right, unsigned first)
	{
		unsigned last = values.count - 1;
		keys_load(
			values, coding, [&](unsigned k) { return min(position(first, k), last); },
			keys);
		/* The right side of a key is the left of the next. After the last that wraps to 0.
		 */
#pragma unroll
		for (unsigned k = 0; k < VALUES_AT_ONCE; k++)
			keys[k] += right;
	}

	__device__ __forceinline__ void finish(const search_step &search, unsigned first,
					       unsigned count, int64_t *out) const
	{
#pragma unroll
		for (unsigned k = 0; k < VALUES_AT_ONCE; k++)
			if (position(first, k) < count)
				out[position(first, k)] = search.right && !keys[k]
								  ? (uint32_t)search.sorted.count
								  : ranks[k];
	}

	static __device__ unsigned position(unsigned first, unsigned k)
	{
		return first + k * BLOCK_THREADS + threadIdx.x;
	}
};

template <typename Key>
__global__ void search_tree(const __grid_constant__ Tree tree, search_step search, unsigned rounds,
			    const Key *__restrict__ places, int64_t *out, const Watch *watch)
{
	extern __shared__ uint4 top_chunks[];
	if (watch->halted)
		return;
	bool has_tree = !tree.is_skipped(places);
	unsigned chunks = has_tree ? tree.ends[0] * sizeof(Key) / sizeof(uint4) : 0;
	unsigned item_steps = has_tree ? tree.leaf_log2 : 32 - __clz((uint32_t)search.sorted.count);
	for (unsigned i = threadIdx.x; i < chunks; i += BLOCK_THREADS)
		top_chunks[i] = reinterpret_cast<const uint4 *>(places)[i];
	__syncthreads();

	uint64_t first = (uint64_t)blockIdx.x * rounds * ROUND_VALUES;
	column values = column_part(search.values, first, rounds * ROUND_VALUES);
	unsigned count = values.count;
	out += first;
	for (unsigned done = 0; done < count; done += ROUND_VALUES) {
		Searches<Key> own;
		own.begin(values, tree.coding, search.right, done);
		own.descend_top(reinterpret_cast<const Key *>(top_chunks),
				has_tree ? tree.top_steps : 0);
		if (has_tree && tree.levels) {
#pragma unroll
			for (unsigned k = 0; k < VALUES_AT_ONCE; k++)
				own.ranks[k] =
					own.descend_levels(tree, places, own.keys[k], own.ranks[k]);
		}
		if (item_steps)
			own.bisect(search.sorted, tree.coding, item_steps,
				   [](unsigned) { return 0U; });
		own.finish(search, done, count, out);
	}
}

/* Rows have no tree. A block's values look into a few of them, which the cache holds. */
template <typename Key>
__global__ void search_rows(search_step search, Coding coding, Divisor<uint32_t> row_values,
			    int64_t *out, const Watch *watch)
{
	if (watch->halted)
		return;
	uint32_t first = blockIdx.x * ROUND_VALUES, starts[VALUES_AT_ONCE], in_row;
	column values = column_part(search.values, first, ROUND_VALUES);
	Searches<Key> own = {};
	own.begin(values, coding, search.right, 0);
#pragma unroll
	for (unsigned k = 0; k < VALUES_AT_ONCE; k++) {
		uint32_t value = first + min(own.position(0, k), (unsigned)values.count - 1);
		starts[k] = row_values.divide(value, &in_row) * (uint32_t)search.sorted.count;
	}
	own.bisect(search.sorted, coding, 32 - __clz((uint32_t)search.sorted.count),
		   [&](unsigned k) { return starts[k]; });
	own.finish(search, 0, values.count, out + first);
}

cudaError_t search_rows_launch(const step &step, Watch *watch, cudaStream_t stream)
{
	const search_step &search = step.search;
	Coding coding = Coding::of(search.sorted.dtype, search.values.dtype);
	uint64_t sorted_items = search.values.count / search.row_values * search.sorted.count;
	if (!coding.key_bytes || max_u64(sorted_items, search.values.count) > INT32_MAX ||
	    !own_kernel_pays(true))
		return items_launch(step, watch, stream);
	auto kernel = coding.key_bytes == sizeof(uint32_t) ? search_rows<uint32_t>
							   : search_rows<uint64_t>;
	kernel<<<divide_up(search.values.count, ROUND_VALUES), BLOCK_THREADS, 0, stream>>>(
		search, coding, Divisor<uint32_t>::of(search.row_values),
		static_cast<int64_t *>(step.out), watch);
	return cudaGetLastError();
}

template <typename Key>
cudaError_t search_as(const step &step, const Tree &tree, const Watch *watch, cudaStream_t stream)
{
	auto places = static_cast<Key *>(step.scratch);
	if (tree.is_optional)
		choose_tree<<<1, BLOCK_THREADS, 0, stream>>>(step.search.values, tree.coding,
							     places, watch);
	build_tree<<<divide_up(tree.ends[tree.levels], ROUND_VALUES), BLOCK_THREADS, 0, stream>>>(
		tree, step.search.sorted, places, watch);
	unsigned rounds =
		tree.levels
			? 1
			: min_u64(divide_up(step.search.values.count, LEAST_BLOCKS * ROUND_VALUES),
				  MOST_ROUNDS);
	search_tree<<<divide_up(step.search.values.count, rounds * ROUND_VALUES), BLOCK_THREADS,
		      tree.ends[0] * sizeof(Key), stream>>>(
		tree, step.search, rounds, places, static_cast<int64_t *>(step.out), watch);
	return cudaGetLastError();
}

} // namespace

uint64_t search_scratch_bytes(const search_step &search)
{
	if (!Coding::of(search.sorted.dtype, search.values.dtype).key_bytes ||
	    search.out_bytes != sizeof(int64_t) || search.sorted.count == 0 || search.row_values ||
	    search.sorted.count > INT32_MAX || search.values.count >> 40 ||
	    !own_kernel_pays(search.values.count >= LEAST_VALUES))
		return 0;
	Tree tree = Tree::of(search);
	return (uint64_t)tree.ends[tree.levels] * tree.coding.key_bytes;
}

cudaError_t search_launch(const step &step, Watch *watch, cudaStream_t stream)
{
	if (step.search.row_values)
		return search_rows_launch(step, watch, stream);
	if (!step.scratch_bytes)
		return items_launch(step, watch, stream);
	Tree tree = Tree::of(step.search);
	return tree.coding.key_bytes == sizeof(uint32_t)
		       ? search_as<uint32_t>(step, tree, watch, stream)
		       : search_as<uint64_t>(step, tree, watch, stream);
}
