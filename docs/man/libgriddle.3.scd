libgriddle(3)

# NAME

libgriddle - run expressions, reductions, scans, sorts and FFTs on a warm GPU

# SYNOPSIS

```
#include <griddle.h>

cc program.c $(pkg-config --cflags --libs griddle)
```

# DESCRIPTION

libgriddle sends jobs to *griddled*(8). It loads no CUDA, and never prints,
exits, handles signals or starts a daemon. It starts threads only if
_copy_threads_ allows it. _griddle.h_ documents each field.

A call that can fail returns 0 or a negative errno, and explains a failure in a
*struct griddle_error* if it is given one. Zero each struct that begins with
_size_, and set that to its sizeof; a program then works with every later
release.

One thread at a time may use a connection. In a forked child the connection
connects anew, and refuses the jobs, arrays and buffers that it inherited.

# EXAMPLE

```
int32_t x[5] = {1, 2, 3, 4, 5};
struct griddle_operand data = {.data = x, .dtype = GRIDDLE_INT32, .count = 5};
struct griddle_job job = {.size = sizeof job, .op = GRIDDLE_SCAN, .in = data, .out = data};
struct griddle_result result = {.size = sizeof result};
struct griddle_conn *conn = NULL;

if (griddle_connect(NULL, &conn, &result.error) < 0 || griddle_run(conn, &job, &result) < 0)
	fprintf(stderr, "%s\\n", result.error.message);
griddle_close(conn);
```

# CONNECTIONS

*griddle_connect*(_options_, _ret_conn_, _error_)
	Connects to _options->socket_, else *$GRIDDLE_SOCKET*, else the user's
	daemon, else the system's, and blocks until it is warm. Messages then pass
	through 257 KiB of shared memory, and not the socket, unless the flags have
	*GRIDDLE_CONNECT_NO_RINGS*: that connects a little sooner, and adds about
	10 microseconds to a job.

	_options->device_ is the GPU as CUDA would number it for this process, so
	with *CUDA_VISIBLE_DEVICES=2,3* device 0 finds _gpu2.sock_. A device past
	the end of that list is refused as *invalid*. If the list hides every GPU,
	the socket is _nogpu.sock_, whose daemon uses the CPU. A GPU that is listed
	by its UUID has a user's socket of that name. With
	*CUDA_DEVICE_ORDER=PCI_BUS_ID* the user's socket is _gpuN-pci.sock_, unless
	all the machine's GPUs are of one model. A socket that is named is used
	whatever these variables say.

	A socket that was not named must belong to, and be served by, this user or,
	for the system's, root or the user _griddle_. Otherwise connecting, and
	connecting again, fail with *denied*. Name the socket in a container that
	does not map its owner.

*griddle_close*(_conn_)
	Abandons open jobs, joins the copy threads, and frees the connection with
	its arrays and buffers. It does not wait for the daemon, and leaves the
	operands of open jobs as they are, which may be half written. To learn how
	a job ended, cancel and collect it first.

*griddle_backend*(_conn_), *griddle_version*()
	"cuda" or "cpu"; and the library's version.

*griddle_limit*(_conn_, _name_, _ret_value_)
	One of the limits that the daemon stated for this user when it greeted the
	connection, such as *device_bytes*, *pinned_bytes*, *jobs_in_flight*,
	*chain_steps*, or the *instructions* and *inputs* of one expression.
	docs/protocol.md lists them under *hello*. It does not block, and
	returns -ENOENT for a name that the daemon did not state.

# LOSING THE DAEMON

When the daemon dies, loses its device or stops, an open job either runs again on
the next daemon or fails with *daemon_lost*, *device_lost* or *stopping*. The
library connects to the same socket and attaches the buffers again. Handles on
names stay good, since the daemon saves named arrays at any orderly end, and so do
temporaries. Unnamed arrays and streams are lost, and their handles are refused as
*stale_handle*.

A job or chain runs again, in its order and from its start, unless:

- it has done so once already, has been cancelled, or is past its _timeout_ns_;
- it uses an unnamed array or a stream, or may have written a name;
- it may have overwritten its own input. In place on memory from *griddle_alloc*,
  that is so once it is sent, unless the daemon said that it had not begun. On
  ordinary memory it is so once any of the result has arrived, unless the library
  has put the input back. Interval scatter and move count as in place, and so does
  a scatter without *GRIDDLE_CLEAR*;
- it reads what another open job may have written, or an earlier one that fails
  should have, and no earlier job that runs again rewrites that;
- a later job, which has ended, wrote memory that it uses;
- it writes memory from *griddle_alloc*, and the lost daemon still may: its
  process has not ended, or is outside the caller's pid namespace, where the
  library cannot watch it;
- the connection has the flag *GRIDDLE_CONNECT_NO_RETRY*.

_result->retries_ is 1 for a job that was kept for the next daemon. Calls that are
not jobs are never retried.

Open jobs wait for a successor if somebody still listens on the socket, as systemd
does. They wait for the connection's _timeout_ms_ at most, and then fail with the
first error. If the daemon died or lost its device, they first wait up to 60
seconds for its process to end, so that it cannot write to memory that the caller
has got back.

A call that does not block, such as *griddle_submit*, keeps that promise while
there is no daemon: its work is queued.

If nobody listens on the socket, the library tries it again for 10 seconds, or
_timeout_ms_ if that is less. It does so for work that was queued without a daemon,
and for submitted jobs that an orderly stop left open. With no such work ahead of
them, other jobs and calls fail at once, as all do with *GRIDDLE_CONNECT_NO_RETRY*.

Through all of these waits, *griddle_cancel*, *griddle_wait* and _timeout_ns_ keep
their times, and *griddle_fd* is readable when there is work.

# MEMORY

An operand is any host pointer, or an array on the device. Ordinary memory is
copied on the CPU as well as over the bus, and only while a library call runs.
An operand of over 64 KiB passes through a shared staging buffer of 4 MiB, one part
being copied while the GPU moves another. If the daemon cannot pin one, the
parts go in the messages themselves, which is slower.

One thread copies more slowly than the bus. With _options->copy_threads_, up to
that many more help the calling thread, or 64 at most:

- They start with the first job that has 4 MiB in ordinary memory. A forked
  child starts its own.
- They copy only while a call on their connection runs.
- They block every signal, so an operand must not depend on a handler of
  SIGSEGV or SIGBUS.
- They spin for 0.2 ms after a copy and then sleep, and are few enough to leave
  three CPUs free. With *GRIDDLE_CONNECT_NO_SPIN*, or fewer than four CPUs,
  they sleep at once and are not limited by the CPUs.
- The staging buffer grows to 8 MiB for a job that moves 256 MiB, and to 16 MiB for one
  that moves 512 MiB. If the daemon cannot pin that, the job uses a smaller one.

*griddle_alloc*(_conn_, _bytes_, _ret_data_, _error_), *griddle_free*(_conn_, _data_)
	Host memory that the GPU uses with no copy on the CPU. Allocating blocks
	while it is pinned, and keeps one descriptor open.

*griddle_array_new*(_conn_, _dtype_, _ndim_, _shape_, _ret_array_, _error_), *griddle_array_free*(_array_)
	A zeroed array on the device. Neither call blocks; if there is no room,
	the jobs that use the array report that. *GRIDDLE_COPY* uploads and
	downloads all of it or a range.

*griddle_array_open*(_conn_, _name_, _flags_, _ret_array_, _error_)
	A handle on a named array, which outlives the connection. With no flags it
	is the present version, read and written in place. With
	*GRIDDLE_NAME_REPLACE*, each job that writes it replaces the name. A large
	copy between a name and ordinary memory takes as much device memory again.

	A job that writes a name and also has a large output in ordinary memory
	writes the name last, once that output has arrived. Until then it keeps
	its named results in device memory of their own. What another connection
	writes to the same bytes meanwhile is overwritten, as by a later job.

*griddle_array_set_signal*(_array_, _signal_, _error_), *griddle_array_signal*(_array_, _signal_)
	A name can remember which axis of a recording is time, whether its items
	are I, Q pairs, and its sample rate; *griddle*(1) uses these as it would a
	file's. Set them on a *GRIDDLE_NAME_REPLACE* handle before the job that
	writes it, and read them from an opened name. A write in place keeps them.
	No job of the library's depends on them.

*griddle_name_list*(_conn_, _flags_, _visit_, _context_, _error_), *griddle_name_remove*(_conn_, _name_, _error_)
	List and remove names. Both block.

*griddle_array_temporary*(_conn_, _dtype_, _ndim_, _shape_, _ret_array_, _error_)
	An array that exists only inside each chain that uses it.

*griddle_array_layout*(_array_, _ret_layout_)
	An array's dtype and shape.

*griddle_stream_new*(_conn_, _ret_stream_, _error_), *griddle_stream_free*(_stream_)
	Keeps a scan's carry, or a spectrum's overlap and mean, from job to job.

Any of these may be freed while submitted jobs still use it.

*griddle_dtype_name*(_dtype_), *griddle_dtype_from_name*(_name_), *griddle_dtype_bytes*(_dtype_)
	NumPy's names for the dtypes, and their sizes.

# STRIDES

An operand is in C order unless it has _strides_: for each dimension, the bytes
from one item to the next. _data_, or _offset_ in an array, is then the place of
the first item. As in NumPy, a stride of zero repeats items and a negative one
reverses them. This reads a table of 2 by 3 as its transpose:

```
float table[2][3];
struct griddle_operand transpose = {
	.data = table, .dtype = GRIDDLE_FLOAT32, .ndim = 2,
	.shape = (uint64_t[]){3, 2}, .strides = (int64_t[]){4, 12}};
```

Any input or output may have strides, but for an output that replaces a name, is
counted, or is the first to write a temporary. Strides that give C order are the
same as none.

- Strides are multiples of the item size. In an array or in memory from
  *griddle_alloc*, so is the place of the first item, and all items lie inside.
- In order of size, each stride of an output must pass all that the smaller ones
  reach, so that no two items meet. Slicing, reversing and transposing keep that
  so. The bytes between the items are left alone.
- An input and an output may overlap in any way if either has strides: the job
  reads before it writes. Two outputs may lie among each other if they have the
  same shape and strides and share no byte, as two columns of a table do.
- For the order of jobs, for retries and between the steps of a chain, an operand
  counts as all the bytes from its lowest item to its highest.

The calling thread packs and unpacks ordinary memory as it copies it, without help
from the copy threads. It does the same with memory from *griddle_alloc* if that
lets a job of over a sixteenth of _device_bytes_ go in pieces. Otherwise the device
follows the strides, and most jobs but copies and those with an expression need
device memory for a packed copy. A job runs whole if it has strides in an array, or
if an output overlaps an input without being the same items in the same order.

# EXPRESSIONS

*GRIDDLE_MAP*, *GRIDDLE_SELECT* and *GRIDDLE_REDUCE* take an _expression_: UTF-8
text in NumPy's spelling, whose syntax and limits are in docs/expressions.md. Its
inputs are _in_ and then _more_in_, up to 256 in all, which broadcast together.
They are called x, y and z, unless _input_names_ has a name for each. The text and
the names are read during the call that submits the job, and are not kept.

```
struct griddle_job job = {
	.size = sizeof job, .op = GRIDDLE_REDUCE, .reduction = GRIDDLE_REDUCE_SUM,
	.expression = "where(price > 0, price * count, 0)",
	.input_names = (const char *[]){"price", "count"},
	.in = prices, .more_in = &counts, .more_in_count = 1, .out = total};
```

*GRIDDLE_MAP*
	Writes its results, which commas part, to _out_ and then _more_out_, up to
	8 in all. Each is cast to its output's dtype, unless that would drop an
	imaginary part. The inputs broadcast to the shape of _out_ too, so a map
	with no input fills it.

*GRIDDLE_SELECT*
	Keeps the items at which its first result is not zero. The other results go
	to the outputs as a map's do. If there are none, it keeps the items of _in_.

*GRIDDLE_REDUCE*
	Folds its one result, or _in_ if it has no expression, over up to three
	_axes_ or over all.

An input in host memory that has a stride of zero is sent without its repeats, if
another input, or a map's _out_, has that axis at its full length.

An expression with more instructions or inputs than the daemon takes becomes a
chain, which passes values on in temporaries. It still counts as one job, or as one
step of the caller's chain, in errors, counts and timings. Once its expressions are
cut, a chain may have 1024 steps, 12288 operands and 16384 instructions.

# COUNTED RESULTS

The device decides how long the results of *GRIDDLE_NONZERO*, *GRIDDLE_SELECT* and
*GRIDDLE_GROUP* are, so _out_ is a capacity. Their other outputs have as many items
as _out_, but for a group's _inverse_out_, which has as many as _in_.
_result->count_ is the number of items written, and the items past it are left
alone. A result that does not fit fails with *too_large* and writes nothing;
_result->count_ is then the number of items that it needs. *griddle_describe* gives
the capacity that is always enough. With *GRIDDLE_COORDINATES*, each row of the
result has an item for each dimension of the input.

A large counted output in ordinary memory takes device memory for its capacity,
but only the counted items are downloaded. A counted output cannot replace a name.

In a chain, a temporary that holds a counted result has its true length in later
steps. Any job but a transform, a spectrum or an interval job can read it,
whole and without _segments_ or a stream. Its outputs are then counted too, and
must have the length that a full temporary would give. _result->count_ is that of
the last step, and _chain->step_counts_ can take those of all.

# JOBS

*griddle_describe*(_job_, _ret_layout_, _error_)
	Checks a job and gives its result's dtype and shape, without a daemon.

*griddle_describe_output*(_job_, _output_, _ret_layout_, _error_)
	The same for any of its outputs. _output_ is the address of that field of
	the job, such as _&job.counts_out_, or of a member of _more_out_.

*griddle_run*(_conn_, _job_, _result_)
	Runs a job to its end and returns its status. The result has its timings.
	A tiny job may share a kernel with others, which _batch_ counts, and that
	kernel does the transfers, so _h2d_ns_ and _d2h_ns_ are 0. With the flag
	*GRIDDLE_PROFILE* a job runs alone and its transfers are timed apart.

*griddle_submit*(_conn_, _job_, _error_)
	Queues a job. Its operands are borrowed until it is collected. Jobs take
	effect in the order submitted wherever one writes memory that another uses.
	Until a failed job is collected, jobs that read its output fail too.

	The job goes to the daemon before the call returns, unless it must wait for
	an earlier one or for room. With the flag *GRIDDLE_MORE*, it may instead be
	held back, so that a run of small jobs is handed over 8 KiB of requests at a
	time. Held jobs go with the next submission that lacks the flag, or
	with any call that has to wait; *griddle_fd* is readable until then.

*griddle_run_chain*(_conn_, _chain_, _result_), *griddle_submit_chain*(_conn_, _chain_, _error_)
	The same for up to 1024 jobs that run in order as one. An error names its
	step, and later steps do not run. Operands of up to 64 KiB in ordinary
	memory may total 2 MiB, or less if the daemon's *message_bytes* is lowered;
	a larger one is copied once for each step that names it.

*griddle_wait*(_conn_, _timeout_ms_, _result_)
	Collects a job that has ended, and returns 0 whether or not the job
	succeeded: its status is in _result->error_. Returns -EAGAIN at the
	timeout, -EINTR after a signal, and -ECHILD if no job is left.

*griddle_cancel*(_conn_, _tag_)
	Asks that the jobs with this tag end early. They must still be collected.

*griddle_fd*(_conn_)
	A descriptor that is readable when *griddle_wait* has work to do. It stays
	the same across reconnecting.

# CANCELS AND TIMEOUTS

*griddle_cancel* ends a job whether it waits or runs. _timeout_ns_ does the same
when that long has passed since the job was submitted. Large operands in ordinary
memory move only while a library call runs, so the time between calls counts too.
A job that is nearly done may succeed all the same.

A job or chain that fails, for any reason, changes no named array. Its other
outputs may be partly written if its error has *GRIDDLE_ERROR_UNDEFINED*. A job
that has begun to replace its own input either runs to its end or has that input
put back. Its input can be left half replaced only if the daemon is lost meanwhile,
or in the one case that the next section names. A chain can end between two steps,
and what the earlier ones wrote to unnamed arrays and to memory from
*griddle_alloc* then stays, even where it replaced their input.

If the daemon does not answer, as when it is frozen, the library ends the job
itself after 50 ms of silence, and discards what comes later. It cannot do so for
a job that could still do harm, and these wait for the daemon's answer:

- one that the daemon has been asked to write to a name, or to memory from
  *griddle_alloc*;
- one that may be replacing its own input, unless that can be put back;
- one that writes an array or uses a stream, while a later job that writes a name
  or replaces its input is open.

# JOBS LARGER THAN THE DEVICE

A job with large operands in ordinary memory is sent as pieces where it can be.
The device then holds a few pieces at a time, so the job may be larger than the
daemon's _device_bytes_, and uploads overlap with downloads.

Copies, maps, reductions, selections, histograms, scatters and most groups can
be cut anywhere, scans and spectra anywhere along their axis, sorts and
transforms between their rows, and gathers and searches between the items that
they look up.
docs/operations.md lists what must still fit.

[[ *job*
:[ *goes in pieces once it has*
|  a map, scan, transform or spectrum that is quicker that way
:  over 4 MiB in ordinary memory
|  a gather or scatter that may fail, a job that counts, or one that uses a named array
:  operands of over seven eighths of _device_bytes_
|  any other that can be cut
:  a sixteenth of _device_bytes_ in ordinary memory, or half of it in all

A job is not quicker in pieces if it is profiled or in place, if it has segments,
or if it scans a long line in reverse. Nor is it if a row and its result are
larger than a slot of the staging buffer; such rows pass through arrays on the
device. Pieces work on copies of named arrays, so each name that a job uses takes
twice its size, and a job that fails changes none.

A chain, or a job that cannot be cut, runs whole. It needs device memory for all
its large operands in ordinary memory as well as for its scratch, and fails with
*too_large* or *out_of_memory* if that is lacking. A copy between ordinary memory
and an unnamed array needs none, unless it has strides in the array.

The first piece goes alone, so a job that is refused has written nothing. If a
later piece fails, as when another client takes the device's memory, the error
has *GRIDDLE_ERROR_UNDEFINED*. The result's device times are sums over the pieces.

A job in place that goes in pieces keeps a copy of the ordinary memory that it
overwrites, and puts that back if it fails. The copy may take half of the memory
that the host and the caller's control group have free, and is given up as soon
as it would take more. There is none if the job also replaces an input in an
array or in memory from *griddle_alloc*. Without the copy, a job that has begun
ignores cancels and timeouts, and a piece that the daemon refuses leaves its
input partly replaced.

# FFT PLANS

A transform or spectrum at a length that the daemon has no plan for is served
at once by a general path, while the plan is compiled. Both paths are within
the documented accuracy, but their last bits may differ. With the flag
*GRIDDLE_WAIT_FOR_PLAN* the job waits for the plan instead, and reports the wait
as _plan_ns_. _result->fft_path_ tells what
ran:

*GRIDDLE_FFT_PATH_PLAN*
	A plan for that length.

*GRIDDLE_FFT_PATH_GENERAL*
	For some or all of the transforms, kernels that need no plan: the job is
	tiny, or its plan is being made.

*GRIDDLE_FFT_PATH_NONE*
	There were no transforms.

# THE DAEMON

*griddle_status_fetch*(_conn_, _ret_status_, _error_), *griddle_status_free*(_status_)
	The entries that *griddle status --all* shows.

*griddle_status_key*(_status_, _index_), *griddle_status_text*(_status_, _key_), *griddle_status_number*(_status_, _key_, _ret_number_)
	List and read them.

*griddle_stop*(_conn_, _error_), *griddle_stop_forced*(_conn_, _error_)
	Stop the daemon, and block until it has saved its named arrays and exited,
	which can take minutes. If the arrays cannot be saved, *griddle_stop* fails
	with *cannot_save* and the daemon goes on. *griddle_stop_forced* stops it
	even then, and the arrays that were not saved are lost.

# ERRORS

_code_ is stable, and more codes may be added. *GRIDDLE_ERROR_RETRYABLE* is set
if the same call may succeed later, and *GRIDDLE_ERROR_UNDEFINED* if the output
may have been written to.

[[ *code*
:[ *errno*
:[ *cause*
|  invalid
:  EINVAL
:  a wrong field, dtype or shape
|  index_out_of_range
:  ERANGE
:  an index or an interval
|  bad_segments
:  EDOM
:  segments' offsets
|  unknown_name
:  ENOENT
:  no such named array
|  dependency_failed
:  ENODATA
:  an earlier job failed
|  too_large
:  E2BIG
:  over a limit of the daemon's, or a counted result over its capacity
|  out_of_memory
:  ENOMEM
:  memory is in use
|  limit
:  EDQUOT
:  too many handles or clients
|  would_block
:  EAGAIN
:  too many uncollected jobs
|  cancelled
:  ECANCELED
:  *griddle_cancel*
|  timed_out
:  ETIMEDOUT
:  _timeout_ns_
|  denied
:  EPERM
:  not the daemon's user, or a stranger's socket
|  stale_handle
:  ESTALE
:  an earlier daemon's, or replaced
|  forked
:  ESTALE
:  inherited from the parent
|  cannot_save
:  ENOSPC
:  named arrays cannot be saved, or their saved copies cannot be reached
|  device_error
:  EIO
:  the backend failed the job
|  system
:  EIO
:  a system call failed

These end the connection to the daemon too:

[[ *code*
:[ *errno*
:[ *cause*
|  no_daemon
:  ECONNREFUSED
:  or ENOENT, EACCES, ETIMEDOUT
|  daemon_lost
:  ECONNRESET
:  the daemon died
|  stopping
:  ESHUTDOWN
:  it stopped before the job ended
|  device_lost
:  ENODEV
:  a fatal GPU error
|  bad_message
:  EPROTO
:  the peer broke the protocol

# SEE ALSO

*griddle*(1), *griddled*(8)
