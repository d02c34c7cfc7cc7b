/* The fields of struct griddle_job that reduce, scatter, histogram, top, quantile and group read,
 * with operands that are small and that are staged. */
#include <math.h>

#include "tests/lib/support.h"

static const uint64_t counts[] = {FEW, SOME};

static struct griddle_operand doubles(const double *data, uint64_t count)
{
	return (struct griddle_operand){.data = data, .dtype = GRIDDLE_FLOAT64, .count = count};
}

/* Item i is count - 1 - i, modulo `period`. */
static int64_t *countdown(uint64_t count, uint64_t period)
{
	int64_t *data = random_items(count);
	for (uint64_t i = 0; i < count; i++)
		data[i] = (int64_t)((count - 1 - i) % period);
	return data;
}

static void a_reduction_takes_axes_and_options(void)
{
	const double table[] = {1, NAN, 5, 2, 4, 9};
	double spreads[2] = {0};
	struct griddle_operand in = {
		.data = table, .dtype = GRIDDLE_FLOAT64, .ndim = 2, .shape = (uint64_t[]){2, 3}};
	struct griddle_job job = job_of(GRIDDLE_REDUCE, in, doubles(spreads, 2));
	job.reduction = GRIDDLE_REDUCE_VAR;
	job.flags = GRIDDLE_SKIP_NAN;
	job.correction = 1;
	job.axes[job.axis_count++] = -1;
	run(job);
	CHECK(fabs(spreads[0] - 8) < 1e-12 && fabs(spreads[1] - 13) < 1e-12);
}

static void check_scatter(struct griddle_operand out, uint64_t count, uint64_t flags)
{
	AUTO_FREE int64_t *indices = countdown(count, count / 2), *values = random_items(count),
			  *expected = random_items(count);
	run(job_of(GRIDDLE_COPY, items(expected, count), out));
	if (flags)
		memset(expected, 0, count * sizeof *expected);
	for (uint64_t i = 0; i < count; i++)
		expected[indices[i]] += values[i];
	struct griddle_job job = job_of(GRIDDLE_SCATTER, items(values, count), out);
	job.indices = items(indices, count);
	job.combine = GRIDDLE_COMBINE_SUM;
	job.flags = flags;
	run(job);
	check_holds(out, expected, count);
	indices[count - 1] = (int64_t)count;
	check_run_fails(job, "index_out_of_range", "position");
	check_holds(out, expected, count);
}

static void a_scatter_keeps_or_clears_the_rest_of_its_output(void)
{
	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		AUTO_FREE int64_t *ordinary = random_items(counts[i]);
		for (uint64_t flags = 0; flags <= GRIDDLE_CLEAR; flags += GRIDDLE_CLEAR) {
			check_scatter(items(ordinary, counts[i]), counts[i], flags);
			check_scatter(items(shared_memory(8 * counts[i]), counts[i]), counts[i],
				      flags);
			check_scatter(new_array(counts[i]), counts[i], flags);
		}
	}
}

static void histograms_and_quantiles_take_their_lists(void)
{
	AUTO_FREE int64_t *in = countdown(SOME, SOME);
	int64_t tallies[2] = {0};
	double quantiles[2] = {0};
	struct griddle_job job = job_of(GRIDDLE_HISTOGRAM, items(in, SOME), items(tallies, 2));
	job.edges = doubles((double[]){0, 10, 30}, 3);
	run(job);
	CHECK(tallies[0] == 10 && tallies[1] == 21);
	job = job_of(GRIDDLE_QUANTILE, items(in, SOME), doubles(quantiles, 2));
	job.q = doubles((double[]){0.5, 1}, 2);
	run(job);
	CHECK(quantiles[0] == (SOME - 1) / 2.0 && quantiles[1] == SOME - 1);
}

static void a_top_gives_items_and_their_places(void)
{
	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		uint64_t count = counts[i], k = count / 2;
		AUTO_FREE int64_t *in = countdown(count, count), *best = random_items(k),
				  *places = random_items(k);
		struct griddle_job job = job_of(GRIDDLE_TOP, items(in, count), items(best, k));
		job.k = k;
		job.flags = GRIDDLE_SMALLEST;
		job.indices_out = items(places, k);
		run(job);
		for (int64_t j = 0; j < (int64_t)k; j++)
			CHECK(best[j] == j && places[j] == in[j]);
	}
}

static void a_group_counts_all_its_outputs_but_the_inverse(void)
{
	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		uint64_t count = counts[i], groups = count / 2;
		AUTO_FREE int64_t *keys = countdown(count, groups),
				  *block = random_items(6 * count),
				  *before = result_of(GRIDDLE_COPY, block, 6 * count);
		int64_t *distinct = block, *again = block + count, *sums = block + 2 * count,
			*firsts = block + 3 * count, *sizes = block + 4 * count,
			*inverse = block + 5 * count;
		struct griddle_job job =
			job_of(GRIDDLE_GROUP, items(keys, count), items(distinct, count));
		job.more_keys = &(struct griddle_key){.operand = job.in};
		job.more_out = (struct griddle_operand[]){items(again, count)};
		job.more_key_count = job.more_out_count = 1;
		job.values = job.in;
		job.values_out = items(sums, count);
		job.indices_out = items(firsts, count);
		job.counts_out = items(sizes, count);
		job.inverse_out = items(inverse, count);
		CHECK_EQUAL(run(job).count, groups);
		for (int64_t j = 0; j < (int64_t)groups; j++)
			CHECK(distinct[j] == j && again[j] == j && sums[j] == 2 * j &&
			      firsts[j] == keys[j] && sizes[j] == 2);
		for (uint64_t j = 0; j < 5 * count; j++)
			CHECK(j % count < groups || block[j] == before[j]);
		check_holds(job.inverse_out, keys, count);
	}
}

static void check_described(const struct griddle_job *job, const struct griddle_operand *output,
			    uint32_t dtype, uint32_t ndim)
{
	struct griddle_layout layout;
	CHECK_EQUAL(griddle_describe_output(job, output, &layout, NULL), 0);
	CHECK(layout.dtype == dtype && layout.ndim == ndim && layout.count == 6);
}

static void every_output_can_be_described(void)
{
	struct griddle_operand table = {.dtype = GRIDDLE_INT8,
					.ndim = 2,
					.shape = (uint64_t[]){2, 3}},
			       more[2] = {0};
	struct griddle_job job = job_of(GRIDDLE_GROUP, table, more[0]);
	job.values = table;
	job.reduction = GRIDDLE_REDUCE_MEAN;
	check_described(&job, &job.out, GRIDDLE_INT8, 1);
	check_described(&job, &job.values_out, GRIDDLE_FLOAT64, 1);
	check_described(&job, &job.inverse_out, GRIDDLE_INT64, 2);

	job = job_of(GRIDDLE_MAP, table, more[0]);
	job.expression = "x, sqrt(x), x / 2";
	job.more_out = more;
	job.more_out_count = 2;
	more[1].dtype = GRIDDLE_FLOAT32;
	check_described(&job, &more[0], GRIDDLE_FLOAT16, 2);
	check_described(&job, &more[1], GRIDDLE_FLOAT32, 2);
	struct griddle_layout layout;
	CHECK_EQUAL(griddle_describe_output(&job, &job.counts_out, &layout, NULL), -EINVAL);
}

/* The fields past its size hold nonsense, which must not be read. */
static void a_job_of_the_first_release_still_runs(void)
{
	int64_t x[] = {1, 2, 3};
	struct griddle_job job = job_of(GRIDDLE_SCAN, items(x, 3), items(x, 3));
	job.size = offsetof(struct griddle_job, expression);
	memset((char *)&job + job.size, 0xff, sizeof job - job.size);
	struct griddle_layout layout;
	CHECK(griddle_describe(&job, &layout, NULL) == 0 && layout.count == 3);
	CHECK(griddle_run(conn, &job, NULL) == 0 && x[2] == 6);
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(a_reduction_takes_axes_and_options),
		TEST(a_scatter_keeps_or_clears_the_rest_of_its_output),
		TEST(histograms_and_quantiles_take_their_lists),
		TEST(a_top_gives_items_and_their_places),
		TEST(a_group_counts_all_its_outputs_but_the_inverse),
		TEST(every_output_can_be_described),
		TEST(a_job_of_the_first_release_still_runs),
		{0},
	};
	return library_tests_main(tests, argc, argv);
}
