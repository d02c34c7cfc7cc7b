/* A new file of known size that several threads fill through a mapping, in any order. */
#pragma once

#include "util/io_pool.h"

#define FILE_MAP_MAX_PREPARERS (IO_POOL_MAX_THREADS / 2)
#define FILE_MAP_STRIPES 32

struct file_map {
	char *memory; /* NULL if the map is not in use */
	uint64_t bytes;
	int fd;
	struct io_pool *io_pool;

	/* For a file in memory, whose pages are made a block at a time: */
	bool in_memory;
	atomic_bool lacks_huge_pages;
	_Atomic uint64_t next_block; /* for a preparer to take */
	struct preparer {
		struct io_task task;
		struct file_map *map;
	} preparers[FILE_MAP_MAX_PREPARERS];
	/* Each keeps two threads off the blocks whose number it has, modulo the stripes. */
	struct stripe {
		pthread_mutex_t lock;
		uint64_t first_unmade_block;
	} stripes[FILE_MAP_STRIPES];
};

/* Borrows `fd`, which is open for reading too, and may have the I/O pool begin on the file's pages.
 * Leaves a zeroed map unused where plain writes are as good, or will tell better what is wrong. The
 * map must not move afterwards. */
void file_map_init(struct file_map *map, int fd, uint64_t bytes, struct io_pool *io_pool);

/* For any thread. Returns 0 or a negative errno. */
int file_map_write(struct file_map *map, const void *data, size_t bytes, uint64_t offset);

/* The same without a mapping. It also leaves errno set. */
int file_write_at(int fd, const void *data, size_t bytes, uint64_t offset);

/* No write may be under way. Accepts a zeroed map. */
void file_map_done(struct file_map *map);
