/* Holds back the signals that end a command. */
#include "interrupt.h"

#include <assert.h>
#include <stdatomic.h>

#include "proto/base/base.h"

/* A quicker repeat does not count, because timeout(1) sends each signal twice. */
#define GRACE_NS NS_PER_S

/* For the progress line, and for files with hidden names. */
#define MAX_CLEANERS 2

static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGPIPE, SIGALRM,
			      SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};

enum policy {
	POLICY_FATAL,
	POLICY_DEFERRED,
	POLICY_HELD
};

static bool catching;

/* Shared with the handler: */
static _Atomic enum policy policy;
static atomic_int pending;
static _Atomic uint64_t pending_since_ns;
static atomic_bool repeated;
static void (*_Atomic cleaners[MAX_CLEANERS])(void);

static void end_by(int number)
{
	for (size_t i = 0; i < COUNT_OF(cleaners) && cleaners[i]; i++)
		cleaners[i]();
	signal(number, SIG_DFL);
	raise(number);
}

static void on_interrupt(int number)
{
	if (!pending) {
		pending = number;
		pending_since_ns = now_ns();
	} else if (now_ns() - pending_since_ns > GRACE_NS) {
		repeated = true;
	}
	if (policy == POLICY_FATAL || (policy == POLICY_DEFERRED && repeated))
		end_by(number);
}

static void catch_interrupts(void)
{
	if (catching)
		return;
	catching = true;
	struct sigaction action = {.sa_handler = on_interrupt};
	sigfillset(&action.sa_mask);
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		/* nohup and background jobs count on ignored signals staying so, and the progress
		 * line may have SIGALRM. */
		struct sigaction old;
		if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			sigaction(numbers[i], &action, NULL);
	}
}

void interrupt_defer(void)
{
	policy = POLICY_DEFERRED;
	catch_interrupts();
}

void interrupt_hold(void)
{
	policy = POLICY_HELD;
	catch_interrupts();
}

int interrupt_pending(void)
{
	return pending;
}

bool interrupt_is_repeated(void)
{
	return repeated;
}

void interrupt_deliver(void)
{
	policy = POLICY_FATAL;
	if (pending)
		end_by(pending);
}

void interrupt_cleans_up_with(void (*clean_up)(void))
{
	size_t i = 0;
	while (i < COUNT_OF(cleaners) && cleaners[i] && cleaners[i] != clean_up)
		i++;
	assert(i < COUNT_OF(cleaners));
	cleaners[i] = clean_up;
	catch_interrupts();
}

sigset_t block_signals(void)
{
	sigset_t all, old;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);
	return old;
}

void restore_signals(const sigset_t *mask)
{
	pthread_sigmask(SIG_SETMASK, mask, NULL);
}
