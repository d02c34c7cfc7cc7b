/* A job's domain: the shape that its inputs are broadcast to, and that its expression is evaluated
 * over. Also the axes of it that a reduction folds. */
#pragma once

#include "proto/job/job.h"

/* Its dtype is that of the values for `out`, before any reduction. A map's domain is the shape of
 * its `out` if the inputs broadcast to that, which is how fills and ranges get theirs. */
int job_domain_find(const struct job_spec *spec, struct layout *ret_domain, struct error *err);

/* For a job whose outputs have been fitted. */
void job_domain(const struct job_spec *spec, struct layout *ret_domain);

/* Whether `from` has the shape of `to` once it is given more axes in front, and repeated along
 * those of length 1. */
bool layout_broadcasts_to(const struct layout *from, const struct layout *to);

/* Broadcasts a shape, which has no axes at first, with that of the next input. */
int domain_include(struct layout *domain, const struct layout *input, unsigned number,
		   struct error *err);

/* The dtype of the expression's values for an output, counted from 0; or with none that of `in`. */
enum dtype job_result_dtype(const struct job_spec *spec, unsigned output);

int axis_set_add(struct axis_set *set, int64_t axis, struct error *err);

/* A bit for each axis that the option `over` names, or for all if it names none. */
uint32_t job_reduced_axes(const struct job_spec *spec, uint32_t ndim);

/* How many items those axes have together. */
uint64_t job_folded_length(const struct job_spec *spec, const struct layout *domain);
