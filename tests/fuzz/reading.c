/* Each piece has an allocation of its own, so that ASan sees a reader that writes too much. */
#include "tests/fuzz/reading.h"

void reading_done(struct reading *reading)
{
	spool_done(&reading->items);
}

static void check_layout(const struct griddle_layout *layout)
{
	CHECK(layout->ndim <= GRIDDLE_MAX_DIMS && griddle_dtype_bytes(layout->dtype));
	uint64_t count = 1, bytes;
	for (uint32_t axis = 0; axis < layout->ndim; axis++)
		CHECK(!__builtin_mul_overflow(count, layout->shape[axis], &count));
	CHECK(!__builtin_mul_overflow(count, griddle_dtype_bytes(layout->dtype), &bytes));
	CHECK_EQUAL(layout->count, count);
	CHECK_EQUAL(layout->bytes, bytes);
}

static void keep(struct reading *reading, const char *piece, size_t bytes)
{
	if (!reading->status)
		CHECK_EQUAL(spool_append(&reading->items, piece, bytes, "the reading"), 0);
}

struct reading read_in_pieces(struct input *input, size_t piece_bytes)
{
	struct reading reading = {.layout = input->layout};
	check_layout(&input->layout);
	piece_bytes = round_up(piece_bytes, griddle_dtype_bytes(input->layout.dtype));
	while (!reading.status && reading.items.used < input->layout.bytes) {
		size_t bytes = min_u64(piece_bytes, input->layout.bytes - reading.items.used);
		AUTO_FREE char *piece = malloc(bytes);
		CHECK(piece);
		reading.status = input_read(input, piece, bytes);
		keep(&reading, piece, bytes);
	}
	return reading;
}

struct reading read_as_it_comes(struct input *input, size_t piece_bytes)
{
	struct reading reading = {.layout = input->layout};
	check_layout(&input->layout);
	size_t unit_bytes = griddle_dtype_bytes(input->layout.dtype) *
			    (input->signal.flags & GRIDDLE_SIGNAL_IQ ? 2 : 1);
	piece_bytes = round_up(piece_bytes, unit_bytes);
	AUTO_FREE char *piece = malloc(piece_bytes);
	CHECK(piece);
	while (!reading.status && !input->ended) {
		size_t bytes = 0;
		reading.status = input_read_some(input, piece, piece_bytes, &bytes);
		/* The writer has finished, so there is never a reason to give nothing. */
		CHECK(reading.status || input->ended || bytes);
		CHECK(bytes <= piece_bytes && bytes % unit_bytes == 0);
		keep(&reading, piece, bytes);
	}
	return reading;
}

struct reading read_path(const char *path, const struct input_options *options, size_t piece_bytes)
{
	struct input input;
	struct reading reading = {.status = input_open(&input, path, options)};
	if (!reading.status)
		reading = read_in_pieces(&input, piece_bytes);
	input_done(&input);
	return reading;
}

void check_same_items(const struct reading *a, const struct reading *b)
{
	CHECK_EQUAL(a->layout.dtype, b->layout.dtype);
	CHECK_EQUAL(a->items.used, b->items.used);
	CHECK(!a->items.used || memcmp(a->items.data, b->items.data, a->items.used) == 0);
}
