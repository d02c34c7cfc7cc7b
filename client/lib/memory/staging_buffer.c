/* The slots and holders of a staging buffer. */
#include "client/lib/memory/staging_buffer.h"

struct staging_buffer *staging_buffer_new(struct staging_shape shape)
{
	struct staging_buffer *staging =
		calloc(1, sizeof *staging + shape.slot_count * sizeof(struct slot));
	if (!staging)
		return NULL;
	staging->shape = shape;
	for (unsigned i = 0; i < shape.slot_count; i++)
		staging->slots[i].offset = i * shape.slot_bytes;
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
	free(staging->unshared);
	free(staging);
	return region;
}

struct slot *slot_find_free(struct staging_buffer *staging)
{
	for (unsigned i = 0; i < staging->shape.slot_count; i++)
		if (staging->slots[i].state == SLOT_FREE)
			return &staging->slots[i];
	return NULL;
}
