/* Takes along an axis. What one index picks is a row, which moves in the widest words
 * that its length and place allow. The rows that the indices choose among are a slab. Where rows
 * are narrow and slabs are small, a block first copies its slabs to shared memory.
 *
 * Finding a word costs more than moving it. Where all slabs have the same indices, the places of
 * the words repeat with a period of any whole slabs, so a thread finds them once for several. */
#include <algorithm>
#include <cuda_pipeline_primitives.h>

#include "cuda/runtime/checker.cuh"
#include "cuda/runtime/columns.cuh"
#include "cuda/runtime/divisor.cuh"

namespace
{

constexpr unsigned WORDS_AT_ONCE = 4;
constexpr unsigned BLOCK_WORDS = WORDS_AT_ONCE * BLOCK_THREADS;
/* This limits a thread's registers. Turing has room for only four blocks. */
#if __CUDA_ARCH__ == 750
constexpr unsigned LEAST_RESIDENT_BLOCKS = 4;
#else
constexpr unsigned LEAST_RESIDENT_BLOCKS = 6;
#endif

/* Long rows are taken side by side if the cache may not hold their slab. For 6 of 17 rows of 20 MB
 * that takes 61 us, and 69 if one row follows another (H200). */
constexpr uint64_t LONG_ROW_WORDS = 4 * BLOCK_WORDS, LEAST_UNCACHED_BYTES = 16 * MIB;

/* A take of 2^26 float32 from lines of 8,192 takes 140 us if they are staged and 294 if not, and
 * from lines of 49,152 it takes 222 and 484 (H200). */
constexpr uint64_t USUAL_STAGED_BYTES = 16 * KIB, MOST_STAGED_BYTES = 200 * KIB;
/* Staging gains nothing for rows that fill a sector, or if under an eighth of them are picked, or
 * if there are fewer picks than sectors. Short slabs need twice as many: 4 of every 16 int64 take
 * 161 us if they are staged and 111 if not (H200, 2^22 lines). */
constexpr uint64_t MOST_STAGED_ROW_BYTES = 32, MOST_ROWS_PER_PICK = 8, LONG_SLAB_BYTES = 4 * KIB;
/* A block takes whole slabs. These keep it short, and the blocks many enough to fill a GPU. */
constexpr uint64_t MOST_PICKED_BYTES = 256 * KIB, LEAST_STAGED_SLABS = 128;
constexpr unsigned MOST_THREADS = 1024;

/* A wrapping take from 4,096 lines of 8,192 bytes takes 41 us with repeats and 113 without (H200).
 */
constexpr uint64_t MOST_REPEATS = 8;
/* The slabs that a block with repeats may read through the cache. */
constexpr uint64_t MOST_REPEATED_BYTES = 256 * KIB;
/* Repeats must leave enough blocks to fill a GPU. Those that stage long slabs are larger. */
constexpr uint64_t LEAST_BLOCKS = 1024, LEAST_LARGE_BLOCKS = 256;

/* A take is sparse if a slab is this many times what is picked from it. Unless it is staged, it
 * wants few slabs under way at once: 256 of every 4,000 int64 take 80 us with repeats, 76 without,
 * and 71 if a block keeps to this span (H200, 16,384 lines). */
constexpr uint64_t SPARSE_FACTOR = 4, SPARSE_SPAN_BYTES = 32 * KIB;

/* What this GPU allows. Every GPU gives 48 KiB without being asked. */
uint64_t most_slab_bytes = 48 * KIB - CHUNK_BYTES;

/* How blocks share the result. Each takes the same `block_words` of `repeats` periods. */
struct Period {
	uint32_t slabs, words, block_words, repeats;
	Divisor<uint32_t> blocks;

	static Period of(uint64_t slabs, uint64_t picked_words, uint64_t block_words)
	{
		uint64_t words = slabs * picked_words;
		block_words = min_u64(block_words, words);
		return {(uint32_t)slabs, (uint32_t)words, (uint32_t)block_words, 1,
			Divisor<uint32_t>::of(divide_up(words, block_words))};
	}
};

struct Taking {
	take_step take;
	Divisor<uint32_t> row_words, picks; /* `picks` rows come from each slab */
	uint32_t words;                     /* of the result */
	Period period;
	Divisor<uint32_t> row_blocks; /* 1 unless rows are taken side by side */
	bool packs; /* a thread takes neighbouring words, and writes them as one */
	Checker checker;
};

/* Starts to copy whole chunks, to the place that is aligned as their source is, and returns that.
 */
template <typename Word>
__device__ const Word *slabs_stage(const Word *slabs, unsigned words)
{
	extern __shared__ uint4 chunks[];
	constexpr unsigned CHUNK_WORDS = CHUNK_BYTES / sizeof(Word);
	unsigned skipped = (uintptr_t)slabs % CHUNK_BYTES / sizeof(Word);
	Word *staged = reinterpret_cast<Word *>(chunks) + skipped;
	unsigned head = min((CHUNK_WORDS - skipped) % CHUNK_WORDS, words);
	unsigned tail = words - (words - head) % CHUNK_WORDS;
	for (unsigned i = head + threadIdx.x * CHUNK_WORDS; i < tail; i += blockDim.x * CHUNK_WORDS)
		__pipeline_memcpy_async(&staged[i], &slabs[i], CHUNK_BYTES);
	__pipeline_commit();
	if (threadIdx.x < head)
		staged[threadIdx.x] = slabs[threadIdx.x];
	if (tail + threadIdx.x < words)
		staged[tail + threadIdx.x] = slabs[tail + threadIdx.x];
	__pipeline_wait_prior(0);
	__syncthreads();
	return staged;
}

/* The words of the result that a block writes in its first period. */
struct Stretch {
	uint32_t first, last;
};

__device__ Stretch stretch_in_order(const Taking &taking)
{
	uint32_t part, turn = taking.period.blocks.divide(blockIdx.x, &part);
	uint32_t start = turn * taking.period.repeats * taking.period.words;
	uint32_t end = min(start + taking.period.words, taking.words);
	uint32_t first = start + part * taking.period.block_words;
	return {first, min(first + taking.period.block_words, end) - 1};
}

/* Neighbouring blocks take the same part of each row, so a row that is picked twice is read from
 * the cache. */
__device__ Stretch stretch_of_long_row(const Taking &taking)
{
	uint32_t pick, part, row_words = taking.row_words.value;
	uint32_t slab = taking.row_blocks.divide(taking.picks.divide(blockIdx.x, &pick), &part);
	uint32_t row_start = (slab * taking.picks.value + pick) * row_words,
		 first = part * BLOCK_WORDS;
	return {row_start + first, row_start + min(first + BLOCK_WORDS, row_words) - 1};
}

template <typename Word>
constexpr bool CAN_PACK = sizeof(Word) < sizeof(uint32_t);

template <typename Word>
struct alignas(CAN_PACK<Word> ? WORDS_AT_ONCE * sizeof(Word) : sizeof(Word)) Pack {
	Word words[WORDS_AT_ONCE];
};

/* Writes a block's words of the result. `slabs` begins with number `first_slab`. */
template <typename Position, bool HAS_ROWS, typename Word>
__device__ __forceinline__ void words_take(const Taking &taking, Stretch stretch,
					   const Word *__restrict__ slabs, uint32_t first_slab,
					   Word *__restrict__ out)
{
	const take_step &take = taking.take;
	auto [first, last] = stretch;
	/* Only the writing depends on this, so the reading need not wait for it. */
	bool is_halted = taking.checker.is_halted();
	uint32_t row_words = HAS_ROWS ? taking.row_words.value : 1;
	Position slab_words = (Position)take.lines.length * row_words;
	bool packs = CAN_PACK<Word> && taking.packs;
	unsigned gap = packs ? 1 : blockDim.x;
	for (first += threadIdx.x * (packs ? WORDS_AT_ONCE : 1); first <= last;
	     first += WORDS_AT_ONCE * blockDim.x) {
		uint32_t numbers[WORDS_AT_ONCE];
		Position sources[WORDS_AT_ONCE];
#pragma unroll
		for (unsigned k = 0; k < WORDS_AT_ONCE; k++) {
			uint32_t word = min(first + k * gap, last);
			uint32_t in_row = 0, pick;
			uint32_t row = HAS_ROWS ? taking.row_words.divide(word, &in_row) : word;
			uint32_t slab = taking.picks.divide(row, &pick);
			numbers[k] = take.indices_per_line ? word : pick;
			sources[k] = (slab - first_slab) * slab_words + in_row;
		}
		uint64_t indices[WORDS_AT_ONCE];
		auto number = [&](unsigned k) { return numbers[k]; };
		column_load_each(take.indices, number, indices);
		if (!indices_resolve(indices, take.indices.dtype, take.lines.length, take.mode))
			taking.checker.note_bad_item(
				take.indices,
				bad_indices_clear(indices, take.lines.length, number));
#pragma unroll
		for (unsigned k = 0; k < WORDS_AT_ONCE; k++)
			sources[k] += (Position)indices[k] * row_words;

		const Word *from = slabs;
#pragma unroll 1
		for (uint32_t at = first, left = taking.period.repeats; left && at < taking.words;
		     left--) {
			uint32_t reach = min(last - first, taking.words - 1 - at);
			Pack<Word> pack = {};
#pragma unroll
			for (unsigned k = 0; k < WORDS_AT_ONCE; k++)
				if (k * gap <= reach)
					pack.words[k] = from[sources[k]];
			if (is_halted)
				return;
			if (packs && reach >= WORDS_AT_ONCE - 1) {
				*reinterpret_cast<Pack<Word> *>(&out[at]) = pack;
			} else {
#pragma unroll
				for (unsigned k = 0; k < WORDS_AT_ONCE; k++)
					if (k * gap <= reach)
						out[at + k * gap] = pack.words[k];
			}
			at += taking.period.words;
			from += taking.period.slabs * slab_words;
		}
	}
}

template <typename Word>
__global__ __launch_bounds__(BLOCK_THREADS, LEAST_RESIDENT_BLOCKS) void take_words(Taking taking,
										   const Word *in,
										   Word *out)
{
	Stretch stretch = taking.row_blocks.value > 1 ? stretch_of_long_row(taking)
						      : stretch_in_order(taking);
	if (taking.row_words.value > 1)
		words_take<uint64_t, true>(taking, stretch, in, 0, out);
	else
		words_take<uint64_t, false>(taking, stretch, in, 0, out);
}

template <typename Word>
__global__ __launch_bounds__(MOST_THREADS) void take_staged_words(Taking taking, const Word *in,
								  Word *out)
{
	const lines &lines = taking.take.lines;
	uint32_t block_slabs = taking.period.slabs * taking.period.repeats;
	uint32_t first_slab = blockIdx.x * block_slabs;
	uint32_t slab_words = (uint32_t)lines.length * taking.row_words.value;
	uint32_t slabs = min(block_slabs, (uint32_t)lines.outer - first_slab);
	const Word *staged =
		slabs_stage(in + (uint64_t)first_slab * slab_words, slabs * slab_words);
	if (taking.row_words.value > 1)
		words_take<uint32_t, true>(taking, stretch_in_order(taking), staged, first_slab,
					   out);
	else
		words_take<uint32_t, false>(taking, stretch_in_order(taking), staged, first_slab,
					    out);
}

/* What the host chooses a take's blocks by. */
struct Slabs {
	uint64_t count, bytes;
	uint64_t word_bytes, picked_words, picked_bytes; /* what is picked from each */
	bool are_staged;

	Slabs(const take_step &take, unsigned word_bytes)
	    : count(take.lines.outer), word_bytes(word_bytes)
	{
		uint64_t row_bytes = take.lines.inner * take.item_bytes, picks = take.indices.count;
		bytes = take.lines.length * row_bytes;
		picked_bytes = picks * row_bytes;
		picked_words = picked_bytes / word_bytes;
		are_staged = row_bytes <= MOST_STAGED_ROW_BYTES && bytes <= most_slab_bytes &&
			     picks >= take.lines.length / MOST_ROWS_PER_PICK &&
			     picks >= (bytes < LONG_SLAB_BYTES ? 2 : 1) * bytes / SECTOR_BYTES &&
			     picked_bytes <= MOST_PICKED_BYTES && count >= LEAST_STAGED_SLABS;
	}

	bool are_sparse() const
	{
		return !are_staged && bytes >= SPARSE_FACTOR * picked_bytes;
	}
};

Period period_without_repeats(const Slabs &slabs)
{
	if (slabs.are_staged) {
		uint64_t fitting = USUAL_STAGED_BYTES / max_u64(slabs.bytes, slabs.picked_bytes);
		return Period::of(max_u64(fitting, 1), slabs.picked_words, UINT32_MAX);
	}
	uint64_t block_words = BLOCK_WORDS;
	if (slabs.are_sparse() && slabs.bytes <= 2 * SPARSE_SPAN_BYTES) {
		uint64_t span_words =
			divide_up(SPARSE_SPAN_BYTES * slabs.picked_words, slabs.bytes);
		block_words = min_u64(round_up(span_words, BLOCK_THREADS), BLOCK_WORDS);
	}
	return Period::of(slabs.count, slabs.picked_words, block_words);
}

/* About as many slabs as give each thread its words. Periods begin on a sector if that is cheap. */
uint64_t period_slabs_for(const Slabs &slabs)
{
	uint64_t fitting = max_u64(
		min_u64(BLOCK_WORDS / slabs.picked_words, USUAL_STAGED_BYTES / slabs.bytes), 1);
	uint64_t grain = 1;
	while (2 * grain <= fitting && grain * slabs.picked_bytes % SECTOR_BYTES)
		grain *= 2;
	return fitting - fitting % grain;
}

/* Repeats save the most for narrow words, which may thus leave room for only one block: a take from
 * 1,024 lines of 30,001 int16 then takes 79 us, and else 114 (H200). */
uint64_t repeated_bytes_for(const Slabs &slabs)
{
	if (!slabs.are_staged)
		return MOST_REPEATED_BYTES;
	if (slabs.bytes < LONG_SLAB_BYTES)
		return 2 * USUAL_STAGED_BYTES;
	return slabs.word_bytes < sizeof(uint32_t) ? most_slab_bytes : most_slab_bytes / 2;
}

/* For slabs that all have the same indices. */
Period period_for(const Slabs &slabs)
{
	Period period = Period::of(period_slabs_for(slabs), slabs.picked_words,
				   slabs.are_staged ? UINT32_MAX : BLOCK_WORDS);
	uint64_t periods = slabs.count / period.slabs;
	uint64_t repeats = std::min({MOST_REPEATS, periods,
				     repeated_bytes_for(slabs) / (period.slabs * slabs.bytes),
				     MOST_PICKED_BYTES / (period.block_words * slabs.word_bytes)});
	bool has_large_blocks = slabs.are_staged && slabs.bytes >= LONG_SLAB_BYTES;
	/* Where our kernels are forced, even a few blocks have repeats. */
	if (!own_kernel_pays(false))
		repeats = min_u64(repeats,
				  periods * period.blocks.value /
					  (has_large_blocks ? LEAST_LARGE_BLOCKS : LEAST_BLOCKS));
	period.repeats = repeats;
	return repeats < 2 || slabs.are_sparse() ? period_without_repeats(slabs) : period;
}

template <typename Word>
cudaError_t take_as(const step &step, uint32_t words, Watch *watch, cudaStream_t stream)
{
	const take_step &take = step.take;
	const Slabs slabs(take, sizeof(Word));
	uint64_t row_words = take.lines.inner * take.item_bytes / sizeof(Word);
	bool is_side_by_side =
		row_words >= LONG_ROW_WORDS && own_kernel_pays(slabs.bytes >= LEAST_UNCACHED_BYTES);
	bool may_repeat = !is_side_by_side && !take.indices_per_line;
	Period period = may_repeat ? period_for(slabs) : period_without_repeats(slabs);
	auto in = static_cast<const Word *>(step.in);
	auto out = static_cast<Word *>(step.out);
	Taking taking = {
		take,
		Divisor<uint32_t>::of(row_words),
		Divisor<uint32_t>::of(take.indices.count),
		words,
		period,
		Divisor<uint32_t>::of(is_side_by_side ? divide_up(row_words, BLOCK_WORDS) : 1),
		may_repeat && period.words % WORDS_AT_ONCE == 0 &&
			(uintptr_t)out % alignof(Pack<Word>) == 0,
		{watch, step.number}};
	uint64_t block_slabs = period.slabs * period.repeats;
	unsigned blocks = is_side_by_side
				  ? words / row_words * taking.row_blocks.value
				  : divide_up(slabs.count, block_slabs) * period.blocks.value;
	if (!slabs.are_staged) {
		take_words<<<blocks, BLOCK_THREADS, 0, stream>>>(taking, in, out);
		return cudaGetLastError();
	}
	uint64_t bytes = block_slabs * slabs.bytes;
	/* The fewer blocks a multiprocessor has room for, the more threads each needs. */
	unsigned threads = bytes <= 24 * KIB || period.block_words <= BLOCK_WORDS ? BLOCK_THREADS
			   : bytes <= 72 * KIB                                    ? MOST_THREADS / 2
										  : MOST_THREADS;
	take_staged_words<<<blocks, threads, bytes + CHUNK_BYTES, stream>>>(taking, in, out);
	return cudaGetLastError();
}

} // namespace

void take_open()
{
	bool is_given = true;
	for (unsigned bytes = 1; bytes <= CHUNK_BYTES; bytes *= 2)
		with_item(bytes, [&](auto word) {
			is_given &= shared_memory_ask(take_staged_words<decltype(word)>,
						      MOST_STAGED_BYTES + CHUNK_BYTES);
			return cudaSuccess;
		});
	if (is_given)
		most_slab_bytes = MOST_STAGED_BYTES;
}

cudaError_t take_launch(const step &step, Watch *watch, cudaStream_t stream)
{
	const take_step &take = step.take;
	uint64_t row_bytes = take.lines.inner * take.item_bytes;
	uint64_t low_bits = row_bytes | (uintptr_t)step.in | (uintptr_t)step.out | CHUNK_BYTES;
	/* With indices for each line, each item of a row has its own. */
	unsigned word_bytes = take.indices_per_line ? take.item_bytes : low_bits & -low_bits;
	uint64_t words = take.lines.outer * take.indices.count * (row_bytes / word_bytes);
	if (words > INT32_MAX || !take.lines.length)
		return items_launch(step, watch, stream);
	return with_item(word_bytes, [&](auto word) {
		return take_as<decltype(word)>(step, words, watch, stream);
	});
}
