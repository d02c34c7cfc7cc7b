/* An input array, whatever its format: a layout, then items in C order and native byte order. */
#pragma once

#include <sys/stat.h>

#include "binary.h"
#include "dates.h"
#include "input_options.h"
#include "samples.h"
#include "source.h"
#include "util/spool.h"

struct input {
	struct source source;
	struct griddle_layout layout;
	struct date_type date_type; /* if the items are dates or durations */
	bool is_wav;
	bool has_other_columns; /* than the one that is read */
	bool has_other_members; /* of its archive */
	struct stat file;       /* that was opened, before any unpacking */
	/* A recording has a time axis and a rate. For I, Q pairs the layout counts both halves. */
	struct griddle_signal signal;
	/* Only with options.streaming or .recording: the layout's shape[0], count and bytes are 0,
	 * and input_read may not be used. Streamed text is float64 unless a dtype was given. */
	bool length_unknown;
	bool ended; /* input_read_some has given the last item */

	/* The rest is private. */
	uint64_t done_bytes;    /* given out so far */
	struct samples samples; /* of raw input */
	struct binary binary;
	/* While text is streamed or kept: */
	struct {
		void *context;
		int (*read_some)(struct input *input, void *items, size_t capacity_bytes,
				 size_t *ret_bytes);
		void (*free)(void *context);
	} parser;
	bool holds_items; /* all are in `items`, having been parsed */
	struct spool items;
};

/* Accepts a zeroed input. */
void input_done(struct input *input);

/* Gives an input these items, as a column, and takes them from the spool. */
void input_take_items(struct input *input, uint32_t dtype, struct spool *items);

/* Fetches the next `bytes` bytes, which are whole items, into aligned memory. */
int input_read(struct input *input, void *items, size_t bytes);

/* Fetches what has arrived of any input, up to `capacity_bytes`, waiting only if that is nothing.
 * It gives whole items, whole pairs of IQ and whole frames of a WAV, and needs room for one.
 * *ret_bytes is 0 only if input->ended is set, a signal handler ran, or nothing came for a fifth
 * of a second. */
int input_read_some(struct input *input, void *items, size_t capacity_bytes, size_t *ret_bytes);

/* Whether the items lie in a file just as jobs take them, so that source_read_at can fetch them. */
bool input_is_plain(const struct input *input);

/* Passes over the next `bytes` bytes of a plain input, and tells where they lie in its source. */
int input_claim(struct input *input, uint64_t bytes, uint64_t *ret_offset);

/* Reports that claimed bytes stopped at this offset, with what source_read_at returned. */
int input_fail_at(const struct input *input, uint64_t offset, int read_status);

/* Goes back to the first item. */
int input_rewind(struct input *input);
