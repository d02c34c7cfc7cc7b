/* One item of each step that moves, finds or checks items by their positions. */
#pragma once

#include "daemon/items/values.h"

ITEM_RULE void transpose_item(const struct transpose_step *t, const void *in, void *out, uint64_t i)
{
	item_copy(out, i, in, line_position(&t->lines, i / t->lines.length, i % t->lines.length),
		  t->item_bytes);
}

ITEM_RULE uint64_t take_source(const struct take_step *take, uint64_t number)
{
	return index_resolve(column_load(&take->indices, number),
			     dtype_is_signed(take->indices.dtype), take->lines.length, take->mode);
}

/* Item i also checks index i, and returns whether that is good. */
ITEM_RULE bool take_item(const struct take_step *take, const void *in, void *out, uint64_t i)
{
	const struct lines *lines = &take->lines;
	uint64_t row = i / lines->inner, outer = row / take->indices.count;
	uint64_t k = take_source(take, take->indices_per_line ? i : row % take->indices.count);
	if (k < lines->length)
		item_copy(out, i, in, (outer * lines->length + k) * lines->inner + i % lines->inner,
			  take->item_bytes);
	if (take->indices_per_line)
		return k < lines->length;
	return i >= take->indices.count || take_source(take, i) < lines->length;
}

ITEM_RULE void pick_item(const struct pick_step *pick, const void *in, void *out, uint64_t i)
{
	uint64_t position = column_load(&pick->at, i);
	if (pick->kind == PICK_CHOSEN) {
		int64_t distance = ((const int64_t *)in)[i];
		if (distance < 0) {
			((int64_t *)out)[i] = distance;
			return;
		}
		position += distance;
	}
	if (pick->through.count)
		position = column_load(&pick->through, position);
	switch (pick->kind) {
	case PICK_ITEMS:
		item_copy(out, i, in, position, pick->out_bytes);
		break;
	case PICK_POSITIONS:
	case PICK_CHOSEN:
		bits_store(out, pick->out_bytes, i, position + pick->bound);
		break;
	case PICK_PLACES:
		bits_store(out, pick->out_bytes, i,
			   index_resolve(position, dtype_is_signed(pick->at.dtype), pick->bound,
					 pick->mode));
		break;
	case PICK_LENGTHS:
		bits_store(out, pick->out_bytes, i, column_load(&pick->at, i + 1) - position);
		break;
	case PICK_RANKS:
		bits_store(out, pick->out_bytes, position, i);
		break;
	}
}

/* Integers compare exactly, and all else as doubles with NaN last. */
ITEM_RULE bool item_is_less(const struct column *a, uint64_t i, const struct column *b, uint64_t k)
{
	if (dtype_is_float(a->dtype) || dtype_is_float(b->dtype)) {
		double x = number_load(a->items, a->dtype, i).real,
		       y = number_load(b->items, b->dtype, k).real;
		return x < y || (isnan(y) && !isnan(x));
	}
	uint64_t x = column_load(a, i), y = column_load(b, k);
	bool x_negative = dtype_is_signed(a->dtype) && (int64_t)x < 0;
	bool y_negative = dtype_is_signed(b->dtype) && (int64_t)y < 0;
	return x_negative == y_negative ? x < y : x_negative;
}

ITEM_RULE void search_item(const struct search_step *search, void *out, uint64_t i)
{
	uint64_t first = search->row_values ? i / search->row_values * search->sorted.count : 0;
	uint64_t low = first, high = first + search->sorted.count;
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		if (search->right ? !item_is_less(&search->values, i, &search->sorted, middle)
				  : item_is_less(&search->sorted, middle, &search->values, i))
			low = middle + 1;
		else
			high = middle;
	}
	bits_store(out, search->out_bytes, i, low - first);
}

ITEM_RULE bool offset_is_bad(const struct check_step *check, uint64_t i, uint64_t offset,
			     uint64_t before)
{
	if (check->kind == CHECK_FOUND_POSITIONS)
		return offset == UINT64_MAX;
	if (check->kind == CHECK_FILLED_SEGMENTS)
		return i && offset == before;
	if (check->kind == CHECK_SEGMENTS && i == check->checked.count - 1 &&
	    offset != check->bound)
		return true;
	return offset > check->bound || (i ? offset < before : offset != 0);
}

ITEM_RULE bool index_is_bad(const struct check_step *check, uint64_t index)
{
	return index_resolve(index, dtype_is_signed(check->checked.dtype), check->bound,
			     GATHER_RAISE) >= check->bound;
}

ITEM_RULE bool start_is_bad(const struct check_step *check, uint64_t start, uint64_t length)
{
	return length && (start > check->bound || length > check->bound - start);
}

/* A negative offset or start, read as unsigned, is past every bound. */
ITEM_RULE bool item_is_bad(const struct check_step *check, uint64_t i)
{
	const struct column *checked = &check->checked;
	if (check->kind == CHECK_EDGES)
		return isnan(number_load(checked->items, checked->dtype, i).real) ||
		       (i && item_is_less(checked, i, checked, i - 1));
	uint64_t item = column_load(&check->checked, i);
	if (check->kind == CHECK_INDICES)
		return index_is_bad(check, item);
	if (check->kind == CHECK_FRACTIONS) {
		double fraction = ((const double *)check->checked.items)[i];
		return !(fraction >= 0 && fraction <= 1);
	}
	if (check->kind == CHECK_STARTS) {
		uint64_t length =
			column_load(&check->segments, i + 1) - column_load(&check->segments, i);
		return start_is_bad(check, item, length);
	}
	return offset_is_bad(check, i, item, column_load(&check->checked, i - (i > 0)));
}

ITEM_RULE uint64_t segment_of(const struct column *segments, uint64_t item)
{
	uint64_t segment = 0, past = segments->count - 1;
	while (past - segment > 1) {
		uint64_t middle = segment + (past - segment) / 2;
		if (column_load(segments, middle) <= item)
			segment = middle;
		else
			past = middle;
	}
	return segment;
}

/* Keys are equal if they tie in a sort, so a run of NaNs is one segment. */
ITEM_RULE void heads_item(const struct heads_step *heads, void *out, uint64_t i)
{
	const struct column *source = &heads->source;
	if (heads->kind == HEADS_AT_NEW_KEYS)
		((uint8_t *)out)[i] = i == 0 || item_is_less(source, i - 1, source, i) ||
				      item_is_less(source, i, source, i - 1);
	else if (heads->kind == HEADS_AMONG_OFFSETS)
		((uint8_t *)out)[i] = column_load(source, segment_of(source, heads->first + i)) ==
				      heads->first + i;
	else
		((uint8_t *)out)[column_load(source, i)] = 1;
}

/* Each item finds its own segment, so its cost does not depend on how long the segments are. */
ITEM_RULE void interval_item(const struct interval_step *interval, const void *in, void *out,
			     uint64_t i)
{
	uint64_t segment = segment_of(&interval->segments, i);
	uint64_t rank = i - column_load(&interval->segments, segment);
	uint64_t from = interval->from.items ? column_load(&interval->from, segment) + rank : i;
	uint64_t to = interval->to.items ? column_load(&interval->to, segment) + rank : i;
	item_copy(out, to, in, interval->expand ? segment : from, interval->item_bytes);
}

/* Each item is a word. */
ITEM_RULE void compact_item(const struct compact_step *compact, const void *in, void *out,
			    uint32_t i)
{
	uint32_t row = i / compact->row_words;
	uint64_t earlier = row ? compact->tallies[row - 1] : 0;
	if (compact->tallies[row] > earlier &&
	    compact->tallies[compact->rows - 1] <= compact->capacity)
		bits_store(out, compact->word_bytes, i - (row - earlier) * compact->row_words,
			   bits_load(in, compact->word_bytes, i));
}
