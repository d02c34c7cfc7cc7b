/* The staging window: a shared buffer whose slots carry large operands in ordinary memory.
 *
 * A task gets its window when its turn to be sent comes. The daemon may refuse any window, so a
 * task waits to hear of a new one, and can then settle for less. The last resort is a window with
 * no buffer, whose slots only pace the parts that go in the messages themselves. */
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

static bool are_huge(uint64_t slot_bytes)
{
	return slot_bytes > MAX_THREADED_SLOT_BYTES;
}

/* What suits the task, whatever came before it. */
static uint64_t own_slot_bytes(const struct griddle_conn *conn, const struct task *task)
{
	uint64_t most = min_u64(task->staged_bytes / STAGED_BYTES_PER_SLOT_BYTE,
				min_u64(MAX_THREADED_SLOT_BYTES, window_most_slot_bytes(conn)));
	uint64_t bytes = MIN_SLOT_BYTES;
	while (conn->copy_threads && 2 * bytes <= most)
		bytes *= 2;
	return max_u64(bytes, task->needed_slot_bytes);
}

static uint64_t best_slot_bytes(const struct griddle_conn *conn, const struct task *task)
{
	/* Doubling saves making a window for each of many jobs whose rows grow. */
	uint64_t present = conn->window ? conn->window->slot_bytes : 0;
	if (are_huge(present) && task->needed_slot_bytes > present)
		return max_u64(task->needed_slot_bytes,
			       round_up(min_u64(2 * present, window_most_slot_bytes(conn)),
					SLOT_ALIGNMENT));
	return own_slot_bytes(conn, task);
}

static uint64_t wished_slot_bytes(const struct griddle_conn *conn, const struct task *task)
{
	if (task->wish == WISH_BEST)
		return best_slot_bytes(conn, task);
	return task->wish == WISH_NEEDED ? task->needed_slot_bytes : MIN_SLOT_BYTES;
}

static struct window *window_new(struct griddle_conn *conn, uint64_t slot_bytes, bool is_pinned)
{
	struct error ignored;
	struct window *window = calloc(1, sizeof *window);
	if (!window)
		return NULL;
	if (is_pinned)
		window->buffer = window_buffer_new(conn, WINDOW_SLOTS * slot_bytes, &ignored);
	if (is_pinned && !window->buffer) {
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
	if (window->buffer)
		region_release(window->buffer);
	free(window);
}

static struct window *window_hold(struct window *window)
{
	window->holders++;
	return window;
}

/* Gives the window to this task and, if it is pinned, to those after it. */
static void task_begin(struct griddle_conn *conn, struct task *task)
{
	if (task->window->buffer && conn->window != task->window) {
		window_drop(&conn->window);
		conn->window = window_hold(task->window);
	}
	/* Where a scan is cut decides its float bits, which an earlier job's window must not
	 * change. */
	uint64_t most = task->jobs[0].op == OP_SCAN
				? own_slot_bytes(conn, task)
				: max_u64(task->needed_slot_bytes, MAX_THREADED_SLOT_BYTES);
	cut_plan(conn, task, min_u64(task->window->slot_bytes, most));
	undo_begin(task);
	stage_enter_or_skip(task, task->cut.kind ? STAGE_PIECES : STAGE_UPLOAD);
}

static bool some_task_has_a_window(const struct griddle_conn *conn)
{
	LIST_FOR_EACH(struct task, task, &conn->tasks, link) {
		if (task->window)
			return true;
	}
	return false;
}

static bool some_window_is_being_attached(const struct griddle_conn *conn)
{
	LIST_FOR_EACH(struct task, task, &conn->tasks, link) {
		if (task->kind == TASK_ATTACH && task->subject->is_window)
			return true;
	}
	return false;
}

static void wish_lower(struct task *task, uint64_t refused_slot_bytes)
{
	task->wish = refused_slot_bytes == MIN_SLOT_BYTES ? WISH_UNPINNED : task->wish + 1;
}

/* At first the old window stays, for the task to fall back on. After a refusal, or with nothing
 * smaller to try, it goes first, so that the daemon can count on its pinned memory. */
static bool window_ask_for(struct griddle_conn *conn, struct task *task, uint64_t slot_bytes)
{
	/* Or each job that gave up on a silent daemon would leave a window behind. */
	if (some_window_is_being_attached(conn))
		return false;
	if (task->wish != WISH_BEST || slot_bytes == MIN_SLOT_BYTES) {
		if (some_task_has_a_window(conn))
			return false;
		window_drop(&conn->window);
	}
	struct window *window = window_new(conn, slot_bytes, true);
	if (window)
		task->window = window_hold(window);
	else
		wish_lower(task, slot_bytes);
	return true;
}

static bool answer_take(struct griddle_conn *conn, struct task *task)
{
	if (some_window_is_being_attached(conn))
		return false;
	if (task->window->buffer->failure.code) {
		wish_lower(task, task->window->slot_bytes);
		window_drop(&task->window);
	} else {
		task_begin(conn, task);
	}
	return true;
}

static void task_begin_unpinned(struct griddle_conn *conn, struct task *task)
{
	uint64_t fitting_bytes = conn->max_chain_inline_bytes / SLOT_ALIGNMENT * SLOT_ALIGNMENT;
	struct window *window = window_new(conn, min_u64(MIN_SLOT_BYTES, fitting_bytes), false);
	if (!window) {
		task_fail_with(conn, task, ERROR_OUT_OF_MEMORY, "no memory for a staging window");
		return;
	}
	task->window = window_hold(window);
	task_begin(conn, task);
}

bool window_step(struct griddle_conn *conn, struct task *task)
{
	if (task->window)
		return answer_take(conn, task);
	if (task->wish == WISH_UNPINNED) {
		task_begin_unpinned(conn, task);
		return true;
	}
	uint64_t slot_bytes = wished_slot_bytes(conn, task);
	if (!conn->window || conn->window->slot_bytes < slot_bytes)
		return window_ask_for(conn, task, slot_bytes);
	task->window = window_hold(conn->window);
	task_begin(conn, task);
	return true;
}

static bool some_task_needs_huge_slots(const struct griddle_conn *conn)
{
	LIST_FOR_EACH(struct task, task, &conn->tasks, link) {
		if (are_huge(task->needed_slot_bytes))
			return true;
	}
	return false;
}

void window_leave(struct griddle_conn *conn, struct task *task)
{
	window_drop(&task->window);
	/* Slots for huge rows are not worth keeping. */
	if (conn->window && are_huge(conn->window->slot_bytes) && !some_task_needs_huge_slots(conn))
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
void memory_copy(struct griddle_conn *conn, const struct task *task, void *to, const void *from,
		 size_t bytes)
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
	char *in_slot = buffer ? buffer->data + slot->offset + offset : NULL;
	uint64_t bytes = operand->data ? operand->layout.bytes : 0;
	if (bytes && role_is_output(role))
		slot->deliveries[slot->delivery_count++] =
			(struct delivery){(void *)operand->data, in_slot, bytes, role};
	if (!buffer)
		return;
	if (bytes && !role_is_output(role))
		memory_copy(conn, task, in_slot, operand->data, bytes);
	operand->place = PLACE_BUFFER;
	operand->id = buffer->id;
	operand->offset = slot->offset + offset;
	operand->data = NULL;
}
