/* libsndfile reads the format and expands the samples, from memory that we hand it. We find the
 * data chunk ourselves, because it passes over a truncated file in silence, waits for a full buffer
 * on a pipe, and stops an endless stream at the length that its header made up. */
#include "wav.h"

#include <inttypes.h>
#include <stdio.h>

#include "libsndfile.h"
#include "util/report.h"

#define WAV_MAGIC_BYTES 12
#define MAX_HEADER_BYTES (64 * MIB)
#define CHUNK_HEADER_BYTES 8

/* Some programs add a short tag to a file, or fill its last block. */
#define SPARE_BYTES (4 * KIB)

/* Within a format chunk, and within the chunk that has RF64's lengths. */
#define FRAME_BYTES_OFFSET 12
#define LONG_LENGTH_OFFSET 8
#define FIELDS_BYTES 16

struct wav_decoder {
	const char *name;
	SNDFILE *file;
	struct sound_view view;
	size_t stored_bytes;
};

struct chunks {
	size_t data_offset;
	uint64_t format_tag, frame_bytes;
};

static int open_view(struct sound_view *view, SF_INFO *info, const char *name, SNDFILE **ret_file)
{
	*ret_file = libsndfile_open(view, info);
	return *ret_file
		       ? 0
		       : FAIL("%s: cannot be read as WAV: %s", name, libsndfile.sf_strerror(NULL));
}

static uint64_t field_at(const struct source *source, size_t offset, size_t bytes)
{
	bool big_endian = source_starts_with(source, "RIFX", 4);
	uint64_t value = 0;
	for (size_t i = 0; i < bytes; i++)
		value = value << 8 |
			(unsigned char)source->next[offset + (big_endian ? i : bytes - 1 - i)];
	return value;
}

static int peek_header(struct source *source, size_t bytes)
{
	if (bytes > MAX_HEADER_BYTES)
		return FAIL("%s: malformed WAV header: it has no samples in its first 64 MiB",
			    source->name);
	int status = source_peek(source, bytes);
	if (!status && source_buffered(source) < bytes)
		return FAIL("%s: truncated inside its WAV header", source->name);
	return status;
}

/* Programs that write to a pipe put 0 or nearly 2 or 4 GiB for the length. */
static bool is_made_up(uint64_t length)
{
	return (length >= 0x7fff0000 && length <= 0x80000000) || length >= 0xffff0000;
}

/* As when files were joined, or a recorder died before it had corrected its header. */
static void report_if_it_goes_on(const struct source *source, uint64_t stated_bytes)
{
	uint64_t end = source_offset(source) + stated_bytes;
	if (source->seekable && source->file_bytes > end + SPARE_BYTES)
		report("%s: goes on after the end that its header states; leaving out the last "
		       "%" PRIu64 " bytes",
		       source->name, source->file_bytes - end);
}

static void take_length(const struct source *source, uint64_t length, size_t data_offset,
			struct wav_header *header)
{
	if (source_starts_with(source, "RF64", 4)) {
		header->open_ended = header->data_bytes == 0 || header->data_bytes > INT64_MAX / 2;
		return;
	}
	uint64_t file_length = field_at(source, 4, 4);
	bool present =
		source->seekable && length < file_length &&
		source_offset(source) + file_length + CHUNK_HEADER_BYTES == source->file_bytes;
	header->data_bytes = length;
	header->open_ended = length ? is_made_up(length) && !present
				    : file_length < data_offset || is_made_up(file_length);
	if (!header->open_ended)
		report_if_it_goes_on(
			source, max_u64(file_length + CHUNK_HEADER_BYTES, data_offset + length));
}

static int walk_chunks(struct source *source, struct wav_header *header, struct chunks *ret_chunks)
{
	for (size_t offset = WAV_MAGIC_BYTES;;) {
		size_t body = offset + CHUNK_HEADER_BYTES;
		int status = peek_header(source, body);
		if (status)
			return status;
		uint64_t length = field_at(source, offset + 4, 4);
		if (memcmp(source->next + offset, "data", 4) == 0) {
			ret_chunks->data_offset = body;
			take_length(source, length, body, header);
			return 0;
		}

		status = peek_header(source, body + length);
		if (status)
			return status;
		if (length >= FIELDS_BYTES && memcmp(source->next + offset, "fmt ", 4) == 0) {
			ret_chunks->format_tag = field_at(source, body, 2);
			ret_chunks->frame_bytes = field_at(source, body + FRAME_BYTES_OFFSET, 2);
		}
		if (length >= FIELDS_BYTES && memcmp(source->next + offset, "ds64", 4) == 0)
			header->data_bytes = field_at(source, body + LONG_LENGTH_OFFSET, 8);
		offset = body + round_up(length, 2);
	}
}

/* These are PCM, floats, A-law, mu-law, and the header that names one of them further on. */
static bool has_samples_of_one_size(uint64_t format_tag)
{
	return format_tag <= 1 || format_tag == 3 || format_tag == 6 || format_tag == 7 ||
	       format_tag == 0xfffe;
}

static bool take_encoding(int encoding, struct wav_header *header)
{
	static const struct {
		int encoding;
		uint32_t dtype;
		size_t stored_bytes;
	} known[] = {
		{SF_FORMAT_PCM_U8, GRIDDLE_UINT8, 1},  {SF_FORMAT_PCM_16, GRIDDLE_INT16, 2},
		{SF_FORMAT_PCM_24, GRIDDLE_INT32, 3},  {SF_FORMAT_PCM_32, GRIDDLE_INT32, 4},
		{SF_FORMAT_FLOAT, GRIDDLE_FLOAT32, 4}, {SF_FORMAT_DOUBLE, GRIDDLE_FLOAT64, 8},
		{SF_FORMAT_ULAW, GRIDDLE_INT16, 1},    {SF_FORMAT_ALAW, GRIDDLE_INT16, 1},
	};
	for (size_t i = 0; i < COUNT_OF(known); i++) {
		if (known[i].encoding == encoding) {
			header->dtype = known[i].dtype;
			header->stored_bytes = known[i].stored_bytes;
			return true;
		}
	}
	return false;
}

static int open_decoder(int encoding, const char *name, struct wav_header *header)
{
	struct wav_decoder *decoder = header->decoder = malloc(sizeof *decoder);
	if (!decoder)
		return FAIL("out of memory");
	*decoder = (struct wav_decoder){.name = name,
					.view = {.data = "", .length = INT64_MAX / 2},
					.stored_bytes = header->stored_bytes};
	SF_INFO info = {
		.samplerate = 1,
		.channels = 1,
		.format = SF_FORMAT_RAW | encoding |
			  (header->big_endian ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE),
	};
	return open_view(&decoder->view, &info, name, &decoder->file);
}

static int read_format(const struct source *source, const struct chunks *chunks,
		       struct wav_header *header)
{
	struct sound_view view = {.data = source->next, .bytes = (sf_count_t)chunks->data_offset};
	view.length = view.bytes + (header->open_ended ? 0 : (sf_count_t)header->data_bytes);
	SF_INFO info = {0};
	SNDFILE *file;
	int status = open_view(&view, &info, source->name, &file);
	if (status)
		return status;
	libsndfile.sf_close(file);

	int encoding = info.format & SF_FORMAT_SUBMASK;
	header->channel_count = (uint32_t)info.channels;
	header->sample_rate = (uint32_t)info.samplerate;
	/* SciPy too takes 24 bits in 4 bytes for the int32 that holds them. */
	if (encoding == SF_FORMAT_PCM_24 &&
	    chunks->frame_bytes == header->channel_count * sizeof(int32_t))
		encoding = SF_FORMAT_PCM_32;
	header->is_compressed = !take_encoding(encoding, header);
	if (header->is_compressed)
		return 0;
	if (chunks->frame_bytes != header->channel_count * header->stored_bytes)
		return FAIL("%s: malformed WAV header: the size of a frame does not match its "
			    "channels and bits",
			    source->name);
	return header->stored_bytes == griddle_dtype_bytes(header->dtype)
		       ? 0
		       : open_decoder(encoding, source->name, header);
}

int wav_read_header(struct source *source, struct wav_header *ret_header)
{
	*ret_header = (struct wav_header){.big_endian = source_starts_with(source, "RIFX", 4)};
	struct chunks chunks = {0};
	int status = walk_chunks(source, ret_header, &chunks);
	ret_header->is_compressed = !has_samples_of_one_size(chunks.format_tag);
	if (!status)
		status = libsndfile_load(source->name);
	if (!status && !ret_header->is_compressed)
		status = read_format(source, &chunks, ret_header);
	if (!ret_header->is_compressed)
		source->next += chunks.data_offset;
	return status;
}

/* Whether the bytes are whole chunks of tags or, if more may come, the start of some. */
static bool are_closing_chunks(const char *next, const char *end, bool ended)
{
	static const char *const names[] = {"LIST", "id3 ", "ID3 ", "cue "};
	if (next == end)
		return !ended;
	while (next < end) {
		size_t left = (size_t)(end - next);
		bool is_named = false;
		for (size_t i = 0; i < COUNT_OF(names); i++)
			is_named |=
				*next == *names[i] && memcmp(next, names[i], min_u64(left, 4)) == 0;
		uint32_t length = 0;
		if (left >= CHUNK_HEADER_BYTES)
			memcpy(&length, next + 4, sizeof length);
		if (!is_named || length > WAV_MAX_CLOSING_BYTES)
			return false;
		if (left < CHUNK_HEADER_BYTES + length)
			return !ended;
		next += CHUNK_HEADER_BYTES + length;
		next += length % 2 && next < end && !*next;
	}
	return true;
}

size_t wav_closing_bytes(struct span tail, uint64_t offset, size_t frame_bytes, bool ended)
{
	size_t bytes = span_bytes(tail);
	uint64_t first = offset + bytes - min_u64(bytes, WAV_MAX_CLOSING_BYTES);
	first += (frame_bytes - first % frame_bytes) % frame_bytes;
	for (size_t i = first - offset; i < bytes; i += frame_bytes) {
		/* A zero pads an odd length. */
		bool is_padding = (offset + i) % 2 && !tail.start[i];
		if (are_closing_chunks(tail.start + i + is_padding, tail.end, ended))
			return bytes - i;
	}
	return 0;
}

int wav_decode(struct wav_decoder *decoder, const void *stored, size_t count, void *ret_items)
{
	struct sound_view *view = &decoder->view;
	view->data = stored;
	view->offset = view->position;
	view->bytes = (sf_count_t)(count * decoder->stored_bytes);
	sf_count_t got =
		decoder->stored_bytes == 1
			? libsndfile.sf_read_short(decoder->file, ret_items, (sf_count_t)count)
			: libsndfile.sf_read_int(decoder->file, ret_items, (sf_count_t)count);
	return got == (sf_count_t)count ? 0
					: FAIL("%s: cannot decode its samples: %s", decoder->name,
					       libsndfile.sf_strerror(decoder->file));
}

void wav_decoder_free(struct wav_decoder *decoder)
{
	if (decoder && decoder->file)
		libsndfile.sf_close(decoder->file);
	free(decoder);
}
