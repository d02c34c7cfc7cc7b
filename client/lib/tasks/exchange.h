/* Writing a task's requests to the link. There must be room for each among the open requests. */
#pragma once

#include "client/lib/tasks/tasks.h"

/* Begins a request, and returns the map for its parameters. */
struct wire_map exchange_begin(struct tasks *tasks, struct task *task, const char *method,
			       struct exchange exchange);

/* Both take a job whose operands have been identified, or are parts. */
void job_send(struct tasks *tasks, struct task *task, struct job_spec *spec,
	      struct exchange exchange);
void chain_step_put(struct tasks *tasks, const struct task *task, struct job_spec *spec);

void call_send(struct tasks *tasks, struct task *task);
void release_send(struct tasks *tasks, struct task *task, uint64_t id);

/* Notes in their tasks what the unanswered requests may have done, once the link is closed. */
void exchanges_abandon(struct tasks *tasks);
