/* Whether a job runs in pieces, and how large they are. proto/job/split.h says where it is cut. */
#include "daemon/lower/builder.h"

/* Each piece costs about 8 us on each track, and the first and last overlap with nothing, so the
 * best size grows as the root of the job's: 2 MiB for 8, and 4 for 32 (H200, host-fft). */
#define PIECE_BALANCE_BYTES (512 * KIB)
#define LEAST_PIECE_DIVISOR 8

/* With fewer, a job gains 15% at best, and loses 70% if the driver's code is cold (H200, 4 MiB). */
#define LEAST_PIECES 4

static uint64_t bytes_in_place(const struct job_spec *spec, role_set roles, enum place place)
{
	uint64_t bytes = 0;
	FOR_EACH_ROLE(role, spec->roles & roles) {
		if (job_operand(spec, role)->place == place)
			bytes += job_layout(spec, role)->bytes;
	}
	return bytes;
}

/* The size at which uploads, kernels and downloads overlap best, or 0 if too little would. */
static uint64_t quickest_piece_bytes(const struct job_spec *spec, uint64_t most)
{
	role_set inputs = HAS(IN) | HAS(BY) | ROLES_MORE_IN;
	if (!op_has_trait(spec->op, PIPELINES) || spec->stream.present ||
	    (!spec->expression && bytes_in_place(spec, inputs, PLACE_INLINE)))
		return 0;
	uint64_t up = bytes_in_place(spec, inputs, PLACE_BUFFER),
		 down = bytes_in_place(spec, ROLES_OUTPUTS, PLACE_BUFFER);
	uint64_t bytes = most;
	/* With copies one way alone there is little to overlap, and pieces only bound the memory.
	 */
	while (bytes > most / LEAST_PIECE_DIVISOR &&
	       (double)bytes * (double)bytes > (double)min_u64(up, down) * PIECE_BALANCE_BYTES &&
	       min_u64(up, down) >= max_u64(up, down) / 4)
		bytes /= 2;
	return max_u64(up, down) >= LEAST_PIECES * bytes ? bytes : 0;
}

/* A piece's kernel must give the host its count. Where a further inline output lies in the reply is
 * not known until the last piece has, but no earlier piece of a group has rows. */
static bool rows_can_be_appended(const struct job_spec *spec, const struct lowering *lowering)
{
	return lowering->reaches_host && (job_output_count(spec) == 1 || spec->op == OP_GROUP ||
					  !bytes_in_place(spec, ROLES_OUTPUTS, PLACE_INLINE));
}

uint64_t cut_piece_bytes(const struct work *work, const struct lowering *lowering)
{
	if (work->is_chain)
		return 0;
	const struct job_spec *spec = &work->jobs[0]->spec;
	if (op_has_trait(spec->op, COUNTS) && !rows_can_be_appended(spec, lowering))
		return 0;
	if (work->hints.piece_bytes)
		return op_has_trait(spec->op, PIPELINES) ? work->hints.piece_bytes : 0;
	uint64_t share = work->sizing.device_limit_bytes / (4 * MAX_SLOTS);
	/* The size of a group's parts bounds its distinct keys. */
	if (spec->op == OP_GROUP)
		return work->is_short_of_memory
			       ? min_u64(share, job_layout(spec, ROLE_IN)->bytes / 2)
			       : 0;
	uint64_t most = min_u64(lowering->piece_bytes, share);
	uint64_t bytes = quickest_piece_bytes(spec, most);
	if (bytes || !work->is_short_of_memory)
		return bytes;
	/* It may be the scratch that does not fit, and not the operands. */
	uint64_t largest = 0;
	FOR_EACH_ROLE(role, spec->roles & (IN_OUT | ROLES_MORE_IN | HAS(INDICES))) {
		largest = max_u64(largest, job_layout(spec, role)->bytes);
	}
	return min_u64(most, largest / LEAST_PIECES);
}

bool cut_choose(const struct work *work, uint64_t piece_bytes, struct cut *ret_cut)
{
	const struct job *job = work->jobs[0];
	struct split split;
	if (!split_choose(&job->spec, inputs_replaced(job), piece_bytes, &split))
		return false;
	*ret_cut = (struct cut){.split = split, .pieces = 1 + split.pieces};
	return true;
}
