/* The process that compiles plans into the driver's disk cache: griddled itself, run anew. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "daemon/backend.h"
#include "daemon/config.h"

/* Its first argument. */
#define PLAN_HELPER_OPTION "--plan-helper"

/* One thread uses this, but any may interrupt it. */
struct plan_helper {
	const char *backend_name;
	uint32_t device;
	pthread_mutex_t *opening_lock; /* held while the process opens or closes the device */
	int interrupt_fd;
	pid_t pid; /* 0 while none runs */
	int socket;
	unsigned plans;
	atomic_bool is_ready; /* any thread may read this */
};

void plan_helper_init(struct plan_helper *helper, const struct config *config,
		      const struct backend *backend, pthread_mutex_t *opening_lock);
void plan_helper_done(struct plan_helper *helper);

/* These block. A failure is logged: plans can still be made. The first does nothing if the process
 * runs, and the second if it does not. */
void plan_helper_start(struct plan_helper *helper);
void plan_helper_compile(struct plan_helper *helper, const struct plan_key *key);

/* Ends the process, which holds a context's worth of device memory, until the next plan. */
void plan_helper_stop(struct plan_helper *helper);

/* Makes plan_helper_compile return, now and from now on. */
void plan_helper_interrupt(struct plan_helper *helper);

/* The process's own side. `config` is from the arguments after PLAN_HELPER_OPTION. */
int plan_helper_serve(struct config *config, struct error *err);
