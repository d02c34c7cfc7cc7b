/* The axes of a reduction, in the order in which it takes its items. */
#pragma once

#include "daemon/lower/evaluate.h"

struct axis {
	uint8_t number; /* in the domain */
	bool is_folded;
	uint64_t length;
	uint64_t position_stride; /* of a folded one: among those alone, in C order */
};

/* From the slowest to the quickest. Those of length 1 are left out, unless they have segments. */
struct axes {
	unsigned count;
	struct axis at[MAX_DIMS];
};

/* Neighbouring axes that one step can fold as if they were one. There may be none. */
struct axis_run {
	unsigned begin, end;
};

/* In C order. */
void axes_list(const struct job_spec *spec, const struct layout *domain, struct axes *ret_axes);

/* Puts them in the order in which the larger inputs lie in memory. */
void axes_follow_memory(struct axes *axes, const struct binding *binding, unsigned input_count);

/* Makes one run of all the folded ones, where the last of them is. */
void axes_gather_folded(struct axes *axes, bool keeps_positions);

/* With `keeps_positions`, the positions of a run's items rise evenly. */
struct axis_run axes_longest_run(const struct axes *axes, bool keeps_positions);

struct lines axes_lines(const struct axes *axes, struct axis_run run);

/* Takes the run out, and puts the axis of any segments in its place. */
void axes_fold(struct axes *axes, struct axis_run run, const struct column *segments);

bool axes_have_folded(const struct axes *axes);
bool axes_are_in_c_order(const struct axes *axes);

/* For a binding: all the domain's axes, with these last. */
void axes_order(const struct axes *axes, uint32_t ndim, uint8_t ret_order[MAX_DIMS]);

/* An array that is packed in this order, as a view in C order. */
void axes_view(const struct axes *axes, enum dtype dtype, struct layout *ret_shape,
	       int64_t ret_strides[MAX_DIMS]);
