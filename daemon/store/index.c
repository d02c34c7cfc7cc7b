/* Reading and changing the index. */
#include "daemon/store/index.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "daemon/log.h"
#include "daemon/store/checksum.h"
#include "proto/wire/job.h"

#define FORMAT_VERSION 1

#define MAX_ENTRY_BYTES 4096
#define TRAILER_BYTES MAX_NUMBER_BYTES

/* A stem is the user, this much of the name, and a key of 16 digits, with hyphens between. */
#define STEM_NAME_BYTES 200
#define STEM_KEY_BYTES 17

#define DRAFT_SUFFIX ".draft"
#define OUTDATED_SUFFIX ".outdated.npy"
#define ARRAY_DRAFT "array" DRAFT_SUFFIX

/* How long a name that a crash lost is still reported so. */
#define LOSS_KEPT_SECONDS (30 * 24 * 3600)

struct file_name {
	char text[NAME_MAX + sizeof OUTDATED_SUFFIX];
};

static struct file_name file_name(const char *stem, const char *suffix)
{
	struct file_name name;
	snprintf(name.text, sizeof name.text, "%s%s", stem, suffix);
	return name;
}

void entry_init(struct entry *entry, const struct name *name, uint64_t key)
{
	*entry = (struct entry){.name = *name};
	snprintf(entry->stem, sizeof entry->stem, "%u-%.*s-%016" PRIx64, name->user,
		 STEM_NAME_BYTES, name->text, key);
}

uint64_t entry_fingerprint(const struct entry *entry)
{
	return entry->state == ENTRY_SAVED ? checksum_add_word(entry->checksum, entry->version) : 0;
}

/* For an entry that cannot be read. Fails if the stem holds only the beginning of the name. */
static bool name_from_stem(const char *stem, struct name *ret_name)
{
	struct file_name text = file_name(stem, "");
	char *hyphen = strchr(text.text, '-');
	if (!hyphen || strlen(hyphen) <= STEM_KEY_BYTES)
		return false;
	*hyphen = '/';
	struct error ignored;
	return name_parse(text.text, strlen(stem) - STEM_KEY_BYTES, 0, ret_name, &ignored) == 0 &&
	       strlen(ret_name->text) < STEM_NAME_BYTES;
}

static void entry_encode(const struct entry *entry, struct bytes *out)
{
	struct wire_map map = wire_map_begin(out);
	wire_put_u64(&map, "format", FORMAT_VERSION);
	wire_put_u64(&map, "user", entry->name.user);
	wire_put_text(&map, "name", entry->name.text);
	wire_put_bool(&map, "saved", entry->state == ENTRY_SAVED);
	if (entry->state == ENTRY_SAVED) {
		wire_put_u64(&map, "version", entry->version);
		wire_put_bool(&map, "public", entry->is_public);
		layout_put(&map, &entry->layout);
		signal_put(&map, &entry->signal);
		wire_put_u64(&map, "file_bytes", entry->file_bytes);
		wire_put_u64(&map, "checksum", entry->checksum);
	} else if (entry->lost_at) {
		wire_put_u64(&map, "lost_at", entry->lost_at);
	}
	uint64_t sum = checksum_add(CHECKSUM_START, bytes_data(out), bytes_size(out));
	char *trailer = must_have(out->failed ? NULL : bytes_reserve(out, TRAILER_BYTES));
	bytes_commit(out, store_format(trailer, FORMAT_UINT64, sum, sizeof sum));
}

static bool trailer_matches(const char *data, size_t size)
{
	char expected[TRAILER_BYTES];
	store_format(expected, FORMAT_UINT64, checksum_add(CHECKSUM_START, data, size),
		     sizeof(uint64_t));
	return memcmp(data + size, expected, TRAILER_BYTES) == 0;
}

/* Returns why the name is lost, or NULL. */
static const char *entry_decode(const msgpack_object *map, struct entry *entry)
{
	const msgpack_object *name = wire_find(map, "name");
	struct error ignored;
	if (!name || name->type != MSGPACK_OBJECT_STR ||
	    name_parse(name->via.str.ptr, name->via.str.size, wire_find_u64(map, "user"),
		       &entry->name, &ignored) < 0)
		return "its entry in the index is damaged";
	if (wire_find_u64(map, "format") != FORMAT_VERSION)
		return "a later release saved it, and only that can read it";
	if (!wire_find_bool(map, "saved")) {
		entry->state = ENTRY_UNSAVED;
		entry->lost_at = wire_find_u64(map, "lost_at");
		return "the last daemon ended without saving it";
	}
	entry->state = ENTRY_SAVED;
	entry->version = wire_find_u64(map, "version");
	entry->is_public = wire_find_bool(map, "public");
	entry->file_bytes = wire_find_u64(map, "file_bytes");
	entry->checksum = wire_find_u64(map, "checksum");
	if (layout_find(map, &entry->layout, &ignored) < 0 ||
	    signal_find(map, &entry->signal, &ignored) < 0 ||
	    entry->file_bytes < entry->layout.bytes)
		return "its entry in the index is damaged";
	return NULL;
}

static const char *entry_read(const struct state_folder *folder, struct entry *entry)
{
	char data[MAX_ENTRY_BYTES];
	AUTO_CLOSE int fd =
		openat(folder->index_fd, entry->stem, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t size = fd < 0 ? -1 : read(fd, data, sizeof data);
	if (size < 0)
		return "its entry in the index cannot be read";

	msgpack_unpacked map;
	msgpack_unpacked_init(&map);
	bool is_whole = size > TRAILER_BYTES && trailer_matches(data, size - TRAILER_BYTES) &&
			msgpack_unpack_next(&map, data, size, NULL) == MSGPACK_UNPACK_SUCCESS;
	const char *loss = entry_decode(is_whole ? &map.data : NULL, entry);
	msgpack_unpacked_destroy(&map);
	return loss;
}

/* Sets the entry's stamp and time. Returns why the array is lost, or NULL. */
static const char *array_file_check(const struct state_folder *folder, struct entry *entry)
{
	struct stat st;
	if (fstatat(folder->arrays_fd, file_name(entry->stem, ".npy").text, &st, 0) < 0)
		return "its file is missing";
	uint64_t facts[] = {st.st_ino, st.st_mtim.tv_sec, st.st_mtim.tv_nsec, st.st_mode,
			    st.st_uid};
	entry->file_written = st.st_mtim;
	entry->file_stamp = checksum_add(CHECKSUM_START, (const char *)facts, sizeof facts);
	return (uint64_t)st.st_size == entry->file_bytes ? NULL : "its file is damaged";
}

const char *array_file_recover(const struct state_folder *folder, int old_arrays_fd,
			       struct entry *entry)
{
	struct file_name array = file_name(entry->stem, ".npy");
	bool is_linked = linkat(old_arrays_fd, array.text, folder->arrays_fd, array.text, 0) == 0;
	if (!is_linked && faccessat(folder->arrays_fd, array.text, F_OK, 0) < 0 &&
	    faccessat(old_arrays_fd, array.text, F_OK, 0) == 0)
		return "its file is in the folder that this one has replaced";
	return array_file_check(folder, entry);
}

/* The new name keeps the array from being served even once the witness is gone. */
static void array_file_outdate(const struct state_folder *folder, const struct entry *entry)
{
	struct file_name outdated = file_name(entry->stem, OUTDATED_SUFFIX);
	if (renameat(folder->arrays_fd, file_name(entry->stem, ".npy").text, folder->arrays_fd,
		     outdated.text) < 0)
		return;
	fsync(folder->arrays_fd);
	log_line(LOG_WARNING, "an older copy of the array %s of user %u is kept as %s/arrays/%s",
		 entry->name.text, entry->name.user, folder->path, outdated.text);
}

void index_set_aside(const struct state_folder *folder, const struct entry *entry)
{
	array_file_outdate(folder, entry);
	unlinkat(folder->index_fd, entry->stem, 0);
}

/* Returns why the array of a saved entry cannot be served, or NULL. */
static const char *saved_array_check(const struct state_folder *folder, struct entry *entry)
{
	const char *outdated = "its saved copy is outdated, since the name was changed while the "
			       "state folder was out of sight";
	const char *loss = array_file_check(folder, entry);
	if (loss) {
		struct file_name kept = file_name(entry->stem, OUTDATED_SUFFIX);
		return faccessat(folder->arrays_fd, kept.text, F_OK, 0) == 0 ? outdated : loss;
	}
	if (!witness_contradicts(&folder->witness, &entry->name, entry_fingerprint(entry),
				 entry->file_written))
		return NULL;
	array_file_outdate(folder, entry);
	return outdated;
}

static int file_create(int folder_fd, const char *name)
{
	return openat(folder_fd, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
}

/* An entry that says "unsaved" need not last: without it the array's file is missing. */
static bool entry_write(const struct state_folder *folder, const struct entry *entry)
{
	struct file_name draft = file_name(entry->stem, DRAFT_SUFFIX);
	struct bytes encoded = {0};
	entry_encode(entry, &encoded);
	AUTO_CLOSE int fd = file_create(folder->index_fd, draft.text);
	bool is_written =
		fd >= 0 && file_write(fd, bytes_data(&encoded), bytes_size(&encoded)) &&
		(entry->state != ENTRY_SAVED || fdatasync(fd) == 0) &&
		renameat(folder->index_fd, draft.text, folder->index_fd, entry->stem) == 0;
	int errnum = errno;
	bytes_done(&encoded);
	if (!is_written)
		unlinkat(folder->index_fd, draft.text, 0);
	errno = errnum;
	return is_written;
}

/* Notes when a loss was found, and returns whether it is time to forget it. */
static bool loss_is_old(const struct state_folder *folder, struct entry *entry)
{
	uint64_t now = time(NULL);
	if (!entry->lost_at) {
		entry->lost_at = now;
		unlinkat(folder->arrays_fd, file_name(entry->stem, ".npy").text, 0);
		entry_write(folder, entry);
	}
	return now > entry->lost_at + LOSS_KEPT_SECONDS;
}

void index_read(struct state_folder *folder, bool is_start,
		void (*visit)(const struct entry *entry, const char *loss, void *context),
		void *context)
{
	array_draft_discard(folder);
	struct dirent **files = NULL;
	int count = scandirat(folder->index_fd, ".", &files, NULL, alphasort);
	if (count < 0) {
		error_set_errno(&folder->trouble, ERROR_CANNOT_SAVE, "cannot list the index in %s",
				folder->path);
		log_line(LOG_ERR, "%s", folder->trouble.message);
	}
	folder->hides_arrays = count < 0 && (is_start || folder->hides_arrays);
	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *file = files[i];
		const char *stem = file->d_name, *suffix = strrchr(stem, '.');
		if (stem[0] == '.')
			continue;
		if (suffix && strcmp(suffix, DRAFT_SUFFIX) == 0) {
			unlinkat(folder->index_fd, stem, 0);
			continue;
		}
		struct entry entry = {0};
		snprintf(entry.stem, sizeof entry.stem, "%s", stem);
		const char *loss = entry_read(folder, &entry) ?: saved_array_check(folder, &entry);
		if (is_start && entry.state == ENTRY_UNSAVED && loss_is_old(folder, &entry)) {
			unlinkat(folder->index_fd, stem, 0);
		} else if (entry.name.text[0] || name_from_stem(stem, &entry.name)) {
			entry.state = loss ? ENTRY_LOST : ENTRY_SAVED;
			visit(&entry, loss, context);
		} else {
			log_line(LOG_ERR, "skipping %s/index/%s: %s", folder->path, stem, loss);
		}
	}
	free(files);
}

static int saved_entry_write(const struct state_folder *folder, struct entry *entry,
			     struct error *err)
{
	struct file_name array = file_name(entry->stem, ".npy");
	bool is_draft = !entry->file_stamp;
	witness_note(&folder->witness, &entry->name, entry_fingerprint(entry));
	if ((!is_draft ||
	     renameat(folder->arrays_fd, ARRAY_DRAFT, folder->arrays_fd, array.text) == 0) &&
	    entry_write(folder, entry)) {
		array_file_check(folder, entry);
		return 0;
	}
	int status = error_set_errno(err, ERROR_CANNOT_SAVE, "cannot write to %s", folder->path);
	if (is_draft)
		unlinkat(folder->arrays_fd, array.text, 0);
	return status;
}

int index_update(const struct state_folder *folder, struct entry *entry, enum entry_state before,
		 struct error *err)
{
	if (entry->state == ENTRY_SAVED)
		return saved_entry_write(folder, entry, err);

	/* Deleting needs no room, so even on a full disk old contents cannot come back. */
	if (before == ENTRY_SAVED || before == ENTRY_LOST) {
		if (unlinkat(folder->arrays_fd, file_name(entry->stem, ".npy").text, 0) < 0 &&
		    errno != ENOENT)
			return error_set_errno(err, ERROR_CANNOT_SAVE,
					       "cannot delete the saved copy of %s in %s",
					       entry->name.text, folder->path);
		unlinkat(folder->arrays_fd, file_name(entry->stem, OUTDATED_SUFFIX).text, 0);
		fsync(folder->arrays_fd);
	}
	if (before != ENTRY_UNSAVED)
		witness_note(&folder->witness, &entry->name, 0);
	if (!state_folder_is_open(folder))
		return 0;
	if (entry->state == ENTRY_UNSAVED && folder->saves)
		entry_write(folder, entry);
	else
		unlinkat(folder->index_fd, entry->stem, 0);
	return 0;
}

void index_flush(const struct state_folder *folder)
{
	fsync(folder->arrays_fd);
	fsync(folder->index_fd);
}

int array_file_open(const struct state_folder *folder, const char *stem)
{
	return openat(folder->arrays_fd, file_name(stem, ".npy").text,
		      O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int array_draft_open(const struct state_folder *folder)
{
	return file_create(folder->arrays_fd, ARRAY_DRAFT);
}

void array_draft_discard(const struct state_folder *folder)
{
	unlinkat(folder->arrays_fd, ARRAY_DRAFT, 0);
}

bool file_write(int fd, const char *data, size_t bytes)
{
	for (ssize_t written; bytes; data += written, bytes -= written) {
		written = TEMP_FAILURE_RETRY(write(fd, data, bytes));
		if (written < 0)
			return false;
	}
	return true;
}
