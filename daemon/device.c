/* Finding, loading and opening a backend module. */
#include "daemon/device.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "daemon/log.h"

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

static void default_memory_set(const struct backend_info *info, struct config *config)
{
	config->limits[LIMIT_DEVICE_BYTES] = info->default_device_bytes;
	if (info->free_bytes < info->total_bytes / 2)
		log_line(LOG_WARNING,
			 "other programs leave only %" PRIu64 " of the GPU's %" PRIu64
			 " MiB free, so jobs get %" PRIu64
			 " MiB until the next start; set device_bytes to allow more",
			 info->free_bytes / MIB, info->total_bytes / MIB,
			 info->default_device_bytes / MIB);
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
	status = device->backend->open(&options, &device->info, err);
	if (status < 0)
		return status;
	if (config->limits[LIMIT_DEVICE_BYTES] == SETTING_UNSET)
		default_memory_set(&device->info, config);
	if (config->stall_seconds == SETTING_UNSET)
		config->stall_seconds = device->backend->stall_seconds;
	if (config->general_fft == SETTING_UNSET)
		config->general_fft = device->backend->compiles_plans ? GENERAL_FFT_UNTIL_PLANNED
								      : GENERAL_FFT_NEVER;
	config->small_jobs &= device->info.runs_batches;
	return 0;
}
