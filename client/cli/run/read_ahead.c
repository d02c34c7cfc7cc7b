/* The thread looks at the clock instead of being woken, so that a piece which comes back at once
 * costs no system call. */
#include "read_ahead.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "util/interrupt.h"
#include "util/report.h"

/* Reading begins after one or two of these, which is less than rtl_sdr and arecord can buffer. */
#define TICK_MS 100

/* A daemon that is silent for so long is not just busy; it may be stopping. */
#define LONG_WAIT_NS (2 * NS_PER_S)

static void end_stall(struct read_ahead *ahead)
{
	if (ahead->full_ns)
		ahead->stalled_ns += now_ns() - ahead->full_ns;
	ahead->full_ns = 0;
}

/* Returns the descriptor to watch for more, or -1. */
static int read_if_due(struct read_ahead *ahead)
{
	struct source *source = ahead->source;
	uint64_t waited_ns = now_ns() - ahead->allowed_ns;
	if (!ahead->limit_bytes || waited_ns < TICK_MS * NS_PER_MS || ahead->status ||
	    source->ended || source->seekable)
		return -1;
	size_t limit_bytes = waited_ns > LONG_WAIT_NS ? READ_AHEAD_MOST_BYTES : ahead->limit_bytes;
	if (source_buffered(source) >= limit_bytes) {
		ahead->full_ns = ahead->full_ns ? ahead->full_ns : now_ns();
		return -1;
	}
	end_stall(ahead);
	if (source_ready(source, false))
		ahead->status = source_fill(source);
	return source->fd;
}

static void *watch(void *context)
{
	struct read_ahead *ahead = context;
	struct pollfd events[] = {{.fd = ahead->end_fd, .events = POLLIN}, {.events = POLLIN}};
	while (!events[0].revents) {
		pthread_mutex_lock(&ahead->lock);
		events[1].fd = read_if_due(ahead);
		pthread_mutex_unlock(&ahead->lock);
		poll(events, COUNT_OF(events), TICK_MS);
	}
	return NULL;
}

int read_ahead_start(struct read_ahead *ahead, struct source *source)
{
	ahead->end_fd = eventfd(0, EFD_CLOEXEC);
	if (ahead->end_fd < 0)
		return FAIL_ERRNO("cannot watch %s", source->name);
	pthread_mutex_init(&ahead->lock, NULL);
	ahead->source = source;

	sigset_t mask = block_signals();
	int error = pthread_create(&ahead->thread, NULL, watch, ahead);
	restore_signals(&mask);
	if (!error)
		return 0;
	ahead->source = NULL;
	fd_close(&ahead->end_fd);
	return FAIL("cannot start a thread to read %s: %s", source->name, strerror(error));
}

void read_ahead_allow(struct read_ahead *ahead, size_t limit_bytes)
{
	pthread_mutex_lock(&ahead->lock);
	ahead->limit_bytes = limit_bytes;
	ahead->allowed_ns = now_ns();
	pthread_mutex_unlock(&ahead->lock);
}

int read_ahead_forbid(struct read_ahead *ahead, uint64_t *stalled_ns)
{
	pthread_mutex_lock(&ahead->lock);
	end_stall(ahead);
	*stalled_ns += ahead->stalled_ns;
	ahead->limit_bytes = ahead->stalled_ns = 0;
	int status = ahead->status;
	pthread_mutex_unlock(&ahead->lock);
	return status;
}

void read_ahead_done(struct read_ahead *ahead)
{
	if (!ahead->source)
		return;
	eventfd_write(ahead->end_fd, 1);
	pthread_join(ahead->thread, NULL);
	fd_close(&ahead->end_fd);
	ahead->source = NULL;
}
