/* Loads libsndfile, and has it read through a view. */
#include "libsndfile.h"

#include <string.h>

struct libsndfile libsndfile;

int libsndfile_load(const char *name)
{
	return LIBRARY_LOAD("libsndfile.so.1", "libsndfile1", name, LIBSNDFILE_FUNCTIONS,
			    &libsndfile);
}

static sf_count_t view_length(void *context)
{
	return ((struct sound_view *)context)->length;
}

static sf_count_t view_tell(void *context)
{
	return ((struct sound_view *)context)->position;
}

static sf_count_t view_seek(sf_count_t offset, int whence, void *context)
{
	struct sound_view *view = context;
	if (whence == SEEK_END && view->hides_its_end)
		return -1;
	if (whence != SEEK_SET &&
	    __builtin_add_overflow(offset, whence == SEEK_CUR ? view->position : view->length,
				   &offset))
		return -1;
	return offset < 0 ? -1 : (view->position = offset);
}

static sf_count_t view_read(void *data, sf_count_t bytes, void *context)
{
	struct sound_view *view = context;
	sf_count_t skipped = view->position - view->offset, got = 0;
	if (!view->data) {
		got = pread(view->fd, data, (size_t)bytes, view->position);
		got = got < 0 ? 0 : got;
	} else if (skipped >= 0 && skipped < view->bytes) {
		got = bytes < view->bytes - skipped ? bytes : view->bytes - skipped;
		memcpy(data, view->data + skipped, (size_t)got);
	}
	view->position += got;
	return got;
}

SNDFILE *libsndfile_open(struct sound_view *view, SF_INFO *info)
{
	SF_VIRTUAL_IO calls = {.get_filelen = view_length,
			       .seek = view_seek,
			       .read = view_read,
			       .tell = view_tell};
	return libsndfile.sf_open_virtual(&calls, SFM_READ, info, view);
}
