/* The commonest cases of STEP_FRAMES and STEP_POWER, at the speed of memory. For 2^24 float32
 * samples these take 39 and 31 us, and the item steps 111 and 57 (H200). */
#include "cuda/fft/complex.cuh"
#include "cuda/runtime/divisor.cuh"

namespace
{

constexpr unsigned THREAD_ITEMS = 4, TILE_ITEMS = THREAD_ITEMS * BLOCK_THREADS;

template <typename Real>
__device__ Real weighted(Real sample, double weight)
{
	return (Real)(sample * weight);
}

template <typename Real>
__device__ Complex<Real> weighted(Complex<Real> sample, double weight)
{
	return {weighted(sample.x, weight), weighted(sample.y, weight)};
}

template <typename Sample>
__global__ __launch_bounds__(BLOCK_THREADS) void cut_frames(
	const __grid_constant__ frames_step frames, Divisor<uint32_t> pitch,
	Divisor<uint32_t> per_line, const void *in, void *out, const Watch *watch)
{
	bool is_halted = watch->halted;
	uint32_t first = blockIdx.x * TILE_ITEMS + threadIdx.x;
	Sample samples[THREAD_ITEMS] = {};
	double weights[THREAD_ITEMS] = {};
#pragma unroll
	for (unsigned k = 0; k < THREAD_ITEMS; k++) {
		uint32_t column, row = pitch.divide(first + k * BLOCK_THREADS, &column);
		uint32_t frame, line = per_line.divide((uint32_t)frames.range.first + row, &frame);
		const Sample *sample = static_cast<const Sample *>(in) +
				       line * frames.lines.length + frames.first_sample +
				       frame * frames.hop + column;
		if (row < (uint32_t)frames.range.count && column < (uint32_t)frames.size) {
			samples[k] = *sample;
			weights[k] = frames.window[column];
		}
	}
	uint32_t count = is_halted ? 0 : frames.out_rows * frames.out_pitch;
#pragma unroll
	for (unsigned k = 0; k < THREAD_ITEMS; k++)
		if (uint32_t i = first + k * BLOCK_THREADS; i < count)
			static_cast<Sample *>(out)[i] = weighted(samples[k], weights[k]);
}

template <typename Real>
__global__ __launch_bounds__(BLOCK_THREADS) void store_powers(uint64_t count, const void *in,
							      void *out, const Watch *watch)
{
	bool is_halted = watch->halted;
	uint64_t first = (uint64_t)blockIdx.x * TILE_ITEMS + threadIdx.x;
	Complex<Real> bins[THREAD_ITEMS];
#pragma unroll
	for (unsigned k = 0; k < THREAD_ITEMS; k++)
		bins[k] = static_cast<const Complex<Real> *>(
			in)[min(first + k * BLOCK_THREADS, count - 1)];
#pragma unroll
	for (unsigned k = 0; k < THREAD_ITEMS; k++)
		if (uint64_t i = first + k * BLOCK_THREADS; i < count && !is_halted)
			static_cast<Real *>(out)[i] = (Real)power_of(bins[k]);
}

} // namespace

cudaError_t frames_launch(const step &step, Watch *watch, cudaStream_t stream)
{
	const frames_step &frames = step.frames;
	uint64_t count = frames.out_rows * frames.out_pitch;
	if (frames.in_dtype != frames.out_dtype || frames.iq || frames.lines.inner != 1 ||
	    count > INT32_MAX || frames.range.first > INT32_MAX ||
	    frames.range.per_line > INT32_MAX)
		return items_launch(step, watch, stream);
	auto kernel = frames.in_dtype == DTYPE_FLOAT32     ? cut_frames<float>
		      : frames.in_dtype == DTYPE_FLOAT64   ? cut_frames<double>
		      : frames.in_dtype == DTYPE_COMPLEX64 ? cut_frames<Complex<float>>
							   : cut_frames<Complex<double>>;
	kernel<<<(unsigned)divide_up(count, TILE_ITEMS), BLOCK_THREADS, 0, stream>>>(
		frames, Divisor<uint32_t>::of(frames.out_pitch),
		Divisor<uint32_t>::of(frames.range.per_line), step.in, step.out, watch);
	return cudaGetLastError();
}

/* A grid has room for 2^41 items, which is more than any GPU holds. */
cudaError_t power_launch(const step &step, Watch *watch, cudaStream_t stream)
{
	const power_step &power = step.power;
	if (power.average || power.bins.shift || power.bins.db)
		return items_launch(step, watch, stream);
	uint64_t count = power.range.count * power.bins.count;
	char *out = static_cast<char *>(step.out) +
		    power.range.first * power.bins.count * dtype_bytes(power.bins.dtype);
	auto kernel =
		power.bins.dtype == DTYPE_FLOAT32 ? store_powers<float> : store_powers<double>;
	kernel<<<(unsigned)divide_up(count, TILE_ITEMS), BLOCK_THREADS, 0, stream>>>(count, step.in,
										     out, watch);
	return cudaGetLastError();
}
