/* What each message from the daemon does to its task. */
#include <stdio.h>
#include <string.h>

#include "client/lib/internal.h"

/* A newer daemon may use a code that we do not know; its word and its text still pass through. */
static void error_find(const msgpack_object *map, struct griddle_error *ret_error)
{
	*ret_error = (struct griddle_error){
		.flags = wire_find_bool(map, "retryable") ? GRIDDLE_ERROR_RETRYABLE : 0};
	wire_find_text(map, "code", ret_error->code, sizeof ret_error->code);
	wire_find_text(map, "message", ret_error->message, sizeof ret_error->message);
	enum error_code code = error_code_from_name(ret_error->code);
	ret_error->status = code ? error_code_status(code) : -EIO;
}

/* A staged job spans its requests, and the device's time is the sum of theirs. */
static void timing_add(struct timing *sum, const struct timing *part, enum exchange_kind kind)
{
	uint64_t end_ns =
		max_u64(sum->arrived_ns + sum->total_ns, part->arrived_ns + part->total_ns);
	sum->arrived_ns =
		sum->arrived_ns ? min_u64(sum->arrived_ns, part->arrived_ns) : part->arrived_ns;
	sum->total_ns = end_ns - sum->arrived_ns;
	sum->cuda_events = part->cuda_events;
	if (kind == EXCHANGE_HOUSEKEEPING)
		return;
	sum->h2d_ns += part->h2d_ns;
	sum->kernel_ns += part->kernel_ns;
	sum->d2h_ns += part->d2h_ns;
	sum->device_ns += part->device_ns;
	sum->plan_ns += part->plan_ns;
	sum->fft_path = max_u64(sum->fft_path, part->fft_path);
	if (kind == EXCHANGE_MAIN || !sum->batch) {
		sum->queue_ns = part->queue_ns;
		sum->batch = part->batch;
	}
}

static int deliver(struct griddle_conn *conn, struct task *task, struct delivery delivery,
		   const msgpack_object *result, struct error *err)
{
	if (!delivery.from) {
		const msgpack_object *data =
			wire_find(wire_find(result, role_name(delivery.role)), "data");
		if (!data || data->type != MSGPACK_OBJECT_BIN ||
		    data->via.bin.size != delivery.bytes)
			return error_set(err, ERROR_BAD_MESSAGE,
					 "the daemon's result has the wrong size");
		delivery.from = data->via.bin.ptr;
	}
	if (task->undo.copy)
		undo_save(conn, task, delivery.to, delivery.bytes);
	if (task->staged_bytes)
		memory_copy(conn, task, delivery.to, delivery.from, delivery.bytes);
	else
		memcpy(delivery.to, delivery.from, delivery.bytes);
	task->output_touched = true;
	return 0;
}

static int slot_deliver(struct griddle_conn *conn, struct task *task, const struct slot *slot,
			const msgpack_object *result, struct error *err)
{
	int status = 0;
	for (unsigned i = 0; i < slot->delivery_count && status == 0; i++)
		status = deliver(conn, task, slot->deliveries[i], result, err);
	return status;
}

static int job_deliver(struct griddle_conn *conn, struct task *task, const struct task_job *job,
		       const msgpack_object *result, struct error *err)
{
	if (!task->inline_bytes)
		return 0;
	for (size_t i = job->first_operand; i < job->end_operand; i++) {
		const struct operand *out = &task->operands[i].operand;
		enum role role = task->operands[i].role;
		if (!role_is_output(role) || out->place != PLACE_INLINE || operand_is_staged(out) ||
		    !out->layout.bytes)
			continue;
		int status =
			deliver(conn, task,
				(struct delivery){(void *)out->data, NULL, out->layout.bytes, role},
				result, err);
		if (status < 0)
			return status;
	}
	return 0;
}

static int chain_deliver(struct griddle_conn *conn, struct task *task, const msgpack_object *result,
			 struct error *err)
{
	const msgpack_object *steps = wire_find(result, "steps");
	if (!steps || steps->type != MSGPACK_OBJECT_ARRAY ||
	    steps->via.array.size != task->job_count)
		return error_set(err, ERROR_BAD_MESSAGE,
				 "the daemon's result has the wrong number of steps");
	int status = 0;
	for (unsigned i = 0; i < task->job_count && status == 0; i++) {
		const msgpack_object *step = &steps->via.array.ptr[i];
		if (task->step_timings) {
			struct timing times = timing_find(step);
			task->step_timings[i] = (struct griddle_step_timing){
				times.h2d_ns, times.kernel_ns, times.d2h_ns, {0}};
		}
		status = job_deliver(conn, task, &task->jobs[i], step, err);
	}
	return status;
}

static void result_handle(struct griddle_conn *conn, const struct exchange *exchange,
			  const msgpack_object *result)
{
	struct task *task = exchange->task;
	task->output_touched |= exchange->writes_output;
	if (task->error.status || task->cut_short)
		return;
	struct error err;
	int status = 0;
	if (task->call.take_result) {
		status = task->call.take_result(result, task->call.context, &err);
	} else if (exchange->slot) {
		status = slot_deliver(conn, task, exchange->slot, result, &err);
	} else if (exchange->kind == EXCHANGE_MAIN && task->kind == TASK_JOB) {
		status = task->is_chain ? chain_deliver(conn, task, result, &err)
					: job_deliver(conn, task, task->jobs, result, &err);
	}
	if (status < 0)
		task_fail_with(conn, task, err.code, err.message);
}

static bool is_device_lost(const struct griddle_error *error)
{
	return error->status == error_code_status(ERROR_DEVICE_LOST);
}

static void farewell_note(struct griddle_conn *conn, const struct griddle_error *cause)
{
	conn->max_exchanges = 0;
	if (!is_device_lost(&conn->farewell))
		conn->farewell = *cause;
}

/* For a chain that the library made, whose steps are not the caller's. */
static void step_number_remove(char *message)
{
	int length = 0;
	sscanf(message, "step %*[0-9]: %n", &length);
	memmove(message, message + length, strlen(message + length) + 1);
}

/* Returns false if the request has not ended with this, because the daemon is leaving. Its task
 * stays open until the daemon has left: it may then be retried, and a daemon that has lost its
 * device may write to shared memory until it has exited, whatever else befell the task. */
static bool failure_handle(struct griddle_conn *conn, const struct exchange *exchange,
			   const msgpack_object *failure)
{
	const msgpack_object *outputs = wire_find(failure, "outputs");
	if (!outputs || !wire_is_text(outputs, "untouched"))
		exchange->task->output_touched |= exchange->writes_output;
	struct griddle_error cause;
	error_find(failure, &cause);
	enum error_code code = error_code_from_name(cause.code);
	bool is_farewell = code == ERROR_DEVICE_LOST || code == ERROR_STOPPING;
	if (is_farewell)
		farewell_note(conn, &cause);
	if (is_farewell || (conn->farewell.status && code == ERROR_DEPENDENCY_FAILED)) {
		exchange->task->cut_short |= exchange->kind != EXCHANGE_HOUSEKEEPING;
		return false;
	}

	if (exchange->kind == EXCHANGE_COMMIT)
		step_number_remove(cause.message);
	const struct window *window = exchange->task->window;
	/* It may yet run in pieces, so this is no reason to give up. */
	if (code == ERROR_TOO_LARGE && window &&
	    window->slot_bytes < exchange->task->needed_slot_bytes)
		task_fail_with(
			conn, exchange->task, ERROR_OUT_OF_MEMORY,
			"the job does not fit the device whole, and too little shared memory "
			"(pinned_bytes) is free to send it in pieces");
	else if (code == ERROR_CANCELLED && exchange->task->interruption == ERROR_TIMED_OUT)
		task_fail_interrupted(conn, exchange->task);
	else
		task_fail(conn, exchange->task, &cause);
	notification_send(conn, "acknowledge", exchange->id);
	return true;
}

static int response_handle(struct griddle_conn *conn, const msgpack_object *parts,
			   struct error *err)
{
	struct exchange *entry = &conn->exchanges[parts[1].via.u64 % MAX_EXCHANGES];
	if (!entry->task || entry->id != parts[1].via.u64)
		return error_set(err, ERROR_BAD_MESSAGE,
				 "the daemon answered request %s, which is not open",
				 wire_quote(&parts[1]).text);
	struct exchange exchange = *entry;
	entry->task = NULL;
	conn->exchange_count--;
	conn->inline_bytes -= exchange.inline_bytes;
	if (exchange.slot)
		exchange.slot->busy = false;

	bool failed = parts[2].type != MSGPACK_OBJECT_NIL;
	struct timing timing = timing_find(&parts[failed ? 2 : 3]);
	timing_add(&exchange.task->timing, &timing, exchange.kind);
	if (!failed)
		result_handle(conn, &exchange, &parts[3]);
	else if (!failure_handle(conn, &exchange, &parts[2]))
		return 0;
	exchange.task->unanswered--;
	task_settle(conn, exchange.task);
	return 0;
}

int message_handle(struct griddle_conn *conn, const msgpack_object *message, struct error *err)
{
	if (wire_is_message(message, MESSAGE_RESPONSE))
		return response_handle(conn, message->via.array.ptr, err);
	if (!wire_is_message(message, MESSAGE_NOTIFICATION))
		return error_set(err, ERROR_BAD_MESSAGE,
				 "the program on %s does not speak MessagePack-RPC", conn->path);

	const msgpack_object *parts = message->via.array.ptr;
	if (wire_is_text(&parts[1], "closing") && parts[2].type == MSGPACK_OBJECT_ARRAY &&
	    parts[2].via.array.size) {
		struct griddle_error cause;
		error_find(parts[2].via.array.ptr, &cause);
		farewell_note(conn, &cause);
		conn->closing_heard = true;
	}
	return 0;
}
