/* Names as one connection sees them: its own open requests count as done, and others' arrays are
 * hidden unless they are public. */
#include <inttypes.h>
#include <string.h>

#include "daemon/log.h"
#include "daemon/loop/conn.h"
#include "proto/wire/job.h"

/* Returns true if the request replaces the name, or removes it and so gives NULL. */
static bool request_changes(const struct request *request, const struct name *name,
			    struct region **ret_region)
{
	*ret_region = NULL;
	for (size_t i = request->work.made.count; i-- > 0;) {
		struct region *region = request->work.made.items[i];
		if (region->name && name_compare(&region->name->name, name) == 0) {
			*ret_region = region;
			return true;
		}
	}
	return request->removed_name && name_compare(request->removed_name, name) == 0;
}

/* `request` is the one being admitted, or NULL. */
static struct region *name_latest(const struct conn *conn, const struct request *request,
				  const struct name *name)
{
	struct region *region;
	if (request && request_changes(request, name, &region))
		return region;
	for (const struct list *link = conn->requests.prev; link != &conn->requests;
	     link = link->prev) {
		const struct request *open = CONTAINER_OF(link, struct request, link);
		if (request_changes(open, name, &region))
			return region;
	}
	region = name_find(&conn->server->names, name);
	return region && (name->user == conn->peer.uid || region->name->is_public) ? region : NULL;
}

static const char *loss_of(const struct conn *conn, const struct name *name)
{
	const struct record *record = record_find(&conn->server->store, name);
	return record ? record->loss : NULL;
}

static int name_unknown(const struct conn *conn, const struct name *name, struct error *err)
{
	const char *loss = loss_of(conn, name);
	if (loss && name->user == conn->peer.uid)
		return name_explain_loss(name, loss, err);
	if (name->user == conn->peer.uid)
		return error_set(err, ERROR_UNKNOWN_NAME, "there is no array named %s", name->text);
	return error_set(err, ERROR_UNKNOWN_NAME, "user %u has no public array named %s",
			 name->user, name->text);
}

static int name_replace(struct request *request, const struct name *name, bool is_public,
			struct region **ret_region, struct error *err)
{
	struct server *server = request->conn->server;
	struct account *account = request->conn->account;
	bool is_new = !name_latest(request->conn, request, name);
	if (is_new && !account_has_room(account, LIMIT_NAMES, 1))
		return account_refuse(account, LIMIT_NAMES, 1, err);
	*ret_region = name_version_new(&server->names, account, name, is_public, is_new);
	region_list_add(&request->work.made, *ret_region);
	return 0;
}

static int name_admit(const struct conn *conn, const char *text, size_t bytes,
		      struct name *ret_name, struct error *err)
{
	return name_parse(text, bytes, conn->peer.uid, ret_name, err)
		       ?: state_folder_check_listed(&conn->server->store.folder, err);
}

static int name_check_writable(const struct conn *conn, const struct name *name, struct error *err)
{
	if (name->user != conn->peer.uid)
		return error_set(err, ERROR_DENIED, "only user %u may write %u/%s", name->user,
				 name->user, name->text);
	const struct region *published = name_find(&conn->server->names, name);
	return published && published->name->is_saved
		       ? state_folder_check_writable(&conn->server->store.folder, err)
		       : 0;
}

int name_operand_resolve(struct request *request, struct job *job, enum role role,
			 struct error *err)
{
	const struct conn *conn = request->conn;
	struct operand *operand = job_operand(&job->spec, role);
	struct name name;
	int status = name_admit(conn, operand->name, operand->name_bytes, &name, err);
	if (status == 0 && role_is_output(role))
		status = name_check_writable(conn, &name, err);
	if (status < 0)
		return status;
	struct region *region = name_latest(conn, request, &name);
	/* A new version gets its layout once both of its job's outputs are resolved. */
	if (region && !region->layout.dtype)
		return error_set(err, ERROR_INVALID,
				 "out replaces %s, so values_out cannot write it", name.text);
	if (operand->place == PLACE_NEW_NAME) {
		if (region && region == job_operand(&job->spec, ROLE_OUT)->region)
			return error_set(err, ERROR_INVALID,
					 "out writes %s, so values_out cannot replace it",
					 name.text);
		operand->place = PLACE_NEW_ARRAY;
		return name_replace(request, &name, operand->is_public, &operand->region, err);
	}

	if (!region && loss_of(conn, &name))
		return name_unknown(conn, &name, err);
	if (operand->id && (!region || region->name->version != operand->id))
		return error_set(err, ERROR_STALE_HANDLE,
				 "%s has been replaced or removed since it was looked up",
				 name.text);
	if (!region)
		return name_unknown(conn, &name, err);
	if (operand->is_whole && operand->has_shape &&
	    (operand->layout.dtype != region->layout.dtype ||
	     operand->layout.count != region->layout.count))
		return error_set(err, ERROR_STALE_HANDLE, "%s is %s, not %s", name.text,
				 layout_describe(&region->layout).text,
				 layout_describe(&operand->layout).text);
	if (role_is_output(role)) {
		region_list_add(&request->written_names, region);
		request->work.writes_names_in_place = true;
	}
	operand->place = PLACE_ARRAY;
	operand->region = region;
	return 0;
}

static int name_read(const struct call *call, const char *method, struct name *ret_name,
		     struct error *err)
{
	static const char *const keys[] = {"name", NULL};
	const msgpack_object *text;
	int status = wire_read_fields(call->params, method, keys, &text, err);
	if (status < 0)
		return status;
	if (!text || text->type != MSGPACK_OBJECT_STR)
		return error_set(err, ERROR_INVALID, "name must be text, not %s",
				 wire_quote(text).text);
	return name_admit(call->conn, text->via.str.ptr, text->via.str.size, ret_name, err);
}

void admit_remove(const struct call *call)
{
	struct name name = {0};
	struct error err;
	int status = name_read(call, "remove", &name, &err);
	if (status == 0 && name.user != call->conn->peer.uid && call->conn->peer.uid != 0)
		status = error_set(&err, ERROR_DENIED, "only root may remove another user's array");
	if (status < 0) {
		reply_error(call, &err);
		return;
	}
	struct request *request = request_new(call, WORK_REMOVE);
	request->removed_name = memcpy(must_have(malloc(sizeof name)), &name, sizeof name);
	request->removes_lost_name = loss_of(call->conn, &name);
	access_add_lifetime(&request->access, name_space(&name));
	/* Work may wait for this memory, as for a release's. */
	struct region *region = name_find(&call->conn->server->names, &name);
	if (region && !region->name->unloaded && name_expect_release(region))
		request->leaving_bytes = region_charge(region);
	order_add(request);
}

void name_remove_now(struct request *request)
{
	struct name_table *table = &request->conn->server->names;
	struct region *region = name_find(table, request->removed_name);
	const struct name *name = request->removed_name;
	const struct ucred *peer = &request->conn->peer;
	if (!region && !request->removes_lost_name)
		error_set(&request->work.error, ERROR_UNKNOWN_NAME, "there is no array named %s",
			  name->text);
	if (!region)
		return;
	name_unpublish(table, region);
	if (name->user != peer->uid)
		log_entry(LOG_NOTICE, (struct log_fields){.event = "array_removed", .client = peer},
			  "root removed the array %s of user %u", name->text, name->user);
}

static void name_put(struct wire_map *map, const struct region *region)
{
	wire_put_text(map, "name", region->name->name.text);
	wire_put_u64(map, "user", region->name->name.user);
	wire_put_u64(map, "version", region->name->version);
	wire_put_bool(map, "public", region->name->is_public);
	layout_put(map, &region->layout);
	signal_put(map, &region->name->signal);
}

int call_lookup(const struct call *call, struct error *err)
{
	struct name name = {0};
	int status = name_read(call, "lookup", &name, err);
	if (status < 0)
		return status;
	const struct region *region = name_latest(call->conn, NULL, &name);
	if (!region)
		return name_unknown(call->conn, &name, err);
	struct wire_map result = reply_result(call);
	name_put(&result, region);
	return 0;
}

static bool is_listed(const struct region_name *name, uid_t user, bool all)
{
	return name->name.user == user || (all && (name->is_public || user == 0));
}

int call_list(const struct call *call, struct error *err)
{
	static const char *const keys[] = {"all", NULL};
	const msgpack_object *field;
	bool all = false;
	int status = wire_read_fields(call->params, "list", keys, &field, err);
	if (status == 0 && field)
		status = wire_read_bool(field, "all", &all, err);
	if (status == 0)
		status = state_folder_check_listed(&call->conn->server->store.folder, err);
	if (status < 0)
		return status;

	const struct region_list *published = &call->conn->server->names.published;
	size_t count = 0;
	for (size_t i = 0; i < published->count; i++)
		count += is_listed(published->items[i]->name, call->conn->peer.uid, all);
	struct wire_map result = reply_result(call);
	wire_put_list(&result, "arrays", count);
	for (size_t i = 0; i < published->count; i++) {
		if (is_listed(published->items[i]->name, call->conn->peer.uid, all)) {
			struct wire_map entry = wire_map_begin(result.out);
			name_put(&entry, published->items[i]);
		}
	}
	return 0;
}
