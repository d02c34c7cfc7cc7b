/* An output array, whatever its format: a layout, then items in C order. */
#pragma once

#include "dates.h"
#include "file_map.h"
#include "frequencies.h"
#include "griddle.h"
#include "sink.h"
#include "util/spool.h"

enum output_format {
	OUTPUT_BY_EXTENSION,
	OUTPUT_NPY,
	OUTPUT_TEXT,
	OUTPUT_RAW,
	OUTPUT_WAV,
	OUTPUT_FLAC,
	/* An opened output has one of the formats above in place of these. */
	OUTPUT_CSV,
	OUTPUT_TSV,
	OUTPUT_NPZ
};

struct output {
	struct sink sink;
	enum output_format format;
	uint32_t dtype;
	/* For the job to set before the output begins: */
	struct date_type date_type;
	bool nat_greatest;              /* the dates come as dates_add describes */
	struct frequencies frequencies; /* which only text has */
	/* After output_describe, for WAV and FLAC: */
	struct audio_output *audio;
	/* After output_begin_rows: */
	bool growing;
	bool header_counts_rows;
	struct griddle_layout layout; /* shape[0] counts the rows that have been written */
	/* After output_map: */
	struct file_map map;
	uint64_t header_bytes;
	/* For text: */
	char separator;
	uint64_t row_count; /* items on each line */
	uint64_t column;    /* items on this line so far */
	bool labels_lines;  /* each line has a bin's frequency, and then its power */
	uint64_t item_index;
	struct spool text;
};

/* Call output_done whether or not this succeeds. */
int output_open(struct output *output, const char *path, enum output_format format);

/* Whether such an output is valid only once it is finished, and so cannot take output_begin_rows.
 */
bool output_is_written_whole(const char *path, enum output_format format);

static inline bool output_format_is_audio(enum output_format format)
{
	return format == OUTPUT_WAV || format == OUTPUT_FLAC;
}

/* The format that the name stands for, unless one is given. OUTPUT_BY_EXTENSION if none. */
enum output_format output_format_of(const char *path, enum output_format format);

/* Refuses a result that the format cannot hold. A WAV or FLAC output needs this first. */
int output_describe(struct output *output, const struct griddle_layout *layout,
		    const struct griddle_signal *signal);

/* Nothing is written before this. */
int output_begin(struct output *output, const struct griddle_layout *layout);

/* In place of output_begin, for a table that may end after any row. Each output_write, of whole
 * rows, reaches the file or pipe at once. A file is valid after it, and holds the rows that fitted
 * if it fails. The header of a .npy in a pipe cannot be corrected, so that is refused unless
 * layout->shape[0] is the `expected` number of rows. */
int output_begin_rows(struct output *output, const struct griddle_layout *layout, bool expected);

/* Begins another new file for the same target, whether or not the last was placed. */
int output_start_over(struct output *output);

/* Takes the next whole items, from aligned memory. */
int output_write(struct output *output, const void *items, size_t bytes);

/* Whether the items go as they are to a file that nobody else can reach, which output_map needs. */
bool output_is_plain(const struct output *output);

/* Lets the I/O pool make the file ready for items of this layout, and fill it through output->map.
 * If it is then mapped, output_write_at must take the place of output_write, and otherwise it may.
 */
void output_map(struct output *output, const struct griddle_layout *layout,
		struct io_pool *io_pool);

static inline bool output_is_mapped(const struct output *output)
{
	return output->map.memory;
}

/* For any thread. `offset` counts from the first item. Returns 0 or a negative errno. */
int output_write_at(struct output *output, const void *items, size_t bytes, uint64_t offset);

/* Reports what output_write_at returned. */
int output_fail(const struct output *output, int write_status);

/* Follows the last write, and leaves the sink to be placed. */
int output_finish(struct output *output);

/* Discards a file that was not placed. Accepts a zeroed output. */
void output_done(struct output *output);
