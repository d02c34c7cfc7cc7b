/* Making a struct evaluation: dropping unused instructions, giving values their slots, and joining
 * axes. */
#include "daemon/lower/evaluate.h"

#include "proto/job/cost.h"

#define UNUSED (-1)
#define POSITION_SOURCE (MAX_SOURCES - 1)

/* An evaluation whose parts are yet to be packed. Its views have all the domain's axes. */
struct draft {
	struct evaluation header;
	struct node nodes[MAX_INSTRUCTIONS];
	uint64_t lengths[MAX_DIMS];
	struct draft_view {
		int64_t origin, strides[MAX_DIMS];
	} views[MAX_SOURCES + MAX_OUTPUTS];
	unsigned view_count;
};

/* Sets each instruction's last user: UNUSED for none, and the count of them all for a result. */
static void last_users_find(const struct expression *expression, int *ret_last_users)
{
	int count = (int)expression->instruction_count;
	for (int i = 0; i < count; i++)
		ret_last_users[i] = UNUSED;
	for (unsigned i = 0; i < expression->result_count; i++)
		ret_last_users[expression->results[i]] = count;
	for (int i = count; i-- > 0;) {
		const struct node *node = &expression->nodes[i];
		for (unsigned k = 0; k < signatures[node->function].argument_count; k++)
			if (ret_last_users[i] != UNUSED &&
			    ret_last_users[node->arguments[k]] == UNUSED)
				ret_last_users[node->arguments[k]] = i;
	}
}

static void view_add(struct draft *draft, const struct layout *domain, const struct view *view,
		     int64_t item_stride)
{
	struct draft_view *added = &draft->views[draft->view_count++];
	added->origin = (intptr_t)view->items;
	uint32_t missing = domain->ndim - view->shape->ndim;
	memset(added->strides, 0, missing * sizeof added->strides[0]);
	for (uint32_t axis = view->shape->ndim; axis-- > 0;) {
		uint64_t length = view->shape->shape[axis];
		int64_t stride = view->strides ? view->strides[axis] : item_stride;
		added->strides[missing + axis] = length == 1 ? 0 : stride;
		item_stride *= (int64_t)length;
	}
}

/* Sources are numbered as MAX_SOURCES lists them. */
static unsigned source_of(const struct node *node, const struct layout *domain)
{
	if (node->function == FUNCTION_INDEX)
		return MAX_INPUTS + axis_position(node->source, domain->ndim);
	return node->function == FUNCTION_INPUT ? (uint8_t)node->source : POSITION_SOURCE;
}

static void source_add(struct draft *draft, const struct binding *binding, unsigned source)
{
	const struct layout *domain = binding->domain;
	if (source < MAX_INPUTS) {
		const struct view *input = &binding->inputs[source];
		view_add(draft, domain, input, dtype_bytes(input->dtype));
		return;
	}
	int64_t along_axis[MAX_DIMS + 1] = {0};
	along_axis[source - MAX_INPUTS] = 1;
	view_add(draft, domain,
		 &(struct view){.shape = domain,
				.strides = source == POSITION_SOURCE ? NULL : along_axis},
		 1);
	int64_t *origin = &draft->views[draft->view_count - 1].origin;
	if (source == POSITION_SOURCE)
		*origin = (int64_t)binding->first_position;
	else if (source - MAX_INPUTS < binding->first_index.count)
		*origin = binding->first_index.items[source - MAX_INPUTS];
}

static void sources_add(struct draft *draft, const struct binding *binding)
{
	int8_t views[MAX_SOURCES];
	memset(views, UNUSED, sizeof views);
	for (unsigned i = 0; i < draft->header.instruction_count; i++) {
		struct node *node = &draft->nodes[i];
		if (signatures[node->function].argument_count ||
		    node->function == FUNCTION_CONSTANT)
			continue;
		unsigned source = source_of(node, binding->domain);
		if (views[source] == UNUSED) {
			views[source] = (int8_t)draft->view_count;
			source_add(draft, binding, source);
		}
		node->source = views[source];
	}
	draft->header.source_count = draft->view_count;
}

static void nodes_add(struct draft *draft, const struct expression *expression)
{
	struct evaluation *header = &draft->header;
	int last_users[MAX_INSTRUCTIONS];
	uint8_t numbers[MAX_INSTRUCTIONS] = {0}, free_slots[MAX_INSTRUCTIONS];
	unsigned free_count = 0;
	last_users_find(expression, last_users);
	for (int i = 0; i < (int)expression->instruction_count; i++) {
		if (last_users[i] == UNUSED)
			continue;
		numbers[i] = header->instruction_count;
		struct node *node = &draft->nodes[header->instruction_count++];
		*node = expression->nodes[i];
		header->item_cost += node_cost(expression->nodes, node);
		node->slot = free_count ? free_slots[--free_count] : header->slot_count++;
		for (unsigned k = 0; k < signatures[node->function].argument_count; k++) {
			unsigned argument = node->arguments[k];
			node->arguments[k] = numbers[argument];
			if (last_users[argument] != i)
				continue;
			last_users[argument] = UNUSED;
			free_slots[free_count++] = draft->nodes[numbers[argument]].slot;
		}
	}
	header->result_count = expression->result_count;
	for (unsigned i = 0; i < expression->result_count; i++)
		header->results[i] = numbers[expression->results[i]];
}

static bool axis_carries_on(const struct draft *draft, unsigned outer, unsigned inner,
			    uint64_t inner_length)
{
	for (const struct draft_view *view = draft->views; view < draft->views + draft->view_count;
	     view++)
		if (view->strides[outer] != view->strides[inner] * (int64_t)inner_length)
			return false;
	return true;
}

/* Sets, for each axis of the evaluation, the domain's axis whose strides it has. Returns false if
 * there is just one item, so that no stride counts. */
static bool axes_join(struct draft *draft, const struct binding *binding, uint8_t *ret_axes)
{
	unsigned ndim = 0;
	draft->lengths[0] = 1;
	for (uint32_t i = 0; i < binding->domain->ndim; i++) {
		unsigned axis = binding->axis_order ? binding->axis_order[i] : i;
		uint64_t length = binding->domain->shape[axis];
		if (length == 1)
			continue;
		if (ndim && axis_carries_on(draft, ret_axes[ndim - 1], axis, length))
			length *= draft->lengths[--ndim];
		draft->lengths[ndim] = length;
		ret_axes[ndim++] = axis;
	}
	draft->header.ndim = ndim ? ndim : 1;
	return ndim;
}

const struct evaluation *evaluation_make(union evaluation_room *room, const struct binding *binding)
{
	const struct node first_input = {FUNCTION_INPUT, .dtype = binding->inputs[0].dtype};
	const struct expression as_it_is = {1, 1, {0}, &first_input};
	struct draft draft;
	draft.header =
		(struct evaluation){binding->domain->count, .target_count = binding->target_count};
	draft.view_count = 0;
	nodes_add(&draft, binding->expression ? binding->expression : &as_it_is);
	sources_add(&draft, binding);
	for (unsigned i = 0; i < binding->target_count; i++)
		view_add(&draft, binding->domain, &binding->targets[i],
			 dtype_bytes(binding->targets[i].dtype));
	uint8_t axes[MAX_DIMS] = {0};
	bool has_strides = axes_join(&draft, binding, axes);

	struct evaluation *evaluation = &room->evaluation;
	*evaluation = draft.header;
	char *at = mempcpy(room->bytes + sizeof *evaluation, draft.lengths,
			   evaluation->ndim * sizeof(uint64_t));
	for (const struct draft_view *view = draft.views; view < draft.views + draft.view_count;
	     view++) {
		at = mempcpy(at, &view->origin, sizeof view->origin);
		for (unsigned i = 0; i < evaluation->ndim; i++)
			at = mempcpy(at, &(int64_t){has_strides ? view->strides[axes[i]] : 0},
				     sizeof(int64_t));
	}
	at = mempcpy(at, draft.nodes, evaluation->instruction_count * sizeof(struct node));
	evaluation->bytes = at - room->bytes;
	return evaluation;
}

void job_bind(const struct builder *builder, const struct layout *domain,
	      struct binding *ret_binding)
{
	*ret_binding = (struct binding){builder->spec->expression, .domain = domain,
					.first_position = builder->spec->options.first_position,
					.first_index = builder->spec->options.first_index};
	for (unsigned i = 0, count = job_input_count(builder->spec); i < count; i++) {
		enum role role = input_role(i);
		const struct operand *input = job_operand(builder->spec, role);
		bool has_strides = input->is_strided && builder->unpacked_roles & ROLES_OF(role);
		ret_binding->inputs[i] =
			(struct view){builder->operands[role], input->layout.dtype, &input->layout,
				      has_strides ? input->strides : NULL};
	}
}

role_set inputs_read_with_strides(const struct job *job)
{
	role_set roles = 0;
	FOR_EACH_ROLE(role, job->spec.roles & (HAS(IN) | ROLES_MORE_IN)) {
		const struct operand *input = job_operand(&job->spec, role);
		if (operand_is_resident(input) ||
		    (input->is_strided && input->extent_bytes <= input->layout.bytes))
			roles |= ROLES_OF(role);
	}
	return roles;
}
