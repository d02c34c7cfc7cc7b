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
	LABEL_VAGUE,     /* its first cell is empty, but it has words too, such as a currency */
	LABEL_NONE,    /* the row has numbers, no words, and an empty cell where a label might be */
	LABEL_MENTION, /* as in "Total Recall" */
	LABEL_SUMMARY, /* Average or All, which may also be grades or groups */
	LABEL_TOTAL
};

static const char *lines_before_end(struct span text, uint64_t count)
{
	const char *start = text.start, *at = text.end;
	while (count && at > start && is_white_space(at[-1]))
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

/* As in Subtotal and Endsumme. It is quick enough to try on every row. */
static bool may_mention_total(struct span row)
{
	static const char *const stems[] = {"otal", "OTAL", "umme", "rgebnis"};
	for (size_t i = 0; i < COUNT_OF(stems); i++)
		if (memmem(row.start, span_bytes(row), stems[i], strlen(stems[i])))
			return true;
	return false;
}

static enum label label_of_cell(struct span text)
{
	static const char totals[] =
		"total|totals|grand total|grand totals|sum|sum total|subtotal|sub-total|summe|"
		"gesamt|gesamtsumme|gesamtergebnis|insgesamt|zwischensumme|totaal|eindtotaal|"
		"totale|totalt|totaux|total général|total general|total geral|somme|suma|summa|"
		"soma|somma|razem|celkem|yhteensä|összesen|végösszeg|toplam|i alt|σ|"
		"итого|всего|итог|общий итог|合计|合計|总计|總計|總和|総計|합계|총합계|";
	while (span_bytes(text) && is_one_of(text.end[-1], ":*=. "))
		text.end--;
	while (span_bytes(text) && is_one_of(*text.start, "*= "))
		text.start++;
	if (is_among(text, totals))
		return LABEL_TOTAL;
	/* Spreadsheets and databases name a total by its formula. */
	const char *bracket = memchr(text.start, '(', span_bytes(text));
	if (bracket && is_among((struct span){text.start, bracket}, totals))
		return LABEL_MENTION;
	if (is_among(text, "all|average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|"))
		return LABEL_SUMMARY;
	if (is_among(text, "max|min|maximum|minimum|median|count|std|stdev|"))
		return LABEL_STATISTIC;
	for (const char *end; text.start < text.end; text.start = end + (end < text.end)) {
		end = memchr(text.start, ' ', span_bytes(text));
		end = end ? end : text.end;
		struct span word = {text.start, end};
		if (is_among(word, totals) || may_mention_total(word) ||
		    is_among(word,
			     "all|overall|tot|ytd|gesamtbetrag|zusammen|ensemble|ogółem|jumlah|"))
			return LABEL_MENTION;
	}
	return LABEL_OTHER;
}

static bool may_hold_label(const struct table *table, size_t column)
{
	const struct dialect *dialect = &table->dialect;
	return column < dialect->width &&
	       (column == 0 || !(dialect->number_columns & column_bit(column)));
}

/* Whether table->record has an empty cell, or a database's NULL, where a label might be. */
static bool lacks_label(const struct table *table)
{
	for (size_t i = 0; i < min_u64(table->record.width, JUDGED_COLUMNS); i++) {
		const struct cell *cell = record_cell(&table->record, i);
		if (may_hold_label(table, i) && cell_says_missing(cell) &&
		    (!cell->bytes || is_among(cell_text(cell), "null|\\n|")))
			return true;
	}
	return false;
}

/* What table->record has. */
struct survey {
	enum label label;
	uint64_t present;
	size_t text_count;
	bool has_number;
	bool has_value; /* in a column of them */
};

static struct survey survey_record(const struct table *table)
{
	const struct record *record = &table->record;
	const struct dialect *dialect = &table->dialect;
	struct survey survey = {0};
	size_t summary_count = 0;
	for (size_t i = 0; i < min_u64(record->width, JUDGED_COLUMNS); i++) {
		const struct cell *cell = record_cell(record, i);
		enum cell_look look = cell_look(cell, table->options.missing);
		bool holds_numbers = dialect->number_columns & column_bit(i);
		survey.present |= look == LOOK_MISSING ? 0 : column_bit(i);
		survey.has_value |=
			(look == LOOK_NUMBER && holds_numbers) ||
			(look == LOOK_MOMENT && dialect->moment_columns & column_bit(i));
		survey.has_number |= look == LOOK_NUMBER;
		survey.text_count += look > LOOK_NUMBER;
		enum label label =
			look > LOOK_MOMENT ? label_of_cell(cell_text(cell)) : LABEL_OTHER;
		summary_count += label == LABEL_SUMMARY;
		if (label > survey.label)
			survey.label = label;
	}
	if (survey.label == LABEL_SUMMARY && survey.text_count > summary_count)
		survey.label = LABEL_OTHER;
	if (!survey.text_count && survey.has_value && lacks_label(table))
		survey.label = LABEL_NONE;
	else if (survey.label == LABEL_OTHER && survey.has_value && !(survey.present & 1) &&
		 lacks_label(table))
		survey.label = LABEL_VAGUE;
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
	enum label first_label;      /* of the first row of all */
	bool first_may_be_total;     /* of the rows below it */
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

/* Years and ids may label rows. A gap among fractions is a missing value, as a column of
 * differences begins with, and so is not worth summing the table for. */
static bool begins_with_fraction(const struct table *table)
{
	const struct cell *cell = record_cell(&table->record, 0);
	int64_t whole;
	return cell_look(cell, table->options.missing) == LOOK_NUMBER &&
	       !cell_is_whole(cell, &whole);
}

static int survey_tail(struct table *table, struct tail *tail)
{
	const struct record *record = &table->record;
	const char *at = lines_before_end(without_empty_rows(table->body), MOST_FOOTER_LINES);
	bool after_gap = false, was_after_gap = false;
	if (table_split(table, first_line_of((struct span){table->first_row, table->text.end})))
		return EXIT_FAILED;
	tail->first_label = survey_record(table).label;
	tail->first_may_be_total = tail->first_label >= LABEL_VAGUE && !table->options.header_rows;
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
			survey.label >= LABEL_VAGUE && is_row(table) && at > table->first_row;
		if (tail->first_label <= LABEL_NONE && is_row(table) && begins_with_fraction(table))
			tail->first_may_be_total = false;
		if (is_candidate && !tail->first_candidate)
			tail->first_candidate = at;
		if ((survey.has_value || !table_value_columns(table)) && is_row(table) &&
		    survey.label != LABEL_STATISTIC && survey.label < LABEL_SUMMARY)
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

static int refuse_total(const struct table *table, const char *at)
{
	struct span row = without_line_end(first_line_of((struct span){at, table->text.end}));
	struct excerpt excerpt = excerpt_of(row.start, row.end);
	if (at == table->first_row)
		return FAIL_AT(table, at,
			       "'%s' may be the total of the rows below, or a row; give "
			       "--header-rows %" PRIu64
			       " for the first, or --footer 0 for the second",
			       excerpt.text, table_line(table, at));
	return FAIL_AT(table, at,
		       "'%s' may be a total that ends the table, or a row; give --footer %" PRIu64
		       " for the first, or --footer 0 for the second",
		       excerpt.text, rows_lines_from(table, at));
}

enum finding {
	FOUND_ROW,
	FOUND_TOTAL,
	FOUND_EITHER
};

/* A row without a label counts only where every row above has one. */
static bool lacks_usual_label(const struct table *table, const struct survey *survey,
			      const struct sums *sums)
{
	uint64_t columns = column_bit(table->dialect.width) - 1;
	return sums->always_filled & ~survey->present & (~table->dialect.number_columns | 1) &
	       columns;
}

/* Of table->record. A row of totals may have a mean or a share in some column, but without a clear
 * label one sum can be chance. */
static enum finding judge_row(const struct table *table, const struct survey *survey,
			      const struct sums *sums, bool has_data_below)
{
	enum label label = survey->label;
	bool is_clear = label >= LABEL_SUMMARY;
	if (label < LABEL_VAGUE || !sums->row_count || (label == LABEL_SUMMARY && has_data_below) ||
	    (!is_clear && (sums->row_count < 2 || sums_expect_id(sums, table))) ||
	    (label <= LABEL_NONE && !lacks_usual_label(table, survey, sums)))
		return FOUND_ROW;

	enum agreement agreement =
		sums_compare(sums, table, is_clear ? AS_SUMS : AS_SUMS_OF_SEVERAL);
	if (label == LABEL_VAGUE)
		return agreement == AGREES_WHOLLY && !has_data_below ? FOUND_EITHER : FOUND_ROW;
	if (label == LABEL_SUMMARY && agreement < AGREES_PARTLY)
		agreement = sums_compare(sums, table, AS_MEANS);
	if (!has_data_below &&
	    agreement >= (is_clear && sums->row_count > 1 ? AGREES_PARTLY : AGREES_WHOLLY))
		return FOUND_TOTAL;
	if (label == LABEL_NONE && agreement < AGREES_WHOLLY &&
	    (has_data_below || survey->present & 1))
		return FOUND_ROW;
	if (has_data_below || label == LABEL_NONE)
		return agreement >= AGREES_PARTLY ? FOUND_EITHER : FOUND_ROW;
	bool may_hold_values = survey->has_number || table_value_columns(table) ||
			       table->dialect.width > JUDGED_COLUMNS;
	return agreement || (is_clear && may_hold_values) ? FOUND_EITHER : FOUND_ROW;
}

struct subtotals {
	const char *first; /* the first row that has the sums of its block, or NULL */
	struct sums before_block, block;
	bool ends_block;   /* the row above is one */
	bool is_no_chance; /* some such row has a label that says so, or sums several numbers */
};

/* Refuses a table in which two rows have the sums of the block above them. */
static int check_subtotal(const struct table *table, const struct sums *sums,
			  struct subtotals *subtotals)
{
	const struct record *record = &table->record;
	bool follows_subtotal = subtotals->ends_block;
	if (follows_subtotal)
		subtotals->before_block = *sums;
	subtotals->ends_block = false;
	bool has_label =
		may_mention_total(record->text) && survey_record(table).label >= LABEL_MENTION;
	/* SQL's ROLLUP leaves a label out. */
	if (!has_label && !lacks_label(table))
		return 0;
	/* Where there is only one group, the grand total repeats its subtotal. */
	struct sums *block = &subtotals->block;
	if (!follows_subtotal)
		*block = sums_since(sums, &subtotals->before_block);
	subtotals->ends_block =
		sums_compare(block, table, AS_SUMS) >= (has_label ? AGREES_PARTLY : AGREES_WHOLLY);
	subtotals->is_no_chance |=
		subtotals->ends_block &&
		(has_label || sums_compare(block, table, AS_SUMS_OF_SEVERAL) == AGREES_WHOLLY);
	if (subtotals->ends_block && subtotals->first && subtotals->is_no_chance)
		return FAIL_AT(table, subtotals->first,
			       "this row and line %" PRIu64
			       " may be subtotals, or rows; remove such lines for the first, or "
			       "give --footer 0 for the second",
			       table_line(table, record->text.start));
	if (subtotals->ends_block && !subtotals->first)
		subtotals->first = record->text.start;
	return 0;
}

/* Of table->record, which stands above the others. Without a clear label one sum can be chance. */
static bool has_sums_of(const struct sums *others, const struct table *table, enum label label)
{
	return label == LABEL_TOTAL
		       ? sums_compare(others, table, AS_SUMS) >= AGREES_PARTLY
		       : sums_compare(others, table, AS_SUMS_OF_SEVERAL) == AGREES_WHOLLY;
}

/* Goes on past a doubtful row, since subtotals below it would change what to advise. */
static int find_total(struct table *table, const struct tail *tail, const char **ret_total)
{
	struct sums sums = SUMS_OF_NO_ROWS, after_first = sums;
	struct subtotals subtotals = {0};
	const char *doubtful = NULL;
	bool has_such_rows = false; /* labelled Average or All */
	int status = 0;
	for (const char *at = table->first_row; !status && !*ret_total && at < table->text.end;) {
		const char *row = at;
		status = split_next(table, &at);
		if (status || !is_row(table))
			continue;
		status = check_subtotal(table, &sums, &subtotals);
		if (!doubtful && tail->first_candidate && row >= tail->first_candidate) {
			struct survey survey = survey_record(table);
			bool has_data_below = tail->last_data && tail->last_data > row;
			bool is_summary = survey.label == LABEL_SUMMARY;
			enum finding finding =
				is_summary && (has_such_rows || tail->first_label == LABEL_SUMMARY)
					? FOUND_ROW
					: judge_row(table, &survey, &sums, has_data_below);
			has_such_rows |= is_summary;
			doubtful = finding == FOUND_EITHER ? row : NULL;
			*ret_total = finding == FOUND_TOTAL ? row : NULL;
		}
		sums_add(&sums, table);
		if (sums.row_count == 1)
			after_first = sums;
	}
	if (!status && tail->first_may_be_total && !doubtful && !*ret_total && sums.row_count > 2) {
		const char *at = table->first_row;
		struct sums others = sums_since(&sums, &after_first);
		status = split_next(table, &at);
		if (!status && is_row(table) && has_sums_of(&others, table, tail->first_label))
			doubtful = table->first_row;
	}
	return !status && doubtful ? refuse_total(table, doubtful) : status;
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
	if (!status && (tail.first_candidate || tail.first_may_be_total))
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

int footer_note_first_row(struct table *table)
{
	int status =
		table_split(table, first_line_of((struct span){table->first_row, table->text.end}));
	struct survey survey = !status && is_row(table) ? survey_record(table) : (struct survey){0};
	table->first_row_has_label = survey.present & 1 && survey.label == LABEL_OTHER &&
				     !(table_value_columns(table) & 1);
	return status;
}

int footer_hold_back(struct table *table)
{
	const char *at = lines_before_end(without_empty_rows(table->body), MOST_FOOTER_LINES),
		   *held = NULL;
	for (; table->dialect.width > 1 && at < table->text.end; at = table->record.text.end) {
		int status = table_split(table, first_line_of((struct span){at, table->text.end}));
		if (status)
			return status;
		struct survey survey = is_row(table) ? survey_record(table) : (struct survey){0};
		bool lacks_time = survey.label == LABEL_NONE &&
				  table_value_columns(table) & ~survey.present & 1;
		bool lacks_first = (survey.label == LABEL_VAGUE || survey.label == LABEL_NONE) &&
				   !(survey.present & 1);
		bool is_odd_one_out = survey.has_value && table->first_row_has_label &&
				      (survey.label == LABEL_SUMMARY || lacks_first);
		if (survey.label == LABEL_TOTAL || lacks_time || is_odd_one_out)
			held = held ? held : at;
		else if (survey.has_value && (!survey.label || survey.label == LABEL_VAGUE))
			held = NULL;
	}
	if (held && table->is_complete)
		return FAIL_AT(
			table, held,
			"may be a total that ends the table, or a row; give --footer %" PRIu64
			" for the first, or --footer 0 for the second",
			rows_lines_from(table, held));
	table->body.end = held ? held : table->body.end;
	return 0;
}
