/* The kernel for large strided copies. */
#pragma once

#include "cuda/runtime/steps.cuh"

/* Takes a walk in the output's order. Returns false, having launched nothing, if no box suits
 * the layout, as when the items lie far apart. */
bool boxes_launch(walk walk, const step &step, const Watch *watch, cudaStream_t stream);
