/* WAV files, through libsndfile, which is loaded only when one is met. */
#pragma once

#include "griddle.h"
#include "source.h"

struct wav_decoder;

struct wav_header {
	uint32_t dtype;
	uint32_t channel_count;
	uint32_t sample_rate;
	size_t stored_bytes; /* of a sample in the file */
	bool big_endian;
	bool open_ended;             /* the writer could not go back to fill in the length */
	uint64_t data_bytes;         /* unless open_ended */
	struct wav_decoder *decoder; /* NULL if samples are stored as their dtype */
};

/* Needs WAV_MAGIC_BYTES of look-ahead. */
#define WAV_MAGIC_BYTES 12
bool wav_recognize(const struct source *source);

/* Leaves the source at the first sample. Free the decoder whether or not this succeeds. */
int wav_read_header(struct source *source, struct wav_header *ret_header);

/* Expands `count` stored samples into items, which must lie elsewhere. */
int wav_decode(struct wav_decoder *decoder, const void *stored, size_t count, void *ret_items);

/* Accepts NULL. */
void wav_decoder_free(struct wav_decoder *decoder);
