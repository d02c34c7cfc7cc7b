/* Transforms through FFTW. Its planner is not thread-safe; the daemon plans on one thread. */
#include <fftw3.h>
#include <inttypes.h>

#include "daemon/cpu/cpu.h"

/* Plans run on memory of any alignment, and FFTW_ESTIMATE touches none while planning. */
#define PLAN_FLAGS (FFTW_ESTIMATE | FFTW_UNALIGNED)

/* FFTW does not tell what a plan holds. This guesses one table for each direction. */
#define TABLE_ITEMS_PER_POINT 2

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

void cpu_plan_free(const struct plan_key *key, void *handle)
{
	struct cpu_plan *plan = handle;
	if (key->single) {
		fftwf_destroy_plan(plan->forward);
		fftwf_destroy_plan(plan->inverse);
	} else {
		fftw_destroy_plan(plan->forward);
		fftw_destroy_plan(plan->inverse);
	}
	free(plan);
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
	uint64_t item_bytes = key->single ? sizeof(fftwf_complex) : sizeof(fftw_complex);
	*ret_plan = (struct backend_plan){
		.handle = plan, .held_bytes = key->length * TABLE_ITEMS_PER_POINT * item_bytes};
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
