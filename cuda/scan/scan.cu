/* Choosing a kernel for a running sum. Signed integers are summed as unsigned, which gives the same
 * bits. Floats never go to CUB, whose results differ from run to run. */
#include <cub/device/device_scan.cuh>
#include <cuda/std/functional>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "cuda/scan/sum_tiles.cuh"

namespace
{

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

struct Summer {
	const struct step &step;
	const Watch *watch;
	LaneTileStatus *lane_tile_status;
	size_t *scratch_bytes;
	cudaStream_t stream;

	template <typename Sum, typename Input, typename Add>
	cudaError_t by_cub_from(Input in, Add add) const
	{
		auto out = static_cast<Sum *>(step.out);
#if CUB_VERSION >= 200700
		if (step.scan.exclusive)
			return cub::DeviceScan::ExclusiveScan(step.scratch, *scratch_bytes, in, out,
							      add, Sum{}, step.scan.count, stream);
		return cub::DeviceScan::InclusiveScan(step.scratch, *scratch_bytes, in, out, add,
						      step.scan.count, stream);
#else
		/* Before CUDA 12.8 those two cut the count to an int. What they call does not. */
		auto scan_from = [&](auto initial) {
			return cub::DispatchScan<Input, Sum *, Add, decltype(initial),
						 int64_t>::Dispatch(step.scratch, *scratch_bytes,
								    in, out, add, initial,
								    (int64_t)step.scan.count,
								    stream);
		};
		return step.scan.exclusive ? scan_from(cub::detail::InputValue<Sum>(Sum{}))
					   : scan_from(cub::NullType{});
#endif
	}

	/* CUB's tuning is chosen by the operator's type, so plain sums use the one that it knows.
	 */
	cudaError_t by_cub() const
	{
		const scan_step &scan = step.scan;
		if (scan.in_dtype != scan.out_dtype)
			return by_cub_from<uint64_t>(thrust::make_transform_iterator(
							     thrust::counting_iterator<uint64_t>(0),
							     Widen{step.in, scan.in_dtype}),
						     cuda::std::plus<>{});
		if (scan.out_dtype == DTYPE_BOOL)
			return by_cub_from<uint8_t>(static_cast<const uint8_t *>(step.in),
						    AddBool{});
		return with_unsigned(dtype_bytes(scan.out_dtype), [&](auto sum) {
			using Sum = decltype(sum);
			return by_cub_from<Sum>(static_cast<const Sum *>(step.in),
						cuda::std::plus<>{});
		});
	}

	template <typename In, typename Out, typename Term>
	cudaError_t by_tiles_of() const
	{
		const scan_step &scan = step.scan;
		uint64_t tiles = divide_up(scan.count, SUM_TILE_ITEMS<Out>);
		Carver carver{static_cast<char *>(step.scratch)};
		auto tile_status = TileStatus<Term>::carve(carver, tiles);
		TileSegments segments = {Offsets::of(scan.segments),
					 carver.take<uint32_t>(Term::HAS_HEADS ? tiles + 1 : 0),
					 watch};
		*scratch_bytes = carver.used_bytes;
		if (!step.scratch)
			return cudaSuccess;

		if constexpr (Term::HAS_HEADS) {
			unsigned blocks = tiles / BLOCK_THREADS + 1;
			prepare_segment_tiles<<<blocks, BLOCK_THREADS, 0, stream>>>(
				tile_status, segments, tiles, SUM_TILE_ITEMS<Out>);
		} else {
			cudaError_t status =
				tile_status_begin(&tile_status, tiles, lane_tile_status, stream);
			if (status != cudaSuccess)
				return status;
		}
		sum_tiles<<<tiles, BLOCK_THREADS, 0, stream>>>(
			static_cast<const In *>(step.in), static_cast<Out *>(step.out), scan.count,
			scan.exclusive, segments, tile_status);
		return cudaGetLastError();
	}

	template <typename In, typename Out, typename SumOfSegment = Out>
	cudaError_t by_tiles_as() const
	{
		return step.kind == STEP_SCAN ? by_tiles_of<In, Out, LineSum<Out>>()
					      : by_tiles_of<In, Out, SegmentSum<SumOfSegment>>();
	}

	cudaError_t by_tiles() const
	{
		const scan_step &scan = step.scan;
		switch (scan.out_dtype) {
		case DTYPE_FLOAT32:
			/* As in a fold, which other segments take. */
			return by_tiles_as<float, float, double>();
		case DTYPE_FLOAT64:
			return by_tiles_as<double, double>();
		case DTYPE_COMPLEX64:
			return by_tiles_of<Complex<float>, Complex<float>,
					   LineSum<Complex<float>>>();
		case DTYPE_COMPLEX128:
			return by_tiles_of<Complex<double>, Complex<double>,
					   LineSum<Complex<double>>>();
		case DTYPE_INT32:
		case DTYPE_UINT32:
			return by_tiles_as<uint32_t, uint32_t>();
		default:
			return scan.in_dtype == DTYPE_INT32    ? by_tiles_as<int32_t, uint64_t>()
			       : scan.in_dtype == DTYPE_UINT32 ? by_tiles_as<uint32_t, uint64_t>()
							       : by_tiles_as<uint64_t, uint64_t>();
		}
	}
};

bool tiles_take_integers(const scan_step &scan)
{
	return dtype_is_integer(scan.in_dtype) && dtype_is_integer(scan.out_dtype) &&
	       dtype_bytes(scan.in_dtype) >= 4 &&
	       dtype_bytes(scan.out_dtype) >= dtype_bytes(scan.in_dtype);
}

} // namespace

/* The tiles beat the fold by far. They take 608 us against 688 for CUB's plain sum of 2^28 int32,
 * and 531 against 897 to widen 2^27. For large int64 they are within 2% (H200).
 *
 * A scan that fits a batch must give a batch's bits, so it is left to the fold. */
bool segment_scan_pays(const scan_step &scan)
{
	bool keeps_float = scan.in_dtype == scan.out_dtype && dtype_is_float(scan.in_dtype);
	return (tiles_take_integers(scan) || keeps_float) && scan.count > BATCH_ITEMS &&
	       Offsets::can_hold(scan.segments) && own_kernel_pays(true);
}

cudaError_t scan_launch(const step &step, const Watch *watch, LaneTileStatus *lane_tile_status,
			size_t *scratch_bytes, cudaStream_t stream)
{
	const scan_step &scan = step.scan;
	if (step.scratch && scan.count <= BATCH_ITEMS)
		return block_step_launch(step, stream);
	Summer summer = {step, watch, lane_tile_status, scratch_bytes, stream};
	bool is_inexact = dtype_is_float(scan.out_dtype) || dtype_is_complex(scan.out_dtype);
	return is_inexact || (tiles_take_integers(scan) && own_kernel_pays(true))
		       ? summer.by_tiles()
		       : summer.by_cub();
}
