/* Griddle's side of a kernel case: a job on resident arrays. Every call exits on an error. */
#pragma once

#include "tests/bench/client.h"
#include "tests/bench/kernel/work.h"

#define MAX_RESULTS 102

struct griddle_side {
	struct griddle_conn *conn;
	const struct kernel_work *work;
	struct griddle_operand inputs[INPUT_COUNT];
	struct griddle_operand results[MAX_RESULTS];
	struct griddle_operand moved_values[MAX_RESULTS]; /* those of a sort of pairs */
	size_t result_count;
};

void griddle_side_upload(struct griddle_side *side, enum kernel_input input, const void *data);

/* Makes spoiled arrays for the results. */
void griddle_side_prepare(struct griddle_side *side, size_t result_count);

struct sample griddle_side_run(const struct griddle_side *side, size_t result);

void griddle_side_download(const struct griddle_side *side, size_t result, void *ret_data);

/* Frees the arrays. */
void griddle_side_done(struct griddle_side *side);
