/* The kernel that convolves lines within one tile, so that Bluestein's method takes one trip
 * through memory.
 *
 * It begins as a sweep does, but leaves the results in the tile and multiplies them by the filter.
 * The same passes in the opposite order, with the twiddles first, take them back. As in a sweep,
 * that is a forward transform between two conjugations. */
#include "cuda/fft/sweeps.cuh"

namespace
{

/* Padded lengths have none of the other radices, whose code would only take time to compile. */
template <typename Use>
__device__ __forceinline__ void with_quick_radix(unsigned radix, Use use)
{
	with_radix(radix, [&](auto constant) {
		constexpr unsigned RADIX = decltype(constant)::value;
		if constexpr (RADIX != 1 && RADIX != 11 && RADIX != 13)
			use(constant);
	});
}

template <typename Real>
using Tile = SweepTile<Real, FFT_COMPLEX, true, false>;

/* The last pass there, the filter, and the first pass back. */
template <unsigned RADIX, typename Real>
__device__ __forceinline__ void filter_pass(const Tile<Real> &tile)
{
	const Sweep &sweep = tile.sweep;
	const auto *filter = static_cast<const Complex<Real> *>(sweep.adapter.filter);
	unsigned count = sweep.width.value * sweep.last_butterflies.value;
#pragma unroll 1
	for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
		auto ending = tile.template ending_of<false>(i, nullptr);
		if (!ending.exists)
			continue;
		Complex<Real> x[RADIX];
#pragma unroll
		for (unsigned r = 0; r < RADIX; r++)
			x[r] = ending.items[r * sweep.pitch];
		butterfly(x);
#pragma unroll
		for (unsigned r = 0; r < RADIX; r++)
			x[r] = conjugate(x[r] * filter[ending.first_result + r * sweep.last_span]);
		butterfly(x);
#pragma unroll
		for (unsigned r = 0; r < RADIX; r++)
			ending.items[r * sweep.pitch] = x[r];
	}
}

/* Half of the results are often not kept, so they go a few at a time. */
template <typename Real, typename Result>
__device__ __forceinline__ void results_store(const Sweep &sweep,
					      const Complex<Real> (&x)[MAX_RADIX],
					      Line<Result> line, unsigned place)
{
	constexpr unsigned FEW = 4;
	const Line<Complex<Real>> chirp = {(char *)sweep.adapter.result_factors,
					   sizeof(Complex<Real>)};
	unsigned kept = sweep.adapter.kept_results, step = sweep.strand_length;
#pragma unroll
	for (unsigned first = 0; first < MAX_RADIX; first += FEW, place += FEW * step) {
		if (place >= kept)
			return;
		Complex<Real> factors[FEW];
#pragma unroll
		for (unsigned r = 0; r < FEW; r++)
			factors[r] = chirp.padded(place + r * step, kept);
#pragma unroll
		for (unsigned r = 0, k = place; r < FEW; r++, k += step) {
			Complex<Real> result =
				(Real)sweep.scale * conjugate(x[first + r]) * factors[r];
			if constexpr (std::is_same_v<Result, Real>) {
				if (k < kept)
					line[k] = result.x;
			} else if (k < kept) {
				line[k] = result;
			}
		}
	}
}

/* Joins the strands, and writes the results that are kept. */
template <typename Real>
__device__ __forceinline__ void joining_pass(const Tile<Real> &tile, void *out)
{
	using Number = Complex<Real>;
	const Sweep &sweep = tile.sweep;
	unsigned count = sweep.tile_groups.value * sweep.strand_length * sweep.tile_columns.value;
#pragma unroll 1
	for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
		unsigned group = i, column = sweep.tile_columns.peel(group);
		unsigned place = sweep.first_butterflies.peel(group);
		if (!tile.has_line(group, column))
			continue;
		const Number *first = tile.strand_at(group, 0, column) + place * sweep.pitch;
		Number factor = unit_at((Real)place * (Real)sweep.first_half_turns), x[MAX_RADIX];
#pragma unroll
		for (unsigned s = 0; s < MAX_RADIX; s++)
			x[s] = first[s * sweep.tile_columns.value];
		twiddle(x, factor);
		butterfly(x);
		if (sweep.adapter.writes_reals)
			results_store(sweep, x,
				      tile.template line_at<Real>(out, sweep.out, group, column),
				      place);
		else
			results_store(sweep, x,
				      tile.template line_at<Number>(out, sweep.out, group, column),
				      place);
	}
}

/* The first radix is always MAX_RADIX. */
template <typename Real>
__global__ __launch_bounds__(MAX_SWEEP_THREADS<Real>,
			     1) void convolve_lines(const __grid_constant__ Sweep sweep,
						    const void *in, void *out, const Watch *watch)
{
	extern __shared__ uint4 convolution_memory[];
	bool is_halted = watch->halted;
	const auto tile = Tile<Real>::of(sweep, convolution_memory, blockIdx.x);
	tile.template first_pass<MAX_RADIX>(in);
	if (is_halted)
		return;
	tile.later_tile_prefetch(in);
	__syncthreads();
#pragma unroll 1
	for (unsigned p = 0; p < sweep.middle_count; p++) {
		with_quick_radix(sweep.middle[p].radix.value, [&](auto radix) {
			tile.template middle_pass<decltype(radix)::value>(sweep.middle[p]);
		});
		__syncthreads();
	}
	with_quick_radix(sweep.last_radix,
			 [&](auto radix) { filter_pass<decltype(radix)::value>(tile); });
	__syncthreads();
#pragma unroll 1
	for (unsigned p = sweep.middle_count; p--;) {
		with_quick_radix(sweep.middle[p].radix.value, [&](auto radix) {
			tile.template middle_pass<decltype(radix)::value, true>(sweep.middle[p]);
		});
		__syncthreads();
	}
	joining_pass(tile, out);
}

} // namespace

SweepKernel convolving_kernel_of(bool single)
{
	return single ? convolve_lines<float> : convolve_lines<double>;
}
