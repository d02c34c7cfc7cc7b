/* Transforms through FFTW. Its planner is not thread-safe; the daemon plans on one thread. */
#include <fftw3.h>
#include <inttypes.h>

#include "daemon/cpu/cpu.h"
#include "daemon/cpu/heap.h"

/* Plans run on memory of any alignment, and FFTW_ESTIMATE touches none while planning. */
#define PLAN_FLAGS (FFTW_ESTIMATE | FFTW_UNALIGNED)

/* A plan's nodes and its shortest tables. */
#define PLAN_BASE_BYTES (64 * KIB)

/* Up to this length FFTW may keep two sets of twiddle factors, and not one. */
#define MAX_DOUBLED_LENGTH (32 * KIB)

/* FFTW fixes the direction in the plan. A real transform has only one of the two. */
struct cpu_plan {
	void *forward, *inverse;
};

static void *fftw_plan_make(const struct plan_key *key, bool inverse)
{
	/* The planner only needs to see that the transform is out of place. */
	static fftw_complex in_placeholder, out_placeholder;
	void *in = in_placeholder, *out = out_placeholder;

	ptrdiff_t length = (ptrdiff_t)key->length, half = length / 2 + 1;
	ptrdiff_t real_pitch = (ptrdiff_t)fft_real_pitch(key->length);
	fftw_iodim64 axis = {length, 1, 1}, batch = {(ptrdiff_t)key->batch, length, length};
	int sign = inverse ? FFTW_BACKWARD : FFTW_FORWARD;
	switch (key->kind) {
	case FFT_FROM_REAL:
		batch.is = real_pitch;
		batch.os = half;
		if (key->single)
			return fftwf_plan_guru64_dft_r2c(1, &axis, 1, &batch, in, out, PLAN_FLAGS);
		return fftw_plan_guru64_dft_r2c(1, &axis, 1, &batch, in, out, PLAN_FLAGS);
	case FFT_TO_REAL:
		batch.is = half;
		batch.os = real_pitch;
		if (key->single)
			return fftwf_plan_guru64_dft_c2r(1, &axis, 1, &batch, in, out, PLAN_FLAGS);
		return fftw_plan_guru64_dft_c2r(1, &axis, 1, &batch, in, out, PLAN_FLAGS);
	default:
		if (key->single)
			return fftwf_plan_guru64_dft(1, &axis, 1, &batch, in, out, sign,
						     PLAN_FLAGS);
		return fftw_plan_guru64_dft(1, &axis, 1, &batch, in, out, sign, PLAN_FLAGS);
	}
}

static uint64_t prime_factors_sum(uint64_t length)
{
	uint64_t sum = 0;
	for (uint64_t factor = 2; factor * factor <= length; factor++)
		for (; length % factor == 0; length /= factor)
			sum += factor;
	return sum + length;
}

/* FFTW does not tell what a plan holds, so this follows the heap's growth with FFTW 3.3.10. There
 * are twiddle factors for the length, and a large prime factor becomes a padded convolution with
 * tables of its own. */
static uint64_t plan_held_bytes(const struct plan_key *key)
{
	uint64_t twiddles = key->length + min_u64(key->length, MAX_DOUBLED_LENGTH);
	uint64_t primes = prime_factors_sum(key->length);
	uint64_t items = twiddles + 7 * primes;
	if (key->kind != FFT_COMPLEX)
		items = twiddles * 3 / 4 + (key->length % 2 ? 2 : 4) * primes;
	return PLAN_BASE_BYTES +
	       items * (key->single ? sizeof(fftwf_complex) : sizeof(fftw_complex));
}

/* FFTW's wisdom, its notes on each problem that it has planned, would pile up for ever. */
void cpu_plan_free(const struct plan_key *key, void *handle)
{
	struct cpu_plan *plan = handle;
	if (key->single) {
		fftwf_destroy_plan(plan->forward);
		fftwf_destroy_plan(plan->inverse);
		fftwf_forget_wisdom();
	} else {
		fftw_destroy_plan(plan->forward);
		fftw_destroy_plan(plan->inverse);
		fftw_forget_wisdom();
	}
	free(plan);
	heap_note_freed(plan_held_bytes(key));
}

int cpu_plan_new(const struct plan_key *key, struct backend_plan *ret_plan, struct error *err)
{
	struct cpu_plan *plan = calloc(1, sizeof *plan);
	if (!plan)
		return error_set(err, ERROR_OUT_OF_MEMORY, "no memory for a plan");
	bool forward = key->kind != FFT_TO_REAL, inverse = key->kind != FFT_FROM_REAL;
	plan->forward = forward ? fftw_plan_make(key, false) : NULL;
	plan->inverse = inverse ? fftw_plan_make(key, true) : NULL;
	if ((forward && !plan->forward) || (inverse && !plan->inverse)) {
		cpu_plan_free(key, plan);
		return error_set(err, ERROR_DEVICE_ERROR, "FFTW has no plan for length %" PRIu64,
				 key->length);
	}
	*ret_plan = (struct backend_plan){.handle = plan, .held_bytes = plan_held_bytes(key)};
	return 0;
}

void cpu_fft(const struct step *step)
{
	const struct cpu_plan *plans = step->fft.plan;
	void *plan = step->fft.inverse ? plans->inverse : plans->forward;
	void *in = (void *)step->in, *out = step->out;
	enum fft_kind kind = step->fft.key.kind;
	if (step->fft.key.single) {
		if (kind == FFT_COMPLEX)
			fftwf_execute_dft(plan, in, out);
		else if (kind == FFT_FROM_REAL)
			fftwf_execute_dft_r2c(plan, in, out);
		else
			fftwf_execute_dft_c2r(plan, in, out);
	} else {
		if (kind == FFT_COMPLEX)
			fftw_execute_dft(plan, in, out);
		else if (kind == FFT_FROM_REAL)
			fftw_execute_dft_r2c(plan, in, out);
		else
			fftw_execute_dft_c2r(plan, in, out);
	}
}

void cpu_fft_done(void)
{
	fftw_cleanup();
	fftwf_cleanup();
}
