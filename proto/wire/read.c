/* Reading decoded messages. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "proto/wire/wire.h"

bool wire_is_message(const msgpack_object *message, enum message_type type)
{
	bool has_id = type != MESSAGE_NOTIFICATION;
	if (message->type != MSGPACK_OBJECT_ARRAY || message->via.array.size != (has_id ? 4 : 3))
		return false;
	const msgpack_object *parts = message->via.array.ptr;
	return parts[0].type == MSGPACK_OBJECT_POSITIVE_INTEGER && parts[0].via.u64 == type &&
	       (!has_id || (parts[1].type == MSGPACK_OBJECT_POSITIVE_INTEGER &&
			    parts[1].via.u64 <= UINT32_MAX));
}

/* For a text that is not known when compiling. Most differ in their first byte. */
static bool is_text(const msgpack_object *value, const char *text)
{
	if (value->type != MSGPACK_OBJECT_STR)
		return false;
	const msgpack_object_str *str = &value->via.str;
	for (uint32_t i = 0; i < str->size; i++)
		if (text[i] != str->ptr[i] || !text[i])
			return false;
	return !text[str->size];
}

const msgpack_object *wire_find(const msgpack_object *map, const char *key)
{
	if (!map || map->type != MSGPACK_OBJECT_MAP)
		return NULL;
	for (uint32_t i = 0; i < map->via.map.size; i++) {
		const msgpack_object_kv *entry = &map->via.map.ptr[i];
		if (is_text(&entry->key, key))
			return entry->val.type == MSGPACK_OBJECT_NIL ? NULL : &entry->val;
	}
	return NULL;
}

uint64_t wire_find_u64(const msgpack_object *map, const char *key)
{
	const msgpack_object *value = wire_find(map, key);
	return value && value->type == MSGPACK_OBJECT_POSITIVE_INTEGER ? value->via.u64 : 0;
}

bool wire_find_bool(const msgpack_object *map, const char *key)
{
	const msgpack_object *value = wire_find(map, key);
	return value && value->type == MSGPACK_OBJECT_BOOLEAN && value->via.boolean;
}

void wire_find_text(const msgpack_object *map, const char *key, char *ret_text, size_t size)
{
	const msgpack_object *value = wire_find(map, key);
	if (value && value->type == MSGPACK_OBJECT_STR && value->via.str.size)
		snprintf(ret_text, size, "%.*s", (int)value->via.str.size, value->via.str.ptr);
	else
		ret_text[0] = '\0';
}

static struct wire_quoted quote_text(const msgpack_object_str *str)
{
	struct wire_quoted out = {"\""};
	size_t shown = min_u64(str->size, sizeof out.text - sizeof "\"...\"");
	for (size_t i = 0; i < shown; i++) {
		bool printable = str->ptr[i] >= ' ' && str->ptr[i] <= '~';
		out.text[1 + i] = (char)(printable ? str->ptr[i] : '?');
	}
	snprintf(out.text + 1 + shown, sizeof out.text - 1 - shown, "%s\"",
		 shown < str->size ? "..." : "");
	return out;
}

struct wire_quoted wire_quote(const msgpack_object *value)
{
	struct wire_quoted out;
	switch (value ? value->type : MSGPACK_OBJECT_NIL) {
	case MSGPACK_OBJECT_STR:
		return quote_text(&value->via.str);
	case MSGPACK_OBJECT_POSITIVE_INTEGER:
		snprintf(out.text, sizeof out.text, "%" PRIu64, value->via.u64);
		return out;
	case MSGPACK_OBJECT_NEGATIVE_INTEGER:
		snprintf(out.text, sizeof out.text, "%" PRId64, value->via.i64);
		return out;
	case MSGPACK_OBJECT_FLOAT32:
	case MSGPACK_OBJECT_FLOAT64:
		snprintf(out.text, sizeof out.text, "the float %g", value->via.f64);
		return out;
	case MSGPACK_OBJECT_ARRAY:
		snprintf(out.text, sizeof out.text, "a list of %u", value->via.array.size);
		return out;
	case MSGPACK_OBJECT_BOOLEAN:
		return value->via.boolean ? (struct wire_quoted){"true"}
					  : (struct wire_quoted){"false"};
	case MSGPACK_OBJECT_NIL:
		return (struct wire_quoted){"nil"};
	case MSGPACK_OBJECT_MAP:
		return (struct wire_quoted){"a map"};
	case MSGPACK_OBJECT_BIN:
		return (struct wire_quoted){"bin data"};
	default:
		return (struct wire_quoted){"an extension value"};
	}
}

static int wrong_value(const msgpack_object *value, const char *what, const char *expected,
		       struct error *err)
{
	if (!value)
		return error_set(err, ERROR_INVALID, "%s is missing; it must be %s", what,
				 expected);
	return error_set(err, ERROR_INVALID, "%s must be %s, not %s", what, expected,
			 wire_quote(value).text);
}

int wire_read_bool(const msgpack_object *value, const char *what, bool *ret, struct error *err)
{
	if (!value || value->type != MSGPACK_OBJECT_BOOLEAN)
		return wrong_value(value, what, "true or false", err);
	*ret = value->via.boolean;
	return 0;
}

int wire_read_u64(const msgpack_object *value, const char *what, uint64_t *ret, struct error *err)
{
	if (!value || value->type != MSGPACK_OBJECT_POSITIVE_INTEGER)
		return wrong_value(value, what, "an integer, 0 or more", err);
	*ret = value->via.u64;
	return 0;
}

int wire_read_i64(const msgpack_object *value, const char *what, int64_t *ret, struct error *err)
{
	if (!value ||
	    !(value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER ||
	      (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER && value->via.u64 <= INT64_MAX)))
		return wrong_value(value, what, "a 64-bit integer", err);
	*ret = value->via.i64;
	return 0;
}

int wire_read_real(const msgpack_object *value, const char *what, double *ret, struct error *err)
{
	msgpack_object_type type = value ? value->type : MSGPACK_OBJECT_NIL;
	if (type == MSGPACK_OBJECT_POSITIVE_INTEGER)
		*ret = (double)value->via.u64;
	else if (type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
		*ret = (double)value->via.i64;
	else if (type == MSGPACK_OBJECT_FLOAT32 || type == MSGPACK_OBJECT_FLOAT64)
		*ret = value->via.f64;
	else
		return wrong_value(value, what, "a number", err);
	return 0;
}

int wire_read_positive(const msgpack_object *value, const char *what, double *ret,
		       struct error *err)
{
	double number = 0;
	if (wire_read_real(value, what, &number, err) < 0 || !isfinite(number) || number <= 0)
		return wrong_value(value, what, "a finite number above 0", err);
	*ret = number;
	return 0;
}

int wire_read_list(const msgpack_object *value, const char *what, uint32_t capacity,
		   msgpack_object_array *ret, struct error *err)
{
	if (!value)
		return wrong_value(value, what, "a list", err);
	*ret = value->type == MSGPACK_OBJECT_ARRAY
		       ? value->via.array
		       : (msgpack_object_array){1, (msgpack_object *)value};
	if (ret->size > capacity)
		return error_set(err, ERROR_INVALID, "%s has %u entries and the limit is %u", what,
				 ret->size, capacity);
	return 0;
}

static int position_of(const msgpack_object *value, const char *const *names)
{
	for (int i = 0; value && names[i]; i++)
		if (is_text(value, names[i]))
			return i;
	return -1;
}

static void names_join(const char *const *names, char *ret_text, size_t size)
{
	size_t used = snprintf(ret_text, size, "%s", names[0] ? "one of " : "none");
	for (size_t i = 0; names[i] && used < size; i++)
		used += snprintf(ret_text + used, size - used, "%s%s", i ? ", " : "", names[i]);
}

int wire_read_choice(const msgpack_object *value, const char *what, const char *const *names,
		     uint32_t *ret, struct error *err)
{
	int position = position_of(value, names);
	if (position < 0) {
		char expected[256];
		names_join(names, expected, sizeof expected);
		return wrong_value(value, what, expected, err);
	}
	*ret = position;
	return 0;
}

int wire_read_fields(const msgpack_object *map, const char *what, const char *const *keys,
		     const msgpack_object **ret_values, struct error *err)
{
	for (size_t i = 0; keys[i]; i++)
		ret_values[i] = NULL;
	if (!map || map->type != MSGPACK_OBJECT_MAP)
		return wrong_value(map, what, "a map", err);

	uint64_t seen = 0;
	for (uint32_t i = 0; i < map->via.map.size; i++) {
		const msgpack_object_kv *entry = &map->via.map.ptr[i];
		int position = position_of(&entry->key, keys);
		if (position < 0) {
			char expected[256];
			names_join(keys, expected, sizeof expected);
			return error_set(err, ERROR_INVALID,
					 "%s has the unknown key %s; expected %s", what,
					 wire_quote(&entry->key).text, expected);
		}
		if (seen >> position & 1)
			return error_set(err, ERROR_INVALID, "%s has the key \"%s\" twice", what,
					 keys[position]);
		seen |= (uint64_t)1 << position;
		if (entry->val.type != MSGPACK_OBJECT_NIL)
			ret_values[position] = &entry->val;
	}
	return 0;
}
