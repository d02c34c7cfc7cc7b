/* Times one piece of work on both sides. Timed jobs run one at a time and back to back, each into a
 * result of its own, and are checked afterwards. Warm-ups write result 0. */
#include "tests/bench/kernel/rig.h"

#include <dlfcn.h>
#include <err.h>

#include "tests/bench/kernel/check.h"
#include "tests/bench/kernel/griddle_side.h"
#include "tests/bench/kernel/work.h"
#include "tests/bench/random.h"

#define COPY_BYTES GIB

struct repeats {
	size_t warm_ups, timed;
};

/* Short jobs vary the most, and long ones take the most time to check. */
static struct repeats repeats_of(const struct bench *bench, const struct kernel_spec *spec)
{
	uint64_t bytes = kernel_spec_host_bytes(spec);
	if (bench->cpu)
		return (struct repeats){.warm_ups = 0, .timed = 1};

	size_t least = bytes > GIB ? 3 : 5;
	size_t timed = min_u64(max_u64(512 * MIB / bytes | 1, least), MAX_RESULTS - 1);
	return (struct repeats){.warm_ups = 2 + timed / 2, .timed = timed};
}

static const struct resident_baseline *baseline_load(void)
{
	struct path path = path_of_baseline(RESIDENT_MODULE);
	void *module = dlopen(path.text, RTLD_NOW);
	const struct resident_baseline *baseline = module ? dlsym(module, RESIDENT_SYMBOL) : NULL;
	if (!baseline)
		errx(EXIT_FAILURE, "cannot load the baselines: %s", dlerror());
	return baseline;
}

void rig_open(struct rig *rig, const struct bench *bench, uint64_t host_bytes)
{
	*rig = (struct rig){.bench = bench};
	private_daemon_start(&rig->daemon, bench);
	rig->host = shared_alloc(rig->daemon.conn, host_bytes);
	if (bench->cpu)
		return;

	rig->baseline = baseline_load();
	rig->baseline->open(rig->host, host_bytes);
	rig->copy_bytes_per_ns = 2.0 * COPY_BYTES / (double)rig->baseline->copy_ns(COPY_BYTES);
}

void rig_close(struct rig *rig)
{
	if (rig->baseline)
		rig->baseline->close();
	private_daemon_stop(&rig->daemon);
}

static int time_compare(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
	return (a > b) - (a < b);
}

static uint64_t median_ns(uint64_t *times_ns, size_t count)
{
	qsort(times_ns, count, sizeof *times_ns, time_compare);
	return times_ns[count / 2];
}

static void result_require(bool is_right, const struct answer *answer, const char *author)
{
	const struct kernel_spec *spec = &answer->work->spec;
	if (!is_right)
		errx(EXIT_FAILURE, "wrong result from %s: %s, 2^%u items", author, spec->name,
		     spec->log2_count);
}

/* A run on the CPU backend is a test of the harness, so it also shows that the check can fail. The
 * bit is the highest of a float's exponent. */
static void damage_check(const struct rig *rig, const struct answer *answer)
{
	const struct kernel_work *work = answer->work;
	uint32_t *words = rig->host;

	words[random_mix(work->seed) % (work->result_bytes / sizeof *words)] ^= 1u << 30;
	if (answer_matches(answer, words))
		errx(EXIT_FAILURE, "a damaged result passed the check: %s", work->spec.name);
}

static struct kernel_times griddle_measure(const struct rig *rig, struct griddle_side *side,
					   const struct answer *answer, struct repeats repeats)
{
	uint64_t kernels_ns[MAX_RESULTS], walls_ns[MAX_RESULTS];

	griddle_side_prepare(side, 1 + repeats.timed);
	for (size_t i = 0; i < repeats.warm_ups; i++)
		griddle_side_run(side, 0);
	for (size_t i = 0; i < repeats.timed; i++) {
		struct sample sample = griddle_side_run(side, 1 + i);
		kernels_ns[i] = sample.kernel_ns;
		walls_ns[i] = sample.wall_ns;
		if (answer->result_count)
			result_require(sample.count == answer->result_count, answer, "Griddle");
	}
	for (size_t i = 0; i < repeats.timed; i++) {
		griddle_side_download(side, 1 + i, rig->host);
		result_require(answer_matches(answer, rig->host), answer, "Griddle");
	}
	if (rig->bench->cpu)
		damage_check(rig, answer);
	return (struct kernel_times){median_ns(kernels_ns, repeats.timed),
				     .wall_ns = median_ns(walls_ns, repeats.timed)};
}

static uint64_t baseline_measure(const struct rig *rig, const struct answer *answer,
				 struct repeats repeats)
{
	const struct resident_baseline *baseline = rig->baseline;
	uint64_t times_ns[MAX_RESULTS];

	baseline->prepare(answer->work, 1 + repeats.timed);
	for (size_t i = 0; i < repeats.warm_ups; i++)
		baseline->run_ns(0);
	for (size_t i = 0; i < repeats.timed; i++)
		times_ns[i] = baseline->run_ns(1 + i);

	/* One result shows that the calls do the work. */
	if (!kernel_op_faces_copy(answer->work->spec.op)) {
		baseline->download(repeats.timed);
		result_require(answer_matches_baseline(answer, rig->host), answer, "the baseline");
	}
	baseline->release();
	return median_ns(times_ns, repeats.timed);
}

static void input_upload(const struct rig *rig, struct griddle_side *side, enum kernel_input input)
{
	uint64_t bytes = side->work->input_bytes[input];
	if (bytes == 0)
		return;

	kernel_work_fill(side->work, input, rig->host);
	griddle_side_upload(side, input, rig->host);
	if (rig->baseline)
		rig->baseline->upload(input, bytes);
}

struct kernel_times rig_measure(const struct rig *rig, struct kernel_spec spec)
{
	struct repeats repeats = repeats_of(rig->bench, &spec);
	struct kernel_work work;
	struct griddle_side side = {rig->daemon.conn, .work = &work};
	struct answer answer;

	kernel_work_init(&work, spec, rig->bench->seed);
	input_upload(rig, &side, INPUT_OFFSETS);
	input_upload(rig, &side, INPUT_POSITIONS);
	input_upload(rig, &side, INPUT_VALUES);
	input_upload(rig, &side, INPUT_ITEMS);
	answer_init(&answer, &work, rig->host);

	struct kernel_times times = griddle_measure(rig, &side, &answer, repeats);
	if (rig->baseline) {
		times.baseline_ns = baseline_measure(rig, &answer, repeats);
		times.floor_ns = (uint64_t)((double)kernel_work_least_traffic_bytes(&work) /
					    rig->copy_bytes_per_ns);
	}

	/* Not sooner, so that the daemon is idle while the baseline runs. */
	griddle_side_done(&side);
	answer_done(&answer);
	kernel_work_done(&work);
	return times;
}
