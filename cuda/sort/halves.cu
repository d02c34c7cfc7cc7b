/* Sorting 16-bit floats: they become uint16 keys that ascend in the order asked for, which the
 * integers' kernels sort. */
#include "cuda/runtime/key_code.cuh"
#include "cuda/sort/ties.cuh"

namespace
{

constexpr unsigned THREAD_ITEMS = 8, BLOCK_ITEMS = THREAD_ITEMS * BLOCK_THREADS;

/* `in` may be `out`. */
template <typename Change>
__device__ __forceinline__ void items_change(const uint16_t *in, uint16_t *out, uint64_t count,
					     Change change)
{
	uint64_t first = (uint64_t)blockIdx.x * BLOCK_ITEMS + threadIdx.x;
	uint16_t items[THREAD_ITEMS];
#pragma unroll
	for (unsigned k = 0; k < THREAD_ITEMS; k++)
		items[k] = first + k * BLOCK_THREADS < count ? in[first + k * BLOCK_THREADS] : 0;
#pragma unroll
	for (unsigned k = 0; k < THREAD_ITEMS; k++)
		if (first + k * BLOCK_THREADS < count)
			out[first + k * BLOCK_THREADS] = change(items[k]);
}

/* With this, the compiler knows that a key has 16 bits. */
__device__ key_rule half_rule(uint16_t infinity, bool descending)
{
	return {UINT16_MAX, HALF_SIGN_BIT, infinity, false, descending};
}

__global__ void encode_halves(const uint16_t *items, uint16_t *keys, uint64_t count,
			      uint16_t infinity, bool descending, bool *hides_bits,
			      const Watch *watch)
{
	const key_rule rule = half_rule(infinity, descending);
	bool hides = false;
	items_change(items, keys, count, [&](uint16_t bits) {
		hides |= key_hides_bits(bits, rule);
		return key_of(bits, &rule);
	});
	if (hides && !*hides_bits && !watch->halted)
		*hides_bits = true;
}

/* Any NaN will do, since each gets its own bits back. */
__global__ void decode_halves(uint16_t *keys, uint64_t count, uint16_t infinity, bool descending,
			      const Watch *watch)
{
	if (watch->halted)
		return;
	const key_rule rule = half_rule(infinity, descending);
	items_change(keys, keys, count, [&](uint16_t key) {
		return key == rule.all_bits ? key : bits_of_key(key, rule);
	});
}

} // namespace

cudaError_t sort_halves(const step &step, const Watch *watch, size_t *scratch_bytes,
			cudaStream_t stream)
{
	const sort_step &sort = step.sort;
	uint64_t count = sort.rows * sort.columns;
	Carver carver{static_cast<char *>(step.scratch)};
	uint16_t *keys = carver.take<uint16_t>(count), infinity = half_infinity(sort.dtype);
	TieCounts *ties = carver.take<TieCounts>(tie_chunks(count));
	bool *hides_bits = carver.take<bool>(1);
	struct step of_keys = step;
	of_keys.in = keys;
	of_keys.scratch = carver.take<char>(0);
	of_keys.sort.dtype = DTYPE_UINT16;
	of_keys.sort.descending = false;

	unsigned blocks = divide_up(count, BLOCK_ITEMS);
	cudaError_t status = cudaSuccess;
	if (step.scratch) {
		status = cudaMemsetAsync(hides_bits, 0, sizeof *hides_bits, stream);
		encode_halves<<<blocks, BLOCK_THREADS, 0, stream>>>(
			static_cast<const uint16_t *>(step.in), keys, count, infinity,
			sort.descending, hides_bits, watch);
	}
	size_t integer_bytes = step.scratch ? *scratch_bytes - carver.used_bytes : 0;
	if (status == cudaSuccess)
		status = sort_launch(of_keys, watch, &integer_bytes, stream);
	*scratch_bytes = carver.used_bytes + integer_bytes;

	struct step of_items = step;
	of_items.out = step.kind == STEP_PAIR_SORT ? sort.keys_out
		       : sort.indices              ? nullptr
						   : step.out;
	if (status != cudaSuccess || !step.scratch || !of_items.out)
		return status;
	decode_halves<<<blocks, BLOCK_THREADS, 0, stream>>>(
		static_cast<uint16_t *>(of_items.out), count, infinity, sort.descending, watch);
	return sort_ties_launch(of_items, keys, ties, hides_bits, stream);
}
