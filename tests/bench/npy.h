/* Just enough of the .npy format for the benchmark's own files: version 1, C order, little-endian.
 * It shares no code with the CLI, whose output it checks. Both calls exit on an error. */
#pragma once

#include <stdint.h>

struct npy {
	char descr[4]; /* as in "<f4" */
	uint32_t ndim; /* 1 or 2 */
	uint64_t shape[2];
	uint64_t bytes;
	void *data;
};

/* The caller frees the result's data. */
struct npy npy_read(const char *path);

void npy_write(const char *path, const struct npy *array);
