/* Counts a crowd's jobs over a stretch of time in which every process is at work. */
#include "tests/bench/crowd.h"

#define POLL_US 10000
#define WARM_UP_NS (200 * NS_PER_MS)
#define TIMED_NS NS_PER_S

/* Waits for at least that long, and until each member has done more jobs than `jobs` says. */
static void progress_await(const struct team *team, const uint64_t *jobs, uint64_t duration_ns)
{
	uint64_t end_ns = now_ns() + duration_ns;

	for (size_t i = 0; i < team->count; i++) {
		while (now_ns() < end_ns || team->members[i].jobs == jobs[i]) {
			usleep(POLL_US);
			team_check(team);
		}
	}
}

struct crowd_report crowd_measure(void (*work)(struct member *member, const void *context),
				  const void *context, bool brief)
{
	uint64_t jobs_before[CROWD_PROCESSES] = {0};
	struct team team = team_gather(CROWD_PROCESSES, work, context);
	team_start(&team);
	progress_await(&team, jobs_before, brief ? 0 : WARM_UP_NS);

	uint64_t start_ns = now_ns();
	for (size_t i = 0; i < CROWD_PROCESSES; i++)
		jobs_before[i] = team.members[i].jobs;
	progress_await(&team, jobs_before, brief ? 0 : TIMED_NS);

	struct crowd_report report = {.fewest_jobs = UINT64_MAX};
	uint64_t all_jobs = 0;
	for (size_t i = 0; i < CROWD_PROCESSES; i++) {
		uint64_t jobs = team.members[i].jobs - jobs_before[i];
		report.fewest_jobs = min_u64(report.fewest_jobs, jobs);
		report.most_jobs = max_u64(report.most_jobs, jobs);
		all_jobs += jobs;
	}
	uint64_t elapsed_ns = now_ns() - start_ns;
	team_stop(&team);

	struct sample typical[CROWD_PROCESSES];
	for (size_t i = 0; i < CROWD_PROCESSES; i++)
		typical[i] = team.members[i].typical;
	report.typical = sample_median(typical, CROWD_PROCESSES);
	report.typical.wall_ns = elapsed_ns / all_jobs;
	return report;
}
