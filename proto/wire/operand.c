/* Encoding and decoding of operands. */
#include "proto/wire/operand.h"

#include <inttypes.h>

void layout_put(struct wire_map *map, const struct layout *layout)
{
	wire_put_text(map, "dtype", dtype_name(layout->dtype));
	wire_put_u64s(map, "shape", layout->shape, layout->ndim);
}

void signal_put(struct wire_map *map, const struct signal *signal)
{
	if (!signal->has_time_axis && !signal->iq && signal->rate == 0)
		return;
	struct wire_map fields = wire_put_map(map, "signal");
	if (signal->has_time_axis)
		wire_put_u64(&fields, "time_axis", signal->time_axis);
	if (signal->iq)
		wire_put_bool(&fields, "iq", true);
	if (signal->rate != 0)
		wire_put_f64(&fields, "rate", signal->rate);
}

int signal_find(const msgpack_object *map, struct signal *ret_signal, struct error *err)
{
	const msgpack_object *fields = wire_find(map, "signal"),
			     *axis = wire_find(fields, "time_axis"), *iq = wire_find(fields, "iq"),
			     *rate = wire_find(fields, "rate");
	struct signal signal = {.has_time_axis = axis};
	uint64_t time_axis = 0;
	int status = axis ? wire_read_u64(axis, "time_axis", &time_axis, err) : 0;
	if (status == 0 && time_axis >= MAX_DIMS)
		status = error_set(err, ERROR_INVALID, "time_axis must be under %d", MAX_DIMS);
	if (status == 0 && iq)
		status = wire_read_bool(iq, "iq", &signal.iq, err);
	if (status == 0 && rate)
		status = wire_read_positive(rate, "rate", &signal.rate, err);
	signal.time_axis = time_axis;
	if (status == 0)
		*ret_signal = signal;
	return status;
}

void operand_put(struct wire_map map, enum role role, const struct operand *operand)
{
	enum place place = operand->place;
	const struct layout *layout = &operand->layout;
	wire_put_text(&map, "dtype", dtype_name(layout->dtype));
	if (layout->ndim == 1)
		wire_put_u64(&map, "shape", layout->shape[0]);
	else
		wire_put_u64s(&map, "shape", layout->shape, layout->ndim);

	if (operand->is_strided)
		wire_put_i64s(&map, "strides", operand->strides, layout->ndim);

	if (place == PLACE_INLINE) {
		if (!role_is_output(role))
			wire_put_bin(&map, "data", operand->data, layout->bytes);
	} else if (place == PLACE_NAME || place == PLACE_NEW_NAME) {
		wire_put_str(&map, "name", operand->name, operand->name_bytes);
		if (operand->id)
			wire_put_u64(&map, "version", operand->id);
	} else if (place == PLACE_BUFFER) {
		wire_put_u64(&map, "buffer", operand->id);
	} else if (place == PLACE_TEMPORARY) {
		wire_put_u64(&map, "temporary", operand->id);
	} else {
		wire_put_u64(&map, "array", operand->id);
	}
	if (place == PLACE_NEW_ARRAY)
		wire_put_bool(&map, "new", true);
	if (place == PLACE_NEW_NAME && operand->is_public)
		wire_put_bool(&map, "public", true);
	if (place == PLACE_NEW_NAME)
		signal_put(&map, &operand->signal);
	if (operand->offset ||
	    (place == PLACE_NAME && (role_is_output(role) || !operand->is_whole)))
		wire_put_u64(&map, "offset", operand->offset);
}

/* Small jobs mostly use a whole array or a flat range of one, so those are written in one go. */
static bool is_plain_array(const struct operand *operand)
{
	return operand->place == PLACE_ARRAY &&
	       (operand->is_whole || (operand->layout.ndim == 1 && !operand->is_strided));
}

/* Each value left out is one that the daemon need not decode and check. */
static void plain_array_put(struct wire_map *params, enum role role, const struct operand *operand)
{
#define ROLE_WORD(id, name) READY_WORD(#name),
#define DTYPE_WORD(id, name, ...) READY_WORD(name),
	static const struct ready_word roles[] = {ROLES(ROLE_WORD)};
	static const struct ready_word dtypes[] = {DTYPES(DTYPE_WORD, )};
	const unsigned most_entries = 4;
	char *at = wire_put_entry(params, (2 + 2 * most_entries) * sizeof(struct ready_word));
	if (!at)
		return;
	at = store_ready_word(at, &roles[role]);
	*at++ = (char)(FORMAT_FIXMAP + (operand->is_whole ? 1 : most_entries - !operand->offset));
	at = store_number(store_text(at, "array"), operand->id);
	if (!operand->is_whole) {
		at = store_ready_word(store_text(at, "dtype"),
				      &dtypes[operand->layout.dtype - DTYPE_BOOL]);
		at = store_number(store_text(at, "shape"), operand->layout.shape[0]);
		if (operand->offset)
			at = store_number(store_text(at, "offset"), operand->offset);
	}
	bytes_commit(params->out, at);
}

void operand_put_as_entry(struct wire_map *params, enum role role, const struct operand *operand)
{
	if (is_plain_array(operand))
		plain_array_put(params, role, operand);
	else
		operand_put(wire_put_map(params, role_name(role)), role, operand);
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
	KEY_SIGNAL,
	KEY_STRIDES,
	KEY_COUNT
};

static const char *const operand_keys[] = {"data",   "buffer", "array",   "temporary", "name",
					   "dtype",  "shape",  "offset",  "new",       "version",
					   "public", "signal", "strides", NULL};

/* These leave the operand's name out of their messages; operand_read adds it. */

static int place_choose(struct operand *operand, bool is_output, const msgpack_object **fields,
			struct error *err)
{
	static const enum place places[] = {PLACE_INLINE, PLACE_BUFFER, PLACE_ARRAY,
					    PLACE_TEMPORARY, PLACE_NAME};
	unsigned given = 0;
	operand->place = PLACE_INLINE;
	UNROLLED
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
	else if (is_output && fields[KEY_NAME] && !fields[KEY_OFFSET] && !fields[KEY_STRIDES])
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
		operand->is_whole = !fields[KEY_OFFSET] && !fields[KEY_STRIDES];
	}

	static const enum operand_key id_keys[] = {KEY_BUFFER, KEY_ARRAY, KEY_TEMPORARY,
						   KEY_VERSION};
	int status = 0;
	UNROLLED
	for (size_t i = 0; i < COUNT_OF(id_keys); i++)
		if (fields[id_keys[i]] && status == 0)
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

static int signal_read(struct operand *operand, const msgpack_object *map, struct error *err)
{
	static const char *const keys[] = {"time_axis", "iq", "rate", NULL};
	const msgpack_object *fields[COUNT_OF(keys)];
	if (operand->place != PLACE_NEW_NAME)
		return error_set(err, ERROR_INVALID,
				 "only a name that is being replaced takes a signal");
	int status = wire_read_fields(wire_find(map, "signal"), "signal", keys, fields, err);
	return status < 0 ? status : signal_find(map, &operand->signal, err);
}

static int dtype_read(const msgpack_object *value, struct layout *layout, struct error *err)
{
	static const char *const names[] = {DTYPE_NAMES};
	const uint32_t count = COUNT_OF(names) - 1;
	uint32_t position = value ? wire_position(value, names, count) : count;
	if (position == count)
		return wire_read_choice(value, "dtype", names, &position, err);
	layout->dtype = DTYPE_BOOL + position;
	return 0;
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

static int strides_read(struct operand *operand, const msgpack_object *value, bool is_output,
			struct error *err)
{
	if (operand->place == PLACE_INLINE || operand->place == PLACE_NEW_ARRAY)
		return error_set(err, ERROR_INVALID, "strides need a buffer or an existing array");
	if (!operand->has_shape)
		return error_set(err, ERROR_INVALID, "strides need a dtype and a shape");
	msgpack_object_array list = {0};
	int status = wire_read_list(value, "strides", MAX_DIMS, &list, err);
	if (status == 0 && list.size != operand->layout.ndim)
		return error_set(err, ERROR_INVALID, "there are %u strides for the %u axes of %s",
				 list.size, operand->layout.ndim,
				 layout_describe(&operand->layout).text);
	int64_t strides[MAX_DIMS] = {0};
	for (uint32_t i = 0; i < list.size && status == 0; i++)
		status = wire_read_i64(&list.ptr[i], "a stride", &strides[i], err);
	return status < 0 ? status : operand_set_strides(operand, strides, is_output, err);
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

/* As wire_read_fields, which is slower and left to explain what this cannot take. */
static bool operand_fields_sort(const msgpack_object *map, const msgpack_object **fields)
{
	if (!map || map->type != MSGPACK_OBJECT_MAP)
		return false;
	for (uint32_t i = 0; i < map->via.map.size; i++) {
		const msgpack_object_kv *entry = &map->via.map.ptr[i];
		size_t key = wire_position(&entry->key, operand_keys, KEY_COUNT);
		if (key == KEY_COUNT || fields[key] || entry->val.type == MSGPACK_OBJECT_NIL)
			return false;
		fields[key] = &entry->val;
	}
	return true;
}

/* The commonest operand of small jobs has nothing to check, and skips the general reader. */
static bool whole_array_read(struct operand *operand, const msgpack_object *map)
{
	if (!map || map->type != MSGPACK_OBJECT_MAP || map->via.map.size != 1)
		return false;
	const msgpack_object_kv *entry = map->via.map.ptr;
	if (!wire_is_text(&entry->key, "array") ||
	    entry->val.type != MSGPACK_OBJECT_POSITIVE_INTEGER)
		return false;
	operand->place = PLACE_ARRAY;
	operand->id = entry->val.via.u64;
	return true;
}

int operand_read(struct job_spec *spec, enum role role, const msgpack_object *map,
		 struct error *err)
{
	struct operand *operand = job_add(spec, role);
	bool is_output = role_is_output(role);
	if (operations[spec->op].shape != SHAPE_OF_OUT && whole_array_read(operand, map))
		return 0;
	const msgpack_object *fields[KEY_COUNT];
	UNROLLED
	for (size_t key = 0; key < KEY_COUNT; key++)
		fields[key] = NULL;
	int status = 0;
	if ((map || !is_output) && !operand_fields_sort(map, fields))
		status = wire_read_fields(map, role_name(role), operand_keys, fields, err);
	if (status < 0)
		return status;

	struct error cause;
	operand->has_shape = fields[KEY_SHAPE] || operations[spec->op].shape == SHAPE_OF_OUT ||
			     (!is_output && (fields[KEY_DATA] || fields[KEY_BUFFER]));
	status = place_choose(operand, is_output, fields, &cause);
	if (status == 0)
		status = place_read(operand, fields, &cause);
	if (status == 0 && fields[KEY_SIGNAL])
		status = signal_read(operand, map, &cause);
	if (status == 0 && (operand->has_shape || fields[KEY_DTYPE]))
		status = dtype_read(fields[KEY_DTYPE], &operand->layout, &cause);
	if (status == 0 && operand->has_shape)
		status = shape_read(fields[KEY_SHAPE], &operand->layout, &cause);
	if (status == 0 && fields[KEY_STRIDES])
		status = strides_read(operand, fields[KEY_STRIDES], is_output, &cause);
	if (status == 0 && fields[KEY_DATA])
		status = data_read(operand, fields[KEY_DATA], &cause);
	return status < 0 ? error_set(err, cause.code, "%s: %s", role_name(role), cause.message)
			  : 0;
}
