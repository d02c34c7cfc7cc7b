/* Audio that libsndfile has to decode as a whole: FLAC, AIFF, Ogg, MP3, a WAV in ADPCM and others.
 */
#pragma once

#include "samples.h"
#include "source.h"

/* Makes the source the samples that a WAV of the same sound would give, and leaves it seekable. */
int audio_decode(struct source *source, struct samples *ret_samples);
