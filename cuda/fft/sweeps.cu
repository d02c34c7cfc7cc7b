/* Choosing the sweeps of a transform, and each one's radices and tiles.
 *
 * Lines that fit in shared memory take one sweep. Longer complex ones take one for each of two or
 * three factors of their length, by Stockham's method, which leaves the results in order. */
#include "cuda/fft/sweeps.cuh"

#include <algorithm>

namespace
{

/* The times are for 2^26 complex64 on an H200, where a copy takes 261 us. */

/* Rows of 1,024 take 259 us in tiles of this size, and 275 in tiles four times as large. */
constexpr unsigned TILE_BYTES = 16 * KIB;

/* A tile of columns is read in runs of adjacent items, and is made larger for longer runs. Columns
 * of 1,024 take 518 us in runs of 32 bytes, 356 in runs of 64, and 330 in runs of 128. Those of 256
 * gain a tenth more from runs of 256, in tiles of which two can run at once. Those of 336 in odd
 * rows gain a fifth, but those of 400 lose a tenth. */
constexpr unsigned RUN_BYTES = 128;
constexpr unsigned MAX_DOUBLED_TILE_BYTES = 88 * KIB;
constexpr unsigned MAX_TILE_BYTES = 200 * KIB;

/* A block's threads are doubled until each has at most this many numbers of the tile. */
constexpr unsigned THREAD_NUMBERS = 24;

/* About half of the blocks that run at once, if each has all the threads that it can. Rows of 1,000
 * take 280 us with this prefetch, 314 with none, and 298 with one twice as far ahead. */
constexpr unsigned PREFETCH_BLOCKS = 64;

/* Rows of 32 * 127 take 1,227 us against cuFFT's 1,911, but those of 251 2,946 against 783. */
constexpr unsigned MAX_ROUGH_RADIX = 127;

constexpr unsigned MAX_SWEEP_PASSES = MAX_MIDDLE_PASSES + 2;
constexpr unsigned BANK_ROW_BYTES = 128;

/* A prime, so that powers of two get places of their own. */
constexpr unsigned REMEMBERED_LENGTHS = 61;

/* The most that a block can have. */
unsigned shared_bytes_limit;

template <typename Real>
SweepKernel kernel_of(fft_kind kind)
{
	return kind == FFT_COMPLEX     ? sweep_lines<Real, FFT_COMPLEX>
	       : kind == FFT_FROM_REAL ? sweep_lines<Real, FFT_FROM_REAL>
				       : sweep_lines<Real, FFT_TO_REAL>;
}

SweepKernel kernel_of(fft_kind kind, bool single)
{
	return single ? kernel_of<float>(kind) : kernel_of<double>(kind);
}

SweepKernel adapted_kernel_of(bool single)
{
	return single ? sweep_lines<float, FFT_COMPLEX, true>
		      : sweep_lines<double, FFT_COMPLEX, true>;
}

unsigned power_of_two_within(unsigned count)
{
	return 1U << (31 - __builtin_clz(count));
}

struct Radices {
	unsigned items[MAX_SWEEP_PASSES], count;
};

#define LISTED(radix) radix,
constexpr unsigned FALLING_RADICES[] = {RADICES(LISTED)};
#undef LISTED

/* Appends exactly `count` falling radices from `most` to `least` whose product is `length`. */
bool radices_append(Radices &radices, unsigned length, unsigned count, unsigned most,
		    unsigned least)
{
	unsigned reach = 1;
	for (unsigned i = 0; i < count; i++)
		reach *= most;
	if (!count || length > reach)
		return length == 1;
	for (unsigned radix : FALLING_RADICES) {
		if (radix > most || radix < least || length % radix)
			continue;
		radices.items[radices.count++] = radix;
		if (radices_append(radices, length / radix, count - 1, radix, least))
			return true;
		radices.count--;
	}
	return false;
}

/* The first radix is as large as it can be, which keeps many loads under way, and the others as
 * even. Rows of 512 take 271 us as 16 * 8 * 4, but 301 as 8 * 8 * 8 and 309 as 16 * 16 * 2. */
Radices smooth_radices_of(unsigned length, unsigned count, unsigned least_first, unsigned least)
{
	for (unsigned first : FALLING_RADICES) {
		if (first < least_first || first < least || length % first)
			continue;
		for (unsigned least_later : {8U, 5U, least}) {
			Radices radices = {{first}, 1};
			if (radices_append(radices, length / first, count - 1, first, least_later))
				return radices;
		}
	}
	return {};
}

/* The fewest radices, but at least two. None if the length does not suit. */
Radices radices_search(unsigned length, unsigned least_first)
{
	unsigned rough = rough_part_of(length), rough_count = rough > 1;
	if (rough > MAX_ROUGH_RADIX)
		return {};
	for (unsigned count = 2; count <= MAX_SWEEP_PASSES; count++) {
		for (unsigned least : {4, 2, 1}) {
			Radices radices = smooth_radices_of(length / rough, count - rough_count,
							    least_first, least);
			if (!radices.count)
				continue;
			if (rough_count)
				radices.items[radices.count++] = rough;
			return radices;
		}
	}
	return {};
}

/* A job asks about the same few lengths each time that it is lowered, sized or launched. */
Radices radices_of(unsigned length, unsigned least_first)
{
	thread_local struct {
		unsigned length, least_first;
		Radices radices;
	} answers[REMEMBERED_LENGTHS];
	auto &answer = answers[(length + least_first) % REMEMBERED_LENGTHS];
	if (answer.length != length || answer.least_first != least_first)
		answer = {length, least_first, radices_search(length, least_first)};
	return answer.radices;
}

/* Lays out a tile of about this many lines. Odd counts keep threads to different banks. */
void tile_lay_out(SweepLaunch &launch, const line_fft_step &fft, unsigned lines)
{
	Sweep &sweep = launch.sweep;
	unsigned number_bytes = number_bytes_of(fft), columns = sweep.columns, groups = 1;
	if (columns <= lines) {
		groups = min_u64(lines / columns, sweep.groups);
	} else {
		/* Tiles are as even as whole sectors let them be. */
		unsigned grain = min_u64(SECTOR_BYTES / dtype_bytes(fft.in_dtype), lines);
		unsigned widest = power_of_two_within(lines);
		columns = min_u64(round_up(divide_up(columns, divide_up(columns, widest)), grain),
				  widest);
	}
	unsigned run_bytes = columns * number_bytes,
		 strands = strands_needed(fft.kind, sweep.first_radix);
	bool is_narrow = run_bytes < BANK_ROW_BYTES;
	if (is_narrow && groups > 1 &&
	    (sweep.groups_are_adjacent || sweep.strand_length * run_bytes < BANK_ROW_BYTES))
		strands |= 1;
	sweep.tile_groups = SmallDivisor::of(groups);
	sweep.tile_columns = SmallDivisor::of(columns);
	sweep.strands = SmallDivisor::of(strands);
	sweep.width = SmallDivisor::of(groups * strands * columns);
	sweep.pitch = (groups * strands | is_narrow) * columns;
	launch.shared_bytes = (sweep.strand_length * sweep.pitch + sweep.last_radix) * number_bytes;
}

/* The lines that follow each other in the input. */
uint64_t adjacent_lines(const Sweep &sweep)
{
	return (uint64_t)sweep.columns * (sweep.groups_are_adjacent ? sweep.groups : 1);
}

unsigned line_bytes_of(const Sweep &sweep, const line_fft_step &fft)
{
	return sweep.strand_length * strands_needed(fft.kind, sweep.first_radix) *
	       number_bytes_of(fft);
}

/* Whether a tile of full runs would run alone, so that memory idles while it computes. Such tiles
 * are prefetched, and are halved if their runs stay whole sectors. Rows of 10^6 take 831 us with
 * neither, 769 with the first and 707 with both. */
bool lines_are_long(const Sweep &sweep, const line_fft_step &fft)
{
	return RUN_BYTES / number_bytes_of(fft) * line_bytes_of(sweep, fft) > MAX_TILE_BYTES / 2;
}

/* Runs that begin within a sector share one at each end with another block, so longer runs waste
 * less. The two sweeps of 4,097 columns of 8,192 take 285 us instead of 294. Shorter sweeps gain
 * nothing, and those of 100 or 125 lose. */
bool wants_longest_runs(const Sweep &sweep)
{
	constexpr unsigned LEAST_LENGTH = 128, LEAST_COLUMNS = 1024;
	return sweep.groups_are_adjacent && !sweep.reads_reals &&
	       sweep.out.item_bytes % SECTOR_BYTES && sweep.columns >= LEAST_COLUMNS &&
	       sweep.length >= LEAST_LENGTH && sweep.length == power_of_two_within(sweep.length);
}

unsigned lines_wanted(const SweepLaunch &launch, const line_fft_step &fft)
{
	const Sweep &sweep = launch.sweep;
	unsigned line_bytes = line_bytes_of(sweep, fft);
	unsigned run_lines = RUN_BYTES / number_bytes_of(fft);
	if (4 * run_lines * line_bytes <= MAX_DOUBLED_TILE_BYTES && wants_longest_runs(sweep))
		run_lines *= 4;
	else if (2 * run_lines * line_bytes <= MAX_DOUBLED_TILE_BYTES)
		run_lines *= 2;
	else if (lines_are_long(sweep, fft) && fft.kind == FFT_COMPLEX && !sweep.reads_reals &&
		 sweep.in.item_bytes % SECTOR_BYTES == 0)
		run_lines /= 2;
	/* The strands of a real line are up to an eighth more than half of all. Convolutions of
	 * short lines gain a twentieth from tiles twice as large. */
	unsigned tile_bytes = launch.convolves            ? 2 * TILE_BYTES
			      : fft.kind == FFT_FROM_REAL ? TILE_BYTES / 8 * 9
							  : TILE_BYTES;
	unsigned lines =
		max_u64(tile_bytes / line_bytes, min_u64(adjacent_lines(sweep), run_lines));
	if (sweep.groups_are_adjacent && sweep.columns < lines)
		return sweep.columns * power_of_two_within(lines / sweep.columns);
	return lines;
}

/* Runs of one sector beat a further sweep only if they are aligned and there is just one sweep:
 * columns of 4,096 take 515 us against 569, but those of 3,000 in odd rows 804 against 662. */
unsigned lines_needed(const Sweep &sweep, const line_fft_step &fft)
{
	unsigned number_bytes = number_bytes_of(fft);
	bool sector_will_do = fft.kind == FFT_COMPLEX && sweep.length == fft.length &&
			      sweep.columns % (SECTOR_BYTES / number_bytes) == 0;
	return min_u64(adjacent_lines(sweep),
		       (sector_will_do ? 1 : 2) * SECTOR_BYTES / number_bytes);
}

/* Returns false if too few lines fit in shared memory. */
bool tile_choose(SweepLaunch &launch, const line_fft_step &fft)
{
	unsigned least = lines_needed(launch.sweep, fft);
	for (unsigned lines = lines_wanted(launch, fft);; lines = max_u64(lines / 2, least)) {
		tile_lay_out(launch, fft, lines);
		if (launch.shared_bytes <= shared_bytes_limit)
			return true;
		if (lines <= least)
			return false;
	}
}

/* Returns false if a grid cannot have that many blocks. */
bool grid_choose(SweepLaunch &launch, const line_fft_step &fft)
{
	Sweep &sweep = launch.sweep;
	unsigned most_threads = dtype_is_single(fft.in_dtype) ? MAX_SWEEP_THREADS<float>
							      : MAX_SWEEP_THREADS<double>;
	launch.threads = most_threads / 8;
	while (launch.threads < most_threads &&
	       launch.threads * THREAD_NUMBERS * number_bytes_of(fft) < launch.shared_bytes)
		launch.threads *= 2;
	sweep.group_tiles = divide_up(sweep.groups, sweep.tile_groups.value);
	sweep.column_tiles = divide_up(sweep.columns, sweep.tile_columns.value);
	launch.blocks = launch.slabs * sweep.group_tiles * sweep.column_tiles;
	bool reads_one_run = sweep.column_tiles == 1 && !sweep.groups_are_adjacent &&
			     fft.lines.length <= fft.length;
	unsigned run_bytes = sweep.tile_columns.value *
			     (sweep.groups_are_adjacent ? sweep.tile_groups.value : 1) *
			     (number_bytes_of(fft) / (sweep.reads_reals ? 2 : 1));
	if (reads_one_run)
		sweep.tile_in_bytes = sweep.tile_groups.value * sweep.in.group_items /
				      sweep.columns * sweep.in.item_bytes;
	else if (run_bytes >= PREFETCH_BYTES && lines_are_long(sweep, fft))
		sweep.run_bytes = run_bytes;
	if (sweep.tile_in_bytes >= SECTOR_BYTES || sweep.run_bytes)
		sweep.blocks_ahead = PREFETCH_BLOCKS * most_threads / launch.threads;
	return launch.blocks <= INT32_MAX;
}

/* Fills in the rest of a sweep whose lines are set. Returns false if the kernel cannot run it. */
bool sweep_arrange(SweepLaunch &launch, const line_fft_step &fft)
{
	Sweep &sweep = launch.sweep;
	if (sweep.length > MAX_TILE_BYTES / sizeof(float))
		return false;
	Radices radices = radices_of(sweep.length, launch.convolves ? MAX_RADIX : 1);
	if (!radices.count)
		return false;
	sweep.inverse = fft.inverse;
	sweep.first_radix = radices.items[0];
	sweep.strand_length = sweep.length / sweep.first_radix;
	sweep.first_butterflies = SmallDivisor::of(
		fft.kind == FFT_TO_REAL ? sweep.strand_length / 2 + 1 : sweep.strand_length);
	sweep.first_half_turns = -2.0 / sweep.length;
	sweep.last_radix = radices.items[radices.count - 1];
	sweep.last_butterflies = SmallDivisor::of(sweep.strand_length / sweep.last_radix);
	sweep.last_span = sweep.length / sweep.last_radix;
	sweep.rough_shares = SmallDivisor::of(divide_up(sweep.last_radix / 2 + 1, ROUGH_PAIRS));
	if (!tile_choose(launch, fft) || !grid_choose(launch, fft))
		return false;

	sweep.middle_count = radices.count - 2;
	for (unsigned p = 0, span = sweep.strand_length; p < sweep.middle_count; p++) {
		unsigned radix = radices.items[p + 1];
		sweep.middle[p] = {SmallDivisor::of(radix), SmallDivisor::of(span / radix),
				   sweep.strand_length / radix * sweep.width.value, -2.0 / span};
		span /= radix;
	}
	return true;
}

/* The sweep for one factor of the length, after those whose product is `done`. */
SweepLaunch sweep_of(const line_fft_step &fft, uint32_t done, uint32_t factor)
{
	uint32_t left = fft.length / done, later = left / factor, columns = done * fft.lines.inner;
	uint64_t in_items = done == 1 ? fft.lines.length : left;
	uint64_t out_items = fft.kind == FFT_FROM_REAL ? left / 2 + 1 : left;
	uint32_t used_items = min_u64(in_items, left);

	uint32_t in_bytes =
		columns * (done == 1 ? dtype_bytes(fft.in_dtype) : number_bytes_of(fft));
	uint32_t out_bytes = columns * (number_bytes_of(fft) / (fft.kind == FFT_TO_REAL ? 2 : 1));

	SweepLaunch launch = {};
	Sweep &sweep = launch.sweep;
	sweep.length = factor;
	sweep.columns = columns;
	sweep.adapter.kept_results = UINT32_MAX;
	sweep.reads_reals = done == 1 && !dtype_is_complex(fft.in_dtype);
	sweep.in_items = used_items / later;
	sweep.longer_groups = used_items % later;
	if (later == 1) {
		launch.slabs = 1;
		sweep.groups = fft.lines.outer;
		sweep.in = {0, in_items * columns, in_bytes};
		sweep.out = {0, out_items * columns, out_bytes};
		sweep.scale = fft.scale;
	} else {
		launch.slabs = fft.lines.outer;
		sweep.groups = later;
		sweep.groups_are_adjacent = true;
		sweep.in = {in_items * columns, columns, later * in_bytes};
		sweep.out = {out_items * columns, (uint64_t)factor * columns, out_bytes};
		sweep.scale = 1;
		sweep.group_half_turns = -2.0 / left;
	}
	return launch;
}

/* Splits the length as evenly as it can. Only the last sweep can have a rough radix. */
Sweeps sweeps_in(const line_fft_step &fft, unsigned count, bool convolves)
{
	/* The kernels count groups, a line's items and the bytes between them in 32 bits. */
	if (fft.lines.outer > INT32_MAX || fft.length > INT32_MAX / fft.lines.inner)
		return {};
	uint32_t factors[MAX_SWEEPS] = {1, 1, 1};
	factors[count - 1] = rough_part_of(fft.length);
	uint32_t left = fft.length / factors[count - 1];
	for (uint32_t prime : {13, 11, 7, 5, 3, 2})
		for (; left % prime == 0; left /= prime)
			*std::min_element(factors, factors + count) *= prime;

	Sweeps sweeps = {{}, count, fft.kind, dtype_is_single(fft.in_dtype)};
	for (uint32_t i = 0, done = 1; i < count; done *= factors[i++]) {
		sweeps.items[i] = sweep_of(fft, done, factors[i]);
		sweeps.items[i].convolves = convolves;
		uint64_t item_bytes =
			fft.length / factors[i] * fft.lines.inner * number_bytes_of(fft);
		if (factors[i] == 1 || item_bytes > UINT32_MAX ||
		    !sweep_arrange(sweeps.items[i], fft))
			return {};
	}
	return sweeps;
}

} // namespace

void line_fft_open()
{
	int device = 0, bytes = 0;
	cudaGetDevice(&device);
	cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
	shared_bytes_limit = min_u64(bytes, MAX_TILE_BYTES);
	for (fft_kind kind : {FFT_COMPLEX, FFT_FROM_REAL, FFT_TO_REAL})
		for (bool single : {false, true})
			if (!shared_memory_ask(kernel_of(kind, single), shared_bytes_limit))
				shared_bytes_limit = 0;
	for (bool single : {false, true})
		for (SweepKernel kernel : {adapted_kernel_of(single), convolving_kernel_of(single)})
			if (!shared_memory_ask(kernel, shared_bytes_limit))
				shared_bytes_limit = 0;
}

Sweeps sweeps_of(const line_fft_step &fft)
{
	for (unsigned count = 1; count <= (fft.kind == FFT_COMPLEX ? MAX_SWEEPS : 1); count++)
		if (Sweeps sweeps = sweeps_in(fft, count, false); sweeps.count)
			return sweeps;
	return {};
}

Sweeps convolving_sweeps_of(const line_fft_step &fft)
{
	return sweeps_in(fft, 1, true);
}

void input_fold(Sweeps &sweeps, const line_fft_step &fft)
{
	SweepLaunch &launch = sweeps.items[0];
	Adapter &adapter = launch.sweep.adapter;
	adapter.item_step = launch.sweep.groups;
	adapter.folded_bins = used_items_of(fft);
	adapter.pairs = fft.length / 2;
	adapter.fold_half_turns = 2.0 / fft.length;
	launch.is_adapted = true;
}

void input_adapt(Sweeps &sweeps, const line_fft_step &fft, const void *factors)
{
	SweepLaunch &launch = sweeps.items[0];
	Sweep &sweep = launch.sweep;
	uint32_t step = sweep.groups_are_adjacent ? sweep.groups : 1;
	sweep.in_items = used_items_of(fft) / step;
	sweep.longer_groups = used_items_of(fft) % step;
	sweep.adapter.item_step = step;
	sweep.adapter.hermitian_length = fft.kind == FFT_TO_REAL ? fft.length : 0;
	sweep.adapter.item_factors = factors;
	launch.is_adapted |= factors || fft.kind == FFT_TO_REAL;
}

void output_adapt(Sweeps &sweeps, const line_fft_step &fft, const void *factors)
{
	SweepLaunch &launch = sweeps.items[sweeps.count - 1];
	Sweep &sweep = launch.sweep;
	sweep.adapter.result_factors = factors;
	sweep.adapter.inner = Divisor<uint32_t>::of(fft.lines.inner);
	sweep.out.group_items = sweep.adapter.kept_results = results_of(fft) * fft.lines.inner;
	/* Reals are twice the real parts of what half of their spectrum gives. */
	if (fft.kind == FFT_TO_REAL) {
		sweep.adapter.writes_reals = true;
		sweep.out.item_bytes /= 2;
		sweep.scale *= 2;
	}
	launch.is_adapted = true;
}

void sweeps_launch(const Sweeps &sweeps, const void *in, const SweepOutputs &outputs,
		   const Watch *watch, cudaStream_t stream)
{
	for (unsigned i = 0; i < sweeps.count; i++) {
		const SweepLaunch &launch = sweeps.items[i];
		void *out = outputs[MAX_SWEEPS - sweeps.count + i];
		SweepKernel kernel = launch.convolves    ? convolving_kernel_of(sweeps.single)
				     : launch.is_adapted ? adapted_kernel_of(sweeps.single)
							 : kernel_of(sweeps.kind, sweeps.single);
		kernel<<<(unsigned)launch.blocks, launch.threads, launch.shared_bytes, stream>>>(
			launch.sweep, in, out, watch);
		in = out;
	}
}
