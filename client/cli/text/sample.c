/* Splits the first records of a text, and counts what they hold. */
#include "sample.h"

#include "cell.h"

static size_t examine_cells(struct sample *sample, const struct record *record)
{
	size_t numbers = 0;
	bool stray_comma = false;
	for (size_t i = 0; i < record->width; i++) {
		struct span text = record_cell(record, i)->text;
		struct cell_number found;
		if (!cell_scan(text, &found)) {
			stray_comma |= memchr(text.start, ',', span_bytes(text)) != NULL;
			continue;
		}
		numbers++;
		if (found.mark && !cell_may_be_grouped(text))
			*(found.mark == '.' ? &sample->proves_point : &sample->proves_comma) = true;
	}
	sample->stray_commas += stray_comma;
	return numbers;
}

static size_t count_alike(const struct sample *sample, size_t width, bool numeric)
{
	size_t count = 0;
	for (size_t i = 0; i < sample->count; i++)
		count += sample->records[i].width == width &&
			 (!numeric || sample->records[i].numbers);
	return count;
}

/* A tie goes to the later record, as titles come first; but a width that a header shares wins. */
static size_t commonest_width(const struct sample *sample, bool numeric)
{
	size_t width = 0, best = 0;
	for (size_t i = 0; i < sample->count; i++) {
		const struct sampled_record *record = &sample->records[i];
		if (numeric && !record->numbers)
			continue;
		size_t score = count_alike(sample, record->width, numeric) * (SAMPLE_RECORDS + 1) +
			       count_alike(sample, record->width, false);
		if (score >= best) {
			best = score;
			width = record->width;
		}
	}
	return width;
}

static void summarize(struct sample *sample)
{
	sample->width = commonest_width(sample, true);
	if (!sample->width)
		sample->width = max_u64(commonest_width(sample, false), 1);
	sample->fitting = count_alike(sample, sample->width, false);
	sample->numeric = count_alike(sample, sample->width, true);
	for (size_t i = 0; i < sample->count; i++)
		sample->all_numeric += sample->records[i].width == sample->width &&
				       sample->records[i].numbers == sample->width;
}

int sample_take(struct sample *sample, const struct source *source, char delimiter,
		struct record *scratch)
{
	*sample = (struct sample){.source = source, .delimiter = delimiter};
	const char *at = source->next;
	bool after_blank = false;
	for (uint64_t line = 1; sample->count < SAMPLE_RECORDS; line += scratch->line_count) {
		int status = record_split(scratch, source, at, delimiter);
		if (status)
			return status;
		if (scratch->kind >= RECORD_BAD_QUOTE)
			break;
		if (scratch->kind == RECORD_CELLS && (scratch->filled || scratch->width == 1))
			sample->records[sample->count++] =
				(struct sampled_record){at,
							line,
							scratch->width,
							scratch->filled,
							examine_cells(sample, scratch),
							after_blank};
		after_blank = !scratch->filled;
		at = scratch->text.end;
	}
	summarize(sample);
	return 0;
}
