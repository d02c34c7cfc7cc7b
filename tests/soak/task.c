/* Submits a problem's requests, all without waiting for one another, and judges what comes back. */
#include "tests/soak/task.h"

#include <inttypes.h>

#include "tests/soak/chance.h"

/* Each output lies between guards, and starts as one. */
#define GUARD_BYTES 16
#define GUARD 0xa5

#define MAX_STREAM_PARTS 4

void must_succeed(int status, const struct griddle_error *error)
{
	if (status >= 0)
		return;
	fprintf(stderr, "soak: %s: %s\n", error->code, error->message);
	abort();
}

/* A copy of a problem's job, whose operands a route can move elsewhere. */
struct draft {
	struct griddle_job job;
	struct griddle_key second_key;
	struct griddle_operand *inputs[TASK_MAX_OPERANDS], *outputs[PROBLEM_OUTPUTS];
	unsigned input_count, output_count;
};

static void draft_init(struct draft *draft, const struct problem *problem)
{
	*draft = (struct draft){.job = problem->job, .second_key = problem->second_key};
	struct griddle_job *job = &draft->job;
	job->more_keys = job->more_keys ? &draft->second_key : NULL;
	struct griddle_operand *const inputs[] = {&job->in,       &job->indices,
						  &job->segments, &job->initial,
						  &job->values,   &job->from,
						  &job->to,       &job->edges,
						  &job->q,        &draft->second_key.operand};
	for (size_t i = 0; i < COUNT_OF(inputs); i++)
		if (inputs[i]->dtype)
			draft->inputs[draft->input_count++] = inputs[i];
	draft->outputs[draft->output_count++] = &job->out;
	if (job->values_out.dtype)
		draft->outputs[draft->output_count++] = &job->values_out;
}

static uint64_t room_for(const struct griddle_operand *operand)
{
	return round_up(operand_bytes(operand) + 2 * GUARD_BYTES, GUARD_BYTES);
}

static uint64_t draft_room(const struct draft *draft)
{
	uint64_t bytes = 0;
	for (unsigned i = 0; i < draft->input_count; i++)
		bytes += room_for(draft->inputs[i]);
	for (unsigned i = 0; i < draft->output_count; i++)
		bytes += room_for(draft->outputs[i]);
	return bytes;
}

/* From `shared`, or if that is NULL from ordinary memory. */
static char *take_guarded(struct task *task, struct shared_memory *shared,
			  const struct griddle_operand *operand)
{
	uint64_t bytes = room_for(operand);
	char *room = shared ? shared->data + shared->used : problem_alloc(&task->problem, bytes, 1);
	if (shared)
		shared->used += bytes;
	return (char *)memset(room, GUARD, bytes) + GUARD_BYTES;
}

static void place_outputs(struct task *task, struct draft *draft, struct shared_memory *shared)
{
	for (unsigned i = 0; i < draft->output_count; i++)
		draft->outputs[i]->data = task->outputs[i] =
			take_guarded(task, shared, draft->outputs[i]);
}

static void submit(struct task *task, struct griddle_job job)
{
	struct griddle_error error;
	job.tag = task->tag;
	job.flags |= chance_one_in(2) ? GRIDDLE_MORE : 0;
	must_succeed(griddle_submit(task->client->conn, &job, &error), &error);
	task->open_requests++;
}

static void maybe_cancel(struct task *task)
{
	task->cancelled = chance_one_in(40);
	if (task->cancelled)
		CHECK_EQUAL(griddle_cancel(task->client->conn, task->tag), 0);
}

static void submit_alone(struct task *task, struct draft *draft)
{
	task->has_deadline = chance_one_in(80);
	/* From a nanosecond to 4 ms, so that some are missed and some met on any machine. */
	draft->job.timeout_ns = task->has_deadline ? (uint64_t)1 << chance_below(23) : 0;
	submit(task, draft->job);
	maybe_cancel(task);
}

static void send_ordinary(struct task *task, struct draft *draft)
{
	place_outputs(task, draft, NULL);
	submit_alone(task, draft);
}

static void send_shared(struct task *task, struct draft *draft)
{
	struct shared_memory own = {0}, *shared = &task->client->shared;
	if (task->problem.size == SIZE_LARGE) {
		struct griddle_error error;
		must_succeed(griddle_alloc(task->client->conn, draft_room(draft), &task->own_shared,
					   &error),
			     &error);
		own.data = task->own_shared;
		shared = &own;
	}
	for (unsigned i = 0; i < draft->input_count; i++) {
		struct griddle_operand *input = draft->inputs[i];
		input->data = memcpy(take_guarded(task, shared, input), input->data,
				     operand_bytes(input));
	}
	place_outputs(task, draft, shared);
	submit_alone(task, draft);
}

static struct griddle_job copy_job(struct griddle_operand in, struct griddle_operand out)
{
	return (struct griddle_job){
		.size = sizeof(struct griddle_job), .op = GRIDDLE_COPY, .in = in, .out = out};
}

static struct griddle_operand keep_array(struct task *task, struct griddle_array *array)
{
	CHECK(task->array_count < COUNT_OF(task->arrays));
	return (struct griddle_operand){.array = task->arrays[task->array_count++] = array};
}

static struct griddle_operand array_like(struct task *task, const struct griddle_operand *host)
{
	struct griddle_error error;
	struct griddle_array *array;
	must_succeed((task->route == ROUTE_CHAIN ? griddle_array_temporary : griddle_array_new)(
			     task->client->conn, host->dtype, host->shape ? host->ndim : 1,
			     host->shape ? host->shape : &host->count, &array, &error),
		     &error);
	return keep_array(task, array);
}

/* Uploads, the job on arrays, and downloads. Returns how many steps that is. */
static unsigned plan_on_device(struct task *task, struct draft *draft,
			       struct griddle_job *ret_steps)
{
	unsigned count = 0;
	for (unsigned i = 0; i < draft->input_count; i++) {
		if (i > 0 && chance_one_in(2))
			continue;
		struct griddle_operand array = array_like(task, draft->inputs[i]);
		ret_steps[count++] = copy_job(*draft->inputs[i], array);
		*draft->inputs[i] = array;
	}
	place_outputs(task, draft, NULL);
	struct griddle_job *job = &ret_steps[count++];
	for (unsigned i = 0; i < draft->output_count; i++) {
		struct griddle_operand array = array_like(task, draft->outputs[i]);
		ret_steps[count++] = copy_job(array, *draft->outputs[i]);
		*draft->outputs[i] = array;
	}
	*job = draft->job;
	return count;
}

static void free_arrays(struct task *task)
{
	while (task->array_count)
		griddle_array_free(task->arrays[--task->array_count]);
}

static void send_on_arrays(struct task *task, struct draft *draft)
{
	struct griddle_job steps[TASK_MAX_OPERANDS + 1];
	unsigned count = plan_on_device(task, draft, steps);
	for (unsigned i = 0; i < count; i++)
		submit(task, steps[i]);
	if (chance_one_in(2))
		free_arrays(task);
}

static void send_as_chain(struct task *task, struct draft *draft)
{
	struct griddle_job steps[TASK_MAX_OPERANDS + 1];
	struct griddle_chain chain = {.size = sizeof chain,
				      .step_count = plan_on_device(task, draft, steps),
				      .tag = task->tag,
				      .steps = steps};
	struct griddle_error error;
	must_succeed(griddle_submit_chain(task->client->conn, &chain, &error), &error);
	task->open_requests++;
	maybe_cancel(task);
}

struct name {
	char text[32];
};

static struct name name_of(const struct task *task)
{
	struct name name;
	snprintf(name.text, sizeof name.text, "soak.%" PRIu64, task->number);
	return name;
}

static struct griddle_operand open_name(struct task *task, struct client *client, uint32_t flags)
{
	struct griddle_error error;
	struct griddle_array *array;
	must_succeed(griddle_array_open(client->conn, name_of(task).text, flags, &array, &error),
		     &error);
	return keep_array(task, array);
}

/* Another connection publishes the input, and the result replaces it. */
static void send_by_name(struct task *task, struct draft *draft)
{
	struct client *client = task->client;
	struct griddle_job publish =
		copy_job(draft->job.in, open_name(task, client->neighbour, GRIDDLE_NAME_REPLACE));
	struct griddle_result result = {.size = sizeof result};
	must_succeed(griddle_run(client->neighbour->conn, &publish, &result), &result.error);

	place_outputs(task, draft, NULL);
	struct griddle_operand host = draft->job.out;
	struct griddle_operand named = open_name(task, client, GRIDDLE_NAME_REPLACE);
	draft->job.in = open_name(task, client, 0);
	draft->job.out = (struct griddle_operand){
		.array = named.array, .shape = &host.count, .dtype = host.dtype, .ndim = 1};
	submit(task, draft->job);
	submit(task, copy_job(named, host));
}

static uint64_t results_after(const struct problem *problem, uint64_t in_count)
{
	if (in_count < problem->frame_length)
		return 0;
	return ((in_count - problem->frame_length) / problem->hop + 1) * problem->bin_count;
}

static struct griddle_operand range_of(struct griddle_operand whole, uint64_t first, uint64_t end)
{
	whole.data = (const char *)whole.data + first * griddle_dtype_bytes(whole.dtype);
	whole.count = end - first;
	return whole;
}

static void send_as_stream(struct task *task, struct draft *draft)
{
	const struct problem *problem = &task->problem;
	struct griddle_error error;
	place_outputs(task, draft, NULL);
	struct griddle_job part = draft->job;
	must_succeed(griddle_stream_new(task->client->conn, &part.stream, &error), &error);
	uint64_t count = draft->job.in.count, first = 0;
	for (uint64_t left = 2 + chance_below(MAX_STREAM_PARTS - 1); left; left--) {
		uint64_t end = left == 1 ? count : first + chance_below(count - first + 1);
		part.in = range_of(draft->job.in, first, end);
		part.out = range_of(draft->job.out, results_after(problem, first),
				    results_after(problem, end));
		submit(task, part);
		part.initial = (struct griddle_operand){0};
		first = end;
	}
	griddle_stream_free(part.stream);
}

static enum route choose_route(const struct task *task, const struct draft *draft)
{
	const struct problem *problem = &task->problem;
	const struct shared_memory *shared = &task->client->shared;
	if (problem->size == SIZE_LARGE)
		return chance_one_in(2) ? ROUTE_SHARED : ROUTE_ORDINARY;
	if (problem->frame_length && chance_one_in(5))
		return ROUTE_STREAM;
	/* A failed job leaves its name as it was, which is another test's subject. */
	if (problem->size == SIZE_SMALL && !problem->refusal && !problem->is_counted &&
	    chance_one_in(50))
		return ROUTE_NAMES;
	if (chance_one_in(6))
		return chance_one_in(3) ? ROUTE_ARRAYS : ROUTE_CHAIN;
	bool fits = draft_room(draft) <= shared->bytes - shared->used;
	return fits && !chance_one_in(4) ? ROUTE_SHARED : ROUTE_ORDINARY;
}

void task_start(struct task *task, struct client *client, enum problem_size size, uint64_t number,
		uint64_t tag)
{
	static void (*const senders[])(struct task * task, struct draft * draft) = {
		[ROUTE_ORDINARY] = send_ordinary, [ROUTE_SHARED] = send_shared,
		[ROUTE_ARRAYS] = send_on_arrays,  [ROUTE_NAMES] = send_by_name,
		[ROUTE_CHAIN] = send_as_chain,    [ROUTE_STREAM] = send_as_stream,
	};
	*task = (struct task){.client = client, .number = number, .tag = tag};
	problem_init(&task->problem, size);
	struct draft draft;
	draft_init(&draft, &task->problem);
	task->route = choose_route(task, &draft);
	senders[task->route](task, &draft);
}

void task_note(struct task *task, const struct griddle_result *result)
{
	CHECK(task->open_requests > 0);
	task->open_requests--;
	if (result->error.status == 0)
		return;
	if (!task->error.status || strcmp(task->error.code, "dependency_failed") == 0)
		task->error = result->error;
}

static bool is_guard(const char *bytes, uint64_t count)
{
	for (uint64_t i = 0; i < count; i++)
		if ((uint8_t)bytes[i] != GUARD)
			return false;
	return true;
}

/* Returns what is wrong, or NULL. */
static const char *check_output(const struct task *task, unsigned output)
{
	const struct griddle_job *job = &task->problem.job;
	const char *items = task->outputs[output];
	uint64_t bytes = operand_bytes(output ? &job->values_out : &job->out);
	if (!is_guard(items - GUARD_BYTES, GUARD_BYTES) || !is_guard(items + bytes, GUARD_BYTES))
		return "wrote outside its output";
	if (!task->error.status)
		return problem_accepts(&task->problem, output, items) ? NULL : "has a wrong result";
	if (!(task->error.flags & GRIDDLE_ERROR_UNDEFINED) && !is_guard(items, bytes))
		return "wrote an output that it calls untouched";
	return NULL;
}

static enum verdict judge_ending(const struct task *task)
{
	const char *code = task->error.code, *refusal = task->problem.refusal;
	if (!task->error.status)
		return refusal ? VERDICT_WRONG : VERDICT_RIGHT;
	if (task->cancelled && strcmp(code, "cancelled") == 0)
		return VERDICT_CANCELLED;
	if (task->has_deadline && strcmp(code, "timed_out") == 0)
		return VERDICT_TIMED_OUT;
	return refusal && strcmp(code, refusal) == 0 ? VERDICT_REFUSED : VERDICT_WRONG;
}

enum verdict task_judge(const struct task *task, const char **ret_fault)
{
	enum verdict verdict = judge_ending(task);
	const char *fault = NULL;
	if (verdict == VERDICT_WRONG)
		fault = task->error.status ? "failed" : "was not refused";
	for (unsigned i = 0; !fault && i < PROBLEM_OUTPUTS && task->outputs[i]; i++)
		fault = check_output(task, i);
	*ret_fault = fault;
	return fault ? VERDICT_WRONG : verdict;
}

void task_done(struct task *task)
{
	struct griddle_conn *conn = task->client->conn;
	struct griddle_error error;
	free_arrays(task);
	if (task->route == ROUTE_NAMES)
		must_succeed(griddle_name_remove(conn, name_of(task).text, &error), &error);
	griddle_free(conn, task->own_shared);
	problem_done(&task->problem);
}
