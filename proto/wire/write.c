/* Writing messages: their beginnings, and the values that are not written inline. */
#include "proto/wire/wire.h"

static int packer_append(void *out, const char *data, size_t size)
{
	bytes_append(out, data, size);
	return 0;
}

msgpack_packer wire_put_packed(struct wire_map *map, const char *key)
{
	char *at = wire_put_key(map, key, 0);
	if (at)
		bytes_commit(map->out, at);
	return (msgpack_packer){.data = map->out, .callback = packer_append};
}

/* Returns room for `more` bytes after the message's type and id, and then a map; or NULL. */
static char *message_begin(struct bytes *out, enum message_type type, uint32_t id, size_t more)
{
	char *at = bytes_reserve(out, 2 + MAX_NUMBER_BYTES + more + MAP_HEADER_BYTES);
	if (!at)
		return NULL;
	*at++ = (char)(FORMAT_FIXARRAY + (type == MESSAGE_NOTIFICATION ? 3 : 4));
	*at++ = (char)type;
	return type == MESSAGE_NOTIFICATION ? at : store_number(at, id);
}

static struct wire_map call_begin(struct bytes *out, enum message_type type, uint32_t id,
				  const char *method)
{
	size_t size = strlen(method);
	char *at = message_begin(out, type, id, size + 2);
	if (at) {
		at = store_word(at, method, size);
		*at++ = (char)(FORMAT_FIXARRAY + 1);
	}
	return wire_map_at(out, at);
}

struct wire_map wire_request(struct bytes *out, uint32_t id, const char *method)
{
	return call_begin(out, MESSAGE_REQUEST, id, method);
}

struct wire_map wire_notification(struct bytes *out, const char *method)
{
	return call_begin(out, MESSAGE_NOTIFICATION, 0, method);
}

struct wire_map wire_result(struct bytes *out, uint32_t id)
{
	char *at = message_begin(out, MESSAGE_RESPONSE, id, 1);
	return wire_map_at(out, at ? store_format(at, FORMAT_NIL, 0, 0) : NULL);
}

struct wire_map wire_failure(struct bytes *out, uint32_t id)
{
	return wire_map_at(out, message_begin(out, MESSAGE_RESPONSE, id, 0));
}

void wire_failure_end(struct bytes *out)
{
	bytes_append(out, &(uint8_t){FORMAT_NIL}, 1);
}

/* For a shape, so there are fewer than 2^16. */
void wire_put_u64s(struct wire_map *map, const char *key, const uint64_t *values, size_t count)
{
	char *at = wire_put_key(map, key, (1 + count) * MAX_NUMBER_BYTES);
	if (!at)
		return;
	if (count <= MAX_FIXARRAY_ITEMS)
		*at++ = (char)(FORMAT_FIXARRAY + count);
	else
		at = store_format(at, FORMAT_ARRAY16, count, 2);
	for (size_t i = 0; i < count; i++)
		at = store_number(at, values[i]);
	bytes_commit(map->out, at);
}

void wire_put_list(struct wire_map *map, const char *key, size_t count)
{
	msgpack_packer packer = wire_put_packed(map, key);
	msgpack_pack_array(&packer, count);
}

void wire_put_i64s(struct wire_map *map, const char *key, const int64_t *values, size_t count)
{
	msgpack_packer packer = wire_put_packed(map, key);
	msgpack_pack_array(&packer, count);
	for (size_t i = 0; i < count; i++)
		msgpack_pack_int64(&packer, values[i]);
}

void wire_put_bits(struct wire_map *map, const char *key, uint32_t bits)
{
	msgpack_packer packer = wire_put_packed(map, key);
	msgpack_pack_array(&packer, bits ? 32 - __builtin_clz(bits) : 0);
	for (; bits; bits >>= 1)
		bytes_append(map->out, &(uint8_t){bits & 1 ? FORMAT_TRUE : FORMAT_FALSE}, 1);
}

void wire_put_f64(struct wire_map *map, const char *key, double value)
{
	msgpack_packer packer = wire_put_packed(map, key);
	msgpack_pack_double(&packer, value);
}

void wire_put_str(struct wire_map *map, const char *key, const char *text, size_t size)
{
	msgpack_packer packer = wire_put_packed(map, key);
	msgpack_pack_str_with_body(&packer, text, size);
}

void wire_put_bin(struct wire_map *map, const char *key, const void *data, size_t size)
{
	msgpack_packer packer = wire_put_packed(map, key);
	msgpack_pack_bin_with_body(&packer, data, size);
}

void wire_put_error(struct wire_map *map, const struct error *err)
{
	wire_put_text(map, "code", error_code_name(err->code));
	wire_put_text(map, "message", err->message);
	wire_put_bool(map, "retryable", error_code_retryable(err->code));
}
