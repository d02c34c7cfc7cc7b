/* The commands about the daemon itself: status and stop. Neither starts one. */
#include <inttypes.h>

#include "command.h"
#include "display.h"
#include "launch.h"
#include "report.h"

static uint64_t number_of(const struct griddle_status *status, const char *key)
{
	uint64_t number = 0;
	griddle_status_number(status, key, &number);
	return number;
}

static void print_as_json(const struct griddle_status *status)
{
	const char *key;
	putchar('{');
	for (size_t i = 0; (key = griddle_status_key(status, i)); i++) {
		fputs(i ? ", " : "", stdout);
		print_json_string(stdout, key);
		fputs(": ", stdout);
		const char *text = griddle_status_text(status, key);
		if (text)
			print_json_string(stdout, text);
		else
			printf("%" PRIu64, number_of(status, key));
	}
	puts("}");
}

static bool ends_with(const char *text, const char *suffix)
{
	return strlen(text) >= strlen(suffix) &&
	       strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

static void print_value(const struct griddle_status *status, const char *key)
{
	const char *text = griddle_status_text(status, key);
	uint64_t number = number_of(status, key);
	if (text)
		puts(text);
	else if (ends_with(key, "_bytes") && number >= KIB)
		printf("%" PRIu64 " (%s)\n", number, quantity_of_bytes(number).text);
	else if (ends_with(key, "_ns") && number >= NS_PER_US)
		printf("%" PRIu64 " (%s)\n", number, quantity_of_ns(number).text);
	else
		printf("%" PRIu64 "\n", number);
}

static void print_as_table(const struct griddle_status *status)
{
	const char *key;
	size_t width = 0;
	for (size_t i = 0; (key = griddle_status_key(status, i)); i++)
		width = max_u64(width, strlen(key));
	for (size_t i = 0; (key = griddle_status_key(status, i)); i++) {
		printf("%-*s  ", (int)width, key);
		print_value(status, key);
	}
}

static void print_metric_name(const char *key, size_t length)
{
	for (size_t i = 0; i < length; i++)
		putchar(key[i] == '.' ? '_' : key[i]);
}

static void print_label(const char *key, const char *text)
{
	print_metric_name(key, strlen(key));
	fputs("=\"", stdout);
	for (; *text; text++) {
		if (strchr("\\\"\n", *text))
			putchar('\\');
		putchar(*text == '\n' ? 'n' : *text);
	}
	fputs("\",", stdout);
}

/* Prometheus wants seconds, and counters that end in _total. */
static void print_metric(const char *key, uint64_t number)
{
	bool is_time = ends_with(key, "_ns");
	bool is_counter = ends_with(key, "_done") || ends_with(key, "_failed") ||
			  ends_with(key, "_made") || ends_with(key, "_shared");
	for (int line = 0; line < 2; line++) {
		fputs(line ? "griddle_" : "# TYPE griddle_", stdout);
		print_metric_name(key, strlen(key) - (is_time ? strlen("_ns") : 0));
		fputs(is_time ? "_seconds " : is_counter ? "_total " : " ", stdout);
		if (!line)
			puts(is_counter ? "counter" : "gauge");
	}
	if (is_time)
		printf("%" PRIu64 ".%09" PRIu64 "\n", number / NS_PER_S, number % NS_PER_S);
	else
		printf("%" PRIu64 "\n", number);
}

static void print_as_metrics(const struct griddle_status *status)
{
	const char *key;
	fputs("# TYPE griddle_info gauge\ngriddle_info{", stdout);
	/* Prometheus gives every metric an `instance` label of its own. */
	for (size_t i = 0; (key = griddle_status_key(status, i)); i++)
		if (griddle_status_text(status, key))
			print_label(strcmp(key, "instance") == 0 ? "instance_id" : key,
				    griddle_status_text(status, key));
	puts("} 1");
	for (size_t i = 0; (key = griddle_status_key(status, i)); i++)
		if (!griddle_status_text(status, key))
			print_metric(key, number_of(status, key));
}

int run_status(const struct arguments *arguments)
{
	struct griddle_conn *conn;
	int refused = connect_to_running(&arguments->connection, &conn);
	if (refused)
		return refused;

	struct griddle_status *status;
	struct griddle_error error;
	int fetched = griddle_status_fetch(conn, &status, &error);
	griddle_close(conn);
	if (fetched < 0)
		return fail_library(&error);

	if (arguments_have(arguments, OPTION_JSON))
		print_as_json(status);
	else if (arguments_have(arguments, OPTION_PROMETHEUS))
		print_as_metrics(status);
	else
		print_as_table(status);
	griddle_status_free(status);
	return finish_stdout();
}

int run_stop(const struct arguments *arguments)
{
	struct griddle_conn *conn;
	int refused = connect_to_running(&arguments->connection, &conn);
	if (refused)
		return refused;

	struct griddle_error error;
	int stopped = griddle_stop(conn, &error);
	griddle_close(conn);
	return stopped < 0 ? fail_library(&error) : 0;
}
