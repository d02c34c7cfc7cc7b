/* The checksum of saved files. It finds damage, not tampering. docs/saved-arrays.md defines it. */
#pragma once

#include <endian.h>
#include <string.h>

#include "proto/base/base.h"

#define CHECKSUM_START 1

/* Each step can be undone, so a change within one word always changes the result. */
static inline uint64_t checksum_add_word(uint64_t sum, uint64_t word)
{
	sum = (sum ^ le64toh(word)) * 0x9e3779b97f4a7c15;
	return sum ^ sum >> 32;
}

/* All but the last call for a file take a multiple of 8 bytes. */
static inline uint64_t checksum_add(uint64_t sum, const char *data, size_t bytes)
{
	uint64_t word;
	for (; bytes >= sizeof word; data += sizeof word, bytes -= sizeof word) {
		memcpy(&word, data, sizeof word);
		sum = checksum_add_word(sum, word);
	}
	if (!bytes)
		return sum;
	word = 0;
	memcpy(&word, data, bytes);
	return checksum_add_word(sum, word);
}
