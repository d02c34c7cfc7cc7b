/* Fuzzes the CLI's readers of text and tables. The quick path, the general one and a live stream
 * must give the same numbers, and those must be the C library's. */
#include <math.h>

#include "client/cli/format/number_format.h"
#include "client/cli/format/recognize.h"
#include "client/cli/text/number_parse.h"
#include "client/cli/text/table.h"
#include "client/cli/text/text.h"
#include "tests/fuzz/reading.h"

struct trial {
	struct input_options options;
	size_t read_bytes, piece_bytes;
	struct fuzz_bytes file;
};

/* text_seeds.py knows the order of these choices. */
static struct trial trial_of(struct fuzz_bytes bytes)
{
	static const char *const columns[] = {NULL, "1", "2", "3", "b", "H\xc3\xb6he", "2019", "0"};
	static const char delimiters[] = "\0,;|:\t ", decimals[] = "\0.,";
	struct trial trial = {.options.format = INPUT_TEXT};
	struct input_options *options = &trial.options;
	options->dtype = fuzz_choose(&bytes, GRIDDLE_COMPLEX128 + 1);
	options->column = columns[fuzz_choose(&bytes, COUNT_OF(columns))];
	options->delimiter = delimiters[fuzz_choose(&bytes, sizeof delimiters - 1)];
	options->decimal = decimals[fuzz_choose(&bytes, sizeof decimals - 1)];
	options->header = fuzz_choose(&bytes, HEADER_ABSENT + 1);
	options->table_allowed = fuzz_choose(&bytes, 2);
	trial.read_bytes = 8 + fuzz_choose(&bytes, 256);
	trial.piece_bytes = 1 + fuzz_choose(&bytes, 256);
	trial.file = bytes;
	return trial;
}

static bool same_float(double a, double b)
{
	return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static void check_against_libc(const char *cell)
{
	struct number number;
	if (!number_scan((struct span){cell, cell + strlen(cell)}, &number) ||
	    number.form == FORM_COMPLEX || *cell == '(')
		return;
	double wide;
	float narrow;
	int64_t integer;
	if (number_store(&number, GRIDDLE_FLOAT64, &wide) == NUMBER_FITS)
		CHECK(same_float(wide, strtod(cell, NULL)));
	if (number_store(&number, GRIDDLE_FLOAT32, &narrow) == NUMBER_FITS)
		CHECK(same_float(narrow, strtof(cell, NULL)));
	if (number.form != FORM_INTEGER)
		return;
	errno = 0;
	int64_t expected = strtoll(cell, NULL, 10);
	bool fits = errno == 0;
	CHECK_EQUAL(number_store(&number, GRIDDLE_INT64, &integer) == NUMBER_FITS, fits);
	CHECK(!fits || integer == expected);
}

static void check_first_words(struct fuzz_bytes file)
{
	AUTO_FREE char *text = strndup((const char *)file.data, min_u64(file.size, 1024));
	char *rest = text;
	for (unsigned i = 0; rest && i < 8; i++)
		check_against_libc(strsep(&rest, " \t\r\n,;"));
}

/* Printing is one to one, NaNs aside, so the texts are equal only if the items are. */
static void check_printing(const struct reading *reading)
{
	uint32_t dtype = reading->layout.dtype;
	for (uint64_t i = 0; i < min_u64(reading->layout.count, 8); i++) {
		const char *item = reading->items.data + i * griddle_dtype_bytes(dtype);
		char text[NUMBER_TEXT_BYTES + 1] = {0}, again[NUMBER_TEXT_BYTES + 1] = {0};
		struct number number;
		double read_back[2];
		CHECK(number_scan((struct span){text, number_format(text, dtype, item)}, &number));
		CHECK_EQUAL(number_store(&number, dtype, read_back), NUMBER_FITS);
		number_format(again, dtype, read_back);
		CHECK(strcmp(text, again) == 0);
		CHECK(strchr(text, 'n') ||
		      memcmp(item, read_back, griddle_dtype_bytes(dtype)) == 0);
	}
}

static struct reading read_column(struct table *table, const char *column, enum column_use use)
{
	struct input input;
	struct reading reading = {.status = table_column(table, column, use, &input)};
	if (!reading.status) {
		reading = read_in_pieces(&input, MIB);
		CHECK_EQUAL(reading.layout.count, table_row_count(table));
	}
	input_done(&input);
	return reading;
}

/* Returns how many bytes it wrote. */
static off_t write_rows(const struct table *table, bool reversed)
{
	uint64_t count = table_row_count(table);
	AUTO_FREE int64_t *order = calloc(count + 1, sizeof *order);
	CHECK(order);
	for (uint64_t i = 0; i < count; i++)
		order[i] = (int64_t)(reversed ? count - 1 - i : i);
	FUZZ_FILE file = fuzz_file_of((struct fuzz_bytes){0});
	struct output output = {.format = OUTPUT_TEXT, .sink = {.name = "output", .fd = file.fd}};
	CHECK_EQUAL(table_write(table, order, &output), 0);
	return lseek(file.fd, 0, SEEK_CUR);
}

static void check_table(const struct trial *trial, const char *path, const struct reading *whole)
{
	struct table *table;
	if (table_load(path, &trial->options, &table)) {
		CHECK(whole->status);
		return;
	}
	const char *column = trial->options.column;
	READING values = read_column(table, column, COLUMN_VALUES);
	if (!whole->status && whole->layout.ndim == 1) {
		CHECK_EQUAL(values.status, 0);
		check_same_items(&values, whole);
	}
	READING sort_keys = read_column(table, column, COLUMN_SORT_KEYS);
	READING group_keys = read_column(table, column, COLUMN_GROUP_KEYS);
	CHECK(sort_keys.status || sort_keys.layout.dtype >= GRIDDLE_INT64);
	CHECK(group_keys.status || group_keys.layout.dtype == GRIDDLE_INT64);
	CHECK_EQUAL(write_rows(table, true), write_rows(table, false));
	table_free(table);
}

static struct dialect dialect_of(const char *path, const struct input_options *options)
{
	struct input input;
	struct rows rows;
	enum input_format format;
	CHECK_EQUAL(recognize_path(&input, path, options, &format), 0);
	CHECK_EQUAL(rows_open(&rows, &input.source, options), 0);
	rows_done(&rows);
	input_done(&input);
	return rows.dialect;
}

/* A stream is judged by its first rows, and so may rightly be taken for another kind of table. */
static bool judged_alike(const struct dialect *a, const struct dialect *b)
{
	return a->delimiter == b->delimiter && a->decimal == b->decimal && a->width == b->width &&
	       a->first_line == b->first_line && a->header_line == b->header_line;
}

static void check_stream(const struct trial *trial, const struct dialect *dialect,
			 const struct reading *whole)
{
	FUZZ_FILE pipe = fuzz_pipe_of(trial->file, trial->read_bytes);
	struct input_options options = trial->options;
	options.streaming = true;
	options.table_allowed = false;
	if (!whole->status)
		options.text_dtype = whole->layout.dtype;
	struct input input;
	if (input_open(&input, pipe.path, &options) == 0) {
		bool alike =
			!whole->status && input.parser.context &&
			judged_alike(&((struct text *)input.parser.context)->rows.dialect, dialect);
		READING live = read_as_it_comes(&input, trial->piece_bytes);
		if (alike && !live.status)
			check_same_items(&live, whole);
	}
	input_done(&input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct trial trial = trial_of((struct fuzz_bytes){data, size});
	check_first_words(trial.file);

	int free_fd = fuzz_lowest_free_fd();
	struct fuzz_file file = fuzz_file_of(trial.file);
	READING whole = read_path(file.path, &trial.options, MIB);
	struct dialect dialect = {0};
	if (!whole.status) {
		check_printing(&whole);
		dialect = dialect_of(file.path, &trial.options);
	}
	check_table(&trial, file.path, &whole);
	fuzz_file_done(&file);

	check_stream(&trial, &dialect, &whole);
	CHECK_EQUAL(fuzz_lowest_free_fd(), free_fd);
	return 0;
}
