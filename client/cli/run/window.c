/* Sizes and allocates the window.
 *
 * Touching and pinning fresh memory runs at about 1 GB/s, slower than reading a cached file into
 * memory that is already warm, so a small window that is reused beats a buffer of the file's size.
 * More and larger slots keep more threads busy and need fewer requests, and are worth their first
 * touch only when there is much to move. */
#include "window.h"

#include "place.h"
#include "util/report.h"

/* Holds whole items of any dtype, and can travel inside a message. */
#define NARROWEST_SLOT_BYTES SMALL_OPERAND_BYTES

#define UNSHARED_SLOTS 4

/* From sorts and scans of 8 MiB, 32 MiB, 128 MiB and 1 GiB on tmpfs, on an H200's host. A piece
 * keeps its slot while it is read and while it is written, so it gains more from further slots than
 * a copy does. */
static const struct {
	uint64_t least_bytes;
	struct window_shape for_copies, for_pieces;
} shapes[] = {
	{GIB, {MIB, 16}, {MIB, 16}},
	{128 * MIB, {MIB, 8}, {MIB, 8}},
	{24 * MIB, {512 * KIB, 8}, {512 * KIB, 8}},
	{12 * MIB, {256 * KIB, 8}, {256 * KIB, 8}},
	{4 * MIB, {256 * KIB, 4}, {128 * KIB, 8}},
	{0, {512 * KIB, 2}, {128 * KIB, 8}},
};

static size_t find_shapes(uint64_t bytes)
{
	size_t row = 0;
	while (bytes < shapes[row].least_bytes)
		row++;
	return row;
}

struct window_shape window_shape_for_copies(uint64_t bytes)
{
	struct window_shape shape = shapes[find_shapes(bytes)].for_copies;
	return bytes > shape.slot_bytes ? shape : (struct window_shape){bytes, 1};
}

struct window_shape window_shape_for_pieces(uint64_t bytes)
{
	return shapes[find_shapes(bytes)].for_pieces;
}

static uint64_t bytes_of(struct window_shape shape)
{
	return shape.slot_count * shape.slot_bytes;
}

bool window_lacks_room(const struct griddle_error *error)
{
	return error->status == -ENOMEM || error->status == -EDQUOT || error->status == -E2BIG;
}

void window_release(struct window *window)
{
	if (!window->unshared)
		griddle_free(window->conn, window->memory);
	free(window->unshared);
	window->memory = window->unshared = NULL;
	window->shape = (struct window_shape){0};
}

int window_try_reserve(struct window *window, struct window_shape shape,
		       struct griddle_error *error)
{
	if (bytes_of(shape) <= bytes_of(window->shape) &&
	    shape.slot_bytes <= window->shape.slot_bytes)
		return 0;

	window_release(window);
	void *memory;
	while (griddle_alloc(window->conn, bytes_of(shape), &memory, error) < 0) {
		if (shape.slot_count == 1 || !window_lacks_room(error))
			return error->status;
		shape.slot_count /= 2;
	}
	window->memory = memory;
	window->shape = shape;
	return 0;
}

static int reserve_unshared(struct window *window)
{
	window->shape = (struct window_shape){NARROWEST_SLOT_BYTES, UNSHARED_SLOTS};
	window->memory = window->unshared = malloc(bytes_of(window->shape));
	return window->memory ? 0 : FAIL("out of memory");
}

int window_reserve(struct window *window, struct window_shape shape)
{
	struct griddle_error error;
	while (window_try_reserve(window, shape, &error) < 0) {
		if (!window_lacks_room(&error))
			return fail_library(&error);
		if (shape.slot_bytes <= NARROWEST_SLOT_BYTES)
			return reserve_unshared(window);
		shape = (struct window_shape){round_up(shape.slot_bytes / 2, NARROWEST_SLOT_BYTES),
					      1};
	}
	return 0;
}
