/* The status in Prometheus's text format, which wants seconds, counters that end in _total, and
 * each metric's lines together. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "proto/base/printable.h"
#include "status.h"

static const char *const summaries[] = {"latency", "queueing"};

static void print_metric_name(const char *key, size_t length)
{
	for (size_t i = 0; i < length; i++)
		putchar(isalnum((unsigned char)key[i]) ? key[i] : '_');
}

/* One byte that is not UTF-8 would cost the whole scrape, and the format has an escape for no
 * control character but the newline. So the others read as they do in a message. */
static void print_label(const char *key, const char *text)
{
	print_metric_name(key, strlen(key));
	fputs("=\"", stdout);
	for (const char *end = text + strlen(text); text < end;) {
		char shown[ESCAPED_CHARACTER_BYTES];
		bool is_newline = *text == '\n';
		text = escape_into(shown, sizeof shown, text, text + character_at(text, end).bytes);
		if (is_newline)
			fputs("\\n", stdout);
		for (const char *next = shown; !is_newline && *next; next++)
			printf("%s%c", *next == '\\' || *next == '"' ? "\\" : "", *next);
	}
	fputs("\",", stdout);
}

/* Ends a sample's name. The label keeps several daemons' series apart in one collector. */
static void print_labels(const struct griddle_status *status, const char *others)
{
	uint64_t device = status_number(status, "device");
	if (device)
		printf("{device=\"%" PRIu64 "\"%s%s}", device, *others ? "," : "", others);
	else if (*others)
		printf("{%s}", others);
	putchar(' ');
}

static void print_seconds(uint64_t ns)
{
	printf("%" PRIu64 ".%09" PRIu64 "\n", ns / NS_PER_S, ns % NS_PER_S);
}

static void print_metric(const struct griddle_status *status, const char *key)
{
	uint64_t number = status_number(status, key);
	bool is_time = ends_with(key, "_ns");
	bool is_counter = ends_with(key, "_done") || ends_with(key, "_failed") ||
			  ends_with(key, "_made") || ends_with(key, "_shared") ||
			  ends_with(key, "_refused");
	for (int line = 0; line < 2; line++) {
		fputs(line ? "griddle_" : "# TYPE griddle_", stdout);
		print_metric_name(key, strlen(key) - (is_time ? strlen("_ns") : 0));
		fputs(is_time ? "_seconds" : is_counter ? "_total" : "", stdout);
		if (!line)
			puts(is_counter ? " counter" : " gauge");
	}
	print_labels(status, "");
	if (is_time)
		print_seconds(number);
	else
		printf("%" PRIu64 "\n", number);
}

static bool key_is_in_summary(const char *key)
{
	for (size_t i = 0; i < COUNT_OF(summaries); i++)
		if (strncmp(key, summaries[i], strlen(summaries[i])) == 0 &&
		    key[strlen(summaries[i])] == '.')
			return true;
	return false;
}

static void print_summary(const struct griddle_status *status, const char *name)
{
	static const struct {
		const char *key, *suffix, *label;
	} lines[] = {{"p50_ns", "", "quantile=\"0.5\""},
		     {"p90_ns", "", "quantile=\"0.9\""},
		     {"p99_ns", "", "quantile=\"0.99\""},
		     {"max_ns", "", "quantile=\"1\""},
		     {"sum_ns", "_sum", ""},
		     {"count", "_count", ""}};
	printf("# TYPE griddle_%s_seconds summary\n", name);
	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		char key[64];
		uint64_t number;
		snprintf(key, sizeof key, "%s.%s", name, lines[i].key);
		if (griddle_status_number(status, key, &number) < 0)
			continue;
		printf("griddle_%s_seconds%s", name, lines[i].suffix);
		print_labels(status, lines[i].label);
		if (ends_with(key, "_ns"))
			print_seconds(number);
		else
			printf("%" PRIu64 "\n", number);
	}
}

static void print_user_column(const struct griddle_status *status, const char *column)
{
	const char *key;
	fputs("# TYPE griddle_user_", stdout);
	print_metric_name(column, strlen(column));
	puts(" gauge");
	for (size_t i = 0; (key = griddle_status_key(status, i)); i++) {
		struct status_cell cell = status_cell_of(key, "users");
		if (!cell.column || strcmp(cell.column, column) != 0)
			continue;
		char label[32];
		snprintf(label, sizeof label, "uid=\"%" PRIu64 "\"", cell.row);
		fputs("griddle_user_", stdout);
		print_metric_name(column, strlen(column));
		print_labels(status, label);
		printf("%" PRIu64 "\n", status_number(status, key));
	}
}

/* Clients are left out, as each would be a new series for ever. */
static void print_users(const struct griddle_status *status)
{
	const char *key;
	struct status_cell first = {0};
	for (size_t i = 0; (key = griddle_status_key(status, i)); i++) {
		struct status_cell cell = status_cell_of(key, "users");
		if (!first.column)
			first = cell;
		if (cell.column && cell.row == first.row)
			print_user_column(status, cell.column);
	}
}

void status_print_as_metrics(const struct griddle_status *status)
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
		if (!griddle_status_text(status, key) && !status_key_is_in_table(key) &&
		    !key_is_in_summary(key))
			print_metric(status, key);
	for (size_t i = 0; i < COUNT_OF(summaries); i++)
		print_summary(status, summaries[i]);
	print_users(status);
}
