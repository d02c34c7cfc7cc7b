/* The table of steps, each of which is one call to a backend. */
#pragma once

#include "proto/base/base.h"

enum step_trait {
	IN_BATCHES = 1 << 0,
	/* A lane skips it from a fault until that is taken, so it can trust what was checked
	 * before. */
	HEEDS_FAULTS = 1 << 1
};

/* The columns are the constant after STEP_, the traits, and the weight: most
 * steps make no more than three launches, but a sort makes a few for each digit, and cuFFT for
 * each factor. Backends switch on the kind with no default, so one that lacks a step fails to
 * build. */
// clang-format off
#define BACKEND_STEPS(STEP) \
	STEP(UPLOAD, IN_BATCHES, 1) /* from pinned memory */ \
	STEP(DOWNLOAD, IN_BATCHES, 1) /* to it */ \
	STEP(COPY, IN_BATCHES, 1) \
	STEP(ZERO, IN_BATCHES, 1) \
	STEP(STRIDED, HEEDS_FAULTS, 1) \
	STEP(SCAN, IN_BATCHES, 1) \
	STEP(FOLD, IN_BATCHES, 2) \
	STEP(SORT, IN_BATCHES, 16) \
	STEP(GATHER, HEEDS_FAULTS, 2) \
	STEP(TOP, HEEDS_FAULTS, 8) \
	STEP(QUANTILE, HEEDS_FAULTS, 8) \
	STEP(SELECT, HEEDS_FAULTS, 1) \
	STEP(NONZERO, HEEDS_FAULTS, 1) \
	STEP(MAP, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(REDUCE, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(DEPOSIT, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(HASH, HEEDS_FAULTS, 2) \
	STEP(MARK_RUNS, HEEDS_FAULTS, 1) \
	STEP(FFT, 0, 4)

/* Each of these does the work of several other steps. A backend may decline them. */
#define SHORTCUT_STEPS(STEP) \
	STEP(SEGMENT_SCAN, HEEDS_FAULTS, 1) \
	STEP(SEGMENT_SORT, HEEDS_FAULTS, 16) \
	STEP(PAIR_SORT, HEEDS_FAULTS, 16) \
	STEP(LINE_FFT, HEEDS_FAULTS, 1) \
	STEP(SHORT_SPECTRUM, HEEDS_FAULTS, 1)

/* These treat each item alone, and daemon/items/ defines them once for every backend. */
#define ITEM_STEPS(STEP) \
	STEP(CONVERT, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(TRANSPOSE, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(TAKE, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(SEARCH, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(TOP_PICK, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(QUANTILE_PICK, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(CHECK, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(HEADS, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(INTERVAL, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(COMPACT, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(SETTLE, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(PICK, HEEDS_FAULTS, 1) \
	STEP(MERGE, HEEDS_FAULTS, 2) \
	STEP(NUMBER_RUNS, HEEDS_FAULTS, 1) \
	STEP(WINDOW, HEEDS_FAULTS, 1) \
	STEP(FRAMES, HEEDS_FAULTS, 1) \
	STEP(POWER, HEEDS_FAULTS, 1) \
	STEP(MEANS, HEEDS_FAULTS, 1) \
	STEP(CHIRP, IN_BATCHES | HEEDS_FAULTS, 1) \
	STEP(BUTTERFLY, IN_BATCHES | HEEDS_FAULTS, 1)
// clang-format on

#define STEPS(STEP)                                                                                \
	BACKEND_STEPS(STEP)                                                                        \
	SHORTCUT_STEPS(STEP)                                                                       \
	ITEM_STEPS(STEP)

#define STEP_CONSTANT(id, ...) STEP_##id,
enum step_kind {
	STEPS(STEP_CONSTANT)
};

/* The labels of a group in a switch, as in ITEM_STEPS(STEP_CASE). */
#define STEP_CASE(id, ...) case STEP_##id:

static inline bool step_has_trait(enum step_kind kind, enum step_trait trait)
{
#define STEP_TRAITS(id, traits, weight) traits,
	static const uint8_t all_traits[] = {STEPS(STEP_TRAITS)};
	return all_traits[kind] & trait;
}
