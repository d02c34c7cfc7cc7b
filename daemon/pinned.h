/* Host memory of the daemon's own that the device can reach. */
#pragma once

#include "daemon/backend.h"

/* Zeroed memory, or NULL. `purpose` ends the message "cannot map memory for". */
void *pinned_new(const struct backend *backend, size_t bytes, const char *purpose,
		 struct error *err);

/* Accepts NULL. */
void pinned_free(const struct backend *backend, void *memory, size_t bytes);
