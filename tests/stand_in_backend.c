/* A backend module for tests: the CPU backend in $STAND_IN_MODULE, posing as a GPU's.
 *
 *   STAND_IN_CARD   the MiB that are free, that the card has, and that a context takes
 *   STAND_IN_FAULT  "lane": no lane can be made; "step": every step fails;
 *                   "lost": the device is lost at the first poll */
#include <dlfcn.h>
#include <string.h>

/* Ours is filled in when it is loaded, so it cannot have the declared, constant type. */
#define griddle_backend_module declared_backend_module
#include "daemon/backend.h"
#undef griddle_backend_module

__attribute__((visibility("default"))) struct backend griddle_backend_module;

static const struct backend *cpu;

static int card_open(const struct backend_options *options, struct backend_info *ret_info,
		     struct error *err)
{
	int status = cpu->open(options, ret_info, err);
	char *sizes = getenv("STAND_IN_CARD");
	if (sizes) {
		ret_info->free_bytes = strtoull(sizes, &sizes, 10) * MIB;
		ret_info->total_bytes = strtoull(sizes, &sizes, 10) * MIB;
		ret_info->context_bytes = strtoull(sizes, &sizes, 10) * MIB;
	}
	return status;
}

static int failing_lane_new(bool urgent, struct lane **ret_lane, struct error *err)
{
	(void)urgent, (void)ret_lane;
	return error_set(err, ERROR_DEVICE_ERROR, "the stand-in has a fault: lane");
}

static int failing_enqueue(struct lane *lane, enum track track, const struct step *step,
			   struct error *err)
{
	(void)lane, (void)track, (void)step;
	return error_set(err, ERROR_DEVICE_ERROR, "the stand-in has a fault: step");
}

static int losing_poll(struct lane *lane, unsigned mark, struct error *err)
{
	if (cpu->poll(lane, mark, err) == 0)
		return 0;
	return error_set(err, ERROR_DEVICE_LOST, "the stand-in has a fault: lost");
}

static bool has_fault(const char *name)
{
	const char *fault = getenv("STAND_IN_FAULT");
	return fault && strcmp(fault, name) == 0;
}

__attribute__((constructor)) static void stand_in_load(void)
{
	const char *path = getenv("STAND_IN_MODULE");
	void *module = path ? dlopen(path, RTLD_NOW) : NULL;
	cpu = module ? dlsym(module, BACKEND_SYMBOL) : NULL;
	if (!cpu)
		abort();
	griddle_backend_module = *cpu;
	griddle_backend_module.name = "cuda";
	griddle_backend_module.open = card_open;
	if (has_fault("lane"))
		griddle_backend_module.lane_new = failing_lane_new;
	if (has_fault("step"))
		griddle_backend_module.enqueue = failing_enqueue;
	if (has_fault("lost"))
		griddle_backend_module.poll = losing_poll;
}
