/* Hands out an input's items. */
#include "input.h"

void input_done(struct input *input)
{
	if (input->parser.context)
		input->parser.free(input->parser.context);
	binary_done(&input->binary);
	source_done(&input->source);
	spool_done(&input->items);
	*input = (struct input){0};
}

void input_take_items(struct input *input, uint32_t dtype, struct spool *items)
{
	uint64_t count = items->used / griddle_dtype_bytes(dtype);
	input->layout = (struct griddle_layout){dtype, 1, count, items->used, {count}};
	input->holds_items = true;
	input->items = *items;
	*items = (struct spool){0};
}

int input_read(struct input *input, void *items, size_t bytes)
{
	if (bytes == 0)
		return 0;
	int status = 0;
	if (input->holds_items)
		memcpy(items, input->items.data + input->done_bytes, bytes);
	else
		status = binary_read(input, items, bytes);
	input->done_bytes += bytes;
	return status;
}

int input_read_some(struct input *input, void *items, size_t capacity_bytes, size_t *ret_bytes)
{
	*ret_bytes = 0;
	if (input->parser.context)
		return input->parser.read_some(input, items, capacity_bytes, ret_bytes);

	int status;
	if (input->holds_items) {
		capacity_bytes -= capacity_bytes % griddle_dtype_bytes(input->layout.dtype);
		*ret_bytes = min_u64(capacity_bytes, input->layout.bytes - input->done_bytes);
		status = input_read(input, items, *ret_bytes);
	} else {
		status = binary_read_some(input, items, capacity_bytes, ret_bytes);
		input->done_bytes += *ret_bytes;
	}
	if (!input->length_unknown)
		input->ended |= input->done_bytes == input->layout.bytes;
	return status;
}

bool input_is_plain(const struct input *input)
{
	const struct binary *binary = &input->binary;
	return input->source.seekable && !input->holds_items && !binary->fortran_order &&
	       !binary->big_endian && !binary->picking && !binary->decoder && !binary->centred &&
	       !binary->nat_greatest;
}

int input_claim(struct input *input, uint64_t bytes, uint64_t *ret_offset)
{
	*ret_offset = input->binary.data_offset + input->done_bytes;
	input->done_bytes += bytes;
	/* Whoever reads our standard input next expects it to stand after the array. */
	return source_seek(&input->source, *ret_offset + bytes);
}

int input_fail_at(const struct input *input, uint64_t offset, int read_status)
{
	if (read_status < 0)
		return FAIL("cannot read %s: %s", input->source.name, strerror(-read_status));
	return binary_refuse_truncated(input, offset - input->binary.data_offset);
}

int input_rewind(struct input *input)
{
	bool untouched = input->done_bytes == 0;
	input->done_bytes = 0;
	input->ended = false;
	return untouched || input->holds_items
		       ? 0
		       : source_seek(&input->source, input->binary.data_offset);
}
