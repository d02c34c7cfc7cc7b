/* Transforms along any axis with no plan: the ways to make one of sweeps, and when each beats
 * plans.
 *
 * Most are direct. Real lines that do not fit in shared memory are transformed as complex ones.
 * Rows of real results are found in pairs, as complex rows of half the length. Lengths with large
 * prime factors become convolutions of a quick length, by Bluestein's method. */
#include "cuda/fft/chirps.cuh"
#include "cuda/fft/sweeps.cuh"

namespace
{

/* The times are for single precision on an H200. */

/* A rough radix costs about 8 us for each unit, for 2^26 items. Rows of 32 * 37 take 603 us against
 * cuFFT's 1,022, but those of 64 * 31 take 497 against 264. */
constexpr unsigned LEAST_WINNING_ROUGH_RADIX = 37;

/* cuFFT has radices up to this prime. Beyond it, it convolves too, and in one kernel while a line
 * is short. For 2^24 items, rows of 251 take 226 us against its 201, and a further pass 65. Rows of
 * 5,003 take 317 against 773, and in double precision those of 1,021 take 358 against 525. */
constexpr unsigned MAX_PLANNED_RADIX = 127, MAX_QUICKLY_PLANNED_CONVOLUTION = 4096;

/* A plan holds its filter, which a convolution must transform each time. One line of 5,000,011
 * takes 631 us against 391, and four of 1,000,003 take 341 against 399. */
constexpr uint64_t LEAST_CONVOLVED_LINES = 4;

/* Real rows of 276,480 take 358 us for 2^25 items as complex ones, against 320 by a plan and 70 for
 * a further pass. Powers of two, and rows of millions, take half as long again as a plan. */
constexpr uint64_t MAX_ROW_AS_COMPLEX = 1 << 19;

/* Smaller jobs are bound by their launches, and have not been measured. */
constexpr uint64_t LEAST_ITEMS = 1 << 16, LEAST_BUFFERED_ITEMS = 1 << 21;

/* A further run of a plan costs about 5 us, which is a fifth of a sweep of the first many items.
 * The ways with buffers take several sweeps. */
constexpr uint64_t MAX_ITEMS_PER_SPARED_RUN = 6 << 20, MAX_BUFFERED_ITEMS_PER_SPARED_RUN = 1 << 21;

constexpr uint64_t MAX_SCRATCH_PER_OPERAND_BYTE = 3;

enum class Way {
	NONE,
	DIRECT,
	IN_PAIRS,
	AS_COMPLEX,
	CONVOLVED_IN_TILES,
	CONVOLVED
};

struct Method {
	Way way;
	uint64_t swept_length;
	uint64_t slabs; /* that are transformed at once */
	Sweeps sweeps;
	/* A convolution also transforms its filter, and back unless it stays in tiles. */
	Sweeps back_sweeps, filter_sweeps;
};

/* The least of 8, 9, 10, 12 or 14 times a power of two, since those have quick radices. All are
 * multiples of MAX_RADIX. */
uint64_t quick_length_from(uint64_t least)
{
	for (uint64_t power = MAX_RADIX;; power *= 2)
		for (uint64_t factor : {8, 9, 10, 12, 14})
			if (factor * power >= least)
				return factor * power;
}

/* A forward transform of whole complex lines that have the precision of `fft`. */
line_fft_step plain_step_of(const line_fft_step &fft, uint64_t outer, uint64_t length,
			    uint64_t inner)
{
	line_fft_step plain = {FFT_COMPLEX,
			       complex_dtype_of(dtype_is_single(fft.in_dtype)),
			       {outer, length, inner},
			       length};
	plain.scale = 1;
	return plain;
}

Method convolution_of(const line_fft_step &fft)
{
	uint64_t length = quick_length_from((uint64_t)used_items_of(fft) + results_of(fft) - 1);
	uint64_t slabs = fft.lines.outer;
	line_fft_step there = plain_step_of(fft, slabs, length, fft.lines.inner);
	line_fft_step back = there, filter = plain_step_of(fft, 1, length, 1);
	there.in_dtype = fft.in_dtype;
	there.lines.length = fft.lines.length;
	there.scale = back.scale = fft.scale;
	back.inverse = true;
	filter.scale = 1.0 / length;
	Sweeps filter_sweeps = sweeps_of(filter);
	if (Sweeps sweeps = convolving_sweeps_of(there); sweeps.count && filter_sweeps.count == 1)
		return {Way::CONVOLVED_IN_TILES, length, slabs, sweeps, {}, filter_sweeps};
	there.scale = 1;
	Method method = {Way::CONVOLVED,   length,          slabs,
			 sweeps_of(there), sweeps_of(back), filter_sweeps};
	if (!method.sweeps.count || !method.back_sweeps.count || !method.filter_sweeps.count)
		return {};
	return method;
}

Method pairing_of(const line_fft_step &fft)
{
	if (fft.kind != FFT_TO_REAL || fft.length % 2 || fft.lines.inner > 1 || !fft.out_is_aligned)
		return {};
	line_fft_step pairs = fft;
	pairs.kind = FFT_COMPLEX;
	pairs.length /= 2;
	Sweeps sweeps = sweeps_of(pairs);
	if (sweeps.count < 2)
		return {};
	return {Way::IN_PAIRS, pairs.length, fft.lines.outer, sweeps};
}

/* The method that takes all slabs at once, whatever its scratch. */
Method whole_method_of(const line_fft_step &fft)
{
	if (Sweeps sweeps = sweeps_of(fft); sweeps.count)
		return {Way::DIRECT, fft.length, fft.lines.outer, sweeps};
	if (fft.length > INT32_MAX)
		return {};
	if (Method method = pairing_of(fft); method.way != Way::NONE)
		return method;
	line_fft_step as_complex = fft;
	as_complex.kind = FFT_COMPLEX;
	if (Sweeps sweeps = sweeps_of(as_complex); sweeps.count)
		return {Way::AS_COMPLEX, fft.length, fft.lines.outer, sweeps};
	return convolution_of(fft);
}

/* Parts that a method does not need are empty. */
struct Scratch {
	char *buffer, *second_buffer, *chirp, *filter;
	uint64_t bytes;
};

unsigned buffers_of(const Method &method)
{
	switch (method.way) {
	case Way::AS_COMPLEX:
		return method.sweeps.count - 1;
	case Way::CONVOLVED:
		return 2;
	default:
		return method.sweeps.count > 2;
	}
}

Scratch scratch_of(const Method &method, const line_fft_step &fft, void *memory)
{
	Carver carver = {static_cast<char *>(memory)};
	auto take = [&](bool is_needed, uint64_t numbers) {
		return carver.take<char>(is_needed ? numbers * number_bytes_of(fft) : 0);
	};
	bool convolves = method.filter_sweeps.count;
	uint64_t all = method.slabs * method.swept_length * fft.lines.inner;
	return {take(buffers_of(method) > 0, all), take(buffers_of(method) > 1, all),
		take(convolves, max_u64(used_items_of(fft), results_of(fft))),
		take(convolves, method.swept_length), carver.used_bytes};
}

uint64_t in_slab_bytes_of(const line_fft_step &fft)
{
	return fft.lines.length * fft.lines.inner * dtype_bytes(fft.in_dtype);
}

uint64_t out_slab_bytes_of(const line_fft_step &fft)
{
	return results_of(fft) * fft.lines.inner * number_bytes_of(fft) /
	       (fft.kind == FFT_TO_REAL ? 2 : 1);
}

bool scratch_is_within_bound(const Method &method, const line_fft_step &fft)
{
	uint64_t operand_bytes = fft.lines.outer * (in_slab_bytes_of(fft) + out_slab_bytes_of(fft));
	return scratch_of(method, fft, nullptr).bytes <=
	       MAX_SCRATCH_PER_OPERAND_BYTE * operand_bytes;
}

/* The buffers for real lines are a little too large, so those go in two halves. */
Method method_of(const line_fft_step &fft)
{
	Method method = whole_method_of(fft);
	if (method.way == Way::DIRECT || method.way == Way::NONE)
		return method;
	if (!fft.may_use_buffers && buffers_of(method))
		return {};
	if (!scratch_is_within_bound(method, fft) && method.way == Way::CONVOLVED)
		method.slabs = divide_up(method.slabs, 2);
	return scratch_is_within_bound(method, fft) ? method : Method{};
}

void tables_write(const Method &method, const line_fft_step &fft, const Scratch &scratch,
		  const Watch *watch, cudaStream_t stream)
{
	Chirps chirps = {(uint32_t)fft.length, (uint32_t)method.swept_length, used_items_of(fft),
			 results_of(fft), fft.inverse};
	/* Only a method with buffers can take more than one sweep for its filter. */
	char *taps = method.filter_sweeps.count > 1 ? scratch.buffer : scratch.filter;
	auto kernel = method.sweeps.single ? write_chirps<float> : write_chirps<double>;
	unsigned blocks = divide_up(method.swept_length, BLOCK_THREADS);
	kernel<<<blocks, BLOCK_THREADS, 0, stream>>>(chirps, scratch.chirp, taps);
	sweeps_launch(method.filter_sweeps, taps,
		      {scratch.second_buffer, scratch.filter, scratch.filter}, watch, stream);
}

/* Convolves all the slabs of `fft` at once. */
void slabs_convolve(const line_fft_step &fft, const void *in, void *out, const Scratch &scratch,
		    const Watch *watch, cudaStream_t stream)
{
	Method method = convolution_of(fft);
	input_adapt(method.sweeps, fft, scratch.chirp);
	if (method.way == Way::CONVOLVED_IN_TILES) {
		output_adapt(method.sweeps, fft, scratch.chirp);
		Adapter &adapter = method.sweeps.items[0].sweep.adapter;
		adapter.filter = scratch.filter;
		adapter.kept_results = results_of(fft);
		sweeps_launch(method.sweeps, in, {nullptr, nullptr, out}, watch, stream);
		return;
	}
	char *first = scratch.buffer, *second = scratch.second_buffer;
	sweeps_launch(method.sweeps, in, {second, first, first}, watch, stream);

	Sweeps &back = method.back_sweeps;
	input_adapt(back, plain_step_of(fft, 1, method.swept_length, 1), scratch.filter);
	output_adapt(back, fft, scratch.chirp);
	sweeps_launch(back, first, {second, back.count > 2 ? first : second, out}, watch, stream);
}

void convolution_launch(const Method &method, const step &step, const Scratch &scratch,
			const Watch *watch, cudaStream_t stream)
{
	const line_fft_step &fft = step.line_fft;
	tables_write(method, fft, scratch, watch, stream);
	for (uint64_t first = 0; first < fft.lines.outer; first += method.slabs) {
		line_fft_step part = fft;
		part.lines.outer = min_u64(fft.lines.outer - first, method.slabs);
		slabs_convolve(part,
			       static_cast<const char *>(step.in) + first * in_slab_bytes_of(fft),
			       static_cast<char *>(step.out) + first * out_slab_bytes_of(fft),
			       scratch, watch, stream);
	}
}

/* A sweep takes from as long as one run of a plan to about a third longer, so it pays wherever it
 * spares a pass. The usual inverse transform is taken at any size, for one launch instead of two.
 */
bool direct_beats_plans(const line_fft_step &fft, unsigned sweep_count, uint64_t items)
{
	if (items < LEAST_ITEMS)
		return fft.kind == FFT_COMPLEX && fft.in_dtype == DTYPE_COMPLEX64 && fft.scale != 1;
	unsigned rough = rough_part_of(fft.length);
	if (fft.spares_passes || rough >= LEAST_WINNING_ROUGH_RADIX)
		return true;
	if (rough > 1 || fft.plan_runs <= 1)
		return false;
	return sweep_count > 1 || items / (fft.plan_runs - 1) <= MAX_ITEMS_PER_SPARED_RUN;
}

bool has_unplanned_prime(uint32_t length)
{
	for (uint32_t factor = 2; factor <= MAX_PLANNED_RADIX; factor++)
		while (length % factor == 0)
			length /= factor;
	return length > 1;
}

bool spares_many_runs(const line_fft_step &fft, uint64_t items)
{
	return items <= (fft.plan_runs - 1) * MAX_BUFFERED_ITEMS_PER_SPARED_RUN;
}

bool as_complex_beats_plans(const line_fft_step &fft, uint64_t items)
{
	unsigned rough = rough_part_of(fft.length);
	if (rough > 1 && rough < LEAST_WINNING_ROUGH_RADIX)
		return false;
	if (fft.lines.inner > 1)
		return true;
	bool is_power_of_two = !(fft.length & (fft.length - 1));
	return !is_power_of_two && fft.length <= MAX_ROW_AS_COMPLEX &&
	       (fft.spares_passes || spares_many_runs(fft, items));
}

/* A plan transforms an even number of reals as half as many complex items, which is about as quick
 * as a convolution of them all through buffers. */
bool plan_halves(const line_fft_step &fft)
{
	return fft.kind != FFT_COMPLEX && fft.length % 2 == 0;
}

bool plan_convolves_quickly(const line_fft_step &fft)
{
	return fft.length >> plan_halves(fft) <= MAX_QUICKLY_PLANNED_CONVOLUTION;
}

bool convolution_beats_plans(const line_fft_step &fft, uint64_t items)
{
	return !plan_convolves_quickly(fft) && items / fft.length >= LEAST_CONVOLVED_LINES &&
	       (!plan_halves(fft) || fft.lines.inner > 1 || spares_many_runs(fft, items));
}

bool convolution_in_tiles_beats_plans(const line_fft_step &fft)
{
	if (!plan_convolves_quickly(fft) || fft.lines.inner > 1)
		return true;
	return !plan_halves(fft) && (fft.spares_passes || !dtype_is_single(fft.in_dtype));
}

/* Reals in pairs always do, since a plan needs its bins copied first and takes a further pass. */
bool beats_plans(const Method &method, const line_fft_step &fft)
{
	uint64_t items = fft.lines.outer * fft.length * fft.lines.inner;
	if (method.way == Way::DIRECT)
		return direct_beats_plans(fft, method.sweeps.count, items);
	if (items < LEAST_BUFFERED_ITEMS)
		return false;
	switch (method.way) {
	case Way::AS_COMPLEX:
		return as_complex_beats_plans(fft, items);
	case Way::CONVOLVED_IN_TILES:
		return has_unplanned_prime(fft.length) && convolution_in_tiles_beats_plans(fft);
	case Way::CONVOLVED:
		return has_unplanned_prime(fft.length) && convolution_beats_plans(fft, items);
	default:
		return true;
	}
}

} // namespace

bool line_fft_pays(const line_fft_step &fft)
{
	Method method = method_of(fft);
	return method.way != Way::NONE && own_kernel_pays(beats_plans(method, fft));
}

uint64_t line_fft_scratch_bytes(const line_fft_step &fft)
{
	return scratch_of(method_of(fft), fft, nullptr).bytes;
}

cudaError_t line_fft_launch(const step &step, const Watch *watch, cudaStream_t stream)
{
	const line_fft_step &fft = step.line_fft;
	Method method = method_of(fft);
	Scratch scratch = scratch_of(method, fft, step.scratch);
	if (method.way == Way::IN_PAIRS)
		input_fold(method.sweeps, fft);
	if (method.way == Way::DIRECT || method.way == Way::IN_PAIRS) {
		sweeps_launch(method.sweeps, step.in, {scratch.buffer, step.out, step.out}, watch,
			      stream);
	} else if (method.way == Way::AS_COMPLEX) {
		input_adapt(method.sweeps, fft, nullptr);
		output_adapt(method.sweeps, fft, nullptr);
		sweeps_launch(method.sweeps, step.in,
			      {scratch.second_buffer, scratch.buffer, step.out}, watch, stream);
	} else {
		convolution_launch(method, step, scratch, watch, stream);
	}
	return cudaGetLastError();
}
