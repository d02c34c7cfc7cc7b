/* Converts between UTF-8 and the wide encodings that Windows programs write. */
#include "encoding.h"

#include <iconv.h>

/* One byte of UTF-8 becomes four of UTF-32. */
#define MOST_GROWTH 4

const char *encoding_of(const struct source *source)
{
	static const struct {
		const char *mark;
		size_t bytes;
		const char *name;
	} encodings[] = {
		{"\xff\xfe\0\0", 4, "UTF-32LE"},
		{"\0\0\xfe\xff", 4, "UTF-32BE"},
		{"\xff\xfe", 2, "UTF-16LE"},
		{"\xfe\xff", 2, "UTF-16BE"},
	};
	for (size_t i = 0; i < COUNT_OF(encodings); i++)
		if (source_starts_with(source, encodings[i].mark, encodings[i].bytes))
			return encodings[i].name;
	return NULL;
}

int encoding_convert(const char *from, const char *to, struct span text, struct spool *result,
		     const char *name)
{
	size_t left = span_bytes(text);
	size_t room = MOST_GROWTH * left;
	int status = spool_reserve(result, room + 1, name);
	if (status)
		return status;
	iconv_t converter = iconv_open(to, from);
	if ((intptr_t)converter == -1)
		return FAIL_ERRNO("%s: cannot convert from %s to %s", name, from, to);

	char *in = (char *)text.start;
	char *out = result->data + result->used;
	iconv(converter, &in, &left, &out, &room);
	iconv_close(converter);
	result->used = (size_t)(out - result->data);
	if (left)
		return FAIL("%s: begins as %s text, but byte %zu is not; for binary numbers, give "
			    "--format raw and --dtype",
			    name, from, span_bytes(text) - left);
	return 0;
}

int encoding_decode(struct source *source, const char *encoding)
{
	struct spool decoded = {0};
	int status = source_peek(source, SIZE_MAX);
	if (!status)
		status = encoding_convert(encoding, "UTF-8",
					  (struct span){source->next, source->end}, &decoded,
					  source->name);
	if (status) {
		spool_done(&decoded);
		return status;
	}
	free(source->buffer);
	source->next = source->buffer = decoded.data;
	source->end = decoded.data + decoded.used;
	source->capacity = decoded.capacity - 1;
	*source->end = '\0';
	return 0;
}
