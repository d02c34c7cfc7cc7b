/* Takes in a piped recording whose spectrum cannot be live, before the job begins.
 *
 * What comes down a pipe cannot be read again. This way a daemon may come and go while it arrives,
 * and a recording that ends early still has its spectrum. */
#include "device_limit.h"
#include "run.h"
#include "successor.h"
#include "util/interrupt.h"

bool intake_is_chosen(const struct run *run)
{
	const struct input *input = &run->inputs[0].input;
	return run->job.op == GRIDDLE_SPECTRUM && !input->source.seekable &&
	       (input->is_wav || input->length_unknown);
}

/* Nobody wants to hear only after the recording that it was in vain. */
static int check_ahead(struct run *run)
{
	const struct input *input = &run->inputs[0].input;
	int status = describe_frequencies(run);
	if (status || input->length_unknown)
		return status ? status : run_connect(run);
	struct griddle_layout result;
	status = describe_job(run, &run->job, &result);
	if (!status)
		status = run_connect(run);
	/* One channel may go in pieces, and then only a resident result has to fit. */
	uint64_t bytes = run->results[0].kind == RESULT_RESIDENT ? result.bytes : 0;
	if (input->layout.ndim > 1)
		bytes = add_saturating(input->layout.bytes, result.bytes);
	return status || !bytes ? status : device_limit_check(run->conn, bytes);
}

static bool has_rows(const struct run *run)
{
	struct griddle_layout result;
	return griddle_describe(&run->job, &result, NULL) == 0 && result.count;
}

int intake_run(struct run *run, bool *ret_is_whole)
{
	int status = check_ahead(run);
	if (status)
		return status;

	/* A name is for other jobs to read, which could not tell that it lacks its end. */
	bool keeps_a_part = run->results[0].kind != RESULT_RESIDENT;
	if (keeps_a_part)
		interrupt_defer();
	struct job_input *in = &run->inputs[0];
	status = binary_take_in(&in->input, keeps_a_part, ret_is_whole);
	if (!interrupt_pending())
		interrupt_deliver();
	in->place.layout = in->input.layout;
	run->job.in = place_operand(&in->place);
	if (status)
		return status;
	if (!*ret_is_whole && !(keeps_a_part && has_rows(run)))
		return EXIT_FAILED;

	griddle_close(run->conn);
	run->conn = NULL;
	/* An interrupt that is pending has only ended the recording, which is still to be run. */
	return successor_connect(&run->arguments->connection, false, &run->conn);
}
