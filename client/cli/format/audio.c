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

/* sox puts about this much for the length of an AIFF in a pipe. */
#define LEAST_MADE_UP_LENGTH 0x7f000000

struct sound {
	SNDFILE *file;
	SF_INFO info;
	uint32_t dtype;
};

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

/* Other formats only estimate their length, or take it from the size of the file. */
static bool states_its_length(const SF_INFO *info)
{
	int container = info->format & SF_FORMAT_TYPEMASK;
	return (container == SF_FORMAT_FLAC || container == SF_FORMAT_OGG) &&
	       info->frames != SF_COUNT_MAX;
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
		if (libsndfile.sf_error(sound->file))
			return FAIL("%s: its audio is damaged or truncated: %s", input->name,
				    libsndfile.sf_strerror(sound->file));
		frames += count / channels;
		input->fetched = (uint64_t)lseek(input->fd, 0, SEEK_CUR);
		status = give_block(decoder, samples, (size_t)count, sound->dtype);
	} while (!status && count > 0);
	if (!status && states_its_length(&sound->info) && frames < sound->info.frames)
		return FAIL("%s: its audio is damaged or truncated: it promises %" PRId64
			    " frames, but has %" PRId64,
			    input->name, (int64_t)sound->info.frames, (int64_t)frames);
	return status;
}

/* libsndfile reads what is there of such a file in silence. */
static void report_short_aiff(const struct source *source)
{
	uint32_t fields[2] = {0};
	size_t bytes;
	source_read_at(source, fields, sizeof fields, 0, &bytes);
	uint64_t length = be32toh(fields[1]);
	if (memcmp(fields, "FORM", 4) == 0 && length > source->file_bytes &&
	    length < LEAST_MADE_UP_LENGTH)
		report("%s: is cut short; reading the frames that are there", source->name);
}

int audio_decode(struct source *source, struct samples *ret_samples)
{
	int status = libsndfile_load(source->name);
	if (!status && (!source->seekable || source_offset(source)))
		status = source_spill(source, UINT64_MAX);
	if (!status)
		status = source_seek(source, 0);
	if (status)
		return status;

	/* libsndfile gets a descriptor of its own, which some versions close on failure whatever
	 * they are told. */
	struct sound sound = {0};
	sound.file = libsndfile.sf_open_fd(dup(source->fd), SFM_READ, &sound.info, SF_TRUE);
	if (!sound.file)
		return FAIL("%s: begins as audio does, but cannot be read: %s", source->name,
			    libsndfile.sf_strerror(NULL));
	report_short_aiff(source);
	sound.dtype = dtype_of(sound.info.format);
	*ret_samples = (struct samples){.dtype = sound.dtype,
					.channel_count = (uint32_t)sound.info.channels,
					.rate = sound.info.samplerate};
	status = decoder_run(source, decode, &sound);
	libsndfile.sf_close(sound.file);
	return status;
}
