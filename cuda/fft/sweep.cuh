/* The kernel of a sweep: one trip through memory that transforms lines along any axis. Lengths are
 * known only at run time, so nothing is planned or compiled.
 *
 * A block takes a tile of lines, and decimates in frequency. Its first pass reads device memory,
 * and splits each line into `strands`: shorter transforms, of which number s gives the results s,
 * s + radix, and so on. All strands lie side by side in shared memory, so the middle passes work in
 * place with no bank conflicts. The last pass writes device memory, each result to its own place.
 *
 * Real lines need only half of the strands. From real items, the others would be their conjugates.
 * To real items, two strands share one as its real and imaginary parts. */
#pragma once

#include "cuda/fft/butterflies.cuh"
#include "cuda/runtime/divisor.cuh"

constexpr unsigned MAX_RADIX = 16, MAX_MIDDLE_PASSES = 4;

/* A thread finds this many pairs of results at once, for a radix that has no butterfly. */
constexpr unsigned ROUGH_PAIRS = 4;

/* A thread holds MAX_RADIX numbers, which take half of the registers that this leaves it. */
template <typename Real>
constexpr unsigned MAX_SWEEP_THREADS = 4096 / sizeof(Real);

/* Lines come in slabs, of groups, of adjacent columns. */
struct Strides {
	uint64_t slab_items, group_items;
	uint32_t item_bytes; /* along a line */
};

/* Makes the compiler keep an address in device memory as it is now. Otherwise it works each one
 * out from the parameters again where it is used, in ten instructions instead of one. */
template <typename Item>
__device__ __forceinline__ Item *settled(Item *address)
{
#ifdef __CUDA_ARCH__
	asm volatile("" : "+l"(address));
	__builtin_assume(__isGlobal(address));
#endif
	return address;
}

/* For runs this short, a hint for each takes less time than prefetch_to_l2. */
constexpr unsigned PREFETCH_BYTES = 64;

__device__ __forceinline__ void sectors_prefetch(const char *address)
{
#ifdef __CUDA_ARCH__
	asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
#endif
}

/* A line in device memory. */
template <typename Item>
struct Line {
	char *first;
	uint32_t item_bytes;

	__device__ Item &operator[](uint32_t k) const
	{
		return *reinterpret_cast<Item *>(first + (uint64_t)k * item_bytes);
	}
	__device__ Item padded(uint32_t k, uint32_t count) const
	{
		const Item *item = settled(&(*this)[k]);
		Item value = {};
		if (k < count)
			value = *item;
		return value;
	}
};

struct MiddlePass {
	SmallDivisor radix;
	SmallDivisor stride;  /* between a butterfly's items, in places along a strand */
	unsigned butterflies; /* in the tile */
	double half_turns;    /* of the twiddle that follows 1 */
};

/* What makes a complex transform serve for another. The first sweep of a line does the first half,
 * and the last sweep the second. */
struct Adapter {
	/* Item k of a group is number k * item_step + group of the line, if groups are adjacent. */
	uint32_t item_step;
	/* If not 0, the items are half of the spectrum of so many reals. The bins that are their
	 * own conjugates become real, and count half. */
	uint32_t hermitian_length;
	const void *item_factors; /* for each item of a line, or null */
	/* If not 0, the line has so many bins of the spectrum of 2 * `pairs` reals, and is made
	 * into the spectrum of their pairs. Lines must be rows that take several sweeps. */
	uint32_t folded_bins, pairs;
	double fold_half_turns;

	const void *filter; /* for each bin, if the sweep convolves */

	const void *result_factors;
	Divisor<uint32_t> inner;
	uint32_t kept_results; /* of a line if the sweep convolves, or else of a whole group */
	bool writes_reals;
};

struct Sweep {
	uint32_t length, groups, columns;
	Strides in, out;
	/* Lines are padded with zeros from this item on, or the next in the first few groups. */
	uint32_t in_items, longer_groups;
	bool reads_reals, inverse;
	double scale;
	/* If not 0, result k in group g is also turned by g * k times this angle. */
	double group_half_turns;

	uint32_t group_tiles, column_tiles;
	SmallDivisor tile_groups, tile_columns;
	bool groups_are_adjacent; /* in the input, so that threads should run across them */
	/* Each block may prefetch the tile of a later one, which is contiguous or else has a run of
	 * adjacent items for each place along its lines. */
	uint32_t blocks_ahead, tile_in_bytes, run_bytes;

	unsigned first_radix, strand_length;
	SmallDivisor first_butterflies; /* of a line */
	double first_half_turns;
	SmallDivisor strands; /* of a line, with one unused if that avoids bank conflicts */
	SmallDivisor width;   /* the strands of a tile */
	unsigned pitch;       /* from one place along a strand to the next */

	unsigned middle_count;
	MiddlePass middle[MAX_MIDDLE_PASSES];

	unsigned last_radix;
	SmallDivisor last_butterflies; /* of a strand */
	unsigned last_span;            /* between a butterfly's results */
	SmallDivisor rough_shares; /* the threads that share a butterfly, if its radix is rough */

	Adapter adapter; /* only for the kernels that are ADAPTED */
};

/* A rough radix is a prime too large for a butterfly. Only a last pass can have one. */
ALSO_ON_DEVICE constexpr bool is_rough(unsigned radix)
{
	return radix > MAX_RADIX;
}

ALSO_ON_DEVICE constexpr unsigned strands_needed(fft_kind kind, unsigned radix)
{
	return kind == FFT_COMPLEX     ? radix
	       : kind == FFT_FROM_REAL ? radix / 2 + 1
				       : (radix + 1) / 2;
}

/* The radices that have a butterfly, falling. Only a first or a last pass can have 1. */
// clang-format off
#define RADICES(RADIX) \
	RADIX(16) RADIX(13) RADIX(11) RADIX(10) RADIX(9) RADIX(8) RADIX(7) RADIX(6) RADIX(5) \
	RADIX(4) RADIX(3) RADIX(2) RADIX(1)
// clang-format on

/* Calls `use` with the radix as a constant. */
template <typename Use>
__device__ __forceinline__ void with_radix(unsigned radix, Use use)
{
#define USE_IF(value)                                                                              \
	case value:                                                                                \
		return use(std::integral_constant<unsigned, value>{});
	switch (radix) {
		RADICES(USE_IF)
	}
#undef USE_IF
}

/* An inverse transform is a forward one between two conjugations. */
template <typename Real, fft_kind KIND, bool ADAPTED, bool MAY_FOLD = ADAPTED>
struct SweepTile {
	using Number = Complex<Real>;
	using Result = std::conditional_t<KIND == FFT_TO_REAL, Real, Number>;

	const Sweep &sweep;
	Number *numbers;
	uint32_t slab, first_group, first_column;

	__device__ static SweepTile of(const Sweep &sweep, void *memory, unsigned block)
	{
		unsigned across = block / sweep.column_tiles;
		return {sweep, static_cast<Number *>(memory), across / sweep.group_tiles,
			across % sweep.group_tiles * sweep.tile_groups.value,
			block % sweep.column_tiles * sweep.tile_columns.value};
	}

	__device__ bool has_line(unsigned group, unsigned column) const
	{
		return first_group + group < sweep.groups && first_column + column < sweep.columns;
	}

	template <typename Item>
	__device__ Line<Item> line_at(const void *items, const Strides &strides, unsigned group,
				      unsigned column) const
	{
		const Item *first = static_cast<const Item *>(items) + slab * strides.slab_items +
				    (first_group + group) * strides.group_items + first_column +
				    column;
		return {(char *)settled(first), strides.item_bytes};
	}

	/* The last tile may be short, so it is left out. So is the last run, which could reach past
	 * the input. */
	__device__ __forceinline__ void later_tile_prefetch(const void *in) const
	{
		unsigned block = blockIdx.x + sweep.blocks_ahead;
		if (!sweep.blocks_ahead || block + 1 >= gridDim.x)
			return;
		if (!sweep.run_bytes) {
			if (!threadIdx.x)
				prefetch_to_l2(static_cast<const char *>(in) +
						       (uint64_t)block * sweep.tile_in_bytes,
					       sweep.tile_in_bytes / 16 * 16);
			return;
		}
		SweepTile later = of(sweep, nullptr, block);
		Line<char> runs = {sweep.reads_reals
					   ? later.line_at<Real>(in, sweep.in, 0, 0).first
					   : later.line_at<Number>(in, sweep.in, 0, 0).first,
				   sweep.in.item_bytes};
		for (unsigned k = threadIdx.x; k + 1 < sweep.in_items; k += blockDim.x)
			for (unsigned byte = 0; byte < sweep.run_bytes; byte += PREFETCH_BYTES)
				sectors_prefetch(&runs[k] + byte);
	}

	__device__ Number *strand_at(unsigned group, unsigned strand, unsigned column) const
	{
		return numbers + (group * sweep.strands.value + strand) * sweep.tile_columns.value +
		       column;
	}

	/* The sum of a bin and its mirror's conjugate is a bin of the even reals, and their
	 * difference, once turned, is one of the odd reals. `first` and `step` count along the
	 * whole row. */
	template <unsigned RADIX>
	__device__ __forceinline__ void bins_fold(Number (&x)[RADIX], Line<Number> row,
						  unsigned first, unsigned step) const
	{
		const Adapter &adapter = sweep.adapter;
		Number turn = unit_at((Real)(first * adapter.fold_half_turns));
		Number further = unit_at((Real)1 / RADIX);
#pragma unroll
		for (unsigned r = 0, k = first; r < RADIX; r++, k += step) {
			Number mirror =
				conjugate(row.padded(adapter.pairs - k, adapter.folded_bins));
			if (r == 0 && k == 0)
				x[r].y = mirror.y = 0;
			x[r] = x[r] + mirror - times_minus_i(turn * (x[r] - mirror));
			turn = turn * further;
		}
	}

	template <unsigned RADIX>
	__device__ __forceinline__ void items_adapt(Number (&x)[RADIX], const void *in,
						    unsigned group, unsigned place,
						    unsigned items) const
	{
		const Adapter &adapter = sweep.adapter;
		unsigned first = place * adapter.item_step +
				 (sweep.groups_are_adjacent ? first_group + group : 0);
		unsigned step = sweep.strand_length * adapter.item_step;
		if (MAY_FOLD && adapter.folded_bins) {
			const Number *row =
				static_cast<const Number *>(in) + slab * sweep.in.slab_items;
			bins_fold(x, {(char *)settled(row), sizeof(Number)}, first, step);
		}
		if (adapter.hermitian_length) {
#pragma unroll
			for (unsigned r = 0, k = first; r < RADIX; r++, k += step)
				if (k == 0 || 2 * k == adapter.hermitian_length)
					x[r] = {x[r].x / 2, 0};
		}
		if (!adapter.item_factors)
			return;
		const Number *factors = static_cast<const Number *>(adapter.item_factors);
#pragma unroll
		for (unsigned r = 0, k = first; r < RADIX; r++, k += step)
			x[r] = x[r] * factors[place + r * sweep.strand_length < items ? k : 0];
	}

	template <unsigned RADIX>
	__device__ __forceinline__ void items_load(Number (&x)[RADIX], const void *in,
						   unsigned group, unsigned column,
						   unsigned place) const
	{
		unsigned items = sweep.in_items + (first_group + group < sweep.longer_groups);
		if (KIND == FFT_FROM_REAL || (KIND == FFT_COMPLEX && sweep.reads_reals)) {
			Line<Real> line = line_at<Real>(in, sweep.in, group, column);
#pragma unroll
			for (unsigned r = 0, k = place; r < RADIX; r++, k += sweep.strand_length)
				x[r] = {line.padded(k, items), 0};
			if (!ADAPTED)
				return;
		} else {
			Line<Number> line = line_at<Number>(in, sweep.in, group, column);
#pragma unroll
			for (unsigned r = 0, k = place; r < RADIX; r++, k += sweep.strand_length) {
				/* Only the first half of a strand's places are asked for. */
				bool is_mirrored = KIND == FFT_TO_REAL && 2 * r >= RADIX;
				x[r] = line.padded(is_mirrored ? sweep.length - k : k, items);
			}
		}
		if (ADAPTED)
			items_adapt(x, in, group, place, items);
		Real sign = sweep.inverse ? -1 : 1;
#pragma unroll
		for (unsigned r = 0; r < RADIX; r++)
			x[r].y *= KIND == FFT_COMPLEX ? sign : 2 * r < RADIX ? -1 : 1;
		/* The bins that are their own conjugates lose their imaginary parts. */
		if (KIND == FFT_TO_REAL && place == 0)
			x[0].y = 0;
		if (KIND == FFT_TO_REAL && 2 * place == RADIX % 2 * sweep.strand_length)
			x[RADIX / 2].y = 0;
	}

	template <unsigned RADIX>
	__device__ __forceinline__ void strands_store(const Number (&x)[RADIX], Number *first,
						      unsigned place,
						      bool is_opposite = false) const
	{
		constexpr unsigned STRANDS = strands_needed(KIND, RADIX);
		first += place * sweep.pitch;
#pragma unroll
		for (unsigned s = 0; s < STRANDS; s++) {
			Number number = x[s];
			if (KIND == FFT_TO_REAL && s + STRANDS < RADIX) {
				Number partner = times_minus_i(x[(s + STRANDS) % RADIX]);
				number = is_opposite ? number + partner : number - partner;
			}
			first[s * sweep.tile_columns.value] =
				is_opposite ? conjugate(number) : number;
		}
	}

	template <unsigned RADIX>
	__device__ __forceinline__ void first_pass(const void *in) const
	{
		unsigned count = sweep.tile_groups.value * sweep.first_butterflies.value *
				 sweep.tile_columns.value;
#pragma unroll 1
		for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
			unsigned rest = i, column = sweep.tile_columns.peel(rest);
			bool across = KIND == FFT_COMPLEX && sweep.groups_are_adjacent;
			unsigned next =
				(across ? sweep.tile_groups : sweep.first_butterflies).peel(rest);
			unsigned group = across ? next : rest, place = across ? rest : next;
			if (!has_line(group, column))
				continue;
			Number factor = unit_at((Real)place * (Real)sweep.first_half_turns),
			       x[RADIX];
			items_load(x, in, group, column, place);
			butterfly(x);
			twiddle(x, factor);
			strands_store(x, strand_at(group, 0, column), place);
			/* A strand with real results has conjugates at opposite places. */
			if (KIND == FFT_TO_REAL && place && 2 * place != sweep.strand_length)
				strands_store(x, strand_at(group, 0, column),
					      sweep.strand_length - place, true);
		}
	}

	template <unsigned RADIX, bool TWIDDLES_FIRST = false>
	__device__ __forceinline__ void middle_pass(const MiddlePass &pass) const
	{
		unsigned stride = pass.stride.value * sweep.pitch;
#pragma unroll 1
		for (unsigned i = threadIdx.x; i < pass.butterflies; i += blockDim.x) {
			unsigned part = i, strand = sweep.width.peel(part);
			unsigned place = pass.stride.peel(part);
			Number *first =
				numbers + part * RADIX * stride + place * sweep.pitch + strand;
			Number factor = unit_at((Real)place * (Real)pass.half_turns), x[RADIX];
#pragma unroll
			for (unsigned r = 0; r < RADIX; r++)
				x[r] = first[r * stride];
			if (TWIDDLES_FIRST)
				twiddle(x, factor);
			butterfly(x);
			if (!TWIDDLES_FIRST)
				twiddle(x, factor);
#pragma unroll
			for (unsigned r = 0; r < RADIX; r++)
				first[r * stride] = x[r];
		}
	}

	/* A butterfly of the last pass. */
	struct Ending {
		bool exists;
		Number *items;
		Line<Result> line;
		unsigned group, column, strand, first_result, share;
	};

	/* Neighbouring threads get neighbouring results, whose items lie with their digits
	 * reversed.
	 */
	template <bool IS_ROUGH>
	__device__ __forceinline__ Ending ending_of(unsigned i, void *out) const
	{
		unsigned column = sweep.tile_columns.peel(i), strand = sweep.strands.peel(i);
		unsigned digits = sweep.last_butterflies.peel(i);
		unsigned share = IS_ROUGH ? sweep.rough_shares.peel(i) : 0, group = i;
		unsigned first_result = strand + digits * sweep.first_radix, place = 0;
#pragma unroll 1
		for (unsigned p = 0; p < sweep.middle_count; p++)
			place += sweep.middle[p].radix.peel(digits) * sweep.middle[p].stride.value;
		Line<Result> line = line_at<Result>(out, sweep.out, group, column);
		if (ADAPTED && sweep.adapter.writes_reals)
			line.first = line_at<Real>(out, sweep.out, group, column).first;
		return {has_line(group, column) && strand < strands_needed(KIND, sweep.first_radix),
			strand_at(group, strand, column) + place * sweep.pitch,
			line,
			first_group + group,
			first_column + column,
			strand,
			first_result,
			share};
	}

	/* A constant RADIX tells at once in which half of a line most results are. It is 0 if
	 * rough.
	 */
	template <unsigned RADIX = 0>
	__device__ __forceinline__ void result_store(const Ending &ending, unsigned r,
						     Number x) const
	{
		unsigned k = ending.first_result + r * sweep.last_span;
		Real scale = (Real)sweep.scale;
		if constexpr (ADAPTED) {
			const Adapter &adapter = sweep.adapter;
			if (k * sweep.columns + ending.column >= adapter.kept_results)
				return;
			if (adapter.writes_reals)
				Line<Real>{ending.line.first, ending.line.item_bytes}[k] =
					scale * x.x;
			else
				ending.line[k] = {scale * x.x,
						  (sweep.inverse ? -scale : scale) * x.y};
		} else if constexpr (KIND == FFT_COMPLEX) {
			ending.line[k] = {scale * x.x, (sweep.inverse ? -scale : scale) * x.y};
		} else if constexpr (KIND == FFT_TO_REAL) {
			unsigned strands = strands_needed(KIND, sweep.first_radix);
			ending.line[k] = scale * x.x;
			if (ending.strand + strands < sweep.first_radix)
				ending.line[k + strands] = scale * x.y;
		} else {
			bool may_be_middle = !RADIX || r == RADIX / 2;
			bool is_mirrored = may_be_middle ? 2 * k > sweep.length : r > RADIX / 2;
			bool holds_own_mirror =
				!ending.strand || 2 * ending.strand == sweep.first_radix;
			x = scale * (is_mirrored ? conjugate(x) : x);
			/* These bins of a real signal are real, and not only nearly so. */
			if ((r == 0 && k == 0) || (may_be_middle && 2 * k == sweep.length))
				x.y = 0;
			if (!is_mirrored || !holds_own_mirror)
				ending.line[is_mirrored ? sweep.length - k : k] = x;
		}
	}

	/* Results have factors only in an inverse transform, so they are yet to be conjugated. */
	template <unsigned RADIX>
	__device__ __forceinline__ void results_adapt(Number (&x)[RADIX],
						      const Ending &ending) const
	{
		const Adapter &adapter = sweep.adapter;
		const Number *factors = static_cast<const Number *>(adapter.result_factors);
		uint32_t rest, position = ending.first_result * sweep.columns + ending.column;
		uint32_t stride = sweep.last_span * sweep.columns;
		uint32_t k = adapter.inner.divide(position, &rest);
		uint32_t step = adapter.inner.divide(stride, &rest);
#pragma unroll
		for (unsigned r = 0; r < RADIX; r++, k += step, position += stride)
			x[r] = x[r] * conjugate(factors[position < adapter.kept_results ? k : 0]);
	}

	template <unsigned RADIX>
	__device__ __forceinline__ void last_pass(void *out) const
	{
		unsigned count = sweep.width.value * sweep.last_butterflies.value;
#pragma unroll 1
		for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
			Ending ending = ending_of<false>(i, out);
			if (!ending.exists)
				continue;
			bool turns = KIND == FFT_COMPLEX && sweep.group_half_turns != 0;
			Number first_factor = {}, factor = {}, x[RADIX];
			if (turns) {
				double angle = ending.group * sweep.group_half_turns;
				first_factor = unit_at((Real)(angle * ending.first_result));
				factor = unit_at((Real)(angle * sweep.last_span));
			}
#pragma unroll
			for (unsigned r = 0; r < RADIX; r++)
				x[r] = ending.items[r * sweep.pitch];
			butterfly(x);
			if (turns) {
#pragma unroll
				for (unsigned r = 0; r < RADIX; r++) {
					x[r] = x[r] * first_factor;
					first_factor = first_factor * factor;
				}
			}
			if (ADAPTED && sweep.adapter.result_factors)
				results_adapt(x, ending);
#pragma unroll
			for (unsigned r = 0; r < RADIX; r++)
				result_store<RADIX>(ending, r, x[r]);
		}
	}

	/* The roots of a rough radix follow the tile. */
	__device__ Number *rough_roots() const
	{
		return numbers + sweep.strand_length * sweep.pitch;
	}

	/* Results k and radix - k differ only in the sign of their terms with sines. */
	__device__ __forceinline__ void rough_last_pass(void *out) const
	{
		const unsigned radix = sweep.last_radix, shares = sweep.rough_shares.value;
		const Number *roots = rough_roots();
		unsigned count = sweep.width.value * sweep.last_butterflies.value * shares;
#pragma unroll 1
		for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
			Ending ending = ending_of<true>(i, out);
			if (!ending.exists)
				continue;
			Number along[ROUGH_PAIRS], across[ROUGH_PAIRS] = {};
			unsigned angles[ROUGH_PAIRS] = {};
#pragma unroll
			for (Number &sum : along)
				sum = ending.items[0];
#pragma unroll 2
			for (unsigned j = 1; j <= radix / 2; j++) {
				Number a = ending.items[j * sweep.pitch];
				Number b = ending.items[(radix - j) * sweep.pitch];
#pragma unroll
				for (unsigned p = 0; p < ROUGH_PAIRS; p++) {
					angles[p] += ending.share + p * shares;
					angles[p] = min(angles[p], angles[p] - radix);
					Number root = roots[angles[p]];
					along[p] = along[p] + root.x * (a + b);
					across[p] = across[p] + root.y * times_minus_i(a - b);
				}
			}
#pragma unroll
			for (unsigned p = 0; p < ROUGH_PAIRS; p++) {
				unsigned k = ending.share + p * shares;
				if (k <= radix / 2)
					result_store(ending, k, along[p] + across[p]);
				if (k && k <= radix / 2)
					result_store(ending, radix - k, along[p] - across[p]);
			}
		}
	}
};

/* `out` may be `in` if the lines lie alike in both. */
template <typename Real, fft_kind KIND, bool ADAPTED = false>
__global__ __launch_bounds__(MAX_SWEEP_THREADS<Real>,
			     1) void sweep_lines(const __grid_constant__ Sweep sweep,
						 const void *in, void *out, const Watch *watch)
{
	extern __shared__ uint4 sweep_memory[];
	bool is_halted = watch->halted;
	const auto tile = SweepTile<Real, KIND, ADAPTED>::of(sweep, sweep_memory, blockIdx.x);

	with_radix(sweep.first_radix,
		   [&](auto radix) { tile.template first_pass<decltype(radix)::value>(in); });
	if (is_halted)
		return;
	tile.later_tile_prefetch(in);
	if (is_rough(sweep.last_radix))
		for (unsigned k = threadIdx.x; k < sweep.last_radix; k += blockDim.x)
			tile.rough_roots()[k] = unit_at((Real)(2 * k) / (Real)sweep.last_radix);
	__syncthreads();
#pragma unroll 1
	for (unsigned p = 0; p < sweep.middle_count; p++) {
		with_radix(sweep.middle[p].radix.value, [&](auto radix) {
			tile.template middle_pass<decltype(radix)::value>(sweep.middle[p]);
		});
		__syncthreads();
	}
	if (is_rough(sweep.last_radix))
		tile.rough_last_pass(out);
	else
		with_radix(sweep.last_radix, [&](auto radix) {
			tile.template last_pass<decltype(radix)::value>(out);
		});
}
