/* Checking one job of a request, and finding or making the memory that it names. */
#pragma once

#include "daemon/loop/conn.h"

/* Ordering compares each pair of ranges in each pair of open requests. */
#define MAX_REQUEST_RANGES 2048

/* A request whose jobs are being checked. */
struct admission {
	struct request *request;
	double framed_samples; /* of its spectra so far */
	double evaluations;    /* items times instructions, likewise */
};

/* Reads a job whose op is set from its map, and adds what it uses and makes to the request. */
int job_check(struct admission *admission, struct job *job, const msgpack_object *params,
	      struct error *err);
