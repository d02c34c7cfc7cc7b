griddle(1)

# NAME

griddle - run scan, sort, gather and FFT jobs on a warm GPU

# SYNOPSIS

*griddle scan* [_IN_] [*--op* sum] [*--exclusive*] [*--out-dtype* _T_]++
*griddle sort*|*argsort* [_IN_] [*--descending*]++
*griddle gather* [_IN_] _INDICES_ [*--mode* raise|wrap|clip]++
*griddle fft*|*ifft*|*rfft*|*irfft* [_IN_] [*--size* _N_] [*--norm* backward|ortho|forward]++
*griddle status* [*--json*]++
*griddle stop*++
*griddle* [_COMMAND_] *--help*++
*griddle --version*

# DESCRIPTION

*griddle* reads an array from a file or a pipe, sends it to *griddled*, and
writes the result. The daemon keeps a CUDA context ready, so a command does not
pay for starting one. Results have NumPy's values, dtypes and shapes.

An operand *-*, or a missing _IN_, is standard input. Options may come before or
after operands, are spelled in full, and end at *--*. Names that begin with *@*
are reserved; write *./@name* for such a file.

# COMMANDS

*scan*
	Running totals of the flattened input, as numpy.cumsum. Booleans and
	small integers widen to 64 bits, unless *--out-dtype* names the input's
	own dtype. With *--exclusive*, each total leaves out its own item, so
	the first is 0. The only *--op* is sum.

*sort*
	Sorts along the last axis, stably. NaN comes last, with *--descending*
	too, and -0.0 ties with 0.0. Complex numbers are refused.

*argsort*
	The int64 positions, from 0, of the items in that order.

*gather*
	The items of the flattened input at _INDICES_, in the shape of
	_INDICES_, as numpy.take. With *--mode raise*, the default, a negative
	index counts from the end and one out of range fails the job, naming its
	position. *wrap* takes indices modulo the length, and *clip* moves them
	to the nearest end.

*fft*, *ifft*, *rfft*, *irfft*
	The transforms of numpy.fft, along the last axis, at any length.
	*--size* crops or pads to a transform of length _N_; *irfft* needs it to
	give an odd length. *--norm* says which direction is divided by the
	length: *backward*, the default; *forward*; or with *ortho* both, by its
	square root.

*status*
	The daemon's backend, load, memory and limits, an entry a line. *--json*
	prints them as one flat object.

*stop*
	Asks the daemon to finish the jobs it has accepted and exit, and waits
	until it has. Only root and the daemon's own user may.

# OPTIONS

*status* and *stop* take only the last two of these.

*-o*, *--output* _OUT_
	Write to _OUT_ rather than standard output. See *OUTPUT*.

*--out-format* npy|text|raw
	The output's format, whatever its name.

*--dtype* _T_
	Read a text _IN_ as _T_: bool, int8, int16, int32, int64, uint8, uint16,
	uint32, uint64, float32, float64, complex64 or complex128. A .npy file
	must already have this dtype. Text _INDICES_ are always int64.

*--timing*[=json]
	Print a line on standard error that says where the time went. See
	*TIMING*.

*--profile*
	Run alone on the device, so that other jobs do not blur the timing.
	Implies *--timing*.

*--repeat* _N_
	Run the job _N_ times, transfers included, and write the result once.
	Implies *--timing*, with a line for each run.

*--socket* _PATH_
	Use the daemon that listens at _PATH_.

*--device* _N_
	Use the daemon of GPU _N_, by default 0, when no socket is named.

# INPUT

The format is known by content, not by name.

## NumPy files

Versions 1.0 to 3.0 of .npy are read, in either byte order and in C or Fortran
order, with up to 32 dimensions and any dtype listed under *--dtype*. Object,
structured, string, date, float16 and extended-precision arrays are refused, as
are .npz archives. As with numpy.load, bytes after the array are ignored.

The items pass through at most 4 MiB of memory, whatever the file's size. Only a
file in Fortran order, or a pipe under *--repeat*, is held whole.

## Text

Text is one column: a number on each line, in ASCII or UTF-8. It is held in
memory as numbers.

- The column is int64 if every cell is an integer, complex128 if any is complex,
  and otherwise float64. An integer beyond int64 is refused unless *--dtype*
  says how to read it.
- Numbers look like *12*, *-1.5e3*, *nan*, *inf*, *2j*, *1.5-2j* or *(1.5-2j)*,
  in every locale, and may stand in double quotes. After the first number, the
  empty cell *""* is NaN.
- Blank lines, surrounding spaces and a byte-order mark are ignored. Lines end
  with LF, CRLF or CR.
- *#* begins a comment at the start of a line or after a space.
- One line before the numbers may be a header, if it begins with a letter or an
  underscore. If a number stands in it, as in *about 12*, a message says that
  the line was taken for a header.

Anything else is refused with its line number: several columns, decimal commas,
thousands separators, a value that does not fit the dtype, and stand-ins such as
*NA* or *#DIV/0!*, which are never taken for a header or a comment.

# OUTPUT

Without *--out-format*, the name of _OUT_ decides, and another extension than
these is a usage error.

[[ *Name*
:[ *Format*
|  .npy
:  As numpy.save writes it
|  .raw, .bin
:  The items alone, little-endian, in C order
|  .txt, no extension, standard output
:  Text, with spaces between the items of a row
|  .csv, .tsv
:  Text, with commas or tabs between them

Text has a row a line, or for one dimension an item a line. A float gets the
fewest digits that read back as the same value in its dtype, and keeps a *.0* or
an exponent. Complex numbers look like *1.5-2.0j*, and booleans are 0 and 1.

A file is written beside its target and takes its place when complete. So a
command that fails or is interrupted leaves an existing file as it was, and
_OUT_ may be an input. The folder must be writable. The file's mode is kept and
symbolic links are followed, but other hard links keep the old contents. The
file is not synced to disk. Devices, FIFOs and */dev/stdout* are written
directly.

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
	Copying to the device, computing, and copying back.

*device_ns*
	On the device, from a request's first event to its last.

*batch*
	How many jobs shared those events.

An operand over 64 KiB moves in pieces while its file is read or written. Then
*h2d_ns* to *device_ns* are sums over the job and the pieces, and *wall_ns* and
*total_ns* include that reading and writing.

# FINDING THE DAEMON

The socket is that of *--socket*, else *$GRIDDLE_SOCKET*, else the user's running
daemon, else the system's.

If no socket was named and there is neither daemon, a job starts one for the
user and says so on standard error. It runs *griddled* from the folder that
holds *griddle*, or else from *$PATH*. That daemon exits after 10 idle minutes.
If it cannot use a GPU it runs on the CPU, and the command says why. Commands
that start at the same moment share one daemon. *status* and *stop* never start
one.

# FILES

*$XDG_RUNTIME_DIR/griddle/gpu*_N_*.sock*, *gpu*_N_*.log*
	The socket and log of the user's daemon. Without that variable they are
	in */tmp/griddle-*_UID_.

*/run/griddle/gpu*_N_*.sock*
	The socket of the system's daemon.

# EXIT STATUS

*0*
	The command succeeded.

*1*
	An input or the job was refused, or failed.

*2*
	The command line is wrong.

*3*
	No daemon could be reached or started.

# EXAMPLES

Running totals:

```
$ seq 3 | griddle scan
1
3
6
```

Order one array by another:

```
$ griddle argsort keys.npy -o order.npy
$ griddle gather values.npy order.npy -o ranked.npy
```

Pipe binary data, which is faster than text and keeps the dtype and shape:

```
$ griddle fft frames.npy --out-format npy | griddle ifft -o back.npy
```

# SEE ALSO

*griddled*(8), *libgriddle*(3)
