/* Parses the command line. Options may stand anywhere, and are spelled in full: an abbreviation
 * would stop working when a later version adds an option that begins the same way. */
#include <ctype.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "option_values.h"
#include "run/wording.h"
#include "util/report.h"

struct line {
	const struct command *commands, *command; /* all, and the one chosen */
	char **next;
	bool has_lead;
	const char *option_words[CLI_OPTION_COUNT]; /* the word that gave each option, or NULL */
	/* The last option whose value was left out, and the word after it. */
	const struct option_spec *bare_option;
	const char *after_bare_option;
	struct arguments *arguments;
};

static const struct command *command_named(const struct line *line, const char *word)
{
	for (const struct command *command = line->commands; command->name; command++)
		if (strcmp(word, command->name) == 0)
			return command;
	return NULL;
}

/* For advice on an option that may stand before its command. */
static const struct command *likely_command(const struct line *line)
{
	const struct command *command = line->command;
	for (char **word = line->next; !command && *word; word++)
		command = command_named(line, *word);
	return command;
}

/* Sets *ret_value to what follows in the same word, as in --size=8 or -oFILE, or to NULL. */
static bool option_matches(const struct option_spec *option, const char *word,
			   const char **ret_value)
{
	if (word[1] != '-') {
		*ret_value = word[2] ? word + 2 : NULL;
		return word[1] == option->letter &&
		       (option->value || !isalpha((unsigned char)word[2]));
	}
	const char *name = word + 2;
	size_t bytes = strcspn(name, "=");
	*ret_value = name[bytes] ? name + bytes + 1 : NULL;
	return strlen(option->name) == bytes && strncmp(option->name, name, bytes) == 0;
}

static bool take_value(const struct option_spec *option, const char *value,
		       struct arguments *arguments)
{
	if (option->parse)
		return option->parse(value, arguments);
	*(const char **)((char *)arguments + option->text_offset) = value;
	return *value != '\0';
}

static int apply_option(struct line *line, enum cli_option id, const char *value)
{
	const struct option_spec spec = option_in(likely_command(line), id), *option = &spec;
	line->arguments->given |= OPTION_BIT(id);
	line->arguments->job.flags |= option->job_flag;
	if (!option->value)
		return value ? FAIL_USAGE("--%s takes no value", option->name) : 0;

	const char *expected = option->expected ? option->expected : option->value;
	if (!value && option->implied_value) {
		value = option->implied_value;
		line->bare_option = &option_specs[id];
		line->after_bare_option = *line->next;
	}
	if (!value && *line->next)
		value = *line->next++;
	if (!value)
		return FAIL_USAGE("--%s needs a value: %s", option->name, expected);
	if (!take_value(option, value, line->arguments))
		return FAIL_USAGE("--%s takes %s, not '%s'", option->name, expected, value);
	return 0;
}

static int check_repetition(const struct line *line, enum cli_option id, const char *word)
{
	const struct option_spec *option = &option_specs[id];
	const char *earlier = line->option_words[id];
	if (id == CLI_BY && line->arguments->by_count == MAX_KEYS)
		return FAIL_USAGE("--by takes at most %d columns", MAX_KEYS);
	if (id == CLI_BY || !earlier)
		return 0;
	if (earlier[1] != '-' || word[1] != '-')
		return FAIL_USAGE("-%c (--%s) is given twice; give it once", option->letter,
				  option->name);
	return FAIL_USAGE("--%s is given twice; give it once%s", option->name,
			  option->value && strchr(option->value, ',')
				  ? ", with commas between its values"
				  : "");
}

static int take_option(struct line *line, const char *word)
{
	const struct command *command = line->command;
	const char *value = NULL;
	enum cli_option id = 0;
	while (id < CLI_OPTION_COUNT && !option_matches(&option_specs[id], word, &value))
		id++;
	/* Unless it is refused here, -output would write to a file called utput. */
	if (id == CLI_OPTION_COUNT || (command && !command_has(command, id)) ||
	    (value && word[1] != '-' && lacks_second_dash(likely_command(line), word)))
		return refuse_option(likely_command(line), word);

	int status = check_repetition(line, id, word);
	line->option_words[id] = word;
	return status ? status : apply_option(line, id, value);
}

static int take_command(struct line *line, const char *word)
{
	struct arguments *arguments = line->arguments;
	if (strcmp(word, "help") == 0) {
		arguments->given |= OPTION_BIT(CLI_HELP);
		return 0;
	}
	const struct command *command = command_named(line, word);
	if (!command)
		return refuse_command(line->commands, word);
	line->command = command;
	arguments->command_name = command->name;
	arguments->job.op = command->op;

	for (enum cli_option id = 0; id < CLI_OPTION_COUNT; id++)
		if (line->option_words[id] && !command_has(command, id))
			return refuse_option(command, line->option_words[id]);
	return 0;
}

/* The words that choose a command's operation, or NULL if it is not followed by one. */
static const char *kinds_of(const struct command *command)
{
	if (command->lead == LEAD_TRANSFORM)
		return "fft|ifft|rfft|irfft";
	return command->lead == LEAD_INTERVAL_KIND ? INTERVAL_KINDS : NULL;
}

static int take_kind(const struct command *command, struct arguments *arguments, const char *word)
{
	uint32_t kind;
	if (!parse_choice(kinds_of(command), word, &kind))
		return FAIL_USAGE("%s is followed by %s, not '%s'", command->name,
				  kinds_of(command), word);
	arguments->job.op =
		(command->lead == LEAD_TRANSFORM ? GRIDDLE_FFT : GRIDDLE_INTERVAL_GATHER) + kind;
	return 0;
}

static int take_name(const struct command *command, struct arguments *arguments, const char *word)
{
	int bytes = snprintf(arguments->name, sizeof arguments->name, "@%s", word + (*word == '@'));
	if (bytes >= (int)sizeof arguments->name)
		return FAIL_USAGE("a name has at most 255 characters");
	if (command->lead == LEAD_TARGET_NAME)
		arguments->output_path = arguments->name;
	else
		arguments->operands[arguments->operand_count++] = arguments->name;
	return 0;
}

static bool is_meant_as_value(const struct line *line, const char *word)
{
	if (word != line->after_bare_option || access(word, F_OK) == 0)
		return false;
	struct arguments trial = *line->arguments;
	return take_value(line->bare_option, word, &trial);
}

/* Cuts NAME=IN in two, unless a file is called that. Returns IN. */
static char *take_input_name(struct arguments *arguments, char *word)
{
	char *end = word;
	while (is_name_character(*end))
		end++;
	if (end == word || is_digit(*word) || *end != '=' || !end[1] || access(word, F_OK) == 0)
		return word;
	*end = '\0';
	arguments->operand_names[arguments->operand_count] = word;
	return end + 1;
}

static int take_operand(struct line *line, char *word)
{
	struct arguments *arguments = line->arguments;
	const struct command *command = line->command;
	if (!command)
		return take_command(line, word);
	if (command->lead == LEAD_NAMES) {
		line->has_lead = true;
		arguments->names[arguments->name_count++] = word;
		return 0;
	}
	if (command->lead && !line->has_lead) {
		line->has_lead = true;
		if (command->lead == LEAD_EXPRESSION) {
			arguments->expression = word;
			return 0;
		}
		return kinds_of(command) ? take_kind(command, arguments, word)
					 : take_name(command, arguments, word);
	}

	if (is_meant_as_value(line, word))
		return FAIL_USAGE("there is no file '%s'; to give --%s a value, write --%s=%s",
				  word, line->bare_option->name, line->bare_option->name, word);
	bool are_keys = !arguments_are_for_expression(arguments);
	int most = are_keys ? MAX_KEYS : MAX_OPERANDS;
	if (arguments->operand_count == (size_t)most)
		return FAIL_USAGE("%s takes at most %d %s", command->name, most,
				  are_keys ? "keys" : "inputs");
	if (arguments->operand_count >= command_input_count(command) && !command->more_inputs)
		return FAIL_USAGE("unexpected operand '%s'%s; see 'griddle %s --help'", word,
				  command_has(command, CLI_OUTPUT) ? " (an output follows -o)" : "",
				  command->name);
	word = are_keys ? word : take_input_name(arguments, word);
	arguments->operands[arguments->operand_count++] = word;
	return 0;
}

/* Where an expression is due, -x and -offset + 1 are that, and -h, -o and -oout.npy are options. */
static bool is_negated_expression(const struct line *line, const char *word)
{
	if (!line->command || line->command->lead != LEAD_EXPRESSION || line->has_lead ||
	    strcmp(word, "-h") == 0)
		return false;
	if (word[1] == 'o')
		return word[2] && word[2] != '@' &&
		       !(strchr(word, '.') && output_format_of(word + 2, OUTPUT_BY_EXTENSION));
	return word[1] != '-' || (word[2] && !is_letter(word[2]));
}

static int take_words(struct line *line)
{
	bool options_ended = false;
	int status = 0;
	while (!status && *line->next) {
		char *word = *line->next++;
		if (options_ended || word[0] != '-' || !word[1] ||
		    is_negated_expression(line, word))
			status = take_operand(line, word);
		else if (strcmp(word, "--") == 0)
			options_ended = true;
		else
			status = take_option(line, word);
	}
	return status;
}

static bool stdin_is_redirected(void)
{
	struct stat info;
	return fstat(STDIN_FILENO, &info) == 0 && !S_ISCHR(info.st_mode);
}

static int refuse_missing(const struct command *command, const char *what)
{
	return FAIL_USAGE("%s needs %s; see 'griddle %s --help'", command->name, what,
			  command->name);
}

static int supply_missing_input(struct line *line)
{
	struct arguments *arguments = line->arguments;
	const struct command *command = line->command;
	size_t needed = command_input_count(command);
	if (command->lead == LEAD_EXPRESSION && !line->has_lead)
		return refuse_missing(command, "an expression, such as 'x + 1'");
	if (command->lead && !line->has_lead)
		return refuse_missing(command, kinds_of(command) ? kinds_of(command) : "NAME");
	if (arguments->operand_count >= needed)
		return 0;

	/* With nothing piped in, `gather FILE` has more likely lost its last operand than its
	 * first. */
	if (needed > 1 && (arguments->operand_count == 0 || !stdin_is_redirected()))
		return refuse_missing(command, command->second_input);

	arguments->operands[1] = arguments->operands[0];
	arguments->operands[0] = "-";
	arguments->operand_count = needed;
	return 0;
}

static int check_needed_options(const struct command *command, const struct arguments *arguments)
{
	for (enum cli_option id = 0; id < CLI_OPTION_COUNT; id++) {
		if (!(command->needs & ~arguments->given & OPTION_BIT(id)))
			continue;
		const struct option_spec option = option_in(command, id);
		char what[64];
		snprintf(what, sizeof what, "%s%s %s", option.letter ? "-" : "--", option.name,
			 option.value);
		return refuse_missing(command, what);
	}
	return 0;
}

int arguments_parse(const struct command *commands, char **words,
		    const struct command **ret_command, struct arguments *ret_arguments)
{
	*ret_arguments = (struct arguments){
		.job.size = sizeof(struct griddle_job),
		.connection = {.size = sizeof(struct griddle_options),
			       .flags = GRIDDLE_CONNECT_NO_RINGS},
		.output_path = "-",
		.repeat_count = 1,
		.names = words,
	};
	struct line line = {.commands = commands, .next = words, .arguments = ret_arguments};
	int status = take_words(&line);
	*ret_command = line.command;
	if (status || arguments_have(ret_arguments, CLI_HELP) ||
	    arguments_have(ret_arguments, CLI_VERSION))
		return status;
	if (!line.command)
		return FAIL_USAGE(
			"give a command, as in 'seq 5 | griddle scan'; see 'griddle --help'");

	/* These exist only for their timings. */
	if (!ret_arguments->timing && (arguments_have(ret_arguments, CLI_PROFILE) ||
				       arguments_have(ret_arguments, CLI_REPEAT)))
		ret_arguments->timing = TIMING_TEXT;

	if (arguments_have(ret_arguments, CLI_HEADER))
		ret_arguments->input.header = HEADER_PRESENT;
	if (arguments_have(ret_arguments, CLI_NO_HEADER))
		ret_arguments->input.header = HEADER_ABSENT;

	status = supply_missing_input(&line);
	if (!status)
		status = check_needed_options(line.command, ret_arguments);
	return status ? status : arguments_check(ret_arguments);
}
