/* Warm-up: whatever is slow the first time happens here, before the daemon reports ready. */
#pragma once

#include "daemon/engine/engine.h"

/* Makes the configured plans, and runs each operation on each dtype through the engine. */
/* Starts the engine, once the plans that are wanted from the start have been made. */
int warm_up(struct engine *engine, const struct config *config, struct error *err);
