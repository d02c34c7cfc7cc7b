/* Keeping what a job overwrites of its own input in ordinary memory, to put it back if the job
 * fails.
 *
 * That costs a second copy, so it is done only for the jobs that the daemon may still refuse after
 * part of their result has arrived: those that go in pieces, and those that write names last. */
#include <string.h>
#include <sys/mman.h>

#include "client/lib/internal.h"

/* A smaller copy is not worth the reading of files to see that it fits. */
#define MIN_CHECKED_BYTES (16 * MIB)

/* Other processes may be filling the same memory, perhaps with copies like ours. */
#define RECHECK_BYTES (64 * MIB)

/* Whether the whole copy takes at most half of the memory that there would be without it. */
static bool copy_fits(uint64_t bytes, uint64_t filled_bytes)
{
	return bytes < MIN_CHECKED_BYTES || bytes <= (host_headroom_bytes() + filled_bytes) / 2;
}

static uint64_t ordinary_output_bytes(const struct task *task)
{
	uint64_t bytes = 0;
	for (const struct task_operand *held = task->operands;
	     held < task->operands + task->operand_count; held++)
		if (role_is_output(held->role) && held->operand.place == PLACE_INLINE)
			bytes += held->operand.layout.bytes;
	return bytes;
}

void undo_begin(struct task *task)
{
	/* Putting back only one of two inputs would break their pairs. */
	if (!(task->cut.kind || task->drafts_names) ||
	    !task_replaces_input(task, PLACES_ORDINARY) ||
	    task_replaces_input(task, PLACES_UNNAMED))
		return;
	uint64_t bytes = ordinary_output_bytes(task);
	if (!bytes || !copy_fits(bytes, 0))
		return;
	char *copy = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (copy == MAP_FAILED)
		return;
	madvise(copy, bytes, MADV_HUGEPAGE);
	task->undo = (struct undo){.copy = copy, .capacity_bytes = bytes};
}

void undo_save(struct griddle_conn *conn, struct task *task, void *data, uint64_t bytes)
{
	struct undo *undo = &task->undo;
	bool is_check_due = undo->used_bytes % RECHECK_BYTES + bytes >= RECHECK_BYTES;
	if (is_check_due && !copy_fits(undo->capacity_bytes, undo->used_bytes)) {
		undo_drop(task);
		return;
	}
	struct delivery *entries = array_make_room(undo->entries, undo->entry_count,
						   &undo->entry_capacity, sizeof *entries);
	if (!entries) {
		undo_drop(task);
		return;
	}
	char *copy = undo->copy + undo->used_bytes;
	memory_copy(conn, task, copy, data, bytes);
	undo->entries = entries;
	undo->entries[undo->entry_count++] =
		(struct delivery){.to = data, .from = copy, .bytes = bytes};
	undo->used_bytes += bytes;
}

void undo_restore(struct task *task)
{
	const struct undo *undo = &task->undo;
	if (!undo->copy)
		return;
	for (size_t i = 0; i < undo->entry_count; i++)
		memcpy(undo->entries[i].to, undo->entries[i].from, undo->entries[i].bytes);
	task->output_touched &= task->has_sent_write;
	undo_drop(task);
}

void undo_drop(struct task *task)
{
	if (!task->undo.copy)
		return;
	munmap(task->undo.copy, task->undo.capacity_bytes);
	free(task->undo.entries);
	task->undo = (struct undo){0};
}
