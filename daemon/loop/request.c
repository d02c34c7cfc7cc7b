/* Making and freeing requests, and their jobs. */
#include <string.h>

#include "daemon/log.h"
#include "daemon/loop/conn.h"

#define MAX_SPARE_REQUESTS 1024

static struct request *request_blank(struct server *server)
{
	struct request *request = LIST_FIRST(struct request, &server->spare_requests, link);
	if (!request)
		return must_have(calloc(1, sizeof *request));
	list_remove(&request->link);
	server->spare_request_count--;
	return request;
}

struct request *request_new(const struct call *call, enum work_kind kind)
{
	struct request *request = request_blank(call->conn->server);
	request->conn = call->conn;
	request->id = call->id;
	request->wants_reply = call->wants_reply;
	request->work.kind = kind;
	request->work.sender = &call->conn->sender;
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
	struct user_quota *user = &conn->account->user;
	(*ret_region)->quota = kind == REGION_BUFFER ? &user->pinned_quota : &user->device_quota;
	access_add_lifetime(&request->access, id);
	if (kind != REGION_BUFFER)
		region_list_add(&request->work.made, *ret_region);
	return 0;
}

void request_expect_jobs(struct request *request, unsigned count)
{
	if (count > 1 || !request->work.jobs)
		request->work.jobs = must_have(
			reallocarray(request->work.jobs, max_u64(count, 1), sizeof(struct job *)));
}

struct job *request_add_job(struct request *request)
{
	struct server *server = request->conn->server;
	struct job *job = server->spare_job_count ? server->spare_jobs[--server->spare_job_count]
						  : must_have(calloc(1, sizeof *job));
	request->work.jobs[request->work.job_count++] = job;
	return job;
}

static void job_destroy(struct job *job)
{
	free(job->spec.operands);
	free(job);
}

static void job_free(struct server *server, struct job *job)
{
	for (unsigned i = 0; i < job->spec.operand_count; i++)
		free((void *)job->spec.operands[i].data);
	free((void *)job->spec.expression);
	job_reset(&job->spec, OP_COUNT);
	job->stream = NULL;
	job->has_count = false;
	job->failed_tries = 0;
	job->times = (struct phase_times){0};
	if (server->spare_job_count < COUNT_OF(server->spare_jobs))
		server->spare_jobs[server->spare_job_count++] = job;
	else
		job_destroy(job);
}

static void request_destroy(struct request *request)
{
	work_done(&request->work);
	access_done(&request->access);
	free(request->written_names.items);
	free(request->removed_name);
	free(request);
}

static void request_keep_spare(struct server *server, struct request *request)
{
	struct work *work = &request->work;
	struct access_set access = {request->access.items, 0, request->access.capacity, false};
	struct region_list used = {work->used.items, 0, work->used.capacity};
	struct job **jobs = work->jobs;
	work->used.items = NULL;
	work->jobs = NULL;
	work_done(work);
	free(request->written_names.items);

	memset(request, 0, offsetof(struct request, work.error.message));
	request->access = access;
	work->used = used;
	work->jobs = jobs;
	/* In front, where it is the next to be used while still in the cache. */
	list_append(server->spare_requests.next, &request->link);
	server->spare_request_count++;
}

void spares_free(struct server *server)
{
	while (server->spare_job_count)
		job_destroy(server->spare_jobs[--server->spare_job_count]);
	LIST_FOR_EACH(struct request, request, &server->spare_requests, link) {
		request_destroy(request);
	}
}

static void names_let_go(struct server *server, const struct region_list *regions)
{
	for (size_t i = 0; i < regions->count; i++)
		if (regions->items[i]->name)
			name_let_go(&server->names, regions->items[i]);
}

void request_free(struct request *request)
{
	struct server *server = request->conn->server;
	struct work *work = &request->work;
	names_let_go(server, &work->made);
	names_let_go(server, &work->used);
	for (size_t i = 0; i < work->temporaries.count; i++)
		region_free(work->temporaries.items[i]);
	for (unsigned i = 0; i < work->job_count; i++)
		job_free(server, work->jobs[i]);
	if (work->kind == WORK_RELEASE && work->subject->is_counted)
		account_charge_buffer(request->conn->account, work->subject, -1);
	if (work->kind == WORK_RELEASE)
		region_free(work->subject);
	if (work->kind == WORK_JOBS && !work->is_chain &&
	    server->spare_request_count < MAX_SPARE_REQUESTS)
		request_keep_spare(server, request);
	else
		request_destroy(request);
}
