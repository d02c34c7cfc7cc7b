/* Durations, sizes and strings, as people and JSON want them. */
#pragma once

#include <stdint.h>
#include <stdio.h>

struct quantity {
	char text[32];
};

/* Such as "17.5us" or "2.0h": one word, so that a line of them splits at spaces. */
struct quantity quantity_of_ns(uint64_t ns);

/* Such as "1.5 GiB". */
struct quantity quantity_of_bytes(uint64_t bytes);

void print_json_string(FILE *file, const char *text);
