/* Converts to and from UTF-8. */
#include "encoding.h"

const char *encoding_of(const struct source *source, const char *given)
{
	static const struct {
		const char *mark;
		size_t bytes;
		const char *name;
	} encodings[] = {
		{"\xff\xfe\0\0", 4, "UTF-32LE"}, {"\0\0\xfe\xff", 4, "UTF-32BE"},
		{"\xff\xfe", 2, "UTF-16LE"},     {"\xfe\xff", 2, "UTF-16BE"},
		{BYTE_ORDER_MARK, 3, NULL},
	};
	for (size_t i = 0; i < COUNT_OF(encodings); i++)
		if (source_starts_with(source, encodings[i].mark, encodings[i].bytes))
			return encodings[i].name;
	return given;
}

int converter_open(struct converter *converter, const char *encoding, bool decodes)
{
	iconv_t state = decodes ? iconv_open("UTF-8", encoding) : iconv_open(encoding, "UTF-8");
	if ((intptr_t)state == -1)
		return FAIL_USAGE("there is no encoding '%s'; 'iconv --list' has their names",
				  encoding);
	*converter = (struct converter){state, encoding, decodes};
	return 0;
}

int converter_run(struct converter *converter, struct span text, struct spool *result,
		  const char *name)
{
	char *in = (char *)text.start;
	size_t left = span_bytes(text), converted;
	do {
		/* With room for a byte order mark and the longest character. */
		int status = spool_reserve(result, left + 16, name);
		if (status)
			return status;
		char *out = result->data + result->used;
		size_t room = result->capacity - result->used;
		converted = iconv(converter->state, &in, &left, &out, &room);
		result->used = (size_t)(out - result->data);
	} while (converted == (size_t)-1 && errno == E2BIG);
	if (!left)
		return 0;
	if (!converter->decodes)
		return FAIL("%s: '%s' cannot be written in %s", name, excerpt_of(in, text.end).text,
			    converter->encoding);
	return FAIL(
		"%s: is read as %s text, but byte %zu is not; for binary numbers, give --format "
		"raw and --dtype",
		name, converter->encoding, span_bytes(text) - left);
}

void converter_done(struct converter *converter)
{
	if (converter->state)
		iconv_close(converter->state);
	converter->state = NULL;
}
