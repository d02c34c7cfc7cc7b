/* The bytes of an input file or pipe, with enough look-ahead to recognize its format. */
#pragma once

#include "proto/base.h"

struct source {
	const char *name; /* for messages */
	int fd;
	bool seekable;       /* a regular file whose size is known */
	bool ended;          /* read() has returned 0 */
	uint64_t file_bytes; /* if seekable */
	uint64_t fetched;    /* the offset of the byte after `end` */
	char *buffer;
	char *next, *end;     /* fetched and not yet consumed; *end is NUL */
	uint64_t line_number; /* of the last line returned, from 1 */
	bool after_return;    /* that line ended with CR, so an LF may follow */
};

/* A piece of the source's buffer, valid until the next call. */
struct span {
	const char *start, *end;
};

/* "-" is standard input. Call source_done whether or not this succeeds. */
int source_open(struct source *source, const char *path);

/* Accepts a zeroed source. */
void source_done(struct source *source);

/* Looks ahead until `bytes` bytes lie at source->next or the input ends. */
int source_peek(struct source *source, size_t bytes);

bool source_starts_with(const struct source *source, const char *prefix, size_t bytes);

/* Reads fewer than `bytes` only where the input ends. Bypasses the buffer once that is empty. */
int source_read(struct source *source, void *data, size_t bytes, size_t *ret_bytes);

/* The next line without its LF, CRLF or CR. ret_line->start is NULL after the last. */
int source_read_line(struct source *source, struct span *ret_line);

/* The offset of the next byte to be consumed. */
uint64_t source_offset(const struct source *source);

int source_seek(struct source *source, uint64_t offset);
