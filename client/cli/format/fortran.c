/* A band fixes the leading axes, takes a range of the next, and all of those after it. In the file
 * it is a series of evenly spaced runs, one for each index of the trailing axes. */
#include "fortran.h"

#include "reorder.h"

#define BAND_BYTES SMALL_IF_FUZZING(64 * MIB, 128)
#define CACHE_BYTES SMALL_IF_FUZZING(256 * KIB, 64)

/* Reading through a smaller gap costs less than another system call. */
#define SMALL_GAP_BYTES SMALL_IF_FUZZING(4 * KIB, 16)

/* In bytes of the file. */
struct runs {
	uint64_t offset;
	uint64_t item_stride, run_stride;
};

static struct runs plan_band(struct fortran *fortran, const struct griddle_layout *layout,
			     uint64_t first)
{
	size_t item_bytes = griddle_dtype_bytes(layout->dtype);
	struct runs runs = {.item_stride = item_bytes};
	uint32_t axis = 0;
	uint64_t trailing = layout->count / layout->shape[0];
	for (; trailing * item_bytes > BAND_BYTES; trailing /= layout->shape[++axis]) {
		runs.offset += first / trailing % layout->shape[axis] * runs.item_stride;
		runs.item_stride *= layout->shape[axis];
	}
	uint64_t index = first / trailing % layout->shape[axis];
	runs.offset += index * runs.item_stride;
	runs.run_stride = layout->shape[axis] * runs.item_stride;

	struct griddle_layout *band = &fortran->band;
	band->dtype = layout->dtype;
	band->ndim = layout->ndim - axis;
	memcpy(band->shape, layout->shape + axis, band->ndim * sizeof *band->shape);
	band->shape[0] = min_u64(layout->shape[axis] - index, BAND_BYTES / (trailing * item_bytes));
	band->count = band->shape[0] * trailing;
	band->bytes = band->count * item_bytes;
	fortran->first = first;
	return runs;
}

static int fill_cache(struct fortran *fortran, const struct fortran_array *array, uint64_t offset,
		      uint64_t bytes)
{
	struct source *source = array->source;
	bytes = min_u64(min_u64(bytes, CACHE_BYTES), array->layout->bytes - offset);
	fortran->cache_offset = offset;
	int status = source_seek(source, array->offset + offset);
	if (!status)
		status = source_read(source, fortran->cache.data, bytes, &fortran->cache.used);
	if (!status && fortran->cache.used < bytes)
		return FAIL("%s: truncated while it was being read", source->name);
	return status;
}

/* Copies `count` items that lie `stride` apart. `reach` is how far it pays to read ahead. */
static int copy_run(struct fortran *fortran, const struct fortran_array *array, uint64_t offset,
		    uint64_t stride, uint64_t reach)
{
	size_t item_bytes = griddle_dtype_bytes(array->layout->dtype);
	struct spool *items = &fortran->items;
	for (uint64_t left = fortran->band.shape[0]; left;) {
		if (offset - fortran->cache_offset >= fortran->cache.used) {
			int status = fill_cache(fortran, array, offset, reach);
			if (status)
				return status;
		}
		uint64_t skipped = offset - fortran->cache_offset;
		uint64_t count =
			stride == item_bytes
				? min_u64(left, (fortran->cache.used - skipped) / item_bytes)
				: 1;
		memcpy(items->data + items->used, fortran->cache.data + skipped,
		       count * item_bytes);
		items->used += count * item_bytes;
		offset += count * stride;
		left -= count;
	}
	return 0;
}

static int load_band(struct fortran *fortran, const struct fortran_array *array, uint64_t first)
{
	struct runs runs = plan_band(fortran, array->layout, first);
	fortran->items.used = fortran->cache.used = 0;
	int status = spool_reserve(&fortran->items, fortran->band.bytes, array->source->name);
	if (!status)
		status = spool_reserve(&fortran->cache, CACHE_BYTES, array->source->name);

	uint64_t run_bytes = fortran->band.shape[0] * runs.item_stride;
	uint64_t reach = runs.run_stride - run_bytes <= SMALL_GAP_BYTES ? CACHE_BYTES : run_bytes;
	for (; !status && fortran->items.used < fortran->band.bytes; runs.offset += runs.run_stride)
		status = copy_run(fortran, array, runs.offset, runs.item_stride, reach);
	return status;
}

int fortran_read(struct fortran *fortran, const struct fortran_array *array, uint64_t first,
		 uint64_t count, void *ret_items)
{
	char *to = ret_items;
	while (count) {
		if (first - fortran->first >= fortran->band.count) {
			int status = load_band(fortran, array, first);
			if (status)
				return status;
		}
		uint64_t skipped = first - fortran->first;
		uint64_t step = min_u64(count, fortran->band.count - skipped);
		reorder_from_fortran(to, fortran->items.data, &fortran->band, skipped, step);
		to += step * griddle_dtype_bytes(fortran->band.dtype);
		first += step;
		count -= step;
	}
	return 0;
}

void fortran_done(struct fortran *fortran)
{
	spool_done(&fortran->items);
	spool_done(&fortran->cache);
}
