/* Refuses command lines whose parts are each well formed but do not go together. */
#include "command.h"
#include "run/name.h"
#include "util/report.h"

struct rule {
	enum cli_option first, second;
	uint32_t op; /* the job to which the rule applies, or 0 for all */
};

static const struct rule exclusions[] = {
	{CLI_HEADER, CLI_NO_HEADER, 0},
	{CLI_HEADER_ROWS, CLI_NO_HEADER, 0},
	{CLI_JSON, CLI_PROMETHEUS, 0},
	{CLI_INCLUDE_INITIAL, CLI_EXCLUSIVE, 0},
	{CLI_INCLUDE_INITIAL, CLI_SEGMENTS, 0},
	{CLI_INCLUDE_INITIAL, CLI_BY, 0},
	{CLI_BY, CLI_AXIS, 0},
	{CLI_BY, CLI_SEGMENTS, GRIDDLE_SCAN},
	{CLI_BY, CLI_SEGMENTS, GRIDDLE_REDUCE},
	{CLI_BY, CLI_VALUES, 0},
	{CLI_BY, CLI_COLUMN, GRIDDLE_TOP},
	{CLI_BY, CLI_DTYPE, GRIDDLE_TOP},
	{CLI_BY, CLI_COLUMN, GRIDDLE_SORT},
	{CLI_BY, CLI_DTYPE, GRIDDLE_SORT},
	{CLI_APPEND, CLI_INCLUDE_INITIAL, 0},
	{CLI_APPEND, CLI_AXIS, 0},
	{CLI_SKIP_MISSING, CLI_AXIS, GRIDDLE_SCAN},
	{CLI_SKIP_MISSING, CLI_SEGMENTS, GRIDDLE_SCAN},
	{CLI_SKIP_MISSING, CLI_INCLUDE_INITIAL, 0},
};

/* The first needs the second. */
static const struct rule dependencies[] = {
	{CLI_VALUES, CLI_VALUES_OUT, 0},
	{CLI_VALUES_OUT, CLI_VALUES, 0},
	{CLI_BY, CLI_COLUMN, GRIDDLE_SCAN},
	{CLI_RUNS, CLI_BY, 0},
};

static bool rule_applies(const struct rule *rule, const struct arguments *arguments)
{
	return (!rule->op || rule->op == arguments->job.op) &&
	       arguments_have(arguments, rule->first);
}

static int check_pairs(const struct arguments *arguments)
{
	if (arguments_have(arguments, CLI_SOCKET) && arguments_have(arguments, CLI_DEVICE))
		return FAIL_USAGE("--socket and --device both choose a daemon; give one of them");
	for (const struct rule *rule = exclusions; rule < exclusions + COUNT_OF(exclusions); rule++)
		if (rule_applies(rule, arguments) && arguments_have(arguments, rule->second))
			return FAIL_USAGE("--%s and --%s contradict each other",
					  option_specs[rule->first].name,
					  option_specs[rule->second].name);
	for (const struct rule *rule = dependencies; rule < dependencies + COUNT_OF(dependencies);
	     rule++)
		if (rule_applies(rule, arguments) && !arguments_have(arguments, rule->second))
			return FAIL_USAGE("--%s needs --%s", option_specs[rule->first].name,
					  option_specs[rule->second].name);
	return 0;
}

/* The options that give an interval job's operands must be those that its operation needs. */
static int check_interval(const struct arguments *arguments)
{
	static const enum cli_option ids[] = {CLI_SEGMENTS, CLI_FROM, CLI_TO};
	for (size_t i = 0; i < COUNT_OF(ids); i++) {
		const struct option_spec *option = &option_specs[ids[i]];
		bool needed = operations[arguments->job.op].needed_roles & option->roles;
		if (arguments_have(arguments, ids[i]) != needed)
			return FAIL_USAGE(
				"this kind of interval %s --%s; see 'griddle interval --help'",
				needed ? "needs" : "has no use for", option->name);
	}
	return 0;
}

static int check_reduction(const struct arguments *arguments)
{
	uint32_t reduction = arguments->job.reduction;
	if (arguments_have(arguments, CLI_DDOF) && reduction != GRIDDLE_REDUCE_VAR &&
	    reduction != GRIDDLE_REDUCE_STD)
		return FAIL_USAGE("--ddof needs --op var or --op std");
	if (!arguments->by_count || arguments->input.column)
		return 0;
	if (reduction != GRIDDLE_REDUCE_COUNT)
		return FAIL_USAGE("--by needs --column, or --op count for the number of rows");
	return arguments_have(arguments, CLI_SKIP_MISSING)
		       ? FAIL_USAGE("--skip-missing needs --column, whose values it counts")
		       : 0;
}

static bool writes_audio(const struct arguments *arguments)
{
	const char *values_path = arguments->values_out_path;
	return output_format_is_audio(
		       output_format_of(arguments->output_path, arguments->output_format)) ||
	       (values_path &&
		output_format_is_audio(output_format_of(values_path, OUTPUT_BY_EXTENSION)));
}

static int check_job(const struct arguments *arguments)
{
	const struct griddle_job *job = &arguments->job;
	if (arguments->input.iq && job->op != GRIDDLE_SPECTRUM && job->op != GRIDDLE_COPY)
		return FAIL_USAGE("cu8, ci8 and ci16 are for spectrum and put; %s can read their "
				  "numbers with --dtype %s",
				  arguments->command_name,
				  griddle_dtype_name(arguments->input.dtype));
	if (arguments_have(arguments, CLI_RATE) && !arguments->plot_path &&
	    !is_name(arguments->output_path) && !arguments_have(arguments, CLI_FREQUENCIES) &&
	    !writes_audio(arguments))
		return FAIL_USAGE("--rate needs --plot, %s, or a resident array to remember it",
				  job->op == GRIDDLE_SPECTRUM ? "--frequencies"
							      : "a WAV or FLAC output");
	if (job->op == GRIDDLE_SPECTRUM && !is_name(arguments->output_path) &&
	    writes_audio(arguments))
		return FAIL_USAGE("a spectrum is not sound, so it cannot be WAV or FLAC; .npy and "
				  ".csv can hold it");
	if (job->op == GRIDDLE_SPECTRUM && arguments->size_count != 1)
		return FAIL_USAGE("spectrum needs --size with one length, such as --size 1024");
	if (job->axis_count && arguments->size_count && job->axis_count != arguments->size_count)
		return FAIL_USAGE("--size needs one length for each of --axes");
	if (job->op == GRIDDLE_REDUCE)
		return check_reduction(arguments);
	return arguments_are_for_intervals(arguments) ? check_interval(arguments) : 0;
}

static int check_name(const char *path)
{
	struct name name;
	return is_name(path) ? name_from_spelling(path, &name) : 0;
}

static int check_inputs(const struct arguments *arguments)
{
	if (arguments_count_stdin(arguments) > 1)
		return FAIL_USAGE("only one operand can come from standard input");

	const char *paths[MAX_INPUT_PATHS];
	arguments_list_inputs(arguments, paths);
	int status = 0;
	for (size_t i = 0; !status && i < MAX_INPUT_PATHS; i++)
		status = check_name(paths[i]);
	return status;
}

static int check_outputs(const struct arguments *arguments)
{
	const char *path = arguments->output_path;
	const char *const paths[] = {path, arguments->plot_path, arguments->values_out_path,
				     arguments->counts_path, arguments->inverse_path};
	for (size_t i = 0; i < COUNT_OF(paths); i++)
		for (size_t earlier = 0; paths[i] && earlier < i; earlier++)
			if (paths[earlier] && strcmp(paths[earlier], paths[i]) == 0)
				return FAIL_USAGE("two outputs cannot both go to %s",
						  strcmp(paths[i], "-") == 0 ? "standard output"
									     : paths[i]);
	if (is_name(arguments->plot_path))
		return FAIL_USAGE("--plot needs a file; for one of that name, write ./%s",
				  arguments->plot_path);
	if (is_name(path) && arguments_have(arguments, CLI_OUT_FORMAT))
		return FAIL_USAGE("%s is a resident array, which has no --out-format", path);

	int status = 0;
	for (size_t i = 0; !status && i < COUNT_OF(paths); i++)
		status = check_name(paths[i]);
	return status;
}

int arguments_check(const struct arguments *arguments)
{
	int status = check_pairs(arguments);
	if (!status)
		status = check_job(arguments);
	if (!status)
		status = check_inputs(arguments);
	return status ? status : check_outputs(arguments);
}
