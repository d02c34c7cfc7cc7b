/* Packing a strided operand for a job's steps, and unpacking a result into one.
 *
 * An operand in a shared buffer crosses the bus as its whole extent where it can, since a copy
 * engine is much quicker than scattered reads and writes. Otherwise a kernel reaches for each item.
 */
#include "daemon/lower/builder.h"

/* An input is uploaded with its gaps while its extent is at most this many times its bytes. */
#define MOST_UPLOADED_SPREAD 4

/* Each item may be a transaction of its own on the bus, and a step should take about 1 ms. */
#define HOST_ITEMS_PER_STEP ((uint64_t)1 << 17)

void emit_strided(struct builder *builder, const char *in, char *out, struct strided_copy copy,
		  uint64_t count)
{
	builder_emit(builder, (struct step){.kind = STEP_STRIDED,
					    .in = in,
					    .out = out,
					    .strided = {copy, 0, count}});
}

static void emit_reaching_host(struct builder *builder, const char *in, char *out,
			       struct strided_step whole)
{
	if (builder_needs_only_sizes(builder)) {
		builder->steps += divide_up(whole.count, HOST_ITEMS_PER_STEP);
		return;
	}
	struct step step = {.kind = STEP_STRIDED, .in = in, .out = out, .strided = whole};
	for (uint64_t first = 0; first < whole.count; first += HOST_ITEMS_PER_STEP) {
		step.strided.first = first;
		step.strided.count = min_u64(whole.count - first, HOST_ITEMS_PER_STEP);
		if (builder_begin_chunk(builder))
			builder_emit(builder, step);
	}
}

char *extent_upload(struct builder *builder, const struct operand *operand, const char *address)
{
	char *extent = builder_take(builder, operand->extent_bytes);
	emit_transfer(builder, STEP_UPLOAD, address - operand->bytes_before, extent,
		      operand->extent_bytes);
	return extent + operand->bytes_before;
}

void emit_packing(struct builder *builder, const struct operand *operand, const char *address,
		  char *packed)
{
	struct strided_copy copy = operand_strided_copy(operand, NULL);
	uint64_t count = operand->layout.count;
	if (operand->place != PLACE_BUFFER) {
		emit_strided(builder, address, packed, copy, count);
	} else if (builder->lowering->reaches_host &&
		   operand->extent_bytes > MOST_UPLOADED_SPREAD * operand->layout.bytes) {
		emit_reaching_host(builder, address, packed, (struct strided_step){copy, 0, count});
	} else {
		uint64_t mark = builder_mark(builder);
		emit_strided(builder, extent_upload(builder, operand, address), packed, copy,
			     count);
		builder_give_back(builder, mark);
	}
}

void emit_unpacking(struct builder *builder, const struct operand *operand, const char *packed,
		    char *address)
{
	struct strided_copy copy = operand_strided_copy(NULL, operand);
	uint64_t count = operand->layout.count;
	if (operand->place != PLACE_BUFFER) {
		emit_strided(builder, packed, address, copy, count);
	} else if (operand->extent_bytes > operand->layout.bytes) {
		/* The gaps are the client's, which may be writing them. */
		emit_reaching_host(builder, packed, address, (struct strided_step){copy, 0, count});
	} else {
		uint64_t mark = builder_mark(builder);
		char *extent = builder_take(builder, operand->extent_bytes);
		emit_strided(builder, packed, extent + operand->bytes_before, copy, count);
		emit_transfer(builder, STEP_DOWNLOAD, extent, address - operand->bytes_before,
			      operand->extent_bytes);
		builder_give_back(builder, mark);
	}
}
