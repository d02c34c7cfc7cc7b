/* The steps that bring items together by an index or a key. */
#pragma once

#include "daemon/steps/column.h"
#include "proto/job/options.h"

/* What an item adds to its cell of a ledger. A cell holds the sum of its terms for the first three
 * kinds, and the greatest of them for the others. */
enum term_kind {
	TERM_ONE,
	TERM_INTEGER,
	TERM_REAL, /* the value as an integer of 128 bits, in the unit that the cell's scale sets */
	/* Before the first TERM_REAL come all of these two, which are the value's exponent: for the
	 * ledger as a whole, and for the cell. */
	TERM_SPAN,
	TERM_SCALE,
	TERM_LEAST,
	TERM_GREATEST,
	TERM_FIRST, /* the position of its index, inverted */
	TERM_LAST,  /* that position plus one */
	TERM_NONZERO,
	TERM_ZERO,
	/* For values and positions of up to 32 bits: the extreme's term, and then TERM_FIRST. */
	TERM_FIRST_LEAST,
	TERM_FIRST_GREATEST
};

/* Cells in which terms meet. They begin as zeros, and hold integers, so that the order in which the
 * terms come does not matter. daemon/items/ledger.h has the rules. */
struct ledger {
	void *words;
	uint64_t first; /* terms for cells before this one, or past the last, are dropped */
	uint32_t count;
	uint8_t kind;      /* enum term_kind */
	uint8_t dtype;     /* of the values, which are real */
	uint8_t bytes;     /* of a word: 4 or 8 */
	uint8_t term_log2; /* a cell gets fewer than 2 to this power of terms */
};

/* Adds the terms of some items to a ledger. `in` has their values, if the terms need any. The cells
 * have the shape of `lines`, and so have the items, but for an index in place of each place. */
struct deposit_step {
	struct ledger ledger;
	struct lines lines;
	struct column indices; /* they have been checked */
	/* NULL, or lines.length + 1 checked edges. Then `indices` are numbers to put in the bins.
	 */
	const void *edges;
	uint64_t first, count;
	uint8_t edge_dtype;
	uint8_t mode;   /* enum gather_mode */
	uint8_t period; /* 0, or the 1 or 2 values that all items share */
	bool skips_nan;
};

/* Writes what a ledger's cells hold to `out`, which has the shape of `lines`. `in` has the values
 * for TERM_LAST, whose ledger has a cell for each place along a line, or for TERM_ONE a factor. */
struct settle_step {
	struct ledger ledger;
	struct lines lines;
	/* None, or the sorted places that the ledger has cells for, each at its first occurrence.
	 */
	struct column places;
	uint64_t index_count;
	const void *divisors; /* NULL, or the words of a ledger of TERM_ONE, to give means */
	uint8_t out_dtype, period;
	/* `places` has instead the ledger's place for each of the output's. */
	bool gathers;
	bool merges; /* with what `out` holds */
};

enum pick_kind {
	PICK_ITEMS,     /* those of `in` at the positions */
	PICK_POSITIONS, /* the positions themselves, plus `bound` */
	PICK_PLACES,    /* the places among `bound` that they point at, as indices */
	PICK_LENGTHS,   /* from each to the next, which the last has too */
	/* `in` has an int64 for each, a distance to add to at[i] first, or -1, which stays. */
	PICK_CHOSEN,
	PICK_RANKS /* writes i at position i */
};

/* Position i is at[i], or through[at[i]] if there is such a column. They need no check. */
struct pick_step {
	enum pick_kind kind;
	enum gather_mode mode;
	struct column at, through;
	uint64_t bound;
	unsigned out_bytes;
};

/* Columns of equally many keys, the most significant first. */
struct key_columns {
	const void *items[1 + MAX_MORE_KEYS];
	uint8_t dtypes[1 + MAX_MORE_KEYS]; /* DTYPE_NONE after the last */
	uint64_t count;
};

/* `in` has stretches of positions, each in the order of their keys. Merges them in pairs. */
struct merge_step {
	struct key_columns keys;
	uint64_t stretch_items;
	unsigned position_bytes;
};

#define MARKS_PER_WORD 32

/* Finds the runs of equal keys, which are sorted, or in the order of the positions in `in`.
 * STEP_MARK_RUNS marks each run's first key by a bit, and tallies each word of those. Once the
 * tallies are scanned, STEP_NUMBER_RUNS writes the offsets, and to `out`, unless that is NULL, the
 * int64 number of each key's run. */
struct runs_step {
	struct key_columns keys;
	uint64_t *tallies; /* a 0 follows them, and then the words */
	void *offsets;
	unsigned position_bytes;
};

/* The count of a try that gave up. */
#define NO_COUNT UINT64_MAX

/* Gives each distinct key a slot, and writes each key's slot to `out`, unless that is NULL. It
 * gives up if the keys are too many for hash_most_keys, or collide too much. */
struct hash_step {
	struct key_columns keys;
	uint32_t *slots; /* those of the distinct keys, in any order */
	/* In that order, the position of some key in each. After room for hash_most_keys of them
	 * comes their count, or NO_COUNT. */
	int64_t *members;
	uint32_t *sizes; /* NULL, or a zero for each slot, which counts its keys */
	unsigned slots_log2;
};
