/* Running sums, through CUB. Signed integers are summed as unsigned, which gives the same bits. */
#include <cub/device/device_scan.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "cuda/steps.cuh"

namespace
{

struct AddComplex {
	template <typename Complex>
	__device__ Complex operator()(Complex a, Complex b) const
	{
		return {a.x + b.x, a.y + b.y};
	}
};

struct AddBool {
	__device__ uint8_t operator()(uint8_t a, uint8_t b) const
	{
		return a || b;
	}
};

/* The dtype is chosen at run time, so that one scan serves every widening. */
struct Widen {
	const void *items;
	dtype item_dtype;

	__host__ __device__ uint64_t operator()(uint64_t i) const
	{
		return integer_load(items, item_dtype, i);
	}
};

template <typename Sum, typename Input, typename Add>
cudaError_t scan_from(Input in, Add add, const step &step, size_t *scratch_bytes,
		      cudaStream_t stream)
{
	auto out = static_cast<Sum *>(step.out);
	if (step.scan.exclusive)
		return cub::DeviceScan::ExclusiveScan(step.scratch, *scratch_bytes, in, out, add,
						      Sum{}, step.scan.count, stream);
	return cub::DeviceScan::InclusiveScan(step.scratch, *scratch_bytes, in, out, add,
					      step.scan.count, stream);
}

/* CUB's tuning is chosen by the operator's type, so plain sums use the one that it knows. */
template <typename Sum, typename Add = cuda::std::plus<>>
cudaError_t scan_as(const step &step, size_t *scratch_bytes, cudaStream_t stream)
{
	return scan_from<Sum>(static_cast<const Sum *>(step.in), Add{}, step, scratch_bytes,
			      stream);
}

} // namespace

cudaError_t scan_launch(const step &step, size_t *scratch_bytes, cudaStream_t stream)
{
	if (step.scan.in_dtype != step.scan.out_dtype) {
		auto in = thrust::make_transform_iterator(thrust::counting_iterator<uint64_t>(0),
							  Widen{step.in, step.scan.in_dtype});
		return scan_from<uint64_t>(in, cuda::std::plus<>{}, step, scratch_bytes, stream);
	}
	switch (step.scan.out_dtype) {
	case DTYPE_BOOL:
		return scan_as<uint8_t, AddBool>(step, scratch_bytes, stream);
	case DTYPE_FLOAT32:
		return scan_as<float>(step, scratch_bytes, stream);
	case DTYPE_FLOAT64:
		return scan_as<double>(step, scratch_bytes, stream);
	case DTYPE_COMPLEX64:
		return scan_as<float2, AddComplex>(step, scratch_bytes, stream);
	case DTYPE_COMPLEX128:
		return scan_as<double2, AddComplex>(step, scratch_bytes, stream);
	default:
		return with_unsigned(dtype_bytes(step.scan.out_dtype), [&](auto sum) {
			return scan_as<decltype(sum)>(step, scratch_bytes, stream);
		});
	}
}
