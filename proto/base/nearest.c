/* Ranks names by how likely a word is to be a slip for each. */
#include "proto/base/nearest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

/* The likeliest comes first. */
enum likeness {
	SAME,
	WORD_BEGINS_NAME,
	ONE_SLIP,
	TWO_SLIPS,
	NAME_BEGINS_WORD,
	UNLIKE
};

static int folded(char letter)
{
	return letter == '_' || letter == ' ' ? '-' : tolower((unsigned char)letter);
}

static size_t shared_bytes(const char *word, const char *name)
{
	size_t bytes = 0;
	while (word[bytes] && folded(word[bytes]) == folded(name[bytes]))
		bytes++;
	return bytes;
}

/* A slip adds, drops or changes a letter, or swaps two neighbours. `slips` bounds the depth. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool is_within(unsigned slips, const char *word, const char *name)
{
	size_t shared = shared_bytes(word, name);
	word += shared;
	name += shared;
	if (!*word && !*name)
		return true;
	if (slips-- == 0)
		return false;
	if (!*word || !*name)
		return strlen(word) + strlen(name) <= slips + 1;

	bool are_swapped = folded(word[0]) == folded(name[1]) && folded(word[1]) == folded(name[0]);
	return is_within(slips, word + 1, name) || is_within(slips, word, name + 1) ||
	       is_within(slips, word + 1, name + 1) ||
	       (are_swapped && is_within(slips, word + 2, name + 2));
}

/* Short words are all close to each other, so each kind of likeness needs a least length. */
static enum likeness likeness_of(const char *word, const char *name)
{
	size_t shared = shared_bytes(word, name);
	size_t longer = strlen(word) > strlen(name) ? strlen(word) : strlen(name);
	if (shared == longer)
		return SAME;
	if (shared >= 2 && !word[shared])
		return WORD_BEGINS_NAME;
	if (longer >= 3 && is_within(1, word, name))
		return ONE_SLIP;
	if (longer >= 7 && is_within(2, word, name))
		return TWO_SLIPS;
	return shared >= 4 && !name[shared] ? NAME_BEGINS_WORD : UNLIKE;
}

const char *nearest(const char *word, const char *const names[], size_t count)
{
	const char *best = NULL;
	enum likeness best_likeness = UNLIKE;
	for (size_t i = 0; i < count; i++) {
		enum likeness likeness = names[i] ? likeness_of(word, names[i]) : UNLIKE;
		if (likeness < best_likeness) {
			best = names[i];
			best_likeness = likeness;
		}
	}
	return best;
}
