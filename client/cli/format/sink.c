/* Writes an output beside its target and renames it, so that a failure changes nothing.
 *
 * Where the file system allows, the new file has no name until it is complete, so not even SIGKILL
 * leaves it behind. Elsewhere it has a hidden name, which a signal handler removes. */
#include "sink.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

#include "packer.h"
#include "util/interrupt.h"
#include "util/report.h"

#define MAX_SYMLINKS 40
#define MAX_NAME_ATTEMPTS 100
#define FD_PATH_BYTES 32

/* The sinks whose files have a hidden name. Changed only while signals are blocked. */
static struct sink *volatile temporaries;

static int fail_to_write(const struct sink *sink)
{
	/* SIGPIPE will end the command, which is all that a reader who has left expects. */
	if (errno == EPIPE && interrupt_pending() == SIGPIPE)
		return EXIT_FAILED;
	return FAIL_ERRNO("cannot write to %s", sink->name);
}

static void remove_temporaries(void)
{
	for (const struct sink *sink = temporaries; sink; sink = sink->next_temporary)
		unlink(sink->temporary);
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

static bool make_hidden_path(const struct sink *sink, char ret_path[PATH_MAX])
{
	char name[64];
	snprintf(name, sizeof name, ".griddle-%d-%" PRIx64, getpid(), now_ns());
	return path_beside(sink->target, name, ret_path);
}

/* Gives the unnamed file a hidden name, or else creates a file with one. Block signals first. */
static bool take_hidden_name(struct sink *sink, mode_t mode)
{
	for (int attempt = 0; attempt < MAX_NAME_ATTEMPTS; attempt++) {
		if (!make_hidden_path(sink, sink->temporary))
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
	interrupt_cleans_up_with(remove_temporaries);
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
	sink->placed = false;
	sink->packer = NULL;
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

/* Returns the name that a new file will have in its folder, or NULL. */
static const char *locate(const struct sink *sink, struct stat *ret_folder)
{
	char folder[PATH_MAX];
	if (!path_beside(sink->target, ".", folder) || stat(folder, ret_folder) < 0)
		return NULL;
	const char *slash = strrchr(sink->target, '/');
	return slash ? slash + 1 : sink->target;
}

bool sinks_collide(const struct sink *a, const struct sink *b)
{
	struct stat a_folder, b_folder;
	const char *a_name = locate(a, &a_folder), *b_name = locate(b, &b_folder);
	return a_name && b_name && strcmp(a_name, b_name) == 0 &&
	       a_folder.st_dev == b_folder.st_dev && a_folder.st_ino == b_folder.st_ino;
}

int sink_write(struct sink *sink, const void *data, size_t bytes)
{
	return sink->packer ? packer_write(sink->packer, data, bytes)
			    : sink_write_unpacked(sink, data, bytes);
}

int sink_write_unpacked(struct sink *sink, const void *data, size_t bytes)
{
	if (sink->fd < 0 && !open_special(sink))
		return fail_to_write(sink);

	for (size_t done = 0; done < bytes;) {
		ssize_t written = write(sink->fd, (const char *)data + done, bytes - done);
		if (written >= 0) {
			done += (size_t)written;
			sink->written_bytes += (uint64_t)written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){.fd = sink->fd, .events = POLLOUT}, 1, -1);
		} else if (errno != EINTR) {
			return fail_to_write(sink);
		}
	}
	return 0;
}

void sink_take_back(struct sink *sink, uint64_t bytes)
{
	struct stat info;
	if (fstat(sink->fd, &info) == 0 && S_ISREG(info.st_mode) &&
	    lseek(sink->fd, 0, SEEK_CUR) == info.st_size &&
	    ftruncate(sink->fd, info.st_size - (off_t)bytes) == 0)
		lseek(sink->fd, 0, SEEK_END);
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

int sink_finish(struct sink *sink)
{
	/* A FIFO's reader must see the end even of an empty result. */
	int status = sink_write_unpacked(sink, "", 0);
	if (status || sink->kind == SINK_SPECIAL)
		return status;
	/* A network file system may report a full disk only when a descriptor is closed. */
	int copy = fcntl(sink->fd, F_DUPFD_CLOEXEC, 0);
	return copy >= 0 && close(copy) == 0 ? 0 : fail_to_write(sink);
}

static void remove_temporary(struct sink *sink)
{
	if (!sink->temporary[0])
		return;
	unlink(sink->temporary);
	forget_temporary(sink);
}

/* The functions from here to sink_place return false with errno set, and have changed nothing. */

/* For file systems that cannot exchange two names. The target is missing for a moment. */
static bool move_old_aside(struct sink *sink)
{
	char aside[PATH_MAX];
	if (!make_hidden_path(sink, aside) || rename(sink->target, aside) < 0)
		return false;
	if (rename(sink->temporary, sink->target) == 0) {
		memcpy(sink->temporary, aside, strlen(aside) + 1);
		return true;
	}
	int cause = errno;
	if (rename(aside, sink->target) < 0)
		report_errno("cannot put %s back from %s", sink->name, aside);
	errno = cause;
	return false;
}

static bool exchange_with_old(struct sink *sink)
{
	/* ext4 does this when a file is renamed over another, so that a crash is unlikely to lose
	 * both, but not for an exchange. */
	sync_file_range(sink->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	if (renameat2(AT_FDCWD, sink->temporary, AT_FDCWD, sink->target, RENAME_EXCHANGE) == 0)
		return true;
	return (errno == EINVAL || errno == ENOSYS) && move_old_aside(sink);
}

static bool rename_into_place(struct sink *sink, bool undoably)
{
	/* A folder may have come in the way, which an exchange would not refuse. */
	struct stat old;
	if (undoably && lstat(sink->target, &old) == 0 && !S_ISDIR(old.st_mode))
		return exchange_with_old(sink);
	if (rename(sink->temporary, sink->target) < 0)
		return false;
	forget_temporary(sink);
	return true;
}

int sink_place(struct sink *sink, bool undoably)
{
	if (!sink_is_new_file(sink) || sink->placed)
		return 0;
	sink->placed = sink->kind == SINK_UNNAMED && link_unnamed(sink, sink->target);
	if (sink->placed)
		return 0;

	/* A link cannot replace a file, so an unnamed one needs another name for a moment. */
	sigset_t mask = block_signals();
	sink->placed = (sink->kind == SINK_TEMPORARY || take_hidden_name(sink, 0)) &&
		       rename_into_place(sink, undoably);
	int status = sink->placed ? 0 : fail_to_write(sink);
	if (status)
		remove_temporary(sink);
	restore_signals(&mask);
	return status;
}

void sink_undo(struct sink *sink)
{
	if (!sink->temporary[0]) {
		if (unlink(sink->target) < 0)
			report_errno("cannot remove %s again", sink->name);
		return;
	}
	if (rename(sink->temporary, sink->target) < 0)
		report_errno("cannot put %s back from %s", sink->name, sink->temporary);
	forget_temporary(sink);
}

void sink_done(struct sink *sink)
{
	if (sink->kind != SINK_INHERITED)
		fd_close(&sink->fd);
	remove_temporary(sink);
}
