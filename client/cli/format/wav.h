/* WAV files whose samples can be read where they lie, or as they arrive. */
#pragma once

#include "griddle.h"
#include "source.h"

struct wav_decoder;

#define WAV_MAX_CLOSING_BYTES MIB

struct wav_header {
	bool is_compressed; /* as ADPCM is; the source is left for audio_decode, and the rest unset
			     */
	uint32_t dtype;
	uint32_t channel_count;
	uint32_t sample_rate;
	size_t stored_bytes; /* of a sample in the file */
	bool big_endian;
	bool open_ended;             /* the writer could not go back to fill in the length */
	uint64_t data_bytes;         /* unless open_ended */
	struct wav_decoder *decoder; /* NULL if samples are stored as their dtype */
};

/* Leaves the source at the first sample. Free the decoder whether or not this succeeds. */
int wav_read_header(struct source *source, struct wav_header *ret_header);

/* Where a header's length is wrong, the chunks of tags that close a file would pass for samples.
 * Counts the last bytes of `tail` that are such chunks or, unless the file has `ended` there, may
 * turn out to be. `offset` is that of the tail from the first sample. */
size_t wav_closing_bytes(struct span tail, uint64_t offset, size_t frame_bytes, bool ended);

/* Expands `count` stored samples into items, which must lie elsewhere. */
int wav_decode(struct wav_decoder *decoder, const void *stored, size_t count, void *ret_items);

/* Accepts NULL. */
void wav_decoder_free(struct wav_decoder *decoder);
