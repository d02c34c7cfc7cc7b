/* STEP_CONVERT at the speed of memory. The item step divides for each item, and has only one load
 * under way in each thread. */
#include "cuda/fft/complex.cuh"
#include "cuda/runtime/steps.cuh"

namespace
{

constexpr unsigned THREAD_ITEMS = 8, TILE_ITEMS = THREAD_ITEMS * BLOCK_THREADS;

/* How far a thread moves from one of its items to the next. */
struct Advance {
	uint64_t columns, in_items;
};

template <typename Item>
__device__ Complex<double> widened(Item item)
{
	return {(double)item, 0};
}

template <typename Real>
__device__ Complex<double> widened(Complex<Real> item)
{
	return {item.x, item.y};
}

template <typename In>
__device__ __forceinline__ void numbers_load(Complex<double> (&numbers)[THREAD_ITEMS],
					     const convert_step &convert, Advance advance,
					     const void *in, uint64_t first, unsigned count)
{
	uint64_t row = first / convert.out_columns, column = first - row * convert.out_columns;
	const In *row_items = static_cast<const In *>(in) + row * convert.in_pitch;
	In items[THREAD_ITEMS] = {};
	bool is_real[THREAD_ITEMS];
#pragma unroll
	for (unsigned k = 0; k < THREAD_ITEMS; k++) {
		if (k < count && column < convert.in_columns)
			items[k] = row_items[column];
		is_real[k] = convert.hermitian_length &&
			     (column == 0 || 2 * column == convert.hermitian_length);
		column += advance.columns;
		row_items += advance.in_items;
		if (column >= convert.out_columns) {
			column -= convert.out_columns;
			row_items += convert.in_pitch;
		}
	}
#pragma unroll
	for (unsigned k = 0; k < THREAD_ITEMS; k++) {
		numbers[k] = widened(items[k]);
		if (is_real[k])
			numbers[k].y = 0;
	}
}

template <typename Real>
__device__ __forceinline__ void numbers_store(const Complex<double> (&numbers)[THREAD_ITEMS],
					      const convert_step &convert, bool is_complex,
					      void *out, uint64_t first, unsigned count)
{
#pragma unroll
	for (unsigned k = 0; k < THREAD_ITEMS; k++) {
		Complex<double> number = convert.scale * numbers[k];
		uint64_t i = first + k * BLOCK_THREADS;
		if (k < count && is_complex)
			static_cast<Complex<Real> *>(out)[i] = {(Real)number.x, (Real)number.y};
		else if (k < count)
			static_cast<Real *>(out)[i] = (Real)number.x;
	}
}

/* A bool is read as a byte, since any but 0 is true. */
struct Flag {
	uint8_t byte;

	__device__ explicit operator double() const
	{
		return byte != 0;
	}
};

template <typename Use>
__device__ __forceinline__ void with_input(dtype dtype, Use use)
{
	switch (dtype) {
	case DTYPE_BOOL:
		return use(Flag{});
	case DTYPE_INT8:
		return use(int8_t{});
	case DTYPE_INT16:
		return use(int16_t{});
	case DTYPE_INT32:
		return use(int32_t{});
	case DTYPE_INT64:
		return use(int64_t{});
	case DTYPE_UINT8:
		return use(uint8_t{});
	case DTYPE_UINT16:
		return use(uint16_t{});
	case DTYPE_UINT32:
		return use(uint32_t{});
	case DTYPE_UINT64:
		return use(uint64_t{});
	case DTYPE_FLOAT32:
		return use(float{});
	case DTYPE_FLOAT64:
		return use(double{});
	case DTYPE_COMPLEX64:
		return use(Complex<float>{});
	default:
		return use(Complex<double>{});
	}
}

__global__
__launch_bounds__(BLOCK_THREADS) void convert_items(const __grid_constant__ convert_step convert,
						    Advance advance, const void *in, void *out,
						    const Watch *watch)
{
	uint64_t all = convert.rows * convert.out_columns;
	uint64_t first = (uint64_t)blockIdx.x * TILE_ITEMS + threadIdx.x;
	if (first >= all)
		return;
	bool is_halted = watch->halted;
	unsigned count = min((all - first - 1) / BLOCK_THREADS + 1, (uint64_t)THREAD_ITEMS);
	Complex<double> numbers[THREAD_ITEMS];
	with_input(convert.in_dtype, [&](auto item) {
		numbers_load<decltype(item)>(numbers, convert, advance, in, first, count);
	});
	if (is_halted)
		return;
	bool is_complex = dtype_is_complex(convert.out_dtype);
	if (dtype_is_single(convert.out_dtype))
		numbers_store<float>(numbers, convert, is_complex, out, first, count);
	else
		numbers_store<double>(numbers, convert, is_complex, out, first, count);
}

} // namespace

/* A grid has room for 2^42 items, which is more than any GPU holds. */
cudaError_t convert_launch(const step &step, const Watch *watch, cudaStream_t stream)
{
	const convert_step &convert = step.convert;
	Advance advance = {BLOCK_THREADS % convert.out_columns,
			   BLOCK_THREADS / convert.out_columns * convert.in_pitch};
	unsigned blocks = divide_up(convert.rows * convert.out_columns, TILE_ITEMS);
	convert_items<<<blocks, BLOCK_THREADS, 0, stream>>>(convert, advance, step.in, step.out,
							    watch);
	return cudaGetLastError();
}
