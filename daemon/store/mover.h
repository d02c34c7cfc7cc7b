/* Moving an array between the device and its .npy file, a chunk at a time. It has a lane of its
 * own, and one thread at a time may use it. Its calls wait for the disk and for the device. */
#pragma once

#include <stdatomic.h>

#include "daemon/backend.h"
#include "daemon/store/index.h"

struct mover {
	const struct backend *backend;
	struct lane *lane;
	char *staging;                    /* pinned */
	_Atomic uint64_t awaits_since_ns; /* the device; or 0 */
};

/* One array on its way. */
struct move {
	int fd;
	char *memory;
	struct entry entry; /* a save fills in its file_bytes and checksum */
	uint64_t done_bytes, checksum;
	bool has_ended;
	struct error error; /* ERROR_UNKNOWN_NAME if the file is damaged */
};

int mover_init(struct mover *mover, const struct backend *backend, struct error *err);
void mover_done(struct mover *mover);

/* Call one of these until the move has ended. */
void mover_load_chunk(struct mover *mover, struct move *move);
void mover_save_chunk(struct mover *mover, const struct state_folder *folder, struct move *move);
