/* Reads and writes the benchmark's .npy files. */
#include "tests/bench/npy.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/bench/alloc.h"

/* The magic string and version 1.0. The header's length follows, in two bytes. */
static const char magic[8] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0};

/* Puts the data at byte 128, where NumPy does. */
#define WRITTEN_HEADER_BYTES 118

static const char *header_after(const char *header, const char *key, const char *path)
{
	const char *found = strstr(header, key);
	if (!found)
		errx(EXIT_FAILURE, "the header of %s lacks %s", path, key);
	return found + strlen(key);
}

static struct npy header_parse(const char *header, const char *path)
{
	struct npy array = {0};

	header_after(header, "'fortran_order': False", path);
	strncpy(array.descr, header_after(header, "'descr': '", path), sizeof array.descr - 1);
	array.bytes = strtoull(array.descr + 2, NULL, 10);

	const char *cursor = header_after(header, "'shape': (", path);
	while (*cursor != ')' && array.ndim < 2) {
		char *end;
		uint64_t length = strtoull(cursor, &end, 10);
		array.shape[array.ndim++] = length;
		array.bytes *= length;
		cursor = end + strspn(end, ", ");
	}
	if (*cursor != ')' || array.ndim == 0 || array.bytes == 0)
		errx(EXIT_FAILURE, "%s is not a filled array of one or two dimensions", path);
	return array;
}

static void read_exactly(FILE *file, void *ret_data, size_t bytes, const char *path)
{
	if (fread(ret_data, 1, bytes, file) != bytes)
		errx(EXIT_FAILURE, "%s is cut short", path);
}

struct npy npy_read(const char *path)
{
	FILE *file = fopen(path, "rbe");
	if (!file)
		err(EXIT_FAILURE, "cannot open %s", path);

	char found_magic[sizeof magic];
	uint16_t header_bytes;
	char header[256] = {0};
	read_exactly(file, found_magic, sizeof found_magic, path);
	read_exactly(file, &header_bytes, sizeof header_bytes, path);
	if (memcmp(found_magic, magic, sizeof magic) != 0 || header_bytes >= sizeof header)
		errx(EXIT_FAILURE, "%s is not a plain .npy file of version 1", path);
	read_exactly(file, header, header_bytes, path);

	struct npy array = header_parse(header, path);
	array.data = alloc_or_exit(array.bytes);
	read_exactly(file, array.data, array.bytes, path);
	fclose(file);
	return array;
}

void npy_write(const char *path, const struct npy *array)
{
	char columns[24] = "";
	if (array->ndim == 2)
		snprintf(columns, sizeof columns, " %" PRIu64, array->shape[1]);

	char header[WRITTEN_HEADER_BYTES];
	snprintf(header, sizeof header,
		 "{'descr': '%s', 'fortran_order': False, 'shape': (%" PRIu64 ",%s), }",
		 array->descr, array->shape[0], columns);

	FILE *file = fopen(path, "wbe");
	if (!file)
		err(EXIT_FAILURE, "cannot create %s", path);

	uint16_t header_bytes = WRITTEN_HEADER_BYTES;
	fwrite(magic, sizeof magic, 1, file);
	fwrite(&header_bytes, sizeof header_bytes, 1, file);
	fprintf(file, "%-*s\n", WRITTEN_HEADER_BYTES - 1, header);
	fwrite(array->data, 1, array->bytes, file);
	if (ferror(file) || fclose(file) != 0)
		err(EXIT_FAILURE, "cannot write %s", path);
}
