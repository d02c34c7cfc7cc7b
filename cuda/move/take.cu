/* Takes along an axis. What one index picks is a row, which moves in the widest words
 * that its length and place allow. The rows that the indices choose among are a slab. Where rows
 * are narrow and slabs are small, a block first copies its slabs to shared memory. */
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
 * if there are fewer picks than sectors. */
constexpr uint64_t MOST_STAGED_ROW_BYTES = 32, MOST_ROWS_PER_PICK = 8;
/* A block takes whole slabs. These keep it short, and the blocks many enough to fill a GPU. */
constexpr uint64_t MOST_PICKED_BYTES = 256 * KIB, LEAST_STAGED_SLABS = 128;
constexpr unsigned MOST_THREADS = 1024;

/* What this GPU allows. Every GPU gives 48 KiB without being asked. */
uint64_t most_slab_bytes = 48 * KIB - CHUNK_BYTES;

struct Taking {
	take_step take;
	Divisor<uint32_t> row_words, picks; /* `picks` rows come from each slab */
	uint32_t words, block_words;        /* of the result */
	uint32_t block_slabs;               /* if they are staged */
	Divisor<uint32_t> row_blocks;       /* 1 unless rows are taken side by side */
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

/* The words of the result that a block writes. */
struct Stretch {
	uint32_t first, last;
};

__device__ Stretch stretch_in_order(const Taking &taking)
{
	uint32_t first = blockIdx.x * taking.block_words;
	return {first, min(first + taking.block_words, taking.words) - 1};
}

/* Neighbouring blocks take the same part of each row, so a row that is picked twice is read from
 * the cache. */
__device__ Stretch stretch_of_long_row(const Taking &taking)
{
	uint32_t pick, part, row_words = taking.row_words.value;
	uint32_t slab = taking.row_blocks.divide(taking.picks.divide(blockIdx.x, &pick), &part);
	uint32_t row_start = (slab * taking.picks.value + pick) * row_words,
		 first = part * taking.block_words;
	return {row_start + first, row_start + min(first + taking.block_words, row_words) - 1};
}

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
	for (first += threadIdx.x; first <= last; first += WORDS_AT_ONCE * blockDim.x) {
		uint32_t numbers[WORDS_AT_ONCE];
		Position starts[WORDS_AT_ONCE];
#pragma unroll
		for (unsigned k = 0; k < WORDS_AT_ONCE; k++) {
			uint32_t word = min(first + k * blockDim.x, last);
			uint32_t in_row = 0, pick;
			uint32_t row = HAS_ROWS ? taking.row_words.divide(word, &in_row) : word;
			uint32_t slab = taking.picks.divide(row, &pick);
			numbers[k] = take.indices_per_line ? row : pick;
			starts[k] =
				(slab - first_slab) * ((Position)take.lines.length * row_words) +
				in_row;
		}
		uint64_t indices[WORDS_AT_ONCE];
		auto number = [&](unsigned k) { return numbers[k]; };
		column_load_each(take.indices, number, indices);
		if (!indices_resolve(indices, take.indices.dtype, take.lines.length, take.mode))
			taking.checker.note_bad_item(
				take.indices,
				bad_indices_clear(indices, take.lines.length, number));
		Word words[WORDS_AT_ONCE];
#pragma unroll
		for (unsigned k = 0; k < WORDS_AT_ONCE; k++)
			words[k] = slabs[starts[k] + (Position)indices[k] * row_words];
#pragma unroll
		for (unsigned k = 0; k < WORDS_AT_ONCE; k++)
			if (first + k * blockDim.x <= last && !is_halted)
				out[first + k * blockDim.x] = words[k];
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
	uint32_t first_slab = blockIdx.x * taking.block_slabs;
	uint32_t slab_words = (uint32_t)lines.length * taking.row_words.value;
	uint32_t slabs = min(taking.block_slabs, (uint32_t)lines.outer - first_slab);
	const Word *staged =
		slabs_stage(in + (uint64_t)first_slab * slab_words, slabs * slab_words);
	if (taking.row_words.value > 1)
		words_take<uint32_t, true>(taking, stretch_in_order(taking), staged, first_slab,
					   out);
	else
		words_take<uint32_t, false>(taking, stretch_in_order(taking), staged, first_slab,
					    out);
}

/* How many slabs a block stages, or 0 if it had better read them where they are. */
uint32_t block_slabs_for(const take_step &take)
{
	const lines &lines = take.lines;
	uint64_t row_bytes = lines.inner * take.item_bytes, picks = take.indices.count;
	uint64_t slab_bytes = lines.length * row_bytes, larger = max_u64(picks, lines.length);
	if (row_bytes > MOST_STAGED_ROW_BYTES || slab_bytes > most_slab_bytes ||
	    picks < lines.length / MOST_ROWS_PER_PICK || picks < slab_bytes / SECTOR_BYTES ||
	    picks * row_bytes > MOST_PICKED_BYTES || lines.outer < LEAST_STAGED_SLABS)
		return 0;
	return max_u64(USUAL_STAGED_BYTES / (larger * row_bytes), 1);
}

template <typename Word>
cudaError_t take_as(const step &step, uint64_t words, Watch *watch, cudaStream_t stream)
{
	const take_step &take = step.take;
	uint64_t row_words = take.lines.inner * take.item_bytes / sizeof(Word);
	Taking taking = {take,
			 Divisor<uint32_t>::of(row_words),
			 Divisor<uint32_t>::of(take.indices.count),
			 (uint32_t)words,
			 BLOCK_WORDS,
			 block_slabs_for(take),
			 Divisor<uint32_t>::of(1),
			 {watch, step.number}};
	auto in = static_cast<const Word *>(step.in);
	auto out = static_cast<Word *>(step.out);
	if (!taking.block_slabs) {
		uint64_t blocks = divide_up(words, BLOCK_WORDS);
		uint64_t slab_bytes = take.lines.length * row_words * sizeof(Word);
		if (row_words >= LONG_ROW_WORDS &&
		    own_kernel_pays(slab_bytes >= LEAST_UNCACHED_BYTES)) {
			taking.row_blocks =
				Divisor<uint32_t>::of(divide_up(row_words, BLOCK_WORDS));
			blocks = words / row_words * taking.row_blocks.value;
		}
		take_words<<<blocks, BLOCK_THREADS, 0, stream>>>(taking, in, out);
		return cudaGetLastError();
	}
	taking.block_words = taking.block_slabs * take.indices.count * row_words;
	uint64_t bytes = taking.block_slabs * take.lines.length * row_words * sizeof(Word);
	/* The fewer blocks a multiprocessor has room for, the more threads each needs. */
	unsigned threads = bytes <= 24 * KIB   ? BLOCK_THREADS
			   : bytes <= 72 * KIB ? MOST_THREADS / 2
					       : MOST_THREADS;
	take_staged_words<<<divide_up(words, taking.block_words), threads, bytes + CHUNK_BYTES,
			    stream>>>(taking, in, out);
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
	unsigned word_bytes = low_bits & -low_bits;
	uint64_t words = take.lines.outer * take.indices.count * (row_bytes / word_bytes);
	if (words > INT32_MAX || !take.lines.length)
		return items_launch(step, watch, stream);
	return with_item(word_bytes, [&](auto word) {
		return take_as<decltype(word)>(step, words, watch, stream);
	});
}
