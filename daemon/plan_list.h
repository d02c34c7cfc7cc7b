/* The file that names the plans which jobs have used, for the next daemon to make at its start. */
#pragma once

#include "daemon/backend.h"
#include "daemon/config.h"

struct plan_list {
	struct plan_key *keys; /* from malloc; the most recently used first */
	size_t count;
};

/* From malloc; or NULL if there is no folder for it. */
char *plan_list_path(const struct config *config, const struct backend *backend);

/* It is only a cache, so these log what goes wrong and go on. */
struct plan_list plan_list_read(const char *path, size_t max_count);
void plan_list_write(const char *path, const struct plan_list *list);
