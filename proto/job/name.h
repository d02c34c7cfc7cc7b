/* The names of resident arrays. */
#pragma once

#include "proto/base/error.h"
#include "proto/job/caps.h"

struct name {
	uid_t user;
	char text[MAX_NAME_BYTES + 1];
};

/* Reads "NAME", which is `own_user`'s, or "UID/NAME". */
int name_parse(const char *text, size_t size, uid_t own_user, struct name *ret_name,
	       struct error *err);

/* By user, and then bytewise. */
int name_compare(const struct name *a, const struct name *b);

/* The access space of whatever has this name. No id is as great. */
uint64_t name_space(const struct name *name);
