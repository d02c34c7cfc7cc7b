griddle(1)

# NAME

griddle - compute on arrays and tables with a warm GPU

# SYNOPSIS

*griddle map* _EXPR_ [[_NAME_=]_IN_...] [*--out-dtype* _T_] [*--append* _NAME_]++
*griddle select* [[_NAME_=]_IN_...] *--where* _EXPR_ [*--indices*]++
*griddle reduce* [_IN_] [*--op* _OP_] [*--axis* _N_] [*--segments* _FILE_] [*--skip-missing*]++
*griddle reduce* [_TABLE_] *--by* _COLUMN_,... *--column* _COLUMN_ [*--op* _OP_]++
*griddle top* [_IN_] *-k* _N_ [*--smallest*] [*--axis* _N_] [*--indices*]++
*griddle top* [_TABLE_] *-k* _N_ *--by* _COLUMN_ [*--smallest*]++
*griddle quantile* [_IN_] *--q* _Q_,... [*--axis* _N_]++
*griddle unique* [_IN_] [*--counts* _FILE_] [*--inverse* _FILE_]++
*griddle histogram* [_IN_] *--bins* _N_ [*--range* _A_,_B_] [*--plot* _FILE_]++
*griddle scatter* [_VALUES_] _INDICES_ *--length* _N_ [*--op* set|sum|min|max]++
*griddle scan*|*sort* [_IN_] [_OPTION_...]++
*griddle sort* [_TABLE_] *--by* _COLUMN_[:desc],...++
*griddle argsort* [_IN_...] [_OPTION_...]++
*griddle searchsorted* [_SORTED_] _VALUES_ [*--side* left|right]++
*griddle gather* [_IN_] _INDICES_ [*--axis* _N_] [*--mode* raise|wrap|clip]++
*griddle nonzero* [_IN_]++
*griddle interval* gather|expand|scatter|move [_IN_] *--segments* _FILE_ [_OPTION_...]++
*griddle fft*|*ifft*|*rfft*|*irfft* [_IN_] [_OPTION_...]++
*griddle spectrum* [_IN_] *--size* _N_ [_OPTION_...]++
*griddle put* _NAME_ [_IN_] [*--public*] [*--rate* _HZ_]++
*griddle get* _NAME_ [*-o* _OUT_]++
*griddle ls* [*--all*]++
*griddle rm* _NAME_... [*--user* _USER_]++
*griddle warm* fft|ifft|rfft|irfft *--shape* _A_,_B_ *--dtype* _T_++
*griddle status* [*--all*|*--json*|*--prometheus*]++
*griddle stop* [*--force*]++
*griddle* [_COMMAND_] *--help*++
*griddle --version*

# DESCRIPTION

*griddle* reads an array from a file or a pipe, sends it to *griddled*, and
writes the result. The daemon keeps a CUDA context ready, so a command does not
pay for starting one. Results have NumPy's values, dtypes and shapes.

Any input or output may be a file, *-* for standard input or output, or *@*_NAME_
for an array that stays on the device. A missing _IN_ is standard input. Options
may come before or after operands, are spelled in full, and end at *--*. Each may
be given once, except *--by*. An unknown command or option is refused with the
nearest one, if any is near.

Axes count from 0, or from the end if negative. _Segments_ are CSR offsets: one
more than there are segments, from 0 to the item count, never decreasing.

# JOBS

## map

The value of _EXPR_ for each item of up to 64 inputs, which are broadcast against
each other. _EXPR_ is spelled as in NumPy, such as 'where(x > 0, sqrt(x), 0)', and may
begin with a minus sign. _docs/expressions.md_ lists its operators and functions.

The inputs are called x, y and z in their order, unless they are given as
_NAME_=_IN_. A word that is the name of an existing file is that file, even if it
has an = in it.

A table's columns go by their names, and only those that _EXPR_ uses are read.
It may use up to 64 names in all.
Backquotes enclose any other name, or a column's number: \`unit price\`, \`3\`. A
missing cell is NaN. The name of the table itself stands for its *--column*, or
else for all of it as an array.

A column of text or dates can be compared with another of its kind, or with a
text in quotes, as in 'city == "Oslo"' or 'day >= "2024-03-01"'. *isnan* finds its
missing cells. Any other use of it is refused.

*--out-dtype* _T_
	Cast the result to _T_.

*--append* _NAME_
	Write the first _IN_, a text table, with the result as a new last column of
	this name. Another command can then group, select or sort by it.

## select

The items of the first _IN_ for which a condition holds, in order and flattened.
Inputs and columns are named as for *map*. Of a table it gives the header and the
whole rows, as they were written, or with *--column* that column's cells.

*--where* _EXPR_
	The condition, such as '(x > 0) & (y < 5)'.

*--indices*
	Give the int64 positions of those items or rows, from 0.

## reduce

One value for all items, as numpy.sum and its relatives give it.

*--op* sum|prod|min|max|mean|var|std|any|all|count|argmin|argmax
	By default sum. count is the number of items that are not zero. min, max, argmin
	and argmax also take a column of dates or text, in the order of *sort*. For
	the median, see *quantile*.

*--ddof* _N_
	var and std divide by the number of items less _N_, by default 0.

*--axis* _N_
	Reduce only along this axis.

*--segments* _FILE_
	Give a value for each segment.

*--skip-missing*
	Leave out NaN and missing cells. Otherwise they count as NaN, and the
	command names the line of a text's first missing cell.

*--by* _COLUMN_[:desc][:text|:number],...
	_IN_ is a text table: reduce its *--column* for each key in up to eight other
	columns. The result is a table with a row for each key, in the order that
	*sort --by* gives. It has the keys as they were written, and then a column
	with a name such as amount_sum. Here count is the number of rows, and needs no
	*--column*; with *--skip-missing* it counts those that have a value. argmin and
	argmax give the table's row, from 0, or nan if all of a key's cells are skipped.

## top

The _N_ largest items, largest first, or all if there are fewer. Equal items keep
their order. NaN is the largest, but the missing cells of a *--column* are left
out.

*-k*, *--k* _N_
	How many.

*--smallest*
	The smallest items, smallest first.

*--axis* _N_
	Those of each line along this axis. Otherwise the input is flattened.

*--indices*
	Give their int64 positions, from 0.

*--by* _COLUMN_[:text|:number]
	Give the header and the top rows of a text table. The column is ordered as
	for *sort --by*, so rows whose cell is missing come last.

## quantile

As numpy.quantile, which interpolates between two items. *--axis* and
*--skip-missing* are as for *reduce*.

*--q* _Q_,...
	Up to 1,024 numbers from 0 to 1; 0.5 is the median. If there are several,
	they are the result's first axis.

## unique

The distinct items of the flattened input in order, as numpy.unique gives them.
All NaNs or missing cells are one item, which comes last. A column of text or
dates gives its cells, and needs a text output. In such an output, codes with
leading zeros stay apart too, as 007 and 7.

*--counts* _FILE_
	Write how often each occurs, too.

*--inverse* _FILE_
	Write each item's position among the distinct ones, in the shape of _IN_.
	For both, the name alone decides the format.

## histogram

The counts of numpy.histogram, for the same edges. A bin holds its lower edge,
and the last holds its upper edge too.

*--bins* _N_
	How many bins of equal width, up to 16,777,216.

*--range* _A_,_B_
	The outer edges, beyond which items are not counted. By default they are
	the least and the greatest item, which must be finite. If the two are equal,
	each moves out by 0.5.

*--skip-missing*
	Find the default range without NaN and missing cells, which are never
	counted.

*--plot* _FILE_
	Draw the counts as bars, to a .png or .svg file. The numbers are then written
	only if *-o* or *--out-format* asks for them.

## scatter

A new array that has each of _VALUES_, or its only item, at the position that
_INDICES_ gives for it. *--mode* is as for *gather*.

*--length* _N_
	The result's length.

*--op* set|sum|min|max
	With *set*, the default, the last value for a position wins. The others combine
	them, and sums of booleans and small integers widen to 64 bits. A position that
	gets no value holds 0, but for min the dtype's greatest value and for max its
	least.

## scan

Running totals, as numpy.cumsum and its relatives give them.

*--op* sum|prod|min|max|and|or|xor
	The operator, by default sum. NaN propagates.

*--exclusive*
	Each total leaves out its own item.

*--reverse*
	Run from the end.

*--initial* _X_
	Start from _X_, which must fit the result's dtype.

*--include-initial*
	Give the starting value too, so that _n_ lengths become _n_+1 offsets.
	Not with *--exclusive*, *--segments* or *--by*.

*--out-dtype* _T_
	Compute in _T_. Otherwise booleans and small integers widen to 64 bits
	for sum and prod.

*--axis* _N_
	Run along this axis. Otherwise the input is flattened.

*--segments* _FILE_
	Start anew with each segment.

*--by* _COLUMN_,...
	_IN_ is a text table: scan its *--column*, with a total for each key in up
	to eight other columns, wherever that key's rows lie. The result is in the
	order of the rows.

*--runs*
	With *--by*, start anew wherever the key differs from the row before.

*--skip-missing*
	Step over the missing cells of a text, which get NaN. Otherwise all the
	totals that take one in are NaN. Not with *--axis*, *--segments* or
	*--include-initial*.

*--append* _NAME_
	Write the table, with the result as a new last column of this name.

## sort, argsort

*sort* gives the items in order, and *argsort* their int64 positions, from 0. Both
are stable. NaN comes last in either direction, and -0.0 ties with 0.0. Complex
keys are refused. Dates and durations in a .npy file keep their type, with NaT
last. *argsort* takes up to eight keys of one shape; each orders the
items that those before it leave tied.

*-r*, *--descending*
	Largest first, for every key.

*--axis* _N_
	Sort along this axis, by default the last.

*--segments* _FILE_
	Sort within each segment. Positions still count from the array's start.

*--values* _FILE_, *--values-out* _FILE_
	For *sort*: items of any dtype, in the shape of _IN_, that follow their
	keys, and where they go. That output's name alone decides its format.

*--by* _COLUMN_[:desc|:asc][:text|:number],...
	For *sort*: order the rows of a text table by up to eight columns, each a
	name or a number from 1. Numbers, amounts, dates and times are ordered by
	value, anything else as text, and missing cells come last. The header, each
	row and any totals are written as they were.

*--ignore-case*
	Take capitals in text for small letters, here and wherever another job
	compares the cells of a table.

## searchsorted

The int64 position at which each of _VALUES_ would keep the one-dimensional
_SORTED_ in order. If that holds floats or uint64, text _VALUES_ are read in its
dtype.

*--side* left|right
	Before equal items, the default, or after them.

If _SORTED_ has rows, each is searched for its own row of _VALUES_. Give *--per-line*
to read a text table as such rows.

## gather

The items at _INDICES_, as numpy.take.

*--axis* _N_
	Pick along this axis. Otherwise the input is flattened.

*--mode* raise|wrap|clip
	With *raise*, the default, a negative index counts from the end and one
	out of range fails the job, naming its position. *wrap* takes indices
	modulo the length, and *clip* moves them to the nearest end.

*--per-line*
	Each line along the axis, by default the last, has its own indices, as in
	numpy.take_along_axis. Both inputs may then be text tables.

## nonzero

The int64 positions of the items that are not zero, in the flattened input, as
numpy.flatnonzero. NaN is not zero. The input and the positions that are found
must fit on the device together.

## interval

Copies whole segments. For item _i_ of segment _s_, with r = i - segments[s]:

```
gather    out[i] = in[from[s] + r]
expand    out[i] = in[s]
scatter   out[to[s] + r] = in[i]
move      out[to[s] + r] = in[from[s] + r]
```

Where nothing is written a new result is zero, and a range of a resident array
keeps its values. Where destinations overlap, one of the values wins.

*--segments* _FILE_, *--from* _FILE_, *--to* _FILE_
	Those that the formula names are required.

*--length* _N_
	The result's length. By default it is that of the range given to *-o*,
	or else ends with the last item written. For gather and expand it can
	only be the last offset.

## fft, ifft, rfft, irfft

The transforms of numpy.fft.fftn and its relatives, at any length.

*--axes* _A_,_B_
	One to three axes. The default is the last, or as many of the last as
	*--size* has lengths. *rfft* halves the last one named.

*--size* _N_,_M_
	Crop or pad to these lengths. *irfft* needs it to give an odd length.

*--norm* backward|ortho|forward
	Which direction is divided by the length: *backward*, the default;
	*forward*; or with *ortho* both, by its square root.

*--wait-for-plan*
	Wait for the length's FFT plan if there is none yet, which may take a
	second. Otherwise a general path serves the job at once, to the same
	accuracy, while the daemon makes the plan. On a GPU, tiny transforms whose
	length is a power of two use a plan only with this option.

*--plot* _FILE_
	Draw the result to a .png or .svg file, with labelled axes. The numbers
	are then written only if *-o* or *--out-format* asks for them.

## spectrum

Cuts samples into frames and gives abs(fft(frame \* window)) squared, a frame a
row, one-sided for real samples and not scaled further. Samples after the last
whole frame are dropped, and too few for one row are an error. An 8-bit recording
is centred on 128. The result is float32 for float32, complex64 and radio
samples, and otherwise float64. *--wait-for-plan* and *--plot* are as above.

*--size* _N_
	Samples in each frame.

*--hop* _N_
	Samples from one frame to the next, by default the size.

*--window* hann|hamming|blackman|none
	The periodic window, by default hann.

*--average*[=_N_]
	Give the mean of all frames, or of every _N_; an incomplete last group
	is dropped.

*--shift*
	Put frequency 0 in the middle. For complex and radio samples.

*--db*
	Give 10 log10 of the power.

*--frequencies*
	Write each bin's frequency in hertz too, which needs a rate and a text
	output. One averaged spectrum becomes two columns, with names in CSV and
	TSV. Otherwise the frequencies are the first row.

*--axis* _N_
	The axis of time, by default a recording's own or else the last. The
	result has the other axes, then frames, then bins.

A pipe with one channel may be of any length; see *LIVE RECORDINGS*. For files,
see *LARGE FILES*.

# LIVE RECORDINGS

The spectrum of a pipe with one channel, or with *--column*, is _live_ unless
there is *--axis*, *--repeat*, or a resident, .npz or compressed output. Of audio,
only a plain WAV can be. Its rows come out as their samples arrive, and its
finished rows are kept whatever ends it.

An output file replaces the old one with its first row, and can be read from
then on. With *--average* of all frames, the file is replaced by the mean so far
once a second. A plot is drawn at the end. A command that fails or is
interrupted before its first row changes no file, and a pipe that ends before
then is a failure.

[[ *what ends it*
:[ *what is kept*
:[ *exit status*
|  the end of the pipe
:  every row, and the plot
:  0
|  Ctrl-C, SIGTERM or a closed output pipe
:  the finished rows, and their plot
:  the signal's
|  bad data or a failed job
:  the finished rows, and their plot
:  1
|  a full disk or a limit on file sizes
:  the whole rows that fitted
:  1
|  no daemon takes over from a lost one
:  the finished rows, and their plot
:  3
|  SIGKILL, or a second Ctrl-C
:  the rows written so far
:  the signal's

After SIGKILL, part of a row may follow the last whole one in a text or raw
file. The header of a .npy file counts only whole rows.

If the daemon stops or dies, the command goes on with the next one, and the
result is that of an unbroken run. It waits 10 seconds for a daemon to listen on
the socket, and up to 5 minutes for one that listens to answer, as under systemd.
If no socket was named and there is no daemon, it starts one.

While it waits, the command reads up to 256 MiB of the pipe ahead, which is 55
seconds of an RTL-SDR at 2.4 million samples a second. Beyond that the source
has to wait. A radio cannot, so the command then says where and for how long it
did not read.

A WAV or raw pipe that is not live, such as a stereo WAV, is copied to a nameless
file in *$TMPDIR* before its spectrum is computed. The daemon may restart while it
arrives. If Ctrl-C or bad data ends it early, the output still gets its finished
frames, and the exit status is as in the table. A resident output is changed only
by a whole recording. Raw input with *--shape* counts as an array and not as a
recording.

# RESIDENT ARRAYS

A named array lasts until it is removed. The daemon saves its named arrays when
it ends in an orderly way, and the next daemon has them; see *griddled*(8). A
name belongs to its user, and has 1 to 255 letters, digits and *.\_-*. Write
*./@name* for a file.

*@*_NAME_
	The whole array. As an output it is replaced in one step when the job
	succeeds, by a private array of the result's dtype and shape.

*@*_NAME_[_START_:_STOP_]
	A range along the first axis, without _STOP_. Either bound may be left out
	or count from the end, and one outside the array is refused. As an output
	it must have the result's dtype and shape, and is exactly an input or
	overlaps none, except that a gather may write a part of its own _IN_.
	Quote the brackets from the shell.

*@*_USER_/_NAME_
	Another user's public array, to read. _USER_ is a name or a number.

In these commands the *@* may be left out:

*put* _NAME_ [_IN_] [*--public*] [*--rate* _HZ_]
	Uploads _IN_. *--public* lets other users read it, and *--rate* gives it a
	rate for later plots. While it runs, an array over 64 KiB takes twice its
	size on the device.

*get* _NAME_
	Downloads an array.

*ls* [*--all*]
	Lists name, dtype, shape and size, an array a line. *--all* adds other
	users' public arrays, and for root every array.

*rm* _NAME_... [*--user* _USER_]
	Removes whole arrays. It reports each that it cannot remove, goes on with
	the rest, and then exits with status 1. If a _NAME_ is malformed, it removes
	none. Only root may remove another user's.

## Recordings

A name remembers the time axis and rate of a WAV, and that radio samples are I, Q
pairs. So a job on the name, or on a range of it, gives what it gives on the
file, and *--column* chooses a channel.

A range of radio samples counts I and Q apart, so its bounds must be even. Only
*spectrum*, *put* and *get* take such an array. Other jobs read its numbers if
they are given the plain type, as in *--dtype uint8*.

A result that replaces a name keeps what still holds of _IN_. Writing a range
changes none of it.

[[ *job*
:[ *the result remembers*
|  *put*, *get*
:  the time axis, the pairs and the rate
|  *map*, *scan* and the transforms
:  the time axis and the rate, so that *irfft* undoes *rfft*
|  *sort*, *argsort*, *gather*
:  the time axis, and the rate unless the job ran along time
|  any other
:  nothing

A forward transform that runs only across the channels remembers nothing. An
inverse that crops or pads the frequencies drops the rate.

# THE DAEMON

*warm* fft|ifft|rfft|irfft *--shape* _A_,_B_ *--dtype* _T_ [*--axes* _A_,_B_] [*--size* _N_,_M_]
	Makes the plans for an input of this shape and dtype, by transforming zeros
	on the device, and waits for them. They last until they are evicted, and
	the daemon remembers them across restarts in its cache folder. They serve
	both the pieces of a file and a resident array, if one of this shape fits.

*status* [*--all*|*--json*|*--prometheus*]
	A summary for people, whose layout may change: the daemon and its device,
	its jobs, latency and plans, and its memory and names against their limits.

	*--all* gives every entry, one a line. *--json* gives them as one flat
	object, and *--prometheus* as metrics that begin with *griddle\_*. The
	metrics of a GPU other than 0 have the label *device*.

	_jobs_done_, _jobs_failed_, _connections_made_, _connections_refused_,
	_plans_made_ and _launches_shared_ (launches that served more than one job)
	count since the daemon started. _connections_, _jobs_open_, _buffers_,
	_arrays_, _names_, _plans_, _plans_pending_ (ordered and not made yet) and
	the byte counts are as of now. _pool_reserved_bytes_ is what the driver says
	the pool holds, and 0 on the CPU backend.

	_latency_ is a job's time from arrival to reply, and _queueing_ the part of
	it spent waiting. Each has _p50_ns_, _p90_ns_, _p99_ns_ and _max_ns_ of the
	last 1,024 jobs that succeeded, and _count_ and _sum_ns_ of all. _limits_ are
	for all clients together, _user_limits_ for each ordinary user, and _own_limits_
	are those on the caller's memory.

	_state_dir_ is the folder in which named arrays are saved.

	_users_ has what each uid holds, and _clients_ the oldest 256 connections;
	the metrics leave out the clients. Only root and the daemon's user see other users'
	rows.

*stop* [*--force*]
	Asks the daemon to finish the jobs it has accepted, save its named arrays
	and exit, and waits until it has. Only root and the daemon's own user may.
	If the arrays cannot be saved, the command says why and the daemon goes
	on. With *--force* the daemon exits all the same, and the arrays that it
	could not save are lost.

# COMMON OPTIONS

*ls*, *rm*, *warm*, *status* and *stop* take only the last three of these.

*-o*, *--output* _OUT_
	Write to _OUT_ rather than standard output.

*--out-format* npy|npz|text|csv|tsv|raw|wav|flac
	The format of _OUT_, whatever its name.

*--rate* _HZ_
	Samples a second, such as 44100, 44.1k or 2.048MHz, for a plot's axes,
	*--frequencies* and WAV or FLAC output. The default is the rate of a
	recording, or the one that a resident array remembers.

*--timing*[=json]
	Print a line on standard error that says where the time went. See
	*TIMING*.

*--profile*
	Run alone on the device, so that other jobs do not blur the timing.
	Implies *--timing*. A large file still goes in pieces, whose times are
	added; to time it as one job, *put* it first.

*--repeat* _N_
	Run the job _N_ times, transfers included, and write the result once.
	Implies *--timing*, with a line for each run.

*--socket* _PATH_
	Use the daemon that listens at _PATH_.

*--device* _N_
	Use the daemon of GPU _N_, by default 0, when no socket is named. See
	*FINDING THE DAEMON*.

*-h*, *--help*
	Show a command's options and examples.

# INPUT

An input is a text table, a .npy file, audio, a SigMF recording or raw binary.
Its content decides, and then its name. It may be compressed with gzip, zstd, xz,
bzip2 or LZ4, or be the only member of a .npz, zip or tar file; _FILE_:_NAME_
chooses one of several. _docs/formats.md_ has the rules and limits.

Audio is frames by channels, and jobs run along its time. A text table needs
*--column*, *--by* or an axis, except for *put*, *map* and *select*. Text indices and offsets are int64.

These options apply to each _IN_, to _SORTED_ and to the _VALUES_ of *scatter*.
*--decimal* also applies to those of *searchsorted* and to *--values*. To use the others on another input, *put*
it first. A resident array takes only *--dtype* and
*--column*.

*--format* npy|wav|raw|text
	Refuse any other format. raw takes the bytes as they are, after
	decompressing a file that is named so, and needs a dtype.

*--dtype* _T_
	Read text or raw data as bool, int8, int16, int32, int64, uint8, uint16,
	uint32, uint64, float16, bfloat16, float32, float64, complex64 or complex128.
	Content that is not text and has no header is then raw. It converts nothing else. For
	*spectrum* and *put*, cu8, ci8 (cs8) and ci16 (cs16) are I, Q pairs: raw, the
	two channels of a recording, or those of a .npy file. cu8 is centred on
	127.5. Names such as .cu8, .cs16 and .cf32 give the dtype.

*--shape* _A_,_B_
	The shape of raw data.

*--column* _NAME_|_N_
	One column of a table or channel of a recording, counting from 1.

Where a text table is ambiguous, the command stops and names one of these:

*--delimiter* _C_, *--decimal* point|comma, *--quotes* double|none
	What separates cells, marks a fraction, and may enclose a cell.

*--header*, *--no-header*, *--header-rows* _N_
	Whether there is a header, or that it ends with line _N_.

*--footer* _N_
	The last _N_ lines are not rows. Blank lines at the very end do not count.

*--comments* all|none
	Whether a line that starts with # is a comment.

*--missing* _WORD_,...
	More words or numbers that stand for a missing value.

*--date-order* dmy|mdy|ymd
	The order of day, month and year in dates such as 01/02/03.

*--encoding* _NAME_
	The encoding of a text without a byte order mark, as *iconv*(1) names it.

# OUTPUT

Without *--out-format* the name of _OUT_ decides: .npy or .npz; .raw or .bin for the
items alone; .wav or .flac, which hold the values exactly or are refused; and .txt,
.csv, .tsv, no extension or standard output for text, a row a line, which reads
back exactly. A further .gz, .zst, .xz or .bz2 compresses it.

A command changes all of its files and resident arrays, or none. Each file is
written beside its target and takes its place when all are complete, so _OUT_ may
be an input, unless one *--column* would replace several. Resident arrays are written last. There are two exceptions: the
spectrum of a pipe keeps its finished rows (see *LIVE RECORDINGS*), and standard
output, devices and FIFOs are written directly.

Ctrl-C or SIGTERM cancels the job, even while it runs on the device, and the
outputs stay as they were. If the signal comes too late for that, the command
finishes and exits with status 0. When the daemon is slow to say which of these
happened, the command says so, and a second Ctrl-C leaves without the answer.

If standard error is a terminal, work that takes over a second shows its
progress there, until results begin to go to a terminal or a pipe.

# LARGE FILES

These jobs can run in pieces, with reading, computing and writing overlapped, so
their inputs and results may be larger than the device:

- any scan, as long as its *--segments* fit. One along an earlier axis needs room
  for a few items of every line that lies across that axis;
- a spectrum of a single line;
- a sort, argsort, top, quantile, transform or spectrum of many rows. The axes
  before the first that the job runs along count the rows, and one row must fit on the device with
  its result and scratch;
- a gather or searchsorted, as long as what it looks into fits. A gather along a
  later axis needs only one row of that;
- a map, a reduce with no *--by*, and the top of one long line. With *--segments*,
  a reduce needs room for one row;
- a histogram or scatter, as long as a few times its result fits;
- *unique* and a reduce with *--by*, as long as about 30 times the result fits. There is room for
  some 100,000 distinct keys at most;
- a select or nonzero whose result goes to a file. These and the last two read their inputs
  twice, and a histogram with no *--range* three times, so a large input cannot be
  a pipe.

Everything else must fit whole, within the daemon's *device_bytes*: intervals,
*put*, *unique --inverse*, var and std with *--by*, and a sort, quantile, transform or spectrum along the first axis. The
time of a WAV is its first axis, so choose a channel with *--column*. A resident
input or output of a job in pieces takes twice its size on the device.

A reverse scan in pieces starts from the end of its input. If that comes from a
pipe or must be converted, it is first copied to a file in *$TMPDIR*. A result
waits there too, unless it goes to a new .npy or raw file.

From a pipe to standard output, a FIFO or a device, a job runs in pieces only if
its input and result together exceed *device_bytes*. Its caller must then read
while it writes. A smaller one must fit whole with its scratch, or else be given
a file at either end. A job in pieces that fails may leave part of its result on
standard output, a FIFO or a device.

Binary data passes through at most 16 MiB of shared memory. It takes less, or
none, if the daemon cannot pin so much.

A resident output beside a file or a plot takes twice its size on the device
while the command runs.

Text input is held whole. With several CPUs, up to eight threads read a .npy,
WAV or raw file of 4 MiB or more that needs no converting. They also write a new
.npy or raw file on tmpfs, where it gets huge pages if the kernel has any, and
one of 64 MiB or more on ext4.

# TIMING

*--timing=json* prints one object with these keys. Plain *--timing* prints them
as _key_=_value_, with a unit on each time instead of the suffix \_ns.

*backend*
	cuda or cpu.

*clock*
	What measured *h2d_ns* to *device_ns*: cuda_event or host.

*wall_ns*
	In this command, from the first request to the last reply.

*total_ns*
	The same, as the daemon saw it.

*queue_ns*, *plan_ns*
	The job's wait for its turn, and for an FFT plan.

*h2d_ns*, *kernel_ns*, *d2h_ns*
	Copying to the device, computing, and copying back. A tiny job's kernel
	reads and writes host memory itself, so unless it has *--profile* its
	transfers are part of *kernel_ns* and the other two are 0.

*device_ns*
	On the device, from a request's first event to its last.

*batch*
	How many jobs shared those events.

*fft_path*
	Only for transforms and spectra: plan, or general if any part of the job
	ran without a plan. See *--wait-for-plan*.

An operand over 64 KiB moves in pieces while its file is read or written. Then
*h2d_ns* to *device_ns* are sums over the job and the pieces, and *wall_ns* and
*total_ns* include that reading and writing. A job in pieces has one line of
such sums; where its pieces overlap, *queue_ns* and *plan_ns* are the longest
wait of any. Resident operands are not copied, and add nothing to *h2d_ns* or
*d2h_ns*.

# FINDING THE DAEMON

The socket is that of *--socket*, else *$GRIDDLE_SOCKET*, else the user's running
daemon, else the system's. A socket that was not named is used only if the right
user owns it.

Each GPU has its own daemon. *--device* counts GPUs as CUDA would for this
command, so with *CUDA_VISIBLE_DEVICES=2,3* device 0 is the daemon on
_gpu2.sock_, and device 2 is refused. If that variable hides every GPU, the socket
is _nogpu.sock_, whose daemon uses the CPU. *libgriddle*(3) has the rules for UUIDs
and *CUDA_DEVICE_ORDER*. A named socket is used whatever these variables say.

If no socket was named and there is neither daemon, a command starts one for the
user and says so on standard error. It runs *griddled* from the folder that
holds *griddle*, or else from *$PATH*. That daemon exits after 10 idle minutes.
If it cannot use a GPU it runs on the CPU, and the command says why. Commands
that start at the same moment share one daemon. *status*, *stop* and the shell's
completion never start one.

# FILES

*$XDG_RUNTIME_DIR/griddle/gpu*_N_*.sock*, *gpu*_N_*.log*
	The socket and log of the user's daemon. Without that variable they are
	in */tmp/griddle-*_UID_.

*/run/griddle/gpu*_N_*.sock*
	The socket of the system's daemon.

*$XDG_CONFIG_HOME/griddle/griddled.conf*, else *~/.config/griddle/griddled.conf*
	If it exists, the settings of a daemon that a command starts. See
	*griddled*(8).

*$XDG_STATE_HOME/griddle*, else *~/.local/state/griddle*
	The saved arrays of the user's daemons, in a folder for each socket.

# LOSING THE DAEMON

If the daemon goes away during a job and another takes over its socket, as under
systemd, a command that reads only regular files and writes only files, with no
plot, says so and starts again, once. A live spectrum goes on; see *LIVE
RECORDINGS*. Other commands go on if their job can be retried as *libgriddle*(3)
describes. It can if each operand has at most 64 KiB and none is resident.
The rest fail and change no file.

# MESSAGES

A message is one line on standard error, in UTF-8 whatever the locale. Cells,
names and paths appear as they are, except for control characters, invalid UTF-8
and Unicode's controls of lines and writing direction. Their bytes are written as
*\\x1b* is. *ls* and *status* do the same, *status --json* uses JSON's escapes, and a
plot's title has *?*.

# EXIT STATUS

*0*
	The command succeeded.

*1*
	An input or the job was refused, or failed, or an output could not be
	written.

*2*
	The command line is wrong.

*3*
	No daemon could be reached or started, or it has too many connections.

# EXAMPLES

Running totals:

```
$ seq 3 | griddle scan
1
3
6
```

Order a table by a text column, and within that by a number, largest first:

```
$ griddle sort sales.csv --by region,amount:desc -o sorted.csv
```

Keep some rows of a table, and give the mean of each group among them:

```
$ griddle select sales.csv --where 'day >= "2024-03-01"' |
      griddle reduce --by region --column amount --op mean
```

Add each region's running total to the table:

```
$ griddle scan sales.csv --column amount --by region --append total -o totals.csv
```

Move data up once and down once, whatever runs in between:

```
$ griddle put big x.npy
$ griddle argsort @big -o @order
$ griddle gather @big @order -o y.npy
```

Record a radio's waterfall until Ctrl-C:

```
$ rtl_sdr - | griddle spectrum --dtype cu8 --size 1024 --average=100 \\
      --shift --db -o waterfall.npy
```

Pipe binary data, which is faster than text and keeps the dtype and shape:

```
$ griddle fft frames.npy --out-format npy | griddle ifft -o back.npy
```

# SEE ALSO

*griddled*(8), *libgriddle*(3), and in the source tree _docs/formats.md_,
_docs/binary-formats.md_, _docs/operations.md_, _docs/expressions.md_ and
_docs/recipes.md_
