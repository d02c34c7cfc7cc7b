/* Matches what the command line asks for with the cells of a header. A name may itself hold a comma
 * or a colon, so the longest reading that names a column wins. */
#include "names.h"

#include <inttypes.h>
#include <stdio.h>

#include "proto/base/nearest.h"
#include "util/charconv.h"

#define MOST_SUGGESTED_NAMES 256

/* Rows of `width` names each. */
struct lookup {
	const struct cell *names;
	size_t count, width;
	bool takes_any_number; /* for a column, even past the last */
	/* Found on the way: */
	bool met_name;
	uint64_t highest_number;
	struct span failed;
	size_t failed_matches;
};

/* Case counts only where it tells two names apart. */
static size_t count_matches(const struct lookup *lookup, struct span name, size_t *ret_index)
{
	const struct cell wanted = {name.start, (uint32_t)span_bytes(name), false, false};
	size_t matches = 0;
	for (int ignore_case = 0; ignore_case < 2 && !matches; ignore_case++)
		for (size_t i = 0; i < lookup->count && !(matches && i % lookup->width == 0); i++)
			if (cell_compare(&lookup->names[i], &wanted, ignore_case) == 0 &&
			    matches++ == 0)
				*ret_index = i % lookup->width;
	return matches;
}

static bool is_number(struct span text, int64_t *ret_number)
{
	return span_bytes(text) && is_digit(*text.start) &&
	       chars_to_int64(text.start, text.end, ret_number) == text.end;
}

static bool find_column(struct lookup *lookup, struct span name, size_t *ret_index)
{
	int64_t number;
	if (is_number(name, &number) &&
	    (lookup->takes_any_number || (number >= 1 && (size_t)number <= lookup->width))) {
		lookup->highest_number = max_u64(lookup->highest_number, (uint64_t)number);
		*ret_index = (size_t)number - 1;
		return true;
	}
	lookup->failed = name;
	lookup->failed_matches = span_bytes(name) ? count_matches(lookup, name, ret_index) : 0;
	lookup->met_name |= lookup->failed_matches > 0;
	/* Which row is the header does not depend on whether a name is there twice. */
	return lookup->failed_matches == 1 || (lookup->failed_matches && lookup->takes_any_number);
}

static bool take_suffix(struct choice *choice)
{
	const char *colon = memrchr(choice->spelling.start, ':', span_bytes(choice->spelling));
	if (!colon)
		return false;
	struct span suffix = {colon + 1, choice->spelling.end};
	if (!choice->type && is_among(suffix, "text|number|"))
		choice->type = is_among(suffix, "text|") ? TYPE_TEXT : TYPE_NUMBER;
	else if (choice->is_key && !choice->direction &&
		 is_among(suffix, "asc|ascending|desc|descending|"))
		choice->direction = is_among(suffix, "asc|ascending|") ? DIRECTION_ASCENDING
								       : DIRECTION_DESCENDING;
	else
		return false;
	choice->spelling.end = colon;
	return true;
}

static bool choose(struct lookup *lookup, struct span text, bool is_key, struct choice *ret_choice)
{
	*ret_choice = (struct choice){.spelling = without_blanks(text), .is_key = is_key};
	while (!find_column(lookup, ret_choice->spelling, &ret_choice->index))
		if (lookup->failed_matches || !take_suffix(ret_choice))
			return false;
	return true;
}

/* Past MOST_KEYS, the keys are only counted. */
static bool choose_keys(struct lookup *lookup, struct span list, struct choices *choices)
{
	for (struct span piece = list; choices->key_count <= MOST_KEYS;) {
		struct choice key;
		if (!choose(lookup, piece, true, &key)) {
			piece.end = lookup->failed_matches
					    ? NULL
					    : memrchr(piece.start, ',', span_bytes(piece));
			if (!piece.end)
				return false;
			continue;
		}
		key.value = list.start;
		if (choices->key_count++ < MOST_KEYS)
			choices->keys[choices->key_count - 1] = key;
		if (piece.end == list.end)
			break;
		piece = (struct span){piece.end + 1, list.end};
	}
	return true;
}

static bool choose_all(struct lookup *lookup, const struct input_options *options,
		       struct choices *ret_choices)
{
	*ret_choices = (struct choices){0};
	bool found = !options->column ||
		     choose(lookup, span_of(options->column), false, &ret_choices->column);
	ret_choices->column.value = options->column;
	for (size_t i = 0; found && i < options->by_count; i++)
		found = choose_keys(lookup, span_of(options->by[i]), ret_choices);
	return found;
}

static bool has_all(struct lookup *lookup, const struct input_options *options)
{
	struct choices choices;
	bool found = choose_all(lookup, options, &choices);
	for (size_t i = 0; found && i < options->name_count; i++)
		found = choose(lookup, span_of(options->names[i]), false, &choices.column);
	return found;
}

bool names_are_asked(const struct input_options *options)
{
	return !has_all(&(struct lookup){.takes_any_number = true}, options);
}

bool names_are_in(const struct record *record, const struct input_options *options)
{
	struct lookup lookup = {record_cell(record, 0), record->width, record->width,
				.takes_any_number = true};
	return has_all(&lookup, options) && lookup.met_name;
}

uint64_t names_least_width(const struct input_options *options)
{
	struct lookup lookup = {.takes_any_number = true};
	has_all(&lookup, options);
	return lookup.highest_number;
}

/* Lays the header's rows over the columns. */
static int collect_names(struct table *table, struct spool *names)
{
	const struct record *record = &table->record;
	const struct header *header = &table->header;
	int status = 0;
	for (struct span rest = header->rows; !status && header->fits && span_bytes(rest);
	     rest.start = record->text.end) {
		status = table_split(table, rest);
		for (size_t i = 0; !status && record->filled && i < table->dialect.width; i++) {
			size_t place = i - header->skips_row_names;
			struct cell name = place < record->width ? *record_cell(record, place)
								 : (struct cell){.start = ""};
			status = spool_append(names, &name, sizeof name, table->name);
		}
	}
	return status;
}

static struct lookup lookup_in(const struct table *table, const struct spool *names)
{
	return (struct lookup){(const struct cell *)names->data, names->used / sizeof(struct cell),
			       .width = table->dialect.width};
}

int names_include(struct table *table, const char *name, bool *ret_included)
{
	AUTO_SPOOL names = {0};
	int status = collect_names(table, &names);
	struct lookup lookup = lookup_in(table, &names);
	const struct cell wanted = {name, (uint32_t)strlen(name), false, false};
	*ret_included = false;
	for (size_t i = 0; i < lookup.count; i++)
		*ret_included |= cell_compare(&lookup.names[i], &wanted, false) == 0;
	return status;
}

struct name_list names_list(struct table *table)
{
	struct name_list list = {0};
	const struct record *record = &table->record;
	if (!table->header.first.start || table_split(table, table->header.first))
		return list;
	for (size_t i = 0, used = 0; i < record->used; i++) {
		if (used + sizeof(struct excerpt) + sizeof ", '', ..." > sizeof list.text) {
			snprintf(list.text + used, sizeof list.text - used, ", ...");
			break;
		}
		used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s'%s'",
					 i ? ", " : "", cell_excerpt(record_cell(record, i)).text);
	}
	return list;
}

static int refuse_unknown(struct table *table, const struct lookup *lookup, const char *name)
{
	struct excerpt excerpts[MOST_SUGGESTED_NAMES];
	const char *names[MOST_SUGGESTED_NAMES];
	size_t count = min_u64(lookup->count, MOST_SUGGESTED_NAMES);
	for (size_t i = 0; i < count; i++) {
		excerpts[i] = cell_excerpt(&lookup->names[i]);
		names[i] = lookup->names[i].bytes ? excerpts[i].text : NULL;
	}
	const char *near = nearest(name, names, count);
	const char *advice =
		!near && table_is_in_windows_encoding(table)
			? "; if the file is in neither UTF-8 nor Latin-1, give --encoding"
			: "";
	return FAIL_AT(table, table->header.first.start, "no column is named '%s' among %s%s%s%s",
		       name, names_list(table).text, near ? "; did you mean '" : "",
		       near ? near : "", near ? "'?" : advice);
}

static int refuse_choice(struct table *table, const struct lookup *lookup)
{
	const struct header *header = &table->header;
	struct excerpt name = excerpt_of(lookup->failed.start, lookup->failed.end);
	size_t width = table->dialect.width;
	int64_t number;
	if (!span_bytes(lookup->failed))
		return FAIL_USAGE("--by leaves out a column's name");
	if (lookup->failed_matches)
		return FAIL_AT(table, header->first.start,
			       "several columns are named '%s' among %s; choose one by its number",
			       name.text, names_list(table).text);
	if (!header->first.start && table->first_row == table->text.end)
		return FAIL("%s: is empty, so it has no column '%s'", table->name, name.text);
	if (is_number(lookup->failed, &number))
		return FAIL("%s: has no column %s; its columns count from 1 to %zu", table->name,
			    name.text, width);
	if (!header->first.start)
		return FAIL("%s: has no header, so no column '%s'; give a number from 1 to %zu",
			    table->name, name.text, width);
	if (header->fits)
		return refuse_unknown(table, lookup, name.text);
	int status = table_split(table, header->first);
	size_t count = table->record.used;
	return status ? status
		      : FAIL_AT(table, header->first.start,
				"the header does not fit: it has %zu name%s over %zu fields; "
				"choose the column by its number",
				count, count == 1 ? "" : "s", width);
}

int names_find(struct table *table, const char *name, struct choice *ret_choice, bool *ret_found)
{
	AUTO_SPOOL names = {0};
	int status = collect_names(table, &names);
	struct lookup lookup = lookup_in(table, &names);
	*ret_found = !status && choose(&lookup, span_of(name), false, ret_choice);
	ret_choice->value = name;
	ret_choice->is_variable = true;
	table->header.is_doubtful &= !lookup.met_name;
	return !status && lookup.failed_matches > 1 ? refuse_choice(table, &lookup) : status;
}

int names_refuse(struct table *table, const char *name)
{
	AUTO_SPOOL names = {0};
	int status = collect_names(table, &names);
	struct lookup lookup = lookup_in(table, &names);
	lookup.failed = span_of(name);
	return status ? status : refuse_choice(table, &lookup);
}

/* Of several rows of names, the one that the column was asked for by counts, or else the first. */
int names_heading(struct table *table, const struct choice *choice, struct cell *ret_heading)
{
	AUTO_SPOOL names = {0};
	int status = collect_names(table, &names);
	struct lookup lookup = lookup_in(table, &names);
	const struct cell asked = {choice->spelling.start, (uint32_t)span_bytes(choice->spelling),
				   false, false};
	*ret_heading = (struct cell){0};
	for (size_t i = choice->index; !status && i < lookup.count; i += lookup.width)
		if (!ret_heading->bytes || cell_compare(&lookup.names[i], &asked, true) == 0)
			*ret_heading = lookup.names[i];
	return status;
}

static int refuse_next_row(const struct table *table)
{
	struct span row = without_line_end(table->header.doubtful_next);
	return FAIL_AT(
		table, row.start,
		"'%s' may be part of the header, or the first row; give --header-rows %" PRIu64
		" for the first, or --header-rows %" PRIu64 " for the second",
		excerpt_of(row.start, row.end).text, table_line(table, row.end),
		table_line(table, row.start) - 1);
}

static int check_header(struct table *table)
{
	const struct header *header = &table->header;
	const struct dialect *dialect = &table->dialect;
	if (dialect->one_column_option && header->first.start && !header->fits)
		return FAIL_AT(
			table, header->first.start,
			"one name stands over what may be several columns or one number a line; "
			"give --delimiter %s for the first, or %s for the second",
			dialect->syntax.delimiter == ',' ? "," : "space",
			dialect->one_column_option);
	if (header->doubtful_next.start)
		return refuse_next_row(table);
	if (!header->is_doubtful)
		return 0;
	return FAIL_AT(table, header->first.start,
		       "%s may be a header or the first row; give --header or --no-header",
		       names_list(table).text);
}

int names_choose(struct table *table, struct choices *ret_choices)
{
	AUTO_SPOOL names = {0};
	int status = collect_names(table, &names);
	if (status)
		return status;
	struct lookup lookup = lookup_in(table, &names);
	if (!choose_all(&lookup, &table->options, ret_choices))
		return refuse_choice(table, &lookup);
	if (ret_choices->key_count > MOST_KEYS)
		return FAIL_USAGE("--by takes at most %d columns", MOST_KEYS);
	if (lookup.met_name && table->header.doubtful_next.start &&
	    names_are_asked(&table->options))
		return refuse_next_row(table);
	return lookup.met_name ? 0 : check_header(table);
}
