/* libsndfile goes back to complete the header, so it writes a scratch file that is then copied. */
#include "audio_output.h"

#include <inttypes.h>

#include "libsndfile.h"
#include "number_format.h"
#include "number_kind.h"
#include "source.h"
#include "util/display.h"
#include "util/report.h"

#define BLOCK_SAMPLES 8192
#define FLOAT_HEADER_BYTES 56 /* up to the body of the chunk that follows "fact" */
#define MAX_WAV_CHANNELS 1024
#define MAX_FLAC_CHANNELS 8

/* A WAV counts its bytes in 32 bits, and lengths near 2 GiB pass for made up. RF64 has no limit. */
#define MAX_RIFF_BYTES 0x7f000000

/* An item is stored as (item - zero) / step, which must be a whole number from -limit to just below
 * limit. Floats have no limit. */
struct encoding {
	int format;
	size_t bytes;
	double zero, step, limit;
	const char *capacity; /* for a message */
};

struct audio_output {
	const char *name;
	uint32_t dtype;
	struct encoding encoding;
	int fd;
	SNDFILE *file;
	uint64_t written_count;
	size_t held_count, block_count; /* libsndfile takes only whole frames */
	double block[BLOCK_SAMPLES];
};

/* Each is one that reads back as `dtype`, where there is such a one. */
static struct encoding encoding_of(uint32_t dtype, bool is_flac)
{
	dtype = dtype_is_half(dtype) ? GRIDDLE_FLOAT32 : dtype;
	if (dtype == GRIDDLE_FLOAT32 || dtype == GRIDDLE_FLOAT64)
		return (struct encoding){dtype == GRIDDLE_FLOAT32 ? SF_FORMAT_FLOAT
								  : SF_FORMAT_DOUBLE,
					 griddle_dtype_bytes(dtype),
					 0,
					 1,
					 0,
					 ""};
	if (dtype == GRIDDLE_UINT8)
		return (struct encoding){
			is_flac ? SF_FORMAT_PCM_S8 : SF_FORMAT_PCM_U8, 1, 0x80, 1, 0x1p7, ""};
	if (is_flac && dtype == GRIDDLE_INT32)
		return (struct encoding){
			SF_FORMAT_PCM_24,
			3,
			0,
			0x100,
			0x1p23,
			"FLAC keeps only the top 24 bits of an int32; .wav keeps all"};
	if (is_flac || dtype == GRIDDLE_INT16 || griddle_dtype_bytes(dtype) == 1)
		return (struct encoding){
			SF_FORMAT_PCM_16,
			2,
			0,
			1,
			0x1p15,
			"FLAC keeps 16 bits of this type; .wav keeps 32, and .npy all"};
	return (struct encoding){SF_FORMAT_PCM_32,
				 4,
				 0,
				 1,
				 0x1p31,
				 "WAV keeps 32 bits of an integer; .npy keeps all"};
}

static int check_result(const char *name, bool is_flac, const struct griddle_layout *layout,
			const struct griddle_signal *signal, uint64_t *ret_channel_count)
{
	const char *format = is_flac ? "FLAC" : "WAV";
	enum dtype_kind kind = dtype_kind_of(layout->dtype);
	if (kind == KIND_COMPLEX || (is_flac && kind == KIND_FLOAT))
		return FAIL("%s: %s cannot hold %s; %s can", name, format,
			    griddle_dtype_name(layout->dtype),
			    kind == KIND_FLOAT ? ".wav" : ".npy");

	bool is_iq = signal->flags & GRIDDLE_SIGNAL_IQ;
	uint64_t most_channels = is_flac ? MAX_FLAC_CHANNELS : MAX_WAV_CHANNELS;
	*ret_channel_count = layout->ndim == 2 ? layout->shape[1] : 1U + is_iq;
	if (layout->ndim > (is_iq ? 1 : 2) || signal->time_axis || *ret_channel_count < 1 ||
	    *ret_channel_count > most_channels)
		return FAIL("%s: %s holds frames by 1 to %" PRIu64
			    " channels, with time on the first "
			    "axis, and the result has shape %s",
			    name, format, most_channels, shape_text_of(layout).text);
	if (!signal->rate)
		return FAIL("%s: %s needs a sample rate, and the result has none; give --rate",
			    name, format);
	if (signal->rate > INT32_MAX || signal->rate != (int32_t)signal->rate)
		return FAIL("%s: %s needs a whole number of samples a second below 2^31, not "
			    "%.17g; give --rate",
			    name, format, signal->rate);
	return 0;
}

int audio_output_new(const char *name, bool is_flac, const struct griddle_layout *layout,
		     const struct griddle_signal *signal, struct audio_output **ret_audio)
{
	uint64_t channel_count = 1;
	int status = check_result(name, is_flac, layout, signal, &channel_count);
	if (!status)
		status = libsndfile_load(name);
	if (status)
		return status;
	struct audio_output *audio = *ret_audio = calloc(1, sizeof *audio);
	if (!audio)
		return FAIL("out of memory");
	audio->name = name;
	audio->dtype = layout->dtype;
	audio->encoding = encoding_of(layout->dtype, is_flac);
	audio->block_count = BLOCK_SAMPLES - BLOCK_SAMPLES % channel_count;
	status = scratch_file_open(name, layout->bytes, &audio->fd);
	if (status)
		return status;

	int container = layout->count > MAX_RIFF_BYTES / audio->encoding.bytes ? SF_FORMAT_RF64
									       : SF_FORMAT_WAV;
	SF_INFO info = {.samplerate = (int)signal->rate,
			.channels = (int)channel_count,
			.format = (is_flac ? SF_FORMAT_FLAC : container) | audio->encoding.format};
	audio->file = libsndfile.sf_open_fd(dup(audio->fd), SFM_WRITE, &info, SF_TRUE);
	if (audio->file) {
		libsndfile.sf_command(audio->file, SFC_SET_NORM_DOUBLE, NULL, SF_FALSE);
		/* That chunk has the time in it, so no two runs would give the same file. */
		libsndfile.sf_command(audio->file, SFC_SET_ADD_PEAK_CHUNK, NULL, SF_FALSE);
		/* FLAC begins its stream only now, and checks the rate. */
		libsndfile.sf_command(audio->file, SFC_UPDATE_HEADER_NOW, NULL, 0);
	}
	return audio->file && !libsndfile.sf_error(audio->file)
		       ? 0
		       : FAIL("cannot write %s: %s", name, libsndfile.sf_strerror(audio->file));
}

static int flush(struct audio_output *audio)
{
	sf_count_t count = (sf_count_t)audio->held_count;
	audio->written_count += audio->held_count;
	audio->held_count = 0;
	return libsndfile.sf_write_double(audio->file, audio->block, count) == count
		       ? 0
		       : FAIL("cannot write %s, by way of a copy in $TMPDIR: %s", audio->name,
			      libsndfile.sf_strerror(audio->file));
}

static int refuse_item(const struct audio_output *audio, const char *item)
{
	char text[NUMBER_TEXT_BYTES];
	*number_format(text, audio->dtype, item) = '\0';
	return FAIL("%s: item %" PRIu64 " of the result is %s, which does not fit: %s", audio->name,
		    audio->written_count + audio->held_count, text, audio->encoding.capacity);
}

int audio_output_write(struct audio_output *audio, const void *items, size_t bytes)
{
	const struct encoding *encoding = &audio->encoding;
	size_t item_bytes = griddle_dtype_bytes(audio->dtype);
	int status = 0;
	for (const char *item = items; !status && item < (const char *)items + bytes;
	     item += item_bytes) {
		double sample =
			(number_value_of(item, audio->dtype) - encoding->zero) / encoding->step;
		if (encoding->limit && (sample < -encoding->limit || sample >= encoding->limit ||
					sample != (int32_t)sample))
			return refuse_item(audio, item);
		audio->block[audio->held_count++] = sample;
		status = audio->held_count == audio->block_count ? flush(audio) : 0;
	}
	return status;
}

/* libsndfile leaves a chunk "PAD " in a WAV of floats, of which SciPy warns. "JUNK" is the usual
 * name for it. */
static void rename_padding(char *header)
{
	char *name = memmem(header, FLOAT_HEADER_BYTES, "PAD ", 4);
	if (name)
		memcpy(name, (const char[]){'J', 'U', 'N', 'K'}, 4);
}

int audio_output_finish(struct audio_output *audio, struct sink *sink)
{
	int status = flush(audio);
	if (libsndfile.sf_close(audio->file) && !status)
		status = FAIL("cannot complete %s, by way of a copy in $TMPDIR", audio->name);
	audio->file = NULL;
	ssize_t bytes = 1;
	for (off_t offset = 0; !status && bytes; offset += bytes) {
		bytes = pread(audio->fd, audio->block, sizeof audio->block, offset);
		if (!offset && bytes >= FLOAT_HEADER_BYTES && !audio->encoding.limit)
			rename_padding((char *)audio->block);
		status = bytes < 0 ? FAIL_ERRNO("cannot read the copy of %s", audio->name)
				   : sink_write(sink, audio->block, (size_t)bytes);
	}
	return status;
}

void audio_output_free(struct audio_output *audio)
{
	if (!audio)
		return;
	if (audio->file)
		libsndfile.sf_close(audio->file);
	fd_close(&audio->fd);
	free(audio);
}
