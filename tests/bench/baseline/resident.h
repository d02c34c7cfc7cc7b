/* The baselines of the kernel cases: CUB, Thrust, cuFFT and plain kernels, on resident data. They
 * are a module and not a program, so that both sides take each input from the same buffer, made
 * once. It holds one piece of work at a time. Every call blocks, and exits on an error. */
#pragma once

#include <stddef.h>

#include "tests/bench/kernel/work.h"

#define RESIDENT_MODULE "bench-resident.so"
#define RESIDENT_SYMBOL "resident_baseline"

struct resident_baseline {
	/* Starts CUDA and pins the buffer that uploads and downloads use. */
	void (*open)(void *host, uint64_t host_bytes);
	void (*close)(void);

	/* The median time of a copy within the device. */
	uint64_t (*copy_ns)(uint64_t bytes);

	void (*upload)(enum kernel_input input, uint64_t bytes);
	/* After the uploads: makes scratch, plans and spoiled results. Borrows `work`. */
	void (*prepare)(const struct kernel_work *work, size_t result_count);
	/* The time between two events around the calls. */
	uint64_t (*run_ns)(size_t result);
	void (*download)(size_t result);
	/* Frees what upload and prepare made. */
	void (*release)(void);
};
