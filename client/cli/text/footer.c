/* Looks among the last lines for a row that is labelled as a total or has no label, and checks it
 * against the sums of the rows above. */
#include "footer.h"

#include <inttypes.h>
#include <math.h>

#include "number.h"
#include "rows.h"

#define MOST_FOOTER_LINES 32

/* A total that is off by less than this part may have been made from unrounded numbers. */
#define NEAR_PART 0.01

enum label {
	LABEL_OTHER,
	LABEL_NONE,    /* the row has numbers, no words, and an empty cell where a label might be */
	LABEL_MENTION, /* as in "Total Recall" */
	LABEL_TOTAL,
	LABEL_MEAN
};

/* Of the rows so far. Which decimal mark a column has is not known yet, so both are tried. */
struct sums {
	uint64_t row_count;
	uint64_t always_filled;
	struct {
		double sum, size;
		uint64_t count;
	} columns[JUDGED_COLUMNS][2];
};

enum agreement {
	AGREES_NOT,
	AGREES_NEARLY,
	AGREES_PARTLY,
	AGREES_WHOLLY
};

static const char *lines_before_end(const struct table *table, uint64_t count)
{
	const char *start = table->body.start, *at = table->body.end;
	while (count && at > start && (unsigned char)at[-1] <= ' ')
		at--;
	for (; count && at > start; count--)
		for (at = without_line_end((struct span){start, at}).end;
		     at > start && !is_line_end(at[-1]);)
			at--;
	return at;
}

static enum label label_of_cell(struct span text)
{
	static const char totals[] = "total|totals|grand total|grand totals|sum|sum "
				     "total|summe|gesamt|gesamtsumme|gesamtergebnis|"
				     "insgesamt|totaal|eindtotaal|totale|totalt|totaux|total "
				     "général|total general|total geral|somme|suma|"
				     "summa|soma|somma|razem|celkem|yhteensä|összesen|toplam|итого|"
				     "всего|合计|合計|总计|総計|합계|σ|";
	while (span_bytes(text) && is_one_of(text.end[-1], ":*=. "))
		text.end--;
	while (span_bytes(text) && is_one_of(*text.start, "*= "))
		text.start++;
	if (is_among(text, totals))
		return LABEL_TOTAL;
	if (is_among(text, "average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|"))
		return LABEL_MEAN;
	for (const char *end; text.start < text.end; text.start = end + (end < text.end)) {
		end = memchr(text.start, ' ', span_bytes(text));
		end = end ? end : text.end;
		struct span word = {text.start, end};
		if (is_among(word, totals) || is_among(word, "all|overall|subtotal|ergebnis|"))
			return LABEL_MENTION;
	}
	return LABEL_OTHER;
}

/* What table->record has. */
struct survey {
	enum label label;
	uint64_t present;
	bool has_value; /* in a column of them */
};

static struct survey survey_record(const struct table *table)
{
	const struct record *record = &table->record;
	const struct dialect *dialect = &table->dialect;
	struct survey survey = {0};
	bool has_text = false, lacks_label = false;
	for (size_t i = 0; i < min_u64(record->width, JUDGED_COLUMNS); i++) {
		const struct cell *cell = record_cell(record, i);
		enum cell_look look = cell_look(cell, table->options.missing);
		bool holds_numbers = dialect->number_columns & column_bit(i);
		survey.present |= cell->bytes ? column_bit(i) : 0;
		survey.has_value |=
			(look == LOOK_NUMBER && holds_numbers) ||
			(look == LOOK_MOMENT && dialect->moment_columns & column_bit(i));
		has_text |= look > LOOK_NUMBER;
		lacks_label |= !cell->bytes && i < dialect->width && (i == 0 || !holds_numbers);
		if (look > LOOK_MOMENT && survey.label < LABEL_TOTAL)
			survey.label = max_u64(survey.label, label_of_cell(cell_text(cell)));
	}
	if (!has_text && lacks_label && survey.has_value)
		survey.label = LABEL_NONE;
	return survey;
}

static bool read_number(const struct cell *cell, size_t mark, struct number *ret_number)
{
	return cell->bytes &&
	       (number_scan(cell_text(cell), ".,"[mark], ret_number) ||
		number_scan(cell_text(cell), ",."[mark], ret_number)) &&
	       isfinite(ret_number->value);
}

static void add_row(const struct table *table, struct sums *sums)
{
	const struct record *record = &table->record;
	sums->row_count++;
	for (size_t i = 0; i < min_u64(table->dialect.width, JUDGED_COLUMNS); i++) {
		const struct cell *cell = record_cell(record, i);
		sums->always_filled &= cell->bytes ? UINT64_MAX : ~column_bit(i);
		struct number number;
		for (size_t mark = 0; mark < 2 && table->dialect.number_columns & column_bit(i) &&
				      read_number(cell, mark, &number);
		     mark++) {
			sums->columns[i][mark].sum += number.value;
			sums->columns[i][mark].size += fabs(number.value);
			sums->columns[i][mark].count++;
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
				   enum label label)
{
	enum agreement best = AGREES_NOT;
	struct number number;
	for (size_t mark = 0; mark < 2 && read_number(cell, mark, &number); mark++) {
		double count = (double)sums->columns[index][mark].count,
		       size = sums->columns[index][mark].size;
		double expected =
			sums->columns[index][mark].sum / (label == LABEL_MEAN && count ? count : 1);
		double error = fabs(number.value - expected);
		if (size > 0 && error <= rounding_of(&number) + size * 1e-14)
			return AGREES_WHOLLY;
		if (size > 0 && error <= fabs(expected) * NEAR_PART)
			best = AGREES_NEARLY;
	}
	return best;
}

static enum agreement compare_row(const struct table *table, const struct sums *sums,
				  enum label label)
{
	enum agreement best = AGREES_NOT;
	bool all_agree = true;
	for (size_t i = 0; i < min_u64(table->dialect.width, JUDGED_COLUMNS); i++) {
		const struct cell *cell = record_cell(&table->record, i);
		if (!(table->dialect.number_columns & column_bit(i)) || !cell->bytes)
			continue;
		enum agreement agreement = compare_cell(cell, sums, i, label);
		all_agree &= agreement == AGREES_WHOLLY;
		best = agreement > best ? agreement : best;
	}
	return best == AGREES_WHOLLY && !all_agree ? AGREES_PARTLY : best;
}

static bool is_row(const struct table *table)
{
	const struct record *record = &table->record;
	return record->kind == RECORD_CELLS && record->filled &&
	       record_fits(record, table->dialect.width) &&
	       comment_sign_of(table, record->text, false) != SIGN_SPACED;
}

static int split_next(struct table *table, const char **at)
{
	struct span rest = {*at, table->text.end};
	int status = table_split(table, comment_sign_of(table, rest, false) == SIGN_SPACED
						? first_line_of(rest)
						: rest);
	*at = table->record.text.end;
	return status;
}

/* The last lines, each taken by itself. */
struct tail {
	const char *first_candidate; /* for a row of totals, or NULL */
	const char *last_data; /* the last row that has a value and is no such candidate, or NULL */
	const char *notes;     /* the first of the lines at the end that are notes, or NULL */
};

/* A row may lack its values too, so a note must stand apart or read like one. */
static bool is_note(const struct table *table, const struct survey *survey, bool stands_apart)
{
	const struct record *record = &table->record;
	struct span text = cell_text(record_cell(record, 0));
	bool is_lone = !record_fits(record, table->dialect.width) ||
		       (record->filled == 1 && span_bytes(text));
	if (!record_fits(record, table->dialect.width))
		text = record->text;
	return is_lone && !survey->has_value &&
	       (memmem(text.start, span_bytes(text), ": ", 2) ||
		(stands_apart && span_has(text, ' ')));
}

static int survey_tail(struct table *table, struct tail *tail)
{
	const struct record *record = &table->record;
	const char *at = lines_before_end(table, MOST_FOOTER_LINES);
	bool after_gap = false, was_after_gap = false;
	for (at = at > table->first_row ? at : table->first_row; at < table->text.end;
	     at = record->text.end) {
		int status = table_split(table, first_line_of((struct span){at, table->text.end}));
		if (status)
			return status;
		after_gap |= !record->filled;
		if (!record->filled || comment_sign_of(table, record->text, false) == SIGN_SPACED)
			continue;
		struct survey survey = survey_record(table);
		bool is_candidate = survey.label && is_row(table) && at > table->first_row;
		if (is_candidate && !tail->first_candidate)
			tail->first_candidate = at;
		if (survey.has_value && is_row(table)) {
			tail->last_data = survey.label <= LABEL_NONE ? at : tail->last_data;
		}
		if (at == table->first_row || record->kind != RECORD_CELLS ||
		    !is_note(table, &survey, tail->notes || (after_gap && !was_after_gap)))
			tail->notes = NULL;
		else if (!tail->notes)
			tail->notes = at;
		was_after_gap = after_gap;
		after_gap = false;
	}
	return 0;
}

static int refuse_total(const struct table *table)
{
	struct span row = without_line_end(table->record.text);
	return FAIL_AT(table, row.start,
		       "'%s' may be a total that ends the table, or a row; give --footer %" PRIu64
		       " for the first, or --footer 0 for the second",
		       excerpt_of(row.start, row.end).text, rows_lines_from(table, row.start));
}

static int judge_row(const struct table *table, const struct tail *tail, const struct sums *sums,
		     bool *ret_is_total)
{
	const char *at = table->record.text.start;
	struct survey survey = survey_record(table);
	enum agreement agreement = compare_row(table, sums, survey.label);
	bool is_sure = survey.label >= LABEL_TOTAL,
	     has_data_below = tail->last_data && tail->last_data > at;
	if (!survey.label || !sums->row_count ||
	    (!is_sure && (sums->row_count < 2 || has_data_below)))
		return 0;
	if (survey.label == LABEL_NONE) {
		uint64_t label_columns = ~table->dialect.number_columns | 1;
		uint64_t columns = table->dialect.width < JUDGED_COLUMNS
					   ? column_bit(table->dialect.width) - 1
					   : UINT64_MAX;
		if (!(sums->always_filled & ~survey.present & label_columns & columns) ||
		    agreement < AGREES_PARTLY)
			return 0;
		*ret_is_total = agreement == AGREES_WHOLLY;
		return *ret_is_total ? 0 : refuse_total(table);
	}
	*ret_is_total = agreement >= AGREES_PARTLY && !has_data_below;
	bool is_doubtful = has_data_below ? agreement >= AGREES_PARTLY : is_sure || agreement;
	return !*ret_is_total && is_doubtful ? refuse_total(table) : 0;
}

static int find_total(struct table *table, const struct tail *tail, const char **ret_total)
{
	struct sums sums = {.always_filled = UINT64_MAX};
	int status = 0;
	for (const char *at = table->first_row; !status && at < table->text.end;) {
		const char *row = at;
		bool is_total = false;
		status = split_next(table, &at);
		if (status || !is_row(table))
			continue;
		if (row >= tail->first_candidate)
			status = judge_row(table, tail, &sums, &is_total);
		if (is_total) {
			*ret_total = row;
			break;
		}
		add_row(table, &sums);
	}
	return status;
}

int footer_find(struct table *table)
{
	const struct input_options *options = &table->options;
	if (options->footer_is_given)
		table->body.end = lines_before_end(table, options->footer_lines);
	if (options->footer_is_given || table->dialect.width == 1)
		return 0;

	struct tail tail = {0};
	const char *total = NULL;
	int status = survey_tail(table, &tail);
	if (!status && tail.first_candidate && table->dialect.number_columns)
		status = find_total(table, &tail, &total);
	if (status || !(total || tail.notes))
		return status;
	table->body.end = total ? total : tail.notes;
	if (options->text_use != TEXT_ROWS)
		table_report(table, table->body.end,
			     "leaving out %s below the table; --footer 0 reads every line",
			     total ? "the totals and any notes" : "the notes");
	return 0;
}
