/* Appends rows to the file in its place, or replaces the file with each newer mean. */
#include "recording.h"

#include "progress.h"

#define MEAN_INTERVAL_NS NS_PER_S

static bool has_file(const struct recording *recording)
{
	return recording->result->kind == RESULT_FILE;
}

int recording_begin(struct recording *recording, bool length_is_stated)
{
	struct result *result = recording->result;
	recording->mean_saved_ns = now_ns();
	if (!has_file(recording) || recording->is_one_mean)
		return 0;
	progress_yield_to(result->output.sink.fd);
	return output_begin_rows(&result->output, &result->place.layout, length_is_stated);
}

int recording_add_rows(struct recording *recording, struct span rows, uint64_t row_frames)
{
	struct result *result = recording->result;
	struct output *output = &result->output;
	uint64_t row_bytes =
		result->place.layout.shape[1] * griddle_dtype_bytes(result->place.layout.dtype);
	uint64_t row_count = span_bytes(rows) / row_bytes;
	int status = 0;
	if (has_file(recording)) {
		uint64_t rows_before = output->layout.shape[0];
		status = output_write(output, rows.start, span_bytes(rows));
		row_count = output->layout.shape[0] - rows_before;
		int unplaced = row_count ? sink_place(&output->sink, false) : 0;
		if (unplaced)
			return unplaced;
	}
	recording->kept_frames += row_count * row_frames;
	if (result->plot)
		plot_add(result->plot, rows.start, row_count * row_bytes);
	return status;
}

static int write_mean(struct result *result, const void *mean)
{
	struct output *output = &result->output;
	int status = output_start_over(output);
	if (!status) {
		progress_yield_to(output->sink.fd);
		status = output_begin(output, &result->place.layout);
	}
	if (!status)
		status = output_write(output, mean, result->place.layout.bytes);
	if (!status)
		status = output_finish(output);
	return status ? status : sink_place(&output->sink, false);
}

int recording_set_mean(struct recording *recording, const void *mean, uint64_t frame_count,
		       bool is_last)
{
	struct result *result = recording->result;
	bool is_due = is_last || (sink_is_new_file(&result->output.sink) &&
				  now_ns() - recording->mean_saved_ns > MEAN_INTERVAL_NS);
	if (is_last && result->plot)
		plot_add(result->plot, mean, result->place.layout.bytes);
	if (!is_due || frame_count == recording->kept_frames)
		return 0;

	int status = has_file(recording) ? write_mean(result, mean) : 0;
	recording->mean_saved_ns = now_ns();
	if (!status)
		recording->kept_frames = frame_count;
	return status;
}

bool recording_is_short_of_its_header(const struct recording *recording)
{
	const struct output *output = &recording->result->output;
	return output->growing && output->format == OUTPUT_NPY && !output->header_counts_rows &&
	       output->layout.shape[0] < recording->result->place.layout.shape[0];
}

int recording_end(struct recording *recording)
{
	struct result *result = recording->result;
	progress_phase("writing", 0);
	int unclosed =
		has_file(recording) && !recording->is_one_mean ? output_finish(&result->output) : 0;
	int status = result->plot ? plot_finish(result->plot) : 0;
	if (!status && result->plot)
		status = sink_place(plot_sink(result->plot), false);
	return unclosed ? unclosed : status;
}
