/* The witness's file is a hash table of pages. A page keeps its newest note first, and forgets its
 * oldest when it is full, so the file never has more than 1 MiB. */
#include "daemon/store/witness.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "daemon/log.h"
#include "daemon/store/checksum.h"

#define PAGE_COUNT 256
#define NOTES_PER_PAGE 170

struct note {
	uint64_t key, fingerprint, noted_ns;
};

struct page {
	off_t offset;
	struct note notes[NOTES_PER_PAGE];
};

void witness_init(struct witness *witness, const char *socket_path, const char *chosen_folder)
{
	const char *scope = chosen_folder ?: "";
	witness->path = socket_path[0] == '/' ? must_format("%s.names", socket_path) : NULL;
	witness->scope = checksum_add(CHECKSUM_START, scope, strlen(scope));
}

void witness_done(struct witness *witness)
{
	free(witness->path);
}

/* Returns the file, locked against other threads and daemons, or -1. The socket may be in a folder
 * that all can write, so a file of another user's is ignored. */
static int witness_open(const struct witness *witness, int flags)
{
	if (!witness->path)
		return -1;
	AUTO_CLOSE int fd =
		open(witness->path, flags | O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
	struct stat st;
	if (fd < 0 || fstat(fd, &st) < 0 || st.st_uid != geteuid() || flock(fd, LOCK_EX) < 0)
		return -1;
	return fd_release(&fd);
}

static uint64_t ns_of(struct timespec time)
{
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static uint64_t key_of(const struct witness *witness, const struct name *name)
{
	return checksum_add(checksum_add_word(witness->scope, name->user), name->text,
			    strlen(name->text));
}

/* Reads the key's page. Returns the position of its note, or else of the last one. */
static size_t page_read(int fd, uint64_t key, struct page *ret_page)
{
	*ret_page = (struct page){.offset = (off_t)(key % PAGE_COUNT * sizeof ret_page->notes)};
	size_t position = 0;
	if (pread(fd, ret_page->notes, sizeof ret_page->notes, ret_page->offset) > 0)
		while (position < NOTES_PER_PAGE - 1 && ret_page->notes[position].key != key)
			position++;
	return position;
}

void witness_note(const struct witness *witness, const struct name *name, uint64_t fingerprint)
{
	AUTO_CLOSE int fd = witness_open(witness, O_CREAT);
	if (fd < 0)
		return;
	uint64_t key = key_of(witness, name);
	struct page page;
	size_t position = page_read(fd, key, &page);
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	memmove(page.notes + 1, page.notes, position * sizeof *page.notes);
	page.notes[0] = (struct note){key, fingerprint, ns_of(now)};
	if (pwrite(fd, page.notes, sizeof page.notes, page.offset) < 0)
		log_line(LOG_WARNING, "cannot write to %s: %s", witness->path, strerror(errno));
}

bool witness_contradicts(const struct witness *witness, const struct name *name,
			 uint64_t fingerprint, struct timespec written)
{
	AUTO_CLOSE int fd = witness_open(witness, 0);
	if (fd < 0)
		return false;
	uint64_t key = key_of(witness, name);
	struct page page;
	const struct note *note = &page.notes[page_read(fd, key, &page)];
	return note->key == key && note->fingerprint != fingerprint &&
	       note->noted_ns >= ns_of(written);
}
