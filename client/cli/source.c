/* Reads an input file or pipe as blocks of bytes or as lines. */
#include "source.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>

#include "report.h"

/* Also the longest line. */
#define BUFFER_BYTES (256 * KIB)

/* A peek fetches little, because binary data should go straight to where it is needed. */
#define PEEK_BYTES (4 * KIB)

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

int source_open(struct source *source, const char *path)
{
	bool standard = strcmp(path, "-") == 0;
	*source = (struct source){.name = standard ? "standard input" : path, .fd = -1};

	source->buffer = malloc(BUFFER_BYTES + 1);
	if (!source->buffer)
		return FAIL("out of memory");
	drop_buffered(source);

	source->fd = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (source->fd < 0)
		return FAIL_ERRNO("cannot open %s", path);
	if (standard && isatty(source->fd))
		report("reading numbers from the terminal, one a line; Ctrl-D ends them");
	return find_size(source);
}

void source_done(struct source *source)
{
	if (source->fd > STDIN_FILENO)
		fd_close(&source->fd);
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
	return 0;
}

static size_t buffered_bytes(const struct source *source)
{
	return (size_t)(source->end - source->next);
}

static int refill(struct source *source, size_t most_bytes)
{
	size_t kept = buffered_bytes(source);
	memmove(source->buffer, source->next, kept);
	source->next = source->buffer;
	source->end = source->buffer + kept;

	size_t got = 0;
	int status = fetch(source, source->end, min_u64(most_bytes, BUFFER_BYTES - kept), &got);
	source->end += got;
	*source->end = '\0';
	return status;
}

int source_peek(struct source *source, size_t bytes)
{
	int status = 0;
	while (!status && buffered_bytes(source) < bytes && !source->ended)
		status = refill(source, PEEK_BYTES);
	return status;
}

bool source_starts_with(const struct source *source, const char *prefix, size_t bytes)
{
	return buffered_bytes(source) >= bytes && memcmp(source->next, prefix, bytes) == 0;
}

int source_read(struct source *source, void *data, size_t bytes, size_t *ret_bytes)
{
	size_t done = min_u64(bytes, buffered_bytes(source));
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

/* Returns false if the buffer does not hold the whole of a line. */
static bool take_line(struct source *source, struct span *ret_line)
{
	if (source->after_return && source->next < source->end) {
		source->next += *source->next == '\n';
		source->after_return = false;
	}

	char *stop = source->next;
	while (stop < source->end && *stop != '\n' && *stop != '\r')
		stop++;
	bool terminated = stop < source->end;
	if (!terminated && !(source->ended && stop > source->next))
		return false;

	*ret_line = (struct span){source->next, stop};
	source->after_return = *stop == '\r';
	source->next = stop + terminated;
	source->line_number++;
	return true;
}

int source_read_line(struct source *source, struct span *ret_line)
{
	*ret_line = (struct span){0};
	while (!take_line(source, ret_line) && !source->ended) {
		if (buffered_bytes(source) == BUFFER_BYTES)
			return FAIL("%s: line %" PRIu64 " is longer than %" PRIu64
				    " KiB; text input is one number a line",
				    source->name, source->line_number + 1, BUFFER_BYTES / KIB);
		int status = refill(source, BUFFER_BYTES);
		if (status)
			return status;
	}
	return 0;
}

uint64_t source_offset(const struct source *source)
{
	return source->fetched - buffered_bytes(source);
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
