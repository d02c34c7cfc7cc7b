/* The words for a fault that a check found on the device. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "daemon/engine/internal.h"

static void segments_explain(struct error *err, const struct check_note *check, uint64_t count,
			     const struct index_fault *fault, const char *value)
{
	char rule[96];
	if (fault->position == 0 && fault->index != 0)
		snprintf(rule, sizeof rule, "the first must be 0");
	else if (check->kind == CHECK_SEGMENTS && fault->position == count - 1)
		snprintf(rule, sizeof rule, "the last must be the item count, %" PRIu64,
			 check->bound);
	else
		snprintf(rule, sizeof rule, "offsets never decrease, and never pass %" PRIu64,
			 check->bound);
	error_set(err, ERROR_BAD_SEGMENTS,
		  "segments has the offset %s at position %" PRIu64 ", but %s", value,
		  fault->position, rule);
}

static void fraction_explain(struct error *err, const struct check_note *check,
			     const struct index_fault *fault)
{
	double value;
	memcpy(&value, &fault->index, sizeof value);
	/* Fewer digits could round it into the range. */
	int digits = value > 1 && value < 1 + 1e-14 ? 17 : 15;
	error_set(err, ERROR_INVALID,
		  "%s has %.*g at position %" PRIu64 ", but each must be from 0 to 1",
		  role_name(check->role), digits, value, fault->position);
}

/* The check's bound is how many neighbouring results belong to one segment. */
static void nans_explain(struct work *work, const struct job_spec *spec,
			 const struct check_note *check, uint64_t result)
{
	uint64_t offsets = job_layout(spec, ROLE_SEGMENTS)->count;
	struct error *err = &work->error;
	/* A piece does not know how many lines come before its own. */
	if (!offsets && (work->sizing.route == ROUTE_PIECES || spec->options.first_position)) {
		error_set(
			err, ERROR_INVALID,
			"a line has only NaNs, so none of its items is the least or the greatest");
		return;
	}
	error_set(err, ERROR_INVALID,
		  "%s %" PRIu64 " has only NaNs, so none of its items is the least or the greatest",
		  offsets ? "segment" : "line",
		  offsets ? result / check->bound % (offsets - 1) : result);
}

void fault_explain(struct work *work, const struct program *program,
		   const struct index_fault *fault)
{
	const struct instruction *faulted = &program->items[fault->step];
	/* What was launched after it has left the outputs alone. */
	work->output_undefined = program->place.follows_output;
	for (const struct instruction *ran = program->items; ran <= faulted; ran++)
		work->output_undefined |= ran->touches_output;

	const struct check_note *check = &faulted->check;
	const struct layout *checked = job_layout(&work->jobs[faulted->job]->spec, check->role);
	bool negative = dtype_is_signed(checked->dtype) && (int64_t)fault->index < 0;
	char value[24];
	snprintf(value, sizeof value, "%s%" PRIu64, negative ? "-" : "",
		 negative ? -fault->index : fault->index);

	if (check->kind == CHECK_INDICES)
		error_set(&work->error, ERROR_INDEX_OUT_OF_RANGE,
			  "index %s at position %" PRIu64 " is out of range for %" PRIu64 " items",
			  value, check->first_position + fault->position, check->bound);
	else if (check->kind == CHECK_STARTS)
		error_set(&work->error, ERROR_INDEX_OUT_OF_RANGE,
			  "%s has %s at position %" PRIu64
			  ", where that segment does not fit in %" PRIu64 " items",
			  role_name(check->role), value, fault->position, check->bound);
	else if (check->kind == CHECK_FRACTIONS)
		fraction_explain(&work->error, check, fault);
	else if (check->kind == CHECK_EDGES)
		error_set(&work->error, ERROR_INVALID,
			  "the edge at position %" PRIu64 " is NaN or less than the one before it",
			  fault->position);
	else if (check->kind == CHECK_FILLED_SEGMENTS)
		error_set(&work->error, ERROR_BAD_SEGMENTS,
			  "segment %" PRIu64 " is empty, so no item is the least or the greatest",
			  fault->position - 1);
	else if (check->kind == CHECK_FOUND_POSITIONS)
		nans_explain(work, &work->jobs[faulted->job]->spec, check, fault->position);
	else
		segments_explain(&work->error, check, checked->count, fault, value);
	work_blame_step(work, faulted->job);
}
