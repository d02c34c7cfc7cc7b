/* Writes a result as WAV or FLAC. Its values read back as they were, or else it is refused. */
#pragma once

#include "griddle.h"
#include "sink.h"

struct audio_output;

/* Checks all but the values. Free *ret_audio whether or not this succeeds. */
int audio_output_new(const char *name, bool is_flac, const struct griddle_layout *layout,
		     const struct griddle_signal *signal, struct audio_output **ret_audio);

/* Takes the next whole items. */
int audio_output_write(struct audio_output *audio, const void *items, size_t bytes);

/* Nothing reaches the sink before this. */
int audio_output_finish(struct audio_output *audio, struct sink *sink);

/* Accepts NULL. */
void audio_output_free(struct audio_output *audio);
