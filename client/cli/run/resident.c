/* Opens a resident array as a job's input, so that it gives what the file that it came from would.
 */
#include "run.h"

/* As with a raw file, --dtype says whether the items are I, Q pairs or plain numbers. */
static int apply_dtype(struct job_input *in, const struct input_options *options)
{
	uint32_t dtype = in->place.layout.dtype;
	if (options->dtype != dtype)
		return FAIL("%s: holds %s, not %s; --dtype converts nothing", in->name,
			    griddle_dtype_name(dtype), griddle_dtype_name(options->dtype));
	struct griddle_layout *layout = &in->place.layout;
	bool lies_in_columns = in->signal.flags & GRIDDLE_SIGNAL_TIME_AXIS ||
			       (layout->ndim > 1 && layout->shape[layout->ndim - 1] == 2);
	if (options->iq && lies_in_columns && !(in->signal.flags & GRIDDLE_SIGNAL_IQ))
		return binary_make_pairs(in->name, layout, &in->signal);
	in->signal.flags &= ~GRIDDLE_SIGNAL_IQ;
	in->signal.flags |= options->iq ? GRIDDLE_SIGNAL_IQ : 0;
	return 0;
}

/* Copies the column to an array of its own, on the device. */
static int choose_column(struct run *run, struct job_input *in, const char *column)
{
	const struct griddle_layout *layout = &in->place.layout;
	uint64_t index = 0;
	int status = binary_find_column(in->name, layout, &in->signal, column, &index);
	if (status || layout->ndim == 1)
		return status;

	uint64_t count = layout->shape[0];
	struct place picked = {
		.layout = {layout->dtype, 1, count, layout->bytes / layout->shape[1], {count}}};
	status = place_allocate_array(&picked, run->conn);
	if (status)
		return status;
	const struct griddle_job gather = {
		.size = sizeof gather,
		.op = GRIDDLE_GATHER,
		.in = place_operand(&in->place),
		.indices = {.data = &index, .count = 1, .dtype = GRIDDLE_UINT64},
		.out = place_operand(&picked),
		.axes = {1},
		.axis_count = 1,
	};
	status = run_compute(run, &gather);
	in->place = picked;
	if (in->signal.time_axis == 1)
		in->signal = (struct griddle_signal){0};
	return status;
}

/* Each sample picks its centred value from a table. */
int resident_centre(struct run *run, struct job_input *in)
{
	int8_t table[UINT8_MAX + 1];
	for (int sample = 0; sample <= UINT8_MAX; sample++)
		table[sample] = (int8_t)(sample + INT8_MIN);
	struct place centred = {.layout = in->place.layout};
	centred.layout.dtype = GRIDDLE_INT8;
	int status = place_allocate_array(&centred, run->conn);
	if (status)
		return status;
	const struct griddle_job gather = {
		.size = sizeof gather,
		.op = GRIDDLE_GATHER,
		.in = {.data = table, .count = COUNT_OF(table), .dtype = GRIDDLE_INT8},
		.indices = place_operand(&in->place),
		.out = place_operand(&centred),
	};
	status = run_compute(run, &gather);
	in->place = centred;
	return status;
}

int resident_open(struct run *run, struct job_input *in, const struct input_options *options)
{
	in->resident = true;
	int status = name_from_spelling(in->name, &in->array_name);
	if (!status)
		status = run_connect(run);
	if (!status)
		status = name_open(&in->array_name, run->conn, &in->place);
	if (status)
		return status;

	in->signal.size = sizeof in->signal;
	griddle_array_signal(in->place.array, &in->signal);
	status = options->dtype ? apply_dtype(in, options) : 0;
	return !status && options->column ? choose_column(run, in, options->column) : status;
}
