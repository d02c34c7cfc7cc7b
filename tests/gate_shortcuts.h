/* The shortcut steps, in plain C. With these the CPU backend takes the lowerings that otherwise
 * only a GPU takes. */
#pragma once

#include "daemon/backend.h"

/* Makes `backend`, which must run on the host's memory, accept the shortcuts that it lacks. */
void shortcuts_install(struct backend *backend);

/* A shortcut's name in the trace, or NULL for another kind of step. */
const char *shortcut_name(enum step_kind kind);
