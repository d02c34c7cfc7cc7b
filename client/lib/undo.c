/* Keeping what a job overwrites of its own input in ordinary memory, to put it back if the job
 * fails.
 *
 * That costs a second copy, so it is done only for the jobs that the daemon may still refuse after
 * part of their result has arrived: those that go in pieces, and those that write names last. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "client/lib/internal.h"

/* A smaller copy is not worth the reading of files to see that it fits. */
#define MIN_CHECKED_BYTES (16 * MIB)

#define TEXT_BYTES 4096

/* Reads the start of a file, and returns what follows `key` in it; or "". */
static char *file_find(const char *folder, const char *name, const char *key, char text[TEXT_BYTES])
{
	char path[PATH_MAX];
	snprintf(path, sizeof path, "%s/%s", folder, name);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, text, TEXT_BYTES - 1);
	char *end = text + (size > 0 ? size : 0);
	*end = '\0';
	char *found = strstr(text, key);
	return found ? found + strlen(key) : end;
}

static uint64_t file_find_number(const char *folder, const char *name, const char *key)
{
	char text[TEXT_BYTES];
	return strtoull(file_find(folder, name, key, text), NULL, 10);
}

/* mmap succeeds for more than there is, and the kernel would then kill the program. */
static uint64_t available_bytes(void)
{
	static const char root[] = "/sys/fs/cgroup";
	uint64_t bytes = file_find_number("/proc", "meminfo", "MemAvailable:") * KIB;
	char text[TEXT_BYTES], group[PATH_MAX / 2];
	const char *own = file_find("/proc/self", "cgroup", "0::", text);
	snprintf(group, sizeof group, "%s%.*s", root, (int)strcspn(own, "\n"), own);
	for (char *end = strchr(group, '\0'); end >= group + strlen(root);
	     end = strrchr(group, '/')) {
		*end = '\0';
		uint64_t limit = file_find_number(group, "memory.max", "");
		uint64_t used = file_find_number(group, "memory.stat", "anon ");
		if (limit)
			bytes = min_u64(bytes, limit - min_u64(used, limit));
	}
	return bytes;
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
	if (!bytes || (bytes >= MIN_CHECKED_BYTES && bytes > available_bytes() / 2))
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
