/* The part in which the one-shot programs differ. Each links one definition, and so only the
 * libraries that its job needs. */
#pragma once

#include "tests/bench/npy.h"

/* Launches the job on the default stream. `device_in` holds the array's data and may be
 * overwritten. Returns where on the device the result will be. */
void *one_shot_launch(const struct npy *array, void *device_in);
