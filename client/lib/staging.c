/* Large operands in ordinary memory, for a job that runs whole: make an array for each, fill those
 * through the window, run, read the results back through the window, and release the arrays. */
#include "client/lib/internal.h"
#include "proto/slabs.h"

/* Not so for a name, which another connection could change between two pieces. */
bool task_is_its_pieces(const struct task *task)
{
	if (task->is_chain || task->jobs[0].op != OP_COPY)
		return false;
	const struct operand *in = &task->operands[0].operand, *out = &task->operands[1].operand;
	return !in->name && !out->name && operand_is_staged(in) != operand_is_staged(out);
}

bool cursor_seek(struct task *task, bool outputs)
{
	for (; task->cursor < task->operand_count; task->cursor++, task->moved_bytes = 0) {
		const struct task_operand *held = &task->operands[task->cursor];
		if (role_is_output(held->role) == outputs && operand_is_staged(&held->operand) &&
		    task->moved_bytes < held->operand.layout.bytes)
			return true;
	}
	return false;
}

/* Sends the next part of the operand at the cursor. Returns false if no slot is free. */
static bool part_send(struct griddle_conn *conn, struct task *task)
{
	struct slot *slot = slot_take(task->window);
	if (!slot)
		return false;
	struct task_operand *host = &task->operands[task->cursor];
	bool down = role_is_output(host->role), direct = task_is_its_pieces(task);
	struct task_operand *other = direct ? &task->operands[1 - task->cursor] : host;
	uint64_t done = task->moved_bytes, item_bytes = dtype_bytes(host->operand.layout.dtype);
	uint64_t bytes = min_u64(host->operand.layout.bytes - done, task->window->slot_bytes);

	struct job_spec *spec = &conn->spec;
	job_reset(spec, OP_COPY);
	spec->options.profile = task->profile;
	spec->options.timeout_ns = (direct ? !done : !down) ? task_timeout_left_ns(task) : 0;
	struct operand *near = &spec->operands[down ? ROLE_OUT : ROLE_IN],
		       *far = &spec->operands[down ? ROLE_IN : ROLE_OUT];
	operand_copy(far, &other->operand);
	operand_identify(conn, task, other, far);
	operand_take_items(far, done / item_bytes, bytes / item_bytes);
	operand_copy(near, &host->operand);
	operand_take_items(near, done / item_bytes, bytes / item_bytes);
	slot_place(conn, task, slot, 0, near, host->role);

	job_send(conn, task, spec,
		 (struct exchange){
			 .kind = EXCHANGE_PIECE, .writes_output = direct && !down, .slot = slot});
	task->moved_bytes += bytes;
	return true;
}

static void stand_in_make(struct griddle_conn *conn, struct task *task, struct task_operand *held)
{
	struct job_spec *spec = &conn->spec;
	job_reset(spec, OP_ZEROS);
	spec->options.timeout_ns = task_timeout_left_ns(task);
	operand_copy(&spec->operands[ROLE_OUT], &held->operand);
	operand_identify(conn, task, held, &spec->operands[ROLE_OUT]);
	job_send(conn, task, spec, (struct exchange){.kind = EXCHANGE_HOUSEKEEPING});
}

bool upload_step(struct griddle_conn *conn, struct task *task)
{
	if (!cursor_seek(task, false))
		stage_enter(task, task_is_its_pieces(task) ? STAGE_DOWNLOAD : STAGE_MAIN);
	else if (task->operands[task->cursor].staging_id || task_is_its_pieces(task))
		return part_send(conn, task);
	else
		stand_in_make(conn, task, &task->operands[task->cursor]);
	return true;
}

bool download_step(struct griddle_conn *conn, struct task *task)
{
	if (cursor_seek(task, true))
		return part_send(conn, task);
	stage_enter(task, STAGE_CLEANUP);
	return true;
}

void cleanup_step(struct griddle_conn *conn, struct task *task)
{
	if (task->cut.stream_id) {
		release_send(conn, task, task->cut.stream_id);
		task->cut.stream_id = 0;
		return;
	}
	while (task->cursor < task->operand_count) {
		uint64_t id = task->operands[task->cursor++].staging_id;
		if (id) {
			release_send(conn, task, id);
			return;
		}
	}
	task->stage = STAGE_SENT;
}
