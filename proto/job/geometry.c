/* Lines, passes and frames. */
#include "proto/job/geometry.h"

#include "proto/job/domain.h"

struct lines lines_along(const struct layout *layout, uint32_t axis)
{
	struct lines lines = {1, layout->shape[axis], 1};
	for (uint32_t other = 0; other < layout->ndim; other++)
		if (other != axis)
			*(other < axis ? &lines.outer : &lines.inner) *= layout->shape[other];
	return lines;
}

struct lines job_lines(const struct job_spec *spec)
{
	const struct layout *in = job_axes_layout(spec);
	if (spec->op == OP_SCATTER && spec->options.out_length)
		return (struct lines){1, spec->options.out_length, in->shape[1]};
	if (spec->options.axis.count)
		return lines_along(in, axis_position(spec->options.axis.items[0], in->ndim));
	if (op_has_trait(spec->op, FLATTENS) || in->ndim == 0)
		return (struct lines){1, in->count, 1};
	return lines_along(in, in->ndim - 1);
}

uint64_t job_part_length(const struct job_spec *spec)
{
	if (job_has(spec, ROLE_INDICES))
		return job_layout(spec, ROLE_INDICES)->count;
	if (!op_has_option(spec->op, OPTION_OVER))
		return job_lines(spec).length;
	struct layout domain;
	job_domain(spec, &domain);
	return job_folded_length(spec, &domain);
}

bool job_has_next_part(const struct job_spec *spec)
{
	const struct job_options *options = &spec->options;
	if (!job_is_part(spec))
		return false;
	if (spec->op == OP_SCATTER)
		return !job_layout(spec, ROLE_OUT)->count;
	return options->reverse ? options->part_start > 0
				: options->part_start + job_part_length(spec) < options->part_of;
}

unsigned job_fft_passes(const struct job_spec *spec, struct fft_pass ret_passes[MAX_FFT_AXES])
{
	const struct layout *in = job_layout(spec, ROLE_IN);
	const struct axis_list *axes = &spec->options.axes, *size = &spec->options.size;
	unsigned count = max_u64(max_u64(axes->count, size->count), 1);
	bool inverse = spec->op == OP_IFFT || spec->op == OP_IRFFT;

	/* The last axis named is the real one, whose pass comes first, or for irfft last. */
	for (unsigned i = 0; i < count; i++) {
		struct fft_pass *pass = &ret_passes[spec->op == OP_IRFFT ? i : count - 1 - i];
		pass->op = i == count - 1 ? spec->op : inverse ? OP_IFFT : OP_FFT;
		pass->axis =
			axis_position(axes->count ? axes->items[i] : (int64_t)i - count, in->ndim);
		uint64_t length = in->shape[pass->axis];
		if (size->count && size->items[i] != DEFAULT_SIZE)
			pass->length = size->items[i];
		else
			pass->length = pass->op == OP_IRFFT && length ? 2 * (length - 1) : length;
	}
	return count;
}

void fft_pass_apply(const struct fft_pass *pass, struct layout *layout)
{
	bool single = dtype_transforms_as_single(layout->dtype);
	layout->dtype = pass->op == OP_IRFFT ? float_dtype_of(single) : complex_dtype_of(single);
	layout->shape[pass->axis] = pass->op == OP_RFFT ? pass->length / 2 + 1 : pass->length;
}

static uint64_t frames_in(const struct framing *framing, uint64_t samples)
{
	return samples < framing->size ? 0 : (samples - framing->size) / framing->hop + 1;
}

struct framing job_framing(const struct job_spec *spec)
{
	const struct job_options *options = &spec->options;
	enum dtype dtype = job_layout(spec, ROLE_IN)->dtype;
	unsigned items_per_sample = options->iq ? 2 : 1;
	struct framing f = {.size = options->size.items[0],
			    .complex_samples = options->iq || dtype_is_complex(dtype),
			    .sample_bytes = items_per_sample * dtype_bytes(dtype),
			    .samples_before = spec->stream.position / items_per_sample,
			    .samples = job_lines(spec).length / items_per_sample};
	f.hop = options->hop ? options->hop : f.size;
	f.bins = f.complex_samples ? f.size : f.size / 2 + 1;
	f.frames_before = frames_in(&f, f.samples_before);
	uint64_t frames_after = frames_in(&f, f.samples_before + f.samples);
	f.frames = frames_after - f.frames_before;
	if (options->average == AVERAGE_ALL)
		f.rows = frames_after > 0 && !job_has_next_part(spec);
	else if (options->average)
		f.rows = frames_after / options->average - f.frames_before / options->average;
	else
		f.rows = f.frames;
	return f;
}

uint64_t job_most_moved_items(const struct job_spec *spec)
{
	if (spec->op != OP_INTERVAL_MOVE)
		return 0;
	uint64_t longest = min_u64(job_layout(spec, ROLE_IN)->count,
				   job_layout(spec, ROLE_OUT)->count),
		 items;
	return __builtin_mul_overflow(job_layout(spec, ROLE_FROM)->count, longest, &items)
		       ? UINT64_MAX
		       : items;
}
