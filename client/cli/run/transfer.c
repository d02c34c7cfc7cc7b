/* Cuts an upload or a download into copies of one slot each. */
#include "transfer.h"

struct transfer {
	const struct window *window;
	const struct place *place;
	bool upward;
};

static int make_copy(void *context, struct piece *piece)
{
	const struct transfer *transfer = context;
	const struct place *place = transfer->place;
	uint64_t slot_bytes = transfer->window->shape.slot_bytes, start = piece->index * slot_bytes;
	uint64_t bytes = min_u64(slot_bytes, place->layout.bytes - start);
	uint32_t dtype = place->layout.dtype;
	uint64_t count = bytes / griddle_dtype_bytes(dtype);

	struct griddle_operand slot = {.data = piece->memory, .count = count, .dtype = dtype};
	struct griddle_operand range = {.array = place->array,
					.offset = place->offset + start,
					.count = count,
					.dtype = dtype};
	piece->job = (struct griddle_job){
		.size = sizeof piece->job,
		.op = GRIDDLE_COPY,
		.flags = transfer->window->flags,
		.in = transfer->upward ? slot : range,
		.out = transfer->upward ? range : slot,
	};
	piece->out = piece->memory;
	piece->out_bytes = transfer->upward ? 0 : bytes;
	return 0;
}

static struct conveyor conveyor_of(struct window *window, struct transfer *transfer)
{
	uint64_t slot_bytes = window->shape.slot_bytes, bytes = transfer->place->layout.bytes;
	return (struct conveyor){
		.window = window,
		.piece_count = bytes ? round_up(bytes, slot_bytes) / slot_bytes : 0,
		.make_job = make_copy,
		.context = transfer,
	};
}

int transfer_up(struct window *window, struct input *input, const struct place *place)
{
	struct transfer transfer = {.window = window, .place = place, .upward = true};
	struct conveyor conveyor = conveyor_of(window, &transfer);
	conveyor.input = input;
	conveyor.in_bytes = place->layout.bytes;
	conveyor.piece_in_bytes = window->shape.slot_bytes;
	return conveyor_run(&conveyor);
}

int transfer_down(struct window *window, const struct place *place, struct receiver receiver)
{
	struct transfer transfer = {.window = window, .place = place};
	struct conveyor conveyor = conveyor_of(window, &transfer);
	conveyor.receiver = receiver;
	return conveyor_run(&conveyor);
}
