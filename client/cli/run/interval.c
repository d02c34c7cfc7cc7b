/* Finds how long an interval job's result must be, from its segments and destinations.
 *
 * Bad offsets only have to give some length here: the job refuses them, naming the position. */
#include "run.h"

#define BLOCK_COUNT (64 * KIB)

/* Some items of an index operand, in its own dtype. */
struct block {
	const struct place *place;
	void *items;
};

/* Negative items, and unsigned ones that would be so as int64, count as 0. */
static uint64_t block_item(const struct block *block, uint64_t index)
{
	const void *items = block->items;
	uint32_t dtype = block->place->layout.dtype;
	bool is_signed = dtype >= GRIDDLE_INT8 && dtype <= GRIDDLE_INT64;
	switch (griddle_dtype_bytes(dtype)) {
	case sizeof(uint8_t):
		return is_signed && ((const int8_t *)items)[index] < 0
			       ? 0
			       : ((const uint8_t *)items)[index];
	case sizeof(uint16_t):
		return is_signed && ((const int16_t *)items)[index] < 0
			       ? 0
			       : ((const uint16_t *)items)[index];
	case sizeof(uint32_t):
		return is_signed && ((const int32_t *)items)[index] < 0
			       ? 0
			       : ((const uint32_t *)items)[index];
	default:
		return ((const int64_t *)items)[index] < 0 ? 0 : ((const uint64_t *)items)[index];
	}
}

static int find_last_offset(struct run *run, uint64_t *ret_length)
{
	uint64_t item = 0;
	const struct block last = {&job_input_of(run, &run->job.segments)->place, &item};
	int status = place_fetch(last.place, run->conn, last.place->layout.count - 1, 1, &item);
	*ret_length = block_item(&last, 0);
	return status;
}

static uint64_t furthest_end(const struct block *offsets, const struct block *to, uint64_t count)
{
	uint64_t end = 0;
	for (uint64_t i = 0; i < count; i++) {
		uint64_t start = block_item(offsets, i), stop = block_item(offsets, i + 1);
		if (stop > start)
			end = max_u64(end, block_item(to, i) + (stop - start));
	}
	return end;
}

static int find_furthest_end(struct run *run, uint64_t *ret_length)
{
	AUTO_FREE uint64_t *memory = malloc((2 * BLOCK_COUNT + 1) * sizeof *memory);
	if (!memory)
		return FAIL("out of memory");
	const struct block to = {&job_input_of(run, &run->job.to)->place, memory};
	const struct block offsets = {&job_input_of(run, &run->job.segments)->place,
				      memory + BLOCK_COUNT};

	uint64_t segment_count = to.place->layout.count;
	for (uint64_t first = 0; first < segment_count; first += BLOCK_COUNT) {
		uint64_t count = min_u64(segment_count - first, BLOCK_COUNT);
		int status = place_fetch(offsets.place, run->conn, first, count + 1, offsets.items);
		if (!status)
			status = place_fetch(to.place, run->conn, first, count, to.items);
		if (status)
			return status;
		*ret_length = max_u64(*ret_length, furthest_end(&offsets, &to, count));
	}
	return 0;
}

bool interval_length_is_open(const struct run *run)
{
	return arguments_are_for_intervals(run->arguments) &&
	       !arguments_have(run->arguments, CLI_LENGTH) && !run->results[0].name.has_range;
}

/* describe_results has seen that the operands are integers, with one more offset than segments. */
int interval_find_length(struct run *run)
{
	uint64_t length = 0;
	int status = run->arguments->to_path ? find_furthest_end(run, &length)
					     : find_last_offset(run, &length);
	run->job.out.count = length;
	return status ? status : describe_job(run, &run->job, &run->results[0].place.layout);
}
