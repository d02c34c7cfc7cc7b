/* Recognizes an input's format by its first bytes, and hands out its items. */
#include "input.h"

#include <inttypes.h>

#include "npy.h"
#include "reorder.h"
#include "text.h"

#define LONGEST_MAGIC_BYTES 8

/* Memory for held items is taken as they arrive, not on a header's word. */
#define HOLD_STEP_BYTES (4 * MIB)

static int refuse_truncated(const struct input *input, uint64_t present_bytes)
{
	return FAIL("%s: truncated: its header promises %" PRIu64
		    " bytes of data, but only %" PRIu64 " follow",
		    input->source.name, input->layout.bytes, present_bytes);
}

/* Axes of length 1 make no difference between the orders. */
static bool order_matters(const struct griddle_layout *layout)
{
	uint32_t long_axes = 0;
	for (uint32_t axis = 0; axis < layout->ndim; axis++)
		long_axes += layout->shape[axis] > 1;
	return long_axes > 1;
}

static int open_npy(struct input *input, const struct input_options *options)
{
	struct source *source = &input->source;
	struct npy_header header;
	int status = npy_read_header(source, &header);
	if (status)
		return status;
	if (options->dtype && options->dtype != header.layout.dtype)
		return FAIL(
			"%s: holds %s, not %s; --dtype says how to read text, and converts nothing",
			source->name, griddle_dtype_name(header.layout.dtype),
			griddle_dtype_name(options->dtype));

	input->layout = header.layout;
	input->big_endian = header.big_endian;
	input->fortran_order = header.fortran_order && order_matters(&header.layout);
	input->data_offset = source_offset(source);
	input->holds_items =
		input->fortran_order || (options->read_repeatedly && !source->seekable);

	if (source->seekable && source->file_bytes < input->data_offset + input->layout.bytes)
		return refuse_truncated(input, source->file_bytes - input->data_offset);
	return 0;
}

static int open_text(struct input *input, const struct input_options *options)
{
	input->holds_items = true;
	return text_read(&input->source, options->dtype ? options->dtype : options->text_dtype,
			 &input->layout, &input->items);
}

/* Formats that people may bring, and that would otherwise be refused as strange text. */
static const char *describe_foreign_format(const struct source *source)
{
	static const struct {
		const char *magic, *description;
	} formats[] = {
		{"PK\x03\x04",
		 "a zip archive, such as .npz or .xlsx; extract a .npy file or save as text"},
		{"\x1f\x8b", "compressed; pipe it through zcat"},
		{"\x28\xb5\x2f\xfd", "compressed; pipe it through zstdcat"},
		{"\xfd\x37zXZ", "compressed; pipe it through xzcat"},
		{"\xff\xfe", "UTF-16 text; pipe it through iconv -f UTF-16 -t UTF-8"},
		{"\xfe\xff", "UTF-16 text; pipe it through iconv -f UTF-16 -t UTF-8"},
	};
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (source_starts_with(source, formats[i].magic, strlen(formats[i].magic)))
			return formats[i].description;
	return NULL;
}

static bool is_npy(const struct source *source)
{
	size_t bytes = min_u64((size_t)(source->end - source->next), strlen(NPY_MAGIC));
	if (bytes > 0)
		return source_starts_with(source, NPY_MAGIC, bytes);

	/* No bytes at all are an empty column, unless the name shows that a header was lost. */
	const char *extension = strrchr(source->name, '.');
	return extension && strcmp(extension, ".npy") == 0;
}

int input_open(struct input *input, const char *path, const struct input_options *options)
{
	*input = (struct input){0};
	int status = source_open(&input->source, path);
	if (!status)
		status = source_peek(&input->source, LONGEST_MAGIC_BYTES);
	if (status)
		return status;

	if (is_npy(&input->source))
		return open_npy(input, options);
	const char *foreign = describe_foreign_format(&input->source);
	if (foreign)
		return FAIL("%s: is %s", input->source.name, foreign);
	return open_text(input, options);
}

void input_done(struct input *input)
{
	source_done(&input->source);
	spool_done(&input->items);
}

static int fetch_items(struct input *input, void *items, size_t bytes)
{
	size_t got = 0;
	int status = source_read(&input->source, items, bytes, &got);
	if (status)
		return status;
	if (got < bytes)
		return refuse_truncated(input, source_offset(&input->source) - input->data_offset);
	if (input->big_endian)
		reorder_bytes(items, bytes, input->layout.dtype);
	return 0;
}

static int hold_all_items(struct input *input)
{
	struct spool *items = &input->items;
	while (items->used < input->layout.bytes) {
		size_t bytes = min_u64(input->layout.bytes - items->used, HOLD_STEP_BYTES);
		int status = spool_reserve(items, bytes, input->source.name);
		if (!status)
			status = fetch_items(input, items->data + items->used, bytes);
		if (status)
			return status;
		items->used += bytes;
	}
	return 0;
}

static int copy_held_items(struct input *input, void *items, size_t bytes)
{
	int status = hold_all_items(input);
	if (status)
		return status;

	size_t item_bytes = griddle_dtype_bytes(input->layout.dtype);
	if (input->fortran_order)
		reorder_from_fortran(items, input->items.data, &input->layout,
				     input->done_bytes / item_bytes, bytes / item_bytes);
	else
		memcpy(items, input->items.data + input->done_bytes, bytes);
	return 0;
}

int input_read(struct input *input, void *items, size_t bytes)
{
	if (bytes == 0)
		return 0;
	int status = input->holds_items ? copy_held_items(input, items, bytes)
					: fetch_items(input, items, bytes);
	input->done_bytes += bytes;
	return status;
}

int input_rewind(struct input *input)
{
	input->done_bytes = 0;
	return input->holds_items ? 0 : source_seek(&input->source, input->data_offset);
}
