/* Fuzzes the CLI's reader of tables. The short cut, typed columns and a live pipe must give the
 * same numbers, and those must be the C library's. Keys must keep their order, and rows their
 * bytes. */
#include <math.h>

#include "client/cli/format/number_format.h"
#include "client/cli/format/recognize.h"
#include "client/cli/text/keys.h"
#include "client/cli/text/text.h"
#include "client/cli/text/write.h"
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
	unsigned rare = fuzz_choose(&bytes, 256);
	options->comments = rare % 3;
	options->quotes = rare / 3 % 3;
	options->date_order = rare / 9 % 4;
	options->ignore_case = rare & 128;
	options->footer_lines = fuzz_choose(&bytes, 4);
	options->footer_is_given = options->footer_lines;
	options->header_rows = options->header == HEADER_PRESENT ? fuzz_choose(&bytes, 4) : 0;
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
	char *end;
	strtod(cell, &end);
	if (end == cell || *end || strpbrk(cell, "xX\v\f") || strlen(cell) > 200)
		return;
	CHECK(number_scan(span_of(cell), '.', &number));
	double wide;
	float narrow;
	int64_t integer;
	if (number_store(&number, GRIDDLE_FLOAT64, &wide) == NUMBER_FITS)
		CHECK(same_float(wide, strtod(cell, NULL)));
	if (number_store(&number, GRIDDLE_FLOAT32, &narrow) == NUMBER_FITS)
		CHECK(same_float(narrow, strtof(cell, NULL)));
	if (number.form != FORM_WHOLE)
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
		CHECK(number_scan((struct span){text, number_format(text, dtype, item)}, '.',
				  &number));
		CHECK_EQUAL(number_store(&number, dtype, read_back), NUMBER_FITS);
		number_format(again, dtype, read_back);
		CHECK(strcmp(text, again) == 0);
		CHECK(strchr(text, 'n') ||
		      memcmp(item, read_back, griddle_dtype_bytes(dtype)) == 0);
	}
}

/* A word for missing cells, even one that no cell is, turns the short cut off. */
static void check_typed(const struct trial *trial, const char *path, const struct reading *whole)
{
	struct input_options options = trial->options;
	options.missing = "\1\2\3\4";
	if (memmem(trial->file.data, trial->file.size, options.missing, strlen(options.missing)))
		return;
	READING typed = read_path(path, &options, MIB);
	CHECK_EQUAL(!typed.status, !whole->status);
	if (!typed.status)
		check_same_items(&typed, whole);
}

static int compare_keys(const char *keys, uint32_t dtype, size_t a, size_t b)
{
	const int64_t *wholes = (const int64_t *)keys;
	const double *floats = (const double *)keys;
	return dtype == GRIDDLE_INT64 ? (wholes[a] > wholes[b]) - (wholes[a] < wholes[b])
				      : (floats[a] > floats[b]) - (floats[a] < floats[b]);
}

static void check_keys(const struct column *column)
{
	AUTO_SPOOL keys = {0};
	AUTO_SPOOL codes = {0};

	uint32_t dtype;
	CHECK_EQUAL(keys_for_order(column, &keys, &dtype), 0);
	CHECK_EQUAL(keys_as_ranks(column, &codes), 0);
	AUTO_FREE uint64_t *groups = calloc(column->count + 1, sizeof *groups);
	CHECK(groups);
	bool has_groups = keys_split_groups(column, groups) == 0;
	for (size_t row = 1; row < column->count; row++) {
		int order = compare_keys(codes.data, GRIDDLE_FLOAT64, row - 1, row);
		bool missing = column_cell(column, row)->missing;
		CHECK_EQUAL(compare_keys(keys.data, dtype, row - 1, row), order);
		CHECK_EQUAL(isnan(((const double *)codes.data)[row]) != 0, missing);
		bool equal = !order && missing == column_cell(column, row - 1)->missing;
		CHECK(!has_groups || (groups[row - 1] == groups[row]) == equal);
	}
}

/* Returns how many bytes it wrote. */
static off_t write_table(struct table *table, size_t count, bool reversed, const char *appended)
{
	AUTO_FREE int64_t *order = calloc(count + 1, sizeof *order);
	CHECK(order);
	for (size_t i = 0; i < count; i++)
		order[i] = (int64_t)(reversed ? count - 1 - i : i);
	FUZZ_FILE file = fuzz_file_of((struct fuzz_bytes){0});
	struct output output = {.format = OUTPUT_TEXT, .sink = {.name = "output", .fd = file.fd}};
	struct values values = {(const char *)order, GRIDDLE_INT64, NULL};
	CHECK_EQUAL(appended ? write_with_column(table, appended, values, '.', &output)
			     : write_rows_in_order(table, order, count, true, &output.sink),
		    0);
	return lseek(file.fd, 0, SEEK_CUR);
}

/* A final Ctrl-Z is not written back. In UTF-16 and UTF-32 it comes with NULs. */
static size_t bytes_before_end_marks(struct fuzz_bytes file, const struct table *table)
{
	size_t size = file.size;
	while (size && (file.data[size - 1] == '\x1a' || (table->encoding && !file.data[size - 1])))
		size--;
	return size;
}

static void check_rows(const struct trial *trial, const char *path, enum column_use use)
{
	struct input_options options = trial->options;
	const char *const by[] = {options.column ? options.column : "1"};
	options.column = NULL;
	options.by = by;
	options.by_count = 1;
	options.text_use = TEXT_ROWS;
	struct input input;
	struct column column;
	AUTO_SPOOL cells = {0};
	if (input_open(&input, path, &options) == 0 &&
	    text_read_column(text_kept_by(&input), text_kept_by(&input)->choices.keys, use, &cells,
			     &column) == 0) {
		check_keys(&column);
		CHECK_EQUAL(write_table(column.table, column.count, true, NULL),
			    write_table(column.table, column.count, false, NULL));
		CHECK((size_t)write_table(column.table, column.count, false, "new") >=
		      bytes_before_end_marks(trial->file, column.table) + 2 * column.count);
	}
	input_done(&input);
}

struct judgement {
	struct dialect dialect;
	size_t above_body_bytes, below_body_bytes, above_rows_bytes;
};

static struct judgement judge(const char *path, const struct input_options *options)
{
	struct input input;
	struct table table = {0};
	struct judgement judgement = {0};
	enum input_format format;
	if (recognize_path(&input, path, options, &format) == 0 &&
	    table_open(&table, &input.source, options) == 0)
		judgement = (struct judgement){table.dialect, table.body.start - table.text.start,
					       table.text.end - table.body.end,
					       table.first_row - table.text.start};
	table_done(&table);
	input_done(&input);
	return judgement;
}

/* A pipe is judged by its first rows, and so may rightly be taken for another kind of table. */
static bool are_judged_alike(const struct trial *trial, const char *path,
			     const struct input_options *options)
{
	FUZZ_FILE pipe = fuzz_pipe_of(trial->file, trial->read_bytes);
	struct judgement a = judge(path, &trial->options), b = judge(pipe.path, options);
	return a.dialect.syntax.delimiter == b.dialect.syntax.delimiter &&
	       a.dialect.width == b.dialect.width && a.dialect.decimal == b.dialect.decimal &&
	       a.dialect.number_columns == b.dialect.number_columns &&
	       a.dialect.moment_columns == b.dialect.moment_columns &&
	       a.above_body_bytes == b.above_body_bytes &&
	       a.below_body_bytes == b.below_body_bytes && a.above_rows_bytes == b.above_rows_bytes;
}

static void check_pipe(const struct trial *trial, const char *path, const struct reading *whole)
{
	struct input_options options = trial->options;
	options.streaming = true;
	options.table_allowed = false;
	if (!whole->status)
		options.text_dtype = whole->layout.dtype;
	bool alike = !whole->status && are_judged_alike(trial, path, &options);
	FUZZ_FILE pipe = fuzz_pipe_of(trial->file, trial->read_bytes);
	struct input input;
	if (input_open(&input, pipe.path, &options) == 0) {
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
	if (!whole.status)
		check_printing(&whole);
	check_typed(&trial, file.path, &whole);
	check_rows(&trial, file.path, trial.options.table_allowed ? USE_GROUPS : USE_ORDER);
	check_pipe(&trial, file.path, &whole);
	fuzz_file_done(&file);
	CHECK_EQUAL(fuzz_lowest_free_fd(), free_fd);
	return 0;
}
