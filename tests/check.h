/* The harness of the C tests. A program lists its tests when given no argument, and runs the one
 * that is named; pytest does both. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check_that(condition, #condition, __FILE__, __LINE__)
#define CHECK_EQUAL(actual, expected)                                                              \
	check_equal((long long)(actual), (long long)(expected), #actual, __FILE__, __LINE__)

static inline void check_that(_Bool holds, const char *text, const char *file, int line)
{
	if (holds)
		return;
	fprintf(stderr, "%s:%d: not true: %s\n", file, line, text);
	abort();
}

static inline void check_equal(long long actual, long long expected, const char *text,
			       const char *file, int line)
{
	if (actual == expected)
		return;
	fprintf(stderr, "%s:%d: %s is %lld, not %lld\n", file, line, text, actual, expected);
	abort();
}

struct test {
	const char *name;
	void (*run)(void);
};

/* clang-format off */
#define TEST(function) {#function, function}
/* clang-format on */

/* `tests` ends in an empty one. */
static inline int tests_main(const struct test *tests, int argc, char **argv)
{
	for (const struct test *test = tests; test->name; test++) {
		if (argc < 2) {
			puts(test->name);
		} else if (strcmp(argv[1], test->name) == 0) {
			test->run();
			return EXIT_SUCCESS;
		}
	}
	return argc < 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
