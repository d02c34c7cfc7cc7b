/* Turns the work of a kernel case into arrays and a job. */
#include "tests/bench/kernel/griddle_side.h"

#include <assert.h>

static const struct job_form {
	enum griddle_op op;
	enum griddle_dtype in, out;
} forms[] = {
	[KERNEL_SORT_U32] = {GRIDDLE_SORT, GRIDDLE_UINT32, GRIDDLE_UINT32},
	[KERNEL_SORT_F32] = {GRIDDLE_SORT, GRIDDLE_FLOAT32, GRIDDLE_FLOAT32},
	[KERNEL_SORT_U64] = {GRIDDLE_SORT, GRIDDLE_UINT64, GRIDDLE_UINT64},
	[KERNEL_ARGSORT] = {GRIDDLE_ARGSORT, GRIDDLE_FLOAT32, GRIDDLE_INT64},
	[KERNEL_SCAN_I32] = {GRIDDLE_SCAN, GRIDDLE_INT32, GRIDDLE_INT32},
	[KERNEL_SCAN_F32] = {GRIDDLE_SCAN, GRIDDLE_FLOAT32, GRIDDLE_FLOAT32},
	[KERNEL_SEGSCAN] = {GRIDDLE_SCAN, GRIDDLE_INT32, GRIDDLE_INT32},
	[KERNEL_SEGSORT] = {GRIDDLE_SORT, GRIDDLE_FLOAT32, GRIDDLE_FLOAT32},
	[KERNEL_GATHER] = {GRIDDLE_GATHER, GRIDDLE_UINT32, GRIDDLE_UINT32},
	[KERNEL_INTERVAL] = {GRIDDLE_INTERVAL_GATHER, GRIDDLE_UINT32, GRIDDLE_UINT32},
	[KERNEL_FFT] = {GRIDDLE_FFT, GRIDDLE_COMPLEX64, GRIDDLE_COMPLEX64},
	[KERNEL_IFFT] = {GRIDDLE_IFFT, GRIDDLE_COMPLEX64, GRIDDLE_COMPLEX64},
	[KERNEL_SPECTRUM] = {GRIDDLE_SPECTRUM, GRIDDLE_INT16, GRIDDLE_FLOAT32},
};

void griddle_side_upload(struct griddle_side *side, enum kernel_input input, const void *data)
{
	uint32_t dtype = input == INPUT_ITEMS ? forms[side->work->spec.op].in : GRIDDLE_INT32;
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
	uint64_t count = side->work->result_bytes / griddle_dtype_bytes(dtype);

	assert(result_count <= MAX_RESULTS);
	side->result_count = result_count;
	for (size_t i = 0; i < result_count; i++) {
		side->results[i] = resident_new(side->conn, dtype, count);
		if (i == 0)
			spoil(side->conn, side->results[0]);
		else
			device_copy(side->conn, side->results[0], side->results[i]);
	}
}

struct sample griddle_side_run(const struct griddle_side *side, size_t result)
{
	const struct kernel_work *work = side->work;
	const uint64_t shape[] = {work->rows, work->spec.length};
	struct griddle_job job = {
		.size = sizeof job,
		.op = forms[work->spec.op].op,
		.flags = work->rows ? GRIDDLE_WAIT_FOR_PLAN : 0,
		.in = side->inputs[INPUT_ITEMS],
		.out = side->results[result],
		.segments = side->inputs[INPUT_OFFSETS],
	};

	if (job.op == GRIDDLE_GATHER) {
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
	return job_run(side->conn, &job);
}

void griddle_side_done(struct griddle_side *side)
{
	for (enum kernel_input input = 0; input < INPUT_COUNT; input++)
		griddle_array_free(side->inputs[input].array);
	for (size_t i = 0; i < side->result_count; i++)
		griddle_array_free(side->results[i].array);
}
