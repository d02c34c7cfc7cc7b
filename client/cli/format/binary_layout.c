/* Finds the layout of a binary input, and where its items lie. */
#include <inttypes.h>

#include "audio.h"
#include "input.h"
#include "npy.h"
#include "util/display.h"
#include "util/interrupt.h"

int binary_refuse_truncated(const struct input *input, uint64_t present_bytes)
{
	return FAIL("%s: truncated: its header promises %" PRIu64
		    " bytes of data, but only %" PRIu64 " follow",
		    input->source.name, input->binary.data_bytes, present_bytes);
}

/* WAV pads an odd length. */
static bool ends_with_a_unit(const struct input *input, uint64_t bytes)
{
	size_t rest = bytes % binary_unit_bytes(&input->binary);
	return rest == 0 || (input->is_wav && rest == 1 && bytes % 2 == 0);
}

static int check_rest(const struct input *input, uint64_t bytes)
{
	size_t unit = binary_unit_bytes(&input->binary);
	if (ends_with_a_unit(input, bytes))
		return 0;
	return FAIL("%s: ends %" PRIu64
		    " bytes into %s of %zu; it is truncated, or of another type",
		    input->source.name, bytes % unit,
		    input->signal.flags & GRIDDLE_SIGNAL_TIME_AXIS ? "a frame" : "an item", unit);
}

int binary_check_end(const struct input *input, uint64_t bytes)
{
	uint64_t frame_bytes = binary_unit_bytes(&input->binary);
	bool is_short = !input->length_unknown && bytes < input->binary.data_bytes;
	if (!input->is_wav)
		return is_short ? binary_refuse_truncated(input, bytes) : check_rest(input, bytes);
	if (is_short)
		report("%s: is cut short; reading the %" PRIu64
		       " frames that are there, of the %" PRIu64 " that its header promises",
		       input->source.name, bytes / frame_bytes,
		       input->binary.data_bytes / frame_bytes);
	else if (!ends_with_a_unit(input, bytes))
		report("%s: is cut short inside a frame; reading the %" PRIu64 " whole ones",
		       input->source.name, bytes / frame_bytes);
	return 0;
}

int binary_spill(struct input *input, uint64_t most_bytes)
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

int binary_check_length(const struct input *input)
{
	if (input->source.seekable && present_bytes(input) < input->binary.data_bytes)
		return binary_refuse_truncated(input, present_bytes(input));
	return 0;
}

/* Finds how much of a seekable source is data. */
static int measure(const struct input *input, uint64_t *ret_bytes)
{
	const struct binary *binary = &input->binary;
	uint64_t bytes = present_bytes(input);
	bool is_as_stated = !input->length_unknown && bytes >= binary->data_bytes;
	*ret_bytes = is_as_stated ? binary->data_bytes : bytes;
	if (is_as_stated || !input->is_wav)
		return 0;

	size_t tail_bytes = min_u64(bytes, WAV_MAX_CLOSING_BYTES), got;
	uint64_t offset = bytes - tail_bytes;
	AUTO_FREE char *tail = malloc(tail_bytes + 1);
	int error = tail ? source_read_at(&input->source, tail, tail_bytes,
					  binary->data_offset + offset, &got)
			 : -ENOMEM;
	if (error)
		return input_fail_at(input, 0, error);
	*ret_bytes -= wav_closing_bytes((struct span){tail, tail + got}, offset,
					binary_unit_bytes(binary), true);
	return 0;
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

/* Makes the input the whole units among this many bytes. */
static void set_length(struct input *input, uint64_t bytes)
{
	struct binary *binary = &input->binary;
	struct griddle_layout *layout = &input->layout;
	uint64_t unit_count = bytes / binary_unit_bytes(binary);
	uint64_t width = layout->ndim > 1 ? layout->shape[1] : 1;
	set_rows(layout, unit_count * binary_given_count(binary) / width, width);
	binary->data_bytes = unit_count * binary_unit_bytes(binary);
	input->length_unknown = false;
}

/* For a WAV or raw input whose layout has its width. A pipe that is a recording is left to arrive.
 */
static int find_length(struct input *input, const struct input_options *options)
{
	struct binary *binary = &input->binary;
	if ((options->streaming || options->recording) && !options->ndim &&
	    !input->source.seekable) {
		if (!input->length_unknown)
			set_length(input, binary->data_bytes);
		return 0;
	}
	uint64_t bytes = 0;
	int status = binary_spill(input, input->length_unknown ? UINT64_MAX : binary->data_bytes);
	if (!status)
		status = measure(input, &bytes);
	if (!status && !options->ndim)
		status = binary_check_end(input, bytes);
	set_length(input, bytes);
	return status;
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

	input->layout = binary->stored_layout = header.layout;
	input->date_type = header.date_type;
	binary->big_endian = header.big_endian;
	binary->fortran_order = header.fortran_order && order_matters(&header.layout);
	binary->data_offset = source_offset(&input->source);
	binary->data_bytes = header.layout.bytes;
	binary->stored_bytes = griddle_dtype_bytes(header.layout.dtype);
	return 0;
}

/* With IQ, the last length counts pairs. */
static int apply_shape(struct input *input, const struct input_options *options)
{
	struct griddle_layout *layout = &input->layout;
	int64_t extent = (int64_t)binary_unit_bytes(&input->binary);
	uint64_t bytes = (uint64_t)extent;
	for (uint32_t axis = 0; axis < options->ndim; axis++) {
		if (__builtin_mul_overflow(extent, max_u64(options->shape[axis], 1), &extent))
			return FAIL_USAGE("--shape is too large for any array");
		bytes *= options->shape[axis];
	}
	if (bytes != present_bytes(input))
		return FAIL("%s: has %" PRIu64 " bytes, but --shape and --dtype need %" PRIu64,
			    input->source.name, present_bytes(input), bytes);

	layout->ndim = options->ndim;
	memcpy(layout->shape, options->shape, sizeof layout->shape);
	layout->shape[layout->ndim - 1] *= input->binary.unit_count;
	return 0;
}

static int skip_headers(struct input *input)
{
	const struct samples *samples = &input->samples;
	struct source *source = &input->source;
	if (!samples->header_bytes && !samples->trailing_bytes)
		return 0;
	int status = binary_spill(input, UINT64_MAX);
	if (status)
		return status;
	if (present_bytes(input) < samples->header_bytes + samples->trailing_bytes)
		return FAIL("%s: is shorter than the headers that its metadata states",
			    source->name);
	source->file_bytes -= samples->trailing_bytes;
	input->binary.data_offset += samples->header_bytes;
	return source_seek(source, input->binary.data_offset);
}

/* One channel of I, Q pairs is a single line, in which they alternate. */
static int open_samples(struct input *input, const struct input_options *options)
{
	const struct samples *samples = &input->samples;
	struct binary *binary = &input->binary;
	if (!samples->dtype)
		return FAIL_USAGE("%s: raw input needs --dtype, such as float32 or cu8",
				  input->source.name);

	input->signal.flags = samples->iq ? GRIDDLE_SIGNAL_IQ : 0;
	if (samples->channel_count > (samples->iq ? 1 : 0))
		input->signal.flags |= GRIDDLE_SIGNAL_TIME_AXIS;
	input->signal.rate = samples->rate;
	input->layout.dtype = samples->dtype;
	input->length_unknown = true;
	binary->big_endian = samples->big_endian;
	binary->data_offset = source_offset(&input->source);
	binary->stored_bytes = griddle_dtype_bytes(samples->dtype);
	binary->unit_count = max_u64(samples->channel_count, 1) * (samples->iq ? 2 : 1);
	set_rows(&input->layout, 0, samples->channel_count > 1 ? binary->unit_count : 1);
	int status = skip_headers(input);
	if (!status)
		status = find_length(input, options);
	return !status && options->ndim ? apply_shape(input, options) : status;
}

static int open_audio(struct input *input, const struct input_options *options)
{
	int status = audio_decode(&input->source, &input->samples);
	return status ? status : open_samples(input, options);
}

static int open_wav(struct input *input, const struct input_options *options)
{
	struct binary *binary = &input->binary;
	struct wav_header header;
	int status = wav_read_header(&input->source, &header);
	binary->decoder = header.decoder;
	if (status || header.is_compressed)
		return status ? status : open_audio(input, options);

	input->is_wav = true;
	input->signal.flags = GRIDDLE_SIGNAL_TIME_AXIS;
	input->signal.rate = header.sample_rate;
	input->layout.dtype = header.dtype;
	input->length_unknown = header.open_ended;
	binary->big_endian = header.big_endian && !header.decoder;
	binary->data_offset = source_offset(&input->source);
	binary->data_bytes = header.open_ended ? 0 : header.data_bytes;
	binary->stored_bytes = header.stored_bytes;
	binary->unit_count = header.channel_count;
	set_rows(&input->layout, 0, header.channel_count);
	status = check_rest(input, binary->data_bytes);
	return status ? status : find_length(input, options);
}

int binary_make_pairs(const char *name, struct griddle_layout *layout,
		      struct griddle_signal *signal)
{
	bool is_recording = signal->flags & GRIDDLE_SIGNAL_TIME_AXIS;
	uint64_t last_length = layout->ndim ? layout->shape[layout->ndim - 1] : 1;
	if (is_recording && (layout->ndim != 2 || signal->time_axis || last_length != 2))
		return FAIL("%s: I and Q need a recording with two channels, and this has %" PRIu64,
			    name, layout->ndim > 1 ? layout->shape[!signal->time_axis] : 1);
	if (layout->ndim > 1 ? last_length != 2 : last_length % 2)
		return FAIL(
			"%s: has shape %s, but I, Q pairs need a last length of 2, or one line of "
			"even length in which they alternate",
			name, shape_text_of(layout).text);
	if (layout->ndim > 1) {
		layout->shape[--layout->ndim] = 0;
		layout->shape[layout->ndim - 1] *= 2;
	}
	*signal = (struct griddle_signal){
		.size = signal->size, .flags = GRIDDLE_SIGNAL_IQ, .rate = signal->rate};
	return 0;
}

/* A stereo recording of floats lies just as complex numbers do. */
static bool take_channels_as_complex(struct input *input, uint32_t dtype)
{
	struct binary *binary = &input->binary;
	struct griddle_layout *layout = &input->layout;
	if (!(input->signal.flags & GRIDDLE_SIGNAL_TIME_AXIS) || binary->unit_count != 2 ||
	    !((layout->dtype == GRIDDLE_FLOAT32 && dtype == GRIDDLE_COMPLEX64) ||
	      (layout->dtype == GRIDDLE_FLOAT64 && dtype == GRIDDLE_COMPLEX128)))
		return false;
	layout->dtype = dtype;
	binary->stored_bytes *= 2;
	binary->unit_count = 1;
	set_rows(layout, layout->shape[0], 1);
	return true;
}

/* --dtype says whether the items are I, Q pairs or plain numbers, and takes dates as their counts.
 */
static int apply_dtype(struct input *input, const struct input_options *options)
{
	const char *name = input->source.name;
	if (options->dtype != input->layout.dtype &&
	    !take_channels_as_complex(input, options->dtype))
		return FAIL(
			"%s: holds %s, not %s%s; --dtype says how to read text or raw input, and "
			"converts nothing",
			name,
			*input->date_type.code ? date_type_name(&input->date_type)
					       : griddle_dtype_name(input->layout.dtype),
			options->iq ? "pairs of " : "", griddle_dtype_name(options->dtype));
	input->date_type = (struct date_type){0};
	if (!options->iq)
		input->signal.flags &= ~GRIDDLE_SIGNAL_IQ;
	if (!options->iq || input->signal.flags & GRIDDLE_SIGNAL_IQ)
		return 0;
	input->binary.unit_count = 2;
	return binary_make_pairs(name, &input->layout, &input->signal);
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

/* A channel of I, Q pairs is two columns. */
static int choose_column(struct input *input, const char *column)
{
	struct binary *binary = &input->binary;
	struct griddle_layout channels = input->layout;
	struct griddle_signal signal = input->signal;
	size_t count = signal.flags & GRIDDLE_SIGNAL_IQ && input->samples.iq &&
				       input->samples.channel_count
			       ? 2
			       : 1;
	if (count == 2) {
		channels.shape[channels.ndim - 1] /= 2;
		signal.flags = GRIDDLE_SIGNAL_TIME_AXIS;
		input->signal.flags = GRIDDLE_SIGNAL_IQ;
	}
	uint64_t index = 0;
	int status = binary_find_column(input->source.name, &channels, &signal, column, &index);
	if (status || channels.ndim == 1)
		return status;
	binary->column = index * count;
	binary->unit_count = input->layout.shape[1];
	binary->picking = binary->unit_count > 1 ? count : 0;
	input->has_other_columns = binary->picking;
	set_rows(&input->layout, channels.shape[0] * count, 1);
	return 0;
}

int binary_open(struct input *input, enum input_format format, const struct input_options *options)
{
	struct binary *binary = &input->binary;
	binary->unit_count = 1;
	int status;
	if (format == INPUT_RAW || format == INPUT_AUDIO)
		status = format == INPUT_RAW ? open_samples(input, options)
					     : open_audio(input, options);
	else
		status = format == INPUT_WAV ? open_wav(input, options) : open_npy(input);
	if (!status && options->dtype)
		status = apply_dtype(input, options);
	if (!status)
		status = binary_check_length(input);
	if (!status && options->column)
		status = choose_column(input, options->column);
	if (!status && input->signal.flags == (GRIDDLE_SIGNAL_IQ | GRIDDLE_SIGNAL_TIME_AXIS))
		return FAIL("%s: has %" PRIu32 " channels of I, Q pairs; choose one with --column",
			    input->source.name, input->samples.channel_count);
	binary->needs_seeking = binary->fortran_order || options->read_repeatedly;
	return status;
}

int binary_take_in(struct input *input, bool may_be_cut_short, bool *ret_is_whole)
{
	uint64_t bytes = 0;
	int status =
		binary_spill(input, input->length_unknown ? UINT64_MAX : input->binary.data_bytes);
	if (!status)
		status = measure(input, &bytes);
	if (status)
		return status;
	if (!may_be_cut_short && !input->length_unknown && bytes < input->binary.data_bytes)
		return binary_refuse_truncated(input, bytes);
	*ret_is_whole = !interrupt_pending() && binary_check_end(input, bytes) == 0;
	set_length(input, bytes);
	return 0;
}
