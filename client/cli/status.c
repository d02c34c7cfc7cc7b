/* The status for people, and as JSON. */
#include "status.h"

#include <inttypes.h>

#include "util/display.h"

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

static void print_value(const struct griddle_status *status, const char *key)
{
	const char *text = griddle_status_text(status, key);
	uint64_t number = status_number(status, key);
	if (text)
		puts(text);
	else if (ends_with(key, "_bytes") && number >= KIB)
		printf("%" PRIu64 " (%s)\n", number, quantity_of_bytes(number).text);
	else if (ends_with(key, "_ns") && number >= NS_PER_US)
		printf("%" PRIu64 " (%s)\n", number, quantity_of_ns(number).text);
	else
		printf("%" PRIu64 "\n", number);
}

/* Prints the row that starts at `first` as one entry. Returns where the next entry starts. */
static size_t print_row(const struct griddle_status *status, size_t first, int width)
{
	const char *row = griddle_status_key(status, first), *key;
	int row_length = (int)(strrchr(row, '.') - row);
	printf("%-*.*s ", width, row_length, row);
	for (; (key = griddle_status_key(status, first)) && strncmp(key, row, row_length + 1) == 0;
	     first++) {
		uint64_t number = status_number(status, key);
		printf(" %s=%" PRIu64, key + row_length + 1, number);
		if (ends_with(key, "_bytes") && number >= KIB)
			printf(" (%s)", quantity_of_bytes(number).text);
	}
	putchar('\n');
	return first;
}

void status_print_for_people(const struct griddle_status *status)
{
	const char *key;
	size_t width = 0;
	for (size_t i = 0; (key = griddle_status_key(status, i)); i++)
		width = max_u64(width, strlen(key));
	for (size_t i = 0; (key = griddle_status_key(status, i));) {
		if (status_key_is_in_table(key)) {
			i = print_row(status, i, (int)width);
			continue;
		}
		printf("%-*s  ", (int)width, key);
		print_value(status, key);
		i++;
	}
}
