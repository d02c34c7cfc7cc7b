/* The steps of scatter and histogram.
 *
 * The items meet in a ledger with a cell for each item of the output, which is then written from
 * it. If the ledger would be too large, it covers a part of the output at a time. If the indices
 * are few beside the output, they are sorted, and the ledger has cells only for them. */
#include "daemon/items/ledger.h"

#include "daemon/lower/evaluate.h"
#include "daemon/lower/family.h"
#include "daemon/lower/ledger.h"

/* A ledger may take twice the memory of the job's operands, and this much in any case. */
#define FREE_LEDGER_BYTES MIB
#define MAX_LEDGER_CELLS ((uint64_t)1 << 31)

/* Sorting and finding an index costs about as much as clearing and reading this many cells, and
 * the launches for that as much as the second number. */
#define CELLS_PER_SORTED_INDEX 16
#define CELLS_PER_SORT ((uint64_t)1 << 18)

struct scatterer {
	struct builder *builder;
	struct deposit_step deposit;
	struct settle_step settle;
	const void *values, *settled_values; /* the `in` of those two steps */
};

/* Choices are made for a counted operand's capacity, so that fewer items take no more memory. */
static uint64_t capacity_items(const struct builder *builder, enum role role)
{
	const struct operand *operand = job_operand(builder->spec, role);
	return operand_capacity_bytes(operand) / dtype_bytes(operand->layout.dtype);
}

static enum term_kind term_kind_for(enum combine combine, enum dtype out, bool has_one_value)
{
	if (combine == COMBINE_SET)
		return TERM_LAST;
	if (combine == COMBINE_MIN)
		return TERM_LEAST;
	if (combine == COMBINE_MAX || out == DTYPE_BOOL)
		return TERM_GREATEST;
	if (!dtype_is_integer(out))
		return TERM_REAL;
	return has_one_value ? TERM_ONE : TERM_INTEGER;
}

/* `lines` are the output's. A histogram with no weights has no values. */
static struct scatterer scatterer_for(struct builder *builder, enum combine combine,
				      struct lines lines, enum role index_role,
				      enum role value_role)
{
	struct column values = builder_column(builder, value_role);
	enum dtype out_dtype = builder_layout(builder, ROLE_OUT)->dtype;
	bool has_one_value = !values.dtype || capacity_items(builder, value_role) == 1;
	enum term_kind kind = term_kind_for(combine, out_dtype, has_one_value);
	unsigned parts = kind == TERM_REAL && dtype_is_complex(out_dtype) ? 2 : 1;
	lines.inner *= parts;
	struct ledger ledger =
		ledger_for(kind, values.dtype ? real_dtype_of(values.dtype) : DTYPE_INT64,
			   capacity_items(builder, index_role));
	if (kind == TERM_INTEGER && dtype_bytes(out_dtype) <= sizeof(uint32_t))
		ledger.bytes = sizeof(uint32_t);

	struct column indices = builder_column(builder, index_role);
	uint8_t period = has_one_value || values.count == 1 ? parts : 0;
	bool settles_values = kind == TERM_LAST || kind == TERM_ONE;
	return (struct scatterer){builder,
				  {ledger,
				   kind == TERM_LAST ? (struct lines){1, lines.length, 1} : lines,
				   indices, .mode = builder->spec->options.mode, .period = period},
				  {.lines = lines,
				   .index_count = indices.count,
				   .out_dtype = parts == 2 ? real_dtype_of(out_dtype) : out_dtype,
				   .period = period},
				  settles_values ? NULL : values.items,
				  settles_values ? values.items : NULL};
}

static void ledgers_run(struct scatterer *scatterer)
{
	struct builder *builder = scatterer->builder;
	struct ledger *ledger = &scatterer->deposit.ledger;
	uint64_t operand_bytes = 0;
	FOR_EACH_ROLE(role, builder->spec->roles & ~HAS(BASE)) {
		operand_bytes += operand_capacity_bytes(job_operand(builder->spec, role));
	}
	uint64_t most =
		min_u64(max_u64(2 * operand_bytes, FREE_LEDGER_BYTES) / ledger_cell_bytes(ledger),
			MAX_LEDGER_CELLS);
	struct lines lines = scatterer->deposit.lines;
	uint64_t cells = lines.outer * lines.length * lines.inner;
	for (; ledger->first < cells; ledger->first += most) {
		uint64_t mark = builder_mark(builder);
		ledger->count = min_u64(cells - ledger->first, most);
		emit_deposits(builder, &scatterer->deposit, scatterer->values);
		scatterer->settle.ledger = *ledger;
		emit_settle(builder, scatterer->settle, scatterer->settled_values,
			    builder->operands[ROLE_OUT]);
		builder_give_back(builder, mark);
		if (builder_needs_only_sizes(builder))
			return;
	}
}

static bool indices_are_sparse(const struct builder *builder, struct lines lines)
{
	uint64_t indices = capacity_items(builder, ROLE_INDICES);
	return lines.length > 2 * indices &&
	       (lines.length - indices) * lines.outer * lines.inner >
		       CELLS_PER_SORTED_INDEX * indices + CELLS_PER_SORT;
}

/* Points each index at its first occurrence among the sorted ones instead. */
static void indices_compact(struct scatterer *scatterer)
{
	struct builder *builder = scatterer->builder;
	struct deposit_step *deposit = &scatterer->deposit;
	uint64_t count = deposit->indices.count;
	enum dtype dtype = position_dtype_for(deposit->lines.length);
	struct column sorted = column_take(builder, dtype, count),
		      ranks = column_take(builder, position_dtype_for(count), count);
	uint64_t mark = builder_mark(builder);
	struct column places = column_take(builder, dtype, count);
	emit_pick(builder,
		  (struct pick_step){PICK_PLACES, deposit->mode, deposit->indices,
				     .bound = deposit->lines.length,
				     .out_bytes = dtype_bytes(dtype)},
		  NULL, (void *)places.items);
	builder_emit_with_scratch(builder, (struct step){.kind = STEP_SORT,
							 .in = places.items,
							 .out = (void *)sorted.items,
							 .sort = {dtype, 1, count}});
	builder_emit(builder,
		     (struct step){.kind = STEP_SEARCH,
				   .out = (void *)ranks.items,
				   .search = {sorted, places, false, dtype_bytes(ranks.dtype)}});
	builder_give_back(builder, mark);
	deposit->indices = ranks;
	deposit->lines.length = count;
	scatterer->settle.places = sorted;
}

static void identity_fill(const struct scatterer *scatterer)
{
	struct builder *builder = scatterer->builder;
	const struct layout *out = builder_layout(builder, ROLE_OUT);
	if (builder->spec->options.combine < COMBINE_MIN) {
		emit_zero(builder, builder->operands[ROLE_OUT], out->bytes);
		return;
	}
	struct settle_step blank = {scatterer->deposit.ledger, .out_dtype = out->dtype};
	for (; blank.ledger.first < out->count && !builder_needs_only_sizes(builder);
	     blank.ledger.first += MAX_LEDGER_CELLS) {
		blank.ledger.count = min_u64(out->count - blank.ledger.first, MAX_LEDGER_CELLS);
		emit_settle(builder, blank, NULL, builder->operands[ROLE_OUT]);
	}
}

static void lower_indexed(struct builder *builder)
{
	const struct job_spec *spec = builder->spec;
	const struct layout *out = builder_layout(builder, ROLE_OUT);
	struct lines lines = job_lines(spec);
	if (job_checks_indices(spec) && lines.outer)
		emit_check(builder, ROLE_INDICES, CHECK_INDICES, lines.length);
	if (!out->count)
		return;
	struct scatterer scatterer =
		scatterer_for(builder, spec->options.combine, lines, ROLE_INDICES, ROLE_IN);
	bool is_empty = !scatterer.deposit.indices.count;
	bool is_sparse = is_empty || indices_are_sparse(builder, lines);
	scatterer.settle.merges = is_sparse || job_has(spec, ROLE_BASE);
	if (job_has(spec, ROLE_BASE))
		emit_copy(builder, builder->operands[ROLE_BASE], builder->operands[ROLE_OUT],
			  out->bytes);
	else if (is_sparse)
		identity_fill(&scatterer);
	if (is_empty)
		return;
	if (is_sparse)
		indices_compact(&scatterer);
	ledgers_run(&scatterer);
}

static void lower_histogram(struct builder *builder)
{
	struct column edges = builder_column(builder, ROLE_EDGES);
	emit_check(builder, ROLE_EDGES, CHECK_EDGES, 0);
	struct scatterer scatterer = scatterer_for(
		builder, COMBINE_SUM, (struct lines){1, edges.count - 1, 1}, ROLE_IN, ROLE_VALUES);
	scatterer.settle.merges = job_has(builder->spec, ROLE_BASE);
	scatterer.deposit.edges = edges.items;
	scatterer.deposit.edge_dtype = edges.dtype;
	ledgers_run(&scatterer);
}

static void lower_whole(struct builder *builder)
{
	if (builder->spec->op == OP_HISTOGRAM)
		lower_histogram(builder);
	else
		lower_indexed(builder);
}

/* What the stream of a job in parts keeps: the output so far. Sums of floats are kept in double
 * precision, so that they are rounded to the output's only once. */
static struct layout kept_layout(const struct job_spec *spec)
{
	struct layout kept = {job_layout(spec, ROLE_OUT)->dtype, 2, .shape = {0, 1}};
	if (spec->op == OP_HISTOGRAM) {
		kept.shape[0] = job_layout(spec, ROLE_EDGES)->count - 1;
	} else {
		kept.shape[0] = job_lines(spec).length;
		kept.shape[1] = job_lines(spec).inner;
	}
	bool sums = spec->op == OP_HISTOGRAM || spec->options.combine == COMBINE_SUM;
	if (sums && kept.dtype != DTYPE_BOOL && !dtype_is_integer(kept.dtype))
		kept.dtype = dtype_is_complex(kept.dtype) ? DTYPE_COMPLEX128 : DTYPE_FLOAT64;
	kept.count = kept.shape[0] * kept.shape[1];
	kept.bytes = kept.count * dtype_bytes(kept.dtype);
	return kept;
}

static uint64_t scatter_stream_bytes(const struct job_spec *spec)
{
	return kept_layout(spec).bytes;
}

static void items_convert(struct builder *builder, struct column in, char *out, enum dtype dtype)
{
	if (in.dtype == dtype)
		emit_copy(builder, in.items, out, in.count * dtype_bytes(dtype));
	else
		emit_cast(builder, in, out, dtype);
}

/* A part is a whole job whose output, and after the first part whose base, is the stream. */
static void lower_part(struct builder *builder)
{
	const struct job_spec *spec = builder->spec;
	const struct layout kept = kept_layout(spec);
	char *stream = region_memory(builder->job->stream), *out = builder->operands[ROLE_OUT];
	if (job_has(spec, ROLE_BASE))
		items_convert(builder, builder_column(builder, ROLE_BASE), stream, kept.dtype);

	struct roomy_job room;
	struct job_spec *whole = job_copy(&room, spec);
	*job_operand(whole, ROLE_OUT) = (struct operand){PLACE_TEMPORARY, .layout = kept};
	if (!spec->stream.is_new)
		job_add(whole, ROLE_BASE);
	builder->spec = whole;
	builder->operands[ROLE_OUT] = builder->operands[ROLE_BASE] = stream;
	lower_whole(builder);
	builder->spec = spec;
	builder->operands[ROLE_OUT] = out;
	if (!job_has_next_part(spec))
		items_convert(builder, (struct column){stream, kept.dtype, kept.count}, out,
			      builder_layout(builder, ROLE_OUT)->dtype);
}

static void lower_scatter(struct builder *builder)
{
	if (job_is_part(builder->spec))
		lower_part(builder);
	else
		lower_whole(builder);
}

/* Every cell is settled, even in place, and one value may stand for many items. */
static bool scatter_fits_batch(const struct job_spec *spec, const struct lowering *lowering)
{
	(void)lowering;
	if (spec->op == OP_HISTOGRAM)
		return true;
	struct lines lines = job_lines(spec);
	return job_layout(spec, ROLE_OUT)->count <= BATCH_ITEMS &&
	       lines.outer * lines.inner * job_layout(spec, ROLE_INDICES)->count <= BATCH_ITEMS;
}

/* Counts, integers and floats each have kernels of their own, and so have the ways to find a cell.
 */
static void warm_scatter(struct warmer *warmer)
{
	const struct operand values[] = {
		{0}, zero_items(DTYPE_INT64, FEW_ITEMS), zero_items(DTYPE_FLOAT32, FEW_ITEMS)};
	struct operand indices = zero_items(DTYPE_INT32, FEW_ITEMS),
		       singles = zero_items(DTYPE_FLOAT32, FEW_ITEMS);
	for (size_t i = 0; i < COUNT_OF(values); i++) {
		struct operand in = i ? values[i] : zero_items(DTYPE_INT64, 1);
		WARM(warmer, .op = OP_SCATTER, .options.combine = COMBINE_SUM,
		     .operands = {in, [ROLE_INDICES] = indices, [ROLE_OUT] = in});
		WARM(warmer, .op = OP_HISTOGRAM,
		     .operands = {singles, [ROLE_VALUES] = values[i], [ROLE_EDGES] = singles});
		WARM(warmer, .op = OP_HISTOGRAM,
		     .operands = {indices, [ROLE_VALUES] = values[i], [ROLE_EDGES] = singles});
	}
}

DEFINE_FAMILY(scatter, .fits_batch = scatter_fits_batch, .stream_bytes = scatter_stream_bytes);
