/* The staging window: a shared buffer whose slots carry large operands in ordinary memory. */
#include <string.h>

#include "client/lib/internal.h"

/* Copy threads meet at the end of each slot, and each slot is a request, so they want large ones.
 * But fresh shared pages come at 1 GB/s, so a window grows only for a job that dwarfs it. */
#define MAX_THREADED_SLOT_BYTES (4 * MIB)
#define STAGED_BYTES_PER_SLOT_BYTE 128

/* The daemon's pinned memory is for all its clients. */
#define PINNED_BYTES_PER_SLOT_BYTE 32

/* Starting or waking the threads would cost a smaller job, or copy, more than they save. */
#define MIN_THREADED_TASK_BYTES (4 * MIB)
#define MIN_THREADED_COPY_BYTES (256 * KIB)

uint64_t window_most_slot_bytes(const struct griddle_conn *conn)
{
	return max_u64(conn->pinned_bytes / PINNED_BYTES_PER_SLOT_BYTE, MIN_SLOT_BYTES);
}

uint64_t window_best_slot_bytes(const struct griddle_conn *conn, const struct task *task)
{
	uint64_t most = min_u64(task->staged_bytes / STAGED_BYTES_PER_SLOT_BYTE,
				min_u64(MAX_THREADED_SLOT_BYTES, window_most_slot_bytes(conn)));
	uint64_t bytes = MIN_SLOT_BYTES;
	while (conn->copy_threads && !conn->window_was_refused && 2 * bytes <= most)
		bytes *= 2;
	return conn->window ? max_u64(bytes, conn->window->slot_bytes) : bytes;
}

static struct window *window_new(struct griddle_conn *conn, uint64_t slot_bytes, struct error *err)
{
	struct window *window = calloc(1, sizeof *window);
	if (!window) {
		error_set(err, ERROR_OUT_OF_MEMORY, "no memory for a staging window");
		return NULL;
	}
	window->buffer = buffer_new_attached(conn, WINDOW_SLOTS * slot_bytes, err);
	if (!window->buffer) {
		free(window);
		return NULL;
	}
	window->slot_bytes = slot_bytes;
	for (unsigned i = 0; i < WINDOW_SLOTS; i++)
		window->slots[i].offset = i * slot_bytes;
	return window;
}

void window_drop(struct window **holder)
{
	struct window *window = *holder;
	*holder = NULL;
	if (!window || --window->holders)
		return;
	region_release(window->buffer);
	free(window);
}

static struct window *window_hold(struct window *window)
{
	window->holders++;
	return window;
}

/* NULL if no open task has one that the daemon may yet take. */
static struct window *widest_open_window(struct griddle_conn *conn)
{
	struct window *widest = NULL;
	LIST_FOR_EACH(struct task, task, &conn->tasks, link) {
		struct window *window = task->window;
		if (window && !window->buffer->failure.code &&
		    (!widest || window->slot_bytes > widest->slot_bytes))
			widest = window;
	}
	return widest;
}

/* Slots for huge rows are not worth keeping. But a window is released only after every task queued
 * by then, so open tasks share one, and one that must grow doubles. */
static struct window *window_for_huge_rows(struct griddle_conn *conn, uint64_t slot_bytes,
					   struct error *err)
{
	struct window *open = widest_open_window(conn);
	if (open && open->slot_bytes >= slot_bytes)
		return open;
	uint64_t doubled = open ? min_u64(2 * open->slot_bytes, window_most_slot_bytes(conn)) : 0;
	return window_new(conn, round_up(max_u64(slot_bytes, doubled), SLOT_ALIGNMENT), err);
}

static struct window *window_to_keep(struct griddle_conn *conn, uint64_t slot_bytes,
				     struct error *err)
{
	if (conn->window && conn->window->slot_bytes >= slot_bytes)
		return conn->window;
	/* The old one goes first, so that the daemon can count on its pinned memory. */
	window_drop(&conn->window);
	struct window *window = window_new(conn, slot_bytes, err);
	if (window)
		conn->window = window_hold(window);
	return window;
}

int window_provide(struct griddle_conn *conn, struct task *task, uint64_t slot_bytes,
		   struct error *err)
{
	struct window *window = slot_bytes <= MAX_THREADED_SLOT_BYTES
					? window_to_keep(conn, slot_bytes, err)
					: window_for_huge_rows(conn, slot_bytes, err);
	if (!window)
		return error_code_status(err->code);
	task->window = window_hold(window);
	return 0;
}

void window_note_refusal(struct griddle_conn *conn, struct window *window)
{
	conn->window_was_refused |= window->slot_bytes > MIN_SLOT_BYTES;
	if (conn->window == window)
		window_drop(&conn->window);
}

struct slot *slot_take(struct window *window)
{
	for (struct slot *slot = window->slots; slot < window->slots + WINDOW_SLOTS; slot++) {
		if (!slot->busy) {
			slot->busy = true;
			slot->delivery_count = 0;
			return slot;
		}
	}
	return NULL;
}

/* The requests written so far go out first, so that the device moves one slot while we copy
 * another. */
static void memory_copy(struct griddle_conn *conn, const struct task *task, void *to,
			const void *from, size_t bytes)
{
	bool threaded = conn->copy_threads && task->staged_bytes >= MIN_THREADED_TASK_BYTES &&
			bytes >= MIN_THREADED_COPY_BYTES;
	if (threaded && !conn->copier)
		conn->copier = copier_new(conn->copy_threads, conn->spin_ns);
	if (threaded && conn->copier) {
		copier_start(conn->copier, to, from, bytes);
		conn_flush(conn);
		copier_finish(conn->copier);
	} else {
		conn_flush(conn);
		memcpy(to, from, bytes);
	}
}

void slot_place(struct griddle_conn *conn, const struct task *task, struct slot *slot,
		uint64_t offset, struct operand *operand, enum role role)
{
	const struct region *buffer = task->window->buffer;
	char *in_slot = buffer->data + slot->offset + offset;
	uint64_t bytes = operand->data ? operand->layout.bytes : 0;
	if (bytes && role_is_output(role))
		slot->deliveries[slot->delivery_count++] =
			(struct delivery){(void *)operand->data, in_slot, bytes};
	else if (bytes)
		memory_copy(conn, task, in_slot, operand->data, bytes);
	operand->place = PLACE_BUFFER;
	operand->id = buffer->id;
	operand->offset = slot->offset + offset;
	operand->data = NULL;
}

void slot_deliver(struct griddle_conn *conn, struct task *task, const struct slot *slot)
{
	for (unsigned i = 0; i < slot->delivery_count; i++) {
		const struct delivery *delivery = &slot->deliveries[i];
		memory_copy(conn, task, delivery->to, delivery->from, delivery->bytes);
		task->output_touched = true;
	}
}
