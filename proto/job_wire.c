/* Encoding and decoding of jobs and their operands. */
#include "proto/job_wire.h"

#include <inttypes.h>

enum op op_from_method(const msgpack_object *method)
{
	enum op op = 0;
	while (op < OP_COUNT && !(method && wire_is_text(method, op_name(op))))
		op++;
	return op;
}

void layout_put(struct wire_map *map, const struct layout *layout)
{
	wire_put_text(map, "dtype", dtype_name(layout->dtype));
	wire_put_u64s(map, "shape", layout->shape, layout->ndim);
}

static void operand_put(struct wire_map map, enum role role, const struct operand *operand)
{
	enum place place = operand->place;
	layout_put(&map, &operand->layout);
	if (place == PLACE_INLINE) {
		if (!role_is_output(role))
			wire_put_bin(&map, "data", operand->data, operand->layout.bytes);
	} else if (place == PLACE_NAME || place == PLACE_NEW_NAME) {
		wire_put_str(&map, "name", operand->name, operand->name_bytes);
		if (operand->id)
			wire_put_u64(&map, "version", operand->id);
	} else {
		wire_put_u64(&map,
			     place == PLACE_BUFFER      ? "buffer"
			     : place == PLACE_TEMPORARY ? "temporary"
							: "array",
			     operand->id);
	}
	if (place == PLACE_NEW_ARRAY)
		wire_put_bool(&map, "new", true);
	if (place == PLACE_NEW_NAME && operand->is_public)
		wire_put_bool(&map, "public", true);
	if (operand->offset ||
	    (place == PLACE_NAME && (role_is_output(role) || !operand->is_whole)))
		wire_put_u64(&map, "offset", operand->offset);
}

static bool role_is_further_key(enum role role)
{
	return role >= ROLE_THEN_BY && role < ROLE_OUT;
}

void job_put(struct wire_map *params, const struct job_spec *spec)
{
	size_t keys = 0;
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		if (job_has(spec, role) && role_is_further_key(role))
			keys++;
		else if (job_has(spec, role))
			operand_put(wire_put_map(params, role_name(role)), role,
				    &spec->operands[role]);
	}
	if (keys)
		wire_put_list(params, role_name(ROLE_THEN_BY), keys);
	for (size_t i = 0; i < keys; i++)
		operand_put(wire_map_begin(params->out), ROLE_THEN_BY,
			    &spec->operands[ROLE_THEN_BY + i]);
	if (spec->stream.present)
		wire_put_u64(params, spec->stream.is_new ? "new_stream" : "stream",
			     spec->stream.id);
	options_put(params, &spec->options);
}

/* The keys that say where an operand is come first. */
enum operand_key {
	KEY_DATA,
	KEY_BUFFER,
	KEY_ARRAY,
	KEY_TEMPORARY,
	KEY_NAME,
	KEY_DTYPE,
	KEY_SHAPE,
	KEY_OFFSET,
	KEY_NEW,
	KEY_VERSION,
	KEY_PUBLIC,
	KEY_COUNT
};

static const char *const operand_keys[] = {"data", "buffer",  "array",  "temporary",
					   "name", "dtype",   "shape",  "offset",
					   "new",  "version", "public", NULL};

/* These leave the operand's name out of their messages; operand_read adds it. */

static int place_choose(struct operand *operand, bool is_output, const msgpack_object **fields,
			struct error *err)
{
	static const enum place places[] = {PLACE_INLINE, PLACE_BUFFER, PLACE_ARRAY,
					    PLACE_TEMPORARY, PLACE_NAME};
	unsigned given = 0;
	operand->place = PLACE_INLINE;
	for (enum operand_key key = 0; key <= KEY_NAME; key++) {
		given += fields[key] != NULL;
		operand->place = fields[key] ? places[key] : operand->place;
	}
	if (given > 1 || (given == 0 && !is_output))
		return error_set(err, ERROR_INVALID,
				 "give exactly one of data, buffer, array, temporary and name");
	if (is_output && fields[KEY_DATA])
		return error_set(err, ERROR_INVALID, "an output takes no data");

	bool is_new = false;
	if (fields[KEY_NEW] && wire_read_bool(fields[KEY_NEW], "new", &is_new, err) < 0)
		return -EINVAL;
	if (is_new && !(is_output && fields[KEY_ARRAY]))
		return error_set(err, ERROR_INVALID, "only an output array can be new");
	if (is_new)
		operand->place = PLACE_NEW_ARRAY;
	else if (is_output && fields[KEY_NAME] && !fields[KEY_OFFSET])
		operand->place = PLACE_NEW_NAME;
	return 0;
}

static int place_read(struct operand *operand, const msgpack_object **fields, struct error *err)
{
	enum place place = operand->place;
	if (fields[KEY_VERSION] && place != PLACE_NAME)
		return error_set(err, ERROR_INVALID,
				 "a version needs a name that is not being replaced");
	if (fields[KEY_PUBLIC] && place != PLACE_NEW_NAME)
		return error_set(err, ERROR_INVALID,
				 "only a name that is being replaced can be made public");
	if (fields[KEY_NAME] && fields[KEY_NAME]->type != MSGPACK_OBJECT_STR)
		return error_set(err, ERROR_INVALID, "a name must be text, not %s",
				 wire_quote(fields[KEY_NAME]).text);
	if (fields[KEY_NAME]) {
		operand->name = fields[KEY_NAME]->via.str.ptr;
		operand->name_bytes = fields[KEY_NAME]->via.str.size;
		operand->is_whole = !fields[KEY_OFFSET];
	}

	static const enum operand_key id_keys[] = {KEY_BUFFER, KEY_ARRAY, KEY_TEMPORARY,
						   KEY_VERSION};
	int status = 0;
	for (size_t i = 0; i < COUNT_OF(id_keys) && status == 0; i++)
		if (fields[id_keys[i]])
			status = wire_read_u64(fields[id_keys[i]], operand_keys[id_keys[i]],
					       &operand->id, err);
	if (status == 0 && fields[KEY_PUBLIC])
		status = wire_read_bool(fields[KEY_PUBLIC], "public", &operand->is_public, err);
	if (status == 0 && fields[KEY_OFFSET])
		status = wire_read_u64(fields[KEY_OFFSET], "offset", &operand->offset, err);
	if (status == 0 && operand->offset && (place == PLACE_INLINE || place == PLACE_NEW_ARRAY))
		return error_set(err, ERROR_INVALID,
				 "an offset needs a buffer or an existing array");
	return status;
}

static int dtype_read(const msgpack_object *value, struct layout *layout, struct error *err)
{
	uint32_t position = 0;
	int status = wire_read_choice(value, "dtype", dtype_names, &position, err);
	layout->dtype = DTYPE_BOOL + position;
	return status;
}

static int shape_read(const msgpack_object *value, struct layout *layout, struct error *err)
{
	msgpack_object_array list = {0};
	int status = wire_read_list(value, "shape", MAX_DIMS, &list, err);
	for (layout->ndim = 0; layout->ndim < list.size && status == 0; layout->ndim++)
		status = wire_read_u64(&list.ptr[layout->ndim], "a length in shape",
				       &layout->shape[layout->ndim], err);
	return status < 0 ? status : layout_measure(layout, "shape", err);
}

int layout_find(const msgpack_object *map, struct layout *ret_layout, struct error *err)
{
	int status = dtype_read(wire_find(map, "dtype"), ret_layout, err);
	return status < 0 ? status : shape_read(wire_find(map, "shape"), ret_layout, err);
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
	operand->has_shape = fields[KEY_SHAPE] || spec->op == OP_ZEROS ||
			     (!is_output && (fields[KEY_DATA] || fields[KEY_BUFFER]));
	status = place_choose(operand, is_output, fields, &cause);
	if (status == 0)
		status = place_read(operand, fields, &cause);
	if (status == 0 && (operand->has_shape || fields[KEY_DTYPE]))
		status = dtype_read(fields[KEY_DTYPE], &operand->layout, &cause);
	if (status == 0 && operand->has_shape)
		status = shape_read(fields[KEY_SHAPE], &operand->layout, &cause);
	if (status == 0 && fields[KEY_DATA])
		status = data_read(operand, fields[KEY_DATA], &cause);
	return status < 0 ? error_set(err, cause.code, "%s: %s", role_name(role), cause.message)
			  : 0;
}

static int role_read(struct job_spec *spec, enum role role, const msgpack_object *value,
		     struct error *err)
{
	bool needed = op_needs_role(spec->op, role) ||
		      (role == ROLE_VALUES_OUT && job_has(spec, ROLE_VALUES));
	if (!value && !needed)
		return 0;
	if (role != ROLE_THEN_BY)
		return operand_read(spec, role, value, err);
	msgpack_object_array keys = {0};
	int status = wire_read_list(value, role_name(role), MAX_MORE_KEYS, &keys, err);
	for (uint32_t i = 0; i < keys.size && status == 0; i++)
		status = operand_read(spec, role + i, &keys.ptr[i], err);
	return status;
}

static int stream_read(struct job_stream *stream, const msgpack_object *old,
		       const msgpack_object *new, struct error *err)
{
	if (old && new)
		return error_set(err, ERROR_INVALID, "give stream or new_stream, not both");
	stream->present = old || new;
	stream->is_new = new;
	return stream->present ? wire_read_u64(old ? old : new, "a stream's id", &stream->id, err)
			       : 0;
}

static bool role_has_key(enum op op, enum role role)
{
	return op_has_role(op, role) && (role == ROLE_THEN_BY || !role_is_further_key(role));
}

int job_read(struct job_spec *spec, const msgpack_object *params, bool is_step, struct error *err)
{
	const char *keys[ROLE_COUNT + MAX_JOB_OPTIONS + 4] = {0};
	size_t count = 0;
	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (role_has_key(spec->op, role))
			keys[count++] = role_name(role);
	size_t first_option = count;
	count += options_list_keys(spec->op, keys + count);
	size_t first_stream_key = count;
	bool may_stream = OPS_OF(spec->op) & OPS_STREAMING;
	if (may_stream) {
		keys[count++] = "stream";
		keys[count++] = "new_stream";
	}
	keys[count] = is_step ? "method" : NULL;

	const msgpack_object *values[COUNT_OF(keys)] = {0}, **value = values;
	int status = wire_read_fields(params, op_name(spec->op), keys, values, err);
	for (enum role role = 0; role < ROLE_COUNT && status == 0; role++)
		if (role_has_key(spec->op, role))
			status = role_read(spec, role, *value++, err);
	if (status == 0)
		status = options_read(spec->op, values + first_option, &spec->options, err);
	if (status == 0 && may_stream)
		status = stream_read(&spec->stream, values[first_stream_key],
				     values[first_stream_key + 1], err);
	return status;
}
