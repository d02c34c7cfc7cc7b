/* The table of options: their names, their help, and what their values mean. */
#include <ctype.h>
#include <string.h>

#include "command.h"

#define DTYPE_NAMES                                                                                \
	"bool, int8 to int64, uint8 to uint64, float32, float64, complex64 or complex128"

/* The position of `value` in a list such as "raise|wrap|clip". */
static bool parse_choice(const char *choices, const char *value, uint32_t *ret_position)
{
	for (uint32_t position = 0; *choices; position++) {
		size_t bytes = strcspn(choices, "|");
		if (strlen(value) == bytes && strncmp(choices, value, bytes) == 0) {
			*ret_position = position;
			return true;
		}
		choices += bytes + (choices[bytes] == '|');
	}
	return false;
}

static bool parse_count(const char *value, uint64_t least, uint64_t most, uint64_t *ret_count)
{
	char *end;
	errno = 0;
	*ret_count = strtoull(value, &end, 10);
	return isdigit((unsigned char)*value) && !*end && !errno && *ret_count >= least &&
	       *ret_count <= most;
}

static bool parse_op(const char *value, struct arguments *arguments)
{
	(void)arguments;
	return strcmp(value, "sum") == 0;
}

static bool parse_out_dtype(const char *value, struct arguments *arguments)
{
	arguments->job.out.dtype = griddle_dtype_from_name(value);
	return arguments->job.out.dtype != 0;
}

/* These lists follow the order of their enums. */
#define MODES "raise|wrap|clip"
#define NORMS "backward|ortho|forward"
#define OUT_FORMATS "npy|text|raw"
#define IN_FORMATS "npy|wav|raw|text"
#define TIMING_STYLES "text|json"

static bool parse_mode(const char *value, struct arguments *arguments)
{
	return parse_choice(MODES, value, &arguments->job.mode);
}

static bool parse_norm(const char *value, struct arguments *arguments)
{
	return parse_choice(NORMS, value, &arguments->job.norm);
}

static bool parse_out_format(const char *value, struct arguments *arguments)
{
	uint32_t position;
	if (!parse_choice(OUT_FORMATS, value, &position))
		return false;
	arguments->output_format = OUTPUT_NPY + position;
	return true;
}

static bool parse_timing(const char *value, struct arguments *arguments)
{
	uint32_t position;
	if (!parse_choice(TIMING_STYLES, value, &position))
		return false;
	arguments->timing = TIMING_TEXT + position;
	return true;
}

static bool parse_size(const char *value, struct arguments *arguments)
{
	return parse_count(value, 1, INT64_MAX, &arguments->job.fft_size[0]);
}

static bool parse_output(const char *value, struct arguments *arguments)
{
	arguments->output_path = value;
	return *value != '\0';
}

static bool parse_dtype(const char *value, struct arguments *arguments)
{
	static const uint32_t iq_dtypes[] = {GRIDDLE_UINT8, GRIDDLE_INT8, GRIDDLE_INT16};
	struct input_options *input = &arguments->input;
	uint32_t position;
	input->iq = parse_choice("cu8|ci8|ci16", value, &position);
	input->dtype = input->iq ? iq_dtypes[position] : griddle_dtype_from_name(value);
	return input->dtype != 0;
}

static bool parse_format(const char *value, struct arguments *arguments)
{
	uint32_t position;
	if (!parse_choice(IN_FORMATS, value, &position))
		return false;
	arguments->input.format = INPUT_NPY + position;
	return true;
}

static bool parse_shape(const char *value, struct arguments *arguments)
{
	struct input_options *input = &arguments->input;
	for (input->ndim = 0; input->ndim < GRIDDLE_MAX_DIMS && isdigit((unsigned char)*value);) {
		char *end;
		errno = 0;
		input->shape[input->ndim++] = strtoull(value, &end, 10);
		if (errno || *end != ',')
			return !errno && !*end;
		value = end + 1;
	}
	return false;
}

static bool parse_column(const char *value, struct arguments *arguments)
{
	arguments->input.column = value;
	return *value != '\0';
}

static bool parse_delimiter(const char *value, struct arguments *arguments)
{
	if (strcmp(value, "tab") == 0 || strcmp(value, "\\t") == 0)
		value = "\t";
	else if (strcmp(value, "space") == 0)
		value = " ";
	arguments->input.delimiter = *value;
	return strlen(value) == 1 && strchr(",;|:\t ", *value);
}

static bool parse_decimal(const char *value, struct arguments *arguments)
{
	if (strcmp(value, "point") == 0)
		value = ".";
	else if (strcmp(value, "comma") == 0)
		value = ",";
	arguments->input.decimal = *value;
	return strcmp(value, ".") == 0 || strcmp(value, ",") == 0;
}

static bool parse_repeat(const char *value, struct arguments *arguments)
{
	return parse_count(value, 1, INT64_MAX, &arguments->repeat_count);
}

static bool parse_socket(const char *value, struct arguments *arguments)
{
	arguments->connection.socket = value;
	return *value != '\0';
}

static bool parse_device(const char *value, struct arguments *arguments)
{
	uint64_t device;
	if (!parse_count(value, 0, INT32_MAX, &device))
		return false;
	arguments->connection.device = (uint32_t)device;
	return true;
}

const struct option_spec option_specs[OPTION_COUNT] = {
	[OPTION_OP] =
		{
			.name = "op",
			.value = "sum",
			.help = "the operator",
			.parse = parse_op,
		},
	[OPTION_EXCLUSIVE] =
		{
			.name = "exclusive",
			.help = "leave each item out of its own total",
			.job_flag = GRIDDLE_EXCLUSIVE,
		},
	[OPTION_OUT_DTYPE] =
		{
			.name = "out-dtype",
			.value = "T",
			.help = "the type to add in and give, such as int32",
			.parse = parse_out_dtype,
			.expected = DTYPE_NAMES,
		},
	[OPTION_DESCENDING] =
		{
			.name = "descending",
			.help = "largest first",
			.job_flag = GRIDDLE_DESCENDING,
		},
	[OPTION_MODE] =
		{
			.name = "mode",
			.value = MODES,
			.help = "what an index out of range does (default: raise)",
			.parse = parse_mode,
		},
	[OPTION_SIZE] =
		{
			.name = "size",
			.value = "N",
			.help = "crop or pad to a transform of length N",
			.parse = parse_size,
			.expected = "one length of 1 or more",
		},
	[OPTION_NORM] =
		{
			.name = "norm",
			.value = NORMS,
			.help = "which direction is scaled (default: backward)",
			.parse = parse_norm,
		},
	[OPTION_JSON] =
		{
			.name = "json",
			.help = "print one JSON object",
		},
	[OPTION_OUTPUT] =
		{
			.name = "output",
			.letter = 'o',
			.value = "OUT",
			.help = "write to a .npy, .txt, .csv, .tsv or .raw file",
			.parse = parse_output,
			.expected = "a file's name, or -",
		},
	[OPTION_OUT_FORMAT] =
		{
			.name = "out-format",
			.value = OUT_FORMATS,
			.help = "the output's format, whatever its name",
			.parse = parse_out_format,
		},
	[OPTION_DTYPE] =
		{
			.name = "dtype",
			.value = "T",
			.help = "read a text or raw IN as this type, such as float32",
			.parse = parse_dtype,
			.expected = DTYPE_NAMES "; for radio samples, cu8, ci8 or ci16",
		},
	[OPTION_FORMAT] =
		{
			.name = "format",
			.value = IN_FORMATS,
			.help = "IN's format; raw needs --dtype",
			.parse = parse_format,
		},
	[OPTION_SHAPE] =
		{
			.name = "shape",
			.value = "A,B",
			.help = "the shape of a raw IN",
			.parse = parse_shape,
			.expected = "lengths with commas between, such as 100,3",
		},
	[OPTION_COLUMN] =
		{
			.name = "column",
			.value = "NAME|N",
			.help = "read one column or channel of IN, counting from 1",
			.parse = parse_column,
			.expected = "a column's name, or its number from 1",
		},
	[OPTION_DELIMITER] =
		{
			.name = "delimiter",
			.value = "C",
			.help = "what separates a text table's cells",
			.parse = parse_delimiter,
			.expected = "',', ';', '|', ':', tab or space",
		},
	[OPTION_DECIMAL] =
		{
			.name = "decimal",
			.value = "point|comma",
			.help = "the decimal mark in text",
			.parse = parse_decimal,
		},
	[OPTION_HEADER] =
		{
			.name = "header",
			.help = "a text table's first row names its columns",
		},
	[OPTION_NO_HEADER] =
		{
			.name = "no-header",
			.help = "a text table's first row is data",
		},
	[OPTION_TIMING] =
		{
			.name = "timing",
			.value = "json",
			.implied_value = "text",
			.help = "say on standard error where the time went",
			.parse = parse_timing,
			.expected = TIMING_STYLES,
		},
	[OPTION_PROFILE] =
		{
			.name = "profile",
			.help = "run alone on the device, and show the timing",
			.job_flag = GRIDDLE_PROFILE,
		},
	[OPTION_REPEAT] =
		{
			.name = "repeat",
			.value = "N",
			.help = "run N times, and show each timing",
			.parse = parse_repeat,
			.expected = "a count of 1 or more",
		},
	[OPTION_SOCKET] =
		{
			.name = "socket",
			.value = "PATH",
			.help = "the daemon's socket (default: $GRIDDLE_SOCKET)",
			.parse = parse_socket,
			.expected = "a socket's path",
		},
	[OPTION_DEVICE] =
		{
			.name = "device",
			.value = "N",
			.help = "use the daemon of this GPU (default: 0)",
			.parse = parse_device,
			.expected = "a GPU's number, from 0",
		},
	[OPTION_HELP] =
		{
			.name = "help",
			.letter = 'h',
			.help = "show this help",
		},
	[OPTION_VERSION] =
		{
			.name = "version",
			.help = "show the version",
		},
};
