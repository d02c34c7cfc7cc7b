/* A header has names where the rows have values. Whatever is skipped in silence must be something
 * that no one would have meant as data. */
#include "header.h"

#include "names.h"
#include "rows.h"
#include "util/charconv.h"

#define MOST_NAMED_ROWS 4
#define MOST_DETAIL_ROWS 32

static uint64_t value_columns(const struct sample *sample)
{
	return sample->number_columns | sample->moment_columns;
}

/* A spreadsheet pads a title with delimiters. */
static bool is_padded_title(const struct sample *sample, size_t index)
{
	const struct sampled_row *row = &sample->rows[index];
	return sample->width > 1 && row->filled == 1 && row->words & 1;
}

static bool has_only_names(const struct sample *sample, size_t index)
{
	return sample_fits(sample, index) && sample_names(sample, index) &&
	       !sample_values(sample, index);
}

static bool is_plain_row(const struct sample *sample, size_t index)
{
	return sample_fits(sample, index) && sample_values(sample, index) &&
	       !sample_names(sample, index);
}

/* As "land,2019,2020" does over numbers that are no years. */
static bool has_years(const struct sample *sample, size_t index)
{
	const struct sampled_row *row = &sample->rows[index];
	return index + 1 < sample->count && sample_fits(sample, index) && row->years &&
	       row->years == row->numbers && !(row->numbers & 1) && !row->moments &&
	       row[1].numbers & row->years & ~row[1].years;
}

static bool is_directly_under_a_row(const struct sample *sample, size_t index)
{
	return index > 0 && !sample->rows[index].after_gap && sample_fits(sample, index - 1) &&
	       !is_padded_title(sample, index - 1);
}

static bool counts_rows(const struct sample *sample, size_t first)
{
	int64_t numbers[2] = {-1, -1};
	for (size_t i = 0; i < COUNT_OF(numbers) && first + i < sample->count; i++) {
		struct span text = sample->rows[first + i].text;
		text.start += strspn(text.start, " \"");
		chars_to_int64(text.start, text.end, &numbers[i]);
	}
	return (numbers[0] == 0 || numbers[0] == 1) &&
	       (numbers[1] == numbers[0] + 1 || first + 1 == sample->count);
}

/* R and pandas name their rows, and give that column no name. Where a cell may hold the delimiter,
 * the one too many could as well be half of a name or a number. */
static bool skips_row_names(const struct sample *sample, size_t index)
{
	const struct sampled_row *header = &sample->rows[index], *row = header + 1;
	if (index + 1 == sample->count || header->width + 1 != sample->width ||
	    !sample_fits(sample, index + 1))
		return false;
	char delimiter = sample->syntax.delimiter;
	bool are_quoted = header->begins_quoted && row->begins_quoted,
	     counts = counts_rows(sample, index + 1);
	if (delimiter != ' ' && delimiter != '\t')
		return are_quoted && row->numbers & 1;
	return are_quoted ||
	       (header->width > 1 && (counts || (delimiter == '\t' && row->words & 1)));
}

/* Instruments put their settings to the right of a header of two rows, or name a last column that
 * they leave out. Among commas or blanks, the name too many could be half of another. */
static bool has_spare_names(const struct sample *sample, size_t index)
{
	const struct sampled_row *header = &sample->rows[index];
	char delimiter = sample->syntax.delimiter;
	if (index + 1 == sample->count || header->used <= sample->width || sample->width < 2 ||
	    delimiter == ' ')
		return false;
	return delimiter != ',' ||
	       (header[1].used == header->used && sample_names(sample, index + 1));
}

static bool names_fit(const struct sample *sample, size_t index)
{
	return sample_fits(sample, index) || skips_row_names(sample, index) ||
	       has_spare_names(sample, index);
}

/* Under two or more rows of names, pandas has one that names only its index. */
static bool names_index(const struct sample *sample, size_t index)
{
	const struct sampled_row *row = &sample->rows[index];
	if (index < 2 || !row->words || !has_only_names(sample, index - 1) ||
	    !has_only_names(sample, index - 2))
		return false;
	/* A word alone in the first column is no row if that is of dates or numbers. */
	uint64_t others = value_columns(sample) & ~row->present;
	if (row->present == 1 && value_columns(sample) & 1)
		return true;
	return others && (row[-2].present & others) == others &&
	       !(row->present & row[-2].present) && (sample->width > 2 || !(row[-1].present & 1));
}

/* Whether a row under a header has units or more names, and cannot be data. */
static bool continues_header(const struct sample *sample, size_t top, size_t index)
{
	const struct sampled_row *header = &sample->rows[top], *row = &sample->rows[index];
	uint64_t names = sample_names(sample, index), said = row->present & ~row->missing;
	if (!sample_fits(sample, index))
		return row->used == header->used && names;
	if (sample_values(sample, index))
		return false;
	/* A dash is the unit of a plain number. */
	if (sample->width > 1 && strspn(row->text.start, "-\",;|\t \r\n") >= span_bytes(row->text))
		return true;
	if (!names || names_index(sample, index))
		return names_index(sample, index);
	uint64_t values = said & value_columns(sample);
	bool has_text = said & ~values & ~row->units, has_several = names & (names - 1);
	if (!(values & ~row->units))
		return !has_text || has_several;
	return sample->width > 1 && !has_text && names == value_columns(sample);
}

static size_t end_of_header(const struct sample *sample, size_t top)
{
	size_t end = top + 1;
	while (end < sample->count && continues_header(sample, top, end))
		end++;
	return end;
}

/* A cell of a row may happen to equal a name. */
static bool may_be_header(const struct sample *sample, size_t index)
{
	if (!is_directly_under_a_row(sample, index))
		return true;
	return value_columns(sample) ? sample_names(sample, index) != 0
				     : !is_directly_under_a_row(sample, index - 1);
}

/* How many of the sample's rows lie within --header-rows. */
static size_t header_given_rows(const struct sample *sample)
{
	size_t count = 0;
	while (count < sample->count &&
	       sample->rows[count].text.start < sample->table->given_header_end)
		count++;
	return count;
}

static size_t first_plain_row(const struct sample *sample, size_t index)
{
	while (index < sample->count && !is_plain_row(sample, index))
		index++;
	return index;
}

/* A title or an instrument's settings may hold the name too, so a lower row of names wins as long
 * as no plain row has come. */
void header_find_by_names(struct sample *sample)
{
	size_t tried = 0, given = header_given_rows(sample);
	size_t count = sample->table->options.header_rows ? given : sample->count;
	for (size_t i = 0; i < count && tried < MOST_NAMED_ROWS; i++) {
		if (!sample->rows[i].holds_names)
			continue;
		tried++;
		sample_summarize(sample, i);
		bool is_more_than_units = has_only_names(sample, i) &&
					  sample_names(sample, i) & ~sample->rows[i].units;
		if (!names_fit(sample, i) || !may_be_header(sample, i) ||
		    (sample->named != NO_ROW && !is_more_than_units))
			continue;
		sample->named = i;
		size_t end = end_of_header(sample, i);
		if (end == sample->count || !sample_names(sample, end))
			count = min_u64(count, first_plain_row(sample, end));
	}
	if (tried || given)
		sample_summarize(sample,
				 sample->named != NO_ROW ? sample->named : given - (given > 0));
}

/* Rows of another width above the table are titles, unless they look like data: then they are rows,
 * to be refused as such. */
static size_t find_first_row(const struct sample *sample)
{
	for (size_t i = 0; i < sample->count; i++) {
		bool stands_apart = i + 1 < sample->count && sample->rows[i + 1].after_gap;
		if (sample_fits(sample, i) ? !(is_padded_title(sample, i) && stands_apart)
					   : sample_values(sample, i) && !sample_names(sample, i))
			return i;
	}
	return 0;
}

/* As opposed to a title, or to names of groups that each stand over several columns. */
static bool names_each_column(const struct sample *sample, size_t index)
{
	const struct sampled_row *row = &sample->rows[index];
	if (sample->width > 1)
		return row->filled + !(row->present & 1) >= sample->width &&
		       !is_padded_title(sample, index);
	struct span text = without_line_end(row->text);
	size_t blanks = 0;
	for (const char *at = text.start + 1; at < text.end; at++)
		blanks += *at == ' ' ? 1 + is_digit(at[1]) : 0;
	return blanks < 2 && !is_one_of(text.end[-1], ":.!");
}

/* The last block of names above the rows. Details such as "Rows,4" may stand above a gap. */
static size_t find_worded_header(const struct sample *sample)
{
	size_t last = NO_ROW, i = 0;
	for (; i < sample->count && !is_plain_row(sample, i); i++)
		last = has_only_names(sample, i) ? i : last;
	bool is_whole = last != NO_ROW && names_each_column(sample, last);
	for (; i < min_u64(sample->count, MOST_DETAIL_ROWS) && !is_whole && sample->width > 1; i++)
		if (sample->rows[i].after_gap && has_only_names(sample, i) &&
		    names_each_column(sample, i) && i + 1 < sample->count &&
		    !is_padded_title(sample, i + 1) && sample_fits(sample, i + 1))
			return i;
	size_t top = last;
	bool has_prose = last != NO_ROW && !names_each_column(sample, last);
	for (i = last;
	     last != NO_ROW && i > 0 && !sample->rows[i].after_gap && has_only_names(sample, i - 1);
	     i--) {
		top = names_each_column(sample, i - 1) ? i - 1 : top;
		has_prose |= !names_each_column(sample, i - 1);
	}
	/* A device may say all sorts of things before its first number. */
	return has_prose && sample->width == 1 ? last : top;
}

/* Returns the number from which a record counts up after its label, or -1. */
static int64_t start_of_count(const struct record *record, size_t width)
{
	int64_t first = -1, next;
	if (width < 2 || record->width < width || !cell_is_whole(record_cell(record, 1), &first) ||
	    first < 0)
		return -1;
	for (size_t i = 2; i < width; i++)
		if (!cell_is_whole(record_cell(record, i), &next) || next < first ||
		    next - first != (int64_t)i - 1)
			return -1;
	return first;
}

/* For a first row that does not simply have names over all the values. */
static int judge_first_row(struct table *table, const struct sample *sample, size_t index,
			   size_t *ret_top)
{
	const struct sampled_row *row = &sample->rows[index];
	int status = table_split(table, row->text);
	if (status || !sample_fits(sample, index))
		return status;
	/* pandas numbers the columns that have no names. */
	if (!(row->present & 1) && start_of_count(&table->record, sample->width) == 0 &&
	    (index + 1 == sample->count || row[1].present & 1)) {
		*ret_top = index;
		return 0;
	}

	bool lacks_values =
		!sample_values(sample, index) && row->words &&
		(!(row->missing & value_columns(sample)) || is_padded_title(sample, index));
	if (sample_names(sample, index) || lacks_values || has_years(sample, index)) {
		table->header.is_doubtful = true;
		*ret_top = index;
	}
	return 0;
}

static int guess_header(struct table *table, const struct sample *sample, size_t first,
			size_t *ret_top)
{
	*ret_top = find_worded_header(sample);
	first += is_padded_title(sample, first) && has_years(sample, first + 1);
	return *ret_top == NO_ROW ? judge_first_row(table, sample, first, ret_top) : 0;
}

/* numpy.savetxt writes its header as a comment. With names asked for, the last comment that holds
 * them counts, and else the last of the table's width. */
static int find_commented_header(struct table *table, struct span above, struct span *ret_row)
{
	const struct record *record = &table->record;
	bool is_asked = names_are_asked(&table->options);
	for (struct span line; above.start < above.end; above.start = line.end) {
		line = first_line_of(above);
		if (!comment_sign_of(table, line, true))
			continue;
		struct span readings[] = {line, without_comment_sign(line)};
		for (size_t i = !is_asked; i < COUNT_OF(readings); i++) {
			int status = table_split(table, readings[i]);
			if (status)
				return status;
			if (record->kind == RECORD_CELLS &&
			    record_fits(record, table->dialect.width) &&
			    (is_asked ? names_are_in(record, &table->options)
				      : !comment_may_be_row(table)))
				*ret_row = readings[i];
		}
	}
	return 0;
}

/* A single word among the values of the first row is left to be refused with its column. */
static bool may_continue_header(const struct sample *sample, size_t top, size_t index)
{
	uint64_t names = sample_names(sample, index);
	if (has_only_names(sample, index))
		return sample->named == NO_ROW || sample->rows[index].units & names ||
		       names & (names - 1);
	return sample->named == NO_ROW && sample->width > 1 && !names_each_column(sample, top) &&
	       has_years(sample, index);
}

static void take_header(struct table *table, const struct sample *sample, size_t top)
{
	size_t end =
		table->options.header_rows ? header_given_rows(sample) : end_of_header(sample, top);
	struct header *header = &table->header;
	header->first = sample->rows[top].text;
	header->rows = (struct span){header->first.start, sample->rows[end - 1].text.end};
	if (top + 1 < end && has_only_names(sample, top + 1))
		header->units = sample->rows[top + 1].text;
	header->fits = names_fit(sample, top);
	header->skips_row_names = !sample_fits(sample, top) && skips_row_names(sample, top);
	if (!table->options.header_rows && end < sample->count &&
	    may_continue_header(sample, top, end))
		header->doubtful_next = sample->rows[end].text;
	table->body.start = header->rows.end;
	table->first_row = end < sample->count ? sample->rows[end].text.start : table->body.start;
}

static int find_top(struct table *table, const struct sample *sample, size_t first, size_t *ret_top)
{
	enum header_choice choice = table->options.header;
	*ret_top = choice == HEADER_ABSENT ? NO_ROW : sample->named;
	size_t given = header_given_rows(sample);
	if (given && *ret_top >= given)
		*ret_top =
			find_worded_header(sample) < given ? find_worded_header(sample) : given - 1;
	if (choice == HEADER_ABSENT || table->options.header_rows || *ret_top != NO_ROW ||
	    !sample->count)
		return 0;
	int status = guess_header(table, sample, first, ret_top);
	/* A row of another width may be a header too, whose names need not fit. */
	bool misfit = first > 0 && !sample_fits(sample, first - 1) &&
		      (sample->rows[first - 1].width > 1 || table->dialect.one_column_option ||
		       names_fit(sample, first - 1));
	if (misfit && (*ret_top == NO_ROW || names_fit(sample, first - 1))) {
		*ret_top = first - 1;
		table->header.is_doubtful = false;
	}
	if (choice == HEADER_PRESENT) {
		*ret_top = *ret_top == NO_ROW ? first : *ret_top;
		table->header.is_doubtful = false;
	}
	return status;
}

int header_find(struct table *table, const struct sample *sample, const char *start)
{
	size_t first = find_first_row(sample), top;
	table->header = (struct header){0};
	table->body =
		(struct span){first ? sample->rows[first - 1].text.end : start, table->text.end};
	table->first_row = sample->count ? sample->rows[first].text.start : table->text.end;
	int status = find_top(table, sample, first, &top);

	struct span comment = {0};
	if (!status && sample->named == NO_ROW && table->options.header != HEADER_ABSENT &&
	    (top == NO_ROW || names_are_asked(&table->options)))
		status = find_commented_header(table, (struct span){start, table->first_row},
					       &comment);
	if (top != NO_ROW &&
	    !(comment.start && (table->header.is_doubtful || !sample_names(sample, top))))
		take_header(table, sample, top);
	if (comment.start) {
		table->header = (struct header){.rows = comment, .first = comment, .fits = true};
		table->body.start =
			comment.end > table->body.start ? comment.end : table->body.start;
	}
	if (table->options.header_rows)
		table->body.start = table->given_header_end;
	table->first_row =
		table->first_row > table->body.start ? table->first_row : table->body.start;
	return status;
}
