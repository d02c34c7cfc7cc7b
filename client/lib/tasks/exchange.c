/* The requests that tasks have in common. */
#include "client/lib/tasks/exchange.h"

#include "client/lib/tasks/parts.h"
#include "proto/wire/job.h"

struct wire_map exchange_begin(struct tasks *tasks, struct task *task, const char *method,
			       struct exchange exchange)
{
	exchange.id = request_open(tasks->requests, exchange.inline_bytes);
	exchange.task = task;
	tasks->exchanges[request_position(exchange.id)] = exchange;
	task->unanswered++;
	task->has_sent_write |= exchange.writes_output;
	return wire_request(&tasks->link->out, exchange.id, method);
}

static void job_write(struct tasks *tasks, const struct task *task, struct job_spec *spec,
		      struct wire_map *params)
{
	if (task_sends_parts(task) && !parts_inline(tasks, task, spec))
		params->out->failed = true;
	else
		job_put(params, spec);
}

void job_send(struct tasks *tasks, struct task *task, struct job_spec *spec,
	      struct exchange exchange)
{
	struct wire_map params = exchange_begin(tasks, task, op_name(spec->op), exchange);
	job_write(tasks, task, spec, &params);
}

void chain_step_put(struct tasks *tasks, const struct task *task, struct job_spec *spec)
{
	struct wire_map step = wire_map_begin(&tasks->link->out);
	wire_put_text(&step, "method", op_name(spec->op));
	job_write(tasks, task, spec, &step);
}

void call_send(struct tasks *tasks, struct task *task)
{
	struct wire_map params = exchange_begin(tasks, task, task->call.method,
						(struct exchange){.kind = EXCHANGE_MAIN});
	if (task->call.put_params)
		task->call.put_params(&params, task->call.context);
}

void release_send(struct tasks *tasks, struct task *task, uint64_t id)
{
	struct wire_map params = exchange_begin(tasks, task, "release",
						(struct exchange){.kind = EXCHANGE_HOUSEKEEPING});
	wire_put_u64(&params, "id", id);
}

void exchanges_abandon(struct tasks *tasks)
{
	for (struct exchange *e = tasks->exchanges; e < tasks->exchanges + MAX_OPEN_REQUESTS; e++) {
		if (!e->task)
			continue;
		e->task->cut_short |= e->kind != EXCHANGE_HOUSEKEEPING;
		e->task->output_touched |= e->writes_output && !tasks->requests->closing_heard;
		e->task = NULL;
	}
	requests_abandon(tasks->requests);
}
