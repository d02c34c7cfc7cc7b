/* Text with a byte order mark. All but UTF-16 and UTF-32 is read as it is. */
#pragma once

#include "format/source.h"
#include "util/spool.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The name that iconv has for the encoding that the source's first bytes announce, or NULL. */
const char *encoding_of(const struct source *source);

/* Reads the rest of the source, and puts it back as UTF-8. */
int encoding_decode(struct source *source, const char *encoding);

/* Appends whole characters in another encoding. `name` is the file's, for messages. */
int encoding_convert(const char *from, const char *to, struct span text, struct spool *result,
		     const char *name);
