/* Turns the work of a kernel case into arrays and a job. */
#include "tests/bench/kernel/griddle_side.h"

#include <assert.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "tests/bench/kernel/formulas.h"

#define EXPRESSION_BYTES 512

static const struct job_form {
	enum griddle_op op;
	enum griddle_dtype in, out;
} forms[] = {
	[KERNEL_SORT_U32] = {GRIDDLE_SORT, GRIDDLE_UINT32, GRIDDLE_UINT32},
	[KERNEL_SORT_F32] = {GRIDDLE_SORT, GRIDDLE_FLOAT32, GRIDDLE_FLOAT32},
	[KERNEL_SORT_U64] = {GRIDDLE_SORT, GRIDDLE_UINT64, GRIDDLE_UINT64},
	[KERNEL_ARGSORT] = {GRIDDLE_ARGSORT, GRIDDLE_FLOAT32, GRIDDLE_INT64},
	[KERNEL_ARGSORT_F64] = {GRIDDLE_ARGSORT, GRIDDLE_FLOAT64, GRIDDLE_INT64},
	[KERNEL_ARGSORT_I64] = {GRIDDLE_ARGSORT, GRIDDLE_INT64, GRIDDLE_INT64},
	[KERNEL_SORT_PAIRS] = {GRIDDLE_SORT, GRIDDLE_UINT32, GRIDDLE_UINT32},
	[KERNEL_SCAN_I32] = {GRIDDLE_SCAN, GRIDDLE_INT32, GRIDDLE_INT32},
	[KERNEL_SCAN_F32] = {GRIDDLE_SCAN, GRIDDLE_FLOAT32, GRIDDLE_FLOAT32},
	[KERNEL_SCAN_ANY] = {GRIDDLE_SCAN, GRIDDLE_INT32, GRIDDLE_INT32},
	[KERNEL_SEGSCAN] = {GRIDDLE_SCAN, GRIDDLE_INT32, GRIDDLE_INT32},
	[KERNEL_SEGSORT] = {GRIDDLE_SORT, GRIDDLE_FLOAT32, GRIDDLE_FLOAT32},
	[KERNEL_GATHER] = {GRIDDLE_GATHER, GRIDDLE_UINT32, GRIDDLE_UINT32},
	[KERNEL_INTERVAL] = {GRIDDLE_INTERVAL_GATHER, GRIDDLE_UINT32, GRIDDLE_UINT32},
	[KERNEL_SEARCH] = {GRIDDLE_SEARCHSORTED, GRIDDLE_FLOAT32, GRIDDLE_INT64},
	[KERNEL_FFT] = {GRIDDLE_FFT, GRIDDLE_COMPLEX64, GRIDDLE_COMPLEX64},
	[KERNEL_IFFT] = {GRIDDLE_IFFT, GRIDDLE_COMPLEX64, GRIDDLE_COMPLEX64},
	[KERNEL_FFTN] = {GRIDDLE_FFT, GRIDDLE_COMPLEX64, GRIDDLE_COMPLEX64},
	[KERNEL_RFFTN] = {GRIDDLE_RFFT, GRIDDLE_FLOAT32, GRIDDLE_COMPLEX64},
	[KERNEL_SPECTRUM] = {GRIDDLE_SPECTRUM, GRIDDLE_INT16, GRIDDLE_FLOAT32},
	[KERNEL_AXPY_F32] = {GRIDDLE_MAP, GRIDDLE_FLOAT32, GRIDDLE_FLOAT32},
	[KERNEL_AXPY_F64] = {GRIDDLE_MAP, GRIDDLE_FLOAT64, GRIDDLE_FLOAT64},
	[KERNEL_HAVERSINE] = {GRIDDLE_MAP, GRIDDLE_FLOAT32, GRIDDLE_FLOAT32},
	[KERNEL_POLYNOMIAL] = {GRIDDLE_MAP, GRIDDLE_FLOAT32, GRIDDLE_FLOAT32},
	[KERNEL_ROW_SUM] = {GRIDDLE_REDUCE, GRIDDLE_FLOAT32, GRIDDLE_FLOAT32},
	[KERNEL_COLUMN_SUM] = {GRIDDLE_REDUCE, GRIDDLE_FLOAT32, GRIDDLE_FLOAT32},
	[KERNEL_SEGSUM] = {GRIDDLE_REDUCE, GRIDDLE_FLOAT32, GRIDDLE_FLOAT32},
	[KERNEL_SELECT] = {GRIDDLE_SELECT, GRIDDLE_FLOAT32, GRIDDLE_FLOAT32},
};

void griddle_side_upload(struct griddle_side *side, enum kernel_input input, const void *data)
{
	enum kernel_op op = side->work->spec.op;
	uint32_t dtype = input == INPUT_ITEMS || kernel_op_is_map(op) ? forms[op].in
			 : input == INPUT_VALUES                      ? GRIDDLE_FLOAT32
								      : GRIDDLE_INT32;
	uint64_t count = side->work->input_bytes[input] / griddle_dtype_bytes(dtype);
	side->inputs[input] = resident_copy(side->conn, dtype, count, data);
}

static void device_copy(struct griddle_conn *conn, struct griddle_operand from,
			struct griddle_operand to)
{
	struct griddle_job job = {.size = sizeof job, .op = GRIDDLE_COPY, .in = from, .out = to};
	job_run(conn, &job);
}

/* Doubles one spoiled item on the device, which is far quicker than uploading them all. */
static void spoil(struct griddle_conn *conn, struct griddle_operand whole)
{
	static const uint64_t ones = UINT64_MAX;

	resident_write(conn, resident_range(whole, 0, 1), &ones);
	for (uint64_t done = 1; done < whole.count; done *= 2) {
		uint64_t count = min_u64(done, whole.count - done);
		device_copy(conn, resident_range(whole, 0, count),
			    resident_range(whole, done, count));
	}
}

void griddle_side_prepare(struct griddle_side *side, size_t result_count)
{
	uint32_t dtype = forms[side->work->spec.op].out;
	bool has_pairs = side->work->spec.op == KERNEL_SORT_PAIRS;
	uint64_t count = has_pairs ? side->work->count
				   : side->work->result_bytes / griddle_dtype_bytes(dtype);

	assert(result_count <= MAX_RESULTS);
	side->result_count = result_count;
	for (size_t i = 0; i < result_count; i++) {
		side->results[i] = resident_new(side->conn, dtype, count);
		/* A new array holds zeros, which are none of the values. */
		if (has_pairs)
			side->moved_values[i] = resident_new(side->conn, GRIDDLE_FLOAT32, count);
		if (i == 0)
			spoil(side->conn, side->results[0]);
		else
			device_copy(side->conn, side->results[0], side->results[i]);
	}
}

static void layout_apply(struct griddle_job *job, const struct kernel_shapes *shapes)
{
	job->in.count = job->out.count = 0;
	job->in.ndim = job->out.ndim = shapes->ndim;
	job->in.shape = shapes->in;
	job->out.shape = shapes->out;
	job->axis_count = shapes->axis_count;
	for (unsigned i = 0; i < shapes->axis_count; i++) {
		job->axes[i] = (int32_t)(shapes->first_axis + i);
		if (job->op != GRIDDLE_SCAN)
			job->fft_size[i] = shapes->whole[job->axes[i]];
	}
}

/* The timed job is a stream's second, so that it has a total to continue from. */
static struct sample streamed_scan_run(struct griddle_conn *conn, struct griddle_job job,
				       struct griddle_operand start)
{
	struct griddle_error error;
	if (griddle_stream_new(conn, &job.stream, &error) < 0)
		errx(EXIT_FAILURE, "cannot make a stream: %s", error.message);

	int32_t total;
	struct griddle_job opening = job;
	opening.in = opening.out = start;
	opening.out.data = &total;
	job_run(conn, &opening);
	struct sample sample = job_run(conn, &job);
	griddle_stream_free(job.stream);
	return sample;
}

static struct sample scan_run(const struct griddle_side *side, struct griddle_job job)
{
	static const int32_t start_value = SCAN_START;
	const struct griddle_operand start = {
		.data = &start_value, .dtype = GRIDDLE_INT32, .count = 1};

	switch (side->work->spec.scan) {
	case SCAN_PLAIN:
		break;
	case SCAN_REVERSE:
		job.flags |= GRIDDLE_REVERSE;
		break;
	case SCAN_MAXIMUM:
		job.scan_op = GRIDDLE_MAX;
		break;
	case SCAN_INITIAL:
		job.initial = start;
		break;
	case SCAN_STREAM:
		return streamed_scan_run(side->conn, job, start);
	}
	return job_run(side->conn, &job);
}

static void polynomial_spell(char ret_text[EXPRESSION_BYTES])
{
	int length = POLYNOMIAL_DEGREE;
	memset(ret_text, '(', length);
	for (int term = 0; term <= POLYNOMIAL_DEGREE; term++)
		length += snprintf(ret_text + length, EXPRESSION_BYTES - length,
				   term ? " * x + %g)" : "%g", POLYNOMIAL_COEFFICIENT(term));
}

static void formula_spell(enum kernel_op op, char ret_text[EXPRESSION_BYTES])
{
	if (op == KERNEL_POLYNOMIAL)
		polynomial_spell(ret_text);
	else if (op == KERNEL_HAVERSINE)
		snprintf(ret_text, EXPRESSION_BYTES,
			 "%d * arcsin(sqrt(sin((x - %g) / 2)**2"
			 " + %.11g * cos(x) * sin((y - %g) / 2)**2))",
			 EARTH_DIAMETER_KM, PLACE_LATITUDE, PLACE_LATITUDE_COSINE, PLACE_LONGITUDE);
	else
		snprintf(ret_text, EXPRESSION_BYTES, "%g * x + y", AXPY_FACTOR);
}

static struct sample map_run(const struct griddle_side *side, struct griddle_job job)
{
	char text[EXPRESSION_BYTES];
	formula_spell(side->work->spec.op, text);
	job.expression = text;
	job.values = (struct griddle_operand){0};
	if (side->inputs[INPUT_VALUES].array) {
		job.more_in = &side->inputs[INPUT_VALUES];
		job.more_in_count = 1;
	}
	return job_run(side->conn, &job);
}

static struct sample axis_sum_run(const struct griddle_side *side, struct griddle_job job)
{
	const struct kernel_spec *spec = &side->work->spec;
	const uint64_t shape[] = {side->work->count / spec->length, spec->length};

	job.in.count = 0;
	job.in.ndim = COUNT_OF(shape);
	job.in.shape = shape;
	job.axis_count = 1;
	job.axes[0] = spec->op == KERNEL_COLUMN_SUM ? 0 : 1;
	return job_run(side->conn, &job);
}

struct sample griddle_side_run(const struct griddle_side *side, size_t result)
{
	const struct kernel_work *work = side->work;
	const uint64_t shape[] = {work->rows, work->spec.length};
	struct griddle_job job = {
		.size = sizeof job,
		.op = forms[work->spec.op].op,
		.flags = work->rows || kernel_op_is_fftn(work->spec.op) ? GRIDDLE_WAIT_FOR_PLAN : 0,
		.in = side->inputs[INPUT_ITEMS],
		.out = side->results[result],
		.segments = side->inputs[INPUT_OFFSETS],
		.values = side->inputs[INPUT_VALUES],
		.values_out = side->moved_values[result],
	};

	if (job.op == GRIDDLE_MAP)
		return map_run(side, job);
	if (job.op == GRIDDLE_REDUCE && work->spec.length && !job.segments.array)
		return axis_sum_run(side, job);

	if (work->shapes.ndim > 1) {
		layout_apply(&job, &work->shapes);
	} else if (job.op == GRIDDLE_SELECT) {
		job.expression = "x > 0";
	} else if (job.op == GRIDDLE_GATHER) {
		job.indices = side->inputs[INPUT_POSITIONS];
	} else if (job.op == GRIDDLE_INTERVAL_GATHER) {
		job.from = side->inputs[INPUT_POSITIONS];
	} else if (job.op == GRIDDLE_SPECTRUM) {
		job.flags |= GRIDDLE_IQ;
		job.fft_size[0] = work->spec.length;
		job.average = GRIDDLE_AVERAGE_ALL;
	} else if (work->rows) {
		job.in.count = job.out.count = 0;
		job.in.ndim = job.out.ndim = COUNT_OF(shape);
		job.in.shape = job.out.shape = shape;
	}
	return job.op == GRIDDLE_SCAN ? scan_run(side, job) : job_run(side->conn, &job);
}

void griddle_side_download(const struct griddle_side *side, size_t result, void *ret_data)
{
	resident_read(side->conn, side->results[result], ret_data);
	if (side->moved_values[result].array)
		resident_read(side->conn, side->moved_values[result],
			      (uint32_t *)ret_data + side->work->count);
}

void griddle_side_done(struct griddle_side *side)
{
	for (enum kernel_input input = 0; input < INPUT_COUNT; input++)
		griddle_array_free(side->inputs[input].array);
	for (size_t i = 0; i < side->result_count; i++) {
		griddle_array_free(side->results[i].array);
		griddle_array_free(side->moved_values[i].array);
	}
}
