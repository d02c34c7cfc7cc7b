/* Where to cut a job on host data: between slabs if they are small enough, and else within them. */
#include "daemon/lower/builder.h"
#include "proto/job/slabs.h"

/* Each piece costs about 8 us on each track, and the first and last overlap with nothing, so the
 * best size grows as the root of the job's: 2 MiB for 8, and 4 for 32 (H200, host-fft). */
#define PIECE_BALANCE_BYTES (512 * KIB)
#define LEAST_PIECE_DIVISOR 8

/* With fewer, a job gains 15% at best, and loses 70% if the driver's code is cold (H200, 4 MiB). */
#define LEAST_PIECES 4

static uint64_t power_of_two_within(uint64_t value)
{
	return value ? (uint64_t)1 << (63 - __builtin_clzll(value)) : 1;
}

static uint64_t host_bytes(const struct job_spec *spec, enum role role)
{
	const struct operand *operand = job_operand(spec, role);
	return operand->place == PLACE_BUFFER ? operand->layout.bytes : 0;
}

uint64_t cut_piece_bytes(const struct work *work, const struct lowering *lowering)
{
	if (work->is_chain || work->hints.piece_bytes)
		return work->hints.piece_bytes;
	const struct job_spec *spec = &work->jobs[0]->spec;
	uint64_t up = host_bytes(spec, ROLE_IN) + host_bytes(spec, ROLE_BY),
		 down = host_bytes(spec, ROLE_OUT);
	uint64_t device_bytes = work->sizing.device_limit_bytes;
	uint64_t most = min_u64(lowering->piece_bytes, device_bytes / (4 * MAX_SLOTS));
	uint64_t bytes = most;
	/* With copies one way alone there is little to overlap, and pieces only bound the memory.
	 */
	while (bytes > most / LEAST_PIECE_DIVISOR &&
	       (double)bytes * (double)bytes > (double)min_u64(up, down) * PIECE_BALANCE_BYTES &&
	       min_u64(up, down) >= max_u64(up, down) / 4)
		bytes /= 2;
	return max_u64(up, down) >= LEAST_PIECES * bytes ? bytes : 0;
}

/* Parts overlap by one item. */
static void scan_cut(const struct job_spec *spec, uint64_t slab_bytes, uint64_t piece_bytes,
		     struct cut *cut)
{
	uint64_t length = job_lines(spec).length, gaps = length + spec->options.include_initial - 1;
	cut->items_per_part = max_u64(piece_bytes / max_u64(slab_bytes / length, 1), 1);
	cut->parts = max_u64(divide_up(gaps, cut->items_per_part), 1);
}

/* Parts are whole hops, and a frame at least, so that all but the first and last have as many
 * frames. */
static void spectrum_cut(const struct job_spec *spec, uint64_t piece_bytes, struct cut *cut)
{
	struct framing framing = job_framing(spec);
	struct lines lines = job_lines(spec);
	if (lines.inner > 1 || framing.frames < 2)
		return;
	uint64_t out_bytes =
		spec->options.average
			? 0
			: framing.bins * dtype_bytes(job_layout(spec, ROLE_OUT)->dtype);
	uint64_t frame_bytes =
		max_u64(max_u64(framing.hop * framing.sample_bytes, out_bytes), framing.size);
	uint64_t hops = max_u64(power_of_two_within(piece_bytes / frame_bytes),
				divide_up(framing.size, framing.hop));
	cut->items_per_part = hops * framing.hop * (lines.length / framing.samples);
	cut->parts = divide_up(lines.length, cut->items_per_part);
}

static bool job_can_be_cut(const struct job *job)
{
	const struct job_spec *spec = &job->spec;
	const struct operand *in = job_operand(spec, ROLE_IN), *out = job_operand(spec, ROLE_OUT);
	/* In place, a spectrum could overwrite samples that have not been read yet, and so could a
	 * scan that writes to an array, where it holds nothing back. */
	if ((spec->op == OP_SPECTRUM || out->place == PLACE_ARRAY) &&
	    output_is_an_input(job, ROLE_OUT))
		return false;
	return (op_has_trait(spec->op, STREAMS) || op_has_option(spec->op, OPTION_AXES)) &&
	       !spec->stream.present && in->layout.count && out->layout.count &&
	       in->place != PLACE_INLINE && job_operand(spec, ROLE_BY)->place != PLACE_INLINE;
}

bool cut_choose(const struct work *work, uint64_t piece_bytes, struct cut *ret_cut)
{
	const struct job_spec *spec = &work->jobs[0]->spec;
	if (job_is_strided(spec) || !job_can_be_cut(work->jobs[0]))
		return false;
	struct cut cut = {.slabs = job_slab_count(spec), .parts = 1};
	uint64_t in_bytes = job_layout(spec, ROLE_IN)->bytes + job_layout(spec, ROLE_BY)->bytes;
	uint64_t slab_bytes = max_u64(in_bytes, job_layout(spec, ROLE_OUT)->bytes) / cut.slabs;
	/* A power of two is one or two of a transform's batch sizes. */
	cut.slabs_per_piece = power_of_two_within(piece_bytes / slab_bytes);
	if (slab_bytes > piece_bytes && spec->op == OP_SCAN)
		scan_cut(spec, slab_bytes, piece_bytes, &cut);
	else if (slab_bytes > piece_bytes && spec->op == OP_SPECTRUM)
		spectrum_cut(spec, piece_bytes, &cut);

	cut.pieces = 1 + divide_up(cut.slabs, cut.slabs_per_piece) * cut.parts;
	if (cut.pieces <= 2)
		return false;
	*ret_cut = cut;
	return true;
}
