/* The splitter's rules for jobs that evaluate an expression. split.h says what each call does. */
#pragma once

#include "proto/job/split.h"

bool domain_split_choose(const struct job_spec *spec, role_set replaced_roles, uint64_t piece_bytes,
			 struct split *ret_split);
uint64_t domain_split_most_bytes(const struct split *split, const struct job_spec *spec,
				 enum role role);
bool domain_split_keeps_order(const struct split *split, const struct job_spec *spec,
			      enum role role);
void domain_split_narrow(const struct split *split, uint64_t piece, struct job_spec *spec);
