/* Grows a spool. */
#include "spool.h"

#include <malloc.h>
#include <sys/mman.h>

#define FIRST_BYTES SMALL_IF_FUZZING(4 * KIB, 1)
#define LEAST_HUGE_BYTES (4 * MIB)

/* Touching small pages for the first time takes as long as parsing the text that fills them. The
 * advice covers the block's whole mapping, which realloc could not move if it were split. */
static void ask_for_huge_pages(char *data)
{
	size_t slack = (uintptr_t)data % (size_t)getpagesize();
	madvise(data - slack, malloc_usable_size(data) + slack, MADV_HUGEPAGE);
}

int spool_grow(struct spool *spool, size_t bytes, const char *name)
{
	size_t capacity = max_u64(spool->used + bytes, max_u64(2 * spool->capacity, FIRST_BYTES));
	char *data = realloc(spool->data, capacity);
	if (!data)
		return FAIL("%s: out of memory after %zu bytes of data", name, spool->used);
	if (capacity >= LEAST_HUGE_BYTES)
		ask_for_huge_pages(data);
	spool->data = data;
	spool->capacity = capacity;
	return 0;
}
