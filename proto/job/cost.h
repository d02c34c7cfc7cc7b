/* What expressions cost, roughly, in additions of float32. Work is parted and limited by this. */
#pragma once

#include "proto/job/job.h"

/* For one item. `node` is one of `nodes`. */
uint64_t node_cost(const struct node *nodes, const struct node *node);

/* Of a job that EVALUATES: for one item, and once its outputs are fitted for its whole domain. */
uint64_t job_item_cost(const struct job_spec *spec);
double job_cost(const struct job_spec *spec);
