/* Choosing, locking and making the state folder. */
#include "daemon/store/state_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <systemd/sd-id128.h>

#include "daemon/folders.h"
#include "daemon/log.h"
#include "daemon/store/checksum.h"

#define LOCK_FILE "lock"
#define INDEX_FOLDER "index"
#define ARRAYS_FOLDER "arrays"

#define LOCK_RETRY_US 10000

/* Machines that share a home folder have sockets of the same name. */
static char *default_path(const char *socket_path)
{
	AUTO_FREE char *base = xdg_folder("XDG_STATE_HOME", ".local/state");
	if (!base)
		return NULL;
	sd_id128_t machine = {0};
	sd_id128_get_machine(&machine);
	uint64_t hash = checksum_add(CHECKSUM_START, (char *)machine.bytes, sizeof machine.bytes);
	hash = checksum_add(hash, socket_path, strlen(socket_path));
	return must_format("%s/%s-%016" PRIx64, base, basename(socket_path), hash);
}

static void path_choose(struct state_folder *folder, const char *given, const char *socket_path)
{
	/* systemd joins several with colons. */
	const char *listed = getenv("STATE_DIRECTORY");
	folder->is_default = !given && !(listed && *listed);
	if (folder->is_default)
		folder->path = default_path(socket_path);
	else
		folder->path =
			must_have(given ? strdup(given) : strndup(listed, strcspn(listed, ":")));
}

static int is_not_dots(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* Returns -1 and sets errno if the folder cannot be listed. */
static int files_count(const char *path)
{
	struct dirent **entries;
	int count = scandir(path, &entries, is_not_dots, NULL);
	for (int i = 0; i < count; i++)
		free(entries[i]);
	if (count >= 0)
		free(entries);
	return count;
}

/* A folder with other things in it is not ours to close, and our own are private anyway. */
static void close_to_others_if_empty(const char *path)
{
	struct stat st;
	if (files_count(path) == 0 && stat(path, &st) == 0 && !(st.st_mode & S_ISVTX))
		chmod(path, 0700);
}

/* Tells a folder that is out of reach from one that was never made, by the last part of its path
 * that can be seen. A default folder in another user's home, as under sudo, was never made. */
static bool way_is_barred(const struct state_folder *folder, int errnum)
{
	AUTO_FREE char *path = must_have(strdup(folder->path));
	struct stat st = {0};
	while (lstat(path, &st) < 0 && strrchr(path, '/'))
		*strrchr(path, '/') = '\0';
	if (errnum == ENOENT)
		return S_ISLNK(st.st_mode) && access(path, F_OK) < 0;
	if (errnum == EACCES && folder->is_default)
		return stat(path, &st) < 0 || st.st_uid == geteuid();
	return errnum != ENOTDIR;
}

static bool may_hold_arrays(const struct state_folder *folder)
{
	if (!folder->path)
		return false;
	if (access(folder->path, F_OK) < 0)
		return way_is_barred(folder, errno);
	AUTO_FREE char *path = must_format("%s/" ARRAYS_FOLDER, folder->path);
	int count = files_count(path);
	return count < 0 ? errno != ENOENT && errno != ENOTDIR : count > 0;
}

static bool is_at(int fd, const char *path)
{
	struct stat ours, found;
	return fd >= 0 && fstat(fd, &ours) == 0 && lstat(path, &found) == 0 &&
	       ours.st_dev == found.st_dev && ours.st_ino == found.st_ino;
}

static bool lock_open(struct state_folder *folder)
{
	if (folder->saves && !folder_make(folder->path))
		return false;
	close_to_others_if_empty(folder->path);
	AUTO_FREE char *path = must_format("%s/" LOCK_FILE, folder->path);
	if (is_at(folder->lock_fd, path))
		return true;
	fd_close(&folder->lock_fd);
	folder->lock_fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_CREAT, 0600);
	return folder->lock_fd >= 0;
}

static bool is_deleted(int fd)
{
	struct stat st;
	return fstat(fd, &st) == 0 && st.st_nlink == 0;
}

static bool lock_take(const struct state_folder *folder)
{
	/* The daemon before us removes the file together with an empty folder. */
	if (flock(folder->lock_fd, LOCK_EX | LOCK_NB) < 0)
		return false;
	errno = EWOULDBLOCK;
	return !is_deleted(folder->lock_fd);
}

/* The lock file names its holder's socket, unless the disk was full. */
static int holder_check(const struct state_folder *folder, const char *socket_path,
			struct error *err)
{
	char holder[PATH_MAX] = "";
	if (pread(folder->lock_fd, holder, sizeof holder - 1, 0) <= 0 ||
	    strcmp(holder, socket_path) == 0)
		return 0;
	return error_set(err, ERROR_SYSTEM,
			 "the daemon on %s keeps its arrays in %s; give each its own --state-dir",
			 holder, folder->path);
}

static void holder_note(const struct state_folder *folder, const char *socket_path)
{
	/* The folder may be taken again through the same descriptor, whose offset has moved. */
	if (ftruncate(folder->lock_fd, 0) == 0 && lseek(folder->lock_fd, 0, SEEK_SET) == 0)
		dprintf(folder->lock_fd, "%s", socket_path);
}

static int subfolder_open(const struct state_folder *folder, const char *name)
{
	AUTO_FREE char *path = must_format("%s/%s", folder->path, name);
	if (!folder_make(path))
		return -1;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat st;
	if (fd < 0 || fstat(fd, &st) < 0)
		return -1;
	if (st.st_uid != geteuid()) {
		errno = EPERM;
		return -1;
	}
	return fchmod(fd, 0700) < 0 ? -1 : fd_release(&fd);
}

static int trouble_note(struct state_folder *folder)
{
	if (folder->path)
		error_set_errno(&folder->trouble, ERROR_CANNOT_SAVE, "cannot use %s", folder->path);
	else
		error_set(&folder->trouble, ERROR_CANNOT_SAVE,
			  "there is no --state-dir, and neither XDG_STATE_HOME nor HOME is set");
	if (folder->saves)
		log_line(LOG_WARNING, "named arrays cannot be saved: %s", folder->trouble.message);
	return 0;
}

static int folder_take(struct state_folder *folder, bool (*gives_up)(void), struct error *err)
{
	const char *socket_path = folder->socket_path;
	for (unsigned tries = 0;; tries++) {
		if (!folder->path || !lock_open(folder))
			return trouble_note(folder);
		if (lock_take(folder))
			break;
		if (errno != EWOULDBLOCK)
			return trouble_note(folder);
		int status = holder_check(folder, socket_path, err);
		if (status < 0)
			return status;
		if (gives_up())
			return trouble_note(folder);
		if (tries == 0)
			log_line(LOG_INFO, "waiting for the last daemon to save its arrays in %s",
				 folder->path);
		usleep(LOCK_RETRY_US);
	}
	holder_note(folder, socket_path);
	folder->index_fd = subfolder_open(folder, INDEX_FOLDER);
	if (folder->index_fd >= 0)
		folder->arrays_fd = subfolder_open(folder, ARRAYS_FOLDER);
	return state_folder_is_open(folder) ? 0 : trouble_note(folder);
}

int state_folder_open(struct state_folder *folder, const struct config *config,
		      const char *socket_path, bool (*gives_up)(void), struct error *err)
{
	folder->socket_path = realpath(socket_path, NULL) ?: must_have(strdup(socket_path));
	path_choose(folder, config->state_dir, folder->socket_path);
	folder->saves = config->save_names;
	witness_init(&folder->witness, folder->socket_path,
		     folder->is_default ? NULL : folder->path);
	int status = folder_take(folder, gives_up, err);
	folder->hides_arrays = !state_folder_is_open(folder) && may_hold_arrays(folder);
	return status;
}

int state_folder_check_listed(const struct state_folder *folder, struct error *err)
{
	if (!folder->hides_arrays)
		return 0;
	return error_set(err, ERROR_CANNOT_SAVE,
			 "named arrays are out of reach until the daemon restarts with a state "
			 "folder that it can use: %s",
			 folder->trouble.message);
}

int state_folder_check_writable(const struct state_folder *folder, struct error *err)
{
	if (faccessat(folder->arrays_fd, ".", W_OK, 0) == 0 || errno == ENOENT)
		return 0;
	return error_set_errno(
		err, ERROR_CANNOT_SAVE,
		"a saved array cannot be changed, since its copy in %s cannot be deleted",
		folder->path);
}

static bool at_once(void)
{
	return true;
}

static void descriptors_close(struct state_folder *folder)
{
	fd_close(&folder->index_fd);
	fd_close(&folder->arrays_fd);
	fd_close(&folder->lock_fd);
}

void state_folder_reopen(struct state_folder *folder)
{
	struct state_folder next = *folder;
	next.index_fd = next.arrays_fd = -1;
	/* The copy shares our lock, so a daemon that waits for it cannot slip in. */
	next.lock_fd = fcntl(folder->lock_fd, F_DUPFD_CLOEXEC, 0);
	folder_take(&next, at_once, &next.trouble);
	if (state_folder_is_open(folder) && !state_folder_is_open(&next)) {
		descriptors_close(&next);
		return;
	}
	descriptors_close(folder);
	*folder = next;
}

void state_folder_close(struct state_folder *folder)
{
	if (folder->is_default && state_folder_is_open(folder)) {
		AUTO_CLOSE int fd = open(folder->path, O_PATH | O_CLOEXEC);
		if (fd >= 0 && unlinkat(fd, INDEX_FOLDER, AT_REMOVEDIR) == 0 &&
		    unlinkat(fd, ARRAYS_FOLDER, AT_REMOVEDIR) == 0 &&
		    unlinkat(fd, LOCK_FILE, 0) == 0)
			rmdir(folder->path);
	}
	descriptors_close(folder);
	witness_done(&folder->witness);
	free(folder->path);
	free(folder->socket_path);
}
