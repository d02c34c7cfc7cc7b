/* Encoding, decoding and checking options, by their table in proto/job/options.h. */
#include "proto/wire/options.h"

#include <inttypes.h>
#include <string.h>

#include "proto/job/domain.h"

enum option_type {
	TYPE_FLAG,
	TYPE_NUMBER,
	TYPE_NUMBER_OR_ALL, /* true stands for AVERAGE_ALL */
	TYPE_CHOICE,        /* a position in `choices` */
	TYPE_BITS,          /* from a list of flags; one flag stands for all */
	TYPE_LIST,
	TYPE_AXIS_SET,
	TYPE_REAL,
};

/* Fields are reached by their offsets, so each must have the C type that its row implies. */
#define FIELD_OF_FLAG bool
#define FIELD_OF_NUMBER uint64_t
#define FIELD_OF_NUMBER_OR_ALL uint64_t
#define FIELD_OF_CHOICE uint32_t
#define FIELD_OF_BITS uint32_t
#define FIELD_OF_LIST struct axis_list
#define FIELD_OF_AXIS_SET struct axis_set
#define FIELD_OF_REAL double
#define FIELD_FITS(id, name, type, ...)                                                            \
	_Static_assert(__builtin_types_compatible_p(__typeof__(((struct job_options *)0)->name),   \
						    FIELD_OF_##type),                              \
		       "the field " #name " does not suit a " #type);
JOB_OPTIONS(FIELD_FITS)

struct option {
	const char *key;
	size_t offset, bytes;
	enum option_type type;
	const char *const *choices;
};

#define OPTION(id, name, type, ...)                                                                \
	{#name, offsetof(struct job_options, name), sizeof(((struct job_options *)0)->name),       \
	 TYPE_##type, (const char *const[]){__VA_ARGS__, NULL}},
static const struct option table[OPTION_COUNT] = {JOB_OPTIONS(OPTION)};

HOT_INLINE const void *field_of(const struct option *option, const struct job_options *options)
{
	return (const char *)options + option->offset;
}

/* The value, or the length of a list: zero for the default. */
HOT_INLINE uint64_t option_value(const struct option *option, const struct job_options *options)
{
	const void *field = field_of(option, options);
	if (option->type == TYPE_FLAG)
		return *(const bool *)field;
	if (option->type == TYPE_LIST)
		return ((const struct axis_list *)field)->count;
	if (option->bytes == sizeof(uint32_t))
		return *(const uint32_t *)field;
	uint64_t bits;
	memcpy(&bits, field, sizeof bits);
	return bits;
}

/* Bit i is set if table[i] is not at its default. Most jobs have none. */
static uint64_t options_given(const struct job_options *options)
{
	uint64_t words[sizeof *options / sizeof(uint64_t)], any = 0, given = 0;
	memcpy(words, options, sizeof words);
	UNROLLED
	for (size_t i = 0; i < COUNT_OF(words); i++)
		any |= words[i];
	if (!any)
		return 0;
	UNROLLED
	for (size_t i = 0; i < COUNT_OF(table); i++)
		given |= (uint64_t)(option_value(&table[i], options) != 0) << i;
	return given;
}

static void axis_set_put(struct wire_map *params, const char *key, const struct axis_set *set)
{
	int64_t axes[2 * MAX_DIMS];
	size_t count = 0;
	for (int i = 0; i < MAX_DIMS; i++) {
		if (set->from_start >> i & 1)
			axes[count++] = i;
		if (set->from_end >> i & 1)
			axes[count++] = -1 - i;
	}
	wire_put_i64s(params, key, axes, count);
}

void options_put(struct wire_map *params, const struct job_options *options)
{
	for (uint64_t given = options_given(options); given; given &= given - 1) {
		const struct option *option = &table[__builtin_ctzll(given)];
		uint64_t value = option_value(option, options);
		const struct axis_list *list = field_of(option, options);
		if (option->type == TYPE_FLAG)
			wire_put_bool(params, option->key, true);
		else if (option->type == TYPE_CHOICE)
			wire_put_text(params, option->key, option->choices[value]);
		else if (option->type == TYPE_BITS)
			wire_put_bits(params, option->key, value);
		else if (option->type == TYPE_LIST)
			wire_put_i64s(params, option->key, list->items, list->count);
		else if (option->type == TYPE_AXIS_SET)
			axis_set_put(params, option->key, field_of(option, options));
		else if (option->type == TYPE_REAL)
			wire_put_f64(params, option->key,
				     *(const double *)field_of(option, options));
		else
			wire_put_u64(params, option->key, value);
	}
}

static int bits_read(const msgpack_object *value, const char *key, uint32_t *bits,
		     struct error *err)
{
	msgpack_object_array list = {0};
	int status = wire_read_list(value, key, 1 + MAX_MORE_KEYS, &list, err);
	for (uint32_t i = 0; i < list.size && status == 0; i++) {
		bool set = false;
		status = wire_read_bool(&list.ptr[i], key, &set, err);
		if (set)
			*bits |= value->type == MSGPACK_OBJECT_ARRAY ? 1U << i : UINT32_MAX;
	}
	return status;
}

static int list_read(const msgpack_object *value, const char *key, struct axis_list *numbers,
		     struct error *err)
{
	msgpack_object_array list = {0};
	int status = wire_read_list(value, key, MAX_FFT_AXES, &list, err);
	if (status == 0 && list.size == 0)
		return error_set(err, ERROR_INVALID, "%s is an empty list", key);
	for (; numbers->count < list.size && status == 0; numbers->count++)
		status = wire_read_i64(&list.ptr[numbers->count], key,
				       &numbers->items[numbers->count], err);
	return status;
}

static int axis_set_read(const msgpack_object *value, const char *key, struct axis_set *set,
			 struct error *err)
{
	msgpack_object_array list = {0};
	int status = wire_read_list(value, key, MAX_DIMS, &list, err);
	if (status == 0 && list.size == 0)
		return error_set(err, ERROR_INVALID, "%s is an empty list", key);
	for (uint32_t i = 0; i < list.size && status == 0; i++) {
		int64_t axis = 0;
		status = wire_read_i64(&list.ptr[i], key, &axis, err);
		if (status == 0)
			status = axis_set_add(set, axis, err);
	}
	return status;
}

static int field_read(const struct option *option, const msgpack_object *value, void *field,
		      struct error *err)
{
	if (option->type == TYPE_NUMBER_OR_ALL && value->type == MSGPACK_OBJECT_BOOLEAN) {
		*(uint64_t *)field = value->via.boolean ? AVERAGE_ALL : 0;
		return 0;
	}
	switch (option->type) {
	case TYPE_FLAG:
		return wire_read_bool(value, option->key, field, err);
	case TYPE_CHOICE:
		return wire_read_choice(value, option->key, option->choices, field, err);
	case TYPE_BITS:
		return bits_read(value, option->key, field, err);
	case TYPE_LIST:
		return list_read(value, option->key, field, err);
	case TYPE_AXIS_SET:
		return axis_set_read(value, option->key, field, err);
	case TYPE_REAL:
		return wire_read_real(value, option->key, field, err);
	case TYPE_NUMBER:
	case TYPE_NUMBER_OR_ALL:
		break;
	}
	return wire_read_u64(value, option->key, field, err);
}

size_t options_list_keys(enum op op, const char **ret_keys)
{
	size_t count = 0;
	for (size_t i = 0; i < COUNT_OF(table); i++)
		if (op_has_option(op, i))
			ret_keys[count++] = table[i].key;
	return count;
}

enum option_id option_from_key(enum op op, const msgpack_object *key)
{
	UNROLLED
	for (size_t i = 0; i < COUNT_OF(table); i++)
		if (wire_is_text(key, table[i].key))
			return op_has_option(op, i) ? i : OPTION_COUNT;
	return OPTION_COUNT;
}

int option_read(enum option_id id, const msgpack_object *value, struct job_options *options,
		struct error *err)
{
	return field_read(&table[id], value, (char *)options + table[id].offset, err);
}

int options_check(enum op op, const struct job_options *options, struct error *err)
{
	for (uint64_t given = options_given(options); given; given &= given - 1) {
		const struct option *option = &table[__builtin_ctzll(given)];
		uint64_t value = option_value(option, options);
		if (!op_has_option(op, option - table))
			return error_set(err, ERROR_INVALID, "%s does not apply to %s", option->key,
					 op_name(op));
		for (uint64_t i = 0; option->type == TYPE_CHOICE && i <= value; i++)
			if (!option->choices[i])
				return error_set(err, ERROR_INVALID, "there is no %s %" PRIu64,
						 option->key, value);
	}
	return 0;
}

const char *options_difference(const struct job_options *a, const struct job_options *b)
{
	for (const struct option *option = table; option < table + COUNT_OF(table); option++)
		if (option->offset >= offsetof(struct job_options, exclusive) &&
		    memcmp(field_of(option, a), field_of(option, b), option->bytes) != 0)
			return option->key;
	return NULL;
}
