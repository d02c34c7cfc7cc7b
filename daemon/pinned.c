/* Mapping and pinning in one step. */
#include "daemon/pinned.h"

#include <sys/mman.h>

void *pinned_new(const struct backend *backend, size_t bytes, const char *purpose,
		 struct error *err)
{
	void *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED) {
		error_set_errno(err, ERROR_SYSTEM, "cannot map memory for %s", purpose);
		return NULL;
	}
	if (backend->pin(memory, bytes, err) < 0) {
		munmap(memory, bytes);
		return NULL;
	}
	return memory;
}

void pinned_free(const struct backend *backend, void *memory, size_t bytes)
{
	if (!memory)
		return;
	backend->unpin(memory);
	munmap(memory, bytes);
}
