/* Chooses an output's format and encodes its items. */
#include "output.h"

#include <fcntl.h>
#include <strings.h>

#include "npy.h"
#include "number_format.h"
#include "report.h"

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

int output_begin_rows(struct output *output, const struct griddle_layout *layout)
{
	if (output->format == OUTPUT_NPY && !sink_mark_start(&output->sink))
		return FAIL_USAGE("a .npy file begins with its length, which is not known yet, so "
				  "it cannot go to %s; give -o FILE, or --out-format raw or text",
				  output->sink.name);
	output->growing = true;
	output->layout = *layout;
	output->layout.shape[0] = output->layout.count = output->layout.bytes = 0;
	return output_begin(output, &output->layout);
}

static int write_text(struct output *output, const char *items, size_t bytes)
{
	size_t item_bytes = griddle_dtype_bytes(output->dtype);
	char block[TEXT_BLOCK_BYTES];

	for (size_t done = 0; done < bytes;) {
		char *end = block;
		for (; done < bytes && end < block + sizeof block - NUMBER_TEXT_BYTES;
		     done += item_bytes) {
			end = number_format(end, output->dtype, items + done);
			*end++ = output->separator;
			if (++output->column == output->row_count) {
				end[-1] = '\n';
				output->column = 0;
			}
		}
		int status = sink_write(&output->sink, block, (size_t)(end - block));
		if (status)
			return status;
	}
	return 0;
}

int output_write(struct output *output, const void *items, size_t bytes)
{
	output->layout.bytes += bytes;
	if (output->format == OUTPUT_TEXT)
		return write_text(output, items, bytes);
	return sink_write(&output->sink, items, bytes);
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

/* The header has room for any first length, so it keeps its size. */
static int correct_npy_header(struct output *output)
{
	struct griddle_layout *layout = &output->layout;
	uint64_t row_bytes = griddle_dtype_bytes(layout->dtype);
	for (uint32_t axis = 1; axis < layout->ndim; axis++)
		row_bytes *= layout->shape[axis];
	layout->shape[0] = layout->bytes / max_u64(row_bytes, 1);

	char header[NPY_WRITTEN_HEADER_BYTES];
	return sink_rewrite_start(&output->sink, header, npy_format_header(layout, header));
}

/* ext4 starts writing out a file that is renamed over another, so that a crash is unlikely to lose
 * both. It leaves out one whose blocks were allocated ahead, as a mapped file's are. */
static void finish_map(struct output *output)
{
	file_map_done(&output->map);
	if (access(output->sink.target, F_OK) == 0)
		sync_file_range(output->sink.fd, 0, 0, SYNC_FILE_RANGE_WRITE);
}

int output_commit(struct output *output)
{
	if (output_is_mapped(output))
		finish_map(output);
	int status =
		output->growing && output->format == OUTPUT_NPY ? correct_npy_header(output) : 0;
	return status ? status : sink_commit(&output->sink);
}

void output_done(struct output *output)
{
	file_map_done(&output->map);
	sink_done(&output->sink);
}
