/* The words for work that is ended early, whichever thread ends it. */
#include "daemon/work.h"

#include <inttypes.h>

void work_set_aborted(struct work *work, enum error_code code)
{
	if (code == ERROR_TIMED_OUT)
		error_set(&work->error, code, "the job did not start within %" PRIu64 " ns",
			  work->spec.options.timeout_ns);
	else
		error_set(&work->error, code, "the job was cancelled before it started");
}
