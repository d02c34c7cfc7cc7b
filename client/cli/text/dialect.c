/* Chooses a text's delimiter and decimal mark. */
#include "dialect.h"

#include "header.h"
#include "names.h"

/* A live pipe that has sent this much is judged by it, whatever it holds. */
#define MOST_LIVE_SAMPLE_BYTES SMALL_IF_FUZZING(MIB, 512)

struct detector {
	struct table *table;
	const char *start;
	struct sample lines, best, rival; /* `lines` has no delimiter */
	bool is_tied;                     /* blanks and commas split it equally well */
};

static int take(struct detector *detector, struct sample *sample, char delimiter)
{
	int status = sample_take(sample, detector->table, detector->start, delimiter);
	if (!status)
		header_find_by_names(sample);
	return status;
}

/* A tab that only pads a column does not make it a table, and prose has blanks as well. */
static bool makes_table(const struct sample *sample)
{
	size_t most_filled = 0;
	for (size_t i = sample->first; i < sample->count; i++)
		most_filled = max_u64(most_filled, sample->rows[i].filled);
	char delimiter = sample->syntax.delimiter;
	/* A single column may have a delimiter after each cell. */
	if (sample->width < 2)
		return delimiter != '\t' && sample->count &&
		       sample->rows[sample->count - 1].width == 2 &&
		       sample->rows[sample->count - 1].used == 1;
	if (delimiter == '\t' && most_filled < 2)
		return false;
	return delimiter != ' ' || sample->valued ||
	       sample->fitting == sample->count - sample->first;
}

/* As in "1,5 2,5", but not in "2024-03-05 10:00,5" or "1,2, 3". */
static bool explains_commas(const struct sample *blanks, const struct sample *commas)
{
	return blanks->syntax.delimiter == ' ' && commas->syntax.delimiter == ',' &&
	       blanks->fitting >= commas->fitting && blanks->valued > blanks->stray_commas &&
	       blanks->stray_commas <= 1 && !blanks->moment_columns == !commas->moment_columns &&
	       (commas->all_valued < commas->valued || !commas->valued);
}

/* `rival` has a delimiter that is more often part of a cell, so it needs a reason. */
static bool is_better(const struct sample *rival, const struct sample *best)
{
	if ((rival->named == NO_ROW) != (best->named == NO_ROW))
		return rival->named != NO_ROW;
	if (!best->syntax.delimiter || rival->fitting > 2 * best->fitting ||
	    explains_commas(rival, best))
		return true;
	if (best->valued || rival->syntax.delimiter == ' ')
		return false;
	return rival->fitting > best->fitting || (rival->fitting == best->fitting && rival->valued);
}

/* Only to save time. */
static bool occurs(const struct sample *lines, char delimiter)
{
	struct span text = lines->table->text;
	text.start = lines->count ? lines->rows[0].text.start : text.start;
	size_t first_bytes = lines->count ? span_bytes(lines->rows[0].text) : 0;
	text.end = text.start + min_u64(span_bytes(text), first_bytes + MIB);
	return span_has(text, delimiter) || (delimiter == ' ' && span_has(text, '\t'));
}

static int try_delimiters(struct detector *detector)
{
	struct sample *best = &detector->best, *rival = &detector->rival;
	char decimal = detector->table->options.decimal;
	for (const char *next = "\t;|, "; *next; next++) {
		if (!occurs(&detector->lines, *next))
			continue;
		int status = take(detector, rival, *next);
		if (status)
			return status;
		/* Where commas separate cells, decimal commas stand in quotes. */
		bool splits_numbers =
			*next == decimal && !rival->has_comma_in_number && rival->named == NO_ROW;
		if (splits_numbers || !makes_table(rival) || !is_better(rival, best))
			continue;
		detector->is_tied =
			explains_commas(rival, best) && rival->fitting == best->fitting &&
			rival->all_valued < rival->valued && rival->named == NO_ROW && !decimal;
		*best = *rival;
	}
	return 0;
}

/* Returns the first line with a value, if all from there on are one value each. */
static size_t first_of_single_values(const struct sample *lines)
{
	size_t first = NO_ROW;
	for (size_t i = 0; i < lines->count; i++) {
		const struct sampled_row *row = &lines->rows[i];
		if (row->numbers || row->moments)
			first = min_u64(first, i);
		else if (first != NO_ROW && !row->missing)
			return NO_ROW;
	}
	return first;
}

static const char *option_for_mark(const struct sample *lines, const struct sample *best)
{
	if (lines->proves_point || best->width > 2)
		return "--decimal point";
	return lines->proves_comma ? "--decimal comma" : "--decimal point or --decimal comma";
}

/* Lines such as "EUR 100", "April 2, 2024" and "1,200" can be split, but are more likely whole. */
static void consider_single_column(struct detector *detector)
{
	struct table *table = detector->table;
	const struct input_options *options = &table->options;
	const struct sample *lines = &detector->lines, *best = &detector->best;
	size_t first = first_of_single_values(lines);
	if (first == NO_ROW || !is_one_of(best->syntax.delimiter, ", ") || best->named != NO_ROW)
		return;

	bool is_under_name = first > 0 && best->count == lines->count;
	bool has_one_name = is_under_name && best->rows[first - 1].width == 1;
	bool has_all_names = is_under_name && sample_fits(best, first - 1);
	bool is_ragged = false;
	for (size_t i = first; i < best->count; i++)
		is_ragged |= !sample_fits(best, i);

	/* Split, the first cell of such a line would be of no use. */
	bool begins_oddly = lines->moment_columns ||
			    (lines->has_currency && (is_ragged || !(best->number_columns & 1)));
	bool is_more_than_digits = lines->moment_columns || lines->has_currency || lines->has_unit;
	bool digits_are_one = !options->table_allowed && (is_ragged || options->decimal);
	bool is_one = has_one_name || (!options->column && !options->by_count)
			      ? is_more_than_digits || digits_are_one
			      : begins_oddly && !has_all_names;
	if (is_one && names_least_width(options) <= 1)
		detector->best = *lines;
	else if (!is_more_than_digits &&
		 (lines->count > 1 || (best->width == 2 && best->syntax.delimiter == ',')))
		table->dialect.one_column_option = option_for_mark(lines, best);
}

/* Excel names its delimiter in a line such as "sep=;". */
static char take_stated_delimiter(struct detector *detector)
{
	struct span line = first_line_of(detector->table->text), rest = without_line_end(line);
	if (!take_prefix(&rest, "sep=") || span_bytes(rest) != 1 ||
	    !is_one_of(*rest.start, ",;|:\t "))
		return 0;
	detector->start = line.end;
	return *rest.start;
}

/* A long preamble would fill the sample. */
static void pass_given_header(struct detector *detector)
{
	struct table *table = detector->table;
	struct span rest = table->text;
	for (uint64_t left = table->options.header_rows; left && span_bytes(rest); left--) {
		rest.start = first_line_of(rest).end;
		detector->start = left > SAMPLE_ROWS / 2 ? rest.start : detector->start;
	}
	table->given_header_end = rest.start;
}

static int choose_delimiter(struct detector *detector)
{
	char stated = take_stated_delimiter(detector), given = detector->table->options.delimiter;
	pass_given_header(detector);
	if (given || stated)
		return take(detector, &detector->best, given ? given : stated);
	int status = take(detector, &detector->lines, 0);
	detector->best = detector->lines;
	if (!status)
		status = try_delimiters(detector);
	if (!status)
		consider_single_column(detector);
	return status;
}

/* A live pipe cannot be kept waiting for a full sample. */
static bool is_enough(const struct sample *sample)
{
	const struct table *table = sample->table;
	bool awaits_names = names_are_asked(&table->options) && sample->named == NO_ROW;
	if (!table->is_complete && table->given_header_end + 1 >= table->text.end)
		return false;
	return table->is_complete || sample->count == SAMPLE_ROWS ||
	       (sample->valued >= 2 && !awaits_names) ||
	       (span_bytes(table->text) >= MOST_LIVE_SAMPLE_BYTES && sample->count);
}

static void adopt(struct table *table, const struct sample *sample)
{
	struct dialect *dialect = &table->dialect;
	dialect->syntax = sample->syntax;
	dialect->width = sample->width;
	dialect->number_columns = sample->number_columns;
	dialect->moment_columns = sample->moment_columns;
	dialect->has_long_numbers = sample->has_long_numbers;
	dialect->has_remarks = sample->has_remarks;
	table->is_single_row = sample->count == 1 && sample->reached_end;

	/* Where commas separate cells, a comma in one cell may be a list, and says nothing of
	 * others. */
	bool comma = sample->proves_comma && sample->syntax.delimiter != ',';
	/* Spreadsheets in Europe separate cells with semicolons or tabs, and thousands with points.
	 */
	dialect->point_is_doubtful =
		sample->proves_comma || is_one_of(sample->syntax.delimiter, ";\t");
	dialect->decimal = table->options.decimal;
	if (!dialect->decimal && comma != sample->proves_point)
		dialect->decimal = comma ? ',' : '.';
}

int dialect_detect(struct table *table, bool *ret_is_settled)
{
	const struct input_options *options = &table->options;
	table->dialect =
		(struct dialect){.syntax = {.quotes = options->quotes != CHOICE_NEVER,
					    .comments = options->comments != CHOICE_NEVER}};
	AUTO_FREE struct detector *detector = calloc(1, sizeof *detector);
	if (!detector)
		return FAIL("out of memory");
	detector->table = table;
	detector->start = table->text.start;
	int status = choose_delimiter(detector);
	const struct sample *best = &detector->best;
	*ret_is_settled = !status && is_enough(best);
	if (!*ret_is_settled)
		return status;
	if (detector->is_tied && best->syntax.delimiter)
		return FAIL_AT(
			table, best->rows[0].text.start,
			"the cells may be separated by commas, or by blanks with decimal commas; "
			"give --delimiter , or --decimal comma");
	adopt(table, best);
	return header_find(table, best, detector->start);
}
