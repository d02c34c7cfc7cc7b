/* A backend module for tests, which wraps a real one and lets a test stop time or lose the device.
 *
 * $GATE_MODULE is the real module. While the file $GATE_DIR/hold exists no job is seen to end, and
 * while $GATE_DIR/hold-plan-LENGTH does, no plan of that length is finished. Once $GATE_DIR/lose
 * exists the device is reported lost. $GATE_QUEUE_STEPS shortens the queue, and then a kernel fails
 * if more than that go to a lane in a row with no poll between them. */
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

/* Ours is filled in when it is loaded, so it cannot have the declared, constant type. */
#define griddle_backend_module declared_backend_module
#include "daemon/backend.h"
#undef griddle_backend_module

__attribute__((visibility("default"))) struct backend griddle_backend_module;

static const struct backend *real;
static int gate_folder;
static unsigned unpolled_kernels;
static const struct lane *last_lane;

static int gated_poll(struct lane *lane, unsigned mark, struct error *err)
{
	unpolled_kernels = 0;
	int reached = real->poll(lane, mark, err);
	if (reached > 0 && faccessat(gate_folder, "lose", F_OK, 0) == 0)
		return error_set(err, ERROR_DEVICE_LOST, "the test lost the device");
	return reached > 0 && faccessat(gate_folder, "hold", F_OK, 0) == 0 ? 0 : reached;
}

static int counted_enqueue(struct lane *lane, enum track track, const struct step *step,
			   struct error *err)
{
	if (lane != last_lane)
		unpolled_kernels = 0;
	last_lane = lane;
	if (track == TRACK_MAIN && ++unpolled_kernels > griddle_backend_module.queue_steps)
		return error_set(err, ERROR_DEVICE_ERROR, "the test's queue is full");
	return real->enqueue(lane, track, step, err);
}

static int gated_plan_new(const struct plan_key *key, struct backend_plan *ret_plan,
			  struct error *err)
{
	char name[64];
	snprintf(name, sizeof name, "hold-plan-%" PRIu64, key->length);
	while (faccessat(gate_folder, name, F_OK, 0) == 0)
		usleep(1000);
	return real->plan_new(key, ret_plan, err);
}

__attribute__((constructor)) static void gate_open(void)
{
	const char *module_path = getenv("GATE_MODULE"), *folder = getenv("GATE_DIR");
	void *module = module_path && folder ? dlopen(module_path, RTLD_NOW) : NULL;
	real = module ? dlsym(module, BACKEND_SYMBOL) : NULL;
	if (!real)
		abort();
	gate_folder = open(folder, O_PATH | O_CLOEXEC);
	griddle_backend_module = *real;
	griddle_backend_module.poll = gated_poll;
	griddle_backend_module.plan_new = gated_plan_new;
	const char *queue_steps = getenv("GATE_QUEUE_STEPS");
	if (queue_steps) {
		griddle_backend_module.queue_steps = strtoul(queue_steps, NULL, 10);
		griddle_backend_module.enqueue = counted_enqueue;
	}
}
