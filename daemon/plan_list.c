/* Reading and writing the list of plans. Each line is one, such as "rfft single 1000 16": its kind,
 * precision, length and batch size. */
#include "daemon/plan_list.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>

#include "daemon/folders.h"
#include "daemon/log.h"
#include "daemon/lower/program.h"

#define SEPARATORS " \t\r\n"

static const char *const kinds[] = {"fft", "rfft", "irfft"};
static const char *const precisions[] = {"double", "single"};

char *plan_list_path(const struct config *config, const struct backend *backend)
{
	AUTO_FREE char *users_folder = xdg_folder("XDG_CACHE_HOME", ".cache");
	const char *folder = config->cache_dir ?: users_folder;
	if (!folder || !*folder)
		return NULL;
	return must_format("%s/plans-%s%" PRIu32, folder, backend->name, config->device);
}

/* Returns `count` for a word that is not among them. */
static size_t word_read(char **rest, const char *const *words, size_t count)
{
	const char *word = strtok_r(NULL, SEPARATORS, rest);
	size_t i = 0;
	while (i < count && (!word || strcmp(word, words[i]) != 0))
		i++;
	return i;
}

/* Returns 0 for what is not a number. */
static uint64_t number_read(char **rest)
{
	const char *word = strtok_r(NULL, SEPARATORS, rest);
	return word && !word[strspn(word, "0123456789")] ? strtoull(word, NULL, 10) : 0;
}

static bool key_parse(char *line, struct plan_key *ret_key)
{
	size_t kind = word_read(&line, kinds, COUNT_OF(kinds));
	size_t precision = word_read(&line, precisions, COUNT_OF(precisions));
	uint64_t length = number_read(&line), batch = number_read(&line);
	if (kind == COUNT_OF(kinds) || precision == COUNT_OF(precisions))
		return false;
	*ret_key = (struct plan_key){kind, precision, length, batch};
	return length >= 2 && length <= MAX_OPERAND_BYTES && batch >= 1 &&
	       batch <= fft_largest_batch_size(ret_key) && !strtok_r(NULL, SEPARATORS, &line);
}

struct plan_list plan_list_read(const char *path, size_t max_count)
{
	struct plan_list list = {0};
	FILE *file = fopen(path, "re");
	if (!file) {
		if (errno != ENOENT)
			log_line(LOG_WARNING, "cannot read %s: %s", path, strerror(errno));
		return list;
	}
	char line[128];
	size_t capacity = 0;
	for (unsigned number = 1; list.count < max_count && fgets(line, sizeof line, file);
	     number++) {
		if (line[0] && !line[strspn(line, SEPARATORS)])
			continue;
		list.keys = must_have(
			array_make_room(list.keys, list.count, &capacity, sizeof *list.keys));
		if (!key_parse(line, &list.keys[list.count])) {
			log_line(LOG_WARNING, "%s:%u does not name a plan; the rest is skipped",
				 path, number);
			break;
		}
		list.count++;
	}
	fclose(file);
	return list;
}

static bool lines_write(int fd, const struct plan_list *list)
{
	for (const struct plan_key *key = list->keys; key < list->keys + list->count; key++)
		if (dprintf(fd, "%s %s %" PRIu64 " %" PRIu64 "\n", kinds[key->kind],
			    precisions[key->single], key->length, key->batch) < 0)
			return false;
	return true;
}

void plan_list_write(const char *path, const struct plan_list *list)
{
	static bool has_warned;
	AUTO_FREE char *draft = must_format("%s.%d-%" PRIx64, path, getpid(), now_ns());
	AUTO_FREE char *folder = must_have(strdup(path));
	folder_make(dirname(folder));
	/* ThreadSanitizer sees neither mkostemp open a descriptor nor libuv close one, and would
	 * take this one for the loop's that had its number. */
	AUTO_CLOSE int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (fd >= 0 && lines_write(fd, list) && rename(draft, path) == 0)
		return;
	if (!has_warned)
		log_line(LOG_WARNING, "cannot write %s, so plans are not remembered: %s", path,
			 strerror(errno));
	has_warned = true;
	if (fd >= 0)
		unlink(draft);
}
