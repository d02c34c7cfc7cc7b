/* What Griddle's library replaces: a warm CUDA process that does its own jobs. Unless a method is
 * about their cost, memory is pinned, scratch and plans are made beforehand, no events are recorded
 * and the wait spins. Prints the time of a job, in nanoseconds. */
#include "tests/bench/baseline/in_process.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const struct method {
	const char *name;
	uint64_t (*job_ns)(const struct work *work);
} methods[] = {
	{"copies", copies_ns},
	{"events", copies_with_events_ns},
	{"pageable", copies_pageable_ns},
	{"crowd", crowd_ns},
	{"rows", rows_ns},
	{"chain", chain_ns},
	{"interval", interval_ns},
	{"lengths", lengths_ns},
	{"batches", batches_ns},
	{"expressions", expressions_ns},
};

static const struct method *method_from_name(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(methods); i++)
		if (strcmp(methods[i].name, name) == 0)
			return &methods[i];
	errx(EXIT_FAILURE, "there is no method called %s", name);
}

int main(int argc, char **argv)
{
	if (argc != 6)
		errx(EXIT_FAILURE, "takes METHOD JOB ROWS LENGTH SEED");

	const struct method *method = method_from_name(argv[1]);
	struct work_spec spec = {
		.kind = work_kind_from_name(argv[2]),
		.rows = strtoull(argv[3], NULL, 10),
		.length = strtoull(argv[4], NULL, 10),
	};
	struct work work;
	work_init(&work, spec, strtoull(argv[5], NULL, 10));
	printf("%" PRIu64 "\n", method->job_ns(&work));
	work_done(&work);
	return EXIT_SUCCESS;
}
