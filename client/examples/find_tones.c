/* Finds the strongest frequency in each of many frames. The frames lie in memory from
 * griddle_alloc, which the GPU reads and writes with no copy on the CPU. */
#include <griddle.h>
#include <inttypes.h>
#include <stdio.h>

enum {
	FRAMES = 4,
	LENGTH = 1024,
	BINS = LENGTH / 2 + 1
};

struct shared {
	float frames[FRAMES][LENGTH];
	float spectra[FRAMES][BINS][2];
};

static int strongest_bin(float spectrum[BINS][2])
{
	int best = 0;
	float best_power = 0;
	for (int bin = 0; bin < BINS; bin++) {
		float power =
			spectrum[bin][0] * spectrum[bin][0] + spectrum[bin][1] * spectrum[bin][1];
		if (power > best_power) {
			best = bin;
			best_power = power;
		}
	}
	return best;
}

static void find_tones(struct griddle_conn *conn, struct shared *shared,
		       struct griddle_result *result)
{
	/* Square waves with periods of 16, 32, 64 and 128 samples. */
	for (int frame = 0; frame < FRAMES; frame++)
		for (int i = 0; i < LENGTH; i++)
			shared->frames[frame][i] = i & (8 << frame) ? 1.0F : -1.0F;

	const uint64_t shape[] = {FRAMES, LENGTH};
	struct griddle_job job = {
		.size = sizeof job,
		.op = GRIDDLE_RFFT,
		.in = {.data = shared->frames, .dtype = GRIDDLE_FLOAT32, .ndim = 2, .shape = shape},
		.out = {.data = shared->spectra,
			.dtype = GRIDDLE_COMPLEX64,
			.count = (uint64_t)FRAMES * BINS},
	};
	if (griddle_run(conn, &job, result) < 0)
		return;
	for (int frame = 0; frame < FRAMES; frame++)
		printf("%d\n", strongest_bin(shared->spectra[frame]));
	fprintf(stderr, "%s: kernel %" PRIu64 " ns, wall %" PRIu64 " ns\n", griddle_backend(conn),
		result->kernel_ns, result->wall_ns);
}

int main(void)
{
	struct griddle_conn *conn = NULL;
	struct griddle_result result = {.size = sizeof result};
	void *shared;
	if (griddle_connect(NULL, &conn, &result.error) == 0 &&
	    griddle_alloc(conn, sizeof(struct shared), &shared, &result.error) == 0)
		find_tones(conn, shared, &result);
	if (result.error.status < 0)
		fprintf(stderr, "%s\n", result.error.message);
	griddle_close(conn);
	return result.error.status != 0;
}
