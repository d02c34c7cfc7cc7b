/* Parsing a job's text for its inputs, and making a chain of one that is too long. */
#include "client/lib/public/job_formula.h"

#include "client/lib/public/job_fields.h"
#include "proto/job/domain.h"
#include "proto/text/portions.h"

static unsigned input_count_of(const struct import *import)
{
	return import->roles & HAS(IN) ? 1 + import->theirs->more_in_count : 0;
}

static const struct griddle_operand *input_of(const struct griddle_job *job, unsigned number)
{
	return number ? &job->more_in[number - 1] : &job->in;
}

static int input_layout(const struct import *import, unsigned number, struct layout *ret_layout,
			struct error *err)
{
	return import_peek(import, number ? ROLE_MORE_IN : ROLE_IN,
			   input_of(import->theirs, number), ret_layout, err);
}

/* That which the caller gives an output, or DTYPE_NONE. A wrong one is refused later. */
static enum dtype output_dtype(const struct griddle_operand *out)
{
	if (!out->dtype && out->array && out->array->region.kind != REGION_REPLACING_NAME)
		return out->array->region.layout.dtype;
	return out->dtype < DTYPE_COUNT ? out->dtype : DTYPE_NONE;
}

static int job_parse(const struct import *import, struct formula *ret_formula, struct error *err)
{
	static const char *const default_names[] = {"x", "y", "z"};
	const struct griddle_job *job = import->theirs;
	enum dtype dtypes[MAX_FORMULA_INPUTS];
	struct formula_source source = {job->expression, job->input_names ?: default_names, dtypes,
					input_count_of(import), .selects = job->op == OP_SELECT};
	if (job->more_in_count && !source.input_count)
		return error_set(err, ERROR_INVALID, "more_in needs in, which is the first input");
	if (!job->input_names && source.input_count > COUNT_OF(default_names))
		return error_set(
			err, ERROR_INVALID,
			"an expression with more inputs than x, y and z needs input_names");
	for (unsigned i = 0; i < source.input_count; i++) {
		struct layout layout;
		int status = input_layout(import, i, &layout, err);
		if (status < 0)
			return status;
		dtypes[i] = layout.dtype;
	}
	for (unsigned i = 0; job->op != OP_REDUCE && i <= job->more_out_count; i++)
		source.result_dtypes[source.selects + i] =
			output_dtype(job_field(job, output_role(i)));
	return formula_parse(&source, ret_formula, err);
}

/* A job that is being made into a chain. */
struct cut_job {
	const struct import *whole;
	struct regions *regions;
	import_visitor *visit;
	void *context;
	struct portions portions;
	/* The portions' temporaries, and then one for each input, which has a dtype if it is used.
	 * A task does not look at a temporary's region once its jobs are read. */
	struct griddle_array *arrays, *copies;
};

static void temporary_init(const struct cut_job *cut, struct griddle_array *array,
			   const struct layout *layout)
{
	array->region = (struct region){
		.set = cut->regions, .kind = REGION_TEMPORARY, .space = ++cut->regions->last_space};
	layout_copy(&array->region.layout, layout);
}

/* Gives the temporaries the shape that the job's expression is evaluated over. */
static int temporaries_init(const struct cut_job *cut, struct error *err)
{
	const struct griddle_job *job = cut->whole->theirs;
	struct layout domain = {0}, layout;
	int status = 0;
	for (unsigned i = 0; i < input_count_of(cut->whole) && status == 0; i++) {
		status = input_layout(cut->whole, i, &layout, err);
		if (status == 0)
			status = domain_include(&domain, &layout, i, err);
	}
	if (status == 0 && map_states_shape(cut->whole)) {
		status = import_peek(cut->whole, ROLE_OUT, &job->out, &layout, err);
		if (status == 0 && layout_broadcasts_to(&domain, &layout))
			layout_copy(&domain, &layout);
	}
	for (unsigned i = 0; i < cut->portions.temporary_count && status == 0; i++) {
		domain.dtype = cut->portions.temporary_dtypes[i];
		status = layout_measure(&domain, "the broadcast inputs", err);
		temporary_init(cut, &cut->arrays[i], &domain);
	}
	return status;
}

/* `inputs` says which of the caller's each of the step's inputs is. */
static int step_visit(const struct cut_job *cut, const struct griddle_job *step,
		      const struct portion_input *inputs, struct expression **expression,
		      bool is_last, struct error *err)
{
	struct import import;
	int status = import_begin(&import, cut->whole->task, step, err);
	if (status < 0)
		return status;
	import.portion_inputs = inputs;
	import.is_leading = !is_last;
	import.expression = *expression;
	status = cut->visit(&import, cut->context, err);
	*expression = import.expression;
	return status;
}

/* An input in host memory that several portions read goes to the device once. A job_io could not
 * even read it twice. */
static int copies_visit(const struct cut_job *cut, struct error *err)
{
	uint16_t readers[MAX_FORMULA_INPUTS] = {0};
	for (size_t i = 0; i < cut->portions.count; i++) {
		const struct portion *portion = &cut->portions.items[i];
		for (unsigned j = 0; j < portion->input_count; j++)
			if (!portion->inputs[j].is_temporary)
				readers[portion->inputs[j].number]++;
	}
	int status = 0;
	for (unsigned i = 0; i < input_count_of(cut->whole) && status == 0; i++) {
		const struct griddle_operand *input = input_of(cut->whole->theirs, i);
		struct layout layout;
		if (readers[i] < 2 || input->array || (input->strides && input->data) ||
		    input_layout(cut->whole, i, &layout, err) < 0)
			continue;
		temporary_init(cut, &cut->copies[i], &layout);
		const struct griddle_job copy = {sizeof copy, GRIDDLE_COPY, .in = *input,
						 .out.array = &cut->copies[i]};
		status = step_visit(cut, &copy, &(struct portion_input){false, i},
				    &(struct expression *){NULL}, false, err);
	}
	return status;
}

static struct griddle_operand portion_operand(const struct cut_job *cut, struct portion_input input)
{
	struct griddle_array *array =
		&(input.is_temporary ? cut->arrays : cut->copies)[input.number];
	return array->region.layout.dtype ? (struct griddle_operand){.array = array}
					  : *input_of(cut->whole->theirs, input.number);
}

static int portion_visit(const struct cut_job *cut, struct portion *portion, bool is_last,
			 struct error *err)
{
	struct griddle_operand inputs[MAX_INPUTS] = {0}, outputs[MAX_OUTPUTS] = {0};
	struct griddle_job step =
		is_last ? *cut->whole->theirs : (struct griddle_job){.op = OP_MAP};
	for (unsigned i = 0; i < portion->input_count; i++)
		inputs[i] = portion_operand(cut, portion->inputs[i]);
	step.size = sizeof step;
	step.in = inputs[0];
	step.more_in = inputs + 1;
	step.more_in_count = max_u64(portion->input_count, 1) - 1;
	if (!is_last) {
		for (unsigned i = 0; i < portion->expression->result_count; i++)
			outputs[i].array = &cut->arrays[portion->temporaries[i]];
		step.out = outputs[0];
		step.more_out = outputs + 1;
		step.more_out_count = portion->expression->result_count - 1;
	}
	return step_visit(cut, &step, portion->inputs, &portion->expression, is_last, err);
}

static int cut_job_visit(struct cut_job *cut, struct error *err)
{
	struct portions *portions = &cut->portions;
	AUTO_FREE struct griddle_array *arrays =
		calloc(portions->temporary_count + input_count_of(cut->whole), sizeof *arrays);
	if (!arrays)
		return error_set(err, ERROR_OUT_OF_MEMORY, "no memory for an expression");
	cut->arrays = arrays;
	cut->copies = arrays + portions->temporary_count;
	int status = temporaries_init(cut, err);
	if (status == 0)
		status = copies_visit(cut, err);
	for (size_t i = 0; i < portions->count && status == 0; i++)
		status = portion_visit(cut, &portions->items[i], i + 1 == portions->count, err);
	return status;
}

int job_formula_import(struct import *import, struct regions *regions, import_visitor *visit,
		       void *context, struct error *err)
{
	struct formula formula = {0};
	int status = job_parse(import, &formula, err);
	if (status < 0)
		return status;
	if (formula.term_count <= MAX_INSTRUCTIONS && input_count_of(import) <= MAX_INPUTS) {
		import->expression = formula_expression(&formula);
		status = import->expression ? visit(import, context, err)
					    : error_set(err, ERROR_OUT_OF_MEMORY,
							"no memory for an expression");
		free(import->expression);
	} else {
		struct cut_job cut = {import, regions, visit, .context = context};
		status = formula_cut(&formula, &cut.portions, err);
		if (status == 0)
			status = cut_job_visit(&cut, err);
		portions_done(&cut.portions);
	}
	formula_done(&formula);
	return status;
}
