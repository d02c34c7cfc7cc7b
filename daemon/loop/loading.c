/* Loading a saved array for the first job that uses it. A job of zeros takes its memory, by the
 * rules for any new array of its owner's, and a transfer then fills that. */
#include "daemon/log.h"
#include "daemon/loop/conn.h"

struct load {
	struct transfer transfer;
	struct sender sender;
	struct job zeros;
	struct operand out;
	struct work work;
};

void array_keep_file(struct store *store, struct region *array)
{
	struct move *unloaded = array ? array->name->unloaded : NULL;
	if (unloaded && unloaded->fd < 0)
		unloaded->fd = array_file_open(&store->folder, unloaded->entry.stem);
}

static void waiters_release(struct server *server, const struct region *array,
			    const struct error *err)
{
	LIST_FOR_EACH(struct conn, conn, &server->conns, link) {
		LIST_FOR_EACH(struct request, request, &conn->requests, link) {
			if (!region_list_has(&request->work.used, array))
				continue;
			conn->order_changed = true;
			conn_touch(conn);
			if (err->code && !request->work.error.code &&
			    (array->failed || !request->blockers))
				request->work.error = *err;
		}
	}
	conns_advance_touched(server);
}

static void load_end(struct server *server, struct transfer *transfer)
{
	struct load *load = CONTAINER_OF(transfer, struct load, transfer);
	struct region *array = transfer->array;
	const struct error *cause = &transfer->move.error;
	struct error err = {0};
	array->name->is_loading = false;
	if (cause->code == ERROR_UNKNOWN_NAME) {
		const char *loss = "its file is damaged";
		store_note_loss(server, array, loss);
		name_explain_loss(&array->name->name, loss, &err);
	} else if (cause->code) {
		error_set(&err, cause->code, "cannot load %s: %s", array->name->name.text,
			  cause->message);
	} else {
		name_forget_file(array->name);
	}
	waiters_release(server, array, &err);
	name_let_go(&server->names, array);
	work_done(&load->work);
	free(load);
	server_note_task_done(server);
}

static void load_fill(struct server *server, struct load *load)
{
	struct region *array = load->transfer.array;
	array_keep_file(&server->store, array);
	struct move *move = &load->transfer.move;
	*move = *array->name->unloaded;
	move->memory = array->memory;
	if (move->fd >= 0) {
		transfer_begin(server, &load->transfer);
		return;
	}
	error_set_errno(&move->error, errno == ENOENT ? ERROR_UNKNOWN_NAME : ERROR_SYSTEM,
			"cannot open its file");
	load_end(server, &load->transfer);
}

bool load_note_room(struct server *server, struct work *work)
{
	if (!work->is_for_load)
		return false;
	struct load *load = CONTAINER_OF(work, struct load, work);
	accounts_explain_shortage(&server->accounts, work);
	load->transfer.move.error = work->error;
	if (work->error.code)
		load_end(server, &load->transfer);
	else
		load_fill(server, load);
	return true;
}

static void load_begin(struct server *server, struct region *array)
{
	struct load *load = must_have(calloc(1, sizeof *load));
	load->transfer = (struct transfer){.array = array, .on_end = load_end};
	array->name->is_loading = true;
	array->name->holders++;
	server->store.tasks++;
	sender_init(&load->sender, &array->name->account->user);

	struct work *work = &load->work;
	*work = (struct work){
		.sender = &load->sender, .is_for_load = true, .failed_step = -1, .job_count = 1};
	work->timing.arrived_ns = now_ns();
	work->jobs = must_have(malloc(sizeof(struct job *)));
	work->jobs[0] = &load->zeros;
	load->zeros.spec = (struct job_spec){.op = OP_ZEROS, .operands = &load->out};
	*job_add(&load->zeros.spec, ROLE_OUT) = (struct operand){.place = PLACE_NEW_ARRAY,
								 .has_shape = true,
								 .region = array,
								 .layout = array->layout};
	/* After a load that failed on its way, it has its memory already. */
	if (!array->memory)
		region_list_add(&work->made, array);
	engine_submit(server->engine, work);
}

bool store_loads_for(struct request *request)
{
	bool must_wait = false;
	for (size_t i = 0; i < request->work.used.count; i++) {
		struct region *array = request->work.used.items[i];
		if (!array->name || !array->name->unloaded)
			continue;
		must_wait = true;
		if (!array->name->is_loading)
			load_begin(request->conn->server, array);
	}
	return must_wait;
}
