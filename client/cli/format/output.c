/* Chooses an output's format and encodes its items. */
#include "output.h"

#include <fcntl.h>
#include <strings.h>

#include "npy.h"
#include "number_format.h"
#include "util/report.h"

#define TEXT_BLOCK_BYTES (64 * KIB)

struct extension {
	const char *name;
	enum output_format format;
	char separator;
};

static const struct extension extensions[] = {
	{"", OUTPUT_TEXT, ' '},      {".txt", OUTPUT_TEXT, ' '}, {".csv", OUTPUT_TEXT, ','},
	{".tsv", OUTPUT_TEXT, '\t'}, {".npy", OUTPUT_NPY, ' '},  {".raw", OUTPUT_RAW, ' '},
	{".bin", OUTPUT_RAW, ' '},
};

static const struct extension *find_extension(const char *path)
{
	const char *dot = strrchr(path, '.');
	const char *name = dot && dot[1] && !strchr(dot, '/') ? dot : "";
	for (size_t i = 0; i < COUNT_OF(extensions); i++)
		if (strcasecmp(name, extensions[i].name) == 0)
			return &extensions[i];
	return NULL;
}

int output_open(struct output *output, const char *path, enum output_format format)
{
	const struct extension *extension = find_extension(path);
	output->format = format;
	output->separator = ' ';
	if (extension) {
		output->separator = extension->separator;
		if (format == OUTPUT_BY_EXTENSION)
			output->format = extension->format;
	} else if (format == OUTPUT_BY_EXTENSION) {
		return FAIL_USAGE("cannot tell the format of %s; end its name in .npy, .txt, .csv, "
				  ".tsv, .raw or .bin, or give --out-format",
				  path);
	}

	int status = sink_open(&output->sink, path);
	if (!status && output->format != OUTPUT_TEXT && isatty(output->sink.fd))
		return FAIL_USAGE(
			"will not write binary data to a terminal; give -o or redirect it");
	return status;
}

int output_begin(struct output *output, const struct griddle_layout *layout)
{
	output->dtype = layout->dtype;
	output->row_count = layout->ndim > 1 ? layout->shape[layout->ndim - 1] : 1;
	output->column = 0;
	if (output->format != OUTPUT_NPY)
		return 0;

	char header[NPY_WRITTEN_HEADER_BYTES];
	return sink_write(&output->sink, header, npy_format_header(layout, header));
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
	int rewritten =
		sink_rewrite_start(sink, header, npy_format_header(&output->layout, header));
	return status ? status : rewritten;
}

static int write_encoded(struct output *output, const char *data, size_t bytes)
{
	return output->growing ? append_rows(output, data, bytes)
			       : sink_write(&output->sink, data, bytes);
}

/* Adds a block's worth of items to the text. Returns the first that is left. */
static const char *format_block(struct output *output, const char *item, const char *items_end)
{
	size_t item_bytes = griddle_dtype_bytes(output->dtype);
	char *block = output->text.data + output->text.used, *end = block;
	for (; item < items_end && end < block + TEXT_BLOCK_BYTES - NUMBER_TEXT_BYTES;
	     item += item_bytes) {
		end = number_format(end, output->dtype, item);
		*end++ = output->separator;
		if (++output->column == output->row_count) {
			end[-1] = '\n';
			output->column = 0;
		}
	}
	output->text.used += (size_t)(end - block);
	return item;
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
	for (const char *item = items; item < items + bytes;) {
		int status = spool_reserve(&output->text, TEXT_BLOCK_BYTES, output->sink.name);
		if (status)
			return status;
		item = format_block(output, item, items + bytes);
		status = flush_text(output);
		if (status)
			return status;
	}
	return 0;
}

int output_write(struct output *output, const void *items, size_t bytes)
{
	return output->format == OUTPUT_TEXT ? write_text(output, items, bytes)
					     : write_encoded(output, items, bytes);
}

bool output_is_plain(const struct output *output)
{
	return output->format != OUTPUT_TEXT && output->sink.kind == SINK_UNNAMED;
}

void output_map(struct output *output, const struct griddle_layout *layout, struct crew *crew)
{
	char header[NPY_WRITTEN_HEADER_BYTES];
	output->claimed_bytes =
		output->format == OUTPUT_NPY ? npy_format_header(layout, header) : 0;
	file_map_init(&output->map, output->sink.fd, output->claimed_bytes + layout->bytes, crew);
}

uint64_t output_claim(struct output *output, size_t bytes)
{
	output->claimed_bytes += bytes;
	return output->claimed_bytes - bytes;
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
	return sink_finish(&output->sink);
}

void output_done(struct output *output)
{
	file_map_done(&output->map);
	sink_done(&output->sink);
	spool_done(&output->text);
}
