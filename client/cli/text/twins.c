/* A hash table with open addressing. Its seed differs from run to run, so that no file can be made
 * to collide in it. */
#include "twins.h"

#include "util/spool.h"

#define FIRST_SLOTS SMALL_IF_FUZZING(1024, 2)

struct slot {
	uint64_t fingerprint;
	uint64_t row_number; /* from 1; 0 if the slot is free */
};

struct slots {
	struct spool memory;
	size_t count, used;
	uint64_t seed;
};

/* The next slot to try after this many. */
static struct slot *slot_for(const struct slots *slots, uint64_t fingerprint, size_t tried)
{
	uint64_t hash = fingerprint ^ slots->seed;
	for (int round = 0; round < 2; round++)
		hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
	return (struct slot *)slots->memory.data +
	       (((hash ^ hash >> 32) + tried) & (slots->count - 1));
}

static int grow(struct slots *slots)
{
	struct slots old = *slots;
	AUTO_SPOOL old_memory = old.memory;
	slots->memory = (struct spool){0};
	slots->count = max_u64(2 * old.count, FIRST_SLOTS);
	int status = spool_reserve(&slots->memory, slots->count * sizeof(struct slot), "the keys");
	if (status)
		return status;
	memset(slots->memory.data, 0, slots->count * sizeof(struct slot));
	for (size_t i = 0; i < old.count; i++) {
		const struct slot *kept = (const struct slot *)old_memory.data + i;
		struct slot *slot = NULL;
		for (size_t tried = 0; kept->row_number && (!slot || slot->row_number); tried++)
			slot = slot_for(slots, kept->fingerprint, tried);
		if (slot)
			*slot = *kept;
	}
	return 0;
}

int twins_find(uint64_t *rows, size_t count,
	       bool (*are_equal)(const void *context, size_t a, size_t b), const void *context)
{
	struct slots slots = {.seed = now_ns() * 0x9e3779b97f4a7c15};
	int status = 0;
	for (size_t row = 0; row < count; row++) {
		status = 3 * slots.used >= 2 * slots.count ? grow(&slots) : 0;
		if (status)
			break;
		struct slot *slot;
		size_t tried = 0;
		do
			slot = slot_for(&slots, rows[row], tried++);
		while (slot->row_number &&
		       (slot->fingerprint != rows[row] ||
			(are_equal && !are_equal(context, slot->row_number - 1, row))));
		if (!slot->row_number) {
			*slot = (struct slot){rows[row], row + 1};
			slots.used++;
		}
		rows[row] = slot->row_number - 1;
	}
	spool_done(&slots.memory);
	return status;
}
