/* Starts a user daemon on demand. Many commands may do so at once: each spawns a daemon, the one
 * that wins the socket's lock stays, and all connect to it. */
#include "launch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "proto/base/printable.h"
#include "proto/wire/gpu_choice.h"
#include "proto/wire/paths.h"
#include "util/report.h"

#define DAEMON_NAME "griddled"
#define IDLE_EXIT_SECONDS 600
#define PATIENCE_SECONDS 60
#define RETRY_NS (2 * NS_PER_MS)
#define FIRST_RESPAWN_NS (50 * NS_PER_MS)
#define LONGEST_RESPAWN_NS NS_PER_S
#define SHOWN_LOG_BYTES 4096
#define VISIBLE_BYTES (sizeof VISIBLE_DEVICES_VARIABLE + GPU_NAME_BYTES)

struct launch {
	struct gpu_choice gpu;
	char log_path[SOCKET_PATH_BYTES + 8];
	int log_fd;
	off_t log_offset;       /* where the log ended when we last spawned */
	pid_t child;            /* 0 while none of ours is running */
	uint64_t spawn_at_ns;   /* when to spawn the next */
	uint64_t spawn_wait_ns; /* grows with each that finds the lock taken */
	uint64_t deadline_ns;
};

static int open_log(struct launch *launch, uint32_t device)
{
	char socket_path[SOCKET_PATH_BYTES];
	struct error error;
	if (gpu_choose(device, &launch->gpu, &error) < 0 ||
	    user_socket_path(device, true, socket_path, &error) < 0)
		return FAIL_NO_DAEMON("cannot start a daemon: %s", error.message);

	snprintf(launch->log_path, sizeof launch->log_path, "%.*s.log",
		 (int)(strlen(socket_path) - strlen(".sock")), socket_path);
	launch->log_fd =
		open(launch->log_path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (launch->log_fd < 0)
		return FAIL_NO_DAEMON("cannot start a daemon: %s: %s", launch->log_path,
				      strerror(errno));
	return 0;
}

/* The daemon beside this program is the one that was built with it. */
static const char *find_daemon(char path[PATH_MAX])
{
	ssize_t bytes = readlink("/proc/self/exe", path, PATH_MAX - sizeof DAEMON_NAME);
	char *slash = bytes > 0 ? memrchr(path, '/', (size_t)bytes) : NULL;
	if (!slash)
		return DAEMON_NAME;
	memcpy(slash + 1, DAEMON_NAME, sizeof DAEMON_NAME);
	return access(path, X_OK) == 0 ? path : DAEMON_NAME;
}

/* The file that the user's systemd unit reads too. Returns false if there is none. */
static bool find_configuration(char path[PATH_MAX])
{
	const char *folder = getenv("XDG_CONFIG_HOME"), *within = "";
	if (!folder || *folder != '/') {
		folder = getenv("HOME");
		within = "/.config";
	}
	struct stat info;
	return folder && *folder == '/' &&
	       snprintf(path, PATH_MAX, "%s%s/griddle/griddled.conf", folder, within) < PATH_MAX &&
	       lstat(path, &info) == 0;
}

/* The daemon outlives this command, so it must hold none of the caller's pipes, folders or
 * terminal. These three return an errno, as posix_spawn does. */
static int detach_files(posix_spawn_file_actions_t *actions, int log_fd)
{
	int error =
		posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	if (!error)
		error = posix_spawn_file_actions_adddup2(actions, log_fd, STDOUT_FILENO);
	if (!error)
		error = posix_spawn_file_actions_adddup2(actions, log_fd, STDERR_FILENO);
	if (!error)
		error = posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
	return error ? error : posix_spawn_file_actions_addchdir_np(actions, "/");
}

static int detach_signals(posix_spawnattr_t *attributes)
{
	sigset_t all, none;
	sigfillset(&all);
	sigemptyset(&none);
	int error = posix_spawnattr_setsigdefault(attributes, &all);
	if (!error)
		error = posix_spawnattr_setsigmask(attributes, &none);
	if (!error)
		error = posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSID |
								     POSIX_SPAWN_SETSIGDEF |
								     POSIX_SPAWN_SETSIGMASK);
	return error;
}

static int spawn_detached(char *const argv[], char *const environment[], int log_fd,
			  pid_t *ret_child)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);

	int error = detach_files(&actions, log_fd);
	if (!error)
		error = detach_signals(&attributes);
	if (!error)
		error = posix_spawnp(ret_child, argv[0], &actions, &attributes, argv, environment);

	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

/* If we run inside a systemd service, its channels to the manager and its folders are not the
 * daemon's to use. */
static bool is_withheld(const char *assignment)
{
	static const char *const names[] = {"NOTIFY_SOCKET",      "LISTEN_FDS",
					    "LISTEN_PID",         "WATCHDOG_USEC",
					    "WATCHDOG_PID",       "STATE_DIRECTORY",
					    "CACHE_DIRECTORY",    VISIBLE_DEVICES_VARIABLE,
					    DEVICE_ORDER_VARIABLE};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (strncmp(assignment, names[i], strlen(names[i])) == 0 &&
		    assignment[strlen(names[i])] == '=')
			return true;
	return false;
}

/* The daemon will serve others too, so CUDA's variables say no more than its socket's name does.
 * The list is from malloc, and may point to `visible`. */
static char **daemon_environment(const struct gpu_choice *gpu, char visible[VISIBLE_BYTES])
{
	size_t count = 0;
	while (environ[count])
		count++;
	char **list = calloc(count + 2, sizeof *list), **next = list;
	if (!list)
		return NULL;
	for (size_t i = 0; i < count; i++)
		if (!is_withheld(environ[i]))
			*next++ = environ[i];
	snprintf(visible, VISIBLE_BYTES, VISIBLE_DEVICES_VARIABLE "=%s", gpu->uuid);
	if (gpu->kind == GPU_BUS_NUMBER)
		*next = DEVICE_ORDER_VARIABLE "=" BUS_ORDER;
	else if (gpu->kind != GPU_NUMBER)
		*next = visible;
	return list;
}

static int spawn_daemon(struct launch *launch)
{
	char path[PATH_MAX], configuration[PATH_MAX], device[16], idle_seconds[16];
	snprintf(device, sizeof device, "%" PRIu32, launch->gpu.number);
	snprintf(idle_seconds, sizeof idle_seconds, "%d", IDLE_EXIT_SECONDS);
	char *argv[] = {(char *)find_daemon(path),
			"--device",
			device,
			"--idle-exit",
			idle_seconds,
			find_configuration(configuration) ? "--config" : NULL,
			configuration,
			NULL};

	char visible[VISIBLE_BYTES];
	AUTO_FREE char **environment = daemon_environment(&launch->gpu, visible);
	/* If our caller left this ignored, we would not learn how the daemon ended. */
	signal(SIGCHLD, SIG_DFL);
	launch->log_offset = lseek(launch->log_fd, 0, SEEK_END);
	int error = environment ? spawn_detached(argv, environment, launch->log_fd, &launch->child)
				: ENOMEM;
	if (error == ENOENT && argv[0] != path)
		return FAIL_NO_DAEMON("cannot start a daemon: " DAEMON_NAME
				      " is neither beside griddle nor on PATH");
	if (error)
		return FAIL_NO_DAEMON("cannot start %s: %s", argv[0], strerror(error));
	return 0;
}

static void show_log(const struct launch *launch)
{
	char text[SHOWN_LOG_BYTES + 1] = "", *rest;
	off_t from = lseek(launch->log_fd, 0, SEEK_END) - SHOWN_LOG_BYTES;
	ssize_t bytes = pread(launch->log_fd, text, SHOWN_LOG_BYTES,
			      from > launch->log_offset ? from : launch->log_offset);
	if (bytes <= 0)
		return;
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		print_escaped(stderr, line);
		fputc('\n', stderr);
	}
}

/* A predecessor keeps the lock while it saves its named arrays, which can take minutes. */
static void wait_for_lock(struct launch *launch)
{
	launch->deadline_ns = now_ns() + PATIENCE_SECONDS * NS_PER_S;
	if (launch->spawn_wait_ns < LONGEST_RESPAWN_NS &&
	    2 * launch->spawn_wait_ns >= LONGEST_RESPAWN_NS)
		report("waiting for the previous daemon to save its arrays and exit");
}

static int check_child(struct launch *launch)
{
	int ending;
	if (waitpid(launch->child, &ending, WNOHANG) != launch->child)
		return 0;
	launch->child = 0;

	/* Whoever holds the lock is about to listen, or else is leaving and will need a successor.
	 * Ours ends cleanly if someone stops it before we have connected. */
	if (WIFEXITED(ending) &&
	    (WEXITSTATUS(ending) == EXIT_ALREADY_RUNNING || WEXITSTATUS(ending) == 0)) {
		if (WEXITSTATUS(ending) == EXIT_ALREADY_RUNNING)
			wait_for_lock(launch);
		launch->spawn_at_ns = now_ns() + launch->spawn_wait_ns;
		launch->spawn_wait_ns = min_u64(2 * launch->spawn_wait_ns, LONGEST_RESPAWN_NS);
		return 0;
	}

	show_log(launch);
	if (WIFSIGNALED(ending))
		return FAIL_NO_DAEMON("the daemon died while starting: %s",
				      strsignal(WTERMSIG(ending)));
	return FAIL_NO_DAEMON("the daemon could not start, and exited with status %d",
			      WEXITSTATUS(ending));
}

static int fail_to_connect(const struct griddle_error *error)
{
	return FAIL_NO_DAEMON("%s%s", error->message, retry_advice(error));
}

/* A daemon that is coming or going may have no socket yet, or drop the connections it had. */
static bool is_absent(int connected)
{
	return connected == -ENOENT || connected == -ECONNREFUSED;
}

static int await_daemon(struct launch *launch, const struct griddle_options *options,
			struct griddle_conn **ret_conn)
{
	launch->deadline_ns = now_ns() + PATIENCE_SECONDS * NS_PER_S;
	while (now_ns() < launch->deadline_ns) {
		int status = 0;
		if (launch->child)
			status = check_child(launch);
		else if (now_ns() >= launch->spawn_at_ns)
			status = spawn_daemon(launch);
		if (status)
			return status;

		nanosleep(&(struct timespec){.tv_nsec = RETRY_NS}, NULL);
		struct griddle_error error;
		int connected = griddle_connect(options, ret_conn, &error);
		if (!is_absent(connected))
			return connected < 0 ? fail_to_connect(&error) : 0;
	}
	show_log(launch);
	return FAIL_NO_DAEMON("no daemon was listening after %d seconds; see %s", PATIENCE_SECONDS,
			      launch->log_path);
}

static void explain_backend(struct griddle_conn *conn)
{
	if (strcmp(griddle_backend(conn), "cuda") == 0)
		return;

	struct griddle_status *status = NULL;
	const char *reason = NULL;
	if (griddle_status_fetch(conn, &status, NULL) == 0)
		reason = griddle_status_text(status, "fallback_reason");
	if (reason && *reason)
		report("the daemon runs on the %s backend: %s", griddle_backend(conn), reason);
	else
		report("the daemon runs on the %s backend", griddle_backend(conn));
	griddle_status_free(status);
}

static int launch_and_connect(const struct griddle_options *options, struct griddle_conn **ret_conn)
{
	struct launch launch = {.log_fd = -1, .spawn_wait_ns = FIRST_RESPAWN_NS};
	int status = open_log(&launch, options->device);
	if (status)
		return status;

	report("starting a daemon, which exits after %d idle minutes or 'griddle stop' (log: %s)",
	       IDLE_EXIT_SECONDS / 60, launch.log_path);
	status = await_daemon(&launch, options, ret_conn);
	fd_close(&launch.log_fd);
	if (!status)
		explain_backend(*ret_conn);
	return status;
}

int connect_to_running(const struct griddle_options *options, struct griddle_conn **ret_conn)
{
	struct griddle_error error;
	return griddle_connect(options, ret_conn, &error) < 0 ? fail_to_connect(&error) : 0;
}

int connect_or_launch(const struct griddle_options *options, struct griddle_conn **ret_conn)
{
	struct griddle_error error;
	int connected = griddle_connect(options, ret_conn, &error);
	if (connected == 0)
		return 0;

	const char *from_environment = getenv("GRIDDLE_SOCKET");
	bool named = options->socket || (from_environment && *from_environment);
	if (connected == -ENOENT && !named)
		return launch_and_connect(options, ret_conn);
	return fail_to_connect(&error);
}
