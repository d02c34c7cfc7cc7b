/* The size of the backend's pool: growing it for a job, and giving back what lies idle.
 *
 * The pool keeps what was used in the last minute, so a job in steady state takes no memory from
 * the driver. Each lane also keeps a block of it, and a job that fits that block calls no
 * allocator at all. The CPU backend uses the C library's allocator and reports no pool. */
#include "daemon/engine/internal.h"
#include "daemon/log.h"

/* Giving memory back stalls launches, so it goes this much at a time. */
#define TRIM_STEP_BYTES (256 * MIB)

/* Jobs that take memory wait while the pool grows. For 32 GiB that is 39 ms in one step, and 3 ms
 * at worst in steps of this size, which take about as long in all (H100). */
#define GROWTH_STEP_BYTES (256 * MIB)

static uint64_t lanes_bytes(const struct engine *engine)
{
	uint64_t bytes = 0;
	for (unsigned i = 0; i < LANES; i++)
		bytes += engine->lanes[i].own_bytes;
	return bytes;
}

static uint64_t used_bytes(const struct engine *engine)
{
	return engine->device_quota.held + lanes_bytes(engine);
}

void pool_start(struct engine *engine)
{
	engine->stats.pool_reserved_bytes = engine->pool.floor_bytes =
		engine->backend->pool_reserved_bytes();
}

bool pool_is_busy(const struct engine *engine)
{
	return engine->pool_worker.busy ||
	       (engine->exclusive_worker.busy &&
		engine->exclusive_worker.task.kind == BACKGROUND_TRIM_POOL);
}

bool job_uses_pool(const struct engine *engine, const struct work *work)
{
	bool uses_pool = work->made.count;
	for (unsigned i = lanes_begin(work->bulk); i < lanes_end(work->bulk); i++)
		uses_pool |= !lane_has_room(&engine->lanes[i], work);
	return uses_pool;
}

bool pool_must_grow(const struct engine *engine, const struct work *work)
{
	return engine->backend->pool_grow && !work->pool_is_grown && job_uses_pool(engine, work) &&
	       used_bytes(engine) + job_peak_bytes(work) > engine->stats.pool_reserved_bytes;
}

struct background_task pool_next_growth(const struct engine *engine, struct work *work)
{
	uint64_t reserved = engine->stats.pool_reserved_bytes;
	uint64_t unused_bytes = reserved - min_u64(used_bytes(engine), reserved);
	uint64_t bytes = min_u64(unused_bytes + GROWTH_STEP_BYTES, job_peak_bytes(work));
	return (struct background_task){.kind = BACKGROUND_GROW_POOL, .work = work, .bytes = bytes};
}

static void trim_begin(struct engine *engine, uint64_t target_bytes)
{
	struct pool *pool = &engine->pool;
	pool->trim_from_bytes = engine->stats.pool_reserved_bytes;
	pool->trim_to_bytes = max_u64(target_bytes, pool->floor_bytes);
}

static void review_plan(struct engine *engine)
{
	struct pool *pool = &engine->pool;
	if (!pool->review_ns && pool->idle_ns &&
	    engine->stats.pool_reserved_bytes > pool->floor_bytes)
		pool->review_ns = now_ns() + pool->idle_ns;
}

static void reserved_note(struct engine *engine)
{
	uint64_t before = engine->stats.pool_reserved_bytes;
	uint64_t reserved = engine->backend->pool_reserved_bytes();
	engine->stats.pool_reserved_bytes = reserved;
	if (reserved <= before)
		return;
	review_plan(engine);
	/* Free blocks of the wrong sizes can take it past what the quota allows jobs. */
	uint64_t ceiling = max_u64(engine->device_quota.limit, engine->device_quota.held) +
			   lanes_bytes(engine);
	if (reserved > ceiling)
		trim_begin(engine, ceiling);
	else
		engine->pool.trim_from_bytes = 0;
}

void pool_note_use(struct engine *engine)
{
	struct pool *pool = &engine->pool;
	pool->peak_bytes = max_u64(pool->peak_bytes, used_bytes(engine));
	pool->trim_to_bytes = max_u64(pool->trim_to_bytes, used_bytes(engine));
	reserved_note(engine);
}

void pool_give_back(struct engine *engine, void *memory)
{
	struct pool *pool = &engine->pool;
	review_plan(engine);
	if (!pool_is_busy(engine)) {
		engine->backend->memory_free(memory);
		return;
	}
	pool->unfreed = must_have(array_make_room(pool->unfreed, pool->unfreed_count,
						  &pool->unfreed_capacity, sizeof memory));
	pool->unfreed[pool->unfreed_count++] = memory;
}

void pool_note_task_done(struct engine *engine)
{
	struct pool *pool = &engine->pool;
	if (pool_is_busy(engine))
		return;
	while (pool->unfreed_count)
		engine->backend->memory_free(pool->unfreed[--pool->unfreed_count]);
	reserved_note(engine);
}

/* The steps toward a block that did not fit may have taken all that other programs had left. */
void pool_note_refusal(struct engine *engine)
{
	trim_begin(engine, used_bytes(engine));
}

void pool_note_growth(struct engine *engine, const struct background_task *task)
{
	uint64_t before = engine->stats.pool_reserved_bytes;
	pool_note_task_done(engine);
	bool has_grown = engine->stats.pool_reserved_bytes > before;
	task->work->pool_is_grown = !has_grown || task->bytes == job_peak_bytes(task->work);
}

bool pool_review(struct engine *engine)
{
	struct pool *pool = &engine->pool;
	if (!pool->review_ns || now_ns() < pool->review_ns)
		return false;
	/* Jobs that keep coming must find the pool as they left it, gaps and all. */
	uint64_t passing_bytes = pool->peak_bytes - min_u64(used_bytes(engine), pool->peak_bytes);
	trim_begin(engine, pool->peak_bytes + passing_bytes / 4);
	pool->review_ns = 0;
	if (passing_bytes)
		review_plan(engine);
	pool->peak_bytes = used_bytes(engine);
	return true;
}

bool pool_wants_trim(const struct engine *engine)
{
	return engine->pool.trim_from_bytes > engine->pool.trim_to_bytes &&
	       !engine->pool_worker.busy && list_empty(&engine->pool_queue);
}

struct background_task pool_next_trim(struct engine *engine)
{
	struct pool *pool = &engine->pool;
	pool->trim_from_bytes -=
		min_u64(pool->trim_from_bytes - pool->trim_to_bytes, TRIM_STEP_BYTES);
	return (struct background_task){.kind = BACKGROUND_TRIM_POOL,
					.bytes = pool->trim_from_bytes};
}
