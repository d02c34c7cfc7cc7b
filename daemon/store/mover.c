/* The chunks of a load or a save. */
#include "daemon/store/mover.h"

#include "daemon/pinned.h"
#include "daemon/store/checksum.h"
#include "proto/job/npy_header.h"

/* The bus takes a twentieth of the time that the file does, so the two need not overlap. */
#define STAGING_BYTES (2 * PIN_PIECE_BYTES)

#define POLL_US 20

int mover_init(struct mover *mover, const struct backend *backend, struct error *err)
{
	mover->backend = backend;
	mover->staging = pinned_new(backend, STAGING_BYTES, "saving arrays", err);
	if (!mover->staging)
		return error_code_status(err->code);
	return backend->lane_new(false, &mover->lane, err);
}

void mover_done(struct mover *mover)
{
	if (mover->lane)
		mover->backend->lane_free(mover->lane);
	pinned_free(mover->backend, mover->staging, STAGING_BYTES);
}

static int transfer(struct mover *mover, struct step step, struct error *err)
{
	const struct backend *backend = mover->backend;
	mover->awaits_since_ns = now_ns();
	backend->bind_thread();
	int status = backend->enqueue(mover->lane, TRACK_MAIN, &step, err);
	if (status == 0)
		status = backend->mark(mover->lane, TRACK_MAIN, 0, err);
	while (status == 0 && (status = backend->poll(mover->lane, 0, err)) == 0)
		usleep(POLL_US);
	mover->awaits_since_ns = 0;
	return status < 0 ? status : 0;
}

static int chunk_read(struct mover *mover, struct move *move, uint64_t bytes)
{
	ssize_t size =
		TEMP_FAILURE_RETRY(pread(move->fd, mover->staging, bytes, (off_t)move->done_bytes));
	if (size < 0)
		return error_set_errno(&move->error, ERROR_SYSTEM, "cannot read its file");
	move->checksum = checksum_add(move->checksum, mover->staging, size);
	move->done_bytes += bytes;
	bool is_last = move->done_bytes == move->entry.file_bytes;
	if ((uint64_t)size < bytes || (is_last && move->checksum != move->entry.checksum))
		return error_set(&move->error, ERROR_UNKNOWN_NAME, "its file is damaged");
	return 0;
}

void mover_load_chunk(struct mover *mover, struct move *move)
{
	const struct entry *entry = &move->entry;
	uint64_t header_bytes = entry->file_bytes - entry->layout.bytes, from = move->done_bytes;
	if (from == 0)
		move->checksum = CHECKSUM_START;
	uint64_t end = from < header_bytes ? header_bytes : entry->file_bytes;
	uint64_t bytes = min_u64(end - from, STAGING_BYTES);
	if (chunk_read(mover, move, bytes) == 0 && from >= header_bytes && bytes)
		transfer(mover,
			 (struct step){.kind = STEP_UPLOAD,
				       .in = mover->staging,
				       .out = move->memory + (from - header_bytes),
				       .bytes = bytes},
			 &move->error);
	move->has_ended = move->error.code || move->done_bytes == entry->file_bytes;
}

/* Puts the file's next bytes into the staging buffer, and returns how many. */
static uint64_t chunk_fetch(struct mover *mover, struct move *move)
{
	struct entry *entry = &move->entry;
	const struct layout *layout = &entry->layout;
	if (move->done_bytes == 0) {
		uint64_t bytes = npy_header_write(layout->dtype, layout->ndim, layout->shape,
						  mover->staging);
		entry->file_bytes = bytes + layout->bytes;
		entry->checksum = CHECKSUM_START;
		return bytes;
	}
	uint64_t left_bytes = entry->file_bytes - move->done_bytes;
	struct step download = {.kind = STEP_DOWNLOAD,
				.in = move->memory + (layout->bytes - left_bytes),
				.out = mover->staging,
				.bytes = min_u64(left_bytes, STAGING_BYTES)};
	return transfer(mover, download, &move->error) < 0 ? 0 : download.bytes;
}

void mover_save_chunk(struct mover *mover, const struct state_folder *folder, struct move *move)
{
	struct entry *entry = &move->entry;
	if (move->done_bytes == 0)
		move->fd = array_draft_open(folder);
	uint64_t bytes = move->fd < 0 ? 0 : chunk_fetch(mover, move);
	entry->checksum = checksum_add(entry->checksum, mover->staging, bytes);
	move->done_bytes += bytes;
	bool is_last = move->done_bytes == entry->file_bytes;
	if (move->fd < 0 || !file_write(move->fd, mover->staging, bytes) ||
	    (is_last && fdatasync(move->fd) < 0))
		error_set_errno(&move->error, ERROR_CANNOT_SAVE, "cannot write to %s",
				folder->path);
	move->has_ended = is_last || move->error.code;
	if (move->has_ended)
		fd_close(&move->fd);
	if (move->error.code)
		array_draft_discard(folder);
}
