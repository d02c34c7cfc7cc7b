/* Makes room for operands, and presents them to the library. */
#include "place.h"

#include "util/report.h"

#define LEAST_PROBED_BYTES (16 * MIB)

int place_allocate_array(struct place *place, struct griddle_conn *conn)
{
	const struct griddle_layout *layout = &place->layout;
	struct griddle_error error;
	if (griddle_array_new(conn, layout->dtype, layout->ndim, layout->shape, &place->array,
			      &error) < 0)
		return fail_library(&error);

	/* An array that did not fit says so only when used. Fetch an item now, before reading a
	 * file, unless the file is so short that the round trip would show in its time. */
	double item[2];
	return layout->bytes >= LEAST_PROBED_BYTES ? place_fetch(place, conn, 0, 1, item) : 0;
}

int place_allocate(struct place *place, struct griddle_conn *conn)
{
	if (place->layout.bytes > INLINE_OPERAND_BYTES)
		return conn ? place_allocate_array(place, conn) : 0;
	place->memory = calloc(max_u64(place->layout.bytes, 1), 1);
	return place->memory ? 0 : FAIL("out of memory");
}

void place_done(struct place *place)
{
	free(place->memory);
	place->memory = NULL;
}

struct griddle_operand place_operand(const struct place *place)
{
	return (struct griddle_operand){
		.data = place->memory,
		.array = place->array,
		.shape = place->layout.shape,
		.offset = place->offset,
		.dtype = place->layout.dtype,
		.ndim = place->layout.ndim,
	};
}

int place_fetch(const struct place *place, struct griddle_conn *conn, uint64_t first,
		uint64_t count, void *ret_items)
{
	uint32_t dtype = place->layout.dtype;
	size_t item_bytes = griddle_dtype_bytes(dtype);
	if (place->memory) {
		memcpy(ret_items, (char *)place->memory + first * item_bytes, count * item_bytes);
		return 0;
	}

	const struct griddle_job copy = {
		.size = sizeof copy,
		.op = GRIDDLE_COPY,
		.in = {.array = place->array,
		       .offset = place->offset + first * item_bytes,
		       .count = count,
		       .dtype = dtype},
		.out = {.data = ret_items, .count = count, .dtype = dtype},
	};
	struct griddle_result result = {.size = sizeof result};
	return griddle_run(conn, &copy, &result) < 0 ? fail_library(&result.error) : 0;
}
