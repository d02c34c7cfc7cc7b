/* Text that has to be converted: UTF-16 and UTF-32, and whatever --encoding names. */
#pragma once

#include <iconv.h>

#include "format/source.h"
#include "util/spool.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The name that iconv has for the encoding that the source's first bytes announce, else `given`. */
const char *encoding_of(const struct source *source, const char *given);

struct converter {
	iconv_t state; /* NULL unless it is open */
	const char *encoding;
	bool decodes; /* to UTF-8, and else from it */
};

int converter_open(struct converter *converter, const char *encoding, bool decodes);

/* Appends whole characters in the other encoding. `name` is the file's, for messages. */
int converter_run(struct converter *converter, struct span text, struct spool *result,
		  const char *name);

/* Accepts a zeroed converter. */
void converter_done(struct converter *converter);
