/* Turns the stored items of a binary input into those that jobs take. */
#include "input.h"
#include "reorder.h"

#define STAGE_BYTES SMALL_IF_FUZZING(256 * KIB, 64)

void binary_done(struct binary *binary)
{
	wav_decoder_free(binary->decoder);
	spool_done(&binary->stored);
	spool_done(&binary->picked);
	fortran_done(&binary->fortran);
}

static int fetch(struct input *input, void *data, size_t bytes)
{
	size_t got = 0;
	int status = source_read(&input->source, data, bytes, &got);
	if (!status && got < bytes)
		return binary_refuse_truncated(input, source_offset(&input->source) -
							      input->binary.data_offset);
	return status;
}

static void pick(const struct binary *binary, const char *units, size_t count, char *ret_items)
{
	size_t bytes = binary->picking * binary->stored_bytes;
	for (size_t i = 0; i < count; i++)
		memcpy(ret_items + i * bytes,
		       units + i * binary_unit_bytes(binary) +
			       binary->column * binary->stored_bytes,
		       bytes);
}

/* Each of `count` items, or picked pairs, comes from `from_bytes` of the file. */
static int convert_items(struct input *input, size_t count, size_t from_bytes, char *ret_items)
{
	struct binary *binary = &input->binary;
	const char *name = input->source.name;
	int status = spool_reserve(&binary->stored, count * from_bytes, name);
	if (!status)
		status = spool_reserve(&binary->picked, count * binary->stored_bytes, name);
	if (!status)
		status = fetch(input, binary->stored.data, count * from_bytes);
	if (status)
		return status;

	if (!binary->picking)
		return wav_decode(binary->decoder, binary->stored.data, count, ret_items);
	pick(binary, binary->stored.data, count, binary->decoder ? binary->picked.data : ret_items);
	return binary->decoder ? wav_decode(binary->decoder, binary->picked.data, count, ret_items)
			       : 0;
}

static int read_converted(struct input *input, char *items, size_t bytes)
{
	const struct binary *binary = &input->binary;
	size_t item_bytes = griddle_dtype_bytes(input->layout.dtype) * max_u64(binary->picking, 1);
	size_t from_bytes = binary->picking ? binary_unit_bytes(binary) : binary->stored_bytes;
	size_t step = max_u64(STAGE_BYTES / from_bytes, 1);
	int status = 0;
	for (size_t done = 0, count = bytes / item_bytes; !status && done < count; done += step)
		status = convert_items(input, min_u64(step, count - done), from_bytes,
				       items + done * item_bytes);
	return status;
}

static int read_fortran(struct input *input, void *items, size_t bytes)
{
	struct binary *binary = &input->binary;
	if (binary->picking) {
		uint64_t offset = binary->data_offset + binary->column * input->layout.bytes;
		int status = source_seek(&input->source, offset + input->done_bytes);
		return status ? status : fetch(input, items, bytes);
	}
	const struct fortran_array array = {&input->source, binary->data_offset,
					    &binary->stored_layout};
	return fortran_read(&binary->fortran, &array, input->done_bytes / binary->stored_bytes,
			    bytes / binary->stored_bytes, items);
}

int binary_read(struct input *input, void *items, size_t bytes)
{
	struct binary *binary = &input->binary;
	/* A pipe is copied only now, once the daemon has room for its job. */
	int status = binary->needs_seeking ? binary_spill(input, binary->data_bytes) : 0;
	if (!status)
		status = binary_check_length(input);
	if (status)
		return status;

	if (binary->fortran_order)
		status = read_fortran(input, items, bytes);
	else if (binary->picking || binary->decoder)
		status = read_converted(input, items, bytes);
	else
		status = fetch(input, items, bytes);
	if (status)
		return status;

	if (binary->big_endian)
		reorder_bytes(items, bytes, input->layout.dtype);
	for (size_t i = 0; binary->centred && i < bytes; i++)
		((uint8_t *)items)[i] ^= 0x80;
	if (binary->nat_greatest)
		dates_add(items, bytes / sizeof(int64_t), -1);
	bool is_last = !input->length_unknown && input->done_bytes + bytes == input->layout.bytes;
	return is_last ? source_finish(&input->source) : 0;
}

/* Counts the last buffered bytes that may not be samples. */
static size_t closing_bytes(const struct input *input)
{
	const struct source *source = &input->source;
	const struct binary *binary = &input->binary;
	if (!input->is_wav ||
	    (!input->length_unknown && source->fetched - binary->data_offset >= binary->data_bytes))
		return 0;
	return wav_closing_bytes((struct span){source->next, source->end},
				 source_offset(source) - binary->data_offset,
				 binary_unit_bytes(binary), source->ended);
}

/* Waits for one unit besides `held_bytes`, then takes what else is there without waiting. */
static int gather_units(struct source *source, size_t unit, uint64_t most, size_t held_bytes)
{
	int status = 0;
	while (!status && (source_buffered(source) - held_bytes) / unit < most && !source->ended &&
	       source_ready(source, source_buffered(source) - held_bytes < unit))
		status = source_fill(source);
	return status;
}

static int await_units(struct input *input, uint64_t most, uint64_t *ret_count)
{
	struct source *source = &input->source;
	size_t unit = binary_unit_bytes(&input->binary), held_bytes = 0, held_before;
	do {
		int status = gather_units(source, unit, most, held_bytes);
		if (status)
			return status;
		held_before = held_bytes;
		held_bytes = closing_bytes(input);
		*ret_count = min_u64((source_buffered(source) - held_bytes) / unit, most);
	} while (!*ret_count && held_bytes != held_before);
	if (*ret_count || !source->ended)
		return 0;

	input->ended = true;
	return binary_check_end(input, source->fetched - held_bytes - input->binary.data_offset);
}

int binary_read_some(struct input *input, void *items, size_t capacity_bytes, size_t *ret_bytes)
{
	if (!input->length_unknown)
		capacity_bytes = min_u64(capacity_bytes, input->layout.bytes - input->done_bytes);
	size_t unit_bytes =
		griddle_dtype_bytes(input->layout.dtype) * binary_given_count(&input->binary);
	uint64_t count = capacity_bytes / unit_bytes;
	bool live = !input->source.seekable && !input->binary.needs_seeking;
	int status = live && count ? await_units(input, count, &count) : 0;
	*ret_bytes = status ? 0 : count * unit_bytes;
	return *ret_bytes ? binary_read(input, items, *ret_bytes) : status;
}
