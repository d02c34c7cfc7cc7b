/* Opens a job's inputs: files, resident arrays, and the columns of a table. */
#include <assert.h>

#include "input_open.h"
#include "run.h"

static struct feed *feed_add(struct run *run, const char *name, struct griddle_operand *operand)
{
	assert(run->feed_count < MAX_FEEDS);
	struct feed *feed = &run->feeds[run->feed_count++];
	feed->name = strcmp(name, "-") == 0 ? "standard input" : name;
	feed->operand = operand;
	return feed;
}

const struct feed *feed_of(const struct run *run, const struct griddle_operand *operand)
{
	const struct feed *feed = run->feeds;
	while (feed->operand != operand)
		feed++;
	return feed;
}

static bool describes_a_file(const struct input_options *options)
{
	return options->format || options->ndim || options->delimiter || options->decimal ||
	       options->header;
}

/* Does nothing for a NULL path. */
static int open_path(struct run *run, const char *path, struct input_options options,
		     struct griddle_operand *operand)
{
	if (!path)
		return 0;
	struct feed *feed = feed_add(run, path, operand);
	options.read_repeatedly = run->arguments->repeat_count > 1;

	int status;
	if (is_name(path)) {
		status = resident_open(run, feed, &options);
	} else {
		status = input_open(&feed->input, path, &options);
		feed->place.layout = feed->input.layout;
		feed->signal = feed->input.signal;
	}
	*operand = place_operand(&feed->place);
	return status;
}

static int open_indices(struct run *run, const char *path, struct griddle_operand *operand)
{
	return open_path(run, path, (struct input_options){.text_dtype = GRIDDLE_INT64}, operand);
}

/* The operand for the next key of a sort, which is the primary one while there is no input. */
static struct griddle_operand *next_key(struct run *run, bool descending)
{
	struct griddle_job *job = &run->job;
	uint64_t flags = descending ? GRIDDLE_DESCENDING : 0;
	if (run->feed_count == 0) {
		job->flags = (job->flags & ~(uint64_t)GRIDDLE_DESCENDING) | flags;
		return &job->in;
	}
	job->more_keys = run->more_keys;
	struct griddle_key *key = &run->more_keys[job->more_key_count++];
	key->flags = flags;
	return &key->operand;
}

static int open_column(struct run *run, const char *column, enum column_use use,
		       struct griddle_operand *operand)
{
	struct feed *feed = feed_add(run, run->arguments->operands[0], operand);
	int status = table_column(run->table, column, use, &feed->input);
	feed->place.layout = feed->input.layout;
	*operand = place_operand(&feed->place);
	return status;
}

static bool cut_suffix(char *text, const char *suffix)
{
	char *colon = strrchr(text, ':');
	if (!colon || strcmp(colon, suffix) != 0)
		return false;
	*colon = '\0';
	return true;
}

static int open_sort_columns(struct run *run)
{
	AUTO_FREE char *list = strdup(run->arguments->by[0]);
	int status = list ? 0 : FAIL("out of memory");
	for (char *rest = list; !status && rest;) {
		char *column = strsep(&rest, ",");
		bool descending = cut_suffix(column, ":desc");
		if (!descending && !cut_suffix(column, ":asc"))
			descending = arguments_have(run->arguments, OPTION_DESCENDING);
		status = *column ? open_column(run, column, COLUMN_SORT_KEYS,
					       next_key(run, descending))
				 : FAIL_USAGE("--by %s leaves out a column's name",
					      run->arguments->by[0]);
	}
	return status;
}

static int check_table_job(const struct run *run)
{
	const struct arguments *arguments = run->arguments;
	const struct result *result = &run->results[0];
	size_t key_count = 1;
	for (const char *next = arguments->by[0]; *next; next++)
		key_count += *next == ',';

	if (is_name(arguments->operands[0]))
		return FAIL_USAGE("--by needs a text table, and %s is a resident array",
				  arguments->operands[0]);
	if (run->job.op == GRIDDLE_SCAN)
		return key_count == 1
			       ? 0
			       : FAIL_USAGE("scan --by takes one column, not %zu", key_count);
	if (key_count > MAX_KEYS)
		return FAIL_USAGE("sort --by takes at most %d columns, not %zu", MAX_KEYS,
				  key_count);
	if (result->kind != RESULT_FILE || result->output.format != OUTPUT_TEXT)
		return FAIL_USAGE(
			"sort --by gives the table's rows, which need a text file to go to");
	return 0;
}

static int open_table(struct run *run)
{
	const struct arguments *arguments = run->arguments;
	int status = check_table_job(run);
	if (!status)
		status = table_load(arguments->operands[0], &arguments->input, &run->table);
	if (status)
		return status;

	if (run->job.op == GRIDDLE_SCAN) {
		status = open_column(run, arguments->input.column, COLUMN_VALUES, &run->job.in);
		return status ? status
			      : open_column(run, arguments->by[0], COLUMN_GROUP_KEYS, &run->job.by);
	}
	run->job.op = GRIDDLE_ARGSORT;
	run->results[0].kind = RESULT_TABLE;
	run->results[0].table = run->table;
	return open_sort_columns(run);
}

static bool allows_table(const struct arguments *arguments)
{
	const struct griddle_job *job = &arguments->job;
	return job->axis_count || arguments->size_count > 1 || job->op == GRIDDLE_COPY;
}

/* Only an argsort has more than one IN. */
static int open_ins(struct run *run)
{
	const struct arguments *arguments = run->arguments;
	struct input_options options = arguments->input;
	options.table_allowed = allows_table(arguments);
	options.streaming = live_is_possible(arguments);
	options.recording = arguments->job.op == GRIDDLE_SPECTRUM;

	size_t count = arguments->command->more_inputs ? arguments->operand_count : 1;
	bool all_resident = true;
	for (size_t i = 0; i < count; i++)
		all_resident &= is_name(arguments->operands[i]);
	if (all_resident && describes_a_file(&options))
		return FAIL_USAGE(
			"%s is a resident array, and takes no option about how to read a file",
			arguments->operands[0]);

	int status = 0;
	for (size_t i = 0; !status && i < count; i++)
		status = open_path(run, arguments->operands[i], options,
				   next_key(run, arguments_have(arguments, OPTION_DESCENDING)));
	return status;
}

/* The text 0.1 should find a float32 0.1, and int64 meets uint64 only in float64, which rounds.
 * Among other integers the cells decide, so that 1.5 falls between 1 and 2. */
static uint32_t dtype_of_sought_text(uint32_t sorted)
{
	bool own =
		sorted == GRIDDLE_FLOAT32 || sorted == GRIDDLE_FLOAT64 || sorted == GRIDDLE_UINT64;
	return own ? sorted : 0;
}

static int open_second_operand(struct run *run)
{
	struct griddle_job *job = &run->job;
	const char *path = run->arguments->operands[1];
	if (job->op == GRIDDLE_SEARCHSORTED)
		return open_path(
			run, path,
			(struct input_options){.text_dtype = dtype_of_sought_text(job->in.dtype)},
			&job->values);
	return job->op == GRIDDLE_GATHER ? open_indices(run, path, &job->indices) : 0;
}

int feeds_open(struct run *run)
{
	const struct arguments *arguments = run->arguments;
	const struct input_options values = {.table_allowed = allows_table(arguments)};
	struct griddle_job *job = &run->job;

	int status = arguments->by_count ? open_table(run) : open_ins(run);
	if (!status)
		status = open_second_operand(run);
	if (!status)
		status = open_path(run, arguments->values_path, values, &job->values);
	if (!status)
		status = open_indices(run, arguments->segments_path, &job->segments);
	if (!status)
		status = open_indices(run, arguments->from_path, &job->from);
	if (!status)
		status = open_indices(run, arguments->to_path, &job->to);
	return status ? status : signals_follow(run);
}
