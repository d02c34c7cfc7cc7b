/* Sorting one row of integers. */
#include "cuda/sort/sort.cuh"

cudaError_t sort_integers(const step &step, size_t *scratch_bytes, cudaStream_t stream)
{
	return with_unsigned(dtype_bytes(step.sort.dtype), [&](auto bits) {
		using Unsigned = decltype(bits);
		using Signed = std::make_signed_t<Unsigned>;
		return dtype_is_signed(step.sort.dtype)
			       ? radix_sort_keys<Signed>(step, step.scratch, scratch_bytes, stream)
			       : radix_sort_keys<Unsigned>(step, step.scratch, scratch_bytes,
							   stream);
	});
}
