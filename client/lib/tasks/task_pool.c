/* Making, growing and reusing tasks. */
#include "client/lib/tasks/task_pool.h"

/* As many small jobs as can be in flight, or a few of the longest chains. */
#define MAX_SPARE_BYTES (4 * MIB)

void task_pool_init(struct task_pool *pool)
{
	list_init(&pool->spares);
}

static uint64_t task_bytes(const struct task *task)
{
	return sizeof *task + task->job_capacity * sizeof *task->jobs +
	       task->operand_capacity * sizeof *task->operands +
	       task->list_capacity * sizeof(struct operand) +
	       task->access.capacity * sizeof *task->access.items;
}

static void task_destroy(struct task *task)
{
	access_done(&task->access);
	for (size_t i = 0; i < task->job_capacity; i++)
		free(task->jobs[i].spec.operands);
	free(task->jobs);
	free(task->operands);
	free(task);
}

static struct task *spare_take(struct task_pool *pool)
{
	struct task *task = CONTAINER_OF(pool->spares.prev, struct task, link);
	list_remove(&task->link);
	pool->spare_bytes -= task_bytes(task);
	memset(task, 0, offsetof(struct task, access));
	task->access.count = 0;
	task->access.failed = false;
	task->error.status = 0;
	return task;
}

struct task *task_new(struct task_pool *pool, enum task_kind kind, enum task_owner owner,
		      struct error *err)
{
	struct task *task = list_empty(&pool->spares) ? calloc(1, sizeof *task) : spare_take(pool);
	if (!task) {
		error_set(err, ERROR_OUT_OF_MEMORY, "no memory for a request");
		return NULL;
	}
	list_init(&task->link);
	list_init(&task->ended_link);
	task->kind = kind;
	task->owner = owner;
	task->submitted_ns = now_ns();
	return task;
}

void task_discard(struct task_pool *pool, struct task *task)
{
	if (!task)
		return;
	for (size_t i = 0; task->instruction_count && i < task->job_count; i++)
		free((void *)task->jobs[i].spec.expression);
	if (pool->spare_bytes + task_bytes(task) > MAX_SPARE_BYTES) {
		task_destroy(task);
		return;
	}
	pool->spare_bytes += task_bytes(task);
	list_append(&pool->spares, &task->link);
}

void task_pool_done(struct task_pool *pool)
{
	while (!list_empty(&pool->spares))
		task_destroy(spare_take(pool));
}

static bool jobs_make_room(struct task *task)
{
	if (task->job_count < task->job_capacity)
		return true;
	size_t capacity = max_u64(2 * task->job_capacity, 1);
	struct task_job *jobs = reallocarray(task->jobs, capacity, sizeof *jobs);
	if (!jobs)
		return false;
	memset(jobs + task->job_capacity, 0, (capacity - task->job_capacity) * sizeof *jobs);
	task->jobs = jobs;
	task->job_capacity = capacity;
	return true;
}

static bool list_make_room(struct task *task, struct job_spec *spec, unsigned count)
{
	if (count <= spec->operand_capacity)
		return true;
	struct operand *list = reallocarray(spec->operands, count, sizeof *list);
	if (!list)
		return false;
	task->list_capacity += count - spec->operand_capacity;
	spec->operands = list;
	spec->operand_capacity = count;
	return true;
}

static bool operands_make_room(struct task *task, unsigned count)
{
	if (task->operand_count + count <= task->operand_capacity)
		return true;
	size_t capacity = 2 * task->operand_count + count;
	struct task_operand *operands = reallocarray(task->operands, capacity, sizeof *operands);
	if (!operands)
		return false;
	task->operands = operands;
	task->operand_capacity = capacity;
	return true;
}

struct task_job *task_job_begin(struct task *task, enum op op, unsigned operand_count,
				struct error *err)
{
	if (!jobs_make_room(task) || !operands_make_room(task, operand_count) ||
	    !list_make_room(task, &task->jobs[task->job_count].spec, operand_count)) {
		error_set(err, ERROR_OUT_OF_MEMORY, "no memory for a request");
		return NULL;
	}
	struct task_job *job = &task->jobs[task->job_count];
	job_reset(&job->spec, op);
	job->stream = NULL;
	return job;
}

void task_job_finish(struct task *task)
{
	struct task_job *job = &task->jobs[task->job_count++];
	job->first_operand = task->operand_count;
	FOR_EACH_ROLE(role, job->spec.roles) {
		struct operand *operand = job_operand(&job->spec, role);
		task->operands[task->operand_count++] =
			(struct task_operand){.role = role,
					      .callers_role = role,
					      .operand = operand,
					      .memory = operand,
					      .bytes = operand->layout.bytes};
	}
	job->end_operand = task->operand_count;
}

int task_job_finish_strided(struct task *task, struct error *err)
{
	struct task_job *job = &task->jobs[task->job_count];
	if (!list_make_room(task, &job->spec, 2 * job->spec.operand_count))
		return error_set(err, ERROR_OUT_OF_MEMORY, "no memory for a request");
	task_job_finish(task);
	struct operand *spare = job->spec.operands + job->spec.operand_count;
	for (size_t i = job->first_operand; i < job->end_operand; i++) {
		struct task_operand *held = &task->operands[i];
		if (held->operand->place == PLACE_INLINE && held->operand->is_strided) {
			operand_copy(spare, held->operand);
			held->memory = spare++;
			held->operand->is_strided = false;
		}
	}
	return 0;
}
