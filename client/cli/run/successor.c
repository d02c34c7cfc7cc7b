/* Tries to connect again and again, each time briefly so that Ctrl-C is heeded. */
#include "successor.h"

#include "launch.h"
#include "util/interrupt.h"
#include "util/report.h"

#define ATTEMPT_MS 1000
#define PAUSE_NS (20 * NS_PER_MS)

/* For a socket on which nobody listens, and for one that promises a daemon. A daemon that stops
 * saves its named arrays before the next can start. */
#define ABSENT_SECONDS 10
#define SILENT_SECONDS 300

int successor_connect(const struct griddle_options *options, bool heeds_interrupt,
		      struct griddle_conn **ret_conn)
{
	struct griddle_options brief = *options;
	brief.timeout_ms = ATTEMPT_MS;
	uint64_t started_ns = now_ns(), listener_seen_ns = started_ns;
	while (!(heeds_interrupt && interrupt_pending())) {
		struct griddle_error error;
		int connected = griddle_connect(&brief, ret_conn, &error);
		if (connected == 0)
			return 0;
		if (connected == -ENOENT)
			return connect_or_launch(options, ret_conn);
		if (connected == -ETIMEDOUT)
			listener_seen_ns = now_ns();
		if (now_ns() - listener_seen_ns > ABSENT_SECONDS * NS_PER_S ||
		    now_ns() - started_ns > SILENT_SECONDS * NS_PER_S)
			return FAIL_NO_DAEMON("no other daemon took over: %s", error.message);
		nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
	}
	return EXIT_FAILED;
}
