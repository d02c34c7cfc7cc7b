/* libgriddle's state, shared by its files.
 *
 * A call becomes a task. Tasks are sent strictly in order, each as one or more requests, and an
 * exchange remembers each request until its reply. */
#pragma once

#pragma GCC visibility push(default)
#include <griddle.h>
#pragma GCC visibility pop

#include "client/lib/copier.h"
#include "client/lib/owner_mark.h"
#include "proto/base/list.h"
#include "proto/job/access.h"
#include "proto/wire/message_end.h"
#include "proto/wire/paths.h"
#include "proto/wire/rings.h"
#include "proto/wire/timing.h"

/* Larger operands in ordinary memory pass through the staging window, a slot at a time. */
#define INLINE_OPERAND_BYTES (64 * KIB)
#define WINDOW_SLOTS 4
#define MIN_SLOT_BYTES MIB
#define SLOT_ALIGNMENT 256 /* of the operands in a slot, as of device memory */

#define MAX_EXCHANGES 256
#define NO_DEADLINE UINT64_MAX

/* The access space of the caller's own memory, where offsets are addresses. */
#define ORDINARY_SPACE 0

enum region_kind {
	REGION_BUFFER,
	REGION_ARRAY,
	REGION_TEMPORARY,
	REGION_NAME,           /* one version of a name */
	REGION_REPLACING_NAME, /* whatever has the name; as an output, a new version */
	REGION_STREAM
};

/* What a handle, or memory from griddle_alloc, stands for. */
struct region {
	struct list link;
	struct griddle_conn *conn;
	enum region_kind kind;
	uint64_t space;       /* never reused, except that handles on one name share one */
	uint64_t id;          /* 0 until the present daemon is told of it, or if it never is */
	struct error failure; /* if it has a code, why the region cannot be used */
	struct layout layout; /* of an array */
	char *data;           /* of a buffer, until it is freed */
	uint64_t bytes;       /* of a buffer */
	int fd;               /* a buffer's memfd, kept to attach it again; else -1 */
	bool is_window;       /* no queued job names it, so its tasks go ahead of those */
	char *name;
	uint64_t version;
	bool is_public;
	struct signal signal;
	uint64_t position; /* of a stream */
};

/* Every region is allocated as one of these, which are all alike. */
struct griddle_array {
	struct region region;
};

struct griddle_stream {
	struct region region;
};

/* Bytes of a slot that belong in ordinary memory once its request succeeds. */
struct delivery {
	void *to;
	const void *from; /* NULL if the bytes come in the reply */
	uint64_t bytes;
	enum role role;
};

/* The part of a window that one request has. */
struct slot {
	uint64_t offset;
	bool busy;
	unsigned delivery_count;
	struct delivery deliveries[ROLE_COUNT - ROLE_OUT];
};

struct window {
	struct region *buffer; /* NULL if none can be pinned: operands then go in the messages */
	unsigned holders;      /* open tasks, and the connection while new tasks are to use it */
	uint64_t slot_bytes;
	struct slot slots[WINDOW_SLOTS];
};

enum task_kind {
	TASK_JOB,
	TASK_ATTACH,
	TASK_RELEASE,
	TASK_CALL
};

/* The slots that a task asks for. Each refusal takes it to the next. */
enum wish {
	WISH_BEST,
	WISH_NEEDED, /* for its pieces */
	WISH_SMALLEST,
	WISH_UNPINNED
};

/* Who frees a task when it has ended. */
enum task_owner {
	OWNER_LIBRARY,
	OWNER_WAIT,
	OWNER_BLOCKING_CALL
};

/* What a task sends next. */
enum stage {
	STAGE_QUEUED,
	STAGE_PIECES, /* instead of the next five */
	STAGE_UPLOAD,
	STAGE_DRAFTS,
	STAGE_MAIN,
	STAGE_DOWNLOAD,
	STAGE_COMMIT,
	STAGE_CLEANUP,
	STAGE_SENT
};

/* One in ordinary memory is PLACE_INLINE here, whatever its size, and no other has `data`. */
struct task_operand {
	enum role role;
	struct region *region; /* may be freed once the task is sent; NULL for ordinary memory */
	uint64_t
		staging_id; /* of the array that stands in for it, or of the draft that it begins */
	struct task_operand *drafter;    /* the output whose draft takes its place, or NULL */
	uint64_t draft_begin, draft_end; /* the bytes of the name that its own draft covers */
	struct operand operand;
};

static inline bool operand_is_staged(const struct operand *operand)
{
	return operand->place == PLACE_INLINE && operand->layout.bytes > INLINE_OPERAND_BYTES;
}

/* Sets of places. A region here is memory that the daemon writes itself and that outlasts a job. */
#define PLACES_OF(place) (1U << (place))
#define PLACES_ORDINARY PLACES_OF(PLACE_INLINE)
#define PLACES_NAMED (PLACES_OF(PLACE_NAME) | PLACES_OF(PLACE_NEW_NAME))
#define PLACES_UNNAMED (PLACES_OF(PLACE_BUFFER) | PLACES_OF(PLACE_ARRAY))
#define PLACES_REGIONS (PLACES_NAMED | PLACES_UNNAMED)

/* A job, or a step of a chain. It is a job_spec without the room for operands that it lacks. */
struct task_job {
	enum op op;
	struct job_options options;
	struct region *stream;
	uint64_t stream_position;
	size_t first_operand, end_operand; /* among the task's; `in` is first, if there is one */
};

enum cut_kind {
	CUT_NONE,
	CUT_SLABS,    /* see proto/job/slabs.h */
	CUT_FORWARD,  /* a scan of one line, through a stream */
	CUT_BACKWARD, /* the same in reverse, through initial values */
	CUT_FRAMES    /* a spectrum of one line, through a stream */
};

/* How a job goes as pieces. A unit is a slab, an item or a sample. */
struct cut {
	enum cut_kind kind;
	bool in_place;        /* in the caller's memory */
	bool out_replaces_in; /* in a slot */
	uint64_t units, piece_units, sent_units;
	uint64_t sent_results; /* of a spectrum */
	uint64_t stream_id;    /* of the stream made for it, until that is released */
};

/* A request that is not a job. Either function may be NULL. */
struct call {
	const char *method;
	void (*put_params)(struct wire_map *params, void *context);
	int (*take_result)(const msgpack_object *result, void *context, struct error *err);
	void *context;
};

/* What a task has overwritten in ordinary memory. */
struct undo {
	char *copy; /* NULL if none is kept */
	uint64_t capacity_bytes, used_bytes;
	struct delivery *entries; /* each puts one part back */
	size_t entry_count, entry_capacity;
};

/* A task is open until it has nothing left to send or to hear. It ends when it goes back to its
 * owner, which is at that moment, or sooner if it is abandoned; see interrupt.c. */
struct task {
	struct list link;            /* while it is open */
	struct list ended_link;      /* while griddle_wait has yet to return it */
	struct span ordinary_writes; /* covers all that it writes in ordinary memory */
	enum task_kind kind;
	enum task_owner owner;
	uint64_t serial, tag;
	uint64_t submitted_ns, ended_ns; /* ended_ns is 0 until it ends */

	struct region *subject; /* the region that it makes, attaches or releases */
	struct call call;

	size_t job_count, operand_count;
	bool is_chain, profile;
	bool more_follows; /* GRIDDLE_MORE */
	bool drafts_names; /* see drafts.c */
	unsigned output_places;
	uint64_t timeout_ns;
	struct griddle_step_timing *step_timings;
	uint64_t inline_bytes, staged_bytes; /* its small and large operands in ordinary memory */
	/* These are for a task that has staged bytes. */
	uint64_t needed_slot_bytes; /* with less it runs whole, and may not fit the device */
	enum wish wish;
	struct window *window; /* from its turn to be sent until it ends */
	struct cut cut;
	struct undo undo;

	enum stage stage;
	size_t cursor;        /* the operand being moved or released */
	uint64_t moved_bytes; /* of that operand */
	unsigned unanswered;

	enum error_code
		interruption; /* ERROR_CANCELLED or ERROR_TIMED_OUT, once it is to end early */
	uint64_t troubled_ns; /* when it was first seen to be interrupted or failed */
	bool has_sent_cancels;
	bool has_sent_write; /* a request that writes a region */
	bool has_sent_names; /* the request that writes its named outputs */

	bool output_touched;
	bool cut_short;   /* a request of its own came to nothing, because the daemon is leaving */
	bool never_retry; /* it is interrupted, or memory that it uses is freed or overwritten */
	bool goes_on;     /* to the successor; meaningful only while a daemon is being replaced */
	unsigned retries;
	struct timing timing;

	/* A task that is used again keeps the memory of these, and is zeroed only up to here. */
	struct access_set access;
	struct task_job *jobs;
	struct task_operand *operands;
	size_t job_capacity, operand_capacity;
	struct griddle_error error; /* only its status counts while that is 0 */
};

static inline bool task_writes_ordinary(const struct task *task, const struct span *span)
{
	return spans_overlap(&task->ordinary_writes, span) &&
	       access_conflicts(
		       &task->access,
		       &(struct access_set){.items = &(struct access){.span = *span}, .count = 1});
}

static inline bool task_writes_buffer(const struct task *task)
{
	return task->output_places & PLACES_OF(PLACE_BUFFER);
}

static inline bool task_has_a_stream(const struct task *task)
{
	for (size_t i = 0; i < task->job_count; i++)
		if (task->jobs[i].stream)
			return true;
	return false;
}

static inline uint64_t task_deadline_ns(const struct task *task)
{
	return task->timeout_ns ? add_saturating(task->submitted_ns, task->timeout_ns)
				: NO_DEADLINE;
}

enum exchange_kind {
	EXCHANGE_MAIN,
	EXCHANGE_PIECE,
	EXCHANGE_COMMIT,
	EXCHANGE_HOUSEKEEPING
};

struct exchange {
	struct task *task; /* NULL if the entry is free */
	uint32_t id;
	enum exchange_kind kind;
	bool writes_output; /* the daemon writes the caller's output itself */
	bool is_sequel;     /* it carries on a result that an earlier request began */
	struct slot *slot;  /* of a piece */
	uint64_t inline_bytes;
};

enum socket_origin {
	SOCKET_NAMED,
	SOCKET_OF_USER,
	SOCKET_OF_SYSTEM
};

struct greeting {
	struct task *task; /* NULL unless one is under way */
	uint64_t deadline_ns;
	uint64_t
		absence_deadline_ns; /* until when a socket that nobody listens on is tried again */
	uint64_t redial_ns;          /* when to try it next, while there is no connection */
	int rings_fd;
	struct rings rings;        /* offered, and not yet accepted */
	struct griddle_error loss; /* if it has a status, why jobs wait for this daemon */
};

/* Why a connection that is over still holds its tasks; see parting.c. */
enum parting_kind {
	PARTING_NONE,
	PARTING_MUTE, /* we cannot send, but still read replies */
	PARTING_DEAF, /* we cannot read them either */
	PARTING_EXIT  /* the daemon has closed its end; `fd` is its pidfd */
};

struct parting {
	enum parting_kind kind;
	uint64_t deadline_ns; /* of PARTING_EXIT */
	struct griddle_error cause;
};

struct griddle_conn {
	char path[SOCKET_PATH_BYTES];
	enum socket_origin origin;
	uid_t socket_user; /* whose socket SOCKET_OF_USER is, even after a setuid */
	bool may_retry;
	uint64_t greeting_timeout_ns, spin_ns;
	struct owner_mark owner; /* of the process that this state belongs to */
	char backend[16];

	int fd;        /* -1 while disconnected */
	int daemon_fd; /* a pidfd, or -1 */
	struct greeting greeting;
	struct parting parting;
	uint64_t heard_ns; /* when bytes last came from the daemon */
	bool wants_rings;
	struct rings rings;
	struct bytes in, out;
	int outgoing_fd; /* borrowed: goes with the next bytes written; or -1 */
	struct message_walk walk;
	msgpack_zone zone;
	struct griddle_error farewell; /* why the daemon is closing, if it has told us */
	bool closing_heard;            /* so the requests still unanswered had no effect */

	uint64_t max_jobs, max_inline_bytes, max_chain_inline_bytes;
	uint64_t max_exchanges; /* 0 until a daemon has been greeted, and once it is leaving */
	uint64_t exchange_count, inline_bytes;
	uint32_t last_request_id;
	struct exchange exchanges[MAX_EXCHANGES];

	struct list tasks;   /* open, in order */
	struct task *unsent; /* the first of them with something left to send */
	struct list ended;   /* for griddle_wait */
	uint64_t uncollected, last_serial;
	uint64_t tasks_due_ns;   /* tasks_expire has nothing to do before this */
	uint64_t staged_tasks;   /* open ones */
	struct taint_set taints; /* their causes are the serials of uncollected tasks */
	struct list spare_tasks;
	uint64_t spare_bytes;
	struct roomy_job job; /* the one being checked or written */

	struct list buffers, handles;
	uint64_t last_region_id;

	struct window *window;
	uint64_t pinned_bytes, device_bytes; /* the daemon's limits */
	unsigned copy_threads;
	struct copier *copier; /* NULL until a copy needs it */

	/* For griddle_fd; -1 until it is called. */
	int epoll_fd, ended_fd, alarm_fd;
	uint64_t alarm_ns; /* 0 while it is not set */
	uint32_t socket_events;
	bool ended_signalled;
};

/* Whether it has no daemon and awaits none. It then has no open tasks. */
static inline bool conn_is_down(const struct griddle_conn *conn)
{
	return conn->fd < 0 && !conn->greeting.task;
}

/* abi.c: the public structs */
/* Returns the status, so that it can end a public call. `error` may be NULL. */
int error_export(struct griddle_error *error, const struct error *err);
int error_copy(struct griddle_error *error, const struct griddle_error *from);
/* Whether a caller's size-first struct is set to at least this size, and to no absurd one. */
bool struct_size_is_usable(const void *theirs, size_t least_size);
/* Reads a caller's size-first struct, which may be of a later release, into one of ours. */
int struct_import(void *ours, size_t our_size, const void *theirs, const char *name,
		  struct error *err);
bool result_is_usable(const struct griddle_result *result);
/* `error` is NULL for success, and `task` for a job that was refused. */
void result_export(struct griddle_result *result, uint64_t tag, const struct griddle_error *error,
		   const struct task *task);

/* conn.c */
/* Each public call starts with this, which notices a fork. */
void conn_enter(struct griddle_conn *conn);
/* Also connects again, if need be. */
int conn_enter_connected(struct griddle_conn *conn, struct griddle_error *error);
/* The same for a call that must not block: it only begins to connect, and tasks queue behind that.
 */
int conn_enter_connecting(struct griddle_conn *conn, struct griddle_error *error);
/* Fails every open task and forgets the daemon, without touching the caller's memory. */
void conn_disconnect(struct griddle_conn *conn, const struct griddle_error *cause);
/* The same, once the daemon is done with us, but some jobs may go on to a successor. */
void conn_lose_daemon(struct griddle_conn *conn, const struct griddle_error *cause,
		      bool daemon_is_gone);
/* Asks the daemon and blocks for its answer. */
int conn_call(struct griddle_conn *conn, struct call call, struct griddle_error *error);

/* greeting.c */
/* Takes a new task that ends with the greeting, and the socket; or a negative number, if the socket
 * is to be tried again. A failure disconnects. */
void greeting_begin(struct griddle_conn *conn, int fd, struct task *task);
void greeting_done(struct greeting *greeting);
/* These are for while one is under way. */
void greeting_advance(struct griddle_conn *conn);
/* Starts over, once the socket has been closed. */
void greeting_redial(struct griddle_conn *conn);
/* When greeting_expire next has something to do. */
uint64_t greeting_due_ns(const struct griddle_conn *conn);
/* Tries the socket again, or gives up on a daemon that is too late. */
void greeting_expire(struct griddle_conn *conn);

/* parting.c */
/* For when the daemon has closed its end. */
void parting_hang_up(struct griddle_conn *conn);
/* For when we cannot go on. The kind is PARTING_MUTE or PARTING_DEAF. */
void parting_give_up(struct griddle_conn *conn, enum parting_kind kind, const struct error *err);
/* Takes the place of conn_receive from PARTING_DEAF on. */
bool parting_receive(struct griddle_conn *conn);
void parting_end(struct griddle_conn *conn, bool daemon_is_gone);

/* interrupt.c */
/* Whether an output in one of these places overlaps an input of the same or an earlier step. */
bool task_replaces_input(const struct task *task, unsigned places);
/* Whether it is past the point where the library may fail it: only the daemon's replies can. */
bool task_is_bound(const struct task *task);
/* Ends a job early, as far as that is safe. The code is ERROR_CANCELLED or ERROR_TIMED_OUT. */
void task_interrupt(struct griddle_conn *conn, struct task *task, enum error_code code);
void task_fail_interrupted(struct griddle_conn *conn, struct task *task);
/* Interrupts the jobs that are past their deadlines, and ends those that need wait no longer. */
void tasks_expire(struct griddle_conn *conn);

/* headroom.c */
uint64_t host_headroom_bytes(void);

/* undo.c */
/* Begins to keep a copy, if the task needs one and there is memory for it. */
void undo_begin(struct task *task);
/* Copies these bytes of ordinary memory before the task overwrites them. */
void undo_save(struct griddle_conn *conn, struct task *task, void *data, uint64_t bytes);
/* Both end the keeping, and accept a task that keeps no copy. */
void undo_restore(struct task *task);
void undo_drop(struct task *task);

/* drafts.c */
/* Decides whether a task that has been imported needs drafts, and which. */
int drafts_plan(struct task *task, struct error *err);
/* Moves the cursor to an output whose draft starts as a copy of its name; false if none is left. */
bool draft_seek(struct task *task);
void draft_fill_send(struct griddle_conn *conn, struct task *task);
/* Points an operand that has a drafter at the draft. */
void draft_identify(struct griddle_conn *conn, const struct task_operand *held,
		    struct operand *operand);
/* Returns false if the task must wait for a reply. */
bool commit_step(struct griddle_conn *conn, struct task *task);

/* retry.c */
/* For a task that ends, having written, before earlier ones. */
void retry_bar_overtaken(struct griddle_conn *conn, const struct task *task);
/* For a region that is about to be freed. */
void retry_bar_users(struct griddle_conn *conn, const struct region *region);
/* Sets goes_on in each open job, and returns whether any does. */
bool retry_choose(struct griddle_conn *conn, bool daemon_is_gone);
/* Whether a job that goes on uses the region. */
bool retry_needs(const struct griddle_conn *conn, const struct region *region);
/* Makes a task as it was before any of it was sent. */
void retry_rewind(struct task *task);

/* discover.c */
/* Connects to the named or the default socket, and stores its path. Returns the descriptor. */
int socket_discover(const struct griddle_options *options, struct griddle_conn *conn,
		    struct griddle_error *error);
/* Connects to the stored path. With a timeout of 0 it does not block. Fails with -ECONNREFUSED if
 * nobody listens, and with -ETIMEDOUT if the backlog is full. */
int socket_connect(const struct griddle_conn *conn, uint64_t timeout_ns,
		   struct griddle_error *error);

/* socket_owner.c */
int socket_check_file(const struct griddle_conn *conn, struct error *err);
int socket_check_listener(const struct griddle_conn *conn, int fd, struct error *err);

/* transport.c */
/* Sends all that can be sent now. */
void conn_push(struct griddle_conn *conn);
/* As conn_push, but may leave a few requests for the next write. */
void conn_push_later(struct griddle_conn *conn);
void conn_flush(struct griddle_conn *conn);
/* Handles what has arrived; returns whether anything had. */
bool conn_receive(struct griddle_conn *conn);
/* Gets ready to sleep on the socket, and returns the events to poll for; or 0 if there is work. */
short conn_prepare_sleep(struct griddle_conn *conn);
/* When there is next something to do that no message will announce; or NO_DEADLINE. */
uint64_t conn_due_ns(const struct griddle_conn *conn);
/* Works until `task` ends, or with NULL until there is one to collect. Returns 0, -EAGAIN at the
 * deadline, or -EINTR. */
int conn_await(struct griddle_conn *conn, const struct task *task, uint64_t deadline_ns);
/* Blocks until the process behind a pidfd is gone, and returns whether it is. Accepts -1. */
bool daemon_await_exit(int daemon_fd, uint64_t deadline_ns);

/* pollable.c */
/* Makes griddle_fd's descriptor agree with the connection's state. */
void pollable_update(struct griddle_conn *conn);
void pollable_forget_socket(struct griddle_conn *conn);
void pollable_after_fork(struct griddle_conn *conn);

/* task_memory.c */
struct task *task_new(struct griddle_conn *conn, enum task_kind kind, enum task_owner owner,
		      struct error *err);
/* Appends a job and its operands. */
int task_add_job(struct task *task, const struct job_spec *spec, struct region *stream,
		 struct error *err);
/* Fills conn->job with one of the task's jobs. */
struct job_spec *task_job_unpack(struct griddle_conn *conn, const struct task *task,
				 const struct task_job *job);
/* Keeps or frees a task that is in no list. Accepts NULL. */
void task_discard(struct griddle_conn *conn, struct task *task);
void spare_tasks_free(struct griddle_conn *conn);

/* tasks.c */
void task_queue(struct griddle_conn *conn, struct task *task);
/* Queues a task that uses no job's memory ahead of the jobs that are still to be sent. */
void task_queue_ahead(struct griddle_conn *conn, struct task *task);
bool task_uses(const struct task *task, const struct region *region);
/* The first failure counts. Fails the later tasks that depend on this one too. */
void task_fail(struct griddle_conn *conn, struct task *task, const struct griddle_error *cause);
void task_fail_with(struct griddle_conn *conn, struct task *task, enum error_code code,
		    const char *message);
/* Hands the task back to its owner. From now on it must leave the caller's memory alone. */
void task_end(struct griddle_conn *conn, struct task *task);
/* Closes and ends the task if it has nothing left to send or to hear. That may free it. */
void task_settle(struct griddle_conn *conn, struct task *task);
/* Blocks until an OWNER_BLOCKING_CALL task ends. */
void task_await(struct griddle_conn *conn, struct task *task);
/* For a task that has ended. One that is still open becomes the library's. */
void task_free(struct griddle_conn *conn, struct task *task);

/* send.c */
/* Writes requests to `out`. Returns true if it stopped only because that must drain first. */
bool tasks_send(struct griddle_conn *conn);
/* Begins a request, which there must be room for in `exchanges`. */
struct wire_map request_begin(struct griddle_conn *conn, struct task *task, const char *method,
			      struct exchange exchange);
void job_send(struct griddle_conn *conn, struct task *task, const struct job_spec *spec,
	      struct exchange exchange);
/* Writes a step of the chain that is being written. */
void step_put(struct griddle_conn *conn, const struct job_spec *spec);
void call_send(struct griddle_conn *conn, struct task *task);
void release_send(struct griddle_conn *conn, struct task *task, uint64_t id);
/* These give an operand, or a job's stream, the id that the daemon knows it by. */
void operand_identify(struct griddle_conn *conn, struct task *task, struct task_operand *held,
		      struct operand *operand);
void stream_identify(struct griddle_conn *conn, uint64_t *id, struct job_stream *stream);
uint64_t task_timeout_left_ns(const struct task *task);
void stage_enter(struct task *task, enum stage stage);
void notification_send(struct griddle_conn *conn, const char *method, uint32_t request_id);

/* staging.c */
/* Enters a stage of a task that runs whole, or else the first later one that has work. */
void stage_enter_or_skip(struct task *task, enum stage stage);
/* For STAGE_UPLOAD, STAGE_DRAFTS and STAGE_DOWNLOAD. Returns false if no slot is free. */
bool staging_step(struct griddle_conn *conn, struct task *task);
void cleanup_step(struct griddle_conn *conn, struct task *task);

/* cut.c */
/* MIN_SLOT_BYTES, or more if the task may not fit the device and its pieces need more. */
uint64_t cut_needed_slot_bytes(struct griddle_conn *conn, const struct task *task);
/* Sets task->cut, if the task is to go as pieces in slots of this size. */
void cut_plan(struct griddle_conn *conn, struct task *task, uint64_t slot_bytes);

/* pieces.c */
bool piece_step(struct griddle_conn *conn, struct task *task);

/* receive.c */
int message_handle(struct griddle_conn *conn, const msgpack_object *message, struct error *err);

/* memory.c */
/* The buffer that holds this address, or NULL. */
struct region *buffer_find(struct griddle_conn *conn, const void *address);
/* Makes a window's buffer, and queues its attach. */
struct region *window_buffer_new(struct griddle_conn *conn, uint64_t bytes, struct error *err);
/* A sealed memfd of this size; or -1, with errno set. */
int memfd_new(const char *name, uint64_t bytes);
int buffers_attach_again(struct griddle_conn *conn, struct error *err);
struct region *region_new(struct griddle_conn *conn, enum region_kind kind, struct error *err);
/* Frees the region after the tasks that may use it. */
void region_release(struct region *region);
void region_free(struct region *region);

/* window.c */
uint64_t window_most_slot_bytes(const struct griddle_conn *conn);
/* Takes a queued task a step towards having a window, and on to its next stage once it has. Returns
 * false if the task must wait for a reply. */
bool window_step(struct griddle_conn *conn, struct task *task);
/* For a task that has left the list of open ones. */
void window_leave(struct griddle_conn *conn, struct task *task);
/* Lets go of *holder, which may be NULL. */
void window_drop(struct window **holder);
/* NULL if all are busy. */
struct slot *slot_take(struct window *window);
/* Moves an operand from ordinary memory to this offset in the slot. An input is copied now, and an
 * output becomes one of the slot's deliveries, unless it has no data. */
void slot_place(struct griddle_conn *conn, const struct task *task, struct slot *slot,
		uint64_t offset, struct operand *operand, enum role role);
/* A memcpy for a task that has staged bytes, which the copy threads may share. */
void memory_copy(struct griddle_conn *conn, const struct task *task, void *to, const void *from,
		 size_t bytes);

/* job.c */
/* Each checks what a caller gave, and makes a task of it that the caller must queue or discard. */
struct task *job_import(struct griddle_conn *conn, const struct griddle_job *job,
			enum task_owner owner, struct error *err);
struct task *chain_import(struct griddle_conn *conn, const struct griddle_chain *chain,
			  enum task_owner owner, struct error *err);
/* Notes in its handles what a task that is being queued will do to them. */
void task_update_handles(const struct task *task);
void layout_export(struct griddle_layout *theirs, const struct layout *layout);
int layout_import(struct layout *layout, uint32_t dtype, uint32_t ndim, const uint64_t *shape,
		  const char *what, struct error *err);
