/* Delivering results, and passing on failures. */
#include "client/lib/tasks/receive.h"

#include <inttypes.h>
#include <stdio.h>

#include "client/lib/tasks/ending.h"
#include "client/lib/tasks/failure.h"
#include "client/lib/tasks/interrupt.h"
#include "client/lib/tasks/pieces.h"
#include "client/lib/tasks/send.h"
#include "client/lib/tasks/slots.h"
#include "client/lib/tasks/staging.h"
#include "proto/wire/job.h"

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
	/* Pieces wait for a plan side by side. */
	sum->plan_ns = max_u64(sum->plan_ns, part->plan_ns);
	sum->fft_path = max_u64(sum->fft_path, part->fft_path);
	if (kind == EXCHANGE_MAIN || !sum->batch) {
		sum->queue_ns = part->queue_ns;
		sum->batch = part->batch;
	}
}

/* Returns the bytes of a result that came in the reply, or NULL. */
static const void *inline_result(const msgpack_object *result, struct delivery delivery)
{
	const msgpack_object *data = wire_find(wire_find_role(result, delivery.role), "data");
	if (data && data->type == MSGPACK_OBJECT_BIN && data->via.bin.size == delivery.bytes)
		return data->via.bin.ptr;
	return NULL;
}

/* `result` is NULL if the bytes are in a shared slot. Those for a job_io wait in their slot. */
static int deliver(struct tasks *tasks, struct task *task, struct delivery delivery,
		   const msgpack_object *result, struct error *err)
{
	const void *from = result ? inline_result(result, delivery) : delivery.from;
	if (!from)
		return error_set(err, ERROR_BAD_MESSAGE, "the daemon's result has the wrong size");
	if (!delivery.to->data) {
		if (result && delivery.from)
			memcpy((void *)delivery.from, from, delivery.bytes);
		return 0;
	}
	struct copy_means means = task_copy_means(tasks, task);
	if (task->undo.copy)
		undo_save(&task->undo, means, delivery);
	ordinary_write(means, delivery.to, delivery.begin, delivery.bytes, from);
	task->output_touched = true;
	return 0;
}

static int slot_deliver(struct tasks *tasks, struct task *task, struct slot *slot,
			const msgpack_object *result, struct error *err)
{
	bool counts = task->has_counts && task_is_cut(task) && slot->delivery_count;
	int status = counts ? piece_rows_append(task, slot, result, err) : 0;
	for (unsigned i = 0; i < slot->delivery_count && status == 0; i++)
		status = deliver(tasks, task, slot->deliveries[i],
				 task->staging->region ? NULL : result, err);
	return status;
}

/* Learns the length of a counted output. */
static int count_take(struct task_operand *out, const msgpack_object *result, struct error *err)
{
	const struct layout *capacity = &out->operand->layout;
	const msgpack_object *count = wire_find(wire_find_role(result, out->role), "count");
	if (!count || count->type != MSGPACK_OBJECT_POSITIVE_INTEGER ||
	    count->via.u64 > capacity->count)
		return error_set(err, ERROR_BAD_MESSAGE,
				 "the daemon's result has no count that fits its output");
	out->bytes = count->via.u64 * dtype_bytes(capacity->dtype);
	return 0;
}

static int job_deliver(struct tasks *tasks, struct task *task, const struct task_job *job,
		       const msgpack_object *result, struct error *err)
{
	if (!task->inline_bytes && !task->has_counts)
		return 0;
	int status = 0;
	for (size_t i = job->first_operand; i < job->end_operand && status == 0; i++) {
		struct task_operand *out = &task->operands[i];
		if (!role_is_output(out->role))
			continue;
		if (out->operand->is_counted)
			status = count_take(out, result, err);
		if (status == 0 && out->operand->place == PLACE_INLINE &&
		    !operand_is_staged(out->operand) && out->bytes)
			status = deliver(
				tasks, task,
				(struct delivery){out->memory, 0, out->bytes, NULL, out->role},
				result, err);
	}
	return status;
}

static void step_times_add(struct griddle_step_timing *sum, struct timing times, bool is_first)
{
	if (is_first)
		*sum = (struct griddle_step_timing){0};
	sum->h2d_ns += times.h2d_ns;
	sum->kernel_ns += times.kernel_ns;
	sum->d2h_ns += times.d2h_ns;
}

static int chain_deliver(struct tasks *tasks, struct task *task, const msgpack_object *result,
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
		unsigned number = task->jobs[i].step;
		if (task->step_timings)
			step_times_add(&task->step_timings[number], timing_find(step),
				       i == 0 || task->jobs[i - 1].step != number);
		status = job_deliver(tasks, task, &task->jobs[i], step, err);
		if (task->step_counts)
			task->step_counts[number] = task_step_count(task, i);
	}
	return status;
}

static void result_handle(struct tasks *tasks, const struct exchange *exchange,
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
		status = slot_deliver(tasks, task, exchange->slot, result, &err);
	} else if (exchange->kind == EXCHANGE_MAIN && task->kind == TASK_JOB) {
		status = task->is_chain ? chain_deliver(tasks, task, result, &err)
					: job_deliver(tasks, task, task->jobs, result, &err);
		/* There may turn out to be nothing to download. */
		if (task->awaits_counts && task->stage == STAGE_DOWNLOAD)
			stage_enter_or_skip(task, STAGE_DOWNLOAD);
		task->awaits_counts = false;
	}
	if (status < 0)
		task_fail_with(tasks, task, err.code, err.message);
}

/* For a chain that the library made, whose steps are not the caller's. */
static void step_number_remove(char *message)
{
	int length = 0;
	sscanf(message, "step %*[0-9]: %n", &length);
	memmove(message, message + length, strlen(message + length) + 1);
}

/* For a chain in which a long expression has become several steps. */
static void step_number_restate(const struct task *task, const msgpack_object *failure,
				struct griddle_error *cause)
{
	uint64_t job = wire_find_u64(failure, "step");
	step_number_remove(cause->message);
	if (!task->step_count || !wire_find(failure, "step") || job >= task->job_count)
		return;
	struct error err;
	error_set(&err, ERROR_INVALID, "step %u: %s", task->jobs[job].step, cause->message);
	snprintf(cause->message, sizeof cause->message, "%s", err.message);
}

/* The daemon makes a job's stand-ins one at a time, and calls the one that lacks room worth a
 * retry. It is not if the job could never hold them all beside its own arrays. */
static void shortage_judge(const struct tasks *tasks, const struct task *task,
			   struct griddle_error *cause)
{
	uint64_t bytes = task->least_device_bytes, limit = tasks->requests->daemon.device_bytes;
	if (bytes <= limit)
		return;
	struct error err;
	error_set(&err, ERROR_TOO_LARGE,
		  "this needs at least %" PRIu64 " bytes of device memory, and the limit "
		  "(device_bytes or user_device_bytes) is %" PRIu64,
		  bytes, limit);
	error_export(cause, &err);
}

/* Pieces end in any order, and it is the first bad index of them all that is to be reported. */
static void request_fail(struct tasks *tasks, const struct exchange *exchange,
			 const struct griddle_error *cause)
{
	struct task *task = exchange->task;
	if (!task->error.status) {
		task_fail(tasks, task, cause);
		task->failed_request = exchange->id;
	} else if (error_is(cause, ERROR_INDEX_OUT_OF_RANGE) &&
		   error_is(&task->error, ERROR_INDEX_OUT_OF_RANGE) &&
		   (int32_t)(exchange->id - task->failed_request) < 0) {
		task->error = *cause;
		task->failed_request = exchange->id;
	}
}

/* Returns false if the request has not ended with this, because the daemon is leaving. Its task
 * stays open until the daemon has left: it may then be retried, and a daemon that has lost its
 * device may write to shared memory until it has exited, whatever else befell the task. */
static bool failure_handle(struct tasks *tasks, const struct exchange *exchange,
			   const msgpack_object *failure)
{
	const msgpack_object *outputs = wire_find(failure, "outputs");
	if (!outputs || !wire_is_text(outputs, "untouched"))
		exchange->task->output_touched |= exchange->writes_output;
	struct griddle_error cause;
	failure_read(failure, &cause);
	enum error_code code = error_code_from_name(cause.code);
	bool is_farewell = code == ERROR_DEVICE_LOST || code == ERROR_STOPPING;
	if (is_farewell)
		farewell_note(tasks->requests, &cause);
	if (is_farewell || (tasks->requests->farewell.status && code == ERROR_DEPENDENCY_FAILED)) {
		exchange->task->cut_short |= exchange->kind != EXCHANGE_HOUSEKEEPING;
		return false;
	}

	if (!exchange->task->error.status)
		exchange->task->needed_count = wire_find_u64(failure, "count");
	if (code == ERROR_OUT_OF_MEMORY)
		shortage_judge(tasks, exchange->task, &cause);
	if (exchange->kind == EXCHANGE_COMMIT)
		step_number_remove(cause.message);
	else if (exchange->task->is_chain && exchange->task->job_count > exchange->task->step_count)
		step_number_restate(exchange->task, failure, &cause);
	if (code == ERROR_CANCELLED && exchange->task->interruption == ERROR_TIMED_OUT)
		task_fail_interrupted(tasks, exchange->task);
	else
		request_fail(tasks, exchange, &cause);
	request_notify(tasks->requests, "acknowledge", exchange->id);
	return true;
}

static void reply_handle(struct tasks *tasks, const struct reply *reply)
{
	struct exchange *entry = &tasks->exchanges[request_position(reply->id)];
	struct exchange exchange = *entry;
	entry->task = NULL;

	struct timing timing = timing_find(reply->body);
	timing_add(&exchange.task->timing, &timing, exchange.kind);
	bool has_ended = true;
	if (reply->failed)
		has_ended = failure_handle(tasks, &exchange, reply->body);
	else
		result_handle(tasks, &exchange, reply->body);
	if (exchange.slot)
		slot_answered(tasks, exchange.task, exchange.slot);
	if (!has_ended)
		return;
	exchange.task->unanswered--;
	task_settle(tasks, exchange.task);
}

int tasks_receive(struct tasks *tasks, struct error *err)
{
	for (;;) {
		msgpack_object message;
		struct reply reply;
		int64_t size = link_peek_message(tasks->link, &message, err);
		if (size <= 0)
			return (int)size;
		int status = message_take(tasks->requests, &message, &reply, err);
		if (status < 0)
			return status;
		if (reply.body)
			reply_handle(tasks, &reply);
		bytes_consume(&tasks->link->in, size);
		/* A slot that this freed goes back to work before the next reply's is copied. */
		tasks_send(tasks);
	}
}
