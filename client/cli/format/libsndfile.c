/* Loads libsndfile. */
#include "libsndfile.h"

struct libsndfile libsndfile;

int libsndfile_load(const char *name)
{
	return LIBRARY_LOAD("libsndfile.so.1", "libsndfile1", name, LIBSNDFILE_FUNCTIONS,
			    &libsndfile);
}
