/* Loads and saves take turns at the mover, so that a large array delays no small one. */
#include "daemon/loop/server.h"

static void chunk_run(uv_work_t *task)
{
	struct store *store = CONTAINER_OF(task, struct store, chunk_task);
	struct transfer *transfer = task->data;
	if (transfer->saves)
		mover_save_chunk(&store->mover, &store->folder, &transfer->move);
	else
		mover_load_chunk(&store->mover, &transfer->move);
}

static void on_chunk_done(uv_work_t *task, int status);

static void next_chunk_begin(struct server *server)
{
	struct store *store = &server->store;
	store->chunk_task.data = LIST_FIRST(struct transfer, &store->transfers, link);
	if (store->chunk_task.data)
		uv_queue_work(&server->loop, &store->chunk_task, chunk_run, on_chunk_done);
}

static void on_chunk_done(uv_work_t *task, int status)
{
	(void)status;
	struct server *server = task->loop->data;
	struct transfer *transfer = task->data;
	struct move *move = &transfer->move;
	if (!move->has_ended && !transfer->saves && server->stop_cause.code &&
	    !server_conn_count(server)) {
		move->error = server->stop_cause;
		move->has_ended = true;
	}
	bool has_ended = move->has_ended;
	list_remove(&transfer->link);
	if (!has_ended)
		list_append(&server->store.transfers, &transfer->link);
	next_chunk_begin(server);
	if (!has_ended)
		return;
	if (move->error.code == ERROR_DEVICE_LOST)
		server_stop_with(server, &move->error);
	transfer->on_end(server, transfer);
}

void transfer_begin(struct server *server, struct transfer *transfer)
{
	bool is_idle = list_empty(&server->store.transfers);
	list_append(&server->store.transfers, &transfer->link);
	if (is_idle)
		next_chunk_begin(server);
}
