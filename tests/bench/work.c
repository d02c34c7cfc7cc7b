/* Makes random inputs and checks results against the references. */
#include "tests/bench/work.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "proto/base.h"
#include "tests/bench/alloc.h"
#include "tests/bench/reference.h"

/* The most that a row of bins may be off, as a share of its norm. Single precision gives about
 * 2e-7, and one wrong bin among 1,024 about 3e-2. */
#define FFT_TOLERANCE 1e-5

static const char *const kind_names[] = {
	[WORK_SCAN] = "scan",
	[WORK_SORT] = "sort",
	[WORK_GATHER] = "gather",
	[WORK_FFT] = "fft",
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

/* The high half of Knuth's 64-bit linear congruential generator; the low bits repeat too soon. */
static uint32_t random_next(uint64_t *state)
{
	*state = *state * 6364136223846793005u + 1442695040888963407u;
	return (uint32_t)(*state >> 32);
}

static void fill_words(uint32_t *words, uint64_t count, uint64_t *state)
{
	for (uint64_t i = 0; i < count; i++)
		words[i] = random_next(state);
}

/* Uniform from -1 to 1. */
static void fill_floats(float *floats, uint64_t count, uint64_t *state)
{
	for (uint64_t i = 0; i < count; i++)
		floats[i] = (float)(random_next(state) * 0x1p-31 - 1);
}

static void fill_indices(int32_t *indices, uint64_t count, uint64_t *state)
{
	for (uint64_t i = 0; i < count; i++)
		indices[i] = (int32_t)(random_next(state) % count);
}

static void work_fill(struct work *work)
{
	uint64_t state = work->seed;

	switch (work->spec.kind) {
	case WORK_SCAN:
		fill_words(work->in, work->count, &state);
		reference_scan(work->in, work->count, work->expected);
		break;
	case WORK_SORT:
		fill_floats(work->in, work->count, &state);
		reference_sort(work->in, work->count, work->expected);
		break;
	case WORK_GATHER:
		work->index_bytes = work->count * sizeof *work->indices;
		work->indices = alloc_or_exit(work->index_bytes);
		fill_words(work->in, work->count, &state);
		fill_indices(work->indices, work->count, &state);
		reference_gather(work->in, work->indices, work->count, work->expected);
		break;
	case WORK_FFT:
		fill_floats(work->in, 2 * work->count, &state);
		reference_fft(work->in, work->spec.rows, work->spec.length, work->expected);
		break;
	}
}

void work_init(struct work *work, struct work_spec spec, uint64_t seed)
{
	uint64_t item_bytes = spec.kind == WORK_FFT ? sizeof(float complex) : sizeof(uint32_t);

	*work = (struct work){.spec = spec, .seed = seed, .count = spec.rows * spec.length};
	work->bytes = work->count * item_bytes;
	work->in = alloc_or_exit(work->bytes);
	work->expected = alloc_or_exit(work->bytes);
	work_fill(work);
}

void work_done(struct work *work)
{
	free(work->in);
	free(work->indices);
	free(work->expected);
}

void work_spoil(const struct work *work, void *result)
{
	memset(result, 0xff, work->bytes);
}

static void check_words(const struct work *work, const uint32_t *found, const char *author)
{
	const uint32_t *expected = work->expected;

	for (uint64_t i = 0; i < work->count; i++)
		if (found[i] != expected[i])
			errx(EXIT_FAILURE,
			     "wrong %s from %s: item %" PRIu64 " is 0x%08x, not 0x%08x",
			     work_kind_name(work->spec.kind), author, i, found[i], expected[i]);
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

static void check_bins(const struct work *work, const float *found, const char *author)
{
	const float *expected = work->expected;
	uint64_t row_floats = 2 * work->spec.length;

	for (uint64_t row = 0; row < work->spec.rows; row++) {
		uint64_t start = row * row_floats;
		double error = relative_error(found + start, expected + start, row_floats);
		if (isnan(error) || error > FFT_TOLERANCE)
			errx(EXIT_FAILURE, "wrong fft from %s: row %" PRIu64 " is off by %g",
			     author, row, error);
	}
}

void work_check(const struct work *work, const void *result, const char *author)
{
	if (work->spec.kind == WORK_FFT)
		check_bins(work, result, author);
	else
		check_words(work, result, author);
}
