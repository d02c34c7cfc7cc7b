/* Setting up and freeing the state of the layer of tasks. */
#include "client/lib/tasks/tasks.h"

/* Starting the copy threads would cost a smaller job more than they save. */
#define MIN_THREADED_TASK_BYTES (4 * MIB)

void tasks_init(struct tasks *tasks, struct requests *requests, struct regions *regions)
{
	tasks->link = requests->link;
	tasks->requests = requests;
	tasks->regions = regions;
	tasks->due_ns = NO_DEADLINE;
	list_init(&tasks->open);
	list_init(&tasks->ended);
	task_pool_init(&tasks->pool);
}

void tasks_done(struct tasks *tasks)
{
	task_pool_done(&tasks->pool);
	copier_free(tasks->copy_threads.copier);
	taint_done(&tasks->taints);
	bytes_done(&tasks->packed);
}

struct copy_means task_copy_means(struct tasks *tasks, const struct task *task)
{
	return (struct copy_means){
		task->staged_bytes ? tasks->link : NULL,
		task->staged_bytes >= MIN_THREADED_TASK_BYTES ? &tasks->copy_threads : NULL};
}
