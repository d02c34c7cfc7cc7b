/* The kernel for large strided copies. */
#pragma once

#include "cuda/runtime/steps.cuh"

/* Takes a walk in the output's order. Returns false, having launched nothing, if the items lie too
 * far apart. */
bool boxes_launch(walk walk, const step &step, const Watch *watch, cudaStream_t stream);
