/* How commands and their options are described, and what reads a command line by them. */
#pragma once

#include "run/arguments.h"

#define DAEMON_OPTIONS (OPTION_BIT(CLI_SOCKET) | OPTION_BIT(CLI_DEVICE) | OPTION_BIT(CLI_HELP))

#define MAX_VARIANTS 3

/* What differs for a command in which an option means something else. */
struct option_variant {
	const char *command, *value, *help;
	bool (*parse)(const char *value, struct arguments *arguments); /* or NULL for the same */
};

struct option_spec {
	const char *name;
	char letter;
	const char *value;         /* what help calls its value; NULL if it takes none */
	const char *implied_value; /* makes the value optional, and given only after = */
	const char *help;
	/* A command has the option if its operation takes one of these options, or may have an
	 * operand in one of these roles. Both are sets from proto/job/operations.h. */
	uint64_t job_options;
	role_set roles;
	uint64_t job_flag;  /* set in the job */
	size_t text_offset; /* of the pointer in struct arguments that takes the value as it is */
	/* Returns false for a bad value. NULL if `given` and the two fields above say all. */
	bool (*parse)(const char *value, struct arguments *arguments);
	const char *expected; /* what a good value is, if `value` does not list the choices */
	struct option_variant variants[MAX_VARIANTS];
};

/* What the word after a command is, if it is not yet an input. */
enum lead {
	LEAD_NONE,
	LEAD_INTERVAL_KIND,
	LEAD_TRANSFORM,
	LEAD_EXPRESSION,
	LEAD_SOURCE_NAME, /* a resident array, which becomes the only operand */
	LEAD_TARGET_NAME, /* a resident array, which becomes the output */
	LEAD_NAMES        /* a resident array, as is every word after it */
};

struct command {
	const char *name;
	const char *synopsis; /* the words that follow the name */
	const char *summary;
	const char *description;
	const char *examples;
	enum lead lead;
	/* A job has an input, which is standard input if it is left out. */
	const char *second_input; /* its name, if there must be two */
	bool more_inputs;         /* may follow */
	option_set options;       /* beyond those that follow from `op` */
	option_set lacks;         /* of those that follow from it */
	option_set needs;         /* which must be given */
	uint32_t op;              /* enum griddle_op, for a job */
	int (*run)(const struct arguments *arguments);
};

extern const struct option_spec option_specs[CLI_OPTION_COUNT];

/* The option as this command has it. `command` may be NULL. */
struct option_spec option_in(const struct command *command, enum cli_option id);

/* With no command, the options are those that every command has. */
static inline bool command_has(const struct command *command, enum cli_option id)
{
	if (id == CLI_VERSION || DAEMON_OPTIONS & OPTION_BIT(id))
		return true;
	return command && !(command->lacks & OPTION_BIT(id)) &&
	       (command->options & OPTION_BIT(id) ||
		operations[command->op].options & option_specs[id].job_options ||
		operations[command->op].optional_roles & option_specs[id].roles);
}

static inline size_t command_input_count(const struct command *command)
{
	return command->op ? 1 + !!command->second_input : 0;
}

/* `words` follow the program's name and end with NULL. The list is reused for `names`.
 * `commands` ends with one that has no name. *ret_command is NULL only with --help or --version. */
int arguments_parse(const struct command *commands, char **words,
		    const struct command **ret_command, struct arguments *ret_arguments);

/* Refuses options that do not go together, or not with the operands. */
int arguments_check(const struct arguments *arguments);

/* Of the whole program, if `command` is NULL. */
int print_help(const struct command *commands, const struct command *command);

/* Usage errors that say what may have been meant. `command` is NULL if the line has none. */
int refuse_command(const struct command *commands, const char *word);
int refuse_option(const struct command *command, const char *word);

/* Whether a word with one dash spells out an option of the command, as -output does. */
bool lacks_second_dash(const struct command *command, const char *word);
