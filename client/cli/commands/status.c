/* The status for people, and as JSON. */
#include "status.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>

#include "proto/base/printable.h"
#include "util/display.h"

#define SUMMARY_LABEL_COLUMN 12
#define KEY_BYTES 64

struct status_cell status_cell_of(const char *key, const char *table)
{
	size_t length = strlen(table);
	if (strncmp(key, table, length) != 0 || key[length] != '.')
		return (struct status_cell){0};
	char *end;
	uint64_t row = strtoull(key + length + 1, &end, 10);
	return (struct status_cell){row, *end == '.' ? end + 1 : NULL};
}

void status_print_as_json(const struct griddle_status *status)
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
			printf("%" PRIu64, status_number(status, key));
	}
	puts("}");
}

/* Keys and texts are the daemon's, so all that is printed for people goes through here. */
PRINTF_LIKE(1, 2) static void show(const char *format, ...)
{
	char text[2 * PATH_MAX];
	va_list values;
	va_start(values, format);
	vsnprintf(text, sizeof text, format, values);
	va_end(values);
	print_escaped(stdout, text);
}

/* ---- Every entry ---- */

static void show_value(const struct griddle_status *status, const char *key)
{
	const char *text = griddle_status_text(status, key);
	uint64_t number = status_number(status, key);
	if (text)
		show("%s", text);
	else if (ends_with(key, "_bytes") && number >= KIB)
		show("%" PRIu64 " (%s)", number, quantity_of_bytes(number).text);
	else if (ends_with(key, "_ns") && number >= NS_PER_US)
		show("%" PRIu64 " (%s)", number, quantity_of_ns(number).text);
	else
		show("%" PRIu64, number);
}

/* Shows the row that starts at `first` as one entry. Returns where the next entry starts. */
static size_t show_row(const struct griddle_status *status, size_t first, int width)
{
	const char *row = griddle_status_key(status, first), *key;
	int row_length = (int)(strrchr(row, '.') - row);
	show("%-*.*s ", width, row_length, row);
	for (; (key = griddle_status_key(status, first)) && strncmp(key, row, row_length + 1) == 0;
	     first++) {
		show(" %s=", key + row_length + 1);
		show_value(status, key);
	}
	return first;
}

void status_print_all(const struct griddle_status *status)
{
	const char *key;
	size_t width = 0;
	for (size_t i = 0; (key = griddle_status_key(status, i)); i++)
		width = max_u64(width, strlen(key));
	for (size_t i = 0; (key = griddle_status_key(status, i));) {
		if (status_key_is_in_table(key)) {
			i = show_row(status, i, (int)width);
		} else {
			show("%-*s  ", (int)width, key);
			show_value(status, key);
			i++;
		}
		putchar('\n');
	}
}

/* ---- The summary ---- */

/* A {key} stands for that entry. A line is left out if the daemon did not send one of its keys, and
 * a line with no label is a heading. */
static const struct {
	const char *label, *text;
} summary_lines[] = {
	{NULL, "Daemon"},
	{"version", "{version}"},
	{"pid", "{pid}"},
	{"uptime", "{uptime_ns}"},
	{"backend", "{backend}"},
	{"no GPU", "{fallback_reason}"},
	{"device", "{device} ({device_name})"},
	{NULL, "Work"},
	{"connections", "{connections} of {limits.connections}, {connections_refused} refused"},
	{"jobs", "{jobs_open} open, {jobs_done} done, {jobs_failed} failed"},
	{"latency",
	 "median {latency.p50_ns}, 99% within {latency.p99_ns}, longest {latency.max_ns}"},
	{"plans", "{plans} ready, {plans_pending} pending"},
	{NULL, "Memory"},
	{"on device", "{device_bytes} of {limits.device_bytes}"},
	{"pinned", "{pinned_bytes} of {limits.pinned_bytes}"},
	{"your limits", "{own_limits.device_bytes} on device, {own_limits.pinned_bytes} pinned"},
	{"for plans", "{plan_bytes} of {limits.plan_bytes}"},
	{"names", "{names} of {limits.names}"},
	{"saved in", "{state_dir}"},
};

/* Copies the next {key} of `text`, and returns what follows it, or NULL if there is none. */
static const char *next_key(const char *text, char ret_key[KEY_BYTES])
{
	const char *start = strchr(text, '{');
	if (!start)
		return NULL;
	int bytes = (int)strcspn(++start, "}");
	snprintf(ret_key, KEY_BYTES, "%.*s", bytes, start);
	return start + bytes + 1;
}

static bool has_keys_of(const struct griddle_status *status, const char *text)
{
	char key[KEY_BYTES];
	uint64_t number;
	while ((text = next_key(text, key)))
		if (!griddle_status_text(status, key) &&
		    griddle_status_number(status, key, &number) < 0)
			return false;
	return true;
}

static void show_filled_in(const struct griddle_status *status, const char *text)
{
	char key[KEY_BYTES];
	for (const char *rest; (rest = next_key(text, key)); text = rest) {
		show("%.*s", (int)strcspn(text, "{"), text);
		if (ends_with(key, "_bytes"))
			show("%s", quantity_of_bytes(status_number(status, key)).text);
		else if (ends_with(key, "_ns"))
			show("%s", quantity_of_ns(status_number(status, key)).text);
		else
			show_value(status, key);
	}
	puts(text);
}

void status_print_summary(const struct griddle_status *status)
{
	for (size_t i = 0; i < COUNT_OF(summary_lines); i++) {
		if (!has_keys_of(status, summary_lines[i].text))
			continue;
		if (summary_lines[i].label)
			printf("  %-*s ", SUMMARY_LABEL_COLUMN, summary_lines[i].label);
		show_filled_in(status, summary_lines[i].text);
	}
	puts("See 'griddle status --all' for every counter, limit, user and client.");
}
