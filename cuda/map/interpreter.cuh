/* The interpreter, which kernels use as their first stage:
 *
 *     extern __shared__ uint4 areas[];
 *     const Program &program = program_open(parameter);
 *     char *area = (char *)areas + own_warp() * program.area_bytes;
 *     for (each strip of the warp) {
 *             strip_fetch(program, area, first, count);
 *             strip_await();
 *             strip_run(program, area);
 *             use the `count` items at area + program.results_at[0];
 *     }
 *
 * Warps do not wait for each other. One that has several areas can fetch a strip into each before
 * it awaits the first, which keeps more loads under way.
 *
 * Each kernel that calls strip_run compiles every function again, which takes about ten seconds,
 * and needs 64 registers. So call it from one place in one kernel, and choose at run time what to
 * do with the results. The other calls are cheap, and enough for a program that is_plain. */
#pragma once

#include <cuda_pipeline_primitives.h>

#include "cuda/map/program.cuh"

/* The whole block calls this once. It takes MAX_PASSED_BYTES of static shared memory. */
__device__ const Program &program_open(const ProgramParameter &parameter);

/* The whole warp calls each of the rest. */

/* Starts to load the sources of 1 to program.strip_items items, from number `first` on. It is
 * quickest if `first` and `count` are multiples of the items in 16 bytes. */
__device__ void strip_fetch(const Program &program, char *area, uint64_t first, unsigned count);

/* Waits for all of the warp's fetches but the last LATER_FETCHES. */
template <unsigned LATER_FETCHES = 0>
__device__ void strip_await()
{
	__pipeline_wait_prior(LATER_FETCHES);
	__syncwarp();
}

/* Afterwards any lane may read any result. */
__device__ void strip_run(const Program &program, char *area);
