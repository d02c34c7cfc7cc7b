/* Cutting a formula's list of terms into the longest runs that fit a job. */
#include "proto/text/portions.h"

#include <string.h>

static struct node node_of(const struct term *term)
{
	struct node node = term->node;
	if (node.function == FUNCTION_INPUT)
		node.source = (int8_t)term->input;
	for (unsigned i = 0; i < term_argument_count(term); i++)
		node.arguments[i] = term->arguments[i];
	return node;
}

struct expression *formula_expression(const struct formula *formula)
{
	struct node *nodes;
	struct expression *expression = expression_new(formula->term_count, &nodes);
	if (!expression)
		return NULL;
	for (unsigned i = 0; i < formula->term_count; i++)
		nodes[i] = node_of(&formula->terms[i]);
	expression->result_count = formula->result_count;
	for (unsigned i = 0; i < formula->result_count; i++)
		expression->results[i] = formula->results[i];
	return expression;
}

struct term_state {
	uint16_t last_use;  /* the last term that takes it, or term_count for a result */
	uint16_t temporary; /* that holds it, once its portion is made */
	uint16_t portion;   /* the latest that has an instruction for it, plus one */
	uint8_t instruction;
};

/* How much of a portion has been made. */
struct extent {
	unsigned end_term, instruction_count, input_count;
};

struct cutter {
	const struct formula *formula;
	struct portions *portions;
	struct term_state *states;
	uint16_t *held_until; /* for each temporary, the last use of the term in it */

	/* The portion that is being made. */
	struct portion *portion;
	unsigned first_term;
	struct extent made;
	bool is_overfull;
	struct node nodes[MAX_INSTRUCTIONS];
};

/* Inputs, constants and indices are made again by each portion that needs them. The first result
 * never is, so that there is always something for a temporary to hold. */
static bool is_remade(const struct cutter *cutter, unsigned term)
{
	return term_argument_count(&cutter->formula->terms[term]) == 0 &&
	       term != cutter->formula->results[0];
}

static uint8_t instruction_add(struct cutter *cutter, unsigned term, struct node node,
			       struct portion_input input)
{
	struct extent *made = &cutter->made;
	bool is_input = node.function == FUNCTION_INPUT;
	cutter->is_overfull |= made->instruction_count == MAX_INSTRUCTIONS ||
			       (is_input && made->input_count == MAX_INPUTS);
	if (cutter->is_overfull)
		return 0;
	if (is_input) {
		node.source = (int8_t)made->input_count;
		cutter->portion->inputs[made->input_count++] = input;
	}
	cutter->states[term].portion = cutter->portions->count;
	cutter->states[term].instruction = made->instruction_count;
	cutter->nodes[made->instruction_count] = node;
	return made->instruction_count++;
}

/* The instruction that gives an earlier term's value, which is added if the portion lacks it. */
static uint8_t instruction_for(struct cutter *cutter, unsigned number)
{
	const struct term *term = &cutter->formula->terms[number];
	const struct term_state *state = &cutter->states[number];
	if (state->portion == cutter->portions->count)
		return state->instruction;
	if (is_remade(cutter, number))
		return instruction_add(cutter, number, term->node,
				       (struct portion_input){false, term->input});
	return instruction_add(cutter, number,
			       (struct node){FUNCTION_INPUT, .dtype = term->node.dtype},
			       (struct portion_input){true, state->temporary});
}

/* Returns how many of the portion's own terms this is the last to use. */
static unsigned term_take(struct cutter *cutter, unsigned number)
{
	const struct term *term = &cutter->formula->terms[number];
	struct node node = term->node;
	unsigned ended = 0;
	for (unsigned i = 0; i < term_argument_count(term); i++) {
		unsigned argument = term->arguments[i];
		node.arguments[i] = instruction_for(cutter, argument);
		bool is_repeated =
			i && (argument == term->arguments[0] || argument == term->arguments[i - 1]);
		ended += argument >= cutter->first_term && !is_remade(cutter, argument) &&
			 cutter->states[argument].last_use == number && !is_repeated;
	}
	instruction_add(cutter, number, node, (struct portion_input){false, term->input});
	return ended;
}

/* Takes terms until the portion is full. Returns the last point at which its outputs can hold
 * every value that is still needed. */
static struct extent terms_take(struct cutter *cutter)
{
	struct extent *made = &cutter->made, best = *made;
	unsigned needed = 0;
	while (made->end_term < cutter->formula->term_count && !cutter->is_overfull) {
		unsigned term = made->end_term++;
		if (!is_remade(cutter, term))
			needed += 1 - term_take(cutter, term);
		if (needed <= MAX_OUTPUTS && !cutter->is_overfull)
			best = *made;
	}
	return best;
}

/* A chain has the memory of all its temporaries at once, so one that has served is used again. */
static unsigned temporary_take(struct cutter *cutter, unsigned term)
{
	struct portions *portions = cutter->portions;
	enum dtype dtype = cutter->formula->terms[term].node.dtype;
	unsigned number = 0;
	while (number < portions->temporary_count &&
	       (portions->temporary_dtypes[number] != dtype ||
		cutter->held_until[number] >= cutter->first_term))
		number++;
	portions->temporary_count += number == portions->temporary_count;
	portions->temporary_dtypes[number] = dtype;
	cutter->held_until[number] = cutter->states[term].last_use;
	cutter->states[term].temporary = number;
	return number;
}

static void temporaries_write(struct cutter *cutter, struct expression *expression)
{
	expression->result_count = 0;
	for (unsigned term = cutter->first_term; term < cutter->made.end_term; term++) {
		const struct term_state *state = &cutter->states[term];
		if (is_remade(cutter, term) || state->last_use < cutter->made.end_term)
			continue;
		cutter->portion->temporaries[expression->result_count] =
			temporary_take(cutter, term);
		expression->results[expression->result_count++] = state->instruction;
	}
}

/* Returns 1 for the last portion, 0 for another, or -ENOMEM. */
static int portion_make(struct cutter *cutter)
{
	const struct formula *formula = cutter->formula;
	struct portions *portions = cutter->portions;
	struct portion *items = array_make_room(portions->items, portions->count,
						&portions->capacity, sizeof *items);
	if (!items)
		return -ENOMEM;
	portions->items = items;
	cutter->portion = &items[portions->count++];
	cutter->first_term = cutter->made.end_term;
	cutter->made = (struct extent){.end_term = cutter->first_term};
	cutter->is_overfull = false;

	struct extent best = terms_take(cutter);
	uint8_t results[MAX_RESULTS] = {0};
	for (unsigned i = 0; i < formula->result_count; i++)
		results[i] = instruction_for(cutter, formula->results[i]);
	bool is_last = portions->count > 1 && !cutter->is_overfull;
	if (!is_last)
		cutter->made = best;

	struct node *nodes;
	struct expression *expression = expression_new(cutter->made.instruction_count, &nodes);
	cutter->portion->expression = expression;
	cutter->portion->input_count = cutter->made.input_count;
	if (!expression)
		return -ENOMEM;
	memcpy(nodes, cutter->nodes, expression->instruction_count * sizeof *nodes);
	memcpy(expression->results, results, sizeof results);
	expression->result_count = formula->result_count;
	if (!is_last)
		temporaries_write(cutter, expression);
	return is_last;
}

static void last_uses_find(const struct formula *formula, struct term_state *states)
{
	for (unsigned term = 0; term < formula->term_count; term++)
		for (unsigned i = 0; i < term_argument_count(&formula->terms[term]); i++)
			states[formula->terms[term].arguments[i]].last_use = term;
	for (unsigned i = 0; i < formula->result_count; i++)
		states[formula->results[i]].last_use = formula->term_count;
}

int formula_cut(const struct formula *formula, struct portions *portions, struct error *err)
{
	AUTO_FREE struct term_state *states = calloc(formula->term_count, sizeof *states);
	AUTO_FREE uint16_t *held_until = calloc(formula->term_count, sizeof *held_until);
	portions->temporary_dtypes = calloc(formula->term_count, sizeof(enum dtype));
	int status = states && held_until && portions->temporary_dtypes ? 0 : -ENOMEM;
	if (status == 0)
		last_uses_find(formula, states);
	struct cutter cutter = {formula, portions, states, .held_until = held_until};
	while (status == 0)
		status = portion_make(&cutter);
	return status < 0 ? error_set(err, ERROR_OUT_OF_MEMORY, "no memory for an expression") : 0;
}

void portions_done(struct portions *portions)
{
	for (size_t i = 0; i < portions->count; i++)
		free(portions->items[i].expression);
	free(portions->items);
	free(portions->temporary_dtypes);
}
