/* Chooses a text's delimiter and decimal mark from its first records. */
#include "dialect.h"

#include <inttypes.h>

#include "cell.h"

#define SAMPLE_BYTES SMALL_IF_FUZZING(16 * KIB, 256)

/* Past this, a few long records must do. */
#define LONG_SAMPLE_BYTES SMALL_IF_FUZZING(MIB, 512)
#define FEW_RECORDS 3

/* A tab that only pads a column does not make it a table, and prose has blanks as well. */
static bool makes_table(const struct sample *sample)
{
	size_t most_filled = 0;
	for (size_t i = 0; i < sample->count; i++)
		most_filled = max_u64(most_filled, sample->records[i].filled);
	if (sample->width < 2 || (sample->delimiter == '\t' && most_filled < 2))
		return false;
	return sample->delimiter != ' ' || sample->numeric || sample->fitting == sample->count;
}

/* As in "1,5 2,5". */
static bool explains_commas(const struct sample *blanks, const struct sample *commas)
{
	return blanks->delimiter == ' ' && commas->delimiter == ',' &&
	       blanks->fitting >= commas->fitting && blanks->numeric > blanks->stray_commas &&
	       blanks->stray_commas <= 1;
}

/* `rival` has a delimiter that is more often part of a cell, so it needs a reason. */
static bool is_better(const struct sample *rival, const struct sample *best)
{
	if (!best->delimiter || rival->fitting > 2 * best->fitting || explains_commas(rival, best))
		return true;
	if (best->numeric || rival->delimiter == ' ')
		return false;
	return rival->fitting > best->fitting ||
	       (rival->fitting == best->fitting && rival->numeric);
}

/* Sets *ret_tied if blanks and commas split it equally well. */
static int choose_delimiter(struct sample *best, const struct source *source,
			    const struct input_options *options, struct record *scratch,
			    bool *ret_tied)
{
	*ret_tied = false;
	int status = sample_take(best, source, options->delimiter, scratch);
	for (const char *next = "\t;|, "; !status && !options->delimiter && *next; next++) {
		if (*next == options->decimal)
			continue;
		struct sample rival;
		status = sample_take(&rival, source, *next, scratch);
		if (status || !makes_table(&rival) || !is_better(&rival, best))
			continue;
		*ret_tied = explains_commas(&rival, best) && rival.fitting == best->fitting &&
			    rival.all_numeric < rival.numeric;
		*best = rival;
	}
	return status;
}

/* A live stream cannot be kept waiting for a full sample. */
static bool is_enough(const struct sample *sample, bool live)
{
	const struct source *source = sample->source;
	return source->ended || sample->count == SAMPLE_RECORDS || (live && sample->numeric >= 2) ||
	       (source_buffered(source) >= LONG_SAMPLE_BYTES && sample->count >= FEW_RECORDS);
}

static int gather_sample(struct sample *sample, struct source *source,
			 const struct input_options *options, struct record *scratch)
{
	bool live = options->streaming && !source->seekable;
	bool tied;
	int status = live ? 0 : source_peek(source, SAMPLE_BYTES);
	while (!status) {
		status = choose_delimiter(sample, source, options, scratch, &tied);
		if (status || is_enough(sample, live))
			break;
		status = live ? source_fill(source)
			      : source_peek(source, 2 * source_buffered(source));
	}
	if (!status && tied)
		return FAIL("%s: line %" PRIu64
			    ": the cells may be separated by commas, or by blanks with decimal "
			    "commas; give --delimiter , or --decimal comma",
			    source->name, sample->records[0].line);
	return status;
}

static void choose_decimal(struct dialect *dialect, const struct sample *sample, char given)
{
	/* Where commas separate cells or nothing does, a comma in one cell says nothing of others.
	 */
	bool comma = sample->proves_comma && sample->delimiter && sample->delimiter != ',';
	dialect->point_in_doubt = comma || sample->delimiter == ';';
	if (given)
		dialect->decimal = given;
	else if (comma != sample->proves_point)
		dialect->decimal = comma ? ',' : '.';
}

/* Whether every row is one number if its comma is a decimal mark. */
static int check_one_column(struct dialect *dialect, const struct sample *sample,
			    struct record *scratch)
{
	dialect->may_be_one_column = true;
	for (size_t i = 0; i < sample->count; i++) {
		if (sample->records[i].line < dialect->first_line)
			continue;
		int status = record_split(scratch, sample->source, sample->records[i].start, 0);
		if (status)
			return status;
		struct cell_number found;
		if (!scratch->width || !cell_scan(record_cell(scratch, 0)->text, &found))
			dialect->may_be_one_column = false;
	}
	return 0;
}

int dialect_detect(struct source *source, const struct input_options *options,
		   struct dialect *ret_dialect)
{
	*ret_dialect = (struct dialect){0};
	struct record scratch = {0};
	struct sample sample;
	int status = gather_sample(&sample, source, options, &scratch);
	if (!status) {
		ret_dialect->delimiter = sample.delimiter;
		choose_decimal(ret_dialect, &sample, options->decimal);
		status = dialect_find_header(ret_dialect, &sample, options->header, &scratch);
	}
	if (!status && sample.delimiter == ',' && sample.width == 2 && !options->delimiter &&
	    !options->decimal)
		status = check_one_column(ret_dialect, &sample, &scratch);
	spool_done(&scratch.cells);
	return status;
}
