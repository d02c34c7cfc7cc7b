/* Runs griddled's own main on the CPU backend, and watches it through the protocol alone. */
#include "tests/fuzz/served.h"

#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>

#include "daemon/plan_helper.h"
#include "proto/wire/paths.h"
#include "proto/wire/wire.h"
#include "tests/fuzz/fuzz.h"

/* So little memory keeps jobs quick, and makes them wait for each other. The floor has room for
 * a batch of tiny jobs; any other has an allocation of its own, whose ends ASan knows. */
static const char settings[] = "device_bytes = 256K\n"
			       "pool_floor_bytes = 16K\n"
			       "piece_bytes = 1K\n"
			       "general_fft = 1\n"
			       "warm_fft =\n"
			       "remembered_plans = 0\n"
			       "plans = 16\n"
			       "jobs_in_flight = 8\n"
			       "handles = 12\n"
			       "names = 3\n"
			       "spin_us = 0\n";

/* meson.build gives main this name. */
int griddled_main(int argc, char **argv);

static char folder[] = "/tmp/griddle-fuzz-XXXXXX";
static char socket_path[SOCKET_PATH_BYTES];
static pthread_t thread;

static struct {
	int fd;
	struct bytes in;
	msgpack_zone zone;
} control;

static void *serve(void *unused)
{
	FUZZ_FILE file =
		fuzz_file_of((struct fuzz_bytes){(const uint8_t *)settings, strlen(settings)});
	char *argv[] = {"griddled", "--backend", "cpu",         "--socket", socket_path,
			"--config", file.path,   "--cache-dir", folder,     NULL};
	CHECK_EQUAL(griddled_main(COUNT_OF(argv) - 1, argv), EXIT_SUCCESS);
	return unused;
}

static int try_to_connect(void)
{
	struct sockaddr_un address;
	struct error err;
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	CHECK(fd >= 0 && socket_address(socket_path, &address, &err) == 0);
	return connect(fd, (struct sockaddr *)&address, sizeof address) == 0 ? fd_release(&fd) : -1;
}

int served_connect(void)
{
	int fd = try_to_connect();
	CHECK(fd >= 0);
	return fd;
}

/* `name` may be NULL. The result lasts until the next call. */
static const msgpack_object *call(const char *method, const char *name)
{
	struct bytes out = {0};
	struct wire_map params = wire_request(&out, 1, method);
	if (name)
		wire_put_text(&params, "name", name);
	CHECK_EQUAL(send(control.fd, bytes_data(&out), bytes_size(&out), 0), bytes_size(&out));
	bytes_done(&out);

	struct bytes *in = &control.in;
	struct message_walk walk = {0};
	struct error err;
	msgpack_object reply;
	bytes_consume(in, bytes_size(in));
	do {
		ssize_t got =
			TEMP_FAILURE_RETRY(recv(control.fd, bytes_reserve(in, 4096), 4096, 0));
		CHECK(got > 0);
		in->end += got;
	} while (!wire_decode(&walk, &control.zone, bytes_data(in), bytes_size(in), &reply, &err));
	CHECK(wire_is_message(&reply, MESSAGE_RESPONSE));
	CHECK(reply.via.array.ptr[3].type == MSGPACK_OBJECT_MAP);
	return &reply.via.array.ptr[3];
}

static void remove_a_name(void)
{
	const msgpack_object *arrays = wire_find(call("list", NULL), "arrays");
	char name[MAX_NAME_BYTES + 1];
	CHECK(arrays && arrays->via.array.size);
	wire_find_text(arrays->via.array.ptr, "name", name, sizeof name);
	call("remove", name);
}

static uint64_t number_in(const msgpack_object *status, const char *key)
{
	CHECK(wire_find(status, key));
	return wire_find_u64(status, key);
}

/* What is never given back shows as libFuzzer's timeout. */
void served_await_rest(void)
{
	for (unsigned pause_us = 20;; pause_us = min_u64(2 * pause_us, 10000)) {
		const msgpack_object *status = call("status", NULL);
		bool alone = number_in(status, "connections") == 1;
		if (alone && number_in(status, "names"))
			remove_a_name();
		else if (!alone || number_in(status, "device_bytes") ||
			 number_in(status, "pinned_bytes") || number_in(status, "plans_pending"))
			usleep(pause_us);
		else
			return;
	}
}

static void stop(void)
{
	call("stop", NULL);
	close(control.fd);
	CHECK_EQUAL(pthread_join(thread, NULL), 0);
	char lock_path[sizeof socket_path + sizeof ".lock"];
	snprintf(lock_path, sizeof lock_path, "%s.lock", socket_path);
	unlink(lock_path);
	rmdir(folder);
}

void served_start(int argc, char **argv)
{
	/* The daemon starts its plan helper by executing this program again. */
	if (argc > 1 && strcmp(argv[1], PLAN_HELPER_OPTION) == 0)
		exit(griddled_main(argc, argv));

	CHECK(mkdtemp(folder) && msgpack_zone_init(&control.zone, 64 * KIB));
	snprintf(socket_path, sizeof socket_path, "%s/s", folder);
	setenv("GRIDDLE_BACKEND_DIR", FUZZ_BACKEND_DIR, true);
	CHECK_EQUAL(pthread_create(&thread, NULL, serve, NULL), 0);
	while ((control.fd = try_to_connect()) < 0)
		usleep(1000);
	call("hello", NULL);
	CHECK_EQUAL(atexit(stop), 0);

	/* These are for libFuzzer, which leaves alone a signal that has a handler. */
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
}
