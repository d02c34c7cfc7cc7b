/* Sending a job as the pieces that cut.h chose. */
#pragma once

#include "client/lib/tasks/tasks.h"

/* Sends the next piece. Returns false if the task must wait for a reply. */
bool piece_step(struct tasks *tasks, struct task *task);

/* For the result of a piece that counts. Aims its slot's deliveries after the rows before them. */
int piece_rows_append(struct task *task, struct slot *slot, const msgpack_object *result,
		      struct error *err);
