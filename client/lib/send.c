/* Turning tasks into requests. A staged job is: make arrays for its large ordinary operands, fill
 * them through the window, run, read the result back through the window, release the arrays. */
#include <string.h>
#include <sys/stat.h>

#include "client/lib/internal.h"
#include "proto/job_wire.h"

/* Requests are not written while this much is still to go out. */
#define MAX_UNSENT_BYTES (256 * KIB)

bool operand_is_staged(const struct operand *operand)
{
	return operand->place == PLACE_INLINE && operand->layout.bytes > INLINE_OPERAND_BYTES;
}

/* A task's operands are numbered through its jobs. */
static size_t operand_count(const struct task *task)
{
	return (size_t)task->job_count * ROLE_COUNT;
}

static const struct operand *operand_at(const struct task *task, size_t number)
{
	return &task->jobs[number / ROLE_COUNT].spec.operands[number % ROLE_COUNT];
}

/* An upload or download needs no stand-in: its pieces go to or from its other operand.
 * Not so for a name, which another connection could change between two pieces. */
static bool task_is_its_pieces(const struct task *task)
{
	const struct operand *operands = task->jobs[0].spec.operands;
	return !task->is_chain && task->jobs[0].spec.op == OP_COPY && !operands[ROLE_IN].name &&
	       !operands[ROLE_OUT].name &&
	       operand_is_staged(&operands[ROLE_IN]) != operand_is_staged(&operands[ROLE_OUT]);
}

/* An id also says where its exchange is, and there is a free one whenever this is called. */
static struct wire_map request_begin(struct griddle_conn *conn, struct task *task,
				     const char *method, struct exchange exchange)
{
	do
		exchange.id = ++conn->last_request_id;
	while (conn->exchanges[exchange.id % MAX_EXCHANGES].task);
	exchange.task = task;
	conn->exchanges[exchange.id % MAX_EXCHANGES] = exchange;
	conn->exchange_count++;
	conn->inline_bytes += exchange.inline_bytes;
	task->unanswered++;
	return wire_request(&conn->out, exchange.id, method);
}

static void job_send(struct griddle_conn *conn, struct task *task, const struct job_spec *spec,
		     struct exchange exchange)
{
	struct wire_map params = request_begin(conn, task, op_name(spec->op), exchange);
	job_put(&params, spec);
}

void notification_send(struct griddle_conn *conn, const char *method, uint32_t request_id)
{
	struct wire_map params = wire_notification(&conn->out, method);
	wire_put_u64(&params, "request", request_id);
}

static void release_send(struct griddle_conn *conn, struct task *task, uint64_t id)
{
	struct wire_map params = request_begin(conn, task, "release",
					       (struct exchange){.kind = EXCHANGE_HOUSEKEEPING});
	wire_put_u64(&params, "id", id);
}

/* An operand as the daemon knows it. Ids are given as they are sent, because they must rise. */
static struct operand operand_on_wire(struct griddle_conn *conn, struct task *task,
				      struct task_job *job, enum role role)
{
	struct operand operand = job->spec.operands[role];
	if (operand.place == PLACE_NEW_ARRAY) {
		operand.id = task->subject->id = ++conn->last_region_id;
	} else if (operand.place == PLACE_BUFFER || operand.place == PLACE_ARRAY) {
		operand.id = job->regions[role]->id;
	} else if (operand_is_staged(&operand)) {
		operand.place = job->staging_ids[role] ? PLACE_ARRAY : PLACE_NEW_ARRAY;
		if (!job->staging_ids[role])
			job->staging_ids[role] = ++conn->last_region_id;
		operand.id = job->staging_ids[role];
	}
	return operand;
}

/* The caller's timeout runs from submission, and the daemon's from arrival. */
static uint64_t timeout_left_ns(const struct task *task)
{
	uint64_t timeout_ns = task->timeout_ns, spent_ns = now_ns() - task->submitted_ns;
	return !timeout_ns ? 0 : timeout_ns > spent_ns ? timeout_ns - spent_ns : 1;
}

/* Sends the next piece of a staged operand. Returns false if no slot is free. */
static bool piece_send(struct griddle_conn *conn, struct task *task)
{
	struct slot *slot = slot_take(task->window);
	if (!slot)
		return false;
	const struct operand *host = operand_at(task, task->cursor);
	enum role role = task->cursor % ROLE_COUNT;
	bool down = role_is_output(role), direct = task_is_its_pieces(task);
	uint64_t done = task->moved_bytes,
		 bytes = min_u64(host->layout.bytes - done, task->window->slot_bytes);
	uint64_t count = bytes / dtype_bytes(host->layout.dtype);
	struct layout layout = {host->layout.dtype, 1, count, bytes, {count}};

	struct operand far = operand_on_wire(conn, task, &task->jobs[task->cursor / ROLE_COUNT],
					     !direct ? role
					     : down  ? ROLE_IN
						     : ROLE_OUT);
	far.offset += done;
	far.layout = layout;
	far.is_whole = false;
	struct operand near = {.data = (const char *)host->data + done, .layout = layout};
	slot_place(conn, task, slot, 0, &near, role);
	struct job_spec spec = {
		.op = OP_COPY,
		.options = {.profile = task->profile,
			    .timeout_ns = (direct ? !done : !down) ? timeout_left_ns(task) : 0},
		.operands = {[ROLE_IN] = down ? far : near, [ROLE_OUT] = down ? near : far}};

	job_send(conn, task, &spec,
		 (struct exchange){
			 .kind = EXCHANGE_PIECE, .writes_output = direct && !down, .slot = slot});
	task->moved_bytes += bytes;
	return true;
}

static void stage_enter(struct task *task, enum stage stage)
{
	task->stage = stage;
	task->cursor = 0;
	task->moved_bytes = 0;
}

/* Moves the cursor to an input, or output, that still has pieces to send; false if there is none.
 */
static bool cursor_seek(struct task *task, bool outputs)
{
	for (; task->cursor < operand_count(task); task->cursor++, task->moved_bytes = 0) {
		const struct operand *operand = operand_at(task, task->cursor);
		if (role_is_output(task->cursor % ROLE_COUNT) == outputs &&
		    operand_is_staged(operand) && task->moved_bytes < operand->layout.bytes)
			return true;
	}
	return false;
}

static bool upload_step(struct griddle_conn *conn, struct task *task)
{
	if (!cursor_seek(task, false)) {
		stage_enter(task, task_is_its_pieces(task) ? STAGE_DOWNLOAD : STAGE_MAIN);
		return true;
	}
	struct task_job *job = &task->jobs[task->cursor / ROLE_COUNT];
	enum role role = task->cursor % ROLE_COUNT;
	if (job->staging_ids[role] || task_is_its_pieces(task))
		return piece_send(conn, task);
	struct job_spec zeros = {.op = OP_ZEROS,
				 .options.timeout_ns = timeout_left_ns(task),
				 .operands[ROLE_OUT] = operand_on_wire(conn, task, job, role)};
	job_send(conn, task, &zeros, (struct exchange){.kind = EXCHANGE_HOUSEKEEPING});
	return true;
}

/* The daemon makes a new stream before new outputs, so its id comes first. */
static void job_put_on_wire(struct griddle_conn *conn, struct task *task, struct task_job *job,
			    struct wire_map *params)
{
	struct job_spec spec = job->spec;
	if (job->stream) {
		spec.stream.is_new = !job->stream->id;
		if (spec.stream.is_new)
			job->stream->id = ++conn->last_region_id;
		spec.stream.id = job->stream->id;
	}
	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (job_has(&spec, role))
			spec.operands[role] = operand_on_wire(conn, task, job, role);
	job_put(params, &spec);
}

static bool main_step(struct griddle_conn *conn, struct task *task)
{
	if (conn->inline_bytes && conn->inline_bytes + task->inline_bytes > conn->max_inline_bytes)
		return false;
	struct exchange exchange = {.kind = EXCHANGE_MAIN, .inline_bytes = task->inline_bytes};
	for (unsigned i = 0; i < task->job_count; i++)
		exchange.writes_output |=
			task->jobs[i].regions[ROLE_OUT] || task->jobs[i].regions[ROLE_VALUES_OUT];

	struct wire_map params = request_begin(
		conn, task, task->is_chain ? "chain" : op_name(task->jobs[0].spec.op), exchange);
	options_put(&params, &(struct job_options){.timeout_ns = timeout_left_ns(task),
						   .profile = task->profile});
	if (task->step_timings)
		wire_put_bool(&params, "step_timing", true);
	if (task->is_chain)
		wire_put_list(&params, "steps", task->job_count);
	for (unsigned i = 0; i < task->job_count; i++) {
		if (task->is_chain) {
			params = wire_map_begin(&conn->out);
			wire_put_text(&params, "method", op_name(task->jobs[i].spec.op));
		}
		job_put_on_wire(conn, task, &task->jobs[i], &params);
	}
	stage_enter(task, STAGE_DOWNLOAD);
	return true;
}

static void cleanup_step(struct griddle_conn *conn, struct task *task)
{
	for (; task->cursor < operand_count(task); task->cursor++) {
		uint64_t id = task->jobs[task->cursor / ROLE_COUNT]
				      .staging_ids[task->cursor % ROLE_COUNT];
		if (id) {
			release_send(conn, task, id);
			task->cursor++;
			return;
		}
	}
	task->stage = STAGE_SENT;
}

/* The daemon cannot order jobs by our ordinary memory, so one that uses what an earlier job is to
 * write there waits here. What earlier jobs read has been copied already. */
static bool task_must_wait(const struct griddle_conn *conn, const struct task *task)
{
	for (size_t i = 0; i < task->access.count; i++) {
		struct access read = {.span = task->access.items[i].span};
		if (read.span.space != ORDINARY_SPACE)
			continue;
		LIST_FOR_EACH(struct task, earlier, &conn->tasks, link) {
			if (earlier == task)
				break;
			if (access_conflicts(&earlier->access,
					     &(struct access_set){.items = &read, .count = 1}))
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
		task->stage = STAGE_UPLOAD;
		return true;
	case STAGE_UPLOAD:
		return upload_step(conn, task);
	case STAGE_MAIN:
		return main_step(conn, task);
	case STAGE_DOWNLOAD:
		if (cursor_seek(task, true))
			return piece_send(conn, task);
		stage_enter(task, STAGE_CLEANUP);
		return true;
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

static void call_send(struct griddle_conn *conn, struct task *task)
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

void task_cancel(struct griddle_conn *conn, struct task *task)
{
	/* Once the job itself is sent, its reply decides. A result that exists is delivered whole,
	 * since it may be replacing the input. */
	bool is_copy = task_is_its_pieces(task);
	for (const struct exchange *e = conn->exchanges; e < conn->exchanges + MAX_EXCHANGES; e++)
		if (e->task == task && (is_copy || !e->slot || !e->slot->delivery_count))
			notification_send(conn, "cancel", e->id);
	if (task->stage > STAGE_DOWNLOAD ||
	    (task->stage == STAGE_DOWNLOAD && !(is_copy && cursor_seek(task, true))))
		return;
	task_fail_with(conn, task, ERROR_CANCELLED, "the job was cancelled");
	if (task->stage == STAGE_QUEUED) {
		task->stage = STAGE_SENT;
		task_settle(conn, task);
	}
}
