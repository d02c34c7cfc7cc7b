/* The general path: the steps of transforms that have no plan yet. They are Stockham's passes,
 * which need a power of two, and around them Bluestein's method for every other length. All are
 * item steps, so they are warm at any length and can run in a batch. */
#include "daemon/items/fourier.h"
#include "daemon/lower/builder.h"

/* Bounds the scratch, unless one row is longer. In single precision, this stays in a large L2. */
#define MAX_PADDED_ITEMS ((uint64_t)1 << 21)

static unsigned padded_log2_of(uint64_t length)
{
	uint64_t least = length & (length - 1) ? 2 * length - 1 : length;
	return 64 - __builtin_clzll(least - 1);
}

static uint64_t rows_at_once(const struct plan_key *key)
{
	return min_u64(key->batch, max_u64(MAX_PADDED_ITEMS >> padded_log2_of(key->length), 1));
}

/* Passes go to and fro between two of these. */
static uint64_t buffer_bytes(const struct plan_key *key)
{
	uint64_t items = (rows_at_once(key) + 1) << padded_log2_of(key->length);
	return round_up(items * dtype_bytes(complex_dtype_of(key->single)), DEVICE_ALIGNMENT);
}

uint64_t general_scratch_bytes(const struct plan_key *key)
{
	return 2 * buffer_bytes(key);
}

size_t general_usual_steps(const struct plan_key *key)
{
	/* The passes there and back, each of radix 4, and three chirp steps. */
	return padded_log2_of(key->length) + 3;
}

struct general {
	struct builder *builder;
	struct chirp_step chirp;
	char *buffers[2];
};

static char *buffer_besides(const struct general *general, const char *in)
{
	return general->buffers[in == general->buffers[0]];
}

/* Returns where the result is: in `out`, or if that is NULL in one of the buffers. */
static char *emit_passes(const struct general *general, uint64_t rows, bool inverse, const char *in,
			 char *out)
{
	struct butterfly_step pass = {.rows = rows,
				      .length_log2 = general->chirp.padded_log2,
				      .single = general->chirp.key.single,
				      .inverse = inverse};
	char *to = NULL;
	for (; pass.span_log2 < pass.length_log2; pass.span_log2 += pass.radix_log2, in = to) {
		pass.radix_log2 = min_u64(pass.length_log2 - pass.span_log2, 2);
		to = out && pass.span_log2 + pass.radix_log2 == pass.length_log2
			     ? out
			     : buffer_besides(general, in);
		builder_emit(general->builder, (struct step){.kind = STEP_BUTTERFLY,
							     .in = in,
							     .out = to,
							     .butterfly = pass});
	}
	return to;
}

static void emit_chirp(const struct general *general, enum chirp_kind kind, const char *in,
		       char *out)
{
	struct step step = {.kind = STEP_CHIRP, .in = in, .out = out, .chirp = general->chirp};
	step.chirp.kind = kind;
	builder_emit(general->builder, step);
}

static void emit_rows(const struct general *general, const char *in, char *out)
{
	const struct chirp_step *chirp = &general->chirp;
	uint64_t rows = chirp->key.batch;
	if (!chirp_is_used(chirp) && chirp->key.kind == FFT_COMPLEX) {
		emit_passes(general, rows, chirp->inverse, in, out);
		return;
	}
	char *padded = general->buffers[0];
	emit_chirp(general, CHIRP_PACK, in, padded);
	if (chirp_is_used(chirp)) {
		padded = emit_passes(general, rows + 1, false, padded, NULL);
		emit_chirp(general, CHIRP_FILTER, padded, padded);
	}
	padded = emit_passes(general, rows, chirp_is_used(chirp) || chirp->inverse, padded, NULL);
	emit_chirp(general, CHIRP_UNPACK, padded, out);
}

static uint64_t plan_row_bytes(const struct plan_key *key, bool is_real)
{
	return plan_pitch(key, is_real) * dtype_bytes(plan_dtype(key, is_real));
}

void emit_general_transform(struct builder *builder, struct fft_step fft, const char *in, char *out,
			    char *scratch)
{
	const struct plan_key *key = &fft.key;
	struct general general = {
		builder,
		{.key = *key, .inverse = fft.inverse, .padded_log2 = padded_log2_of(key->length)},
		{scratch, scratch + buffer_bytes(key)}};
	for (uint64_t first = 0; first < key->batch; first += rows_at_once(key)) {
		general.chirp.key.batch = min_u64(key->batch - first, rows_at_once(key));
		emit_rows(&general, in + first * plan_row_bytes(key, key->kind == FFT_FROM_REAL),
			  out + first * plan_row_bytes(key, key->kind == FFT_TO_REAL));
	}
}
