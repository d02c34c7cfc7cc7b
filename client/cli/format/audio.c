/* Decodes all of a recording before its job begins, because only that gives its length for sure. */
#include "audio.h"

#include <endian.h>
#include <inttypes.h>

#include "decoder.h"
#include "griddle.h"
#include "libsndfile.h"
#include "util/report.h"

/* libsndfile allows 1024 channels, so a block holds at least one frame. */
#define BLOCK_SAMPLES 8192

/* Programs that write to a pipe put at least this much for the length. */
#define LEAST_MADE_UP_LENGTH 0x7f000000

#define OGG_MAGIC "OggS"
#define OGG_HEADER_BYTES 27
#define OGG_MOST_PAGE_BYTES (OGG_HEADER_BYTES + 255 + 255 * 255)
#define OGG_FLAGS_OFFSET 5
#define OGG_LAST_PAGE 4

#define SPHERE_HEADER_BYTES 1024
#define SPHERE_COUNT "\nsample_count -i "

/* An MP3 may end in a frame of padding and a short tag, which the decoder does not read. */
#define MP3_SPARE_BYTES 2048
#define ID3V1_BYTES 128

#define CONVERSION "ffmpeg -i FILE converted.wav"

struct sound {
	SNDFILE *file;
	SF_INFO info;
	uint32_t dtype;
	struct sound_view view;
};

static int container_of(const struct sound *sound)
{
	return sound->info.format & SF_FORMAT_TYPEMASK;
}

/* Lossy formats have no depth of their own. Programs that turn them into WAV write 16 bits. */
static uint32_t dtype_of(int format)
{
	switch (format & SF_FORMAT_SUBMASK) {
	case SF_FORMAT_PCM_S8:
	case SF_FORMAT_PCM_U8:
		return GRIDDLE_UINT8;
	case SF_FORMAT_PCM_24:
	case SF_FORMAT_PCM_32:
	case SF_FORMAT_DWVW_24:
	case SF_FORMAT_ALAC_20:
	case SF_FORMAT_ALAC_24:
	case SF_FORMAT_ALAC_32:
		return GRIDDLE_INT32;
	case SF_FORMAT_FLOAT:
		return GRIDDLE_FLOAT32;
	case SF_FORMAT_DOUBLE:
		return GRIDDLE_FLOAT64;
	default:
		return GRIDDLE_INT16;
	}
}

/* A lossy decoder may overshoot, and libsndfile's own integers would then wrap around. */
static int32_t scale(double sample, double full_scale)
{
	double value = sample * full_scale;
	if (!(value > -full_scale))
		return (int32_t)-full_scale;
	return (int32_t)(value >= full_scale - 1 ? full_scale - 1
						 : value + (value < 0 ? -0.5 : 0.5));
}

static int give_block(struct decoder *decoder, const double *samples, size_t count, uint32_t dtype)
{
	union {
		uint8_t uint8[BLOCK_SAMPLES];
		int16_t int16[BLOCK_SAMPLES];
		int32_t int32[BLOCK_SAMPLES];
		float float32[BLOCK_SAMPLES];
	} items;
	if (dtype == GRIDDLE_FLOAT64)
		return decoder_give(decoder, samples, count * sizeof *samples);
	for (size_t i = 0; i < count; i++) {
		if (dtype == GRIDDLE_UINT8)
			items.uint8[i] = (uint8_t)(scale(samples[i], 0x1p7) + 0x80);
		else if (dtype == GRIDDLE_INT16)
			items.int16[i] = (int16_t)scale(samples[i], 0x1p15);
		else if (dtype == GRIDDLE_INT32)
			items.int32[i] = scale(samples[i], 0x1p31);
		else
			items.float32[i] = (float)samples[i];
	}
	return decoder_give(decoder, &items, count * griddle_dtype_bytes(dtype));
}

static void report_cut_short(const char *name)
{
	report("%s: is cut short; reading the frames that are there", name);
}

/* For a text of up to four bytes. */
static bool has_at(const struct sound *sound, sf_count_t offset, const char *text)
{
	char found[sizeof(uint32_t)];
	return pread(sound->view.fd, found, sizeof found, offset) >= (ssize_t)strlen(text) &&
	       memcmp(found, text, strlen(text)) == 0;
}

/* Longer tags may follow an MP3 too, and a picture among them. */
static bool has_second_recording(const struct sound *sound)
{
	sf_count_t end = sound->view.position, left = sound->view.length - end;
	if (container_of(sound) != SF_FORMAT_MPEG)
		return container_of(sound) == SF_FORMAT_OGG && left > 0;
	end += has_at(sound, end, "TAG") ? ID3V1_BYTES : 0;
	return left > MP3_SPARE_BYTES && (left > sound->view.length / 5 ||
					  has_at(sound, end, "ID3") || has_at(sound, end, "\xff"));
}

/* Other formats take their length from the size of the file. */
static int check_end(const struct sound *sound, const char *name, int64_t frame_count)
{
	int container = container_of(sound);
	if (container != SF_FORMAT_FLAC && container != SF_FORMAT_OGG &&
	    container != SF_FORMAT_MPEG)
		return 0;
	if (has_second_recording(sound))
		return FAIL("%s: goes on after the end of its first recording, as files do that "
			    "were joined; convert it with: " CONVERSION,
			    name);
	if (sound->info.frames == SF_COUNT_MAX || frame_count >= sound->info.frames)
		return 0;
	return FAIL("%s: its audio is damaged or truncated: it promises %" PRId64
		    " frames, but has %" PRId64 "; save what is left with: " CONVERSION,
		    name, (int64_t)sound->info.frames, frame_count);
}

static int decode(struct decoder *decoder)
{
	const struct sound *sound = decoder->context;
	struct source *input = &decoder->input;
	int channels = sound->info.channels, status = 0;
	double samples[BLOCK_SAMPLES];
	sf_count_t frames = 0, count;
	do {
		count = libsndfile.sf_read_double(sound->file, samples,
						  BLOCK_SAMPLES - BLOCK_SAMPLES % channels);
		int error = libsndfile.sf_error(sound->file);
		/* An MP3 that was saved from a broadcast ends inside a frame. */
		if (error && container_of(sound) == SF_FORMAT_MPEG &&
		    sound->view.position == sound->view.length) {
			report_cut_short(input->name);
			return give_block(decoder, samples, (size_t)count, sound->dtype);
		}
		if (error)
			return FAIL("%s: its audio is damaged or truncated: %s", input->name,
				    libsndfile.sf_strerror(sound->file));
		frames += count / channels;
		input->fetched = (uint64_t)sound->view.position;
		status = give_block(decoder, samples, (size_t)count, sound->dtype);
	} while (!status && count > 0);
	return status ? status : check_end(sound, input->name, frames);
}

/* A page's header ends with a count of segments, and is followed by a byte for the size of each. */
static bool ends_with_last_ogg_page(const struct sound *sound)
{
	unsigned char tail[OGG_MOST_PAGE_BYTES];
	sf_count_t bytes = (sf_count_t)min_u64(sizeof tail, (uint64_t)sound->view.length);
	if (pread(sound->view.fd, tail, (size_t)bytes, sound->view.length - bytes) != bytes)
		return false;
	for (sf_count_t start = bytes - OGG_HEADER_BYTES; start >= 0; start--) {
		if (memcmp(tail + start, OGG_MAGIC, strlen(OGG_MAGIC)) != 0)
			continue;
		sf_count_t sizes = start + OGG_HEADER_BYTES, end = sizes + tail[sizes - 1];
		for (int i = 0; i < tail[sizes - 1] && end <= bytes; i++)
			end += tail[sizes + i];
		return end <= bytes && tail[start + OGG_FLAGS_OFFSET] & OGG_LAST_PAGE;
	}
	return false;
}

static int64_t stated_sphere_frames(const struct sound *sound)
{
	char header[SPHERE_HEADER_BYTES + 1] = "";
	const char *field = pread(sound->view.fd, header, SPHERE_HEADER_BYTES, 0) > 0
				    ? strstr(header, SPHERE_COUNT)
				    : NULL;
	return field ? strtoll(field + strlen(SPHERE_COUNT), NULL, 10) : 0;
}

/* libsndfile reads what is there of such a file in silence. */
static bool is_cut_short(const struct sound *sound)
{
	if (container_of(sound) == SF_FORMAT_OGG)
		return !ends_with_last_ogg_page(sound);
	if (container_of(sound) == SF_FORMAT_NIST)
		return stated_sphere_frames(sound) > sound->info.frames;
	uint32_t fields[5] = {0};
	if (pread(sound->view.fd, fields, sizeof fields, 0) < 0)
		return false;
	uint64_t length = 0;
	if (memcmp(fields, "FORM", 4) == 0 || memcmp(fields, "RIFF", 4) == 0)
		length = UINT64_C(8) +
			 (container_of(sound) == SF_FORMAT_AIFF ? be32toh(fields[1]) : fields[1]);
	else if (memcmp(fields, ".snd", 4) == 0)
		length = (uint64_t)be32toh(fields[1]) + be32toh(fields[2]);
	else if (container_of(sound) == SF_FORMAT_W64)
		length = fields[4];
	return length > (uint64_t)sound->view.length + 1 && length < LEAST_MADE_UP_LENGTH;
}

/* sox means to go back and correct the header of these two. In a pipe it writes it again instead,
 * right where the samples should begin. */
static int check_start(const struct sound *sound, const char *name)
{
	int container = container_of(sound);
	if ((container == SF_FORMAT_CAF || container == SF_FORMAT_W64) &&
	    has_at(sound, sound->view.position, container == SF_FORMAT_CAF ? "caff" : "riff"))
		return FAIL("%s: has copies of its header among its samples, as when sox writes "
			    "CAF or Wave64 to a pipe; have it write WAV",
			    name);
	return 0;
}

int audio_decode(struct source *source, struct samples *ret_samples)
{
	int status = libsndfile_load(source->name);
	if (!status && (!source->seekable || source_offset(source)))
		status = source_spill(source, UINT64_MAX);
	if (status)
		return status;
	/* An MP3 need not state its length. If it can see the end of the file, libsndfile guesses
	 * one from the first frame, and stops there. */
	struct sound sound = {.view = {.fd = source->fd,
				       .length = (sf_count_t)source->file_bytes,
				       .hides_its_end = true}};
	sound.file = libsndfile_open(&sound.view, &sound.info);
	if (!sound.file)
		return FAIL("%s: begins as audio does, but cannot be read (%s); if it plays, "
			    "convert it with: " CONVERSION,
			    source->name, libsndfile.sf_strerror(NULL));

	if (is_cut_short(&sound))
		report_cut_short(source->name);
	sound.dtype = dtype_of(sound.info.format);
	*ret_samples = (struct samples){.dtype = sound.dtype,
					.channel_count = (uint32_t)sound.info.channels,
					.rate = sound.info.samplerate};
	status = check_start(&sound, source->name);
	if (!status)
		status = decoder_run(source, decode, &sound);
	libsndfile.sf_close(sound.file);
	return status;
}
