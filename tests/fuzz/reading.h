/* Reads an input of the CLI to its end, in each of the ways that commands do. */
#pragma once

#include "client/cli/run/input_open.h"
#include "tests/fuzz/fuzz.h"

struct reading {
	int status;
	struct griddle_layout layout;
	struct spool items;
};

void reading_done(struct reading *reading);

#define READING __attribute__((cleanup(reading_done))) struct reading

/* By input_read, about `piece_bytes` at a time. */
struct reading read_in_pieces(struct input *input, size_t piece_bytes);

/* By input_read_some, likewise. */
struct reading read_as_it_comes(struct input *input, size_t piece_bytes);

/* Opens the path, reads it in pieces and closes it. */
struct reading read_path(const char *path, const struct input_options *options, size_t piece_bytes);

void check_same_items(const struct reading *a, const struct reading *b);
