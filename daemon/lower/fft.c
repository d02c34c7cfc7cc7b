/* The steps of a transform: rows go through a plan in chunks, repacked where the plan needs it. */
#include <math.h>

#include "daemon/lower/builder.h"

/* Bounds a chunk, and with it the scratch and the number of plans for one length. A quarter of
 * this still fills a large GPU many times over. */
#define MAX_CHUNK_ITEMS ((uint64_t)1 << 24)

/* Rows of one dtype, `pitch` items apart, of which `columns` items count. */
struct rows {
	char *memory;
	enum dtype dtype;
	uint64_t columns, pitch;
};

struct transform {
	struct plan_key key;
	bool inverse;
	double scale;
	struct rows in, out;
	/* As the plan takes and gives them. With no memory of their own, they are `in` and `out`.
	 */
	struct rows plan_in, plan_out;
	char *scratch;
};

uint64_t fft_top_rung(uint64_t length)
{
	uint64_t rung = 1;
	while (rung * FFT_RUNG_FACTOR <= MAX_CHUNK_ITEMS / length)
		rung *= FFT_RUNG_FACTOR;
	return rung;
}

static uint64_t rung_at_most(uint64_t rows, uint64_t top_rung)
{
	uint64_t rung = top_rung;
	while (rung >= FFT_RUNG_FACTOR && rung > rows)
		rung /= FFT_RUNG_FACTOR;
	return rung;
}

static uint64_t rung_at_least(uint64_t rows)
{
	uint64_t rung = 1;
	while (rung < rows)
		rung *= FFT_RUNG_FACTOR;
	return rung;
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

static double fft_scale(enum fft_norm norm, bool inverse, uint64_t length)
{
	if (norm == NORM_ORTHO)
		return 1 / sqrt((double)length);
	return inverse == (norm == NORM_BACKWARD) ? 1 / (double)length : 1;
}

static struct transform transform_of(const struct builder *builder)
{
	const struct job_spec *spec = builder->spec;
	const struct layout *in = builder_layout(builder, ROLE_IN);
	enum dtype out_dtype = builder_layout(builder, ROLE_OUT)->dtype;
	uint64_t length = job_fft_length(spec), in_columns = in->shape[in->ndim - 1];
	bool single = dtype_is_single(out_dtype);

	enum dtype complex_dtype = single ? DTYPE_COMPLEX64 : DTYPE_COMPLEX128;
	struct rows whole = {NULL, complex_dtype, length, length};
	struct rows half = {NULL, complex_dtype, length / 2 + 1, length / 2 + 1};
	struct rows real = {NULL, single ? DTYPE_FLOAT32 : DTYPE_FLOAT64, length,
			    fft_real_pitch(length)};

	struct transform t = {.key = {.kind = FFT_COMPLEX, .single = single, .length = length},
			      .inverse = spec->op == OP_IFFT || spec->op == OP_IRFFT,
			      .plan_in = whole,
			      .plan_out = whole};
	if (spec->op == OP_RFFT) {
		t.key.kind = FFT_FROM_REAL;
		t.plan_in = real;
		t.plan_out = half;
	} else if (spec->op == OP_IRFFT) {
		t.key.kind = FFT_TO_REAL;
		t.plan_in = half;
		t.plan_out = real;
	}
	t.scale = fft_scale(spec->options.norm, t.inverse, length);
	t.in = (struct rows){builder->operands[ROLE_IN], in->dtype, in_columns, in_columns};
	t.out = (struct rows){builder->operands[ROLE_OUT], out_dtype, t.plan_out.columns,
			      t.plan_out.columns};
	return t;
}

static bool plan_can_use(const struct rows *rows, const struct rows *wanted)
{
	uint64_t complex_bytes = dtype_is_single(wanted->dtype) ? 8 : 16;
	return rows->dtype == wanted->dtype && rows->columns == wanted->columns &&
	       rows->pitch == wanted->pitch && (uintptr_t)rows->memory % complex_bytes == 0;
}

static void emit_chunk(struct builder *builder, const struct transform *t, uint64_t first,
		       uint64_t count, struct backend_plan plan)
{
	struct rows in = rows_from(t->in, first), out = rows_from(t->out, first);
	/* The transform is linear, so a packing pass can do the scaling for free. */
	double scale = t->scale;
	if (t->plan_in.memory) {
		emit_convert(builder, in, t->plan_in, count, scale,
			     t->key.kind == FFT_TO_REAL ? t->key.length : 0);
		in = t->plan_in;
		scale = 1;
	}
	struct rows result = t->plan_out.memory ? t->plan_out : out;
	struct fft_step fft = {.key = t->key, .plan = plan.handle, .inverse = t->inverse};
	fft.key.batch = count;
	builder_emit(builder, (struct step){.kind = STEP_FFT,
					    .in = in.memory,
					    .out = result.memory,
					    .scratch = t->scratch,
					    .scratch_bytes = plan.scratch_bytes,
					    .fft = fft});
	if (t->plan_out.memory || scale != 1)
		emit_convert(builder, result, out, count, scale, 0);
}

static struct backend_plan plan_for(struct builder *builder, struct plan_key key, uint64_t batch)
{
	key.batch = batch;
	return builder_plan(builder, key);
}

void lower_fft(struct builder *builder)
{
	struct transform t = transform_of(builder);
	uint64_t rows = builder_layout(builder, ROLE_OUT)->count / t.out.columns;
	if (t.key.length == 1) {
		emit_convert(builder, t.in, t.out, rows, 1, 0);
		return;
	}

	/* The tail is a whole rung too: it ends at the last row and may redo some before its own.
	 */
	uint64_t body = rung_at_most(rows, fft_top_rung(t.key.length));
	uint64_t tail = rows % body ? rung_at_least(rows % body) : 0;
	struct backend_plan body_plan = plan_for(builder, t.key, body);
	struct backend_plan tail_plan = tail ? plan_for(builder, t.key, tail) : body_plan;

	t.scratch =
		builder_take(builder, max_u64(body_plan.scratch_bytes, tail_plan.scratch_bytes));
	if (t.key.kind == FFT_TO_REAL || !plan_can_use(&t.in, &t.plan_in))
		t.plan_in.memory = builder_take(builder, body * row_bytes(&t.plan_in));
	if (!plan_can_use(&t.out, &t.plan_out))
		t.plan_out.memory = builder_take(builder, body * row_bytes(&t.plan_out));
	/* A job that is only being measured may be absurdly large. */
	if (!builder->program)
		return;

	for (uint64_t first = 0; first + body <= rows; first += body)
		emit_chunk(builder, &t, first, body, body_plan);
	if (tail)
		emit_chunk(builder, &t, rows - tail, tail, tail_plan);
}
