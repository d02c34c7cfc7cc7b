/* The daemon's settings, from its command line and its configuration file. */
#pragma once

#include "daemon/limit.h"

#define MAX_WARM_LENGTHS 64

enum backend_choice {
	BACKEND_AUTO,
	BACKEND_CUDA,
	BACKEND_CPU
};

enum general_fft {
	GENERAL_FFT_NEVER,
	GENERAL_FFT_UNTIL_PLANNED,
	GENERAL_FFT_ALWAYS
};

struct config {
	const char *socket_path; /* or NULL */
	const char *cache_dir;   /* or NULL */
	const char *state_dir;   /* or NULL */
	enum backend_choice backend;
	uint32_t device;
	uint64_t idle_exit_ms; /* 0: never */

	/* griddled(8) explains these. */
	uint64_t limits[LIMIT_COUNT], user_limits[LIMIT_COUNT];
	uint64_t spin_us;
	uint64_t pool_floor_bytes;
	uint64_t pool_idle_seconds;
	uint64_t plan_bytes;
	uint64_t jobs_in_flight;
	uint64_t bytes_in_flight;
	uint64_t handles;
	uint64_t save_names;
	uint64_t stop_seconds;
	uint64_t stall_seconds;
	uint64_t small_jobs;
	uint64_t piece_bytes;
	uint64_t general_fft;
	uint64_t own_kernels;
	uint64_t remembered_plans;
	uint64_t helper_idle_seconds;
	uint64_t warm_jobs;
	size_t warm_fft_count;
	uint64_t warm_fft[MAX_WARM_LENGTHS];
};

static inline uint64_t config_pool_floor(const struct config *config)
{
	return min_u64(config->pool_floor_bytes, config->limits[LIMIT_DEVICE_BYTES]);
}

/* A client that has attached a buffer is filling it for a job, so the threads spin this many times
 * as long for that. Waking them would add 170 us (H200, first-job). */
#define ATTACH_SPINS 8

/* Returns 0; 1 after printing the help or the version; or a negative errno. */
int config_load(struct config *config, int argc, char **argv, struct error *err);
