/* Loading a backend module and opening its device. */
#pragma once

#include "daemon/backend.h"
#include "daemon/config.h"

struct device {
	const struct backend *backend;
	struct backend_info info;
	const char *fallback_reason; /* why --backend auto is not on CUDA, or NULL */
};

/* Opens the backend "cuda" or "cpu", and fills in the settings that depend on it. The module stays
 * loaded even on failure, so no other may be opened in this process. */
int device_open(struct device *device, const char *name, struct config *config, struct error *err);
