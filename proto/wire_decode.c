/* From a message's bytes to msgpack-c's objects.
 *
 * The frame has checked the lengths and the depth, so this can descend without a check, several
 * times faster than msgpack-c's resumable parser. That still reads the formats that are rare. */
#include <endian.h>

#include "proto/wire.h"

struct decoder {
	msgpack_zone *zone;
	const uint8_t *end;
};

/* Each returns the byte after what it read, or NULL on failure. */

static const uint8_t *other_decode(const struct decoder *decoder, const uint8_t *at,
				   msgpack_object *value);

static inline uint64_t big_endian(const uint8_t *at, size_t size)
{
	uint64_t number = 0;
	memcpy((char *)&number + sizeof number - size, at, size);
	return be64toh(number);
}

static inline const uint8_t *number_decode(const uint8_t *at, size_t size, msgpack_object *value)
{
	value->type = MSGPACK_OBJECT_POSITIVE_INTEGER;
	value->via.u64 = big_endian(at, size);
	return at + size;
}

static inline const uint8_t *bin_decode(const uint8_t *at, size_t length_bytes,
					msgpack_object *value)
{
	value->type = MSGPACK_OBJECT_BIN;
	value->via.bin.size = big_endian(at, length_bytes);
	value->via.bin.ptr = (const char *)at + length_bytes;
	return at + length_bytes + value->via.bin.size;
}

// NOLINTBEGIN(misc-no-recursion)

/* Most values are short texts and small numbers, which take no call. */
static inline const uint8_t *value_decode(const struct decoder *decoder, const uint8_t *at,
					  msgpack_object *value)
{
	uint8_t first = *at;
	if (first >= FORMAT_FIXSTR && first <= FORMAT_FIXSTR + MAX_FIXSTR_BYTES) {
		value->type = MSGPACK_OBJECT_STR;
		value->via.str.size = first - FORMAT_FIXSTR;
		value->via.str.ptr = (const char *)at + 1;
		return at + 1 + (first - FORMAT_FIXSTR);
	}
	return first <= MAX_FIXINT ? number_decode(at, 1, value) : other_decode(decoder, at, value);
}

static const uint8_t *list_decode(const struct decoder *decoder, const uint8_t *at, uint32_t count,
				  msgpack_object *value)
{
	msgpack_object *items = msgpack_zone_malloc(decoder->zone, count * sizeof *items);
	if (!items)
		return NULL;
	value->type = MSGPACK_OBJECT_ARRAY;
	value->via.array = (msgpack_object_array){count, items};
	for (uint32_t i = 0; i < count && at; i++)
		at = value_decode(decoder, at, &items[i]);
	return at;
}

static const uint8_t *map_decode(const struct decoder *decoder, const uint8_t *at, uint32_t count,
				 msgpack_object *value)
{
	msgpack_object_kv *entries = msgpack_zone_malloc(decoder->zone, count * sizeof *entries);
	if (!entries)
		return NULL;
	value->type = MSGPACK_OBJECT_MAP;
	value->via.map = (msgpack_object_map){count, entries};
	for (uint32_t i = 0; i < count && at; i++) {
		at = value_decode(decoder, at, &entries[i].key);
		at = at ? value_decode(decoder, at, &entries[i].val) : NULL;
	}
	return at;
}

static const uint8_t *rare_decode(const struct decoder *decoder, const uint8_t *at,
				  msgpack_object *value)
{
	size_t size = 0;
	return msgpack_unpack((const char *)at, decoder->end - at, &size, decoder->zone, value) > 0
		       ? at + size
		       : NULL;
}

static const uint8_t *other_decode(const struct decoder *decoder, const uint8_t *at,
				   msgpack_object *value)
{
	uint8_t first = *at++;
	if (first < FORMAT_FIXARRAY)
		return map_decode(decoder, at, first - FORMAT_FIXMAP, value);
	if (first < FORMAT_FIXSTR)
		return list_decode(decoder, at, first - FORMAT_FIXARRAY, value);
	switch (first) {
	case FORMAT_MAP16:
		return map_decode(decoder, at + 2, big_endian(at, 2), value);
	case FORMAT_ARRAY16:
		return list_decode(decoder, at + 2, big_endian(at, 2), value);
	case FORMAT_NIL:
		*value = (msgpack_object){.type = MSGPACK_OBJECT_NIL};
		return at;
	case FORMAT_FALSE:
	case FORMAT_TRUE:
		*value =
			(msgpack_object){MSGPACK_OBJECT_BOOLEAN, {.boolean = first == FORMAT_TRUE}};
		return at;
	case FORMAT_UINT8:
		return number_decode(at, 1, value);
	case FORMAT_UINT16:
		return number_decode(at, 2, value);
	case FORMAT_UINT32:
		return number_decode(at, 4, value);
	case FORMAT_UINT64:
		return number_decode(at, 8, value);
	case FORMAT_BIN8:
		return bin_decode(at, 1, value);
	case FORMAT_BIN16:
		return bin_decode(at, 2, value);
	default:
		return rare_decode(decoder, at - 1, value);
	}
}

// NOLINTEND(misc-no-recursion)

int wire_decode(msgpack_zone *zone, const char *data, size_t size, msgpack_object *ret_message,
		struct error *err)
{
	msgpack_zone_clear(zone);
	const struct decoder decoder = {zone, (const uint8_t *)data + size};
	if (value_decode(&decoder, (const uint8_t *)data, ret_message) != decoder.end)
		return error_set(err, ERROR_BAD_MESSAGE, "the message cannot be decoded");
	return 0;
}
