/* Recognizes an input's format by its first bytes, and hands out its items. */
#include "input.h"

#include "npy.h"
#include "text.h"

/* Formats that people may bring, and that would otherwise be refused as strange text. */
static const char *describe_foreign_format(const struct source *source)
{
	static const struct {
		const char *magic, *description;
	} formats[] = {
		{"PK\x03\x04",
		 "a zip archive, such as .npz or .xlsx; extract a .npy file or save as text"},
		{"\xd0\xcf\x11\xe0", "an Excel workbook or another Office file; save it as CSV"},
		{"fLaC", "FLAC audio; convert it to WAV"},
		{"OggS", "Ogg audio; convert it to WAV"},
		{"\x1f\x8b", "compressed; pipe it through zcat"},
		{"\x28\xb5\x2f\xfd", "compressed; pipe it through zstdcat"},
		{"\xfd\x37zXZ", "compressed; pipe it through xzcat"},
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

/* Text may arrive slowly, and no magic number begins with a digit. */
static int peek_magic(struct source *source)
{
	int status = source_peek(source, 1);
	bool digit = *source->next >= '0' && *source->next <= '9';
	return status || digit ? status : source_peek(source, WAV_MAGIC_BYTES);
}

static int recognize(struct source *source, const struct input_options *options,
		     enum input_format *ret_format)
{
	*ret_format = options->iq && !options->format ? INPUT_RAW : options->format;
	if (*ret_format == INPUT_RAW)
		return 0;
	if (options->iq || options->ndim)
		return FAIL_USAGE("%s describes raw input; give --format raw",
				  options->iq ? "an IQ --dtype" : "--shape");
	int status = peek_magic(source);
	if (status)
		return status;

	if (is_npy(source))
		*ret_format = INPUT_NPY;
	else
		*ret_format = wav_recognize(source) ? INPUT_WAV : INPUT_TEXT;
	static const char *const names[] = {
		[INPUT_NPY] = ".npy", [INPUT_WAV] = "WAV", [INPUT_TEXT] = "text"};
	if (options->format && options->format != *ret_format)
		return FAIL("%s: does not begin as %s does", source->name, names[options->format]);
	const char *foreign = describe_foreign_format(source);
	return foreign ? FAIL("%s: is %s", source->name, foreign) : 0;
}

int input_expect_text(struct source *source, const struct input_options *options)
{
	enum input_format format;
	int status = recognize(source, options, &format);
	if (!status && format != INPUT_TEXT)
		return FAIL("%s: is binary, and --by needs a text table", source->name);
	return status;
}

static int open_text(struct input *input, const struct input_options *options)
{
	input->length_unknown = options->streaming && !input->source.seekable;
	int status = text_open(&input->source, options, &input->text);
	if (!status && !input->length_unknown)
		status = text_read_all(input->text);
	if (status)
		return status;

	input->layout = text_layout(input->text);
	if (input->length_unknown)
		return 0;
	input->holds_items = true;
	input->items = input->text->column.items;
	input->text->column.items = (struct spool){0};
	text_free(input->text);
	input->text = NULL;
	return 0;
}

int input_open(struct input *input, const char *path, const struct input_options *options)
{
	*input = (struct input){0};
	enum input_format format = INPUT_BY_CONTENT;
	int status = source_open(&input->source, path);
	if (!status)
		status = recognize(&input->source, options, &format);
	if (status)
		return status;
	return format == INPUT_TEXT ? open_text(input, options)
				    : binary_open(input, format, options);
}

void input_done(struct input *input)
{
	text_free(input->text);
	binary_done(&input->binary);
	source_done(&input->source);
	spool_done(&input->items);
	*input = (struct input){0};
}

int input_read(struct input *input, void *items, size_t bytes)
{
	if (bytes == 0)
		return 0;
	int status = 0;
	if (input->holds_items)
		memcpy(items, input->items.data + input->done_bytes, bytes);
	else
		status = binary_read(input, items, bytes);
	input->done_bytes += bytes;
	return status;
}

int input_read_some(struct input *input, void *items, size_t capacity_bytes, size_t *ret_bytes)
{
	*ret_bytes = 0;
	if (input->text)
		return text_read_some(input->text, items, capacity_bytes, ret_bytes, &input->ended);

	int status;
	if (input->holds_items) {
		capacity_bytes -= capacity_bytes % griddle_dtype_bytes(input->layout.dtype);
		*ret_bytes = min_u64(capacity_bytes, input->layout.bytes - input->done_bytes);
		status = input_read(input, items, *ret_bytes);
	} else {
		status = binary_read_some(input, items, capacity_bytes, ret_bytes);
		input->done_bytes += *ret_bytes;
	}
	if (!input->length_unknown)
		input->ended = input->done_bytes == input->layout.bytes;
	return status;
}

bool input_is_plain(const struct input *input)
{
	const struct binary *binary = &input->binary;
	return input->source.seekable && !input->holds_items && !binary->fortran_order &&
	       !binary->big_endian && !binary->picking && !binary->decoder;
}

int input_claim(struct input *input, uint64_t bytes, uint64_t *ret_offset)
{
	*ret_offset = input->binary.data_offset + input->done_bytes;
	input->done_bytes += bytes;
	/* Whoever reads our standard input next expects it to stand after the array. */
	return source_seek(&input->source, *ret_offset + bytes);
}

int input_fail_at(const struct input *input, uint64_t offset, int read_status)
{
	if (read_status < 0)
		return FAIL("cannot read %s: %s", input->source.name, strerror(-read_status));
	return binary_refuse_truncated(input, offset - input->binary.data_offset);
}

int input_rewind(struct input *input)
{
	bool untouched = input->done_bytes == 0;
	input->done_bytes = 0;
	input->ended = false;
	return untouched || input->holds_items
		       ? 0
		       : source_seek(&input->source, input->binary.data_offset);
}
