/* Makes random inputs and checks results against the references. */
#include "tests/bench/work.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "proto/base/base.h"
#include "tests/bench/alloc.h"
#include "tests/bench/parallel.h"
#include "tests/bench/random.h"
#include "tests/bench/reference.h"

/* The most that a row of bins may be off, as a share of its norm. Single precision gives about
 * 2e-7, and one wrong bin among 1,024 about 3e-2. */
#define FFT_TOLERANCE 1e-5

/* Enough rows for UNSEEN_JOBS batch counts, and too many items to travel inline. */
#define SHRUNK_ROWS 32
#define SHRUNK_LENGTH 32768

static const char *const kind_names[] = {
	[WORK_SCAN] = "scan",     [WORK_SORT] = "sort", [WORK_SORT_U32] = "sort-u32",
	[WORK_GATHER] = "gather", [WORK_FFT] = "fft",   [WORK_CHAIN] = "chain",
	[WORK_MAP] = "map",
};

const char *work_kind_name(enum work_kind kind)
{
	return kind_names[kind];
}

enum work_kind work_kind_from_name(const char *name)
{
	for (size_t kind = 0; kind < COUNT_OF(kind_names); kind++)
		if (strcmp(kind_names[kind], name) == 0)
			return (enum work_kind)kind;
	errx(EXIT_FAILURE, "there is no job called %s", name);
}

struct work_spec work_spec_shrunk(struct work_spec spec)
{
	spec.rows = min_u64(spec.rows, SHRUNK_ROWS);
	spec.length = min_u64(spec.length, SHRUNK_LENGTH);
	return spec;
}

static uint64_t fill_words(const void *context, uint64_t first, uint64_t end)
{
	const struct work *work = context;
	uint32_t *words = work->in;
	for (uint64_t i = first; i < end; i++)
		words[i] = random_at(work->seed, i);
	return 0;
}

/* Uniform from -1 to 1, and never -0.0. */
static uint64_t fill_floats(const void *context, uint64_t first, uint64_t end)
{
	const struct work *work = context;
	float *floats = work->in;
	for (uint64_t i = first; i < end; i++)
		floats[i] = (float)(random_at(work->seed, i) * 0x1p-31 - 1);
	return 0;
}

static void indices_make(struct work *work)
{
	work->index_bytes = work->count * sizeof *work->indices;
	work->indices = alloc_or_exit(work->index_bytes);
	for (uint64_t i = 0; i < work->count; i++)
		work->indices[i] = (int32_t)(random_at(work->seed, work->count + i) % work->count);
}

static uint64_t hash_keys(const void *keys, uint64_t first, uint64_t end)
{
	uint64_t sum = 0;
	for (uint64_t i = first; i < end; i++) {
		uint32_t bits;
		memcpy(&bits, (const char *)keys + i * sizeof bits, sizeof bits);
		sum += random_mix((uint64_t)bits + 1);
	}
	return sum;
}

static void *expected_make(const struct work *work)
{
	const struct work_spec *spec = &work->spec;
	const uint32_t *words = work->in;
	/* Copying faults the pages in on every CPU, which takes longer than the reference. */
	void *expected = parallel_copy(alloc_or_exit(work->bytes), work->in, work->bytes);

	if (spec->kind == WORK_FFT)
		reference_fft(work->in, spec->rows, spec->length, expected);
	else if (spec->kind == WORK_GATHER)
		reference_gather(words, work->indices, work->count, expected);
	else
		for (int step = 0; step < (spec->kind == WORK_CHAIN ? CHAIN_STEPS : 1); step++)
			reference_scan(expected, spec->rows, spec->length);
	return expected;
}

void work_init(struct work *work, struct work_spec spec, uint64_t seed)
{
	uint64_t item_bytes = spec.kind == WORK_FFT ? sizeof(float complex) : sizeof(uint32_t);
	bool has_floats = spec.kind == WORK_FFT || spec.kind == WORK_SORT || spec.kind == WORK_MAP;

	*work = (struct work){.spec = spec, .seed = seed, .count = spec.rows * spec.length};
	work->shape[0] = spec.rows;
	work->shape[1] = spec.length;
	work->bytes = work->count * item_bytes;
	work->in = alloc_or_exit(work->bytes);
	parallel_sum(work->bytes / sizeof(uint32_t), has_floats ? fill_floats : fill_words, work);
	if (spec.kind == WORK_GATHER)
		indices_make(work);

	if (spec.kind == WORK_SORT || spec.kind == WORK_SORT_U32)
		work->keys_hash = parallel_sum(work->count, hash_keys, work->in);
	else if (spec.kind != WORK_MAP)
		work->expected = expected_make(work);
}

void work_done(struct work *work)
{
	free(work->in);
	free(work->indices);
	free(work->expected);
}

struct work work_rows(const struct work *work, uint64_t first, uint64_t rows)
{
	uint64_t row_bytes = work->bytes / work->spec.rows;
	struct work part = *work;

	part.spec.rows = part.shape[0] = rows;
	part.count = rows * work->spec.length;
	part.bytes = rows * row_bytes;
	part.in = (char *)work->in + first * row_bytes;
	part.expected = (char *)work->expected + first * row_bytes;
	return part;
}

void work_spoil(const struct work *work, void *result)
{
	parallel_fill(result, 0xff, work->bytes);
}

struct check {
	const struct work *work;
	const void *result;
	const char *author;
};

static uint64_t count_unequal_ranges(const void *context, uint64_t first, uint64_t end)
{
	const struct check *check = context;
	const uint32_t *found = check->result;
	const uint32_t *expected = check->work->expected;
	return memcmp(found + first, expected + first, (end - first) * sizeof *found) != 0;
}

static void check_words(const struct check *check)
{
	const struct work *work = check->work;
	const uint32_t *found = check->result;
	const uint32_t *expected = work->expected;
	if (parallel_sum(work->count, count_unequal_ranges, check) == 0)
		return;

	uint64_t i = 0;
	while (i + 1 < work->count && found[i] == expected[i])
		i++;
	errx(EXIT_FAILURE, "wrong %s from %s: item %" PRIu64 " is 0x%08x, not 0x%08x",
	     work_kind_name(work->spec.kind), check->author, i, found[i], expected[i]);
}

static uint64_t count_descents(const void *context, uint64_t first, uint64_t end)
{
	const struct check *check = context;
	const float *floats = check->result;
	const uint32_t *words = check->result;
	bool has_floats = check->work->spec.kind == WORK_SORT;
	uint64_t descents = 0;

	for (uint64_t i = first; i < end; i++)
		descents += has_floats ? floats[i] > floats[i + 1] : words[i] > words[i + 1];
	return descents;
}

static void check_sorted(const struct check *check)
{
	const struct work *work = check->work;

	if (parallel_sum(work->count, hash_keys, check->result) != work->keys_hash)
		errx(EXIT_FAILURE, "wrong sort from %s: the keys are not the input's",
		     check->author);
	uint64_t descents = parallel_sum(work->count - 1, count_descents, check);
	if (descents > 0)
		errx(EXIT_FAILURE, "wrong sort from %s: %" PRIu64 " keys exceed the next",
		     check->author, descents);
}

static double relative_error(const float *found, const float *expected, uint64_t count)
{
	double error_squared = 0;
	double norm_squared = 0;

	for (uint64_t i = 0; i < count; i++) {
		double error = (double)found[i] - expected[i];
		error_squared += error * error;
		norm_squared += (double)expected[i] * expected[i];
	}
	return sqrt(error_squared / norm_squared);
}

static void check_bins(const struct check *check)
{
	const struct work *work = check->work;
	const float *found = check->result;
	const float *expected = work->expected;
	uint64_t row_floats = 2 * work->spec.length;

	for (uint64_t row = 0; row < work->spec.rows; row++) {
		uint64_t start = row * row_floats;
		double error = relative_error(found + start, expected + start, row_floats);
		if (isnan(error) || error > FFT_TOLERANCE)
			errx(EXIT_FAILURE, "wrong fft from %s: row %" PRIu64 " is off by %g",
			     check->author, row, error);
	}
}

void work_check(const struct work *work, const void *result, const char *author)
{
	struct check check = {work, result, author};

	if (work->spec.kind == WORK_FFT)
		check_bins(&check);
	else if (work->expected)
		check_words(&check);
	else
		check_sorted(&check);
}
