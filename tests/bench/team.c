/* Forks, starts and stops the members of a team. */
#include "tests/bench/team.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/bench/alloc.h"

#define POLL_US 1000

static void flag_await(const atomic_bool *flag)
{
	while (!*flag)
		usleep(POLL_US);
}

void member_await_start(struct member *member)
{
	member->ready = true;
	flag_await(&member->started);
}

void member_await_stop(const struct member *member)
{
	flag_await(&member->stopped);
}

struct team team_gather(size_t count, void (*work)(struct member *member, const void *context),
			const void *context)
{
	struct team team = {alloc_for_children(count * sizeof *team.members), count};

	fflush(NULL);
	for (size_t i = 0; i < count; i++) {
		team.members[i].index = i;
		pid_t pid = fork();
		if (pid < 0 || (pid == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) < 0))
			err(EXIT_FAILURE, "cannot start a process");
		if (pid == 0) {
			work(&team.members[i], context);
			_exit(EXIT_SUCCESS);
		}
		team.members[i].pid = pid;
	}
	for (size_t i = 0; i < count; i++) {
		while (!team.members[i].ready) {
			team_check(&team);
			usleep(POLL_US);
		}
	}
	return team;
}

void team_start(const struct team *team)
{
	for (size_t i = 0; i < team->count; i++)
		team->members[i].started = true;
}

void team_check(const struct team *team)
{
	for (size_t i = 0; i < team->count; i++)
		if (waitpid(team->members[i].pid, NULL, WNOHANG) != 0)
			errx(EXIT_FAILURE, "process %zu of %zu ended early", i + 1, team->count);
}

void team_stop(const struct team *team)
{
	for (size_t i = 0; i < team->count; i++)
		team->members[i].stopped = true;
	for (size_t i = 0; i < team->count; i++) {
		int status;
		if (waitpid(team->members[i].pid, &status, 0) < 0 || status != 0)
			errx(EXIT_FAILURE, "process %zu of %zu failed", i + 1, team->count);
	}
}
