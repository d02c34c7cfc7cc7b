/* What every target needs: libFuzzer's entry points, and its bytes as choices and as files. */
#pragma once

#include "proto/base/base.h"
#include "tests/check.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct fuzz_bytes {
	const uint8_t *data;
	size_t size;
};

/* Takes the first byte, as a number below `count`. */
static inline unsigned fuzz_choose(struct fuzz_bytes *bytes, unsigned count)
{
	if (!bytes->size)
		return 0;
	bytes->size--;
	return *bytes->data++ % count;
}

struct fuzz_file {
	int fd;
	char path[32];
};

/* A regular file in memory. */
struct fuzz_file fuzz_file_of(struct fuzz_bytes bytes);

/* A pipe whose writer has finished. No read gives more than `read_bytes`, as if the writer were
 * slow. Only one may be open at a time. */
struct fuzz_file fuzz_pipe_of(struct fuzz_bytes bytes, size_t read_bytes);

void fuzz_file_done(struct fuzz_file *file);

#define FUZZ_FILE __attribute__((cleanup(fuzz_file_done))) struct fuzz_file

/* A descriptor that is left open changes this. */
int fuzz_lowest_free_fd(void);
