/* Durations, sizes, shapes and strings, as people and JSON want them. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "griddle.h"

struct quantity {
	char text[32];
};

/* Such as "17.5us" or "2.0h": one word, so that a line of them splits at spaces. */
struct quantity quantity_of_ns(uint64_t ns);

/* Such as "1.5 GiB". */
struct quantity quantity_of_bytes(uint64_t bytes);

struct shape_text {
	char text[GRIDDLE_MAX_DIMS * sizeof "18446744073709551615,"];
};

/* Such as "100,3", which --shape takes, or "()" for a single item with no axis. */
struct shape_text shape_text_of(const struct griddle_layout *layout);

/* JSON cannot hold a byte that is not UTF-8, so each becomes U+FFFD. */
void print_json_string(FILE *file, const char *text);
