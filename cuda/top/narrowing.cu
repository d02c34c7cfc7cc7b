/* Selection by sampling, after Floyd and Rivest.
 *
 * Each rank, or pair of neighbouring ranks, has a search. In a round, a random sample gives two
 * keys that all but surely enclose it. A pass then counts the keys below them and equal to either,
 * and lists the few that lie between, which are the next round's input. One block selects from the
 * last list. So the row is read once, however many searches it has.
 *
 * Each job draws new samples, so no input is unlucky every time. By the normal distribution, one
 * search in some 10^5 misses its rank or overfills its list, and then the last block selects from
 * the whole row. The result is the same either way. */
#include "cuda/top/narrowing.cuh"

#include "cuda/runtime/divisor.cuh"

namespace
{

constexpr unsigned LEAST_SAMPLES = 1024, MOST_SAMPLES = 4096;
/* The enclosing keys lie this many standard deviations from the rank, and some more samples for
 * the ends of the row, where the distribution is skewed. */
constexpr float DEVIATIONS = 4.5, SPARE_SAMPLES = 8;
/* A sample costs a sector of memory, so many rows get one for every so many keys. The medians of
 * 512 rows of 2^17 float32 take 178 us with this, and 202 with half as many samples (H200). */
constexpr unsigned MANY_ROWS = 64;
constexpr unsigned KEYS_PER_SAMPLE = 64;

__host__ __device__ float margin_of(float samples, float fraction)
{
	return DEVIATIONS * sqrtf(samples * fraction * (1 - fraction)) + SPARE_SAMPLES;
}

template <typename Key>
struct Search {
	Pair<uint32_t> ranks; /* in the round's input, or NO_RANK once found */
	Pair<Key> found;
	uint32_t numbers; /* the row's items that are not NaN */
	uint32_t count;   /* of the round's input, or 0 if no more rounds are needed */
	bool has_missed;

	/* The enclosing keys, and what the pass counts. */
	Pair<Key> ends;
	uint32_t below, at_lower, between, at_upper, nans;

	__device__ void rank_follow(uint32_t &rank, Key &key, uint32_t room)
	{
		if (rank == NO_RANK)
			return;
		has_missed |= rank - below >= at_lower + between + at_upper;
		uint32_t listed_rank = rank - below - at_lower;
		key = rank - below < at_lower ? ends.lower : ends.upper;
		rank = listed_rank < between ? listed_rank : NO_RANK;
		has_missed |= rank != NO_RANK && between > room;
	}
};

/* Each search's keys between its two ends, in the width of the items. */
struct Lists {
	char *keys;
	uint32_t room;
};

template <typename Key>
struct Round {
	Sought<Key> sought;
	Search<Key> *searches; /* those of a row lie together */
	unsigned number;
	Keys<Key> in;     /* the rows in round 0, and then the lists of the round before */
	uint32_t in_room; /* of each */
	Lists out;
	const Watch *watch;

	__device__ Keys<Key> input(uint64_t row_or_search) const
	{
		return in.from(row_or_search * in_room);
	}

	/* The block's search, with the last round's counts applied. */
	__device__ Search<Key> search_resume(unsigned which) const
	{
		Search<Key> search = searches[blockIdx.x];
		if (number == 1) {
			search.numbers = search.count - search.nans;
			search.ranks = sought.ranks(which, search.numbers);
		}
		if (!search.count)
			return search;
		search.rank_follow(search.ranks.lower, search.found.lower, in_room);
		search.rank_follow(search.ranks.upper, search.found.upper, in_room);
		bool is_open = min(search.ranks.lower, search.ranks.upper) != NO_RANK;
		search.count = is_open && !search.has_missed ? search.between : 0;
		return search;
	}
};

__device__ uint32_t scrambled(uint32_t bits)
{
	bits = (bits ^ bits >> 16) * 0x7feb352d;
	bits = (bits ^ bits >> 15) * 0x846ca68b;
	return bits ^ bits >> 16;
}

/* Stages one key from each of `sample.count` equal stretches of the row's `count`. */
template <typename Key>
__device__ void sample_draw(Candidates<Key> &sample, uint32_t count, uint32_t seed)
{
	constexpr unsigned AT_ONCE = 8;
	double stretch = (double)count / sample.count;
	for (unsigned first = threadIdx.x; first < sample.count; first += AT_ONCE * blockDim.x) {
		uint32_t positions[AT_ONCE];
#pragma unroll
		for (unsigned k = 0; k < AT_ONCE; k++) {
			unsigned i = first + k * blockDim.x;
			double place = min(i, sample.count) + scrambled(seed + i) * 0x1p-32;
			positions[k] = min((uint32_t)(place * stretch), count - 1);
		}
		Key keys[AT_ONCE];
		sample.row.load([&](unsigned k) { return positions[k]; }, keys);
#pragma unroll
		for (unsigned k = 0; k < AT_ONCE; k++)
			if (first + k * blockDim.x < sample.count)
				sample.staging()[first + k * blockDim.x] = keys[k];
	}
	sample.are_staged = true;
	__syncthreads();
}

template <typename Key>
__global__ __launch_bounds__(MOST_SELECT_THREADS,
			     2) void enclose_ranks(const __grid_constant__ Round<Key> round,
						   SelectShape shape, uint32_t seed)
{
	earlier_kernel_await();
	if (round.watch->halted)
		return;
	const Sought<Key> &sought = round.sought;
	unsigned row = blockIdx.x / (unsigned)sought.quantile.q_count;
	unsigned which = blockIdx.x % (unsigned)sought.quantile.q_count;
	Search<Key> search = {{sought.rank, sought.rank}, {}, 0, (uint32_t)sought.quantile.columns};
	if (round.number)
		search = round.search_resume(which);
	Pair<Key> ends = {0, sought.keys.last()};
	if (search.count) {
		Candidates<Key> sample = {shape, round.input(round.number ? blockIdx.x : row),
					  shape.staged_keys};
		sample_draw(sample, search.count, seed + row * MOST_SAMPLES);
		/* A quantile's rank depends on the NaNs, which the first pass has yet to count. */
		bool has_q = sought.quantile.q && !round.number;
		float numbers = has_q ? sample.numbers_count() : sample.count;
		float fraction =
			has_q ? sought.quantile.q[which]
			      : (float)min(search.ranks.lower, search.ranks.upper) / search.count;
		float margin = margin_of(numbers, fraction);
		float lower = fraction * numbers - margin;
		float upper = fraction * numbers + margin + 2.0F * sample.count / search.count;
		block_select_pair(sample,
				  {lower >= 0 ? (uint32_t)lower : NO_RANK,
				   upper < numbers ? (uint32_t)upper : NO_RANK},
				  ends);
	}
	__syncthreads();
	if (threadIdx.x == 0)
		round.searches[blockIdx.x] = {search.ranks, search.found,      search.numbers,
					      search.count, search.has_missed, ends};
}

/* A tile's counts fit in 16 bits each, so that one sum serves all four. */
struct TileCounts {
	uint64_t bits;

	__device__ static TileCounts of(unsigned below, unsigned at_lower, unsigned between,
					unsigned at_upper)
	{
		return {(uint64_t)(below << 16 | at_lower) << 32 | at_upper << 16 | between};
	}

	__device__ unsigned between() const
	{
		return (uint16_t)bits;
	}

	/* Returns where the tile's keys go in the list. */
	template <typename Key>
	__device__ uint32_t add_to(Search<Key> *search) const
	{
		auto add = [](uint32_t *total, uint16_t count) {
			return count ? atomicAdd(total, count) : 0;
		};
		add(&search->below, bits >> 48);
		add(&search->at_lower, bits >> 32);
		add(&search->at_upper, bits >> 16);
		return add(&search->between, bits);
	}
};

/* Returns where this thread's keys go in the list. */
template <typename Key>
__device__ uint32_t counts_add(TileCounts own, Search<Key> *search)
{
	__shared__ uint64_t warp_sums[BLOCK_WARPS];
	__shared__ uint32_t warp_starts[BLOCK_WARPS];
	TileCounts running = {warp_running_sum(own.bits)};
	if (own_lane() == WARP_THREADS - 1)
		warp_sums[own_warp()] = running.bits;
	__syncthreads();
	if (own_warp() == 0) {
		uint64_t of_warp = own_lane() < BLOCK_WARPS ? warp_sums[own_lane()] : 0;
		TileCounts warps = {warp_running_sum(of_warp)};
		uint32_t start = own_lane() == BLOCK_WARPS ? warps.add_to(search) : 0;
		start = __shfl_sync(WHOLE_WARP, start, BLOCK_WARPS);
		if (own_lane() < BLOCK_WARPS)
			warp_starts[own_lane()] =
				start + TileCounts{warps.bits - of_warp}.between();
	}
	__syncthreads();
	return warp_starts[own_warp()] + running.between() - own.between();
}

/* Returns key - low, and counts down if the key is less. The borrow tells that at almost no cost.
 */
template <typename Key>
__device__ Key distance_from(Key low, Key key, unsigned &not_below)
{
#ifdef __CUDA_ARCH__
	if constexpr (sizeof(Key) == sizeof(uint32_t)) {
		Key distance;
		asm("sub.cc.u32 %0, %2, %3; subc.u32 %1, %1, 0;"
		    : "=r"(distance), "+r"(not_below)
		    : "r"(key), "r"(low));
		return distance;
	} else
#endif
	{
		not_below -= key < low;
		return key - low;
	}
}

/* `padding` of the keys are zeros that are not in the input. */
template <typename Key, unsigned COUNT>
__device__ __forceinline__ void tile_sift(const Round<Key> &round, uint64_t number, Pair<Key> ends,
					  const Key (&keys)[COUNT], unsigned padding)
{
	/* Most keys are outside, so the others are set aside and looked at afterwards. */
	__shared__ Key enclosed[COUNT * BLOCK_THREADS];
	constexpr unsigned PITCH_BYTES = BLOCK_THREADS * sizeof(Key);
	auto slot = [](unsigned bytes) {
		return reinterpret_cast<Key *>(reinterpret_cast<char *>(enclosed) + bytes);
	};
	Key *first = enclosed + threadIdx.x, width = ends.upper - ends.lower;
	unsigned not_below = COUNT, end_bytes = threadIdx.x * sizeof(Key);
#pragma unroll
	for (Key key : keys) {
		if (distance_from(ends.lower, key, not_below) <= width) {
			*slot(end_bytes) = key;
			end_bytes += PITCH_BYTES;
		}
	}
	unsigned at_lower = 0, between = 0, at_upper = 0;
#pragma unroll 1
	for (unsigned i = 0; i < end_bytes / PITCH_BYTES; i++) {
		Key key = first[i * BLOCK_THREADS];
		at_lower += key == ends.lower;
		at_upper += key == ends.upper && width;
		if (key != ends.lower && key != ends.upper)
			first[between++ * BLOCK_THREADS] = key;
	}
	unsigned below = COUNT - not_below - (ends.lower ? padding : 0);
	at_lower -= ends.lower ? 0 : padding;

	uint32_t start = counts_add(TileCounts::of(below, at_lower, between, at_upper),
				    &round.searches[number]);
	if (start + between > round.out.room)
		return;
	char *out = round.out.keys + (number * round.out.room + start) * round.in.bytes;
	round.in.store_each(out, between, [&](unsigned i) { return first[i * BLOCK_THREADS]; });
}

/* In the first round a block takes a tile of a row for all its searches, and later one of a list.
 */
template <typename Key>
__global__ __launch_bounds__(BLOCK_THREADS,
			     4) void sift_keys(const __grid_constant__ Round<Key> round,
					       Divisor<uint32_t> tiles)
{
	constexpr unsigned COUNT = THREAD_KEYS<Key>;
	earlier_kernel_await();
	const quantile_step &quantile = round.sought.quantile;
	bool is_first = !round.number, is_halted = round.watch->halted;
	uint32_t tile, source = tiles.divide(blockIdx.x, &tile),
		       first = tile * COUNT * BLOCK_THREADS;
	if (!is_first && (is_halted || first >= round.searches[source].count))
		return;
	uint32_t count = (is_first ? quantile.columns : round.searches[source].count) - first;
	unsigned searches = is_first ? quantile.q_count : 1;
	uint64_t number = (uint64_t)source * searches;
	Pair<Key> ends = round.searches[number].ends;
	Key keys[COUNT];
	bool has_nan = round.input(source).from(first).template load_tile<BLOCK_THREADS>(
		threadIdx.x, count, 0, keys);
	if (is_halted)
		return;
	unsigned padding =
		COUNT - min((count + BLOCK_THREADS - 1 - threadIdx.x) / BLOCK_THREADS, COUNT);

	unsigned nans = 0;
	if (__any_sync(WHOLE_WARP, has_nan) && quantile.q) {
#pragma unroll
		for (Key key : keys)
			nans += key == round.in.last();
		nans = warp_running_sum(nans);
	}
	for (; searches--; number++) {
		Pair<Key> next_ends = searches ? round.searches[number + 1].ends : ends;
		if (nans && own_lane() == WARP_THREADS - 1)
			atomicAdd(&round.searches[number].nans, nans);
		tile_sift(round, number, ends, keys, padding);
		ends = next_ends;
	}
}

template <typename Key>
__global__ __launch_bounds__(MOST_SELECT_THREADS,
			     2) void finish_searches(const __grid_constant__ Round<Key> round,
						     SelectShape shape)
{
	earlier_kernel_await();
	if (round.watch->halted)
		return;
	const Sought<Key> &sought = round.sought;
	unsigned row = blockIdx.x / (unsigned)sought.quantile.q_count;
	unsigned which = blockIdx.x % (unsigned)sought.quantile.q_count;
	Search<Key> search = round.search_resume(which);
	Candidates<Key> candidates = {shape, round.input(blockIdx.x), search.count};
	if (search.has_missed) {
		candidates = {shape, sought.keys.from(row * sought.quantile.columns),
			      (uint32_t)sought.quantile.columns};
		search.ranks = sought.ranks(which, search.numbers);
	}
	block_select_pair(candidates, search.ranks, search.found);
	if (threadIdx.x == 0)
		sought.store(row, which, search.numbers, search.found);
}

unsigned samples_for(uint64_t rows, uint64_t keys)
{
	uint64_t samples = rows < MANY_ROWS ? MOST_SAMPLES : keys / KEYS_PER_SAMPLE;
	return min_u64(max_u64(samples, LEAST_SAMPLES), MOST_SAMPLES);
}

template <typename Key>
void round_launch(const Round<Key> &round, unsigned samples, cudaStream_t stream)
{
	uint64_t rows = round.sought.quantile.rows, searches = rows * round.sought.quantile.q_count;
	SelectShape shape = SelectShape::of<Key>(searches, samples);
	uint32_t seed = now_ns() * 2654435761U, tiles = divide_up(round.in_room, TILE_KEYS<Key>);
	launch_early(enclose_ranks<Key>, shape.launch(searches), stream, round, shape, seed);
	launch_early(sift_keys<Key>, (round.number ? searches : rows) * tiles, stream, round,
		     Divisor<uint32_t>::of(tiles));
}

} // namespace

template <typename Key>
void narrowing_launch(const Sought<Key> &sought, Carver &carver, const Watch *watch,
		      cudaStream_t stream)
{
	uint64_t rows = sought.quantile.rows, searches = rows * sought.quantile.q_count;
	uint64_t likely_count = sought.quantile.columns;
	Round<Key> round = {sought,
			    carver.take<Search<Key>>(searches),
			    0,
			    sought.keys,
			    (uint32_t)likely_count,
			    {},
			    watch};
	do {
		unsigned samples = samples_for(rows, likely_count);
		likely_count = likely_count * (uint64_t)(2 * margin_of(samples, 0.5) + 3) / samples;
		/* A list's length has a deviation of up to 8%, to which each later round adds. */
		round.out.room = round.number ? likely_count * 2 : likely_count * 3 / 2;
		round.out.keys = carver.take<char>(searches * round.out.room * sought.keys.bytes);
		if (carver.scratch)
			round_launch(round, samples, stream);
		round.number++;
		round.in = Keys<Key>::stored(round.out.keys, sought.keys.bytes);
		round.in_room = round.out.room;
	} while (likely_count > MOST_UNNARROWED_KEYS<Key>);
	SelectShape shape = SelectShape::of<Key>(searches, round.in_room);
	if (carver.scratch)
		launch_early(finish_searches<Key>, shape.launch(searches), stream, round, shape);
}

template void narrowing_launch(const Sought<uint32_t> &, Carver &, const Watch *, cudaStream_t);
template void narrowing_launch(const Sought<uint64_t> &, Carver &, const Watch *, cudaStream_t);
