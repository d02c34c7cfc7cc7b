/* Lists and extracts the members of an archive, through libarchive. */
#include "members.h"

#include <locale.h>
#include <stdio.h>

#include "decoder.h"
#include "libarchive.h"

#define READ_BYTES (64 * KIB)
#define MAX_NAMES_BYTES (16 * MIB)
#define MOST_NAMES_SHOWN 20

static int refuse(const struct source *source, struct archive *archive)
{
	return FAIL("%s: the archive is damaged, truncated or of a kind that is not supported: %s",
		    source->name, libarchive_cause(archive));
}

static int open_archive(struct source *source, struct archive **ret_archive)
{
	struct archive *archive = *ret_archive = libarchive.archive_read_new();
	int status = archive ? source_seek(source, 0) : refuse(source, NULL);
	if (status)
		return status;
	libarchive.archive_read_support_format_zip_seekable(archive);
	libarchive.archive_read_support_format_tar(archive);
	if (libarchive.archive_read_open_fd(archive, source->fd, READ_BYTES) != ARCHIVE_OK)
		return FAIL("%s: the archive is damaged or truncated: its list of files is missing",
			    source->name);
	return 0;
}

static const char *name_if_member(struct archive_entry *entry)
{
	const char *name = libarchive.archive_entry_pathname(entry);
	if (libarchive.archive_entry_filetype(entry) != AE_IFREG)
		return NULL;
	if (!name)
		return "?";
	const char *slash = strrchr(name, '/'), *base = slash ? slash + 1 : name;
	return strncmp(base, "._", 2) == 0 || strcmp(base, ".DS_Store") == 0 ? NULL : name;
}

/* Gives NULL after the last. libarchive converts names to the locale's encoding, and in the C
 * locale would lose those that are not ASCII. */
static int next_member(const struct source *source, struct archive *archive, const char **ret_name)
{
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(utf8);
	struct archive_entry *entry;
	int result = ARCHIVE_OK;
	for (*ret_name = NULL; !*ret_name && (result == ARCHIVE_OK || result == ARCHIVE_WARN);) {
		result = libarchive.archive_read_next_header(archive, &entry);
		if (result == ARCHIVE_OK || result == ARCHIVE_WARN)
			*ret_name = name_if_member(entry);
	}
	uselocale(before);
	if (utf8)
		freelocale(utf8);
	return *ret_name || result == ARCHIVE_EOF ? 0 : refuse(source, archive);
}

int members_list(struct source *source, struct members *ret_members)
{
	*ret_members = (struct members){0};
	int status = libarchive_load(source->name);
	/* A zip archive's list of files is at its end, and counts its offsets from 0. */
	if (!status && (!source->seekable || source_offset(source)))
		status = source_spill(source, UINT64_MAX);
	AUTO_ARCHIVE struct archive *archive = NULL;
	if (!status)
		status = open_archive(source, &archive);
	for (const char *name; !status && !(status = next_member(source, archive, &name)) && name;
	     ret_members->count++)
		status = ret_members->names.used > MAX_NAMES_BYTES
				 ? FAIL("%s: the names of its files take over 16 MiB", source->name)
				 : spool_append(&ret_members->names, name, strlen(name) + 1,
						source->name);
	return status;
}

#define FOR_EACH_NAME(name, members)                                                               \
	for (const char *(name) = (members)->names.data;                                           \
	     (name) && (name) < (members)->names.data + (members)->names.used;                     \
	     (name) += strlen(name) + 1)

static bool ends_with(const char *name, const char *ending)
{
	return strlen(name) >= strlen(ending) &&
	       strcmp(name + strlen(name) - strlen(ending), ending) == 0;
}

size_t members_ending(const struct members *members, const char *ending, const char **ret_name)
{
	size_t count = 0;
	FOR_EACH_NAME(name, members)
	{
		if (ends_with(name, ending)) {
			*ret_name = name;
			count++;
		}
	}
	return count;
}

/* NumPy adds ".npy" to the name of each array. */
static size_t array_name_bytes(const char *name)
{
	return strlen(name) - (ends_with(name, ".npy") ? strlen(".npy") : 0);
}

static int refuse_with_names(const struct members *members, const char *archive_name,
			     const char *wanted)
{
	char list[2 * KIB] = "";
	size_t used = 0, shown = 0;
	FOR_EACH_NAME(name, members)
	{
		size_t bytes = array_name_bytes(name);
		if (shown == MOST_NAMES_SHOWN || used + bytes + sizeof ", " > sizeof list)
			break;
		used += (size_t)snprintf(list + used, sizeof list - used, "%s%.*s",
					 shown++ ? ", " : "", (int)bytes, name);
	}
	const char *more = shown < members->count ? ", ..." : "";
	if (wanted)
		return FAIL("%s: the archive has no '%s'; it holds %s%s", archive_name, wanted,
			    list, more);
	return FAIL("%s: holds %zu arrays or files (%s%s); choose one as %s:NAME", archive_name,
		    members->count, list, more,
		    strcmp(archive_name, "standard input") == 0 ? "/dev/stdin" : archive_name);
}

int members_choose(const struct members *members, const char *archive_name, const char *wanted,
		   const char **ret_name)
{
	if (!members->count)
		return FAIL("%s: the archive is empty", archive_name);
	*ret_name = !wanted && members->count == 1 ? members->names.data : NULL;
	FOR_EACH_NAME(name, members)
	{
		if (wanted && (strcmp(name, wanted) == 0 ||
			       (!*ret_name && array_name_bytes(name) == strlen(wanted) &&
				strncmp(name, wanted, strlen(wanted)) == 0)))
			*ret_name = name;
	}
	if (!*ret_name)
		return refuse_with_names(members, archive_name, wanted);
	size_t count = 0;
	FOR_EACH_NAME(name, members)
	count += strcmp(name, *ret_name) == 0;
	return count == 1 ? 0
			  : FAIL("%s: holds %zu files named %s; unpack the one you want",
				 archive_name, count, *ret_name);
}

static int extract(struct decoder *decoder)
{
	struct source *input = &decoder->input;
	AUTO_ARCHIVE struct archive *archive = NULL;
	int status = open_archive(input, &archive);
	const char *name = NULL;
	while (!status && !(status = next_member(input, archive, &name)) && name &&
	       strcmp(name, decoder->context) != 0)
		continue;
	if (status || !name)
		return status ? status : FAIL("%s: changed while it was read", input->name);

	char block[DECODER_BLOCK_BYTES];
	for (la_ssize_t bytes;
	     !status && (bytes = libarchive.archive_read_data(archive, block, sizeof block));) {
		input->fetched = (uint64_t)lseek(input->fd, 0, SEEK_CUR);
		status = bytes < 0 ? refuse(input, archive)
				   : decoder_give(decoder, block, (size_t)bytes);
	}
	return status;
}

int members_enter(struct source *source, const char *name)
{
	return decoder_run(source, extract, name);
}
