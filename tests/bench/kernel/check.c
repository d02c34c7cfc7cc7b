/* Checks results without keeping the inputs or a second copy of the answer. */
#include "tests/bench/kernel/check.h"

#include <assert.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "proto/base/base.h"
#include "tests/bench/alloc.h"
#include "tests/bench/kernel/formula_check.h"
#include "tests/bench/kernel/random_items.h"
#include "tests/bench/kernel/weighted_total.h"
#include "tests/bench/parallel.h"
#include "tests/bench/reference.h"

/* As a share of a row's norm, or of a bin's power. Single precision gives about 2e-7, and one wrong
 * bin among 4,096 about 1e-2. */
#define TOLERANCE 1e-5

/* Enough to make little of the roots that each call of reference_fft computes. */
#define FRAMES_AT_ONCE 32

/* The check of a select finds its place in the result at the start of each stretch. */
#define STRETCH_ITEMS 4096

/* What a result holds where nothing has been written. */
#define SPOILED_WORD UINT32_MAX

struct pass {
	const struct answer *answer;
	const void *data;
	/* Takes items `first` to `end`, which lie in one segment. */
	uint64_t (*visit)(const struct pass *pass, uint64_t segment, uint64_t first, uint64_t end);
	const float complex *item_weights;
};

static uint64_t segments_visit(const void *context, uint64_t first, uint64_t end)
{
	const struct pass *pass = context;
	const struct kernel_work *work = pass->answer->work;

	uint64_t segment = 0;
	for (uint64_t limit = work->segment_count; limit - segment > 1;) {
		uint64_t middle = (segment + limit) / 2;
		if ((uint64_t)work->offsets[middle] <= first)
			segment = middle;
		else
			limit = middle;
	}

	uint64_t sum = 0;
	for (; first < end; segment++) {
		uint64_t stop = min_u64(end, work->offsets[segment + 1]);
		sum += pass->visit(pass, segment, first, stop);
		first = stop;
	}
	return sum;
}

static uint64_t sum_over_items(struct pass pass)
{
	return parallel_sum_in_shares(pass.answer->work->count, LEAST_ITEMS_PER_THREAD,
				      segments_visit, &pass);
}

static uint64_t sum_over_rows(uint64_t (*visit)(const void *, uint64_t, uint64_t), struct pass pass)
{
	const struct kernel_work *work = pass.answer->work;
	return parallel_sum_in_shares(work->rows, LEAST_ITEMS_PER_THREAD / work->spec.length, visit,
				      &pass);
}

/* A key's bits, as a number that has the key's order. No float key is a NaN or a zero. */
HOT_INLINE uint64_t key_rank(enum kernel_op op, const void *keys, uint64_t i)
{
	if (op == KERNEL_SORT_U64)
		return ((const uint64_t *)keys)[i];
	uint32_t bits = ((const uint32_t *)keys)[i];
	return op == KERNEL_SORT_U32 ? bits : bits ^ (-(bits >> 31) | 1u << 31);
}

static uint64_t keys_hash(const struct pass *pass, uint64_t segment, uint64_t first, uint64_t end)
{
	enum kernel_op op = pass->answer->work->spec.op;
	uint64_t salt = random_bits_at(0, segment), sum = 0;
	for (uint64_t i = first; i < end; i++)
		sum += random_mix(key_rank(op, pass->data, i) + salt);
	return sum;
}

/* Like keys_hash, but a key that is less than the one before it spoils the sum. */
static uint64_t sorted_hash(const struct pass *pass, uint64_t segment, uint64_t first, uint64_t end)
{
	const struct kernel_work *work = pass->answer->work;
	enum kernel_op op = work->spec.op;
	uint64_t salt = random_bits_at(0, segment), sum = 0;
	uint64_t last =
		first > (uint64_t)work->offsets[segment] ? key_rank(op, pass->data, first - 1) : 0;

	for (uint64_t i = first; i < end; i++) {
		uint64_t key = key_rank(op, pass->data, i);
		sum += random_mix(key + salt) + (key < last);
		last = key;
	}
	return sum;
}

/* The input's key at an index, as a number that has the key's order. */
HOT_INLINE uint64_t input_key_rank(const struct kernel_work *work, uint64_t i)
{
	const uint64_t seed = work->seed, sign = (uint64_t)1 << 63;
	if (work->spec.op == KERNEL_SORT_PAIRS)
		return random_at(seed, i);
	if (work->spec.op == KERNEL_ARGSORT_I64)
		return ((uint64_t)random_at(seed, 2 * i + 1) << 32 | random_at(seed, 2 * i)) ^ sign;

	union {
		double value;
		uint64_t bits;
	} key = {normal_double_at(seed, i)};
	if (work->spec.op == KERNEL_ARGSORT)
		key.value = (float)key.value;
	return key.bits ^ (-(key.bits >> 63) | sign);
}

/* Where an item of the result came from. In a sort of pairs, its value tells. */
HOT_INLINE uint64_t source_index(const struct kernel_work *work, const void *result, uint64_t i)
{
	if (work->spec.op == KERNEL_SORT_PAIRS)
		return ((const uint32_t *)result)[work->count + i] - FIRST_VALUE_BITS;
	return ((const uint64_t *)result)[i];
}

/* Pairs of key and index that rise strictly are all different, so the indices are a permutation. */
static uint64_t order_faults(const struct pass *pass, uint64_t segment, uint64_t first,
			     uint64_t end)
{
	(void)segment;
	const struct kernel_work *work = pass->answer->work;
	uint64_t last_index = first ? source_index(work, pass->data, first - 1) : 0;
	uint64_t last_key = input_key_rank(work, last_index), faults = 0;

	for (uint64_t i = first; i < end; i++) {
		uint64_t index = source_index(work, pass->data, i),
			 key = input_key_rank(work, index);
		bool rises = (key > last_key) | ((key == last_key) & (index > last_index));
		faults += (index >= work->count) + (i > 0 && !rises);
		if (work->spec.op == KERNEL_SORT_PAIRS)
			faults += ((const uint32_t *)pass->data)[i] != key;
		last_index = index;
		last_key = key;
	}
	return faults;
}

static uint64_t search_faults(const struct pass *pass, uint64_t segment, uint64_t first,
			      uint64_t end)
{
	(void)segment;
	const struct kernel_work *work = pass->answer->work;
	const uint64_t *places = pass->data;
	uint64_t seed = work->seed, count = kernel_work_sorted_count(work), faults = 0;

	for (uint64_t i = first; i < end; i++) {
		float value = kernel_work_sought(work, i);
		uint64_t place = places[i];
		faults += place > count ||
			  (place > 0 && rising_normal_float_at(seed, place - 1, count) >= value) ||
			  (place < count && rising_normal_float_at(seed, place, count) < value);
	}
	return faults;
}

/* Each result must follow from its own item and the result before it in its line. */
static uint64_t any_scan_faults(const struct pass *pass, uint64_t segment, uint64_t first,
				uint64_t end)
{
	(void)segment;
	const struct kernel_work *work = pass->answer->work;
	const struct kernel_shapes *shapes = &work->shapes;
	const enum scan_option option = work->spec.scan;
	const int32_t *totals = pass->data;
	int32_t start = option == SCAN_INITIAL || option == SCAN_STREAM ? SCAN_START : 0;
	if (option == SCAN_MAXIMUM)
		start = INT32_MIN;

	uint64_t stride = 1, faults = 0;
	for (unsigned axis = shapes->first_axis + 1; axis < shapes->ndim; axis++)
		stride *= shapes->whole[axis];
	uint64_t position_bits = (shapes->whole[shapes->first_axis] - 1) * stride;
	uint64_t first_position = option == SCAN_REVERSE ? position_bits : 0;
	uint64_t step = option == SCAN_REVERSE ? -stride : stride;

	for (uint64_t i = first; i < end; i++) {
		int32_t before = (i & position_bits) == first_position ? start : totals[i - step];
		int32_t item = (int32_t)random_at(work->seed, i);
		int32_t sum = (int32_t)((uint32_t)before + (uint32_t)item);
		faults += totals[i] != (option != SCAN_MAXIMUM ? sum
					: item > before        ? item
							       : before);
	}
	return faults;
}

static uint64_t scan_faults(const struct pass *pass, uint64_t segment, uint64_t first, uint64_t end)
{
	const struct kernel_work *work = pass->answer->work;
	const uint32_t *sums = pass->data;
	uint32_t last = first > (uint64_t)work->offsets[segment] ? sums[first - 1] : 0;
	uint64_t faults = 0;

	for (uint64_t i = first; i < end; last = sums[i++])
		faults += sums[i] != last + random_at(work->seed, i);
	return faults;
}

static uint64_t float_scan_faults(const struct pass *pass, uint64_t segment, uint64_t first,
				  uint64_t end)
{
	(void)segment;
	uint64_t seed = pass->answer->work->seed, faults = 0;
	const float *sums = pass->data;
	float last = first ? sums[first - 1] : 0;

	for (uint64_t i = first; i < end; last = sums[i++])
		faults += sums[i] != last + whole_float_at(seed, i);
	return faults;
}

static uint64_t gather_faults(const struct pass *pass, uint64_t segment, uint64_t first,
			      uint64_t end)
{
	(void)segment;
	const struct kernel_work *work = pass->answer->work;
	const uint32_t *items = pass->data;
	uint64_t faults = 0;

	for (uint64_t i = first; i < end; i++)
		faults += items[i] != random_at(work->seed, kernel_work_position(work, i));
	return faults;
}

static uint64_t interval_faults(const struct pass *pass, uint64_t segment, uint64_t first,
				uint64_t end)
{
	const struct kernel_work *work = pass->answer->work;
	const uint32_t *items = pass->data;
	uint64_t source = kernel_work_position(work, segment) + first - work->offsets[segment];
	uint64_t faults = 0;

	for (uint64_t i = first; i < end; i++)
		faults += items[i] != random_at(work->seed, source++);
	return faults;
}

static uint64_t rows_weigh(const void *context, uint64_t first, uint64_t end)
{
	const struct pass *pass = context;
	uint64_t length = pass->answer->work->spec.length;

	for (uint64_t row = first; row < end; row++) {
		const float complex *items = (const float complex *)pass->data + row * length;
		double complex sum = 0;
		for (uint64_t i = 0; i < length; i++)
			sum += (double complex)items[i] * pass->item_weights[i];
		pass->answer->row_sums[row] = sum;
	}
	return 0;
}

/* Freivalds' check. The transform's matrix is symmetric, so a row's bins times any weights sum to
 * its items times the transform of those weights. One reference transform thus covers all rows. */
static void row_sums_make(struct answer *answer, const void *items)
{
	const struct kernel_work *work = answer->work;
	uint64_t length = work->spec.length;
	AUTO_FREE float complex *weights = alloc_or_exit(length * sizeof *weights);
	AUTO_FREE float complex *transformed = alloc_or_exit(length * sizeof *transformed);

	assert(length > 0);
	answer->bin_weights = alloc_or_exit(length * sizeof *answer->bin_weights);
	for (uint64_t k = 0; k < length; k++)
		weights[k] = answer->bin_weights[k] = bin_weight_at(~work->seed, k);
	reference_fft(weights, 1, length, transformed);
	for (uint64_t i = 0; i < length && work->spec.op == KERNEL_IFFT; i++)
		transformed[i] = conjf(transformed[i]) / (float)length;

	answer->row_sums = alloc_or_exit(work->rows * sizeof *answer->row_sums);
	sum_over_rows(rows_weigh, (struct pass){answer, items, .item_weights = transformed});
}

static uint64_t row_faults(const void *context, uint64_t first, uint64_t end)
{
	const struct pass *pass = context;
	const struct answer *answer = pass->answer;
	uint64_t length = answer->work->spec.length, faults = 0;
	/* Items have a mean square of 2/3. */
	double norm = sqrt(2.0 / 3) * (answer->work->spec.op == KERNEL_FFT ? (double)length : 1);

	for (uint64_t row = first; row < end; row++) {
		const float complex *bins = (const float complex *)pass->data + row * length;
		double complex sum = 0;
		for (uint64_t k = 0; k < length; k++)
			sum += (double complex)bins[k] * (double)answer->bin_weights[k];
		faults += !(cabs(sum - answer->row_sums[row]) <= TOLERANCE * norm);
	}
	return faults;
}

/* Among 2^26 bins, this notices an error of about a fifth of one typical bin. */
static bool weighted_total_matches(const struct answer *answer, const float complex *bins)
{
	/* Each float of an item has a mean square of 1/3. */
	const struct kernel_work *work = answer->work;
	double energy = (double)work->input_bytes[INPUT_ITEMS] / sizeof(float) / 3;
	for (unsigned i = 0; i < work->shapes.axis_count; i++)
		energy *= (double)work->shapes.whole[work->shapes.first_axis + i];
	return cabs(weighted_total_of_bins(work, bins) - answer->weighted_total) <=
	       TOLERANCE * sqrt(energy);
}

static uint64_t frames_add_power(const void *context, uint64_t first, uint64_t end)
{
	static pthread_mutex_t mean_power_lock = PTHREAD_MUTEX_INITIALIZER;
	const struct pass *pass = context;
	const struct kernel_work *work = pass->answer->work;
	uint64_t length = work->spec.length;
	AUTO_FREE float complex *frames = alloc_or_exit(FRAMES_AT_ONCE * length * sizeof *frames);
	AUTO_FREE float complex *bins = alloc_or_exit(FRAMES_AT_ONCE * length * sizeof *bins);
	AUTO_FREE double *sums = alloc_or_exit(length * sizeof *sums);
	memset(sums, 0, length * sizeof *sums);

	for (; first < end; first += FRAMES_AT_ONCE) {
		uint64_t count = min_u64(end - first, FRAMES_AT_ONCE);
		const int16_t *sample = (const int16_t *)pass->data + 2 * first * length;
		for (float complex *frame = frames; frame < frames + count * length;
		     frame += length)
			for (uint64_t i = 0; i < length; i++, sample += 2)
				frame[i] = ((float)sample[0] + (float)sample[1] * I) *
					   crealf(pass->item_weights[i]);
		reference_fft(frames, count, length, bins);
		for (const float complex *bin = bins; bin < bins + count * length;)
			for (uint64_t k = 0; k < length; k++, bin++)
				sums[k] += creal(*bin) * creal(*bin) + cimag(*bin) * cimag(*bin);
	}

	pthread_mutex_lock(&mean_power_lock);
	for (uint64_t k = 0; k < length; k++)
		pass->answer->mean_power[k] += sums[k] / (double)work->rows;
	pthread_mutex_unlock(&mean_power_lock);
	return 0;
}

static void mean_power_make(struct answer *answer, const void *samples)
{
	uint64_t length = answer->work->spec.length;
	AUTO_FREE float complex *hann = alloc_or_exit(length * sizeof *hann);

	answer->mean_power = alloc_or_exit(length * sizeof *answer->mean_power);
	for (uint64_t i = 0; i < length; i++) {
		hann[i] = (float)(0.5 - 0.5 * cos(2 * M_PI * (double)i / (double)length));
		answer->mean_power[i] = 0;
	}
	sum_over_rows(frames_add_power, (struct pass){answer, samples, .item_weights = hann});
}

static bool power_matches(const struct answer *answer, const float *power)
{
	for (uint64_t k = 0; k < answer->work->spec.length; k++)
		if (!(fabs(power[k] / answer->mean_power[k] - 1) <= TOLERANCE))
			return false;
	return true;
}

/* Threads may share a segment. Returns the total of the items. */
static uint64_t segment_add(const struct pass *pass, uint64_t segment, uint64_t first, uint64_t end)
{
	const float *items = pass->data;
	int64_t sum = 0;
	for (uint64_t i = first; i < end; i++)
		sum += (int64_t)items[i];
	__atomic_fetch_add(&pass->answer->sums[segment], sum, __ATOMIC_RELAXED);
	return (uint64_t)sum;
}

static uint64_t columns_add(const struct pass *pass, uint64_t segment, uint64_t first, uint64_t end)
{
	(void)segment;
	const float *items = pass->data;
	uint64_t length = pass->answer->work->spec.length, total = 0;

	for (uint64_t start = first; start < min_u64(first + length, end); start++) {
		int64_t sum = 0;
		for (uint64_t i = start; i < end; i += length)
			sum += (int64_t)items[i];
		__atomic_fetch_add(&pass->answer->sums[start % length], sum, __ATOMIC_RELAXED);
		total += (uint64_t)sum;
	}
	return total;
}

static void sums_make(struct answer *answer, const void *items)
{
	const struct kernel_work *work = answer->work;
	uint64_t bytes = work->result_bytes / sizeof(float) * sizeof *answer->sums;
	struct pass pass = {answer, items,
			    .visit =
				    work->spec.op == KERNEL_COLUMN_SUM ? columns_add : segment_add};

	answer->sums = memset(alloc_or_exit(bytes), 0, bytes);
	answer->total = (int64_t)sum_over_items(pass);
}

static bool sums_match(const struct answer *answer, const float *sums)
{
	for (uint64_t i = 0; i < answer->work->result_bytes / sizeof *sums; i++)
		if (sums[i] != (float)answer->sums[i])
			return false;
	return true;
}

static uint64_t sum_over_stretches(uint64_t (*visit)(const void *, uint64_t, uint64_t),
				   struct pass pass)
{
	return parallel_sum_in_shares(pass.answer->work->count / STRETCH_ITEMS,
				      LEAST_ITEMS_PER_THREAD / STRETCH_ITEMS, visit, &pass);
}

static uint64_t stretches_count(const void *context, uint64_t first, uint64_t end)
{
	const struct pass *pass = context;
	for (uint64_t stretch = first; stretch < end; stretch++) {
		const float *items = (const float *)pass->data + stretch * STRETCH_ITEMS;
		uint32_t kept = 0;
		for (uint64_t i = 0; i < STRETCH_ITEMS; i++)
			kept += items[i] > 0;
		pass->answer->kept_before[stretch + 1] = kept;
	}
	return 0;
}

static void kept_count(struct answer *answer, const void *items)
{
	uint64_t stretch_count = answer->work->count / STRETCH_ITEMS;

	answer->kept_before = alloc_or_exit((stretch_count + 1) * sizeof *answer->kept_before);
	answer->kept_before[0] = 0;
	sum_over_stretches(stretches_count, (struct pass){answer, .data = items});
	for (uint64_t stretch = 0; stretch < stretch_count; stretch++)
		answer->kept_before[stretch + 1] += answer->kept_before[stretch];
	answer->result_count = answer->kept_before[stretch_count];
}

/* The room after the kept items must be left alone. */
static uint64_t select_faults(const void *context, uint64_t first, uint64_t end)
{
	const struct pass *pass = context;
	const struct answer *answer = pass->answer;
	const float *kept = (const float *)pass->data + answer->kept_before[first];
	const uint32_t *words = pass->data;
	uint64_t faults = 0;

	for (uint64_t i = first * STRETCH_ITEMS; i < end * STRETCH_ITEMS; i++) {
		float item = normal_float_at(answer->work->seed, i);
		faults += (item > 0) & (*kept != item);
		faults += i >= answer->result_count && words[i] != SPOILED_WORD;
		kept += item > 0;
	}
	return faults;
}

void answer_init(struct answer *answer, const struct kernel_work *work, const void *items)
{
	*answer = (struct answer){.work = work};

	switch (work->spec.op) {
	case KERNEL_SORT_U32:
	case KERNEL_SORT_F32:
	case KERNEL_SORT_U64:
	case KERNEL_SEGSORT:
		answer->keys_hash =
			sum_over_items((struct pass){answer, items, .visit = keys_hash});
		break;
	case KERNEL_FFT:
	case KERNEL_IFFT:
		row_sums_make(answer, items);
		break;
	case KERNEL_FFTN:
	case KERNEL_RFFTN:
		answer->weighted_total = weighted_total_expected(work, items);
		break;
	case KERNEL_SPECTRUM:
		mean_power_make(answer, items);
		break;
	case KERNEL_ROW_SUM:
	case KERNEL_COLUMN_SUM:
	case KERNEL_SEGSUM:
		sums_make(answer, items);
		break;
	case KERNEL_SELECT:
		kept_count(answer, items);
		break;
	default:
		break;
	}
}

void answer_done(struct answer *answer)
{
	free(answer->bin_weights);
	free(answer->row_sums);
	free(answer->mean_power);
	free(answer->sums);
	free(answer->kept_before);
}

bool answer_matches(const struct answer *answer, const void *result)
{
	struct pass pass = {answer, .data = result};

	switch (answer->work->spec.op) {
	case KERNEL_SORT_U32:
	case KERNEL_SORT_F32:
	case KERNEL_SORT_U64:
	case KERNEL_SEGSORT:
		pass.visit = sorted_hash;
		return sum_over_items(pass) == answer->keys_hash;
	case KERNEL_FFT:
	case KERNEL_IFFT:
		return sum_over_rows(row_faults, pass) == 0;
	case KERNEL_SPECTRUM:
		return power_matches(answer, result);
	case KERNEL_FFTN:
	case KERNEL_RFFTN:
		return weighted_total_matches(answer, result);
	case KERNEL_AXPY_F32:
	case KERNEL_AXPY_F64:
	case KERNEL_HAVERSINE:
	case KERNEL_POLYNOMIAL:
		return formula_matches(answer->work, result);
	case KERNEL_ROW_SUM:
	case KERNEL_COLUMN_SUM:
	case KERNEL_SEGSUM:
		return sums_match(answer, result);
	case KERNEL_SELECT:
		return sum_over_stretches(select_faults, pass) == 0;
	case KERNEL_ARGSORT:
	case KERNEL_ARGSORT_F64:
	case KERNEL_ARGSORT_I64:
	case KERNEL_SORT_PAIRS:
		pass.visit = order_faults;
		break;
	case KERNEL_SEARCH:
		pass.visit = search_faults;
		break;
	case KERNEL_SCAN_ANY:
		pass.visit = any_scan_faults;
		break;
	case KERNEL_SCAN_I32:
	case KERNEL_SEGSCAN:
		pass.visit = scan_faults;
		break;
	case KERNEL_SCAN_F32:
		pass.visit = float_scan_faults;
		break;
	case KERNEL_GATHER:
		pass.visit = gather_faults;
		break;
	case KERNEL_INTERVAL:
		pass.visit = interval_faults;
		break;
	}
	return sum_over_items(pass) == 0;
}

bool answer_matches_baseline(const struct answer *answer, const void *result)
{
	if (kernel_op_is_sum(answer->work->spec.op))
		return *(const float *)result == (float)answer->total;
	return answer_matches(answer, result);
}
