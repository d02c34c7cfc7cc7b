/* Encoding and decoding of job descriptions. One table lists the options for both. */
#include "proto/job_wire.h"

#include <inttypes.h>
#include <stdio.h>

enum option_kind {
	OPTION_FLAG,   /* bool */
	OPTION_NUMBER, /* uint64_t */
	OPTION_CHOICE, /* uint32_t, a position in `choices` */
	OPTION_LIST,   /* struct axis_list */
};

struct option {
	const char *key;
	size_t offset;
	enum option_kind kind;
	unsigned ops;
	const char *const *choices;
};

static const char *const modes[] = {"raise", "wrap", "clip", NULL};
static const char *const norms[] = {"backward", "ortho", "forward", NULL};

#define FIELD(name) #name, offsetof(struct job_options, name)

static const struct option options[] = {
	{FIELD(timeout_ns), OPTION_NUMBER, OPS_ALL, NULL},
	{FIELD(profile), OPTION_FLAG, OPS_ALL, NULL},
	{FIELD(exclusive), OPTION_FLAG, OPS_OF(OP_SCAN), NULL},
	{FIELD(descending), OPTION_FLAG, OPS_SORTS, NULL},
	{FIELD(mode), OPTION_CHOICE, OPS_OF(OP_GATHER), modes},
	{FIELD(norm), OPTION_CHOICE, OPS_FFTS, norms},
	{FIELD(size), OPTION_LIST, OPS_FFTS, NULL},
};

/* The value of a flag, number or choice, or the length of a list: zero for the default. */
static uint64_t option_value(const struct option *option, const struct job_options *values)
{
	const void *field = (const char *)values + option->offset;
	switch (option->kind) {
	case OPTION_FLAG:
		return *(const bool *)field;
	case OPTION_NUMBER:
		return *(const uint64_t *)field;
	case OPTION_CHOICE:
		return *(const uint32_t *)field;
	default:
		return ((const struct axis_list *)field)->count;
	}
}

static void option_put(struct wire_map *map, const struct option *option,
		       const struct job_options *values)
{
	uint64_t value = option_value(option, values);
	if (!value)
		return;
	if (option->kind == OPTION_FLAG) {
		wire_put_bool(map, option->key, true);
	} else if (option->kind == OPTION_NUMBER) {
		wire_put_u64(map, option->key, value);
	} else if (option->kind == OPTION_CHOICE) {
		wire_put_text(map, option->key, option->choices[value]);
	} else {
		const struct axis_list *list =
			(const void *)((const char *)values + option->offset);
		wire_put_u64s(map, option->key, list->items, list->count);
	}
}

static int option_read(const struct option *option, const msgpack_object *value,
		       struct job_options *values, struct error *err)
{
	void *field = (char *)values + option->offset;
	switch (option->kind) {
	case OPTION_FLAG:
		return wire_read_bool(value, option->key, field, err);
	case OPTION_NUMBER:
		return wire_read_u64(value, option->key, field, err);
	case OPTION_CHOICE:
		return wire_read_choice(value, option->key, option->choices, field, err);
	default: {
		struct axis_list *list = field;
		return wire_read_u64s(value, option->key, list->items, COUNT_OF(list->items),
				      &list->count, err);
	}
	}
}

int job_check_options(const struct job_spec *spec, struct error *err)
{
	for (const struct option *option = options; option < options + COUNT_OF(options);
	     option++) {
		uint64_t value = option_value(option, &spec->options);
		if (value && !(option->ops & OPS_OF(spec->op)))
			return error_set(err, ERROR_INVALID, "%s does not apply to %s", option->key,
					 op_name(spec->op));
		for (uint64_t i = 0; option->choices && i <= value; i++)
			if (!option->choices[i])
				return error_set(err, ERROR_INVALID, "there is no %s %" PRIu64,
						 option->key, value);
	}
	return 0;
}

void layout_put(struct wire_map *map, const struct layout *layout)
{
	wire_put_text(map, "dtype", dtype_name(layout->dtype));
	wire_put_u64s(map, "shape", layout->shape, layout->ndim);
}

static void operand_put(struct wire_map *params, enum role role, const struct operand *operand)
{
	struct wire_map map = wire_put_map(params, role_name(role));
	layout_put(&map, &operand->layout);
	if (operand->place == PLACE_INLINE) {
		if (!role_is_output(role))
			wire_put_bin(&map, "data", operand->data, operand->layout.bytes);
		return;
	}
	wire_put_u64(&map, operand->place == PLACE_BUFFER ? "buffer" : "array", operand->id);
	if (operand->place == PLACE_NEW_ARRAY)
		wire_put_bool(&map, "new", true);
	if (operand->offset)
		wire_put_u64(&map, "offset", operand->offset);
}

void job_put(struct wire_map *params, const struct job_spec *spec)
{
	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (op_has_role(spec->op, role))
			operand_put(params, role, &spec->operands[role]);
	for (size_t i = 0; i < COUNT_OF(options); i++)
		option_put(params, &options[i], &spec->options);
}

enum operand_key {
	KEY_DTYPE,
	KEY_SHAPE,
	KEY_DATA,
	KEY_BUFFER,
	KEY_ARRAY,
	KEY_OFFSET,
	KEY_NEW,
	KEY_COUNT
};

static const char *const operand_keys[] = {"dtype", "shape",  "data", "buffer",
					   "array", "offset", "new",  NULL};

/* These leave the operand's name out of their messages; operand_read adds it. */

static int place_read(struct operand *operand, bool is_output, const msgpack_object **fields,
		      struct error *err)
{
	const msgpack_object *id = fields[KEY_BUFFER] ? fields[KEY_BUFFER] : fields[KEY_ARRAY];
	int places = !!fields[KEY_DATA] + !!fields[KEY_BUFFER] + !!fields[KEY_ARRAY];
	if (places > 1 || (places == 0 && !is_output))
		return error_set(err, ERROR_INVALID, "give exactly one of data, buffer and array");
	if (is_output && fields[KEY_DATA])
		return error_set(err, ERROR_INVALID, "an output takes no data");

	bool is_new = false;
	int status = 0;
	if (id)
		status = wire_read_u64(id, "the id", &operand->id, err);
	if (status == 0 && fields[KEY_OFFSET])
		status = wire_read_u64(fields[KEY_OFFSET], "offset", &operand->offset, err);
	if (status == 0 && fields[KEY_NEW])
		status = wire_read_bool(fields[KEY_NEW], "new", &is_new, err);
	if (status < 0)
		return status;
	if (is_new && !(is_output && fields[KEY_ARRAY]))
		return error_set(err, ERROR_INVALID, "only an output array can be new");
	if (operand->offset && (!id || is_new))
		return error_set(err, ERROR_INVALID,
				 "an offset needs a buffer or an existing array");

	if (is_new)
		operand->place = PLACE_NEW_ARRAY;
	else if (id)
		operand->place = fields[KEY_BUFFER] ? PLACE_BUFFER : PLACE_ARRAY;
	else
		operand->place = PLACE_INLINE;
	return 0;
}

static int layout_read(struct operand *operand, bool required, const msgpack_object **fields,
		       struct error *err)
{
	struct layout *layout = &operand->layout;
	operand->has_shape = required || fields[KEY_SHAPE];
	if (operand->has_shape || fields[KEY_DTYPE]) {
		uint32_t position;
		int status =
			wire_read_choice(fields[KEY_DTYPE], "dtype", dtype_names, &position, err);
		if (status < 0)
			return status;
		layout->dtype = DTYPE_BOOL + position;
	}
	if (!operand->has_shape)
		return 0;
	int status = wire_read_u64s(fields[KEY_SHAPE], "shape", layout->shape, MAX_DIMS,
				    &layout->ndim, err);
	return status < 0 ? status : layout_measure(layout, "shape", err);
}

static int data_read(struct operand *operand, const msgpack_object *data, struct error *err)
{
	if (data->type != MSGPACK_OBJECT_BIN)
		return error_set(err, ERROR_INVALID, "data must be bin, not %s",
				 wire_quote(data).text);
	if (data->via.bin.size != operand->layout.bytes)
		return error_set(err, ERROR_INVALID, "data has %u bytes, but %s takes %" PRIu64,
				 data->via.bin.size, layout_describe(&operand->layout).text,
				 operand->layout.bytes);
	operand->data = data->via.bin.ptr;
	return 0;
}

static int operand_read(struct job_spec *spec, enum role role, const msgpack_object *map,
			struct error *err)
{
	struct operand *operand = &spec->operands[role];
	bool is_output = role_is_output(role);
	const msgpack_object *fields[KEY_COUNT] = {0};
	int status = 0;
	if (map || !is_output)
		status = wire_read_fields(map, role_name(role), operand_keys, fields, err);
	if (status < 0)
		return status;

	struct error cause;
	bool needs_layout = spec->op == OP_ZEROS || (!is_output && !fields[KEY_ARRAY]);
	status = place_read(operand, is_output, fields, &cause);
	if (status == 0)
		status = layout_read(operand, needs_layout, fields, &cause);
	if (status == 0 && fields[KEY_DATA])
		status = data_read(operand, fields[KEY_DATA], &cause);
	return status < 0 ? error_set(err, cause.code, "%s: %s", role_name(role), cause.message)
			  : 0;
}

int job_read(struct job_spec *spec, const msgpack_object *params, struct error *err)
{
	const char *keys[ROLE_COUNT + COUNT_OF(options) + 1];
	size_t count = 0;
	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (op_has_role(spec->op, role))
			keys[count++] = role_name(role);
	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (options[i].ops & OPS_OF(spec->op))
			keys[count++] = options[i].key;
	keys[count] = NULL;

	const msgpack_object *values[COUNT_OF(keys)] = {0}, **value = values;
	int status = wire_read_fields(params, op_name(spec->op), keys, values, err);
	for (enum role role = 0; role < ROLE_COUNT && status == 0; role++)
		if (op_has_role(spec->op, role))
			status = operand_read(spec, role, *value++, err);
	for (size_t i = 0; i < COUNT_OF(options) && status == 0; i++) {
		if (!(options[i].ops & OPS_OF(spec->op)))
			continue;
		if (*value)
			status = option_read(&options[i], *value, &spec->options, err);
		value++;
	}
	return status;
}
