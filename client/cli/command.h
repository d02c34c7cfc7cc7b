/* The commands, their options, and a command line once it is parsed. */
#pragma once

#include "griddle.h"
#include "input_options.h"
#include "output.h"

#define MAX_OPERANDS 2

/* In the order that help lists them. */
enum option_id {
	OPTION_OP,
	OPTION_EXCLUSIVE,
	OPTION_OUT_DTYPE,
	OPTION_DESCENDING,
	OPTION_MODE,
	OPTION_SIZE,
	OPTION_NORM,
	OPTION_JSON,
	OPTION_OUTPUT,
	OPTION_OUT_FORMAT,
	OPTION_FORMAT,
	OPTION_DTYPE,
	OPTION_SHAPE,
	OPTION_COLUMN,
	OPTION_DELIMITER,
	OPTION_DECIMAL,
	OPTION_HEADER,
	OPTION_NO_HEADER,
	OPTION_TIMING,
	OPTION_PROFILE,
	OPTION_REPEAT,
	OPTION_SOCKET,
	OPTION_DEVICE,
	OPTION_HELP,
	OPTION_VERSION,
	OPTION_COUNT
};

#define OPTION_BIT(id) (UINT64_C(1) << (id))

enum timing_style {
	TIMING_NONE,
	TIMING_TEXT,
	TIMING_JSON
};

struct arguments {
	const struct command *command; /* NULL only with --help or --version */
	uint64_t given;                /* the OPTION_BIT of each option on the line */
	const char *operands[MAX_OPERANDS];
	struct griddle_job job; /* the operation and its options, without operands */
	struct griddle_options connection;
	const char *output_path;
	enum output_format output_format;
	struct input_options input; /* how to read IN */
	enum timing_style timing;
	uint64_t repeat_count;
};

struct option_spec {
	const char *name;
	char letter;
	const char *value;         /* what help calls its value; NULL if it takes none */
	const char *implied_value; /* makes the value optional, and given only after = */
	const char *help;
	uint64_t job_flag; /* set in the job */
	/* Returns false for a bad value. NULL if `given` and `job_flag` say all. */
	bool (*parse)(const char *value, struct arguments *arguments);
	const char *expected; /* what a good value is, if `value` does not list the choices */
};

/* An input of a job, as named on the command line. */
struct operand_spec {
	const char *name;
	size_t job_offset;   /* of its struct griddle_operand in struct griddle_job */
	uint32_t text_dtype; /* 0 follows --dtype, or else the cells */
};

struct command {
	const char *name;
	const char *summary;
	const char *description;
	const char *examples;
	/* The first may be left out, and is then standard input. */
	const struct operand_spec *operands[MAX_OPERANDS];
	uint64_t options; /* OPTION_BITs */
	uint32_t op;      /* enum griddle_op, for a job */
	int (*run)(const struct arguments *arguments);
};

extern const struct option_spec option_specs[OPTION_COUNT];

/* Ends with a command that has no name. */
extern const struct command commands[];

static inline size_t command_operand_count(const struct command *command)
{
	size_t count = 0;
	while (count < MAX_OPERANDS && command->operands[count])
		count++;
	return count;
}

static inline bool arguments_have(const struct arguments *arguments, enum option_id id)
{
	return arguments->given & OPTION_BIT(id);
}

/* `words` follow the program's name and end with NULL. */
int arguments_parse(char **words, struct arguments *ret_arguments);

/* Of the whole program, if `command` is NULL. */
int print_help(const struct command *command);

int run_job(const struct arguments *arguments);
int run_status(const struct arguments *arguments);
int run_stop(const struct arguments *arguments);
