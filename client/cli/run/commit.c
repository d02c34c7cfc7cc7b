/* Changes all of a command's outputs or none.
 *
 * Files are first written out in full, and then put in their places in a way that can be undone.
 * Named arrays come last, in one request, since the daemon changes them only if that succeeds.
 * Interrupts are held from the first change on, so that the exit status tells what happened. */
#include "progress.h"
#include "run.h"
#include "util/interrupt.h"

/* A signal that comes just before a wait does not end it, so no wait is long. */
#define WAIT_MS 200

/* A daemon that is well ends a cancelled job within milliseconds, unless it has begun to write. */
#define QUIET_WAIT_NS NS_PER_S

/* The results, and a plot. */
#define MAX_NEW_FILES (MAX_JOB_RESULTS + 1)

static size_t list_new_files(struct run *run, struct sink *ret_sinks[MAX_NEW_FILES])
{
	struct plot *plot = run->results[0].plot;
	size_t count = 0;
	for (size_t i = 0; i < run->result_count; i++)
		if (sink_is_new_file(&run->results[i].output.sink))
			ret_sinks[count++] = &run->results[i].output.sink;
	if (plot && sink_is_new_file(plot_sink(plot)))
		ret_sinks[count++] = plot_sink(plot);
	return count;
}

int commit_check_files(struct run *run)
{
	struct sink *sinks[MAX_NEW_FILES];
	size_t count = list_new_files(run, sinks);
	for (size_t i = 0; i < count; i++)
		for (size_t later = i + 1; later < count; later++)
			if (sinks_collide(sinks[i], sinks[later]))
				return FAIL_USAGE("two outputs cannot both go to %s",
						  sinks[i]->name);
	return 0;
}

/* Returns false if the user would rather not know how the job ends. */
static bool await_cancelled_job(struct griddle_conn *conn, struct griddle_result *result)
{
	uint64_t cancelled_ns = now_ns();
	bool explained = false;
	while (griddle_wait(conn, WAIT_MS, result) < 0) {
		if (interrupt_is_repeated())
			return false;
		if (!explained && now_ns() - cancelled_ns > QUIET_WAIT_NS) {
			report("waiting to hear whether the job wrote its resident array; "
			       "interrupt again to leave");
			explained = true;
		}
	}
	return true;
}

int commit_names(struct run *run, const struct griddle_job *jobs, uint32_t count)
{
	const struct griddle_chain chain = {
		.size = sizeof chain, .step_count = count, .steps = jobs};
	struct griddle_result result = {.size = sizeof result};
	interrupt_hold();
	if (interrupt_pending())
		return EXIT_FAILED;
	if ((count == 1 ? griddle_submit(run->conn, jobs, &result.error)
			: griddle_submit_chain(run->conn, &chain, &result.error)) < 0)
		return fail_library(&result.error);

	bool ended = false;
	while (!ended && !interrupt_pending())
		ended = griddle_wait(run->conn, WAIT_MS, &result) == 0;
	if (!ended) {
		griddle_cancel(run->conn, jobs->tag);
		if (!await_cancelled_job(run->conn, &result))
			return FAIL("the job may still write its resident array");
	}
	if (result.error.status < 0)
		return result.error.status == -ECANCELED && !ended ? EXIT_FAILED
								   : fail_library(&result.error);
	stopwatch_add_job(&run->stopwatch, &result);
	return 0;
}

static int commit_staged_names(struct run *run)
{
	struct griddle_job copies[MAX_JOB_RESULTS];
	uint32_t count = 0;
	for (const struct result *result = run->results; result < run->results + run->result_count;
	     result++) {
		if (!result->staged)
			continue;
		struct griddle_operand in = place_operand(&result->place);
		if (result->table.kind) {
			in.array = NULL;
			in.data = result->table.items.data;
		}
		copies[count++] = (struct griddle_job){.size = sizeof *copies,
						       .op = GRIDDLE_COPY,
						       .in = in,
						       .out = place_operand(&result->resident)};
	}
	return commit_names(run, copies, count);
}

static int place_outputs(struct run *run, bool staged)
{
	struct sink *sinks[MAX_NEW_FILES];
	size_t count = list_new_files(run, sinks), placed_count = 0;
	if (count)
		interrupt_hold();

	int status = 0;
	while (!status && placed_count < count) {
		status = sink_place(sinks[placed_count], staged || placed_count + 1 < count);
		placed_count += !status;
	}
	if (!status && staged)
		status = commit_staged_names(run);
	while (status && placed_count > 0)
		sink_undo(sinks[--placed_count]);
	return status;
}

int commit_results(struct run *run)
{
	progress_phase("writing", 0);
	bool staged = false;
	int status = 0;
	for (size_t i = 0; !status && i < run->result_count; i++) {
		status = result_finish(&run->results[i]);
		staged |= run->results[i].staged;
	}
	return status ? status : place_outputs(run, staged);
}
