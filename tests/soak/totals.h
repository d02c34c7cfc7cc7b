/* What the processes of a soak share. Each counter is atomic, so a killed worker spoils none. */
#pragma once

#include <stdatomic.h>

#include "tests/soak/task.h"

struct totals {
	_Atomic uint64_t connected_workers;
	_Atomic bool may_start, must_stop;

	_Atomic uint64_t started, checked, requests;
	_Atomic uint64_t ops[GRIDDLE_GROUP + 1];
	_Atomic uint64_t sizes[SIZE_LARGE + 1];
	_Atomic uint64_t routes[ROUTE_COUNT];
	_Atomic uint64_t verdicts[VERDICT_COUNT];
};

/* A line for each counter: its name, a blank and its value. */
void totals_print(const struct totals *totals);

/* Counts a task, and explains it on standard error if it went wrong. */
void totals_add(struct totals *totals, const struct task *task);
