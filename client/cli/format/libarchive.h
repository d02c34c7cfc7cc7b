/* The functions of libarchive, which is loaded only when one of its formats is met. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "util/library.h"

/* packaging/bundle.sh reads this list. */
#define LIBARCHIVE_FUNCTIONS(X)                                                                    \
	X(archive_entry_filetype)                                                                  \
	X(archive_entry_free)                                                                      \
	X(archive_entry_new)                                                                       \
	X(archive_entry_pathname)                                                                  \
	X(archive_entry_set_mode)                                                                  \
	X(archive_entry_set_pathname)                                                              \
	X(archive_error_string)                                                                    \
	X(archive_filter_bytes)                                                                    \
	X(archive_filter_count)                                                                    \
	X(archive_free)                                                                            \
	X(archive_read_data)                                                                       \
	X(archive_read_new)                                                                        \
	X(archive_read_next_header)                                                                \
	X(archive_read_open)                                                                       \
	X(archive_read_open_fd)                                                                    \
	X(archive_read_support_filter_bzip2)                                                       \
	X(archive_read_support_filter_lz4)                                                         \
	X(archive_read_support_filter_xz)                                                          \
	X(archive_read_support_filter_zstd)                                                        \
	X(archive_read_support_format_empty)                                                       \
	X(archive_read_support_format_raw)                                                         \
	X(archive_read_support_format_tar)                                                         \
	X(archive_read_support_format_zip_seekable)                                                \
	X(archive_write_add_filter_bzip2)                                                          \
	X(archive_write_add_filter_gzip)                                                           \
	X(archive_write_add_filter_xz)                                                             \
	X(archive_write_add_filter_zstd)                                                           \
	X(archive_write_close)                                                                     \
	X(archive_write_data)                                                                      \
	X(archive_write_header)                                                                    \
	X(archive_write_new)                                                                       \
	X(archive_write_open)                                                                      \
	X(archive_write_set_bytes_in_last_block)                                                   \
	X(archive_write_set_format_raw)                                                            \
	X(archive_write_set_format_zip)                                                            \
	X(archive_write_zip_set_compression_store)

extern struct libarchive {
	LIBARCHIVE_FUNCTIONS(LIBRARY_POINTER)
} libarchive;

/* `name` is the file that needs it. */
int libarchive_load(const char *name);

/* Why the last call failed. Accepts NULL, which is what a lack of memory gives for an archive. */
const char *libarchive_cause(struct archive *archive);

/* For the cleanup attribute. */
void libarchive_free(struct archive **archive);

#define AUTO_ARCHIVE __attribute__((cleanup(libarchive_free)))
