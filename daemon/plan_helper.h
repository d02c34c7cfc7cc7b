/* The process that compiles plans into the driver's disk cache: griddled itself, run anew. */
#pragma once

#include <sys/types.h>

#include "daemon/backend.h"
#include "daemon/config.h"

/* Its first argument. */
#define PLAN_HELPER_OPTION "--plan-helper"

/* One thread uses this, but any may interrupt it. */
struct plan_helper {
	const char *backend_name;
	uint32_t device;
	int interrupt_fd;
	pid_t pid; /* 0 while none runs */
	int socket;
	unsigned plans;
};

void plan_helper_init(struct plan_helper *helper, const struct config *config,
		      const struct backend *backend);
void plan_helper_done(struct plan_helper *helper);

/* Starts the process if need be, and blocks. A failure is logged: the plan can still be made. */
void plan_helper_compile(struct plan_helper *helper, const struct plan_key *key);

/* Ends the process, which holds a context's worth of device memory, until the next plan. */
void plan_helper_stop(struct plan_helper *helper);

/* Makes plan_helper_compile return, now and from now on. */
void plan_helper_interrupt(struct plan_helper *helper);

/* The process's own side. `config` is from the arguments after PLAN_HELPER_OPTION. */
int plan_helper_serve(struct config *config, struct error *err);
