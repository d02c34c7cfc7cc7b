/* The ways in which a whole file may be compressed. */
#pragma once

#include "libarchive.h"
#include "source.h"

struct compression {
	const char *name;
	const char *extension;
	/* These point into `libarchive`. There is no reader for gzip, which zlib reads, and no
	 * writer for LZ4, since that of libarchive 3.6 crashes on an empty file. */
	int (**add_reader)(struct archive *archive);
	int (**add_writer)(struct archive *archive);
};

/* Returns NULL if the extension, such as ".gz", is not that of a compression. */
const struct compression *compression_of_extension(const char *extension);

/* Makes the source a pipe of its decompressed bytes. */
int compression_undo(const struct compression *compression, struct source *source);
