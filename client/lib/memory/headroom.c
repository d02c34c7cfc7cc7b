/* Reading the free memory of the host and of this process's control groups. */
#include "client/lib/memory/headroom.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define TEXT_BYTES 4096

/* Where a version of control groups keeps what we need to know. */
struct hierarchy {
	const char *line_start; /* in /proc/self/cgroup, just before the group's path */
	const char *root, *limit_file;
	const char *private_key, *shared_key; /* in memory.stat; the rest can be reclaimed */
};

static const struct hierarchy hierarchies[] = {
	{"0::", "/sys/fs/cgroup", "memory.max", "anon ", "\nshmem "},
	{":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss ",
	 "total_shmem "},
};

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

static uint64_t group_headroom_bytes(const struct hierarchy *hierarchy, const char *group)
{
	uint64_t limit = file_find_number(group, hierarchy->limit_file, "");
	if (!limit)
		return UINT64_MAX;
	uint64_t used = file_find_number(group, "memory.stat", hierarchy->private_key) +
			file_find_number(group, "memory.stat", hierarchy->shared_key);
	return limit - min_u64(used, limit);
}

/* Every group above ours limits it too. */
static uint64_t hierarchy_headroom_bytes(const struct hierarchy *hierarchy)
{
	uint64_t bytes = UINT64_MAX;
	char text[TEXT_BYTES], group[PATH_MAX / 2];
	const char *own = file_find("/proc/self", "cgroup", hierarchy->line_start, text);
	snprintf(group, sizeof group, "%s%.*s", hierarchy->root, (int)strcspn(own, "\n"), own);
	for (char *end = strchr(group, '\0'); end >= group + strlen(hierarchy->root);
	     end = strrchr(group, '/')) {
		*end = '\0';
		bytes = min_u64(bytes, group_headroom_bytes(hierarchy, group));
	}
	return bytes;
}

uint64_t host_headroom_bytes(void)
{
	uint64_t bytes = file_find_number("/proc", "meminfo", "MemAvailable:") * KIB;
	for (size_t i = 0; i < COUNT_OF(hierarchies); i++)
		bytes = min_u64(bytes, hierarchy_headroom_bytes(&hierarchies[i]));
	return bytes;
}
