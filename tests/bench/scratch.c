/* Makes and removes the scratch folder. */
#include "tests/bench/scratch.h"

#include <err.h>
#include <ftw.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "proto/base/base.h"

#define OPEN_FOLDERS_MAX 16

static bool is_tmpfs(const char *folder)
{
	struct statfs filesystem;
	return folder && statfs(folder, &filesystem) == 0 && filesystem.f_type == TMPFS_MAGIC;
}

struct path scratch_create(void)
{
	const char *parents[] = {"/dev/shm", "/tmp", getenv("TMPDIR")};

	for (size_t i = 0; i < COUNT_OF(parents); i++) {
		if (!is_tmpfs(parents[i]))
			continue;
		struct path scratch = path_join(parents[i], "griddle-bench-XXXXXX");
		if (mkdtemp(scratch.text))
			return scratch;
	}
	errx(EXIT_FAILURE, "neither /dev/shm nor /tmp is a writable tmpfs; name one in $TMPDIR");
}

struct path scratch_new_folder(const struct path *scratch)
{
	struct path folder = path_join(scratch->text, "XXXXXX");
	if (!mkdtemp(folder.text))
		err(EXIT_FAILURE, "cannot make a folder in %s", scratch->text);
	return folder;
}

static int entry_remove(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

void scratch_remove(const struct path *scratch)
{
	if (nftw(scratch->text, entry_remove, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS) != 0)
		warn("cannot remove %s", scratch->text);
}
