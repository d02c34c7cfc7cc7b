/* Parsing of the command line and the configuration file. */
#include "daemon/config.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "daemon/backend.h"
#include "proto/job/caps.h"

static const char help[] =
	"Usage: griddled [OPTION]...\n"
	"Keeps a GPU warm and runs array jobs for other processes.\n"
	"\n"
	"  --socket PATH        listen here (default: systemd's socket, else the user's)\n"
	"  --backend NAME       auto (CUDA if it works, else the CPU), cuda or cpu\n"
	"  --device N           the GPU to use (default: 0)\n"
	"  --config FILE        read limits and tuning from this file\n"
	"  --cache-dir DIR      keep compiled FFT kernels and the list of plans here\n"
	"  --state-dir DIR      save named arrays here, for the next start\n"
	"  --idle-exit SECONDS  exit after this long without a client\n"
	"  --help, --version\n"
	"\n"
	"See griddled(8).\n";

#define SETTING(name) #name, offsetof(struct config, name)

static const struct setting {
	const char *name;
	size_t offset;
	uint64_t least, most;
} settings[] = {
	{SETTING(spin_us), 0, 1000000},
	{SETTING(pool_floor_bytes), 0, MAX_OPERAND_BYTES},
	{SETTING(pool_idle_seconds), 0, INT32_MAX},
	{SETTING(plan_bytes), 1, MAX_OPERAND_BYTES},
	{SETTING(jobs_in_flight), 1, 4096},
	{SETTING(bytes_in_flight), 2 * MAX_INLINE_BYTES, MAX_OPERAND_BYTES},
	{SETTING(handles), 8, 1 << 20},
	{SETTING(save_names), 0, 1},
	{SETTING(stop_seconds), 1, INT32_MAX},
	{SETTING(stall_seconds), 1, INT32_MAX},
	{SETTING(small_jobs), 0, 1},
	{SETTING(piece_bytes), 0, GIB},
	{SETTING(general_fft), GENERAL_FFT_NEVER, GENERAL_FFT_ALWAYS},
	{SETTING(own_kernels), OWN_KERNELS_NEVER, OWN_KERNELS_ALWAYS},
	{SETTING(remembered_plans), 0, 1 << 20},
	{SETTING(helper_idle_seconds), 0, INT32_MAX},
	{SETTING(warm_jobs), 0, 1},
};

static struct config config_defaults(void)
{
	uint64_t memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	struct config config = {
		.cache_dir = getenv("CACHE_DIRECTORY"),
		.spin_us = default_spin_ns() / NS_PER_US,
		.pool_floor_bytes = SETTING_UNSET,
		.pool_idle_seconds = 60,
		.limits = {[LIMIT_CONNECTIONS] = 1024,
			   [LIMIT_OPEN_JOBS] = 256 * KIB,
			   [LIMIT_OPEN_BYTES] = max_u64(memory_bytes / 4, 64 * MIB),
			   /* Each is a mapping, of which Linux allows a process 65,530. */
			   [LIMIT_BUFFERS] = 16 * KIB,
			   [LIMIT_NAMES] = 4096,
			   [LIMIT_PLANS] = 1024,
			   [LIMIT_DEVICE_BYTES] = SETTING_UNSET,
			   [LIMIT_PINNED_BYTES] = memory_bytes / 2,
			   [LIMIT_MESSAGE_BYTES] = MAX_MESSAGE_BYTES,
			   [LIMIT_MESSAGE_DEPTH] = MAX_MESSAGE_DEPTH},
		.plan_bytes = SETTING_UNSET,
		.jobs_in_flight = 256,
		.bytes_in_flight = 32 * MIB,
		.handles = 4096,
		.save_names = true,
		.stop_seconds = 30,
		.stall_seconds = SETTING_UNSET,
		.small_jobs = true,
		.piece_bytes = 16 * MIB,
		.general_fft = SETTING_UNSET,
		.own_kernels = OWN_KERNELS_WHERE_MEASURED,
		.remembered_plans = 256,
		.helper_idle_seconds = 600,
		.warm_jobs = true,
		.warm_fft_count = 5,
		.warm_fft = {256, 512, 1024, 2048, 4096},
	};
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		config.user_limits[limit] = SETTING_UNSET;
	return config;
}

/* Reads a whole number, which may end in K, M, G or T for a power of 1024. */
static int number_parse(const char *text, const char *what, uint64_t least, uint64_t most,
			uint64_t *ret, struct error *err)
{
	static const char units[] = "KMGT";
	char *end;
	errno = 0;
	uint64_t value = strtoull(text, &end, 10);
	bool valid = isdigit((unsigned char)text[0]) && errno == 0;
	if (valid && *end) {
		const char *unit = strchr(units, *end);
		valid = unit && !end[1] &&
			!__builtin_mul_overflow(value, KIB << 10 * (unit - units), &value);
	}
	if (!valid || value < least || value > most)
		return error_set(err, ERROR_INVALID,
				 "%s must be a whole number from %" PRIu64 " to %" PRIu64
				 ", not \"%s\"%s",
				 what, least, most, text,
				 valid || !isdigit((unsigned char)text[0])
					 ? ""
					 : "; only K, M, G or T may follow its digits");
	*ret = value;
	return 0;
}

static int warm_fft_parse(struct config *config, char *text, struct error *err)
{
	config->warm_fft_count = 0;
	char *rest;
	for (char *word = strtok_r(text, ", \t", &rest); word;
	     word = strtok_r(NULL, ", \t", &rest)) {
		if (config->warm_fft_count == MAX_WARM_LENGTHS)
			return error_set(err, ERROR_INVALID, "warm_fft takes at most %d lengths",
					 MAX_WARM_LENGTHS);
		int status = number_parse(word, "a length in warm_fft", 2, GIB,
					  &config->warm_fft[config->warm_fft_count++], err);
		if (status < 0)
			return status;
	}
	return 0;
}

static char *trim(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
		text[--length] = '\0';
	return text;
}

/* An empty value stands for the default, as in the file that we ship. */
static int setting_parse(struct config *config, const struct setting *setting, const char *text,
			 struct error *err)
{
	uint64_t *value = (uint64_t *)((char *)config + setting->offset);
	if (*text)
		return number_parse(text, setting->name, setting->least, setting->most, value, err);
	struct config defaults = config_defaults();
	memcpy(value, (char *)&defaults + setting->offset, sizeof *value);
	return 0;
}

static bool setting_find(const char *name, struct setting *ret_setting)
{
	for (size_t i = 0; i < COUNT_OF(settings); i++) {
		*ret_setting = settings[i];
		if (strcmp(name, settings[i].name) == 0)
			return true;
	}
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
		const struct limit_rule *rule = &limit_rules[limit];
		bool is_total = strcmp(name, rule->name) == 0;
		size_t first = is_total ? offsetof(struct config, limits)
					: offsetof(struct config, user_limits);
		*ret_setting = (struct setting){name, first + limit * sizeof(uint64_t), rule->least,
						rule->most};
		if (is_total || strcmp(name, rule->user_name) == 0)
			return true;
	}
	return false;
}

static int line_parse(struct config *config, char *line, struct error *err)
{
	/* With such line ends, the first comment would hide the whole file. */
	line = trim(line);
	if (strchr(line, '\r'))
		return error_set(err, ERROR_INVALID,
				 "lines must end in a line feed, not in a carriage return alone");
	line[strcspn(line, "#")] = '\0';
	char *value = line, *name = trim(strsep(&value, "="));
	if (!value)
		return *name ? error_set(err, ERROR_INVALID, "expected NAME = VALUE, not \"%s\"",
					 name)
			     : 0;
	if (strcmp(name, "warm_fft") == 0)
		return warm_fft_parse(config, trim(value), err);
	struct setting setting;
	if (setting_find(name, &setting))
		return setting_parse(config, &setting, trim(value), err);
	return error_set(err, ERROR_INVALID, "unknown setting \"%s\"; see griddled(8)", name);
}

static int file_parse(struct config *config, const char *path, struct error *err)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	FILE *file = fopen(path, "re");
	if (!file)
		return error_set_errno(err, ERROR_INVALID, "cannot open %s", path);

	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	int status = 0;
	ssize_t length;
	for (unsigned number = 1; status == 0 && (length = getline(&line, &capacity, file)) >= 0;
	     number++) {
		size_t skip = strncmp(line, byte_order_mark, 3) == 0 ? 3 : 0;
		struct error cause;
		if (strlen(line) < (size_t)length)
			status = error_set(err, ERROR_INVALID, "%s is not UTF-8 text", path);
		else if (line_parse(config, line + skip, &cause) < 0)
			status = error_set(err, cause.code, "%s:%u: %s", path, number,
					   cause.message);
	}
	if (status == 0 && ferror(file))
		status = error_set_errno(err, ERROR_INVALID, "cannot read %s", path);
	fclose(file);
	return status;
}

static int backend_parse(struct config *config, const char *name, struct error *err)
{
	static const char *const names[] = {"auto", "cuda", "cpu"};
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (strcmp(name, names[i]) == 0) {
			config->backend = i;
			return 0;
		}
	}
	return error_set(err, ERROR_INVALID, "--backend must be auto, cuda or cpu, not \"%s\"",
			 name);
}

static int idle_exit_parse(struct config *config, const char *text, struct error *err)
{
	char *end;
	double seconds = strtod(text, &end);
	if (end == text || *end || !(seconds >= 0 && seconds <= 1e9))
		return error_set(err, ERROR_INVALID,
				 "--idle-exit must be a number of seconds, not \"%s\"", text);
	config->idle_exit_ms = (uint64_t)(seconds * 1000 + 0.999);
	return 0;
}

static int option_apply(struct config *config, int option, const char *word, struct error *err)
{
	uint64_t device = 0;
	int status = 0;
	switch (option) {
	case 's':
		config->socket_path = optarg;
		return 0;
	case 'c':
		config->cache_dir = optarg;
		return 0;
	case 't':
		config->state_dir = optarg;
		return 0;
	case 'b':
		return backend_parse(config, optarg, err);
	case 'f':
		return file_parse(config, optarg, err);
	case 'i':
		return idle_exit_parse(config, optarg, err);
	case 'd':
		status = number_parse(optarg, "--device", 0, INT32_MAX, &device, err);
		config->device = device;
		return status;
	case 'h':
		fputs(help, stdout);
		return 1;
	case 'V':
		puts("griddled " GRIDDLE_VERSION);
		return 1;
	case ':':
		return error_set(err, ERROR_INVALID, "%s needs a value", word);
	default:
		return error_set(err, ERROR_INVALID, "unknown option %s; see griddled --help",
				 word);
	}
}

int config_load(struct config *config, int argc, char **argv, struct error *err)
{
	static const struct option options[] = {
		{"socket", required_argument, NULL, 's'},
		{"backend", required_argument, NULL, 'b'},
		{"device", required_argument, NULL, 'd'},
		{"config", required_argument, NULL, 'f'},
		{"cache-dir", required_argument, NULL, 'c'},
		{"state-dir", required_argument, NULL, 't'},
		{"idle-exit", required_argument, NULL, 'i'},
		{"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'V'},
		{0},
	};
	*config = config_defaults();
	for (;;) {
		const char *word = argv[optind];
		int option = getopt_long(argc, argv, "+:h", options, NULL);
		if (option == -1)
			break;
		int status = option_apply(config, option, word, err);
		if (status != 0)
			return status;
	}
	if (optind < argc)
		return error_set(err, ERROR_INVALID,
				 "unexpected argument \"%s\"; see griddled --help", argv[optind]);
	return 0;
}
