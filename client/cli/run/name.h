/* Resident arrays as a command line spells them: @NAME, @USER/NAME and @NAME[START:STOP]. */
#pragma once

#include "place.h"

#define MAX_NAME_BYTES 255

struct name {
	const char *spelling;                             /* for messages */
	char text[sizeof "4294967295/" + MAX_NAME_BYTES]; /* as the library takes it */
	bool has_user, has_range, has_stop;
	int64_t start, stop; /* along the first axis; from its end if negative */
};

/* Accepts NULL. */
static inline bool is_name(const char *path)
{
	return path && path[0] == '@';
}

/* Borrows `spelling`, which begins with its @. */
int name_from_spelling(const char *spelling, struct name *ret_name);

/* Makes a name that has no user yet that of `user`, a name or a number. */
int name_set_user(struct name *name, const char *user);

/* Looks up the array or its range, to be read or written in place. */
int name_open(const struct name *name, struct griddle_conn *conn, struct place *ret_place);
