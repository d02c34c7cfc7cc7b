/* Turning tasks into requests, in order. */
#include <sys/stat.h>

#include "client/lib/internal.h"
#include "proto/wire/job.h"

/* Requests are not written while this much is still to go out. */
#define MAX_UNSENT_BYTES (256 * KIB)

/* An id also says where its exchange is. */
struct wire_map request_begin(struct griddle_conn *conn, struct task *task, const char *method,
			      struct exchange exchange)
{
	do
		exchange.id = ++conn->last_request_id;
	while (conn->exchanges[exchange.id % MAX_EXCHANGES].task);
	exchange.task = task;
	conn->exchanges[exchange.id % MAX_EXCHANGES] = exchange;
	conn->exchange_count++;
	conn->inline_bytes += exchange.inline_bytes;
	task->unanswered++;
	task->has_sent_write |= exchange.writes_output;
	return wire_request(&conn->out, exchange.id, method);
}

void job_send(struct griddle_conn *conn, struct task *task, const struct job_spec *spec,
	      struct exchange exchange)
{
	struct wire_map params = request_begin(conn, task, op_name(spec->op), exchange);
	job_put(&params, spec);
}

void step_put(struct griddle_conn *conn, const struct job_spec *spec)
{
	struct wire_map step = wire_map_begin(&conn->out);
	wire_put_text(&step, "method", op_name(spec->op));
	job_put(&step, spec);
}

void notification_send(struct griddle_conn *conn, const char *method, uint32_t request_id)
{
	if (conn->parting.kind)
		return;
	struct wire_map params = wire_notification(&conn->out, method);
	wire_put_u64(&params, "request", request_id);
}

void release_send(struct griddle_conn *conn, struct task *task, uint64_t id)
{
	struct wire_map params = request_begin(conn, task, "release",
					       (struct exchange){.kind = EXCHANGE_HOUSEKEEPING});
	wire_put_u64(&params, "id", id);
}

/* Ids are given as they are sent, because they must rise. */
void operand_identify(struct griddle_conn *conn, struct task *task, struct task_operand *held,
		      struct operand *operand)
{
	if (operand->place == PLACE_NEW_ARRAY) {
		operand->id = task->subject->id = ++conn->last_region_id;
	} else if (operand->place == PLACE_BUFFER || operand->place == PLACE_ARRAY) {
		operand->id = held->region->id;
	} else if (held->drafter) {
		draft_identify(conn, held, operand);
	} else if (operand_is_staged(operand)) {
		operand->place = held->staging_id ? PLACE_ARRAY : PLACE_NEW_ARRAY;
		if (!held->staging_id)
			held->staging_id = ++conn->last_region_id;
		operand->id = held->staging_id;
		operand->data = NULL;
	}
}

void stream_identify(struct griddle_conn *conn, uint64_t *id, struct job_stream *stream)
{
	stream->is_new = !*id;
	if (stream->is_new)
		*id = ++conn->last_region_id;
	stream->id = *id;
}

/* The caller's timeout runs from submission, and the daemon's from arrival. */
uint64_t task_timeout_left_ns(const struct task *task)
{
	if (!task->timeout_ns)
		return 0;
	uint64_t spent_ns = now_ns() - task->submitted_ns;
	return task->timeout_ns > spent_ns ? task->timeout_ns - spent_ns : 1;
}

void stage_enter(struct task *task, enum stage stage)
{
	task->stage = stage;
	task->cursor = 0;
	task->moved_bytes = 0;
}

/* The daemon makes a new stream before new outputs, so its id comes first. */
static struct job_spec *job_on_wire(struct griddle_conn *conn, struct task *task,
				    const struct task_job *job)
{
	struct job_spec *spec = task_job_unpack(conn, task, job);
	if (job->stream)
		stream_identify(conn, &job->stream->id, &spec->stream);
	for (size_t i = job->first_operand; i < job->end_operand; i++)
		operand_identify(conn, task, &task->operands[i],
				 job_operand(spec, task->operands[i].role));
	return spec;
}

static void chain_send(struct griddle_conn *conn, struct task *task, struct exchange exchange)
{
	struct wire_map params = request_begin(conn, task, "chain", exchange);
	options_put(&params, &(struct job_options){.timeout_ns = task_timeout_left_ns(task),
						   .profile = task->profile});
	if (task->step_timings)
		wire_put_bool(&params, "step_timing", true);
	wire_put_list(&params, "steps", task->job_count);
	for (const struct task_job *job = task->jobs; job < task->jobs + task->job_count; job++)
		step_put(conn, job_on_wire(conn, task, job));
}

static bool main_step(struct griddle_conn *conn, struct task *task)
{
	if (conn->inline_bytes && conn->inline_bytes + task->inline_bytes > conn->max_inline_bytes)
		return false;
	unsigned written =
		task->output_places & (task->drafts_names ? PLACES_UNNAMED : PLACES_REGIONS);
	task->has_sent_names = written & PLACES_NAMED;
	struct exchange exchange = {.kind = EXCHANGE_MAIN,
				    .writes_output = written,
				    .inline_bytes = task->inline_bytes};
	if (task->is_chain) {
		chain_send(conn, task, exchange);
	} else {
		struct job_spec *spec = job_on_wire(conn, task, task->jobs);
		spec->options.timeout_ns = task_timeout_left_ns(task);
		spec->options.profile = task->profile;
		job_send(conn, task, spec, exchange);
	}
	if (task->staged_bytes)
		stage_enter_or_skip(task, STAGE_DOWNLOAD);
	else
		stage_enter(task, STAGE_SENT);
	return true;
}

/* The daemon cannot order jobs by our ordinary memory, so one that uses what an earlier job is to
 * write there waits here. What earlier jobs read has been copied already. */
static bool task_must_wait(const struct griddle_conn *conn, const struct task *task)
{
	for (size_t i = 0; i < task->access.count; i++) {
		const struct span *span = &task->access.items[i].span;
		if (span->space != ORDINARY_SPACE)
			continue;
		LIST_FOR_EACH(struct task, earlier, &conn->tasks, link) {
			if (earlier == task)
				break;
			if (task_writes_ordinary(earlier, span))
				return true;
		}
	}
	return false;
}

/* Returns false if the job must wait for a reply. */
static bool job_step(struct griddle_conn *conn, struct task *task)
{
	if (task->error.status && task->stage < STAGE_CLEANUP)
		stage_enter(task, STAGE_CLEANUP);
	switch (task->stage) {
	case STAGE_QUEUED:
		if (task_must_wait(conn, task))
			return false;
		if (task->staged_bytes)
			return window_step(conn, task);
		task->stage = STAGE_MAIN;
		return true;
	case STAGE_PIECES:
		return piece_step(conn, task);
	case STAGE_UPLOAD:
	case STAGE_DRAFTS:
	case STAGE_DOWNLOAD:
		return staging_step(conn, task);
	case STAGE_MAIN:
		return main_step(conn, task);
	case STAGE_COMMIT:
		return commit_step(conn, task);
	default:
		cleanup_step(conn, task);
		return true;
	}
}

static void attach_send(struct griddle_conn *conn, struct task *task)
{
	struct region *buffer = task->subject;
	struct stat st = {0};
	fstat(buffer->fd, &st);
	buffer->id = ++conn->last_region_id;
	struct wire_map params =
		request_begin(conn, task, "attach", (struct exchange){.kind = EXCHANGE_MAIN});
	wire_put_u64(&params, "id", buffer->id);
	wire_put_u64(&params, "bytes", buffer->bytes);
	wire_put_u64(&params, "inode", st.st_ino);
	conn->outgoing_fd = buffer->fd;
}

void call_send(struct griddle_conn *conn, struct task *task)
{
	struct wire_map params = request_begin(conn, task, task->call.method,
					       (struct exchange){.kind = EXCHANGE_MAIN});
	if (task->call.put_params)
		task->call.put_params(&params, task->call.context);
}

static bool task_step(struct griddle_conn *conn, struct task *task)
{
	if (task->kind == TASK_JOB)
		return job_step(conn, task);
	if (task->kind == TASK_ATTACH)
		attach_send(conn, task);
	else if (task->kind == TASK_CALL)
		call_send(conn, task);
	else if (task->subject->id)
		release_send(conn, task, task->subject->id);
	task->stage = STAGE_SENT;
	return true;
}

bool tasks_send(struct griddle_conn *conn)
{
	while (conn->unsent && conn->exchange_count < conn->max_exchanges) {
		struct task *task = conn->unsent;
		/* A descriptor goes out with the next write, and only one can wait for that. */
		if (bytes_size(&conn->out) > (task->kind == TASK_ATTACH ? 0 : MAX_UNSENT_BYTES))
			return true;
		if (!task_step(conn, task))
			break;
		task_settle(conn, task);
	}
	return false;
}
