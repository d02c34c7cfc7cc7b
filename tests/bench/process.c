/* Finds, runs and times other programs. */
#include "tests/bench/process.h"

#include <err.h>
#include <libgen.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "proto/base/base.h"

struct path path_join(const char *folder, const char *name)
{
	struct path path;
	int length = snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
	if (length < 0 || (size_t)length >= sizeof path.text)
		errx(EXIT_FAILURE, "the path of %s in %s is too long", name, folder);
	return path;
}

static struct path path_beside_self(const char *name)
{
	struct path self;
	if (!realpath("/proc/self/exe", self.text))
		err(EXIT_FAILURE, "cannot find this program's folder");
	return path_join(dirname(self.text), name);
}

struct path path_of_command(const char *name)
{
	struct path folder = path_beside_self(BIN_DIR_FROM_BENCH);
	return path_join(folder.text, name);
}

struct path path_of_baseline(const char *name)
{
	struct path path = path_beside_self(name);
	if (access(path.text, X_OK) < 0)
		err(EXIT_FAILURE, "cannot run %s (a tree built without CUDA needs --cpu)",
		    path.text);
	return path;
}

int process_wait(pid_t pid)
{
	int status;
	while (waitpid(pid, &status, 0) < 0)
		if (errno != EINTR)
			err(EXIT_FAILURE, "cannot wait for process %d", pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* Unlike fork, posix_spawn copies no page tables, so our own memory adds nothing to a timing. */
static int process_run(const char *const argv[], const posix_spawn_file_actions_t *actions)
{
	pid_t pid;
	errno = posix_spawn(&pid, argv[0], actions, NULL, (char *const *)argv, environ);
	if (errno != 0)
		err(EXIT_FAILURE, "cannot start %s", argv[0]);
	return process_wait(pid);
}

uint64_t process_time(const char *const argv[])
{
	uint64_t start_ns = now_ns();
	int status = process_run(argv, NULL);
	uint64_t elapsed_ns = now_ns() - start_ns;

	if (status != 0)
		errx(EXIT_FAILURE, "%s ended with status %d", argv[0], status);
	return elapsed_ns;
}

void process_capture(const char *const argv[], int fd, char *ret_text, size_t text_bytes)
{
	AUTO_CLOSE int output = memfd_create("output", MFD_CLOEXEC);
	posix_spawn_file_actions_t actions;
	if (output < 0 || posix_spawn_file_actions_init(&actions) != 0 ||
	    posix_spawn_file_actions_adddup2(&actions, output, fd) != 0)
		errx(EXIT_FAILURE, "cannot collect the output of %s", argv[0]);

	int status = process_run(argv, &actions);
	posix_spawn_file_actions_destroy(&actions);

	ssize_t length = pread(output, ret_text, text_bytes - 1, 0);
	if (length < 0)
		err(EXIT_FAILURE, "cannot read the output of %s", argv[0]);
	ret_text[length] = '\0';
	if (status != 0)
		errx(EXIT_FAILURE, "%s ended with status %d\n%s", argv[0], status, ret_text);
}
