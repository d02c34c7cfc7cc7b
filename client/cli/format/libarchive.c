/* Loads libarchive. */
#include "libarchive.h"

struct libarchive libarchive;

int libarchive_load(const char *name)
{
	/* A decoder's thread may be using the functions already. */
	if (libarchive.archive_free)
		return 0;
	return LIBRARY_LOAD("libarchive.so.13", "libarchive13", name, LIBARCHIVE_FUNCTIONS,
			    &libarchive);
}

const char *libarchive_cause(struct archive *archive)
{
	const char *cause = archive ? libarchive.archive_error_string(archive) : "out of memory";
	return cause ? cause : "it ends too early";
}

void libarchive_free(struct archive **archive)
{
	if (*archive)
		libarchive.archive_free(*archive);
	*archive = NULL;
}
