/* Opening, listing and removing named arrays, and the signals that they remember. */
#include <math.h>

#include "client/lib/public/abi.h"
#include "client/lib/reconnecting/entry.h"
#include "proto/job/name.h"
#include "proto/wire/job.h"

static void name_put(struct wire_map *params, void *name)
{
	wire_put_text(params, "name", name);
}

static void lookup_put(struct wire_map *params, void *region)
{
	name_put(params, ((struct region *)region)->name);
}

static int lookup_take(const msgpack_object *result, void *context, struct error *err)
{
	struct region *region = context;
	region->version = wire_find_u64(result, "version");
	int status = layout_find(result, &region->layout, err);
	return status < 0 ? status : signal_find(result, &region->signal, err);
}

static int name_check(const char *text, struct name *ret_name, struct griddle_error *error)
{
	struct error err;
	int status = name_parse(text, text ? strlen(text) : 0, geteuid(), ret_name, &err);
	return status < 0 ? error_export(error, &err) : 0;
}

int griddle_array_open(struct griddle_conn *conn, const char *name, uint32_t flags,
		       struct griddle_array **ret_array, struct griddle_error *error)
{
	struct error err;
	if (flags && (flags & ~GRIDDLE_NAME_PUBLIC) != GRIDDLE_NAME_REPLACE) {
		error_set(&err, ERROR_INVALID, "a name cannot be opened with the flags %#x", flags);
		return error_export(error, &err);
	}
	struct name parsed = {0};
	conn_enter(conn);
	int status = name_check(name, &parsed, error);
	if (status == 0 && !flags)
		status = conn_enter_connected(conn, error);
	if (status < 0)
		return status;
	struct region *region =
		region_new(&conn->regions, flags ? REGION_REPLACING_NAME : REGION_NAME, &err);
	if (!region)
		return error_export(error, &err);
	region->space = name_space(&parsed);
	region->is_public = flags & GRIDDLE_NAME_PUBLIC;
	region->name = strdup(name);

	if (!region->name) {
		error_set(&err, ERROR_OUT_OF_MEMORY, "no memory for a handle");
		status = error_export(error, &err);
	} else if (!flags) {
		status = conn_call(conn, (struct call){"lookup", lookup_put, lookup_take, region},
				   error);
	}
	if (status < 0)
		region_free(region);
	else
		*ret_array = CONTAINER_OF(region, struct griddle_array, region);
	return status;
}

int griddle_array_signal(const struct griddle_array *array, struct griddle_signal *signal)
{
	if (!struct_size_is_usable(signal, FIRST_SIZE_griddle_signal))
		return -EINVAL;
	const struct signal *ours = &array->region.signal;
	uint32_t size = signal->size;
	memset(signal, 0, size);
	*signal = (struct griddle_signal){
		.size = size,
		.flags = (ours->has_time_axis ? GRIDDLE_SIGNAL_TIME_AXIS : 0) |
			 (ours->iq ? GRIDDLE_SIGNAL_IQ : 0),
		.time_axis = ours->time_axis,
		.rate = ours->rate};
	return 0;
}

static int signal_import(struct signal *ours, const struct griddle_signal *theirs,
			 struct error *err)
{
	struct griddle_signal given;
	int status = STRUCT_IMPORT(griddle_signal, &given, theirs, err);
	if (status < 0)
		return status;
	bool has_time_axis = given.flags & GRIDDLE_SIGNAL_TIME_AXIS;
	if (given.flags & ~(GRIDDLE_SIGNAL_TIME_AXIS | GRIDDLE_SIGNAL_IQ))
		return error_set(err, ERROR_INVALID, "a signal cannot have the flags %#x",
				 given.flags);
	if (given.time_axis >= (has_time_axis ? MAX_DIMS : 1))
		return error_set(err, ERROR_INVALID,
				 "time_axis needs the flag GRIDDLE_SIGNAL_TIME_AXIS, and must be "
				 "under %d",
				 MAX_DIMS);
	if (!isfinite(given.rate) || given.rate < 0)
		return error_set(err, ERROR_INVALID,
				 "rate must be a finite number above 0, or 0 if it is not known");
	*ours = (struct signal){.rate = given.rate,
				.time_axis = (uint32_t)given.time_axis,
				.has_time_axis = has_time_axis,
				.iq = given.flags & GRIDDLE_SIGNAL_IQ};
	return 0;
}

int griddle_array_set_signal(struct griddle_array *array, const struct griddle_signal *signal,
			     struct griddle_error *error)
{
	struct error err;
	int status =
		array->region.kind == REGION_REPLACING_NAME
			? signal_import(&array->region.signal, signal, &err)
			: error_set(
				  &err, ERROR_INVALID,
				  "only a handle opened with GRIDDLE_NAME_REPLACE takes a signal");
	return status < 0 ? error_export(error, &err) : 0;
}

int griddle_name_remove(struct griddle_conn *conn, const char *name, struct griddle_error *error)
{
	struct name parsed;
	int status = name_check(name, &parsed, error);
	if (status == 0)
		status = conn_enter_connected(conn, error);
	if (status < 0)
		return status;
	return conn_call(conn, (struct call){"remove", name_put, NULL, (void *)name}, error);
}

struct listing {
	bool all;
	void (*visit)(const struct griddle_name_info *info, void *context);
	void *context;
};

static void list_put(struct wire_map *params, void *listing)
{
	wire_put_bool(params, "all", ((struct listing *)listing)->all);
}

static int list_take(const msgpack_object *result, void *context, struct error *err)
{
	const struct listing *listing = context;
	const msgpack_object *arrays = wire_find(result, "arrays");
	for (uint32_t i = 0;
	     arrays && arrays->type == MSGPACK_OBJECT_ARRAY && i < arrays->via.array.size; i++) {
		const msgpack_object *entry = &arrays->via.array.ptr[i];
		char name[MAX_NAME_BYTES + 1];
		struct layout layout = {0};
		struct griddle_layout exported;
		int status = layout_find(entry, &layout, err);
		if (status < 0)
			return status;
		wire_find_text(entry, "name", name, sizeof name);
		layout_export(&exported, &layout);
		listing->visit(
			&(struct griddle_name_info){
				name, &exported, (uint32_t)wire_find_u64(entry, "user"),
				wire_find_bool(entry, "public") ? GRIDDLE_NAME_PUBLIC : 0},
			listing->context);
	}
	return 0;
}

int griddle_name_list(struct griddle_conn *conn, uint32_t flags,
		      void (*visit)(const struct griddle_name_info *info, void *context),
		      void *context, struct griddle_error *error)
{
	if (flags & ~GRIDDLE_NAME_ALL) {
		struct error err;
		error_set(&err, ERROR_INVALID, "names cannot be listed with the flags %#x", flags);
		return error_export(error, &err);
	}
	int status = conn_enter_connected(conn, error);
	if (status < 0)
		return status;
	struct listing listing = {flags, visit, context};
	return conn_call(conn, (struct call){"list", list_put, list_take, &listing}, error);
}
