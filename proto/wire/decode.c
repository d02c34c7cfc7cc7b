/* From a message's bytes to msgpack-c's objects.
 *
 * This descends several times faster than msgpack-c's resumable parser, which still reads the rare
 * formats that hold no other values. It cannot resume or say what is wrong: the walk does both. */
#include <endian.h>

#include "proto/wire/wire.h"

struct decoder {
	msgpack_zone *zone;
	const uint8_t *end;
	uint32_t values_left, depth_left;
};

/* Each returns the byte after what it read; or NULL if that passes the end or a limit. */

static const uint8_t *other_decode(struct decoder *decoder, const uint8_t *at,
				   msgpack_object *value);

static inline bool has_bytes(const struct decoder *decoder, const uint8_t *at, size_t size)
{
	return (size_t)(decoder->end - at) >= size;
}

static inline const uint8_t *number_decode(const struct decoder *decoder, const uint8_t *at,
					   size_t size, msgpack_object *value)
{
	if (!has_bytes(decoder, at, size))
		return NULL;
	uint64_t number = 0;
	memcpy((char *)&number + sizeof number - size, at, size);
	value->type = MSGPACK_OBJECT_POSITIVE_INTEGER;
	value->via.u64 = be64toh(number);
	return at + size;
}

static inline const uint8_t *bin_decode(const struct decoder *decoder, const uint8_t *at,
					size_t length_bytes, msgpack_object *value)
{
	msgpack_object length;
	at = number_decode(decoder, at, length_bytes, &length);
	if (!at || !has_bytes(decoder, at, length.via.u64))
		return NULL;
	value->type = MSGPACK_OBJECT_BIN;
	value->via.bin = (msgpack_object_bin){length.via.u64, (const char *)at};
	return at + length.via.u64;
}

/* Returns room for the values of a list or a map, or NULL. */
static inline void *container_open(struct decoder *decoder, uint64_t values)
{
	if (values > decoder->values_left || !decoder->depth_left)
		return NULL;
	decoder->values_left -= values;
	decoder->depth_left--;
	return msgpack_zone_malloc(decoder->zone, values * sizeof(msgpack_object));
}

// NOLINTBEGIN(misc-no-recursion)

/* Most values are short texts and numbers of up to 32 bits, which take no call. */
HOT_INLINE const uint8_t *value_decode(struct decoder *decoder, const uint8_t *at,
				       msgpack_object *value)
{
	if (at == decoder->end)
		return NULL;
	uint8_t first = *at;
	if (first >= FORMAT_FIXSTR && first <= FORMAT_FIXSTR + MAX_FIXSTR_BYTES) {
		uint32_t size = first - FORMAT_FIXSTR;
		value->type = MSGPACK_OBJECT_STR;
		value->via.str.size = size;
		value->via.str.ptr = (const char *)at + 1;
		return has_bytes(decoder, at, 1 + size) ? at + 1 + size : NULL;
	}
	if (first <= MAX_FIXINT)
		return number_decode(decoder, at, 1, value);
	if (first == FORMAT_UINT16)
		return number_decode(decoder, at + 1, 2, value);
	if (first == FORMAT_UINT32)
		return number_decode(decoder, at + 1, 4, value);
	return other_decode(decoder, at, value);
}

static const uint8_t *list_decode(struct decoder *decoder, const uint8_t *at, uint32_t count,
				  msgpack_object *value)
{
	msgpack_object *items = container_open(decoder, count);
	if (!items)
		return NULL;
	value->type = MSGPACK_OBJECT_ARRAY;
	value->via.array = (msgpack_object_array){count, items};
	for (uint32_t i = 0; i < count && at; i++)
		at = value_decode(decoder, at, &items[i]);
	decoder->depth_left++;
	return at;
}

static const uint8_t *map_decode(struct decoder *decoder, const uint8_t *at, uint32_t count,
				 msgpack_object *value)
{
	msgpack_object_kv *entries = container_open(decoder, 2 * (uint64_t)count);
	if (!entries)
		return NULL;
	value->type = MSGPACK_OBJECT_MAP;
	value->via.map = (msgpack_object_map){count, entries};
	for (uint32_t i = 0; i < count && at; i++) {
		at = value_decode(decoder, at, &entries[i].key);
		at = at ? value_decode(decoder, at, &entries[i].val) : NULL;
	}
	decoder->depth_left++;
	return at;
}

static inline const uint8_t *counted_decode(struct decoder *decoder, const uint8_t *at,
					    size_t count_bytes, bool is_map, msgpack_object *value)
{
	msgpack_object count;
	at = number_decode(decoder, at, count_bytes, &count);
	return at ? (is_map ? map_decode : list_decode)(decoder, at, count.via.u64, value) : NULL;
}

/* Not for a list or a map, since msgpack-c allocates whatever their headers claim. Inlined, its
 * large frame would slow every other format. */
__attribute__((noinline)) static const uint8_t *
rare_decode(const struct decoder *decoder, const uint8_t *at, msgpack_object *value)
{
	size_t size = 0;
	return msgpack_unpack((const char *)at, decoder->end - at, &size, decoder->zone, value) > 0
		       ? at + size
		       : NULL;
}

static const uint8_t *other_decode(struct decoder *decoder, const uint8_t *at,
				   msgpack_object *value)
{
	uint8_t first = *at++;
	if (first < FORMAT_FIXARRAY)
		return map_decode(decoder, at, first - FORMAT_FIXMAP, value);
	if (first < FORMAT_FIXSTR)
		return list_decode(decoder, at, first - FORMAT_FIXARRAY, value);
	switch (first) {
	case FORMAT_MAP16:
		return counted_decode(decoder, at, 2, true, value);
	case FORMAT_MAP32:
		return counted_decode(decoder, at, 4, true, value);
	case FORMAT_ARRAY16:
		return counted_decode(decoder, at, 2, false, value);
	case FORMAT_ARRAY32:
		return counted_decode(decoder, at, 4, false, value);
	case FORMAT_NIL:
		*value = (msgpack_object){.type = MSGPACK_OBJECT_NIL};
		return at;
	case FORMAT_FALSE:
	case FORMAT_TRUE:
		*value =
			(msgpack_object){MSGPACK_OBJECT_BOOLEAN, {.boolean = first == FORMAT_TRUE}};
		return at;
	case FORMAT_UINT8:
		return number_decode(decoder, at, 1, value);
	case FORMAT_UINT64:
		return number_decode(decoder, at, 8, value);
	case FORMAT_BIN8:
		return bin_decode(decoder, at, 1, value);
	case FORMAT_BIN16:
		return bin_decode(decoder, at, 2, value);
	default:
		return rare_decode(decoder, at - 1, value);
	}
}

// NOLINTEND(misc-no-recursion)

/* Returns the message's size, or 0. */
static int64_t message_decode(const struct message_walk *walk, msgpack_zone *zone, const char *data,
			      size_t size, msgpack_object *ret_message)
{
	msgpack_zone_clear(zone);
	const uint8_t *start = (const uint8_t *)data;
	struct decoder decoder = {zone, start + min_u64(size, message_max_bytes(walk)),
				  MAX_MESSAGE_VALUES, message_max_depth(walk)};
	const uint8_t *end = value_decode(&decoder, start, ret_message);
	return end ? end - start : 0;
}

int64_t wire_decode(struct message_walk *walk, msgpack_zone *zone, const char *data, size_t size,
		    msgpack_object *ret_message, struct error *err)
{
	if (size == 0)
		return 0;
	/* Most messages arrive whole, and need no walk. */
	int64_t bytes =
		walk->walked_bytes ? 0 : message_decode(walk, zone, data, size, ret_message);
	if (bytes)
		return bytes;
	bytes = message_find_end(walk, data, size, err);
	if (bytes > 0 && message_decode(walk, zone, data, bytes, ret_message) != bytes)
		return error_set(err, ERROR_BAD_MESSAGE, "the message cannot be decoded");
	return bytes;
}
