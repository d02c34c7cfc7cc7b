/* MessagePack-RPC messages: writing them, and reading them as msgpack-c's objects. */
#pragma once

#include <msgpack.h>

#include "proto/wire/message_end.h"
#include "proto/wire/write.h"

enum message_type {
	MESSAGE_REQUEST,
	MESSAGE_RESPONSE,
	MESSAGE_NOTIFICATION
};

/* Writes a key, and returns a packer for its value. */
msgpack_packer wire_put_packed(struct wire_map *map, const char *key);

/* Objects point into the message's bytes and into the zone. */

/* Decodes the message that `data` begins with, dropping what the zone held before. Takes its other
 * arguments and returns as message_find_end does. */
int64_t wire_decode(struct message_walk *walk, msgpack_zone *zone, const char *data, size_t size,
		    msgpack_object *ret_message, struct error *err);

/* Whether this is a list that has the length, first item and id of that type of message. */
bool wire_is_message(const msgpack_object *message, enum message_type type);

HOT_INLINE bool wire_is_text(const msgpack_object *value, const char *text)
{
	return value->type == MSGPACK_OBJECT_STR && value->via.str.size == strlen(text) &&
	       memcmp(value->via.str.ptr, text, strlen(text)) == 0;
}

/* The position of a text in a constant table, or `count`. */
HOT_INLINE size_t wire_position(const msgpack_object *value, const char *const *names, size_t count)
{
	UNROLLED
	for (size_t i = 0; i < count; i++)
		if (wire_is_text(value, names[i]))
			return i;
	return count;
}

/* The value under `key`; NULL if it is missing or nil, or if `map` is NULL or no map. */
const msgpack_object *wire_find(const msgpack_object *map, const char *key);

/* For replies, where anything missing or of another type reads as 0, false or "". */
uint64_t wire_find_u64(const msgpack_object *map, const char *key);
bool wire_find_bool(const msgpack_object *map, const char *key);
void wire_find_text(const msgpack_object *map, const char *key, char *ret_text, size_t size);

/* A peer's value made fit for a message: short, and printable ASCII only. */
struct wire_quoted {
	char text[64];
};
struct wire_quoted wire_quote(const msgpack_object *value);

/* For requests, where a wrong value is an error that names `what`. */
int wire_read_bool(const msgpack_object *value, const char *what, bool *ret, struct error *err);
int wire_read_u64(const msgpack_object *value, const char *what, uint64_t *ret, struct error *err);

/* The items of a list of at most `capacity`. Any other value counts as a list of one. */
int wire_read_list(const msgpack_object *value, const char *what, uint32_t capacity,
		   msgpack_object_array *ret, struct error *err);
int wire_read_i64(const msgpack_object *value, const char *what, int64_t *ret, struct error *err);
/* An integer or a float. */
int wire_read_real(const msgpack_object *value, const char *what, double *ret, struct error *err);
/* Likewise, but finite and above 0. */
int wire_read_positive(const msgpack_object *value, const char *what, double *ret,
		       struct error *err);

/* `names` ends in NULL; the result is a position in it. */
int wire_read_choice(const msgpack_object *value, const char *what, const char *const *names,
		     uint32_t *ret, struct error *err);

/* Sorts a map's values by `keys`, which ends in NULL, refusing unknown and repeated keys by name.
 * A missing or nil value becomes NULL. */
int wire_read_fields(const msgpack_object *map, const char *what, const char *const *keys,
		     const msgpack_object **ret_values, struct error *err);
