/* griddled's life: listen, open a backend, warm up, serve, shut down. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "daemon/engine/engine.h"
#include "daemon/exit_deadline.h"
#include "daemon/log.h"
#include "daemon/loop/server.h"
#include "daemon/plan_helper.h"
#include "daemon/warm.h"

#define EXIT_USAGE 2
#define FALLBACK_VARIABLE "GRIDDLED_FALLBACK_REASON"

/* Held until the loop can handle them, so that a stop during warm-up is still a clean one. Every
 * thread inherits the mask, which leaves the signals to the loop thread. */
static void signals_prepare(void)
{
	sigset_t stop_signals = server_stop_signals();
	sigprocmask(SIG_BLOCK, &stop_signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	/* A limit on file sizes is one more way for the cache to be full. */
	signal(SIGXFSZ, SIG_IGN);
}

static void descriptors_prepare(void)
{
	/* Otherwise a socket could become standard error. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			exit(EXIT_FAILURE);

	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

/* A fresh process keeps FFTW, which is GPL, from sharing one with cuFFT. Returns on failure. */
static void restart_on_cpu(char **argv, const struct listener *listener, struct error *err)
{
	log_entry(LOG_WARNING, (struct log_fields){.event = "fallback"},
		  "using the CPU backend: %s", err->message);
	setenv(FALLBACK_VARIABLE, err->message, true);
	listener_hand_over(listener);
	/* By its real name, or ps would call the process "exe". */
	char program[PATH_MAX];
	if (realpath("/proc/self/exe", program))
		execv(program, argv);
	error_set_errno(err, ERROR_SYSTEM, "cannot restart on the CPU backend");
}

/* Opens the device, and leaves a warm engine on it. */
static int start(struct device *device, const char *backend_name, struct config *config,
		 struct engine **ret_engine, struct error *err)
{
	int status = device_open(device, backend_name, config, err);
	if (status < 0)
		return status;
	status = engine_new(config, device->backend, &device->info, ret_engine, err);
	if (status == 0) {
		status = warm_up(*ret_engine, device->backend, config, err);
		if (status < 0)
			engine_free(*ret_engine);
	}
	if (status < 0)
		device->backend->close();
	return status;
}

static int run(char **argv, struct config *config, struct listener *listener, struct error *err)
{
	struct device device = {0};
	if (config->backend == BACKEND_AUTO)
		device.fallback_reason = getenv(FALLBACK_VARIABLE);
	bool on_cpu = config->backend == BACKEND_CPU || device.fallback_reason;

	struct engine *engine;
	int status = start(&device, on_cpu ? "cpu" : "cuda", config, &engine, err);
	if (status < 0) {
		if (config->backend == BACKEND_AUTO && !on_cpu)
			restart_on_cpu(argv, listener, err);
		return status;
	}
	status = server_run(config, &device, engine, listener, err);
	if (status < 0 && err->code == ERROR_DEVICE_LOST) {
		listener_close(listener);
		exit_for_lost_device(err);
	}
	engine_free(engine);
	device.backend->close();
	exit_deadline_cancel();
	return status;
}

static void log_start_failed(const struct error *err)
{
	log_entry(LOG_ERR, (struct log_fields){.event = "start_failed", .code = err->code}, "%s",
		  err->message);
}

int main(int argc, char **argv)
{
	struct config config;
	struct error err;
	bool is_helper = argc > 1 && strcmp(argv[1], PLAN_HELPER_OPTION) == 0;
	int status = config_load(&config, argc - is_helper, argv + is_helper, &err);
	if (status > 0)
		return EXIT_SUCCESS;
	if (status < 0) {
		log_start_failed(&err);
		return EXIT_USAGE;
	}
	if (is_helper) {
		if (plan_helper_serve(&config, &err) == 0)
			return EXIT_SUCCESS;
		log_line(LOG_ERR, "plan helper: %s", err.message);
		return EXIT_FAILURE;
	}
	descriptors_prepare();
	signals_prepare();

	struct listener listener = {.fd = -1, .lock_fd = -1};
	status = listener_open(&listener, &config, &err);
	if (status == 0)
		status = run(argv, &config, &listener, &err);
	listener_close(&listener);
	/* A thread that is closing a hung file can delay the exit, and need not delay a successor.
	 */
	fd_close(&listener.lock_fd);
	if (status == 0)
		return EXIT_SUCCESS;
	if (err.code == ERROR_CANNOT_SAVE)
		log_line(LOG_ERR, "%s", err.message);
	else
		log_start_failed(&err);
	return status == -EADDRINUSE ? EXIT_ALREADY_RUNNING : EXIT_FAILURE;
}
