/* Sums a transform's bins or items, each times its weight. */
#include "tests/bench/kernel/weighted_total.h"

#include <assert.h>

#include "proto/base/base.h"
#include "tests/bench/alloc.h"
#include "tests/bench/kernel/random_items.h"
#include "tests/bench/parallel.h"
#include "tests/bench/reference.h"

struct weighing {
	const float *data;
	bool is_real;
	uint64_t length; /* of a row, along the last axis */
	const float complex *weights;
	double complex *row_sums;
};

static uint64_t rows_weigh(const void *context, uint64_t first, uint64_t end)
{
	const struct weighing *weighing = context;

	for (uint64_t row = first; row < end; row++) {
		double complex sum = 0;
		for (uint64_t k = 0, i = row * weighing->length; k < weighing->length; k++, i++) {
			double complex item = weighing->is_real
						      ? weighing->data[i]
						      : ((const float complex *)weighing->data)[i];
			sum += item * weighing->weights[k];
		}
		weighing->row_sums[row] = sum;
	}
	return 0;
}

/* The caller frees them. Bins that a real transform leaves out weigh nothing. */
static float complex *axis_weights(const struct kernel_work *work, unsigned axis, bool for_items)
{
	const struct kernel_shapes *shapes = &work->shapes;
	uint64_t length = shapes->whole[axis];
	float complex *weights = alloc_or_exit(length * sizeof *weights);

	for (uint64_t k = 0; k < length; k++)
		weights[k] = k < shapes->out[axis] ? bin_weight_at(~work->seed + axis, k) : 0;
	if (!for_items || axis < shapes->first_axis ||
	    axis >= shapes->first_axis + shapes->axis_count)
		return weights;

	float complex *transformed = alloc_or_exit(length * sizeof *transformed);
	reference_fft(weights, 1, length, transformed);
	free(weights);
	return transformed;
}

/* Sums away one axis after another, from the last. */
static double complex total(const struct kernel_work *work, const void *data, bool is_items)
{
	const uint64_t *shape = is_items ? work->shapes.in : work->shapes.out;
	unsigned last = work->shapes.ndim - 1;
	uint64_t count = work->count / work->shapes.whole[last];
	AUTO_FREE double complex *sums = alloc_or_exit(count * sizeof *sums);
	AUTO_FREE float complex *row_weights = axis_weights(work, last, is_items);

	assert(count > 0);
	struct weighing weighing = {data, is_items && work->spec.op == KERNEL_RFFTN, shape[last],
				    row_weights, sums};
	parallel_sum_in_shares(count, LEAST_ITEMS_PER_THREAD / shape[last], rows_weigh, &weighing);
	for (unsigned axis = last; axis-- > 0;) {
		AUTO_FREE float complex *weights = axis_weights(work, axis, is_items);
		count /= shape[axis];
		for (uint64_t i = 0; i < count; i++) {
			double complex sum = 0;
			for (uint64_t k = 0; k < shape[axis]; k++)
				sum += sums[i * shape[axis] + k] * weights[k];
			sums[i] = sum;
		}
	}
	return sums[0];
}

double complex weighted_total_of_bins(const struct kernel_work *work, const float complex *bins)
{
	return total(work, bins, false);
}

double complex weighted_total_expected(const struct kernel_work *work, const void *items)
{
	return total(work, items, true);
}
