/* Any scan, as one CUB scan of terms that know whether they begin a segment. The operator and the
 * dtypes are chosen at run time, so three scans are compiled and not hundreds. */
#include <cub/device/device_scan.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/tabulate_output_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "cuda/steps.cuh"

extern "C" {
#include "daemon/items/fold.h"
}

namespace
{

/* Only the part of a value that its kind uses. */
template <value_kind KIND>
struct Term {
	uint64_t words[KIND == VALUE_COMPLEX ? 2 : 1];
	bool head;

	__device__ static Term of(const value &whole, bool head)
	{
		Term term;
		term.words[0] = KIND == VALUE_INTEGER ? whole.integer
						      : __double_as_longlong(whole.number.real);
		if constexpr (KIND == VALUE_COMPLEX)
			term.words[1] = __double_as_longlong(whole.number.imaginary);
		term.head = head;
		return term;
	}

	__device__ value whole() const
	{
		value result = {words[0], {__longlong_as_double(words[0]), 0}};
		if constexpr (KIND == VALUE_COMPLEX)
			result.number.imaginary = __longlong_as_double(words[1]);
		return result;
	}
};

template <value_kind KIND>
struct Load {
	fold_step fold;
	const void *in;

	__device__ Term<KIND> operator()(uint64_t j) const
	{
		bool head;
		value term = fold_term(&fold, in, KIND, j, &head);
		return Term<KIND>::of(term, head);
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
struct Combine {
	scan_op op;
	dtype out_dtype;

	__device__ Term<KIND> operator()(const Term<KIND> &a, const Term<KIND> &b) const
	{
		return b.head ? b
			      : Term<KIND>::of(
					value_combine(op, out_dtype, KIND, a.whole(), b.whole()),
					a.head);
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
