/* Turning tasks into requests, in order. */
#pragma once

#include "client/lib/tasks/tasks.h"

/* Writes requests to the link. Returns true if it stopped only because that must drain first. */
bool tasks_send(struct tasks *tasks);
