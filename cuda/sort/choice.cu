/* An argsort of one long row of 4-byte keys, by whichever partition sort suits its keys.
 *
 * The unstable sort is the quicker unless each key has many ties. Only the device can tell, so both
 * sorts are launched, and a sample of the keys halts one of them. */
#include "cuda/runtime/steps.cuh"

namespace
{

constexpr unsigned SAMPLE_THREADS = 1024, THREAD_SAMPLES = 8;
constexpr unsigned SAMPLES = SAMPLE_THREADS * THREAD_SAMPLES;
/* For 2^26 float32, the unstable sort takes 1,584 us if they are normal and the stable one 1,734.
 * With 67 of each value they take 2,302 and 2,252, and with 690 they take 3,673 and 2,158 (H200).
 */
constexpr uint64_t LEAST_TIES_PER_KEY = 32;
/* Fewer samples could meet their like by chance. */
constexpr uint64_t LEAST_REPEATS = 6;

/* The sample and the halted launches cost keys without ties 9% at this many, and 20% at half as
 * many (H200, kernel-sweep). */
constexpr uint64_t LEAST_KEYS_THAT_PAY = 1 << 25;
/* Fewer go to the unstable sort even where our kernels are forced. */
constexpr uint64_t LEAST_KEYS = 1 << 17;

/* What each sort is given in place of the lane's watch, of which it reads only `halted`. */
struct Gates {
	Watch stable, unstable;
};

/* Positions at even distances would miss the ties of keys that are in order. */
__device__ uint32_t scrambled(uint32_t number)
{
	number *= 0x9e3779b1;
	return (number ^ number >> 15) * 0x85ebca6b;
}

/* Runs as one block. */
__global__ __launch_bounds__(SAMPLE_THREADS) void sample_ties(const uint32_t *keys, uint32_t count,
							      uint32_t least_repeats,
							      const Watch *watch, Gates *gates)
{
	__shared__ uint32_t table[SAMPLES], repeats;
	uint32_t samples[THREAD_SAMPLES];
#pragma unroll
	for (unsigned k = 0; k < THREAD_SAMPLES; k++) {
		unsigned number = k * SAMPLE_THREADS + threadIdx.x;
		samples[k] = keys[__umulhi(scrambled(number), count)];
		table[number] = UINT32_MAX;
	}
	if (threadIdx.x == 0)
		repeats = 0;
	__syncthreads();
	unsigned own_repeats = 0;
#pragma unroll
	for (uint32_t key : samples)
		own_repeats +=
			atomicExch(&table[scrambled(key) / (UINT32_MAX / SAMPLES + 1)], key) == key;
	if (own_repeats)
		atomicAdd(&repeats, own_repeats);
	__syncthreads();
	if (threadIdx.x == 0) {
		bool has_ties = repeats >= least_repeats;
		gates->stable.halted = watch->halted || !has_ties;
		gates->unstable.halted = watch->halted || has_ties;
	}
}

/* How many samples must repeat an earlier one. */
uint32_t least_repeats_for(uint64_t count)
{
	uint64_t expected = uint64_t{SAMPLES} * SAMPLES / 2 * LEAST_TIES_PER_KEY / count;
	return min_u64(max_u64(expected, LEAST_REPEATS), SAMPLES / 2);
}

} // namespace

bool sort_choice_pays(const sort_step &sort)
{
	return sort.indices && sort.rows == 1 && !sort.segments.count &&
	       sort.columns >= LEAST_KEYS && partition_sort_pays(sort) &&
	       own_kernel_pays(sort.columns >= LEAST_KEYS_THAT_PAY);
}

cudaError_t sort_as_keys_suit(const step &step, const Watch *watch, size_t *scratch_bytes,
			      cudaStream_t stream)
{
	Carver carver{static_cast<char *>(step.scratch)};
	Gates *gates = carver.take<Gates>(1);
	/* One sort ends before the other begins, so they share their scratch. */
	struct step each = step;
	each.scratch = carver.take<char>(0);
	if (gates)
		sample_ties<<<1, SAMPLE_THREADS, 0, stream>>>(
			static_cast<const uint32_t *>(step.in), step.sort.columns,
			least_repeats_for(step.sort.columns), watch, gates);
	size_t stable_bytes = 0, unstable_bytes = 0;
	cudaError_t status =
		sort_stably(each, gates ? &gates->stable : nullptr, &stable_bytes, stream);
	if (status == cudaSuccess)
		status = sort_by_partition(each, gates ? &gates->unstable : nullptr,
					   &unstable_bytes, stream);
	*scratch_bytes = carver.used_bytes + max_u64(stable_bytes, unstable_bytes);
	return status;
}
