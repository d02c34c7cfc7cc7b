/* A command line once it is parsed: all that running its command needs to know. */
#pragma once

#include "format/input_options.h"
#include "format/output.h"
#include "griddle.h"
#include "proto/job/operations.h"

#define MAX_KEYS (1 + GRIDDLE_MAX_MORE_KEYS)
/* The library cuts an expression that has more inputs than one job takes. */
#define MAX_OPERANDS 64
#define MAX_QUANTILES 1024
#define MAX_BINS (1 << 24)

/* In the order that help lists them. */
enum cli_option {
	CLI_WHERE,
	CLI_K,
	CLI_SMALLEST,
	CLI_INDICES,
	CLI_Q,
	CLI_COUNTS,
	CLI_INVERSE,
	CLI_BINS,
	CLI_RANGE,
	CLI_OP,
	CLI_DDOF,
	CLI_EXCLUSIVE,
	CLI_REVERSE,
	CLI_INITIAL,
	CLI_INCLUDE_INITIAL,
	CLI_OUT_DTYPE,
	CLI_DESCENDING,
	CLI_AXIS,
	CLI_SEGMENTS,
	CLI_BY,
	CLI_RUNS,
	CLI_APPEND,
	CLI_SKIP_MISSING,
	CLI_IGNORE_CASE,
	CLI_VALUES,
	CLI_VALUES_OUT,
	CLI_SIDE,
	CLI_MODE,
	CLI_PER_LINE,
	CLI_FROM,
	CLI_TO,
	CLI_LENGTH,
	CLI_AXES,
	CLI_SIZE,
	CLI_NORM,
	CLI_HOP,
	CLI_WINDOW,
	CLI_AVERAGE,
	CLI_SHIFT,
	CLI_DB,
	CLI_WAIT_FOR_PLAN,
	CLI_PLOT,
	CLI_RATE,
	CLI_FREQUENCIES,
	CLI_PUBLIC,
	CLI_ALL,
	CLI_USER,
	CLI_JSON,
	CLI_PROMETHEUS,
	CLI_FORCE,
	CLI_OUTPUT,
	CLI_OUT_FORMAT,
	CLI_FORMAT,
	CLI_DTYPE,
	CLI_SHAPE,
	CLI_COLUMN,
	CLI_DELIMITER,
	CLI_DECIMAL,
	CLI_HEADER,
	CLI_HEADER_ROWS,
	CLI_NO_HEADER,
	CLI_FOOTER,
	CLI_MISSING,
	CLI_COMMENTS,
	CLI_QUOTES,
	CLI_DATE_ORDER,
	CLI_ENCODING,
	CLI_TIMING,
	CLI_PROFILE,
	CLI_REPEAT,
	CLI_SOCKET,
	CLI_DEVICE,
	CLI_HELP,
	CLI_VERSION,
	CLI_OPTION_COUNT
};

typedef unsigned __int128 option_set;
_Static_assert(CLI_OPTION_COUNT <= 128, "a set of options has a bit for each");

#define OPTION_BIT(id) ((option_set)1 << (id))

enum timing_style {
	TIMING_NONE,
	TIMING_TEXT,
	TIMING_JSON
};

struct arguments {
	const char *command_name;
	option_set given; /* the OPTION_BIT of each option on the line */
	const char *operands[MAX_OPERANDS];
	const char *operand_names[MAX_OPERANDS]; /* the NAME of NAME=IN, or NULL */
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
	uint64_t bin_count;
	double range[2];
	double q[MAX_QUANTILES];
	size_t q_count;
	/* As they were written, or NULL: */
	const char *by[MAX_KEYS]; /* each --by, which may itself list several columns */
	size_t by_count;
	const char *initial, *append, *user, *expression;
	const char *segments_path, *from_path, *to_path, *values_path, *values_out_path, *plot_path;
	const char *counts_path, *inverse_path;
	char name[512]; /* the NAME of put or get, with an @ before it */
	char **names;   /* those of rm, as they were written */
	size_t name_count;
};

static inline bool arguments_have(const struct arguments *arguments, enum cli_option id)
{
	return arguments->given & OPTION_BIT(id);
}

static inline bool arguments_are_for_intervals(const struct arguments *arguments)
{
	return operations[arguments->job.op].needed_roles & HAS(SEGMENTS);
}

/* The inputs are those of an expression. */
static inline bool arguments_are_for_expression(const struct arguments *arguments)
{
	return arguments->job.op == GRIDDLE_MAP || arguments->job.op == GRIDDLE_SELECT;
}

static inline bool arguments_are_for_groups(const struct arguments *arguments)
{
	return arguments->job.op == GRIDDLE_REDUCE && arguments->by_count;
}

#define MAX_INPUT_PATHS (MAX_OPERANDS + 4)

/* Lists the path of every input. Those that were not given are NULL. */
void arguments_list_inputs(const struct arguments *arguments,
			   const char *ret_paths[MAX_INPUT_PATHS]);

/* How many inputs are standard input. */
size_t arguments_count_stdin(const struct arguments *arguments);

/* Whether every input is a regular file, which can be opened and read again. */
bool arguments_read_only_files(const struct arguments *arguments);
