/* Makes a histogram's edges with the very roundings of numpy.histogram, since an item that lies on
 * an edge would otherwise be counted in another bin. */
#include <inttypes.h>

#include "format/number_format.h"
#include "format/number_kind.h"
#include "run.h"

struct range {
	double low, high;
	uint32_t dtype; /* in which NumPy computes with them */
};

/* NumPy has no bfloat16, which has too few digits for edges. */
static uint32_t dtype_of_edges(uint32_t dtype)
{
	if (dtype == GRIDDLE_BFLOAT16)
		return GRIDDLE_FLOAT32;
	return dtype_is_float(dtype) ? dtype : GRIDDLE_FLOAT64;
}

/* The volatile keeps the compiler from fusing a product with the sum that follows it. */
static double rounded(double value, uint32_t dtype)
{
	volatile double apart = value;
	if (dtype_is_half(dtype))
		return half_value(half_bits(apart, dtype), dtype);
	return dtype == GRIDDLE_FLOAT32 ? (float)apart : apart;
}

/* As numpy.linspace. */
static double edge_at(struct range range, uint64_t index, uint64_t bin_count)
{
	uint32_t dtype = range.dtype;
	double width = rounded(range.high - range.low, dtype);
	double step = rounded(width / rounded((double)bin_count, dtype), dtype);
	double offset = rounded(rounded((double)index, dtype) * step, dtype);
	return index == bin_count ? range.high : rounded(offset + range.low, dtype);
}

struct bound_text {
	char text[NUMBER_TEXT_BYTES];
};

static struct bound_text text_of(double bound, uint32_t dtype)
{
	struct bound_text spelled;
	union {
		uint16_t half;
		float narrow;
		double wide;
	} item;
	number_store_float(bound, dtype, &item);
	*number_format(spelled.text, dtype, &item) = '\0';
	return spelled;
}

static int fill_edges(struct run *run, struct range range)
{
	struct input *edges = &job_input_of(run, &run->job.edges)->input;
	uint64_t bin_count = run->arguments->bin_count;
	uint32_t dtype = edges->layout.dtype;
	if (range.low == range.high) {
		range.low = rounded(range.low - 0.5, range.dtype);
		range.high = rounded(range.high + 0.5, range.dtype);
	}
	double last = -INFINITY;
	for (uint64_t i = 0; i <= bin_count; i++) {
		double edge = rounded(edge_at(range, i, bin_count), dtype);
		if (!(edge > last) || isinf(edge))
			return FAIL("%s: %s cannot hold the edges of %" PRIu64
				    " bins from %s to %s; give fewer --bins or another --range",
				    run->inputs[0].name, griddle_dtype_name(dtype), bin_count,
				    text_of(range.low, range.dtype).text,
				    text_of(range.high, range.dtype).text);
		number_store_float(edge, dtype, edges->items.data + i * griddle_dtype_bytes(dtype));
		last = edge;
	}
	if (run->results[0].plot)
		plot_set_range(run->results[0].plot, range.low, range.high, bin_count);
	return 0;
}

bool histogram_range_is_open(const struct run *run)
{
	return run->job.op == GRIDDLE_HISTOGRAM && !arguments_have(run->arguments, CLI_RANGE);
}

int histogram_open(struct run *run)
{
	const struct arguments *arguments = run->arguments;
	uint32_t dtype = dtype_of_edges(run->job.in.dtype);
	size_t bytes = (arguments->bin_count + 1) * griddle_dtype_bytes(dtype);
	struct spool edges = {0};
	int status = spool_reserve(&edges, bytes, "--bins");
	if (status)
		return status;
	edges.used = bytes;
	job_input_take_items(job_input_add(run, "--bins", &run->job.edges), dtype, &edges);
	return histogram_range_is_open(run)
		       ? 0
		       : fill_edges(run, (struct range){arguments->range[0], arguments->range[1],
							GRIDDLE_FLOAT64});
}

static int find_extreme(struct run *run, uint32_t reduction, double *ret_value)
{
	AUTO_FREE void *item = calloc(1, sizeof(double));
	const struct griddle_job job = {
		.size = sizeof job,
		.op = GRIDDLE_REDUCE,
		.flags = run->job.flags |
			 (arguments_have(run->arguments, CLI_SKIP_MISSING) ? GRIDDLE_SKIP_NAN : 0),
		.reduction = reduction,
		.in = run->job.in,
		.out = {.data = item, .count = 1, .dtype = run->job.in.dtype},
	};
	int status = item ? file_io_look_ahead(run, &job, NULL) : FAIL("out of memory");
	*ret_value = status ? 0 : number_value_of(item, job.in.dtype);
	return status;
}

int histogram_find_range(struct run *run)
{
	const struct job_input *in = &run->inputs[0];
	if (!in->place.layout.count)
		return fill_edges(run, (struct range){0, 1, GRIDDLE_FLOAT64});

	struct range range = {.dtype = dtype_of_edges(in->place.layout.dtype)};
	int status = find_extreme(run, GRIDDLE_REDUCE_MIN, &range.low);
	if (!status)
		status = find_extreme(run, GRIDDLE_REDUCE_MAX, &range.high);
	if (status || (isfinite(range.low) && isfinite(range.high)))
		return status ? status : fill_edges(run, range);
	bool could_skip = isnan(range.low) && !arguments_have(run->arguments, CLI_SKIP_MISSING);
	return FAIL("%s: ranges from %s to %s, which is not finite; give --range%s", in->name,
		    text_of(range.low, range.dtype).text, text_of(range.high, range.dtype).text,
		    could_skip ? " or --skip-missing" : "");
}
