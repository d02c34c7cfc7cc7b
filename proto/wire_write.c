/* Writing messages. */
#include <string.h>

#include "proto/wire.h"

static int packer_append(void *out, const char *data, size_t size)
{
	bytes_append(out, data, size);
	return 0;
}

static msgpack_packer packer_for(struct bytes *out)
{
	return (msgpack_packer){.data = out, .callback = packer_append};
}

static void pack_text(msgpack_packer *packer, const char *text)
{
	msgpack_pack_str_with_body(packer, text, strlen(text));
}

static void pack_bool(msgpack_packer *packer, bool value)
{
	if (value)
		msgpack_pack_true(packer);
	else
		msgpack_pack_false(packer);
}

struct wire_map wire_map_begin(struct bytes *out)
{
	static const uint8_t empty_map16[] = {0xde, 0, 0};
	struct wire_map map = {.out = out, .count_position = bytes_size(out) + 1};
	bytes_append(out, empty_map16, sizeof empty_map16);
	return map;
}

/* Writes a key, and returns a packer for its value. */
static msgpack_packer map_add(struct wire_map *map, const char *key)
{
	map->count++;
	if (!map->out->failed) {
		uint8_t *count = (uint8_t *)bytes_data(map->out) + map->count_position;
		count[0] = map->count >> 8;
		count[1] = map->count & 0xff;
	}
	msgpack_packer packer = packer_for(map->out);
	pack_text(&packer, key);
	return packer;
}

static msgpack_packer message_begin(struct bytes *out, enum message_type type, uint32_t id)
{
	msgpack_packer packer = packer_for(out);
	msgpack_pack_array(&packer, type == MESSAGE_NOTIFICATION ? 3 : 4);
	msgpack_pack_uint32(&packer, type);
	if (type != MESSAGE_NOTIFICATION)
		msgpack_pack_uint32(&packer, id);
	return packer;
}

static struct wire_map call_begin(struct bytes *out, enum message_type type, uint32_t id,
				  const char *method)
{
	msgpack_packer packer = message_begin(out, type, id);
	pack_text(&packer, method);
	msgpack_pack_array(&packer, 1);
	return wire_map_begin(out);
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
	msgpack_packer packer = message_begin(out, MESSAGE_RESPONSE, id);
	msgpack_pack_nil(&packer);
	return wire_map_begin(out);
}

struct wire_map wire_failure(struct bytes *out, uint32_t id)
{
	message_begin(out, MESSAGE_RESPONSE, id);
	return wire_map_begin(out);
}

void wire_failure_end(struct bytes *out)
{
	msgpack_packer packer = packer_for(out);
	msgpack_pack_nil(&packer);
}

struct wire_map wire_put_map(struct wire_map *map, const char *key)
{
	map_add(map, key);
	return wire_map_begin(map->out);
}

void wire_put_bool(struct wire_map *map, const char *key, bool value)
{
	msgpack_packer packer = map_add(map, key);
	pack_bool(&packer, value);
}

void wire_put_u64(struct wire_map *map, const char *key, uint64_t value)
{
	msgpack_packer packer = map_add(map, key);
	msgpack_pack_uint64(&packer, value);
}

void wire_put_u64s(struct wire_map *map, const char *key, const uint64_t *values, size_t count)
{
	msgpack_packer packer = map_add(map, key);
	msgpack_pack_array(&packer, count);
	for (size_t i = 0; i < count; i++)
		msgpack_pack_uint64(&packer, values[i]);
}

void wire_put_list(struct wire_map *map, const char *key, size_t count)
{
	msgpack_packer packer = map_add(map, key);
	msgpack_pack_array(&packer, count);
}

void wire_put_i64s(struct wire_map *map, const char *key, const int64_t *values, size_t count)
{
	wire_put_list(map, key, count);
	msgpack_packer packer = packer_for(map->out);
	for (size_t i = 0; i < count; i++)
		msgpack_pack_int64(&packer, values[i]);
}

void wire_put_bits(struct wire_map *map, const char *key, uint32_t bits)
{
	wire_put_list(map, key, bits ? 32 - __builtin_clz(bits) : 0);
	msgpack_packer packer = packer_for(map->out);
	for (; bits; bits >>= 1)
		pack_bool(&packer, bits & 1);
}

void wire_put_str(struct wire_map *map, const char *key, const char *text, size_t size)
{
	msgpack_packer packer = map_add(map, key);
	msgpack_pack_str_with_body(&packer, text, size);
}

void wire_put_text(struct wire_map *map, const char *key, const char *text)
{
	wire_put_str(map, key, text, strlen(text));
}

void wire_put_bin(struct wire_map *map, const char *key, const void *data, size_t size)
{
	msgpack_packer packer = map_add(map, key);
	msgpack_pack_bin_with_body(&packer, data, size);
}

void wire_put_error(struct wire_map *map, const struct error *err)
{
	wire_put_text(map, "code", error_code_name(err->code));
	wire_put_text(map, "message", err->message);
	wire_put_bool(map, "retryable", error_code_retryable(err->code));
}
