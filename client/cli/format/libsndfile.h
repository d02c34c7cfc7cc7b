/* The functions of libsndfile, which is loaded only when audio is met. */
#pragma once

#include <sndfile.h>

#include "proto/base/base.h"
#include "util/library.h"

#define LIBSNDFILE_FUNCTIONS(X)                                                                    \
	X(sf_close)                                                                                \
	X(sf_command)                                                                              \
	X(sf_error)                                                                                \
	X(sf_open_fd)                                                                              \
	X(sf_open_virtual)                                                                         \
	X(sf_read_double)                                                                          \
	X(sf_read_int)                                                                             \
	X(sf_read_short)                                                                           \
	X(sf_strerror)                                                                             \
	X(sf_write_double)

extern struct libsndfile {
	LIBSNDFILE_FUNCTIONS(LIBRARY_POINTER)
} libsndfile;

/* `name` is the file that needs it. */
int libsndfile_load(const char *name);

/* What libsndfile sees of a file of `length` bytes: all of `fd` or, if there is `data`, only the
 * `bytes` from `offset` on. */
struct sound_view {
	int fd;
	const char *data;
	sf_count_t offset, bytes, length, position;
	bool hides_its_end;
};

/* The view must outlive the file. Returns NULL on failure. */
SNDFILE *libsndfile_open(struct sound_view *view, SF_INFO *info);
