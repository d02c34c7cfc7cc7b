/* Rings. An end stores its count and then reads the other's flag, and one that goes to sleep stores
 * its flag and then reads the count, so at least one of them sees what the other did. */
#include "proto/wire/rings.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

bool rings_open(struct rings *rings, int memfd, int socket, bool is_daemon)
{
	struct ring *both = mmap(NULL, RINGS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
	if (both == MAP_FAILED)
		return false;
	*rings = (struct rings){.in = &both[!is_daemon], .out = &both[is_daemon], .socket = socket};
	return true;
}

void rings_close(struct rings *rings)
{
	if (rings_are_open(rings))
		munmap(rings->in < rings->out ? rings->in : rings->out, RINGS_BYTES);
	*rings = (struct rings){0};
}

/* A socket that is full will wake the peer anyway, and reading finds one that is closed. */
static void peer_wake(const struct rings *rings, _Atomic uint32_t *sleeps)
{
	if (atomic_load(sleeps) && atomic_exchange(sleeps, 0))
		send(rings->socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool rings_receive(struct rings *rings, struct bytes *in)
{
	uint32_t size = atomic_load(&rings->in->written) - rings->taken;
	if (size == 0)
		return true;
	char *room = size <= RING_BYTES ? bytes_reserve(in, size) : NULL;
	if (!room)
		return false;
	uint32_t start = rings->taken % RING_BYTES, before_wrap = min_u64(size, RING_BYTES - start);
	memcpy(room, rings->in->data + start, before_wrap);
	memcpy(room + before_wrap, rings->in->data, size - before_wrap);
	in->end += size;
	rings->taken += size;
	atomic_store(&rings->in->taken, rings->taken);
	peer_wake(rings, &rings->in->writer_sleeps);
	return true;
}

bool rings_send(struct rings *rings, struct bytes *out)
{
	/* The peer's count is in its own cache, so we look only when we must. */
	if (rings->written - rings->peer_taken + bytes_size(out) > RING_BYTES)
		rings->peer_taken = atomic_load(&rings->out->taken);
	uint32_t held = rings->written - rings->peer_taken;
	if (held > RING_BYTES)
		return false;
	uint32_t size = min_u64(bytes_size(out), RING_BYTES - held);
	if (size == 0)
		return true;
	uint32_t start = rings->written % RING_BYTES,
		 before_wrap = min_u64(size, RING_BYTES - start);
	memcpy(rings->out->data + start, bytes_data(out), before_wrap);
	memcpy(rings->out->data, bytes_data(out) + before_wrap, size - before_wrap);
	bytes_consume(out, size);
	rings->written += size;
	atomic_store(&rings->out->written, rings->written);
	peer_wake(rings, &rings->out->reader_sleeps);
	return true;
}

bool rings_sleep(struct rings *rings, bool until_input, bool until_room)
{
	rings->sleeps = true;
	atomic_store(&rings->in->reader_sleeps, until_input);
	atomic_store(&rings->out->writer_sleeps, until_room);
	return !(until_input && rings_have_input(rings)) && !(until_room && rings_have_room(rings));
}

void rings_discard_input(struct rings *rings)
{
	do {
		rings->taken = atomic_load(&rings->in->written);
		atomic_store(&rings->in->taken, rings->taken);
		peer_wake(rings, &rings->in->writer_sleeps);
	} while (!rings_sleep(rings, true, false));
}

void rings_wake(struct rings *rings)
{
	if (!rings->sleeps)
		return;
	rings->sleeps = false;
	atomic_store_explicit(&rings->in->reader_sleeps, 0, memory_order_relaxed);
	atomic_store_explicit(&rings->out->writer_sleeps, 0, memory_order_relaxed);
}
