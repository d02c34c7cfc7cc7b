/* Making and freeing requests, and their jobs. */
#include <string.h>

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

struct job *request_add_job(struct request *request)
{
	struct server *server = request->conn->server;
	struct job *job = server->spare_job_count ? server->spare_jobs[--server->spare_job_count]
						  : must_have(calloc(1, sizeof *job));
	request->work.jobs[request->work.job_count++] = job;
	return job;
}

/* A job that was refused has no roles, and may have been left in any state. */
static void job_free(struct server *server, struct job *job)
{
	if (!job->roles) {
		free(job);
		return;
	}
	FOR_EACH_ROLE(role, job) {
		free((void *)job->spec.operands[role].data);
		memset(&job->spec.operands[role], 0, sizeof job->spec.operands[role]);
		job->regions[role] = NULL;
	}
	memset(&job->spec, 0, offsetof(struct job_spec, operands));
	job->stream = NULL;
	job->roles = 0;
	job->times = (struct phase_times){0};
	if (server->spare_job_count < COUNT_OF(server->spare_jobs))
		server->spare_jobs[server->spare_job_count++] = job;
	else
		free(job);
}

void spare_jobs_free(struct server *server)
{
	while (server->spare_job_count)
		free(server->spare_jobs[--server->spare_job_count]);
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
		job_free(request->conn->server, work->jobs[i]);
	if (work->kind == WORK_RELEASE)
		region_free(work->subject);
	work_done(work);
	access_done(&request->access);
	free(request->written_names.items);
	free(request->removed_name);
	free(request);
}
