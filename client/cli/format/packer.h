/* Compresses what is written to a sink, or makes it the one array of a .npz file, or both. */
#pragma once

#include "compression.h"
#include "sink.h"

/* Sets sink->packer, which sink_write then goes through. `compression` may be NULL. */
int packer_open(struct sink *sink, const struct compression *compression, bool is_npz);

int packer_write(struct packer *packer, const void *data, size_t bytes);

int packer_finish(struct packer *packer);

/* Writes nothing more, so that an unfinished stream does not look whole. Accepts NULL. */
void packer_free(struct packer *packer);
