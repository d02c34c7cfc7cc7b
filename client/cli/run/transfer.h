/* Moves an array through the window, between a file and the device. */
#pragma once

#include "conveyor.h"
#include "place.h"

/* Both leave no job to collect when they succeed. */
int transfer_up(struct window *window, struct input *input, const struct place *place);
int transfer_down(struct window *window, const struct place *place, struct receiver receiver);
