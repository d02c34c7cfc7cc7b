/* Where a job's result goes: to a file or a resident array, and to a plot. */
#pragma once

#include "name.h"
#include "plot/plot.h"
#include "table_result.h"
#include "transfer.h"

enum result_kind {
	RESULT_UNKEPT, /* only drawn */
	RESULT_FILE,
	RESULT_RESIDENT
};

struct result {
	enum result_kind kind;
	struct output output;
	bool begun; /* result_begin has been called */
	struct plot *plot;
	struct table_result table; /* if it has a kind, it takes the items first */
	struct name name;
	struct place resident;
	bool staged; /* the job never writes `resident`, and commit_results copies to it */
	/* Where the job writes, except in a round that writes `resident`. The layout is the
	 * result's either way. */
	struct place place;
};

static inline bool result_is_text(const struct result *result)
{
	return result->kind == RESULT_FILE && result->output.format == OUTPUT_TEXT;
}

/* A NULL path keeps nothing. Call result_done whether or not this succeeds. */
int result_open(struct result *result, const char *path, enum output_format format);

/* Accepts a zeroed result. Discards files that were not placed. */
void result_done(struct result *result);

/* Gets hold of a resident result's array. `flags` may be GRIDDLE_NAME_PUBLIC. */
int result_attach(struct result *result, struct griddle_conn *conn, uint32_t flags);

/* For an attached result that replaces a whole name. */
int result_set_signal(struct result *result, struct griddle_signal signal);

/* Makes room for a result whose layout is set. `rehearsed` says that there are rounds before the
 * last, which must leave a resident array alone. */
int result_allocate(struct result *result, struct griddle_conn *conn, bool rehearsed);

const struct place *result_place(const struct result *result, bool last_round);

/* How many bytes result_deliver passes through the window. */
uint64_t result_download_bytes(const struct result *result);

/* Fetches a round's result, and writes it out if the round is the last. */
int result_deliver(struct result *result, struct window *window, bool last_round);

/* Whether the I/O pool could write the result, and nothing else needs to see its items. */
bool result_is_plain(const struct result *result);

/* Begins a file with the result's layout, unless that has been done. */
int result_begin(struct result *result);

/* Writes and draws the next whole items. */
int result_take(struct result *result, const void *items, size_t bytes);

/* Begins the result when its first items come, so that a job that fails at once prints nothing,
 * and takes them. */
struct receiver result_receiver(struct result *result);

/* Writes what is left of the file and the plot, and leaves their sinks to be placed. */
int result_finish(struct result *result);
