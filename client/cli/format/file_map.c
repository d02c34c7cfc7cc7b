/* Writes to one file take turns at its lock, so more threads gain nothing by them, and most of
 * their time goes to making fresh pages. Through a mapping, threads make pages and copy side by
 * side. On tmpfs they begin while the input is still being read. */
#include "file_map.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/vfs.h>

/* Linux 6.1 has it, and glibc 2.37. */
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

/* One huge page. */
#define BLOCK_BYTES (2 * MIB)

/* Populating holds a lock that the main thread needs to map its staging buffer, so it goes in
 * steps. */
#define STEP_BYTES (256 * KIB)

/* Mapped pages count as our memory, so those of a larger file are mapped only while in use. */
#define KEPT_MAPPED_BYTES (32 * MIB)

/* On ext4 under Linux 6.18, mapping took twice as long as writing for 8 MiB, and half for 1 GiB. */
#define LEAST_DISK_BYTES (64 * MIB)

static bool advise(const struct file_map *map, uint64_t offset, uint64_t bytes, int advice)
{
	uint64_t slack = offset % (uint64_t)getpagesize();
	return madvise(map->memory + offset - slack, bytes + slack, advice) == 0;
}

static void let_go(const struct file_map *map, uint64_t offset, uint64_t bytes)
{
	if (map->bytes > KEPT_MAPPED_BYTES)
		advise(map, offset, bytes, MADV_DONTNEED);
}

/* Far quicker than its 512 small ones: a 4 GiB sort on an H200's host took 0.5 s with these, and
 * 1.2 s without. Collapsing needs a small page to start from. EAGAIN is about this block alone. */
static bool make_huge_page(struct file_map *map, uint64_t offset)
{
	if (map->lacks_huge_pages || !advise(map, offset, 1, MADV_POPULATE_WRITE))
		return false;
	if (advise(map, offset, BLOCK_BYTES, MADV_COLLAPSE))
		return true;
	if (errno != EAGAIN)
		map->lacks_huge_pages = true;
	return false;
}

static bool make_pages(struct file_map *map, uint64_t offset)
{
	uint64_t bytes = min_u64(BLOCK_BYTES, map->bytes - offset);
	if (bytes == BLOCK_BYTES && make_huge_page(map, offset))
		return true;
	for (uint64_t done = 0; done < bytes; done += STEP_BYTES)
		if (!advise(map, offset + done, min_u64(STEP_BYTES, bytes - done),
			    MADV_POPULATE_WRITE))
			return false;
	return true;
}

/* Only for speed: a write makes any page that is missing. */
static bool make_block_once(struct file_map *map, uint64_t block)
{
	struct stripe *stripe = &map->stripes[block % FILE_MAP_STRIPES];
	bool made = true;
	pthread_mutex_lock(&stripe->lock);
	if (block >= stripe->first_unmade_block) {
		stripe->first_unmade_block = block + 1;
		made = make_pages(map, block * BLOCK_BYTES);
		let_go(map, block * BLOCK_BYTES,
		       min_u64(BLOCK_BYTES, map->bytes - block * BLOCK_BYTES));
	}
	pthread_mutex_unlock(&stripe->lock);
	return made;
}

static uint64_t block_count(const struct file_map *map)
{
	return round_up(map->bytes, BLOCK_BYTES) / BLOCK_BYTES;
}

/* Whatever stops this will stop a write too, which reports it. */
static void prepare_blocks(struct io_task *task)
{
	struct file_map *map = CONTAINER_OF(task, struct preparer, task)->map;
	uint64_t block;
	while ((block = map->next_block++) < block_count(map) && make_block_once(map, block))
		continue;
}

/* A huge page needs an address that is a multiple of its size. */
static char *map_aligned(int fd, uint64_t bytes)
{
	uint64_t mapped_bytes = round_up(bytes, BLOCK_BYTES);
	char *room = mmap(NULL, mapped_bytes + BLOCK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	if (room == MAP_FAILED)
		return NULL;
	uint64_t before = round_up((uintptr_t)room + 1, BLOCK_BYTES) - (uintptr_t)room;
	char *memory = room + before;
	if (mmap(memory, mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) ==
	    MAP_FAILED) {
		munmap(room, mapped_bytes + BLOCK_BYTES);
		return NULL;
	}
	munmap(room, before);
	if (before < BLOCK_BYTES)
		munmap(memory + mapped_bytes, BLOCK_BYTES - before);
	return memory;
}

/* A store to a mapping can report a full disk only by SIGBUS. So this is for file systems on which
 * a page, once it has been populated, needs no more room. */
static bool give_size(struct file_map *map)
{
	struct statfs info;
	if (fstatfs(map->fd, &info) < 0)
		return false;
	map->in_memory = info.f_type == TMPFS_MAGIC;
	if (map->in_memory)
		return ftruncate(map->fd, (off_t)map->bytes) == 0;
	return info.f_type == EXT4_SUPER_MAGIC && map->bytes >= LEAST_DISK_BYTES &&
	       fallocate(map->fd, 0, 0, (off_t)map->bytes) == 0;
}

void file_map_init(struct file_map *map, int fd, uint64_t bytes, struct io_pool *io_pool)
{
	*map = (struct file_map){.bytes = bytes, .fd = fd, .io_pool = io_pool};
	map->memory = give_size(map) ? map_aligned(fd, bytes) : NULL;
	if (!map->memory || !map->in_memory)
		return;

	for (size_t i = 0; i < COUNT_OF(map->stripes); i++)
		pthread_mutex_init(&map->stripes[i].lock, NULL);
	for (unsigned i = 0; i < io_pool->thread_count / 2; i++) {
		map->preparers[i] = (struct preparer){.task.run = prepare_blocks, .map = map};
		io_pool_post(io_pool, &map->preparers[i].task);
	}
}

int file_write_at(int fd, const void *data, size_t bytes, uint64_t offset)
{
	for (size_t done = 0; done < bytes;) {
		ssize_t written =
			pwrite(fd, (const char *)data + done, bytes - done, (off_t)(offset + done));
		if (written >= 0)
			done += (size_t)written;
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

int file_map_write(struct file_map *map, const void *data, size_t bytes, uint64_t offset)
{
	for (uint64_t block = offset / BLOCK_BYTES;
	     map->in_memory && block * BLOCK_BYTES < offset + bytes; block++)
		make_block_once(map, block);

	/* Populating fails where a store would raise SIGBUS, and the write then tells why. */
	if (!advise(map, offset, bytes, MADV_POPULATE_WRITE))
		return file_write_at(map->fd, data, bytes, offset);
	memcpy(map->memory + offset, data, bytes);
	let_go(map, offset, bytes);
	return 0;
}

void file_map_done(struct file_map *map)
{
	if (!map->memory)
		return;
	map->next_block = block_count(map);
	for (size_t i = 0; i < COUNT_OF(map->preparers); i++)
		io_pool_wait_for(map->io_pool, &map->preparers[i].task);
	munmap(map->memory, round_up(map->bytes, BLOCK_BYTES));
	map->memory = NULL;
}
