/* The main thread leads every piece through its stages, in order, and alone talks to the daemon.
 * It hands the crew what is a plain copy from or to a file. The rest, such as pipes, text and
 * plots, it does itself. */
#include "conveyor.h"

#include <assert.h>

#include "progress.h"

struct slot {
	struct piece piece;
	bool on_device; /* its job has not been collected */
	struct errand errand;
	const struct belt *belt;
	uint64_t file_offset; /* of the errand's bytes */
	size_t read_bytes;
	int errand_status; /* 0 or a negative errno */
};

/* A conveyor as it runs. */
struct belt {
	const struct conveyor *conveyor;
	struct window *window;
	bool crew_reads, crew_writes;
	uint64_t in_offset; /* of the first piece in its file, if the crew reads */
	/* How many pieces have reached each stage, so each is at most the one before: */
	uint64_t filling, filled, submitted, draining, retired;
	uint64_t uncollected;
	bool daemon_is_full; /* it allows fewer open jobs than we have slots */
	struct slot slots[WINDOW_MAX_SLOTS];
};

_Static_assert(WINDOW_MAX_SLOTS + 2 * FILE_MAP_MAX_PREPARERS <= CREW_MAX_ERRANDS,
	       "the crew's queue has room for every errand");

static uint64_t slot_number(const struct belt *belt, uint64_t index)
{
	assert(belt->window->shape.slot_count > 0);
	return index % belt->window->shape.slot_count;
}

static struct slot *slot_of(struct belt *belt, uint64_t index)
{
	return &belt->slots[slot_number(belt, index)];
}

static void read_piece(struct errand *errand)
{
	struct slot *slot = CONTAINER_OF(errand, struct slot, errand);
	slot->errand_status =
		source_read_at(&slot->belt->conveyor->input->source, slot->piece.memory,
			       slot->piece.in_bytes, slot->file_offset, &slot->read_bytes);
}

static void write_piece(struct errand *errand)
{
	struct slot *slot = CONTAINER_OF(errand, struct slot, errand);
	slot->errand_status =
		file_map_write(&slot->belt->conveyor->receiver.output->map, slot->piece.out,
			       slot->piece.out_bytes, slot->file_offset);
}

static void post(struct slot *slot, void (*run)(struct errand *errand), uint64_t file_offset)
{
	slot->errand.run = run;
	slot->file_offset = file_offset;
	crew_post(slot->belt->window->crew, &slot->errand);
}

static int begin_filling(struct belt *belt)
{
	const struct conveyor *conveyor = belt->conveyor;
	const struct window *window = belt->window;
	uint64_t index = belt->filling++, start = index * conveyor->piece_in_bytes;
	struct slot *slot = slot_of(belt, index);
	slot->belt = belt;
	slot->piece = (struct piece){
		.index = index,
		.memory = window->memory + slot_number(belt, index) * window->shape.slot_bytes,
		.in_bytes = min_u64(conveyor->piece_in_bytes, conveyor->in_bytes - start),
	};
	if (belt->crew_reads)
		post(slot, read_piece, belt->in_offset + start);
	else if (conveyor->input)
		return input_read(conveyor->input, slot->piece.memory, slot->piece.in_bytes);
	return 0;
}

static int end_filling(struct belt *belt)
{
	const struct conveyor *conveyor = belt->conveyor;
	struct slot *slot = slot_of(belt, belt->filled++);
	if (belt->crew_reads && slot->read_bytes < slot->piece.in_bytes)
		return input_fail_at(conveyor->input, slot->file_offset + slot->read_bytes,
				     slot->errand_status);
	progress_advance(slot->piece.in_bytes);
	return conveyor->make_job(conveyor->context, &slot->piece);
}

static int submit(struct belt *belt)
{
	struct slot *slot = slot_of(belt, belt->submitted);
	slot->piece.job.tag = slot->piece.index;
	struct griddle_error error;
	int submitted = griddle_submit(belt->window->conn, &slot->piece.job, &error);
	belt->daemon_is_full = submitted == -EAGAIN;
	if (submitted < 0)
		return belt->daemon_is_full ? 0 : fail_library(&error);
	slot->on_device = true;
	belt->submitted++;
	belt->uncollected++;
	return 0;
}

static int collect(struct belt *belt)
{
	struct griddle_result result = {.size = sizeof result};
	int status = griddle_wait(belt->window->conn, -1, &result);
	if (status == -EINTR)
		return 0;
	if (status < 0)
		return FAIL("cannot wait for the daemon: %s", strerror(-status));
	if (result.error.status < 0)
		return fail_library(&result.error);

	struct slot *slot = slot_of(belt, result.tag);
	slot->on_device = belt->daemon_is_full = false;
	belt->uncollected--;
	if (slot->piece.job.op == GRIDDLE_COPY)
		stopwatch_add_transfer(belt->window->stopwatch, &result);
	else
		stopwatch_add_piece(belt->window->stopwatch, &result);
	return 0;
}

static int begin_draining(struct belt *belt)
{
	const struct receiver *receiver = &belt->conveyor->receiver;
	struct slot *slot = slot_of(belt, belt->draining++);
	const struct piece *piece = &slot->piece;
	if (!piece->out_bytes || !receiver->take)
		return 0;
	if (!belt->crew_writes)
		return receiver->take(receiver->context, piece->out, piece->out_bytes);
	post(slot, write_piece, output_claim(receiver->output, piece->out_bytes));
	return 0;
}

static int retire(struct belt *belt)
{
	const struct slot *slot = slot_of(belt, belt->retired++);
	if (slot->errand_status < 0)
		return output_fail(belt->conveyor->receiver.output, slot->errand_status);
	if (!belt->conveyor->input)
		progress_advance(slot->piece.out_bytes);
	return 0;
}

/* Takes one step. Those that feed the device or the crew come before those that may block. */
static int advance(struct belt *belt)
{
	bool can_fill = belt->filling < min_u64(belt->conveyor->piece_count,
						belt->retired + belt->window->shape.slot_count);
	bool can_drain =
		belt->draining < belt->submitted && !slot_of(belt, belt->draining)->on_device;

	if (belt->submitted < belt->filled && !belt->daemon_is_full)
		return submit(belt);
	if (can_drain && belt->crew_writes)
		return begin_draining(belt);
	if (belt->retired < belt->draining && !slot_of(belt, belt->retired)->errand.pending)
		return retire(belt);
	if (can_fill && belt->crew_reads)
		return begin_filling(belt);
	if (belt->filled == belt->submitted && belt->filled < belt->filling &&
	    !slot_of(belt, belt->filled)->errand.pending)
		return end_filling(belt);
	if (can_fill)
		return begin_filling(belt);
	if (can_drain)
		return begin_draining(belt);
	if (belt->uncollected || belt->daemon_is_full)
		return collect(belt);
	crew_wait_for_any(belt->window->crew);
	return 0;
}

int conveyor_run(const struct conveyor *conveyor)
{
	struct crew *crew = conveyor->window->crew;
	struct belt belt = {
		.conveyor = conveyor,
		.window = conveyor->window,
		.crew_reads =
			crew->thread_count && conveyor->input && input_is_plain(conveyor->input),
		.crew_writes = conveyor->receiver.output,
	};
	int status = belt.crew_reads
			     ? input_claim(conveyor->input, conveyor->in_bytes, &belt.in_offset)
			     : 0;
	while (!status && belt.retired < conveyor->piece_count)
		status = advance(&belt);
	for (size_t i = 0; i < COUNT_OF(belt.slots); i++)
		crew_wait_for(crew, &belt.slots[i].errand);
	return status;
}
