/* Marking where each run of equal keys begins, for a scan by key. */
#include "cuda/runtime/steps.cuh"

namespace
{

constexpr unsigned THREAD_KEYS = 8, BLOCK_KEYS = THREAD_KEYS * BLOCK_THREADS;

template <typename Bits>
__global__ void mark_new_keys(const Bits *keys, uint64_t count, key_rule rule, uint8_t *heads,
			      const Watch *watch)
{
	uint64_t first = (uint64_t)blockIdx.x * BLOCK_KEYS;
	unsigned last = min_u64(count - first, BLOCK_KEYS) - 1;
	keys += first;
	heads += first;
	Bits own[THREAD_KEYS], before[THREAD_KEYS];
	if (watch->halted)
		return;
#pragma unroll
	for (unsigned k = 0; k < THREAD_KEYS; k++) {
		int i = min(threadIdx.x + k * BLOCK_THREADS, last);
		own[k] = keys[i];
		before[k] = keys[i - (first || i)];
	}
#pragma unroll
	for (unsigned k = 0, i = threadIdx.x; k < THREAD_KEYS; k++, i += BLOCK_THREADS) {
		bool is_new = own[k] != before[k];
		if (rule.infinity && is_new)
			is_new = key_of(own[k], &rule) != key_of(before[k], &rule);
		if (i <= last)
			heads[i] = is_new || !(first || i);
	}
}

} // namespace

cudaError_t heads_launch(const step &step, Watch *watch, cudaStream_t stream)
{
	const column &keys = step.heads.source;
	uint64_t count = step.heads.count;
	/* Two bools may be equal and yet have different bits. */
	if (step.heads.kind != HEADS_AT_NEW_KEYS || !count ||
	    !(dtype_is_integer(keys.dtype) || dtype_is_float(keys.dtype)))
		return items_launch(step, watch, stream);
	return with_unsigned(dtype_bytes(keys.dtype), [&](auto bits) {
		mark_new_keys<<<divide_up(count, BLOCK_KEYS), BLOCK_THREADS, 0, stream>>>(
			static_cast<const decltype(bits) *>(keys.items), count,
			key_rule_for(keys.dtype, false), static_cast<uint8_t *>(step.out), watch);
		return cudaGetLastError();
	});
}
