/* The table of commands: what each takes, what help says of it, and what runs it. A job's
 * options mostly follow from its row in proto/job/operations.h, so only the others are listed. */
#include "commands.h"

#include "run/job.h"

#define INPUT_OPTIONS                                                                              \
	(OPTION_BIT(CLI_FORMAT) | OPTION_BIT(CLI_DTYPE) | OPTION_BIT(CLI_SHAPE) |                  \
	 OPTION_BIT(CLI_COLUMN) | OPTION_BIT(CLI_DELIMITER) | OPTION_BIT(CLI_DECIMAL) |            \
	 OPTION_BIT(CLI_HEADER) | OPTION_BIT(CLI_HEADER_ROWS) | OPTION_BIT(CLI_NO_HEADER) |        \
	 OPTION_BIT(CLI_FOOTER) | OPTION_BIT(CLI_MISSING) | OPTION_BIT(CLI_COMMENTS) |             \
	 OPTION_BIT(CLI_QUOTES) | OPTION_BIT(CLI_DATE_ORDER) | OPTION_BIT(CLI_ENCODING))
#define OUTPUT_OPTIONS (OPTION_BIT(CLI_OUTPUT) | OPTION_BIT(CLI_OUT_FORMAT) | OPTION_BIT(CLI_RATE))
#define TIMING_OPTIONS (OPTION_BIT(CLI_TIMING) | OPTION_BIT(CLI_PROFILE) | OPTION_BIT(CLI_REPEAT))
#define COMMON_JOB_OPTIONS (INPUT_OPTIONS | OUTPUT_OPTIONS | TIMING_OPTIONS)

const struct command commands[] = {
	{
		.name = "scan",
		.synopsis = "[IN]",
		.summary = "running totals, products, extremes or bit patterns",
		.description =
			"Gives running totals as numpy.cumsum does, of the flattened input unless "
			"there\n"
			"is an axis. Sums and products of small integers widen to 64 bits.\n",
		.examples = "  seq 5 | griddle scan --op prod\n"
			    "  griddle scan lengths.npy --include-initial --out-dtype int32 -o "
			    "offsets.npy\n"
			    "  griddle scan sales.csv --column amount --by region --append total\n",
		.options = COMMON_JOB_OPTIONS | OPTION_BIT(CLI_OUT_DTYPE) | OPTION_BIT(CLI_RUNS) |
			   OPTION_BIT(CLI_APPEND) | OPTION_BIT(CLI_SKIP_MISSING) |
			   OPTION_BIT(CLI_IGNORE_CASE),
		.op = GRIDDLE_SCAN,
		.run = run_job,
	},
	{
		.name = "sort",
		.synopsis = "[IN]",
		.summary = "the numbers, or a table's rows, in order",
		.description = "Sorts along the last axis, or with --by the whole rows of a text "
			       "table. The\n"
			       "sort is stable, and NaN comes last in either direction.\n",
		.examples = "  printf '3\\n1\\n2\\n' | griddle sort\n"
			    "  griddle sort keys.npy --values values.npy --values-out v.npy -o "
			    "sorted.npy\n"
			    "  griddle sort sales.csv --by region,amount:desc\n",
		.options = COMMON_JOB_OPTIONS | OPTION_BIT(CLI_BY) | OPTION_BIT(CLI_IGNORE_CASE),
		.op = GRIDDLE_SORT,
		.run = run_job,
	},
	{
		.name = "argsort",
		.synopsis = "[IN...]",
		.summary = "the positions that would put them in order",
		.description = "Gives the int64 positions, from 0, that would sort the last axis. "
			       "Each further\n"
			       "IN orders the items that those before it leave tied. Equal keys "
			       "keep their\n"
			       "order, and NaN comes last in either direction.\n",
		.examples = "  printf '3\\n1\\n2\\n' | griddle argsort\n"
			    "  griddle argsort keys.npy values.npy --descending -o order.npy\n",
		.more_inputs = true,
		.options = COMMON_JOB_OPTIONS | OPTION_BIT(CLI_IGNORE_CASE),
		.op = GRIDDLE_ARGSORT,
		.run = run_job,
	},
	{
		.name = "searchsorted",
		.synopsis = "[SORTED] VALUES",
		.summary = "where values would go in a sorted array",
		.description =
			"Gives the int64 position at which each of VALUES would keep SORTED in "
			"order,\n"
			"as numpy.searchsorted does. If SORTED has rows, each is searched for its "
			"own\n"
			"row of VALUES.\n",
		.examples = "  seq 0 2 | griddle searchsorted - values.npy --side right\n",
		.second_input = "VALUES",
		.options = COMMON_JOB_OPTIONS | OPTION_BIT(CLI_PER_LINE),
		.op = GRIDDLE_SEARCHSORTED,
		.run = run_job,
	},
	{
		.name = "gather",
		.synopsis = "[IN] INDICES",
		.summary = "the items at given positions",
		.description = "Picks items as numpy.take does, from the flattened input unless "
			       "there is an\n"
			       "axis. INDICES count from 0, or from the end if negative.\n",
		.examples = "  griddle gather values.npy order.npy -o ranked.npy\n"
			    "  griddle argsort keys.npy | griddle gather values.npy -\n",
		.second_input = "INDICES",
		.options = COMMON_JOB_OPTIONS,
		.op = GRIDDLE_GATHER,
		.run = run_job,
	},
	{
		.name = "nonzero",
		.synopsis = "[IN]",
		.summary = "the positions of the items that are not zero",
		.description = "Gives the int64 positions, from 0, in the flattened input, as\n"
			       "numpy.flatnonzero does. NaN is not zero.\n",
		.examples = "  printf '0\\n7\\n0\\n2\\n' | griddle nonzero\n"
			    "  griddle nonzero keys.npy | griddle gather values.npy -\n",
		.options = COMMON_JOB_OPTIONS,
		.op = GRIDDLE_NONZERO,
		.run = run_job,
	},
	{
		.name = "interval",
		.synopsis = "gather|expand|scatter|move [IN]",
		.summary = "gather, expand, scatter or move whole segments",
		.description = "For item i of segment s, with r = i - segments[s]:\n"
			       "  gather    out[i] = in[from[s] + r]\n"
			       "  expand    out[i] = in[s]\n"
			       "  scatter   out[to[s] + r] = in[i]\n"
			       "  move      out[to[s] + r] = in[from[s] + r]\n"
			       "Where nothing is written a new result is zero, and @NAME[A:B] "
			       "stays as it is.\n",
		.examples = "  griddle interval expand values.npy --segments offsets.npy\n"
			    "  seq 9 | griddle interval gather --segments offsets.npy --from "
			    "keys.npy\n",
		.lead = LEAD_INTERVAL_KIND,
		.options = COMMON_JOB_OPTIONS | OPTION_BIT(CLI_SEGMENTS) | OPTION_BIT(CLI_FROM) |
			   OPTION_BIT(CLI_TO) | OPTION_BIT(CLI_LENGTH),
		.op = GRIDDLE_INTERVAL_GATHER,
		.run = run_job,
	},
	{
		.name = "map",
		.synopsis = "EXPR [[NAME=]IN...]",
		.summary = "an expression's value for each item",
		.description = "Evaluates EXPR, in NumPy's spelling, with the inputs broadcast "
			       "against each\n"
			       "other. They are x, y and z unless they are named. A table's "
			       "columns go by their\n"
			       "names, in backquotes if need be: `unit price`.\n",
		.examples =
			"  seq 5 | griddle map 'x * x'\n"
			"  griddle map 'sqrt(a * a + b * b)' a=keys.npy b=values.npy -o norms.npy\n"
			"  griddle map 'where(region == \"west\", 1.2 * amount, amount)' "
			"sales.csv\n",
		.lead = LEAD_EXPRESSION,
		.more_inputs = true,
		.options = COMMON_JOB_OPTIONS | OPTION_BIT(CLI_OUT_DTYPE) | OPTION_BIT(CLI_APPEND) |
			   OPTION_BIT(CLI_IGNORE_CASE),
		.op = GRIDDLE_MAP,
		.run = run_job,
	},
	{
		.name = "reduce",
		.synopsis = "[IN]",
		.summary = "sums, means, extremes or counts, of all or by key",
		.description = "Reduces as numpy.sum and its relatives do, the flattened input "
			       "unless there is\n"
			       "an axis; count is numpy.count_nonzero. With --by it gives a table "
			       "of the keys\n"
			       "in order, each with its result, and count is the number of rows.\n",
		.examples = "  seq 100 | griddle reduce\n"
			    "  griddle reduce frames.npy --op std --axis 0 -o spread.npy\n"
			    "  griddle reduce sales.csv --by region --column amount --op mean\n",
		.options = COMMON_JOB_OPTIONS | OPTION_BIT(CLI_BY) | OPTION_BIT(CLI_DDOF) |
			   OPTION_BIT(CLI_SKIP_MISSING) | OPTION_BIT(CLI_IGNORE_CASE),
		.op = GRIDDLE_REDUCE,
		.run = run_job,
	},
	{
		.name = "select",
		.synopsis = "[[NAME=]IN...] --where EXPR",
		.summary = "the items, or a table's rows, that meet a condition",
		.description = "Keeps the items of the first IN, or the whole rows of a table, for "
			       "which EXPR\n"
			       "holds. Inputs and columns are named as for map. A column of text "
			       "or dates can\n"
			       "be compared with a text in quotes.\n",
		.examples = "  seq 9 | griddle select --where 'x % 2 == 0'\n"
			    "  griddle select values.npy keys.npy --where 'y > 1' -o kept.npy\n"
			    "  griddle select sales.csv --where '(region == \"east\") & (amount > "
			    "1)'\n",
		.more_inputs = true,
		.options = COMMON_JOB_OPTIONS | OPTION_BIT(CLI_WHERE) | OPTION_BIT(CLI_INDICES) |
			   OPTION_BIT(CLI_IGNORE_CASE),
		.needs = OPTION_BIT(CLI_WHERE),
		.op = GRIDDLE_SELECT,
		.run = run_job,
	},
	{
		.name = "top",
		.synopsis = "[IN] -k N",
		.summary = "the largest or smallest items, or a table's top rows",
		.description =
			"Gives the N largest items in order, of the flattened input unless there "
			"is an\n"
			"axis, or with --by the whole rows of a text table. Equal ones keep their "
			"order.\n"
			"NaN is the largest, but a table's missing cells are never on top.\n",
		.examples = "  seq 9 | griddle top -k 3\n"
			    "  griddle top frames.npy -k 2 --axis 1 --indices -o peaks.npy\n"
			    "  griddle top sales.csv -k 1 --by amount\n",
		.options = COMMON_JOB_OPTIONS | OPTION_BIT(CLI_BY) | OPTION_BIT(CLI_INDICES) |
			   OPTION_BIT(CLI_IGNORE_CASE),
		.needs = OPTION_BIT(CLI_K),
		.op = GRIDDLE_TOP,
		.run = run_job,
	},
	{
		.name = "quantile",
		.synopsis = "[IN] --q Q,...",
		.summary = "medians and other quantiles",
		.description = "Interpolates as numpy.quantile does, in the flattened input unless "
			       "there is an\n"
			       "axis. Several Q become the result's first axis.\n",
		.examples = "  seq 100 | griddle quantile --q 0.5,0.99\n"
			    "  griddle quantile sales.csv --column amount --q 0.5 --skip-missing\n",
		.options = COMMON_JOB_OPTIONS | OPTION_BIT(CLI_Q) | OPTION_BIT(CLI_SKIP_MISSING),
		.needs = OPTION_BIT(CLI_Q),
		.op = GRIDDLE_QUANTILE,
		.run = run_job,
	},
	{
		.name = "unique",
		.synopsis = "[IN]",
		.summary = "the distinct items, in order",
		.description = "Gives them as numpy.unique does, with one NaN for all, which comes "
			       "last. A\n"
			       "column of text or dates gives its cells as they are written.\n",
		.examples = "  griddle unique keys.npy -o distinct.npy --counts counts.npy\n"
			    "  griddle unique sales.csv --column region\n",
		.options = COMMON_JOB_OPTIONS | OPTION_BIT(CLI_IGNORE_CASE),
		.lacks = OPTION_BIT(CLI_VALUES) | OPTION_BIT(CLI_VALUES_OUT),
		.op = GRIDDLE_GROUP,
		.run = run_job,
	},
	{
		.name = "histogram",
		.synopsis = "[IN] --bins N",
		.summary = "how many items lie in each bin",
		.description =
			"Gives the counts of numpy.histogram. Each bin holds its lower edge, and "
			"the\n"
			"last holds its upper edge too. Items outside the range are not counted.\n",
		.examples = "  seq 100 | griddle histogram --bins 4 --range 0,200\n"
			    "  griddle histogram sales.csv --column amount --bins 20 --plot "
			    "amounts.png\n",
		.options = COMMON_JOB_OPTIONS | OPTION_BIT(CLI_BINS) | OPTION_BIT(CLI_RANGE) |
			   OPTION_BIT(CLI_PLOT) | OPTION_BIT(CLI_SKIP_MISSING),
		.lacks = OPTION_BIT(CLI_VALUES) | OPTION_BIT(CLI_RATE),
		.needs = OPTION_BIT(CLI_BINS),
		.op = GRIDDLE_HISTOGRAM,
		.run = run_job,
	},
	{
		.name = "scatter",
		.synopsis = "[VALUES] INDICES --length N",
		.summary = "values put, or totalled, at given positions",
		.description =
			"Puts each of VALUES, or its only one, at its index in a new array. Where "
			"two\n"
			"meet the last wins, unless --op combines them. The other places hold 0, "
			"or for\n"
			"min and max the identity. Sums of small integers widen to 64 bits.\n",
		.examples = "  griddle scatter values.npy keys.npy --length 5\n"
			    "  echo 1 | griddle scatter - keys.npy --length 5 --op sum\n",
		.second_input = "INDICES",
		.options = COMMON_JOB_OPTIONS | OPTION_BIT(CLI_LENGTH),
		.lacks = OPTION_BIT(CLI_AXIS),
		.needs = OPTION_BIT(CLI_LENGTH),
		.op = GRIDDLE_SCATTER,
		.run = run_job,
	},
	{
		.name = "fft",
		.synopsis = "[IN]",
		.summary = "Fourier transform",
		.description = "Transforms at any length as numpy.fft.fftn does, but by default "
			       "along the last\n"
			       "axis alone.\n",
		.examples = "  seq 4 | griddle fft\n"
			    "  griddle fft frames.npy --axes 0,1 --norm ortho -o spectra.npy\n",
		.options = COMMON_JOB_OPTIONS | OPTION_BIT(CLI_PLOT),
		.op = GRIDDLE_FFT,
		.run = run_job,
	},
	{
		.name = "ifft",
		.synopsis = "[IN]",
		.summary = "inverse Fourier transform",
		.description = "Undoes fft, as numpy.fft.ifftn does.\n",
		.examples = "  seq 4 | griddle fft | griddle ifft\n"
			    "  griddle ifft spectra.npy --axes 0,1 --norm ortho -o frames.npy\n",
		.options = COMMON_JOB_OPTIONS | OPTION_BIT(CLI_PLOT),
		.op = GRIDDLE_IFFT,
		.run = run_job,
	},
	{
		.name = "rfft",
		.synopsis = "[IN]",
		.summary = "Fourier transform of real numbers",
		.description =
			"Transforms N real numbers into the N/2 + 1 frequencies that are not "
			"negative,\n"
			"as numpy.fft.rfftn does. Of several axes, the last one named is halved.\n",
		.examples = "  seq 4 | griddle rfft\n"
			    "  griddle rfft frames.npy --size 4096 -o halves.npy\n",
		.options = COMMON_JOB_OPTIONS | OPTION_BIT(CLI_PLOT),
		.op = GRIDDLE_RFFT,
		.run = run_job,
	},
	{
		.name = "irfft",
		.synopsis = "[IN]",
		.summary = "inverse of rfft",
		.description = "Turns M frequencies into 2 * (M - 1) real numbers, as "
			       "numpy.fft.irfftn does.\n"
			       "An odd length needs --size.\n",
		.examples = "  seq 5 | griddle rfft | griddle irfft --size 5\n"
			    "  griddle irfft halves.npy -o frames.npy\n",
		.options = COMMON_JOB_OPTIONS | OPTION_BIT(CLI_PLOT),
		.op = GRIDDLE_IRFFT,
		.run = run_job,
	},
	{
		.name = "spectrum",
		.synopsis = "[IN] --size N",
		.summary = "the power at each frequency, frame by frame",
		.description = "Cuts samples into frames and gives abs(fft(frame * window))**2, a "
			       "frame a row,\n"
			       "one-sided for real samples. From a pipe, frames come out as "
			       "samples arrive,\n"
			       "and those that are finished are kept whatever ends the command.\n",
		.examples =
			"  griddle spectrum speech.wav --size 256 --hop 64 --db --plot speech.png\n"
			"  cat radio.cu8 | griddle spectrum --dtype cu8 --size 256 --average=8 "
			"--shift\n",
		.options = COMMON_JOB_OPTIONS | OPTION_BIT(CLI_PLOT) | OPTION_BIT(CLI_FREQUENCIES),
		.op = GRIDDLE_SPECTRUM,
		.run = run_job,
	},
	{
		.name = "put",
		.synopsis = "NAME [IN]",
		.summary = "keep an array on the device, under a name",
		.description = "Uploads IN, for later jobs to use as @NAME until it is removed. It "
			       "keeps a\n"
			       "recording's time axis, I, Q pairs and rate, and outlasts a restart "
			       "of the\n"
			       "daemon. A name has letters, digits and ._- and replaces any array "
			       "that had it.\n",
		.examples = "  griddle put keys keys.npy\n"
			    "  griddle argsort @keys -o @order\n"
			    "  seq 2 | griddle put 'keys[1:3]'\n",
		.lead = LEAD_TARGET_NAME,
		.options = INPUT_OPTIONS | TIMING_OPTIONS | OPTION_BIT(CLI_RATE) |
			   OPTION_BIT(CLI_PUBLIC),
		.op = GRIDDLE_COPY,
		.run = run_job,
	},
	{
		.name = "get",
		.synopsis = "NAME",
		.summary = "fetch an array from the device",
		.description = "Downloads a named array, or a range of it. USER/NAME is another "
			       "user's, who\n"
			       "put it with --public.\n",
		.examples = "  griddle get order -o order.npy\n"
			    "  griddle get 'keys[:2]'\n",
		.lead = LEAD_SOURCE_NAME,
		.options = OUTPUT_OPTIONS | TIMING_OPTIONS,
		.op = GRIDDLE_COPY,
		.run = run_job,
	},
	{
		.name = "ls",
		.summary = "list the arrays on the device",
		.description = "Lists your named arrays with their dtypes, shapes and sizes.\n",
		.examples = "  griddle ls\n"
			    "  griddle ls --all\n",
		.options = OPTION_BIT(CLI_ALL),
		.run = run_list,
	},
	{
		.name = "rm",
		.synopsis = "NAME...",
		.summary = "remove arrays from the device",
		.description = "Removes each named array that it can, and fails if there is one "
			       "that it cannot.\n"
			       "Jobs that already use an array still finish.\n",
		.examples = "  griddle rm order\n",
		.lead = LEAD_NAMES,
		.options = OPTION_BIT(CLI_USER),
		.run = run_remove,
	},
	{
		.name = "warm",
		.synopsis = "fft|ifft|rfft|irfft",
		.summary = "plan a transform before its first job",
		.description = "Makes the plans for an input of this --shape and --dtype, so that "
			       "later jobs\n"
			       "run at full speed. The daemon remembers them when it restarts.\n",
		.examples = "  griddle warm rfft --shape 64,1000 --dtype float32\n",
		.lead = LEAD_TRANSFORM,
		.options = OPTION_BIT(CLI_SHAPE) | OPTION_BIT(CLI_DTYPE) | OPTION_BIT(CLI_AXES) |
			   OPTION_BIT(CLI_SIZE),
		.run = run_warm,
	},
	{
		.name = "status",
		.summary = "the daemon's backend, load and limits",
		.description = "Sums up the daemon's backend, load, memory and limits. --json and "
			       "--prometheus\n"
			       "are for programs. It starts no daemon: if none runs, the exit "
			       "status is 3.\n",
		.examples = "  griddle status\n"
			    "  griddle status --all\n"
			    "  griddle status --json\n",
		.options = OPTION_BIT(CLI_ALL) | OPTION_BIT(CLI_JSON) | OPTION_BIT(CLI_PROMETHEUS),
		.run = run_status,
	},
	{
		.name = "stop",
		.summary = "end the daemon once its jobs are done",
		.description = "Asks the daemon to finish the jobs it has accepted, save its named "
			       "arrays and\n"
			       "exit, and waits until it has. Only root and the daemon's own user "
			       "may.\n",
		.examples = "  griddle stop\n",
		.options = OPTION_BIT(CLI_FORCE),
		.run = run_stop,
	},
	{0},
};
