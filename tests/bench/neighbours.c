/* What each neighbour does. */
#include "tests/bench/neighbours.h"

#include <err.h>
#include <string.h>

#include "tests/bench/alloc.h"
#include "tests/bench/client.h"
#include "tests/bench/random.h"
#include "tests/bench/unseen.h"

#define SORTED_KEYS ((uint64_t)1 << 28)
#define SPOT_KEYS 256

struct neighbourhood {
	const struct bench *bench;
	const struct private_daemon *daemon;
};

/* Fetching each sort's gibibyte would leave the device idle most of the time. So each result gives
 * a random spot, which must match the last result, and that one is checked whole. */
struct spot {
	uint64_t first;
	uint32_t keys[SPOT_KEYS];
};

static void sort_and_spot(struct griddle_conn *conn, const struct griddle_job *sort,
			  uint32_t random, struct spot *ret_spot)
{
	ret_spot->first = random % (sort->out.count - SPOT_KEYS);
	struct griddle_operand range = resident_range(sort->out, ret_spot->first, SPOT_KEYS);

	memset(ret_spot->keys, 0xff, sizeof ret_spot->keys);
	resident_write(conn, range, ret_spot->keys);
	job_run(conn, sort);
	resident_read(conn, range, ret_spot->keys);
}

static void keep_sorting(struct member *member, struct griddle_conn *conn,
			 const struct bench *bench)
{
	struct work_spec spec = {WORK_SORT_U32, .rows = 1, .length = SORTED_KEYS};
	struct work work;
	work_init(&work, bench->cpu ? work_spec_shrunk(spec) : spec, bench->seed);
	uint32_t *keys = shared_copy(conn, work.in, work.bytes);
	member_await_start(member);

	struct griddle_job sort = {.size = sizeof sort, .op = GRIDDLE_SORT};
	sort.in = resident_copy(conn, GRIDDLE_UINT32, work.count, keys);
	sort.out = resident_new(conn, GRIDDLE_UINT32, work.count);
	AUTO_FREE struct spot *spots = NULL;
	size_t count = 0, capacity = 0;
	do {
		spots = array_make_room(spots, count, &capacity, sizeof *spots);
		if (!spots)
			err(EXIT_FAILURE, "cannot keep %zu spots", count);
		sort_and_spot(conn, &sort, random_at(bench->seed, count), &spots[count]);
		member->jobs = ++count;
	} while (!member->stopped);

	resident_read(conn, sort.out, keys);
	work_check(&work, keys, "Griddle");
	for (size_t i = 0; i < count; i++)
		if (memcmp(spots[i].keys, keys + spots[i].first, sizeof spots[i].keys) != 0)
			errx(EXIT_FAILURE, "wrong sort from Griddle: job %zu differs from the last",
			     i);
	work_done(&work);
}

static void keep_attaching(struct member *member, struct griddle_conn *conn,
			   const struct bench *bench)
{
	member_await_start(member);
	for (; !member->stopped; member->jobs++)
		griddle_free(conn, shared_alloc(conn, bench->cpu ? 4 * MIB : GIB));
}

static void keep_planning(struct member *member, struct griddle_conn *conn,
			  const struct bench *bench)
{
	struct unseen lengths = unseen_lengths(bench->seed);
	uint64_t most_bytes = UNSEEN_LENGTH_MAX * griddle_dtype_bytes(GRIDDLE_COMPLEX64);
	void *in = shared_alloc(conn, most_bytes);
	void *out = shared_alloc(conn, most_bytes);
	member_await_start(member);

	for (; member->jobs < lengths.count && !member->stopped; member->jobs++) {
		struct work work;
		work_init(&work, (struct work_spec){WORK_FFT, 1, lengths.values[member->jobs]},
			  bench->seed);
		struct griddle_job job = job_of_work(&work, memcpy(in, work.in, work.bytes), out);
		job_run_checked(conn, &job, &work);
		work_done(&work);
	}
	free(lengths.values);
	member_await_stop(member);
}

static void neighbour_work(struct member *member, const void *context)
{
	static void (*const habits[])(struct member *, struct griddle_conn *,
				      const struct bench *) = {
		[NEIGHBOUR_SORTING] = keep_sorting,
		[NEIGHBOUR_ATTACHING] = keep_attaching,
		[NEIGHBOUR_PLANNING] = keep_planning,
	};
	const struct neighbourhood *neighbourhood = context;
	struct griddle_conn *conn = private_daemon_connect(neighbourhood->daemon, 0);

	habits[member->index](member, conn, neighbourhood->bench);
	griddle_close(conn);
}

struct team neighbours_gather(const struct bench *bench, const struct private_daemon *daemon)
{
	return team_gather(NEIGHBOUR_COUNT, neighbour_work, &(struct neighbourhood){bench, daemon});
}
