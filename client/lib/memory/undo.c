/* Keeping an undo copy within the host's free memory. */
#include "client/lib/memory/undo.h"

#include <sys/mman.h>

#include "client/lib/memory/headroom.h"

/* A smaller copy is not worth the reading of files to see that it fits. */
#define MIN_CHECKED_BYTES (16 * MIB)

/* Other processes may be filling the same memory, perhaps with copies like ours. */
#define RECHECK_BYTES (64 * MIB)

/* Whether the whole copy takes at most half of the memory that there would be without it. */
static bool copy_fits(uint64_t bytes, uint64_t filled_bytes)
{
	return bytes < MIN_CHECKED_BYTES || bytes <= (host_headroom_bytes() + filled_bytes) / 2;
}

void undo_begin(struct undo *undo, uint64_t bytes)
{
	if (!bytes || !copy_fits(bytes, 0))
		return;
	char *copy = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (copy == MAP_FAILED)
		return;
	madvise(copy, bytes, MADV_HUGEPAGE);
	*undo = (struct undo){.copy = copy, .capacity_bytes = bytes};
}

void undo_save(struct undo *undo, struct copy_means means, struct delivery delivery)
{
	bool is_check_due = undo->used_bytes % RECHECK_BYTES + delivery.bytes >= RECHECK_BYTES;
	if (is_check_due && !copy_fits(undo->capacity_bytes, undo->used_bytes)) {
		undo_drop(undo);
		return;
	}
	struct delivery *entries = array_make_room(undo->entries, undo->entry_count,
						   &undo->entry_capacity, sizeof *entries);
	if (!entries) {
		undo_drop(undo);
		return;
	}
	char *copy = undo->copy + undo->used_bytes;
	ordinary_read(means, delivery.to, delivery.begin, delivery.bytes, copy);
	delivery.from = copy;
	undo->entries = entries;
	undo->entries[undo->entry_count++] = delivery;
	undo->used_bytes += delivery.bytes;
}

void undo_restore(struct undo *undo)
{
	for (size_t i = 0; i < undo->entry_count; i++) {
		const struct delivery *entry = &undo->entries[i];
		ordinary_write((struct copy_means){0}, entry->to, entry->begin, entry->bytes,
			       entry->from);
	}
	undo_drop(undo);
}

void undo_drop(struct undo *undo)
{
	if (!undo->copy)
		return;
	munmap(undo->copy, undo->capacity_bytes);
	free(undo->entries);
	*undo = (struct undo){0};
}
