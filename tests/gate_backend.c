/* A backend module for tests, which wraps the real one in $GATE_MODULE and injects faults.
 *
 * While these files exist in $GATE_DIR:
 *   hold              no job is seen to end; a byte is written to the file once one is held
 *   slow              each burst of steps takes longer than a turn
 *   hold-pin          no piece of a buffer is pinned
 *   hold-grow         $GATE_POOL does not grow
 *   hold-plan-LENGTH  no plan of that length is finished
 *   hang              the engine thread is stuck in its next poll
 *   full              no job gets memory, and $GATE_POOL no block of over 512 MiB
 *   refuse-later      with $GATE_QUEUE_STEPS, only the first step of a burst is launched
 *   lose              the device is reported lost
 *   assert            the next batch first calls the module that this links to
 *
 * $GATE_QUEUE_STEPS sets the queue's length, and then a step fails if more than fit go to a lane
 * with no poll between them. $GATE_POOL gives the CPU backend's heap the figures of a pool.
 * Plans take turns with jobs, as on a GPU, unless $GATE_PLANS_ASIDE leaves that to the backend.
 * $GATE_SHORTCUTS gives the shortcut steps of gate_shortcuts.c to a backend that has none.
 * $GATE_HOST_UNREACHED says that kernels cannot use the host's memory, as under WSL2.
 * With $GATE_TRACE, each pin, unpin, plan, launch and growth is a line of the file `trace`. */
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

/* Ours is filled in when it is loaded, so it cannot have the declared, constant type. */
#define griddle_backend_module declared_backend_module
#include "daemon/backend.h"
#undef griddle_backend_module

#include "tests/gate_shortcuts.h"

__attribute__((visibility("default"))) struct backend griddle_backend_module;

static const struct backend *real;
static int gate_folder;
static _Thread_local uint64_t unpolled_launches;
static _Thread_local const struct lane *last_lane;

static bool gate_has(const char *name)
{
	return faccessat(gate_folder, name, F_OK, 0) == 0;
}

static void gate_pass(const char *name)
{
	while (gate_has(name))
		usleep(1000);
}

static struct {
	int fd;
	const struct lane *urgent_lanes[16];
	size_t urgent_count;
} trace = {.fd = -1};

static PRINTF_LIKE(1, 2) void trace_call(const char *format, ...)
{
	if (trace.fd < 0)
		return;
	va_list values;
	va_start(values, format);
	vdprintf(trace.fd, format, values);
	va_end(values);
}

static void trace_launch(const struct lane *lane, const char *what)
{
	bool is_urgent = false;
	for (size_t i = 0; i < trace.urgent_count; i++)
		is_urgent |= trace.urgent_lanes[i] == lane;
	trace_call("%s %s\n", is_urgent ? "urgent" : "bulk", what);
}

static int traced_lane_new(bool urgent, struct lane **ret_lane, struct error *err)
{
	int status = real->lane_new(urgent, ret_lane, err);
	if (status == 0 && urgent && trace.urgent_count < COUNT_OF(trace.urgent_lanes))
		trace.urgent_lanes[trace.urgent_count++] = *ret_lane;
	return status;
}

static int traced_enqueue(struct lane *lane, enum track track, const struct step *step,
			  struct error *err)
{
	static const char *const names[TRACK_COUNT] = {
		[TRACK_MAIN] = "step", [TRACK_UP] = "upload", [TRACK_DOWN] = "download"};
	trace_launch(lane, shortcut_name(step->kind) ?: names[track]);
	return real->enqueue(lane, track, step, err);
}

static void traced_unpin(void *memory)
{
	trace_call("unpin\n");
	real->unpin(memory);
}

static bool job_is_held(void)
{
	AUTO_CLOSE int hold = openat(gate_folder, "hold", O_WRONLY | O_CLOEXEC);
	/* A test may have left the daemon no descriptor to spare. */
	return (hold >= 0 && write(hold, "1", 1) == 1) || gate_has("hold");
}

static int gated_poll(struct lane *lane, unsigned mark, struct error *err)
{
	unpolled_launches = 0;
	gate_pass("hang");
	int reached = real->poll(lane, mark, err);
	if (reached > 0 && gate_has("slow"))
		usleep(26000);
	if (reached > 0 && gate_has("lose"))
		return error_set(err, ERROR_DEVICE_LOST, "the test lost the device");
	return reached > 0 && job_is_held() ? 0 : reached;
}

/* The room that a queue has for each step. */
#define STEP_LAUNCHES 4

/* As on a GPU, which sorts many uint64 in 21 launches and queues two copies in the time of one. */
static uint64_t launches_of(const struct step *step)
{
	if (step->kind == STEP_UPLOAD || step->kind == STEP_DOWNLOAD)
		return max_u64(divide_up(step->bytes, 2 * PIN_PIECE_BYTES), STEP_LAUNCHES);
	return step->kind == STEP_SORT ? 21 : STEP_LAUNCHES;
}

static int counted_enqueue(struct lane *lane, enum track track, const struct step *step,
			   struct error *err)
{
	if (lane != last_lane)
		unpolled_launches = 0;
	if (unpolled_launches && gate_has("refuse-later"))
		return error_set(err, ERROR_DEVICE_ERROR, "the test refused a step");
	last_lane = lane;
	if (track == TRACK_MAIN)
		unpolled_launches += launches_of(step);
	if (unpolled_launches > STEP_LAUNCHES * griddle_backend_module.queue_steps)
		return error_set(err, ERROR_DEVICE_ERROR, "the test's queue is full");
	return real->enqueue(lane, track, step, err);
}

static int gated_plan_new(const struct plan_key *key, struct backend_plan *ret_plan,
			  struct error *err)
{
	char name[64];
	snprintf(name, sizeof name, "hold-plan-%" PRIu64, key->length);
	gate_pass(name);
	trace_call("plan\n");
	return real->plan_new(key, ret_plan, err);
}

static int gated_pin(void *memory, uint64_t bytes, struct error *err)
{
	gate_pass("hold-pin");
	trace_call("pin %" PRIu64 "\n", bytes);
	return real->pin(memory, bytes, err);
}

static int gated_enqueue_batch(struct lane *lane, struct batch *batch, struct error *err)
{
	trace_launch(lane, "batch");
	if (gate_has("assert")) {
		char path[64];
		snprintf(path, sizeof path, "/proc/self/fd/%d/assert", gate_folder);
		void *module = dlopen(path, RTLD_NOW);
		void (*fail)(void) =
			module ? (void (*)(void))dlsym(module, "device_assertion_fail") : NULL;
		if (!fail)
			abort();
		fail();
	}
	return real->enqueue_batch(lane, batch, err);
}

static struct {
	pthread_mutex_t lock;
	bool is_on;
	uint64_t used_bytes, reserved_bytes;
} pool = {PTHREAD_MUTEX_INITIALIZER, false, 0, 0};

/* Counts a change in use, and keeps from `spare_bytes` more than is used up to `most_bytes`. */
static uint64_t pool_adjust(int64_t change, uint64_t spare_bytes, uint64_t most_bytes)
{
	pthread_mutex_lock(&pool.lock);
	pool.used_bytes += change;
	uint64_t reserved = pool.reserved_bytes =
		max_u64(min_u64(pool.reserved_bytes, most_bytes), pool.used_bytes + spare_bytes);
	pthread_mutex_unlock(&pool.lock);
	return reserved;
}

static int gated_memory_new(struct lane *lane, uint64_t bytes, void **ret_memory, struct error *err)
{
	if (gate_has("full"))
		return error_set(err, ERROR_OUT_OF_MEMORY, "the test filled the device");
	int status = real->memory_new(lane, bytes, ret_memory, err);
	if (status == 0 && pool.is_on)
		pool_adjust((int64_t)malloc_usable_size(*ret_memory), 0, UINT64_MAX);
	return status;
}

static void pool_free(void *memory)
{
	pool_adjust(-(int64_t)malloc_usable_size(memory), 0, UINT64_MAX);
	real->memory_free(memory);
}

static uint64_t pool_reserved_bytes(void)
{
	return pool_adjust(0, 0, UINT64_MAX);
}

static void pool_grow(uint64_t bytes)
{
	trace_call("grow %" PRIu64 "\n", bytes);
	gate_pass("hold-grow");
	if (bytes <= 512 * MIB || !gate_has("full"))
		pool_adjust(0, bytes, UINT64_MAX);
}

static void pool_trim(uint64_t kept_bytes)
{
	pool_adjust(0, 0, kept_bytes);
}

static int pool_open(const struct backend_options *options, struct backend_info *ret_info,
		     struct error *err)
{
	pool_grow(options->pool_floor_bytes);
	return real->open(options, ret_info, err);
}

static void pool_install(struct backend *backend)
{
	pool.is_on = true;
	backend->open = pool_open;
	backend->memory_free = pool_free;
	backend->pool_reserved_bytes = pool_reserved_bytes;
	backend->pool_grow = pool_grow;
	backend->pool_trim = pool_trim;
}

static int open_without_reach(const struct backend_options *options, struct backend_info *ret_info,
			      struct error *err)
{
	int status = real->open(options, ret_info, err);
	ret_info->reaches_host = false;
	return status;
}

__attribute__((constructor)) static void gate_open(void)
{
	const char *module_path = getenv("GATE_MODULE"), *folder = getenv("GATE_DIR");
	void *module = module_path && folder ? dlopen(module_path, RTLD_NOW) : NULL;
	real = module ? dlsym(module, BACKEND_SYMBOL) : NULL;
	if (!real)
		abort();
	if (getenv("GATE_SHORTCUTS") && !real->takes_shortcut) {
		static struct backend with_shortcuts;
		with_shortcuts = *real;
		shortcuts_install(&with_shortcuts);
		real = &with_shortcuts;
	}
	gate_folder = open(folder, O_PATH | O_CLOEXEC);
	if (gate_folder < 0)
		abort();
	griddle_backend_module = *real;
	griddle_backend_module.plans_aside &= getenv("GATE_PLANS_ASIDE") != NULL;
	griddle_backend_module.poll = gated_poll;
	griddle_backend_module.plan_new = gated_plan_new;
	griddle_backend_module.pin = gated_pin;
	griddle_backend_module.enqueue_batch = gated_enqueue_batch;
	griddle_backend_module.memory_new = gated_memory_new;
	if (getenv("GATE_POOL") && !real->pool_grow)
		pool_install(&griddle_backend_module);
	if (getenv("GATE_HOST_UNREACHED"))
		griddle_backend_module.open = open_without_reach;
	if (getenv("GATE_TRACE")) {
		trace.fd = openat(gate_folder, "trace", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC,
				  0600);
		griddle_backend_module.lane_new = traced_lane_new;
		griddle_backend_module.enqueue = traced_enqueue;
		griddle_backend_module.unpin = traced_unpin;
	}
	const char *queue_steps = getenv("GATE_QUEUE_STEPS");
	if (queue_steps) {
		griddle_backend_module.queue_steps = strtoul(queue_steps, NULL, 10);
		griddle_backend_module.enqueue = counted_enqueue;
	}
}
