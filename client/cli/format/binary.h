/* The items of a .npy, WAV or raw input, fetched a piece at a time. */
#pragma once

#include "fortran.h"
#include "input_options.h"
#include "wav.h"

struct input;

struct binary {
	uint64_t data_offset; /* of the first item in the source */
	uint64_t data_bytes;  /* as stored, with every column; unless the length is unknown */
	size_t stored_bytes;  /* of one item */
	size_t unit_count;    /* stored items that are fetched together: a frame, a row or a pair */
	bool big_endian;
	bool fortran_order;
	bool needs_seeking;
	bool picking; /* only item `column` of each unit is wanted */
	size_t column;
	struct wav_decoder *decoder;
	struct spool stored, picked; /* for items that cannot go straight to the reader */
	struct fortran fortran;
};

/* Sets the input's layout and the other public fields. */
int binary_open(struct input *input, enum input_format format, const struct input_options *options);

/* Copies a WAV or raw pipe until it ends or an interrupt is noted, and makes the input the whole
 * frames that came. Bad data at the end is reported, but only clears *ret_is_whole. */
int binary_take_in(struct input *input, bool *ret_is_whole);

/* Accepts a zeroed one. */
void binary_done(struct binary *binary);

/* Finds the index, from 0, that --column stands for in an array whose columns have no names. */
int binary_find_column(const char *name, const struct griddle_layout *layout,
		       const struct griddle_signal *signal, const char *column,
		       uint64_t *ret_index);

/* Reports that only this much of the data is there. */
int binary_refuse_truncated(const struct input *input, uint64_t present_bytes);

/* As input_read and input_read_some. */
int binary_read(struct input *input, void *items, size_t bytes);
int binary_read_some(struct input *input, void *items, size_t capacity_bytes, size_t *ret_bytes);
