/* Fuzzes the CLI's readers of .npy, audio and raw input, and of the compressed files, archives and
 * SigMF metadata around them. A file, a pipe and a live stream of the same bytes must give the same
 * items, and a .npy file those that its header places. */
#include "client/cli/format/npy.h"
#include "client/cli/format/recognize.h"
#include "tests/fuzz/reading.h"

struct trial {
	struct input_options options;
	size_t read_bytes, piece_bytes;
	struct fuzz_bytes file;
};

/* binary_seeds.py knows the order of these choices. */
static struct trial trial_of(struct fuzz_bytes bytes)
{
	static const char *const columns[] = {NULL, "1", "2", "3", "200", "0", "x"};
	static const uint32_t iq_dtypes[] = {0, GRIDDLE_UINT8, GRIDDLE_INT8, GRIDDLE_INT16};
	struct trial trial = {0};
	struct input_options *options = &trial.options;
	options->format = fuzz_choose(&bytes, 2) ? INPUT_RAW : INPUT_BY_CONTENT;
	options->dtype = fuzz_choose(&bytes, GRIDDLE_COMPLEX128 + 1);
	uint32_t iq_dtype = iq_dtypes[fuzz_choose(&bytes, COUNT_OF(iq_dtypes))];
	options->iq = iq_dtype != 0;
	options->dtype = iq_dtype ? iq_dtype : options->dtype;
	options->column = columns[fuzz_choose(&bytes, COUNT_OF(columns))];
	trial.read_bytes = 1 + fuzz_choose(&bytes, 256);
	trial.piece_bytes = 1 + fuzz_choose(&bytes, 256);
	options->ndim = fuzz_choose(&bytes, 4);
	for (uint32_t axis = 0; axis < options->ndim; axis++) {
		unsigned length = fuzz_choose(&bytes, 256);
		options->shape[axis] = length < 192 ? length : (uint64_t)1 << (length - 192);
	}
	trial.file = bytes;
	return trial;
}

static uint64_t fortran_position(const struct griddle_layout *layout, uint64_t c_position)
{
	uint64_t position = 0;
	for (uint32_t axis = layout->ndim; axis--; c_position /= layout->shape[axis])
		position = position * layout->shape[axis] + c_position % layout->shape[axis];
	return position;
}

static void check_npy_items(const struct npy_header *header, const uint8_t *stored,
			    const char *column, const struct spool *items)
{
	const struct griddle_layout *layout = &header->layout;
	size_t item_bytes = griddle_dtype_bytes(layout->dtype);
	size_t part_bytes = layout->dtype >= GRIDDLE_COMPLEX64 ? item_bytes / 2 : item_bytes;
	uint64_t stride = column && layout->ndim == 2 ? layout->shape[1] : 1;
	uint64_t first = column ? strtoull(column, NULL, 10) - 1 : 0;
	CHECK_EQUAL(items->used * stride, layout->bytes);

	for (size_t i = 0; i < items->used; i++) {
		uint64_t position = first + i / item_bytes * stride;
		if (header->fortran_order)
			position = fortran_position(layout, position);
		size_t byte = (i % item_bytes) ^ (header->big_endian ? part_bytes - 1 : 0);
		CHECK_EQUAL((uint8_t)items->data[i], stored[position * item_bytes + byte]);
	}
}

static void check_npy(const struct trial *trial, const char *path, const struct reading *whole)
{
	struct source source;
	struct npy_header header;
	CHECK(source_open(&source, path) == 0 && npy_read_header(&source, &header) == 0);
	check_npy_items(&header, trial->file.data + source_offset(&source), trial->options.column,
			&whole->items);
	source_done(&source);
}

static void check_written_header(const struct griddle_layout *layout,
				 const struct date_type *date_type)
{
	char text[NPY_WRITTEN_HEADER_BYTES];
	size_t bytes = npy_format_header(layout, date_type, text);
	FUZZ_FILE file = fuzz_file_of((struct fuzz_bytes){(const uint8_t *)text, bytes});
	struct source source;
	struct npy_header header;
	CHECK(source_open(&source, file.path) == 0 && npy_read_header(&source, &header) == 0);
	CHECK(header.layout.dtype == layout->dtype && header.layout.ndim == layout->ndim);
	CHECK(strcmp(header.date_type.code, date_type->code) == 0);
	CHECK(memcmp(header.layout.shape, layout->shape, layout->ndim * sizeof(uint64_t)) == 0);
	source_done(&source);
}

static void check_dates(const struct date_type *type, const struct spool *items)
{
	AUTO_FREE char *text = malloc(DATE_TEXT_BYTES);
	CHECK(text);
	for (size_t i = 0; *type->code && i < items->used / sizeof(int64_t); i++)
		CHECK(date_format(text, type, ((const int64_t *)items->data)[i]) > text);
}

static void check_opened(const struct trial *trial, const char *path, const struct reading *whole)
{
	struct input input;
	CHECK_EQUAL(input_open(&input, path, &trial->options), 0);
	check_written_header(&whole->layout, &input.date_type);
	check_dates(&input.date_type, &whole->items);
	uint64_t offset, bytes = whole->items.used;
	if (input_is_plain(&input) && bytes && !input.source.packed_bytes) {
		CHECK_EQUAL(input_claim(&input, bytes, &offset), 0);
		CHECK(offset + bytes <= trial->file.size);
		CHECK(memcmp(trial->file.data + offset, whole->items.data, bytes) == 0);
	}
	input_done(&input);
}

static void check_pipe(const struct trial *trial, bool twice, const struct reading *whole)
{
	FUZZ_FILE pipe = fuzz_pipe_of(trial->file, trial->read_bytes);
	struct input_options options = trial->options;
	options.read_repeatedly = twice;
	struct input input;
	int status = input_open(&input, pipe.path, &options);
	for (unsigned round = 0; !status && round <= twice; round++) {
		CHECK_EQUAL(round ? input_rewind(&input) : 0, 0);
		READING piped = read_in_pieces(&input, trial->piece_bytes);
		status = piped.status;
		if (!status && !whole->status)
			check_same_items(&piped, whole);
	}
	CHECK(!status == !whole->status);
	input_done(&input);
}

static void check_stream(const struct trial *trial, const struct reading *whole)
{
	FUZZ_FILE pipe = fuzz_pipe_of(trial->file, trial->read_bytes);
	struct input_options options = trial->options;
	options.streaming = true;
	struct input input;
	int status = input_open(&input, pipe.path, &options);
	CHECK(!status || whole->status);
	if (!status && input.layout.ndim == 1) {
		READING live = read_as_it_comes(&input, trial->piece_bytes);
		CHECK(!live.status == !whole->status);
		if (!whole->status)
			check_same_items(&live, whole);
	}
	input_done(&input);
}

/* Returns INPUT_BY_CONTENT if the file is refused. */
static enum input_format format_of(const struct trial *trial, const char *path)
{
	struct input input;
	enum input_format format;
	int status = recognize_path(&input, path, &trial->options, &format);
	input_done(&input);
	return status ? INPUT_BY_CONTENT : format;
}

static void check_file(const struct trial *trial, const char *path, enum input_format format)
{
	READING whole = read_path(path, &trial->options, MIB);
	if (!whole.status)
		check_opened(trial, path, &whole);
	if (!whole.status && format == INPUT_NPY && trial->file.data[0] == (uint8_t)NPY_MAGIC[0])
		check_npy(trial, path, &whole);

	/* A slow pipe is judged to be text or raw by fewer of its bytes. */
	if (format == INPUT_RAW && !trial->options.format && !trial->options.iq)
		return;
	check_pipe(trial, trial->piece_bytes % 2, &whole);
	check_stream(trial, &whole);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct trial trial = trial_of((struct fuzz_bytes){data, size});
	int free_fd = fuzz_lowest_free_fd();
	struct fuzz_file file = fuzz_file_of(trial.file);
	enum input_format format = format_of(&trial, file.path);
	/* Text has a target of its own. */
	if (format != INPUT_TEXT && format != INPUT_BY_CONTENT)
		check_file(&trial, file.path, format);
	fuzz_file_done(&file);
	CHECK_EQUAL(fuzz_lowest_free_fd(), free_fd);
	return 0;
}
