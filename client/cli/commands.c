/* The table of commands: what each takes, what help says of it, and what runs it. */
#include "command.h"

#define DAEMON_OPTIONS                                                                             \
	(OPTION_BIT(OPTION_SOCKET) | OPTION_BIT(OPTION_DEVICE) | OPTION_BIT(OPTION_HELP))
#define INPUT_OPTIONS                                                                              \
	(OPTION_BIT(OPTION_FORMAT) | OPTION_BIT(OPTION_DTYPE) | OPTION_BIT(OPTION_SHAPE) |         \
	 OPTION_BIT(OPTION_COLUMN) | OPTION_BIT(OPTION_DELIMITER) | OPTION_BIT(OPTION_DECIMAL) |   \
	 OPTION_BIT(OPTION_HEADER) | OPTION_BIT(OPTION_NO_HEADER))
#define JOB_OPTIONS                                                                                \
	(DAEMON_OPTIONS | OPTION_BIT(OPTION_OUTPUT) | OPTION_BIT(OPTION_OUT_FORMAT) |              \
	 INPUT_OPTIONS | OPTION_BIT(OPTION_TIMING) | OPTION_BIT(OPTION_PROFILE) |                  \
	 OPTION_BIT(OPTION_REPEAT))
#define SORT_OPTIONS (JOB_OPTIONS | OPTION_BIT(OPTION_DESCENDING))
#define FFT_OPTIONS (JOB_OPTIONS | OPTION_BIT(OPTION_SIZE) | OPTION_BIT(OPTION_NORM))

static const struct operand_spec in = {"IN", offsetof(struct griddle_job, in), 0};
static const struct operand_spec indices = {"INDICES", offsetof(struct griddle_job, indices),
					    GRIDDLE_INT64};

const struct command commands[] = {
	{
		.name = "scan",
		.summary = "running totals",
		.description =
			"Gives the running totals of the flattened input, as numpy.cumsum does.\n"
			"Small integers widen to 64 bits unless --out-dtype keeps their type.\n",
		.examples =
			"  seq 5 | griddle scan\n"
			"  griddle scan lengths.npy --exclusive --out-dtype int32 -o offsets.npy\n",
		.operands = {&in},
		.options = JOB_OPTIONS | OPTION_BIT(OPTION_OP) | OPTION_BIT(OPTION_EXCLUSIVE) |
			   OPTION_BIT(OPTION_OUT_DTYPE),
		.op = GRIDDLE_SCAN,
		.run = run_job,
	},
	{
		.name = "sort",
		.summary = "the numbers in order",
		.description = "Sorts along the last axis. The sort is stable, and NaN comes last "
			       "in either\n"
			       "direction.\n",
		.examples = "  printf '3\\n1\\n2\\n' | griddle sort\n"
			    "  griddle sort keys.npy --descending -o sorted.npy --timing\n",
		.operands = {&in},
		.options = SORT_OPTIONS,
		.op = GRIDDLE_SORT,
		.run = run_job,
	},
	{
		.name = "argsort",
		.summary = "the positions that would put them in order",
		.description = "Gives the int64 positions, from 0, that would sort the last axis. "
			       "Equal keys\n"
			       "keep their order, and NaN comes last in either direction.\n",
		.examples = "  printf '3\\n1\\n2\\n' | griddle argsort\n"
			    "  griddle argsort keys.npy --descending -o order.npy\n",
		.operands = {&in},
		.options = SORT_OPTIONS,
		.op = GRIDDLE_ARGSORT,
		.run = run_job,
	},
	{
		.name = "gather",
		.summary = "the items at given positions",
		.description = "Picks items from the flattened input, as numpy.take does. INDICES "
			       "count from 0,\n"
			       "or from the end if negative, and give the result its shape.\n",
		.examples = "  griddle gather values.npy order.npy -o ranked.npy\n"
			    "  griddle argsort keys.npy | griddle gather values.npy -\n",
		.operands = {&in, &indices},
		.options = JOB_OPTIONS | OPTION_BIT(OPTION_MODE),
		.op = GRIDDLE_GATHER,
		.run = run_job,
	},
	{
		.name = "fft",
		.summary = "Fourier transform",
		.description =
			"Transforms along the last axis, at any length, as numpy.fft.fft does.\n",
		.examples = "  seq 4 | griddle fft\n"
			    "  griddle fft frames.npy --size 1024 --norm ortho -o spectra.npy\n",
		.operands = {&in},
		.options = FFT_OPTIONS,
		.op = GRIDDLE_FFT,
		.run = run_job,
	},
	{
		.name = "ifft",
		.summary = "inverse Fourier transform",
		.description = "Undoes fft along the last axis, as numpy.fft.ifft does.\n",
		.examples = "  seq 4 | griddle fft | griddle ifft\n"
			    "  griddle ifft spectra.npy -o frames.npy\n",
		.operands = {&in},
		.options = FFT_OPTIONS,
		.op = GRIDDLE_IFFT,
		.run = run_job,
	},
	{
		.name = "rfft",
		.summary = "Fourier transform of real numbers",
		.description = "Transforms N real numbers along the last axis into the N/2 + 1 "
			       "frequencies that\n"
			       "are not negative, as numpy.fft.rfft does.\n",
		.examples = "  seq 4 | griddle rfft\n"
			    "  griddle rfft frames.npy --size 4096 -o halves.npy\n",
		.operands = {&in},
		.options = FFT_OPTIONS,
		.op = GRIDDLE_RFFT,
		.run = run_job,
	},
	{
		.name = "irfft",
		.summary = "inverse of rfft",
		.description = "Turns M frequencies along the last axis into 2 * (M - 1) real "
			       "numbers, as\n"
			       "numpy.fft.irfft does. An odd length needs --size.\n",
		.examples = "  seq 5 | griddle rfft | griddle irfft --size 5\n"
			    "  griddle irfft halves.npy -o frames.npy\n",
		.operands = {&in},
		.options = FFT_OPTIONS,
		.op = GRIDDLE_IRFFT,
		.run = run_job,
	},
	{
		.name = "status",
		.summary = "the daemon's backend, load and limits",
		.description = "Shows the daemon's backend, load, memory and limits. It starts no "
			       "daemon: if\n"
			       "none is running, the exit status is 3.\n",
		.examples = "  griddle status\n"
			    "  griddle status --json\n",
		.options = DAEMON_OPTIONS | OPTION_BIT(OPTION_JSON),
		.run = run_status,
	},
	{
		.name = "stop",
		.summary = "end the daemon once its jobs are done",
		.description = "Asks the daemon to finish the jobs it has accepted and exit, and "
			       "waits until it\n"
			       "has. Only root and the daemon's own user may.\n",
		.examples = "  griddle stop\n",
		.options = DAEMON_OPTIONS,
		.run = run_stop,
	},
	{0},
};
