/* Looks among the last lines for a row that is labelled as a total or has no label, and checks it
 * against the sums of the rows above. */
#include "footer.h"

#include <inttypes.h>

#include "rows.h"
#include "sums.h"
#include "util/charconv.h"

#define MOST_FOOTER_LINES 32

/* In the order of how surely a row is a total. */
enum label {
	LABEL_OTHER,
	LABEL_STATISTIC, /* as Max is below a total, and is a name above it */
	LABEL_NONE,    /* the row has numbers, no words, and an empty cell where a label might be */
	LABEL_MENTION, /* as in "Total Recall" */
	LABEL_TOTAL,
	LABEL_MEAN
};

static const char *lines_before_end(struct span text, uint64_t count)
{
	const char *start = text.start, *at = text.end;
	while (count && at > start && (unsigned char)at[-1] <= ' ')
		at--;
	for (; count && at > start; count--)
		for (at = without_line_end((struct span){start, at}).end;
		     at > start && !is_line_end(at[-1]);)
			at--;
	return at;
}

/* A spreadsheet saves the empty rows of a formatted range. */
static struct span without_empty_rows(struct span text)
{
	while (span_bytes(text) && is_one_of(text.end[-1], ",;|\"\t \r\n"))
		text.end--;
	return text;
}

static enum label label_of_cell(struct span text)
{
	static const char totals[] = "total|totals|grand total|grand totals|sum|sum "
				     "total|summe|gesamt|gesamtsumme|gesamtergebnis|"
				     "insgesamt|totaal|eindtotaal|totale|totalt|totaux|total "
				     "général|total general|total geral|somme|suma|"
				     "summa|soma|somma|razem|celkem|yhteensä|összesen|toplam|итого|"
				     "всего|合计|合計|总计|総計|합계|σ|총합계|итог|общий итог|i "
				     "alt|all|subtotal|sub-total|zwischensumme|";
	while (span_bytes(text) && is_one_of(text.end[-1], ":*=. "))
		text.end--;
	while (span_bytes(text) && is_one_of(*text.start, "*= "))
		text.start++;
	if (is_among(text, totals))
		return LABEL_TOTAL;
	if (is_among(text, "average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|"))
		return LABEL_MEAN;
	if (is_among(text, "max|min|maximum|minimum|median|count|std|stdev|"))
		return LABEL_STATISTIC;
	for (const char *end; text.start < text.end; text.start = end + (end < text.end)) {
		end = memchr(text.start, ' ', span_bytes(text));
		end = end ? end : text.end;
		struct span word = {text.start, end};
		if (is_among(word, totals) || is_among(word, "overall|ergebnis|"))
			return LABEL_MENTION;
	}
	return LABEL_OTHER;
}

/* What table->record has. */
struct survey {
	enum label label;
	uint64_t present;
	bool has_number;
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
		survey.present |= look == LOOK_MISSING ? 0 : column_bit(i);
		survey.has_value |=
			(look == LOOK_NUMBER && holds_numbers) ||
			(look == LOOK_MOMENT && dialect->moment_columns & column_bit(i));
		survey.has_number |= look == LOOK_NUMBER;
		has_text |= look > LOOK_NUMBER;
		lacks_label |=
			look == LOOK_MISSING && i < dialect->width && (i == 0 || !holds_numbers);
		enum label label =
			look > LOOK_MOMENT ? label_of_cell(cell_text(cell)) : LABEL_OTHER;
		survey.label = label > survey.label ? label : survey.label;
	}
	if (!has_text && lacks_label && survey.has_value)
		survey.label = LABEL_NONE;
	return survey;
}

static bool is_row(const struct table *table)
{
	const struct record *record = &table->record;
	return record->kind == RECORD_CELLS && record->filled &&
	       record_fits(record, table->dialect.width) &&
	       comment_sign_of(table, record->text, false) != COMMENT_SPACED;
}

static int split_next(struct table *table, const char **at)
{
	struct span rest = {*at, table->text.end};
	int status = table_split(table, comment_sign_of(table, rest, false) == COMMENT_SPACED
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

/* Database shells end with one, such as "(3 rows)". */
static bool is_row_count(struct span line)
{
	int64_t count;
	take_prefix(&line, "(");
	line.start = chars_to_int64(line.start, line.end, &count);
	if (!line.start || !(take_prefix(&line, " rows") || take_prefix(&line, " row")))
		return false;
	return take_prefix(&line, ")") || take_prefix(&line, " in set") ||
	       take_prefix(&line, " affected");
}

/* A row may lack its values too, so a note must stand apart or read like one. */
static bool is_note(const struct table *table, const struct survey *survey, bool stands_apart)
{
	const struct record *record = &table->record;
	struct span text = cell_text(record_cell(record, 0));
	bool is_lone = !record_fits(record, table->dialect.width) ||
		       (record->filled == 1 && span_bytes(text));
	if (!record_fits(record, table->dialect.width))
		text = record->text;
	const char *colon = memmem(text.start, span_bytes(text), ": ", 2);
	const char *blank = memchr(text.start, ' ', span_bytes(text));
	bool is_sentence = colon || (blank && span_has((struct span){blank + 1, text.end}, ' '));
	bool reads_like_one =
		record_fits(record, table->dialect.width)
			? (stands_apart && is_sentence) ||
				  (colon && is_among((struct span){text.start, colon},
						     "source|sources|note|notes|quelle|"))
			: colon || (stands_apart && blank);
	return is_row_count(record->text) || (is_lone && !survey->has_value && reads_like_one);
}

static int survey_tail(struct table *table, struct tail *tail)
{
	const struct record *record = &table->record;
	const char *at = lines_before_end(without_empty_rows(table->body), MOST_FOOTER_LINES);
	bool after_gap = false, was_after_gap = false;
	for (at = at > table->first_row ? at : table->first_row; at < table->text.end;
	     at = record->text.end) {
		int status = table_split(table, first_line_of((struct span){at, table->text.end}));
		if (status)
			return status;
		after_gap |= !record->filled;
		if (!record->filled ||
		    comment_sign_of(table, record->text, false) == COMMENT_SPACED)
			continue;
		struct survey survey = survey_record(table);
		bool is_candidate =
			survey.label >= LABEL_NONE && is_row(table) && at > table->first_row;
		if (is_candidate && !tail->first_candidate)
			tail->first_candidate = at;
		if ((survey.has_value || !table_value_columns(table)) && is_row(table) &&
		    (survey.label == LABEL_OTHER || survey.label == LABEL_NONE))
			tail->last_data = at;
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
	enum agreement agreement = sums_compare(sums, table, survey.label == LABEL_MEAN);
	bool is_sure = survey.label >= LABEL_TOTAL,
	     has_data_below = tail->last_data && tail->last_data > at;
	if (survey.label < LABEL_NONE || !sums->row_count ||
	    (!is_sure && (sums->row_count < 2 || sums_expect_id(sums, table))))
		return 0;
	if (survey.label == LABEL_NONE) {
		uint64_t label_columns = ~table->dialect.number_columns | 1;
		uint64_t columns = table->dialect.width < JUDGED_COLUMNS
					   ? column_bit(table->dialect.width) - 1
					   : UINT64_MAX;
		if (has_data_below ||
		    !(sums->always_filled & ~survey.present & label_columns & columns) ||
		    agreement < AGREES_PARTLY)
			return 0;
		*ret_is_total = agreement == AGREES_WHOLLY;
		return *ret_is_total ? 0 : refuse_total(table);
	}
	/* A row of totals may have a mean or a share in some column, but one sum can be chance. */
	enum agreement needed = is_sure && sums->row_count > 1 ? AGREES_PARTLY : AGREES_WHOLLY;
	*ret_is_total = agreement >= needed && !has_data_below;
	bool may_hold_values = survey.has_number || table_value_columns(table) ||
			       table->dialect.width > JUDGED_COLUMNS;
	bool is_doubtful = has_data_below ? agreement >= AGREES_PARTLY
					  : (is_sure && may_hold_values) || agreement;
	return !*ret_is_total && is_doubtful ? refuse_total(table) : 0;
}

struct subtotals {
	const char
		*first; /* the first row that has the sums of those since the last such, or NULL */
	struct sums before_block;
	bool ends_block; /* the row above is one */
};

/* Most rows can be told from a subtotal without looking at their cells. */
static bool may_mention_total(struct span row)
{
	static const char *const stems[] = {"otal", "OTAL", "umme", "rgebnis"};
	for (size_t i = 0; i < COUNT_OF(stems); i++)
		if (memmem(row.start, span_bytes(row), stems[i], strlen(stems[i])))
			return true;
	return false;
}

/* Refuses a table with two blocks of rows that each end in their own sums. No footer could mend it.
 */
static int check_subtotal(const struct table *table, const struct sums *sums,
			  struct subtotals *subtotals)
{
	const struct record *record = &table->record;
	if (subtotals->ends_block)
		subtotals->before_block = *sums;
	subtotals->ends_block = false;
	if (!may_mention_total(record->text) || survey_record(table).label < LABEL_MENTION)
		return 0;
	struct sums block = sums_since(sums, &subtotals->before_block);
	subtotals->ends_block = sums_compare(&block, table, false) >= AGREES_PARTLY;
	if (subtotals->ends_block && subtotals->first)
		return FAIL_AT(table, subtotals->first,
			       "this row and line %" PRIu64
			       " may be subtotals, or rows; remove such lines for the first, or "
			       "give --footer 0 for the second",
			       table_line(table, record->text.start));
	subtotals->first = subtotals->ends_block ? record->text.start : subtotals->first;
	return 0;
}

static int find_total(struct table *table, const struct tail *tail, const char **ret_total)
{
	struct sums sums = SUMS_OF_NO_ROWS;
	struct subtotals subtotals = {0};
	int status = 0;
	for (const char *at = table->first_row; !status && at < table->text.end;) {
		const char *row = at;
		bool is_total = false;
		status = split_next(table, &at);
		if (status || !is_row(table))
			continue;
		status = check_subtotal(table, &sums, &subtotals);
		if (!status && row >= tail->first_candidate)
			status = judge_row(table, tail, &sums, &is_total);
		if (is_total) {
			*ret_total = row;
			break;
		}
		sums_add(&sums, table);
	}
	return status;
}

/* What looked like notes may be lines within a cell. */
static int check_notes(struct table *table, struct tail *tail)
{
	const char *at = span_has(table->body, '"') ? table->first_row : tail->notes;
	int status = 0;
	while (!status && at < tail->notes)
		status = split_next(table, &at);
	tail->notes = at == tail->notes ? at : NULL;
	return status;
}

static int take_given_footer(struct table *table)
{
	uint64_t count = table->options.footer_lines;
	struct span filled = without_empty_rows(table->body);
	const char *end = lines_before_end(table->body, count);
	/* No one would give the option to leave out only empty rows, so those were not counted. */
	table->body.end = count && end >= filled.end ? lines_before_end(filled, count) : end;
	if (table->first_row < filled.end && table->body.end <= table->first_row)
		return FAIL("%s: has no rows above its last %" PRIu64 " lines", table->name, count);
	return 0;
}

int footer_find(struct table *table)
{
	const struct input_options *options = &table->options;
	if (options->footer_is_given)
		return take_given_footer(table);
	if (table->dialect.width == 1)
		return 0;

	struct tail tail = {0};
	const char *total = NULL;
	int status = survey_tail(table, &tail);
	if (!status && tail.first_candidate)
		status = find_total(table, &tail, &total);
	if (!status && !total && tail.notes)
		status = check_notes(table, &tail);
	if (status || !(total || tail.notes))
		return status;
	table->body.end = total ? total : tail.notes;
	if (options->text_use != TEXT_ROWS)
		table_report(table, table->body.end,
			     "leaving out %s below the table; --footer 0 reads every line",
			     total ? "the totals and any notes" : "the notes");
	return 0;
}
