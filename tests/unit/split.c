/* What must hold of the pieces of any job, whatever their size. The end-to-end tests check the
 * values that they give. */
#include "proto/job/split.h"

#include "proto/job/geometry.h"
#include "tests/check.h"

static uint64_t below(uint64_t bound)
{
	static uint64_t state = 1;
	state = state * 6364136223846793005U + 1442695040888963407U;
	return (state >> 33) % bound;
}

static struct layout any_layout(enum dtype dtype)
{
	static const uint64_t lengths[] = {0, 1, 1, 2, 3, 4, 7, 16, 50};
	struct layout layout = {.dtype = dtype, .ndim = below(4)};
	for (uint32_t axis = 0; axis < layout.ndim; axis++)
		layout.shape[axis] = lengths[below(COUNT_OF(lengths))];
	return layout;
}

static void operand_add(struct job_spec *spec, enum role role, struct layout layout)
{
	struct error err;
	struct operand *operand = job_add(spec, role);
	operand->place = PLACE_BUFFER;
	operand->has_shape = true;
	operand->layout = layout;
	CHECK_EQUAL(layout_measure(&operand->layout, "an operand", &err), 0);
}

static bool maybe(const struct job_spec *spec, enum option_id option)
{
	return op_has_option(spec->op, option) && below(3) == 0;
}

static void options_choose(struct job_spec *spec)
{
	struct job_options *options = &spec->options;
	options->exclusive = maybe(spec, OPTION_EXCLUSIVE);
	options->reverse = maybe(spec, OPTION_REVERSE);
	options->include_initial = maybe(spec, OPTION_INCLUDE_INITIAL);
	options->iq = maybe(spec, OPTION_IQ);
	options->hop = maybe(spec, OPTION_HOP) ? 1 + below(20) : 0;
	options->k = op_has_option(spec->op, OPTION_K) ? below(5) : 0;
	options->kth = maybe(spec, OPTION_KTH);
	if (maybe(spec, OPTION_AVERAGE))
		options->average = below(2) ? AVERAGE_ALL : 1 + below(4);
	if (op_has_option(spec->op, OPTION_SIZE))
		options->size = (struct axis_list){1, {1 + (int64_t)below(9)}};
	if (maybe(spec, OPTION_AXIS))
		options->axis = (struct axis_list){1, {(int64_t)below(4) - 1}};
	if (maybe(spec, OPTION_AXES))
		options->axes = (struct axis_list){1, {(int64_t)below(4) - 1}};
	if (op_has_trait(spec->op, STREAMS) && below(3) == 0)
		spec->stream = (struct job_stream){.present = true, .position = 2 * below(9)};
}

/* A second input is broadcast along some axes of the first, and may lack the leading ones. */
static void expression_choose(struct job_spec *spec)
{
	static const struct node nodes[] = {{FUNCTION_INPUT, .dtype = DTYPE_BOOL, .source = 1}};
	static const struct expression one = {1, 1, {0}, nodes}, two = {1, 2, {0, 0}, nodes};
	const struct layout *in = job_layout(spec, ROLE_IN);
	struct layout other = {.dtype = DTYPE_BOOL, .ndim = below(in->ndim + 1)};
	for (uint32_t axis = 0; axis < other.ndim; axis++)
		other.shape[axis] = below(2) ? in->shape[in->ndim - other.ndim + axis] : 1;
	operand_add(spec, ROLE_MORE_IN, other);
	spec->expression = spec->op == OP_SELECT ? &two : &one;
	if (op_has_option(spec->op, OPTION_OVER))
		spec->options.over.from_start = below(1U << in->ndim);
}

static void scattered_choose(struct job_spec *spec)
{
	struct layout indices = *job_layout(spec, ROLE_IN), out = any_layout(indices.dtype);
	indices.dtype = DTYPE_INT32;
	operand_add(spec, ROLE_INDICES, indices);
	operand_add(spec, ROLE_OUT, out);
	if (below(2))
		operand_add(spec, ROLE_BASE, out);
}

/* Returns false if the job that came out is not a valid one. */
static bool job_choose(struct job_spec *spec)
{
	static const enum dtype dtypes[] = {DTYPE_INT8, DTYPE_INT16, DTYPE_FLOAT64};
	struct layout in = any_layout(dtypes[below(COUNT_OF(dtypes))]);
	operand_add(spec, ROLE_IN, in);
	in.dtype = DTYPE_INT32;
	FOR_EACH_ROLE(role, operations[spec->op].needed_roles & (HAS(INDICES) | HAS(VALUES))) {
		operand_add(spec, role, any_layout(DTYPE_INT32));
	}
	FOR_EACH_ROLE(role,
		      operations[spec->op].optional_roles & (HAS(BY) | HAS(VALUES) | HAS(THEN_BY) |
							     HAS(SEGMENTS) | HAS(INITIAL))) {
		bool is_short = role == ROLE_SEGMENTS || role == ROLE_INITIAL;
		if (below(4) == 0)
			operand_add(spec, role,
				    is_short ? (struct layout){DTYPE_INT32, 1, .shape = {1}} : in);
	}
	if (op_has_role(spec->op, ROLE_Q))
		operand_add(spec, ROLE_Q,
			    (struct layout){DTYPE_FLOAT64, below(2), .shape = {1 + below(2)}});
	if (op_has_role(spec->op, ROLE_EDGES))
		operand_add(spec, ROLE_EDGES,
			    (struct layout){DTYPE_INT32, 1, .shape = {2 + below(4)}});
	if (op_has_trait(spec->op, EVALUATES))
		expression_choose(spec);
	job_add(spec, ROLE_OUT);
	if (spec->op == OP_SCATTER)
		scattered_choose(spec);
	if (op_has_role(spec->op, ROLE_INDICES_OUT) && below(2))
		job_add(spec, ROLE_INDICES_OUT);
	if (op_has_role(spec->op, ROLE_VALUES_OUT) && job_has(spec, ROLE_VALUES))
		job_add(spec, ROLE_VALUES_OUT);
	options_choose(spec);
	struct error err;
	return job_fit_outputs(spec, &err) == 0;
}

/* How much of an operand the pieces so far have had. */
struct progress {
	uint64_t end, bytes;
};

static void operand_check(const struct split *split, const struct job_spec *whole,
			  const struct job_spec *piece, enum role role, struct progress *progress)
{
	uint64_t begin = job_operand(piece, role)->offset, bytes = job_layout(piece, role)->bytes;
	uint64_t step_back = split_step_back_bytes(split, whole, role);
	CHECK(bytes <= split_most_bytes(split, whole, role));
	CHECK(begin + bytes <= job_layout(whole, role)->bytes);
	/* Counted rows are appended by the caller. */
	if (role_is_output(role) && op_has_trait(whole->op, COUNTS))
		begin = progress->end;
	if (split->shared_roles & ROLES_OF(role))
		CHECK_EQUAL(bytes, job_layout(whole, role)->bytes);
	else if (step_back != UINT64_MAX && bytes)
		CHECK(begin <= progress->end && progress->end - begin <= step_back);
	if (bytes)
		progress->end = begin + bytes;
	progress->bytes += bytes;
}

static void pieces_check(const struct split *split, const struct job_spec *whole)
{
	struct progress progress[ROLE_COUNT] = {0};
	for (uint64_t number = 0; number < split->pieces; number++) {
		struct roomy_job room;
		struct job_spec *piece = job_copy(&room, whole);
		split_narrow(split, number, piece);
		struct error err;
		CHECK_EQUAL(job_fit_outputs(piece, &err), 0);
		FOR_EACH_ROLE(role, piece->roles) {
			operand_check(split, whole, piece, role, &progress[role]);
		}
	}
	FOR_EACH_ROLE(role, whole->roles) {
		uint64_t bytes = job_layout(whole, role)->bytes;
		/* A group in parts has room for only as many keys as a part has items. */
		if (role_is_output(role) && whole->op == OP_GROUP)
			bytes = split_most_bytes(split, whole, role);
		CHECK(role_is_output(role) ? progress[role].bytes == bytes
					   : progress[role].bytes >= bytes);
	}
}

static void pieces_are_valid_jobs_that_cover_their_whole(void)
{
	for (enum op op = OP_COPY; op < OP_COUNT; op++) {
		unsigned cut_count = 0;
		for (int i = 0; i < 10000 && operations[op].split != SPLIT_NEVER; i++) {
			struct roomy_job room;
			struct job_spec *whole = job_begin(&room, op);
			struct split split;
			if (!job_choose(whole) || !split_choose(whole, 0, 1 << below(12), &split) ||
			    split.pieces > 200)
				continue;
			pieces_check(&split, whole);
			cut_count++;
		}
		CHECK(operations[op].split == SPLIT_NEVER || cut_count > 100);
	}
}

int main(int argc, char **argv)
{
	static const struct test tests[] = {
		TEST(pieces_are_valid_jobs_that_cover_their_whole),
		{0},
	};
	return tests_main(tests, argc, argv);
}
