/* Recognizes an input's format by its first bytes. */
#include "recognize.h"

#include "npy.h"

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

int recognize_path(struct input *input, const char *path, const struct input_options *options,
		   enum input_format *ret_format)
{
	*input = (struct input){0};
	int status = source_open(&input->source, path);
	return status ? status : recognize(&input->source, options, ret_format);
}
