/* The walk over a message's headers. */
#include "proto/wire/message_end.h"

#include <inttypes.h>

#include "proto/wire/format.h"

/* What follows a value's first byte. */
struct format {
	uint8_t length_bytes;    /* a big-endian length */
	uint8_t fixed_bytes;     /* then this many bytes, whatever the length */
	uint8_t values_per_unit; /* the length counts items (1), pairs (2) or bytes (0) */
	uint8_t short_length;    /* the length, if the first byte holds it */
};

static struct format format_of(uint8_t first)
{
	static const struct format from_c0[32] = {
		[0x04] = {1, 0, 0, 0},  {2, 0, 0, 0}, {4, 0, 0, 0},               /* bin */
		[0x07] = {1, 1, 0, 0},  {2, 1, 0, 0}, {4, 1, 0, 0},               /* ext */
		[0x0a] = {0, 4, 0, 0},  {0, 8, 0, 0},                             /* float */
		[0x0c] = {0, 1, 0, 0},  {0, 2, 0, 0}, {0, 4, 0, 0}, {0, 8, 0, 0}, /* uint */
		[0x10] = {0, 1, 0, 0},  {0, 2, 0, 0}, {0, 4, 0, 0}, {0, 8, 0, 0}, /* int */
		[0x14] = {0, 2, 0, 0},  {0, 3, 0, 0}, {0, 5, 0, 0}, {0, 9, 0, 0}, /* fixext */
		[0x18] = {0, 17, 0, 0},                                           /* fixext 16 */
		[0x19] = {1, 0, 0, 0},  {2, 0, 0, 0}, {4, 0, 0, 0},               /* str */
		[0x1c] = {2, 0, 1, 0},  {4, 0, 1, 0},                             /* array */
		[0x1e] = {2, 0, 2, 0},  {4, 0, 2, 0},                             /* map */
	};
	if (first <= MAX_FIXINT || first >= FORMAT_NEGATIVE_FIXINT)
		return (struct format){0};
	if (first < FORMAT_FIXARRAY)
		return (struct format){.values_per_unit = 2, .short_length = first - FORMAT_FIXMAP};
	if (first < FORMAT_FIXSTR)
		return (struct format){.values_per_unit = 1,
				       .short_length = first - FORMAT_FIXARRAY};
	if (first < FORMAT_NIL)
		return (struct format){.short_length = first - FORMAT_FIXSTR};
	return from_c0[first - FORMAT_NIL];
}

static int frame_open(struct message_walk *walk, uint64_t values, struct error *err)
{
	if (values > MAX_MESSAGE_VALUES - walk->values)
		return error_set(err, ERROR_TOO_LARGE,
				 "the message has over %d values; send array data as bin",
				 MAX_MESSAGE_VALUES);
	if (walk->depth == message_max_depth(walk))
		return error_set(
			err, ERROR_BAD_MESSAGE,
			"the message is nested over %u deep, which is the limit (%smessage_depth)",
			message_max_depth(walk), walk->levels_are_users ? "user_" : "");
	walk->values += values;
	walk->left[walk->depth++] = values;
	return 0;
}

/* Returns 1 after passing a value's header, or 0 if the header has not arrived. */
static int frame_step(struct message_walk *walk, const uint8_t *data, size_t size,
		      struct error *err)
{
	if (walk->walked_bytes >= size)
		return 0;
	const uint8_t *header = data + walk->walked_bytes;
	if (header[0] == FORMAT_NEVER_USED)
		return error_set(err, ERROR_BAD_MESSAGE,
				 "byte %" PRIu64 " of the message, 0xc1, is not MessagePack",
				 walk->walked_bytes);
	struct format format = format_of(header[0]);
	if (size - walk->walked_bytes <= format.length_bytes)
		return 0;

	uint64_t length = format.short_length;
	for (unsigned i = 1; i <= format.length_bytes; i++)
		length = length << 8 | header[i];
	walk->walked_bytes += 1U + format.length_bytes + format.fixed_bytes;
	if (!format.values_per_unit)
		walk->walked_bytes += length;
	if (walk->walked_bytes > message_max_bytes(walk))
		return error_set(err, ERROR_TOO_LARGE,
				 "the message has at least %" PRIu64
				 " bytes and the limit (%smessage_bytes) is %" PRIu64
				 "; use a shared buffer, or copy to an array in parts",
				 walk->walked_bytes, walk->bytes_are_users ? "user_" : "",
				 message_max_bytes(walk));

	if (walk->depth)
		walk->left[walk->depth - 1]--;
	if (format.values_per_unit) {
		int status = frame_open(walk, length * format.values_per_unit, err);
		if (status < 0)
			return status;
	}
	return 1;
}

int64_t message_find_end(struct message_walk *walk, const char *data, size_t size,
			 struct error *err)
{
	while (walk->walked_bytes == 0 || walk->depth) {

		if (walk->depth && !walk->left[walk->depth - 1]) {
			walk->depth--;
			continue;
		}
		int status = frame_step(walk, (const uint8_t *)data, size, err);
		if (status <= 0)
			return status;
	}
	if (walk->walked_bytes > size)
		return 0;
	int64_t message_bytes = (int64_t)walk->walked_bytes;
	walk->walked_bytes = walk->values = 0;
	return message_bytes;
}
