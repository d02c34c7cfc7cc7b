/* The items of a .npy, audio or raw input, fetched a piece at a time. */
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
	struct griddle_layout stored_layout; /* of a .npy file */
	size_t picking; /* if not 0, only this many items of each unit are wanted, from `column` on
			 */
	size_t column;
	/* For the job to set before it reads: */
	bool centred;      /* uint8 samples become int8, with their silence of 128 at 0 */
	bool nat_greatest; /* dates are given as dates_add describes */
	struct wav_decoder *decoder;
	struct spool stored, picked; /* for items that cannot go straight to the reader */
	struct fortran fortran;
};

static inline size_t binary_unit_bytes(const struct binary *binary)
{
	return binary->unit_count * binary->stored_bytes;
}

/* The items that one stored unit becomes. */
static inline size_t binary_given_count(const struct binary *binary)
{
	return binary->picking ? binary->picking : binary->unit_count;
}

/* ---- binary_layout.c ---- */

/* Sets the input's layout and the other public fields. */
int binary_open(struct input *input, enum input_format format, const struct input_options *options);

/* Copies a WAV or raw pipe until it ends or an interrupt is noted, and makes the input the whole
 * frames that came. Bad data at the end is reported, but only clears *ret_is_whole. */
int binary_take_in(struct input *input, bool may_be_cut_short, bool *ret_is_whole);

/* Takes an array of plain numbers for the I, Q pairs that --dtype says they are. */
int binary_make_pairs(const char *name, struct griddle_layout *layout,
		      struct griddle_signal *signal);

/* Finds the index, from 0, that --column stands for in an array whose columns have no names. */
int binary_find_column(const char *name, const struct griddle_layout *layout,
		       const struct griddle_signal *signal, const char *column,
		       uint64_t *ret_index);

/* Reports that only this much of the data is there. */
int binary_refuse_truncated(const struct input *input, uint64_t present_bytes);

/* Refuses a seekable source that is shorter than its data. */
int binary_check_length(const struct input *input);

/* Judges data that has ended after this many bytes. A WAV that is cut short only gets a notice. */
int binary_check_end(const struct input *input, uint64_t bytes);

/* As source_spill, for an input that stands at its first item. Does nothing if it is seekable. */
int binary_spill(struct input *input, uint64_t most_bytes);

/* ---- binary.c ---- */

/* Accepts a zeroed one. */
void binary_done(struct binary *binary);

/* As input_read and input_read_some. */
int binary_read(struct input *input, void *items, size_t bytes);
int binary_read_some(struct input *input, void *items, size_t capacity_bytes, size_t *ret_bytes);
