/* Starts and stops the benchmark's daemons. */
#include "tests/bench/private_daemon.h"

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "proto/base/base.h"
#include "tests/bench/scratch.h"

#define LISTEN_TIMEOUT_NS (30 * NS_PER_S)
#define LISTEN_POLL_US 2000

static struct path log_path(const struct bench *bench)
{
	return path_join(bench->scratch.text, "griddled.log");
}

static struct path config_write(const struct bench *bench)
{
	struct path path = path_join(bench->scratch.text, "griddled.conf");
	FILE *file = fopen(path.text, "we");
	if (!file)
		err(EXIT_FAILURE, "cannot create %s", path.text);

	for (size_t i = 0; i < bench->setting_count; i++)
		fprintf(file, "%s\n", bench->settings[i]);
	if (fclose(file) != 0)
		err(EXIT_FAILURE, "cannot write %s", path.text);
	return path;
}

static pid_t daemon_spawn(const struct bench *bench, const char *socket, const char *cache)
{
	struct path program = path_of_command("griddled");
	struct path config = config_write(bench);
	struct path log = log_path(bench);
	const char *backend = bench->cpu ? "cpu" : "cuda";

	AUTO_CLOSE int log_fd = open(log.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (log_fd < 0)
		err(EXIT_FAILURE, "cannot create %s", log.text);

	pid_t pid = fork();
	if (pid < 0)
		err(EXIT_FAILURE, "cannot fork");
	if (pid > 0)
		return pid;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && dup2(log_fd, STDOUT_FILENO) >= 0 &&
	    dup2(log_fd, STDERR_FILENO) >= 0)
		execl(program.text, program.text, "--socket", socket, "--backend", backend,
		      "--cache-dir", cache, "--config", config.text, (char *)NULL);
	warn("cannot start %s", program.text);
	_exit(EXIT_FAILURE);
}

static void daemon_start(struct private_daemon *daemon, const struct bench *bench,
			 struct path cache)
{
	/* The daemon of a case that has just failed may still hold its socket. */
	struct path folder = scratch_new_folder(&bench->scratch);
	daemon->socket = path_join(folder.text, "griddled.sock");
	daemon->pid = daemon_spawn(bench, daemon->socket.text, cache.text);

	struct griddle_options options = {.size = sizeof options, .socket = daemon->socket.text};
	struct griddle_error error;
	uint64_t deadline_ns = now_ns() + LISTEN_TIMEOUT_NS;
	while (griddle_connect(&options, &daemon->conn, &error) < 0) {
		if (waitpid(daemon->pid, NULL, WNOHANG) != 0)
			errx(EXIT_FAILURE, "griddled ended before it was ready");
		if (now_ns() > deadline_ns)
			errx(EXIT_FAILURE, "cannot reach griddled: %s", error.message);
		usleep(LISTEN_POLL_US);
	}
}

void private_daemon_start(struct private_daemon *daemon, const struct bench *bench)
{
	daemon_start(daemon, bench, path_join(bench->scratch.text, "daemon-cache"));
}

void private_daemon_start_uncached(struct private_daemon *daemon, const struct bench *bench)
{
	daemon_start(daemon, bench, scratch_new_folder(&bench->scratch));
}

struct griddle_conn *private_daemon_connect(const struct private_daemon *daemon,
					    uint32_t copy_threads)
{
	struct griddle_options options = {
		.size = sizeof options,
		.socket = daemon->socket.text,
		.copy_threads = copy_threads,
	};
	struct griddle_conn *conn;
	struct griddle_error error;
	if (griddle_connect(&options, &conn, &error) < 0)
		errx(EXIT_FAILURE, "cannot reach griddled: %s", error.message);
	return conn;
}

void private_daemon_stop(struct private_daemon *daemon)
{
	griddle_close(daemon->conn);
	if (kill(daemon->pid, SIGTERM) < 0)
		err(EXIT_FAILURE, "cannot stop griddled");

	int status = process_wait(daemon->pid);
	if (status != 0)
		errx(EXIT_FAILURE, "griddled ended with status %d", status);
}

void private_daemon_show_log(const struct bench *bench)
{
	struct path path = log_path(bench);
	FILE *log = fopen(path.text, "re");
	if (!log)
		return;

	char line[1024];
	while (fgets(line, sizeof line, log))
		fprintf(stderr, "  | %s", line);
	fclose(log);
}
