/* Opens a job's inputs: files, resident arrays, and the columns of a table. */
#include <assert.h>
#include <sys/stat.h>

#include "input_open.h"
#include "proto/job/dtype.h"
#include "run.h"
#include "text/keys.h"

struct job_input *job_input_add(struct run *run, const char *name, struct griddle_operand *operand)
{
	assert(run->input_count < MAX_JOB_INPUTS);
	struct job_input *in = &run->inputs[run->input_count++];
	in->name = strcmp(name, "-") == 0 ? "standard input" : name;
	in->operand = operand;
	return in;
}

void job_input_take_items(struct job_input *in, uint32_t dtype, struct spool *items)
{
	input_take_items(&in->input, dtype, items);
	in->place.layout = in->input.layout;
	*in->operand = place_operand(&in->place);
}

struct job_input *job_input_of(const struct run *run, const struct griddle_operand *operand)
{
	const struct job_input *in = run->inputs;
	while (in->operand != operand)
		in++;
	return (struct job_input *)in;
}

static bool describes_a_file(const struct input_options *options)
{
	return options->format || options->ndim || options->delimiter || options->decimal ||
	       options->header || options->footer_is_given || options->missing ||
	       options->comments || options->quotes || options->date_order || options->encoding;
}

int job_input_open(struct run *run, const char *path, struct input_options options,
		   struct griddle_operand *operand)
{
	if (!path)
		return 0;
	struct job_input *in = job_input_add(run, path, operand);
	options.read_repeatedly = run->arguments->repeat_count > 1;

	int status;
	if (is_name(path)) {
		status = resident_open(run, in, &options);
	} else {
		status = input_open(&in->input, path, &options);
		in->place.layout = in->input.layout;
		in->signal = in->input.signal;
	}
	*operand = place_operand(&in->place);
	return status;
}

static int open_indices(struct run *run, const char *path, struct griddle_operand *operand)
{
	const struct input_options options = {.text_dtype = GRIDDLE_INT64,
					      .table_allowed =
						      arguments_have(run->arguments, CLI_PER_LINE)};
	return job_input_open(run, path, options, operand);
}

struct griddle_operand *job_key_operand(struct run *run, size_t index, bool descending)
{
	struct griddle_job *job = &run->job;
	uint64_t flags = descending ? GRIDDLE_DESCENDING : 0;
	if (index == 0) {
		job->flags = (job->flags & ~(uint64_t)GRIDDLE_DESCENDING) | flags;
		return &job->in;
	}
	job->more_keys = run->more_keys;
	struct griddle_key *key = &run->more_keys[job->more_key_count++];
	key->flags = flags;
	return &key->operand;
}

static int open_sort_keys(struct run *run, struct text *text)
{
	struct griddle_job *job = &run->job;
	job->op = GRIDDLE_ARGSORT;
	run->results[0].table = (struct table_result){.kind = TABLE_RESULT_ROWS, .text = text};
	int status = 0;
	for (size_t i = 0; !status && i < text->choices.key_count; i++) {
		enum direction direction = text->choices.keys[i].direction;
		bool descending = direction ? direction == DIRECTION_DESCENDING
					    : arguments_have(run->arguments, CLI_DESCENDING);
		struct griddle_operand *operand = job_key_operand(run, i, descending);
		struct job_input *in =
			i ? job_input_add(run, run->inputs[0].name, operand) : run->inputs;
		AUTO_SPOOL cells = {0};
		AUTO_SPOOL keys = {0};
		struct column column;
		uint32_t dtype;
		status = text_read_column(text, &text->choices.keys[i], USE_ORDER, &cells, &column);
		if (!status)
			status = keys_for_order(&column, &keys, &dtype);
		if (!status)
			job_input_take_items(in, dtype, &keys);
	}
	return status;
}

/* The option for which the job needs the rows of a text table, or NULL. */
static const char *table_option_of(const struct arguments *arguments)
{
	if (arguments_have(arguments, CLI_BY))
		return "by";
	if (arguments_have(arguments, CLI_APPEND))
		return "append";
	return arguments->job.op == GRIDDLE_SCAN && arguments_have(arguments, CLI_SKIP_MISSING)
		       ? "skip-missing"
		       : NULL;
}

static int check_delimiter(const struct run *run, const struct text *text)
{
	enum output_format format = run->arguments->output_format;
	char delimiter = text->table.dialect.syntax.delimiter;
	if ((format == OUTPUT_CSV || format == OUTPUT_TSV) && delimiter &&
	    delimiter != run->results[0].output.separator)
		return FAIL_USAGE("%s: its rows keep their own delimiter; leave out --out-format",
				  text->table.name);
	return 0;
}

int job_check_rows_output(const struct run *run, const struct text *text, const char *what)
{
	if (!result_is_text(&run->results[0]))
		return FAIL_USAGE("%s gives the table's rows, which need a text file to go to",
				  what);
	return text ? check_delimiter(run, text) : 0;
}

/* Goes on with a text that IN has kept. */
static int follow_table(struct run *run)
{
	const struct arguments *arguments = run->arguments;
	struct text *text = text_kept_by(&run->inputs[0].input);
	if (!text && table_option_of(arguments))
		return FAIL("%s: is binary, and --%s needs a text table", run->inputs[0].name,
			    table_option_of(arguments));
	if (!text || arguments_are_for_expression(arguments))
		return 0;
	if (arguments_are_for_groups(arguments))
		return table_groups_open(run, text);
	if (run->job.op == GRIDDLE_TOP && arguments->by_count)
		return table_top_open(run, text);
	if (text->has_codes) {
		run->results[0].table = (struct table_result){
			.kind = TABLE_RESULT_CELLS,
			.text = text,
			.codes = (const double *)run->inputs[0].input.items.data};
		return 0;
	}

	bool writes_rows = run->job.op != GRIDDLE_SCAN || arguments->append;
	int status = writes_rows ? check_delimiter(run, text) : 0;
	if (status)
		return status;
	return run->job.op == GRIDDLE_SCAN ? table_scan_open(run, text) : open_sort_keys(run, text);
}

static bool replaces(const struct result *result, const struct job_input *in, const char *path)
{
	struct stat in_file, out;
	return result->kind == RESULT_FILE && sink_is_new_file(&result->output.sink) &&
	       in->input.has_other_columns &&
	       (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &in_file) : stat(path, &in_file)) ==
		       0 &&
	       stat(result->output.sink.target, &out) == 0 && in_file.st_dev == out.st_dev &&
	       in_file.st_ino == out.st_ino;
}

/* The second operand of other commands is not read as IN is. */
static size_t count_ins(const struct arguments *arguments)
{
	return arguments->job.op == GRIDDLE_ARGSORT || arguments_are_for_expression(arguments)
		       ? arguments->operand_count
		       : 1;
}

static int check_replacing(const struct run *run)
{
	const struct arguments *arguments = run->arguments;
	size_t in_count = count_ins(arguments);
	uint32_t op = run->job.op;
	const char *advice = "";
	if (op == GRIDDLE_SORT)
		advice = ", or order a table's rows with --by";
	else if ((op == GRIDDLE_SCAN || op == GRIDDLE_MAP) && !arguments->append)
		advice = ", or add to a table with --append NAME";
	bool gives_a_column = arguments->input.column || arguments->append || op == GRIDDLE_MAP ||
			      arguments_are_for_groups(arguments) ||
			      arguments_have(arguments, CLI_INDICES);
	/* An appended column comes with all of the first table, which it may therefore replace. */
	size_t first = arguments->append ? 1 : 0;
	for (size_t i = first; gives_a_column && i < in_count * run->result_count; i++)
		if (replaces(&run->results[i / in_count], &run->inputs[i % in_count],
			     arguments->operands[i % in_count]))
			return FAIL("%s: has several columns, which one would replace; write to "
				    "another file%s",
				    run->results[i / in_count].output.sink.name, advice);
	return 0;
}

bool job_finds_extreme(const struct griddle_job *job)
{
	return job->op == GRIDDLE_REDUCE &&
	       (job->reduction == GRIDDLE_REDUCE_MIN || job->reduction == GRIDDLE_REDUCE_MAX ||
		job_finds_position(job));
}

bool job_finds_position(const struct griddle_job *job)
{
	return job->reduction == GRIDDLE_REDUCE_ARGMIN || job->reduction == GRIDDLE_REDUCE_ARGMAX;
}

static enum text_use text_use_of(const struct run *run)
{
	uint32_t op = run->job.op;
	if (op == GRIDDLE_SORT && run->arguments->by_count)
		return TEXT_ROWS;
	if (op == GRIDDLE_TOP && run->results[0].role != ROLE_OUT)
		return TEXT_ORDERED;
	bool orders = op == GRIDDLE_SORT || op == GRIDDLE_TOP || op == GRIDDLE_GROUP;
	if ((orders || op == GRIDDLE_GATHER) && result_is_text(&run->results[0]))
		return orders ? TEXT_SORTED : TEXT_PICKED;
	/* The groups of a table choose for themselves how to read their column. */
	bool finds_extreme = job_finds_extreme(&run->job) && !run->arguments->by_count;
	if (finds_extreme && job_finds_position(&run->job))
		return TEXT_ORDERED;
	if (finds_extreme && result_is_text(&run->results[0]))
		return TEXT_SORTED;
	if (op == GRIDDLE_SPECTRUM || (op >= GRIDDLE_FFT && op <= GRIDDLE_IRFFT))
		return TEXT_TRANSFORMED;
	return op == GRIDDLE_SCAN ? TEXT_SUMMED : op == GRIDDLE_ARGSORT ? TEXT_ORDERED : TEXT_EXACT;
}

static bool allows_table(const struct arguments *arguments)
{
	const struct griddle_job *job = &arguments->job;
	return job->axis_count || arguments->size_count > 1 || job->op == GRIDDLE_COPY ||
	       job->op == GRIDDLE_MAP || arguments_have(arguments, CLI_PER_LINE);
}

static struct input_options options_for_ins(const struct run *run)
{
	const struct arguments *arguments = run->arguments;
	struct input_options options = arguments->input;
	options.table_allowed = allows_table(arguments);
	options.streaming = live_is_possible(arguments);
	options.recording = arguments->job.op == GRIDDLE_SPECTRUM;
	options.text_use = text_use_of(run);
	options.by = arguments->by;
	options.by_count = arguments->by_count;
	options.ignore_case = arguments_have(arguments, CLI_IGNORE_CASE);
	options.leaves_table = arguments_are_for_expression(arguments) ||
			       arguments_are_for_groups(arguments) ||
			       (arguments->job.op == GRIDDLE_TOP && arguments->by_count);
	options.takes_words = arguments->job.op == GRIDDLE_GROUP;
	options.finds_extreme = job_finds_extreme(&run->job);
	options.folds_gaps = (run->job.op == GRIDDLE_REDUCE || run->job.op == GRIDDLE_QUANTILE ||
			      histogram_range_is_open(run)) &&
			     !arguments_have(arguments, CLI_SKIP_MISSING);
	options.needs_rows = table_option_of(arguments) && !options.leaves_table;
	options.sorts = arguments->job.op == GRIDDLE_SORT || arguments->job.op == GRIDDLE_TOP;
	options.appends = arguments->append;
	options.could_take_axis =
		!options.needs_rows &&
		operations[arguments->job.op].options & (TAKES(AXIS) | TAKES(AXES) | TAKES(OVER)) &&
		arguments->job.op != GRIDDLE_SCATTER;
	options.could_skip = !arguments->job.axis_count && !arguments->segments_path &&
			     !arguments_have(arguments, CLI_INCLUDE_INITIAL);
	return options;
}

static int open_ins(struct run *run)
{
	const struct arguments *arguments = run->arguments;
	const struct input_options options = options_for_ins(run);
	size_t count = count_ins(arguments);
	bool all_resident = true;
	for (size_t i = 0; i < count; i++)
		all_resident &= is_name(arguments->operands[i]);
	if (all_resident && table_option_of(arguments))
		return FAIL_USAGE("--%s needs a text table, and %s is a resident array",
				  table_option_of(arguments), arguments->operands[0]);
	bool writes_rows = options.text_use == TEXT_ROWS || arguments->append;
	const char *what = arguments->append ? "--append" : "sort --by";
	int status = writes_rows ? job_check_rows_output(run, NULL, what) : 0;
	if (status)
		return status;
	if (all_resident && describes_a_file(&options))
		return FAIL_USAGE(
			"%s is a resident array, and takes no option about how to read a file",
			arguments->operands[0]);

	if (arguments_are_for_expression(arguments))
		return variables_open(run, options);
	for (size_t i = 0; !status && i < count; i++)
		status = job_input_open(
			run, arguments->operands[i], options,
			job_key_operand(run, i, arguments_have(arguments, CLI_DESCENDING)));
	return status;
}

/* The text 0.1 should find a float32 0.1, and int64 meets uint64 only in float64, which rounds.
 * Among other integers the cells decide, so that 1.5 falls between 1 and 2. */
static uint32_t dtype_of_sought_text(uint32_t sorted)
{
	return dtype_is_float(sorted) || sorted == GRIDDLE_UINT64 ? sorted : 0;
}

/* As in NumPy, a single q adds no axis to the result. */
static int add_quantiles(struct run *run)
{
	const struct arguments *arguments = run->arguments;
	AUTO_SPOOL items = {0};
	int status = spool_append(&items, arguments->q, arguments->q_count * sizeof(double), "--q");
	struct job_input *in = job_input_add(run, "--q", &run->job.q);
	job_input_take_items(in, GRIDDLE_FLOAT64, &items);
	in->place.layout.ndim = run->job.q.ndim = arguments->q_count > 1;
	return status;
}

static int open_second_operand(struct run *run)
{
	struct griddle_job *job = &run->job;
	const char *path = run->arguments->operands[1];
	if (job->op == GRIDDLE_SEARCHSORTED)
		return job_input_open(
			run, path,
			(struct input_options){.text_dtype = dtype_of_sought_text(job->in.dtype),
					       .decimal = run->arguments->input.decimal,
					       .table_allowed = job->in.ndim > 1},
			&job->values);
	if (job->op == GRIDDLE_QUANTILE)
		return add_quantiles(run);
	if (job->op == GRIDDLE_HISTOGRAM)
		return histogram_open(run);
	return job->op == GRIDDLE_GATHER || job->op == GRIDDLE_SCATTER
		       ? open_indices(run, path, &job->indices)
		       : 0;
}

int job_inputs_open(struct run *run)
{
	const struct arguments *arguments = run->arguments;
	const struct input_options values = {.table_allowed = allows_table(arguments),
					     .decimal = arguments->input.decimal};
	struct griddle_job *job = &run->job;

	if (op_has_option(job->op, OPTION_SKIP_NAN) && arguments_have(arguments, CLI_SKIP_MISSING))
		job->flags |= GRIDDLE_SKIP_NAN;
	if (op_has_option(job->op, OPTION_PER_LINE) && arguments_have(arguments, CLI_PER_LINE))
		job->flags |= GRIDDLE_PER_LINE;

	int status = open_ins(run);
	if (!status)
		status = follow_table(run);
	if (!status && job->op == GRIDDLE_TOP && arguments->input.column)
		table_top_leave_out_missing(run);
	if (!status)
		status = check_replacing(run);
	if (!status)
		status = open_second_operand(run);
	if (!status)
		status = job_input_open(run, arguments->values_path, values, &job->values);
	if (!status)
		status = open_indices(run, arguments->segments_path, &job->segments);
	if (!status)
		status = open_indices(run, arguments->from_path, &job->from);
	if (!status)
		status = open_indices(run, arguments->to_path, &job->to);
	return status ? status : signals_follow(run);
}
