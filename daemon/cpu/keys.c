/* Finding equal keys: by a table of their codes, or as runs. */
#include "daemon/items/keys.h"

#include "daemon/cpu/cpu.h"

#define NO_SLOT UINT32_MAX

static uint64_t code_of(const struct key_columns *keys, bool is_digest, uint64_t i)
{
	uint64_t code = 0;
	for (unsigned column = 0; keys_have_column(keys, column); column++)
		code = code_extend(code, key_load(keys, column, i), key_dtype(keys, column),
				   is_digest);
	return code;
}

/* Takes an empty slot if the code has none yet. */
static uint32_t slot_find(const struct hash_step *hash, uint64_t *inverted_codes, uint64_t code)
{
	uint32_t past = 1U << hash->slots_log2, home = hash_home(hash, code);
	if (code == EMPTY_CODE)
		return past;
	for (uint32_t probe = 0; probe < MAX_PROBED_SLOTS; probe++) {
		uint32_t slot = (home + probe) & (past - 1);
		if (!inverted_codes[slot])
			inverted_codes[slot] = ~code;
		if (inverted_codes[slot] == ~code)
			return slot;
	}
	return NO_SLOT;
}

static uint64_t keys_hash(const struct step *step)
{
	const struct hash_step *hash = &step->hash;
	uint64_t *members = (uint64_t *)step->scratch + hash_slot_count(hash), count = 0;
	bool is_digest = keys_bits(&hash->keys) > 64, is_direct = hash_is_direct(hash);
	unsigned slot_bytes = dtype_bytes(hash_slot_dtype(hash));
	for (uint64_t i = 0; i < hash->keys.count; i++) {
		uint64_t code = code_of(&hash->keys, is_digest, i);
		uint32_t slot = is_direct ? code : slot_find(hash, step->scratch, code);
		if (slot == NO_SLOT || (!members[slot] && count == hash_most_keys(hash)))
			return NO_COUNT;
		if (!members[slot]) {
			members[slot] = i + 1;
			hash->slots[count] = slot;
			hash->members[count++] = (int64_t)i;
		}
		if (is_digest && keys_compare(&hash->keys, 0, i, members[slot] - 1))
			return NO_COUNT;
		if (hash->sizes)
			hash->sizes[slot]++;
		if (step->out)
			bits_store(step->out, slot_bytes, i, slot);
	}
	return count;
}

void cpu_hash(const struct step *step)
{
	memset(step->scratch, 0, hash_scratch_bytes(&step->hash));
	*hash_count(&step->hash) = keys_hash(step);
}

void cpu_mark_runs(const struct step *step)
{
	const struct runs_step *runs = &step->runs;
	uint64_t words = mark_word_count(runs->keys.count);
	uint32_t *marks = run_marks(runs);
	memset(runs->tallies, 0, (words + 1) * sizeof *runs->tallies);
	memset(marks, 0, words * sizeof *marks);
	for (uint64_t i = 0; i < runs->keys.count; i++) {
		if (i && !keys_compare(&runs->keys, 0, run_position(runs, step->in, i - 1),
				       run_position(runs, step->in, i)))
			continue;
		marks[i / MARKS_PER_WORD] |= 1U << i % MARKS_PER_WORD;
		runs->tallies[i / MARKS_PER_WORD]++;
	}
}
