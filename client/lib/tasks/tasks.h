/* The state of the layer of tasks. Tasks are sent strictly in order, and an exchange ties each of
 * their requests to its task until the reply comes. */
#pragma once

#include "client/lib/requests/requests.h"
#include "client/lib/tasks/task_pool.h"

enum exchange_kind {
	EXCHANGE_MAIN,
	EXCHANGE_PIECE,
	EXCHANGE_COMMIT,
	EXCHANGE_HOUSEKEEPING
};

struct exchange {
	struct task *task; /* NULL if the entry is free */
	uint32_t id;
	enum exchange_kind kind;
	bool writes_output; /* the daemon writes the caller's output itself */
	bool is_sequel;     /* it carries on a result that an earlier request began */
	struct slot *slot;  /* of a piece */
	uint64_t inline_bytes;
};

struct tasks {
	struct link *link;
	struct requests *requests;
	struct regions *regions;

	struct list open;      /* in order */
	struct task *unsent;   /* the first of them with something left to send */
	struct task *greeting; /* NULL, or the task that greets a daemon while the others wait */
	struct list ended;     /* for griddle_wait */
	uint64_t uncollected, last_serial;
	uint64_t due_ns;         /* tasks_expire has nothing to do before this */
	uint64_t staged_count;   /* of the open tasks that have staged bytes */
	uint64_t packing_count;  /* of those that pack buffers */
	struct taint_set taints; /* their causes are the serials of uncollected tasks */
	struct task_pool pool;
	struct exchange exchanges[MAX_OPEN_REQUESTS]; /* by request_position */

	struct staging_buffer *staging; /* for the next task that needs one, or NULL */
	struct copy_threads copy_threads;
	struct roomy_job scratch; /* the request being written, if it is not a job as it stands */
	struct bytes packed;      /* those of its inline inputs that had to be packed */
};

/* Takes zeroed memory. */
void tasks_init(struct tasks *tasks, struct requests *requests, struct regions *regions);

/* No task may be open or uncollected. */
void tasks_done(struct tasks *tasks);

/* Whether there is no daemon and none is awaited. No task is open then. */
static inline bool tasks_have_no_daemon(const struct tasks *tasks)
{
	return tasks->link->fd < 0 && !tasks->greeting;
}

/* How the task's ordinary operands are to be copied. */
struct copy_means task_copy_means(struct tasks *tasks, const struct task *task);
