/* SigMF recordings: raw samples in BASE.sigmf-data, described by the JSON in BASE.sigmf-meta. */
#pragma once

#include <limits.h>

#include "samples.h"
#include "source.h"

#define SIGMF_METADATA ".sigmf-meta"
#define SIGMF_DATA ".sigmf-data"

struct sigmf {
	struct samples samples;
	char data_path[PATH_MAX];
};

/* Whether `path` is either file or the base name of a recording whose metadata exists. */
bool sigmf_find_metadata(const char *path, char ret_path[PATH_MAX]);

/* `path` is that of the metadata, in a folder or in an archive. */
int sigmf_read(struct source *metadata, const char *path, struct sigmf *ret_sigmf);

/* Turns pairs of integers that no job takes into complex128, in the source and in `samples`. Does
 * nothing for other samples. */
int sigmf_widen(struct source *source, struct samples *samples);
