/* Finds the layout of a binary input, and turns its stored items into those that jobs take. */
#include <inttypes.h>

#include "input.h"
#include "npy.h"
#include "reorder.h"
#include "util/interrupt.h"

#define STAGE_BYTES SMALL_IF_FUZZING(256 * KIB, 64)

static size_t unit_bytes(const struct binary *binary)
{
	return binary->unit_count * binary->stored_bytes;
}

/* What one stored unit becomes. */
static size_t given_unit_bytes(const struct input *input)
{
	const struct binary *binary = &input->binary;
	return griddle_dtype_bytes(input->layout.dtype) *
	       (binary->picking ? 1 : binary->unit_count);
}

int binary_refuse_truncated(const struct input *input, uint64_t present_bytes)
{
	return FAIL("%s: truncated: its header promises %" PRIu64
		    " bytes of data, but only %" PRIu64 " follow",
		    input->source.name, input->binary.data_bytes, present_bytes);
}

/* WAV pads an odd length. */
static int check_rest(const struct input *input, uint64_t bytes)
{
	size_t unit = unit_bytes(&input->binary);
	if (bytes % unit == 0 || (input->is_wav && bytes % unit == 1 && bytes % 2 == 0))
		return 0;
	return FAIL("%s: ends %" PRIu64
		    " bytes into %s of %zu; it is truncated, or of another type",
		    input->source.name, bytes % unit, input->is_wav ? "a frame" : "an item", unit);
}

static int spill(struct input *input, uint64_t most_bytes)
{
	if (input->source.seekable)
		return 0;
	input->binary.data_offset = 0;
	return source_spill(&input->source, most_bytes);
}

static uint64_t present_bytes(const struct input *input)
{
	return input->source.file_bytes -
	       min_u64(input->binary.data_offset, input->source.file_bytes);
}

static int check_length(const struct input *input)
{
	if (input->source.seekable && present_bytes(input) < input->binary.data_bytes)
		return binary_refuse_truncated(input, present_bytes(input));
	return 0;
}

/* For data that runs to the end of the source. */
static int measure_rest(struct input *input, const struct input_options *options)
{
	input->length_unknown = (options->streaming || options->recording) && !options->ndim &&
				!input->source.seekable;
	if (input->length_unknown)
		return 0;
	int status = spill(input, UINT64_MAX);
	input->binary.data_bytes = present_bytes(input);
	return status;
}

static void set_rows(struct griddle_layout *layout, uint64_t row_count, uint64_t width)
{
	*layout = (struct griddle_layout){
		.dtype = layout->dtype,
		.ndim = width > 1 ? 2 : 1,
		.count = row_count * width,
		.bytes = row_count * width * griddle_dtype_bytes(layout->dtype),
		.shape = {row_count, width > 1 ? width : 0},
	};
}

/* Axes of length 1 make no difference between the orders. */
static bool order_matters(const struct griddle_layout *layout)
{
	uint32_t long_axes = 0;
	for (uint32_t axis = 0; axis < layout->ndim; axis++)
		long_axes += layout->shape[axis] > 1;
	return long_axes > 1 && layout->count;
}

static int open_npy(struct input *input)
{
	struct binary *binary = &input->binary;
	struct npy_header header;
	int status = npy_read_header(&input->source, &header);
	if (status)
		return status;

	input->layout = header.layout;
	binary->big_endian = header.big_endian;
	binary->fortran_order = header.fortran_order && order_matters(&header.layout);
	binary->data_offset = source_offset(&input->source);
	binary->data_bytes = header.layout.bytes;
	binary->stored_bytes = griddle_dtype_bytes(header.layout.dtype);
	return 0;
}

static int open_wav(struct input *input, const struct input_options *options)
{
	struct binary *binary = &input->binary;
	struct wav_header header;
	int status = wav_read_header(&input->source, &header);
	binary->decoder = header.decoder;
	if (status)
		return status;

	input->is_wav = true;
	input->signal.flags = GRIDDLE_SIGNAL_TIME_AXIS;
	input->signal.rate = header.sample_rate;
	input->layout.dtype = header.dtype;
	binary->big_endian = header.big_endian && !header.decoder;
	binary->data_offset = source_offset(&input->source);
	binary->data_bytes = header.open_ended ? 0 : header.data_bytes;
	binary->stored_bytes = header.stored_bytes;
	binary->unit_count = header.channel_count;
	status = header.open_ended ? measure_rest(input, options) : 0;
	set_rows(&input->layout, binary->data_bytes / unit_bytes(binary), header.channel_count);
	return status ? status : check_rest(input, binary->data_bytes);
}

/* With IQ, the last length counts pairs. */
static int apply_shape(struct input *input, const struct input_options *options)
{
	struct griddle_layout *layout = &input->layout;
	int64_t extent = (int64_t)unit_bytes(&input->binary);
	uint64_t bytes = (uint64_t)extent;
	for (uint32_t axis = 0; axis < options->ndim; axis++) {
		if (__builtin_mul_overflow(extent, max_u64(options->shape[axis], 1), &extent))
			return FAIL_USAGE("--shape is too large for any array");
		bytes *= options->shape[axis];
	}
	if (bytes != input->binary.data_bytes)
		return FAIL("%s: has %" PRIu64 " bytes, but --shape and --dtype need %" PRIu64,
			    input->source.name, input->binary.data_bytes, bytes);

	layout->ndim = options->ndim;
	memcpy(layout->shape, options->shape, sizeof layout->shape);
	layout->shape[layout->ndim - 1] *= input->binary.unit_count;
	return 0;
}

static int open_raw(struct input *input, const struct input_options *options)
{
	struct binary *binary = &input->binary;
	if (!options->dtype)
		return FAIL_USAGE("%s: raw input needs --dtype, such as float32 or cu8",
				  input->source.name);

	input->signal.flags = options->iq ? GRIDDLE_SIGNAL_IQ : 0;
	input->layout.dtype = options->dtype;
	binary->data_offset = source_offset(&input->source);
	binary->stored_bytes = griddle_dtype_bytes(options->dtype);
	binary->unit_count = options->iq ? 2 : 1;
	int status = measure_rest(input, options);
	if (status)
		return status;
	set_rows(&input->layout, binary->data_bytes / binary->stored_bytes, 1);
	return options->ndim ? apply_shape(input, options) : check_rest(input, binary->data_bytes);
}

int binary_find_column(const char *name, const struct griddle_layout *layout,
		       const struct griddle_signal *signal, const char *column, uint64_t *ret_index)
{
	const char *noun = signal->flags & GRIDDLE_SIGNAL_TIME_AXIS ? "channel" : "column";
	if (signal->flags & GRIDDLE_SIGNAL_IQ)
		return FAIL("%s: IQ samples have no columns to choose from", name);
	if (layout->ndim < 1 || layout->ndim > 2)
		return FAIL("%s: has %" PRIu32 " dimensions, and --column needs rows and columns",
			    name, layout->ndim);

	uint64_t width = layout->ndim == 2 ? layout->shape[1] : 1;
	uint64_t position;
	if (!column_position(column, &position) || position < 1 || position > width)
		return FAIL("%s: has no %s '%s'; its %ss count from 1 to %" PRIu64, name, noun,
			    column, noun, width);
	*ret_index = position - 1;
	return 0;
}

static int choose_column(struct input *input, const char *column)
{
	struct binary *binary = &input->binary;
	const struct griddle_layout *layout = &input->layout;
	uint64_t index = 0;
	int status = binary_find_column(input->source.name, layout, &input->signal, column, &index);
	if (status)
		return status;
	binary->column = index;
	binary->unit_count = layout->ndim == 2 ? layout->shape[1] : 1;
	binary->picking = binary->unit_count > 1;
	set_rows(&input->layout, layout->shape[0], 1);
	return 0;
}

int binary_open(struct input *input, enum input_format format, const struct input_options *options)
{
	struct binary *binary = &input->binary;
	binary->unit_count = 1;
	int status;
	if (format == INPUT_RAW)
		status = open_raw(input, options);
	else
		status = format == INPUT_WAV ? open_wav(input, options) : open_npy(input);
	if (status)
		return status;

	if (options->dtype && options->dtype != input->layout.dtype)
		return FAIL("%s: holds %s, not %s; --dtype says how to read text or raw input, and "
			    "converts nothing",
			    input->source.name, griddle_dtype_name(input->layout.dtype),
			    griddle_dtype_name(options->dtype));
	binary->needs_seeking = binary->fortran_order || options->read_repeatedly;
	status = check_length(input);
	return !status && options->column ? choose_column(input, options->column) : status;
}

int binary_take_in(struct input *input, bool *ret_is_whole)
{
	struct binary *binary = &input->binary;
	int status = spill(input, input->length_unknown ? UINT64_MAX : binary->data_bytes);
	if (status)
		return status;
	uint64_t bytes = present_bytes(input), unit_count = bytes / unit_bytes(binary);
	*ret_is_whole = !interrupt_pending() && (input->length_unknown ? check_rest(input, bytes)
								       : check_length(input)) == 0;

	struct griddle_layout *layout = &input->layout;
	uint64_t width = layout->ndim > 1 ? layout->shape[1] : 1;
	uint64_t count = unit_count * given_unit_bytes(input) / griddle_dtype_bytes(layout->dtype);
	set_rows(layout, count / width, width);
	binary->data_bytes = unit_count * unit_bytes(binary);
	input->length_unknown = false;
	return 0;
}

void binary_done(struct binary *binary)
{
	wav_decoder_free(binary->decoder);
	spool_done(&binary->stored);
	spool_done(&binary->picked);
	fortran_done(&binary->fortran);
}

static int fetch(struct input *input, void *data, size_t bytes)
{
	size_t got = 0;
	int status = source_read(&input->source, data, bytes, &got);
	if (!status && got < bytes)
		return binary_refuse_truncated(input, source_offset(&input->source) -
							      input->binary.data_offset);
	return status;
}

static void pick(const struct binary *binary, const char *units, size_t count, char *ret_items)
{
	size_t bytes = binary->stored_bytes;
	for (size_t i = 0; i < count; i++)
		memcpy(ret_items + i * bytes,
		       units + i * unit_bytes(binary) + binary->column * bytes, bytes);
}

/* Each of `count` items comes from `from_bytes` of the file. */
static int convert_items(struct input *input, size_t count, size_t from_bytes, char *ret_items)
{
	struct binary *binary = &input->binary;
	const char *name = input->source.name;
	int status = spool_reserve(&binary->stored, count * from_bytes, name);
	if (!status)
		status = spool_reserve(&binary->picked, count * binary->stored_bytes, name);
	if (!status)
		status = fetch(input, binary->stored.data, count * from_bytes);
	if (status)
		return status;

	if (!binary->picking)
		return wav_decode(binary->decoder, binary->stored.data, count, ret_items);
	pick(binary, binary->stored.data, count, binary->decoder ? binary->picked.data : ret_items);
	return binary->decoder ? wav_decode(binary->decoder, binary->picked.data, count, ret_items)
			       : 0;
}

static int read_converted(struct input *input, char *items, size_t bytes)
{
	const struct binary *binary = &input->binary;
	size_t item_bytes = griddle_dtype_bytes(input->layout.dtype);
	size_t from_bytes = binary->picking ? unit_bytes(binary) : binary->stored_bytes;
	size_t step = max_u64(STAGE_BYTES / from_bytes, 1);
	int status = 0;
	for (size_t done = 0, count = bytes / item_bytes; !status && done < count; done += step)
		status = convert_items(input, min_u64(step, count - done), from_bytes,
				       items + done * item_bytes);
	return status;
}

static int read_fortran(struct input *input, void *items, size_t bytes)
{
	struct binary *binary = &input->binary;
	if (binary->picking) {
		uint64_t offset = binary->data_offset + binary->column * input->layout.bytes;
		int status = source_seek(&input->source, offset + input->done_bytes);
		return status ? status : fetch(input, items, bytes);
	}
	const struct fortran_array array = {&input->source, binary->data_offset, &input->layout};
	return fortran_read(&binary->fortran, &array, input->done_bytes / binary->stored_bytes,
			    bytes / binary->stored_bytes, items);
}

int binary_read(struct input *input, void *items, size_t bytes)
{
	struct binary *binary = &input->binary;
	/* A pipe is copied only now, once the daemon has room for its job. */
	int status = binary->needs_seeking ? spill(input, binary->data_bytes) : 0;
	if (!status)
		status = check_length(input);
	if (status)
		return status;

	if (binary->fortran_order)
		status = read_fortran(input, items, bytes);
	else if (binary->picking || binary->decoder)
		status = read_converted(input, items, bytes);
	else
		status = fetch(input, items, bytes);
	if (!status && binary->big_endian)
		reorder_bytes(items, bytes, input->layout.dtype);
	return status;
}

/* Waits for one unit, then takes what else is there without waiting. */
static int await_units(struct input *input, uint64_t most, uint64_t *ret_count)
{
	struct source *source = &input->source;
	size_t unit = unit_bytes(&input->binary);
	while (source_buffered(source) / unit < most && !source->ended &&
	       source_ready(source, source_buffered(source) < unit)) {
		int status = source_fill(source);
		if (status)
			return status;
	}
	*ret_count = min_u64(source_buffered(source) / unit, most);
	if (*ret_count || !source->ended)
		return 0;

	uint64_t present = source->fetched - input->binary.data_offset;
	input->ended = true;
	return input->length_unknown ? check_rest(input, present)
				     : binary_refuse_truncated(input, present);
}

int binary_read_some(struct input *input, void *items, size_t capacity_bytes, size_t *ret_bytes)
{
	if (!input->length_unknown)
		capacity_bytes = min_u64(capacity_bytes, input->layout.bytes - input->done_bytes);
	uint64_t count = capacity_bytes / given_unit_bytes(input);
	bool live = !input->source.seekable && !input->binary.needs_seeking;
	int status = live && count ? await_units(input, count, &count) : 0;
	*ret_bytes = status ? 0 : count * given_unit_bytes(input);
	return *ret_bytes ? binary_read(input, items, *ret_bytes) : status;
}
