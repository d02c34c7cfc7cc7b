/* Writes an output beside its target and renames it, so that a failure changes nothing.
 *
 * Where the file system allows, the new file has no name until it is complete, so not even SIGKILL
 * leaves it behind. Elsewhere it has a hidden name, which a signal handler removes. */
#include "sink.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "report.h"

#define MAX_SYMLINKS 40
#define MAX_NAME_ATTEMPTS 100
#define FD_PATH_BYTES 32

/* The sinks whose files have a hidden name. Changed only while signals are blocked. */
static struct sink *volatile temporaries;

static int fail_to_write(const struct sink *sink)
{
	return FAIL_ERRNO("cannot write to %s", sink->name);
}

static void on_fatal_signal(int number)
{
	for (const struct sink *sink = temporaries; sink; sink = sink->next_temporary)
		unlink(sink->temporary);
	raise(number);
}

static void catch_fatal_signals(void)
{
	static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGPIPE, SIGALRM,
				      SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
	const struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = SA_RESETHAND};

	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		/* nohup and background jobs count on ignored signals staying so. */
		struct sigaction old;
		if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
	}
}

static sigset_t block_signals(void)
{
	sigset_t all, old;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &old);
	return old;
}

static void restore_signals(const sigset_t *mask)
{
	sigprocmask(SIG_SETMASK, mask, NULL);
}

static void forget_temporary(struct sink *sink)
{
	sigset_t mask = block_signals();
	struct sink *volatile *link = &temporaries;
	while (*link && *link != sink)
		link = &(*link)->next_temporary;
	if (*link)
		*link = sink->next_temporary;
	restore_signals(&mask);
	sink->temporary[0] = '\0';
}

/* The functions from here to sink_open return false with errno set. */

/* Makes the path of `name` in the folder that holds `path`. */
static bool path_beside(const char *path, const char *name, char ret_path[PATH_MAX])
{
	const char *slash = strrchr(path, '/');
	int folder_bytes = slash && name[0] != '/' ? (int)(slash + 1 - path) : 0;
	if (snprintf(ret_path, PATH_MAX, "%.*s%s", folder_bytes, path, name) < PATH_MAX)
		return true;
	errno = ENAMETOOLONG;
	return false;
}

/* The descriptor that a path such as /dev/fd/3 stands for, or -1. /dev/stdout links to one. */
static int descriptor_named(const char *path)
{
	static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		if (strncmp(path, folders[i], strlen(folders[i])) != 0)
			continue;
		const char *digits = path + strlen(folders[i]);
		char *end;
		unsigned long fd = strtoul(digits, &end, 10);
		return end > digits && !*end && fd <= INT_MAX ? (int)fd : -1;
	}
	return -1;
}

/* Unlike realpath, also follows a link whose target does not exist yet. */
static bool find_target(struct sink *sink, const char *path)
{
	if (!path_beside("", path, sink->target))
		return false;

	for (int hops = 0; hops < MAX_SYMLINKS; hops++) {
		if (descriptor_named(sink->target) >= 0)
			return true;
		char link[PATH_MAX];
		ssize_t bytes = readlink(sink->target, link, sizeof link - 1);
		if (bytes < 0)
			return errno == EINVAL || errno == ENOENT;
		link[bytes] = '\0';

		char next[PATH_MAX];
		if (!path_beside(sink->target, link, next))
			return false;
		memcpy(sink->target, next, strlen(next) + 1);
	}
	errno = ELOOP;
	return false;
}

static bool open_inherited(struct sink *sink, int fd)
{
	sink->kind = SINK_INHERITED;
	sink->fd = fd;
	int flags = fcntl(fd, F_GETFL);
	errno = EBADF;
	return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
}

static bool open_special(struct sink *sink)
{
	sink->fd = open(sink->name, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	return sink->fd >= 0;
}

static void fd_path(int fd, char ret_path[FD_PATH_BYTES])
{
	snprintf(ret_path, FD_PATH_BYTES, "/proc/self/fd/%d", fd);
}

static bool open_unnamed(struct sink *sink, mode_t mode)
{
	char folder[PATH_MAX];
	if (!path_beside(sink->target, ".", folder))
		return false;
	AUTO_CLOSE int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	if (fd < 0)
		return false;

	/* Naming the file will need /proc. */
	char path[FD_PATH_BYTES];
	fd_path(fd, path);
	if (access(path, F_OK) < 0)
		return false;
	sink->kind = SINK_UNNAMED;
	sink->fd = fd_release(&fd);
	return true;
}

static bool link_unnamed(const struct sink *sink, const char *new_path)
{
	char path[FD_PATH_BYTES];
	fd_path(sink->fd, path);
	return linkat(AT_FDCWD, path, AT_FDCWD, new_path, AT_SYMLINK_FOLLOW) == 0;
}

/* Gives the unnamed file a hidden name, or else creates a file with one. Block signals first. */
static bool take_hidden_name(struct sink *sink, mode_t mode)
{
	for (int attempt = 0; attempt < MAX_NAME_ATTEMPTS; attempt++) {
		char name[64];
		snprintf(name, sizeof name, ".griddle-%d-%" PRIx64, getpid(), now_ns());
		if (!path_beside(sink->target, name, sink->temporary))
			break;

		bool taken;
		if (sink->kind == SINK_UNNAMED) {
			taken = link_unnamed(sink, sink->temporary);
		} else {
			sink->fd = open(sink->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
					mode);
			taken = sink->fd >= 0;
		}
		if (taken)
			return true;
		if (errno != EEXIST)
			break;
	}
	sink->temporary[0] = '\0';
	return false;
}

static bool open_temporary(struct sink *sink, mode_t mode)
{
	sink->kind = SINK_TEMPORARY;
	catch_fatal_signals();
	sigset_t mask = block_signals();
	bool opened = take_hidden_name(sink, mode);
	if (opened) {
		sink->next_temporary = temporaries;
		temporaries = sink;
	}
	restore_signals(&mask);
	return opened;
}

static bool open_new(struct sink *sink, mode_t mode)
{
	return open_unnamed(sink, mode) || open_temporary(sink, mode);
}

static void inherit_permissions(const struct sink *sink, const struct stat *old)
{
	/* Only root can keep the owner. Where the group is lost too, the group that replaces it
	 * gets no more than everyone had. Some file systems have no modes, so these are best
	 * efforts. */
	mode_t mode = old->st_mode & ACCESSPERMS;
	if (fchown(sink->fd, old->st_uid, old->st_gid) < 0 &&
	    fchown(sink->fd, (uid_t)-1, old->st_gid) < 0)
		mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
	fchmod(sink->fd, mode);
}

static int open_existing(struct sink *sink, const struct stat *old)
{
	/* Renaming would get past a file's own protection. */
	if (access(sink->name, W_OK) < 0)
		return fail_to_write(sink);

	if (!S_ISREG(old->st_mode)) {
		/* Opening a FIFO waits for its reader, who may be waiting to feed us first. */
		sink->kind = SINK_SPECIAL;
		return S_ISFIFO(old->st_mode) || open_special(sink) ? 0 : fail_to_write(sink);
	}

	if (!open_new(sink, S_IRUSR | S_IWUSR))
		return FAIL_ERRNO("cannot make a file beside %s to replace it with", sink->name);
	inherit_permissions(sink, old);
	return 0;
}

int sink_open(struct sink *sink, const char *path)
{
	bool standard = strcmp(path, "-") == 0;
	sink->name = standard ? "standard output" : path;
	sink->fd = -1;
	sink->temporary[0] = '\0';
	if (!standard && !find_target(sink, path))
		return fail_to_write(sink);

	int inherited = standard ? STDOUT_FILENO : descriptor_named(sink->target);
	if (inherited >= 0)
		return open_inherited(sink, inherited) ? 0 : fail_to_write(sink);

	/* By its own name, so that the kernel's rules on links in shared folders apply. */
	struct stat old;
	if (stat(path, &old) == 0)
		return open_existing(sink, &old);
	return errno == ENOENT && open_new(sink, DEFFILEMODE) ? 0 : fail_to_write(sink);
}

int sink_write(struct sink *sink, const void *data, size_t bytes)
{
	if (sink->fd < 0 && !open_special(sink))
		return fail_to_write(sink);

	for (size_t done = 0; done < bytes;) {
		ssize_t written = write(sink->fd, (const char *)data + done, bytes - done);
		if (written >= 0)
			done += (size_t)written;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){.fd = sink->fd, .events = POLLOUT}, 1, -1);
		else if (errno != EINTR)
			return fail_to_write(sink);
	}
	return 0;
}

bool sink_mark_start(struct sink *sink)
{
	sink->start = sink->fd < 0 ? -1 : lseek(sink->fd, 0, SEEK_CUR);
	return sink->start >= 0 && !(fcntl(sink->fd, F_GETFL) & O_APPEND);
}

int sink_rewrite_start(struct sink *sink, const void *data, size_t bytes)
{
	return pwrite(sink->fd, data, bytes, sink->start) == (ssize_t)bytes ? 0
									    : fail_to_write(sink);
}

static int rename_into_place(struct sink *sink)
{
	/* A network file system may report a full disk only on closing. */
	if (close(fd_release(&sink->fd)) < 0 || rename(sink->temporary, sink->target) < 0)
		return fail_to_write(sink);
	forget_temporary(sink);
	return 0;
}

static int commit_unnamed(struct sink *sink)
{
	if (link_unnamed(sink, sink->target))
		return 0;

	/* A link cannot replace a file, so the new one needs another name for a moment. */
	sigset_t mask = block_signals();
	int status = take_hidden_name(sink, 0) ? rename_into_place(sink) : fail_to_write(sink);
	sink_done(sink);
	restore_signals(&mask);
	return status;
}

int sink_commit(struct sink *sink)
{
	if (sink->kind == SINK_UNNAMED)
		return commit_unnamed(sink);
	if (sink->kind == SINK_TEMPORARY)
		return rename_into_place(sink);
	/* A FIFO's reader must see the end even of an empty result. */
	return sink_write(sink, "", 0);
}

void sink_done(struct sink *sink)
{
	if (sink->kind != SINK_INHERITED)
		fd_close(&sink->fd);
	if (sink->temporary[0]) {
		unlink(sink->temporary);
		forget_temporary(sink);
	}
}
