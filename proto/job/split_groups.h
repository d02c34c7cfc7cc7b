/* The splitter's functions for SPLIT_GROUPS. Only the splitter includes this. */
#pragma once

#include "proto/job/split.h"

bool groups_split_choose(const struct job_spec *spec, role_set replaced_roles, uint64_t piece_bytes,
			 struct split *ret_split);
uint64_t groups_split_most_bytes(const struct split *split, const struct job_spec *spec,
				 enum role role);
void groups_split_narrow(const struct split *split, uint64_t piece, struct job_spec *spec);
