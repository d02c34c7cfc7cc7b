/* Fuzzes the daemon's two files: its configuration, and the list of plans that it remembers. */
#include <getopt.h>

#include "daemon/plan_list.h"
#include "proto/job/caps.h"
#include "tests/fuzz/fuzz.h"

#define MAX_PLANS 16

static int load(struct fuzz_bytes bytes, struct config *ret_config)
{
	FUZZ_FILE file = fuzz_file_of(bytes);
	char *argv[] = {"griddled", "--config", file.path, NULL};
	struct error err = {0};
	optind = 0;
	int status = config_load(ret_config, COUNT_OF(argv) - 1, argv, &err);
	CHECK(status == 0 || (status < 0 && strstr(err.message, file.path)));
	return status;
}

static void check_ranges(const struct config *config)
{
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
		const struct limit_rule *rule = &limit_rules[limit];
		const uint64_t values[] = {config->limits[limit], config->user_limits[limit]};
		for (const uint64_t *value = values; value < values + COUNT_OF(values); value++)
			CHECK(*value == SETTING_UNSET ||
			      (*value >= rule->least && *value <= rule->most));
	}
	CHECK(config->jobs_in_flight >= 1 && config->general_fft + 1 <= GENERAL_FFT_ALWAYS + 1);
	CHECK(config->warm_fft_count <= MAX_WARM_LENGTHS);
	for (size_t i = 0; i < config->warm_fft_count; i++)
		CHECK(config->warm_fft[i] >= 2);
}

/* An editor on Windows must not change what a file means. */
static void check_config(struct fuzz_bytes bytes)
{
	AUTO_FREE uint8_t *edited = malloc(2 * bytes.size + 1);
	CHECK(edited);
	size_t size = 0;
	for (size_t i = 0; i < bytes.size; i++) {
		if (bytes.data[i] == '\n')
			edited[size++] = '\r';
		edited[size++] = bytes.data[i];
	}
	struct config config, again;
	int status = load(bytes, &config);
	CHECK_EQUAL(load((struct fuzz_bytes){edited, size}, &again), status);
	if (status < 0)
		return;
	check_ranges(&config);
	size_t first = offsetof(struct config, limits);
	CHECK(memcmp((char *)&config + first, (char *)&again + first, sizeof config - first) == 0);
}

static char folder[] = "/tmp/griddle-fuzz-XXXXXX";

static void remove_folder(void)
{
	rmdir(folder);
}

static void check_written_list(const struct plan_list *list)
{
	static bool has_folder;
	if (!has_folder)
		CHECK(mkdtemp(folder) && atexit(remove_folder) == 0);
	has_folder = true;
	char path[sizeof folder + sizeof "/plans"];
	snprintf(path, sizeof path, "%s/plans", folder);
	plan_list_write(path, list);
	struct plan_list again = plan_list_read(path, MAX_PLANS);
	unlink(path);

	CHECK_EQUAL(again.count, list->count);
	for (size_t i = 0; i < list->count; i++) {
		const struct plan_key *a = &list->keys[i], *b = &again.keys[i];
		CHECK(a->kind == b->kind && a->single == b->single && a->length == b->length &&
		      a->batch == b->batch);
	}
	free(again.keys);
}

static void check_plan_list(struct fuzz_bytes bytes)
{
	FUZZ_FILE file = fuzz_file_of(bytes);
	struct plan_list list = plan_list_read(file.path, MAX_PLANS);
	CHECK(list.count <= MAX_PLANS);
	for (size_t i = 0; i < list.count; i++) {
		const struct plan_key *key = &list.keys[i];
		uint64_t items;
		CHECK(key->length >= 2 && key->batch >= 1);
		CHECK(!__builtin_mul_overflow(key->length, key->batch, &items) &&
		      items <= MAX_OPERAND_BYTES);
	}
	if (list.count)
		check_written_list(&list);
	free(list.keys);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int free_fd = fuzz_lowest_free_fd();
	check_config((struct fuzz_bytes){data, size});
	check_plan_list((struct fuzz_bytes){data, size});
	CHECK_EQUAL(fuzz_lowest_free_fd(), free_fd);
	return 0;
}
