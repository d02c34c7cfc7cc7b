/* The files inside a zip or tar archive, such as the arrays of a .npz file. */
#pragma once

#include "source.h"
#include "util/spool.h"

/* Folders, and the hidden files that macOS adds, do not count. */
struct members {
	struct spool names; /* each with its NUL */
	size_t count;
};

/* Leaves the source seekable. Free the names whether or not this succeeds. */
int members_list(struct source *source, struct members *ret_members);

/* Counts the names that end so, and gives the last of them. */
size_t members_ending(const struct members *members, const char *ending, const char **ret_name);

/* Finds the member that FILE:NAME asks for or, if `wanted` is NULL, the only one. */
int members_choose(const struct members *members, const char *archive_name, const char *wanted,
		   const char **ret_name);

/* Makes a listed source the bytes of one member. */
int members_enter(struct source *source, const char *name);
