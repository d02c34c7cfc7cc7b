/* Moves an array in pieces: the device copies one slot while we read or write another.
 *
 * Touching fresh memory runs at about 1 GB/s, slower than reading a cached file into memory that
 * is already warm, so a small window that is reused beats a buffer of the file's size. */
#include "window.h"

#include <assert.h>

#include "progress.h"

#define SLOT_BYTES (512 * KIB)

/* Two slots keep us busy while the daemon answers promptly. More ride out its other clients, and
 * are worth their first touch only when there is much to move. */
#define FEW_SLOTS 2
#define LONG_TRANSFER_BYTES (128 * MIB)

enum direction {
	UPLOAD,
	DOWNLOAD
};

struct transfer {
	struct window *window;
	enum direction direction;
	const struct place *place;
};

static uint64_t slots_for(uint64_t array_bytes)
{
	if (array_bytes <= SLOT_BYTES)
		return 1;
	return array_bytes < LONG_TRANSFER_BYTES ? FEW_SLOTS : WINDOW_MAX_SLOTS;
}

int window_reserve(struct window *window, uint64_t array_bytes)
{
	uint64_t slot_bytes = min_u64(array_bytes, SLOT_BYTES);
	uint64_t slot_count = slots_for(array_bytes);
	if (slot_count * slot_bytes <= window->slot_count * window->slot_bytes)
		return 0;

	griddle_free(window->conn, window->memory);
	struct griddle_error error;
	void *memory;
	if (griddle_alloc(window->conn, slot_count * slot_bytes, &memory, &error) < 0)
		return fail_library(&error);
	window->memory = memory;
	window->slot_bytes = slot_bytes;
	window->slot_count = slot_count;
	return 0;
}

static uint64_t piece_count(const struct transfer *transfer)
{
	uint64_t slot_bytes = transfer->window->slot_bytes;
	uint64_t bytes = transfer->place->layout.bytes;
	return bytes ? round_up(bytes, slot_bytes) / slot_bytes : 0;
}

static size_t piece_bytes(const struct transfer *transfer, uint64_t piece)
{
	uint64_t slot_bytes = transfer->window->slot_bytes;
	return min_u64(slot_bytes, transfer->place->layout.bytes - piece * slot_bytes);
}

static uint64_t piece_slot(const struct window *window, uint64_t piece)
{
	assert(window->slot_count > 0);
	return piece % window->slot_count;
}

static char *piece_memory(const struct window *window, uint64_t piece)
{
	return window->memory + piece_slot(window, piece) * window->slot_bytes;
}

static int collect_one(struct window *window)
{
	struct griddle_result result = {.size = sizeof result};
	int status = griddle_wait(window->conn, -1, &result);
	if (status == -EINTR)
		return 0;
	if (status < 0)
		return FAIL("cannot wait for the daemon: %s", strerror(-status));
	if (result.error.status < 0)
		return fail_library(&result.error);

	window->busy[result.tag] = false;
	stopwatch_add_transfer(window->stopwatch, &result);
	return 0;
}

static int wait_for_slot(struct window *window, uint64_t slot)
{
	int status = 0;
	while (!status && window->busy[slot])
		status = collect_one(window);
	return status;
}

static int submit_piece(const struct transfer *transfer, uint64_t piece)
{
	struct window *window = transfer->window;
	uint32_t dtype = transfer->place->layout.dtype;
	uint64_t count = piece_bytes(transfer, piece) / griddle_dtype_bytes(dtype);
	struct griddle_operand slot = {
		.data = piece_memory(window, piece), .count = count, .dtype = dtype};
	struct griddle_operand range = {
		.array = transfer->place->array,
		.offset = transfer->place->offset + piece * window->slot_bytes,
		.count = count,
		.dtype = dtype,
	};
	struct griddle_job copy = {
		.size = sizeof copy,
		.op = GRIDDLE_COPY,
		.flags = window->flags,
		.tag = piece_slot(window, piece),
		.in = transfer->direction == UPLOAD ? slot : range,
		.out = transfer->direction == UPLOAD ? range : slot,
	};

	struct griddle_error error;
	int submitted;
	/* A daemon may allow fewer open jobs than we have slots. */
	while ((submitted = griddle_submit(window->conn, &copy, &error)) == -EAGAIN) {
		int status = collect_one(window);
		if (status)
			return status;
	}
	if (submitted < 0)
		return fail_library(&error);
	window->busy[copy.tag] = true;
	return 0;
}

int window_upload(struct window *window, struct input *input, const struct place *place)
{
	const struct transfer transfer = {window, UPLOAD, place};
	int status = 0;

	progress_phase("uploading", place->layout.bytes);
	for (uint64_t piece = 0; !status && piece < piece_count(&transfer); piece++) {
		status = wait_for_slot(window, piece_slot(window, piece));
		if (!status)
			status = input_read(input, piece_memory(window, piece),
					    piece_bytes(&transfer, piece));
		if (!status)
			status = submit_piece(&transfer, piece);
		progress_advance(piece_bytes(&transfer, piece));
	}
	for (uint64_t slot = 0; !status && slot < window->slot_count; slot++)
		status = wait_for_slot(window, slot);
	return status;
}

int window_download(struct window *window, const struct place *place, window_receiver *receive,
		    void *context)
{
	const struct transfer transfer = {window, DOWNLOAD, place};
	uint64_t count = piece_count(&transfer);
	uint64_t requested = 0;
	int status = 0;

	progress_phase("downloading", place->layout.bytes);
	for (uint64_t piece = 0; !status && piece < count; piece++) {
		while (!status && requested < min_u64(count, piece + window->slot_count))
			status = submit_piece(&transfer, requested++);
		if (!status)
			status = wait_for_slot(window, piece_slot(window, piece));
		if (!status)
			status = receive(context, piece_memory(window, piece),
					 piece_bytes(&transfer, piece));
		progress_advance(piece_bytes(&transfer, piece));
	}
	return status;
}
