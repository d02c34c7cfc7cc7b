/* What more than one thread does with work and regions. */
#include "daemon/work.h"

#include <sys/mman.h>

#include "daemon/log.h"
#include "proto/job/access.h"

bool buffer_map(struct region *buffer, int fd)
{
	/* Reserves more than enough, to cut from it a place that starts on a piece. */
	uint64_t bytes = region_charge(buffer);
	char *room =
		mmap(NULL, bytes + PIN_PIECE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (room == MAP_FAILED)
		return false;
	uint64_t skipped = round_up((uintptr_t)room, PIN_PIECE_BYTES) - (uintptr_t)room;
	char *memory = room + skipped;
	if (skipped)
		munmap(room, skipped);
	munmap(memory + bytes, PIN_PIECE_BYTES - skipped);

	int flags = MAP_SHARED | MAP_FIXED | (fd < 0 ? MAP_ANONYMOUS : 0);
	if (mmap(memory, bytes, PROT_READ | PROT_WRITE, flags, fd, 0) == MAP_FAILED) {
		munmap(memory, bytes);
		return false;
	}
	buffer->memory = memory;
	return true;
}

role_set inputs_replaced_by(const struct job *job, enum role out)
{
	role_set roles = 0;
	const struct operand *output = job_operand(&job->spec, out);
	FOR_EACH_ROLE(role, job->spec.roles & ROLES_INPUTS & ~HAS(BASE)) {
		const struct operand *input = job_operand(&job->spec, role);
		if (!output->region || input->region != output->region)
			continue;
		struct span read = span_of_operand(0, input->offset, input),
			    written = span_of_operand(0, output->offset, output);
		if (spans_overlap(&read, &written))
			roles |= ROLES_OF(role);
	}
	return roles;
}

role_set inputs_replaced(const struct job *job)
{
	role_set roles = 0;
	FOR_EACH_ROLE(out, job->spec.roles & ROLES_OUTPUTS) {
		roles |= inputs_replaced_by(job, out);
	}
	return roles;
}

bool work_changes_names(const struct work *work)
{
	bool changes = work->writes_names_in_place;
	for (size_t i = 0; i < work->made.count; i++)
		changes |= work->made.items[i]->name != NULL;
	return changes;
}

void work_set_aborted(struct work *work, enum error_code code)
{
	const char *stage = work->started ? "finish" : "start";
	if (code == ERROR_TIMED_OUT)
		error_set(&work->error, code, "the job did not %s before its timeout", stage);
	else if (code == ERROR_STOPPING)
		error_set(&work->error, code, "the daemon stopped before the job could %s", stage);
	else if (code == ERROR_STALE_HANDLE)
		error_set(&work->error, code,
			  "the owner of a public array that the job reads is writing it, and could "
			  "not wait");
	else
		error_set(&work->error, code, "the job was cancelled before it %sed", stage);
}

void work_done(struct work *work)
{
	free(work->jobs);
	free(work->made.items);
	free(work->used.items);
	free(work->temporaries.items);
	free(work->plans);
	free(work->sizing.missing_plans);
	free(work->inline_result);
	free(work->parking);
	free(work->undo.ranges);
}

bool region_list_has(const struct region_list *list, const struct region *region)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i] == region)
			return true;
	return false;
}

bool region_list_add(struct region_list *list, struct region *region)
{
	if (region_list_has(list, region))
		return false;
	list->items = must_have(array_make_room(list->items, list->count, &list->capacity,
						sizeof(struct region *)));
	list->items[list->count++] = region;
	return true;
}

void work_blame_step(struct work *work, unsigned step)
{
	if (!work->is_chain)
		return;
	work->failed_step = (int)step;
	error_name_step(&work->error, step);
}
