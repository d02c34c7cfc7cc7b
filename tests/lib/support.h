/* What libgriddle's tests share. They talk to the daemon in $GRIDDLE_SOCKET. */
#pragma once

#include <griddle.h>

#include "proto/base/base.h"
#include "tests/check.h"

/* Item counts of int64 that travel inline, and that take several turns of the staging buffer. */
#define FEW 1000
#define MANY 700001

/* Enough to be staged, and too few to go in pieces or to outrun its slots. */
#define SOME 20000

/* Opened before each test and closed after it, when no descriptor may be left over. */
extern struct griddle_conn *conn;

int library_tests_main(const struct test *tests, int argc, char **argv);
int open_descriptors(void);

/* Closes `conn` and opens it again with these options. */
void reconnect_with_threads(uint32_t copy_threads, uint32_t flags);

/* The same, with a timeout that is still longer than a loaded machine takes to lose a daemon. */
void reconnect_with_short_timeout(void);

uint64_t random_below(uint64_t bound);

/* From malloc. */
int64_t *random_items(uint64_t count);

struct griddle_operand items(const int64_t *data, uint64_t count);
struct griddle_operand new_array(uint64_t count);
struct griddle_operand temporary(uint64_t count);
struct griddle_operand opened(const char *name, uint32_t flags);
struct griddle_chain chain_of(const struct griddle_job *steps, uint32_t count);
struct griddle_job job_of(enum griddle_op op, struct griddle_operand in,
			  struct griddle_operand out);

/* Plain C. The output may be the input. */
void reference(enum griddle_op op, const int64_t *in, int64_t *out, uint64_t count);

/* The same, in memory from malloc. */
int64_t *result_of(enum griddle_op op, const int64_t *in, uint64_t count);
void check_result(enum griddle_op op, const int64_t *in, const int64_t *out, uint64_t count);

/* Requires that the operand, wherever it is, has these items. */
void check_holds(struct griddle_operand operand, const int64_t *expected, uint64_t count);

/* Waits for longer than the library takes to give up on a silent daemon. */
void check_nothing_ends(void);

/* Collects a job as a program with its own loop does. */
struct griddle_result collect_by_polling(void);

/* These require success. */
struct griddle_result run(struct griddle_job job);
void submit(struct griddle_job job, uint64_t tag);
void *shared_memory(uint64_t bytes);
struct griddle_result collect(void);
uint64_t status_number(const char *key);

/* Allocates all but this much of the daemon's pinned memory, of which none may be in use. */
void *pin_all_but(uint64_t bytes);

/* Marks each of the first pieces of a large output, with a value that random_items never gives. */
void pieces_mark(int64_t *out);

/* Returns once one of those has landed, which is before the library can ask for all the rest. */
void pieces_await_any(const int64_t *out);

/* Submits a scan with the tag 1, of items that it makes begin with 1 and 1. Returns once the first
 * piece has landed, and long before the last. */
void scan_begin(int64_t *in, int64_t *out, uint64_t count);

/* Requires that the error has this code, and that its message holds `cause`. */
void check_error(const struct griddle_error *error, const char *code, const char *cause);
void check_run_fails(struct griddle_job job, const char *code, const char *cause);

/* Asks test_library.py to do something to the daemon, and waits until it has. */
void ask_harness(const char *action);
