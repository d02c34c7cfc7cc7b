/* An output array, whatever its format: a layout, then items in C order. */
#pragma once

#include "file_map.h"
#include "griddle.h"
#include "sink.h"

enum output_format {
	OUTPUT_BY_EXTENSION,
	OUTPUT_NPY,
	OUTPUT_TEXT,
	OUTPUT_RAW
};

struct output {
	struct sink sink;
	enum output_format format;
	uint32_t dtype;
	/* After output_begin_rows: */
	bool growing;
	struct griddle_layout layout; /* `bytes` counts what has been written */
	/* After output_map: */
	struct file_map map;
	uint64_t claimed_bytes; /* with the header */
	/* For text: */
	char separator;
	uint64_t row_count; /* items on each line */
	uint64_t column;    /* items on this line so far */
};

/* Call output_done whether or not this succeeds. */
int output_open(struct output *output, const char *path, enum output_format format);

/* Nothing is written before this. */
int output_begin(struct output *output, const struct griddle_layout *layout);

/* In place of output_begin, where the number of rows is not known: layout->shape[0] is ignored.
 * Each output_write, of whole rows, reaches the file or pipe at once, and output_commit may follow
 * any of them. A .npy header is corrected then, so .npy to a pipe is refused here. */
int output_begin_rows(struct output *output, const struct griddle_layout *layout);

/* Takes the next whole items, from aligned memory. */
int output_write(struct output *output, const void *items, size_t bytes);

/* Whether the items go as they are to a file that nobody else can reach, which output_map needs. */
bool output_is_plain(const struct output *output);

/* Lets the crew make the file ready for items of this layout, and fill it through output->map. If
 * it is then mapped, output_claim takes the place of output_write. */
void output_map(struct output *output, const struct griddle_layout *layout, struct crew *crew);

static inline bool output_is_mapped(const struct output *output)
{
	return output->map.memory;
}

/* The offset in the map at which the caller must put the next `bytes` bytes. */
uint64_t output_claim(struct output *output, size_t bytes);

/* Reports what file_map_write returned. */
int output_fail(const struct output *output, int write_status);

int output_commit(struct output *output);

/* Discards a file that was not committed. Accepts a zeroed output. */
void output_done(struct output *output);
