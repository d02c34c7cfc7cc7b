/* The slots and holders of a staging buffer. */
#include "client/lib/memory/staging_buffer.h"

/* The daemon's pinned memory is for all its clients. */
#define PINNED_BYTES_PER_SLOT_BYTE 32

uint64_t most_slot_bytes(uint64_t pinned_bytes)
{
	return max_u64(pinned_bytes / PINNED_BYTES_PER_SLOT_BYTE, MIN_SLOT_BYTES);
}

struct staging_buffer *staging_buffer_new(uint64_t slot_bytes)
{
	struct staging_buffer *staging = calloc(1, sizeof *staging);
	if (!staging)
		return NULL;
	staging->slot_bytes = slot_bytes;
	for (unsigned i = 0; i < STAGING_SLOTS; i++)
		staging->slots[i].offset = i * slot_bytes;
	return staging_buffer_hold(staging);
}

struct staging_buffer *staging_buffer_hold(struct staging_buffer *staging)
{
	staging->holders++;
	return staging;
}

struct region *staging_buffer_let_go(struct staging_buffer **holder)
{
	struct staging_buffer *staging = *holder;
	*holder = NULL;
	if (!staging || --staging->holders)
		return NULL;
	struct region *region = staging->region;
	free(staging);
	return region;
}

struct slot *slot_take(struct staging_buffer *staging)
{
	for (struct slot *slot = staging->slots; slot < staging->slots + STAGING_SLOTS; slot++) {
		if (!slot->busy) {
			slot->busy = true;
			slot->delivery_count = 0;
			return slot;
		}
	}
	return NULL;
}
