/* A date becomes its seconds or its rank, and a text its rank among all those of the expression.
 * Since arithmetic on those would mean nothing, any use but a comparison or isnan is refused. */
#include "comparisons.h"

#include <math.h>

#include "text/keys.h"

#define FOR_EACH_SIDE(side) for (int(side) = -1; (side) <= 1; (side) += 2)

struct reading {
	struct wording *wording;
	struct variable *variables;
};

/* How a variable meets quoted words. */
struct meetings {
	bool any, with_order, with_empty;
};

static struct meetings meetings_of(const struct wording *wording, size_t name)
{
	struct meetings meetings = {0};
	FOR_EACH_WORD(word, wording)
	{
		FOR_EACH_SIDE(side)
		{
			const struct word *partner = word_partner(word, side);
			if (word->kind != WORD_NAME || word->name != name || !partner ||
			    partner->kind != WORD_QUOTED)
				continue;
			meetings.any = true;
			meetings.with_order |= is_one_of(*word[side].text.start, "<>");
			meetings.with_empty |= !span_bytes(partner->inner);
		}
	}
	return meetings;
}

/* Whoever writes name != "" means the cells that are missing. */
static void make_missing_cells_empty(struct column *column)
{
	for (size_t row = 0; row < column->count; row++)
		if (column_cell(column, row)->missing)
			*column_cell(column, row) =
				(struct cell){.start = column_cell(column, row)->start};
}

/* Leaves the column zeroed if it is to be read as numbers. A code such as 007 is text only where
 * it meets a quoted word. */
static int type_column(struct variable *variable, struct meetings meetings)
{
	struct text *text = variable->text;
	struct choice *choice = &variable->choice;
	struct column *column = &variable->column;
	if (!meetings.any && choice->type != TYPE_TEXT &&
	    text->table.dialect.number_columns & column_bit(choice->index))
		return 0;
	choice->is_key = meetings.any;
	enum column_use use = meetings.with_order ? USE_ORDER : USE_GROUPS;
	int status = text_read_column(text, choice, use, &variable->cells, column);
	/* To be equal to a quoted date, a cell's day must be told from its month. */
	if (!status && use == USE_GROUPS && column->type == COLUMN_MOMENTS)
		status = text_read_column(text, choice, USE_ORDER, &variable->cells, column);
	if (status || column->type == COLUMN_MOMENTS)
		return status;
	/* A column of nothing but NA is typed as text, which would be later than any date. */
	bool is_all_missing =
		meetings.with_order && column->type == COLUMN_TEXT && !column_has_words(column);
	for (size_t row = 0; is_all_missing && row < column->count; row++)
		column_cell(column, row)->missing = true;
	if (column->type == COLUMN_TEXT && meetings.with_empty)
		make_missing_cells_empty(column);
	if (column->type != COLUMN_TEXT || (!meetings.any && !column_has_words(column))) {
		*column = (struct column){0};
		spool_done(&variable->cells);
	}
	return 0;
}

/* NULL unless the word names a column of text or dates. */
static const struct column *column_of(const struct reading *reading, const struct word *word)
{
	const struct column *column =
		word && word->kind == WORD_NAME ? &reading->variables[word->name].column : NULL;
	return column && column->table ? column : NULL;
}

static bool is_spelled(const struct word *word, const char *text)
{
	struct span rest = word->text;
	return take_prefix(&rest, text) && !span_bytes(rest);
}

static bool is_only_compared(const struct reading *reading, struct word *word)
{
	const struct column *column = column_of(reading, word);
	if (column && is_spelled(word - 1, "(") && is_spelled(word - 2, "isnan") &&
	    is_spelled(word + 1, ")"))
		return true;
	bool is_compared = false;
	FOR_EACH_SIDE(side)
	{
		const struct word *partner = word_partner(word, side);
		const struct column *other = column_of(reading, partner);
		bool suits = other ? !column || other->type == column->type
				   : column && partner && partner->kind == WORD_QUOTED;
		if (partner ? !suits
			    : word[side].kind && is_one_of(*word[side].text.start, "+-*/%<>.~"))
			return false;
		is_compared |= partner != NULL;
	}
	return is_compared;
}

static int refuse_word(const struct reading *reading, struct word *word)
{
	const struct column *column = column_of(reading, word);
	struct excerpt text = excerpt_of(word->text.start, word->text.end);
	bool is_text = column && column->type == COLUMN_TEXT;
	if (column)
		return FAIL("%s: column %s holds %s, which can only be compared with such a column "
			    "or with a quoted %s, as in %s == \"%s\"",
			    column->table->name, text.text, is_text ? "text" : "dates or times",
			    is_text ? "text" : "one", text.text, is_text ? "abc" : "2024-03-05");
	FOR_EACH_SIDE(side)
	{
		const struct word *partner = word_partner(word, side);
		if (partner && partner->kind == WORD_NAME &&
		    reading->variables[partner->name].text && !column_of(reading, partner))
			return FAIL("%s: column %s holds numbers, so it cannot be compared with "
				    "%s; leave out the quotes, or write `%s:text`",
				    reading->variables[partner->name].text->table.name,
				    excerpt_of(partner->text.start, partner->text.end).text,
				    text.text,
				    excerpt_of(partner->inner.start, partner->inner.end).text);
	}
	return FAIL("%s can only be compared with a table's column of text or dates", text.text);
}

/* A date or time, and where its code goes. */
struct instant {
	int64_t seconds;
	uint32_t nanoseconds;
	double *code;
};

static int note_instant(struct spool *instants, struct moment moment, double *code)
{
	const struct instant instant = {moment.seconds, moment.nanoseconds, code};
	*code = (double)moment.seconds;
	return spool_append(instants, &instant, sizeof instant, "the dates");
}

static int compare_instants(const void *first, const void *second)
{
	const struct instant *a = first, *b = second;
	if (a->seconds != b->seconds)
		return a->seconds < b->seconds ? -1 : 1;
	return (int)a->nanoseconds - (int)b->nanoseconds;
}

/* A double cannot hold nanoseconds beside the seconds, so any fraction makes all the codes ranks.
 */
static void rank_fine_instants(struct spool *spool)
{
	struct instant *instants = (struct instant *)spool->data;
	size_t count = spool->used / sizeof *instants, first_fine = 0;
	while (first_fine < count && !instants[first_fine].nanoseconds)
		first_fine++;
	if (first_fine == count)
		return;
	qsort(instants, count, sizeof *instants, compare_instants);
	for (size_t i = 0, rank = 0; i < count; i++) {
		rank += i && compare_instants(&instants[i - 1], &instants[i]);
		*instants[i].code = (double)rank;
	}
}

static int code_moments(struct variable *variable, struct spool *instants)
{
	const struct column *column = &variable->column;
	size_t bytes = column->count * sizeof(double);
	int status = spool_reserve(&variable->items, bytes, column->table->name);
	double *codes = (double *)variable->items.data;
	variable->items.used = status ? 0 : bytes;
	for (size_t row = 0; !status && row < column->count; row++) {
		const struct cell *cell = column_cell(column, row);
		codes[row] = NAN;
		if (!cell->missing)
			status = note_instant(instants,
					      moment_scan(cell_text(cell), column->moment_style),
					      &codes[row]);
	}
	return status;
}

static int code_quoted_moment(struct word *word, const struct column *column,
			      struct spool *instants)
{
	const struct table *table = column->table;
	const struct cell *cell = column->cells;
	while (cell->missing)
		cell++;
	struct moment first = moment_scan(cell_text(cell), column->moment_style);
	struct moment moment = moment_scan(word->inner, column->moment_style);
	struct excerpt text = excerpt_of(word->text.start, word->text.end);
	if (moment.kind != first.kind)
		return FAIL("%s: %s is not a date or time like '%s', which its column holds%s",
			    table->name, text.text, cell_excerpt(cell).text,
			    span_bytes(word->inner) ? "" : "; isnan finds the missing cells");
	if (moment.needs_order && !first.needs_order && !table->options.date_order)
		return FAIL("%s may begin with the day or the month; write it as 2024-03-05, or "
			    "give --date-order",
			    text.text);
	return note_instant(instants, moment, &word->code);
}

static const struct column *column_beside(const struct reading *reading, struct word *word)
{
	const struct column *column = column_of(reading, word_partner(word, -1));
	return word->kind != WORD_QUOTED ? NULL
	       : column                  ? column
					 : column_of(reading, word_partner(word, 1));
}

static bool is_of_text(const struct column *column)
{
	return column && column->type == COLUMN_TEXT;
}

/* Makes one column of the cells of the variables, and then of the quoted words. */
static int join_texts(const struct reading *reading, struct spool *cells, struct column *joined)
{
	int status = 0;
	for (size_t name = 0; !status && name < reading->wording->name_count; name++) {
		const struct variable *variable = &reading->variables[name];
		if (!is_of_text(&variable->column))
			continue;
		*joined = variable->column;
		if (variable->cells.used)
			status = spool_append(cells, variable->cells.data, variable->cells.used,
					      joined->table->name);
	}
	FOR_EACH_WORD(word, reading->wording)
	{
		struct cell cell = {.start = word->inner.start,
				    .bytes = (uint32_t)span_bytes(word->inner)};
		if (!status && is_of_text(column_beside(reading, word)))
			status = spool_append(cells, &cell, sizeof cell, "the expression");
	}
	joined->cells = (struct cell *)cells->data;
	joined->count = cells->used / sizeof(struct cell);
	return status;
}

static int code_texts(const struct reading *reading)
{
	AUTO_SPOOL cells = {0};
	AUTO_SPOOL ranks = {0};
	struct column joined = {0};
	int status = join_texts(reading, &cells, &joined);
	if (!status && joined.table)
		status = keys_as_ranks(&joined, &ranks);
	if (status || !joined.table)
		return status;

	const double *rank = (const double *)ranks.data;
	for (size_t name = 0; !status && name < reading->wording->name_count; name++) {
		struct variable *variable = &reading->variables[name];
		if (!is_of_text(&variable->column))
			continue;
		status = spool_append(&variable->items, rank, variable->column.count * sizeof *rank,
				      joined.table->name);
		rank += variable->column.count;
	}
	FOR_EACH_WORD(word, reading->wording)
	{
		if (!status && is_of_text(column_beside(reading, word)))
			word->code = *rank++;
	}
	return status;
}

static int read_variable(struct variable *variable, struct meetings meetings,
			 struct spool *instants)
{
	int status = type_column(variable, meetings);
	variable->dtype = GRIDDLE_FLOAT64;
	if (status || is_of_text(&variable->column))
		return status;
	return variable->column.table ? code_moments(variable, instants)
				      : text_read_numbers(variable->text, &variable->choice,
							  &variable->items, &variable->dtype);
}

int comparisons_read(struct wording *wording, struct variable *variables)
{
	const struct reading reading = {wording, variables};
	AUTO_SPOOL instants = {0};
	int status = 0;
	for (size_t name = 0; !status && name < wording->name_count; name++)
		if (variables[name].text)
			status = read_variable(&variables[name], meetings_of(wording, name),
					       &instants);
	FOR_EACH_WORD(word, wording)
	{
		if (!status && (word->kind == WORD_QUOTED || column_of(&reading, word)) &&
		    !is_only_compared(&reading, word))
			status = refuse_word(&reading, word);
		const struct column *column = column_beside(&reading, word);
		if (!status && column && !is_of_text(column))
			status = code_quoted_moment(word, column, &instants);
	}
	rank_fine_instants(&instants);
	return status ? status : code_texts(&reading);
}
