/* What every job has around its own steps: bringing operands to the device, and delivering results.
 */
#include <string.h>

#include "daemon/lower/family.h"
#include "proto/job/counted.h"

static bool job_can_skip_copies(const struct builder *builder)
{
	const struct family *family = family_of(builder->spec->op);
	return builder_is_batched(builder) && family->can_reach_host &&
	       !job_widened_roles(builder->spec) && family->can_reach_host(builder);
}

bool job_may_reach_host(const struct builder *builder)
{
	return job_can_skip_copies(builder) &&
	       !(operand_is_resident(job_operand(builder->spec, ROLE_IN)) &&
		 operand_is_resident(job_operand(builder->spec, ROLE_OUT)));
}

/* Where a job's operands lie before and after it. */
struct operand_addresses {
	char *memory[ROLE_COUNT];
	role_set reached; /* a bit for each role whose address the steps can use as it is */
};

static char *inline_slot(struct builder *builder, enum role role)
{
	const struct operand *operand = job_operand(builder->spec, role);
	bool is_output = role_is_output(role);
	uint64_t *used = is_output ? &builder->inline_out_bytes : &builder->inline_in_bytes;
	char *slot = (is_output ? builder->placement.inline_out : builder->placement.inline_in) +
		     *used + operand->offset;
	*used += operand->layout.bytes;
	if (builder->program && !builder->first_chunk && !is_output && operand->layout.bytes)
		memcpy(slot, operand->data, operand->layout.bytes);
	return slot;
}

static void addresses_find(struct builder *builder, role_set roles,
			   struct operand_addresses *ret_addresses)
{
	bool skips_copies = job_can_skip_copies(builder);
	*ret_addresses = (struct operand_addresses){0};
	FOR_EACH_ROLE(role, builder->spec->roles & roles) {
		const struct operand *operand = job_operand(builder->spec, role);
		char *address = operand->place == PLACE_INLINE
					? inline_slot(builder, role)
					: region_memory(operand->region) + operand->offset;
		ret_addresses->memory[role] = address;
		if (operand->is_strided && !(builder->unpacked_roles & ROLES_OF(role)))
			continue;
		if (operand_is_resident(operand) ||
		    (skips_copies && (uintptr_t)address % dtype_bytes(operand->layout.dtype) == 0))
			ret_addresses->reached |= ROLES_OF(role);
	}
}

static bool is_reached(const struct operand_addresses *addresses, enum role role)
{
	return addresses->reached & ROLES_OF(role);
}

/* Whether the family makes its rows in scratch, for builder_keep_rows. */
static bool output_is_compacted(const struct builder *builder, enum role role)
{
	return builder_is_batched(builder) && job_operand(builder->spec, role)->is_counted;
}

static char *output_place(struct builder *builder, const struct operand_addresses *addresses,
			  enum role role, bool in_place)
{
	if (output_is_compacted(builder, role))
		return NULL;
	/* Without strides, an output that meets an input is that input's very bytes. */
	bool must_be_apart = output_is_an_input(builder->job, role) &&
			     (!in_place || job_is_strided(builder->spec));
	uint64_t held_back_bytes = job_held_back_bytes(builder->spec);
	if (is_reached(addresses, role) && !must_be_apart && !held_back_bytes)
		return addresses->memory[role];
	if (builder->spec->op == OP_COPY && is_reached(addresses, ROLE_IN) && !must_be_apart)
		return addresses->memory[ROLE_IN];
	return builder_take(builder, operand_capacity_bytes(job_operand(builder->spec, role)) +
					     held_back_bytes);
}

/* `shared` is memory that `in` may go to instead of its own, or NULL. */
static void input_place(struct builder *builder, const struct operand_addresses *addresses,
			enum role role, char *shared)
{
	const struct operand *input = job_operand(builder->spec, role);
	uint64_t bytes = input->layout.bytes;
	if (is_reached(addresses, role)) {
		builder->operands[role] = addresses->memory[role];
		return;
	}
	if (input->is_strided && builder->unpacked_roles & ROLES_OF(role)) {
		builder->operands[role] = extent_upload(builder, input, addresses->memory[role]);
		return;
	}
	builder->operands[role] = role == ROLE_IN && shared ? shared : builder_take(builder, bytes);
	if (input->is_strided)
		emit_packing(builder, input, addresses->memory[role], builder->operands[role]);
	else
		emit_transfer(builder, STEP_UPLOAD, addresses->memory[role],
			      builder->operands[role], bytes);
}

static void job_enter(struct builder *builder, const struct job *job)
{
	builder->job = job;
	builder->spec = &job->spec;
	builder->cleared_roles = 0;
	builder->unpacked_roles = op_has_trait(job->spec.op, STRIDED)
					  ? family_of(job->spec.op)->unpacked_roles(job)
					  : 0;
	memset(builder->operands, 0, sizeof builder->operands);
}

void inputs_place(struct builder *builder, const struct job *job, role_set roles)
{
	struct operand_addresses addresses;
	job_enter(builder, job);
	addresses_find(builder, roles, &addresses);
	FOR_EACH_ROLE(role, job->spec.roles) {
		if (roles & ROLES_OF(role))
			input_place(builder, &addresses, role, NULL);
	}
}

static void operands_place(struct builder *builder, const struct operand_addresses *addresses)
{
	const struct family *family = family_of(builder->spec->op);
	/* A piece is uploaded while the one before it is still being written to their array. */
	bool in_place = family->runs_in_place && family->runs_in_place(builder) &&
			!(builder_is_in_pieces(builder) && is_reached(addresses, ROLE_OUT));
	FOR_EACH_ROLE(role, builder->spec->roles & ROLES_OUTPUTS) {
		builder->operands[role] = output_place(builder, addresses, role, in_place);
	}
	/* Packing may end a section, and only the first section has the inline inputs. */
	char *shared = in_place ? builder->operands[ROLE_OUT] : NULL;
	role_set strided = 0;
	FOR_EACH_ROLE(role, builder->spec->roles & ROLES_INPUTS) {
		if (job_operand(builder->spec, role)->is_strided)
			strided |= ROLES_OF(role);
		else
			input_place(builder, addresses, role, shared);
	}
	FOR_EACH_ROLE(role, strided) {
		input_place(builder, addresses, role, shared);
	}
}

static void kept_rows_deliver(struct builder *builder, enum role role, char *address)
{
	const struct operand *output = job_operand(builder->spec, role);
	if (output->place == PLACE_NEW_ARRAY)
		emit_zero(builder, address, output->capacity_bytes);
	uint64_t row_items = job_counted_items(builder->spec, 1),
		 row_bytes = row_items * dtype_bytes(output->layout.dtype);
	/* An item in the host's memory need not be aligned. */
	unsigned word_bytes =
		1U << __builtin_ctzll((uintptr_t)address | row_bytes | sizeof(uint64_t));
	builder_emit(builder,
		     (struct step){.kind = STEP_COMPACT,
				   .in = builder->operands[role],
				   .out = address,
				   .compact = {builder->tallies.items, builder->tallies.count,
					       builder_layout(builder, ROLE_OUT)->count / row_items,
					       row_bytes / word_bytes, word_bytes}});
}

static void output_deliver(struct builder *builder, const struct operand_addresses *addresses,
			   enum role role)
{
	const char *result = builder->operands[role];
	const struct operand *output = job_operand(builder->spec, role);
	uint64_t bytes = output->layout.bytes;
	/* New memory may hold another client's bytes. */
	if (output->is_counted && output->place == PLACE_NEW_ARRAY &&
	    !(builder->cleared_roles & ROLES_OF(role)))
		emit_zero(builder, addresses->memory[role] + bytes, output->capacity_bytes - bytes);
	if (is_reached(addresses, role))
		emit_copy(builder, result, addresses->memory[role], bytes);
	else if (output->is_strided)
		emit_unpacking(builder, output, result, addresses->memory[role]);
	else
		emit_transfer(builder, STEP_DOWNLOAD, result, addresses->memory[role], bytes);
}

void lower_job(struct builder *builder, const struct job *job)
{
	struct operand_addresses addresses;
	uint64_t mark = builder_mark(builder);
	job_enter(builder, job);
	addresses_find(builder, job->spec.roles, &addresses);
	operands_place(builder, &addresses);
	if (job_widened_roles(&job->spec))
		lower_widened(builder);
	else
		family_of(job->spec.op)->lower(builder);
	FOR_EACH_ROLE(role, job->spec.roles & ROLES_OUTPUTS) {
		if (output_is_compacted(builder, role))
			kept_rows_deliver(builder, role, addresses.memory[role]);
		else
			output_deliver(builder, &addresses, role);
	}
	builder_give_back(builder, mark);
}
