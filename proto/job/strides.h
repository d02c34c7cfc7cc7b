/* Copying items between two layouts in memory, at least one of which has strides. */
#pragma once

#include "proto/job/caps.h"

/* The strides are in bytes, and either list may be NULL for C order. The copy does not own them. */
struct strided_copy {
	const uint64_t *shape;
	const int64_t *in_strides, *out_strides;
	unsigned ndim, item_bytes;
};

struct walk_axis {
	uint64_t length;
	int64_t in_stride, out_stride;
};

/* The same copy with as few axes as it can have, but at least one. */
struct walk {
	unsigned ndim, item_bytes;
	struct walk_axis axes[MAX_DIMS];
};

/* Keeps the order of the items. */
void walk_init(struct walk *walk, const struct strided_copy *copy);

/* Orders the axes so that the output is written as nearly in sequence as it can be. */
void walk_order_by_output(struct walk *walk);

/* Copies `count` items from number `first` on, as C order counts them. `in` and `out` are where
 * item 0 is or would be, and need no alignment. */
void walk_copy(const struct walk *walk, const char *in, char *out, uint64_t first, uint64_t count);

/* Whether it is certain that no two items share a byte. That is so if each axis, in order of
 * strides, steps past all that the smaller ones reach. `walk` is about the output. */
bool walk_writes_apart(struct walk walk);
