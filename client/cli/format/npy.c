/* Parses the header of a .npy file: a preamble, then a Python dict literal. */
#include "npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "number_kind.h"
#include "util/report.h"

#define MAGIC_BYTES (sizeof NPY_MAGIC - 1)
#define MAX_HEADER_BYTES MIB

/* Of the headers that we write, which are in version 1.0. */
#define PREAMBLE_BYTES (MAGIC_BYTES + 2 + sizeof(uint16_t))
#define ITEMS_ALIGNMENT 64

struct parser {
	const char *name;
	const char *next, *end; /* *end is NUL */
	struct npy_header *header;
};

static int malformed(const struct parser *parser, const char *expected)
{
	return FAIL("%s: malformed .npy header: expected %s at \"%s\"", parser->name, expected,
		    excerpt_of(parser->next, parser->end).text);
}

static void skip_spaces(struct parser *parser)
{
	while (isspace((unsigned char)*parser->next))
		parser->next++;
}

static bool take(struct parser *parser, const char *token)
{
	skip_spaces(parser);
	if (strncmp(parser->next, token, strlen(token)) != 0)
		return false;
	parser->next += strlen(token);
	return true;
}

static bool take_string(struct parser *parser, struct span *ret_string)
{
	skip_spaces(parser);
	/* Python 2 marks its Unicode strings. */
	const char *quote = parser->next + (*parser->next == 'u');
	const char *closing = *quote == '\'' || *quote == '"' ? strchr(quote + 1, *quote) : NULL;
	if (!closing)
		return false;
	*ret_string = (struct span){quote + 1, closing};
	parser->next = closing + 1;
	return true;
}

static bool span_is(struct span span, const char *text)
{
	size_t bytes = strlen(text);
	return (size_t)(span.end - span.start) == bytes && memcmp(span.start, text, bytes) == 0;
}

/* `code` is a type string without its byte order, such as "f8". Returns 0 for one we lack. */
static uint32_t dtype_of_code(struct span code)
{
	if (code.start == code.end || !isdigit((unsigned char)code.start[1]))
		return 0;
	char *end;
	unsigned long bytes = strtoul(code.start + 1, &end, 10);
	if (end != code.end)
		return 0;

	/* NumPy has no bfloat16, and ml_dtypes saves it as two bytes of no type. */
	if (span_is(code, "V2"))
		return GRIDDLE_BFLOAT16;
	for (uint32_t dtype = GRIDDLE_BOOL; griddle_dtype_name(dtype); dtype++)
		if ((char)dtype_kind_of(dtype) == *code.start &&
		    griddle_dtype_bytes(dtype) == bytes)
			return dtype;
	return 0;
}

static const char *describe_foreign_code(struct span code)
{
	switch (*code.start) {
	case 'O':
		return "pickled Python objects";
	case 'S':
	case 'U':
		return "strings";
	case 'f':
	case 'c':
		return "extended-precision numbers";
	default:
		return "items of an unknown type";
	}
}

static int parse_descr(struct parser *parser)
{
	if (take(parser, "["))
		return FAIL("%s: structured arrays are not supported; save one field of it",
			    parser->name);

	struct span descr;
	if (!take_string(parser, &descr))
		return malformed(parser, "a type string");
	struct span code = descr;
	if (code.start < code.end && strchr("<>|=", *code.start))
		code.start++;

	parser->header->date_type = (struct date_type){0};
	parser->header->big_endian = *descr.start == '>';
	parser->header->layout.dtype = date_type_parse(code, &parser->header->date_type)
					       ? GRIDDLE_INT64
					       : dtype_of_code(code);
	if (!parser->header->layout.dtype)
		return FAIL("%s: holds %s ('%s'), which are not supported; convert the array to a "
			    "type such as int64 or float32",
			    parser->name, describe_foreign_code(code),
			    excerpt_of(descr.start, descr.end).text);
	return 0;
}

static int parse_fortran_order(struct parser *parser)
{
	parser->header->fortran_order = take(parser, "True");
	if (!parser->header->fortran_order && !take(parser, "False"))
		return malformed(parser, "True or False");
	return 0;
}

static int parse_length(struct parser *parser)
{
	struct griddle_layout *layout = &parser->header->layout;
	if (!isdigit((unsigned char)*parser->next))
		return malformed(parser, "a length in the shape");
	if (layout->ndim == GRIDDLE_MAX_DIMS)
		return FAIL("%s: the array has more than %d dimensions", parser->name,
			    GRIDDLE_MAX_DIMS);

	/* A length that overflows saturates, and is then refused with the shape's product. */
	char *end;
	layout->shape[layout->ndim++] = strtoull(parser->next, &end, 10);
	/* Python 2 marks its long integers. */
	parser->next = end + (*end == 'L');
	return 0;
}

static int parse_shape(struct parser *parser)
{
	if (!take(parser, "("))
		return malformed(parser, "a shape");

	parser->header->layout.ndim = 0;
	while (!take(parser, ")")) {
		int status = parse_length(parser);
		if (status)
			return status;
		if (!take(parser, ",") && *parser->next != ')')
			return malformed(parser, "',' or ')' in the shape");
	}
	return 0;
}

static const struct {
	const char *key;
	int (*parse)(struct parser *parser);
} entries[] = {
	{"descr", parse_descr},
	{"fortran_order", parse_fortran_order},
	{"shape", parse_shape},
};

static int parse_entry(struct parser *parser, bool seen[])
{
	struct span key;
	if (!take_string(parser, &key) || !take(parser, ":"))
		return malformed(parser, "a key");

	for (size_t i = 0; i < COUNT_OF(entries); i++) {
		if (span_is(key, entries[i].key)) {
			seen[i] = true;
			return entries[i].parse(parser);
		}
	}
	return FAIL("%s: malformed .npy header: unknown key '%s'", parser->name,
		    excerpt_of(key.start, key.end).text);
}

static int parse_dict(struct parser *parser)
{
	if (!take(parser, "{"))
		return malformed(parser, "'{'");

	bool seen[COUNT_OF(entries)] = {0};
	while (!take(parser, "}")) {
		int status = parse_entry(parser, seen);
		if (status)
			return status;
		if (!take(parser, ",") && *parser->next != '}')
			return malformed(parser, "',' or '}'");
	}
	skip_spaces(parser);
	if (parser->next != parser->end)
		return malformed(parser, "the end");

	for (size_t i = 0; i < COUNT_OF(entries); i++)
		if (!seen[i])
			return FAIL("%s: malformed .npy header: '%s' is missing", parser->name,
				    entries[i].key);
	return 0;
}

static int measure(const char *name, struct griddle_layout *layout)
{
	int64_t item_bytes = (int64_t)griddle_dtype_bytes(layout->dtype);
	int64_t bytes = item_bytes;
	uint64_t count = 1;

	for (uint32_t axis = 0; axis < layout->ndim; axis++) {
		/* As in NumPy, an empty axis does not excuse the others. */
		if (__builtin_mul_overflow(bytes, max_u64(layout->shape[axis], 1), &bytes))
			return FAIL("%s: the shape in the .npy header is too large for any array",
				    name);
		count *= layout->shape[axis];
	}
	layout->count = count;
	layout->bytes = count * (uint64_t)item_bytes;
	return 0;
}

static int read_exactly(struct source *source, void *data, size_t bytes)
{
	size_t got = 0;
	int status = source_read(source, data, bytes, &got);
	if (!status && got < bytes)
		return FAIL("%s: truncated inside its .npy header", source->name);
	return status;
}

static int read_preamble(struct source *source, uint32_t *ret_dict_bytes)
{
	unsigned char preamble[MAGIC_BYTES + 2];
	int status = read_exactly(source, preamble, sizeof preamble);
	if (status)
		return status;

	unsigned major = preamble[MAGIC_BYTES];
	unsigned minor = preamble[MAGIC_BYTES + 1];
	if (major < 1 || major > 3 || minor != 0)
		return FAIL("%s: .npy version %u.%u is not supported; 1.0, 2.0 and 3.0 are",
			    source->name, major, minor);

	*ret_dict_bytes = 0;
	return read_exactly(source, ret_dict_bytes,
			    major == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
}

int npy_read_header(struct source *source, struct npy_header *ret_header)
{
	uint32_t dict_bytes = 0;
	int status = read_preamble(source, &dict_bytes);
	if (status)
		return status;
	if (dict_bytes > MAX_HEADER_BYTES)
		return FAIL("%s: malformed .npy header: it claims to be %" PRIu32 " bytes long",
			    source->name, dict_bytes);

	char *dict = calloc(dict_bytes + 1, 1);
	if (!dict)
		return FAIL("out of memory");
	*ret_header = (struct npy_header){0};
	status = read_exactly(source, dict, dict_bytes);
	if (!status)
		status = parse_dict(
			&(struct parser){source->name, dict, dict + dict_bytes, ret_header});
	free(dict);
	return status ? status : measure(source->name, &ret_header->layout);
}

size_t npy_format_header(const struct griddle_layout *layout, const struct date_type *date_type,
			 char text[NPY_WRITTEN_HEADER_BYTES])
{
	size_t bytes =
		npy_header_write((enum dtype)layout->dtype, layout->ndim, layout->shape, text);
	if (!*date_type->code)
		return bytes;

	/* The dates' type takes the place of "i8", and some of the padding. */
	char *code = strchr(text + PREAMBLE_BYTES, '<') + 1, rest[NPY_WRITTEN_HEADER_BYTES];
	snprintf(rest, sizeof rest, "%.*s", (int)(strchr(code, '}') - code - 1),
		 code + strlen("i8"));
	size_t used = (size_t)(stpcpy(stpcpy(code, date_type->code), rest) - text);
	bytes = max_u64(bytes, round_up(used + 1, ITEMS_ALIGNMENT));
	memset(text + used, ' ', bytes - used);
	text[bytes - 1] = '\n';
	memcpy(text + PREAMBLE_BYTES - sizeof(uint16_t), &(uint16_t){bytes - PREAMBLE_BYTES},
	       sizeof(uint16_t));
	return bytes;
}
