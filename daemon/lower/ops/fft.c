/* The steps of a transform, one axis after another. A backend may do an axis in one step. Otherwise
 * its lines become rows, which go through a plan in chunks, repacked where the plan needs it.
 *
 * Plans have batch sizes of 1, 4, 16 and so on. A job runs as a body of whole batches and a tail
 * batch, which ends at the last row and may redo a few. If it would redo many, the rest is divided
 * in the same way. So about ten plans serve every batch count of a length, and warm-up can make
 * them all. Plans share their job's scratch.
 *
 * A large job that recurs gets a fitted plan too, which takes its rows in one batch or in a few
 * equal ones. */
#include <math.h>

#include "daemon/items/fourier.h"
#include "daemon/lower/family.h"

/* Each launch costs 4 to 8 us, which is up to 10% of such a chunk of short rows (H200, kernel-fft).
 * Where a plan takes them as they lie, a larger chunk needs no buffer. */
#define MAX_UNPACKED_CHUNK_ITEMS (FFT_BATCH_FACTOR * MAX_CHUNK_ITEMS)
#define MAX_SHORT_LENGTH 16384

/* A tail that would redo more than this is split into smaller batches, since their launches cost
 * less. */
#define MAX_REDONE_ITEMS ((uint64_t)1 << 20)

/* Smaller jobs come in too many shapes to plan for each. Longer lengths have large tables, which a
 * fitted plan would hold a second time. */
#define LEAST_FITTED_ITEMS ((uint64_t)1 << 22)
#define MAX_FITTED_LENGTH ((uint64_t)1 << 21)

/* A pass over lines longer than MAX_SHORT_LENGTH costs about as much as this many copies. */
#define LONG_PASS_COPIES 3

/* For fewer items, a copy that crops costs more to launch than it spares. */
#define LEAST_CROPPED_ITEMS ((uint64_t)1 << 20)

/* Rows of one dtype, `pitch` items apart, of which `columns` items count. */
struct rows {
	char *memory;
	enum dtype dtype;
	uint64_t columns, pitch;
};

struct transform {
	struct plan_key key;
	bool inverse;
	/* Each pass applies its own share, or the sums of a later one might overflow. */
	double scale;
	struct rows in, out;
	/* As the plan takes and gives them. With no memory of their own, they are `in` and `out`.
	 */
	struct rows plan_in, plan_out;
	struct batch_sizes batch_sizes; /* set beforehand only for a fitted plan */
};

static uint64_t batch_size_within(uint64_t items, uint64_t length)
{
	uint64_t batch_size = 1;
	while (batch_size * FFT_BATCH_FACTOR <= items / length)
		batch_size *= FFT_BATCH_FACTOR;
	return batch_size;
}

static uint64_t most_chunk_items(const struct plan_key *key, bool saves_memory)
{
	bool is_short = key->kind != FFT_TO_REAL && key->length <= MAX_SHORT_LENGTH;
	return is_short && !saves_memory ? MAX_UNPACKED_CHUNK_ITEMS : MAX_CHUNK_ITEMS;
}

uint64_t fft_largest_batch_size(const struct plan_key *key)
{
	return batch_size_within(most_chunk_items(key, false), key->length);
}

static struct batch_sizes batch_sizes_of(const struct builder *builder, const struct plan_key *key,
					 uint64_t rows, bool repacks)
{
	/* At some lengths a plan's own scratch is several times its batch. */
	bool saves_memory = repacks || builder->work->is_short_of_memory;
	struct batch_sizes batch_sizes = {
		.body = batch_size_within(most_chunk_items(key, saves_memory), key->length)};
	while (batch_sizes.body >= FFT_BATCH_FACTOR && batch_sizes.body > rows)
		batch_sizes.body /= FFT_BATCH_FACTOR;
	if (rows % batch_sizes.body)
		for (batch_sizes.tail = 1; batch_sizes.tail < rows % batch_sizes.body;)
			batch_sizes.tail *= FFT_BATCH_FACTOR;
	return batch_sizes;
}

uint64_t rows_for_batch_sizes(const struct builder *builder, const struct plan_key *key,
			      uint64_t rows, bool repacks)
{
	struct batch_sizes sizes = batch_sizes_of(builder, key, rows, repacks);
	uint64_t left = rows % sizes.body;
	return (sizes.tail - left) * key->length <= MAX_REDONE_ITEMS ? rows : rows - left;
}

struct batch_sizes batch_sizes_for(struct builder *builder, struct plan_key key, uint64_t rows,
				   bool repacks)
{
	struct batch_sizes batch_sizes = batch_sizes_of(builder, &key, rows, repacks);
	if (key.length == 1)
		return batch_sizes;

	key.batch = batch_sizes.body;
	batch_sizes.body_plan = batch_sizes.tail_plan = builder_plan(builder, key);
	key.batch = batch_sizes.tail;
	if (batch_sizes.tail)
		batch_sizes.tail_plan = builder_plan(builder, key);
	/* The general path takes any batch, so only a plan is worth keeping to the batch sizes for.
	 */
	if (rows && !batch_sizes.body_plan.handle && !batch_sizes.tail_plan.handle) {
		batch_sizes.body = min_u64(rows, batch_size_within(MAX_CHUNK_ITEMS, key.length));
		batch_sizes.tail = rows % batch_sizes.body;
	}

	uint64_t scratch_bytes =
		max_u64(batch_sizes.body_plan.scratch_bytes, batch_sizes.tail_plan.scratch_bytes);
	key.batch = batch_sizes.body_plan.handle ? batch_sizes.tail : batch_sizes.body;
	/* Work that lacks a plan is measured again when it has it. */
	if ((!batch_sizes.body_plan.handle || !batch_sizes.tail_plan.handle) &&
	    !builder->work->sizing.lacks_plan)
		scratch_bytes = max_u64(scratch_bytes, general_scratch_bytes(&key));
	batch_sizes.scratch = builder_take(builder, scratch_bytes);
	if (builder_needs_only_sizes(builder))
		builder->steps += batch_sizes.body_plan.handle ? 1 : general_usual_steps(&key);
	return batch_sizes;
}

static void path_note(struct builder *builder, enum fft_path path)
{
	if (builder->program && builder->work->timing.fft_path != FFT_PATH_GENERAL)
		builder->work->timing.fft_path = path;
}

/* No better path will come for it, which is what a caller who waits for a plan wants to know. */
void emit_planless_transform(struct builder *builder, struct step step)
{
	path_note(builder, FFT_PATH_PLAN);
	builder_emit_with_scratch(builder, step);
}

void emit_transform(struct builder *builder, const struct batch_sizes *batch_sizes,
		    struct fft_step fft, const char *in, char *out)
{
	const struct backend_plan *plan = fft.key.batch == batch_sizes->body
						  ? &batch_sizes->body_plan
						  : &batch_sizes->tail_plan;
	path_note(builder, plan->handle ? FFT_PATH_PLAN : FFT_PATH_GENERAL);
	if (!plan->handle) {
		emit_general_transform(builder, fft, in, out, batch_sizes->scratch);
		return;
	}
	fft.plan = plan->handle;
	builder_emit(builder, (struct step){.kind = STEP_FFT,
					    .in = in,
					    .out = out,
					    .scratch = batch_sizes->scratch,
					    .scratch_bytes = plan->scratch_bytes,
					    .fft = fft});
}

static uint64_t row_bytes(const struct rows *rows)
{
	return rows->pitch * dtype_bytes(rows->dtype);
}

static struct rows rows_from(struct rows rows, uint64_t first)
{
	rows.memory += first * row_bytes(&rows);
	return rows;
}

static void emit_convert(struct builder *builder, struct rows in, struct rows out, uint64_t count,
			 double scale, uint64_t hermitian_length)
{
	struct convert_step convert = {.in_dtype = in.dtype,
				       .out_dtype = out.dtype,
				       .rows = count,
				       .in_pitch = in.pitch,
				       .in_columns = min_u64(in.columns, out.columns),
				       .out_columns = out.pitch,
				       .hermitian_length = hermitian_length,
				       .scale = scale};
	builder_emit(builder, (struct step){.kind = STEP_CONVERT,
					    .in = in.memory,
					    .out = out.memory,
					    .convert = convert});
}

static bool op_is_inverse(enum op op)
{
	return op == OP_IFFT || op == OP_IRFFT;
}

static double fft_scale(enum fft_norm norm, const struct fft_pass *pass)
{
	if (norm == NORM_ORTHO)
		return 1 / sqrt((double)pass->length);
	return op_is_inverse(pass->op) == (norm == NORM_BACKWARD) ? 1 / (double)pass->length : 1;
}

static struct rows plan_rows(const struct plan_key *key, bool is_real)
{
	uint64_t pitch = plan_pitch(key, is_real);
	return (struct rows){NULL, plan_dtype(key, is_real), is_real ? key->length : pitch, pitch};
}

/* `in` and `out` are whole rows, and the output's dtype is the pass's. */
static struct transform transform_of(const struct fft_pass *pass, struct rows in, struct rows out)
{
	enum fft_kind kind = pass->op == OP_RFFT    ? FFT_FROM_REAL
			     : pass->op == OP_IRFFT ? FFT_TO_REAL
						    : FFT_COMPLEX;
	struct plan_key key = {
		.kind = kind, .single = dtype_is_single(out.dtype), .length = pass->length};
	return (struct transform){.key = key,
				  .inverse = op_is_inverse(pass->op),
				  .in = in,
				  .out = out,
				  .plan_in = plan_rows(&key, kind == FFT_FROM_REAL),
				  .plan_out = plan_rows(&key, kind == FFT_TO_REAL)};
}

/* As complex numbers of their precision are. */
static bool rows_are_aligned(const struct rows *rows)
{
	return (uintptr_t)rows->memory % (dtype_is_single(rows->dtype) ? 8 : 16) == 0;
}

static bool plan_can_use(const struct rows *rows, const struct rows *wanted)
{
	return rows->dtype == wanted->dtype && rows->columns == wanted->columns &&
	       rows->pitch == wanted->pitch && rows_are_aligned(rows);
}

static bool transform_packs(const struct transform *t)
{
	return t->key.kind == FFT_TO_REAL || !plan_can_use(&t->in, &t->plan_in);
}

static bool transform_unpacks(const struct transform *t)
{
	return !plan_can_use(&t->out, &t->plan_out);
}

static bool transform_repacks(const struct transform *t)
{
	return transform_packs(t) || transform_unpacks(t);
}

static void emit_chunk(struct builder *builder, const struct transform *t, uint64_t first,
		       uint64_t count)
{
	if (!builder_begin_chunk(builder))
		return;
	struct rows in = rows_from(t->in, first), out = rows_from(t->out, first);
	double scale = t->scale;
	if (t->plan_in.memory) {
		emit_convert(builder, in, t->plan_in, count, scale,
			     t->key.kind == FFT_TO_REAL ? t->key.length : 0);
		in = t->plan_in;
		scale = 1;
	}
	struct rows result = t->plan_out.memory ? t->plan_out : out;
	struct fft_step fft = {.key = t->key, .inverse = t->inverse};
	fft.key.batch = count;
	emit_transform(builder, &t->batch_sizes, fft, in.memory, result.memory);
	if (t->plan_out.memory || scale != 1)
		emit_convert(builder, result, out, count, scale, 0);
}

static void batches_transform(struct builder *builder, struct transform t, uint64_t rows)
{
	uint64_t body = t.batch_sizes.body, tail = t.batch_sizes.tail;
	if (transform_packs(&t))
		t.plan_in.memory = builder_take(builder, body * row_bytes(&t.plan_in));
	if (transform_unpacks(&t))
		t.plan_out.memory = builder_take(builder, body * row_bytes(&t.plan_out));
	if (builder_needs_only_sizes(builder))
		return;

	for (uint64_t first = 0; first + body <= rows; first += body)
		emit_chunk(builder, &t, first, body);
	/* The tail is a whole batch size too: it ends at the last row and may redo some before its
	 * own.
	 */
	if (tail)
		emit_chunk(builder, &t, rows - tail, tail);
}

static void rows_transform(struct builder *builder, struct transform t, uint64_t rows)
{
	if (t.key.length == 1) {
		emit_convert(builder, t.in, t.out, rows, 1, 0);
		return;
	}
	if (t.batch_sizes.body) {
		builder->work->sizing.has_optional_scratch = true;
		t.batch_sizes.scratch =
			builder_take(builder, t.batch_sizes.body_plan.scratch_bytes);
		builder->steps += builder_needs_only_sizes(builder);
		batches_transform(builder, t, rows);
		return;
	}
	bool repacks = transform_repacks(&t);
	while (rows) {
		uint64_t count = rows_for_batch_sizes(builder, &t.key, rows, repacks);
		uint64_t mark = builder_mark(builder);
		t.batch_sizes = batch_sizes_for(builder, t.key, count, repacks);
		batches_transform(builder, t, count);
		builder_give_back(builder, mark);
		t.in = rows_from(t.in, count);
		t.out = rows_from(t.out, count);
		rows -= count;
	}
}

/* How many batches these rows take if they need no repacking. */
static uint64_t plan_runs_for(const struct builder *builder, const struct plan_key *key,
			      uint64_t rows)
{
	uint64_t runs = 0;
	for (uint64_t count; rows; rows -= count) {
		count = rows_for_batch_sizes(builder, key, rows, false);
		runs += divide_up(count, batch_sizes_of(builder, key, count, false).body);
	}
	return runs;
}

/* The batch size of a fitted plan for these rows, or 0 if the usual ones must do or are as good. */
static uint64_t fitted_batch_size(const struct builder *builder, const struct transform *t,
				  uint64_t rows)
{
	uint64_t length = t->key.length;
	if (length == 1 || length > MAX_FITTED_LENGTH || rows * length < LEAST_FITTED_ITEMS ||
	    !builder_allows_optional_plan(builder))
		return 0;
	uint64_t runs = divide_up(rows, most_chunk_items(&t->key, transform_repacks(t)) / length);
	return runs < plan_runs_for(builder, &t->key, rows) ? divide_up(rows, runs) : 0;
}

/* Returns false if the plan is not there, or would take the scratch past three times the rows. */
static bool transform_fit(struct builder *builder, struct transform *t, uint64_t rows,
			  uint64_t batch_size)
{
	struct plan_key key = t->key;
	key.batch = batch_size;
	struct backend_plan plan = builder_optional_plan(builder, key);
	uint64_t buffered_bytes = (transform_packs(t) ? row_bytes(&t->plan_in) : 0) +
				  (transform_unpacks(t) ? row_bytes(&t->plan_out) : 0);
	if (!plan.handle || plan.scratch_bytes + batch_size * buffered_bytes >
				    3 * rows * (row_bytes(&t->in) + row_bytes(&t->out)))
		return false;
	t->batch_sizes = (struct batch_sizes){
		.body = batch_size, .tail = rows % batch_size ? batch_size : 0, .body_plan = plan};
	return true;
}

bool builder_takes_line_fft(struct builder *builder, struct step *step)
{
	struct line_fft_step *fft = &step->line_fft;
	struct plan_key key = {fft->kind, dtype_is_single(fft->in_dtype), fft->length, 0};
	if (fft->length == 1)
		return false;
	if (!fft->plan_runs)
		fft->plan_runs = plan_runs_for(builder, &key, fft->lines.outer * fft->lines.inner);
	fft->may_use_buffers = false;
	if (builder_takes_shortcut(builder, step))
		return true;
	fft->may_use_buffers = builder_allows_optional_scratch(builder);
	if (!fft->may_use_buffers || !builder_takes_shortcut(builder, step))
		return false;
	builder->work->sizing.has_optional_scratch = true;
	return true;
}

/* The dtype in which STEP_LINE_FFT can take these items. */
static enum dtype line_dtype_for(const struct transform *t)
{
	return t->key.kind == FFT_TO_REAL || dtype_is_complex(t->in.dtype)
		       ? complex_dtype_of(t->key.single)
		       : float_dtype_of(t->key.single);
}

/* Transforms and scales the lines where they lie. Returns false if the backend would rather run
 * plans: a fitted one, or else the usual ones. */
static bool lines_transform(struct builder *builder, const struct transform *t, struct lines lines,
			    bool is_beside_fitted_plan)
{
	struct step step = {.kind = STEP_LINE_FFT,
			    .in = t->in.memory,
			    .out = t->out.memory,
			    .line_fft = {.kind = t->key.kind,
					 .in_dtype = line_dtype_for(t),
					 .lines = lines,
					 .length = t->key.length,
					 .inverse = t->inverse,
					 .out_is_aligned = rows_are_aligned(&t->out),
					 .plan_runs = is_beside_fitted_plan,
					 .spares_passes = lines.inner > 1 || transform_repacks(t) ||
							  t->scale != 1,
					 .scale = t->scale}};
	bool converts = step.line_fft.in_dtype != t->in.dtype;
	if (converts)
		step.line_fft.lines.length = min_u64(lines.length, t->plan_in.columns);
	if (!builder_takes_line_fft(builder, &step))
		return false;
	if (converts) {
		uint64_t all = lines.length * lines.inner,
			 kept = step.line_fft.lines.length * lines.inner;
		struct rows slabs = {NULL, step.line_fft.in_dtype, kept, kept};
		step.in = slabs.memory = builder_take(builder, lines.outer * row_bytes(&slabs));
		emit_convert(builder, (struct rows){t->in.memory, t->in.dtype, all, all}, slabs,
			     lines.outer, 1, 0);
	}
	emit_planless_transform(builder, step);
	return true;
}

/* Along any axis but the last, a plan needs the lines turned into rows and back. */
static void pass_lower(struct builder *builder, struct transform t, struct lines in_lines)
{
	uint64_t rows = in_lines.outer * in_lines.inner;
	uint64_t fitted = fitted_batch_size(builder, &t, rows);
	if (lines_transform(builder, &t, in_lines, fitted))
		return;
	if (fitted && !transform_fit(builder, &t, rows, fitted) &&
	    lines_transform(builder, &t, in_lines, false))
		return;
	struct lines out_lines = {in_lines.outer, t.out.columns, in_lines.inner};
	char *out = t.out.memory;
	t.in.memory = lines_as_rows(builder, t.in.memory, in_lines, t.in.dtype);
	t.out.memory = rows_for_lines(builder, out, out_lines, t.out.dtype);
	rows_transform(builder, t, rows);
	rows_to_lines(builder, t.out.memory, out, out_lines, t.out.dtype);
}

static struct rows whole_rows(char *memory, const struct layout *layout, unsigned axis)
{
	return (struct rows){memory, layout->dtype, layout->shape[axis], layout->shape[axis]};
}

static double pass_growth(const struct fft_pass *pass, const struct layout *in)
{
	return (double)pass->length / (double)in->shape[pass->axis];
}

/* Spares work on items that are cropped later, or that are padding. Complex passes can run in any
 * order, and the outermost axis is cropped just by ignoring its end. */
static void passes_arrange(struct fft_pass *passes, unsigned count, struct layout *in)
{
	for (unsigned i = 1; i < count; i++) {
		for (unsigned j = i; j && passes[j].op == passes[j - 1].op &&
				     pass_growth(&passes[j], in) < pass_growth(&passes[j - 1], in);
		     j--) {
			struct fft_pass earlier = passes[j - 1];
			passes[j - 1] = passes[j];
			passes[j] = earlier;
		}
	}
	for (unsigned i = 0; i < count; i++)
		if (lines_along(in, passes[i].axis).outer == 1)
			in->shape[passes[i].axis] =
				min_u64(in->shape[passes[i].axis], passes[i].length);
}

/* Estimates the cost of these passes, as the bytes of a copy that would take as long. */
static double passes_cost(const struct fft_pass *passes, unsigned count, struct layout layout)
{
	double bytes = 0;
	struct error cannot_happen;
	for (unsigned i = 0; i < count; i++) {
		fft_pass_apply(&passes[i], &layout);
		layout_measure(&layout, "a pass", &cannot_happen);
		bytes += (double)layout.bytes *
			 (passes[i].length > MAX_SHORT_LENGTH ? LONG_PASS_COPIES : 1);
	}
	return bytes;
}

/* Crops the axes of later passes at once, where the copy costs less than what it spares the earlier
 * passes. Returns where the input is now. */
static char *input_crop(struct builder *builder, const struct fft_pass *passes, unsigned count,
			char *in, struct layout *layout)
{
	enum dtype dtype = layout->dtype;
	bool is_float = dtype_is_complex(dtype) || dtype == float_dtype_of(dtype_is_single(dtype));
	if (!is_float || layout->count < LEAST_CROPPED_ITEMS ||
	    !builder_allows_optional_scratch(builder))
		return in;
	for (unsigned i = count - 1; i; i--) {
		const struct fft_pass *pass = &passes[i];
		struct lines lines = lines_along(layout, pass->axis);
		uint64_t kept = pass->op == OP_IRFFT ? pass->length / 2 + 1 : pass->length;
		if (kept >= lines.length)
			continue;
		struct rows all = {in, dtype, lines.length * lines.inner,
				   lines.length * lines.inner};
		struct rows cropped = {NULL, dtype, kept * lines.inner, kept * lines.inner};
		uint64_t bytes = lines.outer * row_bytes(&cropped);
		double spared_share = 1 - (double)kept / (double)lines.length;
		if (spared_share * passes_cost(passes, i, *layout) <= (double)bytes)
			continue;
		in = cropped.memory = builder_take(builder, bytes);
		builder->work->sizing.has_optional_scratch = true;
		emit_convert(builder, all, cropped, lines.outer, 1, 0);
		layout->shape[pass->axis] = kept;
	}
	return in;
}

static void lower_fft(struct builder *builder)
{
	struct layout before = *builder_layout(builder, ROLE_IN);
	/* An empty input can still be padded, but only with zeros. */
	if (before.count == 0) {
		emit_zero(builder, builder->operands[ROLE_OUT],
			  builder_layout(builder, ROLE_OUT)->bytes);
		return;
	}
	struct fft_pass passes[MAX_FFT_AXES];
	unsigned count = job_fft_passes(builder->spec, passes);
	passes_arrange(passes, count, &before);
	char *in = input_crop(builder, passes, count, builder->operands[ROLE_IN], &before);
	for (unsigned i = 0; i < count; i++) {
		struct layout after = before;
		struct error cannot_happen;
		fft_pass_apply(&passes[i], &after);
		layout_measure(&after, "a pass", &cannot_happen);
		char *out = i == count - 1 ? builder->operands[ROLE_OUT]
					   : builder_take(builder, after.bytes);
		unsigned axis = passes[i].axis;
		struct transform t = transform_of(&passes[i], whole_rows(in, &before, axis),
						  whole_rows(out, &after, axis));
		t.scale = fft_scale(builder->spec->options.norm, &passes[i]);
		uint64_t mark = builder_mark(builder);
		pass_lower(builder, t, lines_along(&before, axis));
		builder_give_back(builder, mark);
		before = after;
		in = out;
	}
}

/* For powers of two a batch is as quick as a plan and its two copies. Other lengths take three
 * times the steps. */
static bool fft_fits_batch(const struct job_spec *spec, const struct lowering *lowering)
{
	if (!lowering->general_fft || spec->options.wait_for_plan)
		return false;
	struct fft_pass passes[MAX_FFT_AXES];
	struct layout layout;
	layout_copy(&layout, job_layout(spec, ROLE_IN));
	struct error cannot_happen;
	for (unsigned i = 0, count = job_fft_passes(spec, passes); i < count; i++) {
		fft_pass_apply(&passes[i], &layout);
		layout_measure(&layout, "a pass", &cannot_happen);
		if (layout.count > BATCH_ITEMS || (passes[i].length & (passes[i].length - 1)))
			return false;
	}
	return true;
}

static void transforms_warm(struct warmer *warmer, uint64_t length)
{
	for (int single = 0; single < 2; single++)
		for (enum op op = OP_FFT; op <= OP_IRFFT; op++)
			WARM(warmer, .op = op,
			     .options = {.size = {1, {(int64_t)length}},
					 .wait_for_plan = !warmer->hints.uses_no_plan},
			     .operands = {zero_rows(float_dtype_of(single), 1, length)});
}

/* These are large enough for STEP_LINE_FFT, whose kernels differ by kind and precision. */
static void line_transforms_warm(struct warmer *warmer)
{
	if (!warmer->backend->takes_shortcut)
		return;
	for (int single = 0; single < 2; single++)
		for (enum op op = OP_IFFT; op <= OP_IRFFT; op++)
			WARM(warmer, .op = op, .options = {.size = {1, {16}}},
			     .operands = {zero_rows(float_dtype_of(single), 4096, 1)});
}

static void warm_fft(struct warmer *warmer)
{
	for (size_t i = 0; i < warmer->config->warm_fft_count; i++)
		transforms_warm(warmer, warmer->config->warm_fft[i]);
	warmer->hints.uses_no_plan = true;
	transforms_warm(warmer, FEW_ITEMS + 1);
	line_transforms_warm(warmer);
}

DEFINE_FAMILY(fft, .widens_halves = true, .fits_batch = fft_fits_batch);
