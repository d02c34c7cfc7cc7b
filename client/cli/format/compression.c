/* Decompresses a source. libarchive does it, except for gzip: there it checks neither the checksum
 * nor the length, and so would pass damaged data as good. */
#include "compression.h"

#include <strings.h>
#include <zlib.h>

#include "decoder.h"
#include "util/report.h"

#define ZLIB_FUNCTIONS(X) X(inflate) X(inflateEnd) X(inflateInit2_) X(inflateReset)

/* Added to the size of the window, this has zlib read gzip's header and trailer. */
#define GZIP_WRAPPER 16

static struct {
	ZLIB_FUNCTIONS(LIBRARY_POINTER)
} zlib;

#define FILTER(name)                                                                               \
	&libarchive.archive_read_support_filter_##name, &libarchive.archive_write_add_filter_##name

static const struct compression compressions[] = {
	{"gzip", ".gz", NULL, &libarchive.archive_write_add_filter_gzip},
	{"zstd", ".zst", FILTER(zstd)},
	{"xz", ".xz", FILTER(xz)},
	{"bzip2", ".bz2", FILTER(bzip2)},
	{"LZ4", ".lz4", &libarchive.archive_read_support_filter_lz4, NULL},
};

const struct compression *compression_of_extension(const char *extension)
{
	for (size_t i = 0; i < COUNT_OF(compressions); i++)
		if (strcasecmp(extension, compressions[i].extension) == 0)
			return &compressions[i];
	return NULL;
}

static int refuse(const struct decoder *decoder, const char *cause)
{
	const struct compression *compression = decoder->context;
	return FAIL("%s: its %s data is damaged, truncated or of a kind that is not supported: %s",
		    decoder->input.name, compression->name, cause);
}

static int inflate_member(struct decoder *decoder, z_stream *stream)
{
	struct source *input = &decoder->input;
	unsigned char block[DECODER_BLOCK_BYTES];
	int status = 0;
	for (int result = zlib.inflateReset(stream); !status && result != Z_STREAM_END;) {
		status = decoder_fill(decoder);
		if (status)
			return status;
		stream->next_in = (unsigned char *)input->next;
		stream->avail_in = (unsigned)source_buffered(input);
		stream->next_out = block;
		stream->avail_out = sizeof block;
		result = zlib.inflate(stream, Z_NO_FLUSH);
		input->next = (char *)stream->next_in;
		if (result != Z_OK && result != Z_STREAM_END)
			return refuse(decoder, stream->msg ? stream->msg : "it ends too early");
		status = decoder_give(decoder, block, sizeof block - stream->avail_out);
	}
	return status;
}

/* Tapes and block devices pad a file with zeros, which gzip passes over too. */
static int skip_padding(struct decoder *decoder)
{
	struct source *input = &decoder->input;
	int status;
	while (!(status = decoder_fill(decoder)) && source_buffered(input) && !*input->next)
		input->next++;
	return status;
}

static int run_zlib(struct decoder *decoder)
{
	z_stream stream = {0};
	if (zlib.inflateInit2_(&stream, MAX_WBITS + GZIP_WRAPPER, ZLIB_VERSION, sizeof stream))
		return FAIL("out of memory");
	int status = decoder_fill(decoder);
	while (!status && source_buffered(&decoder->input)) {
		status = inflate_member(decoder, &stream);
		if (!status)
			status = skip_padding(decoder);
	}
	zlib.inflateEnd(&stream);
	return status;
}

struct supply {
	struct decoder *decoder;
	int64_t bytes;
	int status;
};

static la_ssize_t supply_block(struct archive *archive, void *context, const void **ret_block)
{
	(void)archive;
	struct supply *supply = context;
	struct source *input = &supply->decoder->input;
	if (!supply->status)
		supply->status = decoder_fill(supply->decoder);
	la_ssize_t bytes = (la_ssize_t)source_buffered(input);
	*ret_block = input->next;
	input->next = input->end;
	supply->bytes += bytes;
	return supply->status ? ARCHIVE_FATAL : bytes;
}

static int run_libarchive(struct decoder *decoder)
{
	const struct compression *compression = decoder->context;
	struct supply supply = {.decoder = decoder};
	AUTO_ARCHIVE struct archive *archive = libarchive.archive_read_new();
	/* A libarchive that was built without a compression warns here that it would run a program.
	 */
	if (!archive || (*compression->add_reader)(archive) != ARCHIVE_OK)
		return FAIL("%s: this libarchive cannot read %s by itself; decompress it first",
			    decoder->input.name, compression->name);
	libarchive.archive_read_support_format_raw(archive);
	libarchive.archive_read_support_format_empty(archive);

	struct archive_entry *entry;
	la_ssize_t bytes = libarchive.archive_read_open(archive, &supply, NULL, supply_block, NULL);
	if (bytes == ARCHIVE_OK && libarchive.archive_filter_count(archive) < 2)
		return refuse(decoder, "its header is not valid");
	if (bytes == ARCHIVE_OK)
		bytes = libarchive.archive_read_next_header(archive, &entry);
	char block[DECODER_BLOCK_BYTES];
	if (bytes == ARCHIVE_OK)
		while (!supply.status &&
		       (bytes = libarchive.archive_read_data(archive, block, sizeof block)) > 0)
			supply.status = decoder_give(decoder, block, (size_t)bytes);
	if (supply.status || bytes < 0)
		return supply.status ? supply.status : refuse(decoder, libarchive_cause(archive));
	/* It takes a later member whose header is damaged for the end. */
	return libarchive.archive_filter_bytes(archive, -1) < supply.bytes
		       ? refuse(decoder, "other bytes follow its end")
		       : 0;
}

int compression_undo(const struct compression *compression, struct source *source)
{
	int status = 0;
	if (compression->add_reader)
		status = libarchive_load(source->name);
	else if (!zlib.inflate)
		status = LIBRARY_LOAD("libz.so.1", "zlib1g", source->name, ZLIB_FUNCTIONS, &zlib);
	return status ? status
		      : decoder_start(source, compression->add_reader ? run_libarchive : run_zlib,
				      compression);
}
