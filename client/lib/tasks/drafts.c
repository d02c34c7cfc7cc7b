/* Planning, filling and committing drafts. */
#include "client/lib/tasks/drafts.h"

#include "client/lib/tasks/exchange.h"
#include "client/lib/tasks/ids.h"
#include "proto/job/split.h"

static bool has_staged_output(const struct task *task)
{
	for (size_t i = 0; i < task->operand_count; i++)
		if (role_is_output(task->operands[i].role) &&
		    operand_is_staged(task->operands[i].operand))
			return true;
	return false;
}

/* The drafter of the latest earlier operand on the same name, or NULL. */
static struct task_operand *drafter_find(const struct task *task, const struct task_operand *held)
{
	for (const struct task_operand *earlier = held; earlier-- > task->operands;)
		if (earlier->drafter &&
		    earlier->operand->region->space == held->operand->region->space)
			return earlier->drafter;
	return NULL;
}

/* Widens a draft to all the bytes that an operand reaches. */
static void draft_cover(struct task_operand *drafter, const struct operand *operand)
{
	struct span extent = span_of_operand(0, operand->offset, operand);
	drafter->draft_begin = min_u64(drafter->draft_begin, extent.begin);
	drafter->draft_end = max_u64(drafter->draft_end, extent.end);
}

/* The daemon will not see that the operand means a name, so its checks of a handle are ours. */
static int draft_join(struct task_operand *drafter, struct task_operand *held, struct error *err)
{
	const struct operand *operand = held->operand;
	bool replaces = drafter->operand->place == PLACE_NEW_NAME;
	const struct layout *whole =
		replaces ? &drafter->operand->layout : &drafter->operand->region->layout;
	if ((operand->id && operand->id != drafter->operand->id) ||
	    (operand->is_whole &&
	     (operand->layout.dtype != whole->dtype || operand->layout.count != whole->count)))
		return error_set(err, ERROR_STALE_HANDLE,
				 "%s: the array named %s has been replaced", role_name(held->role),
				 held->operand->region->name);
	held->drafter = drafter;
	if (!replaces)
		draft_cover(drafter, operand);
	return 0;
}

int drafts_plan(struct task *task, struct error *err)
{
	task->drafts_names = (task->output_places & PLACES_NAMED) &&
			     (task_is_cut(task) || has_staged_output(task));
	int status = 0;
	for (size_t i = 0; task->drafts_names && i < task->operand_count && status == 0; i++) {
		struct task_operand *held = &task->operands[i];
		if (!held->operand->name)
			continue;
		struct task_operand *drafter =
			held->operand->place == PLACE_NEW_NAME ? NULL : drafter_find(task, held);
		if (drafter) {
			status = draft_join(drafter, held, err);
		} else if (role_is_output(held->role)) {
			held->drafter = held;
			held->draft_begin = UINT64_MAX;
			draft_cover(held, held->operand);
		}
	}
	return status;
}

bool drafter_makes_draft(const struct task_operand *drafter)
{
	const struct operand *out = drafter->operand;
	return !out->is_strided && !out->is_counted &&
	       drafter->draft_end - drafter->draft_begin == out->layout.bytes;
}

bool draft_seek(struct task *task)
{
	for (; task->drafts_names && task->cursor < task->operand_count; task->cursor++) {
		const struct task_operand *held = &task->operands[task->cursor];
		if (held->drafter == held && !held->stand_in_id && !drafter_makes_draft(held))
			return true;
	}
	return false;
}

/* Makes tasks->scratch a copy between a range of a name and the same range of its draft. */
static struct job_spec *draft_copy(struct tasks *tasks, const struct task_operand *held,
				   const struct operand *range, enum role draft_role)
{
	struct job_spec *spec = job_begin(&tasks->scratch, OP_COPY);
	operand_copy(job_add(spec, ROLE_IN), range);
	operand_copy(job_add(spec, ROLE_OUT), range);
	draft_identify(tasks, held, job_operand(spec, draft_role));
	return spec;
}

void draft_fill_send(struct tasks *tasks, struct task *task)
{
	const struct task_operand *drafter = &task->operands[task->cursor];
	struct operand covered = *drafter->operand;
	covered.is_whole = covered.is_strided = false;
	covered.offset = drafter->draft_begin;
	covered.layout.ndim = 1;
	covered.layout.bytes = drafter->draft_end - drafter->draft_begin;
	covered.layout.count = covered.layout.shape[0] =
		covered.layout.bytes / dtype_bytes(covered.layout.dtype);
	job_send(tasks, task, draft_copy(tasks, drafter, &covered, ROLE_OUT),
		 (struct exchange){.kind = EXCHANGE_HOUSEKEEPING});
}

static bool is_drafted_output(const struct task_operand *held)
{
	return held->drafter && role_is_output(held->role);
}

static void commit_put(struct tasks *tasks, const struct task *task, const struct task_operand *out)
{
	struct operand written;
	operand_copy(&written, out->operand);
	if (written.is_counted)
		operand_take_items(&written, 0, out->bytes / dtype_bytes(written.layout.dtype));
	chain_step_put(tasks, task, draft_copy(tasks, out, &written, ROLE_IN));
}

bool commit_step(struct tasks *tasks, struct task *task)
{
	if (task->unanswered)
		return false;
	const struct task_operand *end = task->operands + task->operand_count;
	size_t count = 0;
	for (const struct task_operand *held = task->operands; held < end; held++)
		count += is_drafted_output(held);

	struct wire_map params = exchange_begin(tasks, task, "chain",
						(struct exchange){.kind = EXCHANGE_COMMIT,
								  .writes_output = true,
								  .is_sequel = true});
	wire_put_list(&params, "steps", count);
	for (const struct task_operand *held = task->operands; held < end; held++)
		if (is_drafted_output(held))
			commit_put(tasks, task, held);
	task->has_sent_names = true;
	stage_enter(task, STAGE_CLEANUP);
	return true;
}
