/* Tells a text's titles and header from its rows. A header has words where the rows have numbers.
 * Whatever is skipped in silence must be something that no one would have meant as data. */
#include <ctype.h>

#include "cell.h"
#include "dialect.h"

/* A column of numbers begins within this many records of full width. */
#define MOST_TITLES 16

#define NONE SIZE_MAX

struct tally {
	uint8_t numbers;
	uint8_t others; /* from the first number on, without the empty */
	bool late;      /* too many records have passed without a number */
	bool used;
};

struct finder {
	struct dialect *dialect;
	const struct sample *sample;
	struct record *record;
	struct tally *tallies;
	/* For each record of full width, what it has in the columns of numbers. */
	struct {
		bool words, numbers;
	} marks[SAMPLE_RECORDS];
};

static bool fits(const struct finder *finder, size_t index)
{
	return finder->sample->records[index].width == finder->sample->width;
}

static int split(struct finder *finder, const char *start)
{
	return record_split(finder->record, finder->sample->source, start,
			    finder->sample->delimiter);
}

static int tally_record(struct finder *finder, size_t index, size_t ordinal)
{
	int status = split(finder, finder->sample->records[index].start);
	for (size_t i = 0; !status && i < finder->record->width; i++) {
		struct tally *tally = &finder->tallies[i];
		struct span text = record_cell(finder->record, i)->text;
		struct cell_number found;
		if (span_bytes(text) == 0)
			continue;
		tally->used = true;
		if (cell_scan(text, &found))
			tally->numbers++;
		else if (tally->numbers)
			tally->others++;
		else if (ordinal >= MOST_TITLES && cell_is_word(text))
			tally->late = true;
	}
	return status;
}

static int mark_record(struct finder *finder, size_t index)
{
	int status = split(finder, finder->sample->records[index].start);
	for (size_t i = 0; !status && i < finder->record->width; i++) {
		const struct tally *tally = &finder->tallies[i];
		if (tally->late || !tally->numbers || tally->numbers < tally->others)
			continue;
		struct span text = record_cell(finder->record, i)->text;
		struct cell_number found;
		finder->marks[index].words |= cell_is_word(text);
		finder->marks[index].numbers |= cell_scan(text, &found);
	}
	return status;
}

static int examine_records(struct finder *finder)
{
	int status = 0;
	for (size_t i = 0, ordinal = 0; !status && i < finder->sample->count; i++)
		if (fits(finder, i))
			status = tally_record(finder, i, ordinal++);
	for (size_t i = 0; !status && i < finder->sample->count; i++)
		if (fits(finder, i))
			status = mark_record(finder, i);
	return status;
}

/* A spreadsheet pads a title with delimiters. */
static bool is_padded_title(const struct finder *finder, size_t index)
{
	const struct sampled_record *record = &finder->sample->records[index];
	return record->width > 1 && record->filled == 1 && !record->numbers &&
	       *record->start != finder->sample->delimiter;
}

static size_t first_fitting(const struct finder *finder, bool past_titles)
{
	for (size_t i = 0; i < finder->sample->count; i++)
		if (fits(finder, i) && !(past_titles && is_padded_title(finder, i)))
			return i;
	return past_titles ? first_fitting(finder, false) : NONE;
}

/* Whether the record that was just split counts years, or columns as pandas does, after a label. */
static bool counts_columns(const struct record *record)
{
	if (record->width < 3)
		return false;
	struct span label = record_cell(record, 0)->text;
	long first = strtol(record_cell(record, record->width - 2)->text.start, NULL, 10);
	bool years = first >= 1900 && first <= 2100;
	bool positions = span_bytes(label) == 0 && first == (long)record->width - 3;
	for (size_t i = 0; i < 2; i++) {
		struct span text = record_cell(record, record->width - 2 + i)->text;
		char *end;
		if (!(years || positions) || strtol(text.start, &end, 10) != first + (long)i ||
		    end != text.end)
			return false;
	}
	return positions || span_bytes(label) == 0 || cell_is_word(label);
}

/* Of the records above the first plain row, the last that has only words over the numbers. */
static size_t find_worded_header(struct finder *finder)
{
	size_t header = NONE, mixed = NONE;
	for (size_t i = 0; i < finder->sample->count; i++) {
		if (!finder->marks[i].words && finder->marks[i].numbers)
			break;
		if (finder->marks[i].words && !finder->marks[i].numbers)
			header = i;
		else if (finder->marks[i].words && mixed == NONE)
			mixed = i;
	}
	if (mixed != NONE && (header == NONE || is_padded_title(finder, header))) {
		finder->dialect->confidence = HEADER_DOUBTFUL;
		return mixed;
	}
	for (size_t i = 0; header != NONE && i < header; i++)
		if (fits(finder, i) && !is_padded_title(finder, i) &&
		    !finder->sample->records[i + 1].after_blank)
			finder->dialect->confidence = HEADER_CROWDED;
	return header;
}

static int guess_header(struct finder *finder, size_t *ret_header)
{
	*ret_header = find_worded_header(finder);
	size_t first = first_fitting(finder, true);
	if (*ret_header != NONE || first == NONE)
		return 0;

	int status = split(finder, finder->sample->records[first].start);
	if (status)
		return status;
	bool has_word = false;
	for (size_t i = 0; i < finder->record->width; i++)
		has_word |= cell_is_word(record_cell(finder->record, i)->text);
	if (finder->marks[first].numbers ? counts_columns(finder->record) : has_word) {
		finder->dialect->confidence = HEADER_DOUBTFUL;
		*ret_header = first;
	} else if (first != first_fitting(finder, false)) {
		finder->dialect->confidence = HEADER_DOUBTFUL;
		*ret_header = first_fitting(finder, false);
	}
	return 0;
}

static int keep_name(struct spool *names, const struct cell *cell, const char *file)
{
	int status = 0;
	for (const char *at = cell->text.start; !status && at < cell->text.end; at++) {
		at += cell->quoted && *at == '"';
		status = spool_append(names, *at ? at : "?", 1, file);
	}
	return status ? status : spool_append(names, "", 1, file);
}

/* From the record that was just split. */
static int keep_names(struct finder *finder, uint64_t line)
{
	struct dialect *dialect = finder->dialect;
	const struct record *record = finder->record;
	size_t count = record->width;
	while (count > dialect->width && span_bytes(record_cell(record, count - 1)->text) == 0)
		count--;

	dialect->header_line = line;
	dialect->name_count = count;
	dialect->names.used = 0;
	int status = 0;
	for (size_t i = 0; !status && i < count; i++)
		status = keep_name(&dialect->names, record_cell(record, i),
				   finder->sample->source->name);
	return status;
}

/* As in "Channel 1", but also in "about 12". The digit of "x1" is part of a name. */
static bool mentions_number(const char *name)
{
	for (const char *at = name; *at && at[1]; at++)
		if (isdigit((unsigned char)at[1]) && !isalnum((unsigned char)*at) && *at != '_')
			return true;
	return false;
}

static int take_header(struct finder *finder, size_t index, bool guessed)
{
	struct dialect *dialect = finder->dialect;
	const struct sampled_record *header = &finder->sample->records[index];
	int status = split(finder, header->start);
	if (!status)
		status = keep_names(finder, header->line);
	dialect->first_line = header->line + finder->record->line_count;
	if (!status && guessed && dialect->width == 1 && dialect->confidence == HEADER_SURE &&
	    mentions_number(dialect->names.data))
		dialect->confidence = HEADER_CROWDED;
	return status;
}

/* numpy.savetxt writes its header as a comment. */
static int take_commented_header(struct finder *finder, const char *first_row)
{
	const struct record *record = finder->record;
	int status = 0;
	uint64_t line = 1;
	for (const char *at = finder->sample->source->next; !status && at < first_row;
	     at = record->text.end) {
		status = split(finder, at);
		if (!status && record->kind == RECORD_COMMENT &&
		    record->width == finder->dialect->width)
			status = keep_names(finder, line);
		line += record->line_count;
	}
	return status;
}

/* Records of another width above the rows are titles or a header that does not fit, unless they
 * hold numbers: then they are rows, to be refused as such. */
static int do_without_header(struct finder *finder, size_t first)
{
	const struct sampled_record *records = finder->sample->records;
	size_t titles = 0;
	while (titles < first && !records[titles].numbers)
		titles++;
	if (titles == 0)
		return take_commented_header(finder, records[0].start);
	return take_header(finder, titles - 1, false);
}

static int find_header(struct finder *finder, enum header_choice choice)
{
	int status = examine_records(finder);
	/* Some programs end every row with a delimiter. */
	while (finder->dialect->width > 1 && !finder->tallies[finder->dialect->width - 1].used)
		finder->dialect->width--;

	size_t header = NONE;
	if (!status && choice != HEADER_ABSENT)
		status = guess_header(finder, &header);
	if (status)
		return status;

	size_t first = first_fitting(finder, false);
	if (choice == HEADER_PRESENT &&
	    (header == NONE || finder->dialect->confidence != HEADER_SURE)) {
		bool misfit =
			header == NONE && first > 0 && finder->sample->records[first - 1].width > 1;
		header = misfit ? first - 1 : first_fitting(finder, true);
		finder->dialect->confidence = HEADER_SURE;
	}
	return header == NONE ? do_without_header(finder, first)
			      : take_header(finder, header, choice == HEADER_BY_CONTENT);
}

int dialect_find_header(struct dialect *dialect, const struct sample *sample,
			enum header_choice choice, struct record *scratch)
{
	dialect->width = sample->width;
	dialect->first_line = 1;
	dialect->empty = sample->count == 0;
	if (dialect->empty)
		return 0;

	struct finder finder = {.dialect = dialect,
				.sample = sample,
				.record = scratch,
				.tallies = calloc(sample->width, sizeof(struct tally))};
	if (!finder.tallies)
		return FAIL("out of memory");
	int status = find_header(&finder, choice);
	free(finder.tallies);
	return status;
}
