/* The steps of a spectrum: a chunk at a time, frames are cut, transformed, and squared or summed.
 *
 * A stream keeps the sums of its unfinished mean, and after them its last size - 1 samples. */
#include "daemon/items/fourier.h"
#include "daemon/lower/family.h"

struct spectrum {
	struct builder *builder;
	struct framing framing;
	uint64_t lines;
	const char *samples;
	struct frames_step frames;
	struct power_step power;
	char *sums; /* NULL if there is no mean */
};

static uint64_t sums_bytes(const struct framing *framing)
{
	return round_up(framing->bins * sizeof(double), DEVICE_ALIGNMENT);
}

static uint64_t kept_bytes(const struct framing *framing)
{
	return (framing->size - 1) * framing->sample_bytes;
}

static uint64_t spectrum_stream_bytes(const struct job_spec *spec)
{
	struct framing framing = job_framing(spec);
	return sums_bytes(&framing) + kept_bytes(&framing);
}

/* Puts the kept samples before the new ones, and keeps the last of them all. */
static void stream_join(struct spectrum *s)
{
	struct builder *builder = s->builder;
	const struct framing *f = &s->framing;
	char *state = region_memory(builder->job->stream), *kept = state + sums_bytes(f);
	uint64_t new_bytes = builder_layout(builder, ROLE_IN)->bytes;
	if (builder->spec->stream.is_new)
		emit_zero(builder, state, spectrum_stream_bytes(builder->spec));

	char *joined = builder_take(builder, kept_bytes(f) + new_bytes);
	emit_copy(builder, kept, joined, kept_bytes(f));
	emit_copy(builder, s->samples, joined + kept_bytes(f), new_bytes);
	emit_copy(builder, joined + new_bytes, kept, kept_bytes(f));
	s->samples = joined;
	s->frames.first_sample = f->frames_before * f->hop + (f->size - 1) - f->samples_before;
}

static void sums_begin(struct spectrum *s)
{
	struct builder *builder = s->builder;
	bool one_mean = s->power.average == AVERAGE_ALL;
	s->power.frames_summed = one_mean ? 0 : s->framing.frames_before % s->power.average;
	s->power.sums_per_line = one_mean ? 1 : s->framing.rows + 1;
	uint64_t row_bytes = s->framing.bins * sizeof(double);
	uint64_t bytes = s->lines * s->power.sums_per_line * row_bytes;
	s->sums = builder_take(builder, bytes);
	emit_zero(builder, s->sums, bytes);
	if (builder->spec->stream.present)
		emit_copy(builder, region_memory(builder->job->stream), s->sums, row_bytes);
}

static void sums_end(const struct spectrum *s)
{
	struct builder *builder = s->builder;
	const struct framing *f = &s->framing;
	uint64_t frames =
		s->power.average == AVERAGE_ALL ? f->frames_before + f->frames : s->power.average;
	struct means_step means = {s->power.bins, s->lines, f->rows, s->power.sums_per_line,
				   (double)frames};
	if (f->rows)
		builder_emit(builder, (struct step){.kind = STEP_MEANS,
						    .in = s->sums,
						    .out = builder->operands[ROLE_OUT],
						    .means = means});
	uint64_t row_bytes = f->bins * sizeof(double);
	if (builder->spec->stream.present)
		emit_copy(builder, s->sums + (s->power.sums_per_line - 1) * row_bytes,
			  region_memory(builder->job->stream), row_bytes);
}

static void emit_window(const struct spectrum *s, enum dtype dtype, char *out)
{
	struct window_step window = {s->builder->spec->options.window, dtype, s->framing.size};
	builder_emit(s->builder, (struct step){.kind = STEP_WINDOW, .out = out, .window = window});
}

/* Returns false if the backend has no kernel that does it all. */
static bool short_frames_lower(const struct spectrum *s)
{
	struct builder *builder = s->builder;
	const struct frames_step *frames = &s->frames;
	if (s->power.bins.dtype != DTYPE_FLOAT32 || frames->lines.inner != 1 ||
	    frames->size > UINT16_MAX)
		return false;
	struct step step = {.kind = STEP_SHORT_SPECTRUM,
			    .in = s->samples,
			    .out = s->sums ? s->sums : builder->operands[ROLE_OUT],
			    .short_spectrum = {s->power, frames->in_dtype, frames->iq,
					       (uint16_t)frames->size, frames->lines.length,
					       frames->first_sample, frames->hop}};
	step.short_spectrum.power.range =
		(struct frame_range){0, s->lines * s->framing.frames, s->framing.frames};
	if (!builder_takes_shortcut(builder, &step))
		return false;

	char *window = builder_take(builder, frames->size * sizeof(float));
	emit_window(s, DTYPE_FLOAT32, window);
	step.short_spectrum.window = (const float *)window;
	emit_planless_transform(builder, step);
	return true;
}

/* Takes room for this many frames. */
static char *frames_take(const struct spectrum *s, uint64_t count)
{
	return builder_take(s->builder,
			    count * s->frames.out_pitch * dtype_bytes(s->frames.out_dtype));
}

static char *bins_take(const struct spectrum *s, uint64_t count)
{
	return builder_take(s->builder,
			    count * s->framing.bins * 2 * dtype_bytes(s->power.bins.dtype));
}

/* Begins a chunk of these frames, which zeros fill up to so many rows. */
static void emit_frames(struct spectrum *s, uint64_t first, uint64_t count, uint64_t rows,
			char *cut)
{
	s->frames.range = s->power.range = (struct frame_range){first, count, s->framing.frames};
	s->frames.out_rows = rows;
	builder_emit(s->builder, (struct step){.kind = STEP_FRAMES,
					       .in = s->samples,
					       .out = cut,
					       .frames = s->frames});
}

static void emit_power(const struct spectrum *s, const char *bins)
{
	builder_emit(s->builder,
		     (struct step){.kind = STEP_POWER,
				   .in = bins,
				   .out = s->sums ? s->sums : s->builder->operands[ROLE_OUT],
				   .power = s->power});
}

/* Transforms all frames in equal chunks with no plan. Returns false if the backend declines. */
static bool planless_frames_lower(struct spectrum *s, const struct plan_key *key, uint64_t count)
{
	struct builder *builder = s->builder;
	uint64_t rows =
		divide_up(count, divide_up(count, max_u64(MAX_CHUNK_ITEMS / key->length, 1)));
	struct step step = {.kind = STEP_LINE_FFT,
			    .line_fft = {.kind = key->kind,
					 .in_dtype = s->frames.out_dtype,
					 .lines = {rows, key->length, 1},
					 .length = key->length,
					 .scale = 1}};
	/* These chunks can be larger than a plan's. */
	if (!builder_allows_optional_scratch(builder) || !builder_takes_line_fft(builder, &step))
		return false;
	builder->work->sizing.has_optional_scratch = true;
	s->frames.out_pitch = key->length;
	char *cut = frames_take(s, rows), *bins = bins_take(s, rows);
	step.in = cut;
	step.out = bins;
	if (builder_needs_only_sizes(builder)) {
		emit_planless_transform(builder, step);
		return true;
	}
	for (uint64_t first = 0; first < count; first += rows) {
		if (!builder_begin_chunk(builder))
			continue;
		emit_frames(s, first, min_u64(count - first, rows), rows, cut);
		emit_planless_transform(builder, step);
		emit_power(s, bins);
	}
	return true;
}

/* Transforms these frames in batches of a body's size, and one of a tail's. */
static void batches_lower(struct spectrum *s, struct plan_key key, uint64_t first, uint64_t count)
{
	struct builder *builder = s->builder;
	struct batch_sizes sizes = batch_sizes_for(builder, key, count, true);
	s->frames.out_pitch = plan_pitch(&key, key.kind == FFT_FROM_REAL);
	char *cut = frames_take(s, sizes.body);
	char *bins = key.length == 1 ? cut : bins_take(s, sizes.body);
	if (builder_needs_only_sizes(builder))
		return;
	for (uint64_t done = 0; done < count; done += sizes.body) {
		if (!builder_begin_chunk(builder))
			continue;
		key.batch = count - done < sizes.body ? sizes.tail : sizes.body;
		emit_frames(s, first + done, min_u64(count - done, sizes.body), key.batch, cut);
		if (key.length > 1)
			emit_transform(builder, &sizes, (struct fft_step){.key = key}, cut, bins);
		emit_power(s, bins);
	}
}

static void frames_lower(struct spectrum *s)
{
	struct builder *builder = s->builder;
	const struct framing *f = &s->framing;
	/* One sample is its own transform. */
	bool is_complex = f->complex_samples || f->size == 1;
	struct plan_key key = {is_complex ? FFT_COMPLEX : FFT_FROM_REAL,
			       s->power.bins.dtype == DTYPE_FLOAT32, f->size, 0};
	s->frames.out_dtype = plan_dtype(&key, !is_complex);
	char *window = builder_take(builder, f->size * sizeof(double));
	s->frames.window = (const double *)window;
	emit_window(s, DTYPE_FLOAT64, window);

	uint64_t all = s->lines * f->frames;
	if (planless_frames_lower(s, &key, all))
		return;
	for (uint64_t first = 0, count; first < all; first += count) {
		uint64_t mark = builder_mark(builder);
		count = rows_for_batch_sizes(builder, &key, all - first, true);
		batches_lower(s, key, first, count);
		builder_give_back(builder, mark);
	}
}

static void lower_spectrum(struct builder *builder)
{
	const struct job_spec *spec = builder->spec;
	const struct job_options *options = &spec->options;
	struct lines lines = job_lines(spec);
	struct spectrum s = {.builder = builder,
			     .framing = job_framing(spec),
			     .lines = lines.outer * lines.inner,
			     .samples = builder->operands[ROLE_IN]};
	s.frames = (struct frames_step){.lines = lines,
					.in_dtype = builder_layout(builder, ROLE_IN)->dtype,
					.iq = options->iq,
					.hop = s.framing.hop,
					.size = s.framing.size};
	s.power = (struct power_step){.bins = {builder_layout(builder, ROLE_OUT)->dtype,
					       s.framing.bins, options->shift, options->db},
				      .average = options->average};
	if (spec->stream.present)
		stream_join(&s);
	else if (builder_layout(builder, ROLE_OUT)->count == 0)
		return;

	if (options->average)
		sums_begin(&s);
	if (s.framing.frames && !short_frames_lower(&s))
		frames_lower(&s);
	if (options->average)
		sums_end(&s);
}

static void warm_spectrum(struct warmer *warmer)
{
	warmer->hints.uses_no_plan = true;
	WARM(warmer, .op = OP_SPECTRUM, .options = {.size = {1, {1}}, .average = 2},
	     .operands = {zero_rows(DTYPE_FLOAT32, 2, FEW_ITEMS)});
	WARM(warmer, .op = OP_SPECTRUM, .options.size = {1, {FEW_ITEMS}},
	     .operands = {zero_rows(DTYPE_COMPLEX64, 1, BATCH_ITEMS)});
}

DEFINE_FAMILY(spectrum, .widens_halves = true, .stream_bytes = spectrum_stream_bytes);
