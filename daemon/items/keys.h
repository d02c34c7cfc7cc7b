/* Comparing, merging, numbering and hashing keys of several columns. */
#pragma once

#include "daemon/items/values.h"

ITEM_RULE bool keys_have_column(const struct key_columns *keys, unsigned column)
{
	return column <= MAX_MORE_KEYS && keys->dtypes[column] != DTYPE_NONE;
}

ITEM_RULE enum dtype key_dtype(const struct key_columns *keys, unsigned column)
{
	// NOLINTNEXTLINE(*EnumCastOutOfRange): the analyzer cannot know that the byte is a dtype
	return (enum dtype)keys->dtypes[column];
}

ITEM_RULE uint64_t key_load(const struct key_columns *keys, unsigned column, uint64_t i)
{
	enum dtype dtype = key_dtype(keys, column);
	struct key_rule rule = key_rule_for(dtype, false);
	return key_of(bits_load(keys->items[column], dtype_bytes(dtype), i), &rule);
}

/* Negative, 0 or positive, as key i comes before, ties with or comes after key k. Columns before
 * this one are taken to tie. */
ITEM_RULE int keys_compare(const struct key_columns *keys, unsigned column, uint64_t i, uint64_t k)
{
	for (; keys_have_column(keys, column); column++) {
		uint64_t a = key_load(keys, column, i), b = key_load(keys, column, k);
		if (a != b)
			return a < b ? -1 : 1;
	}
	return 0;
}

/* Stretches are a multiple of this. Each item of a STEP_MERGE searches once, and writes as many. */
#define MERGED_AT_ONCE 128

/* The next position of a stretch that is being merged, with the first column of its key. */
struct merge_head {
	uint64_t next, end, position, key;
};

ITEM_RULE void merge_head_load(const struct merge_step *merge, const void *in,
			       struct merge_head *head)
{
	if (head->next >= head->end)
		return;
	head->position = bits_load(in, merge->position_bytes, head->next);
	head->key = key_load(&merge->keys, 0, head->position);
}

/* The left one wins a tie, which keeps the order stable. */
ITEM_RULE bool merge_takes_left(const struct merge_step *merge, const struct merge_head *left,
				const struct merge_head *right)
{
	if (left->next >= left->end || right->next >= right->end)
		return left->next < left->end;
	if (left->key != right->key)
		return left->key < right->key;
	return keys_compare(&merge->keys, 1, left->position, right->position) <= 0;
}

ITEM_RULE void merge_item(const struct merge_step *merge, const void *in, void *out, uint64_t i)
{
	uint64_t first = i * MERGED_AT_ONCE, begin = first - first % (2 * merge->stretch_items);
	uint64_t middle = min_u64(begin + merge->stretch_items, merge->keys.count);
	uint64_t end = min_u64(middle + merge->stretch_items, merge->keys.count);
	struct merge_head left = {0, middle, 0, 0}, right = {0, end, 0, 0};
	/* The results before `first` use up the left stretch as far as some point in this range. */
	uint64_t low = begin + (first - begin - min_u64(first - begin, end - middle));
	uint64_t high = min_u64(first, middle);
	while (low < high) {
		left.next = low + (high - low) / 2;
		right.next = middle + (first - left.next) - 1;
		merge_head_load(merge, in, &left);
		merge_head_load(merge, in, &right);
		if (merge_takes_left(merge, &left, &right))
			low = left.next + 1;
		else
			high = left.next;
	}
	left.next = low;
	right.next = middle + (first - low);
	merge_head_load(merge, in, &left);
	merge_head_load(merge, in, &right);
	for (uint64_t to = first; to < min_u64(first + MERGED_AT_ONCE, end); to++) {
		bool takes_left = merge_takes_left(merge, &left, &right);
		struct merge_head taken = takes_left ? left : right;
		bits_store(out, merge->position_bytes, to, taken.position);
		taken.next++;
		merge_head_load(merge, in, &taken);
		left = takes_left ? taken : left;
		right = takes_left ? right : taken;
	}
}

ITEM_RULE uint64_t mark_word_count(uint64_t keys)
{
	return (keys + MARKS_PER_WORD - 1) / MARKS_PER_WORD;
}

ITEM_RULE uint32_t *run_marks(const struct runs_step *runs)
{
	return (uint32_t *)(runs->tallies + mark_word_count(runs->keys.count) + 1);
}

/* Where the key of this rank lies. */
ITEM_RULE uint64_t run_position(const struct runs_step *runs, const void *order, uint64_t rank)
{
	return order ? bits_load(order, runs->position_bytes, rank) : rank;
}

ITEM_RULE unsigned marks_count(uint32_t marks)
{
#ifdef __CUDA_ARCH__
	return __popc(marks);
#else
	return __builtin_popcount(marks);
#endif
}

ITEM_RULE void run_number_item(const struct runs_step *runs, const void *order, void *out,
			       uint64_t i)
{
	uint32_t up_to_own = run_marks(runs)[i / MARKS_PER_WORD]
			     << (MARKS_PER_WORD - 1 - i % MARKS_PER_WORD);
	uint64_t number = runs->tallies[i / MARKS_PER_WORD] + marks_count(up_to_own) - 1;
	if (up_to_own >> (MARKS_PER_WORD - 1))
		bits_store(runs->offsets, runs->position_bytes, number, i);
	if (i + 1 == runs->keys.count)
		bits_store(runs->offsets, runs->position_bytes, number + 1, i + 1);
	if (out)
		((int64_t *)out)[run_position(runs, order, i)] = (int64_t)number;
}

/* A key's code is its columns side by side, or if they have over 64 bits a digest of them. A table
 * holds codes in slots, and has one more slot for the code that stands for an empty one. */
#define EMPTY_CODE UINT64_MAX

/* With ordinary keys, fewer than one table in a million needs more. */
#define MAX_PROBED_SLOTS 256

ITEM_RULE unsigned keys_bits(const struct key_columns *keys)
{
	unsigned bits = 0;
	for (unsigned column = 0; keys_have_column(keys, column); column++)
		bits += 8 * dtype_bytes(key_dtype(keys, column));
	return bits;
}

/* Stirs the bits, one to one. The high ones of the result depend on all of them. */
ITEM_RULE uint64_t code_mix(uint64_t code)
{
	code = (code ^ code >> 32) * 0x9e3779b97f4a7c15;
	return (code ^ code >> 32) * 0xd6e8feb86659fd93;
}

ITEM_RULE uint64_t code_extend(uint64_t code, uint64_t key, enum dtype dtype, bool is_digest)
{
	return (is_digest ? code_mix(code) : code << (8 * dtype_bytes(dtype) % 64)) ^ key;
}

/* Whether each code is its own slot, so that the step cannot give up. */
ITEM_RULE bool hash_is_direct(const struct hash_step *hash)
{
	return keys_bits(&hash->keys) <= hash->slots_log2;
}

ITEM_RULE uint32_t hash_slot_count(const struct hash_step *hash)
{
	return (1U << hash->slots_log2) + !hash_is_direct(hash);
}

ITEM_RULE uint32_t hash_most_keys(const struct hash_step *hash)
{
	return (hash_is_direct(hash) ? 8U : 5U) << (hash->slots_log2 - 3);
}

ITEM_RULE uint64_t *hash_count(const struct hash_step *hash)
{
	return (uint64_t *)hash->members + hash_most_keys(hash);
}

/* Of the slots that the step writes for the keys. */
ITEM_RULE enum dtype hash_slot_dtype(const struct hash_step *hash)
{
	return hash_slot_count(hash) <= UINT16_MAX + 1 ? DTYPE_UINT16 : DTYPE_UINT32;
}

/* Where the search for a code begins. It is even, since a GPU reads two slots at once. */
ITEM_RULE uint32_t hash_home(const struct hash_step *hash, uint64_t code)
{
	return (uint32_t)(code_mix(code) >> (64 - hash->slots_log2)) & ~1U;
}

/* The step's scratch has a word of inverted code and one of member for each slot, and then two
 * for the backend. The step clears it. A member is a key's position plus one. */
ITEM_RULE uint64_t hash_scratch_bytes(const struct hash_step *hash)
{
	return (2 * (uint64_t)hash_slot_count(hash) + 2) * sizeof(uint64_t);
}
