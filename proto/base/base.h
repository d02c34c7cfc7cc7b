/* Small helpers that every part uses: cleanup attributes, arithmetic and the clock. */
#pragma once

#include <errno.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)

#define NS_PER_US ((uint64_t)1000)
#define NS_PER_MS ((uint64_t)1000000)
#define NS_PER_S ((uint64_t)1000000000)

/* Marks what CUDA kernels may call too. */
#ifdef __CUDACC__
#define ALSO_ON_DEVICE __host__ __device__
#else
#define ALSO_ON_DEVICE
#endif

/* For code that runs for each key of each message. Inlined, or unrolled over a constant table, its
 * strlen and memcmp calls become a few comparisons. */
#define HOT_INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 64")

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(format_index, first_argument)                                                  \
	__attribute__((format(printf, format_index, first_argument)))

/* Closes *fd if it is open and marks it closed. Leaves errno alone. */
static inline void fd_close(int *fd)
{
	int saved = errno;
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

/* Takes a descriptor away from its AUTO_CLOSE variable. */
static inline int fd_release(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}

static inline void pointer_free(void *address_of_pointer)
{
	free(*(void **)address_of_pointer);
}

#define AUTO_CLOSE __attribute__((cleanup(fd_close)))
#define AUTO_FREE __attribute__((cleanup(pointer_free)))

ALSO_ON_DEVICE static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

ALSO_ON_DEVICE static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static inline uint64_t divide_up(uint64_t value, uint64_t divisor)
{
	return value / divisor + (value % divisor != 0);
}

/* 1 for 0. */
static inline uint64_t power_of_two_within(uint64_t value)
{
	return value ? (uint64_t)1 << (63 - __builtin_clzll(value)) : 1;
}

static inline uint64_t round_up(uint64_t value, uint64_t multiple)
{
	return (value + multiple - 1) / multiple * multiple;
}

/* Returns the array, perhaps moved, with room for an item after its `count`; or NULL. */
static inline void *array_make_room(void *items, size_t count, size_t *capacity, size_t item_bytes)
{
	if (count < *capacity)
		return items;
	size_t more = *capacity ? 2 * *capacity : 4;
	items = reallocarray(items, more, item_bytes);
	if (items)
		*capacity = more;
	return items;
}

static inline uint64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

/* Leaves the core to its other hardware thread for a moment. */
static inline void spin_pause(void)
{
#ifdef __x86_64__
	__asm__ volatile("pause");
#endif
}

/* How long a thread spins before it sleeps. A client, the loop and the engine spin at once, so
 * with fewer than four CPUs they would only take time from each other. */
static inline uint64_t default_spin_ns(void)
{
	cpu_set_t cpus;
	if (sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) < 4)
		return 0;
	return NS_PER_MS;
}
