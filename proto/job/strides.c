/* Simplifying a strided copy, and running one on the CPU. */
#include "proto/job/strides.h"

#include <string.h>

/* Drops the axes of length 1, and joins each axis to the one before it if it carries that on. */
static void axes_merge(struct walk *walk)
{
	unsigned kept = 0;
	for (unsigned i = 0; i < walk->ndim; i++) {
		struct walk_axis axis = walk->axes[i];
		if (axis.length == 1)
			continue;
		const struct walk_axis *outer = kept ? &walk->axes[kept - 1] : NULL;
		if (outer && outer->in_stride == axis.in_stride * (int64_t)axis.length &&
		    outer->out_stride == axis.out_stride * (int64_t)axis.length) {
			axis.length *= outer->length;
			kept--;
		}
		walk->axes[kept++] = axis;
	}
	if (!kept)
		walk->axes[kept++] = (struct walk_axis){1, walk->item_bytes, walk->item_bytes};
	walk->ndim = kept;
}

void walk_init(struct walk *walk, const struct strided_copy *copy)
{
	walk->ndim = copy->ndim;
	walk->item_bytes = copy->item_bytes;
	int64_t packed = copy->item_bytes;
	for (unsigned i = copy->ndim; i-- > 0; packed *= (int64_t)copy->shape[i])
		walk->axes[i] = (struct walk_axis){
			copy->shape[i], copy->in_strides ? copy->in_strides[i] : packed,
			copy->out_strides ? copy->out_strides[i] : packed};
	axes_merge(walk);
}

static int larger_out_stride_first(const void *left, const void *right)
{
	int64_t a = llabs(((const struct walk_axis *)left)->out_stride),
		b = llabs(((const struct walk_axis *)right)->out_stride);
	return (a < b) - (a > b);
}

void walk_order_by_output(struct walk *walk)
{
	qsort(walk->axes, walk->ndim, sizeof walk->axes[0], larger_out_stride_first);
	axes_merge(walk);
}

bool walk_writes_apart(struct walk walk)
{
	qsort(walk.axes, walk.ndim, sizeof walk.axes[0], larger_out_stride_first);
	uint64_t reach = walk.item_bytes;
	for (unsigned i = walk.ndim; i-- > 0;) {
		uint64_t stride = llabs(walk.axes[i].out_stride);
		if (walk.axes[i].length > 1 && stride < reach)
			return false;
		reach += stride * (walk.axes[i].length - 1);
	}
	return true;
}

/* With a constant size, each memcpy becomes one load and one store. */
HOT_INLINE void items_copy(const struct walk_axis *row, const char *in, char *out, uint64_t count,
			   unsigned item_bytes)
{
	for (int64_t i = 0; i < (int64_t)count; i++)
		memcpy(out + i * row->out_stride, in + i * row->in_stride, item_bytes);
}

static void row_copy(const struct walk_axis *row, const char *in, char *out, uint64_t count,
		     unsigned item_bytes)
{
	if (row->in_stride == item_bytes && row->out_stride == item_bytes)
		memcpy(out, in, count * item_bytes);
	else if (item_bytes == 1)
		items_copy(row, in, out, count, 1);
	else if (item_bytes == 2)
		items_copy(row, in, out, count, 2);
	else if (item_bytes == 4)
		items_copy(row, in, out, count, 4);
	else if (item_bytes == 8)
		items_copy(row, in, out, count, 8);
	else
		items_copy(row, in, out, count, item_bytes);
}

void walk_copy(const struct walk *walk, const char *in, char *out, uint64_t first, uint64_t count)
{
	const struct walk_axis *row = &walk->axes[walk->ndim - 1];
	for (uint64_t item = first, end = first + count; item < end;) {
		int64_t from = 0, to = 0;
		uint64_t rest = item;
		for (unsigned i = walk->ndim; i-- > 0; rest /= walk->axes[i].length) {
			int64_t index = (int64_t)(rest % walk->axes[i].length);
			from += index * walk->axes[i].in_stride;
			to += index * walk->axes[i].out_stride;
		}
		uint64_t items = min_u64(end - item, row->length - item % row->length);
		row_copy(row, in + from, out + to, items, walk->item_bytes);
		item += items;
	}
}
