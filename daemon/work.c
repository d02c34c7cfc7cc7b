/* What more than one thread does with work and regions. */
#include "daemon/work.h"

#include <sys/mman.h>

bool buffer_map(struct region *buffer, int fd)
{
	/* Reserves more than enough, to cut from it a place that starts on a piece. */
	uint64_t bytes = region_charge(buffer);
	char *room =
		mmap(NULL, bytes + PIN_PIECE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (room == MAP_FAILED)
		return false;
	uint64_t skipped = round_up((uintptr_t)room, PIN_PIECE_BYTES) - (uintptr_t)room;
	char *memory = room + skipped;
	if (skipped)
		munmap(room, skipped);
	munmap(memory + bytes, PIN_PIECE_BYTES - skipped);

	int flags = MAP_SHARED | MAP_FIXED | (fd < 0 ? MAP_ANONYMOUS : 0);
	if (mmap(memory, bytes, PROT_READ | PROT_WRITE, flags, fd, 0) == MAP_FAILED) {
		munmap(memory, bytes);
		return false;
	}
	buffer->memory = memory;
	return true;
}

void work_set_aborted(struct work *work, enum error_code code)
{
	if (code == ERROR_TIMED_OUT)
		error_set(&work->error, code, "the job did not start before its timeout");
	else
		error_set(&work->error, code, "the job was cancelled before it started");
}
