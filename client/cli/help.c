/* Prints --help from the tables of commands and options. */
#include <stdio.h>

#include "command.h"
#include "report.h"

#define HELP_COLUMN 30

static const char about_files[] =
	"An input is a .npy file or a column of numbers, and - or a missing IN is\n"
	"standard input. Without -o the result is printed as text, a row a line.\n";

static void print_option(const struct option_spec *option)
{
	int width = option->letter ? printf("  -%c, --%s", option->letter, option->name)
				   : printf("  --%s", option->name);
	if (option->implied_value)
		width += printf("[=%s]", option->value);
	else if (option->value)
		width += printf(" %s", option->value);

	if (width + 2 > HELP_COLUMN) {
		putchar('\n');
		width = 0;
	}
	printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
}

static void print_command_help(const struct command *command)
{
	printf("Usage: griddle %s", command->name);
	for (size_t i = 0; i < command_operand_count(command); i++)
		printf(i == 0 ? " [%s]" : " %s", command->operands[i]->name);
	printf(" [OPTION...]\n\n%s", command->description);
	if (command->op)
		printf("\n%s", about_files);

	printf("\nOptions:\n");
	for (enum option_id id = 0; id < OPTION_COUNT; id++)
		if (command->options & OPTION_BIT(id))
			print_option(&option_specs[id]);
	printf("\nExamples:\n%s", command->examples);
}

static void print_program_help(void)
{
	printf("Usage: griddle COMMAND [IN...] [-o OUT] [OPTION...]\n"
	       "       griddle COMMAND --help\n"
	       "       griddle --version\n\n"
	       "Runs a job in griddled, the daemon that keeps a GPU warm. If none is running, a\n"
	       "job starts one, which uses the CPU where there is no GPU.\n\n"
	       "Commands:\n");
	for (const struct command *command = commands; command->name; command++)
		printf("  %-10s%s\n", command->name, command->summary);
	printf("\n%s\n"
	       "Examples:\n"
	       "  seq 5 | griddle scan\n"
	       "  griddle sort keys.npy -o sorted.npy --timing\n"
	       "  griddle argsort keys.npy | griddle gather values.npy -\n\n"
	       "Exit status: 0 done; 1 refused or failed; 2 usage; 3 no daemon. See griddle(1).\n",
	       about_files);
}

int print_help(const struct command *command)
{
	if (command)
		print_command_help(command);
	else
		print_program_help();
	return finish_stdout();
}
