/* Reads simple rows in place, and leaves any other to rows_next. */
#include "plain.h"

#include <math.h>

#include "format/number_kind.h"
#include "number.h"
#include "rows.h"
#include "util/charconv.h"

/* In one place that stores to the items cannot alias. */
struct reader {
	const char *end;
	size_t width, first, count;
	enum dtype_kind kind;
	size_t item_bytes, part_bytes;
	int64_t least, most; /* for integers */
	char delimiter;
	char decimal; /* 0 if the cells must settle it */
	bool has_short_decimals, quotes, is_inferred, takes_codes, takes_fine_values;
};

static struct reader reader_for(const struct table *table, const struct plain *plain,
				uint32_t dtype)
{
	const struct dialect *dialect = &table->dialect;
	char delimiter = dialect->syntax.delimiter, decimal = dialect->decimal;
	size_t item_bytes = griddle_dtype_bytes(dtype);
	bool is_signed = dtype_kind_of(dtype) == KIND_SIGNED;
	uint64_t most = dtype == GRIDDLE_BOOL
				? 1
				: UINT64_MAX >> (64 - 8 * min_u64(item_bytes, 8) + is_signed);
	if (!decimal && !dialect->point_is_doubtful)
		decimal = '.';
	return (struct reader){
		.end = table->body.end,
		.width = dialect->width,
		.first = plain->first,
		.count = plain->count,
		.kind = dtype_kind_of(dtype),
		.item_bytes = item_bytes,
		.part_bytes = number_part_bytes(dtype),
		.least = is_signed ? -(int64_t)most - 1 : 0,
		.most = (int64_t)min_u64(most, INT64_MAX),
		.delimiter = delimiter,
		.decimal = decimal == delimiter ? (char)0 : decimal,
		.has_short_decimals = !dialect->has_long_numbers && decimal &&
				      decimal != delimiter &&
				      number_part_bytes(dtype) == sizeof(double),
		.quotes = dialect->syntax.quotes,
		.is_inferred = !plain->dtype,
		.takes_codes = plain->takes_codes,
		.takes_fine_values = plain->takes_fine_values,
	};
}

HOT_INLINE const char *read_with_point(const struct reader *reader, const char *at, const char *end,
				       char *ret_part)
{
	double value = 0;
	float narrow = 0;
	bool is_narrow = reader->part_bytes == sizeof narrow;
	const char *stop =
		is_narrow ? chars_to_float(at, end, &narrow) : chars_to_double(at, end, &value);
	if (is_narrow)
		memcpy(ret_part, &narrow, sizeof narrow);
	else
		memcpy(ret_part, &value, sizeof value);
	if (!stop || (fabs(value) < DOUBLE_EXACT_BELOW && !isinf(narrow)) ||
	    !(is_digit(stop[-1]) || stop[-1] == '.'))
		return stop;
	bool is_whole = at + strspn(at, "-0123456789") >= stop;
	return isinf(value) || isinf(narrow) || (is_whole && reader->is_inferred) ? NULL : stop;
}

static const char *read_with_comma(const struct reader *reader, const char *at, char *ret_part)
{
	char copy[32];
	size_t bytes = 0;
	for (; bytes + 1 < sizeof copy &&
	       (is_digit(at[bytes]) || at[bytes] == '-' ||
		(at[bytes] == reader->decimal && at[bytes] && is_digit(at[bytes + 1])));
	     bytes++)
		copy[bytes] = at[bytes] == ',' ? (char)'.' : at[bytes];
	copy[bytes] = '\0';
	const char *stop = read_with_point(reader, copy, copy + bytes, ret_part);
	return stop ? at + (stop - copy) : NULL;
}

HOT_INLINE const char *read_part(const struct reader *reader, const char *at, char *ret_part)
{
	double value;
	const char *stop =
		reader->has_short_decimals
			? chars_to_short_decimal(at, reader->end, reader->decimal, &value)
			: NULL;
	if (stop) {
		memcpy(ret_part, &value, sizeof value);
		return stop;
	}
	return reader->decimal == '.' ? read_with_point(reader, at, reader->end, ret_part)
				      : read_with_comma(reader, at, ret_part);
}

/* Two such spellings that differ have different doubles. */
static bool is_shortest_spelling(const char *start, const char *end, const char *item)
{
	char shortest[CHARS_BYTES];
	double value;
	memcpy(&value, item, sizeof value);
	return chars_from_double(shortest, value) - shortest == end - start &&
	       memcmp(shortest, start, (size_t)(end - start)) == 0;
}

/* Returns the number's end, or NULL. It may store eight bytes, whatever the item's size. */
HOT_INLINE const char *read_item(const struct reader *reader, const char *at, char *ret_item)
{
	const char *start = at;
	at += *at == '+' && is_digit(at[1]);
	if (number_kind_has_nan(reader->kind)) {
		at = read_part(reader, at, ret_item);
	} else {
		int64_t value = 0;
		at = chars_to_int64(at, reader->end, &value);
		memcpy(ret_item, &value, sizeof value);
		at = value >= reader->least && value <= reader->most ? at : NULL;
	}
	if (at && reader->kind == KIND_COMPLEX) {
		if (*at != '-' && (*at != '+' || at[1] == '-'))
			return NULL;
		at = read_part(reader, at + (*at == '+'), ret_item + reader->part_bytes);
		return at && *at == 'j' ? at + 1 : NULL;
	}
	if (!at || (!reader->takes_codes && *start == '0' && is_digit(start[1])))
		return NULL;
	bool is_fine = !reader->takes_fine_values && reader->kind == KIND_FLOAT &&
		       at - start > DOUBLE_EXACT_DIGITS + 1;
	return is_fine && !is_shortest_spelling(start, at, ret_item) ? NULL : at;
}

HOT_INLINE const char *read_cell(const struct reader *reader, const char *at, char *ret_item)
{
	bool quoted = *at == '"' && reader->quotes;
	at = read_item(reader, at + quoted, ret_item);
	return !at || (quoted && *at != '"') ? NULL : at + quoted;
}

HOT_INLINE const char *skip_cell(const struct reader *reader, const char *at)
{
	if (*at == '"' && reader->quotes) {
		for (at++; *at != '"'; at++)
			if ((unsigned char)*at < ' ')
				return NULL;
		return at + 1;
	}
	if (*at == '#' || *at == '`' || (reader->delimiter == ' ' && (unsigned char)*at < ' '))
		return NULL;
	while ((unsigned char)*at >= ' ' && *at != reader->delimiter)
		at++;
	return at;
}

/* Returns the start of the next row, or NULL. */
HOT_INLINE const char *read_row(const struct reader *reader, const char *at, char *ret_items)
{
	for (size_t index = 0;;) {
		while (*at == ' ')
			at++;
		size_t place = index - reader->first;
		at = place < reader->count
			     ? read_cell(reader, at, ret_items + place * reader->item_bytes)
			     : skip_cell(reader, at);
		if (!at)
			return NULL;
		if (++index == reader->width)
			break;
		if (*at++ != reader->delimiter)
			return NULL;
	}
	if (*at == '\n')
		return at + 1;
	at += *at && *at == reader->delimiter;
	at += *at == '\r';
	return *at == '\n' ? at + 1 : NULL;
}

/* Stops at the first row that is not simple. Afterwards there is room for one more. */
static int read_simple_rows(const struct reader *shared, const char **at, struct spool *items,
			    const char *name)
{
	const struct reader reader = *shared;
	size_t row_bytes = reader.count * reader.item_bytes;
	for (const char *row = *at, *next = row; next; *at = row) {
		int status = spool_reserve(items, 2 * row_bytes + sizeof(uint64_t), name);
		if (status)
			return status;
		char *item = items->data + items->used;
		const char *last = items->data + items->capacity - 2 * row_bytes - sizeof(uint64_t);
		for (; item <= last &&
		       (next = row < reader.end ? read_row(&reader, row, item) : NULL);
		     item += row_bytes)
			row = next;
		items->used = (size_t)(item - items->data);
	}
	return 0;
}

static bool read_split_cell(const struct reader *reader, const struct cell *cell,
			    struct plain *plain, char *ret_item)
{
	static const double wide_nan[2] = {NAN, 0};
	static const float narrow_nan[2] = {NAN, 0};
	if (!cell_says_missing(cell))
		return read_item(reader, cell->start, ret_item) == cell_text(cell).end;
	plain->first_gap = plain->first_gap ? plain->first_gap : cell->start;
	memcpy(ret_item, reader->part_bytes == sizeof(float) ? (const void *)narrow_nan : wide_nan,
	       reader->item_bytes);
	return plain->takes_missing && number_kind_has_nan(reader->kind);
}

/* Going by the first lines, with a little to spare. Growing a small spool costs small pages and
 * copies.
 */
static size_t expected_items(struct span body, size_t row_items)
{
	size_t bytes = min_u64(span_bytes(body), 16 * MIB), first_bytes = min_u64(bytes, 16 * KIB),
	       lines = 0;
	for (size_t i = 0; i < first_bytes; i++)
		lines += body.start[i] == '\n';
	/* A cell takes two bytes at least. */
	return first_bytes
		       ? min_u64((bytes + bytes / 16) /
					 max_u64(first_bytes / max_u64(lines, 1), 1) * row_items,
				 bytes / 2)
		       : 0;
}

/* Sets *ret_odd to the first cell that it cannot read in this dtype. */
static int read_as(struct table *table, const char **at, struct plain *plain, uint32_t dtype,
		   struct spool *items, const struct cell **ret_odd)
{
	const struct reader reader = reader_for(table, plain, dtype);
	const struct record *record = &table->record;
	*ret_odd = NULL;
	items->used = 0;
	size_t room_bytes = reader.count * reader.item_bytes + sizeof(uint64_t);
	int status = spool_reserve(
		items, room_bytes + expected_items(table->body, reader.count) * reader.item_bytes,
		table->name);
	/* Only rows_next knows a repeat of a header of years, and the comments above the first row.
	 */
	const char *header = table->header.first.start;
	struct reader of_header = reader;
	of_header.end = table->header.first.end;
	bool is_header_simple = !status && header && read_row(&of_header, header, items->data);
	for (;;) {
		if (!status)
			status = is_header_simple || *at < table->first_row
					 ? spool_reserve(items, room_bytes, table->name)
					 : read_simple_rows(&reader, at, items, table->name);
		if (!status)
			status = rows_next(table, at);
		if (status || record->kind != RECORD_CELLS)
			return status;
		for (size_t i = 0; i < reader.count; i++, items->used += reader.item_bytes) {
			*ret_odd = record_cell(record, reader.first + i);
			if (!read_split_cell(&reader, *ret_odd, plain, items->data + items->used))
				return 0;
		}
		*ret_odd = NULL;
	}
}

int plain_read(struct table *table, const char **at, struct plain *plain, struct spool *items)
{
	static const uint32_t inferred[] = {GRIDDLE_INT64, GRIDDLE_FLOAT64, GRIDDLE_COMPLEX128};
	const struct cell *odd = NULL;
	plain->is_done = false;
	/* Those words may be numbers, such as -999. */
	for (size_t i = 0; !table->options.missing && i < (plain->dtype ? 1 : COUNT_OF(inferred));
	     i++) {
		uint32_t dtype = plain->dtype ? plain->dtype : inferred[i];
		const struct reader reader = reader_for(table, plain, dtype);
		double item[2];
		if (odd && !read_split_cell(&reader, odd, plain, (char *)item))
			continue;
		const char *next = *at;
		plain->first_gap = NULL;
		int status = read_as(table, &next, plain, dtype, items, &odd);
		if (status)
			return status;
		if (!odd) {
			*at = next;
			plain->dtype = dtype;
			plain->is_done = true;
			return 0;
		}
	}
	items->used = 0;
	return 0;
}
