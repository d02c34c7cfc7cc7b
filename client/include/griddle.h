/* libgriddle: run expressions, reductions, scans, sorts and FFTs in griddled, which keeps a GPU
 * warm.
 *
 * Calls that can fail return 0 or a negative errno, write their ret_ arguments only on success,
 * and explain a failure in a struct griddle_error, which may be NULL. The library never prints,
 * exits, handles signals or starts a daemon, and starts threads only if copy_threads allows it.
 *
 * One thread at a time may use a connection and what was made from it. In a forked child a
 * connection connects anew; the jobs, arrays and buffers it inherited are refused as "forked".
 *
 * An operand goes back to its caller only when the daemon can no longer write to it. A job or chain
 * that fails or is cancelled changes no named array.
 *
 * Structs that begin with `size` grow by appending fields whose zero keeps the old behaviour.
 * Zero the struct and set size to its sizeof. */
#ifndef GRIDDLE_H
#define GRIDDLE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct griddle_conn;
struct griddle_array;
struct griddle_status;
struct griddle_stream;

/* The library's version, such as "0.1.0". */
const char *griddle_version(void);

/* ---- Errors ---- */

#define GRIDDLE_ERROR_RETRYABLE 0x1u /* the same request may succeed later */
#define GRIDDLE_ERROR_UNDEFINED 0x2u /* the job may have written to an output with no name */

struct griddle_error {
	int32_t status;    /* 0, or a negative errno */
	uint32_t flags;    /* GRIDDLE_ERROR_* */
	char code[32];     /* a stable word, such as "index_out_of_range"; see libgriddle(3) */
	char message[472]; /* the cause, for people */
};

/* ---- Data ---- */

enum griddle_dtype {
	GRIDDLE_BOOL = 1, /* one byte, 0 or 1 */
	GRIDDLE_INT8 = 2,
	GRIDDLE_INT16 = 3,
	GRIDDLE_INT32 = 4,
	GRIDDLE_INT64 = 5,
	GRIDDLE_UINT8 = 6,
	GRIDDLE_UINT16 = 7,
	GRIDDLE_UINT32 = 8,
	GRIDDLE_UINT64 = 9,
	GRIDDLE_FLOAT32 = 10,
	GRIDDLE_FLOAT64 = 11,
	GRIDDLE_COMPLEX64 = 12, /* real part, then imaginary */
	GRIDDLE_COMPLEX128 = 13,
	GRIDDLE_FLOAT16 = 14, /* IEEE 754's binary16 */
	GRIDDLE_BFLOAT16 = 15 /* the upper half of a float32 */
};

/* NumPy's name for a dtype, or NULL if there is no such dtype. */
const char *griddle_dtype_name(uint32_t dtype);

/* The dtype that NumPy calls `name`, such as "int32", or 0. */
uint32_t griddle_dtype_from_name(const char *name);

/* The size of one item, or 0 if there is no such dtype. */
size_t griddle_dtype_bytes(uint32_t dtype);

#define GRIDDLE_MAX_DIMS 32

/* A dtype and a C-order shape, as the library reports them. */
struct griddle_layout {
	uint32_t dtype;
	uint32_t ndim;
	uint64_t count; /* items in all */
	uint64_t bytes;
	uint64_t shape[GRIDDLE_MAX_DIMS];
};

/* An input or output of a job, in host memory (`data`) or on the device (`array`).
 *
 * Any host pointer will do. Memory from griddle_alloc is used in place; other memory is copied.
 * An array with no dtype given stands for the whole array; with one, for a range of it.
 * An output needs the result's dtype and item count. It is exactly an input or overlaps none,
 * unless one of the two has strides. */
struct griddle_operand {
	const void *data; /* written to, if the operand is an output */
	struct griddle_array *array;
	const uint64_t *shape; /* ndim lengths, or NULL for one dimension of `count` */
	/* clang-format off */
#ifdef __GNUC__
	__extension__
#endif
	union {
		const void *reserved; /* the name that `strides` had in version 0.1 */
		/* NULL for C order, or else for each dimension the bytes from one item to the next,
		 * a multiple of the item size. Zero repeats items, and a negative stride reaches
		 * back from the first item, which is at `data` or `offset`. No two items of an
		 * output may meet, and the bytes between them are left alone. */
		const int64_t *strides;
	};
	/* clang-format on */
	uint64_t offset; /* bytes from the start of `array`; a multiple of the item size */
	uint64_t count;  /* 0 if there is a shape */
	uint32_t dtype;  /* enum griddle_dtype */
	uint32_t ndim;   /* 0 if there is no shape */
};

/* ---- Connections ---- */

#define GRIDDLE_CONNECT_NO_SPIN 0x1u /* sleep at once when waiting: slower, but uses no CPU */
/* Send messages over the socket and not through shared memory: connecting is a little quicker, and
 * each job a little slower. */
#define GRIDDLE_CONNECT_NO_RINGS 0x2u
#define GRIDDLE_CONNECT_NO_RETRY 0x4u /* fail every open job when the daemon goes away */

struct griddle_options {
	uint32_t size;
	uint32_t flags;  /* GRIDDLE_CONNECT_* */
	uint32_t device; /* the GPU, as CUDA numbers it for this process; unused with a socket */
	uint32_t timeout_ms; /* how long a daemon may take to greet us; 0 means 60 seconds */
	const char *socket;  /* NULL: $GRIDDLE_SOCKET, else the user's daemon, else the system's */
	/* How many threads the library may start to help the calling thread copy large operands in
	 * ordinary memory. They work only during a call, block every signal, and sleep when idle.
	 */
	uint32_t copy_threads;
	uint32_t reserved; /* 0 */
};

/* Connects, blocking until the daemon is warm. `options` may be NULL. Fails with -ENOENT if no
 * socket was named and none was found, -ECONNREFUSED if no daemon listens on the chosen socket,
 * -EACCES if it refuses this user, or -ETIMEDOUT; each has the code "no_daemon".
 * Fails with -EPERM and "denied" if a socket that was not named belongs to the wrong user.
 *
 * If the daemon goes away while its socket stays, as systemd's does, open jobs whose inputs are
 * provably intact run again, once, on the next daemon; see libgriddle(3). The others fail, and the
 * next call connects to the same socket again. A call that does not block queues behind that.
 * Buffers and handles on names survive a restart; unnamed arrays and streams do not. */
int griddle_connect(const struct griddle_options *options, struct griddle_conn **ret_conn,
		    struct griddle_error *error);

/* Abandons open jobs and frees the connection with all its arrays and buffers, without waiting
 * for the daemon. Its copy threads are joined. No operand in the caller's own memory is touched
 * afterwards. Accepts NULL. */
void griddle_close(struct griddle_conn *conn);

/* "cuda" or "cpu". The string lasts as long as the connection. */
const char *griddle_backend(const struct griddle_conn *conn);

/* One of the limits that the daemon stated when it greeted us, such as "device_bytes"; see
 * libgriddle(3). Does not block. Returns -ENOENT if it stated none of that name. */
int griddle_limit(const struct griddle_conn *conn, const char *name, uint64_t *ret_value);

/* ---- Memory ---- */

/* Allocates zeroed, page-aligned host memory that the GPU reads and writes without a CPU copy.
 * Blocks while the daemon pins it, which is slow: allocate once and reuse. */
int griddle_alloc(struct griddle_conn *conn, uint64_t bytes, void **ret_data,
		  struct griddle_error *error);

/* Frees memory from griddle_alloc without blocking. Jobs already submitted still complete.
 * Accepts NULL. */
void griddle_free(struct griddle_conn *conn, void *data);

/* Makes a zeroed array on the device, without blocking. If the device has no room for it, each job
 * that uses it fails with that error. Fill it and read it with GRIDDLE_COPY. */
int griddle_array_new(struct griddle_conn *conn, uint32_t dtype, uint32_t ndim,
		      const uint64_t *shape, struct griddle_array **ret_array,
		      struct griddle_error *error);

/* Like griddle_array_new, for an array that exists only inside each chain that uses it. The first
 * step to use it must write all of it. */
int griddle_array_temporary(struct griddle_conn *conn, uint32_t dtype, uint32_t ndim,
			    const uint64_t *shape, struct griddle_array **ret_array,
			    struct griddle_error *error);

#define GRIDDLE_NAME_REPLACE 0x1u /* open: see griddle_array_open */
#define GRIDDLE_NAME_PUBLIC 0x2u  /* open, with REPLACE: other users may read it */
#define GRIDDLE_NAME_ALL 0x4u     /* list: other users' public arrays too; for root, every array */

/* Gets a handle on a named array, which belongs to this user and outlives the connection. A name
 * has 1 to 255 letters, digits and "._-"; "UID/NAME" is another user's.
 *
 * With no flags, blocks to look the name up, and fails with -ENOENT if it is unknown. The handle
 * reads and writes that array in place. Once the name is replaced or removed, new jobs fail with
 * "stale_handle", so that no program reads half of each.
 *
 * With GRIDDLE_NAME_REPLACE, does not block. Each job with the handle as its output replaces the
 * name with its result, atomically and only on success; such an output needs no dtype or shape. As
 * an input, the handle is whatever has the name; if that lacks the layout last submitted through
 * the handle, the job fails with "stale_handle". */
int griddle_array_open(struct griddle_conn *conn, const char *name, uint32_t flags,
		       struct griddle_array **ret_array, struct griddle_error *error);

/* The dtype is 0 for a GRIDDLE_NAME_REPLACE handle that nothing has been written through. */
void griddle_array_layout(const struct griddle_array *array, struct griddle_layout *ret_layout);

#define GRIDDLE_SIGNAL_TIME_AXIS 0x1u /* time_axis is known */
#define GRIDDLE_SIGNAL_IQ 0x2u        /* the items are I, Q pairs */

/* What a name remembers of the recording that it holds. The daemon only keeps it: no job's result
 * depends on it. A write in place leaves it as it is. */
struct griddle_signal {
	uint32_t size;
	uint32_t flags;     /* GRIDDLE_SIGNAL_* */
	uint64_t time_axis; /* counted from 0; 0 without its flag */
	double rate;        /* samples a second, or 0 if that is not known */
};

/* Fills in the signal that a name had when it was opened, or that was set on the handle. All but
 * `size` is zero if there is none. Fails with -EINVAL if signal->size is not set. */
int griddle_array_signal(const struct griddle_array *array, struct griddle_signal *signal);

/* Sets the signal that jobs submitted from now on give the name, through a GRIDDLE_NAME_REPLACE
 * handle. Does not block. A job whose result lacks the time axis is refused as "invalid". */
int griddle_array_set_signal(struct griddle_array *array, const struct griddle_signal *signal,
			     struct griddle_error *error);

/* Frees a handle without blocking, and its array unless that has a name. Jobs already submitted
 * still complete. Accepts NULL. */
void griddle_array_free(struct griddle_array *array);

/* Removes a name, and blocks until earlier jobs of this connection that use it have ended. Only
 * root may remove another user's. */
int griddle_name_remove(struct griddle_conn *conn, const char *name, struct griddle_error *error);

/* Later releases may append fields. */
struct griddle_name_info {
	const char *name; /* without "UID/" */
	const struct griddle_layout *layout;
	uint32_t user;
	uint32_t flags; /* GRIDDLE_NAME_PUBLIC */
};

/* Blocks, and calls `visit` for each named array, in order of user and name. `visit` must not use
 * the connection or keep the pointer. */
int griddle_name_list(struct griddle_conn *conn, uint32_t flags,
		      void (*visit)(const struct griddle_name_info *info, void *context),
		      void *context, struct griddle_error *error);

/* Makes a stream, without blocking. The scans or spectra that name it act as if their inputs were
 * one long array: it keeps a scan's carry, or a spectrum's overlap and mean. They must all have
 * the same dtypes and options, only the first may have an initial value, and after one fails the
 * stream is of no further use. */
int griddle_stream_new(struct griddle_conn *conn, struct griddle_stream **ret_stream,
		       struct griddle_error *error);

/* Does not block. Jobs already submitted still complete. Accepts NULL. */
void griddle_stream_free(struct griddle_stream *stream);

/* ---- Jobs ---- */

/* docs/operations.md defines the results. */
enum griddle_op {
	GRIDDLE_COPY = 1, /* uploads, downloads, or copies on the device */
	GRIDDLE_SCAN = 2, /* computed in the output's dtype; with no axis, of the flattened input */
	GRIDDLE_SORT = 3, /* stable, NaN last; with no axis, along the last */
	GRIDDLE_ARGSORT = 4, /* the int64 indices of that order */
	GRIDDLE_GATHER = 5,  /* take; with no axis, from the flattened input */
	GRIDDLE_FFT = 6,     /* the four transforms: with no axes, along the last */
	GRIDDLE_IFFT = 7,
	GRIDDLE_RFFT = 8,
	GRIDDLE_IRFFT = 9,
	GRIDDLE_SEARCHSORTED = 10, /* where each of `values` would go in the sorted `in` */
	/* For item i of segment s, with r = i - segments[s]: */
	GRIDDLE_INTERVAL_GATHER = 11,  /* out[i] = in[from[s] + r] */
	GRIDDLE_INTERVAL_EXPAND = 12,  /* out[i] = in[s] */
	GRIDDLE_INTERVAL_SCATTER = 13, /* out[to[s] + r] = in[i]; the rest of out is kept */
	GRIDDLE_INTERVAL_MOVE = 14,    /* out[to[s] + r] = in[from[s] + r]; likewise */
	GRIDDLE_SPECTRUM = 15,         /* the power in each bin of each frame */
	/* The int64 positions of the items that are not zero. The result is counted: `out` is a
	 * capacity, and the items past griddle_result.count are left alone. */
	GRIDDLE_NONZERO = 16,
	GRIDDLE_MAP = 17,       /* an expression's results, for each item of its broadcast inputs */
	GRIDDLE_REDUCE = 18,    /* of `in` or of an expression; with no axes, over all of them */
	GRIDDLE_SELECT = 19,    /* the items where an expression holds; counted, as for nonzero */
	GRIDDLE_SCATTER = 20,   /* out[indices[i]] = in[i], or combined; the rest of out is kept */
	GRIDDLE_HISTOGRAM = 21, /* how many items lie between each two `edges` */
	GRIDDLE_TOP = 22,       /* the k largest items in order; with no axis, of them all */
	GRIDDLE_QUANTILE = 23,  /* for each of `q`; likewise */
	GRIDDLE_GROUP = 24 /* the distinct keys in order, and `values` folded by them; counted */
};

#define GRIDDLE_PROFILE 0x1u    /* any job: run alone on the device, for clean timings */
#define GRIDDLE_EXCLUSIVE 0x2u  /* scan: out[i] leaves out in[i] */
#define GRIDDLE_DESCENDING 0x4u /* sort, argsort: the key `in`; or a struct griddle_key */
#define GRIDDLE_REVERSE 0x8u    /* scan: from the end */
#define GRIDDLE_INCLUDE_INITIAL                                                                    \
	0x10u                   /* scan: one more result, the first being the initial value        \
				 */
#define GRIDDLE_RIGHT 0x20u     /* searchsorted: after equal items */
#define GRIDDLE_IQ 0x40u        /* spectrum: uint8, int8 or int16 items are I, Q pairs */
#define GRIDDLE_SHIFT 0x80u     /* spectrum of complex samples: frequency 0 in the middle */
#define GRIDDLE_DECIBELS 0x100u /* spectrum: 10 log10 of the power */
/* Transforms and spectrum: if the length has no plan yet, wait for one; see enum griddle_fft_path.
 */
#define GRIDDLE_WAIT_FOR_PLAN 0x200u
/* Any job or chain: more submissions follow at once, so this one may be held back to share their
 * write. It goes with the next one that lacks this flag, or with any call that has to wait. */
#define GRIDDLE_MORE 0x400u
/* Nonzero: give a row of indices, one for each axis, in place of each flat position. */
#define GRIDDLE_COORDINATES 0x800u
#define GRIDDLE_SKIP_NAN 0x1000u /* reduce, quantile, group: leave out the values that are NaN */
#define GRIDDLE_CLEAR 0x2000u    /* scatter: begin from the identity, and not from what out holds */
#define GRIDDLE_PER_LINE 0x4000u /* gather: each line has its own indices (take_along_axis) */
#define GRIDDLE_SMALLEST 0x8000u /* top: the smallest items */
#define GRIDDLE_KTH 0x10000u     /* top: only the last of the k */

enum griddle_scan_op {
	GRIDDLE_SUM = 0,
	GRIDDLE_PROD = 1,
	GRIDDLE_MIN = 2,
	GRIDDLE_MAX = 3,
	GRIDDLE_AND = 4,
	GRIDDLE_OR = 5,
	GRIDDLE_XOR = 6
};

enum griddle_reduction {
	GRIDDLE_REDUCE_SUM = 0,
	GRIDDLE_REDUCE_PROD = 1,
	GRIDDLE_REDUCE_MIN = 2,
	GRIDDLE_REDUCE_MAX = 3,
	GRIDDLE_REDUCE_MEAN = 4,
	GRIDDLE_REDUCE_VAR = 5,
	GRIDDLE_REDUCE_STD = 6,
	GRIDDLE_REDUCE_ANY = 7,
	GRIDDLE_REDUCE_ALL = 8,
	GRIDDLE_REDUCE_COUNT = 9,
	GRIDDLE_REDUCE_ARGMIN = 10,
	GRIDDLE_REDUCE_ARGMAX = 11
};

/* What a scatter does with an item and what is in its place. Of two that are set, the last wins. */
enum griddle_combine {
	GRIDDLE_COMBINE_SET = 0,
	GRIDDLE_COMBINE_SUM = 1,
	GRIDDLE_COMBINE_MIN = 2,
	GRIDDLE_COMBINE_MAX = 3
};

enum griddle_window {
	GRIDDLE_WINDOW_HANN = 0,
	GRIDDLE_WINDOW_HAMMING = 1,
	GRIDDLE_WINDOW_BLACKMAN = 2,
	GRIDDLE_WINDOW_NONE = 3
};

#define GRIDDLE_AVERAGE_ALL UINT64_MAX

/* A key that orders the items which the keys before it leave tied. It has the shape of `in`. */
struct griddle_key {
	struct griddle_operand operand;
	uint64_t flags; /* GRIDDLE_DESCENDING */
};

#define GRIDDLE_MAX_MORE_KEYS 7

/* Of a job's expression: its inputs, its outputs, and the length of its text. */
#define GRIDDLE_MAX_INPUTS 256
#define GRIDDLE_MAX_OUTPUTS 8
#define GRIDDLE_MAX_EXPRESSION_BYTES 65536

/* What a gather or a scatter does with an index that is out of range. */
enum griddle_mode {
	GRIDDLE_MODE_RAISE = 0, /* fail; indices from -count to -1 count from the end */
	GRIDDLE_MODE_WRAP = 1,
	GRIDDLE_MODE_CLIP = 2
};

/* Which direction of a transform is divided by its length. */
enum griddle_norm {
	GRIDDLE_NORM_BACKWARD = 0,
	GRIDDLE_NORM_ORTHO = 1, /* both, by its square root */
	GRIDDLE_NORM_FORWARD = 2
};

/* Fields and flags that do not apply to `op` must be zero. */
struct griddle_job {
	uint32_t size;
	uint32_t op;         /* enum griddle_op */
	uint64_t flags;      /* GRIDDLE_PROFILE and the like */
	uint64_t tag;        /* the caller's own; comes back in the result */
	uint64_t timeout_ns; /* as griddle_cancel, this long after submission; 0: never */
	struct griddle_operand in;
	struct griddle_operand out;
	struct griddle_operand indices; /* gather, scatter */
	uint32_t mode;                  /* gather, scatter: enum griddle_mode */
	uint32_t norm;                  /* transforms: enum griddle_norm */
	/* Transforms: the length to crop or pad to, one for each transformed axis; 0 means the
	 * input's length m, or 2 * (m - 1) for irfft's last axis. Spectrum: [0] is the frame size.
	 */
	uint64_t fft_size[3];
	/* Negative axes count from the end. Transforms and reduce take up to three; scan, sort,
	 * argsort, gather, spectrum, scatter, top and quantile one. */
	int32_t axes[3];
	uint32_t axis_count;
	uint32_t scan_op; /* scan: enum griddle_scan_op */
	uint32_t window;  /* spectrum: enum griddle_window */
	uint64_t hop;     /* spectrum: samples from one frame to the next; 0 means the frame size */
	uint64_t average; /* spectrum: frames in each mean, GRIDDLE_AVERAGE_ALL, or 0 for no mean */

	/* These may be left zeroed, except as an interval job or searchsorted needs them. */
	struct griddle_operand segments;   /* scan, sorts, reduce, intervals: CSR offsets */
	struct griddle_operand by;         /* scan: each run of equal keys is a segment */
	struct griddle_operand initial;    /* scan: one item */
	struct griddle_operand values;     /* sort: follow their keys to values_out; searchsorted */
	struct griddle_operand values_out; /* sort; group: `values`, folded by key */
	struct griddle_operand from;       /* interval gather and move */
	struct griddle_operand to;         /* interval scatter and move */
	struct griddle_stream *stream;     /* scan, spectrum */
	const struct griddle_key *more_keys; /* sort, argsort, group */
	uint64_t more_key_count;

	/* Map, reduce and select: UTF-8 text in NumPy's spelling, such as "where(x > 0, x * y, 0)";
	 * see docs/expressions.md. Its inputs are `in` and then `more_in`, which broadcast. Commas
	 * part its results, which go to `out` and then `more_out`. A map or a select casts each to
	 * its output's dtype, and a map also broadcasts to the shape of `out`. The first result of
	 * a select is its condition; if there is no other, it keeps items of `in`. */
	const char *expression;
	const char *const *input_names; /* one for each input, or NULL for x, y and z */
	const struct griddle_operand *more_in;
	uint64_t more_in_count;
	const struct griddle_operand *more_out; /* of a group: for more_keys, as out is for in */
	uint64_t more_out_count;

	uint32_t reduction;           /* reduce, group: enum griddle_reduction */
	uint32_t combine;             /* scatter: enum griddle_combine */
	double correction;            /* var and std divide by the number of items less this */
	uint64_t k;                   /* top */
	struct griddle_operand edges; /* histogram; its `values` are weights */
	struct griddle_operand q;     /* quantile: float64s from 0 to 1 */
	struct griddle_operand indices_out; /* top: where each item was; group: each key's first */
	struct griddle_operand inverse_out; /* group: the number of each item's group */
	struct griddle_operand counts_out;  /* group: how many items each has */
};

enum griddle_clock {
	GRIDDLE_CLOCK_HOST = 0,
	GRIDDLE_CLOCK_CUDA_EVENT = 1
};

/* What ran a job's transforms. */
enum griddle_fft_path {
	GRIDDLE_FFT_PATH_NONE = 0, /* there were none */
	GRIDDLE_FFT_PATH_PLAN = 1, /* a plan for that length */
	/* For some or all, kernels that need no plan: the job is tiny, or its plan is being made.
	 */
	GRIDDLE_FFT_PATH_GENERAL = 2
};

/* How a job ended and where its time went. A phase that did not happen is 0. When large operands
 * in ordinary memory go in pieces, the device figures are sums over the pieces. */
struct griddle_result {
	uint32_t size;
	uint32_t clock; /* enum griddle_clock: what measured h2d_ns to device_ns */
	uint64_t tag;
	struct griddle_error error; /* error.status is 0 if the job succeeded */
	uint64_t wall_ns;           /* in this process, from submission to the last reply */
	uint64_t arrived_ns;        /* the daemon's monotonic clock when the job reached it */
	uint64_t total_ns;          /* in the daemon, from then to its last reply */
	uint64_t queue_ns;          /* waiting for earlier jobs, for memory or for the device */
	uint64_t plan_ns;           /* waiting for an FFT plan */
	uint64_t h2d_ns;            /* copying to the device */
	uint64_t kernel_ns;
	uint64_t d2h_ns;    /* copying from the device */
	uint64_t device_ns; /* from the first event to the last */
	uint64_t batch;     /* how many jobs shared those events */
	uint64_t fft_path;  /* enum griddle_fft_path */
	uint64_t retries;   /* 1 if it outlived a daemon; only wall_ns includes that one */
	/* The items written to `out`, or to the last step's. After a failure it is 0, unless a
	 * counted result did not fit: the code is then "too_large", and this is the items that it
	 * needs. */
	uint64_t count;
};

/* Checks a job and reports the layout of its result, without asking a daemon. Reads only the
 * inputs' dtypes and shapes, and out.dtype, which may be 0 for NumPy's choice. The result of an
 * interval job or a scatter has the shape that `out` states, and so has a map's if it states one. A
 * stream's follows the jobs submitted so far, and a counted one has the greatest length that it
 * could. */
int griddle_describe(const struct griddle_job *job, struct griddle_layout *ret_layout,
		     struct griddle_error *error);

/* The same for any output. `output` is the address of one of the job's fields, such as
 * &job->counts_out, or of a member of job->more_out. Of that operand only the dtype is read. */
int griddle_describe_output(const struct griddle_job *job, const struct griddle_operand *output,
			    struct griddle_layout *ret_layout, struct griddle_error *error);

/* Runs a job and blocks until it ends, through signals. Returns the job's status. `result` may be
 * NULL; if not, it is filled in on failure too. */
int griddle_run(struct griddle_conn *conn, const struct griddle_job *job,
		struct griddle_result *result);

/* Queues a job without blocking, even while the daemon restarts. *job, its shapes, its strides and
 * its texts are copied; the operands' memory is borrowed until griddle_wait returns the job.
 *
 * Jobs take effect in the order submitted wherever one writes memory that another uses. Until a
 * failed job is collected, jobs that read its output fail with "dependency_failed".
 * Fails with -EINVAL for a bad job, or -EAGAIN while too many jobs are uncollected. */
int griddle_submit(struct griddle_conn *conn, const struct griddle_job *job,
		   struct griddle_error *error);

struct griddle_step_timing {
	uint64_t h2d_ns, kernel_ns, d2h_ns;
	uint64_t reserved[5]; /* set to 0 */
};

#define GRIDDLE_MAX_STEPS 1024

/* Jobs that run in order as one, reserving their memory at once. If a step fails, the error names
 * it, counting from 0, and later steps do not run. Steps pass data on through arrays, such as
 * temporary ones; no step may use ordinary memory that an earlier step writes. */
struct griddle_chain {
	uint32_t size;
	uint32_t step_count;
	uint64_t flags; /* GRIDDLE_PROFILE, GRIDDLE_MORE */
	uint64_t tag;
	uint64_t timeout_ns;
	const struct griddle_job *steps; /* their tags and timeouts are 0 */
	/* NULL, or room for each step's times, borrowed like an operand. Timing makes the chain
	 * wait for each step before it launches the next. */
	struct griddle_step_timing *step_timings;
	/* NULL, or room for the number of items that each step writes to its `out`. It is borrowed
	 * like an operand, and filled in if the chain succeeds. */
	uint64_t *step_counts;
};

/* As griddle_run and griddle_submit. */
int griddle_run_chain(struct griddle_conn *conn, const struct griddle_chain *chain,
		      struct griddle_result *result);
int griddle_submit_chain(struct griddle_conn *conn, const struct griddle_chain *chain,
			 struct griddle_error *error);

/* Moves submitted jobs forward and collects one that has ended, in any order. Returns 0 with the
 * job's own status in result->error; -EAGAIN if none ended within timeout_ms (negative: no limit);
 * -EINTR after a signal; or -ECHILD if no job is left to collect. */
int griddle_wait(struct griddle_conn *conn, int timeout_ms, struct griddle_result *result);

/* Asks that the submitted jobs with this tag end early, without blocking. Each must still be
 * collected, and may yet succeed: one that has begun to replace its own input either runs to its
 * end or puts the input back. A job whose outputs are in ordinary memory ends even if the daemon
 * does not answer; see libgriddle(3).
 * Returns -ENOENT if there is none. */
int griddle_cancel(struct griddle_conn *conn, uint64_t tag);

/* Returns a descriptor that polls readable when griddle_wait has work to do, or a negative errno.
 * It belongs to the connection and stays the same across reconnecting. */
int griddle_fd(struct griddle_conn *conn);

/* ---- The daemon ---- */

/* Fetches the daemon's status, a list of named texts and numbers. Blocks until the jobs submitted
 * before it have been sent, and then for one round trip. */
int griddle_status_fetch(struct griddle_conn *conn, struct griddle_status **ret_status,
			 struct griddle_error *error);

/* The name of the entry at `index`, or NULL past the last. Strings last as long as the status. */
const char *griddle_status_key(const struct griddle_status *status, size_t index);

/* The text of an entry, or NULL if it is missing or a number. */
const char *griddle_status_text(const struct griddle_status *status, const char *key);

/* The value of an entry. Returns -ENOENT if it is missing or a text. */
int griddle_status_number(const struct griddle_status *status, const char *key,
			  uint64_t *ret_number);

/* Accepts NULL. */
void griddle_status_free(struct griddle_status *status);

/* Asks the daemon to finish the jobs it has accepted, save its named arrays and exit. Blocks until
 * it has, which can take minutes. Fails with -EPERM unless the caller is root or the daemon's user,
 * and with "cannot_save" if the arrays cannot be saved; the daemon then goes on. */
int griddle_stop(struct griddle_conn *conn, struct griddle_error *error);

/* Like griddle_stop, but the daemon exits even if that loses named arrays. */
int griddle_stop_forced(struct griddle_conn *conn, struct griddle_error *error);

#ifdef __cplusplus
}
#endif

#endif
