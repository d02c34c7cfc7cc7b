/* Runs jobs whose large operands are files and pipes, which libgriddle has us read and write a slot
 * of its staging buffer at a time. The library chooses whether a job goes in pieces.
 *
 * The I/O pool makes the plain copies from and to files. The rest, such as pipes, text and plots,
 * is done at once by the main thread. */
#include "client/lib/public/run_io.h"
#include "device_limit.h"
#include "progress.h"
#include "reader.h"
#include "run.h"
#include "writer.h"

_Static_assert(JOB_IO_MAX_SLOTS + 2 * FILE_MAP_MAX_PREPARERS <= IO_POOL_MAX_TASKS,
	       "the pool's queue has room for every task");

/* The copies of one slot that any thread may make. They stop at the first that fails. */
struct slot_copies {
	struct io_task task;
	struct file_io *files;
	struct io_range ranges[JOB_IO_MAX_RANGES];
	unsigned count, done_count;
	int error;         /* 0 or a negative errno */
	size_t read_bytes; /* of the last range */
};

struct file_io {
	struct job_io io;
	struct run *run;
	int status;
	bool seeks_count;             /* so it is no failure if the result does not fit */
	uint64_t in_bytes, out_bytes; /* of all the readers, and of all the writers */
	uint64_t moved_bytes;         /* of those that the progress line counts */
	struct reader readers[ROLE_OUT];
	struct writer writers[ROLE_COUNT - ROLE_OUT];
	struct slot_copies slots[JOB_IO_MAX_SLOTS];
};

static struct file_io *files_of(struct job_io *io)
{
	return CONTAINER_OF(io, struct file_io, io);
}

static struct writer *writer_of(struct file_io *files, enum role role)
{
	return &files->writers[role - ROLE_OUT];
}

static void status_note(struct file_io *files, int status)
{
	files->status = status;
	files->io.has_failed = status;
}

/* Pieces count what they read, if they read anything. A whole job has a phase for each way. */
static void progress_note(struct file_io *files, struct io_range range)
{
	bool is_output = role_is_output(range.role);
	if (files->io.is_in_pieces) {
		if (!is_output || !files->in_bytes)
			progress_advance(range.bytes);
		return;
	}
	if (is_output && files->moved_bytes == files->in_bytes)
		progress_phase("downloading", files->out_bytes);
	progress_advance(range.bytes);
	files->moved_bytes += range.bytes;
	if (files->moved_bytes == files->in_bytes)
		progress_phase("computing", 0);
}

static void copies_make(struct io_task *task)
{
	struct slot_copies *slot = CONTAINER_OF(task, struct slot_copies, task);
	for (; slot->done_count < slot->count; slot->done_count++) {
		struct io_range range = slot->ranges[slot->done_count];
		slot->read_bytes = range.bytes;
		if (role_is_output(range.role)) {
			slot->error =
				output_write_at(&writer_of(slot->files, range.role)->result->output,
						range.memory, range.bytes, range.begin);
		} else {
			const struct reader *reader = &slot->files->readers[range.role];
			slot->error = source_read_at(reader->file, range.memory, range.bytes,
						     reader->file_offset + range.begin,
						     &slot->read_bytes);
		}
		if (slot->error || slot->read_bytes < range.bytes)
			return;
	}
}

static int copy_explain(const struct slot_copies *slot)
{
	struct io_range range = slot->ranges[slot->done_count];
	if (role_is_output(range.role))
		return output_fail(&writer_of(slot->files, range.role)->result->output,
				   slot->error);
	const struct reader *reader = &slot->files->readers[range.role];
	return input_fail_at(reader->input, reader->file_offset + range.begin + slot->read_bytes,
			     slot->error);
}

static void io_begin(struct job_io *io)
{
	struct file_io *files = files_of(io);
	struct io_pool *pool = &files->run->io_pool;
	run_map_results(files->run, UINT64_MAX);
	for (enum role role = 0; !files->status && role < ROLE_COUNT; role++) {
		uint64_t step_back = io->step_back_bytes[role];
		if (role_is_output(role))
			status_note(files, writer_begin(writer_of(files, role), step_back, pool));
		else if (files->readers[role].input)
			status_note(files, reader_begin(&files->readers[role], step_back,
							pool->thread_count));
	}
	if (io->is_in_pieces)
		progress_phase("streaming", files->in_bytes ? files->in_bytes : files->out_bytes);
	else if (files->in_bytes)
		progress_phase("uploading", files->in_bytes);
}

/* Returns false if the range is left for copies_make. */
static bool range_copy_now(struct file_io *files, struct io_range range)
{
	if (role_is_output(range.role)) {
		status_note(files, writer_take(writer_of(files, range.role), range));
		return !writer_of(files, range.role)->is_direct;
	}
	struct reader *reader = &files->readers[range.role];
	if (!reader->file)
		status_note(files, reader_read_next(reader, range));
	return !reader->file;
}

static void io_start(struct job_io *io, unsigned number, const struct io_range *ranges,
		     unsigned count)
{
	struct file_io *files = files_of(io);
	struct slot_copies *slot = &files->slots[number];
	for (unsigned i = 0; !files->status && i < count; i++) {
		if (range_copy_now(files, ranges[i]))
			progress_note(files, ranges[i]);
		else
			slot->ranges[slot->count++] = ranges[i];
	}
	if (!slot->count || files->status)
		return;
	slot->files = files;
	slot->task.run = copies_make;
	if (files->run->io_pool.thread_count)
		io_pool_post(&files->run->io_pool, &slot->task);
	else
		copies_make(&slot->task);
}

static bool io_is_busy(struct job_io *io, unsigned number)
{
	struct file_io *files = files_of(io);
	struct slot_copies *slot = &files->slots[number];
	if (slot->task.pending)
		return true;
	for (unsigned i = 0; i < slot->done_count; i++)
		progress_note(files, slot->ranges[i]);
	if (slot->done_count < slot->count && !files->status)
		status_note(files, copy_explain(slot));
	slot->count = slot->done_count = 0;
	return false;
}

static void io_wait(struct job_io *io)
{
	io_pool_wait_for_any(&files_of(io)->run->io_pool);
}

static bool is_same_file(int a, int b)
{
	struct stat a_info, b_info;
	return fstat(a, &a_info) == 0 && fstat(b, &b_info) == 0 && a_info.st_dev == b_info.st_dev &&
	       a_info.st_ino == b_info.st_ino;
}

/* Whether this result may be written while this input is still being read. */
static enum io_cutting cutting_between(const struct input *input, const struct result *result)
{
	if (!input || !result || result->kind != RESULT_FILE ||
	    sink_is_new_file(&result->output.sink))
		return IO_CUT_FREELY;
	if (input->source.seekable)
		return is_same_file(input->source.fd, result->output.sink.fd) ? IO_CUT_NEVER
									      : IO_CUT_FREELY;
	/* A caller at both ends may write all of the input before it reads anything, and both of us
	 * would then block. That risk is worth taking only for a job that cannot fit whole. */
	return IO_CUT_IF_TOO_LARGE;
}

static void reader_add(struct file_io *files, enum role role, struct job_input *in)
{
	files->readers[role].input = &in->input;
	files->in_bytes += in->place.layout.bytes;
}

static void writer_add(struct file_io *files, enum role role, struct result *result, bool keeps)
{
	writer_of(files, role)->result = keeps ? result : NULL;
	files->out_bytes += result->place.layout.bytes;
	for (enum role in = 0; in < ROLE_OUT; in++)
		files->io.cutting = max_u64(files->io.cutting,
					    cutting_between(files->readers[in].input, result));
}

static int failure_report(const struct file_io *files, const struct griddle_error *error)
{
	int status =
		error_lacks_room(error) && !files->io.is_in_pieces
			? device_limit_check(files->run->conn, files->in_bytes + files->out_bytes)
			: 0;
	return status ? status : fail_library(error);
}

static int files_run(struct file_io *files, const struct griddle_job *job,
		     struct griddle_result *result)
{
	files->io.begin = io_begin;
	files->io.start = io_start;
	files->io.is_busy = io_is_busy;
	files->io.wait = io_wait;
	bool has_failed = job_io_run(files->run->conn, job, &files->io, result) < 0 &&
			  !(files->seeks_count && result->count);
	int status = has_failed && !files->status ? failure_report(files, &result->error)
						  : files->status;
	for (size_t i = 0; i < COUNT_OF(files->writers); i++) {
		status = status ? status : writer_finish(&files->writers[i]);
		writer_done(&files->writers[i]);
	}
	for (size_t i = 0; i < COUNT_OF(files->readers); i++)
		reader_done(&files->readers[i]);
	return status;
}

/* The job has the run's own inputs, or some of them. */
static void readers_add(struct file_io *files, const struct griddle_job *job)
{
	struct run *run = files->run;
	FOR_EACH_ROLE(role, job_roles(job) & ROLES_INPUTS & ~HAS(INITIAL)) {
		struct job_input *in = job_input_of(run, job_field(&run->job, role));
		if (place_is_streamed(&in->place))
			reader_add(files, role, in);
	}
}

int file_io_compute(struct run *run, bool keeps_results, uint64_t *ret_count)
{
	struct file_io files = {.run = run};
	readers_add(&files, &run->job);
	for (size_t i = 0; i < run->result_count; i++)
		if (place_is_streamed(&run->results[i].place))
			writer_add(&files, run->results[i].role, &run->results[i], keeps_results);

	struct griddle_result result = {.size = sizeof result};
	int status = files_run(&files, &run->job, &result);
	stopwatch_add_job(&run->stopwatch, &result);
	*ret_count = result.count;
	return status;
}

int file_io_look_ahead(struct run *run, const struct griddle_job *job, uint64_t *ret_count)
{
	struct file_io files = {.run = run, .seeks_count = ret_count};
	readers_add(&files, job);
	struct griddle_result result = {.size = sizeof result};
	int status = files_run(&files, job, &result);
	stopwatch_add_job(&run->stopwatch, &result);
	for (size_t i = 0; !status && i < COUNT_OF(files.readers); i++)
		if (files.readers[i].input)
			status = input_rewind(files.readers[i].input);
	if (ret_count)
		*ret_count = result.count;
	return status;
}

static int copy_run(struct file_io *files, const struct place *from, const struct place *to)
{
	const struct griddle_job copy = {.size = sizeof copy,
					 .op = GRIDDLE_COPY,
					 .flags = files->run->job.flags & GRIDDLE_PROFILE,
					 .in = place_operand(from),
					 .out = place_operand(to)};
	struct griddle_result result = {.size = sizeof result};
	int status = files_run(files, &copy, &result);
	stopwatch_add_transfer(&files->run->stopwatch, &result);
	return status;
}

int file_io_upload(struct run *run, struct job_input *in)
{
	struct file_io files = {.run = run};
	reader_add(&files, ROLE_IN, in);
	return copy_run(&files, &(struct place){.layout = in->place.layout}, &in->place);
}

int file_io_download(struct run *run, struct result *result, bool keeps)
{
	struct file_io files = {.run = run};
	struct place to = {.layout = result->place.layout};
	if (to.layout.bytes > INLINE_OPERAND_BYTES) {
		writer_add(&files, ROLE_OUT, result, keeps);
		return copy_run(&files, &result->place, &to);
	}
	int status = place_allocate(&to, NULL);
	if (!status)
		status = copy_run(&files, &result->place, &to);
	if (!status && keeps)
		status = result_begin(result);
	if (!status && keeps)
		status = result_take(result, to.memory, to.layout.bytes);
	place_done(&to);
	return status;
}
