/* Adds up cells as doubles, and allows for the rounding of what a total shows. */
#include "sums.h"

#include <math.h>

#include "number.h"

/* A total that is off by less than this part may have been made from unrounded numbers. */
#define NEAR_PART 0.01

static bool read_number(const struct cell *cell, size_t mark, struct number *ret_number)
{
	return cell->bytes &&
	       (number_scan(cell_text(cell), ".,"[mark], ret_number) ||
		number_scan(cell_text(cell), ",."[mark], ret_number)) &&
	       isfinite(ret_number->value);
}

static bool is_next(const struct sums *sums, size_t column, int64_t whole)
{
	return whole > sums->lasts[column] && whole - 1 == sums->lasts[column];
}

bool sums_expect_id(const struct sums *sums, const struct table *table)
{
	int64_t whole;
	for (size_t i = 0; i < min_u64(table->dialect.width, JUDGED_COLUMNS); i++)
		if (sums->counting & column_bit(i) &&
		    cell_is_whole(record_cell(&table->record, i), &whole) &&
		    is_next(sums, i, whole))
			return true;
	return false;
}

void sums_add(struct sums *sums, const struct table *table)
{
	const struct record *record = &table->record;
	sums->row_count++;
	for (size_t i = 0; i < min_u64(table->dialect.width, JUDGED_COLUMNS); i++) {
		const struct cell *cell = record_cell(record, i);
		sums->always_filled &= cell_says_missing(cell) ? ~column_bit(i) : UINT64_MAX;
		int64_t whole = 0;
		if (!cell_is_whole(cell, &whole) ||
		    (sums->row_count > 1 && !is_next(sums, i, whole)))
			sums->counting &= ~column_bit(i);
		sums->lasts[i] = whole;
		struct number number;
		for (size_t mark = 0; mark < 2 && read_number(cell, mark, &number); mark++) {
			sums->columns[i][mark].sum += number.value;
			sums->columns[i][mark].size += fabs(number.value);
			sums->columns[i][mark].count++;
			sums->columns[i][mark].nonzero_count += number.value != 0;
		}
	}
}

/* Half of the last place that a number shows. */
static double rounding_of(const struct number *number)
{
	const char *point = memchr(number->real.start, '.', span_bytes(number->real));
	double rounding = 0.5;
	for (const char *at = point ? point + 1 : number->real.end;
	     at < number->real.end && is_digit(*at); at++)
		rounding /= 10;
	return rounding;
}

static enum agreement compare_cell(const struct cell *cell, const struct sums *sums, size_t index,
				   enum comparison comparison)
{
	if (comparison == AS_SUMS_OF_SEVERAL && sums->columns[index][0].nonzero_count < 2)
		return AGREES_NOT;
	bool are_means = comparison == AS_MEANS;
	enum agreement best = AGREES_NOT;
	struct number number;
	for (size_t mark = 0; mark < 2 && read_number(cell, mark, &number); mark++) {
		double count = (double)sums->columns[index][mark].count,
		       size = sums->columns[index][mark].size;
		double expected = sums->columns[index][mark].sum / (are_means && count ? count : 1);
		double error = fabs(number.value - expected);
		/* A whole number is too often near a mean by chance. */
		double rounding = are_means && number.form == FORM_WHOLE ? 0 : rounding_of(&number);
		if (size > 0 && error <= rounding + size * 1e-14)
			return AGREES_WHOLLY;
		if (size > 0 && error <= fabs(expected) * NEAR_PART)
			best = AGREES_NEARLY;
	}
	return best;
}

enum agreement sums_compare(const struct sums *sums, const struct table *table,
			    enum comparison comparison)
{
	enum agreement best = AGREES_NOT;
	bool all_agree = true;
	for (size_t i = 0; i < min_u64(table->dialect.width, JUDGED_COLUMNS); i++) {
		const struct cell *cell = record_cell(&table->record, i);
		if (!sums->columns[i][0].count || cell_look(cell, NULL) != LOOK_NUMBER)
			continue;
		enum agreement agreement = compare_cell(cell, sums, i, comparison);
		all_agree &= agreement == AGREES_WHOLLY;
		if (agreement > best)
			best = agreement;
	}
	if (best == AGREES_WHOLLY && !all_agree)
		return AGREES_PARTLY;
	return best;
}

struct sums sums_since(const struct sums *sums, const struct sums *earlier)
{
	struct sums block = *sums;
	for (size_t i = 0; i < JUDGED_COLUMNS; i++) {
		for (size_t mark = 0; mark < 2; mark++) {
			block.columns[i][mark].sum -= earlier->columns[i][mark].sum;
			block.columns[i][mark].nonzero_count -=
				earlier->columns[i][mark].nonzero_count;
			block.columns[i][mark].size -= earlier->columns[i][mark].size;
		}
	}
	return block;
}
