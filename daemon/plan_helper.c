/* Both ends of the plan helper. It sends a byte when it is ready, and another for each key that it
 * has read from its standard input and planned. */
#include "daemon/plan_helper.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "daemon/device.h"
#include "daemon/log.h"

/* A compiler's memory grows with what it has seen. */
#define MAX_PLANS_PER_PROCESS 256

#define ANSWER_TIMEOUT_MS 60000
#define HELPER_NICENESS 10

void plan_helper_init(struct plan_helper *helper, const struct config *config,
		      const struct backend *backend, pthread_mutex_t *opening_lock)
{
	*helper = (struct plan_helper){.opening_lock = opening_lock,
				       .backend_name = backend->name,
				       .device = config->device,
				       .interrupt_fd = eventfd(0, EFD_CLOEXEC),
				       .socket = -1};
}

void plan_helper_done(struct plan_helper *helper)
{
	plan_helper_stop(helper);
	fd_close(&helper->interrupt_fd);
}

void plan_helper_interrupt(struct plan_helper *helper)
{
	eventfd_write(helper->interrupt_fd, 1);
}

void plan_helper_stop(struct plan_helper *helper)
{
	if (!helper->pid)
		return;
	helper->is_ready = false;
	fd_close(&helper->socket);
	pthread_mutex_lock(helper->opening_lock);
	kill(helper->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(helper->pid, NULL, 0));
	pthread_mutex_unlock(helper->opening_lock);
	helper->pid = 0;
}

/* It finds the cache in the environment. Returns an errno. */
static int helper_spawn(struct plan_helper *helper, int its_socket)
{
	char device[16];
	snprintf(device, sizeof device, "%" PRIu32, helper->device);
	const char *argv[] = {"griddled",  PLAN_HELPER_OPTION,
			      "--backend", helper->backend_name,
			      "--device",  device,
			      NULL};
	posix_spawn_file_actions_t actions;
	int errnum = posix_spawn_file_actions_init(&actions);
	if (errnum)
		return errnum;
	errnum = posix_spawn_file_actions_adddup2(&actions, its_socket, STDIN_FILENO);
	if (!errnum)
		errnum = posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	if (!errnum)
		errnum = posix_spawn(&helper->pid, "/proc/self/exe", &actions, NULL, (char **)argv,
				     environ);
	posix_spawn_file_actions_destroy(&actions);
	return errnum;
}

static int helper_connect(struct plan_helper *helper, struct error *err)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_set_errno(err, ERROR_SYSTEM, "has no socket");
	AUTO_CLOSE int ours = ends[0], theirs = ends[1];
	errno = helper_spawn(helper, theirs);
	if (errno) {
		helper->pid = 0;
		return error_set_errno(err, ERROR_SYSTEM, "cannot start");
	}
	helper->socket = fd_release(&ours);
	helper->plans = 0;
	return 0;
}

static int answer_await(const struct plan_helper *helper, struct error *err)
{
	struct pollfd waits[] = {{helper->socket, POLLIN, 0}, {helper->interrupt_fd, POLLIN, 0}};
	if (TEMP_FAILURE_RETRY(poll(waits, COUNT_OF(waits), ANSWER_TIMEOUT_MS)) <= 0)
		return error_set(err, ERROR_SYSTEM, "took over %d s", ANSWER_TIMEOUT_MS / 1000);
	char answer;
	// NOLINTNEXTLINE(*BlockInCriticalSection): it does not block
	if (!waits[1].revents && recv(helper->socket, &answer, 1, MSG_DONTWAIT) != 1)
		return error_set(err, ERROR_SYSTEM, "has ended");
	return 0;
}

static void helper_give_up(struct plan_helper *helper, const struct error *err)
{
	log_line(LOG_WARNING, "the plan helper %s, so jobs may stall while a plan is compiled",
		 err->message);
	plan_helper_stop(helper);
}

void plan_helper_start(struct plan_helper *helper)
{
	if (helper->pid)
		return;
	struct error err;
	pthread_mutex_lock(helper->opening_lock);
	int status = helper_connect(helper, &err);
	if (status == 0)
		status = answer_await(helper, &err);
	pthread_mutex_unlock(helper->opening_lock);
	helper->is_ready = status == 0;
	if (status < 0)
		helper_give_up(helper, &err);
}

void plan_helper_compile(struct plan_helper *helper, const struct plan_key *key)
{
	if (!helper->pid)
		return;
	/* If this fails the process is gone, which waiting finds. */
	send(helper->socket, key, sizeof *key, MSG_NOSIGNAL);
	struct error err;
	if (answer_await(helper, &err) < 0)
		helper_give_up(helper, &err);
	else if (++helper->plans == MAX_PLANS_PER_PROCESS)
		plan_helper_stop(helper);
}

int plan_helper_serve(struct config *config, struct error *err)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "griddled-plans");
	config->pool_floor_bytes = config->limits[LIMIT_DEVICE_BYTES] = 0;
	/* The environment names the daemon's, which a default of our own would replace. */
	config->cache_dir = NULL;
	/* Making and ending the driver's queues holds up other processes, and plans need few. */
	setenv("CUDA_DEVICE_MAX_CONNECTIONS", "2", true);
	struct device device = {0};
	int status =
		device_open(&device, config->backend == BACKEND_CPU ? "cpu" : "cuda", config, err);
	if (status < 0)
		return status;

	setpriority(PRIO_PROCESS, 0, HELPER_NICENESS);
	struct plan_key key;
	while (send(STDIN_FILENO, "", 1, MSG_NOSIGNAL) == 1 &&
	       recv(STDIN_FILENO, &key, sizeof key, 0) == sizeof key) {
		/* If this fails, so will the daemon's own attempt, which has a job to tell. */
		struct backend_plan plan;
		if (device.backend->plan_new(&key, &plan, err) == 0)
			device.backend->plan_free(&key, plan.handle);
	}
	device.backend->close();
	return 0;
}
