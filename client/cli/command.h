/* The commands, their options, and a command line once it is parsed. */
#pragma once

#include "format/input_options.h"
#include "format/output.h"
#include "griddle.h"

#define MAX_KEYS (1 + GRIDDLE_MAX_MORE_KEYS)
#define MAX_OPERANDS MAX_KEYS

/* In the order that help lists them. */
enum option_id {
	OPTION_OP,
	OPTION_EXCLUSIVE,
	OPTION_REVERSE,
	OPTION_INITIAL,
	OPTION_INCLUDE_INITIAL,
	OPTION_OUT_DTYPE,
	OPTION_DESCENDING,
	OPTION_AXIS,
	OPTION_SEGMENTS,
	OPTION_BY,
	OPTION_RUNS,
	OPTION_APPEND,
	OPTION_SKIP_MISSING,
	OPTION_IGNORE_CASE,
	OPTION_VALUES,
	OPTION_VALUES_OUT,
	OPTION_SIDE,
	OPTION_MODE,
	OPTION_FROM,
	OPTION_TO,
	OPTION_LENGTH,
	OPTION_AXES,
	OPTION_SIZE,
	OPTION_NORM,
	OPTION_HOP,
	OPTION_WINDOW,
	OPTION_AVERAGE,
	OPTION_SHIFT,
	OPTION_DB,
	OPTION_WAIT_FOR_PLAN,
	OPTION_PLOT,
	OPTION_RATE,
	OPTION_FREQUENCIES,
	OPTION_PUBLIC,
	OPTION_ALL,
	OPTION_USER,
	OPTION_JSON,
	OPTION_PROMETHEUS,
	OPTION_FORCE,
	OPTION_OUTPUT,
	OPTION_OUT_FORMAT,
	OPTION_FORMAT,
	OPTION_DTYPE,
	OPTION_SHAPE,
	OPTION_COLUMN,
	OPTION_DELIMITER,
	OPTION_DECIMAL,
	OPTION_HEADER,
	OPTION_HEADER_ROWS,
	OPTION_NO_HEADER,
	OPTION_FOOTER,
	OPTION_MISSING,
	OPTION_COMMENTS,
	OPTION_QUOTES,
	OPTION_DATE_ORDER,
	OPTION_ENCODING,
	OPTION_TIMING,
	OPTION_PROFILE,
	OPTION_REPEAT,
	OPTION_SOCKET,
	OPTION_DEVICE,
	OPTION_HELP,
	OPTION_VERSION,
	OPTION_COUNT
};

_Static_assert(OPTION_COUNT <= 64, "a set of options is a uint64_t");

#define OPTION_BIT(id) (UINT64_C(1) << (id))
#define DAEMON_OPTIONS                                                                             \
	(OPTION_BIT(OPTION_SOCKET) | OPTION_BIT(OPTION_DEVICE) | OPTION_BIT(OPTION_HELP))

enum timing_style {
	TIMING_NONE,
	TIMING_TEXT,
	TIMING_JSON
};

struct arguments {
	const struct command *command; /* NULL only with --help or --version */
	uint64_t given;                /* the OPTION_BIT of each option on the line */
	const char *operands[MAX_OPERANDS];
	size_t operand_count;
	struct griddle_job job; /* the operation and its options, without operands */
	struct griddle_options connection;
	const char *output_path;
	enum output_format output_format;
	struct input_options input; /* how to read IN */
	enum timing_style timing;
	uint64_t repeat_count;
	uint32_t size_count; /* how many lengths --size gave */
	uint64_t length;
	double rate_hz;
	/* As they were written, or NULL: */
	const char *by[MAX_KEYS]; /* each --by, which may itself list several columns */
	size_t by_count;
	const char *initial, *append, *user;
	const char *segments_path, *from_path, *to_path, *values_path, *values_out_path, *plot_path;
	char name[512]; /* the NAME of put or get, with an @ before it */
	char **names;   /* those of rm, as they were written */
	size_t name_count;
};

struct option_spec {
	const char *name;
	char letter;
	const char *value;         /* what help calls its value; NULL if it takes none */
	const char *implied_value; /* makes the value optional, and given only after = */
	const char *help;
	uint64_t job_flag;  /* set in the job */
	size_t text_offset; /* of the pointer in struct arguments that takes the value as it is */
	/* Returns false for a bad value. NULL if `given` and the two fields above say all. */
	bool (*parse)(const char *value, struct arguments *arguments);
	const char *expected; /* what a good value is, if `value` does not list the choices */
	/* What help says instead for the one command in which the option means something else. */
	struct {
		const char *command, *value, *help;
	} variant;
};

/* What the word after a command is, if it is not yet an input. */
enum lead {
	LEAD_NONE,
	LEAD_INTERVAL_KIND,
	LEAD_TRANSFORM,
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
	/* The first input may be left out, and is then standard input. */
	size_t input_count;
	const char *second_input; /* its name, if there must be two */
	bool more_inputs;         /* may follow */
	uint64_t options;         /* OPTION_BITs */
	uint32_t op;              /* enum griddle_op, for a job */
	int (*run)(const struct arguments *arguments);
};

extern const struct option_spec option_specs[OPTION_COUNT];

/* Ends with a command that has no name. */
extern const struct command commands[];

/* With no command, the options are those that every command has. */
static inline bool command_has(const struct command *command, enum option_id id)
{
	return id == OPTION_VERSION ||
	       (command ? command->options : DAEMON_OPTIONS) & OPTION_BIT(id);
}

static inline bool arguments_have(const struct arguments *arguments, enum option_id id)
{
	return arguments->given & OPTION_BIT(id);
}

/* `words` follow the program's name and end with NULL. The list is reused for `names`. */
int arguments_parse(char **words, struct arguments *ret_arguments);

/* Refuses options that do not go together, or not with the operands. */
int arguments_check(const struct arguments *arguments);

/* How many inputs are standard input. */
size_t arguments_count_stdin(const struct arguments *arguments);

/* Whether every input is a regular file, which can be opened and read again. */
bool arguments_read_only_files(const struct arguments *arguments);

/* Of the whole program, if `command` is NULL. */
int print_help(const struct command *command);

/* Usage errors that say what may have been meant. `command` is NULL if the line has none. */
int refuse_command(const char *word);
int refuse_option(const struct command *command, const char *word);

/* Whether a word with one dash spells out an option of the command, as -output does. */
bool lacks_second_dash(const struct command *command, const char *word);

int run_job(const struct arguments *arguments);
int run_list(const struct arguments *arguments);
int run_remove(const struct arguments *arguments);
int run_warm(const struct arguments *arguments);
int run_status(const struct arguments *arguments);
int run_stop(const struct arguments *arguments);
