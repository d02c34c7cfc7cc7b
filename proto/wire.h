/* Writing and reading MessagePack-RPC messages, on top of msgpack-c. */
#pragma once

#include <msgpack.h>

#include "proto/bytes.h"
#include "proto/error.h"

enum message_type {
	MESSAGE_REQUEST,
	MESSAGE_RESPONSE,
	MESSAGE_NOTIFICATION
};

/* ---- Writing. Each call appends to a byte queue, whose `failed` reports lack of memory. ---- */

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

struct wire_map wire_put_map(struct wire_map *map, const char *key);
/* Begins a list. Each of its `count` items must follow, as from wire_map_begin. */
void wire_put_list(struct wire_map *map, const char *key, size_t count);
struct wire_map wire_map_begin(struct bytes *out);
void wire_put_bool(struct wire_map *map, const char *key, bool value);
void wire_put_u64(struct wire_map *map, const char *key, uint64_t value);
void wire_put_u64s(struct wire_map *map, const char *key, const uint64_t *values, size_t count);
void wire_put_i64s(struct wire_map *map, const char *key, const int64_t *values, size_t count);
/* A list of booleans, from the lowest bit to the highest that is set. */
void wire_put_bits(struct wire_map *map, const char *key, uint32_t bits);
void wire_put_str(struct wire_map *map, const char *key, const char *text, size_t size);
void wire_put_text(struct wire_map *map, const char *key, const char *text);
void wire_put_bin(struct wire_map *map, const char *key, const void *data, size_t size);

/* Puts code, message and retryable. */
void wire_put_error(struct wire_map *map, const struct error *err);

/* ---- Reading. Objects point into the message's bytes and into the zone. ---- */

/* Decodes one message that frame_find_end has passed, dropping what the zone held before. */
int wire_decode(msgpack_zone *zone, const char *data, size_t size, msgpack_object *ret_message,
		struct error *err);

/* Whether this is a list that has the length, first item and id of that type of message. */
bool wire_is_message(const msgpack_object *message, enum message_type type);

bool wire_is_text(const msgpack_object *value, const char *text);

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

/* `names` ends in NULL; the result is a position in it. */
int wire_read_choice(const msgpack_object *value, const char *what, const char *const *names,
		     uint32_t *ret, struct error *err);

/* Sorts a map's values by `keys`, which ends in NULL, refusing unknown and repeated keys by name.
 * A missing or nil value becomes NULL. */
int wire_read_fields(const msgpack_object *map, const char *what, const char *const *keys,
		     const msgpack_object **ret_values, struct error *err);
