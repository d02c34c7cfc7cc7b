/* Choosing the buffers to pack, and keeping their jobs in order. */
#include "client/lib/tasks/strided.h"

#include "client/lib/tasks/cut.h"
#include "proto/job/split.h"

/* Whether each item of one is the same item of the other, given that they overlap. */
static bool are_one_view(const struct operand *a, const struct operand *b)
{
	if (!a->is_strided || !b->is_strided)
		return a->is_strided == b->is_strided;
	return a->data == b->data && a->offset == b->offset &&
	       dtype_bytes(a->layout.dtype) == dtype_bytes(b->layout.dtype) &&
	       layout_same_shape(&a->layout, &b->layout) &&
	       memcmp(a->strides, b->strides, a->layout.ndim * sizeof a->strides[0]) == 0;
}

/* Whether an output could overwrite input items other than its own, as a transpose in place does.
 */
static bool outputs_cross_inputs(const struct job_spec *spec, const struct span *spans)
{
	FOR_EACH_ROLE(out, spec->roles & ROLES_OUTPUTS) {
		FOR_EACH_ROLE(in, spec->roles & ROLES_INPUTS) {
			const struct operand *written = job_operand(spec, out),
					     *read = job_operand(spec, in);
			if (spans_overlap(&spans[out], &spans[in]) &&
			    !are_one_view(written, read) &&
			    !operands_interleave(written, read,
						 (int64_t)(spans[in].begin - spans[out].begin)))
				return true;
		}
	}
	return false;
}

static bool has_strides_in(const struct job_spec *spec, const struct region *buffer)
{
	FOR_EACH_ROLE(role, spec->roles) {
		if (job_operand(spec, role)->is_strided &&
		    job_operand(spec, role)->region == buffer)
			return true;
	}
	return false;
}

/* Makes every operand ordinary whose buffer holds a strided one, so that those which overlap are
 * all of one kind. Returns whether there were any. */
static bool buffers_make_ordinary(struct job_spec *spec)
{
	role_set roles = 0;
	FOR_EACH_ROLE(role, spec->roles) {
		const struct operand *operand = job_operand(spec, role);
		if (operand->place == PLACE_BUFFER && has_strides_in(spec, operand->region))
			roles |= ROLES_OF(role);
	}
	FOR_EACH_ROLE(role, roles) {
		struct operand *operand = job_operand(spec, role);
		operand->place = PLACE_INLINE;
		// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a buffer has a region.
		operand->data = operand->region->data + operand->offset;
		operand->offset = 0;
		operand->region = NULL;
	}
	return roles;
}

/* Whether the job may not fit the device whole, and could be cut if its host memory were packed. */
static bool packing_helps(const struct tasks *tasks, const struct job_spec *spec)
{
	struct roomy_job room;
	struct job_spec *packed = job_copy(&room, spec);
	uint64_t host_bytes = 0, share_bytes = device_share_bytes(tasks);
	FOR_EACH_ROLE(role, spec->roles) {
		struct operand *operand = job_operand(packed, role);
		if (operand->name)
			return false;
		if (operand->place == PLACE_INLINE || operand->place == PLACE_BUFFER) {
			host_bytes += operand->layout.bytes;
			operand->is_strided = false;
		}
	}
	struct split split;
	return host_bytes > share_bytes && split_choose(packed, 0, share_bytes / 2, &split);
}

void strided_job_plan(const struct tasks *tasks, struct task *task, struct job_spec *spec,
		      const struct span spans[ROLE_COUNT])
{
	if (task->is_chain)
		return;
	task->is_uncuttable = outputs_cross_inputs(spec, spans);
	if (!task->is_uncuttable && packing_helps(tasks, spec))
		task->packs_buffers = buffers_make_ordinary(spec);
	FOR_EACH_ROLE(role, spec->roles) {
		const struct operand *operand = job_operand(spec, role);
		task->is_uncuttable |= operand->is_strided && operand->place != PLACE_INLINE;
	}
}

bool task_waits_for_packing(const struct tasks *tasks, const struct task *task)
{
	if (!tasks->packing_count)
		return false;
	LIST_FOR_EACH(struct task, earlier, &tasks->open, link) {
		if (earlier == task)
			break;
		if ((task->packs_buffers || earlier->packs_buffers) &&
		    access_conflicts(&earlier->access, &task->access))
			return true;
	}
	return false;
}

bool buffer_is_being_packed(const struct tasks *tasks, const struct region *region)
{
	if (!tasks->packing_count)
		return false;
	LIST_FOR_EACH(struct task, task, &tasks->open, link) {
		if (task->packs_buffers && task_uses(task, region))
			return true;
	}
	return false;
}
