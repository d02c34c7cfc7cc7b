/* Making, finding and freeing regions. */
#include "client/lib/memory/region.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "client/lib/transport/memfd.h"

struct region *region_new(struct regions *regions, enum region_kind kind, struct error *err)
{
	struct griddle_array *handle = calloc(1, sizeof *handle);
	if (!handle) {
		error_set(err, ERROR_OUT_OF_MEMORY, "no memory for a handle");
		return NULL;
	}
	handle->region.set = regions;
	handle->region.space = ++regions->last_space;
	handle->region.fd = -1;
	handle->region.kind = kind;
	list_append(kind == REGION_BUFFER ? &regions->buffers : &regions->handles,
		    &handle->region.link);
	return &handle->region;
}

void region_unmap(struct region *region)
{
	if (region->data)
		munmap(region->data, region->bytes);
	region->data = NULL;
}

void region_free(struct region *region)
{
	region_unmap(region);
	fd_close(&region->fd);
	list_remove(&region->link);
	free(region->name);
	free(CONTAINER_OF(region, struct griddle_array, region));
}

struct region *buffer_new(struct regions *regions, uint64_t bytes, struct error *err)
{
	if (bytes > MAX_OPERAND_BYTES) {
		error_set(err, ERROR_TOO_LARGE, "a buffer cannot have %" PRIu64 " bytes", bytes);
		return NULL;
	}
	AUTO_CLOSE int fd = memfd_new("griddle-buffer", bytes);
	void *data = MAP_FAILED;
	if (fd >= 0)
		data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (data == MAP_FAILED) {
		error_set_errno(err, errno == ENOMEM ? ERROR_OUT_OF_MEMORY : ERROR_SYSTEM,
				"cannot make a shared buffer of %" PRIu64 " bytes", bytes);
		return NULL;
	}
	struct region *buffer = region_new(regions, REGION_BUFFER, err);
	if (!buffer) {
		munmap(data, bytes);
		return NULL;
	}
	buffer->data = data;
	buffer->bytes = bytes;
	buffer->fd = fd_release(&fd);
	return buffer;
}

struct region *buffer_find(struct regions *regions, const void *address)
{
	LIST_FOR_EACH(struct region, buffer, &regions->buffers, link) {
		if (buffer->data && (uintptr_t)address - (uintptr_t)buffer->data < buffer->bytes)
			return buffer;
	}
	return NULL;
}

void regions_init(struct regions *regions)
{
	list_init(&regions->buffers);
	list_init(&regions->handles);
}

void regions_done(struct regions *regions)
{
	list_splice(&regions->buffers, &regions->handles);
	LIST_FOR_EACH(struct region, region, &regions->buffers, link) {
		region_free(region);
	}
}

/* A temporary has no memory of its own to lose, and the next daemon checks a name's version. */
void regions_lose_daemon(struct regions *regions)
{
	LIST_FOR_EACH(struct region, region, &regions->handles, link) {
		region->id = 0;
		if (region->kind != REGION_TEMPORARY && !region->name && !region->failure.code)
			error_set(&region->failure, ERROR_STALE_HANDLE,
				  "this handle is from an earlier daemon, and its memory went with "
				  "that");
	}
	LIST_FOR_EACH(struct region, buffer, &regions->buffers, link) {
		buffer->id = 0;
	}
}

static void list_spoil(struct list *list, const struct error *failure)
{
	LIST_FOR_EACH(struct region, region, list, link) {
		if (!region->failure.code)
			region->failure = *failure;
	}
}

void regions_spoil(struct regions *regions, const struct error *failure)
{
	list_spoil(&regions->handles, failure);
	list_spoil(&regions->buffers, failure);
}
