griddled(8)

# NAME

griddled - keep a GPU warm and run jobs for other processes

# SYNOPSIS

*griddled* [*--socket* _path_] [*--backend* auto|cuda|cpu] [*--device* _n_]
\[*--config* _file_] [*--cache-dir* _dir_] [*--state-dir* _dir_]
\[*--idle-exit* _seconds_]

# DESCRIPTION

*griddled* holds a CUDA context, loaded kernels, FFT plans and pooled device
memory, and runs the array jobs that are sent over a Unix socket. It
listens at once, and answers and reports readiness to systemd when it is warm.
It stays in the foreground.

SIGTERM, SIGINT and *griddle stop* make it finish the accepted jobs, save the
named arrays and exit. So do SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU and SIGPWR, unless
they were ignored when it started. After *stop_seconds* the jobs that are left fail with
*stopping*, and two seconds later it waits for nothing but the saving. The next
daemon has the arrays again; see _docs/saved-arrays.md_ in the source tree.

If its socket is removed, it stops once its clients have left, or at once if
another daemon takes the path.

A child process, *griddled-plans*, compiles new FFT plans. It has a CUDA context
of its own, about 500 MiB of device memory outside *device_bytes*. It starts with
the daemon unless *warm_fft* is empty, and leaves when idle or after 256 plans.
While it starts again, for about half a second, new buffers and plans wait; jobs
wait only if they need those or more device memory. At most 256 plans queue for it.
If it cannot run, takes over a minute, or cannot write to the driver's cache, the
daemon compiles the plan itself, which stalls other jobs.

# OPTIONS

*--socket* _path_
	Listen here, with mode 0600, holding a lock on _path_.lock. A socket that
	systemd passes is used instead. The default is the user's socket.

*--backend* auto|cuda|cpu
	*auto*, the default, uses CUDA if it gets warm and otherwise the CPU; the log
	and *griddle status* then say why.

*--device* _n_
	The GPU to use, by default 0, counted within *CUDA_VISIBLE_DEVICES* if that is
	set. The default socket is named after the GPU itself.

*--config* _file_
	Read the settings below from _file_.

*--cache-dir* _dir_
	Where the driver keeps the kernels that cuFFT compiles, and the daemon its
	list of plans. The default is *$CACHE_DIRECTORY*; without that, the driver
	uses its own place and the list is in the user's cache folder.

*--state-dir* _dir_
	Where named arrays are saved. The default is *$STATE_DIRECTORY*, and without
	that a folder for this socket in the user's state folder.

*--idle-exit* _seconds_
	Exit after this long without a client or a named array in memory. By default, or with 0, never.

# CONFIGURATION

Each line is _name_ *=* _value_, and *#* starts a comment. A number may end in K,
M, G or T, for powers of 1024; in a time too, where M is not minutes. Commas only
separate the items of a list. Of two lines for one name the last counts, and an
empty value is the default, except for *warm_fft*.

## Limits

Each of these holds for all clients together, and with *user\_* before its name for
each user. A user's limit is at most the total. Unset, it is the total; but
those marked (half) are half
of it for all but root and the daemon's own user.

A sixteenth of *device_bytes* and of *pinned_bytes*, and at most 1G of each, is a
reserve for small jobs. Only a user who would hold no more than half of it, and
64M at most, may use it. Root and the daemon's own user may take all of the
limit, so the reserve also reaches as far past it.

Descriptors have no setting: they are shared out from the process's limit
(*LimitNOFILE*). Each connection counts, and each descriptor that a client has
passed and not attached. An ordinary user may have half, and some are kept both
for and from root and the daemon's own user.

*connections* (1024) (half)
	Clients at once. The last 64th is kept for root and the daemon's own user.

*open_jobs* (256K) (half)
	Jobs and chains that have been accepted and not answered.

*open_bytes* (a quarter of the RAM) (half)
	Their inline data, and replies that wait to be read; at least 16M.

*buffers* (16K) (half)
	Shared buffers. Each is a mapping, so keep it well under *vm.max_map_count*.

*names* (4096, which is also the most) (half)
	Named arrays.

*plans* (1024) (half)
	FFT plans in the cache. Past this the least recently used one goes, and no
	job fails. A plan counts against the first user to need it.

*device_bytes*
	The device memory that arrays and running jobs may use. The default is what
	is free at start, less room for the plan helper, the plans and the lanes, and
	at most 90% of it; or half of the RAM on the CPU backend.

*pinned_bytes* (half of the RAM)
	The size of the shared buffers; at least 8M.

*message_bytes* (4352K), *message_depth* (16)
	The size and nesting of one message. The defaults are the most, and 1M and
	8 the least. Each connection may hold one unfinished message, which counts
	toward no other limit.

These have no *user\_* form:

*plan_bytes* (512M, or a sixteenth of the GPU's free memory if that is less)
	The memory of the plan cache. Plans in use may exceed it, and so may those of
	the latest job until another needs the room.

*handles* (4096)
	Buffers, arrays and streams on one connection.

*jobs_in_flight* (256), *bytes_in_flight* (32M)
	The open requests, and their inline bytes, past which a connection is not
	read from.

## Other settings

*pool_floor_bytes* (as *plan_bytes*), *pool_idle_seconds* (60)
	The pool of device memory starts at the floor, and grows as jobs need. Its
	ceiling is *device_bytes* and 144M for the lanes. What has lain unused above
	the floor for between one and two such periods goes back to the driver; with
	0 seconds it is kept. A GPU without memory pools, such as a fractional vGPU,
	runs without one, and large jobs then wait for the driver.

*save_names* (1)
	Whether named arrays are saved when the daemon stops. With 0 none is written
	to disk, and they end with the daemon. Those that were saved earlier can still
	be used, until they are written or removed.

*stop_seconds* (30)
	How long jobs may go on once the daemon is stopping.

*stall_seconds* (120, or 3600 on the CPU backend)
	A job or a driver call that makes no progress for this long stops the pings
	to systemd's watchdog; one that blocks the launching of jobs stops them at
	once. It is also the longest that work waits for released memory.

*warm_jobs* (1)
	Whether to run a small job of each kind at start. With 0 the daemon is
	ready sooner, but on a GPU the first job of each kind may then be slower,
	and a broken GPU is found only by a job.

*warm_fft* (256, 512, 1024, 2048, 4096)
	Lengths to plan at start, for every transform, precision and batch size.
	Each takes about 50 of the *plans*. May be empty.

*remembered_plans* (256)
	How many of the plans that jobs used last, *griddle warm* included, are
	made again at the next start. They delay it by about a second at most; the
	rest, and lengths over 1M, are made while it serves.

*helper_idle_seconds* (600)
	How long the process that compiles plans stays without work.

*general_fft* (1, or 0 on the CPU backend)
	What a transform does if it has no plan. With 0 it waits for one. With 1
	it takes the general path, and the plan is made for later jobs. With 2 it
	takes that path even if there is a plan, unless it asks to wait for one.
	A transform that *own_kernels* covers needs neither.

*small_jobs* (1)
	Whether small jobs run as one launch, shared with others that are waiting.

*piece_bytes* (16M)
	The largest piece into which a job is cut. A large scan, transform or
	spectrum on shared buffers is cut for speed, and other jobs only if they
	would not fit. With 0 none is, and each must fit on the device.

*own_kernels* (1)
	Where the GPU runs Griddle's kernels for sorts, transforms, flat gathers,
	searches and intervals instead of CUB's, cuFFT's or general ones. With 1 it
	does at the sizes for which they measured faster on Hopper. With 0 it never
	does, and with 2 wherever they can run. Scans, takes along an axis and
	strided copies always use Griddle's.

*spin_us* (1000, or 0 with fewer than four CPUs)
	How long two threads keep polling after activity before they sleep. After
	a buffer is attached they poll for eight times as long.

# LOG

The log goes to standard error, or as entries with fields if that leads to the
journal. Control characters are written as \\x_NN_. *GRIDDLE_EVENT* is one of:

*ready*, *fallback*, *start_failed*
	It is warm; it cannot use CUDA and goes on with the CPU; it cannot start.

*stopping*, *stop_limit*, *stop_forced*
	It stops; *stop_seconds* have passed; it exits without waiting longer.

*unreachable*
	Its socket was removed or replaced.

*arrays_saved*, *array_lost*
	It saved the named arrays; one could not be saved, or was lost in a crash or
	to a damaged file.

*stalled*, *device_lost*
	The watchdog gets no more pings; a fatal GPU error ends the process.

*client_refused*, *client_dropped*, *request_failed*
	A connection is over a limit; it broke the protocol; a request met a limit,
	was denied, or failed in the backend. After 30 of these in 30 seconds for
	one user, *log_limited* says that the rest are left out. Users whose ids
	differ by a multiple of 16 share that count.

*array_removed*
	Root removed another user's array.

Where they apply, *GRIDDLE_ERROR* has the error's code, and *GRIDDLE_CLIENT_UID*
and *GRIDDLE_CLIENT_PID* the client's ids.

# ENVIRONMENT

*GRIDDLE_BACKEND_DIR*
	The folder of _cuda.so_ and _cpu.so_, if not the one installed with the
	program.

# FILES

_/etc/griddle/griddled.conf_
	The settings that the system's units pass to *--config*.

_$XDG_CONFIG_HOME/griddle/griddled.conf_, else _~/.config/griddle/griddled.conf_
	Those that a user's units pass, as does a client that starts a daemon.

_/run/griddle/gpu0.sock_
	The system's socket, which *griddled.socket* opens to the group *griddle*.

_$XDG_RUNTIME_DIR/griddle/gpuN.sock_, else _/tmp/griddle-UID/gpuN.sock_
	A user's socket for GPU N.

_SOCKET.names_, beside the socket
	Notes of which names have changed, by which a daemon knows that a saved
	array is outdated. Delete it before you restore an older state folder.

_plans-cudaN_ and _plans-cpuN_, in the cache folder, else in _$XDG_CACHE_HOME/griddle_ or _~/.cache/griddle_
	The plans to remember. Each line has *fft*, *rfft* or *irfft*; *single* or
	*double*; a length; and a batch size. It may be deleted at any time.

_/var/lib/griddle/gpuN_
	The named arrays of the system's daemon.

_$XDG_STATE_HOME/griddle_, else _~/.local/state/griddle_
	Those of a user's daemons, in a folder for each socket.

# EXIT STATUS

0 after a clean stop; 1 if it could not start, lost the device, left a job
unfinished or, unless the stop was forced, could not save an array; 2 for a
wrong option or setting; 3 if another daemon has the socket.

# SEE ALSO

*griddle*(1), *libgriddle*(3)
