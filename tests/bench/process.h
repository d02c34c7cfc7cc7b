/* Finding, running and timing the other programs of the tree. Every call exits on an error. */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

struct path {
	char text[PATH_MAX];
};

struct path path_join(const char *folder, const char *name);

/* A program in the tree's bin/, and one beside the benchmark. */
struct path path_of_command(const char *name);
struct path path_of_baseline(const char *name);

/* Runs a program, which must succeed, and returns the time from its spawning to its reaping. */
uint64_t process_time(const char *const argv[]);

/* Runs a program, which must succeed, and keeps the start of what it writes to descriptor `fd`. */
void process_capture(const char *const argv[], int fd, char *ret_text, size_t text_bytes);

/* Waits for a child. Returns its exit status, or 128 plus the signal that ended it. */
int process_wait(pid_t pid);
