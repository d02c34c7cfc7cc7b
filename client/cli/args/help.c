/* Prints --help from the tables of commands and options. */
#include <stdio.h>

#include "command.h"
#include "util/report.h"

#define HELP_COLUMN 30

static const char about_files[] =
	"An input is a table, .npy, audio or raw file, as docs/formats.md says; - or\n"
	"a missing IN is standard input. Without -o the result is printed as text, a row\n"
	"a line. @NAME is an array kept on the device, and @NAME[A:B] a range of it.\n";

static void print_option(const struct command *command, enum cli_option id)
{
	const struct option_spec spec = option_in(command, id), *option = &spec;
	const char *value = option->value;
	int width = option->letter ? printf("  -%c, --%s", option->letter, option->name)
				   : printf("  --%s", option->name);
	if (option->implied_value)
		width += printf("[=%s]", value);
	else if (value)
		width += printf(" %s", value);

	if (width + 2 > HELP_COLUMN) {
		putchar('\n');
		width = 0;
	}
	printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
}

static void print_command_help(const struct command *command)
{
	printf("Usage: griddle %s %s%s[OPTION...]\n\n%s", command->name,
	       command->synopsis ? command->synopsis : "", command->synopsis ? " " : "",
	       command->description);
	if (command->op)
		printf("\n%s", about_files);

	printf("\nOptions:\n");
	for (enum cli_option id = 0; id < CLI_OPTION_COUNT; id++)
		if (id != CLI_VERSION && command_has(command, id))
			print_option(command, id);
	printf("\nExamples:\n%s", command->examples);
}

static void print_program_help(const struct command *commands)
{
	printf("Usage: griddle COMMAND [IN...] [-o OUT] [OPTION...]\n"
	       "       griddle COMMAND --help\n"
	       "       griddle --version\n\n"
	       "Runs a job in griddled, the daemon that keeps a GPU warm. If none is running, a\n"
	       "command starts one, which uses the CPU where there is no GPU.\n\n"
	       "Commands:\n");
	for (const struct command *command = commands; command->name; command++)
		printf("  %-14s%s\n", command->name, command->summary);
	printf("\n%s\n"
	       "Examples:\n"
	       "  seq 5 | griddle scan\n"
	       "  griddle sort keys.npy -o sorted.npy --timing\n"
	       "  griddle argsort keys.npy | griddle gather values.npy -\n"
	       "  griddle sort sales.csv --by region,amount:desc\n"
	       "  griddle select sales.csv --where 'amount > 1'\n"
	       "  griddle reduce sales.csv --by region --column amount --op mean\n"
	       "  griddle spectrum speech.wav --size 256 --db --plot speech.png\n\n"
	       "Exit status: 0 done; 1 refused or failed; 2 usage; 3 no daemon. See griddle(1).\n",
	       about_files);
}

int print_help(const struct command *commands, const struct command *command)
{
	if (command)
		print_command_help(command);
	else
		print_program_help(commands);
	return finish_stdout();
}
