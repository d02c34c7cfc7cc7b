/* Making and freeing requests. */
#include "daemon/log.h"
#include "daemon/loop/conn.h"

struct request *request_new(const struct call *call, enum work_kind kind)
{
	struct request *request = must_have(calloc(1, sizeof *request));
	request->conn = call->conn;
	request->id = call->id;
	request->wants_reply = call->wants_reply;
	request->work.kind = kind;
	request->work.failed_step = -1;
	request->work.timing.arrived_ns = call->arrived_ns;
	list_init(&request->turn_link);
	return request;
}

int request_make_region(struct request *request, uint64_t id, enum region_kind kind,
			struct region **ret_region, struct error *err)
{
	struct conn *conn = request->conn;
	int status = region_table_add(&conn->regions, id, kind, conn->server->config->handles,
				      ret_region, err);
	if (status < 0)
		return status;
	access_add_lifetime(&request->access, id);
	if (kind != REGION_BUFFER)
		region_list_add(&request->work.made, *ret_region);
	return 0;
}

static void names_let_go(struct server *server, const struct region_list *regions)
{
	for (size_t i = 0; i < regions->count; i++)
		if (regions->items[i]->name)
			name_let_go(&server->names, regions->items[i]);
}

void request_free(struct request *request)
{
	struct work *work = &request->work;
	names_let_go(request->conn->server, &work->made);
	names_let_go(request->conn->server, &work->used);
	for (size_t i = 0; i < work->temporaries.count; i++)
		region_free(work->temporaries.items[i]);
	for (unsigned i = 0; i < work->job_count; i++)
		for (enum role role = 0; role < ROLE_OUT; role++)
			free((void *)work->jobs[i].spec.operands[role].data);
	if (work->kind == WORK_RELEASE)
		region_free(work->subject);
	work_done(work);
	access_done(&request->access);
	free(request->written_names.items);
	free(request->removed_name);
	free(request);
}
