/* The baseline of a library such as moderngpu, whose every call allocates and frees scratch. */
#include "tests/bench/baseline/in_process.h"
#include "tests/bench/baseline/kernels.h"

#define TIMED_ROUNDS 3
/* What moderngpu takes for one tile: where it begins and ends. It also takes a launch to fill them
 * in, which this baseline is spared. */
#define SCRATCH_BYTES (2 * sizeof(int32_t))

struct gathers {
	const struct work *work;
	cudaStream_t stream;
	const uint32_t *in;
	const int32_t *segments, *from;
	uint32_t *out;
};

static struct sample round_run(const struct gathers *gathers)
{
	const struct work *work = gathers->work;
	device_spoil(work, gathers->out);

	uint64_t start_ns = now_ns();
	for (uint64_t i = 0; i < work->count; i++) {
		void *scratch = device_alloc(SCRATCH_BYTES);
		cuda_check(kernel_interval_gather(gathers->in, gathers->segments, gathers->from + i,
						  1, gathers->out + i, 1, gathers->stream),
			   "gather");
		cuda_check(cudaFree(scratch), "free the scratch");
	}
	stream_wait(gathers->stream);
	uint64_t elapsed_ns = now_ns() - start_ns;

	device_check(work, gathers->out);
	return (struct sample){.wall_ns = elapsed_ns};
}

uint64_t interval_ns(const struct work *work)
{
	static const int32_t one_item[] = {0, 1};
	struct gathers gathers = {.work = work, .stream = device_start()};
	gathers.in = device_copy(work->in, work->bytes);
	gathers.segments = device_copy(one_item, sizeof one_item);
	gathers.from = device_copy(work->indices, work->index_bytes);
	gathers.out = device_alloc(work->bytes);

	struct sample rounds[1 + TIMED_ROUNDS];
	for (size_t i = 0; i < COUNT_OF(rounds); i++)
		rounds[i] = round_run(&gathers);
	return sample_median(rounds + 1, TIMED_ROUNDS).wall_ns / work->count;
}
