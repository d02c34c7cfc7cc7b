/* Reads the numbers of a text. Plain rows take a quick path, which gives up at anything else and
 * leaves that row to the general one. */
#include "text.h"

#include <inttypes.h>

#include "format/number_kind.h"
#include "number_quick.h"

#define ALWAYS_INLINE __attribute__((always_inline))

/* What the quick path needs, in one place that stores to the items cannot alias. */
struct quick {
	const char *end;
	size_t width, first, count;
	enum number_kind kind;
	size_t item_bytes, part_bytes;
	uint64_t most; /* for integers */
	char delimiter, decimal;
};

static struct quick quick_of(const struct text *text)
{
	uint32_t dtype = text->column.dtype;
	size_t item_bytes = griddle_dtype_bytes(dtype);
	bool is_signed = number_kind_of(dtype) == KIND_SIGNED;
	uint64_t most = UINT64_MAX >> (64 - 8 * min_u64(item_bytes, 8) + is_signed);
	return (struct quick){
		.end = text->rows.source->end,
		.width = text->rows.dialect.width,
		.first = text->first,
		.count = text->count,
		.kind = number_kind_of(dtype),
		.part_bytes = number_part_bytes(dtype),
		.item_bytes = item_bytes,
		.most = dtype == GRIDDLE_BOOL ? 1 : most,
		.delimiter = text->rows.dialect.delimiter,
		.decimal = text->column.decimal,
	};
}

static inline bool quick_bits(const struct quick *quick, const struct quick_number *number,
			      uint64_t *ret_bits)
{
	if (quick->kind == KIND_FLOAT || quick->kind == KIND_COMPLEX) {
		if (quick->part_bytes == sizeof(float))
			return quick_float(number, 23, 8, ret_bits);
		/* Unless a dtype was given, such an integer is refused. */
		return !(number->digits > INT64_MAX && number->integer) &&
		       quick_float(number, 52, 11, ret_bits);
	}

	/* -0 wraps around and is declined, as the general path must remember it. */
	uint64_t sign = -(uint64_t)number->negative;
	*ret_bits = (number->digits ^ sign) - sign;
	return number->integer && number->digits + sign <= quick->most &&
	       (quick->kind == KIND_SIGNED || !sign);
}

static inline const char *quick_skip(const struct quick *quick, const char *at)
{
	if (*at == '"') {
		for (at++; *at != '"'; at++)
			if ((unsigned char)*at < ' ')
				return NULL;
		return at + 1;
	}
	if (*at == '#' || (quick->delimiter == ' ' && (unsigned char)*at < ' '))
		return NULL;
	while ((unsigned char)*at >= ' ' && *at != quick->delimiter)
		at++;
	return at;
}

/* Stores eight bytes, whatever the part's size. */
ALWAYS_INLINE static inline const char *quick_part(const struct quick *quick, const char *at,
						   char *ret_part)
{
	struct quick_number number;
	uint64_t bits;
	at = quick_scan(at, quick->end, quick->decimal, &number);
	if (!at || !quick_bits(quick, &number, &bits))
		return NULL;
	memcpy(ret_part, &bits, sizeof bits);
	return at;
}

static const char *quick_imaginary(const struct quick *quick, const char *at, char *ret_part)
{
	if (*at != '-' && (*at != '+' || at[1] == '-'))
		return NULL;
	at = quick_part(quick, at + (*at == '+'), ret_part);
	return at && *at == 'j' ? at + 1 : NULL;
}

static inline const char *quick_cell(const struct quick *quick, const char *at, char *ret_item)
{
	bool quoted = *at == '"';
	at = quick_part(quick, at + quoted, ret_item);
	if (at && quick->kind == KIND_COMPLEX)
		at = quick_imaginary(quick, at, ret_item + quick->part_bytes);
	return !at || (quoted && *at != '"') ? NULL : at + quoted;
}

/* Returns the start of the next row, or NULL. */
static inline const char *quick_row(const struct quick *quick, const char *at, char *items)
{
	for (size_t index = 0;;) {
		while (*at == ' ')
			at++;
		size_t place = index - quick->first;
		at = place < quick->count ? quick_cell(quick, at, items + place * quick->item_bytes)
					  : quick_skip(quick, at);
		if (!at)
			return NULL;
		if (++index == quick->width)
			break;
		if (*at++ != quick->delimiter)
			return NULL;
	}
	if (*at == '\n')
		return at + 1;
	at += *at && *at == quick->delimiter;
	at += *at == '\r';
	return *at == '\n' ? at + 1 : NULL;
}

static int read_quick_rows(struct text *text)
{
	struct rows *rows = &text->rows;
	struct spool *items = &text->column.items;
	if (!rows->started || (rows->empty_line && !rows->empty_reported))
		return 0;

	struct quick quick = quick_of(text);
	if (quick.decimal == quick.delimiter)
		quick.decimal = 0;
	/* A cell takes two bytes at least. */
	size_t most_items = source_buffered(rows->source) / 2 + quick.count;
	int status =
		spool_reserve(items, most_items * quick.item_bytes + sizeof(uint64_t), rows->name);
	if (status)
		return status;

	const char *at = rows->source->next;
	size_t row_bytes = quick.count * quick.item_bytes;
	char *first_item = items->data + items->used;
	const char *last = at;
	uint64_t count = 0;
	for (const char *next; (next = quick_row(&quick, at, first_item + count * row_bytes));
	     count++) {
		last = at;
		at = next;
	}
	if (count)
		rows_note_latest(rows, last, rows->next_line + count - 1);

	rows->source->next += at - rows->source->next;
	rows->next_line += count;
	items->used += count * row_bytes;
	text->column.count += count * quick.count;
	return 0;
}

/* Parses the whole rows that the source has buffered. */
static int read_buffered(struct text *text)
{
	const struct record *record = &text->rows.record;
	for (;;) {
		int status = read_quick_rows(text);
		if (!status)
			status = rows_next(&text->rows);
		if (status || record->kind != RECORD_CELLS)
			return status;
		for (size_t i = 0; !status && i < text->count; i++)
			status = column_append(&text->column, record_cell(record, text->first + i));
		if (status)
			return status;
	}
}

static int text_read_all(struct text *text)
{
	struct rows *rows = &text->rows;
	int status;
	while (!(status = read_buffered(text)) && rows->record.kind != RECORD_END) {
		/* Doubling keeps a long row from being split again after every read. */
		size_t partial_bytes = source_buffered(rows->source);
		status = source_fill(rows->source);
		if (!status)
			status = source_peek(rows->source, 2 * partial_bytes);
		if (status)
			return status;
	}
	return status ? status : column_check(&text->column);
}

static int text_read_some(struct input *input, void *items, size_t capacity_bytes,
			  size_t *ret_bytes)
{
	struct text *text = input->parser.context;
	struct spool *parsed = &text->column.items;
	struct source *source = text->rows.source;
	int status = 0;
	if (text->given_bytes == parsed->used) {
		text->given_bytes = parsed->used = 0;
		status = read_buffered(text);
	}
	while (!status && !parsed->used && !source->ended && source_ready(source, true)) {
		status = source_fill(source);
		if (!status)
			status = read_buffered(text);
	}
	if (!status)
		status = column_check(&text->column);
	if (status)
		return status;

	size_t row_bytes = text->count * griddle_dtype_bytes(text->column.dtype);
	*ret_bytes =
		min_u64(parsed->used - text->given_bytes, capacity_bytes / row_bytes * row_bytes);
	if (*ret_bytes)
		memcpy(items, parsed->data + text->given_bytes, *ret_bytes);
	text->given_bytes += *ret_bytes;
	input->ended = text->given_bytes == parsed->used && text->rows.record.kind == RECORD_END;
	return 0;
}

static struct griddle_layout text_layout(const struct text *text)
{
	const struct column *column = &text->column;
	return (struct griddle_layout){
		.dtype = column->dtype,
		.ndim = text->count > 1 ? 2 : 1,
		.count = column->count,
		.bytes = column->items.used,
		.shape = {column->count / text->count, text->count > 1 ? text->count : 0},
	};
}

static int choose_columns(struct text *text, const struct input_options *options)
{
	const struct dialect *dialect = &text->rows.dialect;
	text->count = 1;
	if (!options->column && dialect->width == 1 && dialect->confidence == HEADER_DOUBTFUL) {
		const char *name = dialect->names.data;
		return FAIL("%s: line %" PRIu64 ": '%s' is not a number, and no numbers follow it",
			    text->rows.name, dialect->header_line,
			    excerpt_of(name, name + strlen(name)).text);
	}
	if (options->column || !options->table_allowed)
		return rows_find_column(&text->rows, options->column, &text->first);
	text->count = dialect->width;
	return rows_check_header(&text->rows);
}

static int text_open(struct source *source, const struct input_options *options,
		     struct text **ret_text)
{
	struct text *text = *ret_text = calloc(1, sizeof *text);
	if (!text)
		return FAIL("out of memory");
	int status = rows_open(&text->rows, source, options);
	if (status)
		return status;

	/* A stream cannot go back to widen what it has given. */
	uint32_t dtype = options->dtype ? options->dtype : options->text_dtype;
	if (!dtype && options->streaming && !source->seekable)
		dtype = GRIDDLE_FLOAT64;
	column_init(&text->column, &text->rows, dtype);
	return choose_columns(text, options);
}

static void text_free(void *context)
{
	struct text *text = context;
	column_done(&text->column);
	rows_done(&text->rows);
	free(text);
}

int text_open_input(struct input *input, const struct input_options *options)
{
	struct text *text;
	input->length_unknown = options->streaming && !input->source.seekable;
	int status = text_open(&input->source, options, &text);
	input->parser.context = text;
	input->parser.read_some = text_read_some;
	input->parser.free = text_free;
	if (!status && !input->length_unknown)
		status = text_read_all(text);
	if (status)
		return status;

	input->layout = text_layout(text);
	if (input->length_unknown)
		return 0;
	input->holds_items = true;
	input->items = text->column.items;
	text->column.items = (struct spool){0};
	text_free(text);
	input->parser.context = NULL;
	return 0;
}
