/* The table of options: their names, their help, and where their values go. */
#include "option_values.h"
#include "table_options.h"

#define DTYPE_NAMES                                                                                \
	"bool, int8 to int64, uint8 to uint64, float16, bfloat16, float32, float64, complex64 or " \
	"complex128"
#define INPUT_PATH "a file's name, - or @NAME"

#define TEXT(field) offsetof(struct arguments, field)

const struct option_spec option_specs[CLI_OPTION_COUNT] = {
	[CLI_WHERE] =
		{
			.name = "where",
			.value = "EXPR",
			.help = "the condition, such as '(x > 0) & (x < 9)'",
			.text_offset = TEXT(expression),
			.expected = "an expression, such as 'x > 0'",
		},
	[CLI_K] =
		{
			.name = "k",
			.letter = 'k',
			.value = "N",
			.help = "how many to give",
			.parse = parse_k,
			.expected = "a count of 0 or more",
			.job_options = TAKES(K),
		},
	[CLI_SMALLEST] =
		{
			.name = "smallest",
			.help = "give the smallest, and not the largest",
			.job_flag = GRIDDLE_SMALLEST,
			.job_options = TAKES(SMALLEST),
		},
	[CLI_INDICES] =
		{
			.name = "indices",
			.help = "give their positions, from 0",
		},
	[CLI_Q] =
		{
			.name = "q",
			.value = "Q,...",
			.help = "which quantiles, from 0 to 1: 0.5 is the median",
			.parse = parse_q,
			.expected = "up to 1024 numbers from 0 to 1, such as 0.5,0.99",
		},
	[CLI_COUNTS] =
		{
			.name = "counts",
			.value = "FILE",
			.help = "write how often each occurs, too",
			.text_offset = TEXT(counts_path),
			.expected = INPUT_PATH,
			.roles = HAS(COUNTS_OUT),
		},
	[CLI_INVERSE] =
		{
			.name = "inverse",
			.value = "FILE",
			.help = "write each item's place among them, too",
			.text_offset = TEXT(inverse_path),
			.expected = INPUT_PATH,
			.roles = HAS(INVERSE_OUT),
		},
	[CLI_BINS] =
		{
			.name = "bins",
			.value = "N",
			.help = "how many bins, all equally wide",
			.parse = parse_bins,
			.expected = "a count from 1 to 16777216",
		},
	[CLI_RANGE] =
		{
			.name = "range",
			.value = "A,B",
			.help = "their outer edges (default: IN's min and max)",
			.parse = parse_range,
			.expected = "two finite numbers, the smaller first, such as 0,1",
		},
	[CLI_OP] =
		{
			.name = "op",
			.value = SCAN_OPS,
			.help = "the operator (default: sum)",
			.parse = parse_op,
			.variants = {{"reduce", REDUCTIONS, "what to give (default: sum)",
				      parse_reduction},
				     {"scatter", COMBINATIONS,
				      "how values that meet combine (default: set)",
				      parse_combination}},
			.job_options = TAKES(OP) | TAKES(OVER) | TAKES(COMBINE),
		},
	[CLI_DDOF] =
		{
			.name = "ddof",
			.value = "N",
			.help = "var and std divide by the count less this",
			.parse = parse_ddof,
			.expected = "a number of 0 or more, such as 1",
		},
	[CLI_EXCLUSIVE] =
		{
			.name = "exclusive",
			.help = "leave each item out of its own total",
			.job_flag = GRIDDLE_EXCLUSIVE,
			.job_options = TAKES(EXCLUSIVE),
		},
	[CLI_REVERSE] =
		{
			.name = "reverse",
			.help = "run from the end",
			.job_flag = GRIDDLE_REVERSE,
			.job_options = TAKES(REVERSE),
		},
	[CLI_INITIAL] =
		{
			.name = "initial",
			.value = "X",
			.help = "start from this value",
			.text_offset = TEXT(initial),
			.expected = "a number",
			.roles = HAS(INITIAL),
		},
	[CLI_INCLUDE_INITIAL] =
		{
			.name = "include-initial",
			.help = "give the starting value too: lengths to offsets",
			.job_flag = GRIDDLE_INCLUDE_INITIAL,
			.job_options = TAKES(INCLUDE_INITIAL),
		},
	[CLI_OUT_DTYPE] =
		{
			.name = "out-dtype",
			.value = "T",
			.help = "the type to work in and give, such as int32",
			.parse = parse_out_dtype,
			.expected = DTYPE_NAMES,
			.variants = {{"map", "T", "the type to cast the result to, such as int32"}},
		},
	[CLI_DESCENDING] =
		{
			.name = "descending",
			.letter = 'r',
			.help = "largest first",
			.job_flag = GRIDDLE_DESCENDING,
			.job_options = TAKES(DESCENDING),
		},
	[CLI_AXIS] =
		{
			.name = "axis",
			.value = "N",
			.help = "run along this axis: 0 is the first, -1 the last",
			.parse = parse_axis,
			.expected = "one axis, such as 0 or -1",
			.job_options = TAKES(AXIS) | TAKES(OVER),
		},
	[CLI_SEGMENTS] =
		{
			.name = "segments",
			.value = "FILE",
			.help = "the segments' offsets, from 0 to the item count",
			.text_offset = TEXT(segments_path),
			.expected = INPUT_PATH,
			.roles = HAS(SEGMENTS),
		},
	[CLI_BY] =
		{
			.name = "by",
			.value = "COLUMN[:desc],...",
			.help = "order a table's rows by these columns",
			.parse = parse_by,
			.expected = "a column's name, or its number from 1",
			.variants = {{"scan", "COLUMN,...",
				      "keep a total for each key in these columns"},
				     {"reduce", "COLUMN,...",
				      "give a row for each key in these columns"},
				     {"top", "COLUMN",
				      "give the rows that are highest in this column"}},
			.roles = HAS(BY),
		},
	[CLI_RUNS] =
		{
			.name = "runs",
			.help = "with --by, start anew wherever the key changes",
		},
	[CLI_APPEND] =
		{
			.name = "append",
			.value = "NAME",
			.help = "write the table with the result as a new column",
			.text_offset = TEXT(append),
			.expected = "the new column's name",
		},
	[CLI_SKIP_MISSING] =
		{
			.name = "skip-missing",
			.help = "step over missing cells and NaN",
			.variants = {{"scan", NULL, "step over a table's missing cells"}},
		},
	[CLI_IGNORE_CASE] =
		{
			.name = "ignore-case",
			.help = "take capitals in text keys for small letters",
		},
	[CLI_VALUES] =
		{
			.name = "values",
			.value = "FILE",
			.help = "items that follow their keys",
			.text_offset = TEXT(values_path),
			.expected = INPUT_PATH,
			.roles = HAS(VALUES),
		},
	[CLI_VALUES_OUT] =
		{
			.name = "values-out",
			.value = "FILE",
			.help = "where those items go",
			.text_offset = TEXT(values_out_path),
			.expected = INPUT_PATH,
			.roles = HAS(VALUES_OUT),
		},
	[CLI_SIDE] =
		{
			.name = "side",
			.value = SIDES,
			.help = "before or after equal items (default: left)",
			.parse = parse_side,
			.job_options = TAKES(SIDE),
		},
	[CLI_MODE] =
		{
			.name = "mode",
			.value = MODES,
			.help = "what an index out of range does (default: raise)",
			.parse = parse_mode,
			.job_options = TAKES(MODE),
		},
	[CLI_PER_LINE] =
		{
			.name = "per-line",
			.help = "each line has its own indices: take_along_axis",
			.variants = {{"searchsorted", NULL,
				      "search each row of a text table for its own row"}},
			.job_options = TAKES(PER_LINE),
		},
	[CLI_FROM] =
		{
			.name = "from",
			.value = "FILE",
			.help = "where each segment starts in IN",
			.text_offset = TEXT(from_path),
			.expected = INPUT_PATH,
			.roles = HAS(FROM),
		},
	[CLI_TO] =
		{
			.name = "to",
			.value = "FILE",
			.help = "where each segment starts in the result",
			.text_offset = TEXT(to_path),
			.expected = INPUT_PATH,
			.roles = HAS(TO),
		},
	[CLI_LENGTH] =
		{
			.name = "length",
			.value = "N",
			.help = "the result's length (default: just enough)",
			.parse = parse_length,
			.variants = {{"scatter", "N", "the result's length"}},
			.expected = "a count of 0 or more",
		},
	[CLI_AXES] =
		{
			.name = "axes",
			.value = "A,B",
			.help = "transform along up to three axes (default: -1)",
			.parse = parse_axes,
			.expected = "one to three axes, such as 0,-1",
			.job_options = TAKES(AXES),
		},
	[CLI_SIZE] =
		{
			.name = "size",
			.value = "N,M",
			.help = "crop or pad to these lengths, one for each axis",
			.parse = parse_size,
			.expected = "one to three lengths of 1 or more",
			.variants = {{"spectrum", "N", "samples in each frame"}},
			.job_options = TAKES(SIZE),
		},
	[CLI_NORM] =
		{
			.name = "norm",
			.value = NORMS,
			.help = "which direction is scaled (default: backward)",
			.parse = parse_norm,
			.job_options = TAKES(NORM),
		},
	[CLI_HOP] =
		{
			.name = "hop",
			.value = "N",
			.help = "samples from frame to frame (default: the size)",
			.parse = parse_hop,
			.expected = "a count of 1 or more",
			.job_options = TAKES(HOP),
		},
	[CLI_WINDOW] =
		{
			.name = "window",
			.value = WINDOWS,
			.help = "what each frame is multiplied by (default: hann)",
			.parse = parse_window,
			.job_options = TAKES(WINDOW),
		},
	[CLI_AVERAGE] =
		{
			.name = "average",
			.value = "N",
			.implied_value = "all",
			.help = "give the mean of all frames, or of every N",
			.parse = parse_average,
			.expected = "a count of 1 or more",
			.job_options = TAKES(AVERAGE),
		},
	[CLI_SHIFT] =
		{
			.name = "shift",
			.help = "put frequency 0 in the middle (complex samples)",
			.job_flag = GRIDDLE_SHIFT,
			.job_options = TAKES(SHIFT),
		},
	[CLI_DB] =
		{
			.name = "db",
			.help = "give decibels: 10 log10 of the power",
			.job_flag = GRIDDLE_DECIBELS,
			.job_options = TAKES(DB),
		},
	[CLI_WAIT_FOR_PLAN] =
		{
			.name = "wait-for-plan",
			.help = "if the length has no FFT plan yet, wait for one",
			.job_flag = GRIDDLE_WAIT_FOR_PLAN,
			.job_options = TAKES(WAIT_FOR_PLAN),
		},
	[CLI_PLOT] =
		{
			.name = "plot",
			.value = "FILE",
			.help = "draw the result to a .png or .svg file",
			.text_offset = TEXT(plot_path),
			.expected = "a file's name",
		},
	[CLI_RATE] =
		{
			.name = "rate",
			.value = "HZ",
			.help = "samples a second, such as 2.048M (default: IN's)",
			.parse = parse_rate,
			.expected = "a number above 0, such as 44100, 2.4e6 or 2.048M",
			.variants = {{"put", "HZ", "samples a second, for later plots"}},
		},
	[CLI_FREQUENCIES] =
		{
			.name = "frequencies",
			.help = "write each bin's frequency too, in text",
		},
	[CLI_PUBLIC] =
		{
			.name = "public",
			.help = "let other users read the array",
		},
	[CLI_ALL] =
		{
			.name = "all",
			.help = "list the other users' arrays that you may see",
			.variants = {{"status", NULL,
				      "show every counter, limit, user and client"}},
		},
	[CLI_USER] =
		{
			.name = "user",
			.value = "USER",
			.help = "remove this user's array (root only)",
			.text_offset = TEXT(user),
			.expected = "a user's name or number",
		},
	[CLI_JSON] =
		{
			.name = "json",
			.help = "print one JSON object",
		},
	[CLI_PROMETHEUS] =
		{
			.name = "prometheus",
			.help = "print metrics in Prometheus's text format",
		},
	[CLI_FORCE] =
		{
			.name = "force",
			.help = "stop even if named arrays cannot be saved",
		},
	[CLI_OUTPUT] =
		{
			.name = "output",
			.letter = 'o',
			.value = "OUT",
			.help = "write to .npy, .csv, .wav and so on, or @NAME",
			.text_offset = TEXT(output_path),
			.expected = INPUT_PATH,
		},
	[CLI_OUT_FORMAT] =
		{
			.name = "out-format",
			.value = OUT_FORMATS,
			.help = "the output's format, whatever its name",
			.parse = parse_out_format,
		},
	[CLI_DTYPE] =
		{
			.name = "dtype",
			.value = "T",
			.help = "read text or raw IN as this type, such as int16",
			.parse = parse_dtype,
			.expected = DTYPE_NAMES
			"; for radio samples, cu8, ci8 or ci16, also spelled cs8 or cs16",
		},
	[CLI_FORMAT] =
		{
			.name = "format",
			.value = IN_FORMATS,
			.help = "IN's format; raw needs --dtype",
			.parse = parse_format,
		},
	[CLI_SHAPE] =
		{
			.name = "shape",
			.value = "A,B",
			.help = "the shape of a raw IN, or of the input to warm for",
			.parse = parse_shape,
			.expected = "lengths with commas between, such as 100,3",
		},
	[CLI_COLUMN] =
		{
			.name = "column",
			.value = "NAME|N",
			.help = "read one column or channel of IN, from 1",
			.text_offset = TEXT(input.column),
			.expected = "a column's name, or its number from 1",
		},
	[CLI_DELIMITER] =
		{
			.name = "delimiter",
			.value = "C",
			.help = "what separates a text table's cells",
			.parse = parse_delimiter,
			.expected = "',', ';', '|', ':', tab or space",
		},
	[CLI_DECIMAL] =
		{
			.name = "decimal",
			.value = "point|comma",
			.help = "the decimal mark in text",
			.parse = parse_decimal,
		},
	[CLI_HEADER] =
		{
			.name = "header",
			.help = "a text table's first row names its columns",
		},
	[CLI_HEADER_ROWS] =
		{
			.name = "header-rows",
			.value = "N",
			.help = "a text table's rows begin after its first N lines",
			.parse = parse_header_rows,
			.expected = "a count of 1 or more",
		},
	[CLI_NO_HEADER] =
		{
			.name = "no-header",
			.help = "a text table's first row is data",
		},
	[CLI_FOOTER] =
		{
			.name = "footer",
			.value = "N",
			.help = "a text table's last N lines are not data",
			.parse = parse_footer,
			.expected = "a count of 0 or more",
		},
	[CLI_MISSING] =
		{
			.name = "missing",
			.value = "WORD,...",
			.help = "more words that stand for a missing value",
			.text_offset = TEXT(input.missing),
			.expected = "words with commas between",
		},
	[CLI_COMMENTS] =
		{
			.name = "comments",
			.value = COMMENT_CHOICES,
			.help = "whether a line that starts with # is a comment",
			.parse = parse_comments,
		},
	[CLI_QUOTES] =
		{
			.name = "quotes",
			.value = QUOTE_CHOICES,
			.help = "whether double quotes may enclose a cell",
			.parse = parse_quotes,
		},
	[CLI_DATE_ORDER] =
		{
			.name = "date-order",
			.value = DATE_ORDERS,
			.help = "the order of day, month and year in 01/02/03",
			.parse = parse_date_order,
		},
	[CLI_ENCODING] =
		{
			.name = "encoding",
			.value = "NAME",
			.help = "the encoding of text, such as UTF-16LE or SJIS",
			.text_offset = TEXT(input.encoding),
			.expected = "a name that 'iconv --list' shows",
		},
	[CLI_TIMING] =
		{
			.name = "timing",
			.value = "json",
			.implied_value = "text",
			.help = "say on standard error where the time went",
			.parse = parse_timing,
			.expected = TIMING_STYLES,
		},
	[CLI_PROFILE] =
		{
			.name = "profile",
			.help = "run alone on the device, and show the timing",
			.job_flag = GRIDDLE_PROFILE,
		},
	[CLI_REPEAT] =
		{
			.name = "repeat",
			.value = "N",
			.help = "run N times, and show each timing",
			.parse = parse_repeat,
			.expected = "a count of 1 or more",
		},
	[CLI_SOCKET] =
		{
			.name = "socket",
			.value = "PATH",
			.help = "the daemon's socket (default: $GRIDDLE_SOCKET)",
			.text_offset = TEXT(connection.socket),
			.expected = "a socket's path",
		},
	[CLI_DEVICE] =
		{
			.name = "device",
			.value = "N",
			.help = "use the daemon of this GPU (default: 0)",
			.parse = parse_device,
			.expected = "a GPU's number, from 0",
		},
	[CLI_HELP] =
		{
			.name = "help",
			.letter = 'h',
			.help = "show this help",
		},
	[CLI_VERSION] =
		{
			.name = "version",
			.help = "show the version",
		},
};

struct option_spec option_in(const struct command *command, enum cli_option id)
{
	struct option_spec option = option_specs[id];
	for (const struct option_variant *variant = option.variants;
	     command && variant < option.variants + MAX_VARIANTS && variant->command; variant++) {
		if (strcmp(variant->command, command->name) != 0)
			continue;
		option.value = variant->value;
		option.help = variant->help;
		option.parse = variant->parse ? variant->parse : option.parse;
	}
	return option;
}
