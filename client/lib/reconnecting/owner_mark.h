/* Tells whether this is still the process that made something, without a system call. */
#pragma once

#include "proto/base/base.h"

struct owner_mark {
	bool *page; /* true, until a fork wipes it; NULL if the kernel cannot do that */
	pid_t pid;
};

void owner_mark_init(struct owner_mark *mark);
void owner_mark_done(struct owner_mark *mark);

/* Returns true once in each forked child, which then owns the mark. */
bool owner_mark_take_over(struct owner_mark *mark);
