/* The first records of a text as one delimiter splits them, for judging its dialect. */
#pragma once

#include "record.h"

#define SAMPLE_RECORDS 128

struct sampled_record {
	const char *start;
	uint64_t line;
	size_t width;
	size_t filled;
	size_t numbers;
	bool after_blank; /* a blank line stands above it */
};

/* Blank lines, empty rows and comments are left out. */
struct sample {
	const struct source *source;
	char delimiter;
	size_t count;
	struct sampled_record records[SAMPLE_RECORDS];
	size_t width;        /* the commonest, among records with numbers if there are any */
	size_t fitting;      /* records of that width */
	size_t numeric;      /* those of them with a number */
	size_t all_numeric;  /* those with nothing else */
	size_t stray_commas; /* records with a comma outside a number */
	bool proves_point, proves_comma; /* some number can have no other decimal mark */
};

/* Looks at what the source has buffered. `scratch` is any record. */
int sample_take(struct sample *sample, const struct source *source, char delimiter,
		struct record *scratch);
