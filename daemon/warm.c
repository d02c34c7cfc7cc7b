/* Warm-up: makes the configured plans, and runs the jobs that each family asks for. */
#include "daemon/warm.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "daemon/log.h"
#include "daemon/lower/program.h"
#include "daemon/lower/warmer.h"
#include "proto/job/counted.h"

/* Submitted together, so that each of the lanes of one priority gets one. */
#define COPIES 2

struct runner {
	struct warmer warmer;
	struct engine *engine;
	struct user_quota user;
	struct sender sender;
	struct region buffer;
	struct error *err;
	int status;
};

static void work_run(struct runner *runner, struct work *works, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		works[i].sender = &runner->sender;
		works[i].timing.arrived_ns = now_ns();
		engine_submit(runner->engine, &works[i]);
	}
	engine_flush(runner->engine);
	for (unsigned left = count; left;) {
		int finished_fd = engine_finished_fd(runner->engine);
		poll(&(struct pollfd){finished_fd, POLLIN, 0}, 1, -1);
		eventfd_read(finished_fd, &(eventfd_t){0});
		struct list finished;
		engine_take_finished(runner->engine, &finished);
		LIST_FOR_EACH(struct work, work, &finished, link) {
			left--;
			engine_settle(runner->engine, 1);
			/* What the limits refuse now they refuse to clients too, so it need not be
			 * warm. */
			enum error_code code = work->error.code;
			if (code && code != ERROR_TOO_LARGE && runner->status == 0)
				runner->status = error_set(runner->err, code, "warm-up failed: %s",
							   work->error.message);
		}
	}
}

static bool job_prepare(struct job_spec *spec, const struct warm_job *wanted, struct region *buffer)
{
	spec->options = wanted->options;
	spec->expression = wanted->expression;
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		if (role != ROLE_OUT && wanted->operands[role].place == PLACE_NONE)
			continue;
		struct operand *operand = job_add(spec, role);
		operand_copy(operand, &wanted->operands[role]);
		operand->place = PLACE_BUFFER;
		operand->region = buffer;
	}
	struct error ignored;
	return job_fit_outputs(spec, &ignored) == 0 && job_mark_counted(spec, &ignored) == 0 &&
	       job_layout(spec, ROLE_IN)->bytes <= WARM_SLOT_BYTES &&
	       job_layout(spec, ROLE_OUT)->bytes <= WARM_SLOT_BYTES;
}

static void job_run(struct warmer *warmer, const struct warm_job *wanted)
{
	struct runner *runner = CONTAINER_OF(warmer, struct runner, warmer);
	struct roomy_job rooms[COPIES];
	struct job jobs[COPIES];
	for (unsigned i = 0; i < COPIES; i++) {
		jobs[i] = (struct job){.spec = *job_begin(&rooms[i], wanted->op)};
		if (runner->status < 0 || !job_prepare(&jobs[i].spec, wanted, &runner->buffer))
			return;
		job_operand(&jobs[i].spec, ROLE_OUT)->offset =
			WARM_ZEROS_OFFSET + (1 + i) * WARM_SLOT_BYTES;
	}
	struct work works[COPIES];
	for (unsigned i = 0; i < COPIES; i++) {
		works[i] = (struct work){.jobs = must_have(malloc(sizeof(struct job *))),
					 .job_count = 1,
					 .hints = warmer->hints};
		works[i].jobs[0] = &jobs[i];
	}
	work_run(runner, works, COPIES);
	for (unsigned i = 0; i < COPIES; i++)
		work_done(&works[i]);
}

static void plans_warm(struct runner *runner, uint64_t length)
{
	for (enum fft_kind kind = FFT_COMPLEX; kind <= FFT_TO_REAL; kind++) {
		uint64_t largest =
			fft_largest_batch_size(&(struct plan_key){.kind = kind, .length = length});
		for (uint64_t batch = 1; batch <= largest; batch *= FFT_BATCH_FACTOR) {
			for (int single = 0; single < 2 && runner->status == 0; single++) {
				struct plan_key key = {kind, single, length, batch};
				runner->status =
					engine_preload_plan(runner->engine, &key, runner->err);
			}
		}
	}
}

int warm_up(struct engine *engine, const struct backend *backend, const struct config *config,
	    struct error *err)
{
	struct runner runner = {
		.engine = engine,
		.buffer = {.kind = REGION_BUFFER,
			   .bytes = WARM_ZEROS_OFFSET + (1 + COPIES) * WARM_SLOT_BYTES},
		.err = err};
	engine_user_quota_init(engine, &runner.user, NO_USER, config->limits);
	sender_init(&runner.sender, &runner.user);
	runner.buffer.quota = &runner.user.pinned_quota;
	if (config->warm_fft_count)
		engine_start_plan_helper(engine);
	for (size_t i = 0; i < config->warm_fft_count; i++)
		plans_warm(&runner, config->warm_fft[i]);
	if (runner.status < 0)
		return runner.status;
	engine_preload_remembered_plans(engine);
	runner.status = engine_start(engine, err);
	if (runner.status < 0)
		return runner.status;

	if (!buffer_map(&runner.buffer, -1))
		return error_set_errno(err, ERROR_SYSTEM, "cannot map memory for warm-up");

	work_run(&runner, &(struct work){.kind = WORK_ATTACH, .subject = &runner.buffer}, 1);
	runner.warmer = (struct warmer){.backend = backend,
					.config = config,
					.buffer = runner.buffer.memory,
					.run = job_run};
	if (config->warm_jobs)
		families_warm(&runner.warmer);
	engine_expect_release(&runner.buffer);
	work_run(&runner, &(struct work){.kind = WORK_RELEASE, .subject = &runner.buffer}, 1);
	engine_note_warm(engine);
	return runner.status;
}
