/* Loading a backend module, opening its device, and fitting the settings to that.
 *
 * A daemon loads one module. With `--backend auto`, one that cannot use CUDA executes itself again
 * on the CPU backend and keeps its socket, so FFTW, which is GPL, never shares a process with
 * cuFFT. */
#include "daemon/device.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "daemon/log.h"

/* The default of plan_bytes and of pool_floor_bytes, and the most of the free memory that each
 * then takes. The lanes' blocks take up to half of such a floor. */
#define FULL_DEFAULT_BYTES (512 * MIB)
#define DEFAULT_DIVISOR 16

/* For the gaps between the pool's blocks, and the kernels that cuFFT loads. */
#define GAPS_DIVISOR 32
#define LEAST_GAPS_BYTES (96 * MIB)

/* Other programs need some of a large card too. On a card that they have all but filled, jobs
 * come before the plan helper, without which plans are still made. */
#define LEAST_KEPT_PERCENT 10
#define MOST_KEPT_PERCENT 75

static int module_path(const char *name, char *ret_path, size_t size, struct error *err)
{
	const char *folder = getenv("GRIDDLE_BACKEND_DIR");
	if (folder && *folder) {
		snprintf(ret_path, size, "%s/%s.so", folder, name);
		return 0;
	}
	char program[PATH_MAX];
	if (!realpath("/proc/self/exe", program))
		return error_set_errno(err, ERROR_SYSTEM, "cannot find griddled's own file");
	*strrchr(program, '/') = '\0';
	snprintf(ret_path, size, "%s/" BACKEND_DIR_FROM_BIN "/%s.so", program, name);
	return 0;
}

static int module_load(const char *name, const struct backend **ret_backend, struct error *err)
{
	char path[PATH_MAX + 256];
	int status = module_path(name, path, sizeof path, err);
	if (status < 0)
		return status;
	if (access(path, F_OK) < 0)
		return error_set(err, ERROR_SYSTEM,
				 "the %s backend is not installed: there is no %s", name, path);

	void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	const struct backend *backend = module ? dlsym(module, BACKEND_SYMBOL) : NULL;
	if (!backend)
		return error_set(err, ERROR_SYSTEM, "cannot load the %s backend: %s", name,
				 dlerror());
	if (strcmp(backend->version, GRIDDLE_VERSION) != 0)
		return error_set(err, ERROR_SYSTEM, "%s is from version %s, and griddled is %s",
				 path, backend->version, GRIDDLE_VERSION);
	*ret_backend = backend;
	return 0;
}

/* The driver reads these once, so they are set before the module is loaded. */
static void driver_environment_set(const struct config *config)
{
	setenv("CUDA_MODULE_LOADING", "EAGER", true);
	/* Streams beyond this number, by default 8, share queues and so wait for each other. */
	setenv("CUDA_DEVICE_MAX_CONNECTIONS", "12", false);
	if (!config->cache_dir)
		return;
	if ((mkdir(config->cache_dir, 0700) < 0 && errno != EEXIST) ||
	    access(config->cache_dir, W_OK) < 0)
		log_line(LOG_WARNING,
			 "cannot write to %s, so compiled FFT kernels are not kept: %s",
			 config->cache_dir, strerror(errno));
	setenv("CUDA_CACHE_PATH", config->cache_dir, true);
}

static void default_fit(uint64_t *setting, const struct backend_info *info)
{
	uint64_t most_bytes =
		info->total_bytes ? info->free_bytes / DEFAULT_DIVISOR / MIB * MIB : UINT64_MAX;
	if (*setting == SETTING_UNSET)
		*setting = min_u64(FULL_DEFAULT_BYTES, most_bytes);
}

/* Leaves room for all that the daemon keeps on the device beside arrays and running jobs, so that
 * a job that the limit admits finds its memory. */
static uint64_t default_device_bytes(const struct backend_info *info, const struct config *config)
{
	if (!info->total_bytes)
		return (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2;
	uint64_t free_bytes = info->free_bytes;
	uint64_t lanes_bytes = min_u64(config->pool_floor_bytes, FULL_DEFAULT_BYTES) / 2;
	uint64_t gaps_bytes = max_u64(free_bytes / GAPS_DIVISOR, LEAST_GAPS_BYTES);
	uint64_t kept_bytes = info->context_bytes + config->plan_bytes + lanes_bytes + gaps_bytes;
	kept_bytes = max_u64(kept_bytes, free_bytes / 100 * LEAST_KEPT_PERCENT);
	return free_bytes - min_u64(kept_bytes, free_bytes / 100 * MOST_KEPT_PERCENT);
}

static void device_memory_divide(const struct backend_info *info, struct config *config)
{
	default_fit(&config->plan_bytes, info);
	default_fit(&config->pool_floor_bytes, info);
	if (config->limits[LIMIT_DEVICE_BYTES] != SETTING_UNSET)
		return;
	config->limits[LIMIT_DEVICE_BYTES] = default_device_bytes(info, config);
	if (info->free_bytes < info->total_bytes / 2)
		log_line(LOG_WARNING,
			 "other programs leave only %" PRIu64 " of the GPU's %" PRIu64
			 " MiB free, so jobs get %" PRIu64
			 " MiB until the next start; set device_bytes to allow more",
			 info->free_bytes / MIB, info->total_bytes / MIB,
			 config->limits[LIMIT_DEVICE_BYTES] / MIB);
}

/* The backend reserved the pool's floor before the device's size was known. */
static void pool_floor_lower(const struct backend *backend, uint64_t floor_bytes)
{
	if (!backend->pool_trim)
		return;
	backend->pool_trim(0);
	backend->pool_grow(floor_bytes);
}

int device_open(struct device *device, const char *name, struct config *config, struct error *err)
{
	driver_environment_set(config);
	int status = module_load(name, &device->backend, err);
	if (status < 0)
		return status;

	struct backend_options options = {
		.device = config->device,
		.own_kernels = config->own_kernels,
		.pool_floor_bytes = config_pool_floor(config),
	};
	if (config->pool_floor_bytes == SETTING_UNSET)
		options.pool_floor_bytes = min_u64(options.pool_floor_bytes, FULL_DEFAULT_BYTES);
	status = device->backend->open(&options, &device->info, err);
	if (status < 0)
		return status;
	device_memory_divide(&device->info, config);
	if (config_pool_floor(config) < options.pool_floor_bytes)
		pool_floor_lower(device->backend, config_pool_floor(config));
	if (config->stall_seconds == SETTING_UNSET)
		config->stall_seconds = device->backend->stall_seconds;
	if (config->general_fft == SETTING_UNSET)
		config->general_fft = device->backend->compiles_plans ? GENERAL_FFT_UNTIL_PLANNED
								      : GENERAL_FFT_NEVER;
	config->small_jobs &= device->info.reaches_host;
	return 0;
}
