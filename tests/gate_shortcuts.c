/* A shortcut waits until its lane is empty, and then runs in the thread that queued it. */
#include "tests/gate_shortcuts.h"

#include <complex.h>
#include <sched.h>

#include "daemon/items/fourier.h"
#include "daemon/items/spectrum.h"
#include "tests/check.h"

/* Longer transforms are left to the other steps, since these take quadratic time. */
#define MAX_LENGTH 1024

/* Only a job that times dozens of phases has a use for this mark, and only its times suffer. */
#define DRAIN_MARK (MAX_MARKS - 1)

static struct backend wrapped;

/* To learn whether a lane has a fault is to take it, so it is kept here for the engine. */
static struct kept_fault {
	const struct lane *lane;
	struct index_fault fault;
} kept_faults[64];

static struct index_fault *kept_fault_of(const struct lane *lane)
{
	struct kept_fault *kept = kept_faults;
	for (; kept->lane && kept->lane != lane; kept++)
		CHECK(kept + 1 < kept_faults + COUNT_OF(kept_faults));
	if (!kept->lane)
		*kept = (struct kept_fault){lane, {.position = NO_FAULT}};
	return &kept->fault;
}

static struct index_fault take_fault(struct lane *lane)
{
	struct index_fault *kept = kept_fault_of(lane), later = wrapped.take_fault(lane);
	struct index_fault first = kept->position != NO_FAULT ? *kept : later;
	kept->position = NO_FAULT;
	return first;
}

static void lane_drain(struct lane *lane)
{
	struct error err;
	CHECK_EQUAL(wrapped.mark(lane, TRACK_MAIN, DRAIN_MARK, &err), 0);
	while (!wrapped.poll(lane, DRAIN_MARK, &err))
		sched_yield();
}

/* The scan or sort that a segmented one does to `count` of its items. */
static struct step segment_step(const struct step *step, uint64_t first, uint64_t count)
{
	struct step part = *step;
	enum dtype in_dtype, out_dtype;
	if (step->kind == STEP_SEGMENT_SCAN) {
		part.kind = STEP_FOLD;
		part.fold.lines.length = count;
		part.fold.segments = (struct column){0};
		in_dtype = step->fold.in_dtype;
		out_dtype = step->fold.out_dtype;
	} else {
		CHECK_EQUAL(step->sort.rows, 1);
		part.kind = STEP_SORT;
		part.sort.columns = count;
		part.sort.segments = (struct column){0};
		in_dtype = step->sort.dtype;
		out_dtype = step->sort.indices ? DTYPE_INT64 : in_dtype;
	}
	if (first) {
		part.in = (const char *)step->in + first * dtype_bytes(in_dtype);
		part.out = (char *)step->out + first * dtype_bytes(out_dtype);
	}
	return part;
}

static void segments_run(struct lane *lane, const struct step *step, const struct column *segments)
{
	struct error err;
	for (uint64_t s = 0; s + 1 < segments->count; s++) {
		uint64_t first = column_load(segments, s), end = column_load(segments, s + 1);
		struct step part = segment_step(step, first, end - first);
		if (first < end)
			CHECK_EQUAL(wrapped.enqueue(lane, TRACK_MAIN, &part, &err), 0);
	}
	lane_drain(lane);
}

static void segment_sort_run(struct lane *lane, const struct step *step)
{
	const struct column *segments = &step->sort.segments;
	segments_run(lane, step, segments);
	/* Indices count from the start of the row, and not of their segment. */
	for (uint64_t s = 0; step->sort.indices && s + 1 < segments->count; s++)
		for (uint64_t i = column_load(segments, s); i < column_load(segments, s + 1); i++)
			((uint64_t *)step->out)[i] += column_load(segments, s);
}

/* The argsort that finds a pair sort's order. */
static struct step order_step(const struct step *step)
{
	struct step order = *step;
	order.kind = step->sort.segments.count ? STEP_SEGMENT_SORT : STEP_SORT;
	order.sort.indices = true;
	return order;
}

static void rows_reorder(const struct sort_step *sort, const uint64_t *order, const void *in,
			 enum dtype dtype, void *out)
{
	unsigned bytes = dtype_bytes(dtype);
	for (uint64_t i = 0; i < sort->rows * sort->columns; i++)
		bits_store(out, bytes, i, bits_load(in, bytes, i - i % sort->columns + order[i]));
}

static void pair_sort_run(struct lane *lane, const struct step *step)
{
	const struct sort_step *sort = &step->sort;
	CHECK(sort->indices || dtype_bytes(sort->values.dtype) <= MAX_CARRIED_BYTES);
	struct step order = order_step(step);
	if (sort->values.count)
		order.out = malloc(sort->values.count * sizeof(int64_t));
	CHECK(order.out);
	struct error err;
	if (order.kind == STEP_SEGMENT_SORT)
		segment_sort_run(lane, &order);
	else
		CHECK_EQUAL(wrapped.enqueue(lane, TRACK_MAIN, &order, &err), 0);
	lane_drain(lane);
	if (sort->keys_out)
		rows_reorder(sort, order.out, step->in, sort->dtype, sort->keys_out);
	if (sort->values.count) {
		rows_reorder(sort, order.out, sort->values.items, sort->values.dtype, step->out);
		free(order.out);
	}
}

/* The discrete Fourier transform by its definition, in place. */
static void row_transform(double complex *row, uint64_t length, bool inverse)
{
	double complex roots[MAX_LENGTH], bins[MAX_LENGTH];
	for (uint64_t k = 0; k < length; k++) {
		struct number root = root_of_unity((double)k / (double)length, inverse);
		roots[k] = root.real + root.imaginary * I;
	}
	for (uint64_t bin = 0; bin < length; bin++) {
		bins[bin] = 0;
		for (uint64_t k = 0; k < length; k++)
			bins[bin] += row[k] * roots[bin * k % length];
	}
	memcpy(row, bins, length * sizeof *row);
}

static double complex line_item(const struct step *step, uint64_t line, uint64_t k)
{
	const struct line_fft_step *fft = &step->line_fft;
	bool is_half = fft->kind == FFT_TO_REAL;
	uint64_t bin = is_half ? min_u64(k, fft->length - k) : k;
	if (bin >= fft->lines.length)
		return 0;
	struct number item =
		number_load(step->in, fft->in_dtype, line_position(&fft->lines, line, bin));
	if (is_half && (k == 0 || 2 * k == fft->length))
		return item.real;
	return item.real + (bin == k ? item.imaginary : -item.imaginary) * I;
}

static void line_fft_run(const struct step *step)
{
	const struct line_fft_step *fft = &step->line_fft;
	struct plan_key key = {.single = dtype_is_single(fft->in_dtype)};
	struct lines out = fft->lines;
	out.length = fft->kind == FFT_FROM_REAL ? fft->length / 2 + 1 : fft->length;
	for (uint64_t line = 0; line < out.outer * out.inner; line++) {
		double complex row[MAX_LENGTH];
		for (uint64_t k = 0; k < fft->length; k++)
			row[k] = fft->scale * line_item(step, line, k);
		row_transform(row, fft->length, fft->inverse);
		for (uint64_t k = 0; k < out.length; k++)
			number_store(step->out, plan_dtype(&key, fft->kind == FFT_TO_REAL),
				     line_position(&out, line, k),
				     (struct number){creal(row[k]), cimag(row[k])});
	}
}

static void short_spectrum_run(const struct step *step)
{
	const struct short_spectrum_step *spectrum = &step->short_spectrum;
	const struct frame_range *range = &spectrum->power.range;
	struct frames_step frames = {
		.lines = {range->count / range->per_line, spectrum->line_items, 1},
		.in_dtype = spectrum->in_dtype,
		.iq = spectrum->iq};
	for (uint64_t frame = range->first; frame < range->first + range->count; frame++) {
		uint64_t first = spectrum->first_sample + frame % range->per_line * spectrum->hop;
		double complex row[MAX_LENGTH] = {0};
		for (uint64_t k = 0; k < spectrum->size; k++) {
			struct number sample =
				sample_load(&frames, step->in, frame / range->per_line, first + k);
			row[k] = (sample.real + sample.imaginary * I) * spectrum->window[k];
		}
		row_transform(row, spectrum->size, false);
		float complex bins[MAX_LENGTH] = {0};
		for (uint64_t k = 0; k < spectrum->size; k++)
			bins[k] = (float complex)row[k];

		struct power_step power = spectrum->power;
		power.range = (struct frame_range){frame, 1, range->per_line};
		for (uint64_t bin = 0; bin < power.bins.count; bin++)
			power_item(&power, bins, step->out, bin);
	}
}

static int enqueue(struct lane *lane, enum track track, const struct step *step, struct error *err)
{
	struct index_fault *fault = kept_fault_of(lane);
	if (shortcut_name(step->kind)) {
		lane_drain(lane);
		*fault = take_fault(lane);
	}
	if (fault->position != NO_FAULT && step_has_trait(step->kind, HEEDS_FAULTS))
		return 0;

	if (step->kind == STEP_SEGMENT_SCAN)
		segments_run(lane, step, &step->fold.segments);
	else if (step->kind == STEP_SEGMENT_SORT)
		segment_sort_run(lane, step);
	else if (step->kind == STEP_PAIR_SORT)
		pair_sort_run(lane, step);
	else if (step->kind == STEP_LINE_FFT)
		line_fft_run(step);
	else if (step->kind == STEP_SHORT_SPECTRUM)
		short_spectrum_run(step);
	else
		return wrapped.enqueue(lane, track, step, err);
	return 0;
}

static uint64_t scratch_bytes(const struct step *step, bool in_batch)
{
	/* About what a GPU would like for a gather by parts. */
	if (step->kind == STEP_GATHER)
		return 2 * step->gather.indices.count;
	struct step order;
	if (step->kind == STEP_PAIR_SORT) {
		order = order_step(step);
		step = &order;
	}
	if (step->kind != STEP_SEGMENT_SORT)
		return shortcut_name(step->kind) ? 0 : wrapped.scratch_bytes(step, in_batch);
	struct step longest = segment_step(step, 0, step->sort.columns);
	return wrapped.scratch_bytes(&longest, in_batch);
}

static bool takes_shortcut(const struct step *step)
{
	/* As on a GPU, a scan that could be part of a batch must add in the order that it would
	 * there. */
	if (step->kind == STEP_SEGMENT_SCAN)
		return step->fold.lines.length > BATCH_ITEMS;
	if (step->kind == STEP_LINE_FFT)
		return step->line_fft.length <= MAX_LENGTH;
	if (step->kind == STEP_SHORT_SPECTRUM)
		return step->short_spectrum.size <= MAX_LENGTH;
	return step->kind == STEP_SEGMENT_SORT || step->kind == STEP_PAIR_SORT;
}

const char *shortcut_name(enum step_kind kind)
{
#define SHORTCUT_NAME(id, ...)                                                                     \
	if (kind == STEP_##id)                                                                     \
		return #id;
	SHORTCUT_STEPS(SHORTCUT_NAME)
	return NULL;
}

void shortcuts_install(struct backend *backend)
{
	wrapped = *backend;
	backend->takes_shortcut = takes_shortcut;
	backend->scratch_bytes = scratch_bytes;
	backend->enqueue = enqueue;
	backend->take_fault = take_fault;
}
