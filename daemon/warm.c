/* The warm-up jobs. They take the path of a client's, from a pinned buffer and back. */
#include "daemon/warm.h"

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

#include "daemon/log.h"
#include "daemon/lower/program.h"

/* A batch runs the first. Outside one, it and the second each have kernels of their own. */
#define FEW_ITEMS 64
#define MANY_ITEMS 16384

/* Enough to go to the lanes for bulk jobs. */
#define BULK_ITEMS (256 * KIB)

/* Submitted together, so that each of the lanes of one priority gets one. */
#define COPIES 2

#define SLOT_BYTES (2 * MIB)

/* Bulk copies then span two pinned pieces, which the driver does in another way. */
#define FIRST_SLOT_OFFSET (3 * MIB / 2)

struct warmer {
	struct engine *engine;
	struct user_quota user;
	struct sender sender;
	struct region buffer; /* a slot of zeros to read, then a slot for each copy to write */
	struct error *err;
	int status;
	struct work_hints hints;
};

static void work_run(struct warmer *warmer, struct work *works, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		works[i].sender = &warmer->sender;
		works[i].timing.arrived_ns = now_ns();
		engine_submit(warmer->engine, &works[i]);
	}
	engine_flush(warmer->engine);
	for (unsigned left = count; left;) {
		int finished_fd = engine_finished_fd(warmer->engine);
		poll(&(struct pollfd){finished_fd, POLLIN, 0}, 1, -1);
		eventfd_read(finished_fd, &(eventfd_t){0});
		struct list finished;
		engine_take_finished(warmer->engine, &finished);
		LIST_FOR_EACH(struct work, work, &finished, link) {
			left--;
			engine_settle(warmer->engine, 1);
			/* What the limits refuse now they refuse to clients too, so it need not be
			 * warm. */
			enum error_code code = work->error.code;
			if (code && code != ERROR_TOO_LARGE && warmer->status == 0)
				warmer->status = error_set(warmer->err, code, "warm-up failed: %s",
							   work->error.message);
		}
	}
}

static struct operand zeros(enum dtype dtype, uint64_t rows, uint64_t columns)
{
	struct operand operand = {.place = PLACE_BUFFER,
				  .has_shape = true,
				  .offset = FIRST_SLOT_OFFSET,
				  .layout = {.dtype = dtype, .ndim = 2, .shape = {rows, columns}}};
	struct error ignored;
	layout_measure(&operand.layout, "warm-up", &ignored);
	return operand;
}

static void flatten(struct operand *operand)
{
	operand->layout.ndim = 1;
	operand->layout.shape[0] = operand->layout.count;
}

/* Skips a job that is not valid, such as a sort of complex numbers. */
static void job_run(struct warmer *warmer, struct job_spec spec)
{
	struct error ignored;
	struct operand *out = &spec.operands[ROLE_OUT];
	out->place = PLACE_BUFFER;
	if (warmer->status < 0 || job_fit_outputs(&spec, &ignored) < 0 ||
	    max_u64(out->layout.bytes, spec.operands[ROLE_IN].layout.bytes) > SLOT_BYTES)
		return;

	struct work works[COPIES];
	struct job *jobs[COPIES];
	for (unsigned i = 0; i < COPIES; i++) {
		out->offset = FIRST_SLOT_OFFSET + (1 + i) * SLOT_BYTES;
		struct job *job = jobs[i] = must_have(calloc(1, sizeof *job));
		job->spec = spec;
		job_note_roles(job);
		FOR_EACH_ROLE(role, job) {
			job->regions[role] = &warmer->buffer;
		}
		works[i] = (struct work){.jobs = must_have(malloc(sizeof(struct job *))),
					 .job_count = 1,
					 .hints = warmer->hints};
		works[i].jobs[0] = job;
	}
	work_run(warmer, works, COPIES);
	for (unsigned i = 0; i < COPIES; i++) {
		work_done(&works[i]);
		free(jobs[i]);
	}
}

static void operations_warm(struct warmer *warmer, enum dtype dtype, uint64_t rows,
			    uint64_t columns)
{
	struct operand in = zeros(dtype, rows, columns);
	job_run(warmer, (struct job_spec){.op = OP_SCAN, .operands = {in}});
	job_run(warmer, (struct job_spec){.op = OP_SCAN,
					  .options.exclusive = true,
					  .operands = {in, [ROLE_OUT].layout.dtype = dtype}});
	job_run(warmer, (struct job_spec){.op = OP_SCAN, .options.op = SCAN_MAX, .operands = {in}});
	job_run(warmer, (struct job_spec){.op = OP_SORT, .operands = {in}});
	job_run(warmer,
		(struct job_spec){.op = OP_SORT, .options.descending = true, .operands = {in}});
	job_run(warmer, (struct job_spec){.op = OP_ARGSORT, .operands = {in}});
	job_run(warmer, (struct job_spec){.op = OP_GATHER,
					  .operands = {in, zeros(DTYPE_INT32, rows, columns)}});
}

static void large_sorts_warm(struct warmer *warmer, enum dtype dtype, uint64_t count)
{
	for (unsigned descending = 0; count && descending < 2; descending++)
		job_run(warmer, (struct job_spec){.op = OP_SORT,
						  .options.descending = descending,
						  .operands = {zeros(dtype, 1, count)}});
}

static void transforms_warm(struct warmer *warmer, uint64_t length)
{
	static const enum dtype dtypes[] = {DTYPE_FLOAT32, DTYPE_FLOAT64};
	for (size_t i = 0; i < COUNT_OF(dtypes); i++)
		for (enum op op = OP_FFT; op <= OP_IRFFT; op++)
			job_run(warmer,
				(struct job_spec){
					.op = op,
					.options = {.size = {1, {(int64_t)length}},
						    .wait_for_plan = !warmer->hints.uses_no_plan},
					.operands = {zeros(dtypes[i], 1, length)}});
}

/* The kernels that these need serve every dtype. Zeros make valid segments only for no items. */
static void item_steps_warm(struct warmer *warmer)
{
	struct operand few = zeros(DTYPE_FLOAT32, 2, FEW_ITEMS), indices = zeros(DTYPE_INT32, 1, 2);
	struct operand offsets = indices, start = zeros(DTYPE_INT32, 1, 1);
	flatten(&offsets);
	const struct axis_list first_axis = {1, {0}};
	job_run(warmer, (struct job_spec){.op = OP_SCAN, .operands = {few, [ROLE_BY] = few}});
	job_run(warmer,
		(struct job_spec){.op = OP_SORT, .options.axis = first_axis, .operands = {few}});
	job_run(warmer, (struct job_spec){.op = OP_GATHER,
					  .options.axis = first_axis,
					  .operands = {few, indices}});
	job_run(warmer, (struct job_spec){.op = OP_SEARCHSORTED,
					  .operands = {offsets, [ROLE_VALUES] = few}});
	job_run(warmer,
		(struct job_spec){.op = OP_INTERVAL_MOVE,
				  .operands = {few, [ROLE_SEGMENTS] = offsets, [ROLE_FROM] = start,
					       [ROLE_TO] = start, [ROLE_OUT] = few}});
	job_run(warmer, (struct job_spec){.op = OP_SPECTRUM,
					  .options = {.size = {1, {1}}, .average = 2},
					  .operands = {few}});
}

/* One segment of so many zeros. Its offsets lie before the slots. */
static void segment_warm(struct warmer *warmer, enum op op, int32_t count)
{
	const int32_t ends[] = {0, count};
	memcpy(warmer->buffer.memory, ends, sizeof ends);
	struct operand items = zeros(DTYPE_INT32, 1, count), offsets = zeros(DTYPE_INT32, 1, 2);
	offsets.offset = 0;
	flatten(&offsets);
	flatten(&items);
	struct operand in = op == OP_INTERVAL_EXPAND ? zeros(DTYPE_INT32, 1, 1) : items;
	job_run(warmer,
		(struct job_spec){.op = op,
				  .operands = {in, [ROLE_SEGMENTS] = offsets, [ROLE_OUT] = items}});
}

static void shortcuts_warm(struct warmer *warmer)
{
	segment_warm(warmer, OP_SCAN, MANY_ITEMS);
	segment_warm(warmer, OP_SORT, MANY_ITEMS);
	segment_warm(warmer, OP_INTERVAL_EXPAND, BULK_ITEMS);
	struct operand row = zeros(DTYPE_COMPLEX64, 1, BATCH_ITEMS);
	job_run(warmer, (struct job_spec){.op = OP_IFFT, .operands = {row}});
	job_run(warmer, (struct job_spec){.op = OP_SPECTRUM,
					  .options.size = {1, {FEW_ITEMS}},
					  .operands = {row}});
}

static void plans_warm(struct warmer *warmer, uint64_t length)
{
	for (enum fft_kind kind = FFT_COMPLEX; kind <= FFT_TO_REAL; kind++) {
		uint64_t top_batch_size =
			fft_largest_batch_size(&(struct plan_key){.kind = kind, .length = length});
		for (uint64_t batch = 1; batch <= top_batch_size; batch *= FFT_BATCH_FACTOR) {
			for (int single = 0; single < 2 && warmer->status == 0; single++) {
				struct plan_key key = {kind, single, length, batch};
				warmer->status =
					engine_preload_plan(warmer->engine, &key, warmer->err);
			}
		}
	}
}

static void jobs_warm(struct warmer *warmer, const struct backend *backend,
		      const struct config *config)
{
	warmer->hints.runs_whole = true;
	for (enum dtype dtype = DTYPE_BOOL; dtype < DTYPE_COUNT; dtype++) {
		operations_warm(warmer, dtype, 1, FEW_ITEMS);
		operations_warm(warmer, dtype, 2, FEW_ITEMS);
		operations_warm(warmer, dtype, 1, MANY_ITEMS);
		large_sorts_warm(warmer, dtype, backend->large_sort_items);
	}
	item_steps_warm(warmer);
	for (size_t i = 0; i < config->warm_fft_count; i++)
		transforms_warm(warmer, config->warm_fft[i]);
	warmer->hints.uses_no_plan = true;
	transforms_warm(warmer, FEW_ITEMS + 1);
	if (backend->takes_shortcut)
		shortcuts_warm(warmer);

	warmer->hints = (struct work_hints){.piece_bytes = SLOT_BYTES / 2};
	operations_warm(warmer, DTYPE_UINT32, 1, BULK_ITEMS);
	operations_warm(warmer, DTYPE_UINT32, 1, FEW_ITEMS);
}

int warm_up(struct engine *engine, const struct backend *backend, const struct config *config,
	    struct error *err)
{
	struct warmer warmer = {.engine = engine,
				.buffer = {.kind = REGION_BUFFER,
					   .bytes = FIRST_SLOT_OFFSET + (1 + COPIES) * SLOT_BYTES},
				.err = err};
	engine_user_quota_init(engine, &warmer.user, NO_USER, config->limits);
	sender_init(&warmer.sender, &warmer.user);
	warmer.buffer.quota = &warmer.user.pinned_quota;
	if (config->warm_fft_count)
		engine_start_plan_helper(engine);
	for (size_t i = 0; i < config->warm_fft_count; i++)
		plans_warm(&warmer, config->warm_fft[i]);
	if (warmer.status < 0)
		return warmer.status;
	engine_preload_remembered_plans(engine);
	warmer.status = engine_start(engine, err);
	if (warmer.status < 0)
		return warmer.status;

	if (!buffer_map(&warmer.buffer, -1))
		return error_set_errno(err, ERROR_SYSTEM, "cannot map memory for warm-up");

	work_run(&warmer, &(struct work){.kind = WORK_ATTACH, .subject = &warmer.buffer}, 1);
	jobs_warm(&warmer, backend, config);
	engine_expect_release(&warmer.buffer);
	work_run(&warmer, &(struct work){.kind = WORK_RELEASE, .subject = &warmer.buffer}, 1);
	engine_note_warm(engine);
	return warmer.status;
}
