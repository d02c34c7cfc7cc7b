/* Passes a sink's bytes through libarchive. */
#include "packer.h"

#include <sys/stat.h>

#include "util/report.h"

/* As numpy.savez names an array that it is given without a keyword. */
#define MEMBER_NAME "arr_0.npy"

struct packer {
	struct sink *sink;
	struct archive *archive;
	bool begun;
	int status; /* once this is set, nothing reaches the sink */
};

static la_ssize_t pass_on(struct archive *archive, void *context, const void *data, size_t bytes)
{
	(void)archive;
	struct packer *packer = context;
	if (!packer->status)
		packer->status = sink_write_unpacked(packer->sink, data, bytes);
	/* After a failed write libarchive would not free its filters. */
	return (la_ssize_t)bytes;
}

static int check(struct packer *packer, la_ssize_t result)
{
	if (!packer->status && result < 0)
		packer->status = FAIL("cannot write to %s: %s", packer->sink->name,
				      libarchive_cause(packer->archive));
	return packer->status;
}

int packer_open(struct sink *sink, const struct compression *compression, bool is_npz)
{
	if (compression && !compression->add_writer)
		return FAIL_USAGE(
			"%s: griddle does not write %s; end the name in .zst, .gz, .xz or .bz2",
			sink->name, compression->name);
	int status = libarchive_load(sink->name);
	if (status)
		return status;
	struct packer *packer = sink->packer = calloc(1, sizeof *packer);
	if (!packer)
		return FAIL("out of memory");
	*packer = (struct packer){.sink = sink, .archive = libarchive.archive_write_new()};
	struct archive *archive = packer->archive;
	if (!archive)
		return FAIL("out of memory");

	/* A libarchive that was built without a compression warns here that it would run a program.
	 */
	if (compression && (*compression->add_writer)(archive) != ARCHIVE_OK)
		return FAIL("%s: this libarchive cannot write %s by itself", sink->name,
			    compression->name);
	libarchive.archive_write_set_bytes_in_last_block(archive, 1);
	if (!is_npz)
		return check(packer, libarchive.archive_write_set_format_raw(archive));
	status = check(packer, libarchive.archive_write_set_format_zip(archive));
	return status ? status
		      : check(packer, libarchive.archive_write_zip_set_compression_store(archive));
}

static int begin(struct packer *packer)
{
	if (packer->begun)
		return packer->status;
	packer->begun = true;
	struct archive_entry *entry = libarchive.archive_entry_new();
	if (!entry)
		return FAIL("out of memory");
	libarchive.archive_entry_set_pathname(entry, MEMBER_NAME);
	libarchive.archive_entry_set_mode(entry, S_IFREG | S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
	int status = check(packer, libarchive.archive_write_open(packer->archive, packer, NULL,
								 pass_on, NULL));
	if (!status)
		status = check(packer, libarchive.archive_write_header(packer->archive, entry));
	libarchive.archive_entry_free(entry);
	return status;
}

int packer_write(struct packer *packer, const void *data, size_t bytes)
{
	int status = begin(packer);
	/* libarchive takes less than it is given when that is gigabytes. */
	for (size_t done = 0; !status && done < bytes; done += MIB)
		status = check(packer, libarchive.archive_write_data(packer->archive,
								     (const char *)data + done,
								     min_u64(bytes - done, MIB)));
	return status;
}

int packer_finish(struct packer *packer)
{
	int status = begin(packer);
	return status ? status : check(packer, libarchive.archive_write_close(packer->archive));
}

void packer_free(struct packer *packer)
{
	if (!packer)
		return;
	packer->status = EXIT_FAILED;
	libarchive_free(&packer->archive);
	free(packer);
}
