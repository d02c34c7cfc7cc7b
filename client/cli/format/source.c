/* Reads an input file or pipe through a buffer, or straight into its reader's memory. */
#include "source.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "util/fuzzing.h"
#include "util/interrupt.h"
#include "util/report.h"

#define BUFFER_BYTES SMALL_IF_FUZZING(256 * KIB, 32)

/* A peek fetches little, because binary data should go straight to where it is needed. */
#define PEEK_BYTES (4 * KIB)

/* A pipe that is longer goes to disk, if it has to be kept. */
#define SPILL_IN_MEMORY_BYTES (32 * MIB)

/* A signal that comes just before a wait does not end it, so no wait is long. */
#define WAIT_MS 200

static void drop_buffered(struct source *source)
{
	source->next = source->end = source->buffer;
	*source->end = '\0';
}

static int find_size(struct source *source)
{
	struct stat info;
	if (fstat(source->fd, &info) < 0)
		return FAIL_ERRNO("cannot read %s", source->name);

	/* Files in /proc claim to be empty. Standard input need not stand at its start. */
	off_t offset =
		S_ISREG(info.st_mode) && info.st_size > 0 ? lseek(source->fd, 0, SEEK_CUR) : -1;
	if (offset >= 0) {
		source->seekable = true;
		source->file_bytes = (uint64_t)info.st_size;
		source->fetched = (uint64_t)offset;
	}
	return 0;
}

int source_adopt(struct source *source, const char *name, int fd)
{
	*source = (struct source){.name = name, .fd = fd};
	if (fd < 0)
		return FAIL_ERRNO("cannot open %s", name);
	source->buffer = malloc(BUFFER_BYTES + 1);
	if (!source->buffer)
		return FAIL("out of memory");
	source->capacity = BUFFER_BYTES;
	drop_buffered(source);
	return find_size(source);
}

int source_open(struct source *source, const char *path)
{
	if (strcmp(path, "-") != 0)
		return source_adopt(source, path, open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY));
	if (isatty(STDIN_FILENO))
		report("reading numbers from the terminal, one a line; Ctrl-D ends them");
	return source_adopt(source, "standard input", STDIN_FILENO);
}

/* A decoder that is still at work ends when its pipe closes. */
static void close_file(struct source *source)
{
	if (source->fd > STDIN_FILENO || source->decoder)
		fd_close(&source->fd);
	if (source->decoder)
		source->join_decoder(source);
}

void source_done(struct source *source)
{
	close_file(source);
	free(source->buffer);
	source->buffer = NULL;
}

static int fetch(struct source *source, char *data, size_t bytes, size_t *ret_bytes)
{
	ssize_t got;
	while ((got = read(source->fd, data, bytes)) < 0) {
		/* Whoever shares a pipe with us may have made it non-blocking. */
		if (errno == EAGAIN)
			poll(&(struct pollfd){.fd = source->fd, .events = POLLIN}, 1, -1);
		else if (errno != EINTR)
			return FAIL_ERRNO("cannot read %s", source->name);
	}
	source->ended = got == 0;
	source->fetched += (uint64_t)got;
	*ret_bytes = (size_t)got;
	return source->ended && source->decoder ? source->join_decoder(source) : 0;
}

static int make_room(struct source *source)
{
	size_t kept = source_buffered(source);
	if (source->next > source->buffer)
		memmove(source->buffer, source->next, kept + 1);
	char *buffer = source->buffer;
	if (kept == source->capacity) {
		buffer = realloc(source->buffer, 2 * kept + 1);
		if (!buffer)
			return FAIL("%s: out of memory after %zu bytes", source->name, kept);
		source->capacity = 2 * kept;
	}
	source->next = source->buffer = buffer;
	source->end = buffer + kept;
	return 0;
}

static int refill(struct source *source, size_t most_bytes)
{
	int status = make_room(source);
	if (status)
		return status;

	size_t got = 0;
	size_t room = source->capacity - source_buffered(source);
	status = fetch(source, source->end, min_u64(most_bytes, room), &got);
	source->end += got;
	*source->end = '\0';
	return status;
}

int source_fill(struct source *source)
{
	return refill(source, SIZE_MAX);
}

int source_peek(struct source *source, size_t bytes)
{
	int status = 0;
	while (!status && source_buffered(source) < bytes && !source->ended)
		status = refill(source, max_u64(bytes - source_buffered(source), PEEK_BYTES));
	return status;
}

bool source_ready(const struct source *source, bool patient)
{
	struct pollfd event = {.fd = source->fd, .events = POLLIN};
	return source->ended || poll(&event, 1, patient ? WAIT_MS : 0) > 0;
}

bool source_starts_with(const struct source *source, const char *prefix, size_t bytes)
{
	return source_buffered(source) >= bytes && memcmp(source->next, prefix, bytes) == 0;
}

int source_read(struct source *source, void *data, size_t bytes, size_t *ret_bytes)
{
	size_t done = min_u64(bytes, source_buffered(source));
	memcpy(data, source->next, done);
	source->next += done;

	while (done < bytes && !source->ended) {
		size_t got = 0;
		int status = fetch(source, (char *)data + done, bytes - done, &got);
		if (status)
			return status;
		done += got;
	}
	*ret_bytes = done;
	return 0;
}

int source_read_at(const struct source *source, void *data, size_t bytes, uint64_t offset,
		   size_t *ret_bytes)
{
	for (*ret_bytes = 0; *ret_bytes < bytes;) {
		ssize_t got = pread(source->fd, (char *)data + *ret_bytes, bytes - *ret_bytes,
				    (off_t)(offset + *ret_bytes));
		if (got == 0)
			break;
		if (got > 0)
			*ret_bytes += (size_t)got;
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

static const char *spill_folder(void)
{
	/* /tmp is often memory. */
	const char *folder = getenv("TMPDIR");
	return folder && *folder ? folder : "/var/tmp";
}

int scratch_file_fail(const char *name)
{
	return FAIL_ERRNO("cannot keep a copy of %s in %s (TMPDIR chooses the folder)", name,
			  spill_folder());
}

int scratch_file_open(const char *name, uint64_t bytes, int *ret_fd)
{
	if (bytes <= SPILL_IN_MEMORY_BYTES) {
		*ret_fd = memfd_create("griddle-copy", MFD_CLOEXEC);
		return *ret_fd < 0 ? FAIL_ERRNO("cannot keep a copy of %s", name) : 0;
	}
	char path[PATH_MAX];
	snprintf(path, sizeof path, "%s/griddle-XXXXXX", spill_folder());
	*ret_fd = mkostemp(path, O_CLOEXEC);
	if (*ret_fd < 0)
		return scratch_file_fail(name);
	unlink(path);
	return 0;
}

/* An interrupt that was only noted counts as the end of the input. */
static int refill_to_spill(struct source *source, size_t most_bytes)
{
	while (!interrupt_pending())
		if (source_ready(source, true))
			return refill(source, most_bytes);
	source->ended = true;
	return 0;
}

static int copy_rest(struct source *source, int fd, uint64_t most_bytes, uint64_t *ret_bytes)
{
	uint64_t done = 0;
	while (done < most_bytes) {
		int status = source_buffered(source) || source->ended
				     ? 0
				     : refill_to_spill(source, SIZE_MAX);
		if (status)
			return status;
		if (!source_buffered(source))
			break;
		size_t bytes = min_u64(source_buffered(source), most_bytes - done);
		/* A compressed file may hold gigabytes of zeros, which need no room as holes. */
		bool is_hole =
			!*source->next && memcmp(source->next, source->next + 1, bytes - 1) == 0;
		ssize_t written = is_hole ? 0 : pwrite(fd, source->next, bytes, (off_t)done);
		if (written < 0 && errno == EINTR)
			continue;
		if (written < 0)
			return scratch_file_fail(source->name);
		bytes = is_hole ? bytes : (size_t)written;
		source->next += bytes;
		done += bytes;
	}
	*ret_bytes = done;
	return ftruncate(fd, (off_t)done) < 0 ? scratch_file_fail(source->name) : 0;
}

int source_spill(struct source *source, uint64_t most_bytes)
{
	/* A decoder checks its data only at the end. */
	if (source->decoder)
		most_bytes = UINT64_MAX;
	size_t held_bytes = min_u64(most_bytes, SPILL_IN_MEMORY_BYTES);
	int status = 0;
	while (!status && source_buffered(source) < held_bytes && !source->ended)
		status = refill_to_spill(source, held_bytes - source_buffered(source));
	if (status)
		return status;
	AUTO_CLOSE int fd = -1;
	status = scratch_file_open(source->name, source->ended ? 0 : most_bytes, &fd);
	if (!status)
		status = copy_rest(source, fd, most_bytes, &source->file_bytes);
	if (status)
		return status;

	close_file(source);
	source->fd = fd_release(&fd);
	source->seekable = true;
	return source_seek(source, 0);
}

int source_finish(struct source *source)
{
	int status = 0;
	while (!status && source->decoder && !interrupt_pending()) {
		drop_buffered(source);
		status = source_ready(source, true) ? source_fill(source) : 0;
	}
	return status;
}

uint64_t source_offset(const struct source *source)
{
	return source->fetched - source_buffered(source);
}

int source_seek(struct source *source, uint64_t offset)
{
	if (lseek(source->fd, (off_t)offset, SEEK_SET) < 0)
		return FAIL_ERRNO("cannot read %s again", source->name);
	drop_buffered(source);
	source->fetched = offset;
	source->ended = false;
	return 0;
}
