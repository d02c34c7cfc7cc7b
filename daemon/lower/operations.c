/* The steps of each operation but the transforms, once its operands are on the device. */
#include "daemon/lower/builder.h"

/* Completes a step that goes from the job's input to its output. */
static void emit_main_step(struct builder *builder, struct step step)
{
	step.in = builder->operands[ROLE_IN];
	step.out = builder->operands[ROLE_OUT];
	step.scratch_bytes = builder->backend->scratch_bytes(&step);
	step.scratch = builder_take(builder, step.scratch_bytes);
	builder_emit(builder, step);
}

static void lower_fill_or_copy(struct builder *builder, enum step_kind kind)
{
	if (builder->operands[ROLE_IN] != builder->operands[ROLE_OUT])
		emit_main_step(builder,
			       (struct step){.kind = kind,
					     .bytes = builder_layout(builder, ROLE_OUT)->bytes});
}

static void lower_scan(struct builder *builder)
{
	const struct layout *in = builder_layout(builder, ROLE_IN);
	struct scan_step scan = {.in_dtype = in->dtype,
				 .out_dtype = builder_layout(builder, ROLE_OUT)->dtype,
				 .count = in->count,
				 .exclusive = builder->spec->options.exclusive};
	emit_main_step(builder, (struct step){.kind = STEP_SCAN, .scan = scan});
}

static void lower_sort(struct builder *builder)
{
	const struct layout *in = builder_layout(builder, ROLE_IN);
	uint64_t columns = in->ndim ? in->shape[in->ndim - 1] : 1;
	struct sort_step sort = {.dtype = in->dtype,
				 .rows = in->count / columns,
				 .columns = columns,
				 .descending = builder->spec->options.descending,
				 .indices = builder->spec->op == OP_ARGSORT};
	emit_main_step(builder, (struct step){.kind = STEP_SORT, .sort = sort});
}

static void lower_gather(struct builder *builder)
{
	const struct layout *in = builder_layout(builder, ROLE_IN);
	const struct layout *indices = builder_layout(builder, ROLE_INDICES);
	struct gather_step gather = {.index_dtype = indices->dtype,
				     .mode = builder->spec->options.mode,
				     .item_bytes = dtype_bytes(in->dtype),
				     .in_count = in->count,
				     .count = indices->count,
				     .indices = builder->operands[ROLE_INDICES]};
	if (builder->program && gather.mode == GATHER_RAISE) {
		builder->program->can_fault = true;
		gather.fault = &builder->mailbox->fault;
	}
	emit_main_step(builder, (struct step){.kind = STEP_GATHER, .gather = gather});
}

void lower_operation(struct builder *builder)
{
	switch (builder->spec->op) {
	case OP_ZEROS:
		lower_fill_or_copy(builder, STEP_ZERO);
		break;
	case OP_COPY:
		lower_fill_or_copy(builder, STEP_COPY);
		break;
	case OP_SCAN:
		lower_scan(builder);
		break;
	case OP_SORT:
	case OP_ARGSORT:
		lower_sort(builder);
		break;
	case OP_GATHER:
		lower_gather(builder);
		break;
	default:
		lower_fft(builder);
	}
}
