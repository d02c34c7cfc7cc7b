/* The users' quotas of descriptors, and the threads that close them.
 *
 * A descriptor that a client passes may belong to a file system that hangs. So the loop only asks
 * it for its seals, which the kernel answers itself, and a thread for each user closes it. */
#include "daemon/loop/descriptors.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "daemon/log.h"

/* For the driver, our own files and one message past a share; but no more than a quarter of all. */
#define OWN_DESCRIPTORS (128 + MAX_FDS_AT_ONCE)
#define OWN_SHARE_DIVISOR 4

/* Of the rest, an ordinary user may have half. Root and the daemon's own user each leave this share
 * to others, and others leave half of it to them. */
#define KEPT_SHARE_DIVISOR 16

#define CLOSER_STACK_BYTES (256 * KIB)

/* Lives as long as it has something to close, which may be longer than its user's account. */
struct closer {
	struct list link;
	uid_t uid;
	int *fds;
	size_t count, capacity;
	bool has_thread;
};

static struct {
	pthread_mutex_t lock; /* guards the closers too */
	struct list list;
	_Atomic uint64_t unclosed;
} closers = {PTHREAD_MUTEX_INITIALIZER, {&closers.list, &closers.list}, 0};

static struct closer *closer_find(uid_t uid)
{
	LIST_FOR_EACH(struct closer, closer, &closers.list, link) {
		if (closer->uid == uid)
			return closer;
	}
	return NULL;
}

static void *closer_main(void *argument)
{
	struct closer *closer = argument;
	pthread_mutex_lock(&closers.lock);
	while (closer->count) {
		int fd = closer->fds[--closer->count];
		closers.unclosed--;
		pthread_mutex_unlock(&closers.lock);
		close(fd);
		pthread_mutex_lock(&closers.lock);
	}
	list_remove(&closer->link);
	free(closer->fds);
	free(closer);
	pthread_mutex_unlock(&closers.lock);
	return NULL;
}

/* If this fails, the user's next descriptor tries again. */
static bool closer_start(struct closer *closer)
{
	pthread_attr_t attributes;
	sigset_t all;
	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, CLOSER_STACK_BYTES);
	pthread_attr_setsigmask_np(&attributes, &all);
	pthread_t thread;
	bool has_started = pthread_create(&thread, &attributes, closer_main, closer) == 0;
	pthread_attr_destroy(&attributes);
	/* It cannot have ended yet, since our caller holds the lock. */
	if (has_started)
		pthread_setname_np(thread, "fd-closer");
	return has_started;
}

void descriptor_discard(uid_t uid, int fd)
{
	pthread_mutex_lock(&closers.lock);
	struct closer *closer = closer_find(uid);
	if (!closer) {
		closer = must_have(calloc(1, sizeof *closer));
		closer->uid = uid;
		list_append(&closers.list, &closer->link);
	}
	closer->fds = must_have(
		array_make_room(closer->fds, closer->count, &closer->capacity, sizeof fd));
	closer->fds[closer->count++] = fd;
	closers.unclosed++;
	closer->has_thread = closer->has_thread || closer_start(closer);
	pthread_mutex_unlock(&closers.lock);
}

void socket_discard(uid_t uid, int fd)
{
	int unread_bytes = 0;
	shutdown(fd, SHUT_RDWR);
	if (ioctl(fd, FIONREAD, &unread_bytes) == 0 && unread_bytes)
		descriptor_discard(uid, fd);
	else
		close(fd);
}

static uint64_t unclosed_of(uid_t uid)
{
	if (!closers.unclosed)
		return 0;
	pthread_mutex_lock(&closers.lock);
	const struct closer *closer = closer_find(uid);
	uint64_t count = closer ? closer->count : 0;
	pthread_mutex_unlock(&closers.lock);
	return count;
}

void descriptors_note_limit(struct account_table *table)
{
	struct rlimit limit = {0};
	getrlimit(RLIMIT_NOFILE, &limit);
	table->max_descriptors =
		limit.rlim_cur - min_u64(OWN_DESCRIPTORS, limit.rlim_cur / OWN_SHARE_DIVISOR);
}

static uint64_t room_within(uint64_t limit, uint64_t used)
{
	return limit - min_u64(used, limit);
}

static uint64_t user_limit(const struct account *account)
{
	uint64_t total = account->table->max_descriptors;
	return account->is_privileged ? total - total / KEPT_SHARE_DIVISOR : total / 2;
}

static uint64_t user_room(const struct account *account)
{
	return room_within(user_limit(account), account->used[LIMIT_CONNECTIONS] +
							account->waiting_fds +
							unclosed_of(account->uid));
}

uint64_t descriptors_room(const struct account *account)
{
	const struct account_table *table = account->table;
	uint64_t kept =
		account->is_privileged ? 0 : table->max_descriptors / KEPT_SHARE_DIVISOR / 2;
	uint64_t used = table->used[LIMIT_CONNECTIONS] + table->waiting_fds + closers.unclosed;
	return min_u64(user_room(account), room_within(table->max_descriptors - kept, used));
}

int descriptors_refuse(const struct account *account, struct error *err)
{
	if (!user_room(account))
		return error_set(err, ERROR_LIMIT,
				 "user %u has its share (of LimitNOFILE) of %" PRIu64
				 " descriptors, in connections and those passed without an attach",
				 account->uid, user_limit(account));
	return error_set(err, ERROR_LIMIT, "the daemon has no descriptor left (LimitNOFILE)");
}
