/* The byte queue behind each end of a socket. */
#include "proto/base/bytes.h"

#include <string.h>

/* An emptied queue gives back anything larger, so that idle connections stay small. */
#define KEPT_BYTES (512 * KIB)

char *bytes_make_room(struct bytes *bytes, size_t size)
{
	if (bytes->storage && size <= bytes->capacity - bytes->end)
		return bytes->storage + bytes->end;

	size_t held = bytes_size(bytes);
	/* Sliding down is worth it only if it frees as much as it moves. */
	if (bytes->storage && bytes->begin >= held) {
		memmove(bytes->storage, bytes_data(bytes), held);
		bytes->begin = 0;
		bytes->end = held;
		if (size <= bytes->capacity - held)
			return bytes->storage + held;
	}

	size_t capacity = max_u64(max_u64(2 * bytes->capacity, bytes->end + size), 4 * KIB);
	char *storage = realloc(bytes->storage, capacity);
	if (!storage) {
		bytes->failed = true;
		return NULL;
	}
	bytes->storage = storage;
	bytes->capacity = capacity;
	return storage + bytes->end;
}

void bytes_append(struct bytes *bytes, const void *data, size_t size)
{
	char *room = size ? bytes_reserve(bytes, size) : NULL;
	if (!room)
		return;
	memcpy(room, data, size);
	bytes->end += size;
}

void bytes_consume(struct bytes *bytes, size_t size)
{
	bytes->begin += size;
	if (bytes->begin < bytes->end)
		return;
	bytes->begin = bytes->end = 0;
	if (bytes->capacity > KEPT_BYTES && !bytes->failed)
		bytes_done(bytes);
}

void bytes_done(struct bytes *bytes)
{
	free(bytes->storage);
	*bytes = (struct bytes){0};
}
