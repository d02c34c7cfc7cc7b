/* The daemon's status on standard output, for people, programs and Prometheus. */
#pragma once

#include <string.h>

#include "griddle.h"
#include "proto/base/base.h"

void status_print_summary(const struct griddle_status *status);
void status_print_all(const struct griddle_status *status);
void status_print_as_json(const struct griddle_status *status);
void status_print_as_metrics(const struct griddle_status *status);

static inline uint64_t status_number(const struct griddle_status *status, const char *key)
{
	uint64_t number = 0;
	griddle_status_number(status, key, &number);
	return number;
}

static inline bool ends_with(const char *text, const char *suffix)
{
	return strlen(text) >= strlen(suffix) &&
	       strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

/* A key such as "users.1000.names". The rows of a table all have the same columns. */
struct status_cell {
	uint64_t row;
	const char *column; /* NULL if the key is not of that table */
};

struct status_cell status_cell_of(const char *key, const char *table);

static inline bool status_key_is_in_table(const char *key)
{
	return status_cell_of(key, "users").column || status_cell_of(key, "clients").column;
}
