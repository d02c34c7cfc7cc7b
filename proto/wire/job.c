/* Encoding and decoding of jobs. */
#include "proto/wire/job.h"

#include "proto/wire/expression.h"

struct wire_map wire_put_role(struct wire_map *map, role_set roles, enum role role)
{
	if (!role_list(role))
		return wire_put_map(map, role_name(role));
	if (role_place_in_list(role) == 0)
		wire_put_list(map, role_name(role), roles_count(roles & role_list(role)));
	return wire_map_begin(map->out);
}

const msgpack_object *wire_find_role(const msgpack_object *map, enum role role)
{
	const msgpack_object *value = wire_find(map, role_name(role));
	unsigned place = role_place_in_list(role);
	if (!value || !role_list(role) || value->type != MSGPACK_OBJECT_ARRAY)
		return place ? NULL : value;
	return place < value->via.array.size ? &value->via.array.ptr[place] : NULL;
}

void job_put(struct wire_map *params, const struct job_spec *spec)
{
	FOR_EACH_ROLE(role, spec->roles & ~ROLES_LISTED)
		operand_put_as_entry(params, role, job_operand(spec, role));
	FOR_EACH_ROLE(role, spec->roles & ROLES_LISTED)
		operand_put(wire_put_role(params, spec->roles, role), role,
			    job_operand(spec, role));
	if (spec->expression)
		expression_put(params, spec->expression);
	if (spec->stream.present)
		wire_put_u64(params, spec->stream.is_new ? "new_stream" : "stream",
			     spec->stream.id);
	options_put(params, &spec->options);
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

enum op op_from_method(const msgpack_object *method)
{
#define METHOD(id, name, ...) #name,
	static const char *const methods[] = {OPERATIONS(METHOD)};
	return method ? wire_position(method, methods, OP_COUNT) : OP_COUNT;
}

/* The keys of a job that are neither operands nor options. */
enum other_key {
	KEY_STREAM,
	KEY_NEW_STREAM,
	KEY_METHOD,
	KEY_EXPRESSION,
	KEY_RESULTS,
	OTHER_KEY_COUNT
};

static const char *const other_keys[] = {"stream", "new_stream", "method", "expression", "results"};

static bool job_takes_key(enum op op, enum other_key key, bool is_step)
{
	if (key == KEY_METHOD)
		return is_step;
	return op_has_trait(op, key < KEY_METHOD ? STREAMS : EVALUATES);
}

/* Some of a job's values, by the numbers of their keys. */
struct values {
	uint64_t seen, given; /* a bit for each key, and for each whose value is not nil */
	const msgpack_object *items[64];
};

struct job_fields {
	struct values operands, options, others;
};

static const msgpack_object *value_of(const struct values *values, unsigned key)
{
	return values->given >> key & 1 ? values->items[key] : NULL;
}

/* Returns false if the key is repeated. */
HOT_INLINE bool value_note(struct values *values, unsigned key, const msgpack_object *value)
{
	bool is_new = !(values->seen >> key & 1);
	values->seen |= (uint64_t)1 << key;
	values->given |= (uint64_t)(value->type != MSGPACK_OBJECT_NIL) << key;
	values->items[key] = value;
	return is_new;
}

/* Returns false for a key that is repeated, or that this job does not take. */
static bool job_field_note(enum op op, const msgpack_object_kv *entry, bool is_step,
			   struct job_fields *fields)
{
#define ROLE_KEY(id, name) #name,
	static const char *const role_keys[] = {ROLES(ROLE_KEY)};
	enum role role = wire_position(&entry->key, role_keys, ROLE_COUNT);
	if (role < ROLE_COUNT)
		return op_has_role(op, role) && value_note(&fields->operands, role, &entry->val);
	enum other_key other = wire_position(&entry->key, other_keys, OTHER_KEY_COUNT);
	if (other < OTHER_KEY_COUNT)
		return job_takes_key(op, other, is_step) &&
		       value_note(&fields->others, other, &entry->val);
	enum option_id option = option_from_key(op, &entry->key);
	return option < OPTION_COUNT && value_note(&fields->options, option, &entry->val);
}

/* Returns false unless this is a map whose keys are all known and different. */
static bool job_fields_sort(enum op op, const msgpack_object *params, bool is_step,
			    struct job_fields *fields)
{
	if (!params || params->type != MSGPACK_OBJECT_MAP)
		return false;
	fields->operands.seen = fields->options.seen = fields->others.seen = 0;
	fields->operands.given = fields->options.given = fields->others.given = 0;
	for (uint32_t i = 0; i < params->via.map.size; i++)
		if (!job_field_note(op, &params->via.map.ptr[i], is_step, fields))
			return false;
	return true;
}

/* Has the slower, general reader find the key that is wrong, and list those that are right. */
static int job_fields_refuse(enum op op, const msgpack_object *params, bool is_step,
			     struct error *err)
{
	const char *keys[ROLE_COUNT + OPTION_COUNT + OTHER_KEY_COUNT + 1] = {0};
	size_t count = 0;
	FOR_EACH_ROLE(role, roles_of_op(op)) {
		if (role_place_in_list(role) == 0)
			keys[count++] = role_name(role);
	}
	count += options_list_keys(op, keys + count);
	for (enum other_key key = 0; key < OTHER_KEY_COUNT; key++)
		if (job_takes_key(op, key, is_step))
			keys[count++] = other_keys[key];
	const msgpack_object *values[COUNT_OF(keys)];
	return wire_read_fields(params, op_name(op), keys, values, err);
}

static int operands_make_room(struct job_spec *spec, role_set roles, struct error *err)
{
	unsigned count = roles_count(roles);
	if (count <= spec->operand_capacity)
		return 0;
	struct operand *operands = reallocarray(spec->operands, count, sizeof *operands);
	if (!operands)
		return error_set(err, ERROR_OUT_OF_MEMORY, "no memory for a job");
	spec->operands = operands;
	spec->operand_capacity = count;
	return 0;
}

/* Gives each member of a list the value of its own role. */
static int lists_spread(struct values *values, struct error *err)
{
	role_set lists = values->given & ROLES_LISTED;
	values->given &= ~lists;
	FOR_EACH_ROLE(first, lists) {
		msgpack_object_array list = {0};
		if (wire_read_list(values->items[first], role_name(first),
				   roles_count(role_list(first)), &list, err) < 0)
			return -EINVAL;
		values->given |= ROLES_FROM(first, list.size);
		for (uint32_t i = 0; i < list.size; i++)
			values->items[first + i] = &list.ptr[i];
	}
	return 0;
}

static int operands_read(struct job_spec *spec, struct values *values, struct error *err)
{
	int status = lists_spread(values, err);
	role_set roles = operations[spec->op].needed_roles | values->given;
	if (roles & HAS(VALUES))
		roles |= roles_of_op(spec->op) & HAS(VALUES_OUT);
	/* A base that is not given may be added once the output has been looked up. */
	if (status == 0)
		status = operands_make_room(spec, roles | (roles_of_op(spec->op) & HAS(BASE)), err);
	for (enum role role = 0; status == 0 && roles_seek(roles, &role); role++)
		status = operand_read(spec, role, value_of(values, role), err);
	return status;
}

int job_read(struct job_spec *spec, const msgpack_object *params, bool is_step, struct error *err)
{
	struct job_fields fields;
	if (!job_fields_sort(spec->op, params, is_step, &fields))
		return job_fields_refuse(spec->op, params, is_step, err);
	int status = operands_read(spec, &fields.operands, err);
	for (uint64_t given = fields.options.given; given && status == 0; given &= given - 1) {
		enum option_id option = __builtin_ctzll(given);
		status = option_read(option, fields.options.items[option], &spec->options, err);
	}
	const msgpack_object *expression = value_of(&fields.others, KEY_EXPRESSION),
			     *results = value_of(&fields.others, KEY_RESULTS);
	if (status == 0 && (expression || results))
		status = expression_read(expression, results, &spec->expression, err);
	return status < 0 ? status
			  : stream_read(&spec->stream, value_of(&fields.others, KEY_STREAM),
					value_of(&fields.others, KEY_NEW_STREAM), err);
}
