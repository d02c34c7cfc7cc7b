/* Folding a run: evenly spaced items in shared memory, which one thread takes in order.
 *
 * Only this depends on the items' dtype. It is chosen once for each run, so one kernel serves all
 * dtypes, and the loops are short enough to keep up with memory. */
#pragma once

#include "cuda/reduce/merge.cuh"

/* How a run's items, or the parts of complex ones, are read. */
enum class Reading : uint8_t {
	BITS8,
	BITS16,
	BITS32,
	BITS64,
	FLOAT16,
	BFLOAT16,
	FLOAT32,
	FLOAT64,
	ANY_ITEMS, /* by partial_add, for the rare casts and for most work on complex numbers */
	PARTIALS
};

/* What the host works out for the runs of a step. */
struct RunRule {
	Reading reading;
	bool counts;       /* the items that pass the test below */
	uint8_t top_byte;  /* 1 for bools, any of whose bytes but 0 is true */
	uint64_t sign_bit; /* of signed integers; flipping it makes them unsigned */
	/* An item passes if its bits under the mask are from 1 to the limit. */
	uint64_t mask, limit;
};

struct Run {
	const char *first;
	unsigned count, stride_bytes;
	uint64_t first_position, position_stride;
};

template <typename Stored, typename Visit>
__device__ __forceinline__ void run_visit(const Run &run, Visit visit)
{
	const char *item = run.first;
#pragma unroll 4
	for (unsigned k = 0; k < run.count; k++, item += run.stride_bytes)
		visit(*reinterpret_cast<const Stored *>(item), k);
}

/* ---- Integers ---- */

template <typename Bits>
using Word = std::conditional_t<sizeof(Bits) == 8, uint64_t, uint32_t>;

/* The item less the least of its dtype. */
template <typename Bits>
__device__ __forceinline__ Word<Bits> unsigned_of(const RunRule &rule, Bits bits)
{
	Word<Bits> word = bits ^ (Word<Bits>)rule.sign_bit;
	if constexpr (sizeof(Bits) == 1)
		return min(word, (uint32_t)rule.top_byte);
	else
		return word;
}

template <typename Bits>
__device__ __forceinline__ uint64_t integers_sum(const RunRule &rule, const Run &run)
{
	std::conditional_t<sizeof(Bits) <= 2, uint32_t, uint64_t> sum = 0;
	run_visit<Bits>(run, [&](Bits bits, unsigned) { sum += unsigned_of(rule, bits); });
	return sum - run.count * rule.sign_bit;
}

template <typename Bits>
__device__ __forceinline__ unsigned passes_count(const RunRule &rule, const Run &run)
{
	Word<Bits> mask = rule.mask, limit = rule.limit;
	unsigned count = 0;
	run_visit<Bits>(run, [&](Bits bits, unsigned) { count += (bits & mask) - 1 < limit; });
	return count;
}

template <typename Bits>
__device__ __forceinline__ partial integers_extreme(const reducer &reducer, const RunRule &rule,
						    const Run &run)
{
	Word<Bits> flip = reduction_seeks_least(reducer.reduction) ? ~Word<Bits>{} : 0, best = 0;
	unsigned best_at = 0;
	run_visit<Bits>(run, [&](Bits bits, unsigned k) {
		Word<Bits> key = unsigned_of(rule, bits) ^ flip;
		best_at = key > best ? k : best_at;
		best = key > best ? key : best;
	});
	partial result = partial_begin(&reducer);
	result.integer = ((best ^ flip) - rule.sign_bit) ^ extreme_key_flip(&reducer);
	result.position = run.first_position + best_at * run.position_stride;
	return result;
}

/* ---- Reals. `read` gives a stored item's float or double. ---- */

template <bool IS_LONG, typename Stored, typename Read>
__device__ __forceinline__ partial reals_sum(bool skip_nan, const Run &run, Read read)
{
	partial result = {};
	unsigned count = 0;
	run_visit<Stored>(run, [&](Stored stored, unsigned) {
		auto item = read(stored);
		bool is_taken = item == item || !skip_nan;
		count += is_taken;
		item = is_taken ? item : 0;
		if constexpr (IS_LONG)
			long_sum_add(&result.real, &result.real_rest, item);
		else
			result.real += item;
	});
	result.count = count;
	return result;
}

/* Adds a few floats pairwise before it widens them, which is the costly part. */
template <typename Stored, typename Read>
__device__ __forceinline__ partial floats_sum(const Run &run, Read read)
{
	partial result = {};
	result.count = run.count;
	const char *first = run.first;
	int left = run.count;
	auto item = [&](int k) {
		return read(*reinterpret_cast<const Stored *>(first + k * run.stride_bytes));
	};
	auto four = [&](int k) { return (item(k) + item(k + 1)) + (item(k + 2) + item(k + 3)); };
	auto if_left = [&](int k) { return k < left ? item(k) : 0; };
#pragma unroll 1
	for (; left >= 8; left -= 8, first += 8 * run.stride_bytes)
		result.real += four(0) + four(4);
#pragma unroll 1
	for (; left > 0; left -= 4, first += 4 * run.stride_bytes)
		result.real += (item(0) + if_left(1)) + (if_left(2) + if_left(3));
	return result;
}

template <typename Stored, typename Read>
__device__ __forceinline__ partial reals_product(bool skip_nan, const Run &run, Read read)
{
	partial result = {};
	result.real = 1;
	run_visit<Stored>(run, [&](Stored stored, unsigned) {
		auto item = read(stored);
		result.real *= item == item || !skip_nan ? item : 1;
	});
	return result;
}

/* Leaves out the NaNs at the start, if they are to be skipped. */
template <typename Stored, typename Read>
__device__ __forceinline__ Run run_trimmed(bool skip_nan, Run run, Read read)
{
#pragma unroll 1
	while (skip_nan && run.count && isnan(read(*reinterpret_cast<const Stored *>(run.first)))) {
		run.first += run.stride_bytes;
		run.first_position += run.position_stride;
		run.count--;
	}
	return run;
}

/* Distances are from the first item. That costs at most a factor of the run's length in precision,
 * and spares a second pass. */
template <typename Stored, typename Read>
__device__ __forceinline__ partial reals_moments(bool skip_nan, const Run &whole, Read read)
{
	partial result = {};
	Run run = run_trimmed<Stored>(skip_nan, whole, read);
	if (!run.count)
		return result;
	double origin = read(*reinterpret_cast<const Stored *>(run.first));
	unsigned count = 0;
	run_visit<Stored>(run, [&](Stored stored, unsigned) {
		auto item = read(stored);
		if (item == item || !skip_nan) {
			double distance = item - origin;
			result.real_rest += distance;
			result.squares = fma(distance, distance, result.squares);
			count++;
		}
	});
	result.real = origin;
	result.count = count;
	return result;
}

/* Turns the sums of distances from an item into those of a partial. */
__device__ __forceinline__ partial moments_centred(partial sums)
{
	if (!sums.count)
		return sums;
	double sum = sums.real_rest;
	sums.real_rest = sum / (unsigned)sums.count;
	/* Squares that have overflowed stay infinite, unless an item was not finite. */
	if (!isinf(sums.squares) || !isfinite(sum))
		sums.squares = fma(-sum, sums.real_rest, sums.squares);
	sums.squares = sums.squares < 0 ? 0 : sums.squares;
	return sums;
}

template <typename Stored, typename Read>
__device__ __forceinline__ partial reals_extreme(const reducer &reducer, const Run &whole,
						 Read read)
{
	partial result = partial_begin(&reducer);
	Run run = run_trimmed<Stored>(reducer.skip_nan, whole, read);
	if (!run.count)
		return result;
	using Real = decltype(read(Stored{}));
	Real sign = reduction_seeks_least(reducer.reduction) ? -1 : 1;
	Real best = sign * read(*reinterpret_cast<const Stored *>(run.first));
	unsigned best_at = 0;
	run_visit<Stored>(run, [&](Stored stored, unsigned k) {
		Real item = sign * read(stored);
		bool wins = !(item <= best) & (best == best) & (item == item || !reducer.skip_nan);
		best_at = wins ? k : best_at;
		best = wins ? item : best;
	});
	result.integer = extreme_key_of_real(&reducer, sign * best);
	result.position = run.first_position + best_at * run.position_stride;
	return result;
}

template <typename Stored, typename Read>
__device__ __forceinline__ partial reals_fold(const reducer &reducer, const Run &run, Read read)
{
	switch (reducer.kind) {
	case PARTIAL_SHORT_SUM:
		return reducer.skip_nan ? reals_sum<false, Stored>(true, run, read)
					: floats_sum<Stored>(run, read);
	case PARTIAL_LONG_SUM:
		return reals_sum<true, Stored>(reducer.skip_nan, run, read);
	case PARTIAL_PRODUCT:
		return reals_product<Stored>(reducer.skip_nan, run, read);
	case PARTIAL_EXTREME:
		return reals_extreme<Stored>(reducer, run, read);
	case PARTIAL_MOMENTS:
		return reals_moments<Stored>(reducer.skip_nan, run, read);
	default:
		return {};
	}
}

/* ---- Choosing ---- */

template <typename Bits>
__device__ __forceinline__ partial integers_fold(const reducer &reducer, const RunRule &rule,
						 const Run &run)
{
	auto real_of = [&](Bits bits) {
		if constexpr (sizeof(Bits) == 8)
			return rule.sign_bit ? (double)(int64_t)bits : (double)bits;
		else
			return (double)unsigned_of(rule, bits) - (uint32_t)rule.sign_bit;
	};
	partial result = partial_begin(&reducer);
	if (reducer.kind == PARTIAL_EXTREME)
		return integers_extreme<Bits>(reducer, rule, run);
	if (reducer.kind == PARTIAL_MOMENTS)
		return reals_moments<Bits>(false, run, real_of);
	if (reducer.kind == PARTIAL_INTEGER_PRODUCT) {
		run_visit<Bits>(run, [&](Bits bits, unsigned) {
			result.integer *= unsigned_of(rule, bits) - rule.sign_bit;
		});
	} else if (reducer.kind == PARTIAL_INTEGER_SUM && rule.counts) {
		unsigned count = passes_count<Bits>(rule, run);
		result.integer = reducer.reduction == REDUCE_ALL ? run.count - count : count;
	} else if (reducer.kind == PARTIAL_INTEGER_SUM || sizeof(Bits) < 8) {
		result.integer = integers_sum<Bits>(rule, run);
		result.count = run.count;
		if (reducer.kind != PARTIAL_INTEGER_SUM)
			result.real = (double)(int64_t)result.integer;
	} else {
		return reals_sum<true, Bits>(false, run, real_of);
	}
	return result;
}

__device__ __forceinline__ float float16_read(uint16_t bits)
{
#ifdef __CUDA_ARCH__
	float value;
	asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
	return value;
#else
	return half_value(bits, DTYPE_FLOAT16);
#endif
}

__device__ __forceinline__ partial numbers_fold(const reducer &reducer, const RunRule &rule,
						const Run &run)
{
	auto as_it_is = [](auto real) { return real; };
	switch (rule.reading) {
	case Reading::FLOAT32:
		return reals_fold<float>(reducer, run, as_it_is);
	case Reading::FLOAT64:
		return reals_fold<double>(reducer, run, as_it_is);
	case Reading::FLOAT16:
		return reals_fold<uint16_t>(reducer, run,
					    [](uint16_t bits) { return float16_read(bits); });
	case Reading::BFLOAT16:
		return reals_fold<uint16_t>(
			reducer, run, [](uint16_t bits) { return __uint_as_float(bits << 16); });
	case Reading::BITS8:
		return integers_fold<uint8_t>(reducer, rule, run);
	case Reading::BITS16:
		return integers_fold<uint16_t>(reducer, rule, run);
	case Reading::BITS32:
		return integers_fold<uint32_t>(reducer, rule, run);
	default:
		return integers_fold<uint64_t>(reducer, rule, run);
	}
}

/* Only the general kernels take complex numbers, ANY_ITEMS and PARTIALS. */
template <bool IS_GENERAL>
__device__ __forceinline__ partial run_fold(const reducer &reducer, const RunRule &rule, Run run)
{
	partial result = partial_begin(&reducer);
	if (!run.count)
		return result;
	if (IS_GENERAL && rule.reading >= Reading::ANY_ITEMS) {
#pragma unroll 1
		for (; run.count; run.count--) {
			partial item = rule.reading == Reading::PARTIALS
					       ? partial_as_item(&reducer, run.first, 0,
								 run.first_position)
					       : partial_of_item(&reducer, run.first, 0,
								 run.first_position);
			result = partial_merge(&reducer, result, item);
			run.first += run.stride_bytes;
			run.first_position += run.position_stride;
		}
		return result;
	}
	/* The imaginary parts of complex numbers go first. */
	unsigned part_bytes = rule.reading == Reading::FLOAT32 ? sizeof(float) : sizeof(double);
	run.first += reducer.is_complex ? part_bytes : 0;
	partial imaginary = {};
#pragma unroll 1
	for (bool is_imaginary = reducer.is_complex;; is_imaginary = false) {
		result = numbers_fold(reducer, rule, run);
		if (reducer.kind == PARTIAL_MOMENTS)
			result = moments_centred(result);
		if (!is_imaginary)
			break;
		imaginary = result;
		run.first -= part_bytes;
	}
	if (reducer.is_complex) {
		result.imaginary = imaginary.real;
		result.imaginary_rest = imaginary.real_rest;
		result.squares += imaginary.squares;
	}
	return result;
}
