/* Writing messages. Each call appends to a byte queue, whose `failed` reports lack of memory.
 *
 * What every job and reply needs is inline, so that a literal key becomes a store or two. */
#pragma once

#include <endian.h>
#include <string.h>

#include "proto/base/bytes.h"
#include "proto/base/error.h"
#include "proto/wire/format.h"

/* A map being written. It counts its own entries; finish a nested map before the next entry. */
struct wire_map {
	struct bytes *out;
	size_t count_position; /* from the front of the queue */
	uint16_t count;
};

/* These write a message up to its last map, and return that map. */
struct wire_map wire_request(struct bytes *out, uint32_t id, const char *method);
struct wire_map wire_notification(struct bytes *out, const char *method);
struct wire_map wire_result(struct bytes *out, uint32_t id);

/* An error's map is not last in its message, so wire_failure_end must follow. */
struct wire_map wire_failure(struct bytes *out, uint32_t id);
void wire_failure_end(struct bytes *out);

/* Begins a list. Each of its `count` items must follow, as from wire_map_begin. */
void wire_put_list(struct wire_map *map, const char *key, size_t count);
void wire_put_u64s(struct wire_map *map, const char *key, const uint64_t *values, size_t count);
void wire_put_i64s(struct wire_map *map, const char *key, const int64_t *values, size_t count);
/* A list of booleans, from the lowest bit to the highest that is set. */
void wire_put_bits(struct wire_map *map, const char *key, uint32_t bits);
void wire_put_f64(struct wire_map *map, const char *key, double value);
void wire_put_str(struct wire_map *map, const char *key, const char *text, size_t size);
void wire_put_bin(struct wire_map *map, const char *key, const void *data, size_t size);

/* Puts code, message and retryable. */
void wire_put_error(struct wire_map *map, const struct error *err);

/* ---- Each store_ function writes to reserved room, and returns the byte after. ---- */

#define MAX_NUMBER_BYTES 9
#define MAP_HEADER_BYTES 3

HOT_INLINE char *store_format(char *at, enum format_byte format, uint64_t number, size_t size)
{
	number = htobe64(number);
	*at = (char)format;
	memcpy(at + 1, (const char *)&number + sizeof number - size, size);
	return at + 1 + size;
}

HOT_INLINE char *store_number(char *at, uint64_t number)
{
	if (number <= MAX_FIXINT) {
		*at = (char)number;
		return at + 1;
	}
	return number <= UINT16_MAX   ? store_format(at, FORMAT_UINT16, number, 2)
	       : number <= UINT32_MAX ? store_format(at, FORMAT_UINT32, number, 4)
				      : store_format(at, FORMAT_UINT64, number, 8);
}

/* A word has MAX_FIXSTR_BYTES at most, as every key and method does. */
HOT_INLINE char *store_word(char *at, const char *word, size_t size)
{
	*at = (char)(FORMAT_FIXSTR + size);
	memcpy(at + 1, word, size);
	return at + 1 + size;
}

HOT_INLINE char *store_text(char *at, const char *word)
{
	return store_word(at, word, strlen(word));
}

/* A word from a table, ready to be written with one store in place of a strlen and a memcpy. */
struct ready_word {
	uint8_t format;
	char text[15];
};
#define READY_WORD(literal)                                                                        \
	{                                                                                          \
		FORMAT_FIXSTR + sizeof(literal) - 1, literal                                       \
	}

/* Needs room for the whole struct. */
HOT_INLINE char *store_ready_word(char *at, const struct ready_word *word)
{
	memcpy(at, word, sizeof *word);
	return at + 1 + (word->format - FORMAT_FIXSTR);
}

/* Counts an entry. Returns room for its key and value, to be followed by bytes_commit; or NULL. */
HOT_INLINE char *wire_put_entry(struct wire_map *map, size_t bytes)
{
	struct bytes *out = map->out;
	char *at = bytes_reserve(out, bytes);
	if (!at || out->failed)
		return NULL;
	uint16_t count = htobe16(++map->count);
	memcpy(out->storage + out->begin + map->count_position, &count, sizeof count);
	return at;
}

/* Writes a key. Returns room for the value, to be followed by bytes_commit; or NULL. */
HOT_INLINE char *wire_put_key(struct wire_map *map, const char *key, size_t value_bytes)
{
	size_t size = strlen(key);
	char *at = wire_put_entry(map, 1 + size + value_bytes);
	return at ? store_word(at, key, size) : NULL;
}

/* Begins a map in reserved room, which is NULL if there was none. */
HOT_INLINE struct wire_map wire_map_at(struct bytes *out, char *at)
{
	if (at)
		bytes_commit(out, store_format(at, FORMAT_MAP16, 0, 2));
	return (struct wire_map){out, bytes_size(out) - 2, 0};
}

HOT_INLINE struct wire_map wire_map_begin(struct bytes *out)
{
	return wire_map_at(out, bytes_reserve(out, MAP_HEADER_BYTES));
}

HOT_INLINE struct wire_map wire_put_map(struct wire_map *map, const char *key)
{
	return wire_map_at(map->out, wire_put_key(map, key, MAP_HEADER_BYTES));
}

HOT_INLINE void wire_put_bool(struct wire_map *map, const char *key, bool value)
{
	char *at = wire_put_key(map, key, 1);
	if (at)
		bytes_commit(map->out, store_format(at, value ? FORMAT_TRUE : FORMAT_FALSE, 0, 0));
}

HOT_INLINE void wire_put_u64(struct wire_map *map, const char *key, uint64_t value)
{
	char *at = wire_put_key(map, key, MAX_NUMBER_BYTES);
	if (at)
		bytes_commit(map->out, store_number(at, value));
}

HOT_INLINE void wire_put_text(struct wire_map *map, const char *key, const char *text)
{
	size_t size = strlen(text);
	if (size > MAX_FIXSTR_BYTES) {
		wire_put_str(map, key, text, size);
		return;
	}
	char *at = wire_put_key(map, key, 1 + size);
	if (at)
		bytes_commit(map->out, store_word(at, text, size));
}
