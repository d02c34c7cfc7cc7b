/* Passes work to the in-process baseline and reads its answer. */
#include "tests/bench/baseline.h"

#include <err.h>
#include <inttypes.h>

uint64_t baseline_ns(const struct bench *bench, const char *method, const struct work *work)
{
	if (bench->cpu)
		return 0;

	char rows[24], length[24], seed[24];
	snprintf(rows, sizeof rows, "%" PRIu64, work->spec.rows);
	snprintf(length, sizeof length, "%" PRIu64, work->spec.length);
	snprintf(seed, sizeof seed, "%" PRIu64, work->seed);

	struct path program = path_of_baseline("bench-in-process");
	const char *kind = work_kind_name(work->spec.kind);
	const char *argv[] = {program.text, method, kind, rows, length, seed, NULL};
	char answer[64];
	process_capture(argv, STDOUT_FILENO, answer, sizeof answer);

	uint64_t job_ns = strtoull(answer, NULL, 10);
	if (job_ns == 0)
		errx(EXIT_FAILURE, "%s printed no time: %s", program.text, answer);
	return job_ns;
}
