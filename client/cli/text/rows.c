/* Walks the records of a table's body, and refuses those that do not fit. */
#include "rows.h"

#include <inttypes.h>
#include <stdio.h>

enum comment_sign comment_sign_of(const struct table *table, struct span text, bool is_above_rows)
{
	char delimiter = table->dialect.syntax.delimiter;
	while (text.start < text.end && *text.start == ' ')
		text.start++;
	if (!table->dialect.syntax.comments || text.start == text.end)
		return COMMENT_NONE;
	if (*text.start != '#') {
		/* A table that was copied from a document may still have its fence. */
		bool is_remark = take_prefix(&text, "```") ||
				 (is_above_rows &&
				  (delimiter == ' ' || !span_has(first_line_of(text), delimiter)) &&
				  (take_prefix(&text, "; ") || take_prefix(&text, "% ") ||
				   take_prefix(&text, "//")));
		return is_remark ? COMMENT_SPACED : COMMENT_NONE;
	}

	struct cell first = {.start = text.start};
	while (first.start + first.bytes < text.end && first.bytes < 64 &&
	       !is_line_end(first.start[first.bytes]) && first.start[first.bytes] != delimiter)
		first.bytes++;
	bool is_run = first.bytes == strspn(first.start, "#");
	if (cell_says_missing(&first) || (cell_is_spreadsheet_error(&first) && !is_run))
		return COMMENT_NONE;
	const char *after = first.start + strspn(first.start, "#");
	return (unsigned char)*after <= ' ' && !(is_run && first.bytes >= strlen("###"))
		       ? COMMENT_SPACED
		       : COMMENT_GLUED;
}

struct span without_comment_sign(struct span line)
{
	while (line.start < line.end && is_one_of(*line.start, " #;%/") &&
	       !(*line.start == ';' && line.start[1] != ' '))
		line.start++;
	return line;
}

bool comment_may_be_row(const struct table *table)
{
	const struct record *record = &table->record;

	if (record->kind != RECORD_CELLS || !record_fits(record, table->dialect.width))
		return false;
	for (size_t i = 1; i < min_u64(record->width, JUDGED_COLUMNS); i++)
		if (table_value_columns(table) & column_bit(i) &&
		    cell_look(record_cell(record, i), table->options.missing) >= LOOK_UNIT)
			return false;
	return true;
}

static int refuse_row(const struct table *table, const char *cause)
{
	struct span text = without_line_end(table->record.text);
	return FAIL_AT(table, text.start, "'%s' %s", excerpt_of(text.start, text.end).text, cause);
}

enum line_reading {
	READ_AS_COMMENT,
	READ_AS_ROW,
	READ_AS_EITHER
};

/* table->record is the line's. */
static enum line_reading judge_comment(const struct table *table, enum comment_sign sign)
{
	const struct record *record = &table->record;
	const struct dialect *dialect = &table->dialect;
	const struct cell *first = record_cell(record, 0);
	if (table->options.comments == CHOICE_ALWAYS || *first->start != '#' ||
	    table->first_row == table->text.end)
		return READ_AS_COMMENT;
	struct span rest = without_comment_sign(cell_text(first));
	bool is_above_rows = record->text.start < table->first_row;
	bool is_in_text = !(table_value_columns(table) & 1);
	bool is_number_sign = sign == COMMENT_GLUED && span_bytes(rest) && is_digit(*rest.start);
	if (is_number_sign && is_in_text &&
	    (record->kind == RECORD_BAD_QUOTE || record_fits(record, dialect->width)))
		return READ_AS_ROW;
	if (!comment_may_be_row(table))
		return READ_AS_COMMENT;

	/* A run of signs is a cell that was too wide to show, unless it frames other comments. */
	if (cell_is_spreadsheet_error(first))
		return record->filled > 1 || (dialect->width == 1 &&
					      !(is_above_rows && dialect->has_remarks))
			       ? READ_AS_ROW
			       : READ_AS_COMMENT;

	if (!is_in_text)
		return sign == COMMENT_GLUED && record->filled > 1 &&
				       (is_number_sign || !is_above_rows)
			       ? READ_AS_EITHER
			       : READ_AS_COMMENT;
	if (sign == COMMENT_GLUED)
		return READ_AS_ROW;
	return record->filled > 1 || (dialect->width == 1 && !is_above_rows) ? READ_AS_EITHER
									     : READ_AS_COMMENT;
}

uint64_t rows_lines_from(const struct table *table, const char *at)
{
	const char *end = table->text.end;
	while (end > at && is_white_space(end[-1]))
		end--;
	return table_line(table, end) - table_line(table, at) + 1;
}

static int refuse_width(const struct table *table)
{
	const struct record *record = &table->record;
	const struct dialect *dialect = &table->dialect;
	size_t width = record->width < dialect->width ? record->width : record->used;
	uint64_t lines = table->is_live ? UINT64_MAX : rows_lines_from(table, record->text.start);
	char cause[256];
	int used = snprintf(cause, sizeof cause, "has %zu cell%s where other rows have %zu", width,
			    width == 1 ? "" : "s", dialect->width);
	if (lines <= MOST_NOTE_LINES && record->text.start > table->first_row)
		snprintf(cause + used, sizeof cause - (size_t)used,
			 "; if the table ends above it, give --footer %" PRIu64, lines);
	return refuse_row(table, cause);
}

/* Where blanks separate cells, a comment may follow the last. */
static bool fits(const struct table *table)
{
	const struct record *record = &table->record;
	const struct dialect *dialect = &table->dialect;
	return record_fits(record, dialect->width) ||
	       (record->width > dialect->width && dialect->syntax.delimiter == ' ' &&
		dialect->syntax.comments && *record_cell(record, dialect->width)->start == '#');
}

/* Programs that write tabs often write no quotes, and a cell may then begin with one. People
 * type one for "as above". */
static int check_quoted_lines(struct table *table)
{
	struct span row = table->record.text;
	struct syntax unquoted = table->dialect.syntax;
	unquoted.quotes = false;
	bool opens_alone = false;
	for (size_t i = 0; i < table->record.width; i++) {
		const struct cell *cell = record_cell(&table->record, i);
		opens_alone |= cell->quoted &&
			       (*cell->start == unquoted.delimiter || is_line_end(*cell->start));
	}
	if (table->options.quotes || !(opens_alone || is_one_of(unquoted.delimiter, "\t| ")))
		return 0;
	int status = 0;
	bool all_fit = true;
	for (struct span rest = row; !status && all_fit && rest.start < rest.end;
	     rest.start = table->record.text.end) {
		status = record_split(&table->record, rest, true, unquoted);
		all_fit = record_fits(&table->record, table->dialect.width);
	}
	if (!status && all_fit)
		return FAIL_AT(
			table, row.start,
			"a quote opens here and closes on line %" PRIu64
			", around what may be one cell or several "
			"rows; give --quotes double for the first, or --quotes none for the second",
			table_line(table, without_line_end(row).end));
	return status ? status : table_split(table, row);
}

/* Files that were joined end to end each bring their header, and so does a logger that restarts. */
static bool repeats_header(const struct table *table)
{
	return table->dialect.width > 1 && (record_is_line(&table->record, table->header.first) ||
					    record_is_line(&table->record, table->header.units));
}

static int take_row(struct table *table, struct span rest, bool *ret_is_row)
{
	const struct record *record = &table->record;
	enum comment_sign sign = comment_sign_of(table, rest, rest.start < table->first_row);
	int status = sign ? table_split(table, first_line_of(rest)) : 0;
	enum line_reading reading = !status && sign && record->kind != RECORD_PARTIAL
					    ? judge_comment(table, sign)
					    : READ_AS_ROW;
	if (reading == READ_AS_EITHER)
		return refuse_row(table, "may be a comment or a row; give --comments all for the "
					 "first, or --comments none for the second");
	*ret_is_row = reading == READ_AS_ROW;
	if (!status && *ret_is_row)
		status = table_split(table, rest);
	if (status || !*ret_is_row || record->kind >= RECORD_PARTIAL)
		return status;

	if (record->kind == RECORD_BAD_QUOTE)
		return refuse_row(table, "opens a quote that is not closed at the end of a cell; "
					 "give --quotes none if it is part of the cell");
	status = record->spans_lines ? check_quoted_lines(table) : 0;
	/* Quotes around nothing are how a single column writes a missing cell. */
	*ret_is_row = record->filled ? !repeats_header(table) && !(table->dialect.width > 1 &&
								   line_is_rule(record->text))
				     : record->width && record_cell(record, 0)->quoted &&
					       table->dialect.width == 1;
	return !status && *ret_is_row && !fits(table) ? refuse_width(table) : status;
}

int rows_next(struct table *table, const char **at)
{
	const struct record *record = &table->record;
	const char *empty_row = NULL;
	for (bool is_row = false; !is_row; *at = record->text.end) {
		int status = take_row(table, (struct span){*at, table->body.end}, &is_row);
		if (status || (is_row && record->kind != RECORD_CELLS))
			return status;
		if (!is_row && !empty_row && record->width > 1 && !record->filled &&
		    (table->header.first.start || *at > table->first_row))
			empty_row = *at;
	}
	if (empty_row && !table->gaps_reported)
		table_report(table, empty_row,
			     "skipping rows whose cells are all empty; write NA to keep one");
	table->gaps_reported |= empty_row != NULL;
	return 0;
}
