/* Sums the timings of a job's requests, and prints the line that --timing asks for. */
#include "stopwatch.h"

#include <inttypes.h>
#include <string.h>

#include "progress.h"
#include "util/display.h"

void stopwatch_start(struct stopwatch *stopwatch)
{
	*stopwatch =
		(struct stopwatch){.started_ns = now_ns(), .first_ns = UINT64_MAX, .sum.batch = 1};
}

void stopwatch_add_transfer(struct stopwatch *stopwatch, const struct griddle_result *result)
{
	stopwatch->first_ns = min_u64(stopwatch->first_ns, result->arrived_ns);
	stopwatch->last_ns = max_u64(stopwatch->last_ns, result->arrived_ns + result->total_ns);
	stopwatch->sum.clock = result->clock;
	stopwatch->sum.h2d_ns += result->h2d_ns;
	stopwatch->sum.kernel_ns += result->kernel_ns;
	stopwatch->sum.d2h_ns += result->d2h_ns;
	stopwatch->sum.device_ns += result->device_ns;
}

void stopwatch_add_job(struct stopwatch *stopwatch, const struct griddle_result *result)
{
	stopwatch_add_transfer(stopwatch, result);
	stopwatch->sum.batch = result->batch;
	stopwatch->sum.queue_ns += result->queue_ns;
	stopwatch->sum.plan_ns += result->plan_ns;
	/* One job on the general path makes that the path of the whole. */
	if (result->fft_path && stopwatch->sum.fft_path != GRIDDLE_FFT_PATH_GENERAL)
		stopwatch->sum.fft_path = result->fft_path;
}

void stopwatch_stop(struct stopwatch *stopwatch)
{
	stopwatch->sum.wall_ns = now_ns() - stopwatch->started_ns;
	stopwatch->sum.total_ns = stopwatch->last_ns ? stopwatch->last_ns - stopwatch->first_ns : 0;
}

/* NULL if there were no transforms. */
static const char *fft_path_name(const struct griddle_result *sum)
{
	if (sum->fft_path == GRIDDLE_FFT_PATH_PLAN)
		return "plan";
	return sum->fft_path == GRIDDLE_FFT_PATH_GENERAL ? "general" : NULL;
}

static const char *clock_name(const struct griddle_result *sum)
{
	return sum->clock == GRIDDLE_CLOCK_CUDA_EVENT ? "cuda_event" : "host";
}

static void print_json(const struct griddle_result *sum, const char *backend)
{
	char fft_path[32] = "";
	if (fft_path_name(sum))
		snprintf(fft_path, sizeof fft_path, ", \"fft_path\": \"%s\"", fft_path_name(sum));
	fprintf(stderr,
		"{\"backend\": \"%s\", \"clock\": \"%s\", \"wall_ns\": %" PRIu64
		", \"total_ns\": %" PRIu64 ", \"queue_ns\": %" PRIu64 ", \"plan_ns\": %" PRIu64
		", \"h2d_ns\": %" PRIu64 ", \"kernel_ns\": %" PRIu64 ", \"d2h_ns\": %" PRIu64
		", \"device_ns\": %" PRIu64 ", \"batch\": %" PRIu64 "%s}\n",
		backend, clock_name(sum), sum->wall_ns, sum->total_ns, sum->queue_ns, sum->plan_ns,
		sum->h2d_ns, sum->kernel_ns, sum->d2h_ns, sum->device_ns, sum->batch, fft_path);
}

static void print_text(const struct griddle_result *sum, const char *backend)
{
	const char *fft_path = fft_path_name(sum);
	fprintf(stderr,
		"backend=%s clock=%s wall=%s total=%s queue=%s plan=%s h2d=%s kernel=%s d2h=%s "
		"device=%s batch=%" PRIu64 "%s%s\n",
		backend, clock_name(sum), quantity_of_ns(sum->wall_ns).text,
		quantity_of_ns(sum->total_ns).text, quantity_of_ns(sum->queue_ns).text,
		quantity_of_ns(sum->plan_ns).text, quantity_of_ns(sum->h2d_ns).text,
		quantity_of_ns(sum->kernel_ns).text, quantity_of_ns(sum->d2h_ns).text,
		quantity_of_ns(sum->device_ns).text, sum->batch, fft_path ? " fft_path=" : "",
		fft_path ? fft_path : "");
}

void stopwatch_print(const struct stopwatch *stopwatch, const char *backend,
		     enum timing_style style)
{
	if (style == TIMING_NONE)
		return;
	/* The name is the daemon's, and both styles need a plain word. */
	if (backend[strspn(backend, "abcdefghijklmnopqrstuvwxyz0123456789_-")])
		backend = "unknown";
	progress_erase();
	if (style == TIMING_JSON)
		print_json(&stopwatch->sum, backend);
	else
		print_text(&stopwatch->sum, backend);
}
