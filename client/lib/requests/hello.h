/* What a daemon says of itself in its reply to hello. */
#pragma once

#include "proto/wire/wire.h"

/* The library uses no more than this, whatever a daemon allows. */
#define MAX_OPEN_REQUESTS 256

/* Several times as many as any daemon states. */
#define MAX_STATED_LIMITS 48

struct stated_limit {
	char name[32];
	uint64_t value;
};

struct daemon_facts {
	uint64_t max_jobs;
	uint64_t max_inline_bytes;       /* in all open requests together */
	uint64_t max_chain_inline_bytes; /* in one request */
	uint64_t pinned_bytes, device_bytes;
	char backend[16];
	unsigned limit_count;
	struct stated_limit limits[MAX_STATED_LIMITS]; /* for griddle_limit */
};

/* Refuses a program that is not a daemon which we can use. `path` is its socket, for messages. */
int hello_read(const msgpack_object *result, const char *path, struct daemon_facts *ret_facts,
	       struct error *err);
