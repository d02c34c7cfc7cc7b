/* One run of a job command, which job.c leads and the files named below have a part in. */
#pragma once

#include "arguments.h"
#include "result.h"
#include "stopwatch.h"
#include "wording.h"

/* Those of an expression. No other job has as many inputs. */
#define MAX_JOB_INPUTS MAX_WORDING_NAMES
_Static_assert(MAX_OPERANDS <= MAX_JOB_INPUTS, "each operand is an input");

/* Those of unique, or of a reduction by keys. */
#define MAX_JOB_RESULTS 3

/* An input of the job. */
struct job_input {
	const char *name;       /* for messages */
	bool resident;          /* it is on the device already, and `input` is unused */
	struct name array_name; /* if it is resident */
	struct input input;
	struct place place;
	struct griddle_signal signal;    /* from the file or the name, and the options */
	struct griddle_operand *operand; /* in the run's job */
};

struct run {
	const struct arguments *arguments;
	struct griddle_job job;
	struct griddle_key more_keys[GRIDDLE_MAX_MORE_KEYS];
	struct griddle_operand more_in[MAX_JOB_INPUTS - 1];
	const char *input_names[MAX_JOB_INPUTS];
	struct wording wording; /* of the expression, if there is one */
	double initial[2];      /* one item of any dtype */
	size_t input_count;
	struct job_input *inputs; /* room for MAX_JOB_INPUTS, of which IN is the first */
	size_t result_count;
	struct result results[MAX_JOB_RESULTS]; /* OUT is the first, whatever its role */
	struct griddle_conn *conn;
	bool is_repeatable; /* it reads and writes only files, so it can start again */
	bool reads_again;   /* its inputs are too large to keep while it finds a range or a count */
	struct io_pool io_pool;
	struct stopwatch stopwatch;
};

/* ---- job.c ---- */

/* Connects if the run has not yet, and starts a daemon if there is none. */
int run_connect(struct run *run);

/* Runs a job and adds it to the stopwatch. */
int run_compute(struct run *run, const struct griddle_job *job);

/* Has the I/O pool, if there is one, begin on the files of results up to this size. */
void run_map_results(struct run *run, uint64_t most_bytes);

/* ---- rounds.c ---- */

/* Runs a described job on a connected run, and leaves its results to be committed. */
int rounds_run(struct run *run);

/* Whether the length of the result is known only once the job's inputs have been looked at. */
bool result_length_is_open(const struct run *run);

/* ---- file_io.c ---- */

/* As run_compute for the run's own job, whose streamed operands it reads and writes. Gives the
 * number of items in the result. */
int file_io_compute(struct run *run, bool keeps_results, uint64_t *ret_count);

/* The same for another job, whose results are in memory, and after which the inputs can be read
 * again. If `ret_count` is not NULL, the results need not fit. */
int file_io_look_ahead(struct run *run, const struct griddle_job *job, uint64_t *ret_count);

/* These move an operand between its file and the array that is its place. */
int file_io_upload(struct run *run, struct job_input *in);
int file_io_download(struct run *run, struct result *result, bool keeps);

/* ---- commit.c ---- */

/* Refuses two opened outputs that are one file. */
int commit_check_files(struct run *run);

/* As run_compute, for the jobs that write named arrays, which run as one. Nothing may fail after
 * it. An interrupt cancels them, and is dropped if they succeed all the same. */
int commit_names(struct run *run, const struct griddle_job *jobs, uint32_t count);

/* Makes every delivered result take effect, or else none. */
int commit_results(struct run *run);

/* ---- job_inputs.c ---- */

/* Opens every input, and puts its dtype and shape in the job. */
int job_inputs_open(struct run *run);

/* Refuses an --append whose name the table has already. */
int job_check_append(const struct run *run, struct table *table);

/* Whether it is a min, max, argmin or argmax, which need only the order of their items; and whether
 * it is one of the last two. */
bool job_finds_extreme(const struct griddle_job *job);
bool job_finds_position(const struct griddle_job *job);

struct job_input *job_input_add(struct run *run, const char *name, struct griddle_operand *operand);

/* Makes a column of these items the input's input, and takes them from the spool. */
void job_input_take_items(struct job_input *in, uint32_t dtype, struct spool *items);

/* Opens a file or a resident array as the next input. Does nothing for a NULL path. */
int job_input_open(struct run *run, const char *path, struct input_options options,
		   struct griddle_operand *operand);

/* The operand for a key of a sort or of groups. Those after the first are added in their order. */
struct griddle_operand *job_key_operand(struct run *run, size_t index, bool descending);

/* Refuses an output that cannot take the rows that `what` gives. `text` is NULL until it is open.
 */
int job_check_rows_output(const struct run *run, const struct text *text, const char *what);

/* The input of one of the job's inputs, which must be open. */
struct job_input *job_input_of(const struct run *run, const struct griddle_operand *operand);

/* ---- table_scan.c ---- */

/* Makes the inputs of a scan whose IN has kept its typed column. */
int table_scan_open(struct run *run, struct text *text);

/* ---- table_groups.c ---- */

/* Makes the job and the inputs of reduce --by, from the table that IN has left to it. */
int table_groups_open(struct run *run, struct text *text);

/* ---- table_top.c ---- */

/* Makes the input of top --by, likewise. */
int table_top_open(struct run *run, struct text *text);

/* Leaves the missing cells of an opened --column out of its top. */
void table_top_leave_out_missing(struct run *run);

/* Turns the order of int64 or float keys around, but for NaN, which stays the largest. */
void keys_reverse(struct spool *keys, uint32_t dtype);

/* ---- variables.c ---- */

/* Opens the inputs of an expression, and the columns that it names, and gives the job its text. */
int variables_open(struct run *run, struct input_options options);

/* ---- histogram.c ---- */

/* Adds the input for the edges, which are final unless their range is open. */
int histogram_open(struct run *run);

/* Whether this is a histogram whose range is that of its items. */
bool histogram_range_is_open(const struct run *run);

/* Finds that range once IN is in its place, and fills in the edges. */
int histogram_find_range(struct run *run);

/* ---- resident.c ---- */

/* Opens an input whose name is that of a resident array, as `options` would have a file read. */
int resident_open(struct run *run, struct job_input *in, const struct input_options *options);

/* Puts a copy in the place of a resident input of uint8 samples: as int8, with 128 at 0. */
int resident_centre(struct run *run, struct job_input *in);

/* ---- signals.c ---- */

/* Has the job take IN as the recording that it is: along its time, and in its pairs. Has it take
 * dates as NumPy does, or refuses them. */
int signals_follow(struct run *run);

/* What still holds of the inputs' signals for a result of the described job. */
struct griddle_signal signals_of_result(const struct run *run, const struct result *result);

/* ---- describe.c ---- */

/* Checks a job on this run's input, and finds the layout of its result. */
int describe_job(const struct run *run, const struct griddle_job *job,
		 struct griddle_layout *ret_layout);

/* Completes the job with what its inputs imply, and sets the layouts of the results. */
int describe_results(struct run *run);

/* Tells the output of a spectrum its frequencies, if they were asked for. */
int describe_frequencies(struct run *run);

/* Refuses a spectrum whose samples do not make one row. */
int describe_too_few_samples(const struct run *run, uint64_t sample_count);

/* Tells the plot, if there is one, what is coming. */
int describe_plot(struct run *run, const struct griddle_layout *layout);

/* ---- interval.c ---- */

/* Whether this is an interval job whose result is as long as its loaded inputs turn out to need. */
bool interval_length_is_open(const struct run *run);

/* Reads those inputs, and gives the job's output that length. */
int interval_find_length(struct run *run);

/* ---- intake.c ---- */

/* Whether the opened IN is a recording in a pipe. Ask live_is_chosen first. */
bool intake_is_chosen(const struct run *run);

/* Makes IN a file, and leaves the run connected. If the recording ended early, the job is still
 * worth running, but *ret_is_whole is false. */
int intake_run(struct run *run, bool *ret_is_whole);

/* ---- live.c ---- */

/* Whether the command line lets IN pass through a stream, and then whether the opened IN should. */
bool live_is_possible(const struct arguments *arguments);
bool live_is_chosen(const struct run *run);

/* Runs a spectrum piece by piece, and keeps the rows that it finishes. Fails without a message
 * if it was interrupted. */
int live_run(struct run *run);
