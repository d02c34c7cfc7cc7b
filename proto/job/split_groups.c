/* Cutting a group. Its parts run in order as the jobs of a stream, which has room for as many
 * groups as a part has items. The last part has all the results. */
#include "proto/job/split_groups.h"

#include "proto/job/geometry.h"

bool groups_split_choose(const struct job_spec *spec, role_set replaced_roles, uint64_t piece_bytes,
			 struct split *ret_split)
{
	if (replaced_roles || job_is_strided(spec) || job_is_part(spec) ||
	    !job_groups_can_merge(spec))
		return false;
	uint64_t row_bytes = 0, count = job_layout(spec, ROLE_IN)->count;
	FOR_EACH_ROLE(role, spec->roles & ROLES_INPUTS) {
		row_bytes += dtype_bytes(job_layout(spec, role)->dtype);
	}
	uint64_t length = max_u64(piece_bytes / max_u64(row_bytes, 1), 1);
	length = min_u64(length, MAX_KEPT_GROUPS);
	if (length >= count)
		return false;
	uint64_t parts = divide_up(count, length);
	*ret_split = (struct split){.slabs = 1,
				    .slabs_per_piece = 1,
				    .parts = parts,
				    .part_length = length,
				    .pieces = parts};
	return true;
}

uint64_t groups_split_most_bytes(const struct split *split, const struct job_spec *spec,
				 enum role role)
{
	return split->part_length * dtype_bytes(job_layout(spec, role)->dtype);
}

void groups_split_narrow(const struct split *split, uint64_t piece, struct job_spec *spec)
{
	uint64_t count = job_layout(spec, ROLE_IN)->count, first = piece * split->part_length;
	FOR_EACH_ROLE(role, spec->roles) {
		struct operand *operand = job_operand(spec, role);
		if (!role_is_output(role))
			operand_take_items(operand, first,
					   min_u64(count - first, split->part_length));
		else
			operand_take_items(operand, 0,
					   piece + 1 == split->parts ? split->part_length : 0);
	}
	spec->options.part_of = count;
	spec->options.part_start = first;
	spec->options.out_length = split->part_length;
	spec->stream = (struct job_stream){.present = true, .is_new = piece == 0};
}
