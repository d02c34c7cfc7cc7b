/* Any scan, as one CUB scan of its terms. The operator and the
 * dtypes are chosen at run time, so three scans are compiled and not hundreds. */
#include <cub/device/device_scan.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/tabulate_output_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "cuda/fold.cuh"

namespace
{

template <value_kind KIND>
struct Load {
	fold_step fold;
	const void *in;

	__device__ Term<KIND> operator()(uint64_t j) const
	{
		return term_load<KIND>(fold, in, j);
	}
};

template <value_kind KIND>
struct Store {
	fold_step fold;
	void *out;

	__device__ void operator()(uint64_t j, Term<KIND> term) const
	{
		fold_store(&fold, out, KIND, j, term.whole());
	}
};

template <value_kind KIND>
cudaError_t fold_as(const step &step, size_t *scratch_bytes, cudaStream_t stream)
{
	const fold_step &fold = step.fold;
	thrust::transform_iterator<Load<KIND>, thrust::counting_iterator<uint64_t>, Term<KIND>,
				   Term<KIND>>
		in(thrust::counting_iterator<uint64_t>(0), Load<KIND>{fold, step.in});
	auto out = thrust::make_tabulate_output_iterator(Store<KIND>{fold, step.out});
	return cub::DeviceScan::InclusiveScan(step.scratch, *scratch_bytes, in, out,
					      Combine<KIND>{fold.op, fold.out_dtype},
					      fold_count(&fold), stream);
}

} // namespace

cudaError_t fold_launch(const step &step, size_t *scratch_bytes, cudaStream_t stream)
{
	switch (value_kind_of(step.fold.out_dtype)) {
	case VALUE_INTEGER:
		return fold_as<VALUE_INTEGER>(step, scratch_bytes, stream);
	case VALUE_REAL:
		return fold_as<VALUE_REAL>(step, scratch_bytes, stream);
	default:
		return fold_as<VALUE_COMPLEX>(step, scratch_bytes, stream);
	}
}
