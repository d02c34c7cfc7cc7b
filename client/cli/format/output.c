/* Chooses an output's format and encodes its items. */
#include "output.h"

#include <fcntl.h>
#include <stdio.h>
#include <strings.h>

#include "audio_output.h"
#include "npy.h"
#include "number_format.h"
#include "packer.h"
#include "path.h"
#include "util/report.h"

#define TEXT_BLOCK_BYTES (64 * KIB)
#define DATE_BLOCK_COUNT 8192

struct naming {
	enum output_format format;
	const struct compression *compression;
};

static struct naming naming_of(const char *path)
{
	static const struct {
		const char *extension;
		enum output_format format;
	} formats[] = {
		{"", OUTPUT_TEXT},      {".txt", OUTPUT_TEXT}, {".csv", OUTPUT_CSV},
		{".tsv", OUTPUT_TSV},   {".npy", OUTPUT_NPY},  {".npz", OUTPUT_NPZ},
		{".raw", OUTPUT_RAW},   {".bin", OUTPUT_RAW},  {".wav", OUTPUT_WAV},
		{".flac", OUTPUT_FLAC},
	};
	char plain[PATH_MAX];
	snprintf(plain, sizeof plain, "%s", path);
	struct naming naming = {.compression = compression_of_extension(path_extension(plain))};
	if (naming.compression)
		*path_extension(plain) = '\0';
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (strcasecmp(path_extension(plain), formats[i].extension) == 0)
			naming.format = formats[i].format;
	return naming;
}

enum output_format output_format_of(const char *path, enum output_format format)
{
	enum output_format named = naming_of(path).format;
	bool names_separator =
		format == OUTPUT_TEXT && (named == OUTPUT_CSV || named == OUTPUT_TSV);
	return !format || names_separator ? named : format;
}

bool output_is_written_whole(const char *path, enum output_format format)
{
	format = output_format_of(path, format);
	return naming_of(path).compression || format == OUTPUT_NPZ ||
	       output_format_is_audio(format);
}

int output_open(struct output *output, const char *path, enum output_format format)
{
	format = output_format_of(path, format);
	if (!format)
		return FAIL_USAGE(
			"cannot tell the format of %s; end its name in .npy, .npz, .txt, .csv, "
			".tsv, .wav, .flac, .raw or .bin, or give --out-format",
			path);
	output->format = format == OUTPUT_NPZ ? OUTPUT_NPY : format;
	output->separator = ' ';
	if (format == OUTPUT_CSV || format == OUTPUT_TSV) {
		output->format = OUTPUT_TEXT;
		output->separator = format == OUTPUT_CSV ? ',' : '\t';
	}

	int status = sink_open(&output->sink, path);
	if (!status && output->format != OUTPUT_TEXT && isatty(output->sink.fd))
		return FAIL_USAGE(
			"will not write binary data to a terminal; give -o or redirect it");
	const struct compression *compression = naming_of(path).compression;
	return status || (!compression && format != OUTPUT_NPZ)
		       ? status
		       : packer_open(&output->sink, compression, format == OUTPUT_NPZ);
}

int output_describe(struct output *output, const struct griddle_layout *layout,
		    const struct griddle_signal *signal)
{
	if (!output_format_is_audio(output->format))
		return 0;
	if (*output->date_type.code)
		return FAIL("%s: audio cannot hold %s; .npy can", output->sink.name,
			    date_type_name(&output->date_type));
	return audio_output_new(output->sink.name, output->format == OUTPUT_FLAC, layout, signal,
				&output->audio);
}

int output_begin(struct output *output, const struct griddle_layout *layout)
{
	output->dtype = layout->dtype;
	output->row_count = layout->ndim > 1 ? layout->shape[layout->ndim - 1] : 1;
	output->column = output->item_index = 0;
	output->labels_lines = output->frequencies.rate && layout->ndim == 1;
	if (output->format != OUTPUT_NPY)
		return 0;

	char header[NPY_WRITTEN_HEADER_BYTES];
	return sink_write(&output->sink, header,
			  npy_format_header(layout, &output->date_type, header));
}

int output_begin_rows(struct output *output, const struct griddle_layout *layout, bool expected)
{
	output->growing = true;
	output->layout = *layout;
	output->layout.shape[0] = 0;
	output->header_counts_rows = output->format == OUTPUT_NPY && sink_mark_start(&output->sink);
	if (output->format == OUTPUT_NPY && !output->header_counts_rows && !expected)
		return FAIL_USAGE("a .npy file begins with its length, which is not known yet, so "
				  "it cannot go to %s; give -o FILE, or --out-format raw or text",
				  output->sink.name);
	return output_begin(output, output->header_counts_rows ? &output->layout : layout);
}

int output_start_over(struct output *output)
{
	struct sink *sink = &output->sink;
	if (!sink_is_new_file(sink))
		return 0;
	sink_done(sink);
	return sink_open(sink, sink->name);
}

/* Counts the whole rows at the start of some encoded items, and returns their bytes. */
static size_t count_rows(struct output *output, const char *data, size_t bytes)
{
	uint64_t *count = &output->layout.shape[0];
	if (output->format != OUTPUT_TEXT) {
		size_t row_bytes = output->row_count * griddle_dtype_bytes(output->dtype);
		*count += bytes / row_bytes;
		return bytes - bytes % row_bytes;
	}
	size_t whole_bytes = 0;
	for (const char *end; (end = memchr(data + whole_bytes, '\n', bytes - whole_bytes));
	     ++*count)
		whole_bytes = (size_t)(end + 1 - data);
	return whole_bytes;
}

/* The header follows the rows, so that it never promises more than is there. It has room for any
 * first length, and so keeps its size. */
static int append_rows(struct output *output, const char *data, size_t bytes)
{
	struct sink *sink = &output->sink;
	uint64_t bytes_before = sink->written_bytes;
	int status = sink_write(sink, data, bytes);
	size_t written_bytes = sink->written_bytes - bytes_before;
	size_t whole_bytes = count_rows(output, data, written_bytes);
	if (whole_bytes < written_bytes)
		sink_take_back(sink, written_bytes - whole_bytes);
	if (!output->header_counts_rows || !whole_bytes)
		return status;

	char header[NPY_WRITTEN_HEADER_BYTES];
	int rewritten = sink_rewrite_start(
		sink, header, npy_format_header(&output->layout, &output->date_type, header));
	return status ? status : rewritten;
}

static int write_encoded(struct output *output, const char *data, size_t bytes)
{
	return output->growing ? append_rows(output, data, bytes)
			       : sink_write(&output->sink, data, bytes);
}

static char *format_item(const struct output *output, char *text, const char *item)
{
	if (output->labels_lines) {
		double frequency = frequency_of_bin(&output->frequencies, output->item_index);
		text = number_format(text, GRIDDLE_FLOAT64, &frequency);
		*text++ = output->separator;
	}
	return *output->date_type.code
		       ? date_format(text, &output->date_type, *(const int64_t *)item)
		       : number_format(text, output->dtype, item);
}

/* Adds a block's worth of items to the text. Returns the first that is left. */
static const char *format_block(struct output *output, const char *item, const char *items_end)
{
	size_t item_bytes = griddle_dtype_bytes(output->dtype);
	char *block = output->text.data + output->text.used, *end = block;
	for (; item < items_end &&
	       end < block + TEXT_BLOCK_BYTES - NUMBER_TEXT_BYTES - DATE_TEXT_BYTES;
	     item += item_bytes, output->item_index++) {
		end = format_item(output, end, item);
		*end++ = output->separator;
		if (++output->column == output->row_count) {
			end[-1] = '\n';
			output->column = 0;
		}
	}
	output->text.used += (size_t)(end - block);
	return item;
}

/* Rows get a first row of frequencies. The two columns of a single spectrum get names where a
 * spreadsheet will read them, but not where gnuplot or numpy.loadtxt will. */
static int write_heading(struct output *output)
{
	struct spool *text = &output->text;
	int status = spool_reserve(text, output->row_count * NUMBER_TEXT_BYTES, output->sink.name);
	if (status || (output->labels_lines && output->separator == ' '))
		return status;
	char *end = text->data;
	if (output->labels_lines)
		end += sprintf(end, "frequency_hz%cpower%s\n", output->separator,
			       output->frequencies.decibels ? "_db" : "");
	for (uint64_t bin = 0; !output->labels_lines && bin < output->row_count; bin++) {
		double frequency = frequency_of_bin(&output->frequencies, bin);
		end = number_format(end, GRIDDLE_FLOAT64, &frequency);
		*end++ = output->separator;
	}
	end[-1] = '\n';
	return sink_write(&output->sink, text->data, (size_t)(end - text->data));
}

/* A growing file gets whole lines only. */
static int flush_text(struct output *output)
{
	struct spool *text = &output->text;
	size_t bytes = text->used;
	if (output->growing) {
		const char *line_end = memrchr(text->data, '\n', text->used);
		bytes = line_end ? (size_t)(line_end + 1 - text->data) : 0;
	}
	if (!bytes)
		return 0;
	int status = write_encoded(output, text->data, bytes);
	text->used -= bytes;
	memmove(text->data, text->data + bytes, text->used);
	return status;
}

static int write_text(struct output *output, const char *items, size_t bytes)
{
	int status = output->frequencies.rate && !output->item_index && bytes
			     ? write_heading(output)
			     : 0;
	for (const char *item = items; !status && item < items + bytes;) {
		status = spool_reserve(&output->text, TEXT_BLOCK_BYTES, output->sink.name);
		if (status)
			return status;
		item = format_block(output, item, items + bytes);
		status = flush_text(output);
	}
	return status;
}

static int write_items(struct output *output, const void *items, size_t bytes)
{
	if (output->audio)
		return audio_output_write(output->audio, items, bytes);
	return output->format == OUTPUT_TEXT ? write_text(output, items, bytes)
					     : write_encoded(output, items, bytes);
}

int output_write(struct output *output, const void *items, size_t bytes)
{
	if (!output->nat_greatest)
		return write_items(output, items, bytes);
	int64_t dates[DATE_BLOCK_COUNT];
	int status = 0;
	for (size_t done = 0; !status && done < bytes; done += sizeof dates) {
		size_t block_bytes = min_u64(bytes - done, sizeof dates);
		memcpy(dates, (const char *)items + done, block_bytes);
		dates_add(dates, block_bytes / sizeof *dates, 1);
		status = write_items(output, dates, block_bytes);
	}
	return status;
}

bool output_is_plain(const struct output *output)
{
	return (output->format == OUTPUT_NPY || output->format == OUTPUT_RAW) &&
	       output->sink.kind == SINK_UNNAMED && !output->sink.packer && !output->nat_greatest;
}

void output_map(struct output *output, const struct griddle_layout *layout, struct io_pool *io_pool)
{
	char header[NPY_WRITTEN_HEADER_BYTES];
	output->header_bytes = output->format == OUTPUT_NPY
				       ? npy_format_header(layout, &output->date_type, header)
				       : 0;
	file_map_init(&output->map, output->sink.fd, output->header_bytes + layout->bytes, io_pool);
}

int output_write_at(struct output *output, const void *items, size_t bytes, uint64_t offset)
{
	offset += output->header_bytes;
	return output_is_mapped(output) ? file_map_write(&output->map, items, bytes, offset)
					: file_write_at(output->sink.fd, items, bytes, offset);
}

int output_fail(const struct output *output, int write_status)
{
	return FAIL("cannot write to %s: %s", output->sink.name, strerror(-write_status));
}

/* ext4 starts writing out a file that is renamed over another, so that a crash is unlikely to lose
 * both. It leaves out one whose blocks were allocated ahead, as a mapped file's are. */
static void finish_map(struct output *output)
{
	file_map_done(&output->map);
	if (access(output->sink.target, F_OK) == 0)
		sync_file_range(output->sink.fd, 0, 0, SYNC_FILE_RANGE_WRITE);
}

int output_finish(struct output *output)
{
	if (output_is_mapped(output))
		finish_map(output);
	int status = output->audio ? audio_output_finish(output->audio, &output->sink) : 0;
	if (!status && output->sink.packer)
		status = packer_finish(output->sink.packer);
	return status ? status : sink_finish(&output->sink);
}

void output_done(struct output *output)
{
	file_map_done(&output->map);
	audio_output_free(output->audio);
	packer_free(output->sink.packer);
	sink_done(&output->sink);
	spool_done(&output->text);
}
