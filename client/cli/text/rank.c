/* Ranks cells by sorting the distinct ones, which are often few. */
#include "rank.h"

#include <math.h>

struct ranker {
	const struct cell *cells;
	enum rank_order order;
};

/* A quote inside quotes is written twice. */
static int compare_bytes(const struct cell *a, const struct cell *b)
{
	const char *x = a->text.start, *y = b->text.start;
	for (; x < a->text.end && y < b->text.end; x++, y++) {
		if (*x != *y)
			return (unsigned char)*x - (unsigned char)*y;
		if (*x == '"') {
			x += a->quoted;
			y += b->quoted;
		}
	}
	return (x < a->text.end) - (y < b->text.end);
}

/* Leaves the significant digits, and returns -1, 0 or 1. */
static int take_sign(struct span *text)
{
	int sign = *text->start == '-' ? -1 : 1;
	while (text->start < text->end && *text->start < '1')
		text->start++;
	return text->start < text->end ? sign : 0;
}

static int compare_integers(struct span a, struct span b)
{
	int sign = take_sign(&a), other_sign = take_sign(&b);
	if (sign != other_sign)
		return sign - other_sign;
	if (span_bytes(a) != span_bytes(b))
		return span_bytes(a) < span_bytes(b) ? -sign : sign;
	return sign < 0 ? memcmp(b.start, a.start, span_bytes(a))
			: memcmp(a.start, b.start, span_bytes(a));
}

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct ranker *ranker = context;
	const struct cell *a = &ranker->cells[*(const size_t *)first];
	const struct cell *b = &ranker->cells[*(const size_t *)second];
	return ranker->order == RANK_BYTES ? compare_bytes(a, b)
					   : compare_integers(a->text, b->text);
}

/* FNV-1a. */
static size_t hash_of(struct span text)
{
	uint64_t hash = 0xcbf29ce484222325;
	for (const char *at = text.start; at < text.end; at++)
		hash = (hash ^ (unsigned char)*at) * 0x100000001b3;
	return hash ^ hash >> 32;
}

/* Sets twins[row] to that row or an earlier one with the same text. A cache that forgets is enough,
 * as the sort finds the twins that it missed, and no input can make it slow. */
static void find_twins(const struct cell *cells, size_t count, size_t *twins)
{
	static size_t recent[1 << 16];
	for (size_t row = 0; row < count; row++) {
		size_t *slot = &recent[hash_of(cells[row].text) % COUNT_OF(recent)];
		if (*slot >= row || twins[*slot] != *slot ||
		    compare_bytes(&cells[*slot], &cells[row]) != 0)
			*slot = row;
		twins[row] = *slot;
	}
}

int rank_cells(const struct cell *cells, size_t count, enum rank_order order, double *ret_ranks)
{
	size_t *twins = calloc(2 * count + 1, sizeof *twins);
	if (!twins)
		return FAIL("out of memory");
	find_twins(cells, count, twins);

	size_t *sorted = twins + count;
	size_t distinct = 0;
	for (size_t row = 0; row < count; row++) {
		ret_ranks[row] = NAN;
		if (twins[row] == row && span_bytes(cells[row].text))
			sorted[distinct++] = row;
	}
	struct ranker ranker = {cells, order};
	qsort_r(sorted, distinct, sizeof *sorted, compare_rows, &ranker);

	for (size_t i = 0, rank = 0; i < distinct; i++) {
		rank += i > 0 && compare_rows(&sorted[i - 1], &sorted[i], &ranker) != 0;
		ret_ranks[sorted[i]] = (double)rank;
	}
	for (size_t row = 0; row < count; row++)
		ret_ranks[row] = ret_ranks[twins[row]];
	free(twins);
	return 0;
}
