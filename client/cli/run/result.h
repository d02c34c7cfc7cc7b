/* Where a job's result goes: to a file or a resident array, and to a plot. */
#pragma once

#include "name.h"
#include "plot/plot.h"
#include "proto/job/roles.h"
#include "table_result.h"

enum result_kind {
	RESULT_UNKEPT, /* only drawn, or only of use to another result or to the job */
	RESULT_FILE,
	RESULT_RESIDENT
};

struct result {
	enum result_kind kind;
	enum role role;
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

/* Gives a resident result the layout that the job makes, which a range must suit. */
int result_fit_resident(struct result *result);

const struct place *result_place(const struct result *result, bool last_round);

/* Whether the I/O pool could write the result, and nothing else needs to see its items. */
bool result_is_plain(const struct result *result);

/* Begins a file with the result's layout, unless that has been done. */
int result_begin(struct result *result);

/* Writes and draws the next whole items. */
int result_take(struct result *result, const void *items, size_t bytes);

/* Writes what is left of the file and the plot, and leaves their sinks to be placed. */
int result_finish(struct result *result);
